"""Walks two sets of CRDs side by side."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from crdscaffold.compat import embedded, outline, rules
from crdscaffold.compat.finding import ITEMS, VALUES, BadRule, Change, Finding, Steps, path_of
from crdscaffold.compat.keywords import (
    EMBEDDED,
    OBJECT_FIELDS,
    PRESERVE,
    VALIDATIONS,
    brief,
    flattened,
    kinds,
)
from crdscaffold.errors import Error
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.reader import Data, dig

_ANYTHING = {PRESERVE: True}
# What the API server demands of every name.
_NAME = {"type": "string", "minLength": 1, "maxLength": 253}
_NAME_PATTERN = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
_PRUNING = ("field-removed", "preserve-unknown-removed", "additional-properties-removed")


class _Found(NamedTuple):
    steps: Steps
    change: Change
    # The description of what changed, and the type of Kubernetes that it is in, with its path.
    likeness: str
    inside: tuple[str, str] | None


def compare(old: dict[str, Crd], new: dict[str, Crd]) -> list[Finding]:
    findings = []
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            message = "The CRD is gone, so nothing serves or looks after its existing objects."
            findings.append(Finding(name, None, ".", Change("crd-removed", "breaking", message)))
            continue
        try:
            findings += _crd(old.get(name), new[name])
        except BadRule as problem:
            rule, fault = problem.args
            raise Error(
                f"{new[name].where}: {name} has the rule {brief(rule)}, which is not CEL: {fault}",
                "Correct it, or the API server refuses the CRD.",
            ) from None
        except (TypeError, AttributeError, KeyError, ValueError) as problem:
            raise Error(
                f"{new[name].where} or {old.get(name, new[name]).where}: {name} has a schema "
                f"keyword with a value of the wrong type ({problem})",
                "`kubectl apply --dry-run=server` on the file shows which.",
            ) from None
    return findings


def _crd(old: Crd | None, new: Crd) -> Iterator[Finding]:
    if old is None:
        _require_valid_rules(new.spec())
        message = "The CRD is new; existing objects are unaffected."
        yield Finding(new.name, None, ".", Change("crd-added", "info", message))
        return
    if (old.digest, old.body_json) == (new.digest, new.body_json):
        return
    was, now = old.spec(), new.spec()
    before, after = ({v["name"]: v for v in spec["versions"]} for spec in (was, now))
    for version, path, change in outline.changes(old, new, was, now):
        yield Finding(new.name, version, path, change)
    for name in after.keys() - before.keys():
        _require_valid_rules(after[name])
    for name, version_data in before.items():
        if name in after and (version_data.get("served") or version_data.get("storage")):
            for finding in _between(new.name, name, version_data, after[name]):
                yield _milder_in_status(finding)
    if not new.conversion:
        yield from _without_conversion(old, new, before, after)


def _between(crd: str, version: str, old: Data, new: Data) -> Iterator[Finding]:
    schemas = _roots(old, new)
    for steps, change, likeness, inside in _node(*schemas, (), None):
        path = path_of((*steps, change.field) if change.field else steps)
        yield Finding(crd, version, path, change, steps, likeness, schemas, inside)


def _roots(*versions: Data) -> tuple[Data, Data]:
    """With what the API server asks of a name, so that a limit on it is judged like any other."""
    old, new = (version["schema"]["openAPIV3Schema"] for version in versions)
    own = [dig(root, "properties", "metadata", "properties") or {} for root in (old, new)]
    reads_name = any("metadata" in str(root.get(VALIDATIONS)) for root in (old, new))
    name = _NAME | ({"pattern": _NAME_PATTERN} if any(own) or reads_name else {})
    roots = []
    for root, declared in zip((old, new), own, strict=True):
        fields = {"generateName": {"type": "string"} | declared.get("generateName", {})}
        fields["name"] = name | declared.get("name", {})
        metadata = {"type": "object", "properties": fields, "required": ["name"]}
        properties = (root.get("properties") or {}) | {"metadata": metadata}
        required = [
            *(each for each in root.get("required") or [] if each not in OBJECT_FIELDS),
            "metadata",
        ]
        roots.append(root | {"properties": properties, "required": required})
    return roots[0], roots[1]


def _milder_in_status(finding: Finding) -> Finding:
    """Only the operator writes there, and it comes with the CRD."""
    is_in_status = f"{finding.path}.".startswith(".status.")
    if is_in_status and finding.change.severity == "breaking":
        return finding._replace(change=finding.change._replace(severity="warning"))
    return finding


def _node(old: Data, new: Data, steps: Steps, inside: tuple[str, str] | None) -> Iterator[_Found]:
    if old == new:
        return
    if not kinds(old) & kinds(new):
        likeness = str(old.get("description", ""))
        yield from (_Found(steps, change, likeness, inside) for change in rules.retyped(old, new))
        return
    old, new = flattened(old), flattened(new)
    was, now = old.get("properties") or {}, new.get("properties") or {}
    if inside is None and len(was) > 2 and steps[1:] and (name := embedded.type_of(old)):
        inside = name, path_of(steps)
    found = list(rules.changes(old, new))
    is_resource = not steps or new.get(EMBEDDED)
    old_values, new_values = _values(old), _values(new)
    for name, field in was.items():
        if (other := now.get(name, new_values)) is not None:
            yield from _node(field, other, (*steps, name), inside)
        elif not (is_resource and name in OBJECT_FIELDS):
            found.append(rules.removed_field(name, new))
    for name in (name for name in now if name not in was):
        if old_values is not None:
            yield from _node(old_values, now[name], (*steps, name), inside)
        elif not ((not steps or old.get(EMBEDDED)) and name in OBJECT_FIELDS):
            _require_valid_rules(now[name])
            found.append(rules.added_field(name, old, now[name]))
    if new_values is not None and (old_values is not None or old.get(PRESERVE)):
        values = _ANYTHING if old_values is None else old_values
        yield from _node(values, new_values, (*steps, VALUES), inside)
    if "array" in kinds(old) and "items" in new:
        yield from _node(old.get("items", _ANYTHING), new["items"], (*steps, ITEMS), inside)
    for change in found:
        subject = was.get(change.field) or now.get(change.field) or {} if change.field else old
        yield _Found(steps, change, str(subject.get("description", "")), inside)


def _values(schema: Data) -> Data | None:
    """The schema of a map's values. `true` admits any value, but keeps no field inside it."""
    values: Any = schema.get("additionalProperties")
    return values if isinstance(values, dict) else {} if values else None


