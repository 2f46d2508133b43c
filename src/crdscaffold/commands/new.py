"""new: what `copier copy` and `make chart` do, with nothing written unless both succeed."""

import os
from argparse import Namespace
from pathlib import Path

from crdscaffold import console, scaffold
from crdscaffold.adoption import discovery
from crdscaffold.commands import update
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import reader
from crdscaffold.project import ANSWERS, STATE, of_answers, parse_answers
from crdscaffold.upkeep import inputs
from crdscaffold.upkeep.outcome import Remark, Request


def new(args: Namespace) -> int:
    root = Path(os.path.abspath(args.destination))
    answers_file = root / (args.answers_file or ANSWERS)
    if "chart_dir" in reader.load(answers_file):
        raise Error(
            f"{show(answers_file)}: this repository has a crdscaffold chart already",
            "Run `copier update`. A second chart: -a .copier-answers.NAME.yml -d chart_name=NAME",
        )
    given = _answers(args)
    # Whoever asks for a second chart by name, or says not to adopt, wants a new one.
    is_second = "chart_name" in given and any((root / STATE).glob("*.mk"))
    wants_chart = not is_second and given.get("adopt", "").lower() not in ("false", "no", "0")
    found = discovery.decide(root, discovery.scan(root), given, wants_chart=wants_chart)
    # Discovery has seen the repository's charts, so Copier need not ask about them.
    is_new_chart = "chart_dir" not in (given | found.answers)
    settled: dict[str, object] = {"other_charts": []} if is_new_chart else {}
    copied = scaffold.copy(root, settled | found.answers | given, args.answers_file or ANSWERS)
    stored = reader.decode(copied.files.get(answers_file) or b"", show(answers_file))
    project = of_answers(root, answers_file, parse_answers(stored))
    tree = inputs.files(project).with_files(copied.files)
    request = Request(is_new=True, manager=args.manager or "")
    outcome, _ = update.decide(project, tree, request, needs_readme=False)

    update.report([Remark("guess", reason) for reason in found.reasons])
    code = update.prove_and_write(outcome, unlisted=copied.files)
    print(f"{'Adopted' if project.adopted else 'Created'} {show(project.chart)}.")
    if not outcome.synced.crds:
        print("There are no CRDs yet. Once there are: make chart")
    for place in found.copy_steps:
        sync = project.make("sync-crds")
        console.note(f"{place} copies CRDs into the chart. `{sync}` does that now, so remove it")
    if project.answers.get("publish"):
        registry = project.answers["oci_registry"]
        print(f"Pushing a tag such as v1.2.3 will publish the chart to {registry}.")
    if copied.advice:
        print(f"\n{copied.advice}")
    chart, check = project.make("chart"), project.make("chart-check")
    print(f"\nCommit all of it. When the sources change, run `{chart}`; CI runs `{check}`.")
    return code


def _answers(args: Namespace) -> dict[str, str]:
    answers = {"kustomization": ""} if args.no_import else {}
    for pair in args.data:
        name, equals, value = pair.partition("=")
        if not equals:
            raise Error(f"-d {pair}: not NAME=VALUE", "For instance: -d chart_name=widgets")
        answers[name] = value
    return answers
