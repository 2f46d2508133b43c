"""What each string in an object is, going by the field that it stands in."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from crdscaffold.manifests.reader import Data

# A field that names an object, and the kind that it names.
_FIELDS = {
    "claimName": "PersistentVolumeClaim",
    "configMapName": "ConfigMap",
    "ingressClassName": "IngressClass",
    "kubernetes.io/service-account.name": "ServiceAccount",
    "policyName": "ValidatingAdmissionPolicy",
    "priorityClassName": "PriorityClass",
    "runtimeClassName": "RuntimeClass",
    "secretName": "Secret",
    "serviceAccountName": "ServiceAccount",
    "serviceName": "Service",
    "storageClassName": "StorageClass",
    "subdomain": "Service",
}
# A field whose `name` does, by its last word.
_PARENTS = {"configmap": "ConfigMap", "secret": "Secret", "service": "Service", "issuer": "Issuer"}
# Prometheus and others give a key of a Secret under these, with no word of the kind.
_SECRET_KEYS = ("credentials", "username", "password", "keySecret")
# These hold words that only happen to equal a name: a label, a container's name, a path.
_WORDS = {
    *("apiGroup", "apiGroups", "apiVersion", "containerName", "key", "kind", "mountPath", "name"),
    *("path", "port", "resources", "subPath", "targetPort", "verbs", "workingDir"),
    "kubectl.kubernetes.io/default-container",
}
_LABEL_FIELDS = ("labels", "selector", "matchexpressions")


class Place(NamedTuple):
    """name: of an object. namespace: one or several. text: may mention either. word: neither."""

    holds: Literal["name", "namespace", "image", "text", "word"]
    # The fields that lead here.
    path: tuple[str, ...]
    # The mapping that the field is in.
    parent: Data
    # Where an object that is named here is looked for. None: the operator's own namespace.
    namespace: str | None
    # For a name: the kinds that it may be of, in the singular or as a role's rule has them.
    kinds: tuple[str, ...] = ()

    @property
    def hint(self) -> str:
        """What the text is about: its variable's name, or else its field's."""
        field = self.path[-1] if self.path else ""
        return str(self.parent.get("name", field)) if field == "value" else field


def rewrite(data: Any, change: Callable[[str, Place], str], namespace: str | None = None) -> Any:
    """A copy with each string changed. Keys stay."""

    def visit(node: Any, place: Place) -> Any:
        if isinstance(node, str):
            return change(node, place)
        if isinstance(node, list):
            is_command = place.path[-1:] == ("command",)
            return [
                # A program is often named as its Deployment is.
                item if is_command and number == 0 and isinstance(item, str) else visit(item, place)
                for number, item in enumerate(node)
            ]
        if isinstance(node, dict):
            return {key: visit(value, _place(key, node, place)) for key, value in node.items()}
        return node

    return visit(data, Place("text", (), {}, namespace))


def strings(data: Any, namespace: str | None = None) -> list[tuple[str, Place]]:
    collected = []

    def collect(text: str, place: Place) -> str:
        collected.append((text, place))
        return text

    rewrite(data, collect, namespace)
    return collected


def _place(field: str, parent: Data, outer: Place) -> Place:
    given = parent.get("namespace")
    place = Place(
        "text", (*outer.path, field), parent, given if isinstance(given, str) else outer.namespace
    )
    if _holds_namespaces(field, parent, outer):
        return place._replace(holds="namespace")
    if any(step.lower().endswith(_LABEL_FIELDS) for step in place.path):
        return place._replace(holds="word")
    if outer.path == ("data",):
        return place
    if kinds := _kinds_named(field, parent, outer.hint):
        return place._replace(holds="name", kinds=kinds)
    if field == "image":
        return place._replace(holds="image")
    is_loose_name = field == "name" and (outer.hint.endswith("Ref") or "kind" in parent)
    return place._replace(holds="word") if field in _WORDS and not is_loose_name else place


def _holds_namespaces(field: str, parent: Data, outer: Place) -> bool:
    # A variable or a selector's term says in one field what the other one holds.
    about = str(parent.get({"value": "name", "values": "key"}.get(field, ""), field))
    if "namespaceSelector" in outer.path and about.endswith(("name", "matchNames")):
        return True
    return about.lower().endswith(("namespace", "namespaces"))


def _kinds_named(field: str, parent: Data, outer_field: str) -> tuple[str, ...]:
    if field in _FIELDS:
        return (_FIELDS[field],)
    if field == "resourceNames" and isinstance(parent.get("resources"), list):
        return tuple(str(resource).partition("/")[0] for resource in parent["resources"])
    if field != "name" or parent.get("kind") in ("User", "Group"):
        return ()
    if isinstance(parent.get("kind"), str):
        return (parent["kind"],)
    if outer_field in _SECRET_KEYS and "key" in parent:
        return ("Secret",)
    word = outer_field.lower().removesuffix("s").removesuffix("ref").removesuffix("key")
    return tuple(kind for ending, kind in _PARENTS.items() if word.endswith(ending))
