"""What the chart renders."""

import re
import shutil

import pytest
import yaml
from kit import Repo, documents, identities, manager, of_kind, only, pod, run

EVERYTHING = "--set=serviceMonitor.enabled=true,networkPolicy.enabled=true,envVars.A=1"
EVERYTHING += ",podDisruptionBudget.enabled=true,certManager.enabled=true"


@pytest.fixture(scope="module")
def chart(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("chart")).sources(webhooks=True).scaffold()
    repo.cs("chart")
    return repo


def with_values(repo, tmp_path, values, **options):
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(values))
    return repo.template("-f", tmp_path / "values.yaml", **options)


def test_a_fresh_copy_lints_and_renders_before_any_sync(repo, helm, subchart):
    repo.scaffold(crds_subchart=subchart)
    run(helm, "lint", "--strict", repo.chart)
    assert manager(repo.template(helm=helm))["image"] == f"registry.example.com/{repo.name}:0.1.0"


def test_an_operator_without_webhooks_gets_no_webhook_files_or_values(synced):
    assert not list(synced.chart.rglob("*webhook*"))
    assert (
        not {"webhook", "certManager"}
        & yaml.safe_load((synced.chart / "values.yaml").read_text()).keys()
    )


def test_the_manager_gets_only_flags_that_every_kubebuilder_manager_has(chart):
    container = manager(chart.template())
    flags = ["--leader-elect", "--health-probe-bind-address=:8081", "--metrics-bind-address=:8443"]
    assert container["args"] == flags
    assert container["volumeMounts"][0]["mountPath"] == "/tmp/k8s-webhook-server/serving-certs"
    quiet = chart.template("--set=metrics.enabled=false,webhook.enabled=false")
    assert manager(quiet)["args"][-1] == "--metrics-bind-address=0"
    assert {"name": "ENABLE_WEBHOOKS", "value": "false"} in manager(quiet)["env"]
    assert not of_kind(quiet, "Service") + of_kind(quiet, "Secret")


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ({"tag": 20260101}, "r:20260101"),
        ({"digest": "sha256:" + "a" * 64}, "r@sha256:" + "a" * 64),
        ({"tag": "v1", "digest": "sha256:" + "a" * 64}, "r:v1@sha256:" + "a" * 64),
    ],
)
def test_image_tag_and_digest(chart, tmp_path, image, expected):
    rendered = with_values(chart, tmp_path, {"image": {"repository": "r", **image}})
    assert manager(rendered)["image"] == expected


def test_env_vars_are_templates_and_roll_the_pods(chart, tmp_path):
    values = {"WHERE": "{{ .Release.Namespace }}", "BIG": 10_000_000, "ON": True, "LINES": "a\nb\n"}
    first = with_values(chart, tmp_path, {"envVars": values})
    delivered = only(first, "ConfigMap")
    assert delivered["data"] == {"WHERE": "ops", "BIG": "10000000", "ON": "true", "LINES": "a\nb\n"}
    assert manager(first)["envFrom"] == [{"configMapRef": {"name": delivered["metadata"]["name"]}}]
    second = with_values(chart, tmp_path, {"envVars": values}, namespace="elsewhere")
    assert pod(first)["metadata"]["annotations"] != pod(second)["metadata"]["annotations"]


def test_extra_values_stay_text_and_extra_objects_are_templates(chart, tmp_path):
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "{{ .Release.Name }}"}}
    variable = {"name": "POD_NAMESPACE", "value": "{{ x }}\n"}
    values = {
        "extraArgs": ["--a={{ x }}"],
        "extraEnv": [variable],
        "podAnnotations": {"a": "{{ x }}"},
    }
    values["extraObjects"] = [config, yaml.safe_dump(config)]
    rendered = with_values(chart, tmp_path, values)
    assert manager(rendered)["args"][-1] == "--a={{ x }}"
    assert manager(rendered)["env"] == [variable]
    assert pod(rendered)["metadata"]["annotations"] == {"a": "{{ x }}"}
    assert [c["metadata"]["name"] for c in of_kind(rendered, "ConfigMap")] == [chart.name] * 2


