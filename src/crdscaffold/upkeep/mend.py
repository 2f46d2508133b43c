"""Resolves the merge conflicts that need no person: in generated files, by key and by helper."""

import re
from pathlib import Path
from typing import NamedTuple

from crdscaffold import git
from crdscaffold.conflicts import Sides
from crdscaffold.errors import Error
from crdscaffold.manifests import reader
from crdscaffold.manifests.reader import Text
from crdscaffold.plan import Files
from crdscaffold.project import Project, format_answers, of_answers, parse_answers
from crdscaffold.tree import Tree
from crdscaffold.upkeep import aside, carry, record
from crdscaffold.upkeep.outcome import Remark
from crdscaffold.upkeep.record import Record
from crdscaffold.values import threeway, weave

_DEFINITION = re.compile(
    r'(?:^\{\{/\*(?:(?!\*/).)*\*/\}\}\n)?^\{\{-? *define "([^"]+)"', re.M | re.S
)


class Mended(NamedTuple):
    project: Project
    tree: Tree
    remarks: list[Remark]


class _Unedited(NamedTuple):
    """A file as each side, and then their merge, would have it with no edits."""

    ours: str | None
    theirs: str | None
    merged: str | None


def mend(project: Project, tree: Tree, conflicted: dict[Path, Sides]) -> Mended:
    """What cannot be resolved stays as it is."""
    # Generated files are written again, so either side will do until then.
    files: Files = {
        path: sides.ours.content.encode()
        for path, sides in conflicted.items()
        if path.is_relative_to(project.chart) and tree.is_generated(path)
    }
    if not project.answers:
        return Mended(project, tree.with_files(files), [])
    projects = _projects(project, conflicted.get(project.answers_file))
    records = _records(tree, record.path_of(project), conflicted.get(record.path_of(project)))
    if sides := conflicted.get(project.answers_file):
        files[project.answers_file] = format_answers(projects[-1].answers, sides.ours)
    if record.path_of(project) in conflicted:
        files[record.path_of(project)] = record.serialise(records[-1])

    remarks = []
    owners = [
        path for path in conflicted if path.is_relative_to(project.chart) and path not in files
    ]
    charts = [carry.unedited(*pair) for pair in zip(projects, records, strict=True) if owners]
    for path in owners:
        name = path.relative_to(project.chart).as_posix()
        unedited = _Unedited(*(chart.get(name) for chart in charts))
        if name in carry.BY_KEY:
            resolved, said = _by_key(path, conflicted[path], unedited)
        else:
            resolved, said = _template(project, tree, path, conflicted[path], unedited)
        files |= resolved
        remarks += said
    remarks += [
        Remark("note", f"resolved the conflict in {conflicted[path].ours.name}")
        for path in conflicted
        if path in files and not tree.is_generated(path)
    ]
    return Mended(projects[-1], tree.with_files(files), remarks)


def _projects(project: Project, sides: Sides | None) -> list[Project]:
    """Ours, theirs, and the two merged."""
    if sides is None:
        return [project] * 3
    ours, theirs = parse_answers(sides.ours), parse_answers(sides.theirs)
    merged = threeway.merge(parse_answers(sides.base) if sides.base else {}, ours, theirs)
    # Only what the helper wrote may be decided for the owner.
    if names := [clash.keys[0] for clash in merged.clashes if clash.keys[0] != "from_source"]:
        raise Error(
            f"{sides.ours.name}: a merge conflict, in which both sides changed {names[0]}",
            "Resolve it, and run the command again. Nothing was written.",
        )
    return [
        of_answers(project.root, project.answers_file, answers)._replace(flagged=project.flagged)
        for answers in (ours, theirs, merged.data)
    ]


def _records(tree: Tree, path: Path, sides: Sides | None) -> list[Record]:
    if sides is None:
        return [record.parse(tree.text(path))] * 3
    ours, theirs = record.parse(sides.ours), record.parse(sides.theirs)
    base = record.parse(sides.base) if sides.base else ours
    fields = zip(base, ours, theirs, strict=True)
    return [ours, theirs, Record(*(threeway.merge(*field).data for field in fields))]


def _by_key(path: Path, sides: Sides, unedited: _Unedited) -> tuple[Files, list[Remark]]:
    base = sides.base or Text(path.name, unedited.ours or "")
    woven = weave.merge(base, sides.ours, sides.theirs)
    given = reader.mapping(Text(path.name, unedited.theirs or ""))
    # Ours wins a clash, which is right only if theirs is the template's or the source's value.
    is_edit = (clash.theirs != threeway.lookup(given, clash.keys) for clash in woven.clashes)
    if not sides.is_from_update and any(is_edit):
        return {}, []
    ours = reader.mapping(Text(path.name, unedited.ours or ""))
    edits = [clash for clash in woven.clashes if clash.ours != threeway.lookup(ours, clash.keys)]
    return {path: woven.text.encode()}, carry.clash_remarks(
        sides.ours.name, edits, "the other side"
    )


def _template(
    project: Project, tree: Tree, path: Path, sides: Sides, unedited: _Unedited
) -> tuple[Files, list[Remark]]:
    if sides.is_from_update and sides.base and path.suffix == ".tpl":
        text, is_whole = _by_helper(sides.base.content, sides.ours.content, sides.theirs.content)
        if is_whole:
            return {path: text.encode()}, []
        return aside.moved(project, tree, path, text.encode(), sides.ours.content.encode())
    if sides.is_from_update or unedited.merged is None:
        return {}, []
    # Where one side has only what the source gave it, the other side's edits are all there is.
    for edited, base, other, plain in (
        (sides.ours, unedited.ours, sides.theirs, unedited.theirs),
        (sides.theirs, unedited.theirs, sides.ours, unedited.ours),
    ):
        if other.content == plain:
            return {path: git.merge(base or "", edited.content, unedited.merged).text.encode()}, []
    return {}, []


def _by_helper(base: str, ours: str, theirs: str) -> tuple[str, bool]:
    """The merged file, and whether all of our edits are in it."""
    was, mine, now = map(_helpers, (base, ours, theirs))
    texts, is_whole = [], True
    for name in threeway.interleaved(now, mine):
        if mine.get(name) == was.get(name):
            texts.append(now.get(name))
        elif now.get(name) == was.get(name):
            texts.append(mine.get(name))
        else:
            merged = git.merge(*(f"{side.get(name, '')}\n" for side in (was, mine, now)))
            texts.append(
                merged.text.strip("\n") if merged.is_clean and name in now else now.get(name)
            )
            is_whole = is_whole and merged.is_clean
    return "\n\n".join(filter(None, texts)) + "\n", is_whole


def _helpers(text: str) -> dict[str, str]:
    """Each `define` with the comment above it, by its name. What comes before them has none."""
    starts = [("", 0), *((match[1], match.start()) for match in _DEFINITION.finditer(text))]
    ends = [*(start for _, start in starts[1:]), len(text)]
    return {
        name: text[start:end].strip("\n") for (name, start), end in zip(starts, ends, strict=True)
    }
