"""`new` in a repository that has a chart: finding it, and leaving it as it is."""

import pytest
import yaml
from kit import crd, of_kind, run
from release import NEW_FIELDS
from test_make import answers
from test_update import CRD, copier

GENERATE = "\t$(CONTROLLER_GEN) crd paths=./... output:crd:dir={}\n"


def chart(repo, folder, *crds, name=None, **metadata):
    about = {"apiVersion": "v2", "name": name or folder.split("/")[-1], "version": "1.0.0"}
    repo.write(f"{folder}/Chart.yaml", about | metadata)
    if crds:
        repo.write(f"{folder}/crds/all.yaml", *crds)
    repo.chart = repo.path / folder


def changed_lines(repo):
    rows = repo.git("diff", "--numstat").stdout.splitlines()
    return sum(int(number) for row in rows for number in row.split()[:2])


def test_the_chart_the_crds_and_the_generator_are_found_in_a_monorepo(repo):
    repo.write("operator/api/crds/widgets.yaml", crd(repo.group))
    repo.write("test/e2e/crds/old.yaml", crd(repo.group, "Relic"))
    repo.write("operator/Makefile", "build:\n\ttrue\ngen:\n" + GENERATE.format("api/crds"))
    repo.write("hack/copy.sh", "set -e\ncp operator/api/crds/* deploy/helm/op/crds/\n")
    repo.write("Makefile", "sync-crds:\n\thack/copy.sh\n")
    chart(repo, "deploy/helm/website")
    chart(repo, "deploy/helm/op", crd(repo.group))
    said = repo.commit().cs("new", ".").all
    found = {"chart_dir": "deploy/helm/op", "crd_source": "operator/api/crds", "adopt": True}
    assert (found | {"generate": "operator:gen"}).items() <= answers(repo).items()
    assert "holds 1 of the 1 CRDs" in said
    assert "hack/copy.sh:2 copies CRDs into the chart. `make crdscaffold-sync-crds`" in said
    assert "-C operator gen" in repo.make("-n", "crdscaffold-chart").stdout
    assert changed_lines(repo) == 0
    assert {path.name for path in repo.path.iterdir() if path.is_file()} == {
        *(".copier-answers.yml", ".pre-commit-config.yaml", "GNUmakefile", "Makefile")
    }


def test_two_charts_that_fit_alike_are_listed_and_nothing_is_written(repo):
    repo.sources()
    for name in ("blue", "green"):
        chart(repo, f"charts/{name}", crd(repo.group))
    before = repo.files()
    said = repo.cs("new", ".", code=2).stderr
    assert "-d chart_dir=charts/blue" in said
    assert "-d chart_dir=charts/green" in said
    assert repo.files() == before
    repo.cs("new", ".", "-d", "chart_dir=charts/green")
    assert answers(repo)["chart_name"] == "green"


def test_copier_never_makes_a_second_chart_in_silence(template, repo):
    chart(repo.sources(), "deploy/one", crd(repo.group))
    chart(repo, "deploy/two")
    refused = run("copier", "copy", "--defaults", template.path, repo.path, code=None)
    assert "deploy/one, deploy/two" in refused.stderr
    assert not (repo.path / "charts").exists()
    (repo.path / "deploy/two/Chart.yaml").unlink()
    copier(repo, "copy", template.path, ".")
    assert {"chart_dir": "deploy/one", "adopt": True}.items() <= answers(repo).items()


def test_a_workflow_that_cannot_run_controller_gen_says_so(repo):
    chart(repo.sources(), "charts/op", crd(repo.group))
    assert "no make target runs controller-gen" in repo.cs("new", ".").stdout
    assert "::warning::" in repo.make("crdscaffold-can-generate").stdout


def test_a_chart_with_some_of_the_crds_gains_none_and_hears_of_a_new_one(repo):
    repo.sources().set_crd("Gadget")
    chart(repo, "charts/op", crd(repo.group))
    repo.cs("new", ".")
    assert answers(repo)["crd_names"] == [repo.crd_name]
    repo.set_crd("Gizmo")
    assert f"gizmos.{repo.group}. To ship one" in repo.cs("sync").stderr
    assert len(of_kind(repo.template(), CRD)) == 1


def test_a_chart_whose_crds_are_added_at_release_time_stays_and_is_checked(repo):
    chart(repo.sources(), f"charts/{repo.name}")
    repo.set_crd(fields=NEW_FIELDS)
    assert "none in the chart" in repo.cs("new", ".").stdout
    assert repo.chart_files() == {"Chart.yaml"}
    repo.commit("v1.0.0").set_crd()
    assert ".spec.colour" in repo.cs("check", code=1).stdout


@pytest.mark.parametrize("folder", ["crds", "templates"])
def test_one_new_field_is_a_small_diff_and_a_removed_one_is_reported(repo, folder):
    fields = {f"field{n}": {"type": "string", "description": "word " * 40} for n in range(30)}
    repo.set_crd(fields=fields)
    chart(repo, "charts/op")
    theirs = yaml.safe_dump(crd(repo.group, fields=fields), indent=4, width=60)
    repo.write(repo.chart / folder / "widgets.yaml", theirs)
    repo.commit().cs("new", ".")
    assert changed_lines(repo) == 0
    repo.commit().set_crd(fields=fields | {"colour": {"type": "string"}})
    repo.cs("sync")
    assert 3 <= changed_lines(repo) <= 6
    repo.set_crd(fields=fields)
    assert ".spec.colour [field-removed]" in repo.cs("sync").stdout


@pytest.mark.parametrize(
    ("own", "packaged"),
    [
        (("v1.0.0", "v1.0.0"), ("v2.0.0", "v2.0.0")),
        (("1.0.0", "1.0.0"), ("2.0.0", "2.0.0")),
        (("0.7.0", "v1.0.0"), ("0.7.0", "v1.0.0")),
    ],
)
def test_a_package_keeps_the_charts_own_way_of_versioning(repo, own, packaged):
    chart(repo.sources(), "charts/op", crd(repo.group), version=own[0], appVersion=own[1])
    repo.cs("new", ".")
    repo.commit("v2.0.0").cs("package")
    about = yaml.safe_load(run("helm", "show", "chart", next(repo.path.glob("dist/*"))).stdout)
    assert (about["version"], about["appVersion"]) == packaged