def test_optional_objects_select_the_managers_pods(chart, helm):
    rendered = chart.template(
        EVERYTHING, "--set=podLabels.app\\.kubernetes\\.io/name=other", helm=helm
    )
    labels = pod(rendered)["metadata"]["labels"].items()
    selectors = [service["spec"]["selector"] for service in of_kind(rendered, "Service")]
    selectors.append(only(rendered, "NetworkPolicy")["spec"]["podSelector"]["matchLabels"])
    selectors.append(only(rendered, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"])
    assert all(selector.items() <= labels for selector in selectors)
    wanted = only(rendered, "ServiceMonitor")["spec"]["selector"]["matchLabels"].items()
    (scraped,) = [
        s for s in of_kind(rendered, "Service") if wanted <= s["metadata"]["labels"].items()
    ]
    assert scraped["spec"]["ports"][0]["name"] == "metrics"


def test_namespaced_rbac_grants_and_intercepts_nothing_elsewhere(chart):
    rendered = chart.template("--set=rbac.namespaced=true")
    assert not of_kind(rendered, "ClusterRole") + of_kind(rendered, "ClusterRoleBinding")
    roles = {role["metadata"]["name"] for role in of_kind(rendered, "Role")}
    assert {binding["roleRef"]["name"] for binding in of_kind(rendered, "RoleBinding")} == roles
    assert len(roles) == 2
    assert {"name": "WATCH_NAMESPACE", "value": "ops"} in manager(rendered)["env"]
    hook = only(rendered, "ValidatingWebhookConfiguration")["webhooks"][0]
    assert hook["namespaceSelector"]["matchExpressions"][0]["values"] == ["ops"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("certManager.enabled=true,webhook.existingSecret=a", "only one of"),
        ("webhook.existingSecret=a", "would not trust"),
        ("webhook.existingSecret=a,webhook.caBundle=Cg==", "would not trust"),
        ("serviceMonitor.enabled=true,metrics.enabled=false", "scrape nothing"),
        ("serviceAccount.create=false", "serviceAccount.name"),
    ],
)
def test_settings_that_point_at_nothing_are_refused(chart, values, message):
    assert message in chart.template(f"--set={values}", code=1)


def test_names_are_valid_and_distinct(chart):
    seen = []
    for release, namespace in [
        ("r" * 52 + "a", "x"),
        ("r" * 52 + "b", "x"),
        ("1.a", "x"),
        ("1.a", "123"),
    ]:
        rendered = chart.template(
            EVERYTHING, "--set=crds.upgradeJob.enabled=true", release=release, namespace=namespace
        )
        seen += identities(rendered)
        for service in of_kind(rendered, "Service") + of_kind(rendered, "Job"):
            assert re.fullmatch("[a-z][-a-z0-9]{0,61}[a-z0-9]", service["metadata"]["name"])
            assert service["metadata"]["namespace"] == namespace
    assert len(seen) == len(set(seen))


def test_two_charts_and_an_alias_share_an_umbrella(tmp_path, helm):
    umbrella = Repo(tmp_path, "umbrella")
    dependencies = []
    for name, alias in (("one", "first"), ("two", "two")):
        repo = (
            Repo(tmp_path, name).sources(webhooks=True, converts=True).scaffold(crds_subchart=True)
        )
        repo.cs("chart")
        shutil.copytree(repo.chart, umbrella.chart / "charts" / name)
        dependencies.append(
            {"name": name, "alias": alias, "version": "0.1.0", "condition": f"{alias}.enabled"}
        )
    metadata = {
        "apiVersion": "v2",
        "name": "umbrella",
        "version": "1.0.0",
        "dependencies": dependencies,
    }
    umbrella.write(umbrella.chart / "Chart.yaml", metadata)
    umbrella.write(umbrella.chart / "values.yaml", {"global": {"a": 1}, "first": {"enabled": True}})
    rendered = umbrella.template(helm=helm, release="first-two")
    assert len(identities(rendered)) == len(set(identities(rendered)))
    clients = [
        c["spec"]["conversion"]["webhook"]["clientConfig"]
        for c in of_kind(rendered, "CustomResourceDefinition")
    ]
    hooks = [
        c["webhooks"][0]["clientConfig"]
        for c in of_kind(rendered, "ValidatingWebhookConfiguration")
    ]
    assert len(clients) == 2
    assert {c["service"]["name"]: c["caBundle"] for c in clients} == {
        h["service"]["name"]: h["caBundle"] for h in hooks
    }


def test_each_crd_is_rendered_exactly_once(repo, helm):
    repo.sources().set_crd("Gadget")
    repo.scaffold(crds_subchart=True).cs("chart")
    for values, number in (
        ("crds.keep=true", 2),
        ("crds.static=true", 2),
        ("crds.install=false", 0),
    ):
        assert (
            len(of_kind(repo.template(f"--set={values}", helm=helm), "CustomResourceDefinition"))
            == number
        )
    assert len(documents(run(helm, "show", "crds", repo.chart).stdout)) == 2
    labelled = repo.template("--set=crds.labels.a=b,crds.annotations.c=d", helm=helm)
    metadata = of_kind(labelled, "CustomResourceDefinition")[0]["metadata"]
    assert (metadata["labels"], metadata["annotations"]["c"]) == ({"a": "b"}, "d")
