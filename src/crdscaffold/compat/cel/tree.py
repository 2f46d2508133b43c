"""A rule as a tree, in one spelling for what can be written in several."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Name:
    text: str


@dataclass(frozen=True)
class Literal:
    # As JSON, since Python takes 1 for true.
    text: str

    @classmethod
    def of(cls, value: Any) -> "Literal":
        return cls(json.dumps(value, ensure_ascii=False))

    @property
    def value(self) -> Any:
        return json.loads(self.text)


@dataclass(frozen=True)
class Select:
    on: "Node"
    field: str
    # Written `.?`.
    is_optional: bool = False


@dataclass(frozen=True)
class Has:
    on: "Node"
    field: str


@dataclass(frozen=True)
class Call:
    name: str
    # None for a function that is no method.
    on: "Node | None"
    arguments: tuple["Node", ...]


@dataclass(frozen=True)
class Operation:
    # An operator; `?` for a condition; or list, index, or count (of the operands that are true).
    symbol: str
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class Opaque:
    """What is not looked into."""

    text: str


Node = Name | Literal | Select | Has | Call | Operation | Opaque
TRUE, FALSE = Literal.of(True), Literal.of(False)


def operation(symbol: str, *operands: Node) -> Node:
    """Without operands that make no difference, and flat where the order does not matter."""
    if symbol in ("&&", "||"):
        neutral = TRUE if symbol == "&&" else FALSE
        flat = [part for each in operands for part in parts(each, symbol) if part != neutral]
        return Operation(symbol, tuple(flat)) if flat[1:] else next(iter(flat), neutral)
    if symbol == "count":
        counted = sorted((each for each in operands if each != FALSE), key=source)
        return Operation(symbol, tuple(counted))
    if symbol == "?" and operands[1:] == (Literal.of(1), Literal.of(0)):
        return operation("count", operands[0])
    if symbol == "+" and all(isinstance(n, Operation) and n.symbol == "count" for n in operands):
        return operation("count", *(part for each in operands for part in parts(each, "count")))
    return Operation(symbol, operands)


def parts(node: Node, symbol: str) -> tuple[Node, ...]:
    return node.operands if isinstance(node, Operation) and node.symbol == symbol else (node,)


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Select | Has | Call) and node.on:
            pending.append(node.on)
        if isinstance(node, Call | Operation):
            pending += node.arguments if isinstance(node, Call) else node.operands


def source(node: Node) -> str:
    """CEL for data whose fields have their JSON names."""
    match node:
        case Select(on, field, is_optional):
            return f"{source(on)}[{'?' * is_optional}{json.dumps(field)}]"
        case Has(on, field):
            return f"({json.dumps(field)} in {source(on)})"
        case Call(name, on, arguments):
            return f"{f'{source(on)}.' if on else ''}{name}({', '.join(map(source, arguments))})"
        case Operation(symbol, operands):
            return _operation_source(symbol, list(map(source, operands)))
    return node.text


def _operation_source(symbol: str, texts: list[str]) -> str:
    if symbol == "list":
        return f"[{', '.join(texts)}]"
    if symbol == "count":
        return f"size([{', '.join(texts)}].filter(counted, counted))"
    if symbol == "index":
        return "{}[{}]".format(*texts)
    if symbol == "?":
        return "({} ? {} : {})".format(*texts)
    return f"({symbol}{texts[0]})" if len(texts) == 1 else f"({f' {symbol} '.join(texts)})"
