"""Fills the chart's own templates, which read this as `parts` through source.jinja.

Each part may have a `suffix` and `unprefixed`, `labels` and `annotations`, and lines of template
text under the other keys. An annotation in a list is an expression.
"""

import json
from typing import Any

from crdscaffold.importer import manager
from crdscaffold.importer.context import Context
from crdscaffold.importer.fits import ENDPOINT_VALUES, PARTS, issuer_key
from crdscaffold.importer.objects import Key, Object
from crdscaffold.importer.settings import Settings
from crdscaffold.manifests.reader import Data, dig
from crdscaffold.values.edit import REMOVE

# The values of each optional part, besides `enabled`.
_VALUES = {
    "networkPolicy": ("metricsFrom",),
    "podDisruptionBudget": ("maxUnavailable", "minAvailable"),
    "serviceMonitor": ("labels", *ENDPOINT_VALUES),
}
_NAME_LABEL = "app.kubernetes.io/name"


def described(context: Context) -> dict[str, Data]:
    parts = {
        name: {} if context.identity.has_own_names else part
        for name, part in _names(context).items()
    }
    for name, member in context.fits.filled.items():
        fields = _metadata(context, member) | _FIELDS[member.kind](context, member)
        parts[name] = parts.get(name, {}) | {
            key: value for key, value in fields.items() if value not in (None, [], {})
        }
    return {name: part for name, part in parts.items() if part}


def settings(context: Context) -> Settings:
    """An optional object is on if the source has one. Values that nothing reads any more go."""
    filled, replaced = context.fits.filled, context.fits.replaced
    values: dict[str, Data] = {
        name: {"enabled": name in (*filled, *replaced)}
        | dict.fromkeys(own if name in replaced else (), REMOVE)
        for name, own in _VALUES.items()
    }
    if "networkPolicy" in filled:
        values["networkPolicy"]["metricsFrom"] = REMOVE
    if budget := filled.get("podDisruptionBudget"):
        values["podDisruptionBudget"] |= {
            k: v for k, v in budget.spec.items() if k in _VALUES["podDisruptionBudget"]
        }
    if monitor := filled.get("serviceMonitor"):
        endpoint = ENDPOINT_VALUES | monitor.spec["endpoints"][0]
        for field in ENDPOINT_VALUES:
            is_templated = field in ("tlsConfig", "authorization")
            followed = context.references.for_tpl(
                context.references.follow({field: endpoint[field]})
            )
            values["serviceMonitor"][field] = followed[field] if is_templated else endpoint[field]
    return Settings.joined(Settings.under(name, **own) for name, own in values.items())


def _names(context: Context) -> dict[str, Data]:
    facts, serving, source = context.facts, context.facts.serving, context.facts.source
    keys = {name: source.key(member) for name, member in context.fits.filled.items()}
    if facts.metrics.service:
        keys["metricsService"] = source.key(facts.metrics.service)
    if serving:
        keys["webhookService"] = Key("Service", serving.service_name)
    if serving and serving.secret and serving.provider != "existingSecret":
        keys["issuedSecret" if serving.certificate else "generatedSecret"] = Key(
            "Secret", serving.secret
        )
    names = {name: context.naming.part(key) for name, key in keys.items()}
    # A part that the source lacks must not take the name of something that it has.
    taken = {
        (each.kind, context.naming.part(source.key(each))["suffix"]) for each in source.objects
    }
    for name in ("metricsService", "certificate", "issuer"):
        if name not in names and PARTS[name][:2] in taken:
            names[name] = {"suffix": f"{PARTS[name].suffix}-2"}
    return names


def _metadata(context: Context, member: Object) -> Data:
    labels = dict(member.labels)
    # The chart gives this label itself. A Service keeps it, as monitors may select by it.
    if labels.get(_NAME_LABEL) == context.naming.chart and member.kind != "Service":
        del labels[_NAME_LABEL]
    has_value = member.kind in ("Deployment", "ServiceAccount")
    return {"labels": labels, "annotations": _annotations(context, member.annotations, has_value)}


def _annotations(context: Context, annotations: dict[str, str], has_value: bool) -> Data:
    """With `has_value`, those that refer to nothing are in a value instead."""
    plain = manager.plain(context, annotations)
    followed = context.references.follow({"annotations": annotations})["annotations"]
    computed = {
        key: [context.references.expression(followed[key])]
        for key in annotations
        if key not in plain
    }
    return computed if has_value else plain | computed


