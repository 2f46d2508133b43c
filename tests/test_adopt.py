"""Charts that existed before."""

import pytest
import yaml
from kit import crd, of_kind, role, run
from release import NEW_FIELDS, Release
from test_update import CRD, copier


def handwritten(repo):
    repo.sources().set_crd("Gadget")
    metadata = {"apiVersion": "v2", "name": repo.name, "version": "3.0.0"}
    repo.write(repo.chart / "Chart.yaml", metadata)
    repo.write(repo.chart / "values.yaml", "installCRDs: true\n")
    repo.write(repo.chart / "values.schema.json", "{}")
    repo.write(repo.chart / "README.md", "Mine.\n")
    repo.write(repo.chart / "templates/role.yaml", role(repo.group, name=repo.name))
    for name in ("Makefile", "README.md", ".pre-commit-config.yaml"):
        repo.write(name, "# Mine.\n")


def without_our_annotations(rendered):
    ours = ("crdscaffold/", "helm.sh/resource-policy", "argocd.argoproj.io/sync-options")
    for found in of_kind(rendered, CRD):
        theirs = found["metadata"].pop("annotations", {})
        found["theirs"] = {key: value for key, value in theirs.items() if not key.startswith(ours)}
    return sorted(rendered, key=lambda found: found["metadata"]["name"])


@pytest.mark.parametrize("how", ["copier", "new"])
def test_adoption_overwrites_nothing_and_renders_the_same(template, repo, how):
    handwritten(repo)
    edited = crd(repo.group, converts=True)
    edited["metadata"] |= {"labels": {"team": "a"}, "annotations": {"api-approved": "yes"}}
    repo.write(repo.chart / "crds/all.yaml", edited, crd("vendored.example.com"))
    repo.write(repo.chart / "crds/their-name.yml", crd(repo.group, "Gadget"))
    rendered = without_our_annotations(repo.template())
    theirs = {
        path: entry for path, entry in repo.files().items() if not {"crds", "crd"} & set(path.parts)
    }
    if how == "copier":
        assert "paste this" in copier(repo, "copy", template.path, ".", "--overwrite").stderr
    else:
        assert "paste this" in repo.cs("new", ".").stdout
    repo.make("sync-crds", "chart", "chart-check")
    assert theirs.items() <= repo.files().items()
    assert without_our_annotations(repo.template()) == rendered
    assert len(list((repo.chart / "crds").iterdir())) == 2
    assert not list(repo.path.glob(".github/workflows/*publish*"))

    repo.set_crd("Gadget", fields=NEW_FIELDS)
    repo.make("chart-check", code=2)
    repo.make("sync-crds", "chart-package")
    assert "colour" in (repo.chart / "crds/their-name.yml").read_text()
    if how == "copier":
        template.commit()
        copier(repo.commit(), "update")
        assert theirs.items() <= repo.files().items()
    for command in ("schema", "docs"):
        assert "--replace" in repo.cs(command).stderr
        repo.cs(command, "--replace")
    assert "README.md" in repo.cs("check").stdout


def in_templates(repo):
    handwritten(repo)
    for kind in ("Widget", "Gadget"):
        text = yaml.safe_dump(crd(repo.group, kind))
        text = text.replace(
            "metadata:\n", "metadata:\n  labels:\n    release: {{ .Release.Name }}\n"
        )
        text = f"{{{{- if .Values.installCRDs }}}}\n{text}{{{{- end }}}}\n"
        repo.write(repo.chart / f"templates/{kind.lower()}.yaml", text)


def test_crds_in_templates_stay_there_and_follow_the_source(cluster, helm, repo):
    in_templates(repo)
    release, rendered = Release(cluster, helm, repo), repo.template()
    release.install()
    release.create_widget()
    repo.cs("new", ".")
    assert repo.template() == rendered

    fields = NEW_FIELDS | {"text": {"type": "string", "description": "{{ x }}\n\n<no value>"}}
    repo.set_crd(fields=fields)
    repo.set_crd("Gizmo")
    (repo.path / "config/crd/bases/gadgets.yaml").unlink()
    assert "gone from the source, but stays" in repo.cs("sync").stderr
    repo.cs("check")
    release.upgrade()
    release.assert_widget_is_intact()
    assert (
        release.live_crd()["spec"]["versions"] == crd(repo.group, fields=fields)["spec"]["versions"]
    )
    assert all(cluster.get("crd", f"{plural}.{repo.group}") for plural in ("gadgets", "gizmos"))
    assert not of_kind(repo.template("--set=installCRDs=false"), CRD)


