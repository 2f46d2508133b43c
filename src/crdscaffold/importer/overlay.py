"""Brings newer controller-gen output into a source that was built earlier.

A source that is no kustomization cannot be built again, so the chart follows a snapshot of it.
"""

from crdscaffold import plan
from crdscaffold.importer.objects import Object
from crdscaffold.manifests import kinds, shapes
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.metadata import INJECT_CA, name_of, own_metadata
from crdscaffold.manifests.reader import Data, Document, dig
from crdscaffold.manifests.sources import Manifests
from crdscaffold.manifests.writer import to_yaml
from crdscaffold.sync import rbac, webhooks

_HEADER = f"# {plan.MARK} import: what the chart follows. To change it, import again.\n"
_NO_SCHEMA: Data = {"openAPIV3Schema": {}}


def snapshot(manifests: Manifests, synced: set[str]) -> bytes:
    """Without the data of Secrets, and without the schemas of the CRDs that are `synced`."""
    objects = []
    for name, crd in manifests.crds.items():
        spec = crd.spec()
        if name in synced:
            spec["versions"] = [{"name": crd.storage, "storage": True, "schema": _NO_SCHEMA}]
        objects.append(crd.header(crd.annotations) | {"spec": spec})
    for document in manifests.others:
        data = shapes.checked(document)
        objects.append(_emptied(document._replace(data=data)) if data["kind"] == "Secret" else data)
    return (_HEADER + "".join(f"---\n{to_yaml(each, sort=True)}" for each in objects)).encode()


def _emptied(secret: Document) -> Data:
    """The annotation that `kubectl apply` leaves has the data in it too."""
    labels, annotations = own_metadata(secret)
    metadata = secret.data["metadata"] | {"labels": labels, "annotations": annotations}
    fields = secret.data.keys() & {"data", "stringData"}
    emptied = {field: dict.fromkeys(secret.data[field], "") for field in fields}
    return {**secret.data, **emptied, "metadata": metadata}


def with_crds(built: Manifests, crds: dict[str, Crd]) -> Manifests:
    """Each keeps the labels, annotations and conversion Service that the build gave it."""
    result = {name: crd for name, crd in built.crds.items() if not _is_stub(crd) and not crds}
    for name, crd in crds.items():
        earlier = built.crds.get(name, crd)
        conversion = crd.conversion or earlier.conversion
        if crd.service and earlier.service:
            conversion = crd.conversion_through({"service": earlier.service})
        result[name] = crd._replace(
            labels=earlier.labels | crd.labels,
            annotations=earlier.annotations | crd.annotations | _injection(earlier),
            conversion=conversion,
        )
    return built._replace(crds=result)


def with_generated(built: Manifests, generated: list[Document], manager: Object) -> Manifests:
    """Each role gets its newer rules, and each configuration its newer webhooks."""
    bindings = [each for each in generated if each.data["kind"] in kinds.BINDINGS]
    granted = {dig(binding.data, "roleRef", "name") for binding in bindings}
    others = list(built.others)
    for document in generated:
        kind, name = document.data["kind"], name_of(document)
        if kind not in (*kinds.ROLES, *kinds.WEBHOOKS):
            continue
        # kustomize may have put a prefix before the name. The shortest name has the least of one.
        named = [
            d for d in others if d.data["kind"] == kind and f"-{name_of(d)}".endswith(f"-{name}")
        ]
        earlier = min(named, key=lambda each: len(name_of(each)), default=None)
        if earlier is None and kind in kinds.WEBHOOKS:
            others.append(document)
        elif earlier is None:
            others += _new_role(document, manager, is_granted=name in granted or not bindings)
        elif kind in kinds.ROLES:
            rules = {"rules": shapes.checked(document).get("rules", [])}
            others[others.index(earlier)] = earlier._replace(data=earlier.data | rules)
        else:
            hooks = {"webhooks": _newer_hooks(earlier, document)}
            others[others.index(earlier)] = earlier._replace(data=earlier.data | hooks)
    return built._replace(others=others)


def _new_role(role: Document, manager: Object, *, is_granted: bool) -> list[Document]:
    kind, name = role.data["kind"], name_of(role)
    namespace = dig(role.data, "metadata", "namespace")
    place = {"namespace": manager.namespace if namespace in rbac.PLACEHOLDERS else namespace}
    binding = {
        "apiVersion": role.data["apiVersion"],
        "kind": f"{kind}Binding",
        "metadata": {"name": f"{name}-binding", **place},
        "roleRef": {"kind": kind, "name": name},
        "subjects": [
            {"kind": "ServiceAccount", "name": manager.account, "namespace": manager.namespace}
        ],
    }
    placed = role._replace(data=role.data | {"metadata": role.data["metadata"] | place})
    return [placed, role._replace(data=binding)] if is_granted else [placed]


def _newer_hooks(earlier: Document, newer: Document) -> list[Data]:
    """They call the Service that the earlier ones did, and keep what a patch added."""
    by_name = {hook["name"]: hook for hook in webhooks.hooks_of(earlier)}
    called = next(filter(None, map(webhooks.service_of, by_name.values())), {})
    address = {key: called[key] for key in ("name", "namespace") if key in called}
    hooks = []
    for hook in webhooks.hooks_of(newer):
        client = dig(by_name, hook["name"], "clientConfig") or {}
        if service := webhooks.service_of(hook):
            hook = hook | {"clientConfig": client | {"service": service | address}}
        hooks.append(by_name.get(hook["name"], {}) | hook)
    return hooks


def _is_stub(crd: Crd) -> bool:
    return bool(crd.spec()["versions"][0]["schema"] == _NO_SCHEMA)


def _injection(crd: Crd) -> dict[str, str]:
    return {key: value for key, value in crd.annotations.items() if key == INJECT_CA}
