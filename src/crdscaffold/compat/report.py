"""Findings as text, JSON, Markdown or GitHub annotations."""

import json
import re

from crdscaffold.compat.finding import Finding
from crdscaffold.console import count, paint

_ORDER = ("breaking", "warning", "info")
_COLOURS = {"breaking": "red", "warning": "yellow", "info": "cyan"}
_NO_NEW_API = ("description-changed", "display-changed", "list-type-stated")


def breaking(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.change.severity == "breaking"]


def render(findings: list[Finding], form: str, *, everything: bool = False) -> str:
    shown = sorted(
        (f for f in findings if everything or f.change.severity != "info"),
        key=lambda finding: _ORDER.index(finding.change.severity),
    )
    if form == "json":
        return json.dumps([_record(finding) for finding in shown], indent=2)
    groups = [[finding] for finding in shown] if everything else grouped(shown)
    if form == "markdown":
        head = ["| Severity | CRD | Version | Path | Rule | Effect |", "|---|---|---|---|---|---|"]
        return "\n".join([*([*head, *map(_row, groups), ""] if groups else []), summary(findings)])
    lines = map(_annotation if form == "github" else line, groups)
    return "\n".join([*lines, summary(findings)])


def grouped(findings: list[Finding]) -> list[list[Finding]]:
    """One change, repeated through versions or through a type that is embedded in many places."""
    likeness: dict[tuple[str, str], str] = {}
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        like = likeness.setdefault((finding.crd, finding.path), finding.likeness)
        leaf = re.search(r"(\.[^.]*(\.\*)*)?$", finding.path)
        place = leaf[0] if leaf and finding.steps is not None else finding.crd + finding.path
        groups.setdefault((finding.change.message, place, like), []).append(finding)
    return list(groups.values())


def line(group: list[Finding]) -> str:
    first, change = group[0], group[0].change
    severity = paint(change.severity, _COLOURS[change.severity])
    return f"{severity}: {_place(first)}{_more(group)} [{change.rule}]\n  {change.message}"


def sentence(group: list[Finding]) -> str:
    return f"{_place(group[0])}{_more(group)}: {group[0].change.message}"


def summary(findings: list[Finding]) -> str:
    changes = [finding.change for finding in findings]
    breaks = len(grouped(breaking(findings)))
    warnings = len(grouped([f for f in findings if f.change.severity == "warning"]))
    accepted = len(grouped([finding for finding in findings if finding.change.accepted]))
    if breaks or accepted:
        bump = "major (minor before 1.0.0)"
    else:
        bump = "minor" if any(change.rule not in _NO_NEW_API for change in changes) else "patch"
    counts = [count(breaks, "breaking change"), count(warnings, "warning")]
    counts += [f"{accepted} accepted"] if accepted else []
    return f"{', '.join(counts)}. Suggested version bump: {bump}."


def _record(finding: Finding) -> dict[str, str | None]:
    return {
        "crd": finding.crd,
        "version": finding.version,
        "path": finding.path,
        "rule": finding.change.rule,
        "severity": finding.change.severity,
        "message": finding.change.message,
    }


def _place(finding: Finding) -> str:
    path = "" if finding.path == "." else finding.path
    return " ".join(" ".join([finding.crd, finding.version or "", path]).split())


def _more(group: list[Finding]) -> str:
    return f" ({len(group)} places)" if len(group) > 1 else ""


def _row(group: list[Finding]) -> str:
    first, change = group[0], group[0].change
    cells = [change.severity, first.crd, first.version or "", first.path + _more(group)]
    cells += [change.rule, change.message]
    escaped = (re.sub(r"([\\`*_<>\[\]|&~$])", r"\\\1", " ".join(cell.split())) for cell in cells)
    return f"| {' | '.join(escaped)} |"


def _annotation(group: list[Finding]) -> str:
    change = group[0].change
    level = {"breaking": "error", "warning": "warning", "info": "notice"}[change.severity]
    escaped = sentence(group).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return f"::{level} title={change.rule}::{escaped}"
