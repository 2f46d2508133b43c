"""What the source last gave the chart, which is how the owner's edits are told from it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from crdscaffold import plan
from crdscaffold.errors import Error
from crdscaffold.manifests.reader import Data, Text
from crdscaffold.project import Project
from crdscaffold.values.edit import REMOVE
from crdscaffold.values.usage import Keys

FORMAT = 2


class Record(NamedTuple):
    format: int = FORMAT
    # The kustomization, from the repository's top. Empty: a snapshot.
    source: str = ""
    # DEPLOYMENT/CONTAINER. Empty: the chart has never followed anything.
    manager: str = ""
    prefix: str = ""
    # For values.yaml and Chart.yaml.
    values: Mapping[Keys, Any] = {}
    chart: Mapping[Keys, Any] = {}
    # By path in the chart. In format 1, None stands for one of the chart's own that was deleted.
    templates: Mapping[str, str | None] = {}


def path_of(project: Project) -> Path:
    return project.state_file("import.json")


def parse(text: Text) -> Record:
    if not text.content:
        return Record()
    try:
        stored = json.loads(text.content)
        if stored["format"] > FORMAT:
            raise Error(
                f"{text.name}: from a newer crdscaffold", "Use the make targets, or upgrade."
            )
        record = Record(
            format=stored["format"],
            source=str(stored.get("source", "")),
            manager=str(stored["manager"]),
            prefix=str(stored.get("sync", stored)["prefix"]),
            values=_settings(stored["values"]),
            chart=_settings(stored["chart"]),
            templates={
                name: lines and "".join(lines) for name, lines in stored["templates"].items()
            },
        )
    except (ValueError, TypeError, KeyError, AttributeError) as problem:
        raise Error(f"{text.name}: damaged ({problem})", "Restore it from git.") from None
    for name in record.templates:
        if not name.startswith("templates/") or ".." in name.split("/"):
            raise Error(f"{text.name}: {name} is no template", "Restore it from git.")
    return record


def serialise(record: Record) -> bytes:
    stored = {
        "format": record.format,
        "about": f"{plan.MARK}: what the source last gave the chart, to tell it from your edits.",
        "source": record.source,
        "manager": record.manager,
        "prefix": record.prefix,
        "values": _stored(record.values),
        "chart": _stored(record.chart),
        "templates": {
            name: text and text.splitlines(keepends=True) for name, text in record.templates.items()
        },
    }
    return json.dumps(stored, indent=1).encode() + b"\n"


def _settings(stored: Data) -> dict[Keys, Any]:
    return {tuple(name.split(".")): (value or [REMOVE])[0] for name, value in stored.items()}


def _stored(settings: Mapping[Keys, Any]) -> Data:
    """Each value in a list, which is empty for one that is removed."""
    return {".".join(keys): [] if value is REMOVE else [value] for keys, value in settings.items()}
