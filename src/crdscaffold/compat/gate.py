"""The working tree against the last release."""

from crdscaffold import git
from crdscaffold.compat import accepted, sides, walk
from crdscaffold.compat.finding import Finding
from crdscaffold.manifests.crd import Crd
from crdscaffold.project import Project
from crdscaffold.release import versions
from crdscaffold.release.versions import Version

HOW_TO_ACCEPT = 'If that is intended: crdscaffold compat --accept "the reason"'


def since_last_release(
    project: Project, crds: dict[str, Crd], building: Version | None = None
) -> tuple[str | None, list[Finding]]:
    """The tag of that release, if there is one, and what changed since."""
    if building is None and (tagged := versions.building(project)):
        # With edits on top of a tag, the tag is the last release rather than the one being built.
        paths = [path for path in (project.shipped_crds, project.chart_dir) if path]
        inside = [path for path in paths if path.is_relative_to(git.top(project.root) or "/")]
        edited = git.output(
            project.root, "--no-optional-locks", "status", "--porcelain", "--", *inside
        )
        building = None if edited else tagged
    release = versions.last_release(project, building)
    if release is None:
        return None, []
    old = sides.at_commit(f"refs/tags/{release.tag}", project)
    return release.tag, accepted.apply(walk.compare(old, crds), project.root)
