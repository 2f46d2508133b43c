"""The labels and annotations that crdscaffold sets, and those that it leaves behind."""

import re

from crdscaffold.errors import Error
from crdscaffold.manifests.reader import Data, Document, dig

CHART = "crdscaffold/chart"
REVISION = "crdscaffold/revision"
HASH = "crdscaffold/hash"
ANCESTORS = "crdscaffold/ancestors"
ALLOW = "crdscaffold/allow-downgrade"
ALLOW_GENERATION = "crdscaffold/allow-generation"
KEEP = "helm.sh/resource-policy"
ARGO_OPTIONS = "argocd.argoproj.io/sync-options"
INJECT_CA = "cert-manager.io/inject-ca-from"
RELEASE_NAME = "meta.helm.sh/release-name"
RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
MANAGED_BY = "app.kubernetes.io/managed-by"
GENERATOR = "controller-gen.kubebuilder.io/version"

_LEFTOVERS = {
    CHART,
    REVISION,
    HASH,
    RELEASE_NAME,
    RELEASE_NAMESPACE,
    ALLOW,
    ALLOW_GENERATION,
    ANCESTORS,
    "crdscaffold/held",
    "deployment.kubernetes.io/revision",
    "helm.sh/chart",
    "kubectl.kubernetes.io/last-applied-configuration",
}
_RESOLVED = re.compile(r"[-a-z0-9]+/[-.a-z0-9]+")


def own_metadata(document: Document) -> tuple[dict[str, str], dict[str, str]]:
    """Labels and annotations, without the marks of a server, a release or an earlier sync."""
    labels, annotations = _strings(document, "labels"), _strings(document, "annotations")
    if labels.get(MANAGED_BY) == "Helm":
        del labels[MANAGED_BY]
    if not _RESOLVED.fullmatch(annotations.get(INJECT_CA, "")):
        annotations.pop(INJECT_CA, None)
    return labels, annotations


def name_of(document: Document) -> str:
    name = dig(document.data, "metadata", "name")
    if not isinstance(name, str) or not name or any(char in name for char in "/% \n\t\"'`\\"):
        raise Error(
            f"{document.where}: this {document.data['kind']} has no valid metadata.name",
            "Give it one.",
        )
    return name


def qualified_name(item: Data) -> str:
    """NAMESPACE/NAME, or only the name of a cluster-wide object."""
    return "/".join(filter(None, map(item["metadata"].get, ("namespace", "name"))))


def release_of(metadata: Data) -> str:
    """The Helm release that owns an object, as NAMESPACE/NAME. Empty if none does."""
    marks = metadata.get("annotations") or {}
    return f"{marks.get(RELEASE_NAMESPACE)}/{marks[RELEASE_NAME]}" if RELEASE_NAME in marks else ""


def without_lineage(annotations: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in annotations.items() if not key.startswith("crdscaffold/")}


def revision_of(data: Data) -> int:
    text = str(dig(data, "metadata", "annotations", REVISION))
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else 0


def _strings(document: Document, field: str) -> dict[str, str]:
    given = dig(document.data, "metadata", field) or {}
    if not isinstance(given, dict):
        raise Error(f"{document.where}: metadata.{field} is not a mapping", "Correct it.")
    for key, value in given.items():
        if not isinstance(value, str | None):
            raise Error(
                f"{document.where}: {key} in metadata.{field} is not a string",
                "Put its value in quotes.",
            )
    return {key: given[key] or "" for key in sorted(given) if key not in _LEFTOVERS}
