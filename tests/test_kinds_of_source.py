"""One test for each kind of fault that an import can have. `follow` also runs the proof."""

import json

import pytest
from kit import Repo, manager, named, of_kind, only, pod
from operators import (
    GROUP,
    HOME,
    INJECTED,
    RBAC,
    WEBHOOK,
    certificate,
    follow,
    granted,
    hooks,
    monitor,
    mounting,
    rule,
    service,
    thing,
    workload,
)

METRICS = "--metrics-bind-address=:8443"
HOOKED = [service("shop-hooks", 443, targetPort=9443), hooks()]


@pytest.fixture
def shop(tmp_path):
    return Repo(tmp_path, "shop")


def test_a_field_that_the_source_leaves_out_stays_out(shop):
    scaler = {"scaleTargetRef": {"kind": "Deployment", "name": "shop-manager"}, "maxReplicas": 4}
    follow(
        shop,
        workload(),
        thing("HorizontalPodAutoscaler", "shop-scale", "autoscaling/v2", spec=scaler),
    )
    rendered = shop.template(release="x")
    assert "replicas" not in only(rendered, "Deployment")["spec"]
    assert pod(rendered)["spec"].keys() == {"containers", "serviceAccountName"}
    assert manager(rendered).keys() == {"name", "image"}
    assert (
        only(rendered, "HorizontalPodAutoscaler")["spec"]["scaleTargetRef"]["name"]
        == "x-shop-manager"
    )
    assert "healthPort" in shop.template("--set=healthPort=1", code=1)


def test_what_the_api_server_ignores_is_no_difference(shop):
    deployment = workload(ports=[], env=None, pod={"serviceAccount": "shop-account", "volumes": []})
    del deployment["spec"]["template"]["spec"]["serviceAccountName"]
    deployment["spec"]["template"]["metadata"] |= {"name": "pod", "creationTimestamp": None}
    role, binding = granted("shop-role", rule(GROUP, "widgets"))
    role["metadata"]["namespace"] = binding["metadata"]["namespace"] = HOME
    local = granted("shop-local", kind="Role")
    local[0]["rules"] = None
    del local[1]["subjects"][0]["namespace"]
    follow(shop, deployment, role, binding, *local)
    rendered = shop.template(release="x")
    assert pod(rendered)["spec"]["serviceAccountName"] == "x-shop-account"
    assert only(rendered, "RoleBinding")["subjects"][0]["namespace"] == "ops"


def test_roles_for_two_accounts_and_roles_of_others(shop):
    shared = granted("shop-role", rule(GROUP, "widgets"), accounts=("shop-account", "shop-agent"))
    borrowed = (
        granted("system:auth-delegator")[1],
        granted("reader", kind="Role", namespace="kube-system")[1],
    )
    reviews = granted("shop-reviews", rule("authentication.k8s.io", "tokenreviews"))
    follow(shop, workload(), thing("ServiceAccount", "shop-agent"), *shared, *borrowed, *reviews)
    rendered = shop.template("--set=watchNamespaces={a,b},serviceAccount.name=mine", release="x")
    bound = {
        (b["roleRef"]["name"], b["metadata"].get("namespace")): b
        for b in rendered
        if "roleRef" in b
    }
    assert bound.keys() == {
        *(("x-shop-role-ops", namespace) for namespace in "ab"),
        ("x-shop-reviews-ops", None),
        ("system:auth-delegator", None),
        ("reader", "kube-system"),
    }
    subjects = bound["x-shop-role-ops", "a"]["subjects"]
    assert [(s["name"], s["namespace"]) for s in subjects] == [
        ("mine", "ops"),
        ("x-shop-agent", "ops"),
    ]


