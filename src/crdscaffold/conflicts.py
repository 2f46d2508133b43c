"""The versions of a file that a merge, or `copier update`, left with conflict markers."""

from pathlib import Path
from typing import NamedTuple

from crdscaffold import git
from crdscaffold.manifests import reader
from crdscaffold.manifests.reader import Text

_MARKERS = {"<<<<<<<": "ours", "|||||||": "base", "=======": "theirs", ">>>>>>>": "all"}


class Sides(NamedTuple):
    # None: neither git nor the markers have it.
    base: Text | None
    ours: Text
    theirs: Text
    # "Theirs" is the new template, and not another person's work.
    is_from_update: bool


def first_line(content: bytes) -> int | None:
    """Where the first conflict marker stands."""
    if b"<<<<<<<" not in content:
        return None
    text = content.decode(errors="replace")
    marker = reader.CONFLICT.search(text)
    return text.count("\n", 0, marker.start()) + 1 if marker else None


def read(path: Path) -> Sides:
    text = reader.read(path)
    base, ours, theirs = (
        None if stage is None else reader.decode(stage, text.name)
        for stage in git.conflict_stages(path)
    )
    marked = _between_markers(text)
    if base is None and "\n|||||||" in text.content:
        base = marked["base"]
    # Git's copies are whole, but lack whatever was typed into the file since.
    if not (ours and theirs and _lines(*marked.values()) <= _lines(base or ours, ours, theirs)):
        ours, theirs = marked["ours"], marked["theirs"]
    return Sides(base, ours, theirs, ">>>>>>> after updating" in text.content)


def _lines(*texts: Text) -> set[str]:
    return {line for text in texts for line in text.content.split("\n")}


def _between_markers(text: Text) -> dict[str, Text]:
    lines: dict[str, list[str]] = {"base": [], "ours": [], "theirs": []}
    current = "all"
    for line in text.content.splitlines(keepends=True):
        side = _MARKERS.get(line.split(" ")[0].rstrip("\n"))
        if side and (side == "ours") == (current == "all"):
            current = side
            continue
        for name in lines if current == "all" else [current]:
            lines[name].append(line)
    return {side: text._replace(content="".join(kept)) for side, kept in lines.items()}
