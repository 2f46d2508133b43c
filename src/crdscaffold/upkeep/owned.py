"""The job for a chart that has crdscaffold's templates."""

from crdscaffold.console import show
from crdscaffold.errors import Error, to_answer
from crdscaffold.manifests.writer import literal
from crdscaffold.project import LIBRARY, Project
from crdscaffold.sync import owned, revisions
from crdscaffold.tree import Tree
from crdscaffold.upkeep import data, inputs, layout
from crdscaffold.upkeep.outcome import Outcome, Remark, Request, Step, Wanted, notes

# A chart of format 1 has this file until its first `make chart` after the update.
_FORMAT_1_FILE = "templates/_crds.tpl"


def prepare(project: Project, tree: Tree, request: Request) -> Outcome:
    if not tree.under(project.chart / LIBRARY):
        raise Error(
            f"{show(project.chart / LIBRARY)}: no such folder, so the chart is from an earlier "
            "crdscaffold or has lost it",
            "Commit, and run `copier update`. Or restore the folder from git.",
        )
    history = inputs.history(project, tree)
    remarks: list[Remark] = []
    if conflicted := inputs.conflicted(tree, project):
        from crdscaffold.upkeep import mend

        project, tree, remarks = mend.mend(project, tree, conflicted)

    if project.answers and project.chart / _FORMAT_1_FILE in tree:
        from crdscaffold.upkeep import migrate

        wanted = _wanted(migrate.with_former_settings(project, tree), tree, request)
        step = migrate.finish(project, tree, _with_templates(project, tree, wanted))
    else:
        wanted = _wanted(project, tree, request)
        is_settled = wanted.followed is None or wanted.followed.is_settled(request)
        if is_settled and wanted.project.answers == project.answers:
            step = Step(tree, [])
        else:
            step = _with_templates(project, tree, wanted)

    synced = owned.wanted(wanted.project, step.tree, wanted.crds, history)
    files = synced.files | data.files(project.chart, step.tree, wanted.contents)
    remarks += [*wanted.remarks, *step.remarks, *notes(synced.notes)]
    return Outcome(wanted.project, step.tree.with_files(files), remarks, synced, wanted.followed)


def _wanted(project: Project, tree: Tree, request: Request) -> Wanted:
    has_followed = project.answers and project.state_file("import.json") in tree
    if request.source or project.kustomization or has_followed:
        from crdscaffold.upkeep import follow

        return follow.wanted(project, tree, request)
    # A chart can be made before the first API, but never loses all its CRDs to an empty source.
    is_empty = project.chart / revisions.FILE not in tree
    is_named = "crd_source" in (*project.answers.get("chosen", []), *project.flagged)
    may_lack_crds = request.is_new or (is_empty and not is_named and bool(project.answers))
    generated = inputs.generated(project, may_lack_crds=may_lack_crds)
    if not generated.crds and not may_lack_crds:
        raise data.no_crds(project.crd_source)
    generated = generated._replace(crds=project.shipped(generated.crds))

    contents = data.of_generated(project, tree, generated, with_conversion=True)
    hooks = contents.files.get(data.WEBHOOKS)
    remarks = notes(contents.notes)
    if not project.answers:
        if hooks and project.chart / "templates" / "_webhook.tpl" not in tree:
            raise Error(
                f"{show(project.chart)} has no webhook templates, and the sources need them",
                f"Run: {to_answer('serves_webhooks=true')}",
            )
        return Wanted(project, generated.crds, literal(contents.files), remarks)

    answers: dict[str, object] = dict(generated.moved)
    remarks += notes(
        f"{name} is {path or 'empty'} from now on"
        for name, path in generated.moved.items()
        if path != project.answers[name]
    )
    had_hooks = tree.is_generated(project.chart / data.WEBHOOKS)
    if hooks or (had_hooks and data.WEBHOOKS in contents.files):
        answers["serves_webhooks"] = bool(hooks)
    laid_out = layout.choose(project.with_answers(**answers), tree, generated.crds, request)
    return Wanted(
        laid_out.project, generated.crds, literal(contents.files), remarks + laid_out.remarks
    )


def _with_templates(project: Project, tree: Tree, wanted: Wanted) -> Step:
    from crdscaffold.upkeep import carry

    return carry.carry(project, tree, wanted)
