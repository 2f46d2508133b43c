"""What the rules share: how they register, and how they speak of a schema."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from crdscaffold.compat.finding import ITEMS, VALUES, Change, Steps
from crdscaffold.manifests.reader import Data

PRESERVE = "x-kubernetes-preserve-unknown-fields"
INT_OR_STRING = "x-kubernetes-int-or-string"
EMBEDDED = "x-kubernetes-embedded-resource"
VALIDATIONS = "x-kubernetes-validations"
COMBINATORS = ("allOf", "anyOf", "oneOf", "not")
# The API server keeps these in every resource, whatever the schema says.
OBJECT_FIELDS = ("apiVersion", "kind", "metadata")
COUNTS = ("minProperties", "maxProperties")
KINDS = {bool: "boolean", int: "integer", float: "number", str: "string"}
KINDS |= {list: "array", dict: "object"}
REJECTED = "are rejected when they are created again, or when that part of them is changed"

Rule = Callable[[Data, Data], Iterator[Change]]


class Rules(list[tuple[frozenset[str], Rule]]):
    def on(self, *keywords: str) -> Callable[[Rule], Rule]:
        """The rule runs when one of these keywords differs, and answers for them."""

        def register(rule: Rule) -> Rule:
            self.append((frozenset(keywords), rule))
            return rule

        return register


def kinds(schema: Data) -> set[str]:
    if schema.get(INT_OR_STRING):
        return {"integer", "string"}
    name = schema.get("type")
    return {"integer", "number"} if name == "number" else {name} if name else set(KINDS.values())


def same(old: Any, new: Any) -> bool:
    """Python takes 1 for true; Kubernetes does not."""
    return bool(old == new) and isinstance(old, bool) == isinstance(new, bool)


def flattened(schema: Data) -> Data:
    """The same constraints, with as little as possible left in `allOf`."""
    if "allOf" not in schema:
        return schema
    merged = {key: value for key, value in schema.items() if key != "allOf"}
    rest = []
    for member in map(flattened, schema["allOf"]):
        is_exclusive = any(key.startswith("exclusive") for key in (*member, *merged))
        left = (
            member
            if is_exclusive
            else {k: v for k, v in member.items() if not _merge(merged, k, v)}
        )
        rest += [left] if left else []
    return merged | {"allOf": rest} if rest else merged


def _merge(schema: Data, key: str, value: Any) -> bool:
    fields = schema.get("properties") or {}
    if key == "properties" and value.keys() <= fields.keys():
        deeper = {n: fields[n] | {"allOf": [*fields[n].get("allOf", []), value[n]]} for n in value}
        schema[key] = fields | deeper
    elif key in ("properties", "items", "allOf"):
        return False
    elif key == "required":
        schema[key] = sorted({*schema.get(key, []), *value})
    elif key[:3] in ("min", "max"):
        schema[key] = (max if key[:3] == "min" else min)(schema.get(key, value), value)
    elif key == "enum" and (shared := [each for each in schema.get(key, value) if each in value]):
        schema[key] = shared
    else:
        return bool(schema.setdefault(key, value) == value)
    return True


def moved_defaults(old: Any, new: Any, steps: Steps) -> Iterator[Steps]:
    """The fields below whose default is new, changed or gone."""
    if old == new or not (isinstance(old, dict) and isinstance(new, dict)):
        return
    for name, field in (new.get("properties") or {}).items():
        before = (old.get("properties") or {}).get(name, {})
        if not same(before.get("default"), field.get("default")):
            yield (*steps, name)
        yield from moved_defaults(before, field, (*steps, name))
    for keyword, step in (("items", ITEMS), ("additionalProperties", VALUES)):
        yield from moved_defaults(old.get(keyword), new.get(keyword), (*steps, step))


def harmless(rule: str, what: str) -> Change:
    return Change(rule, "info", f"{what}; existing objects are unaffected.")


def brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, sort_keys=True)
    return text if len(text) <= 160 else f"{text[:157]}..."
