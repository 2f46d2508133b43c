"""Turns what the user names as OLD or NEW into CRDs."""

import tempfile
from contextlib import suppress
from pathlib import Path

from crdscaffold import git
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import charts, sources
from crdscaffold.manifests.crd import Crd
from crdscaffold.project import Project

CLUSTER = "cluster"


def load(name: str, project: Project, *, plain_http: bool = False) -> dict[str, Crd]:
    """A path wins over a git ref of the same name; `git:NAME` always means the ref."""
    if charts.is_chart(name) and (name.startswith("oci://") or Path(name).exists()):
        with tempfile.TemporaryDirectory() as scratch:
            crds = charts.crds(charts.fetch(name, Path(scratch), plain_http=plain_http))
    elif name == "-" or Path(name).exists():
        crds = sources.load(Path(name), project.root).crds
    elif commit := git.commit_of(project.root, name.removeprefix("git:")):
        crds = at_commit(commit, project)
    else:
        raise Error(
            f"{name}: no such file, folder or git ref",
            f"Each side is a path, a chart, an oci:// address, a git ref or `{CLUSTER}`.",
        )
    if not crds:
        raise Error(f"{name}: no CRDs found", "Name a side that has some.")
    return crds


def working_tree(project: Project) -> dict[str, Crd]:
    source = project.shipped_crds
    if project.chart_dir and str(source) != "-" and not source.exists():
        source = project.chart
    return project.shipped(load(show(source), project))


def at_commit(commit: str, project: Project) -> dict[str, Crd]:
    """What the chart shipped then, and failing that, what the source held."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        chart = project.chart_dir and git.export(project.root, commit, project.chart_dir, scratch)
        if chart and charts.has_index(chart):
            return charts.crds(chart)
        source = git.export(project.root, commit, project.crd_source, scratch)
        if source and sources.kustomization_of(source) and (top := git.top(project.root)):
            # A kustomization may name files beside its folder.
            git.export(
                project.root, commit, top / project.crd_source.relative_to(top).parts[0], scratch
            )
        crds = sources.load(source, project.root).crds if source else {}
        crds = {name: crd for name, crd in crds.items() if name in (project.crd_names or crds)}
        if chart and (chart / "Chart.yaml").exists():
            # A hand-written chart may not render without values, and may ship others' CRDs too.
            with suppress(Error):
                crds |= {n: c for n, c in charts.crds(chart).items() if n in crds or not crds}
        return crds
