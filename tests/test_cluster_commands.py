"""preflight and apply."""

import pytest
from kit import crd, path_without, run
from release import NEW_FIELDS, Release, two_versions
from servers import Cluster, free_ports


@pytest.fixture
def release(cluster, synced):
    return Release(cluster, "helm", synced)


def cs(release, *args, code=0):
    return release.cluster.run("crdscaffold", *args, cwd=release.repo.path, code=code)


def test_apply_creates_and_upgrades_so_that_helm_can_follow(release):
    assert "would be created" in cs(release, "apply", "--dry-run").stdout
    assert release.live_crd() is None
    cs(release, "apply")
    release.install()
    two_versions(release.repo)
    before = release.live_crd()
    report = cs(release, "preflight").stdout
    assert "cluster 1, chart 2 (the cluster's is older)" in report
    assert "crdscaffold apply" in report
    assert "field-added" in cs(release, "compat", "cluster", "--all").stdout
    assert release.live_crd() == before
    assert "upgraded" in cs(release, "apply").stdout
    assert "validating" not in cs(release, "apply").stderr
    assert "colour" in release.live_fields()
    release.upgrade()
    release.other().install()


def test_apply_refuses_a_downgrade(release):
    old, _ = two_versions(release.repo)
    cs(release, "apply")
    assert "allow-downgrade=2-to-1" in cs(release, "apply", old, code=1).stderr
    assert "colour" in release.live_fields()
    assert "only live:   v1.spec.colour" in cs(release, "preflight", old).stdout


def test_apply_validates_every_crd_before_it_writes_any(release):
    release.repo.set_crd("Zed", fields={"size": {"type": "integer", "default": "large"}})
    release.repo.cs("sync")
    assert "none was changed" in cs(release, "apply", code=2).stderr
    assert release.live_crd() is None


def test_preflight_names_the_objects_that_would_be_hit(release):
    two_versions(release.repo)
    cs(release, "apply")
    release.create_widget(colour="red", size=1)
    release.repo.set_crd(fields={"size": {"type": "integer", "maximum": 5}})
    release.repo.cs("sync")
    report = cs(release, "preflight", code=1).stdout
    assert report.count("Affects: default/precious") == 1
    assert "bound-tightened" in report
    assert "--allow-breaking" in cs(release, "apply", code=1).stderr
    release.assert_widget_is_intact()
    cs(release, "apply", "--allow-breaking")
    assert release.live_fields() == {"size"}


def test_a_stored_version_is_not_dropped(release):
    cs(release, "apply")
    release.repo.set_crd(versions=("v2",))
    release.repo.cs("sync")
    assert "storedVersions" in cs(release, "apply", "--allow-breaking", code=1).stderr
    assert "storedVersions" in cs(release, "preflight", code=1).stdout


def test_the_flags_that_preflight_names_are_the_ones_helm_needs(cluster, helm, repo):
    cluster.apply(crd(repo.group))
    repo.sources().set_crd(fields=NEW_FIELDS)
    repo.scaffold(crds_subchart=True).cs("sync")
    release = Release(cluster, helm, repo)
    report = cs(release, "preflight").stdout
    assert "--take-ownership and --force-conflicts on Helm 4" in report
    assert "missing" in report
    release.install(code=1)
    release.install("--take-ownership", *release.force)
    report = cs(release, "preflight", f"--release={release.namespace}/{release.name}").stdout
    assert f"Helm release {release.namespace}/{release.name}" in report
    assert "--take-ownership" not in report
    assert "reconcile the same objects" in cs(release, "preflight", "--release=b/b").stdout


def test_apply_keeps_the_releases_conversion_and_ownership(cluster, helm, repo):
    repo.sources(converts=True).scaffold(crds_subchart=True, serves_webhooks=True).cs("sync")
    release = Release(cluster, helm, repo)
    assert "only a release knows" in cs(release, "apply", code=1).stderr
    release.install()
    conversion = release.live_crd()["spec"]["conversion"]
    repo.set_crd(fields=NEW_FIELDS, versions=("v1beta1", "v1"), converts=True)
    repo.cs("sync")
    cs(release, "apply")
    assert release.live_crd()["spec"]["conversion"] == conversion
    repo.set_crd(
        fields=NEW_FIELDS | {"more": {"type": "string"}}, versions=("v1beta1", "v1"), converts=True
    )
    repo.cs("sync")
    release.upgrade()
    assert "more" in release.live_fields()


def test_a_cluster_that_cannot_be_used_gives_a_clear_error(release, tmp_path):
    cluster, where = release.cluster, {"cwd": release.repo.path, "code": 2}
    tenant = cluster.as_tenant()
    assert "Ask for that right" in tenant.run("crdscaffold", "preflight", **where).stderr
    closed = Cluster(cluster.server._replace(port=free_ports(1)[0]), "closed")
    assert "that you can reach" in closed.run("crdscaffold", "apply", **where).stderr
    assert "find a cluster" in run("crdscaffold", "apply", **where).stderr
    missing = path_without(tmp_path, "kubectl")
    assert "kubectl is not on PATH" in run("crdscaffold", "apply", env=missing, **where).stderr
