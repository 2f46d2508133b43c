"""The rules for what a CRD has outside its schemas: names, versions, subresources and storage."""

from collections.abc import Iterator

from crdscaffold.compat import rules
from crdscaffold.compat.finding import Change
from crdscaffold.compat.keywords import PRESERVE
from crdscaffold.manifests.crd import Crd, portable
from crdscaffold.manifests.reader import Data, dig

_VERSION_FIELDS = {"name", "served", "storage", "schema", "subresources", "selectableFields"}
_COSMETIC = {"additionalPrinterColumns", "deprecated", "deprecationWarning"}

# A change, with its version and path.
_Fact = tuple[str | None, str, Change]


def changes(old: Crd, new: Crd, was: Data, now: Data) -> Iterator[_Fact]:
    """`was` and `now` are their specs."""
    yield from _identity(was, now)
    yield from _versions(
        *({each["name"]: each for each in spec["versions"]} for spec in (was, now))
    )
    yield from _storage(old, new)


def _identity(old: Data, new: Data) -> Iterator[_Fact]:
    if old["scope"] != new["scope"]:
        message = (
            f"The scope went from {old['scope']} to {new['scope']}, which the API server refuses "
            "until the CRD is deleted with all its objects."
        )
        yield None, "spec.scope", Change("scope-changed", "breaking", message, detail=new["scope"])
    was, now = (
        {"singular": names["kind"].lower(), "listKind": f"{names['kind']}List", **names}
        for names in (old["names"], new["names"])
    )
    for key in sorted(was.keys() | now.keys()):
        path = f"spec.names.{key}"
        if key in ("shortNames", "categories"):
            if lost := sorted(set(was.get(key) or []) - set(now.get(key) or [])):
                message = f"{', '.join(lost)} left {key}, so commands that use it fail."
                yield None, path, Change("names-changed", "breaking", message, detail=repr(lost))
        elif was.get(key) != now.get(key):
            message = (
                f"The {key} went from {was.get(key)} to {now.get(key)}, so manifests and clients "
                "that use the old one fail."
            )
            yield None, path, Change("names-changed", "breaking", message, detail=str(now.get(key)))
    for key in sorted((old.keys() | new.keys()) - {"scope", "names", "versions", "conversion"}):
        if key == "preserveUnknownFields" and old.get(key) and not new.get(key):
            message = "Unknown fields are no longer kept, so they are pruned from existing objects."
            yield None, f"spec.{key}", Change("preserve-unknown-removed", "breaking", message)
        elif old.get(key) != new.get(key):
            yield None, f"spec.{key}", rules.unknown(key)


def _versions(old: dict[str, Data], new: dict[str, Data]) -> Iterator[_Fact]:
    for name in sorted(new.keys() - old.keys()):
        message = "The version is new; existing objects are unaffected."
        yield name, f"spec.versions[{name}]", Change("version-added", "info", message)
    for name, was in old.items():
        path = f"spec.versions[{name}]"
        if name not in new:
            message = (
                "The version is gone, so its clients fail, and a cluster that ever stored it "
                "refuses the upgrade until its objects are migrated."
            )
            yield name, path, Change("version-removed", "breaking", message)
            continue
        now = new[name]
        if was.get("served") and not now.get("served"):
            message = "The version is no longer served, so manifests and clients that use it fail."
            yield name, f"{path}.served", Change("version-unserved", "breaking", message)
        yield from _subresources(name, was, now)
        for key in sorted((was.keys() | now.keys()) - _VERSION_FIELDS):
            if was.get(key) != now.get(key) and key in _COSMETIC:
                message = f"{key} changed; existing objects are unaffected."
                yield name, f"{path}.{key}", Change("display-changed", "info", message)
            elif was.get(key) != now.get(key):
                yield name, f"{path}.{key}", rules.unknown(key)


def _subresource(key: str, old: Data, new: Data) -> Change | None:
    was, now = (dig(version, "subresources", key) for version in (old, new))
    root = old["schema"]["openAPIV3Schema"]
    if was is not None and now is None:
        message = f"The {key} subresource is gone, so clients that use it on existing objects fail."
        return Change("subresource-removed", "breaking", message)
    if was == now or (key == "scale" and (was or {}).items() <= now.items()):
        return None
    if key == "status" and (dig(root, "properties", "status") or root.get(PRESERVE)):
        message = "The status subresource is new, so a status that comes with an object is dropped."
        return Change("status-subresource-added", "breaking", message)
    message = f"The {key} subresource is new or changed, so clients must write {key} differently."
    return Change("subresource-changed", "warning", message)


def _subresources(name: str, old: Data, new: Data) -> Iterator[_Fact]:
    path = f"spec.versions[{name}]"
    for key in sorted({*(old.get("subresources") or {}), *(new.get("subresources") or {})}):
        if change := _subresource(key, old, new):
            yield name, f"{path}.subresources.{key}", change
    kept = {field["jsonPath"] for field in new.get("selectableFields") or []}
    for field in old.get("selectableFields") or []:
        if field["jsonPath"] not in kept:
            message = (
                f"{field['jsonPath']} is no longer selectable, so lists that select by it fail."
            )
            yield (
                name,
                f"{path}.selectableFields",
                Change("selectable-field-removed", "breaking", message, detail=field["jsonPath"]),
            )


def _storage(old: Crd, new: Crd) -> Iterator[_Fact]:
    if old.storage != new.storage:
        message = (
            f"Storage moved from {old.storage} to {new.storage}; existing objects stay in "
            f"{old.storage} until they are written again."
        )
        yield new.storage, "spec.versions[*].storage", Change("storage-moved", "warning", message)
    if portable(old.conversion) != portable(new.conversion):
        message = (
            "The conversion changed, so existing objects may read differently in other versions."
        )
        yield None, "spec.conversion", Change("conversion-changed", "warning", message)
