"""Parses YAML and JSON into plain data, within limits."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yaml import (
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import scalars

Data = dict[str, Any]

MAX_BYTES = 128 * 2**20
MAX_DEPTH = 200
MAX_ALIAS_BYTES = 16 * 2**20

_MERGE = object()  # In place of the key `<<`.
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_ACTION = re.compile(r"^[ \t]*\{\{|^[^#\n]*?[:-] +\{\{", re.MULTILINE)
CONFLICT = re.compile(r"^(<{7}|>{7})( |\r?$)", re.MULTILINE)


class Text(NamedTuple):
    """The content of a file, or a run of whole documents out of one."""

    name: str
    content: str
    first_line: int = 1


class Document(NamedTuple):
    data: Any
    file: str
    line: int

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"


def decode(raw: bytes, name: str) -> Text:
    if len(raw) > MAX_BYTES:
        raise Error(f"{name}: larger than {MAX_BYTES // 2**20} MiB", "Split it into several files.")
    try:
        content = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as problem:
        line = raw.count(b"\n", 0, problem.start) + 1
        raise Error(f"{name}:{line}: not UTF-8 text", "Save the file as UTF-8.") from None
    return Text(name, content.replace("\r\n", "\n") if "\r" in content else content)


def read(path: Path) -> Text:
    if str(path) == "-":
        return decode(sys.stdin.buffer.read(MAX_BYTES + 1), "<stdin>")
    with path.open("rb") as file:
        size = path.stat().st_size if path.is_file() else MAX_BYTES
        return decode(file.read(min(size, MAX_BYTES) + 1), show(path))


def parse(text: Text, *, last_key_wins: bool = False) -> list[Document]:
    """Every document that is not empty."""
    if re.match(r'\s*\{\s*"', text.content) and "\n---" not in text.content:
        return list(_json_documents(text))
    builder = _Builder(text, last_key_wins)
    try:
        return builder.documents()
    except yaml.MarkedYAMLError as problem:
        line = problem.problem_mark.line if problem.problem_mark else 0
        raise _unreadable(text, line, f"not valid YAML: {problem.problem}") from None
    except yaml.reader.ReaderError as problem:
        line = text.content.encode().count(b"\n", 0, problem.position)
        raise _unreadable(text, line, f"not valid YAML: {problem.reason}") from None


def mapping(text: Text, *, last_key_wins: bool = False) -> Data:
    """The one mapping that a settings file holds; empty if the file is."""
    documents = parse(text, last_key_wins=last_key_wins)
    if len(documents) > 1:
        raise Error(f"{documents[1].where}: a second YAML document", "Merge it into the first.")
    if documents and not isinstance(documents[0].data, dict):
        raise Error(f"{documents[0].where}: not a mapping", "Write it as `key: value` lines.")
    return documents[0].data if documents else {}


def load(path: Path, *, last_key_wins: bool = False) -> Data:
    """The mapping in a file; empty if there is no such file."""
    return mapping(read(path), last_key_wins=last_key_wins) if path.exists() else {}


def dig(data: Any, *keys: str) -> Any:
    """A nested value, or None where the way to it is missing."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _unreadable(text: Text, line: int, cause: str, remedy: str = "Correct that line.") -> Error:
    """Name the likeliest cause: a parser that trips over a template blames a later line."""
    read_so_far = "\n".join(text.content.split("\n", line + 1)[: line + 1])
    if found := CONFLICT.search(text.content):
        cause, remedy = "an unresolved merge conflict", "Resolve it and run the command again."
    elif cause.startswith("not valid YAML") and (found := _ACTION.search(read_so_far)):
        cause = "this is a Helm template, not plain YAML"
        remedy = "Use the file that it was made from, or put the `{{ }}` text in quotes."
    if found:
        line = text.content.count("\n", 0, found.start())
    return Error(f"{text.name}:{text.first_line + line}: {cause}", remedy)


def _json_documents(text: Text) -> Iterator[Document]:
    def unique(pairs: list[tuple[str, Any]]) -> Data:
        data: Data = {}
        for key, value in pairs:
            if key in data:
                raise ValueError(f"the key {key!r} is repeated in this object or one within it")
            data[key] = value
        return data

    decoder = json.JSONDecoder(
        object_pairs_hook=unique, parse_float=scalars.number, parse_constant=scalars.number
    )
    content, position, line = text.content, 0, 0
    while start := re.compile(r"\S").search(content, position):
        line += content.count("\n", position, start.start())
        try:
            data, position = decoder.raw_decode(content, start.start())
            data = _Copier(sys.maxsize).copy(data, 0)
            json.dumps(data, ensure_ascii=False).encode()  # Raises on half a surrogate pair.
        except json.JSONDecodeError as problem:
            raise _unreadable(text, problem.lineno - 1, f"not valid JSON: {problem.msg}") from None
        except RecursionError:
            raise _unreadable(text, line, _TOO_DEEP, "Flatten it.") from None
        except ValueError as problem:
            raise _unreadable(text, line, str(problem), "Correct the JSON.") from None
        yield Document(data, text.name, text.first_line + line)
        line += content.count("\n", start.start(), position)


