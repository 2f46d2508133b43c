"""Carries a change of the answers or the source into the chart, keeping the owner's edits."""

from collections.abc import Iterator, Mapping

from crdscaffold import blueprint, git, plan
from crdscaffold.console import show
from crdscaffold.errors import Error, to_answer
from crdscaffold.manifests.reader import Text
from crdscaffold.plan import Files
from crdscaffold.project import Project, format_answers
from crdscaffold.tree import Tree
from crdscaffold.upkeep import aside, record
from crdscaffold.upkeep.outcome import Remark, Step, Wanted
from crdscaffold.upkeep.record import Record
from crdscaffold.values import edit, threeway, weave
from crdscaffold.values.edit import REMOVE
from crdscaffold.values.threeway import Clash, brief
from crdscaffold.values.usage import Keys

BY_KEY = ("values.yaml", "Chart.yaml")


def unedited(
    project: Project, given: Record, descriptions: Mapping[Keys, str] | None = None
) -> dict[str, str]:
    """The owner's files as they would be with no edits, by their paths in the chart."""
    files: dict[str, str | None] = {**blueprint.render(project.answers), **given.templates}
    for name, settings in zip(BY_KEY, (given.values, given.chart), strict=True):
        files[name] = edit.apply(Text(name, files[name] or ""), settings, descriptions or {})
    return {name: text for name, text in files.items() if text is not None}


def carry(project: Project, tree: Tree, wanted: Wanted) -> Step:
    followed = wanted.followed
    last, new = (followed.last, followed.record) if followed else (Record(), Record())
    descriptions = followed.settings.descriptions if followed else {}
    base = unedited(project, last, descriptions)
    target = unedited(wanted.project, new, descriptions)

    files: Files = {}
    remarks = (
        [Remark("source", change) for change in _changes(last, new)]
        if last.manager and last.format == new.format
        else []
    )
    for name in {**target, **base}:
        if base.get(name) != target.get(name):
            is_outdated = last.format == 1 and name in last.templates
            edits, said = _file(project, tree, name, base.get(name), target.get(name), is_outdated)
            files |= edits
            remarks += said
            if followed is None and name not in BY_KEY and any(r.label == "kept" for r in said):
                raise _blocked(project, wanted.project, name)
    # These come last: if the run is killed before them, the next finds its edits already made.
    if followed:
        files |= followed.files | {record.path_of(project): record.serialise(new)}
    if wanted.project.answers != project.answers:
        present = tree.text(project.answers_file)
        files[project.answers_file] = format_answers(wanted.project.answers, present)
    return Step(tree.with_files(files), remarks)


def clash_remarks(name: str, clashes: list[Clash], other: str) -> list[Remark]:
    return [
        Remark(
            "kept",
            f"{name}: {'.'.join(keys)} keeps your {brief(ours)}; {other} has {brief(theirs)}",
        )
        for keys, ours, theirs in clashes
    ]


def _file(
    project: Project, tree: Tree, name: str, base: str | None, target: str | None, is_outdated: bool
) -> tuple[Files, list[Remark]]:
    """`is_outdated`: it is from format 1, and cannot stay as it is."""
    path = project.chart / name
    ours = tree.text(path)
    new = None if target is None else target.encode()
    if path not in tree:
        # If it was there to begin with, the owner deleted it.
        return ({path: new} if base is None else {}), []
    if ours.content in (base, target):
        return {path: new}, []
    if target is None and name.startswith("templates/imported/") and not is_outdated:
        return {}, [Remark("note", f"{ours.name} left the source, but has your edits, so it stays")]
    if target is None:
        return aside.moved(project, tree, path, None)
    if name in BY_KEY:
        woven = weave.merge(Text(name, base or ""), ours, Text(name, target))
        return {path: woven.text.encode()}, clash_remarks(ours.name, woven.clashes, "the source")
    merged = git.merge(base or "", ours.content, target)
    if merged.is_clean:
        return {path: merged.text.encode()}, []
    if is_outdated:
        return aside.moved(project, tree, path, new)
    difference = plan.diff(plan.Change(path, (base or "").encode(), new))
    remark = Remark("kept", f"your edits are kept where they meet this change. {difference}")
    return {path: merged.text.encode()}, [remark]


def _blocked(project: Project, wanted: Project, name: str) -> Error:
    """With no source to compare the chart with, a half-made change would go unnoticed."""
    changed = [
        f"{key}={str(value).lower() if isinstance(value, bool) else value}"
        for key, value in wanted.answers.items()
        if key != "from_source" and project.answers.get(key) != value
    ]
    return Error(
        f"{show(project.chart / name)}: the sources need a change that clashes with your edits",
        f"Run `{to_answer(' -d '.join(changed))}`, resolve the conflict, and try again."
        if changed
        else "Take your edit out, run this again, and then put the edit back.",
    )


def _changes(last: Record, new: Record) -> Iterator[str]:
    for before, after in ((last.values, new.values), (last.chart, new.chart)):
        for keys in {**after, **before}:
            yield from threeway.differences(
                before.get(keys, REMOVE), after.get(keys, REMOVE), ".".join(keys)
            )
    for name in {**new.templates, **last.templates}:
        was, now = last.templates.get(name), new.templates.get(name)
        if was != now:
            yield f"{name}: {'new' if was is None else 'gone' if now is None else 'changed'}"
