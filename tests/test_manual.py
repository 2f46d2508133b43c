"""The manual's commands work as written, and print what it shows."""

import os
import re

import pytest
from kit import ROOT, path_without, run

README = (ROOT / "README.md").read_text()
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def steps(console):
    """Each command of a console block, with the output below it."""
    return [step.partition("\n")[::2] for step in re.split(r"(?m)^\$ ", console)[1:]]


def assert_shows(shown, printed):
    """`...` stands for any lines, or for the rest of one. Times may differ."""
    pattern = re.sub(r"\\\(\d+\\\.\d\\ s\\\)", r"\\(.* s\\)", re.escape(shown))
    pattern = re.sub(r"(?m)^\\\.\\\.\\\.\\\n", r"(?:.*\\n)*?", pattern).replace(r"\.\.\.", ".*")
    assert re.fullmatch(pattern, printed), f"the manual shows:\n{shown}\nand it is:\n{printed}"


def follow(page, folder, env):
    """Types a page's console blocks, and makes the edits in its diff blocks."""
    for kind, block in re.findall(r"```(console|diff)\n(.*?)```", page, re.DOTALL):
        if kind == "diff":
            run("git", "apply", cwd=folder, stdin=block)
        for command, shown in steps(block) if kind == "console" else []:
            fails = "FAILED" in shown
            script = f'exec 2>&1; trap "pwd" EXIT; {command}'
            done = run("bash", "-c", script, cwd=folder, env=env, code=None)
            *printed, folder = done.stdout.splitlines()
            assert bool(done.returncode) == fails, done.stdout
            assert_shows(shown, "".join(f"{line}\n" for line in printed))


@pytest.mark.slow
def test_the_readmes_first_screen(template, tmp_path):
    env = path_without(tmp_path, "crdscaffold", "copier")
    env["PATH"] = f"{tmp_path}/bin{os.pathsep}{env['PATH']}"
    env |= {"UV_TOOL_DIR": tmp_path / "tools", "UV_TOOL_BIN_DIR": tmp_path / "bin"}
    env |= {
        "XDG_CACHE_HOME": tmp_path / "cache",
        "UV_CACHE_DIR": run("uv", "cache", "dir").stdout.strip(),
        "GOCACHE": run("go", "env", "GOCACHE").stdout.strip(),
    }
    follow(README, template.path, env)
    assert (tmp_path / "guestbook/charts/guestbook/Chart.yaml").exists()
    assert run("copier", "--version", env=env).stdout.startswith("copier")


def test_the_tutorial(own_cluster, registry, example):
    page = (ROOT / "docs/tutorial.md").read_text().replace("localhost:5000", registry)
    follow(page, example.path, own_cluster.env | {"CRDSCAFFOLD": "crdscaffold"})
    chart = f"oci://{registry}/charts/guestbook"
    assert "theme:" in run("helm", "show", "crds", chart, "--plain-http").stdout
    assert "theme" in str(own_cluster.get("crd", "guestbooks.webapp.example.com"))


@pytest.mark.slow
def test_the_demo_needs_only_python_git_and_make(template, tmp_path):
    others = ["crdscaffold", "uv", "go", "controller-gen", "helm", "helm-docs", "kustomize"]
    command = re.search(r"(?m)^make demo .*", README)[0]
    env = path_without(tmp_path, *others, "kubectl")
    run("bash", "-e", "-c", command, cwd=template.path, env=env)
    assert (
        template.path / "demo/charts/guestbook/crds/guestbooks.webapp.example.com.yaml"
    ).exists()
    assert template.git("status", "--porcelain").stdout == ""


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
                anchors = [re.sub(r"[^-\w ]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, f"{page.name}: {target}#{anchor}"


def test_the_page_of_errors_quotes_messages_that_exist():
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("template/**/*.jinja")]
    source = "".join(path.read_text() for path in files)
    quoted = re.findall(
        r"(?m)^\| `(.*?)(?: \.\.\.| v1.2.0)?`", (ROOT / "docs/errors.md").read_text()
    )
    assert [text for text in quoted if text not in source] == ["invalid ownership metadata"]
