"""What the importer takes each object for. Each guess has a table."""

import pytest
from operators import (
    CERTS,
    GROUP,
    HOME,
    INJECTED,
    ISSUER,
    RBAC,
    WEBHOOK,
    certificate,
    context_of,
    facts_of,
    granted,
    hooks,
    monitor,
    mounting,
    rule,
    service,
    thing,
    workload,
)

from crdscaffold.errors import Error
from crdscaffold.importer.facts import Earlier
from crdscaffold.importer.images import Image

OTHER = {"serviceAccountName": "other"}
FLAG = "--metrics-bind-address"
PROXY = {
    "name": "guard",
    "image": "example.com/guard:1",
    "args": ["--secure-listen-address=0.0.0.0:9000", "--upstream=http://127.0.0.1:8080/"],
}
INJECTS = granted(
    "shop-injector",
    rule("admissionregistration.k8s.io", "validatingwebhookconfigurations", "patch"),
)
ANNOTATED = service("shop-a", 7000)
ANNOTATED["metadata"]["annotations"] = {"prometheus.io/port": "7000"}
HOOKS = [service("shop-hooks", 443, targetPort=9443), hooks()]


def labelled(deployment):
    deployment["metadata"]["labels"] = {"control-plane": "controller-manager"}
    return deployment


@pytest.mark.parametrize(
    "objects",
    [
        [labelled(workload("shop-b")), workload("shop-controller")],
        [workload("shop-a"), workload("shop-b", args=["--leader-elect"])],
        [workload("shop-a", pod=OTHER), workload("shop-b"), *granted("r", rule(GROUP, "widgets"))],
        [
            workload("shop-a", pod=OTHER),
            workload("shop-b"),
            *granted("r", rule("coordination.k8s.io", "leases")),
        ],
    ],
    ids=["label", "flag", "rights", "leases"],
)
def test_the_manager(objects):
    assert facts_of(*objects).manager.name == "shop-b"


def test_a_tie_needs_the_users_word_and_an_earlier_choice_holds():
    twins = [workload("shop-a"), workload("shop-b")]
    with pytest.raises(Error, match="shop-a, shop-b"):
        facts_of(*twins)
    assert facts_of(*twins, earlier=Earlier("shop-b/gone")).manager.name == "shop-b"
    assert (
        facts_of(workload("shop-a"), workload(), earlier=Earlier("gone")).manager.name
        == "shop-manager"
    )
    for named, message in (("gone", "no Deployment gone"), ("shop-a/gone", "which container")):
        with pytest.raises(Error, match=message):
            facts_of(*twins, earlier=Earlier(named, insists=True))


def test_the_managers_container_is_the_one_that_is_no_proxy():
    deployment = workload(sidecars=[PROXY])
    containers = deployment["spec"]["template"]["spec"]["containers"]
    containers[0]["name"] = "op"
    containers.reverse()
    assert facts_of(deployment).container["name"] == "op"
    containers.append({"name": "third", "image": "x"})
    with pytest.raises(Error, match="guard, op, third"):
        facts_of(deployment)
    deployment["spec"]["template"]["metadata"]["annotations"] = {
        "kubectl.kubernetes.io/default-container": "third"
    }
    assert facts_of(deployment).container["name"] == "third"


@pytest.mark.parametrize(
    ("names", "chart", "prefix"),
    [
        (["shop-manager", "shop-api"], "other", "shop"),
        (["big-shop-manager", "big-shop-api", "big-shop-db"], "other", "big-shop"),
        (["big-shop-manager", "big-shop-api", "big-shop-db"], "big", "big"),
        (["operator"], "other", ""),
    ],
)
def test_the_prefix(names, chart, prefix):
    others = [thing("ConfigMap", name) for name in names[1:]]
    assert facts_of(workload(names[0]), *others, chart=chart).prefix == prefix


def test_an_earlier_prefix_holds_while_a_name_has_it():
    objects = [workload("big-shop-manager"), thing("ConfigMap", "big-shop-api")]
    assert facts_of(*objects, earlier=Earlier(prefix="big")).prefix == "big"
    assert facts_of(*objects, earlier=Earlier(prefix="gone")).prefix == "big-shop"


