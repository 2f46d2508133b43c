"""Moving a cluster's objects to the storage version, and the guide that leads there."""

import os
import re
import shutil
import subprocess

import pytest
from kit import ROOT, Repo, crd, run
from release import NEW_FIELDS, Release
from servers import eventually
from test_rehearsal import sample

from crdscaffold.cluster.api import MERGE
from crdscaffold.cluster.migrate import moved_owners

APPLY = "application/apply-patch+yaml"


class Widgets:
    """Objects that were written, and are stored, as v1alpha1, whose CRD now stores v1."""

    def __init__(self, cluster, repo, number):
        self.cluster, self.repo, self.api = cluster, repo, cluster.api
        self.define("v1alpha1")
        for index in range(number):
            assert self.apply("v1alpha1", f"w{index}", "deployer", size=index).is_ok
        self.define("v1alpha1", "v1")

    def define(self, *versions, code=0):
        self.cluster.apply(crd(self.repo.group, fields=NEW_FIELDS, versions=versions), code=code)
        eventually(lambda: self.api.get(self.path(versions[-1], "")))

    def path(self, version, name):
        return f"/apis/{self.repo.group}/{version}/namespaces/default/widgets/{name}".rstrip("/")

    def apply(self, version, name, manager, **spec):
        body = {"apiVersion": f"{self.repo.group}/{version}", "kind": "Widget", "spec": spec}
        body["metadata"] = {"name": name}
        return self.api.call(
            "PATCH", f"{self.path(version, name)}?fieldManager={manager}", body, APPLY
        )

    def stored(self):
        return self.cluster.get("crd", self.repo.crd_name)["status"]["storedVersions"]

    def migrate(self, *flags, code=0):
        return self.cluster.run("crdscaffold", "migrate", self.repo.crd_name, *flags, code=code)

    def assert_owners_outlive_the_old_version(self):
        self.define("v1")
        eventually(lambda: not self.api.get(self.path("v1alpha1", "")))
        assert 'conflict with "deployer"' in self.apply("v1", "w1", "another", size=9).message
        assert self.apply("v1", "w1", "deployer", size=9).is_ok
        assert self.api.get(self.path("v1", "w2"))["spec"] == {"size": 2}


def test_migrate_pages_survives_a_kill_and_keeps_ownership(cluster, repo):
    widgets = Widgets(cluster, repo, 300)
    before = widgets.api.items(widgets.path("v1", ""))
    assert "300 objects would be stored as v1" in widgets.migrate("--dry-run").stdout
    assert widgets.api.items(widgets.path("v1", "")) == before

    env = os.environ | {key: str(value) for key, value in cluster.env.items()}
    with subprocess.Popen(["crdscaffold", "migrate", repo.crd_name], env=env) as child:
        eventually(lambda: widgets.api.get(widgets.path("v1", "w0")) != before[0])
        child.kill()
    assert "300 objects now stored as v1" in widgets.migrate().stdout
    assert widgets.stored() == ["v1"]
    widgets.assert_owners_outlive_the_old_version()


def test_an_object_that_cannot_be_rewritten_is_named_and_keeps_the_version(cluster, repo):
    widgets = Widgets(cluster, repo, 3)
    rule = {"apiGroups": [repo.group], "apiVersions": ["*"], "resources": ["*"]}
    hook = {
        "name": "down.example.com",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"name": "gone", "namespace": "default"}},
        "objectSelector": {"matchLabels": {"stuck": "yes"}},
        "rules": [rule | {"operations": ["UPDATE"]}],
        "sideEffects": "None",
    }
    widgets.api.must(
        "PATCH", widgets.path("v1", "w1"), {"metadata": {"labels": {"stuck": "yes"}}}, MERGE
    )
    about = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": repo.name}}
    cluster.apply(about | {"kind": "ValidatingWebhookConfiguration", "webhooks": [hook]})
    eventually(lambda: not widgets.api.call("PATCH", widgets.path("v1", "w1"), {}, MERGE).is_ok)
    assert f"could not rewrite {repo.crd_name} default/w1" in widgets.migrate(code=1).stdout
    assert widgets.stored() == ["v1alpha1", "v1"]


