"""Runs CEL, through the library."""

import sys
from functools import cache
from types import ModuleType
from typing import Any

from crdscaffold.compat.cel import parser, tree
from crdscaffold.compat.cel.tree import Node
from crdscaffold.manifests.reader import Data

# The library loads its interactive shell on import, which takes a quarter of a second.
sys.modules.setdefault("cel.cli", ModuleType("cel.cli"))

import cel  # noqa: E402
import cel.stdlib  # noqa: E402

# Kubernetes' optional syntax, which the library lacks.
_PLAIN = {".?": ".", "[?": "["}


def syntax_error(rule: str) -> str:
    words = parser.tokens(rule)
    plain = [
        _PLAIN.get(word, "field" if word[0] == "`" and word[1:] else word)
        for before, word in zip(["", *words], words, strict=False)
        if not (word == "?" and before in ("{", ","))
    ]
    try:
        cel.compile(" ".join(plain))
    except ValueError as problem:
        return str(problem).rpartition("<input>:")[2].partition(": ")[2].partition("\n")[0]
    return ""


class Program:
    def __init__(self, condition: Node) -> None:
        self._compiled = _compiled(tree.source(condition))
        self._calls = any(isinstance(node, tree.Call) for node in tree.walk(condition))

    def holds(self, variables: Data) -> bool | None:
        """None: only the API server can tell. Reading a missing field fails a rule."""
        if self._compiled is None:
            return None
        context: Any = _without_nulls(variables)
        if self._calls:
            context = cel.Context(context, cel.stdlib.STDLIB_FUNCTIONS)
        try:
            result = self._compiled.execute(context)
        except KeyError:
            return False
        except (ValueError, TypeError, RuntimeError, ArithmeticError, IndexError):
            return None
        return result if isinstance(result, bool) else None


@cache
def program(condition: Node) -> Program:
    return Program(condition)


def _compiled(text: str) -> "cel.Program | None":
    try:
        return cel.compile(text)
    except ValueError:
        return None


def _without_nulls(value: Any) -> Any:
    """To a rule, a field that is null is not there."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
