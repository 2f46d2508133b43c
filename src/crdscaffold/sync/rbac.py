"""The roles in rbac_source, as the entries of files/rbac.yaml."""

from pathlib import Path
from typing import NamedTuple

from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import shapes
from crdscaffold.manifests.kinds import BINDINGS, ROLES
from crdscaffold.manifests.metadata import name_of, own_metadata
from crdscaffold.manifests.reader import Data, Document

# The namespaces that stand for "wherever the operator runs". Any other is meant.
PLACEHOLDERS = (None, "system", "placeholder")
# Rights that mean nothing within a namespace.
_CLUSTER_ONLY = {"tokenreviews", "subjectaccessreviews"}


class Roles(NamedTuple):
    entries: list[Data]
    notes: list[str]


class _Grant(NamedTuple):
    """A binding to the manager's account."""

    binding: Document
    account_name: str
    account_namespace: str | None


def roles(documents: list[Document], source: Path, chart: str) -> Roles:
    documents = [document._replace(data=shapes.checked(document)) for document in documents]
    defined = [document for document in documents if document.data["kind"] in ROLES]
    if not defined:
        raise Error(
            f"{show(source)}: no ClusterRole or Role found",
            "Run `make manifests`, or set rbac_source to an empty string.",
        )
    bindings = [document for document in documents if document.data["kind"] in BINDINGS]
    grants = _grants(bindings)
    home = {*PLACEHOLDERS, chart, f"{chart}-system"}
    home |= {grant.account_namespace for grant in grants.values()}

    entries: dict[tuple[str, str, str], Data] = {}
    for document in defined:
        kind, name = document.data["kind"], name_of(document)
        entry = {**heading(document), **rules_of(document.data)}
        entry |= _place(document, home) if kind == "Role" else {}
        # A source with bindings says who gets what: its editor roles are not the manager's.
        grant = grants.get((kind, name))
        if grant or not bindings:
            binding_kind = grant.binding.data["kind"] if grant else f"{kind}Binding"
            binding_name = name + ("binding" if name.endswith("-role") else "-binding")
            entry["bindings"] = [{"kind": binding_kind, "name": binding_name}]
            entry |= {"watched": True} if kind == "ClusterRole" and is_watched(entry) else {}
        if entries.setdefault((kind, name, entry.get("namespace", "")), entry) != entry:
            raise Error(f"{document.where}: a second, different {kind} {name}", "Remove one.")
    for kind, name in grants.keys() - {key[:2] for key in entries}:
        binding = grants[kind, name].binding
        place = _place(binding, home) if binding.data["kind"] == "RoleBinding" else {}
        entries[kind, name, ""] = external_role(kind, name, [heading(binding) | place], place)
    carried = [grant.binding for grant in grants.values()]
    notes = [left_out(binding) for binding in bindings if binding not in carried]
    return Roles([entries[key] for key in sorted(entries)], notes)


def heading(document: Document) -> Data:
    """An entry's kind, name, labels and annotations."""
    labels, annotations = own_metadata(document)
    fields = {"name": name_of(document), "labels": labels, "annotations": annotations}
    return {"kind": document.data["kind"], **{key: value for key, value in fields.items() if value}}


def left_out(document: Document) -> str:
    return (
        f"{document.where}: sync leaves out the {document.data['kind']} {name_of(document)}. "
        "A chart that follows a kustomization has it: make chart-import"
    )


def rules_of(role: Data) -> Data:
    """An aggregated role's rules belong to the cluster; stating them makes Helm 4 conflict."""
    if role.get("aggregationRule"):
        return {"aggregationRule": role["aggregationRule"]}
    return {"rules": role.get("rules", [])}


def is_watched(role: Data) -> bool:
    """A ClusterRole has rights that can be bound in single namespaces."""
    resources = {name for rule in role.get("rules", []) for name in rule.get("resources", [])}
    return "aggregationRule" in role or bool(resources - _CLUSTER_ONLY)


def external_role(kind: str, name: str, bindings: list[Data], place: Data) -> Data:
    """A role that the source only binds. Those named `system:` are of no use in a namespace."""
    entry = {"kind": kind, "name": name, "external": True, "bindings": bindings}
    if kind == "Role":
        return entry | place
    return entry if name.startswith("system:") else entry | {"watched": True}


def _place(document: Document, home: set[str | None]) -> Data:
    namespace = document.data["metadata"].get("namespace")
    return {} if namespace in home else {"namespace": namespace}


def _grants(bindings: list[Document]) -> dict[tuple[str, str], _Grant]:
    """By the kind and name of the role."""
    grants: dict[tuple[str, str], _Grant] = {}
    for binding in bindings:
        for subject in binding.data.get("subjects", []):
            if subject["kind"] != "ServiceAccount":
                continue
            grant = _Grant(binding, subject["name"], subject.get("namespace"))
            first = next(iter(grants.values()), grant).account_name
            if grant.account_name != first:
                raise Error(
                    f"{binding.where}: roles go to two ServiceAccounts, {first} and "
                    f"{grant.account_name}",
                    "Point rbac_source at the manager's roles, or have the whole chart follow a "
                    "kustomization: make chart-import",
                )
            grants[binding.data["roleRef"]["kind"], binding.data["roleRef"]["name"]] = grant
    return grants
