"""pre-commit, the workflows, and releasing."""

import http.server
import json
import shutil
import threading

import pytest
import yaml
from kit import Repo, documents, only, run
from release import NEW_FIELDS, Release
from servers import free_ports


@pytest.fixture
def ready(repo):
    repo.sources().write(
        "config/samples/widget.yaml",
        {"apiVersion": f"{repo.group}/v1", "kind": "Widget", "metadata": {"name": "a"}},
    )
    repo.scaffold(crds_subchart=True).cs("chart")
    return repo.commit()


def steps(repo, workflow):
    path = repo.path / f".github/workflows/crdscaffold-{repo.name}-{workflow}.yml"
    (job,) = yaml.safe_load(path.read_text())["jobs"].values()
    return [
        (step["run"], job["env"] | step.get("env", {})) for step in job["steps"] if "run" in step
    ]


def run_workflow(repo, workflow, context, env, part=slice(None)):
    """Its `run:` steps, with GitHub's expressions filled in from `context`."""
    for script, variables in steps(repo, workflow)[part]:
        filled = {k: context[v[4:-3]] if v.startswith("${{") else v for k, v in variables.items()}
        done = run(
            "bash",
            "-e",
            "-c",
            script,
            cwd=repo.path,
            code=None,
            env=filled | env | {"CRDSCAFFOLD": "crdscaffold"},
        )
        if done.returncode:
            break
    return done


@pytest.mark.parametrize(
    ("stale", "old", "new"),
    [
        ("crds/widgets", "config/crd/bases/widgets.yaml", ("integer", "number")),
        (
            "values.schema.json",
            "charts/op/values.yaml",
            ("extraArgs: []", "extraArgs: []\nmore: 1"),
        ),
        ("README.md", "charts/op/README.md.gotmpl", ("## Install", "## Setting up")),
    ],
)
def test_pre_commit_catches_a_stale_file(tmp_path, stale, old, new):
    repo = Repo(tmp_path, "op").sources()
    repo.scaffold().cs("chart")
    options = {"cwd": repo.path, "env": {"CRDSCAFFOLD": "crdscaffold"}}
    repo.commit().write("main.go", "package main\n")
    repo.git("add", "-A")
    assert "Skipped" in run("pre-commit", "run", **options).stdout
    repo.edit(old, *new)
    repo.git("add", "-A")
    assert f"changed charts/op/{stale}" in run("pre-commit", "run", code=1, **options).stdout
    repo.git("add", "-A")
    assert "Passed" in run("pre-commit", "run", **options).stdout


@pytest.mark.slow
def test_the_hooks_work_without_the_template(template, repo):
    repo.sources().write(
        "chart/Chart.yaml", {"apiVersion": "v2", "name": "mine", "version": "1.0.0"}
    )
    repo.write("chart/values.yaml", "# -- Pods.\nreplicas: 1\n")
    hooks = [
        {"id": f"crdscaffold-{name}", "args": ["--chart-dir=chart"]}
        for name in ("sync", "schema", "docs")
    ]
    commit = template.git("rev-parse", "HEAD").stdout.strip()
    repo.write(
        ".pre-commit-config.yaml",
        {"repos": [{"repo": str(template.path), "rev": commit, "hooks": hooks}]},
    )
    run("pre-commit", "run", "--all-files", cwd=repo.commit().path)
    assert {"crds", "values.schema.json", "README.md"} <= {
        path.name for path in (repo.path / "chart").iterdir()
    }
    repo.set_crd(fields=NEW_FIELDS)
    run("pre-commit", "run", "--all-files", cwd=repo.commit().path, code=1)


@pytest.mark.parametrize("registry_answer", ["oci://ghcr.io/Acme/charts", "quay.example.com/acme"])
def test_workflows_pass_their_linters(repo, registry_answer):
    repo.scaffold(oci_registry=registry_answer).commit()
    run("actionlint", cwd=repo.path)
    run("zizmor", "--offline", "--persona=pedantic", ".", cwd=repo.path)


@pytest.mark.slow
def test_the_pull_request_workflow_fails_on_a_go_edit_with_stale_yaml(example):
    example.scaffold().cs("chart")
    assert "ok     install" in run_workflow(example.commit(), "check", {}, {}).stdout
    example.edit("api/v1/guestbook_types.go", "MaxLength=80", "MaxLength=90")
    assert "maxLength: 90" in run_workflow(example.commit(), "check", {}, {}).stdout


