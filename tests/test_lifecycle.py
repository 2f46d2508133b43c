"""Whatever Helm is told to do, it works or is refused, and the custom resource is unchanged."""

import shutil

import pytest
import trustme
import yaml
from kit import Repo, crd, documents, of_kind, only
from release import (
    NEW_FIELDS,
    Release,
    handwritten_chart,
    in_other_layout,
    third_party_crd,
    two_versions,
)

JOB = "--set=crds.upgradeJob.enabled=true"
NO_JOB = "--set=crds.upgradeJob.enabled=false"
# No pod runs here, so waiting for the Deployment always fails.
FAILING = ["--atomic", "--timeout=2s"]


@pytest.fixture
def managed(cluster, helm, repo):
    repo.sources().scaffold(crds_subchart=True).cs("chart")
    return Release(cluster, helm, repo)


@pytest.fixture
def directory(cluster, helm, repo):
    repo.sources().scaffold().cs("chart")
    return Release(cluster, helm, repo)


def test_rollback_reverts_the_operator_and_keeps_the_crd(managed):
    old, _ = two_versions(managed.repo)
    managed.install(chart=old)
    managed.upgrade("--set=replicaCount=3")
    managed.create_widget(colour="red")
    managed.await_policy()
    assert "goes back cleanly" in managed.do("rollback", "1", code=1).stderr
    assert managed.objects("deployments")[0]["spec"]["replicas"] == 1
    managed.assert_widget_is_intact()
    assert "left as they are" in managed.upgrade(chart=old).stdout
    managed.assert_widget_is_intact()
    managed.upgrade()
    managed.uninstall()
    managed.assert_widget_is_intact()


def test_a_failed_atomic_install_or_upgrade_keeps_resources(managed):
    old, _ = two_versions(managed.repo)
    managed.install(chart=old)
    managed.create_widget()
    managed.await_policy()
    managed.upgrade(*FAILING, code=1)
    assert "colour" in managed.live_fields()
    managed.assert_widget_is_intact()
    managed.uninstall()
    managed.install(*FAILING, code=1)
    managed.assert_widget_is_intact()


def test_every_switch_of_values_keeps_resources(managed):
    two_versions(managed.repo)
    managed.install()
    managed.create_widget(colour="red")
    for flags in (
        ["--set=crds.install=false"],
        ["--reset-values"],
        ["--set=crds.static=true"],
        ["--reuse-values"],
        ["--set=crds.static=false", "--reuse-values"],
    ):
        managed.upgrade(*flags)
        managed.assert_widget_is_intact()
    assert of_kind(documents(managed.manifest()), "CustomResourceDefinition")


def test_switching_layouts_keeps_resources(directory, tmp_path):
    directory.install()
    directory.create_widget()
    twin = in_other_layout(directory.repo, tmp_path, subchart=True)
    directory.upgrade("--reset-then-reuse-values", chart=twin.chart)
    twin.set_crd(fields=NEW_FIELDS)
    twin.cs("sync")
    assert "ownership" in directory.upgrade(chart=twin.chart, code=1).stderr
    directory.upgrade("--take-ownership", *directory.force, chart=twin.chart)
    assert "colour" in directory.live_fields()
    directory.upgrade()
    assert "colour" in directory.live_fields()
    directory.uninstall()
    directory.assert_widget_is_intact()


def test_only_keep_false_removes_crds(managed):
    managed.install("--set=crds.keep=false")
    managed.create_widget()
    refusal = managed.upgrade("--set=crds.keep=false,crds.install=false", code=1).stderr
    assert "helm.sh/resource-policy=keep" in refusal
    managed.assert_widget_is_intact()
    managed.uninstall()
    managed.cluster.kubectl("wait", "--for=delete", f"crd/{managed.repo.crd_name}")
    assert managed.live_crd() is None


def test_a_crd_dropped_from_the_chart_stays(managed):
    repo = managed.repo
    managed.install()
    managed.create_widget()
    repo.set_crd("Gadget")
    (repo.path / "config/crd/bases/widgets.yaml").unlink()
    repo.cs("sync")
    managed.upgrade()
    managed.assert_widget_is_intact()


@pytest.mark.parametrize("flags", [[], ["--set=crds.install=false"]], ids=["managed", "external"])
def test_upgrading_a_chart_whose_crds_never_had_keep(managed, flags):
    repo = managed.repo
    dropped = crd(f"other.{repo.group}", "Gadget")
    managed.install(chart=handwritten_chart(repo, crd(repo.group), dropped))
    managed.create_widget()
    managed.cluster.follow(managed.upgrade(*flags, code=1).stderr)
    managed.upgrade(*flags)
    managed.uninstall()
    managed.assert_widget_is_intact()
    assert managed.cluster.get("crd", dropped["metadata"]["name"])


