"""Finds the values that one chart accepts and a later one refuses."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crdscaffold.compat.finding import Change, Finding
from crdscaffold.compat.keywords import brief
from crdscaffold.manifests import reader
from crdscaffold.manifests.reader import Data
from crdscaffold.values.usage import Keys

# In place of a CRD's name.
VALUES = "values.yaml"

_OF_EACH_TYPE = {
    "string": "a",
    "integer": 1,
    "number": 0.5,
    "boolean": True,
    "object": {},
    "array": [],
}


def compare(old: Path, new: Path) -> list[Finding]:
    """Tries each value that the old chart has, or that its schema spells out, one at a time."""
    old_schema, new_schema = (reader.load(chart / "values.schema.json") for chart in (old, new))
    if not new_schema or old_schema == new_schema:
        return []
    import jsonschema

    files = [old / VALUES, *sorted(old.glob("ci/*-values.y*ml"))]
    probes = [each for path in files for each in _leaves(_values(path), ())]
    probes += _spelled_out(old_schema, ())
    before, after = (jsonschema.Draft7Validator(each) for each in (old_schema, new_schema))

    def refusals(validator: Any, keys: Keys, value: Any) -> list[Any]:
        """Helm fills in the defaults, so what is missing beside the value does not count."""
        for key in reversed(keys):
            value = {key: value}
        return [each for each in validator.iter_errors(value) if each.validator != "required"]

    findings: dict[str, Finding] = {}
    for keys, value in probes:
        if (errors := refusals(after, keys, value)) and not refusals(before, keys, value):
            is_gone = errors[0].validator == "additionalProperties"
            path = "." + ".".join(keys[: len(errors[0].absolute_path) + is_gone])
            findings.setdefault(path, Finding(VALUES, None, path, _change(value, is_gone)))
    return list(findings.values())


def _change(value: Any, is_gone: bool) -> Change:
    if is_gone:
        message = "The value is gone, so an upgrade that sets it is refused."
        return Change("value-removed", "breaking", message)
    message = f"{brief(value)} is no longer accepted, so an upgrade that sets it is refused."
    return Change("value-refused", "breaking", message, detail=brief(value))


def _values(path: Path) -> Data:
    return reader.load(path, last_key_wins=True)


def _leaves(value: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, key))
    elif value is not None and keys:
        yield keys, value


def _spelled_out(schema: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    if not isinstance(schema, dict):
        return
    types = schema.get("type", ["string"] if keys else [])
    usual = [_OF_EACH_TYPE.get(name) for name in ([types] if isinstance(types, str) else types)]
    bounds = [schema.get("minimum"), schema.get("maximum")]
    if keys and not schema.get("properties"):
        choices = schema.get("enum") or [*usual, *bounds]
        yield from ((keys, value) for value in choices if value is not None)
    for key, inner in (schema.get("properties") or {}).items():
        yield from _spelled_out(inner, (*keys, key))
