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


_MAIN_BRANCHES = [
    f"refs/{place}/{name}"
    for name in ("HEAD", "main", "master", "trunk")
    for place in ("remotes/origin", "heads")
]
_MAINTENANCE = re.compile(
    r"(?:(?:release|releases|stable|support|maint)[-/])?v?(\d+)(?:\.(\d+))?(?:\.x)?"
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
    tags = _tags(project, "--points-at=HEAD")
    pushed = [version for version in tags if version.tag == os.environ.get("GITHUB_REF_NAME")]
    return max(pushed or tags, default=None)


def releasing(project: Project) -> Version | None:
    """The same, but a tag that was meant as a version must be one."""
    version = building(project)
    if git.commit_of(project.root, "HEAD"):
        tags = git.output(project.root, "tag", "--no-column", "--points-at=HEAD").split()
        pushed = [tag for tag in tags if tag == os.environ.get("GITHUB_REF_NAME")]
        for tag in pushed or (
            [] if version else [each for each in tags if version_in(project, each)]
        ):
            if parse_tag(project, tag) is None:
                raise Error(
                    f"the tag {tag} is not a version",
                    "Tag it like v1.2.3 or v1.2.3-rc.1, or pass --version.",
                )
    return version


def of_operator(project: Project) -> Version | None:
    """The last release of the operator itself that HEAD has."""
    tags = [version for version in _tags(project, "--merged=HEAD") if not version.is_chart_only]
    at_head = [
        version for version in _tags(project, "--points-at=HEAD") if not version.is_chart_only
    ]
    return max(at_head or [version for version in tags if version.final] or tags, default=None)


def last_release(project: Project, below: Version | None) -> Version | None:
    """The highest release of this branch's line or an earlier one, below the version being built.

    A pre-release promises nothing, so it counts only where no final release precedes it.
    """
    if git.commit_of(project.root, "HEAD") is None:
        return None
    earlier = [v for v in _of_this_line(project) if below is None or v.rank < below.rank]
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


def _of_this_line(project: Project) -> list[Version]:
    """On main that is every release. Elsewhere, not those cut from main after we left it."""
    root = project.root
    branch = git.output(root, "branch", "--show-current").strip()
    branch = os.environ.get("GITHUB_BASE_REF") or branch
    names = git.output(root, "for-each-ref", "--format=%(refname)", *_MAIN_BRANCHES).split()
    main = next((name for name in _MAIN_BRANCHES if name in names), None)
    missed = []
    if main and f"refs/heads/{branch}" not in _MAIN_BRANCHES:
        missed = git.output(root, "rev-list", "--first-parent", f"HEAD..{main}").split()
    tags = _tags(project, *(f"--no-contains={commit}" for commit in missed[-1:]))
    if line := _MAINTENANCE.fullmatch(branch):
        numbers = tuple(int(number) for number in line.groups() if number)
        return [version for version in tags if version.rank[: len(numbers)] <= numbers]
    return tags


def _tags(project: Project, *filters: str) -> list[Version]:
    if git.commit_of(project.root, "HEAD") is None:
        return []
    names = git.output(project.root, "tag", "--no-column", "--list", *filters).split()
    return [version for name in names if (version := parse_tag(project, name))]


def parse_tag(project: Project, tag: str) -> Version | None:
    version = parse(version_in(project, tag) or "", tag)
    is_prefixed = version and version.text != tag and not project.tag_pattern
    return version and version._replace(is_chart_only=bool(is_prefixed))


def version_in(project: Project, tag: str) -> str | None:
    """What follows in a tag such as v1.2.3, <chart>-v1.2.3 or <chart>/v1.2.3, or in the owner's."""
    if project.tag_pattern:
        before, _, after = project.tag_pattern.partition("*")
        start, end = re.escape(before.removesuffix("v")), re.escape(after)
        found = re.fullmatch(rf"{start}({'v' if before.endswith('v') else 'v?'}\d.*){end}", tag)
    else:
        prefix = rf"(?:{re.escape(project.name)}[-/])?" if project.chart_dir else ""
        found = re.fullmatch(rf"{prefix}(v?\d.*)", tag)
    return found and found[1]
