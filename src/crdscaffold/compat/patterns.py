"""Finds a string that one of Go's regular expressions matches and another does not.

The regex library decides which characters a class holds. No library compares two patterns with
anchors and counted repeats in good time, so this walks both automata side by side.
"""

import math
import string
from collections import deque
from functools import cache
from typing import NamedTuple

import regex

from crdscaffold.manifests.reader import Data

_MAX_STATES, _MAX_STEPS = 20_000, 1_000_000
# In the order in which an example should use them. The last few stand for the rest of Unicode.
_ALPHABET = string.ascii_lowercase + "1234567890" + string.ascii_uppercase + "-._/:"
_ALPHABET += string.punctuation + " \t\n\r\x01\x0c\x7féÉ中٣€\u00a0"
_TOKEN = regex.compile(
    r"(?P<open>\((?:\?(?:P?<\w+>|(?P<flags>[-ims]*)(?P<end>[:)])))?)|(?P<repeat>[*+?]|\{\d+(?:,\d*)?\})\??"
    r"|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^]\\])*\]|\\[pP](?:\{[^}]*\}|.)|\\x(?:\{\w+\}|..)|\\.|.",
    regex.DOTALL,
)
_START, _END, _EMPTY = "start", "end", ""
_ANCHORS = {"^": _START, "\\A": _START, "$": _END, "\\z": _END}

States = frozenset[int]


class Search(NamedTuple):
    example: str | None
    # With no example, this means that there is none.
    is_complete: bool


class _Undecided(Exception):
    """The pattern is too large, or has what this does not model, such as \\b."""


class _Repeat(NamedTuple):
    inner: "_Part"
    least: int
    most: float


# A character's pattern or an anchor; alternatives, each a sequence; or a repeat.
_Part = str | list[list["_Part"]] | _Repeat


def matches(pattern: str, text: str) -> bool | None:
    try:
        automaton = _automaton(pattern)
    except _Undecided:
        return None
    states = automaton.first
    for char in text:
        states = automaton.after(states, char)
    return automaton.accepts(states, is_empty=not text)


def admits_all(pattern: str, schema: Data) -> bool:
    return search(schema, pattern) == (None, True)


def any_of(texts: list[str]) -> str:
    escaped = ("".join(f"\\x{{{ord(char):x}}}" for char in text) for text in texts)
    return f"^(?:{'|'.join(escaped)})$"


def search(schema: Data, refusing: str | None = None) -> Search:
    """For a shortest string that fits the schema's pattern and lengths, and not `refusing`."""
    return _search(
        schema.get("pattern", ""),
        refusing,
        schema.get("minLength", 0),
        schema.get("maxLength", math.inf),
    )


@cache
def _search(accepting: str, refusing: str | None, least: int, most: float) -> Search:
    try:
        old, new = _automaton(accepting), _automaton(r"$a" if refusing is None else refusing)
    except _Undecided:
        return Search(None, is_complete=False)
    classes = sorted({*old.classes, *new.classes})
    spelled = [
        chr(int(code, 16)) for code in regex.findall(r"\\x\{(\w+)\}", f"{accepting}{refusing}")
    ]
    chars = dict.fromkeys([*_ALPHABET, *accepting, *(refusing or ""), *spelled])
    alphabet = {tuple(_holds(each, c) for each in classes): c for c in reversed(chars)}
    order = [char for char in chars if char in alphabet.values()]
    pending, seen, steps, fallback = deque([("", old.first, new.first)]), set(), 0, None
    while pending and steps < _MAX_STEPS:
        text, before, after = pending.popleft()
        if (
            len(text) >= least
            and old.accepts(before, not text)
            and not new.accepts(after, not text)
        ):
            # An empty string shows less than any other.
            if text:
                return Search(text, is_complete=True)
            fallback = text
        for char in order if len(text) < most else ():
            steps += len(before) + len(after) + 10
            state = old.after(before, char), new.after(after, char), min(len(text) + 1, least)
            if state not in seen and old.may_match(state[0]) and _MATCHED not in state[1]:
                seen.add(state)
                pending.append((text + char, *state[:2]))
    return Search(fallback, is_complete=not pending)


@cache
def _holds(character_class: str, char: str) -> bool:
    return bool(_compiled(character_class).fullmatch(char))