def test_a_templated_conversion_is_kept_and_a_templated_schema_is_refused(repo):
    in_templates(repo)
    conversion = (
        "  {{- if .Values.installCRDs }}\n  conversion:\n    strategy: {{ 'None' }}\n  {{- end }}\n"
    )
    path = repo.chart / "templates/widget.yaml"
    repo.edit(path, "spec:\n", "spec:\n" + conversion.replace("'", '"'))
    rendered = repo.template()
    repo.edit(path, "served: true", "served: {{ .Values.installCRDs }}")
    before = repo.files()
    assert "spec.versions" in repo.cs("sync", "--chart-dir", repo.chart, code=2).stderr
    assert repo.files() == before
    repo.edit(path, "{{ .Values.installCRDs }}\n    storage", "true\n    storage")
    repo.cs("sync", "--chart-dir", repo.chart)
    assert repo.template() == rendered


def gadgets_in_crds(repo):
    handwritten(repo)
    repo.write(repo.chart / "crds/gadgets.yaml", crd(repo.group, "Gadget"))
    return yaml.safe_dump(crd(repo.group))


INJECT = (
    "metadata:\n  annotations:\n    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/a\n"
)
STYLES = {
    "read by name": lambda text: {
        "files/w.yaml": text,
        "files/w-small.yaml": text,
        "templates/crd.yaml": '{{ .Files.Get (ternary "files/w.yaml" "files/w-small.yaml" true) }}',
    },
    "read by pattern": lambda text: {
        "files/w.yaml": text,
        "templates/crd.yaml": '{{ range .Files.Glob "files/*" }}\n---\n{{ toString . }}{{ end }}',
    },
    "through tpl": lambda text: {
        "files/w.yaml": text.replace("metadata:\n", INJECT),
        "templates/crd.yaml": '{{ tpl (.Files.Get "files/w.yaml") . }}',
    },
    "in a define": lambda text: {
        "templates/_crd.tpl": f'{{{{- define "crd" }}}}\n{text}{{{{- end }}}}\n',
        "templates/crd.yaml": '{{ include "crd" . }}',
    },
    "after a closed condition": lambda text: {
        "templates/crd.yaml": '{{- if .Values.old }}{{ fail "no" }}{{ end }}\n' + text
    },
}


@pytest.mark.parametrize("style", STYLES)
def test_however_a_chart_renders_a_crd_it_stays_and_a_new_one_ships(repo, style):
    for name, text in STYLES[style](gadgets_in_crds(repo)).items():
        repo.write(repo.chart / name, text)
    (repo.chart / "crds/gadgets.yaml").unlink()
    (repo.path / "config/crd/bases/gadgets.yaml").unlink()
    rendered, files = without_our_annotations(repo.template()), repo.files().keys()
    repo.cs("new", ".")
    assert without_our_annotations(repo.template()) == rendered
    assert files <= repo.files().keys()
    repo.set_crd(fields=NEW_FIELDS)
    repo.set_crd("Gizmo")
    repo.cs("sync")
    repo.cs("check")
    definitions = of_kind(repo.template(), CRD)
    assert (len(definitions), str(definitions).count("colour")) == (2, 1)


def test_a_source_that_converts_where_the_charts_copy_does_not_is_refused(repo):
    repo.write(repo.chart / "templates/crd.yaml", gadgets_in_crds(repo))
    sync = ("sync", "--chart-dir", repo.chart)
    repo.cs(*sync)
    repo.set_crd(versions=("v1", "v2"), converts=True)
    assert "would lose fields" in repo.cs(*sync, code=2).stderr


def test_a_field_that_only_the_released_chart_had_is_a_break(repo):
    gadgets_in_crds(repo)
    repo.write(repo.chart / "crds/widgets.yaml", crd(repo.group, fields=NEW_FIELDS))
    repo.commit("v1.0.0").cs("new", ".")
    assert ".spec.colour" in repo.cs("check", code=1).stdout


def test_packaging_fetches_missing_dependencies(repo):
    gadgets_in_crds(repo)
    repo.write("db/Chart.yaml", {"apiVersion": "v2", "name": "db", "version": "1.0.0"})
    dependency = "dependencies: [{name: db, version: 1.0.0, repository: 'file://../../db'}]\nname:"
    repo.edit(repo.chart / "Chart.yaml", "name:", dependency)
    repo.cs("new", ".")
    repo.cs("package")
    assert "charts/db/Chart.yaml" in run("tar", "tf", next(repo.path.glob("dist/*"))).stdout
