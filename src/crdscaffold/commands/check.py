"""check: everything that should stop a pull request. Writes nothing."""

import os
from argparse import Namespace
from collections.abc import Iterator

from crdscaffold import conflicts, plan, tools
from crdscaffold.commands import update
from crdscaffold.compat import gate, report
from crdscaffold.console import count, paint, show
from crdscaffold.errors import FOUND, OK
from crdscaffold.manifests.crd import Crd
from crdscaffold.project import STATE, Project, find
from crdscaffold.proof import accepted
from crdscaffold.release.versions import Version
from crdscaffold.sync import size
from crdscaffold.tree import Tree
from crdscaffold.upkeep import aside, describe, inputs
from crdscaffold.upkeep.outcome import Outcome, Remark, Request


def check(args: Namespace) -> int:
    return FOUND if run(find(vars(args))) is None else OK


def run(
    project: Project, building: Version | None = None, *, compat: bool = True
) -> dict[str, Crd] | None:
    """The source's CRDs if every check passes."""
    tree = inputs.files(project)
    if unresolved := list(_unresolved(project, tree)):
        print(*unresolved, sep="\n")
        _verdict(False, "nothing left over from a merge or an update")
        return None

    tools.ahead(*_lint_command(project))
    outcome, release = update.decide(project, tree, Request())
    update.report([remark for remark in outcome.remarks if remark.label != "guess"])
    passed = [*_in_sync(outcome, release), _lint(project)]
    if all(passed) and (proof := update.prove(outcome)):
        passed.append(_proof(proof))
    if compat:
        passed.append(_compatible(project, outcome.synced.crds, building))
    return outcome.synced.crds if all(passed) else None


def _verdict(passed: bool, what: str) -> bool:
    print(paint("ok    ", "green") if passed else paint("FAILED", "red"), what)
    return passed


def _unresolved(project: Project, tree: Tree) -> Iterator[str]:
    files = {project.answers_file: tree.get(project.answers_file) or b""}
    files |= tree.under(project.chart) | tree.under(project.root / STATE)
    for path in sorted((project.root / ".github" / "workflows").glob("crdscaffold-*")):
        files[path] = path.read_bytes()
    advice = "left by a merge or by `copier update`; run `make chart`, or resolve it"
    for path, content in files.items():
        if path.suffix == ".rej":
            yield f"{show(path)}: {advice}"
        elif line := conflicts.first_line(content):
            yield f"{show(path)}:{line}: {advice}"
    for path in tree.under(aside.folder(project)):
        yield f"{show(path)}: has edits of yours; carry them over to the chart, and delete it"


def _in_sync(outcome: Outcome, release: size.Release) -> Iterator[bool]:
    project, tree = outcome.project, outcome.tree
    names = [
        n for n in (describe.SCHEMA, describe.README) if describe.is_maintained(project, tree, n)
    ]
    described = [project.chart / name for name in names]
    share = release.size(6) / size.SECRET_LIMIT
    rest = {path: content for path, content in tree.edits.items() if path not in described}
    what = f"{update.state_of_crds(outcome)}, using {share:.0%} of Helm's release Secret"
    remedy = update.to_run(project, "chart")
    is_current = plan.settle(rest, project.chart, check=True, remedy=remedy) == OK
    yield _verdict(is_current, what if is_current else "the chart is out of date")
    for path in described:
        code = plan.settle({path: tree.get(path)}, project.chart, check=True, remedy=remedy)
        yield _verdict(code == OK, path.name)


def _lint_command(project: Project) -> tuple[str, ...]:
    # An adopted chart's warnings were there before, and are its owner's business.
    return ("helm", "lint", str(project.chart), *([] if project.adopted else ["--strict"]))


def _lint(project: Project) -> bool:
    lint = tools.attempt(*_lint_command(project))
    if lint.code:
        print(lint.text.strip(), lint.err, sep="\n")
    return _verdict(lint.code == 0, "helm lint")


def _proof(proof: accepted.Verdict) -> bool:
    if proof.open:
        update.report([Remark("differs", text) for text in proof.open])
        print(accepted.HOW)
    return _verdict(not proof.open, proof.summary)


def _compatible(project: Project, crds: dict[str, Crd], building: Version | None) -> bool:
    tag, findings = gate.since_last_release(project, crds, building)
    breaks, warnings = report.breaking(findings), report.grouped(report.warnings(findings))
    if breaks or warnings:
        form = "github" if os.environ.get("GITHUB_ACTIONS") == "true" else "text"
        print(report.render(findings, form), *([gate.HOW_TO_ACCEPT] if breaks else []), sep="\n")
    if tag is None:
        what = "no earlier release to stay compatible with"
    elif breaks:
        what = f"not compatible with {tag}"
    elif on_purpose := report.grouped(report.on_purpose(findings)):
        what = f"compatible with {tag} but for {count(len(on_purpose), 'accepted break')}"
    else:
        what = f"compatible with {tag}"
    if warnings:
        what += f", with {count(len(warnings), 'warning')}"
    return _verdict(not breaks, what)
