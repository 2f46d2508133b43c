"""Which values a chart's templates read, so that the schema refuses none of them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

Keys = tuple[str, ...]

_ACTION = re.compile(r"\{\{-?(?:(?!\{\{).)*?\}\}", re.DOTALL)
_REFERENCE = re.compile(r"\$?\w*\.Values\b((?:\.\w+)*)((?: +\"[^\"]+\")*)")
_TRUTH_TEST = re.compile(r"\{\{-?\s*(else\s+)?if\s(\s|[()]|and\b|or\b|not\b|empty\b)*-?\}\}")


class Usage(NamedTuple):
    # For each mapping, the keys that are read from it by name.
    named: dict[Keys, set[str]]
    # Values that a template takes whole, as with toYaml, so that any key in them may matter.
    whole: set[Keys]
    # Values whose type a template asks for, or leaves to a helper that renders either.
    untyped: set[Keys]
    # Values that are serialised or handed on, for which an empty string is only a placeholder.
    serialised: set[Keys]

    def add(self, keys: Keys, *, whole: bool) -> None:
        for length in range(len(keys)):
            self.named.setdefault(keys[:length], set()).add(keys[length])
        if whole:
            self.whole.add(keys)


def scan(texts: Iterable[str]) -> Usage:
    usage = Usage({}, set(), set(), set())
    for text in texts:
        for action in _ACTION.findall(text) if ".Values" in text else []:
            if ".Values" not in action or re.match(r"\{\{-? */\*", action):
                continue
            tested = _TRUTH_TEST.fullmatch(_REFERENCE.sub("", action))
            for found in _REFERENCE.finditer(action):
                keys = tuple(found[1].split(".")[1:])
                if found[2] and re.search(r"\b(index|get|hasKey) +$", action[: found.start()]):
                    keys += tuple(re.findall(r'"([^"]+)"', found[2]))
                usage.add(keys, whole=not tested)
                if re.search(r"\b(kind|type)(Is|Of)\b", action) and "invalid" not in action:
                    usage.untyped.add(keys)
                if re.search(r'\binclude +"[^"]*(render|tpl)', action, re.IGNORECASE):
                    usage.untyped.add(keys)
                if re.search(r"\b(toYaml|toJson|range|dict)\b", action):
                    usage.serialised.add(keys)
    return usage