def test_a_role_names_the_webhook_configuration_of_its_own_release(shop):
    right = rule(
        "admissionregistration.k8s.io",
        "validatingwebhookconfigurations",
        "update",
        resourceNames=["shop-validation"],
    )
    condition = f"request.userInfo.username != 'system:serviceaccount:{HOME}:shop-account'"
    configuration = hooks(matchConditions=[{"name": "others", "expression": condition}])
    assert (
        "own programs"
        in follow(shop, workload(), HOOKED[0], configuration, *granted("shop-role", right)).stdout
    )
    for release in ("shop", "blue"):
        rendered = shop.template(release=release)
        ours = only(rendered, "ValidatingWebhookConfiguration")
        assert only(rendered, "ClusterRole")["rules"][0]["resourceNames"] == [
            ours["metadata"]["name"]
        ]
        account = pod(rendered)["spec"]["serviceAccountName"]
        assert f":ops:{account}'" in ours["webhooks"][0]["matchConditions"][0]["expression"]
        assert "caBundle" not in ours["webhooks"][0]["clientConfig"]
        assert not of_kind(rendered, "Secret")


def test_a_manager_with_its_own_certificate_refuses_the_charts(shop):
    follow(shop, workload(**mounting()), *HOOKED, thing("Secret", "serving-tls"))
    assert "Set webhook.selfManaged=true" in shop.template(
        "--set=webhook.selfManaged=false", code=1
    )


def test_flags_and_ports_follow_their_values(shop):
    args = [
        METRICS,
        "--health-addr=:9440",
        "--webhook-port=9443",
        "--tls-cert=/tls/tls.crt",
        "--db-port=9443",
    ]
    args += ["--hooks-service=shop-hooks", "--peer=db:8443"]
    ports = [
        {"name": "m", "containerPort": 8443},
        {"name": "webhook-server", "containerPort": 9443, "protocol": "TCP"},
    ]
    probe = {"httpGet": {"port": 9440}}
    env = [{"name": "SCRAPE", "value": "shop-metrics:8443"}]
    deployment = workload(
        args=args,
        env=env,
        ports=ports,
        livenessProbe=probe,
        **mounting(path="/tls", defaultMode=256),
    )
    follow(shop, deployment, service("shop-metrics", 8443), *WEBHOOK)
    rendered = shop.template("--set=metrics.port=1,healthPort=2,webhook.port=3,webhook.certDir=/c")
    container = manager(rendered)
    assert container["args"] == [
        *(
            "--metrics-bind-address=:1",
            "--health-addr=:2",
            "--webhook-port=3",
            "--tls-cert=/c/tls.crt",
        ),
        *("--db-port=9443", "--hooks-service=shop-hooks", "--peer=db:8443"),
    ]
    assert [port["containerPort"] for port in container["ports"]] == [1, 3]
    assert container["livenessProbe"]["httpGet"]["port"] == 2
    assert container["volumeMounts"] == [{"name": "tls", "mountPath": "/c"}]
    assert pod(rendered)["spec"]["volumes"][0]["secret"]["defaultMode"] == 256
    assert {s["spec"]["ports"][0]["targetPort"] for s in of_kind(rendered, "Service")} == {1, 3}
    off = manager(shop.template("--set=metrics.enabled=false,webhook.enabled=false"))
    assert off["args"] == [
        "--metrics-bind-address=0",
        "--health-addr=:9440",
        "--db-port=9443",
        "--peer=db:8443",
    ]
    assert (off["env"][0]["value"], len(off["ports"])) == ("", 1)