def test_a_migration_that_would_prune_is_refused(cluster, repo):
    widgets = Widgets(cluster, repo, 1)
    smaller = crd(repo.group, fields=NEW_FIELDS, versions=("v1alpha1", "v1"))
    smaller["spec"]["versions"][1] = crd(repo.group)["spec"]["versions"][0]
    cluster.apply(smaller)
    assert "v1alpha1.spec.colour" in widgets.migrate(code=1).stderr
    assert (
        "no.example.com" in cluster.run("crdscaffold", "migrate", "no.example.com", code=2).stderr
    )


@pytest.mark.parametrize("printer", ["helm", "preflight"])
def test_the_printed_recipe_needs_only_kubectl(cluster, repo, printer):
    widgets = Widgets(cluster, repo, 3)
    repo.sources().set_crd(fields=NEW_FIELDS)
    repo.scaffold(crds_subchart=True).cs("chart")
    repo.set_crd(fields=NEW_FIELDS | {"more": {"type": "string"}})
    repo.cs("sync")
    if printer == "helm":
        allow = Release(cluster, "helm", repo).install("--dry-run=server", code=1).stderr
        cluster.follow(allow)
        refusal = Release(cluster, "helm", repo).install("--dry-run=server", code=1).stderr
    else:
        cluster.follow(cluster.run("crdscaffold", "preflight", cwd=repo.path, code=1).stdout)
        refusal = cluster.run("crdscaffold", "preflight", cwd=repo.path, code=1).stdout
    cluster.follow(refusal)
    assert widgets.stored() == ["v1"]
    widgets.assert_owners_outlive_the_old_version()


def test_a_manager_that_wrote_in_two_versions_keeps_both_sets_of_fields():
    entry = {"manager": "operator", "operation": "Update"}
    entries = [
        entry | {"apiVersion": "a/v1alpha1", "fieldsV1": {"f:spec": {"f:size": {}}}},
        entry | {"apiVersion": "a/v1", "fieldsV1": {"f:spec": {"f:colour": {}}}},
    ]
    fields = {"f:spec": {"f:size": {}, "f:colour": {}}}
    assert moved_owners(entries, "a/v1") == [entry | {"apiVersion": "a/v1", "fieldsV1": fields}]


def test_the_guide_works_as_written(cluster, holding_cluster, tmp_path):
    """Its Go changes are made in the CRD. Each Helm installs in a cluster of its own."""
    sections = (ROOT / "docs/versions.md").read_text().split("\n## ")[1:6]
    repo = Repo(tmp_path, "shop")
    sample(repo.sources(), "v1alpha1")
    repo.set_crd(versions=("v1alpha1",))
    repo.scaffold(crds_subchart=True).cs("chart")
    repo.commit("v0.1.0")
    releases = [Release(cluster, "helm3", repo), Release(holding_cluster, "helm", repo)]
    envs = []
    for release in releases:
        (folder := tmp_path / release.helm).mkdir()
        (folder / "helm").symlink_to(shutil.which(release.helm))
        envs.append({"PATH": f"{folder}:{os.environ['PATH']}", "CRDSCAFFOLD": "crdscaffold"})
        release.namespace = "shop-system"
        release.install()
        release.create_widget("v1alpha1")

    both = ("v1", "v1alpha1")
    crds = [(both, True), (both[::-1], True), (both[::-1], True), (("v1",), True), (("v1",), False)]
    for number, (section, (versions, converts)) in enumerate(zip(sections, crds, strict=True)):
        repo.set_crd(versions=versions, converts=converts)
        sample(repo, versions[-1])
        for block in re.findall(r"```sh\n(.*?)```", section, re.DOTALL):
            if "make " in block:
                run("bash", "-ec", block, cwd=repo.path, env=envs[number % 2])
                continue
            for release, env in zip(releases, envs, strict=True):
                serving = (
                    release.serving()
                    if "migrate" in block
                    else release.cluster.job_runner("shop-system")
                )
                with serving:
                    run("bash", "-ec", block, cwd=repo.path, env=env | release.cluster.env)
    for release in releases:
        assert release.live_crd()["spec"]["conversion"] == {"strategy": "None"}
        assert release.live_crd()["status"]["storedVersions"] == ["v1"]
        assert release.read_widget()["spec"] == {"size": 1}
