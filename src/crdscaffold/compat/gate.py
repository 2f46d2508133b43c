"""The working tree against the last release."""

import tempfile
from pathlib import Path

from crdscaffold import git
from crdscaffold.compat import accepted, sides, walk
from crdscaffold.compat.finding import Finding
from crdscaffold.manifests.crd import Crd
from crdscaffold.project import Project
from crdscaffold.release import versions
from crdscaffold.release.versions import Version

HOW_TO_ACCEPT = 'If that is intended: crdscaffold compat --accept "the reason"'


def baseline(project: Project, building: Version | None = None) -> Version | None:
    """The release that users will upgrade from."""
    if building is None and (tagged := versions.building(project)):
        # With edits on top of a tag, the tag is the last release rather than the one being built.
        paths = [path for path in (project.shipped_crds, project.chart_dir) if path]
        inside = [path for path in paths if path.is_relative_to(git.top(project.root) or "/")]
        edited = git.output(
            project.root, "--no-optional-locks", "status", "--porcelain", "--", *inside
        )
        building = None if edited else tagged
    return versions.last_release(project, building)


def since_last_release(
    project: Project,
    crds: dict[str, Crd],
    building: Version | None = None,
    *,
    with_values: bool = False,
) -> tuple[str | None, list[Finding]]:
    """The tag of that release, if there is one, and what changed since."""
    release = baseline(project, building)
    if release is None:
        return None, []
    commit = f"refs/tags/{release.tag}"
    findings = walk.compare(sides.at_commit(commit, project), crds)
    if with_values and project.chart_dir:
        from crdscaffold.compat import values

        with tempfile.TemporaryDirectory() as scratch:
            if chart := git.export(project.root, commit, project.chart, Path(scratch)):
                findings += values.compare(chart, project.chart)
    return release.tag, accepted.apply(findings, project.root)
