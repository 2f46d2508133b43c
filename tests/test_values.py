"""What each value does to the rendered objects, in the chart alone and under an umbrella chart."""

import json
import shutil

import pytest
import yaml
from kit import Repo, identities, manager, of_kind, only, pod

JOB = {"upgradeJob": {"enabled": True}}
POLICIES = "--api-versions=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy"
EVERYTHING = {
    name: {"enabled": True} for name in ("serviceMonitor", "networkPolicy", "podDisruptionBudget")
}
EVERYTHING |= {"crds": JOB, "envVars": {"A": "b"}}


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("values")
    chart, umbrella = Repo(folder, "op").sources(webhooks=True).scaffold(), Repo(folder, "umbrella")
    chart.cs("chart")
    shutil.copytree(chart.chart, umbrella.chart / "charts" / "op")
    dependency = {"name": "op", "alias": "inner", "version": "0.1.0"}
    metadata = {"apiVersion": "v2", "name": "umbrella", "version": "1.0.0"}
    umbrella.write(umbrella.chart / "Chart.yaml", metadata | {"dependencies": [dependency]})
    return chart, umbrella


@pytest.fixture(params=["alone", "umbrella"])
def render(request, charts, tmp_path):
    def rendered(values, *flags, **options):
        if request.param == "umbrella":
            values = {
                "global": values.get("global", {}),
                "inner": {k: v for k, v in values.items() if k != "global"},
            }
        (tmp_path / "values.yaml").write_text(yaml.safe_dump(values))
        chart = charts[request.param == "umbrella"]
        return chart.template("-f", tmp_path / "values.yaml", *flags, **options)

    return rendered


def job_pod(rendered):
    return only(rendered, "Job")["spec"]["template"]["spec"]


def test_the_global_registry_and_pull_secrets_reach_every_pod(render):
    values = {"global": {"imageRegistry": "mirror:5000/", "imagePullSecrets": ["a", {"name": "b"}]}}
    values |= {
        "crds": JOB,
        "imagePullSecrets": [{"name": "b"}],
        "sidecars": [{"name": "s", "image": "busybox"}],
    }
    rendered = render(values)
    pods = [pod(rendered)["spec"], job_pod(rendered)]
    assert [container["image"] for each in pods for container in each["containers"]] == [
        *("mirror:5000/op:0.1.0", "mirror:5000/library/busybox", "mirror:5000/kubectl:v1.34.3")
    ]
    assert all(each["imagePullSecrets"] == [{"name": "b"}, {"name": "a"}] for each in pods)


def test_namespace_override_moves_everything(render):
    rendered = render(
        EVERYTHING | {"namespaceOverride": "there", "certManager": {"enabled": True}},
        namespace="gone",
    )
    assert "gone" not in json.dumps(rendered)
    assert {namespace for _, namespace, _ in identities(rendered)} == {None, "there"}


def test_common_labels_and_annotations_are_on_all_but_the_crds(render):
    rendered = render(
        EVERYTHING | {"commonLabels": {"a": "b"}, "commonAnnotations": {"c": "d"}}, POLICIES
    )
    assert of_kind(rendered, "ValidatingAdmissionPolicy")
    for each in rendered:
        marks = (
            each["metadata"].get("labels", {}).get("a"),
            each["metadata"]["annotations"].get("c"),
        )
        assert marks == ((None, None) if each["kind"] == "CustomResourceDefinition" else ("b", "d"))


def test_no_value_changes_a_selector(render):
    values = {"nameOverride": "a", "fullnameOverride": "b", "namespaceOverride": "c"}
    values |= {name: {"app.kubernetes.io/name": "d"} for name in ("commonLabels", "podLabels")}
    assert (
        only(render(values), "Deployment")["spec"]["selector"]
        == only(render({}), "Deployment")["spec"]["selector"]
    )


def test_no_value_changes_an_imported_selector(guestbook):
    for release in ("guestbook", "other"):
        renders = [
            guestbook.template(*flags, release=release)
            for flags in ([], ["--set=fullnameOverride=guestbook,nameOverride=x"])
        ]
        assert len({str(only(each, "Deployment")["spec"]["selector"]) for each in renders}) == 1


def test_watch_namespaces_binds_rights_there_and_nowhere_else(render):
    rendered = render({"watchNamespaces": ["a", "b"], "rbac": {"extraRules": [{"verbs": ["get"]}]}})
    places = {}
    for binding in (each for each in rendered if "roleRef" in each):
        role = binding["roleRef"]["name"].removesuffix("-ops").rpartition("-")[2]
        places.setdefault(role, []).append(binding["metadata"].get("namespace"))
    assert places == {"role": ["a", "b"], "rules": ["a", "b"], "election": ["ops"], "auth": [None]}
    assert {"name": "WATCH_NAMESPACE", "value": "a,b"} in manager(rendered)["env"]
    hook = only(rendered, "ValidatingWebhookConfiguration")["webhooks"][0]
    assert hook["namespaceSelector"]["matchExpressions"][0]["values"] == ["a", "b"]


def test_webhook_values_override_every_webhook(render):
    given = {
        "failurePolicy": "Ignore",
        "timeoutSeconds": 3,
        "objectSelector": {"matchLabels": {"a": "b"}},
    }
    configuration = only(
        render({"webhook": given | {"annotations": {"c": "d"}}}), "ValidatingWebhookConfiguration"
    )
    assert configuration["webhooks"][0].items() > given.items()
    assert configuration["metadata"]["annotations"] == {"c": "d"}
    own = only(render({}), "ValidatingWebhookConfiguration")["webhooks"][0]
    assert (own["failurePolicy"], own.keys() & given.keys()) == ("Fail", {"failurePolicy"})


