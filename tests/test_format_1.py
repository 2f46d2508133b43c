"""The second promise: a project made by the first release opens whole after `copier update`."""

import shutil

import pytest
from format_1 import made_then, updated
from kit import ROOT, crd, documents, identities, manager, of_kind, only, run
from release import Release

MINE = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "NAME.fullname" . }}-mine
  labels:
    {{- include "NAME.labels" . | nindent 4 }}
"""


def with_kustomization(repo):
    """The example's config/, under this repository's own name and API group."""
    for path in (ROOT / "examples/guestbook/config").rglob("*.yaml"):
        if not {"crd", "samples"} & set(path.parts):
            text = path.read_text().replace("webapp.example.com", repo.group)
            repo.write(
                path.relative_to(ROOT / "examples/guestbook"),
                text.replace("guestbook-", f"{repo.name}-"),
            )
    repo.set_crd()
    repo.write("config/crd/kustomization.yaml", {"resources": ["bases/widgets.yaml"]})
    agent = documents((ROOT / "tests/data/operator/objects.yaml").read_text())
    repo.write("config/manager/more.yaml", only(agent, "StatefulSet"), of_kind(agent, "Service")[0])
    repo.edit("config/manager/kustomization.yaml", "resources:\n", "resources:\n  - more.yaml\n")
    return repo


def installed(release):
    """Each object's name, with its selector if it has one."""
    objects = [each for each in documents(release.manifest()) if "Policy" not in each["kind"]]
    return {
        (each["kind"], each["metadata"]["name"]): each.get("spec", {}).get("selector")
        for each in objects
    }


@pytest.mark.parametrize("kind", ["plain", "imported"])
def test_an_update_keeps_edits_names_selectors_and_resources(
    releases, cluster, repo, subchart, kind
):
    repo.sources(webhooks=True) if kind == "plain" else with_kustomization(repo)
    repo.edit("config/webhook/manifests.yaml", "failurePolicy: Fail", "failurePolicy: Ignore")
    made_then(releases, repo, f"crds_subchart={subchart}", imported=kind == "imported")
    values = repo.chart / "values.yaml"
    repo.edit(values, "replicaCount: 1", "# Two, for zones.\nreplicaCount: 2")
    repo.edit(values, "podLabels: {}", "podLabels: {team: a}")
    repo.edit(values, "extraArgs: []", "extraArgs: [--mine] # Ours.")
    repo.write(repo.chart / "templates/mine.yaml", MINE.replace("NAME", repo.name))
    # One release has the chart's name; the other has another, an override, and the other Helm.
    first = Release(cluster, "helm3", repo)
    second = Release(cluster, "helm", repo, "blue", "b")
    flags = {first: [], second: ["--set=nameOverride=short", "--skip-crds"]}
    for release, given in flags.items():
        release.install(*given)
    first.create_widget()
    before = {release: installed(release) for release in flags}

    report = updated(repo)
    assert "kept" not in report
    repo.make("chart-check")
    assert ("kustomization: config/default" in (repo.path / ".copier-answers.yml").read_text()) == (
        kind == "imported"
    )
    assert "# Two, for zones." in values.read_text()
    assert "[--mine] # Ours." in values.read_text()
    assert (
        not {"templates/_crds.tpl", "templates/_former-helpers.tpl", "files/origin.yaml"}
        & repo.chart_files()
    )
    assert {"templates/serviceaccount.yaml", "templates/metrics-service.yaml"} < repo.chart_files()
    for release, given in flags.items():
        release.upgrade(*given)
        assert installed(release) == before[release]
        (deployment,) = release.objects("deployments")
        assert deployment["spec"]["replicas"] == 2
        assert manager([deployment])["args"][-1] == "--mine"
    first.assert_widget_is_intact()
    first.do("rollback", "1")
    first.assert_widget_is_intact()


@pytest.mark.parametrize("folder", ["crds", "templates"])
def test_an_update_leaves_an_adopted_chart_as_it_is(releases, cluster, repo, folder):
    repo.sources().write(
        repo.chart / "Chart.yaml", {"apiVersion": "v2", "name": repo.name, "version": "1.0.0"}
    )
    repo.write(repo.chart / folder / "widgets.yaml", crd(repo.group))
    repo.write(repo.chart / "values.yaml", "a: 1 # Mine.\n")
    made_then(releases, repo, "rbac_source=config/rbac/role.yaml")
    release = Release(cluster, "helm", repo)
    release.install()
    release.create_widget()
    before = repo.contents()
    updated(repo)
    repo.make("chart-check")
    changed = {name for name, content in repo.contents().items() if before.get(name) != content}
    assert not [name for name in changed if name.startswith("charts/")]
    release.upgrade()
    release.assert_widget_is_intact()


def test_an_edit_to_a_file_that_moves_is_kept_or_named(releases, repo):
    made_then(releases, with_kustomization(repo))
    templates, name = repo.chart / "templates", repo.name
    repo.edit(templates / "rbac-leader-election.yaml", "[create, patch]", "[create, patch, list]")
    repo.edit(
        templates / "_helpers.tpl",
        '"helm.sh/chart" (include',
        '"team" "a"\n  "helm.sh/chart" (include',
    )
    with (templates / "_helpers.tpl").open("a") as file:
        file.write(f'\n{{{{- define "{name}.mine" -}}}}\nmine\n{{{{- end }}}}\n')
    (templates / "rbac-metrics.yaml").unlink()
    calls = f'{{{{ include "{name}.clusterName" (list . (include "{name}.mine" .)) }}}}'
    labels = f'{{{{ include "{name}.labelsWith" (list . (dict "a" "b")) | nindent 4 }}}}'
    repo.write(
        templates / "mine.yaml",
        f"apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {calls}\n  labels: {labels}\n",
    )
    before = identities(repo.template())
    assert "copier update" in repo.cs("chart", code=2).stderr

    report = updated(repo)
    assert "make chart-import" in report
    assert "you had deleted" in report
    aside = repo.path / ".crdscaffold" / f"{name}.set-aside" / "templates"
    assert sorted(path.name for path in aside.iterdir()) == [
        "_helpers.tpl",
        "rbac-leader-election.yaml",
    ]
    assert "[create, patch, list]" in (aside / "rbac-leader-election.yaml").read_text()
    assert '"team" "a"' in (aside / "_helpers.tpl").read_text()
    assert "has edits of yours" in repo.cs("check", code=1).stdout
    shutil.rmtree(aside.parent)
    repo.cs("check")
    assert set(before) < set(identities(repo.template()))
    assert only(repo.template(), "Namespace")["metadata"]["labels"]["a"] == "b"


def test_an_update_replaces_the_library_whole(template, repo):
    run("copier", "copy", "--defaults", template.path, repo.sources().path)
    path = repo.chart / "templates/library/_names.tpl"
    before = path.read_text()
    repo.edit(path, "default 63", "default 60")
    template.edit(
        "template/{= chart_dir =}/templates/library/_names.tpl.jinja", "default 63", "default 62"
    )
    template.commit()
    updated(repo)
    assert path.read_text() == before.replace("default 63", "default 62")
