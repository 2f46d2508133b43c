"""The differences from the source that the owner has said are on purpose."""

from pathlib import Path
from typing import NamedTuple

from crdscaffold.console import count, show
from crdscaffold.errors import Error
from crdscaffold.plan import Files
from crdscaffold.project import Project
from crdscaffold.tree import Tree

HOW = 'If a difference is on purpose: crdscaffold chart --accept "the reason"'

HEADER = """\
# Where the chart differs from its source on purpose, and why. `crdscaffold chart --accept` adds
# to this file. An entry stops counting once either side changes in that place.
"""


class Verdict(NamedTuple):
    findings: list[str]
    # Those that the owner has not accepted.
    open: list[str]
    summary: str


def judged(project: Project, tree: Tree, findings: list[str], what: str) -> Verdict:
    reasons = read(project, tree)
    still_open = [text for text in findings if text not in reasons]
    on_purpose = (
        f" and {len(findings) - len(still_open)} on purpose" if findings != still_open else ""
    )
    return Verdict(
        findings, still_open, f"{what}, with {count(len(still_open), 'difference')}{on_purpose}"
    )


def path_of(project: Project) -> Path:
    return project.state_file("differences.yaml")


def read(project: Project, tree: Tree) -> dict[str, str]:
    """The reason for each difference."""
    entries = tree.mapping(path_of(project)).get("accepted") or []
    is_valid = isinstance(entries, list) and all(
        isinstance(entry, dict)
        and all(isinstance(entry.get(key), str) for key in ("difference", "reason"))
        for entry in entries
    )
    if not is_valid:
        raise Error(
            f"{show(path_of(project))}: each accepted entry needs a difference and a reason",
            "Correct it, or delete the file and accept the differences again.",
        )
    return {entry["difference"]: entry["reason"] for entry in entries}


def with_entries(project: Project, tree: Tree, findings: list[str], reason: str) -> Files:
    """All of today's findings, each with the reason that it has already or else with this one."""
    from crdscaffold.manifests.reader import Text
    from crdscaffold.values import edit

    reasons, path = read(project, tree), path_of(project)
    entries = [{"difference": text, "reason": reasons.get(text, reason)} for text in findings]
    if not entries and path not in tree:
        return {}
    text = tree.text(path) if path in tree else Text(show(path), HEADER)
    return {path: edit.apply(text, {("accepted",): entries}, {}).encode()}