def test_null_leaves_the_replicas_to_an_autoscaler_and_zero_does_not(render):
    assert "replicas" not in only(render({"replicaCount": None}), "Deployment")["spec"]
    assert only(render({"replicaCount": 0}), "Deployment")["spec"]["replicas"] == 0


def test_aggregated_roles_cover_the_crds(render):
    roles = of_kind(render({"rbac": {"aggregateRoles": True}}), "ClusterRole")
    verbs = {
        label.rpartition("-")[2]: role["rules"][0]["verbs"]
        for role in roles
        for label in role["metadata"]["labels"]
        if "aggregate-to" in label and "widgets" in role["rules"][0]["resources"]
    }
    assert {name: "delete" in listed for name, listed in verbs.items()} == {
        "view": False,
        "edit": True,
        "admin": True,
    }
    assert "aggregate-to" not in json.dumps(render({}))


def test_the_health_port(render):
    container = manager(render({"healthPort": 9000}))
    assert "--health-probe-bind-address=:9000" in container["args"]
    probes = [container[probe]["httpGet"]["port"] for probe in ("livenessProbe", "readinessProbe")]
    assert [container["ports"][0]["containerPort"], *probes] == [9000] * 3


def test_service_annotations_and_the_monitors_fields(render):
    fields = {
        "relabelings": [{"a": "{{ b }}"}],
        "metricRelabelings": [{"c": "d"}],
        "authorization": {"type": "Bearer"},
    }
    values = {name: {"serviceAnnotations": {"is": name}} for name in ("metrics", "webhook")}
    rendered = render(values | {"serviceMonitor": {"enabled": True, **fields}})
    assert [each["metadata"]["annotations"]["is"] for each in of_kind(rendered, "Service")] == list(
        values
    )
    endpoint = only(rendered, "ServiceMonitor")["spec"]["endpoints"][0]
    assert endpoint.items() > fields.items()
    assert "bearerTokenFile" not in endpoint


def test_the_jobs_security_context_has_no_fixed_user_on_openshift(render):
    own = {"podSecurityContext": {"runAsUser": 7}, "securityContext": {"runAsGroup": 8}}
    values = {"crds": {"upgradeJob": {"enabled": True, **own}}}
    spec = job_pod(render(values))
    assert (
        spec["securityContext"]["runAsUser"],
        spec["containers"][0]["securityContext"]["runAsGroup"],
    ) == (7, 8)
    on_openshift = json.dumps(job_pod(render(values, "--api-versions=security.openshift.io/v1")))
    assert "runAsNonRoot" in on_openshift
    assert "runAsUser" not in on_openshift and "runAsGroup" not in on_openshift


def test_the_notes_say_what_a_namespaced_manager_must_do(cluster, charts):
    for flags in ([], ["--set=rbac.namespaced=true"]):
        notes = cluster.run(
            "helm", "install", "op", charts[0].chart, "--dry-run=client", *flags
        ).stdout
        assert "in the variable WATCH_NAMESPACE" in notes.partition("NOTES:")[2]


def test_the_library_works_in_a_hand_written_chart(charts, tmp_path, helm):
    mine = Repo(tmp_path, "op")
    for folder in ("templates/library", "files", "crds"):
        shutil.copytree(charts[0].chart / folder, mine.chart / folder)
    mine.write(mine.chart / "Chart.yaml", {"apiVersion": "v2", "name": "op", "version": "1.0.0"})
    mine.write(
        mine.chart / "templates/all.yaml",
        '{{- $tls := include "op.library.certificate" (dict "root" . "service" "hooks"\n'
        '  "generatedSecret" "tls") }}\n'
        '{{ include "op.library.certificateSecret" (dict "root" . "certificate" $tls) }}\n'
        '{{ include "op.library.webhooks" (dict "root" . "service" "hooks" "certificate" $tls) }}\n'
        '{{ include "op.library.roles" (dict "root" . "serviceAccount" "mine") }}\n'
        '{{ include "op.library.crds" (dict "root" .) }}\n',
    )
    rendered = mine.template(POLICIES, helm=helm)
    client = only(rendered, "ValidatingWebhookConfiguration")["webhooks"][0]["clientConfig"]
    assert (client["service"]["name"], client["caBundle"]) == (
        "hooks",
        only(rendered, "Secret")["data"]["ca.crt"],
    )
    assert only(rendered, "ClusterRoleBinding")["subjects"][0]["name"] == "mine"
    assert of_kind(rendered, "ValidatingAdmissionPolicy")


def test_the_schema_accepts_what_a_library_chart_reads(tmp_path):
    mine = Repo(tmp_path, "op")
    mine.write(mine.chart / "Chart.yaml", {"apiVersion": "v2", "name": "op", "version": "1.0.0"})
    mine.write(mine.chart / "values.yaml", "a: 1\n")
    for name, kind in (("common", "library"), ("other", "application")):
        mine.write(
            mine.chart / f"charts/{name}/Chart.yaml",
            {"apiVersion": "v2", "name": name, "version": "1.0.0", "type": kind},
        )
        mine.write(
            mine.chart / f"charts/{name}/templates/_a.tpl",
            '{{ define "NAME" }}{{ .Values.NAME }}{{ end }}'.replace("NAME", kind),
        )
    mine.cs("schema", "--chart-dir", mine.chart)
    mine.template("--set=library=1")
    assert "application" in mine.template("--set=application=1", code=1)