def test_upgrading_such_a_chart_to_the_directory_layout(directory):
    directory.install(chart=handwritten_chart(directory.repo, crd(directory.repo.group)))
    directory.create_widget()
    directory.cluster.follow(directory.upgrade(code=1).stderr)
    directory.upgrade()
    directory.assert_widget_is_intact()


def test_an_older_chart_cannot_downgrade_the_crd(cluster, helm, subchart, repo):
    repo.sources().scaffold(crds_subchart=subchart).cs("sync")
    old, _ = two_versions(repo)
    first = Release(cluster, helm, repo)
    first.install()
    first.create_widget(colour="red")
    first.await_policy()
    # Helm 4 applies crds/ before it renders, so there only the policy can step in.
    code = 1 if helm == "helm" and not subchart else 0
    second = first.other().install(chart=old, code=code)
    assert not code or "add --skip-crds" in second.stderr
    first.assert_widget_is_intact()
    first.uninstall()
    first.install(chart=old, code=code)
    first.other(namespace="c").install("--skip-crds", "--take-ownership", chart=old)
    first.assert_widget_is_intact()


def test_a_backport_branch_is_refused_until_the_cluster_opts_in(managed):
    repo = managed.repo
    before = repo.freeze("before")
    two_versions(repo)
    managed.install()
    managed.await_policy()
    shutil.rmtree(repo.chart)
    shutil.copytree(before, repo.chart)
    repo.set_crd(fields={"size": {"type": "integer"}, "shape": {"type": "string"}})
    repo.cs("sync")
    refusal = managed.upgrade(code=1).stderr
    assert "different branches" in refusal
    assert "v1.spec.colour" in refusal
    assert "denied" in managed.upgrade("--set=crds.guard=false", code=1).stderr
    assert "colour" in managed.live_fields()
    managed.cluster.follow(refusal)
    managed.upgrade()
    assert managed.live_fields() == {"size", "shape"}


def test_dropping_a_stored_version_is_refused_with_steps_that_work(managed):
    repo = managed.repo
    repo.set_crd(versions=("v1beta1",))
    repo.cs("sync")
    managed.install()
    managed.create_widget("v1beta1")
    repo.set_crd(versions=("v1beta1", "v1"))
    repo.cs("sync")
    managed.upgrade()
    repo.set_crd(versions=("v1",))
    repo.cs("sync")
    refusal = managed.upgrade("--set=replicaCount=2", code=1).stderr
    assert managed.objects("deployments")[0]["spec"]["replicas"] == 1
    managed.cluster.follow(refusal)
    managed.upgrade()
    assert managed.read_widget()["spec"] == {"size": 1}


def test_an_operator_is_refused_while_someone_elses_crds_are_older(managed):
    old, _ = two_versions(managed.repo)
    managed.install(chart=old)
    tenant = managed.other()
    assert "needs newer CRDs" in tenant.install("--set=crds.install=false", code=1).stderr
    managed.upgrade()
    tenant.install("--set=crds.install=false")


def test_crds_that_the_controller_installs_itself(managed):
    assert "does not have them yet" in managed.install("--set=crds.install=false").stdout
    assert managed.live_crd() is None
    managed.cluster.apply(crd(managed.repo.group))
    two_versions(managed.repo)
    assert "lacks v1.spec.colour" in managed.upgrade("--set=crds.install=false", code=1).stderr
    managed.upgrade("--set=crds.install=false,crds.guard=false")
    assert managed.live_fields() == {"size"}


def test_a_new_crd_in_crds_is_not_skipped_silently(directory):
    directory.install()
    directory.repo.set_crd("Gadget")
    directory.repo.cs("sync")
    assert f"gadgets.{directory.repo.group}" in directory.upgrade(code=1).stderr


def test_a_tenant_with_one_namespace_can_install(cluster, helm, subchart, repo):
    repo.sources(webhooks=True, converts=True).scaffold(crds_subchart=subchart).cs("chart")
    release = Release(cluster.as_tenant(), helm, repo)
    cluster.namespace(release.namespace)
    grant = ("--clusterrole=cluster-admin", "--user=tenant", "-n", release.namespace)
    cluster.kubectl("create", "rolebinding", "tenant", *grant)
    readme = (repo.chart / "README.md").read_text()
    flags = readme.split("in one namespace only, install with `")[1].split("`")[0].split()
    guarded = [flag.replace("crds.guard=false,", "") for flag in flags]
    assert "set crds.guard=false" in release.do("install", repo.chart, *guarded, code=1).stderr
    release.do("install", repo.chart, *flags)
    assert len(release.objects("rolebindings")) == 3


