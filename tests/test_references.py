"""Which words in a source are references, and that all other text stays as it is."""

import json
import random
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from kit import run
from operators import HOME, WEBHOOK, context_of, granted, rule, service, thing, workload

from crdscaffold.importer import places

CONTEXT = context_of(
    workload(pod={"imagePullSecrets": [{"name": "pull"}]}),
    workload("shop-db", "StatefulSet"),
    service("shop-api", 80),
    service("cache", 80),
    thing("ConfigMap", "shop-api"),
    thing("ConfigMap", "shop-a.b"),
    thing("ConfigMap", "shop-far", namespace="far"),
    *granted("shop-reader", rule("", "pods")),
    *WEBHOOK,
)
LABELS = {expression: f"<{key.kind}>" for key, expression in CONTEXT.naming.expressions.items()}
LABELS['include "shop.namespace" .'] = "<ns>"
# A ConfigMap and a Service of one name get the same new one.
LABELS[CONTEXT.naming.name_of({"suffix": "api"})] = "<api>"


def followed(data):
    text = json.dumps(CONTEXT.references.for_tpl(CONTEXT.references.follow(data)))
    return json.loads(
        re.sub(
            r"\{\{ (.*?) \}\}", lambda m: LABELS[m[1].replace('\\"', '"').replace("`", '"')], text
        )
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("shop-api", "<api>"),
        ("shop-api/metrics", "<api>/metrics"),
        ("redis://user@cache/0", "redis://user@<Service>/0"),
        ("shop-system.svc.cluster.local,.shop-system.svc", "<ns>.svc.cluster.local,.<ns>.svc"),
        (r"^shop-api\.shop-system\.svc$", r"^<api>\.<ns>\.svc$"),
        ("$(POD).shop-api shop-db-$(N)", "$(POD).<api> <StatefulSet>-$(N)"),
        ('pod=~"shop-manager-.*"', 'pod=~"<Deployment>-.*"'),
        ("get deployment.apps/shop-manager", "get deployment.apps/<Deployment>"),
        (
            "get certificates.cert-manager.io/shop-serving",
            "get certificates.cert-manager.io/<Certificate>",
        ),
        ("--target=shop-api", "--target=<api>"),
        ("--config=shop-a.b", "--config=<ConfigMap>"),
        ("https://shop-api.shop-system.svc:80/v1", "https://<api>.<ns>.svc:80/v1"),
        ("shop-api.$(NS).svc,shop-api:80", "<api>.$(NS).svc,<api>:80"),
        ("shop-db-0.shop-api.shop-system", "<StatefulSet>-0.<api>.<ns>"),
        ("*.shop-system.svc", "*.<ns>.svc"),
        ("http://cache/x", "http://<Service>/x"),
        ("--cache-service=cache", "--cache-service=<Service>"),
        ("shop-system/shop-serving", "<ns>/<Certificate>"),
        ("shop-system/pull", "<ns>/pull"),
        ("far/shop-far", "far/<ConfigMap>"),
        (
            "kubectl -n shop-system scale deploy/shop-manager",
            "kubectl -n <ns> scale deploy/<Deployment>",
        ),
        ("/namespaces/shop-system/services/shop-api", "/namespaces/<ns>/services/<api>"),
        ("spiffe://x/ns/shop-system/sa/shop-account", "spiffe://x/ns/<ns>/sa/<ServiceAccount>"),
        (
            "system:serviceaccount:shop-system:shop-account",
            "system:serviceaccount:<ns>:<ServiceAccount>",
        ),
        ("system:serviceaccounts:shop-system", "system:serviceaccounts:<ns>"),
        (
            "object.metadata.name != 'shop-validation'",
            "object.metadata.name != '<ValidatingWebhookConfiguration>'",
        ),
        ('up{job="shop-api",namespace="shop-system"}', 'up{job="<api>",namespace="<ns>"}'),
        ("role: shop-reader\nsecret: serving-tls\n", "role: <ClusterRole>\nsecret: <Secret>\n"),
    ],
)
def test_a_reference_in_text_follows(text, expected):
    assert followed({"args": [text]}) == {"args": [expected]}


