"""The files that describe a chart: its values schema and its README."""

from crdscaffold import conflicts
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.project import Project
from crdscaffold.tree import Tree
from crdscaffold.upkeep.outcome import Step, notes

SCHEMA = "values.schema.json"
README = "README.md"


def is_maintained(project: Project, tree: Tree, name: str) -> bool:
    """An adopted chart gets a schema or a README only once its owner has asked for it."""
    path = project.chart / name
    return tree.is_generated(path) or not (project.adopted or path in tree)


def with_file(project: Project, tree: Tree, name: str) -> Step:
    if name == README:
        from crdscaffold import docs

        return Step(tree.with_files({project.chart / name: docs.wanted(project, tree)}), [])
    from crdscaffold.values import schema

    built = schema.wanted(project, tree)
    files = {project.chart / name: schema.serialise(built.schema)}
    return Step(tree.with_files(files), notes(built.notes))


def taking_over_schema(project: Project, tree: Tree) -> Step:
    """The hand-written schema stays the owner's under another name, and its constraints hold."""
    from crdscaffold.values import schema

    path, own = project.chart / SCHEMA, project.chart / schema.OWN
    if not tree.mapping(path).keys() - {"$schema", "$id", "title", "description", "type"}:
        return with_file(project, tree, SCHEMA)
    step = with_file(project, tree.with_files(tree.claim(own, tree.get(path) or b"")), SCHEMA)
    if lost := [text for _, text in step.remarks if text.startswith(schema.OWN)]:
        raise Error(
            f"{show(path)}: {lost[0].partition(': ')[2]}",
            "Nothing was written, since that constraint would be lost.",
        )
    note = f"your constraints are in {show(own)} now, and the generated schema includes them"
    return Step(step.tree, step.remarks + notes([note]))


def require_resolved(project: Project, tree: Tree) -> None:
    for path, content in tree.under(project.chart).items():
        if (line := conflicts.first_line(content)) and not tree.is_generated(path):
            raise Error(
                f"{show(path)}:{line}: a merge conflict between edits, which only you can resolve",
                "Resolve it, and run the command again. Nothing was written.",
            )
