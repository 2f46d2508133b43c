"""The one job behind `sync`, `chart`, `import`, `new` and `check`."""

from crdscaffold.project import Project
from crdscaffold.tree import Tree
from crdscaffold.upkeep.outcome import Outcome, Request


def prepare(project: Project, tree: Tree, request: Request) -> Outcome:
    """The tree as it should be, but for the values schema and the README."""
    if project.adopted:
        from crdscaffold.upkeep import adopted

        return adopted.prepare(project, tree, request)
    from crdscaffold.upkeep import owned

    return owned.prepare(project, tree, request)
