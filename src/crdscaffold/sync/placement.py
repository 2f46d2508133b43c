"""Which file of an adopted chart holds each CRD, starting from the copies that it has now.

A template may read any file, and a CRD that drops out of a release is deleted with its objects.
So a file is only ever removed if Helm alone reads it.
"""

import re
from pathlib import Path

from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.reader import Document, Text
from crdscaffold.plan import Files
from crdscaffold.project import Project
from crdscaffold.sync import copies
from crdscaffold.tree import Tree


class Placement:
    def __init__(self, project: Project, tree: Tree, source: dict[str, Crd]) -> None:
        self._chart = project.chart
        self._tree = tree
        self.files = _candidates(project, tree)
        self._readers = "\n".join(
            content.decode(errors="replace")
            for path, content in self.files.items()
            if self._is_template(path) and b"Files" in content
        )
        # The plain files that are to hold each CRD, and those of them that hold it already.
        self.places: dict[str, list[Path]] = {name: [] for name in source}
        self.ours: set[Path] = set()
        # Files that go, or that stay without our CRDs.
        self.leftovers: Files = {}
        self.templates: dict[Path, Text] = {}
        self.handwritten: list[Document] = []
        self.notes: list[str] = []

        self.generated, others = copies.survey(self.files)
        for path, revision in self.generated.items():
            self._place_generated(path, revision.name)
        for path, text in others.items():
            is_evaluated = self.is_rendered(path) and re.search(r"\btpl\b", self._readers)
            if is_evaluated or self._is_template(path):
                self.templates[path] = text
            else:
                self._place_handwritten(path, text, source)

    def is_rendered(self, path: Path) -> bool:
        """A template may read the file, which would make its CRD part of the release."""
        in_crds = any(
            folder.name == "crds" and folder.parent / "Chart.yaml" in self._tree
            for folder in path.parents
        )
        return not in_crds or bool(re.search(r'Files\.\w+[^}]*"crds/', self._readers))

    def new_place(self, name: str) -> Path:
        """Beside the others, unless templates read those by name and so would miss it."""
        beside = next((paths[0] for paths in self.places.values() if paths), None)
        if beside and beside.name not in self._readers:
            return beside.with_name(f"{name}.yaml")
        return self._chart / "crds" / f"{name}.yaml"

    def _is_template(self, path: Path) -> bool:
        return "templates" in path.relative_to(self._chart).parts

    def _keep(self, name: str, path: Path) -> bool:
        """The chart keeps its file names, but no second copy in one crds/ folder."""
        others = [other for other in self.places[name] if other.parent == path.parent]
        if not others or self.is_rendered(path):
            self.places[name].append(path)
        return path in self.places[name]

    def _place_generated(self, path: Path, name: str) -> None:
        self.ours.add(path)
        if name not in self.places and self.is_rendered(path):
            self.notes.append(f"{name} is gone from the source; {show(path)} stays, to be safe")
        elif name not in self.places or not self._keep(name, path):
            self.leftovers[path] = None

    def _place_handwritten(self, path: Path, text: Text, source: dict[str, Crd]) -> None:
        taken, rest = copies.take(text, source)
        self.handwritten += taken.values()
        alone = len(taken) == 1 and not rest and path.suffix != ".json"
        if taken and not alone and self.is_rendered(path) and path.name in self._readers:
            raise Error(
                f"{text.name}: has several objects or JSON, and a template reads it by name",
                "Give each CRD a YAML file of its own, and have the template read those.",
            )
        if taken and not rest:
            self.ours.add(path)
        for name in taken:
            if not (self._keep(name, path if alone else path.with_name(f"{name}.yaml")) and alone):
                self.leftovers[path] = rest.encode() or None


def _candidates(project: Project, tree: Tree) -> dict[Path, bytes]:
    """The chart's files that may hold a CRD of the release."""
    skipped = [*tree.links, project.crd_source]
    return {
        path: content
        for path, content in tree.under(project.chart).items()
        if path.with_name("Chart.yaml") not in tree
        and not {"ci", "tests"} & set(path.relative_to(project.chart).parts)
        and not any(path.is_relative_to(folder) for folder in skipped)
    }
