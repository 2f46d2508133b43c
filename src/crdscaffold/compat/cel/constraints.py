"""A schema's own constraints as CEL, so that rules and keywords can be weighed together."""

from typing import Any

from crdscaffold.compat.cel.tree import Call, Has, Literal, Name, Node, Opaque, Select, operation
from crdscaffold.compat.keywords import brief
from crdscaffold.manifests.reader import Data

SELF = Name("self")
_SIZES = ("Length", "Items", "Properties")


def condition(constraint: Data, schema: Data, on: Node = SELF) -> Node:
    """That the value `on`, which has that schema, meets the constraint."""
    conditions = (_keyword(key, constraint, schema, on) for key in sorted(constraint))
    return operation("&&", *conditions)


def _keyword(key: str, constraint: Data, schema: Data, on: Node) -> Node:
    value: Any = constraint[key]
    symbol = ">=" if key.startswith("min") else "<="
    if key in ("allOf", "anyOf", "oneOf"):
        members = [condition(member, schema, on) for member in value]
        if key == "oneOf":
            return operation("==", operation("count", *members), Literal.of(1))
        return operation("&&" if key == "allOf" else "||", *members)
    if key == "not":
        return operation("!", condition(value, schema, on))
    if key == "required":
        return operation("&&", *(Has(on, name) for name in value))
    if key == "properties":
        return operation("&&", *(_field(name, value[name], schema, on) for name in value))
    if key == "items":
        item = Name(f"item{len(str(on))}")
        return Call("all", on, (item, condition(value, schema.get("items", {}), item)))
    if key == "enum":
        return operation("in", on, operation("list", *map(Literal.of, value)))
    if key == "pattern":
        return Call("matches", on, (Literal.of(value),))
    if key in ("minimum", "maximum"):
        is_exclusive = constraint.get(f"exclusive{key.capitalize()}")
        return operation(symbol[0] if is_exclusive else symbol, on, Literal.of(value))
    if key[3:] == "Properties" and is_closed(schema):
        present = (Has(on, name) for name in schema.get("properties") or {})
        return operation(symbol, operation("count", *present), Literal.of(value))
    if key[3:] in _SIZES:
        return operation(symbol, Call("size", on, ()), Literal.of(value))
    if key.startswith("exclusive"):
        return operation("&&")
    return Call(key.replace("-", "_"), on, (Opaque(brief(value)),))


def is_closed(schema: Data) -> bool:
    """It keeps only the fields that it names."""
    others = ("additionalProperties", "x-kubernetes-preserve-unknown-fields")
    return not any(map(schema.get, others))


def _field(name: str, constraint: Data, schema: Data, on: Node) -> Node:
    inner = (schema.get("properties") or {}).get(name, {})
    absent = operation("!", Has(on, name))
    return operation("||", absent, condition(constraint, inner, Select(on, name)))
