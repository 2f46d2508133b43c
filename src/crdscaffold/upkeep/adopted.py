"""The job for a chart whose templates are its owner's."""

from crdscaffold.console import show
from crdscaffold.manifests.metadata import KEEP
from crdscaffold.manifests.reader import Data
from crdscaffold.manifests.writer import literal
from crdscaffold.project import LIBRARY, Project, format_answers
from crdscaffold.sync import adopted, copies, revisions, spectext
from crdscaffold.sync.copies import Synced
from crdscaffold.sync.placement import Placement
from crdscaffold.sync.revisions import Revision
from crdscaffold.tree import Tree
from crdscaffold.upkeep import data, inputs
from crdscaffold.upkeep.inputs import Generated
from crdscaffold.upkeep.outcome import Outcome, Request, notes


def prepare(project: Project, tree: Tree, request: Request) -> Outcome:
    generated = inputs.generated(project, may_lack_crds=request.is_new)
    if not generated.crds and request.is_new:
        return Outcome(project, tree, [], Synced({}, [], {}, {}, []))
    if not generated.crds:
        raise data.no_crds(project.crd_source)
    history = inputs.history(project, tree)

    placement = Placement(project.chart, tree, project.crd_source)
    is_first = project.chart / revisions.FILE not in tree
    held = [name for name in generated.crds if name in placement.homes]
    if (
        project.answers
        and is_first
        and not project.crd_names
        and 0 < len(held) < len(generated.crds)
    ):
        project = project.with_answers(crd_names=held)
        answers = format_answers(project.answers, tree.text(project.answers_file))
        tree = tree.with_files({project.answers_file: answers})
    has_library = request.adds_library or _has_library(project, tree)
    if held or project.crd_names or not project.answers:
        source = adopted.Source(
            generated.crds, _texts(generated), list(project.shipped(generated.crds))
        )
        stamps = adopted.Stamps(lineage=has_library, keep=request.adds_keep)
        synced = adopted.wanted(project, tree, placement, source, history, stamps)
        said = _left_out(source, history, is_first)
    else:
        synced = Synced({}, [], generated.crds, {}, [])
        said = [
            "the chart holds none of the source's CRDs, so they are only checked"
        ] * request.is_new
    if is_first or request.adds_library:
        said += _without_keep(placement, tree.with_files(synced.files), held)

    contents = data.of_generated(project, tree, generated, with_conversion=False)
    files = synced.files
    if has_library:
        from crdscaffold.adoption import library

        files |= library.files(
            project, tree, placement, synced, with_templates=not request.is_quick
        )
    wanted = literal(contents.files) if has_library else _for_own_templates(contents.files)
    tree = tree.with_files(files | data.files(project.chart, tree, wanted))
    # What sync leaves out of the roles' and webhooks' sources, the owner's templates still have.
    return Outcome(project, tree, notes([*synced.notes, *said, *generated.notes]), synced)


def _has_library(project: Project, tree: Tree) -> bool:
    return bool(project.answers) and b"crdscaffold's library" in (
        tree.get(project.chart / LIBRARY / "_crds.tpl") or b""
    )


def _texts(generated: Generated) -> dict[str, str]:
    documents = (each for text in generated.crd_texts for each in copies.documents(text))
    return {
        name: each.content.rstrip("\n") + "\n"
        for each in documents
        if "\nspec:\n" in each.content
        and "\nmetadata:\n" in f"\n{each.content}"
        and (name := spectext.name_in(each))
    }


def _left_out(source: adopted.Source, history: list[Revision], is_first: bool) -> list[str]:
    known = {*source.shipped, *(revision.name for revision in history)}
    names = ", ".join(name for name in source.crds if name not in known)
    if not names:
        return []
    about = (
        "the chart does not ship"
        if is_first
        else "the source has new CRDs, which the chart does not ship:"
    )
    return [f"{about} {names}. To ship one, add it to the answer crd_names"]


def _without_keep(placement: Placement, tree: Tree, held: list[str]) -> list[str]:
    paths = {path for name in held for path in placement.homes[name] if placement.is_rendered(path)}
    lacking = sorted(path for path in paths if KEEP not in tree.text(path).content)
    if not lacking:
        return []
    more = f" and {len(lacking) - 1} more files" if lacking[1:] else ""
    return [
        f"an uninstall deletes the CRDs in {show(lacking[0])}{more}, with all their objects. "
        f"To annotate them `{KEEP}: keep`, run: crdscaffold library --keep"
    ]


def _for_own_templates(contents: dict[str, Data | None]) -> dict[str, Data | None]:
    """The owner's templates read the roles, and know each one's binding by that name."""
    for role in (contents.get(data.ROLES) or {}).get("roles", []):
        role.pop("watched", None)
        if "bindings" in role:
            role["binding"] = role.pop("bindings")[0]
    return contents