@pytest.mark.parametrize(
    ("deployment", "objects", "expected"),
    [
        (
            workload(args=[f"{FLAG}=:7000"]),
            [service("shop-metrics", 80), service("shop-a", 7000)],
            (7000, False),
        ),
        (
            workload(args=[FLAG, "0.0.0.0:8443"]),
            [service("shop-a", 443, targetPort=8443)],
            (8443, True),
        ),
        (
            workload(args=[f"{FLAG}=:8443", "--metrics-secure=false"]),
            [service("shop-a", 8443)],
            (8443, False),
        ),
        (
            workload(args=[f"{FLAG}=:1", f"{FLAG}=:2"]),
            [service("shop-a", 2, name="https")],
            (2, True),
        ),
        (
            workload(args=["--metrics-addr=:7000"], ports=[{"name": "m", "containerPort": 7000}]),
            [service("shop-a", 80, targetPort="m")],
            (7000, False),
        ),
        (
            workload(args=[f"{FLAG}=127.0.0.1:8080"], sidecars=[PROXY]),
            [service("shop-b", 8080), service("shop-a", 9000)],
            (9000, True),
        ),
        (
            workload(),
            [service("shop-a", 7000, name="p"), monitor("shop-a", port="p", scheme="https")],
            (7000, True),
        ),
        (workload(), [service("shop-a", 7000), monitor("shop-a", targetPort=7000)], (7000, False)),
        (workload(), [service("shop-a", 8080)], (8080, False)),
        (workload(), [ANNOTATED], (7000, False)),
        (workload(), [service("shop-metrics", 7000, name="metrics")], None),
        (workload(args=[f"{FLAG}=0"]), [service("shop-a", 8080)], None),
        (workload(args=[f"{FLAG}=:7000"]), [service("shop-a", 7000, app="other")], None),
        (workload(args=[f"{FLAG}=:7000"], sidecars=[PROXY]), [service("shop-a", 9000)], None),
        (workload(args=[f"{FLAG}=:9443"]), HOOKS, None),
    ],
    ids=range(15),
)
def test_the_metrics_service(deployment, objects, expected):
    metrics = facts_of(deployment, *objects).metrics
    if expected is None:
        assert metrics.service is None
    else:
        assert (metrics.service.name, metrics.port, metrics.is_secure) == ("shop-a", *expected)
        assert "shop-a" in metrics.guess


@pytest.mark.parametrize(
    ("container", "port"),
    [
        (
            {
                "args": ["--health-probe-bind-address=:9440"],
                "livenessProbe": {"httpGet": {"port": 1}},
            },
            9440,
        ),
        (
            {
                "readinessProbe": {"httpGet": {"port": "h"}},
                "ports": [{"name": "h", "containerPort": 2}],
            },
            2,
        ),
        ({"livenessProbe": {"exec": {"command": ["true"]}}}, None),
    ],
)
def test_the_health_port(container, port):
    assert facts_of(workload(**container)).health_port == port


@pytest.mark.parametrize(
    ("objects", "provider", "secret"),
    [
        ([workload(**mounting(path="/tls")), *WEBHOOK], "certManager", "serving-tls"),
        (
            [workload(), HOOKS[0], hooks(annotations=INJECTED), certificate(host="x")],
            "certManager",
            "serving-tls",
        ),
        ([workload(), *HOOKS, certificate(host="x")], "generated", None),
        ([workload(**mounting()), *HOOKS], "generated", "serving-tls"),
        ([workload(**mounting()), *HOOKS, *INJECTS], "generated", "serving-tls"),
        (
            [workload(args=["--cert-dir=/c"], **mounting(path="/c/")), *HOOKS],
            "generated",
            "serving-tls",
        ),
        (
            [workload(**mounting()), *HOOKS, thing("Secret", "serving-tls", data={"a": ""})],
            "existingSecret",
            "serving-tls",
        ),
        ([workload(**mounting()), *HOOKS, thing("Secret", "serving-tls")], "selfManaged", None),
        ([workload(), *HOOKS, *INJECTS], "selfManaged", None),
        ([workload(**mounting(optional=True)), *HOOKS, *INJECTS], "selfManaged", None),
        (
            [workload(**mounting()), workload("shop-job", "Job"), *HOOKS, *INJECTS],
            "selfManaged",
            None,
        ),
        ([workload(), HOOKS[0], hooks(annotations=INJECTED)], "selfManaged", None),
        (
            [workload(), workload("shop-b"), service("shop-hooks", 443, "shop-b"), hooks()],
            "selfManaged",
            None,
        ),
        (
            [workload(), *HOOKS, *granted("r", rule("admissionregistration.k8s.io", "*", "get"))],
            "generated",
            None,
        ),
    ],
    ids=range(14),
)
def test_who_provides_the_certificate(objects, provider, secret):
    serving = facts_of(*objects).serving
    assert (serving.provider, serving.secret) == (provider, secret)