@pytest.mark.parametrize(
    "text",
    [
        "postgres.shop-system.svc",
        "shop-system/not-ours",
        "system:serviceaccount:shop-system:not-ours",
        "system:serviceaccount:other:shop-account",
        "shop-api.other.svc",
        "other/shop-api",
        "shop-far",
        "/etc/shop-api/config",
        "/var/secrets/shop-api",
        "shop-api.yaml",
        "www.shop-api",
        "shop-api/image:v1",
        "--leader-election-id=shop-manager",
        "shop-api: true",
        "example.com/shop-system/shop-api:v1",
        "shop-system/shop-api:v1",
        "--selector=app=shop-manager",
        "shop-manager --verbose",
        "cd /; exec shop-manager",
        "shop-api-2",
        "my-shop-api",
        "--mode=cache",
        "shop-db-x",
    ],
)
def test_other_text_stays(text):
    assert followed({"args": [text]}) == {"args": [text]}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"secretKeyRef": {"name": "serving-tls"}}, {"secretKeyRef": {"name": "<Secret>"}}),
        (
            {"credentials": {"name": "serving-tls", "key": "k"}},
            {"credentials": {"name": "<Secret>", "key": "k"}},
        ),
        ({"targetRef": {"name": "shop-api"}}, {"targetRef": {"name": "<api>"}}),
        (
            {"a": {"kind": "Deployment", "name": "shop-manager"}},
            {"a": {"kind": "Deployment", "name": "<Deployment>"}},
        ),
        (
            {"service": {"name": "cache", "namespace": HOME}},
            {"service": {"name": "<Service>", "namespace": "<ns>"}},
        ),
        (
            {"name": "WATCH_NAMESPACES", "value": f"a,{HOME}"},
            {"name": "WATCH_NAMESPACES", "value": "a,<ns>"},
        ),
        ({"name": "CACHE_HOST", "value": "cache"}, {"name": "CACHE_HOST", "value": "<Service>"}),
        ({"data": {"name": "shop-api"}}, {"data": {"name": "<api>"}}),
        (
            {"resources": ["services/proxy"], "resourceNames": ["cache", "shop-manager"]},
            {"resources": ["services/proxy"], "resourceNames": ["<Service>", "shop-manager"]},
        ),
        (
            {"namespaceSelector": {"matchLabels": {"name": HOME}}},
            {"namespaceSelector": {"matchLabels": {"name": "<ns>"}}},
        ),
        ({"command": ["shop-api", "shop-api"]}, {"command": ["shop-api", "<api>"]}),
        ({"service": {"name": "not-ours", "namespace": HOME}}, None),
        ({"service": {"name": "shop-api", "namespace": "other"}}, None),
        ({"secretName": "shop-api"}, None),
        (
            {"resources": ["namespaces"], "resourceNames": [HOME]},
            {"resources": ["namespaces"], "resourceNames": ["<ns>"]},
        ),
        (
            {"resources": ["services"], "resourceNames": ["https:cache:1"]},
            {"resources": ["services"], "resourceNames": ["https:<Service>:1"]},
        ),
        ({"labels": {"a": "shop-api", "b": HOME}}, None),
        ({"volumes": [{"name": "shop-api"}], "mountPath": "shop-api"}, None),
        ({"subjects": [{"kind": "User", "name": "cache"}]}, None),
    ],
    ids=range(19),
)
def test_a_field_says_what_its_string_is(data, expected):
    assert followed(data) == (expected or data)


PIECES = [
    "{{",
    "}}",
    "{",
    "shop-api",
    HOME,
    ".svc",
    "\n",
    " ",
    '"',
    "'",
    "`",
    "\\",
    ": ",
    "#",
    "é",
    "\t",
    "-",
    "<no value>",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_mentions_lie_within_the_text_and_never_overlap(text):
    position = 0
    for start, end, key in CONTEXT.references.index.find(
        text, places.Place("text", ("a",), {}, None)
    ):
        assert position <= start < end
        assert text[start:end] == (key.name if key else HOME)
        position = end


def test_any_text_comes_out_of_helm_as_it_went_in(repo):
    """Through a template, a value and an expression, with the source's own names."""
    seeded, references = random.Random(1), CONTEXT.references
    texts = ["".join(seeded.choices(PIECES, k=seeded.randint(1, 7))) for _ in range(400)]
    data = references.follow({"texts": texts})
    repo.write(repo.chart / "Chart.yaml", {"apiVersion": "v2", "name": "a", "version": "1.0.0"})
    helpers = f'{{{{ define "shop.namespace" }}}}{HOME}{{{{ end }}}}'
    repo.write(
        repo.chart / "templates/_a.tpl",
        helpers + '{{ define "shop.nameOf" }}shop-{{ .suffix }}{{ end }}',
    )
    operands = " ".join(map(references.expression, data["texts"]))
    template = references.as_template(data) + f"operands: {{{{ list {operands} | toJson }}}}\n"
    repo.write(repo.chart / "templates/a.yaml", template + "{{ tpl (toYaml .Values.a) . }}")
    # Helm deletes <no value> from what tpl gives, as it does for any chart.
    plain = [text for text in texts if "<no value>" not in text]
    values = references.for_tpl(references.follow({"a": {"values": plain}}))
    repo.write(repo.chart / "values.yaml", json.dumps(values))
    rendered = yaml.safe_load(run("helm", "template", repo.chart).stdout)
    assert rendered == {"texts": texts, "operands": texts, "values": plain}
