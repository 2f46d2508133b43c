"""copier copy, the make targets, and the helper's installation."""

import json
import os
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from kit import Repo, only, path_without, run

from crdscaffold import scaffold
from crdscaffold.errors import to_answer
from crdscaffold.origin import Origin


def copy(source, repo, *flags, cwd=None, code=0):
    return run("copier", "copy", "--defaults", *flags, source, repo.path, cwd=cwd, code=code)


def answers(repo):
    return yaml.safe_load((repo.path / ".copier-answers.yml").read_text())


@pytest.fixture
def bare(tmp_path):
    """A machine with no crdscaffold on PATH and nothing installed by make."""
    cache = {"UV_CACHE_DIR": run("uv", "cache", "dir").stdout.strip()}
    return path_without(tmp_path, "crdscaffold") | cache | {"XDG_CACHE_HOME": tmp_path / "a cache"}


def test_defaults_come_from_the_kubebuilder_project(template, repo):
    project = {"projectName": "My_Op", "repo": "github.com/Acme/My-Op/v2"}
    repo.sources(webhooks=True).write(
        "PROJECT", project | {"resources": [{"webhooks": {"conversion": True}}]}
    )
    repo.write("config/crd/kustomization.yaml", "resources: [bases/widgets.yaml]\n")
    repo.write("config/default/kustomization.yml", "resources:\n- ../crd\n#- ../webhook\n")
    done = copy(template.path, repo)
    assert "fill it from config/default" in done.stderr
    assert "Warning" not in done.stderr
    assert {key: value for key, value in answers(repo).items() if key[0] != "_"} == {
        "adopt": False,
        "chart_name": "my-op",
        "chart_dir": "charts/my-op",
        "description": "A Helm chart for github.com/Acme/My-Op/v2",
        "image_repository": "ghcr.io/acme/my-op",
        "oci_registry": "oci://ghcr.io/acme/charts",
        "kustomization": "config/default",
        "crd_source": "config/crd",
        "rbac_source": "config/rbac/role.yaml",
        "webhook_source": "",
        "serves_webhooks": True,
        "crds_subchart": True,
        "publish": True,
    }


@pytest.mark.slow
@pytest.mark.parametrize("how", ["relative path", "git URL without uv"])
def test_make_installs_the_helper_at_the_templates_commit_once(template, tmp_path, bare, how):
    repo = Repo(tmp_path / "with space", "op").sources()
    if how == "relative path":
        copy(template.path.name, repo, cwd=tmp_path)
    else:
        template.git("tag", "v1.0.0")
        copy(f"git+file://{template.path}", repo)
        for program in (bare["PATH"] / "uv", *bare["PATH"].glob("python*")):
            program.unlink()
        (bare["PATH"] / "python3").symlink_to(shutil.which("false"))
        (bare["PATH"] / "python3.12").symlink_to(os.path.realpath(sys.executable))
    template.edit("src/crdscaffold/commands/update.py", "in sync", "from a later commit")
    template.commit()
    assert "1 CRD in sync" in run("make", "sync-crds", cwd=repo.path, env=bare).stdout
    shutil.rmtree(template.path)
    again = run("make", "sync-crds", cwd=repo.path, env=bare | {"UV_OFFLINE": 1, "PIP_NO_INDEX": 1})
    assert again.all == "charts/op: 1 CRD in sync\n"


@pytest.mark.parametrize(
    ("origin", "stored", "said"),
    [
        ("git@github.com:acme/crdscaffold.git", "https://github.com/acme/crdscaffold.git", ""),
        ("git+ssh://git@gitlab.com/a/b/c", "https://gitlab.com/a/b/c.git", ""),
        ("git@git.example.com:a/b.git", "git@git.example.com:a/b.git", "only with a key"),
        ("/srv/crdscaffold", "/srv/crdscaffold", "only this machine has"),
    ],
)
def test_the_templates_address_is_one_that_ci_can_clone(repo, monkeypatch, origin, stored, said):
    monkeypatch.setattr("crdscaffold.origin.find", lambda: Origin("1", origin, "abc", "abc"))
    copied = scaffold.copy(repo.path, {})
    holders = [path.name for path, text in copied.files.items() if stored.encode() in text]
    assert holders == [".copier-answers.yml"]
    assert said in copied.advice if said else copied.advice == ""


def test_a_bare_repository_keeps_its_scheme(template, tmp_path):
    run("git", "clone", "-q", "--bare", template.path, tmp_path / "bare")
    run("git", "clone", "-q", tmp_path / "bare", tmp_path / "clone")
    describe = runpy.run_path(template.path / "hatch_build.py")["describe"]
    assert describe(tmp_path / "clone")["url"] == f"git+file://{tmp_path}/bare"


def test_a_conflict_in_our_file_is_named_and_stops_none_of_theirs(repo):
    repo.sources().write("Makefile", "build:\n\t@echo built\n")
    ours = repo.scaffold().path / f".crdscaffold/{repo.name}.mk"
    repo.edit(ours, "ifndef CRDSCAFFOLD\n", "<<<<<<< a\nifndef A\n=======\nifndef B\n>>>>>>> b\n")
    done = repo.make("build")
    assert (done.stdout, "has a merge conflict" in done.stderr) == ("built\n", True)
    repo.make("chart-check", code=2)
    ours.unlink()
    assert repo.make("build").stdout == "built\n"


def test_parallel_make_keeps_the_order_and_help_lists_our_targets(repo):
    listing = r"""awk -F ':.*## ' '/^[-a-z]+:.*## / { print $$1 }' $(MAKEFILE_LIST)"""
    repo.sources().write("Makefile", f"manifests:\n\t@sleep 1\nhelp:\n\t@{listing}\n")
    repo.scaffold().make("-j4", "chart", "chart-check", "chart")
    assert {"chart", "chart-test"} <= set(repo.make("help").stdout.split())
    assert "chart-publish  Push" in repo.make("crdscaffold-help").stdout


