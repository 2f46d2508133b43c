"""The manager's Deployment, as the chart's standard values."""

import re
from typing import Any, NamedTuple

from crdscaffold.importer import flags, switches
from crdscaffold.importer.context import Context
from crdscaffold.importer.flags import Argument
from crdscaffold.importer.images import PLACEHOLDER, Image
from crdscaffold.importer.serving import Serving, hooks_of
from crdscaffold.importer.settings import Settings
from crdscaffold.manifests.crd import is_placeholder_ca
from crdscaffold.manifests.reader import Data, dig
from crdscaffold.values.edit import REMOVE

# Values that have a Kubernetes field's name, with what they are when the source lacks the field.
_POD: Data = {"nodeSelector": {}, "tolerations": [], "terminationGracePeriodSeconds": None}
_POD_TEMPLATED: Data = {
    "affinity": {},
    "priorityClassName": "",
    **{name: [] for name in ("imagePullSecrets", "topologySpreadConstraints", "volumes")},
}
_CONTAINER: Data = {"resources": {}, "securityContext": {}, "volumeMounts": []}
_CONTAINER_TEMPLATED: Data = {
    **{name: [] for name in ("command", "args", "env", "envFrom", "ports")},
    **{name: {} for name in ("livenessProbe", "readinessProbe", "startupProbe")},
}
# The fields that the chart's Deployment sets in some other way.
_POD_ELSEWHERE = ("containers", "initContainers", "securityContext", "serviceAccountName")
_CONTAINER_ELSEWHERE = ("name", "image", "imagePullPolicy")
_METRICS_FLAG = "--metrics-bind-address"
_METRICS_ADDRESS = 'ternary (print ":" .Values.metrics.port) "0" .Values.metrics.enabled'


class Repository(NamedTuple):
    """The image_repository answer."""

    name: str
    # The user chose it, so it wins over a real image in the source too.
    is_chosen: bool


def settings(context: Context, repository: Repository) -> Settings:
    facts = context.facts
    image = Image.of(facts.container["image"])
    is_replaced = repository.is_chosen or image.repository == PLACEHOLDER
    has_health_port = ".Values.healthPort" in context.ports.values.values()
    top = _workload(context) | _pod(context) | _container(context)
    top["healthPort"] = facts.health_port if has_health_port else REMOVE
    return Settings.joined(
        [
            Settings({(key,): value for key, value in top.items()}),
            Settings.under(
                "image",
                repository=repository.name if is_replaced else image.repository,
                tag=image.tag if image.digest else "",
                digest=image.digest,
                pullPolicy=facts.container.get("imagePullPolicy", ""),
            ),
            Settings.under(
                "serviceAccount",
                create=facts.account is not None,
                name="" if facts.account else facts.manager.account,
                annotations=plain(context, facts.account.annotations) if facts.account else {},
            ),
            Settings.under(
                "metrics",
                enabled=facts.metrics.service is not None,
                port=facts.metrics.port or 8443,
                secure=facts.metrics.is_secure,
            ),
            _webhook(context, facts.serving) if facts.serving else Settings({}),
        ]
    )


def app_version(container: Data) -> str | None:
    """With the tag in appVersion, the image follows each release of the chart."""
    image = Image.of(container["image"])
    return None if image.digest or image == (PLACEHOLDER, "latest", "") else image.tag


def plain(context: Context, annotations: dict[str, str]) -> dict[str, str]:
    """The annotations that refer to nothing. Only those can be values, which stay text."""
    followed = context.references.follow({"annotations": annotations})["annotations"]
    return {key: value for key, value in annotations.items() if followed[key] == value}


def adds_webhook_port(context: Context) -> bool:
    """The chart's own entry can stand for the source's, and goes when webhooks are off."""
    facts, serving = context.facts, context.facts.serving
    if serving is None or not _cert_dir(context, serving):
        return False
    entry = {"name": "webhook-server", "containerPort": serving.port, "protocol": "TCP"}
    return entry in facts.container.get("ports", [])


def _workload(context: Context) -> Data:
    manager = context.facts.manager
    in_selector = context.identity.selector_labels
    pod_annotations = dig(manager.template, "metadata", "annotations") or {}
    return {
        "replicaCount": manager.spec.get("replicas"),
        "deploymentAnnotations": plain(context, manager.annotations),
        "podLabels": _without(manager.pod_labels, *in_selector),
        "podAnnotations": plain(context, pod_annotations),
        "extraDeploymentSpec": _without(manager.spec, "replicas", "selector", "template"),
    }


