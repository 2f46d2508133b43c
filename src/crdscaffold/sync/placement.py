"""Where an adopted chart has its CRDs.

A template may read any file, and a CRD that drops out of a release is deleted with its objects.
So each copy stays where it is.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from crdscaffold.manifests import reader, sources
from crdscaffold.manifests.crd import is_crd
from crdscaffold.manifests.reader import Text, dig
from crdscaffold.sync import copies, spectext
from crdscaffold.tree import Tree


class Part(NamedTuple):
    """One document of a hand-written file."""

    text: Text
    # Those of the CRDs in it. A List may have several.
    names: list[str]


class Placement:
    def __init__(self, chart: Path, tree: Tree, crd_source: Path) -> None:
        self._chart = chart
        self._tree = tree
        self.files = _candidates(chart, tree, crd_source)
        self._readers = "\n".join(
            content.decode(errors="replace")
            for path, content in self.files.items()
            if "templates" in path.relative_to(chart).parts and b"Files" in content
        )
        self.generated, others = copies.survey(self.files)
        self.handwritten = {path: list(self._parts(path, text)) for path, text in others.items()}
        # The files that hold each CRD.
        self.homes: dict[str, list[Path]] = {}
        for path, revision in self.generated.items():
            self.homes.setdefault(revision.name, []).append(path)
        for path, parts in self.handwritten.items():
            for name in (name for part in parts for name in part.names):
                self.homes.setdefault(name, []).append(path)

    def is_rendered(self, path: Path) -> bool:
        """A template may read the file, which would make its CRD part of the release."""
        in_crds = any(
            folder.name == "crds" and folder.parent / "Chart.yaml" in self._tree
            for folder in path.parents
        )
        return not in_crds or bool(re.search(r'Files\.\w+[^}]*"crds/', self._readers))

    def is_template(self, path: Path) -> bool:
        is_evaluated = self.is_rendered(path) and re.search(r"\btpl\b", self._readers)
        return bool(is_evaluated) or "templates" in path.relative_to(self._chart).parts

    def new_place(self, name: str, beside: Path | None) -> Path:
        """Beside the others, unless templates read those by name and so would miss it."""
        if beside and not self.is_template(beside) and beside.name not in self._readers:
            return beside.with_name(f"{name}.yaml")
        return self._chart / "crds" / f"{name}.yaml"

    def _parts(self, path: Path, text: Text) -> Iterator[Part]:
        for document in copies.documents(text):
            if self.is_template(path) or spectext.fields(document.content):
                yield Part(document, list(filter(None, [spectext.name_in(document)])))
                continue
            objects = (
                each for parsed in reader.parse(document) for each in sources.objects(parsed)
            )
            names = [
                str(dig(each.data, "metadata", "name")) for each in objects if is_crd(each.data)
            ]
            yield Part(document, names)


def _candidates(chart: Path, tree: Tree, crd_source: Path) -> dict[Path, bytes]:
    """The chart's files that may hold a CRD of the release."""
    skipped = [*tree.links, crd_source, chart / "templates" / "library"]
    return {
        path: content
        for path, content in tree.under(chart).items()
        if path.with_name("Chart.yaml") not in tree
        and not {"ci", "tests"} & set(path.relative_to(chart).parts)
        and not any(path.is_relative_to(folder) for folder in skipped)
    }
