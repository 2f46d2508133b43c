"""Runs the Copier template that this package carries. The only importer of Copier."""

import glob
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from crdscaffold import origin
from crdscaffold.errors import Error
from crdscaffold.plan import Files
from crdscaffold.project import ANSWERS

# What copier.yml reads as _external_data, which Copier looks for in the folder that it writes to.
_CONSULTED = ("PROJECT", "config/default/[Kk]ustomization*", "config/crd/[Kk]ustomization*")


class Copied(NamedTuple):
    # Those that the repository does not have yet.
    files: Files
    # What the user has to do by hand.
    advice: str


def copy(root: Path, data: Mapping[str, Any], answers_file: str = ANSWERS) -> Copied:
    """What `copier copy` would add to a repository, as if from this package's own commit."""
    with tempfile.TemporaryDirectory() as scratch:
        # Given a checkout, Copier would render its latest tag in place of these files.
        template, staging = Path(scratch, "template"), Path(scratch, "staging", root.name)
        shutil.copytree(origin.TEMPLATE / "template", template / "template")
        shutil.copy(origin.TEMPLATE / "copier.yml", template)
        for pattern in (*_CONSULTED, glob.escape(answers_file)):
            for path in filter(Path.is_file, root.glob(pattern)):
                (staging / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, staging / path.relative_to(root))
        advice = _run(template, staging, {**data, "dst": glob.escape(str(root))}, answers_file)
        rendered = {
            root / path.relative_to(staging): path.read_bytes()
            for path in sorted(staging.rglob("*"))
            if path.is_file()
        }
    return Copied({path: text for path, text in rendered.items() if not path.exists()}, advice)


def _run(template: Path, destination: Path, data: Mapping[str, Any], answers_file: str) -> str:
    import copier
    from copier.errors import CopierError

    source = origin.find()
    private = {"_origin": source.url, "_origin_commit": source.commit, "_origin_name": source.name}
    try:
        worker = copier.run_copy(
            str(template),
            destination,
            {**data, **private},
            answers_file=answers_file,
            defaults=True,
            quiet=True,
            skip_if_exists=["*"],
        )
    except (ValueError, CopierError) as problem:
        cause, _, remedy = str(problem).partition("': ")
        raise Error(
            cause.replace("Validation error for question '", "cannot use this "),
            remedy or "Correct the answer that -d gives.",
        ) from None
    if unknown := data.keys() - worker.template.questions_data.keys():
        raise Error(f"-d {min(unknown)}: no such answer", "`crdscaffold new --help` lists them.")
    return str(worker.answers.combined["advice"]).strip()