@cache
def _compiled(character_class: str) -> regex.Pattern[str]:
    text = regex.sub(r"\\x\{(\w+)\}", lambda code: f"\\U{code[1]:0>8}", character_class)
    # In Go only \p and \P look beyond ASCII.
    return regex.compile(text, 0 if "\\p" in text.lower() else regex.ASCII)


_MATCHED = 0


class _Automaton:
    """Matches anywhere in a string, as Go does."""

    def __init__(self, whole: _Part) -> None:
        self.edges: list[list[tuple[str, int]]] = [[("(?s:.)", _MATCHED)]]
        self.start = self._build(whole, _MATCHED)
        self.classes = {label for edges in self.edges for label, _ in edges} - {
            _START,
            _END,
            _EMPTY,
        }
        for each in self.classes:
            _compiled(each)
        self.first = self._closure({self.start}, (_EMPTY, _START))
        self._later = self._closure({self.start}, (_EMPTY,))

    def after(self, states: States, char: str) -> States:
        if _MATCHED in states:
            return frozenset([_MATCHED])
        moves = (edge for state in states for edge in self.edges[state] if edge[0] in self.classes)
        return (
            self._closure({to for label, to in moves if _holds(label, char)}, (_EMPTY,))
            | self._later
        )

    def accepts(self, states: States, is_empty: bool) -> bool:
        return _MATCHED in self._closure(set(states), (_EMPTY, _END, _START if is_empty else _END))

    def may_match(self, states: States) -> bool:
        return any(
            label not in (_EMPTY, _START) for state in states for label, _ in self.edges[state]
        )

    def _closure(self, states: set[int], free: tuple[str, ...]) -> States:
        pending = list(states)
        while pending:
            for label, to in self.edges[pending.pop()]:
                if label in free and to not in states:
                    states.add(to)
                    pending.append(to)
        return frozenset(states)

    def _state(self, *edges: tuple[str, int]) -> int:
        if len(self.edges) > _MAX_STATES:
            raise _Undecided
        self.edges.append(list(edges))
        return len(self.edges) - 1

    def _build(self, part: _Part, then: int) -> int:
        """The state from which that part leads to `then`."""
        if isinstance(part, str):
            return self._state((part, then))
        if isinstance(part, list):
            starts = []
            for sequence in part:
                state = then
                for inner in reversed(sequence):
                    state = self._build(inner, state)
                starts.append((_EMPTY, state))
            return self._state(*starts)
        state = then
        if part.most == math.inf:
            state = self._state((_EMPTY, then))
            self.edges[state].append((_EMPTY, self._build(part.inner, state)))
        else:
            for _ in range(int(part.most) - part.least):
                state = self._state((_EMPTY, then), (_EMPTY, self._build(part.inner, state)))
        for _ in range(part.least):
            state = self._build(part.inner, state)
        return state


@cache
def _automaton(pattern: str) -> _Automaton:
    try:
        return _Automaton(_parsed(pattern))
    except (regex.error, IndexError, RecursionError):
        raise _Undecided from None


def _parsed(pattern: str) -> _Part:
    groups: list[list[list[_Part]]] = [[[]]]
    flags = [""]
    for token in _TOKEN.finditer(pattern):
        text, sequence = token[0], groups[-1][-1]
        if token["open"]:
            on, _, off = (token["flags"] or "").partition("-")
            now = "".join(sorted({*flags[-1], *on} - {*off}))
            if token["end"] == ")":
                flags[-1] = now
            else:
                groups.append([[]])
                flags.append(now)
        elif text == ")":
            flags.pop()
            inner = groups.pop()
            groups[-1][-1].append(inner)
        elif text == "|":
            groups[-1].append([])
        elif token["repeat"]:
            sequence.append(_Repeat(sequence.pop(), *_counts(token["repeat"])))
        elif text in ("\\b", "\\B", "\\Q", "\\C") or "m" in flags[-1] or text[1:].isdigit():
            raise _Undecided
        else:
            sequence.append(
                _ANCHORS.get(text)
                or f"(?{flags[-1]}:{regex.escape(text) if text in '{}' else text})"
            )
    if len(groups) > 1:
        raise _Undecided
    return groups[0]


def _counts(repeat: str) -> tuple[int, float]:
    least, comma, most = {"*": "0,", "+": "1,", "?": "0,1"}.get(repeat, repeat[1:-1]).partition(",")
    return int(least), int(most or least) if most or not comma else math.inf
