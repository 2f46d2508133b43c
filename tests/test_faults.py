"""A hostile machine, and hostile text."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from kit import Repo, crd, documents, only, run
from release import NEW_FIELDS

from crdscaffold import cli, origin, plan
from crdscaffold.errors import Error


def test_a_full_disk_changes_nothing(synced):
    synced.set_crd(fields={f"field{n}": {"type": "string"} for n in range(500)})
    before = synced.files()
    done = run("bash", "-c", "ulimit -f 4; exec crdscaffold sync", cwd=synced.path, code=2)
    assert "Nothing was written" in done.stderr
    assert synced.files() == before


def test_a_read_only_folder_changes_nothing(synced, monkeypatch):
    """Root may write anywhere, so the answer that another user gets is put in its place."""
    locked, before = synced.chart / "files", synced.files()
    locked.chmod(0o555)
    if os.geteuid() == 0:
        monkeypatch.setattr(os, "access", lambda path, mode: path != locked)
    files = {synced.chart / "crds/new.yaml": b"a", locked / "crds.yaml": b"b"}
    with pytest.raises(Error, match="Permission denied"):
        plan.apply(plan.changes(files, synced.chart), synced.chart)
    assert synced.files() == before
    locked.chmod(0o755)


@pytest.mark.parametrize("renames", range(4))
def test_the_run_after_a_kill_completes_the_job(tmp_path, renames):
    killed, calm = (Repo(tmp_path / place, "op").sources().scaffold() for place in "ab")
    for repo in (killed, calm):
        repo.cs("sync")
        repo.set_crd(fields=NEW_FIELDS)
        repo.set_crd("Gadget")
    old = killed.contents()
    calm.cs("sync")
    script = (
        "import os, itertools; from crdscaffold import cli\n"
        "replace, count = os.replace, itertools.count()\n"
        "die = lambda: os.kill(os.getpid(), 9)\n"
        f"os.replace = lambda *a: replace(*a) if next(count) < {renames} else die()\n"
        "cli.main(['sync'])"
    )
    run(sys.executable, "-c", script, cwd=killed.path, code=-9)
    new = calm.contents()
    for path, content in killed.contents().items():
        assert ".crdscaffold-staging" in path or content in (old.get(path), new[path])
    run("helm", "lint", killed.chart)
    killed.cs("sync")
    assert killed.contents() == new


def test_syncs_at_once_take_turns(synced):
    for number in range(30):
        synced.set_crd(f"Kind{number}")
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda _: synced.cs("sync").stdout, range(4)))
    assert sum("added" in report for report in reports) == 1
    synced.cs("sync", "--check")


@pytest.mark.parametrize("link", ["crds", "files/crds.yaml"])
def test_a_symlink_out_of_the_chart_is_not_followed(synced, tmp_path, link):
    outside = tmp_path / "outside"
    outside.mkdir()
    (synced.chart / link).rename(outside / "target")
    (synced.chart / link).symlink_to(outside / "target")
    before = {path: path.read_bytes() for path in outside.rglob("*") if path.is_file()}
    synced.set_crd(fields=NEW_FIELDS)
    assert "symbolic link" in synced.cs("sync", code=2).stderr
    assert {path: path.read_bytes() for path in outside.rglob("*") if path.is_file()} == before


def test_a_c_locale_and_a_closed_pipe(synced):
    synced.set_crd(fields={"size": {"type": "integer", "description": "Größe"}})
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Größe" in synced.cs("sync", "--check", env=ascii_only, code=1).stdout
    source, sink = os.pipe()
    os.close(source)
    env = os.environ | ascii_only
    done = subprocess.run(
        ["crdscaffold", "chart"], cwd=synced.path, stdout=sink, stderr=subprocess.PIPE, env=env
    )
    os.close(sink)
    assert (done.returncode, done.stderr) == (0, b"")
    synced.cs("check", env=ascii_only)


def test_limits_hold_under_a_memory_cap(synced):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    for content, message in ((bomb, "aliases expand"), ("- " * 1_000_000, "nested more than")):
        synced.write("config/crd/bases/bad.yaml", content)
        done = run("bash", "-c", "ulimit -v 500000; exec crdscaffold sync", cwd=synced.path, code=2)
        assert message in done.stderr


def test_answers_stay_text_in_every_generated_file(tmp_path):
    nasty = (
        'It\'s "$(touch pwned)" `touch pwned` {{ .Values }} ${{ x }} # <b>|\n{= 1 =}: \U0001f680'
    )
    source = "my crds/it's $(touch pwned) #1"
    repo = Repo(tmp_path / "a $b #c [d]", "op")
    repo.chart = repo.path / "my charts/op"
    repo.write(f"{source}/widgets.yaml", crd(repo.group))
    answers = (f"description={nasty}", f"crd_source={source}", "chart_dir=my charts/op")
    repo.cs("new", ".", "-a", ".it's $x #.yml", *(f"-d{answer}" for answer in answers))
    repo.commit().make("chart", "chart-check", "chart-package")
    assert (
        yaml.safe_load(run("helm", "show", "chart", repo.chart).stdout)["description"].split()
        == nasty.split()
    )
    assert "\\<b\\>" in (repo.chart / "README.md").read_text()
    assert only(repo.template(), "CustomResourceDefinition")
    (hooks,) = documents((repo.path / ".pre-commit-config.yaml").read_text())
    assert re.search(hooks["repos"][0]["hooks"][0]["files"], f"{source}/widgets.yaml")
    assert (
        "is not a version"
        in repo.cs("package", "-a", ".it's $x #.yml", "--version=1.0.0$(a)", code=2).stderr
    )
    assert not list(tmp_path.rglob("pwned"))


def test_a_password_in_the_templates_address_is_not_stored(repo):
    with pytest.MonkeyPatch.context() as patch:
        found = origin.find()._replace(url="https://user:hunter2@example.com/a.git")
        patch.setattr(origin, "find", lambda: found)
        repo.scaffold()
    stored = b"".join(repo.contents().values())
    assert b"https://example.com/a.git" in stored
    assert b"hunter2" not in stored


def test_help_version_and_colour(synced):
    for command in cli._COMMANDS:
        assert f"example:\n  crdscaffold {command}" in synced.cs(command, "--help").stdout
    assert re.fullmatch(
        r"crdscaffold \d+\.\d+\.\d+( [0-9a-f]{40})?\n", synced.cs("--version").stdout
    )
    on_a_terminal = [sys.executable, "-c", "import pty; pty.spawn(['crdscaffold', 'compat'])"]
    for no_colour in ("", "1"):
        shown = run(*on_a_terminal, cwd=synced.path, env={"NO_COLOR": no_colour, "TERM": "xterm"})
        assert ("\033[" in shown.stdout) != bool(no_colour)


def test_a_chart_name_that_was_edited_into_no_name_is_refused(synced):
    synced.edit(".copier-answers.yml", f"chart_name: {synced.name}", "chart_name: Größe")
    before = synced.files()
    assert "Größe cannot be a chart_name" in synced.cs("chart", code=2).stderr
    assert synced.files() == before


def test_new_before_controller_gen_has_run_says_to_run_it(example):
    (example.path / "config/crd/bases/webapp.example.com_guestbooks.yaml").unlink()
    assert "run `make manifests` first" in example.cs("new", ".", code=2).stderr
