"""`crdscaffold test` passes a sound release, and fails on each kind of broken one."""

import os
import re
import signal
import subprocess

import pytest
from kit import ROOT, crd, path_without, run
from release import NEW_FIELDS
from servers import eventually, free_ports
from test_adopted_gains import with_manager

pytestmark = pytest.mark.slow


def sample(repo, version="v1", **spec):
    widget = {"apiVersion": f"{repo.group}/{version}", "kind": "Widget", "metadata": {"name": "a"}}
    repo.write("config/samples/widget.yaml", widget | {"spec": spec or {"size": 1}})


@pytest.fixture
def released(repo):
    sample(repo.sources(webhooks=True))
    repo.scaffold().cs("chart")
    return repo.commit("v1.0.0").commit()


def failure(repo, *flags):
    return repo.cs("test", *flags, code=1).stdout.partition("FAILED ")[2]


def servers_in(folder):
    return [line for line in run("ps", "-ww", "-eo", "args").stdout.splitlines() if folder in line]


def test_a_sound_release_passes_and_leaves_nothing(released, tmp_path_factory):
    released.set_crd(fields=NEW_FIELDS)
    released.cs("chart")
    scratch = tmp_path_factory.mktemp("t")
    elsewhere = {"HELM_KUBEAPISERVER": f"https://127.0.0.1:{free_ports(1)[0]}", "TMPDIR": scratch}
    before = released.files()
    said = released.make("chart-test", env=elsewhere).stdout
    assert "1 restricted pod, 1 webhook, 1 sample" in said
    assert "upgrade from v1.0.0: 1 resource unchanged" in said
    assert "1 resource kept" in said
    assert (released.files(), servers_in(str(scratch))) == (before, [])
    assert not list(scratch.glob("chart-test*"))


def test_a_removed_value_fails_until_accepted_and_then_a_changed_selector_does(released):
    released.edit(released.chart / "values.yaml", "priorityClassName:", "priorityClass:")
    deployment = released.chart / "templates/deployment.yaml"
    released.edit(deployment, ".Values.priorityClassName", ".Values.priorityClass")
    released.cs("chart")
    assert ".priorityClassName [value-removed]" in failure(released)
    released.cs("compat", "--accept", "It has a shorter name.")

    label = 'selectorLabels" -}}\n'
    released.edit(released.chart / "templates/_helpers.tpl", label, f"{label}tier: control\n")
    said = failure(released)
    assert said.startswith("upgrade from v1.0.0")
    assert all(word in said for word in (f"{released.name}-controller", "immutable", "Restore"))


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("../../config/samples/widget.yaml", "size", "sise", 'widget.yaml:1: .*"spec.sise"'),
        ("values.yaml", "extraObjects: []", "extraObjects: ['{{ fail \"no\" }}']", "not install"),
        (
            "values.yaml",
            "sidecars: []",
            "sidecars: [{name: a, image: a}]",
            "Deployment.*PodSec",
        ),
        ("templates/webhook-service.yaml", "targetPort: ", "targetPort: x", "leads to no pod"),
    ],
)
def test_a_chart_that_cannot_be_used_fails_on_install(released, file, old, new, said):
    released.edit(released.chart / file, old, new)
    assert re.search(
        f"(?s)^install as other, in the namespace elsewhere.*{said}", failure(released)
    )


def test_a_dropped_stored_version_fails(released):
    released.set_crd(versions=("v2",))
    sample(released, "v2")
    released.cs("chart")
    assert re.search("(?s)^upgrade from v1.0.0.*storedVersions.*migrate", failure(released))


def test_an_adopted_chart_with_ci_values_must_keep_its_crds(repo):
    sample(with_manager(repo))
    (repo.chart / "templates/webhooks.yaml").unlink()
    monitor = {"apiVersion": "monitoring.coreos.com/v1", "kind": "PodMonitor"}
    monitor = (
        f"{{{{ if .Values.monitor }}}}\n{monitor | {'metadata': {'name': 'op'}}}\n{{{{ end }}}}"
    )
    repo.write(repo.chart / "templates/monitor.yaml", monitor)
    repo.write(repo.chart / "templates/crd.yaml", crd(repo.group))
    repo.write(repo.chart / "ci/monitor-values.yaml", "monitor: true\n")
    repo.commit("v1.0.0").cs("new", ".")
    done = repo.commit().cs("test", code=1)
    assert done.stdout.count("with ci/monitor-values.yaml: 1 baseline pod") == 2
    assert "the chart needs monitoring.coreos.com/v1" in done.stderr
    assert "was deleted with its CRD" in done.stdout


def test_a_real_manager_needs_its_rights_and_its_certificate(repo, tmp_path):
    run("go", "build", "-o", tmp_path / "manager", ".", cwd=ROOT / "tests/data/manager")
    sample(repo.sources(webhooks=True))
    repo.scaffold().cs("chart")
    (port,), values = free_ports(1), repo.chart / "values.yaml"
    repo.edit(values, "port: 9443", f"port: {port}")
    manager = f"WEBHOOK_ADDRESS=127.0.0.1:{port} {tmp_path}/manager"

    said = repo.cs("test", "--manager", f"NEEDS=/apis/{repo.group}/v1/widgets {manager}").stdout
    assert "skip   upgrade: there is no earlier release" in said
    assert "the manager's webhooks: 1 webhook, 1 sample" in said
    assert "none forbidden" in said
    assert "forbidden to list secrets" in failure(
        repo, f"--manager=NEEDS=/api/v1/secrets {manager}"
    )
    repo.edit(values, "/tmp/k8s-webhook-server/serving-certs", "/certs")
    assert "tls.crt: no such file" in failure(repo, "--manager", manager)


def test_the_servers_end_with_the_command_unless_they_are_kept(synced, tmp_path_factory):
    env = {"TMPDIR": str(tmp_path_factory.mktemp("t"))}
    with subprocess.Popen(["crdscaffold", "test"], cwd=synced.path, env=os.environ | env) as child:
        eventually(lambda: "kube-apiserver" in str(servers_in(env["TMPDIR"])))
        child.send_signal(signal.SIGKILL)
    eventually(lambda: not servers_in(env["TMPDIR"]))

    said = synced.cs("test", "--keep", env=env).stdout
    *_, export, _, without_webhooks, _, removal = said.splitlines()
    try:
        assert synced.crd_name in run("sh", "-c", f"{export}; kubectl get crd").stdout
        assert f"--kubeconfig={env['TMPDIR']}/" in without_webhooks
        run("sh", "-ec", without_webhooks)
    finally:
        run("sh", "-ec", removal)
    eventually(lambda: not servers_in(env["TMPDIR"]))


def test_missing_servers_are_named_and_make_fetches_them(synced, tmp_path):
    env = path_without(tmp_path, "kube-apiserver") | {"XDG_CACHE_HOME": tmp_path / "cache"}
    assert "setup-envtest use" in synced.cs("test", env=env, code=2).stderr
    broken = synced.write("assets/kube-apiserver", "#!/bin/sh\necho the fetched one\n")
    fetcher = synced.write(env["PATH"] / "setup-envtest", f"#!/bin/sh\necho {broken.parent}\n")
    for program in (broken, fetcher):
        program.chmod(0o755)
    assert "the fetched one" in synced.make("chart-test", env=env, code=2).stderr
