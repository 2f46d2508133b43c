"""Checks the fields that crdscaffold reads from an object, so that the code can rely on them."""

from collections.abc import Iterator
from typing import Any

from crdscaffold.errors import Error
from crdscaffold.manifests import kinds
from crdscaffold.manifests.reader import Data, Document

# A shape is a type, a list of one shape, or a mapping of fields. `!` marks a required field, and
# `*` stands for every key.
Shape = type | tuple[type, ...] | list["Shape"] | dict[str, "Shape"]

_PORT = (int, str)
_METADATA: Shape = {"metadata": {"namespace": str, "finalizers": [str]}}
_LABELS: Shape = {"*": str}
_SELECTOR: Shape = {"matchLabels": _LABELS, "matchExpressions": [{"key!": str, "values": [str]}]}
_PROBE: Shape = {"httpGet": {"port": _PORT}, "tcpSocket": {"port": _PORT}, "grpc": {"port": int}}
_CONTAINER: Shape = {
    "name!": str,
    "image!": str,
    "command": [str],
    "args": [str],
    "env": [{"name!": str, "value": str}],
    "envFrom": [dict],
    "ports": [{"containerPort!": int, "name": str}],
    "volumeMounts": [{"name!": str, "mountPath!": str}],
    "resources": dict,
    "securityContext": dict,
    **dict.fromkeys(["livenessProbe", "readinessProbe", "startupProbe"], _PROBE),
}
_POD: Shape = {
    "metadata": {"labels": _LABELS, "annotations": _LABELS},
    "spec!": {
        "containers!": [_CONTAINER],
        "initContainers": [_CONTAINER],
        "volumes": [{"name!": str, "secret": {"secretName": str}}],
        "serviceAccount": str,
        "serviceAccountName": str,
        "securityContext": dict,
    },
}
_WORKLOAD: Shape = {"spec!": {"replicas": int, "selector": _SELECTOR, "template!": _POD}}
_ROLE: Shape = {
    "aggregationRule": dict,
    "rules": [{"verbs!": [str], "apiGroups": [str], "resources": [str], "resourceNames": [str]}],
}
_BINDING: Shape = {
    "roleRef!": {"kind!": str, "name!": str},
    "subjects": [{"kind!": str, "name!": str, "namespace": str}],
}
_SERVICE_REFERENCE: Shape = {"name": str, "namespace": str, "port": int}
_WEBHOOKS: Shape = {
    "webhooks": [
        {
            "name!": str,
            "clientConfig!": {"service": _SERVICE_REFERENCE, "url": str},
            "rules": [{"apiGroups": [str], "resources": [str], "operations": [str]}],
        }
    ]
}
_SHAPES: dict[tuple[str, str], Shape] = {
    **{("apps", kind): _WORKLOAD for kind in ("Deployment", "DaemonSet", "StatefulSet")},
    **{(kinds.RBAC, kind): _ROLE for kind in kinds.ROLES},
    **{(kinds.RBAC, kind): _BINDING for kind in kinds.BINDINGS},
    **{("admissionregistration.k8s.io", kind): _WEBHOOKS for kind in kinds.WEBHOOKS},
    ("batch", "Job"): _WORKLOAD,
    ("batch", "CronJob"): {"spec!": {"jobTemplate!": _WORKLOAD}},
    ("", "Secret"): {"data": dict, "stringData": dict},
    ("", "Service"): {
        "spec!": {"selector": _LABELS, "ports": [{"port!": int, "targetPort": _PORT, "name": str}]}
    },
    ("apiregistration.k8s.io", "APIService"): {"spec!": {"service": _SERVICE_REFERENCE}},
    ("policy", "PodDisruptionBudget"): {"spec!": {"selector": _SELECTOR}},
    ("networking.k8s.io", "NetworkPolicy"): {
        "spec!": {"podSelector": _SELECTOR, "ingress": [{"ports": [{"port": _PORT}]}]}
    },
    (kinds.CERT_MANAGER, "Certificate"): {
        "spec!": {"secretName!": str, "dnsNames": [str], "issuerRef!": {"name!": str}}
    },
    (kinds.MONITORING, "PodMonitor"): {"spec!": {"selector": _SELECTOR}},
    (kinds.MONITORING, "ServiceMonitor"): {
        "spec!": {"selector": _SELECTOR, "endpoints": [{"port": str, "targetPort": _PORT}]}
    },
}
_NAMES = {str: "text", int: "a whole number", list: "a list", dict: "a mapping"}


def checked(document: Document) -> Data:
    """The object's data. Of a known kind it has no nulls, which the API server ignores too."""
    data: Data = document.data
    shape = _SHAPES.get((kinds.group_of(data["apiVersion"]), data["kind"]))
    data = data if shape is None else _without_nulls(data)
    for part in (_METADATA, shape or {}):
        for problem in _problems(data, part, ""):
            raise Error(
                f"{document.where}: in this {data['kind']}, {problem}",
                "Correct it. If this is a kustomize patch, use the folder of its kustomization.",
            )
    return data


def _without_nulls(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_nulls(value) for key, value in data.items() if value is not None}
    return [_without_nulls(item) for item in data] if isinstance(data, list) else data


def _problems(value: object, shape: Shape, path: str) -> Iterator[str]:
    expected = type(shape) if isinstance(shape, list | dict) else shape
    allowed = expected if isinstance(expected, tuple) else (expected,)
    if type(value) not in allowed:
        wanted = " or ".join(_NAMES[each] for each in allowed)
        yield f"{path[1:]} has the wrong type; it must be {wanted}"
    elif isinstance(shape, list) and isinstance(value, list):
        for number, item in enumerate(value):
            yield from _problems(item, shape[0], f"{path}[{number}]")
    elif isinstance(shape, dict) and isinstance(value, dict):
        fields = dict.fromkeys(value, shape["*"]) if "*" in shape else shape
        for field, inner in fields.items():
            name = field.removesuffix("!")
            if field != name and value.get(name) in (None, []):
                yield f"{path}.{name} is missing"[1:]
            elif value.get(name) is not None:
                yield from _problems(value[name], inner, f"{path}.{name}")