def test_the_printed_update_command_works_past_the_templates_last_tag(template, repo):
    template.commit("v1.0.0").commit()
    copy(template.path, repo.sources(), "--vcs-ref=HEAD")
    run("sh", "-c", to_answer("crds_subchart=true"), cwd=repo.commit().path)
    assert answers(repo)["crds_subchart"]


def test_a_template_out_of_reach_is_explained(template, repo, bare):
    copy(template.path, repo.sources())
    shutil.rmtree(template.path)
    assert (
        "CRDSCAFFOLD=crdscaffold"
        in run("make", "sync-crds", cwd=repo.path, env=bare, code=2).stderr
    )


def test_an_existing_makefile_keeps_its_own_targets(repo):
    theirs = "all:\n\t@echo all\nchart sync-crds: all ## theirs\n\t@echo theirs\n"
    theirs += "chart-package: V = 1\n"
    theirs += "manifests::\n\t@echo generating\nNAME := chart-check\n$(NAME):\n\t@echo hidden\n"
    repo.sources().write("Makefile", theirs)
    repo.scaffold()
    assert (repo.path / "Makefile").read_text() == theirs
    assert repo.make().stdout == "all\n"
    assert repo.make("sync-crds", "chart").stdout == "all\ntheirs\ntheirs\n"
    assert repo.make("crdscaffold-sync-crds").stdout.startswith("generating\nadded")
    assert "package" in repo.make("-n", "chart-package").stdout
    assert "generating" not in repo.make("crdscaffold-chart", "CRDSCAFFOLD_GENERATE=").stdout


@pytest.mark.slow
def test_a_new_go_field_reaches_the_chart(template, example):
    copy(template.path, example)
    committed = {
        path: content for path, (content, _) in example.files().items() if "config" in path.parts
    }
    example.make("sync-crds")
    assert all(path.read_bytes() == content for path, content in committed.items())
    field = '\tTheme string `json:"theme,omitempty"`\n\t// Title is'
    example.edit("api/v1/guestbook_types.go", "\t// Title is", field)
    assert "changed charts/guestbook/crds/" in example.make("sync-crds").stdout
    assert '"theme"' in json.dumps(only(example.template(), "CustomResourceDefinition"))


@pytest.mark.slow
@pytest.mark.parametrize("how", ["wheel", "git URL"])
def test_new_works_outside_the_checkout_and_its_project_updates(
    template, example, tmp_path, bare, how
):
    template.write(".gitignore", "*.mk*\n.github/\n")
    template.commit()
    package = f"git+file://{template.path}"
    if how == "wheel":
        run("uv", "build", "-q", "-o", tmp_path / "dist", template.path)
        package = next((tmp_path / "dist").glob("*.whl"))
    run("uv", "venv", "-q", "--python", sys.executable, tmp_path / "venv")
    run("uv", "pip", "install", "-q", "--python", tmp_path / "venv", package)
    (bare["PATH"] / "helm-docs").unlink()
    (bare["PATH"] / "crdscaffold").symlink_to(tmp_path / "venv/bin/crdscaffold")

    hidden = Path(shutil.move(template.path, tmp_path / "out of reach"))
    assert "make chart" in example.cs("new", ".", env=bare).stderr
    run("make", "sync-crds", "CRDSCAFFOLD_GENERATE=", cwd=example.path, env=bare)
    assert (example.chart / "values.schema.json").exists()
    assert len(list((example.path / ".github/workflows").iterdir())) == 2
    hidden.rename(template.path)

    template.edit("template/{= chart_dir =}/.helmignore.jinja", ".DS_Store", ".DS_Store\nnewer")
    head = template.commit().git("rev-parse", "HEAD").stdout.strip()
    example.commit()
    run("copier", "update", "--defaults", cwd=example.path)
    assert "newer" in (example.chart / ".helmignore").read_text()
    assert head in (example.path / ".crdscaffold/guestbook.mk").read_text()
    assert example.git("diff", "--name-only").stdout.split() == [
        ".copier-answers.yml",
        ".crdscaffold/guestbook.mk",
        "charts/guestbook/.helmignore",
    ]


def test_new_in_an_empty_folder_and_with_bad_answers(tmp_path):
    assert "no CRDs" in run("crdscaffold", "new", tmp_path / "9 Lives!").stdout
    run("helm", "lint", "--strict", tmp_path / "9 Lives!/charts/lives")
    assert "already" in run("crdscaffold", "new", tmp_path / "9 Lives!", code=2).stderr
    for bad in (
        "chart_name=Bad",
        "chart_dir=../out",
        "colour=red",
        "crds_subchart",
        "image_repository=a:b",
    ):
        assert (
            bad.partition("=")[0]
            in run("crdscaffold", "new", tmp_path / "b", "-d", bad, code=2).stderr
        )
        assert not (tmp_path / "b").exists()


@pytest.mark.slow
def test_make_fetches_helm_docs_where_there_is_none(synced, tmp_path):
    env = path_without(tmp_path, "helm-docs") | {"XDG_CACHE_HOME": tmp_path / "cache"}
    env |= {"GOCACHE": run("go", "env", "GOCACHE").stdout.strip()}
    before = synced.files()
    assert "go install" in synced.cs("chart", env=env, code=2).stderr
    assert synced.files() == before
    assert "Installing" in synced.make("chart", env=env).stderr
    assert (synced.chart / "README.md").exists()
    synced.cs("check")
