"""Copier's answers and the command line's flags, as one Project."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import reader
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.reader import Data, Text
from crdscaffold.manifests.sources import kustomization_of

ANSWERS = ".copier-answers.yml"
STATE = ".crdscaffold"
LIBRARY = "templates/library"
CHART_NAME = re.compile(r"[a-z]([-a-z0-9]{0,51}[a-z0-9])?")
SOURCES = ("crd_source", "rbac_source", "webhook_source")


class Project(NamedTuple):
    root: Path
    answers_file: Path
    answers: Data
    chart_dir: Path | None
    # The chart's templates are the user's, not the ones that Copier writes.
    adopted: bool
    subchart: bool
    # The sources that flags name in place of the answers. None: a flag leaves that one out.
    flagged: Mapping[str, Path | None]
    # The release tags, with `*` for the version. Empty: the usual ones.
    tag_pattern: str = ""

    @property
    def chart(self) -> Path:
        if self.chart_dir is None:
            raise Error(
                f"no chart is known: {show(self.answers_file)} is missing or names no chart_dir",
                "Run `crdscaffold new .` to make a chart, or pass --chart-dir.",
            )
        return self.chart_dir

    @property
    def name(self) -> str:
        """The name that the chart's helpers start with."""
        return str(self.answers.get("chart_name") or self.metadata().get("name"))

    @property
    def kustomization(self) -> Path | None:
        """What the whole chart follows."""
        return self.source("kustomization")

    @property
    def crd_source(self) -> Path:
        usual = self.root / "config" / "crd"
        return self.source("crd_source") or (usual if kustomization_of(usual) else usual / "bases")

    @property
    def shipped_crds(self) -> Path:
        """The source that the chart's CRDs come from."""
        return self.flagged.get("crd_source") or self.kustomization or self.crd_source

    @property
    def crd_names(self) -> list[str]:
        """Those of the source's CRDs that the chart ships. Empty: all."""
        names = self.answers.get("crd_names") or []
        return (
            str(names).replace(",", " ").split()
            if isinstance(names, str)
            else list(map(str, names))
        )

    def shipped(self, crds: dict[str, Crd]) -> dict[str, Crd]:
        chosen = {name: crd for name, crd in crds.items() if name in (self.crd_names or crds)}
        if crds and not chosen:
            raise Error(
                f"{show(self.answers_file)}: the source has none of the CRDs in crd_names",
                f"Name some of: {', '.join(crds)}",
            )
        return chosen

    def make(self, target: str) -> str:
        """The command for one of our targets, whose short name may be the repository's own."""
        paths = (self.root / name for name in ("GNUmakefile", "Makefile", "makefile"))
        text = "".join(path.read_text("utf-8", "replace") for path in paths if path.is_file())
        is_theirs = re.search(rf"^([-\w]+ +)*{target}( +[-\w]+)* *:(?!.*=)", text, re.MULTILINE)
        return f"make crdscaffold-{target}" if is_theirs else f"make {target}"

    def source(self, name: str) -> Path | None:
        if name in self.flagged:
            return self.flagged[name]
        return _path(self.answers.get(name), self.root)

    def state_file(self, ending: str) -> Path:
        return self.root / STATE / f"{self.name}.{ending}"

    def metadata(self) -> Data:
        return reader.load(self.chart / "Chart.yaml")

    def values(self) -> Data:
        return reader.load(self.chart / "values.yaml", last_key_wins=True)

    def with_answers(self, **changes: object) -> "Project":
        answers = {**self.answers, **changes}
        # Copier stores neither an answer that it would not ask for, nor these when they are empty.
        if answers.get("webhook_source"):
            answers.pop("serves_webhooks", None)
        for name in ("chosen", "crd_names", "from_source"):
            if not answers.get(name):
                answers.pop(name, None)
        return self._replace(answers=answers, subchart=bool(answers.get("crds_subchart")))