@pytest.mark.slow
def test_a_chart_that_lags_behind_the_go_types_is_not_released(guestbook):
    guestbook.edit("api/v1/guestbook_types.go", "MaxLength=80", "MaxLength=90")
    flags = f"CRDSCAFFOLD_FLAGS=--registry=oci://127.0.0.1:{free_ports(1)[0]}/charts --no-sign"
    said = guestbook.commit("v1.0.0").make("chart-publish", flags, code=2)
    assert "the chart is out of date" in said.stdout
    assert "still name oci://registry.example.com/charts" in said.stderr


def test_a_wrong_password_for_the_key_is_found_before_the_push(ready, registry, tmp_path):
    run("cosign", "generate-key-pair", cwd=tmp_path, env={"COSIGN_PASSWORD": "right"})
    env = {"COSIGN_KEY": tmp_path / "cosign.key", "COSIGN_PASSWORD": "wrong"}
    said = ready.cs("publish", f"--registry=oci://{registry}/a", "--plain-http", env=env, code=2)
    assert "could not read the key" in said.stderr
    assert run("crane", "catalog", registry).stdout.strip() == ""


def test_packages_are_reproducible_and_describe_the_operator(ready, tmp_path):
    ready.git("tag", "v1.2.3+build.1")
    ready.cs("package")
    clone = tmp_path / "clone"
    run("git", "clone", "-q", "-c", "core.autocrlf=true", ready.path, clone)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/helm").symlink_to(shutil.which("helm3"))
    run("bash", "-c", f"umask 077; PATH='{tmp_path}/bin':$PATH crdscaffold package", cwd=clone)
    archives = sorted((ready.path / "dist").iterdir())
    assert [path.name for path in archives] == [
        f"{ready.name}{n}-1.2.3+build.1.tgz" for n in ("", "-crds")
    ]
    assert all(path.read_bytes() == (clone / "dist" / path.name).read_bytes() for path in archives)
    assert ready.git("diff").stdout == ""

    metadata = yaml.safe_load(run("helm", "show", "chart", archives[0]).stdout)
    hub = {
        key.removeprefix("artifacthub.io/"): yaml.safe_load(v)
        for key, v in metadata["annotations"].items()
    }
    image = f"registry.example.com/{ready.name}:v1.2.3_build.1"
    assert hub["operator"] is True
    assert (hub["crds"][0]["name"], hub["crdsExamples"][0]["kind"]) == (ready.crd_name, "Widget")
    assert hub["images"] == [{"name": ready.name, "image": image}]
    rendered = documents(run("helm", "template", archives[0]).stdout)
    assert (
        only(rendered, "Deployment")["spec"]["template"]["spec"]["containers"][0]["image"] == image
    )


def test_the_publish_workflow_pushes_signs_and_is_repeatable(cluster, registry, repo, tmp_path):
    repo.sources().scaffold(crds_subchart=True, oci_registry=f"oci://{registry}/Acme/Charts")
    repo.write(repo.chart / "artifacthub-repo.yml", "repositoryID: abc\n")
    repo.cs("chart")
    repo.commit("v1.0.0")
    run("cosign", "generate-key-pair", cwd=tmp_path, env={"COSIGN_PASSWORD": "a password"})
    context = {
        "secrets.REGISTRY_USERNAME": "user",
        "secrets.REGISTRY_PASSWORD": "a secret token",
        "secrets.COSIGN_PRIVATE_KEY": (tmp_path / "cosign.key").read_text(),
        "secrets.COSIGN_PASSWORD": "a password",
        "github.event.repository.visibility": "private",
    }
    env = {"CRDSCAFFOLD_FLAGS": "--plain-http", "DOCKER_CONFIG": tmp_path / "docker"}
    base = f"{registry}/acme/charts/{repo.name}"

    def state():
        tags = {name: run("crane", "ls", name).stdout.split() for name in (base, f"{base}-crds")}
        return {
            f"{n}:{t}": run("crane", "digest", f"{n}:{t}").stdout for n in tags for t in tags[n]
        }

    def push():
        return run_workflow(repo, "publish", context, env, part=slice(1, None))

    assert "ok     install" in run_workflow(repo, "publish", context, {}, part=slice(1)).stdout
    done = push()
    assert done.returncode == 0, done.all
    assert "secret token" not in done.all
    published = state()
    assert {f"{base}:1.0.0", f"{base}-crds:1.0.0", f"{base}:artifacthub.io"} <= published.keys()
    roots = tmp_path / "roots.json"
    roots.write_text(
        json.dumps({"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"})
    )
    for name in (base, f"{base}-crds"):
        flags = ["--insecure-ignore-tlog", "--allow-http-registry", f"--trusted-root={roots}"]
        run("cosign", "verify", f"--key={tmp_path}/cosign.pub", *flags, f"{name}:1.0.0")
    again = push().stdout
    assert (again.count("already published"), again.count("signed")) == (2, 0)
    assert state() == published

    for helm in ("helm3", "helm"):
        Release(cluster, helm, repo, namespace=helm).install(
            "--plain-http", "--version=1.0.0", chart=f"oci://{base}"
        )
    for name in (base, f"{base}-crds"):
        reference = (f"oci://{name}:1.0.0", "--plain-http")
        assert "(same)" in cluster.run("crdscaffold", "preflight", *reference, cwd=tmp_path).stdout
        assert "0 breaking" in repo.cs("compat", *reference).stdout

    repo.edit(repo.chart / "templates/NOTES.txt", "Watch", "See")
    assert "other content in templates/NOTES.txt" in push().stderr
    assert state() == published