def test_cert_manager_can_be_turned_off_unless_a_pod_needs_it(shop):
    second = certificate("shop-other", "shop-x", "other-tls")
    extension = thing(
        "APIService", f"v1.{GROUP}", "apiregistration.k8s.io/v1", None, annotations=INJECTED
    )
    extension["spec"] = {"service": {"name": "shop-hooks", "namespace": HOME}}
    follow(shop, workload(**mounting()), *WEBHOOK, second, extension)
    assert "fallback: true" in (shop.chart / "values.yaml").read_text()
    rendered = shop.template("--set=certManager.enabled=false")
    assert not [each for each in rendered if "cert-manager.io" in each["apiVersion"]]
    assert (
        only(rendered, "APIService")["spec"]["caBundle"]
        == only(rendered, "Secret")["data"]["ca.crt"]
    )
    assert not of_kind(shop.template("--set=webhook.enabled=false"), "APIService")
    assert only(shop.template("--set=certManager.issuerRef.name=mine"), "Issuer")

    follow(
        shop,
        workload(**mounting()),
        workload("shop-agent", "DaemonSet", **mounting("other-tls")),
        *WEBHOOK,
        second,
    )
    assert "fallback: false" in (shop.chart / "values.yaml").read_text()
    refusal = shop.template("--set=certManager.enabled=false", code=1)
    assert (
        "Set certManager.enabled=true: the DaemonSet shop-agent needs the Secret other-tls"
        in refusal
    )


def test_an_object_goes_with_what_it_needs(shop):
    priority = thing("PriorityClass", "shop-high", "scheduling.k8s.io/v1", None, value=1)
    watcher = monitor("shop-metrics", port="m", honorLabels=True)
    alerts = thing("PrometheusRule", "shop-alerts", "monitoring.coreos.com/v1", spec={"groups": []})
    deployment = workload(args=[METRICS], pod={"priorityClassName": "shop-high"})
    follow(shop, deployment, service("shop-metrics", 8443, name="m"), watcher, alerts, priority)
    assert not of_kind(shop.template("--set=metrics.enabled=false"), "ServiceMonitor")
    assert "monitoring" not in json.dumps(shop.template("--set=serviceMonitor.enabled=false"))
    assert "Set rbac.namespaced=false" in shop.template("--set=rbac.namespaced=true", code=1)
    assert "interval" in shop.template("--set=serviceMonitor.interval=1s", code=1)


def test_optional_objects_fill_the_charts_own_and_give_its_values(shop):
    selector = {"matchLabels": {"app": "shop-manager"}}
    budget = thing(
        "PodDisruptionBudget",
        "shop-budget",
        "policy/v1",
        spec={
            "selector": selector,
            "maxUnavailable": "50%",
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
        },
    )
    policy = thing(
        "NetworkPolicy",
        "shop-policy",
        "networking.k8s.io/v1",
        spec={"podSelector": selector, "ingress": [{"ports": [{"port": 8443}]}]},
    )
    token = {"credentials": {"name": "shop-token", "key": "t"}}
    watcher = monitor(
        "shop-metrics",
        port="m",
        scheme="https",
        authorization=token,
        relabelings=[{"action": "drop"}],
    )
    scraped = service("shop-metrics", 8443, name="m")
    scraped["metadata"]["annotations"] = {"plain": "{{ a }}", "peer": f"{HOME}/shop-token"}
    deployment = workload(args=[METRICS])
    deployment["spec"]["template"]["metadata"]["annotations"] = {"reload": "shop-token", "b": "c"}
    follow(shop, deployment, scraped, budget, policy, watcher, thing("Secret", "shop-token"))
    assert [name for name in shop.chart_files() if "imported/" in name] == [
        "templates/imported/secret-token.yaml"
    ]
    rendered = shop.template(
        "--set=metrics.port=1,podDisruptionBudget.maxUnavailable=2", release="x"
    )
    assert only(rendered, "PodDisruptionBudget")["spec"]["maxUnavailable"] == 2
    assert only(rendered, "NetworkPolicy")["spec"]["ingress"] == [{"ports": [{"port": 1}]}]
    assert (
        only(rendered, "ServiceMonitor")["spec"]["endpoints"][0]["authorization"]["credentials"][
            "name"
        ]
        == "x-shop-token"
    )
    assert only(rendered, "Service")["metadata"]["annotations"] == {
        "plain": "{{ a }}",
        "peer": "ops/x-shop-token",
    }
    assert pod(rendered)["metadata"]["annotations"] == {"reload": "x-shop-token", "b": "c"}


