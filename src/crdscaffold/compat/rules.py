"""Judges one schema node, and holds the rules for its type, fields, lists and default."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from crdscaffold.compat import limits
from crdscaffold.compat.finding import Change, Severity
from crdscaffold.compat.keywords import (
    COMBINATORS,
    COUNTS,
    EMBEDDED,
    INT_OR_STRING,
    KINDS,
    PRESERVE,
    REJECTED,
    VALIDATIONS,
    Rules,
    brief,
    flattened,
    harmless,
    kinds,
    moved_defaults,
    same,
)
from crdscaffold.manifests.reader import Data

RULES = Rules(limits.RULES)

_LOGIC = {VALIDATIONS, *COMBINATORS}
_OF_LIMITS = {keywords for keywords, _ in limits.RULES}
_DOCUMENTATION = ("description", "title", "example", "externalDocs")


def changes(old: Data, new: Data) -> Iterator[Change]:
    """What differs in the node itself, not in the nodes below it. The two share a type."""
    old, new = _plain(old), _plain(new)
    differing = {key for key in old.keys() | new.keys() if not same(old.get(key), new.get(key))}
    for keywords, rule in RULES:
        for change in () if keywords.isdisjoint(differing) else rule(old, new):
            constraint = (
                {key: new[key] for key in keywords & new.keys()} if keywords in _OF_LIMITS else {}
            )
            if change.rule == "newly-required":
                constraint = {"required": [change.field]}
            if change.severity == "breaking" and _was_met(old, new, change, constraint):
                change = harmless(change.rule, "The old schema admitted nothing that this refuses")
            yield change
    is_read = (_LOGIC | set(COUNTS)) & new.keys() and any(moved_defaults(old, new, ()))
    if _LOGIC & differing & new.keys() or is_read:
        from crdscaffold.compat.logic import Logic

        yield from Logic(old, new).changes()
    elif _LOGIC & differing:
        yield harmless("constraint-removed", "A constraint is gone")
    # The walk follows `items`, and whatever else no rule answers for is reported.
    for keyword in sorted(differing - _understood()):
        yield unknown(keyword)


@cache
def _understood() -> set[str]:
    return {"items"}.union(_LOGIC, *(keywords for keywords, _ in RULES))


def unknown(keyword: str) -> Change:
    message = f"{keyword} changed, and no rule can tell what that does to existing objects."
    return Change("unknown-change", "breaking", message, detail=keyword)


def _was_met(old: Data, new: Data, change: Change, constraint: Data) -> bool:
    if change.hits and old.get("enum"):
        # A closed set of values can be tried one by one.
        return not any(map(change.hits, old["enum"] + ([None] if old.get("nullable") else [])))
    if constraint and (_LOGIC & old.keys() or constraint.keys() & COUNTS):
        from crdscaffold.compat.logic import Logic

        return Logic(old, new).implies(constraint)
    return False


def _plain(schema: Data) -> Data:
    """Without what only repeats x-kubernetes-int-or-string, or states a keyword's default."""
    boilerplate = [{"type": "integer"}, {"type": "string"}]
    return {
        key: value
        for key, value in schema.items()
        if not (key == "anyOf" and value == boilerplate)
        and (value is not False or key == "default")
        and (key, value) != ("x-kubernetes-map-type", "granular")
    }


@RULES.on(*_DOCUMENTATION)
def _description(old: Data, new: Data) -> Iterator[Change]:
    yield harmless("description-changed", "The documentation changed")


@RULES.on("type", INT_OR_STRING)
def retyped(old: Data, new: Data) -> Iterator[Change]:
    was, now = (
        "int-or-string" if side.get(INT_OR_STRING) else side.get("type", "any")
        for side in (old, new)
    )
    if lost := kinds(old) - kinds(new):
        yield Change(
            "int-or-string-narrowed" if was == "int-or-string" else "type-changed",
            "breaking",
            f"The type went from {was} to {now}, so objects with the old type here {REJECTED}.",
            lambda value: KINDS.get(type(value)) in lost,
            detail=f"{was} {now}",
        )
    else:
        yield harmless("type-widened", f"The type went from {was} to {now}")


@RULES.on("required", "properties")
def _required(old: Data, new: Data) -> Iterator[Change]:
    was, now = set(old.get("required") or []), set(new.get("required") or [])

    def demands(schema: Data, required: set[str], name: str) -> bool:
        return name in required and "default" not in (schema.get("properties") or {}).get(name, {})

    for name in sorted(now):
        if demands(new, now, name) and not demands(old, was, name):
            yield Change(
                "newly-required",
                "breaking",
                f"The field is now required with no default, so objects without it {REJECTED}.",
                lambda value, name=name: isinstance(value, dict) and name not in value,  # type: ignore[misc]
                name,
            )
    for name in sorted((was - now) & (new.get("properties") or {}).keys()):
        yield harmless("now-optional", "The field is now optional")._replace(field=name)


@RULES.on("properties")
def _null_kept(old: Data, new: Data) -> Iterator[Change]:
    """A null used to be dropped or defaulted before any constraint saw it."""
    before = old.get("properties") or {}
    for name, field in (new.get("properties") or {}).items():
        if field.get("nullable") and name in before and not before[name].get("nullable"):
            counts = "maxProperties" in new or any(
                repr(name) in str(new.get(k)) for k in COMBINATORS
            )
            if counts or "enum" in flattened(field) or ("default" in field and VALIDATIONS in new):
                message = "A null is kept now, so a manifest with one may fail the other limits."
                yield Change("null-kept", "breaking", message, field=name)