def test_the_printed_upgrade_command_works_from_a_registry(cluster, registry, helm, repo):
    repo.sources().scaffold(oci_registry=f"oci://{registry}/charts").cs("chart")
    repo.cs("publish", "--no-sign", "--plain-http")
    shown = run(
        helm,
        "show",
        "crds",
        f"oci://{registry}/charts/{repo.name}",
        "--version=0.1.0",
        "--plain-http",
    )
    cluster.kubectl("apply", "--server-side", "-f-", stdin=shown.stdout)
    assert cluster.get("crd", repo.crd_name)


def test_a_stale_or_breaking_chart_is_not_published(ready, registry):
    publish = ("publish", "--version=2.0.0", f"--registry=oci://{registry}/c", "--plain-http")
    assert "COSIGN_KEY" in ready.cs(*publish, code=2).stderr
    ready.git("tag", "v1.0.0")
    ready.set_crd(fields={"other": {"type": "string"}})
    assert "out of date" in ready.cs(*publish, "--no-sign", code=1).stdout
    ready.cs("chart")
    assert "field-removed" in ready.cs(*publish, "--no-sign", code=1).stdout
    assert run("crane", "catalog", registry).stdout == ""


@pytest.mark.parametrize("status", [None, 401, 403, 400])
def test_a_registry_error_is_not_taken_for_unpublished(ready, status):
    methods = []

    class Failing(http.server.BaseHTTPRequestHandler):
        def answer(self):
            methods.append(self.command)
            self.send_error(status, "not found")

        do_GET = do_HEAD = do_POST = do_PUT = answer

        def log_message(self, *args):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Failing) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        port = server.server_port if status else free_ports(1)[0]
        before = ready.files()
        flags = (f"--registry=oci://127.0.0.1:{port}/c", "--plain-http", "--no-sign")
        assert "could not read oci://" in ready.cs("publish", *flags, code=2).stderr
        server.shutdown()
    assert ready.files() == before
    assert set(methods) <= {"GET", "HEAD"}


def test_a_release_of_the_chart_alone_keeps_the_operators_version(ready):
    def packaged(*flags):
        shutil.rmtree(ready.path / "dist", ignore_errors=True)
        ready.cs("package", *flags)
        about = yaml.safe_load(run("helm", "show", "chart", min(ready.path.glob("dist/*"))).stdout)
        return about["version"], about["appVersion"]

    ready.commit("v1.2.0").commit(f"{ready.name}-v1.2.1")
    assert packaged() == ("1.2.1", "v1.2.0")
    assert packaged("--app-version=1.1") == ("1.2.1", "1.1")


def test_accepted_breaks_reach_artifact_hub_and_the_notes(cluster, ready):
    release = Release(cluster, "helm", ready.commit("v1.0.0"))
    release.install()
    ready.set_crd(fields={"other": {"type": "string"}})
    ready.cs("chart")
    ready.cs("compat", "--accept", "Nobody read {{ size }}.")
    ready.commit("v2.0.0").cs("package")
    archive = min(ready.path.glob("dist/*"))
    about = yaml.safe_load(run("helm", "show", "chart", archive).stdout)
    (change,) = yaml.safe_load(about["annotations"]["artifacthub.io/changes"])
    assert ".spec.size" in change["description"]
    assert "Accepted: Nobody read {{ size }}." in release.upgrade(chart=archive).stdout
    assert "but for 1 accepted break" in ready.cs("check").stdout
    ready.commit("v2.0.1").cs("package")
    notes = release.upgrade(chart=ready.path / f"dist/{ready.name}-2.0.1.tgz").stdout
    assert "Accepted: Nobody read" in notes.partition("An earlier release")[2]
