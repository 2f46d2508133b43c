"""library: adds the template library to an adopted chart."""

import os
from argparse import Namespace

from crdscaffold import plan
from crdscaffold.adoption import discovery
from crdscaffold.adoption import library as adding
from crdscaffold.commands import update
from crdscaffold.console import show
from crdscaffold.errors import OK, Error
from crdscaffold.project import find, format_answers
from crdscaffold.upkeep import inputs
from crdscaffold.upkeep.outcome import Request


def library(args: Namespace) -> int:
    project = find(vars(args))
    if not (project.chart and project.adopted and project.answers):
        raise Error(
            f"{show(project.chart)} is not an adopted chart",
            "One that crdscaffold made has the library already. To adopt one: crdscaffold new .",
        )
    with plan.locked(project.root):
        tree = inputs.files(project)
        if not args.keep:
            usual = discovery.beside_crds(project.crd_source)
            sources = {
                name: os.path.relpath(path, project.root)
                for name, path in usual.items()
                if path.exists() and not project.answers.get(name)
            }
            project = project.with_answers(**sources)
            answers = format_answers(project.answers, tree.text(project.answers_file))
            tree = tree.with_files({project.answers_file: answers} if sources else {})
        request = Request(adds_library=not args.keep, adds_keep=args.keep)
        outcome, _ = update.decide(project, tree, request)
        update.write(outcome)
    if not args.keep:
        print("\nThe CRDs now carry their revisions. For the rest, put these lines in a template.")
        for purpose, line in adding.includes(project, outcome.tree).items():
            print(f"\nFor {purpose}:\n  {line}")
    return OK
