"""The job for a chart whose templates are its owner's."""

from crdscaffold.project import Project
from crdscaffold.sync import adopted
from crdscaffold.sync.copies import Synced
from crdscaffold.tree import Tree
from crdscaffold.upkeep import data, inputs
from crdscaffold.upkeep.outcome import Outcome, Request, notes


def prepare(project: Project, tree: Tree, request: Request) -> Outcome:
    generated = inputs.generated(project, may_lack_crds=request.is_new)
    if not generated.crds and request.is_new:
        return Outcome(project, tree, [], Synced({}, [], {}, {}, []))
    if not generated.crds:
        raise data.no_crds(project.crd_source)
    history = inputs.history(project, tree)

    synced = adopted.wanted(project, tree, generated.crds, history)
    contents = data.of_generated(project, tree, generated, with_conversion=False)
    # The owner's templates read this file, and know each role's one binding by that name.
    for role in (contents.files.get(data.ROLES) or {}).get("roles", []):
        role.pop("watched", None)
        if "bindings" in role:
            role["binding"] = role.pop("bindings")[0]
    tree = tree.with_files(synced.files | data.files(project.chart, tree, contents.files))
    return Outcome(project, tree, notes(synced.notes + contents.notes), synced)
