"""Reduces a condition to what a finite set of values can decide.

That is whether fields are there, and how values and sizes compare. Any other part becomes an
*atom*: a variable that may be true, false or an error, and is the same wherever that text stands.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from crdscaffold.compat.cel import constraints, tree
from crdscaffold.compat.cel.tree import (
    FALSE,
    Call,
    Has,
    Literal,
    Name,
    Node,
    Operation,
    Select,
    operation,
)
from crdscaffold.compat.finding import ITEMS, VALUES, Steps
from crdscaffold.compat.keywords import INT_OR_STRING, flattened
from crdscaffold.compat.space import SIZE
from crdscaffold.manifests.reader import Data, dig

ATOMS = Name("atoms")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# CEL sees a string of these formats as another type.
_CONVERTED = ("byte", "date", "date-time", "duration")


class Place(NamedTuple):
    steps: Steps
    schema: Data
    # None: the old schema had no such place.
    old: Data | None
    # The variable is a key of the map here, and not the value.
    is_key: bool = False

    def below(self, step: str | int) -> "Place | None":
        way = {ITEMS: ("items",), VALUES: ("additionalProperties",)}
        keys = way[step] if isinstance(step, int) else ("properties", step)
        schema, old = dig(self.schema, *keys), dig(self.old, *keys)
        if not isinstance(schema, dict) or self.is_key:
            return None
        if old is None and self.old is not None and not constraints.is_closed(self.old):
            return None
        return Place((*self.steps, step), flattened(schema), old and flattened(old))


Scope = Mapping[str, Place]


class Abstraction:
    """`condition` is the reduced one."""

    def __init__(self, original: Node, scope: Scope, tag: str = "") -> None:
        """Atoms of different tags are unrelated."""
        self.original, self._tag = original, tag
        self.paths: set[Steps] = set()
        self.atoms: dict[str, Node] = {}
        # What the atoms read.
        self.hidden: list[Place] = []
        self.relates_fields = False
        self._has_quantifier = False
        self.condition = self._truth(original, scope, True)
        self.constants: list[Any] = [n.value for n in tree.walk(original) if isinstance(n, Literal)]

    @property
    def reads(self) -> set[Steps]:
        return self.paths | {place.steps for place in self.hidden}

    def _truth(self, node: Node, scope: Scope, is_wanted: bool | None) -> Node:
        """`is_wanted`: whether the whole gains by this being true; None if it may go either way."""
        match node:
            case Operation("!", (operand,)):
                flipped = None if is_wanted is None else not is_wanted
                return operation("!", self._truth(operand, scope, flipped))
            case Operation("&&" | "||" as symbol, operands):
                return operation(symbol, *(self._truth(n, scope, is_wanted) for n in operands))
            case Operation("?", (test, *branches)):
                chosen = (self._truth(branch, scope, is_wanted) for branch in branches)
                return Operation("?", (self._truth(test, scope, None), *chosen))
            case Has(on, field) if place := place_of(Select(on, field), scope):
                if isinstance(on, Name) and place.old is None and "default" not in place.schema:
                    return FALSE
                self.paths.add(place.steps)
                return node
            case Call("all" | "exists" as name) if is_wanted == (name == "all"):
                return self._quantified(node, scope) or self._atom(node, scope)
            case Operation(symbol, operands) if symbol in (*_COMPARISONS, "in"):
                return self._comparison(symbol, operands, scope) or self._atom(node, scope)
        is_plain = isinstance(node, Literal | Name | Select) and self._term(node, scope)
        return node if is_plain else self._atom(node, scope)

    def _quantified(self, node: Call, scope: Scope) -> Node | None:
        """A list of equal items stands for any, as long as one "for all" is the only question."""
        whole = node.on and place_of(node.on, scope)
        if self._has_quantifier or not whole or len(node.arguments) != 2:
            return None
        item, (variable, test) = whole.below(ITEMS) or whole.below(VALUES), node.arguments
        if not (item and isinstance(variable, Name)):
            return None
        self._has_quantifier = True
        self.paths.add(item.steps)
        inner = {**scope, variable.text: item._replace(is_key=item.steps[-1] == VALUES)}
        return Call(node.name, node.on, (variable, self._truth(test, inner, node.name == "all")))

    def _comparison(self, symbol: str, operands: tuple[Node, ...], scope: Scope) -> Node | None:
        if symbol == "in":
            choices = tree.parts(operands[1], "list")
            is_listed = all(isinstance(choice, Literal) for choice in choices)
            left = is_listed and self._term(operands[0], scope)
            return operation(symbol, left, operands[1]) if left else None
        left, right = (self._term(operand, scope) for operand in operands)
        if not (left and right):
            return None
        places = [place_of(node, scope) for side in operands for node in tree.walk(side)]
        has_text = any(place and place.schema.get("type") == "string" for place in places)
        is_of_sizes = any(isinstance(operand, Call) for operand in operands)
        if symbol not in ("==", "!=") and has_text and not is_of_sizes:
            return None
        self.relates_fields |= not any(isinstance(operand, Literal) for operand in operands)
        return operation(symbol, left, right)

    def _term(self, node: Node, scope: Scope) -> Node | None:
        match node:
            case Literal():
                return node
            case Operation("count", operands):
                return operation("count", *(self._truth(each, scope, None) for each in operands))
            case Operation("?", (test, first, second)):
                one, other = self._term(first, scope), self._term(second, scope)
                return (
                    one and other and Operation("?", (self._truth(test, scope, None), one, other))
                )
            case Has() | Operation("!" | "&&" | "||" | "==" | "!=" | "in"):
                return self._truth(node, scope, None)
            case Call("size", on, ()) if on and (place := place_of(on, scope)):
                schema = place.schema
                if place.is_key or not (
                    _is_scalar(schema) or place.below(ITEMS) or place.below(VALUES)
                ):
                    return None
                self.paths.add((*place.steps, SIZE))
                return node
        place = place_of(node, scope)
        if not place or place.is_key or not _is_scalar(place.schema):
            return None
        self.paths.add(place.steps)
        return node

    def _atom(self, node: Node, scope: Scope) -> Node:
        places = [place for part in tree.walk(node) if (place := _read_by(part, scope))]
        inner = {place.steps[:length] for place in places for length in range(len(place.steps))}
        self.hidden += [place for place in places if place.steps not in inner]
        # The same text means something else over another list.
        variables = {name: place.steps for name, place in scope.items() if place.steps[1:]}
        key = f"{self._tag}{variables or ''}{tree.source(node)}"
        self.atoms[key] = node
        return Select(ATOMS, key)


def place_of(node: Node, scope: Scope) -> Place | None:
    match node:
        case Name(text):
            return scope.get(text)
        case Select(on, field, False):
            parent = place_of(on, scope)
            return parent and parent.below(field)
        case Operation("index", (on, Name(text))) if text in scope and scope[text].is_key:
            value, parent = scope[text]._replace(is_key=False), place_of(on, scope)
            return value if parent and parent.steps == value.steps[:-1] else None
    return None


def _read_by(node: Node, scope: Scope) -> Place | None:
    return place_of(Select(node.on, node.field) if isinstance(node, Has | Select) else node, scope)


def _is_scalar(schema: Data) -> bool:
    is_plain = schema.get("type") in ("string", "integer", "number", "boolean")
    return (is_plain and schema.get("format") not in _CONVERTED) or bool(schema.get(INT_OR_STRING))
