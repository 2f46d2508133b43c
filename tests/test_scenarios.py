"""Twenty things that people do with an operator's chart, in both layouts, on Helm 3 and 4."""

import base64
import json

import pytest
from kit import Repo, crd, documents, only, run
from release import NEW_FIELDS, Release, third_party_crd


@pytest.fixture
def release(cluster, helm, subchart, repo):
    repo.sources(webhooks=True).scaffold(crds_subchart=subchart).cs("chart")
    return Release(cluster, helm, repo)


def test_lints_renders_and_rejects_bad_values(repo, helm, subchart):
    """Scenarios 1, 2, 13 and 14."""
    repo.sources(webhooks=True).scaffold(crds_subchart=subchart).cs("chart")
    run(helm, "lint", "--strict", repo.chart)
    assert only(repo.template(helm=helm), "CustomResourceDefinition")
    assert "replicaCont" in repo.template("--set=replicaCont=2", helm=helm, code=1)
    assert "replicaCount" in repo.template("--set=replicaCount=two", helm=helm, code=1)


def test_a_removed_field_is_caught(repo, subchart):
    """Scenario 9."""
    repo.sources().set_crd(fields=NEW_FIELDS)
    repo.scaffold(crds_subchart=subchart).cs("chart")
    repo.commit("v1.0.0").set_crd()
    assert "field-removed" in repo.make("sync-crds").stdout
    assert ".spec.colour" in repo.make("chart-check", code=2).stdout


def test_a_release_from_install_to_reinstall(release, subchart):
    """Scenarios 3, 4, 6, 7, 15, 16 and 17."""
    release.install()
    with release.serving() as calls:
        release.create_widget()
    assert "/validate" in calls
    certificate = release.objects("secrets")[0]

    release.repo.set_crd(fields=NEW_FIELDS)
    release.repo.cs("sync")
    if not subchart:
        refusal = release.upgrade(code=1).stderr
        address = f"oci://registry.example.com/charts/{release.name}"
        release.cluster.follow(refusal.replace(address, str(release.repo.chart)))
    release.upgrade()
    assert "colour" in release.live_fields()
    assert certificate["type"] == "kubernetes.io/tls"
    assert release.objects("secrets")[0]["data"] == certificate["data"]

    for again in (release, release.other()):
        release.uninstall()
        release.assert_widget_is_intact()
        again.install()
        release.assert_widget_is_intact()


def test_cert_manager_and_the_ca_that_it_injects(release):
    """Scenarios 5 and 8."""
    cluster = release.cluster
    for kind in ("Certificate", "Issuer"):
        cluster.apply(third_party_crd("cert-manager.io", kind))
        cluster.established(f"{kind.lower()}s.cert-manager.io")
    release.install("--set=certManager.enabled=true")
    (certificate,) = release.objects("certificates.cert-manager.io")
    name = f"{release.name}-validating-webhook-configuration-{release.namespace}"
    configuration = ("validatingwebhookconfiguration", name)
    assert cluster.get(*configuration)["metadata"]["annotations"][
        "cert-manager.io/inject-ca-from"
    ] == (f"{release.namespace}/{certificate['metadata']['name']}")

    ca = base64.b64encode(b"injected").decode()
    patch = f'[{{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "{ca}"}}]'
    cluster.kubectl("patch", *configuration, "--type=json", "--field-manager=injector", "-p", patch)
    release.upgrade("--set=certManager.enabled=true,replicaCount=2")
    assert cluster.get(*configuration)["webhooks"][0]["clientConfig"]["caBundle"] == ca


def test_further_releases_in_other_namespaces(release, subchart):
    """Scenarios 10, 11 and 12."""
    release.install()
    second = release.other("second", "b").install()
    assert "reconcile the same objects" in second.stdout
    release.other("third", "c").install("--set=crds.install=false" if subchart else "--skip-crds")
    release.other(release.name, "d").install()
    release.upgrade()
    owner = release.live_crd()["metadata"]["annotations"].get("meta.helm.sh/release-namespace")
    assert owner == (release.namespace if subchart else None)


def test_install_over_crds_applied_with_kubectl(release):
    """Scenario 18."""
    source = release.repo.path / "config/crd/bases"
    release.cluster.kubectl("apply", "-f", source)
    release.create_widget()
    release.install()
    release.upgrade()
    release.uninstall()
    release.assert_widget_is_intact()


def test_the_longest_release_name_under_restricted_pod_security(release):
    """Scenarios 19 and 20."""
    longest = release.other("r" * 53)
    cluster = release.cluster
    cluster.namespace(longest.namespace, **{"pod-security.kubernetes.io/enforce": "restricted"})
    extras = "envVars.A=1,networkPolicy.enabled=true,podDisruptionBudget.enabled=true"
    longest.install(f"--set={extras}")
    spec = longest.objects("deployments")[0]["spec"]["template"]["spec"]
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": spec}
    pod["metadata"] = {"name": "manager", "namespace": longest.namespace}
    cluster.apply(pod, flags=["--dry-run=server"])
    del spec["securityContext"]
    assert "PodSecurity" in cluster.apply(pod, flags=["--dry-run=server"], code=1).stderr


def test_conversion_and_admission_share_the_generated_certificate(cluster, helm, tmp_path):
    repo = Repo(tmp_path).sources(webhooks=True, converts=True).scaffold(crds_subchart=True)
    repo.cs("sync")
    release = Release(cluster, helm, repo)
    release.install()
    with release.serving() as calls:
        release.create_widget("v1beta1")
        release.upgrade("--set=replicaCount=2")
        assert release.read_widget("v1beta1")["spec"] == {"size": 1}
        release.other().install()
        assert release.read_widget("v1beta1")["spec"] == {"size": 1}
    assert {"/convert", "/validate"} <= set(calls)
    source = crd(repo.group, versions=("v1beta1", "v1"))["spec"]
    assert {k: v for k, v in release.live_crd()["spec"].items() if k != "conversion"} == source


def test_the_account_may_do_what_the_roles_say_and_no_more(cluster, helm, example):
    example.scaffold(chart_name=f"rights-{helm}", kustomization="").cs("sync")
    namespace = f"rights-{helm}"
    chart = example.path / "charts" / namespace
    cluster.run(
        helm, "install", namespace, chart, "-n", namespace, "--create-namespace", "--skip-crds"
    )
    cluster.kubectl("create", "serviceaccount", "bystander", "-n", namespace)

    def rights(account, where):
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview"}
        user = cluster.as_account(namespace, account)
        body = json.dumps(review | {"spec": {"namespace": where}})
        url = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        answer = user.kubectl("create", "--raw", url, "-f-", stdin=body).stdout
        return flat(json.loads(answer)["status"]["resourceRules"])

    def flat(rules):
        return {(r, verb) for rule in rules for r in rule["resources"] for verb in rule["verbs"]}

    everywhere, local = documents((example.path / "config/rbac/role.yaml").read_text())
    metrics = {("tokenreviews", "create"), ("subjectaccessreviews", "create")}
    election = {(r, verb) for r in ("leases", "configmaps") for verb in ("get", "create", "update")}
    election |= {("events", "create"), ("events", "patch")}
    manager, anyone = f"{namespace}-controller-manager", rights("bystander", "default")
    assert rights(manager, "default") - anyone == flat(everywhere["rules"]) | metrics
    assert (
        rights(manager, namespace) - rights(manager, "default") == flat(local["rules"]) | election
    )