def _lines(context: Context, data: Any) -> list[str]:
    return context.references.as_template(data).removesuffix("\n").split("\n") if data else []


def _rest(context: Context, data: Data, *elsewhere: str) -> list[str]:
    return _lines(
        context, {field: value for field, value in data.items() if field not in elsewhere}
    )


def _spec(context: Context, member: Object) -> Data:
    return context.ports.in_spec(member, context.references.follow(member.spec))


def _deployment(context: Context, member: Object) -> Data:
    name = context.facts.container["name"]
    annotations = dig(member.template, "metadata", "annotations") or {}
    fields = {
        "container": None if name == "manager" else name,
        "podAnnotations": _annotations(context, annotations, has_value=True),
        "addsWebhookPort": manager.adds_webhook_port(context) or None,
    }
    if mount := context.facts.chart_mount:
        fields["certificateVolume"] = mount.volume["name"]
        fields["certificateVolumeFields"] = _pairs(mount.volume["secret"], "secretName")
        fields["certificateMountFields"] = _pairs(mount.entry, "name", "mountPath")
    return fields


def _pairs(data: Data, *elsewhere: str) -> str:
    """Further arguments for a template's `dict`."""
    return "".join(f" {_operand(k)} {_operand(v)}" for k, v in data.items() if k not in elsewhere)


def _operand(value: Any) -> str:
    if isinstance(value, dict):
        return f"(dict{_pairs(value)})"
    if isinstance(value, list):
        return f"(list {' '.join(map(_operand, value))})"
    return json.dumps(value, ensure_ascii=False)


def _service_account(context: Context, member: Object) -> Data:
    return {"fields": _rest(context, context.references.follow(member.body))}


def _service(context: Context, member: Object) -> Data:
    spec, metrics = _spec(context, member), context.facts.metrics
    fields: Data = {
        "selector": _rest(context, member.pod_selector, *context.identity.selector_labels),
        "ports": _lines(context, spec.get("ports")),
        "fields": _rest(context, spec, "selector", "ports"),
    }
    if member is metrics.service:
        name = metrics.service_port.get("name")
        endpoint = (
            _lines(context, {"port": name}) if name else ["targetPort: {{ .Values.metrics.port }}"]
        )
        fields["endpoint"] = endpoint[0]
    return fields


def _certificate(context: Context, member: Object) -> Data:
    serving, spec = context.facts.serving, _spec(context, member)
    assert serving
    host = f"{serving.service_name}.{context.facts.source.home}.svc"
    named = member.spec.get("dnsNames", [])
    # Hosts that leave out the Service's are placeholders, so the chart's come before them.
    has_own_hosts = host in named and named != [host, f"{host}.cluster.local"]
    is_own_issuer = "issuer" in context.fits.filled and member.spec["issuerRef"].keys() == {
        "kind",
        "name",
    }
    return {
        "hosts": _lines(context, spec.get("dnsNames")) if has_own_hosts else None,
        "moreHosts": None if host in named else _lines(context, spec.get("dnsNames")),
        "issuerRef": None if is_own_issuer else _lines(context, spec["issuerRef"]),
        "fields": _rest(context, spec, "secretName", "dnsNames", "issuerRef"),
    }


def _issuer(context: Context, member: Object) -> Data:
    """Other certificates may need it too, whatever the webhook's uses."""
    certificates = context.facts.source.of_kind(member.group, "Certificate")
    users = [each for each in certificates if issuer_key(each) == context.facts.source.key(member)]
    return {"condition": "$certificate.hasCertManager" if len(users) > 1 else None}


def _network_policy(context: Context, member: Object) -> Data:
    fields = _rest(context, _spec(context, member), "podSelector")
    return {"fields": fields or ["policyTypes: [Ingress]"]}


def _budget(context: Context, member: Object) -> Data:
    return {"fields": _rest(context, member.spec, "selector", *_VALUES["podDisruptionBudget"])}


def _monitor(context: Context, member: Object) -> Data:
    return {
        "selector": _lines(context, member.spec["selector"]["matchLabels"]),
        "fields": _rest(context, _spec(context, member), "selector", "endpoints"),
    }


_FIELDS = {
    "Deployment": _deployment,
    "ServiceAccount": _service_account,
    "Service": _service,
    "Certificate": _certificate,
    "Issuer": _issuer,
    "NetworkPolicy": _network_policy,
    "PodDisruptionBudget": _budget,
    "ServiceMonitor": _monitor,
}
