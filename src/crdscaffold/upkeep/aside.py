"""Where a file goes that has the owner's edits and cannot stay in the chart."""

from pathlib import Path

from crdscaffold.console import show
from crdscaffold.plan import Files
from crdscaffold.project import Project
from crdscaffold.tree import Tree
from crdscaffold.upkeep.outcome import Remark


def folder(project: Project) -> Path:
    """`check` fails while anything is in it."""
    return project.state_file("set-aside")


def moved(
    project: Project,
    tree: Tree,
    path: Path,
    replacement: bytes | None,
    content: bytes | None = None,
) -> tuple[Files, list[Remark]]:
    target = folder(project) / path.relative_to(project.chart)
    while target in tree:
        target = target.with_name(f"{target.name}.2")
    remark = Remark(
        "kept",
        f"{show(path)} had your edits, and is {'rewritten' if replacement else 'gone'} now. Your "
        f"copy is {show(target)}: carry over what you still need, and delete it",
    )
    return {target: content or tree.get(path), path: replacement}, [remark]