def test_the_webhooks_service_and_port_are_those_that_are_called():
    two_ports = service("shop-hooks", 80, targetPort=8000)
    two_ports["spec"]["ports"].append({"port": 443, "targetPort": 9444})
    busier = [hooks("shop-elsewhere", f"shop-{n}") for n in "ab"]
    serving = facts_of(
        workload(), two_ports, hooks(), service("shop-elsewhere", 443, "x"), *busier
    ).serving
    assert (serving.service_name, serving.port, serving.cert_dir) == ("shop-hooks", 9444, CERTS)
    assert [each.name for each in serving.configurations] == ["shop-validation"]
    assert facts_of(workload(), hooks(namespace="policy")).serving is None


def policy(name, **selector):
    return thing("NetworkPolicy", name, "networking.k8s.io/v1", spec={"podSelector": selector})


SCRAPED = [workload(args=[f"{FLAG}=:8080"]), service("shop-a", 8080, name="p")]
OURS = {"matchLabels": {"app": "shop-manager"}}


@pytest.mark.parametrize(
    ("objects", "part", "fits"),
    [
        ([workload(), policy("shop-all"), policy("shop-p", **OURS)], "networkPolicy", True),
        ([workload(), policy("shop-p", **OURS, matchExpressions=[])], "networkPolicy", False),
        ([workload(), policy("shop-all")], "networkPolicy", False),
        ([*SCRAPED, monitor("shop-a", port="p", interval="5s")], "serviceMonitor", True),
        ([*SCRAPED, monitor("shop-a", port="p", honorLabels=True)], "serviceMonitor", False),
        ([*SCRAPED, monitor("shop-a", port="p", tlsConfig={"a": 1})], "serviceMonitor", False),
        ([*SCRAPED, monitor("shop-a", port="q")], "serviceMonitor", False),
        ([workload(), *WEBHOOK], "issuer", True),
        (
            [workload(), *WEBHOOK[:3], ISSUER | {"spec": {"ca": {"secretName": "ca"}}}],
            "issuer",
            False,
        ),
        ([workload(), *WEBHOOK[:3]], "issuer", False),
    ],
    ids=range(10),
)
def test_which_objects_fill_the_charts_own_templates(objects, part, fits):
    result = context_of(*objects).fits
    assert (part in result.filled, part in result.replaced) == (fits, not fits)


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        ("controller", ("controller", "latest", "")),
        ("host:5000/a/b", ("host:5000/a/b", "latest", "")),
        ("host:5000/a:v1@sha256:f", ("host:5000/a", "v1", "sha256:f")),
        ("a@sha256:f", ("a", "", "sha256:f")),
    ],
)
def test_the_parts_of_an_image(reference, parts):
    assert Image.of(reference) == parts


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (
            workload("shop-b", args="--a"),
            r"containers\[0\].args has the wrong type; it must be a list",
        ),
        (workload("shop-b", ports=[{"containerPort": "80"}]), "it must be a whole number"),
        (workload("shop-b", image=None), r"containers\[0\].image is missing"),
        (thing("RoleBinding", "b", RBAC, subjects=[]), "roleRef is missing"),
        (thing("Clusterrole", "b", RBAC), "no kind 'Clusterrole'.*\n.*perhaps to ClusterRole"),
        (thing("ClusterRole", "b"), "no kind 'ClusterRole' in v1"),
        (workload(image="other"), "defined differently"),
        (
            thing("Service", "b", spec={"selector": {"a": 1}}, namespace=HOME),
            "selector.a has the wrong type",
        ),
    ],
    ids=range(8),
)
def test_a_malformed_object_is_named_with_its_field(broken, message):
    with pytest.raises(Error, match=rf"source:\d+: .*{message}"):
        facts_of(workload(), broken)