def test_a_service_is_not_taken_for_the_metrics_by_its_name(shop):
    objects = [workload(args=[METRICS]), service("shop-metrics", 80), service("shop-z", 8443)]
    assert "the Service shop-z serves the metrics" in follow(shop, *objects).stdout
    assert (
        only(shop.template("--set=metrics.enabled=false"), "Service")["metadata"]["name"]
        == "shop-metrics"
    )
    assert "no Service leads" in follow(shop, *objects[:2]).stdout
    assert len(of_kind(shop.template("--set=metrics.enabled=true"), "Service")) == 2


def test_every_image_has_one_value_and_the_managers_follows_it(shop):
    own = "example.com/shop/op:v1"
    env = [
        {"name": "SELF", "value": own},
        {"name": "RELATED_IMAGE_DB", "value": "quay.example/db:9"},
    ]
    sidecar = {"name": "auth-proxy", "image": "other.example/proxy:2", "args": ["--x"]}
    init = {"initContainers": [{"name": "migrate", "image": own}]}
    args = ["--agent-image=example.com/shop/agent:v1", "--image-policy=a:b/c"]
    follow(shop, workload(env=env, args=args, sidecars=[sidecar], pod=init))

    def images(*flags):
        spec = pod(shop.template(*flags))["spec"]
        listed = [each["image"] for each in spec["containers"] + spec["initContainers"]]
        return (
            listed
            + [v["value"] for v in spec["containers"][0]["env"]]
            + spec["containers"][0]["args"]
        )

    assert images(
        "--set=image.repository=r,image.tag=v2,images.authProxy.tag=3,images.db.digest=sha256:f"
    ) == [
        *("r:v2", "other.example/proxy:3", "r:v2", "r:v2", "quay.example/db:9@sha256:f"),
        *("--agent-image=example.com/shop/agent:v2", "--image-policy=a:b/c"),
    ]
    assert all(
        "mirror.example/" in image
        for image in images("--set=global.imageRegistry=mirror.example")[:-1]
    )


def test_names_fit_their_kinds_and_jobs_get_security_contexts(shop):
    sweep = workload(
        "shop-sweep-old-things",
        "CronJob",
        pod={"securityContext": {"runAsUser": 1, "runAsNonRoot": True}},
    )
    follow(
        shop,
        workload(),
        sweep,
        workload("shop-database", "StatefulSet"),
        workload("shop-once", "Job"),
    )
    rendered = shop.template("--api-versions=security.openshift.io/v1", release="r" * 53)
    assert [
        len(only(rendered, kind)["metadata"]["name"]) for kind in ("CronJob", "StatefulSet")
    ] == [52, 52]
    assert only(rendered, "CronJob")["spec"]["jobTemplate"]["spec"]["template"]["spec"][
        "securityContext"
    ] == {"runAsNonRoot": True}

    def job_name(*flags):
        return only(shop.template("--is-upgrade", *flags), "Job")["metadata"]["name"]

    first = job_name()
    assert first == job_name("--set=replicaCount=2") != job_name("--set=global.imageRegistry=a.b")
    follow(shop, workload(), workload("shop-once", "Job", args=["new"]))
    assert job_name() != first


def test_a_reference_to_what_the_source_does_not_create_stays(shop):
    scraper = granted(
        "shop-scrape", {"nonResourceURLs": ["/metrics"], "verbs": ["get"]}, accounts=["prometheus"]
    )
    follow(
        shop,
        workload(args=[f"--db=postgres.{HOME}.svc"]),
        *scraper,
        hooks("policy", namespace="elsewhere"),
    )
    rendered = shop.template(release="x")
    assert manager(rendered)["args"] == [f"--db=postgres.{HOME}.svc"]
    assert only(rendered, "ClusterRoleBinding")["subjects"][0]["namespace"] == HOME
    called = only(rendered, "ValidatingWebhookConfiguration")["webhooks"][0]["clientConfig"][
        "service"
    ]
    assert (called["name"], called["namespace"]) == ("policy", "elsewhere")


