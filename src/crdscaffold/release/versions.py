"""Release versions, which are git tags."""

import os
import re
from typing import NamedTuple

from crdscaffold import git
from crdscaffold.errors import Error
from crdscaffold.project import Project

_NUMBER = "(0|[1-9][0-9]*)"
_WORD = "(?:0|[1-9][0-9]*|[0-9]*[-A-Za-z][-0-9A-Za-z]*)"
_SEMVER = re.compile(
    rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-({_WORD}(?:\.{_WORD})*))?(?:\+[-0-9A-Za-z]+(?:\.[-0-9A-Za-z]+)*)?"
)


class Version(NamedTuple):
    # Sorts as Semantic Versioning says.
    rank: tuple[int, int, int, bool, tuple[tuple[bool, int, str], ...]]
    # As written, with any `v`: images are usually tagged so.
    text: str
    tag: str = ""
    # Its tag starts with the chart's name, so no image was built for it.
    is_chart_only: bool = False

    @property
    def chart(self) -> str:
        """A `v` would hide the version from `helm pull`."""
        return self.text.removeprefix("v")

    @property
    def final(self) -> bool:
        return self.rank[3]


def parse(text: str, tag: str = "") -> Version | None:
    found = _SEMVER.fullmatch(text)
    if not found:
        return None
    words = found[4].split(".") if found[4] else []
    early = tuple((False, int(w), "") if w.isdigit() else (True, 0, w) for w in words)
    return Version((int(found[1]), int(found[2]), int(found[3]), not words, early), text, tag)


def given(text: str) -> Version:
    version = parse(text)
    if version is None:
        raise Error(f"{text!r} is not a version", "Use one such as 1.2.3, v1.2.3 or 1.2.3-rc.1.")
    return version


def building(project: Project) -> Version | None:
    """The version that HEAD is tagged with. Of several, a workflow builds the one that began it."""
    tags = _tags(project, "--points-at")
    pushed = [version for version in tags if version.tag == os.environ.get("GITHUB_REF_NAME")]
    return max(pushed or tags, default=None)


def of_operator(project: Project) -> Version | None:
    """The last release of the operator itself that HEAD has."""
    tags = [version for version in _tags(project, "--merged") if not version.is_chart_only]
    at_head = [version for version in _tags(project, "--points-at") if not version.is_chart_only]
    return max(at_head or [version for version in tags if version.final] or tags, default=None)


def last_release(project: Project, below: Version | None) -> Version | None:
    """The highest release that HEAD descends from, below the version being built.

    A pre-release promises nothing, so it counts only where no final release precedes it.
    """
    if git.commit_of(project.root, "HEAD") is None:
        return None
    earlier = [v for v in _tags(project, "--merged") if below is None or v.rank < below.rank]
    found = max((v for v in earlier if v.final), default=max(earlier, default=None))
    if git.output(project.root, "rev-parse", "--is-shallow-repository").strip() == "true":
        # The cut may hide a release, unless it lies behind the one that was found.
        since = [f"^refs/tags/{found.tag}"] if found else []
        roots = git.output(project.root, "rev-list", "--max-parents=0", "HEAD", *since).split()
        if any("\nparent " in git.output(project.root, "cat-file", "commit", r) for r in roots):
            raise Error(
                "this is a shallow clone, which may hide the last release",
                "Run `git fetch --unshallow --tags`, or give actions/checkout `fetch-depth: 0`.",
            )
    return found


def _tags(project: Project, relation: str) -> list[Version]:
    """Tags such as v1.2.3, or <chart>-v1.2.3 and <chart>/v1.2.3 for one chart of several."""
    if git.commit_of(project.root, "HEAD") is None:
        return []
    prefix = rf"^{re.escape(project.name)}[-/]" if project.chart_dir else "^$"
    names = git.output(project.root, "tag", "--no-column", relation, "HEAD").split()
    parsed = (parse(re.sub(prefix, "", name), name) for name in names)
    return [each._replace(is_chart_only=each.tag != each.text) for each in parsed if each]
