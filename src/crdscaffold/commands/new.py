"""new: what `copier copy` and `make chart` do, with nothing written unless both succeed."""

import os
from argparse import Namespace
from pathlib import Path

from crdscaffold import scaffold
from crdscaffold.commands import update
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import reader
from crdscaffold.project import ANSWERS, of_answers, parse_answers
from crdscaffold.upkeep import inputs
from crdscaffold.upkeep.outcome import Request


def new(args: Namespace) -> int:
    root = Path(os.path.abspath(args.destination))
    answers_file = root / (args.answers_file or ANSWERS)
    if "chart_dir" in reader.load(answers_file):
        raise Error(
            f"{show(answers_file)}: this repository has a crdscaffold chart already",
            "Run `copier update`. A second chart: -a .copier-answers.NAME.yml -d chart_name=NAME",
        )
    copied = scaffold.copy(root, _answers(args), args.answers_file or ANSWERS)
    stored = reader.decode(copied.files.get(answers_file) or b"", show(answers_file))
    project = of_answers(root, answers_file, parse_answers(stored))
    tree = inputs.files(project).with_files(copied.files)
    request = Request(is_new=True, manager=args.manager or "")
    outcome, _ = update.decide(project, tree, request, needs_readme=False)

    code = update.prove_and_write(outcome, unlisted=copied.files)
    print(f"{'Adopted' if project.adopted else 'Created'} {show(project.chart)}.")
    if not outcome.synced.crds:
        print("There are no CRDs yet. Once there are: make chart")
    if copied.advice:
        print(f"\n{copied.advice}")
    print("\nCommit all of it. When config/ changes, run `make chart`; CI runs `make chart-check`.")
    return code


def _answers(args: Namespace) -> dict[str, str]:
    answers = {"kustomization": ""} if args.no_import else {}
    for pair in args.data:
        name, equals, value = pair.partition("=")
        if not equals:
            raise Error(f"-d {pair}: not NAME=VALUE", "For instance: -d chart_name=widgets")
        answers[name] = value
    return answers
