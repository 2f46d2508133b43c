"""Merges two edited copies of a YAML file key by key, with their comments.

A merge by line conflicts wherever one side changes a value and the other the comment beside it.
"""

from typing import NamedTuple

from crdscaffold.errors import Error
from crdscaffold.manifests import reader
from crdscaffold.manifests.reader import Text
from crdscaffold.values import edit, threeway
from crdscaffold.values.outline import Entry, Outline
from crdscaffold.values.threeway import Clash


class Woven(NamedTuple):
    text: str
    clashes: list[Clash]


class _Block(NamedTuple):
    """The text of one key."""

    # The comments and blank lines above it.
    lead: str
    # Its first line, up to the comment, and from there on.
    code: str
    remark: str
    # Its other lines, unless they are a mapping's.
    rest: str
    children: dict[str, "_Block"]
    column: int

    @property
    def value(self) -> str:
        inner = "".join(child.lead + child.value for child in self.children.values())
        return self.code + self.remark + self.rest + inner


def merge(base: Text, ours: Text, theirs: Text) -> Woven:
    texts = [
        text._replace(content=text.content.rstrip("\n") + "\n") for text in (base, ours, theirs)
    ]
    was, mine, now = (reader.mapping(text, last_key_wins=True) for text in texts)
    if ours.content == base.content:
        return Woven(theirs.content, [])
    data, clashes = threeway.merge(was, mine, now)
    (old, old_end), (own, own_end), (new, new_end) = map(_file, texts)
    woven = _weave(old, own, new) + _comments(old_end, own_end, new_end)
    try:
        result = ours._replace(content=edit.to(ours._replace(content=woven), data))
    except Error:
        # Their lines do not fit among ours, as where we use anchors. Then only the data is merged.
        result = ours._replace(content=edit.to(ours, data))
    # Our own comments on a key that has gone move to the end.
    known = {*_all_comments(base), *_all_comments(result)}
    orphans = [f"#{comment}\n" for comment in _all_comments(ours) if comment not in known]
    return Woven(result.content + "\n" * bool(orphans) + "".join(orphans), clashes)


def _all_comments(text: Text) -> list[str]:
    outline = Outline(text)
    return [each.text for each in sorted({*outline.root.inner_comments(), *outline.stray.values()})]


def _file(text: Text) -> tuple[dict[str, _Block], str]:
    """Its keys, and the lines after the last."""
    outline = Outline(text)
    if outline.root.flow or not outline.root.children:
        return {}, text.content
    return _blocks(outline.root, outline.lines, 0), "".join(
        outline.lines[outline.root.last_line + 1 :]
    )


def _blocks(parent: Entry, lines: list[str], start: int) -> dict[str, _Block]:
    blocks = {}
    for key, entry in sorted(parent.children.items(), key=lambda pair: pair[1].line):
        first, end = lines[entry.line], entry.last_line + 1
        beside = [comment.text for comment in entry.beside if comment.line == entry.line + 1]
        code = first[: first.rindex(f"#{beside[0]}") if beside else None].rstrip()
        children = {} if entry.flow else _blocks(entry, lines, entry.line + 1)
        rest = "" if children else "".join(lines[entry.line + 1 : end])
        lead = "".join(lines[start : entry.line])
        blocks[key] = _Block(lead, code, first[len(code) :], rest, children, entry.column)
        start = end
    return blocks


def _weave(base: dict[str, _Block], ours: dict[str, _Block], theirs: dict[str, _Block]) -> str:
    if len({block.column for block in (*ours.values(), *theirs.values())}) > 1:
        theirs = {}  # We indent differently.
    parts = []
    for key in threeway.interleaved(ours, theirs):
        was, mine, now = base.get(key), ours.get(key), theirs.get(key)
        if mine and now:
            parts.append(_both(was or now, mine, now))
        elif only := mine or (None if was else now):
            parts.append(only.lead + only.value)
    return "".join(parts)


def _both(base: _Block, ours: _Block, theirs: _Block) -> str:
    lead = _comments(base.lead, ours.lead, theirs.lead)
    if ours.value == base.value:
        return lead + theirs.value
    remark = theirs.remark if ours.remark.strip() == base.remark.strip() else ours.remark
    inner = _weave(base.children, ours.children, theirs.children) if ours.children else ""
    return lead + ours.code + remark + ours.rest + inner


def _comments(base: str, ours: str, theirs: str) -> str:
    """Our own lines go above theirs, which end in helm-docs' description. A reworded one stays."""
    if base in (ours, theirs):
        return theirs if ours == base else ours
    known = {*base.splitlines(keepends=True), *theirs.splitlines(keepends=True)}
    added = [line for line in ours.splitlines(keepends=True) if line not in known]
    if any(line.lstrip().startswith("# --") for line in added):
        return ours
    rest = theirs.lstrip("\n")
    return theirs.removesuffix(rest) + "".join(added) + rest
