"""copier update."""

import pytest
import yaml
from kit import crd, of_kind, only, run

CHART = "template/{= chart_dir =}"
CRD = "CustomResourceDefinition"


def copier(repo, *args, code=0):
    return run("copier", *args, "--defaults", cwd=repo.path, code=code)


@pytest.fixture
def project(template, repo):
    repo.sources(webhooks=True).write("Makefile", "all:\n\t@echo mine\n")
    copier(repo, "copy", template.path, ".")
    repo.cs("chart")
    return repo.commit()


def test_edits_survive_an_update_and_generated_files_do_not_conflict(template, project):
    project.edit(project.chart / "values.yaml", "replicaCount: 1", "replicaCount: 2")
    project.edit(
        project.chart / "Chart.yaml",
        'version: 0.1.0\nappVersion: "0.1.0"',
        "version: 2.0.0\nappVersion: v2",
    )
    project.edit(project.chart / "templates/deployment.yaml", "spec:\n", "spec:\n  paused: true\n")
    project.write(".pre-commit-config.yaml", "repos: []\n")
    (project.chart / "templates/networkpolicy.yaml").unlink()
    (project.path / "GNUmakefile").unlink()
    project.cs("chart")
    project.commit()
    template.edit(
        f"{CHART}/values.yaml.jinja",
        "extraObjects: []\n",
        "extraObjects: []\n\n# -- New.\nlater: 1\n",
    )
    template.edit(
        f"{CHART}/Chart.yaml.jinja",
        "type: application",
        "type: application\nhome: https://example.com",
    )
    template.edit(
        f"{CHART}/templates/deployment.yaml.jinja",
        "      containers:",
        "      hostPID: false\n      containers:",
    )
    template.edit("template/.pre-commit-config.yaml.jinja", "language: system", "language: other")
    template.commit()

    copier(project, "update")
    project.cs("chart")
    project.cs("check")
    spec = only(project.template(), "Deployment")["spec"]
    assert (spec["replicas"], spec["paused"], spec["template"]["spec"]["hostPID"]) == (
        2,
        True,
        False,
    )
    metadata = yaml.safe_load((project.chart / "Chart.yaml").read_text())
    assert (metadata["version"], metadata["home"]) == ("2.0.0", "https://example.com")
    assert "later" in (project.chart / "values.schema.json").read_text()
    assert (project.path / ".pre-commit-config.yaml").read_text() == "repos: []\n"
    assert (project.path / "Makefile").read_text() == "all:\n\t@echo mine\n"
    assert not (project.path / "GNUmakefile").exists()
    assert not (project.chart / "templates/networkpolicy.yaml").exists()


def test_check_finds_the_conflict_that_copier_exits_zero_on(template, project):
    project.edit(project.chart / "values.yaml", "replicaCount: 1", "replicaCount: 2")
    project.commit()
    template.edit(f"{CHART}/values.yaml.jinja", "replicaCount: 1", "replicaCount: 3")
    template.commit()
    copier(project, "update")
    assert "values.yaml:11: left by a merge" in project.cs("check", code=1).stdout


def test_the_subchart_can_be_turned_on_and_off(project):
    copier(project, "update", "-d", "crds_subchart=false")
    before = {path: content for path, (content, _) in project.commit().files().items()}
    for subchart in ("true", "false"):
        copier(project, "update", "-d", f"crds_subchart={subchart}")
        project.template("--skip-schema-validation")
        project.cs("chart")
        project.cs("check")
        assert (
            only(project.template(), CRD)["metadata"]["annotations"]["crdscaffold/revision"] == "1"
        )
        assert (project.chart / "crds").exists() == (subchart == "false")
        project.commit()
    assert {path: content for path, (content, _) in project.files().items()} == before


def test_webhooks_can_be_turned_off_and_on(project):
    for source, number in (("", 0), ("config/webhook", 1)):
        copier(project, "update", "-d", f"webhook_source={source}")
        project.cs("chart")
        assert len(of_kind(project.template(), "ValidatingWebhookConfiguration")) == number
        assert bool(list(project.chart.rglob("*webhook*"))) == bool(number)
        project.commit()


@pytest.mark.parametrize("answer", ["adopt=true", "chart_dir=deploy/chart", "chart_name=other"])
def test_answers_that_would_delete_files_are_refused(project, answer):
    assert "Validation error" in copier(project, "update", "-d", answer, code=1).stderr
    assert project.git("status", "--porcelain").stdout == ""


def test_a_second_chart_needs_answers_of_its_own(template, project):
    second = ("copy", template.path, ".", "--overwrite", "-d", "chart_name=second")
    assert "-a .copier-answers.second.yml" in copier(project, *second, code=1).stderr
    assert "paste this" in copier(project, *second, "-a", ".copier-answers.second.yml").stderr
    assert project.git("diff", "--name-only").stdout == ""
    assert project.make("chart").stdout.count("in sync") == 2
    assert project.make("chart-check", "CRDSCAFFOLD_CHARTS=second").stdout.count("helm lint") == 1
    template.commit()
    copier(project.commit(), "update", "-a", ".copier-answers.second.yml")
    project.make("chart-check")


def test_another_templates_answers_are_not_overwritten(template, repo):
    repo.write(".copier-answers.yml", "_src_path: gh:acme/go-service\nmodule: a\n")
    assert (
        "another template" in copier(repo, "copy", template.path, ".", "--overwrite", code=1).stderr
    )


def test_a_hand_added_crd_ships_in_either_layout(project):
    project.write(project.chart / "crds/third.yaml", crd("third.example.com"))
    copier(project.commit(), "update", "-d", "crds_subchart=true")
    project.write(project.chart / "charts/crds-static/crds/fourth.yaml", crd("fourth.example.com"))
    project.cs("chart")
    assert len(of_kind(project.template(), CRD)) == 2
    copier(project.commit(), "update", "-d", "crds_subchart=false")
    project.cs("chart")
    assert len(of_kind(project.template(), CRD)) == 3