def _pod(context: Context) -> Data:
    facts, references = context.facts, context.references
    pod = facts.manager.pod
    if mount := facts.chart_mount:
        pod = pod | {"volumes": [each for each in pod["volumes"] if each is not mount.volume]}
    sidecars = [each for each in pod["containers"] if each is not facts.container]
    others = references.follow(
        {"sidecars": sidecars, "initContainers": pod.get("initContainers", [])}
    )
    followed = references.follow(_without(pod, *_POD, *_POD_ELSEWHERE))
    templated = _POD_TEMPLATED | followed
    templated = {field: templated[field] for field in _POD_TEMPLATED}
    templated |= context.ports.in_container(others)
    templated["extraPodSpec"] = _without(followed, *_POD_TEMPLATED)
    return {
        **{field: pod.get(field, empty) for field, empty in _POD.items()},
        "podSecurityContext": pod.get("securityContext", {}),
        **references.for_tpl(templated),
    }


def _container(context: Context) -> Data:
    facts, references = context.facts, context.references
    container = dict(facts.container)
    if mount := facts.chart_mount:
        container["volumeMounts"] = [m for m in container["volumeMounts"] if m is not mount.entry]
    if adds_webhook_port(context):
        container["ports"] = [p for p in container["ports"] if p.get("name") != "webhook-server"]
    given = _without(container, *_CONTAINER, *_CONTAINER_ELSEWHERE)
    followed = _CONTAINER_TEMPLATED | context.ports.in_container(references.follow(given))
    conditions = _conditions(context)
    followed["env"] = [
        variable | {"value": _under(context, variable["value"], conditions.get(original["value"]))}
        if "value" in original
        else variable
        for original, variable in zip(container.get("env", []), followed["env"], strict=True)
    ]
    rest = _without(followed, *_CONTAINER_TEMPLATED)
    if "" in followed["args"]:
        # The chart leaves out an argument that renders as nothing, so these go in as they are.
        rest["args"], followed["args"] = followed["args"], []
    else:
        pairs = zip(
            *map(flags.arguments, (container.get("args", []), followed["args"])), strict=True
        )
        followed["args"] = [
            word
            for original, argument in pairs
            for word in _argument(context, original, argument, conditions.get(original.words[-1]))
        ]
    templated = {field: followed[field] for field in _CONTAINER_TEMPLATED}
    return {
        **{field: container.get(field, empty) for field, empty in _CONTAINER.items()},
        **references.for_tpl(templated | {"extraContainerSpec": rest}),
    }


def _conditions(context: Context) -> dict[str, list[switches.Switch]]:
    """For each flag and variable that names something optional, when that thing exists."""
    conditions: dict[str, list[switches.Switch]] = {}
    for use in context.references.uses(context.facts.manager):
        if context.switches.can_be_blank(use):
            conditions.setdefault(use.text, []).extend(context.switches.of(use.key))
    return conditions


def _under(context: Context, text: str, needed: list[switches.Switch] | None) -> str:
    if not needed:
        return text
    return context.references.only_if(switches.all_of(dict.fromkeys(needed)), text)


def _argument(
    context: Context, original: Argument, followed: Argument, needed: list[switches.Switch] | None
) -> list[str]:
    """A flag that repeats what a value says would go stale when that value changes."""
    facts, token = context.facts, context.references.token
    address = f":{facts.metrics.port}" if facts.metrics.service else "0"
    if (original.flag, original.value) == (_METRICS_FLAG, address):
        return followed.with_value(token(_METRICS_ADDRESS))
    words, serving = followed.words, facts.serving
    if serving and facts.chart_mount and re.search("webhook|cert|tls", original.flag):
        if f"{original.value}/".startswith(f"{serving.cert_dir}/"):
            rest = original.value.removeprefix(serving.cert_dir)
            words = followed.with_value(token(".Values.webhook.certDir") + rest)
            needed = [switches.WEBHOOK]
        elif flags.port_in(original.value) == serving.port:
            needed = [switches.WEBHOOK]
    return [_under(context, word, needed) for word in words]


def _cert_dir(context: Context, serving: Serving) -> str:
    """Empty where the chart must mount nothing."""
    facts = context.facts
    is_free = serving.secret is None and serving.can_mount(facts.container)
    return serving.cert_dir if facts.chart_mount or is_free else ""


def _webhook(context: Context, serving: Serving) -> Settings:
    hooks = [hook for each in serving.configurations for hook in hooks_of(each)]
    bundles = [dig(hook, "clientConfig", "caBundle") for hook in hooks]
    bundle = next((each for each in bundles if not is_placeholder_ca(each)), "")
    is_existing = serving.provider == "existingSecret"
    is_issued = serving.provider == "certManager"
    is_needed = any(need.switch == context.switches.cert_manager for need in context.switches.needs)
    return Settings.joined(
        [
            Settings.under(
                "webhook",
                port=serving.port,
                certDir=_cert_dir(context, serving),
                existingSecret=serving.secret if is_existing else "",
                caBundle=bundle if is_existing else "",
                selfManaged=serving.provider == "selfManaged",
            ),
            Settings.under("certManager", enabled=is_issued, fallback=is_issued and not is_needed),
        ]
    )


def _without(data: Data, *fields: str) -> dict[str, Any]:
    return {field: value for field, value in data.items() if field not in fields}