def _require_valid_rules(added: Any) -> None:
    pending = [added]
    while pending:
        node = pending.pop()
        if isinstance(node, dict) and isinstance(node.get(VALIDATIONS), list):
            from crdscaffold.compat import logic

            for entry in node[VALIDATIONS]:
                logic.require_valid(entry["rule"])
        if isinstance(node, dict | list):
            pending += node.values() if isinstance(node, dict) else node


def _without_conversion(
    old: Crd, new: Crd, before: dict[str, Data], after: dict[str, Data]
) -> Iterator[Finding]:
    """The API server then stores an object of any version as it is, less the unknown fields."""

    def differences(name: str, versions: dict[str, Data], storage: str) -> list[Finding]:
        found = _between(new.name, name, versions[name], versions[storage])
        return [each for each in found if each.change.rule != "description-changed"]

    for name in (name for name in new.served if name != new.storage):
        is_as_before = old.storage == new.storage and not old.conversion
        if is_as_before and all(before.get(key) == after[key] for key in (name, new.storage)):
            continue
        now = differences(name, after, new.storage)
        was = [] if old.conversion or name not in before else differences(name, before, old.storage)
        known = {(each.path, each.change.rule) for each in was}
        fresh = [each for each in now if (each.path, each.change.rule) not in known]
        lost_paths = {each.path for each in fresh if each.change.rule in _PRUNING}
        had = _between(new.name, name, before[name], after[new.storage]) if name in before else []
        losses = [each for each in had if each.change.rule in _PRUNING and each.path in lost_paths]
        for each in losses:
            message = (
                f"The storage version {new.storage} lacks this and nothing converts, so it is "
                "dropped from every object that is written."
            )
            change = each.change._replace(
                rule="storage-prunes", message=message, detail=new.storage
            )
            yield _milder_in_status(each._replace(change=change))
        if fresh and not losses:
            message = (
                f"{name} and {new.storage} differ and nothing converts between them, so objects "
                "lose the fields that only one of them has."
            )
            change = Change("versions-differ", "warning", message)
            yield Finding(new.name, name, f"spec.versions[{name}]", change)
