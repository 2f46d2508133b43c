"""crd-metadata.yaml: what a chart's CRDs have apart from their source. The file is the user's."""

from pathlib import Path
from typing import NamedTuple

from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import metadata
from crdscaffold.manifests.crd import Crd, portable
from crdscaffold.manifests.reader import Data, Document, Text, dig
from crdscaffold.plan import Files
from crdscaffold.tree import Tree

FILE = "crd-metadata.yaml"

_FIELDS = {"labels", "annotations", "conversion"}
_HEADER = """\
# Labels, annotations and conversion that this chart's CRDs have apart from their source.
# This file is yours to edit.
"""


class Overridden(NamedTuple):
    crds: dict[str, Crd]
    files: Files
    notes: list[str]


def apply(chart: Path, tree: Tree, crds: dict[str, Crd], rescued: dict[str, Data]) -> Overridden:
    """`rescued` goes into the file, wherever that says nothing yet."""
    path = chart / FILE
    entries = _entries(tree, path)
    added: dict[tuple[str, ...], object] = {
        (name, field): value
        for name, extras in rescued.items()
        for field, value in extras.items()
        if field not in entries.get(name, {})
    }
    entries = {name: rescued.get(name, {}) | entries.get(name, {}) for name in crds}
    result = {name: _applied(crd, entries[name], path) for name, crd in crds.items()}
    if not added:
        return Overridden(result, {}, [])
    from crdscaffold.values import edit

    text = tree.text(path) if path in tree else Text(FILE, _HEADER)
    files: Files = {path: edit.apply(text, added, {}).encode()}
    note = f"what the chart's CRDs had apart from the source is kept in {FILE}"
    return Overridden(result, files, [note])


def extra_metadata(copy: Document, crd: Crd) -> Data:
    """The labels and annotations that a hand-written copy has and its source lacks."""
    labels, annotations = metadata.own_metadata(copy)
    annotations.pop(metadata.GENERATOR, None)
    extras = {
        "labels": dict(labels.items() - crd.labels.items()),
        "annotations": dict(annotations.items() - crd.annotations.items()),
    }
    return {field: dict(sorted(entries.items())) for field, entries in extras.items() if entries}


def require_no_conversion(crd: Crd, where: str) -> None:
    """A chart may leave out the source's conversion only while there is nothing to convert."""
    if portable(crd.conversion) and len(crd.versions) > 1:
        raise Error(
            f"{where}: the source converts between the versions of {crd.name}, and the chart's "
            "copy does not, so objects would lose fields",
            "Give the chart's copy a conversion that names its webhook's Service.",
        )


def _entries(tree: Tree, path: Path) -> dict[str, Data]:
    entries = tree.mapping(path)
    for name, entry in entries.items():
        if not isinstance(entry, dict) or entry.keys() - _FIELDS:
            raise Error(
                f"{show(path)}: the entry {name} is not understood",
                "Give it only labels, annotations or conversion.",
            )
        metadata.own_metadata(Document({"metadata": entry}, show(path), 1))
    return entries


def _applied(crd: Crd, entry: Data, path: Path) -> Crd:
    conversion = entry.get("conversion", crd.conversion)
    if dig(conversion, "strategy") != "Webhook":
        require_no_conversion(crd, show(path))
    return crd._replace(
        labels=crd.labels | (entry.get("labels") or {}),
        annotations=crd.annotations | (entry.get("annotations") or {}),
        conversion=conversion,
    )
