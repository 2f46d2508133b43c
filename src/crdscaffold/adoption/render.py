"""Renders an adopted chart as its users get it."""

from typing import NamedTuple

from crdscaffold import tools
from crdscaffold.manifests import charts, reader, sources
from crdscaffold.manifests.reader import Data, dig
from crdscaffold.manifests.writer import to_json
from crdscaffold.project import Project
from crdscaffold.sync import copies, spectext
from crdscaffold.tree import Tree


class Rendered(NamedTuple):
    # Helm's message, if it did not render.
    refusal: str
    # All but the CRDs, and the names of those.
    objects: list[Data]
    crds: list[str]

    @property
    def names(self) -> list[str]:
        names = (f"{each['kind']} {dig(each, 'metadata', 'name')}" for each in self.objects)
        return sorted([*names, *(f"CRD {name}" for name in self.crds)])


def namespace_of(project: Project) -> str:
    """The source's own, which its webhooks' selectors may name."""
    overlay = sources.kustomization_of(project.root / "config" / "default")
    return str((overlay and reader.load(overlay).get("namespace")) or f"{project.name}-system")


def of(project: Project, tree: Tree) -> Rendered:
    """With its default values, or else with the first of ci/*-values.yaml that works."""
    metadata = charts.with_fetched_dependencies(project.chart, tree)
    staged = tree.with_files({project.chart / "Chart.yaml": to_json(metadata).encode()})
    samples = [
        path for path in tree.under(project.chart / "ci") if path.name.endswith("-values.yaml")
    ]
    with staged.staged(project.chart) as chart:
        namespace = f"--namespace={namespace_of(project)}"
        command = ("helm", "template", project.name, chart, namespace, "--include-crds")
        result = first = tools.attempt(*command, "--no-hooks")
        while result.code and samples:
            result = tools.attempt(*command, "--no-hooks", "--values", samples.pop(0))
    if result.code:
        return Rendered(
            " ".join(first.err.replace(f"{chart.parent}/", "").split("\n\n")[0].split()), [], []
        )
    objects, crds = [], []
    for document in copies.documents(reader.decode(result.out, "the rendered chart")):
        # Parsing the CRDs would take most of the time.
        if name := "\nmetadata:\n" in document.content and spectext.name_in(document):
            crds.append(name)
            continue
        parsed = reader.parse(document, last_key_wins=True)
        objects += [each.data for outer in parsed for each in sources.objects(outer)]
    return Rendered("", objects, crds)
