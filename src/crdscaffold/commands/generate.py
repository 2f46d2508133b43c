"""sync, chart, import, schema and docs."""

import os
from argparse import Namespace
from pathlib import Path

from crdscaffold import console, plan
from crdscaffold.commands import update
from crdscaffold.console import show
from crdscaffold.errors import OK, Error
from crdscaffold.project import find
from crdscaffold.upkeep import describe, inputs, job
from crdscaffold.upkeep.outcome import Request


def sync(args: Namespace) -> int:
    project = find(vars(args))
    with plan.locked(project.root):
        outcome, _ = update.decide(project, inputs.files(project), Request(is_quick=True))
        remedy = update.to_run(project, "sync-crds") if args.check else ""
        return update.write(outcome, check=args.check, remedy=remedy)


def chart(args: Namespace) -> int:
    project = find(vars(args))
    if args.accept is not None and not args.accept.strip():
        raise Error("--accept needs a reason", 'Say why they are intended: --accept "..."')
    with plan.locked(project.root):
        outcome, _ = update.decide(project, inputs.files(project), Request())

        return update.prove_and_write(outcome, args.accept)


def import_(args: Namespace) -> int:
    project = find(vars(args))
    if project.chart and (project.adopted or not project.answers):
        raise Error(
            f"{show(project.chart)} has templates of its own, and an import fills crdscaffold's",
            "Make a new chart: crdscaffold new . -a .copier-answers.NAME.yml -d chart_name=NAME",
        )
    request = Request(
        source=Path(args.source if args.source == "-" else os.path.abspath(args.source)),
        manager=args.manager or "",
        takes_source_names=args.source_names,
    )
    with plan.locked(project.root):
        if args.check:
            outcome = job.prepare(project, inputs.files(project), request)
            return update.write(outcome, check=True, remedy="run it without --check")
        outcome, _ = update.decide(project, inputs.files(project), request, needs_readme=False)
        if args.no_proof:
            return update.write(outcome)
        return update.prove_and_write(outcome, always=True)


def schema(args: Namespace) -> int:
    return _describe(args, describe.SCHEMA)


def docs(args: Namespace) -> int:
    return _describe(args, describe.README)


def _describe(args: Namespace, name: str) -> int:
    project = find(vars(args))
    path = project.chart / name
    with plan.locked(project.root):
        tree = inputs.files(project)
        if path in tree and not (args.replace or tree.is_generated(path)):
            console.note(
                f"{show(path)} is yours, and stays. "
                f"`crdscaffold {args.command} --replace` takes it over"
            )
            return OK
        if name == describe.SCHEMA and path in tree and not tree.is_generated(path):
            tree, remarks = describe.taking_over_schema(project, tree)
        else:
            tree, remarks = describe.with_file(project, tree, name)
        update.report(remarks)
        return plan.settle(
            tree.edits, project.chart, check=args.check, remedy=update.to_run(project, "chart")
        )
