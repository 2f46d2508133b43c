"""What the API server does with a value under a schema: prune, default and validate it."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

from crdscaffold.compat.keywords import (
    COMBINATORS,
    EMBEDDED,
    KINDS,
    OBJECT_FIELDS,
    PRESERVE,
    VALIDATIONS,
    flattened,
    kinds,
)
from crdscaffold.manifests.reader import Data

# It fits none of the formats that the API server checks.
MISFIT = "?!"
_FITTING = {
    "byte": "YQ==",
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "duration": "1s",
    "ipv4": "192.0.2.1",
    "ipv6": "::1",
    "cidr": "192.0.2.0/24",
    "hostname": "example.com",
    "uri": "https://example.com",
    "email": "a@example.com",
    "password": "a",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_UNITS: dict[type, str] = {str: "Length", list: "Items", dict: "Properties"}


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def relates_fields(schema: Data) -> bool:
    return any(key in schema for key in (VALIDATIONS, "minProperties", *COMBINATORS))


def field_schema(schema: Data, name: str) -> Data | None:
    inner = (schema.get("properties") or {}).get(name, schema.get("additionalProperties"))
    return inner if isinstance(inner, dict) else {} if inner else None


def pruned(schema: Data, value: Any) -> Any:
    if isinstance(value, list) and "items" in schema:
        return [pruned(schema["items"], item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        inner = field_schema(schema, name)
        if (inner is None and schema.get(PRESERVE)) or (
            schema.get(EMBEDDED) and name in OBJECT_FIELDS
        ):
            kept[name] = item
        elif inner is not None and (item is not None or inner.get("nullable")):
            kept[name] = pruned(inner, item)
    return kept


def defaulted(schema: Data, value: Any) -> Any:
    if isinstance(value, list):
        return [defaulted(schema.get("items") or {}, item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = schema.get("properties") or {}
    whole = {name: field["default"] for name, field in fields.items() if "default" in field} | value
    return {name: defaulted(field_schema(schema, name) or {}, item) for name, item in whole.items()}


def accepts(schema: Data, value: Any) -> bool | None:
    """Of a value as it is sent, on create. None: only the API server can tell."""
    return _is_valid(schema, defaulted(schema, pruned(schema, value)))


def is_within_limits(schema: Data, value: Any) -> bool:
    """Of a scalar's bounds, and of the size of a string or a list."""
    if type(value) in (int, float):
        low, high = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
        excluded = [low] * bool(schema.get("exclusiveMinimum")) + [high] * bool(
            schema.get("exclusiveMaximum")
        )
        return bool(low <= value <= high) and value not in excluded
    return not isinstance(value, str | list) or _has_size(schema, value)


def fitting_strings(schema: Data, sizes: list[int]) -> Iterator[str]:
    yield _FITTING.get(schema.get("format", ""), MISFIT)
    if "pattern" in schema:
        from crdscaffold.compat import patterns

        for size in sizes:
            found = patterns.search(schema | {"minLength": size}).example
            yield from [] if found is None else [found]


def _has_size(schema: Data, value: Any) -> bool:
    unit = _UNITS[type(value)]
    return bool(schema.get(f"min{unit}", 0) <= len(value) <= schema.get(f"max{unit}", math.inf))


def _is_valid(schema: Data, value: Any) -> bool | None:
    schema = flattened(schema)
    if value is None:
        return None if "enum" in schema else bool(schema.get("nullable"))
    return _every(_checks(schema, value))


def _every(results: Iterable[bool | None]) -> bool | None:
    verdict: bool | None = True
    for result in results:
        if result is False:
            return False
        verdict = verdict and result
    return verdict


def _checks(schema: Data, value: Any) -> Iterator[bool | None]:
    yield KINDS[type(value)] in kinds(schema) or (
        None if type(value) is float and value == int(value) else False
    )
    yield is_within_limits(schema, value)
    yield "enum" not in schema or canonical(value) in map(canonical, schema["enum"])
    if isinstance(value, str):
        yield from _string_checks(schema, value)
    elif isinstance(value, list):
        keys = schema.get("x-kubernetes-list-map-keys")
        marks = [[v.get(key) for key in keys] if keys and type(v) is dict else v for v in value]
        is_atomic = schema.get("x-kubernetes-list-type", "atomic") == "atomic"
        yield is_atomic or len(set(map(canonical, marks))) == len(marks)
        yield from (_is_valid(schema.get("items") or {}, item) for item in value)
    elif isinstance(value, dict):
        yield _has_size(schema, value) and value.keys() >= set(schema.get("required") or [])
        if schema.get(EMBEDDED):
            yield {"apiVersion", "kind"} <= value.keys()
            yield (value["apiVersion"], value["kind"]) != ("", "") and (
                True if _names_a_kind(value) else None
            )
        inner = ((field_schema(schema, name), item) for name, item in value.items())
        yield from (_is_valid(each, item) for each, item in inner if each is not None)
    elif not isinstance(value, bool):
        yield abs(value) < 2**31 or None
        step = schema.get("multipleOf")
        yield not step or (value % step == 0 if type(step) is type(value) is int else None)
    yield from _combinator_checks(schema, value)
    if schema.get(VALIDATIONS):
        yield from _rule_checks(schema[VALIDATIONS], value)


def _names_a_kind(value: Data) -> bool:
    return all(
        isinstance(value[key], str) and value[key].replace("/", "").replace(".", "").isalnum()
        for key in ("apiVersion", "kind")
    )


def _string_checks(schema: Data, text: str) -> Iterator[bool | None]:
    if (form := schema.get("format")) and text != _FITTING.get(form):
        yield False if text == MISFIT and form in _FITTING.keys() - {"password"} else None
    if "pattern" in schema:
        from crdscaffold.compat import patterns

        yield patterns.matches(schema["pattern"], text)


def _combinator_checks(schema: Data, value: Any) -> Iterator[bool | None]:
    for keyword in schema.keys() & COMBINATORS:
        members = [schema[keyword]] if keyword == "not" else schema[keyword]
        results = [_is_valid(member, value) for member in members]
        wanted = {"not": [0], "oneOf": [1], "allOf": [len(members)]}
        passing = wanted.get(keyword) or range(1, len(members) + 1)
        yield None if None in results else results.count(True) in passing


def _rule_checks(entries: list[Data], value: Any) -> Iterator[bool | None]:
    from crdscaffold.compat.cel import engine, parser

    for entry in entries:
        if "oldSelf" in entry["rule"]:
            yield None if entry.get("optionalOldSelf") else True
        else:
            conditions = parser.conditions(entry["rule"])
            yield from (engine.program(each).holds({"self": value}) for each in conditions)