def test_shipping_a_custom_resource_with_the_chart(managed):
    repo = managed.repo
    widget = {"apiVersion": f"{repo.group}/v1", "kind": "Widget", "metadata": {"name": "shipped"}}
    served = f'{{{{- if .Capabilities.APIVersions.Has "{repo.group}/v1/Widget" }}}}'
    path = repo.chart / "templates" / "widget.yaml"
    path.write_text(f"{served}\n{yaml.safe_dump(widget)}{{{{- end }}}}\n")
    managed.install()
    managed.cluster.established(repo.crd_name)
    managed.upgrade()
    assert len(managed.objects(repo.crd_name)) == 1

    static = Release(managed.cluster, managed.helm, Repo(repo.path.parent).sources())
    static.repo.scaffold(crds_subchart=True).cs("sync")
    widget["apiVersion"] = f"{static.repo.group}/v1"
    (static.repo.chart / "templates" / "widget.yaml").write_text(yaml.safe_dump(widget))
    static.install("--set=crds.static=true")
    assert len(static.objects(static.repo.crd_name)) == 1


def test_a_separate_crds_release_serves_tenants_on_different_versions(cluster, helm, repo):
    repo.sources(converts=True).scaffold(crds_subchart=True, serves_webhooks=True).cs("chart")
    repo.cs("package", "--version=1.0.0")
    repo.set_crd(fields=NEW_FIELDS, versions=("v1beta1", "v1"), converts=True)
    repo.cs("sync")
    repo.cs("package", "--version=2.0.0")

    def archive(name, version):
        return repo.path / "dist" / f"{name}-{version}.tgz"

    converter = Release(cluster, helm, repo)
    external = "--set=crds.install=false"
    converter.install(external, chart=archive(repo.name, "1.0.0"))
    ca = converter.objects("secrets")[0]["data"]["ca.crt"]
    crds = converter.other("crds", "crds")
    assert (
        "conversion.service.name"
        in crds.install(chart=archive(f"{repo.name}-crds", "1.0.0"), code=1).stderr
    )
    service = f"conversion.service.name={repo.name}-webhook-service"
    values = f"--set={service},conversion.service.namespace={converter.namespace}"
    values += f",conversion.caBundle={ca}"
    crds.install(values, chart=archive(f"{repo.name}-crds", "1.0.0"))
    tenant, scoped = converter.other(), "--set=rbac.namespaced=true,webhook.enabled=false"
    tenant.install(external, scoped, chart=archive(repo.name, "2.0.0"), code=1)
    crds.upgrade(values, chart=archive(f"{repo.name}-crds", "2.0.0"))
    tenant.install(external, scoped, chart=archive(repo.name, "2.0.0"))
    converter.upgrade(external, chart=archive(repo.name, "1.0.0"))
    with converter.serving() as calls:
        converter.create_widget("v1beta1", colour="red")
        crds.uninstall()
        assert converter.read_widget("v1beta1")["spec"] == {"colour": "red"}
    assert "/convert" in calls


def test_the_job_upgrades_crds_with_this_releases_conversion(cluster, helm, repo):
    repo.sources(converts=True).scaffold(crds_subchart=False).cs("chart")
    release = Release(cluster, helm, repo)
    cluster.namespace(release.namespace, **{"pod-security.kubernetes.io/enforce": "restricted"})
    assert "crds.upgradeJob.enabled=true" in repo.template(NO_JOB, helm=helm, code=1)
    with cluster.job_runner(release.namespace) as ran:
        release.install()
        repo.set_crd(fields=NEW_FIELDS, versions=("v1beta1", "v1"), converts=True)
        repo.set_crd("Gadget")
        repo.cs("sync")
        release.upgrade(JOB)
    assert [(job.failure, job.is_skipped) for job in ran] == [("", False)] * 2
    rules = [r for each in of_kind(repo.template(), "ClusterRole") for r in each["rules"]]
    on_crds = [r for r in rules if "customresourcedefinitions" in r.get("resources", [])]
    assert all(r.get("resourceNames") for r in on_crds if "patch" in r["verbs"]) and on_crds
    assert cluster.get("crd", f"gadgets.{repo.group}")
    assert release.objects("jobs") == []
    with release.serving() as calls:
        release.create_widget("v1beta1", colour="red")
    assert "/convert" in calls
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": ran[0].pod.spec}
    pod["metadata"] = {"name": "job", "namespace": release.namespace}
    cluster.apply(pod, flags=["--dry-run=server"])

    # A second release must not point conversion back at the placeholder.
    before = release.live_crd()["spec"]
    second = release.other()
    with cluster.job_runner(second.namespace):
        if helm == "helm":
            assert "conflict" in second.install(JOB, code=1).stderr
        second.install(JOB, "--skip-crds")
    assert release.live_crd()["spec"] == before


