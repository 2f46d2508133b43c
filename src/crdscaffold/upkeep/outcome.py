"""What a command asks of the job, and what the job gives back."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.reader import Data
from crdscaffold.project import Project
from crdscaffold.sync.copies import Synced
from crdscaffold.tree import Tree

if TYPE_CHECKING:
    from crdscaffold.upkeep.follow import Followed


class Request(NamedTuple):
    # Only the generated data, wherever that works without the rest.
    is_quick: bool = False
    # The chart is being made, so its CRDs may be still to come.
    is_new: bool = False
    # A source to follow from now on.
    source: Path | None = None
    manager: str = ""
    # Give up the names that the chart has for those of the source.
    takes_source_names: bool = False
    # For an adopted chart: add the library, and annotate its CRDs to be kept.
    adds_library: bool = False
    adds_keep: bool = False


class Remark(NamedTuple):
    # note, guess, proof, differs, source (it changed) or kept (an edit that the source met).
    label: str
    text: str


def notes(texts: Iterable[str]) -> list[Remark]:
    return [Remark("note", text) for text in texts]


class Step(NamedTuple):
    tree: Tree
    remarks: list[Remark]


class Wanted(NamedTuple):
    """What the sources ask of a chart that has crdscaffold's templates."""

    # With the answers that it should have.
    project: Project
    crds: dict[str, Crd]
    # The data files, by their paths in the chart. None: there is nothing to hold.
    contents: dict[str, Data | None]
    remarks: list[Remark]
    followed: "Followed | None" = None


class Outcome(NamedTuple):
    project: Project
    tree: Tree
    remarks: list[Remark]
    synced: Synced
    followed: "Followed | None" = None
