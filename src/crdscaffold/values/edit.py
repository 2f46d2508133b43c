"""Changes values in a YAML file as a person would: in place, with order and comments kept."""

from collections.abc import Mapping
from typing import Any

from crdscaffold.errors import Error
from crdscaffold.manifests import reader
from crdscaffold.manifests.reader import Data, Text
from crdscaffold.manifests.writer import to_yaml
from crdscaffold.values.outline import Entry, Outline
from crdscaffold.values.usage import Keys

# In place of a value: take the key out, and its parents if that empties them.
REMOVE = object()


def identity(item: Any) -> str:
    """What makes an item of a list the same item: its name, or a flag's."""
    if isinstance(item, dict):
        return str(item.get("mountPath") or item.get("name") or item)
    return str(item).partition("=")[0]


def apply(text: Text, changes: Mapping[Keys, Any], descriptions: Mapping[Keys, str]) -> str:
    """A key that is not there yet goes at the end of its mapping, under its description."""
    new = reader.mapping(text, last_key_wins=True)
    for keys, value in changes.items():
        _set(new, keys, value)
    return to(text, new, descriptions)


def to(text: Text, new: Data, descriptions: Mapping[Keys, str] | None = None) -> str:
    """The text with as few changes as make it hold that data."""
    old = reader.mapping(text, last_key_wins=True)
    if not text.content.endswith("\n"):
        text = text._replace(content=text.content + "\n")
    outline = Outline(text)
    root, lines = outline.root, outline.lines
    editor = _Editor(lines, descriptions or {})
    if root.flow:
        edited = "".join(lines[: root.line]) + to_yaml(new)
    else:
        edited = editor.mapping(root, old, new, (), 0, len(lines))
    try:
        if reader.mapping(Text(text.name, edited), last_key_wins=True) == new:
            return edited
    except Error:
        pass
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    raise Error(
        f"{text.name}: cannot change {', '.join(changed[:5])} in place",
        "Write those values as plain `key: value` lines, without anchors.",
    )


def _set(data: Data, keys: Keys, value: Any) -> None:
    first, rest = keys[0], keys[1:]
    if rest:
        if not isinstance(data.get(first), dict):
            data[first] = {}
        _set(data[first], rest, value)
    else:
        data[first] = value
    if value is REMOVE and not (rest and data[first]):
        del data[first]


class _Editor:
    """Each method returns the new text for a run of lines."""

    def __init__(self, lines: list[str], descriptions: Mapping[Keys, str]) -> None:
        self.lines = lines
        self.descriptions = descriptions

    def text(self, start: int, end: int) -> str:
        return "".join(self.lines[start:end])

    def mapping(self, entry: Entry, old: Data, new: Data, keys: Keys, start: int, end: int) -> str:
        parts, column = [], 0
        for key, child in sorted(entry.children.items(), key=lambda pair: pair[1].line):
            if key in new or key not in old:
                parts.append(self.text(start, child.line))
                parts.append(self.member(child, old.get(key), new.get(key), (*keys, key)))
            else:
                parts.append(self.text(start, child.line - len(child.above)).rstrip("\n"))
                parts.append("\n" if parts[-1] else "")
            start, column = child.last_line + 1, child.column
        parts.append(self.text(start, end))
        for key, value in new.items():
            if key not in entry.children and (key not in old or old[key] != value):
                parts.append(("" if keys else "\n") + self.added((*keys, key), value, " " * column))
        return "".join(parts)

    def member(self, entry: Entry, old: Any, new: Any, keys: Keys) -> str:
        line, end = entry.line, entry.last_line + 1
        if old == new and type(old) is type(new):
            return self.text(line, end)
        if new and not entry.flow and entry.children and isinstance(new, dict):
            return self.lines[line] + self.mapping(entry, old, new, keys, line + 1, end)
        if new and not entry.flow and entry.items and isinstance(new, list):
            return self.lines[line] + self.items(entry, old, new)
        return self.rewritten(entry, to_yaml({keys[-1]: new}, " " * entry.column))

    def items(self, entry: Entry, old: list[Any], new: list[Any]) -> str:
        """An item takes the comments above and inside it wherever it goes."""
        starts = [entry.line + 1, *(item.last_line + 1 for item in entry.items)]
        unused = list(zip(old, entry.items, starts, strict=False))
        first = self.lines[entry.items[0].line]
        indent = first[: len(first) - len(first.lstrip(" "))]
        parts = []
        for value in new:
            same = [found for found in unused if found[0] == value]
            same = same or [found for found in unused if identity(found[0]) == identity(value)]
            if not same:
                parts.append(to_yaml([value], indent))
                continue
            unused.remove(same[0])
            was, item, start = same[0]
            parts.append(self.text(start, item.line))
            if was == value:
                parts.append(self.text(item.line, item.last_line + 1))
            elif value and isinstance(value, dict) and item.children and not item.flow:
                parts.append(self.item_mapping(item, was, value))
            else:
                parts.append(self.rewritten(item, to_yaml([value], indent)))
        return "".join(parts)

    def item_mapping(self, item: Entry, old: Data, new: Data) -> str:
        """Its first key shares a line with the dash, which has to stay if that key goes."""
        lines, dash = list(self.lines[item.line : item.last_line + 1]), item.column
        self.lines[item.line] = lines[0][:dash] + " " + lines[0][dash + 1 :]
        text = self.mapping(item, old, new, ("",), item.line, item.last_line + 1)
        self.lines[item.line] = lines[0]
        edited = text.splitlines(keepends=True)
        first = next(n for n, line in enumerate(edited) if line.strip()[:1] not in "#")
        edited[first] = lines[0][: dash + 1] + edited[first][dash + 1 :]
        return "".join(edited)

    def rewritten(self, entry: Entry, text: str) -> str:
        """New text for an entry. Comments from within it move to the lines above."""
        first, _, rest = text.partition("\n")
        indent = first[: len(first) - len(first.lstrip(" "))]
        inner = [f"{indent}#{comment.text}\n" for comment in sorted(entry.inner_comments())]
        remarks = "".join(f"  #{comment.text}" for comment in entry.beside)
        return f"{''.join(inner)}{first}{remarks}\n{rest}"

    def added(self, keys: Keys, value: Any, indent: str) -> str:
        if keys in self.descriptions or not (value and isinstance(value, dict)):
            about = self.descriptions.get(keys)
            return (f"{indent}# -- {about}\n" if about else "") + to_yaml({keys[-1]: value}, indent)
        members = (self.added((*keys, key), item, indent + "  ") for key, item in value.items())
        return to_yaml({keys[-1]: {}}, indent).removesuffix(" {}\n") + "\n" + "".join(members)