def find(flags: Mapping[str, Any], start: Path | None = None) -> Project:
    """Flags are named as the answers are, and win over them."""
    here = Path(os.path.abspath(start or "."))
    file_name = flags.get("answers_file") or ANSWERS
    root = _root(here, file_name)
    file = root / file_name
    if flags.get("answers_file") and not file.is_file():
        raise Error(f"{file_name}: no such answers file", "Correct --answers-file.")
    answers = _read_answers(file)
    flagged = {name: _path(flags[name], here) for name in SOURCES if flags.get(name) is not None}
    answered = _path(answers.get("chart_dir"), root)
    chart = _path(flags.get("chart_dir"), here) or answered
    if chart is None and (here / "Chart.yaml").is_file():
        chart = here
    if chart and not (chart / "Chart.yaml").is_file():
        raise Error(
            f"{show(chart)}: not a chart, since it has no Chart.yaml",
            "Correct chart_dir or --chart-dir.",
        )
    tags = str(flags.get("tag_pattern") or answers.get("tag_pattern") or "")
    if tags and tags.count("*") != 1:
        raise Error(f"{tags}: not a tag pattern", "Write one * for the version, as in operator/v*.")
    if chart is None or chart == answered:
        return of_answers(root, file, answers)._replace(flagged=flagged, tag_pattern=tags)
    is_ours = (chart / "templates" / "crds.yaml").exists() and any(
        (chart / place / "_crds.tpl").exists() for place in (LIBRARY, "templates")
    )
    subchart = is_ours and (chart / "charts/crds/Chart.yaml").exists()
    return Project(root, file, {}, chart, not is_ours, subchart, flagged, tags)


def of_answers(root: Path, file: Path, answers: Data) -> Project:
    adopted = bool(answers.get("adopt", True))
    chart = _path(answers.get("chart_dir"), root)
    return Project(root, file, answers, chart, adopted, bool(answers.get("crds_subchart")), {})


def parse_answers(text: Text) -> Data:
    """Empty if they are another template's."""
    if "chart_dir" not in reader.mapping(text):
        return {}
    # Copier reads this file with PyYAML, to which `y` and `1e3` are text.
    answers: Data = yaml.load(text.content, yaml.CSafeLoader)
    for name in ("chart_dir", "kustomization", *SOURCES):
        if not isinstance(answers.get(name), str | None):
            raise Error(f"{text.name}: {name} is not a path", "Put it in quotes.")
    if not CHART_NAME.fullmatch(str(answers.get("chart_name", "chart"))):
        raise Error(
            f"{text.name}: {answers['chart_name']} cannot be a chart_name",
            "Restore it from git: the chart's templates have that name in them.",
        )
    for name, kind in (("chosen", list), ("from_source", dict)):
        if not isinstance(answers.get(name, kind()), kind):
            raise Error(f"{text.name}: {name} is not a {kind.__name__}", "Restore it from git.")
    return answers


def format_answers(answers: Data, present: Text) -> bytes:
    """In the form that Copier writes, under the comments that the file has."""
    comments = [line for line in present.content.splitlines() if line.startswith("#")]
    body = yaml.safe_dump(answers, allow_unicode=True, indent=4, width=1000)
    return "\n".join([*comments, body]).encode()


def _read_answers(file: Path) -> Data:
    if not file.exists():
        return {}
    text = reader.read(file)
    if reader.CONFLICT.search(text.content):
        from crdscaffold import conflicts

        # One side is enough to find the chart. `chart` mends the file, and `check` reports it.
        text = conflicts.read(file).ours
    return parse_answers(text)


def _path(value: str | None, start: Path) -> Path | None:
    if value == "-":
        return Path(value)
    return Path(os.path.normpath(start / value)) if value else None


def _root(here: Path, file_name: str) -> Path:
    """The nearest folder with the answers, so that commands work from a subfolder too."""
    for folder in (here, *here.parents):
        if (folder / file_name).is_file():
            return folder
        if (folder / ".git").exists():
            break
    return here