def test_the_job_leaves_a_newer_crd_alone(directory):
    old, _ = two_versions(directory.repo)
    directory.install()
    directory.create_widget(colour="red")
    directory.upgrade(JOB, "--timeout=5s", chart=old)
    directory.assert_widget_is_intact()


def test_conversion_moves_to_a_reinstall_elsewhere_only_on_request(cluster, helm, repo):
    repo.sources(converts=True).scaffold(crds_subchart=True, serves_webhooks=True).cs("sync")
    first = Release(cluster, helm, repo)
    first.install()
    first.create_widget()
    first.uninstall()
    second = first.other()
    assert "ownership" in second.install(code=1).stderr
    second.install("--take-ownership", *second.force)
    with second.serving():
        assert second.read_widget("v1beta1")["spec"] == {"size": 1}
    assert "no webhook behind it" in second.upgrade("--set=webhook.enabled=false", code=1).stderr


def test_the_users_own_secret_is_trusted(cluster, helm, repo):
    repo.sources(webhooks=True).scaffold().cs("sync")
    release, authority = Release(cluster, helm, repo), trustme.CA()
    leaf = authority.issue_cert(f"{repo.name}-webhook-service.{release.namespace}.svc")
    pems = {"ca.crt": authority.cert_pem, "tls.crt": leaf.cert_chain_pems[0]}
    pems["tls.key"] = leaf.private_key_pem
    cluster.namespace(release.namespace)
    assert "would not trust" in release.install("--set=webhook.existingSecret=mine", code=1).stderr
    secret = {"apiVersion": "v1", "kind": "Secret"}
    secret["metadata"] = {"name": "mine", "namespace": release.namespace}
    cluster.apply(secret | {"stringData": {key: pem.bytes().decode() for key, pem in pems.items()}})
    release.install("--set=webhook.existingSecret=mine")
    with release.serving() as calls:
        release.create_widget()
    assert "/validate" in calls


def test_what_argo_cd_renders_is_stable_and_equals_what_is_stored(cluster, subchart, repo):
    repo.sources(webhooks=True).scaffold(crds_subchart=subchart).cs("sync")
    flags = ["--set=certManager.enabled=true,serviceMonitor.enabled=true"]
    flags += ["--api-versions=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy"]
    rendered = repo.template(*flags, namespace=repo.name)
    assert rendered == repo.template(*flags, namespace=repo.name)
    definition = only(rendered, "CustomResourceDefinition")
    options = definition["metadata"]["annotations"]["argocd.argoproj.io/sync-options"]
    assert set(options.split(",")) == {"Prune=false", "Delete=false", "ServerSideApply=true"}

    cluster.namespace(repo.name)
    for group, kind in (
        ("cert-manager.io", "Certificate"),
        ("cert-manager.io", "Issuer"),
        ("monitoring.coreos.com", "ServiceMonitor"),
    ):
        cluster.apply(third_party_crd(group, kind))
        cluster.established(f"{kind.lower()}s.{group}")
    cluster.apply(*rendered)
    text = yaml.safe_dump_all(rendered)
    assert cluster.kubectl("diff", "--server-side", "-f-", stdin=text).stdout == ""
    live = cluster.get("crd", repo.crd_name)["spec"]
    assert live == definition["spec"] | {"conversion": {"strategy": "None"}}


def test_a_release_may_not_pull_the_webhook_from_under_its_live_crd(cluster, helm, repo):
    repo.sources().scaffold(crds_subchart=True).cs("chart")
    without_webhook = repo.freeze("before")
    repo.sources(converts=True).cs("chart")
    release = Release(cluster, helm, repo)
    release.install()
    release.create_widget()
    external = "--set=crds.install=false"
    assert "would not work" in release.upgrade(chart=without_webhook, code=1).stderr
    for values in ("webhook.enabled=false", "fullnameOverride=renamed", "certManager.enabled=true"):
        assert "would change" in release.upgrade(external, f"--set={values}", code=1).stderr
    release.upgrade("--set=fullnameOverride=renamed")
    with release.serving():
        assert release.read_widget("v1beta1")["spec"] == {"size": 1}


def test_the_job_follows_a_renamed_webhook_service(cluster, repo):
    repo.sources(converts=True).scaffold(serves_webhooks=True).cs("sync")
    release = Release(cluster, "helm", repo)
    with cluster.job_runner(release.namespace):
        release.install(JOB)
        release.upgrade(JOB, "--set=webhook.enabled=false", code=1)
        release.upgrade(JOB, "--set=fullnameOverride=renamed")
    with release.serving() as calls:
        release.create_widget("v1beta1")
    assert "/convert" in calls