def test_a_resource_behind_its_own_webhook_waits_for_the_first_upgrade(cluster, helm, shop):
    group = f"{helm}.behind.example.com"
    configuration = hooks()
    configuration["webhooks"][0]["clientConfig"]["service"]["port"] = 18443
    objects = [workload(**mounting()), service("shop-hooks", 18443), configuration]
    follow(shop, *objects, thing("Widget", "shop-default", f"{GROUP}/v1"))
    shop.write(
        "config/default/objects.yaml",
        (shop.path / "config/default/objects.yaml").read_text().replace(GROUP, group),
    )
    assert "comes with the first `helm upgrade`" in shop.cs("chart").stderr
    flags = ("shop", shop.chart, "-n", f"behind-{helm}", "--set=crds.guard=false")
    cluster.run(helm, "install", *flags, "--create-namespace")
    with cluster.webhook(f"behind-{helm}", "shop-manager") as calls:
        cluster.run(helm, "upgrade", *flags)
    assert calls
    assert cluster.get(f"widgets.{group}", "shop-default", "-n", f"behind-{helm}")


def test_rbac_objects_never_become_templates(shop):
    follow(
        shop,
        workload(),
        thing("ClusterRole", "viewer", RBAC, None, labels={"a": ""}, rules=[rule("", "pods")]),
    )
    assert (
        named(shop.template(namespace=HOME), "ClusterRole", "viewer")["metadata"]["labels"]["a"]
        == ""
    )
    assert "templates/imported" not in shop.chart_files()


def test_whatever_else_uses_the_webhooks_certificate_keeps_cert_manager_on(shop):
    shared = certificate()
    shared["spec"]["dnsNames"].append(f"shop-more.{HOME}.svc")
    shared["spec"]["commonName"] = f"shop-hooks.{HOME}.svc"
    objects = [workload(**mounting()), *WEBHOOK[:2], shared, WEBHOOK[3], service("shop-more", 443)]
    for more in ([], [hooks("shop-more", "shop-second", INJECTED)]):
        follow(shop, *objects, *more)
        assert "fallback: false" in (shop.chart / "values.yaml").read_text()
        assert "Set certManager.enabled=true" in shop.template(
            "--set=certManager.enabled=false", code=1
        )
    assert "Set webhook.enabled=true" in shop.template("--set=webhook.enabled=false", code=1)
    assert len(only(shop.template(release="r" * 53), "Certificate")["spec"]["commonName"]) == 64


def test_a_flag_and_its_value_may_be_two_words(shop):
    args = ["--metrics-bind-address", ":8443", "--webhook-port", "9443", "--peer", "shop-hooks"]
    env = [{"name": "TEXT", "value": "x\n  y\n\n"}]
    follow(shop, workload(args=args, env=env, **mounting()), service("shop-m", 8443), *WEBHOOK)
    assert manager(shop.template("--set=metrics.port=1,webhook.port=2"))["args"][1:4:2] == [
        ":1",
        "2",
    ]
    off = manager(shop.template("--set=metrics.enabled=false,webhook.enabled=false"))
    assert off["args"] == ["--metrics-bind-address", "0"]


def test_an_operator_in_kube_system_leaves_kubernetes_own_things_there(shop):
    args = ["--exclude-namespaces=kube-system,kube-public", "--own-namespace=kube-system"]
    follow(shop, workload(args=args), granted("reader", kind="Role")[1])
    path = shop.path / "config/default/objects.yaml"
    path.write_text(path.read_text().replace(HOME, "kube-system"))
    assert "with 0 differences" in shop.cs("chart").stdout
    rendered = shop.template(release="x")
    assert manager(rendered)["args"] == [args[0], "--own-namespace=ops"]
    binding = only(rendered, "RoleBinding")
    assert (binding["metadata"]["namespace"], binding["subjects"][0]["namespace"]) == (
        "kube-system",
        "ops",
    )
