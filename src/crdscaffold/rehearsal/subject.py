"""What is rehearsed: the chart and its samples, as they are now and as they were last released."""

from pathlib import Path
from typing import NamedTuple

from crdscaffold import git
from crdscaffold.adoption import discovery
from crdscaffold.manifests import charts, reader, sources
from crdscaffold.manifests.reader import Document
from crdscaffold.manifests.writer import to_yaml
from crdscaffold.project import Project
from crdscaffold.release.versions import Version
from crdscaffold.tree import Tree


class Subject(NamedTuple):
    # A copy, with the version that a package would have.
    chart: Path
    samples: list[Document]

    @property
    def value_files(self) -> list[Path]:
        return sorted(self.chart.glob("ci/*-values.y*ml"))


def present(project: Project, last: Version | None, scratch: Path) -> Subject:
    """As the patch release after the last, since a version in a selector breaks an upgrade."""
    version = last and f"{last.rank[0]}.{last.rank[1]}.{last.rank[2] + 1}"
    chart = _copy(project.chart, scratch / "next" / project.chart.name, version)
    return Subject(chart, _samples(_samples_folder(project), ""))


def released(project: Project, last: Version, scratch: Path) -> Subject | None:
    """None if that release had no chart."""
    (exported := scratch / "exported").mkdir()
    chart, samples = (
        git.export(project.root, f"refs/tags/{last.tag}", path, exported)
        for path in (project.chart, _samples_folder(project))
    )
    if not (chart and (chart / "Chart.yaml").is_file()):
        return None
    copy = _copy(chart, scratch / "last" / project.chart.name, last.chart)
    return Subject(copy, _samples(samples, f"{last.tag}:") if samples else [])


def _samples_folder(project: Project) -> Path:
    beside = discovery.config_folder(project.kustomization or project.crd_source) / "samples"
    return beside if beside.is_dir() else project.root / "config" / "samples"


def _copy(chart: Path, target: Path, version: str | None) -> Path:
    """Without the dependencies that have not been fetched, which only add others' objects."""
    tree = Tree.read([chart])
    metadata = charts.with_fetched_dependencies(chart, tree)
    metadata |= {"version": version, "appVersion": version} if version else {}
    files = tree.under(chart) | {chart / "Chart.yaml": to_yaml(metadata).encode()}
    for path, content in files.items():
        copy = target / path.relative_to(chart)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    return target


def _samples(folder: Path, label: str) -> list[Document]:
    """Every file counts, whether the kustomization lists it or not."""
    paths = (path for path in sorted(folder.rglob("*")) if path.suffix in sources.SUFFIXES)
    texts = [reader.read(path) for path in paths if not sources.kustomization_of(path)]
    if label:
        texts = [text._replace(name=f"{label}{Path(text.name).name}") for text in texts]
    return [
        each for text in texts for outer in reader.parse(text) for each in sources.objects(outer)
    ]
