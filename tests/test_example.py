"""The example's committed chart, and what its owner may expect of any chart."""

import os
import re
import shutil
from pathlib import Path

import pytest
from kit import ROOT, Repo, run

COMMITTED = ROOT / "examples" / "guestbook-chart"


def files(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def test_the_committed_chart_is_current(guestbook):
    if os.environ.get("UPDATE_EXAMPLE"):
        shutil.rmtree(COMMITTED, ignore_errors=True)
        shutil.copytree(guestbook.chart, COMMITTED)
    assert files(COMMITTED) == files(guestbook.chart), "Run `make example`."


@pytest.mark.parametrize("follows", [False, True])
def test_the_owners_part_is_plain(example, follows):
    example.cs("new", ".", *([] if follows else ["--no-import"]))
    owned = {
        name: text
        for name, text in files(example.chart / "templates").items()
        if "library/" not in name
    }
    assert owned["_helpers.tpl"].count("\n") < 90
    for name, text in owned.items():
        assert not re.search(r'\$_ :=|\b(first|last) \.|index \. \d|" \(list [.$]', text), name
        assert len(re.findall("^kind:", text, re.MULTILINE)) <= 1, name
        assert follows or not re.search("import|origin|releaseLabel|unprefixed", text), name


def test_every_entry_point_of_the_library_is_in_the_manual():
    library = "".join(files(COMMITTED / "templates" / "library").values())
    manual = (ROOT / "docs" / "library.md").read_text()
    defined = set(re.findall(r'define "guestbook\.(library\.\w+)"', library))
    assert defined == set(re.findall(r"^\| `(library\.\w+)`", manual, re.MULTILINE))


def test_chart_testing_passes(guestbook, tmp_path, subchart):
    fresh = Repo(tmp_path).sources(webhooks=True)
    fresh.cs("new", ".", "-d", f"crds_subchart={subchart}")
    settings = Path(shutil.which("ct")).parent.parent / "etc"
    for repo in (guestbook, fresh):
        run(
            *("ct", "lint", "--charts", repo.chart, "--validate-maintainers=false"),
            *("--lint-conf", settings / "lintconf.yaml"),
            *("--chart-yaml-schema", settings / "chart_schema.yaml"),
            cwd=repo.commit().path,
        )


def test_a_pipe_in_a_default_stays_in_its_cell(guestbook):
    guestbook.edit(guestbook.chart / "values.yaml", "extraArgs: []", "extraArgs: ['--skip=a|b']")
    guestbook.cs("chart")
    table = (guestbook.chart / "README.md").read_text().partition("## Values")[2]
    assert r"--skip=a\|b" in table
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in table.strip().splitlines()} == {5}
