"""What the commands that update a chart share: decide everything, then write it and say so."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crdscaffold import console, plan, tools
from crdscaffold.console import paint
from crdscaffold.errors import FOUND, OK, Error
from crdscaffold.manifests import sources
from crdscaffold.project import Project
from crdscaffold.sync import size
from crdscaffold.tree import Tree
from crdscaffold.upkeep import describe, job, workflows
from crdscaffold.upkeep.outcome import Outcome, Remark, Request, Step, notes

if TYPE_CHECKING:
    from crdscaffold.proof.accepted import Verdict

_COLOURS = {"guess": "cyan", "proof": "green", "source": "cyan", "kept": "yellow", "differs": "red"}


class Update(NamedTuple):
    outcome: Outcome
    release: size.Release


def decide(project: Project, tree: Tree, request: Request, *, needs_readme: bool = True) -> Update:
    """Without `needs_readme`, the README is left for later if helm-docs is missing."""
    as_it_is = None
    if project.kustomization and not (project.adopted or request.source):
        sources.start_loading(project.kustomization, project.root)
        # Most runs change nothing, so this is done while kustomize works. Others do it again.
        if not (request.is_quick or request.is_new):
            with suppress(Error):
                as_it_is = _described(project, tree, needs_readme)
    outcome = job.prepare(project, tree, request)
    is_unchanged = outcome.project == project and outcome.tree.edits == tree.edits
    if (
        project.adopted
        and project.answers
        and project.state_file("differences.yaml") not in tree
        and outcome.synced.crds
    ):
        from crdscaffold.adoption import verdict

        settled, said = verdict.settle_in(project, tree, outcome.tree)
        outcome = outcome._replace(tree=settled, remarks=outcome.remarks + said)
    project, tree = outcome.project, outcome.tree
    if request.is_quick:
        tree, remarks = _with_schema_for_new_values(project, tree)
    else:
        describe.require_resolved(project, tree)
        tree, remarks = (is_unchanged and as_it_is) or _described(project, tree, needs_readme)
        tree = tree.with_files(workflows.wanted(project, tree))
    return Update(
        outcome._replace(tree=tree, remarks=outcome.remarks + remarks),
        size.release(project, tree, outcome.synced.rendered),
    )


def _with_schema_for_new_values(project: Project, tree: Tree) -> Step:
    """A schema from before would refuse them."""
    has_schema = tree.is_generated(project.chart / describe.SCHEMA)
    if has_schema and project.chart / "values.yaml" in tree.edits:
        return describe.with_file(project, tree, describe.SCHEMA)
    return Step(tree, [])


def _described(project: Project, tree: Tree, needs_readme: bool) -> Step:
    remarks: list[Remark] = []
    for name in (describe.SCHEMA, describe.README):
        if not describe.is_maintained(project, tree, name):
            continue
        if name == describe.README and not (needs_readme or tools.available("helm-docs")):
            said = notes(["helm-docs is not on PATH, so the README is still to come: make chart"])
        else:
            tree, said = describe.with_file(project, tree, name)
        remarks += said
    return Step(tree, remarks)


def write(
    outcome: Outcome,
    *,
    check: bool = False,
    remedy: str = "",
    unlisted: Collection[Path] = (),
) -> int:
    project = outcome.project
    breaks, remedy = _breaks(outcome), remedy or to_run(project, "chart") * check
    code = plan.settle(
        outcome.tree.edits, project.chart, check=check, remedy=remedy, unlisted=unlisted
    )
    for line in breaks:
        print(line)
    report(outcome.remarks)
    if code == OK:
        print(f"{console.show(project.chart)}: {state_of_crds(outcome)}")
    return code


def state_of_crds(outcome: Outcome) -> str:
    crds = console.count(len(outcome.synced.crds), "CRD")
    is_copied = outcome.synced.marks or not outcome.project.adopted
    return f"{crds} in sync" if is_copied else f"{crds} in the source, and none in the chart"


def to_run(project: Project, target: str) -> str:
    return f"run `{project.make(target)}`"


def prove(outcome: Outcome) -> "Verdict | None":
    """None if there is nothing to compare the chart with."""
    project, tree = outcome.project, outcome.tree
    if outcome.followed:
        from crdscaffold.proof import verdict as of_source

        return of_source.reach(project, tree, outcome.followed)
    if project.adopted and project.answers:
        from crdscaffold.adoption import verdict as of_generated

        return of_generated.reach(project, tree)
    return None


def prove_and_write(
    outcome: Outcome,
    reason: str | None = None,
    *,
    always: bool = False,
    unlisted: Collection[Path] = (),
) -> int:
    """`reason` accepts the differences. They fail the first import; after it, they fail `check`."""
    project, tree, followed = outcome.project, outcome.tree, outcome.followed
    if not (reason or (followed and (always or plan.changes(tree.edits, project.chart)))):
        return write(outcome, unlisted=unlisted)
    if not (reason or tools.available("helm")):
        console.note("helm is not on PATH, so the chart was not compared with the source")
        return write(outcome, unlisted=unlisted)
    from crdscaffold.proof import accepted

    proof = prove(outcome)
    if proof is None:
        raise Error(
            f"{console.show(project.chart)} is compared with nothing, so it has no differences",
            "To accept a breaking CRD change: crdscaffold compat --accept",
        )
    if reason:
        files = accepted.with_entries(project, tree, proof.findings, reason)
        write(outcome._replace(tree=tree.with_files(files)))
        report([Remark("kept", f"on purpose: {text}") for text in proof.open])
        return OK
    write(outcome, unlisted=unlisted)
    report([Remark("differs", text) for text in proof.open])
    print(f"Proof: {proof.summary}.", *([accepted.HOW] if proof.open else []), sep="\n")
    return FOUND if proof.open and followed and followed.is_first else OK


def report(remarks: list[Remark]) -> None:
    for label, text in dict.fromkeys(remarks):
        if label == "note":
            console.note(text)
        else:
            print(paint(label.ljust(7), _COLOURS[label]), text)


def _breaks(outcome: Outcome) -> list[str]:
    if not outcome.synced.replaced:
        return []
    from crdscaffold.compat import accepted, walk
    from crdscaffold.compat import report as compat_report

    try:
        compared = walk.compare(outcome.synced.replaced, outcome.synced.crds)
        findings = accepted.apply(compared, outcome.project.root)
    except Error:
        return []  # A copy that cannot be compared must not stop the sync that would replace it.
    return [
        compat_report.line(group)
        for group in compat_report.grouped(compat_report.breaking(findings))
    ]