@RULES.on("nullable")
def _nullable(old: Data, new: Data) -> Iterator[Change]:
    if new.get("nullable"):
        yield harmless("now-nullable", "The value may now be null")
    else:
        message = "The value may no longer be null, so a stored null is dropped or defaulted."
        yield Change("nullable-removed", "breaking", message, lambda value: value is None)


@RULES.on(PRESERVE, "additionalProperties")
def _extra_fields(old: Data, new: Data) -> Iterator[Change]:
    known = (new.get("properties") or {}).keys()

    def has_others(value: Any) -> bool:
        if isinstance(value, list):
            return any(isinstance(item, dict) for item in value)
        return isinstance(value, dict) and bool(value.keys() - known)

    holds_fields = bool({"object", "array"} & kinds(old) & kinds(new))
    takes_any = new.get("additionalProperties") not in (None, False)
    if new.get(PRESERVE) or takes_any or not holds_fields:
        if new.get(PRESERVE) and not old.get(PRESERVE):
            yield harmless("unknown-fields-kept", "Unknown fields are now kept")
    elif old.get(PRESERVE):
        message = "Unknown fields are no longer kept, so they are pruned from existing objects."
        yield Change("preserve-unknown-removed", "breaking", message, has_others)
    elif "additionalProperties" in old:
        message = "The map takes no free keys any more, so they are pruned from existing objects."
        yield Change("additional-properties-removed", "breaking", message, has_others)


@RULES.on("x-kubernetes-list-type", "x-kubernetes-list-map-keys")
def _list_type(old: Data, new: Data) -> Iterator[Change]:
    was, now = (side.get("x-kubernetes-list-type", "atomic") for side in (old, new))
    old_keys, keys = (sorted(side.get("x-kubernetes-list-map-keys") or []) for side in (old, new))

    def repeats(value: Any) -> bool:
        if not isinstance(value, list) or now == "atomic":
            return False
        marks = [[v.get(key) for key in keys] if keys and type(v) is dict else v for v in value]
        return len({json.dumps(mark, sort_keys=True) for mark in marks}) < len(marks)

    effect = f"objects with repeated entries {REJECTED}"
    is_looser = was != "atomic" and (
        now == "atomic" or (was == "map" and (not keys or {*keys} > {*old_keys}))
    )
    severity: Severity = "warning" if is_looser else "breaking"
    if is_looser:
        effect = "objects stay valid, but server-side apply merges it otherwise"
    if was != now:
        message = f"The list type went from {was} to {now}, so {effect}."
        yield Change("list-type-changed", severity, message, repeats, detail=f"{now} {keys}")
    elif old_keys != keys:
        message = f"The list's keys went from {brief(old_keys)} to {brief(keys)}, so {effect}."
        yield Change("list-map-keys-changed", severity, message, repeats, detail=repr(keys))
    else:
        yield harmless("list-type-stated", "The list behaves as it did")


@RULES.on("x-kubernetes-map-type")
def _map_type(old: Data, new: Data) -> Iterator[Change]:
    now = new.get("x-kubernetes-map-type", "granular")
    message = (
        f"The map is now {now}: objects stay valid, but server-side apply merges it otherwise."
    )
    yield Change("map-type-changed", "warning", message)


@RULES.on("default")
def _default(old: Data, new: Data) -> Iterator[Change]:
    was, now = brief(old.get("default")), brief(new.get("default"))
    if "default" not in old:
        message = f"The default {now} is new, so existing objects without the field gain it."
        yield Change("default-added", "warning", message)
    elif "default" not in new:
        message = f"The default {was} is gone, so objects applied without the field get no value."
        yield Change("default-removed", "warning", message)
    else:
        message = f"The default went from {was} to {now}, which objects without the field now get."
        yield Change("default-changed", "warning", message)


@RULES.on(EMBEDDED)
def _embedded(old: Data, new: Data) -> Iterator[Change]:
    fields = new.get("properties") or {}
    if new.get(EMBEDDED):
        message = (
            f"It is an embedded resource now, so objects without a valid kind in it {REJECTED}."
        )
        yield Change("embedded-resource-added", "breaking", message)
    elif new.get(PRESERVE) and "metadata" not in fields:
        yield harmless("embedded-resource-removed", "It need not be a resource any more")
    else:
        message = "It is no embedded resource any more, so its kind and metadata may be pruned."
        yield Change("embedded-resource-removed", "breaking", message)


def removed_field(name: str, parent: Data) -> Change:
    if parent.get(PRESERVE):
        message = "The field left the schema; its parent keeps unknown fields, so values stay."
        return Change("field-unchecked", "warning", message, field=name)
    return Change(
        "field-removed",
        "breaking",
        "The field is gone, so its value is pruned from existing objects.",
        lambda value: isinstance(value, dict) and name in value,
        name,
    )


def added_field(name: str, old_parent: Data, schema: Data) -> Change:
    if old_parent.get(PRESERVE) and schema.keys() - {
        PRESERVE,
        "nullable",
        "default",
        *_DOCUMENTATION,
    }:
        message = (
            "The field was free-form, so a value that does not fit it now is refused or pruned."
        )
        return Change(
            "field-declared",
            "breaking",
            message,
            lambda value: isinstance(value, dict) and name in value,
            name,
        )
    return harmless("field-added", "The field is new")._replace(field=name)
