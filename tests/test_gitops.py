"""Argo CD and Flux, imitated, on clusters with and without the mutating policy."""

import pytest
from gitops import Application, flux_upgrade, is_hook
from kit import of_kind
from release import NEW_FIELDS, Release, two_versions


def converting_versions(repo):
    old = repo.freeze("old")
    repo.set_crd(fields=NEW_FIELDS, versions=("v1beta1", "v1"), converts=True)
    repo.cs("sync")
    return old, repo.freeze("new")


def checksum(release):
    (deployment,) = release.objects("deployments")
    return deployment["spec"]["template"]["metadata"]["annotations"]["checksum/certificate"]


def test_argo_cd_with_no_settings_keeps_one_ca_and_can_revert(either_cluster, subchart, repo):
    repo.sources(webhooks=True, converts=True).scaffold(crds_subchart=subchart).cs("chart")
    old, new = converting_versions(repo)
    release = Release(either_cluster, "helm", repo)
    app = Application(release)
    renders = [[each for each in app.render(old) if not is_hook(each)] for _ in range(2)]
    assert renders[0] == renders[1]
    assert app.sync(old)[1]
    first = checksum(release)
    release.await_policy()
    assert app.sync(new, "--set=replicaCount=2")[1]
    with release.serving() as calls:
        release.create_widget("v1beta1", colour="red")
        said, is_synced = app.sync(old)
        assert is_synced == either_cluster.holds
        assert release.objects("deployments")[0]["spec"]["replicas"] == 1
        if not is_synced:
            assert "With Argo CD, set" in said
            advised = (
                ["--set=crds.install=false"]
                if subchart
                else ["--skip-crds", "--set=crds.upgradeJob.enabled=false"]
            )
            assert app.sync(old, *advised)[1]
        assert release.read_widget("v1beta1")["spec"] == {"colour": "red"}
    assert {"/validate", "/convert"} <= set(calls)
    assert checksum(release) == first

    secret = f"{repo.name}-webhook-generated-cert-kept"
    either_cluster.kubectl("delete", "secret", secret, "-n", release.namespace)
    assert app.sync(new)[1]
    assert checksum(release) != first
    with release.serving():
        assert release.read_widget("v1beta1")["spec"] == {"colour": "red"}


def test_a_second_application_leaves_the_crds_and_policies_to_the_first(cluster, subchart, repo):
    repo.sources(converts=True).scaffold(crds_subchart=subchart).cs("chart")
    first = Release(cluster, "helm", repo)
    assert Application(first).sync(repo.chart)[1]
    before = first.live_crd()["spec"]
    second = Application(first.other("second"))
    recipe = (
        ["--set=crds.install=false"]
        if subchart
        else ["--skip-crds", "--set=crds.upgradeJob.enabled=false"]
    )
    assert second.sync(repo.chart, "--set=crds.guard=false", *recipe)[1]
    assert not [kind for kind, _ in second.tracked if "Policy" in kind]
    assert first.live_crd()["spec"] == before


def test_under_argo_cd_the_fallback_falls_back(guestbook):
    argo = "--api-versions=apps/v1/Deployment"
    assert of_kind(guestbook.template(), "Certificate")
    assert of_kind(guestbook.template(argo, "--api-versions=cert-manager.io/v1"), "Certificate")
    rendered = guestbook.template(argo)
    assert of_kind(rendered, "Job") and not of_kind(rendered, "Certificate")


def test_argo_cd_cannot_apply_a_backport_that_has_overtaken_main(either_cluster, repo):
    repo.sources().scaffold().cs("sync")
    old, new = two_versions(repo)
    release = Release(either_cluster, "helm", repo)
    app = Application(release)
    app.sync(new)
    release.await_policy()
    said, is_synced = app.sync(repo.branched_from(old, "shape", "weight"))
    assert not is_synced and "may remove fields" in said
    assert release.live_fields() == set(NEW_FIELDS)


@pytest.mark.parametrize("layout", ["directory", "job", "subchart"])
def test_flux_can_revert(either_cluster, repo, layout):
    repo.sources().scaffold(crds_subchart=layout == "subchart").cs("sync")
    old, new = two_versions(repo)
    release = Release(either_cluster, "helm", repo)
    flags, crds = (
        (["--set=crds.upgradeJob.enabled=true"], "Skip")
        if layout == "job"
        else ([], "CreateReplace")
    )
    with either_cluster.job_runner(release.namespace):
        for chart in (old, new):
            assert flux_upgrade(release, chart, *flags, crds=crds).returncode == 0
        release.create_widget(colour="red")
        release.await_policy()
        reverted = flux_upgrade(release, old, *flags, crds=crds)
        assert bool(reverted.returncode) == (layout == "directory" and not either_cluster.holds)
        if reverted.returncode:
            assert "upgrade.crds to Skip" in reverted.stderr
            assert flux_upgrade(release, old, crds="Skip").returncode == 0
    release.assert_widget_is_intact()


def test_under_helm_a_renewed_certificate_rolls_the_pods(cluster, helm, repo):
    repo.sources(webhooks=True).scaffold().cs("sync")
    release = Release(cluster, helm, repo)
    release.install()
    first = checksum(release)
    release.upgrade()
    assert checksum(release) == first
    cluster.kubectl(
        "delete", "secret", f"{repo.name}-webhook-generated-cert", "-n", release.namespace
    )
    release.upgrade()
    assert checksum(release) != first
