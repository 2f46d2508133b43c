"""The objects of a source, in the form that the API server would store."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from crdscaffold.errors import Error
from crdscaffold.manifests import kinds, shapes
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.metadata import MANAGED_BY, name_of, own_metadata
from crdscaffold.manifests.reader import Data, Document, dig

# The field of a spec that picks pods, where that is not a workload's or a Service's `selector`.
POD_SELECTORS = {
    "NetworkPolicy": "podSelector",
    "PodDisruptionBudget": "selector",
    "PodMonitor": "selector",
}


class Key(NamedTuple):
    kind: str
    name: str
    # None for a cluster-wide object, and for one in the operator's own namespace.
    namespace: str | None = None


@dataclass(frozen=True, eq=False)
class Object:
    document: Document
    api_version: str
    kind: str
    name: str
    namespace: str | None
    labels: dict[str, str]
    annotations: dict[str, str]
    finalizers: list[str]
    # Every field but the kind, the metadata and the status.
    body: Data

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def group(self) -> str:
        return kinds.group_of(self.api_version)

    @property
    def spec(self) -> Data:
        spec = self.body.get("spec")
        return spec if isinstance(spec, dict) else {}

    @property
    def template_path(self) -> tuple[str, ...]:
        """Where its pod is. Empty if it is no workload."""
        return kinds.POD_TEMPLATES.get(self.kind, ()) if self.group in ("apps", "batch") else ()

    @property
    def template(self) -> Data:
        template: Data = dig(self.body, *self.template_path) if self.template_path else {}
        return template

    @property
    def pod(self) -> Data:
        pod: Data = self.template.get("spec", {})
        return pod

    @property
    def pod_labels(self) -> dict[str, str]:
        return dig(self.template, "metadata", "labels") or {}

    @property
    def containers(self) -> list[Data]:
        return [*self.pod.get("containers", []), *self.pod.get("initContainers", [])]

    @property
    def account(self) -> str:
        return str(self.pod.get("serviceAccountName") or "default")

    @property
    def pod_selector(self) -> dict[str, str]:
        """The labels by which it picks pods."""
        if (self.group, self.kind) == ("", "Service"):
            return self.spec.get("selector") or {}
        if self.template_path or self.kind in POD_SELECTORS:
            labels = dig(self.spec, POD_SELECTORS.get(self.kind, "selector"), "matchLabels")
            return labels if isinstance(labels, dict) else {}
        return {}

    @property
    def has_secret_data(self) -> bool:
        return self.kind == "Secret" and bool(self.body.get("data") or self.body.get("stringData"))

    def is_a(self, group: str, *names: str) -> bool:
        return self.group == group and self.kind in names


def read(document: Document) -> Object:
    name = name_of(document)
    data = shapes.checked(document)
    labels, annotations = own_metadata(document)
    labels.pop(MANAGED_BY, None)
    outer = ("apiVersion", "kind", "metadata", "status")
    result = Object(
        document=document,
        api_version=data["apiVersion"],
        kind=data["kind"],
        name=name,
        namespace=data["metadata"].get("namespace") or None,
        labels=labels,
        annotations=annotations,
        finalizers=data["metadata"].get("finalizers") or [],
        body={field: value for field, value in data.items() if field not in outer},
    )
    _drop_what_the_server_ignores(result)
    return result


def _drop_what_the_server_ignores(fresh: Object) -> None:
    if alias := fresh.pod.pop("serviceAccount", None):
        fresh.pod["serviceAccountName"] = fresh.pod.get("serviceAccountName") or alias
    about_pod = fresh.template.get("metadata", {})
    for field in about_pod.keys() - {"labels", "annotations", "finalizers"}:
        del about_pod[field]
    if fresh.group == kinds.RBAC and fresh.body.get("aggregationRule"):
        fresh.body.pop("rules", None)


class Source:
    """Objects that are installed together, by default into the namespace `home`."""

    def __init__(self, objects: Iterable[Object], crds: dict[str, Crd], home: str) -> None:
        self.crds = crds
        self.home = home
        self._definitions = {(crd.group, crd.kind): crd for crd in crds.values()}
        listed = [each for each in objects if (each.kind, each.name) != ("Namespace", home)]
        self._has_namespaces = any(each.namespace for each in listed)
        # Kubernetes has things of its own there, so not every mention of it is about the operator.
        self.is_home_shared = home.startswith("kube-")
        self._roles = {each.name for each in listed if each.kind == "Role"}
        self.objects = self._distinct(listed)
        self._by_key = {self.key(each): each for each in self.objects}
        self.workloads = [each for each in self.objects if each.template_path]
        self._bindings: dict[Key, list[Object]] = {}
        for binding in self.of_kind(kinds.RBAC, *kinds.BINDINGS):
            self._bindings.setdefault(self.role_key(binding), []).append(binding)

    def of_kind(self, group: str, *names: str) -> list[Object]:
        return [each for each in self.objects if each.is_a(group, *names)]

    def get(self, key: Key) -> Object | None:
        return self._by_key.get(key)

    def key(self, member: Object) -> Key:
        is_borrowed = (
            member.is_a(kinds.RBAC, "RoleBinding") and member.body["roleRef"]["kind"] == "Role"
        )
        if (
            self.is_home_shared
            and is_borrowed
            and member.body["roleRef"]["name"] not in self._roles
        ):
            # It has to stay with that Role.
            return Key(member.kind, member.name, member.namespace or self.home)
        place = None if self.is_cluster_wide(member) else self.away(member.namespace)
        return Key(member.kind, member.name, place)

    def away(self, namespace: str | None) -> str | None:
        """A namespace as a Key has it."""
        return None if namespace == self.home else namespace

    def crd_of(self, member: Object) -> Crd | None:
        return self._definitions.get((member.group, member.kind))

    def is_cluster_wide(self, member: Object) -> bool:
        if crd := self.crd_of(member):
            return crd.scope == "Cluster"
        if member.kind in kinds.CLUSTER_WIDE:
            return True
        # Of an unknown kind, all that can be seen is that it was given no namespace.
        is_known = member.group in kinds.WELL_KNOWN
        if is_known or member.namespace or not kinds.is_custom(member.group):
            return False
        return self._has_namespaces or member.kind.startswith("Cluster")

    def is_home(self, member: Object) -> bool:
        """It follows the release's namespace."""
        return self.key(member).namespace is None and not self.is_cluster_wide(member)

    def role_key(self, binding: Object) -> Key:
        kind, name = binding.body["roleRef"]["kind"], binding.body["roleRef"]["name"]
        return Key(kind, name, self.key(binding).namespace if kind == "Role" else None)

    def bindings(self) -> dict[Key, list[Object]]:
        """By the role that they grant."""
        return self._bindings

    def accounts_of(self, binding: Object) -> list[Key]:
        return [
            Key(
                subject["kind"],
                subject["name"],
                self.away(subject.get("namespace", binding.namespace)),
            )
            for subject in binding.body.get("subjects", [])
            if subject["kind"] == "ServiceAccount"
        ]

    def rules_of(self, workload: Object) -> list[Data]:
        account = Key("ServiceAccount", workload.account, self.away(workload.namespace))
        held = [
            self.get(role)
            for role, bindings in self._bindings.items()
            if any(account in self.accounts_of(binding) for binding in bindings)
        ]
        return [rule for role in held if role for rule in role.body.get("rules", [])]

    def selected_by(self, picker: Object) -> list[Object]:
        """The workloads whose pods a Service, a policy or the like picks by their labels."""
        wanted = picker.pod_selector.items()
        return [
            workload
            for workload in (self.workloads if wanted else [])
            if wanted <= workload.pod_labels.items()
            and self.away(workload.namespace) == self.away(picker.namespace)
        ]

    def monitored_by(self, monitor: Object) -> list[Object]:
        """The Services that a ServiceMonitor picks by their labels."""
        wanted = dig(monitor.spec, "selector", "matchLabels")
        if not wanted or not monitor.is_a(kinds.MONITORING, "ServiceMonitor"):
            return []
        return [
            each for each in self.of_kind("", "Service") if wanted.items() <= each.labels.items()
        ]

    def _distinct(self, objects: list[Object]) -> list[Object]:
        seen: dict[tuple[str, Key], Object] = {}
        for each in objects:
            first = seen.setdefault((each.group, self.key(each)), each)
            if first.document.data != each.document.data:
                raise Error(
                    f"{each.document.where}: {each} is defined differently in "
                    f"{first.document.where}",
                    "Remove one. If it is a kustomize patch, use the folder of its kustomization.",
                )
        return list(seen.values())
