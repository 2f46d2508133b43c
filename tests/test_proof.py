"""The proof fails when the chart is wrong. Each case breaks a sound chart in one way."""

import pytest

DEPLOYMENT = "templates/deployment.yaml"
SERVICE = "templates/webhook-service.yaml"
NAMESPACE = '{{ include "guestbook.namespace" . | quote }}'
EXTRA = "{{- range .Values.extraObjects }}"


def extra(kind, name, body=""):
    metadata = f"metadata:\n  name: {name}\n  namespace: {NAMESPACE}"
    return f"apiVersion: v1\nkind: {kind}\n{metadata}\n{body}\n{EXTRA}"


FAULTS = {
    "lost argument": (
        "values.yaml",
        "  - --leader-elect\n",
        "",
        'lacks "--leader-elect" in .spec.template',
    ),
    "changed field": (
        "values.yaml",
        "path: /healthz",
        "path: /x",
        'the source has "/healthz", the chart "/x"',
    ),
    "lost object": (
        "values.yaml",
        "their Service.\n  enabled: true",
        "their Service.\n  enabled: false",
        "Service guestbook-metrics-service is missing",
    ),
    "lost role": (
        "templates/rbac.yaml",
        "if .Values.rbac.create",
        "if false",
        "ClusterRole guestbook-manager-role is missing",
    ),
    "lost label": (
        DEPLOYMENT,
        '"control-plane" "controller-manager"',
        "",
        "labels.control-plane: the source has",
    ),
    "renamed": (
        "templates/_manager.tpl",
        '"suffix" "metrics-service"',
        '"suffix" "m"',
        "is named guestbook-m in the chart",
    ),
    "fixed namespace": (
        SERVICE,
        NAMESPACE,
        "guestbook-system",
        "as another release in another namespace, Service guestbook-webhook-service is missing",
    ),
    "ignored override": (
        SERVICE,
        NAMESPACE,
        "{{ .Release.Namespace }}",
        "with the name and the namespace overridden",
    ),
    "old name": (
        "values.yaml",
        "extraArgs: []",
        "extraArgs: [--peer=guestbook-metrics-service]",
        "still mentions guestbook-metrics-service",
    ),
    "old namespace": (
        "values.yaml",
        "extraArgs: []",
        "extraArgs: [--namespace=guestbook-system]",
        "still mentions guestbook-system",
    ),
    "gone when off": (
        "values.yaml",
        "args:\n",
        "args:\n  - '--peer={{ include \"guestbook.metricsServiceName\" . }}'\n",
        "with metrics.enabled=false, Deployment guestbook-controller-manager names the Service",
    ),
    "dangling": (
        DEPLOYMENT,
        ".Values.webhook.enabled .Values.webhook.certDir",
        ".Values.webhook.certDir",
        "with webhook.enabled=false, Deployment guestbook-controller-manager refers to the Secret",
    ),
    "no CA": (
        "templates/webhook-configurations.yaml",
        '(include "guestbook.certificate" .)',
        '(ternary (include "guestbook.certificate" .) "" .Values.certManager.enabled)',
        "has no CA",
    ),
    "API that is off": (
        "templates/webhook-issuer.yaml",
        '(eq $certificate.provider "certManager")',
        "true",
        "still needs the API cert-manager.io",
    ),
    "refusal without a name": (
        SERVICE,
        "apiVersion",
        '{{ if .Values.rbac.namespaced }}{{ fail "no" }}{{ end }}\napiVersion',
        "with rbac.namespaced=true, the chart does not render",
    ),
    "twice": (
        "templates/extra-objects.yaml",
        EXTRA,
        extra("ServiceAccount", '{{ include "guestbook.serviceAccountName" . }}'),
        "stands twice",
    ),
    "too long": (
        "templates/extra-objects.yaml",
        EXTRA,
        extra("Service", "{{ .Release.Name }}-with-a-long-end", "spec: {}"),
        "too long for its kind",
    ),
    "no pod": (SERVICE, "  ports:", "    other: label\n  ports:", "selects no pod"),
    "no render": (
        SERVICE,
        "apiVersion",
        '{{ required "set it" .Values.nameOverride }}\napiVersion',
        "the chart does not render",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_proof_finds(guestbook, fault):
    file, old, new, message = FAULTS[fault]
    guestbook.edit(guestbook.chart / file, old, new)
    if file == "values.yaml":
        guestbook.cs("chart")
    assert message in guestbook.cs("check", code=1).stdout


def test_tuning_and_additions_are_the_owners(guestbook):
    for old, new in (
        ("replicaCount: 1", "replicaCount: 3"),
        ("memory: 128Mi", "memory: 1Gi"),
        ("registry.example.com/guestbook", "example.com/mine"),
        ('fullnameOverride: ""', "fullnameOverride: mine"),
        ("args:\n", "args:\n  - --mine\n"),
    ):
        guestbook.edit(guestbook.chart / "values.yaml", old, new)
    guestbook.edit(guestbook.chart / "Chart.yaml", "keywords:", "dependencies: []\nkeywords:")
    guestbook.cs("chart")
    assert "with 0 differences" in guestbook.cs("check").stdout


def test_a_field_that_the_source_leaves_to_others_must_stay_out(guestbook):
    guestbook.edit("config/manager/manager.yaml", "  replicas: 1\n", "")
    guestbook.edit(guestbook.chart / DEPLOYMENT, "\nspec:\n", "\nspec:\n  replicas: 2\n")
    assert (
        ".spec.replicas: the source leaves it out, the chart has 2" in guestbook.cs("chart").stdout
    )


def test_a_difference_is_accepted_once_and_counts_again_when_it_changes(guestbook):
    guestbook.edit(guestbook.chart / "values.yaml", "path: /healthz", "path: /mine")
    assert "chart --accept" in guestbook.cs("chart").stdout
    guestbook.cs("check", code=1)
    guestbook.cs("chart", "--accept", " ", code=2)
    guestbook.cs("chart", "--accept", "We proxy it.")
    assert "with 0 differences and 1 on purpose" in guestbook.cs("check").stdout
    assert (
        "We proxy it." in (guestbook.path / ".crdscaffold/guestbook.differences.yaml").read_text()
    )
    guestbook.edit("config/manager/manager.yaml", "path: /healthz", "path: /livez")
    assert 'keeps your "/mine"' in guestbook.cs("chart").stdout
    assert 'the source has "/livez"' in guestbook.cs("check", code=1).stdout
    guestbook.write(".crdscaffold/guestbook.differences.yaml", "accepted: [a]\n")
    assert "needs a difference and a reason" in guestbook.cs("check", code=2).stderr
