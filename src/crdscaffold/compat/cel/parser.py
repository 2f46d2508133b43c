"""Reads a rule into a tree. The CEL library has none to give, and lacks Kubernetes' `.?`."""

import ast
import re
from functools import cache

from crdscaffold.compat.cel.tree import (
    TRUE,
    Call,
    Has,
    Literal,
    Name,
    Node,
    Opaque,
    Operation,
    Select,
    operation,
    parts,
    source,
)

_TOKEN = re.compile(
    r"""\s*(?://[^\n]*|([rRbB]{0,2}(?:'''.*?'''|\"\"\".*?\"\"\")|[rR](?:'[^']*'|"[^"]*")"""
    r"""|[bB]?(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|`[^`]*`|\d+\.\d+(?:[eE][-+]?\d+)?"""
    r"""|\w+|\|\||&&|[<>=!]=|\.\?|\[\?|\S))""",
    re.DOTALL,
)
_PRECEDENCE = {"||": 1, "&&": 2, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5}
_PRECEDENCE |= dict.fromkeys(["==", "!=", "<", "<=", ">", ">=", "in"], 3)
_ESCAPES = {"dash": "-", "dot": ".", "slash": "/", "underscores": "__"}
_KEYWORDS = (
    "true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package"
    "|namespace|return|var|void|while"
)
# Past either, a rule is compared only as text.
_MAX_TOKENS, _MAX_DEPTH = 2000, 40


def tokens(rule: str) -> list[str]:
    return [token for token in _TOKEN.findall(rule.strip()) if token]


@cache
def conditions(rule: str) -> tuple[Node, ...]:
    """The parts of a rule that must all hold."""
    words = tokens(rule)
    try:
        if len(words) > _MAX_TOKENS:
            raise ValueError
        parser = _Parser(words)
        node = parser.expression()
        parser.expect("")
        source(node)  # A chain can be too deep for that, though it nests nothing.
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return (Opaque(" ".join(words)),)
    return parts(node, "&&")


class _Parser:
    def __init__(self, words: list[str]) -> None:
        self.words = ["", *reversed(words)]
        self.depth = 0

    def take(self, *wanted: str) -> str | None:
        return self.words.pop() if self.words and self.words[-1] in wanted else None

    def expect(self, wanted: str) -> None:
        if self.take(wanted) is None:
            raise ValueError

    def next(self) -> str:
        if len(self.words) < 2:
            raise ValueError
        return self.words.pop()

    def expression(self) -> Node:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise ValueError
        node = self.binary(1)
        if self.take("?"):
            chosen = self.binary(1)
            self.expect(":")
            node = operation("?", node, chosen, self.expression())
        self.depth -= 1
        return node

    def binary(self, level: int) -> Node:
        node = self.unary()
        while (strength := _PRECEDENCE.get(self.words[-1], 0)) >= level:
            node = operation(self.next(), node, self.binary(strength + 1))
        return node

    def unary(self) -> Node:
        if sign := self.take("!", "-"):
            operand = self.unary()
            is_number = isinstance(operand, Literal) and type(operand.value) in (int, float)
            if sign == "-" and isinstance(operand, Literal) and is_number:
                return Literal.of(-operand.value)
            return operation(sign, operand)
        node = self.primary()
        while step := self.take(".", ".?", "[", "[?"):
            if step[0] == "[":
                (key,) = self.sequence("]")
                node = operation("index", node, key) if step == "[" else Call("at", node, (key,))
                continue
            name = self.next()
            if self.take("("):
                node = _call(name, node, self.sequence(")"))
            else:
                node = Select(node, _unescaped(name), is_optional=step == ".?")
        return node

    def primary(self) -> Node:
        word = self.next()
        if word == "(":
            node = self.expression()
            self.expect(")")
            return node
        if word == "[":
            return operation("list", *self.sequence("]"))
        if word == "{":
            texts = list(map(source, self.sequence("}")))
            pairs = (f"{key}: {value}" for key, value in zip(texts[::2], texts[1::2], strict=True))
            return Opaque(f"{{{', '.join(pairs)}}}")
        if word in ("true", "false"):
            return Literal(word)
        if re.match(r"""[rR]?['"].|[0-9][0-9.eE+-]*$""", word, re.DOTALL):
            return Literal.of(ast.literal_eval(word))
        if not re.match(r"\w", word):
            raise ValueError
        return _call(word, None, self.sequence(")")) if self.take("(") else Name(word)

    def sequence(self, end: str) -> tuple[Node, ...]:
        items = []
        while not self.take(end):
            items.append(self.expression())
            if not self.take(",", ":") and self.words[-1] != end:
                raise ValueError
        return tuple(items)


def _unescaped(name: str) -> str:
    if keyword := re.fullmatch(f"__({_KEYWORDS})__", name):
        return keyword[1]
    return re.sub(f"__({'|'.join(_ESCAPES)})__", lambda at: _ESCAPES[at[1]], name.strip("`"))


def _call(name: str, on: Node | None, arguments: tuple[Node, ...]) -> Node:
    match name, on, arguments:
        case "has", None, (Select(parent, field),):
            guards, plain = _without_optionals(parent)
            return operation("&&", *guards, Has(plain, field))
        case "size", None, (subject,):
            return _call("size", subject, ())
        case "size", Call("filter", Operation("list", items), test), () if _is_truth(test):
            return operation("count", *items)
        case "exists_one", Operation("list", items), test if _is_truth(test):
            return operation("==", operation("count", *items), Literal.of(1))
        case (("hasValue" | "orValue"), Select() as optional, _):
            guards, plain = _without_optionals(optional)
            guard = operation("&&", *guards)
            if guards and len(arguments) == (name == "orValue"):
                return operation("?", guard, plain, *arguments) if arguments else guard
    return Call(name, on, arguments)


def _is_truth(arguments: tuple[Node, ...]) -> bool:
    """`x, x` or `x, x == true`."""
    variable, *test = arguments or (TRUE,)
    return test in ([variable], [operation("==", variable, TRUE)])


def _without_optionals(node: Node) -> tuple[list[Node], Node]:
    """For `a.?b.c`: that `a` has `b` and `a.b` has `c`; and `a.b.c`."""
    if not isinstance(node, Select):
        return [], node
    guards, parent = _without_optionals(node.on)
    if guards or node.is_optional:
        guards.append(Has(parent, node.field))
    return guards, Select(parent, node.field)
