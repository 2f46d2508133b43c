"""The checks of an adopted chart that need Helm, as steps of a command."""

from crdscaffold import tools
from crdscaffold.adoption import coverage, render
from crdscaffold.console import count, show
from crdscaffold.errors import Error
from crdscaffold.project import Project
from crdscaffold.proof import accepted
from crdscaffold.proof.accepted import Verdict
from crdscaffold.sync import revisions
from crdscaffold.tree import Tree
from crdscaffold.upkeep.outcome import Remark, Step

_AT_ADOPTION = "It was so when the chart was adopted."
_LISTED = 20


def reach(project: Project, tree: Tree) -> Verdict | None:
    """None if the repository has neither a generated role nor webhooks."""
    expected = coverage.expected(project)
    if not (expected.roles or expected.webhooks):
        return None
    rendered = render.of(project, tree)
    if rendered.refusal:
        findings = [f"the chart does not render: {rendered.refusal}"]
        return accepted.judged(project, tree, findings, "rights and webhooks are not compared")
    findings = list(dict.fromkeys(coverage.findings(expected, rendered.objects)))
    hooks = sum(len(each.data.get("webhooks") or []) for each in expected.webhooks)
    compared = f"{count(len(expected.roles), 'role')} and {count(hooks, 'webhook')}"
    what = f"{compared} compared with the chart"
    return accepted.judged(project, tree, findings, what)


def settle_in(project: Project, before: Tree, after: Tree) -> Step:
    """Once: shows that the first sync changes no object, and records what differs already."""
    if not tools.available("helm"):
        return Step(after, [])
    remarks = []
    # Whoever names the CRDs to ship may mean to add one.
    if project.chart / revisions.FILE not in before and not project.crd_names:
        remarks.append(_same_objects(project, before, after))
    verdict = reach(project, after)
    findings = verdict.findings if verdict else []
    remarks += [Remark("differs", text) for text in findings[:_LISTED]]
    if findings:
        path = show(accepted.path_of(project))
        number = count(len(findings), "difference")
        note = f"{number} from controller-gen's output, recorded in {path}; only new ones fail"
        remarks.append(Remark("note", note))
    files = accepted.with_entries(project, after, findings, _AT_ADOPTION)
    files = files or {accepted.path_of(project): f"{accepted.HEADER}accepted: []\n".encode()}
    return Step(after.with_files(files), remarks)


def _same_objects(project: Project, before: Tree, after: Tree) -> Remark:
    old, new = render.of(project, before), render.of(project, after)
    if old.refusal:
        return Remark("note", f"the chart does not render, so it was not compared: {old.refusal}")
    if old.names != new.names:
        changed = new.refusal or ", ".join(sorted(set(old.names) ^ set(new.names)))
        raise Error(
            f"a sync would change what {show(project.chart)} installs: {changed}",
            "Nothing was written. Check that crd_source is where the chart's CRDs come from.",
        )
    return Remark(
        "proof", f"the chart renders the same {count(len(old.names), 'object')} as before"
    )