class _Copier:
    """Copies data within a budget, so that a few aliases cannot grow into gigabytes."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def copy(self, data: Any, depth: int) -> Any:
        self.budget -= 32 + (len(data) if isinstance(data, str) else 0)
        if self.budget < 0:
            raise ValueError(f"aliases expand to more than {MAX_ALIAS_BYTES // 2**20} MiB")
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if isinstance(data, dict):
            return {self.copy(key, 0): self.copy(item, depth + 1) for key, item in data.items()}
        if isinstance(data, list):
            return [self.copy(item, depth + 1) for item in data]
        return data


class _Plain(dict[str, scalars.Scalar]):
    def __missing__(self, text: str) -> scalars.Scalar:
        self[text] = value = scalars.resolve(text)
        return value


class _PlainKeys(dict[str, Any]):
    def __missing__(self, text: str) -> Any:
        self[text] = key = _MERGE if text == "<<" else scalars.as_key(scalars.resolve(text))
        return key


class _Builder:
    """Builds data straight from libyaml's events: four times as fast as PyYAML's loader."""

    def __init__(self, text: Text, last_key_wins: bool) -> None:
        self.text = text
        self.last_key_wins = last_key_wins
        self.next_event: Callable[[], Any] = CParser(text.content).get_event
        self.plain, self.keys = _Plain(), _PlainKeys()
        self.copier = _Copier(MAX_ALIAS_BYTES)
        self.anchors: Data = {}

    def documents(self) -> list[Document]:
        found = []
        while event := self.next_event():
            if type(event) is DocumentStartEvent:
                self.anchors.clear()
                first = self.next_event()
                if (data := self._value(first, 0)) is not None:
                    line = self.text.first_line + first.start_mark.line
                    found.append(Document(data, self.text.name, line))
        return found

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        value: Any
        try:
            if depth > MAX_DEPTH:
                raise ValueError(_TOO_DEEP)
            if kind is MappingStartEvent:
                value = self._mapping(depth + 1)
            elif kind is SequenceStartEvent:
                value = []
                while type(item := self.next_event()) is not SequenceEndEvent:
                    value.append(self._value(item, depth + 1))
            elif kind is ScalarEvent and event.tag:
                value = _tagged(event.tag, event.value)
            elif kind is ScalarEvent:
                value = self.plain[event.value] if event.implicit[0] else event.value
            elif event.anchor in self.anchors:
                return self.copier.copy(self.anchors[event.anchor], depth)
            else:
                raise ValueError(f"the alias *{event.anchor} has no finished anchor above")
        except ValueError as problem:
            raise _unreadable(self.text, event.start_mark.line, str(problem)) from None
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _mapping(self, depth: int) -> Data:
        """Nearly all of a CRD passes through this loop, so it takes bare scalars by itself."""
        next_event, plain, keys = self.next_event, self.plain, self.keys
        node: dict[Any, Any] = {}
        try:
            while type(event := next_event()) is not MappingEndEvent:
                if type(event) is ScalarEvent and event.implicit[0] and not event.anchor:
                    key = keys[event.value]
                elif isinstance(key := self._value(event, depth), dict | list):
                    raise ValueError("not valid YAML: a key is a mapping or a list")
                else:
                    key = scalars.as_key(key)
                if key in node and not self.last_key_wins:
                    raise _unreadable(
                        self.text,
                        event.start_mark.line,
                        f"the key {getattr(event, 'value', key)!r} is repeated",
                        "Remove one, or add the `---` that is missing between two documents.",
                    )
                event = next_event()
                if type(event) is not ScalarEvent or event.anchor or event.tag:
                    node[key] = self._value(event, depth)
                elif event.style:
                    node[key] = event.value
                else:
                    node[key] = plain[event.value]
        except ValueError as problem:
            raise _unreadable(self.text, event.start_mark.line, str(problem)) from None
        return _merged(node) if _MERGE in node else node


def _tagged(tag: str, text: str) -> scalars.Scalar:
    name = tag.removeprefix("tag:yaml.org,2002:")
    if name == "binary":
        import base64

        return base64.b64decode(text).decode()
    return scalars.resolve(text) if name in ("int", "float", "bool", "null") else text


def _merged(node: dict[Any, Any]) -> Data:
    """Apply `<<` where it stands, as kubectl does: it overrides the keys above it."""
    result: Data = {}
    for key, value in node.items():
        if key is not _MERGE:
            result[key] = value
            continue
        for other in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(other, dict):
                raise ValueError("`<<` needs a mapping, or a list of them")
            result.update(other)
    return result
