"""Findings as text, JSON, Markdown or GitHub annotations."""

import json
import re
import shlex

from crdscaffold.compat.finding import Finding
from crdscaffold.console import count, paint

_ORDER = ("breaking", "warning", "info")
_COLOURS = {"breaking": "red", "warning": "yellow", "info": "cyan"}
# How many of a report's changes get an example, which takes a search.
_EXAMPLES = 25
_LISTED = 6
_NO_NEW_API = ("description-changed", "display-changed", "list-type-stated")


def breaking(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.change.severity == "breaking"]


def warnings(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.change.severity == "warning"]


def on_purpose(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.change.accepted]


def render(findings: list[Finding], form: str, *, everything: bool = False) -> str:
    shown = sorted(
        (f for f in findings if everything or f.change.severity != "info"),
        key=lambda finding: _ORDER.index(finding.change.severity),
    )
    if form == "json":
        leaders = {id(group[0]) for group in grouped(shown)[:_EXAMPLES]}
        return json.dumps([_record(each, id(each) in leaders) for each in shown], indent=2)
    groups = [[finding] for finding in shown] if everything else grouped(shown)
    groups[:_EXAMPLES] = [[_with_example(first), *rest] for first, *rest in groups[:_EXAMPLES]]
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
        if finding.inside and finding.change.severity != "info":
            key = (finding.inside[0], finding.change.severity)
            groups.setdefault(key, []).append(finding)
            continue
        like = likeness.setdefault((finding.crd, finding.path), finding.likeness)
        leaf = finding.path[finding.path.rstrip(".*").rfind(".") :]
        place = finding.crd + finding.path if finding.steps is None else leaf
        groups.setdefault((finding.change.message, place, like), []).append(finding)
    return list(groups.values())


def line(group: list[Finding]) -> str:
    first, change = group[0], group[0].change
    severity = paint(change.severity, _COLOURS[change.severity])
    text = f"{severity}: {_place(first)}{_more(group)} [{change.rule}]\n  {change.message}"
    return "\n  ".join([text, *_about_embedded(group)])


def _about_embedded(group: list[Finding]) -> list[str]:
    """The rest of a type's changes, and how to accept them from now on."""
    places = [(each, each.inside[1]) for each in group if each.inside]
    if not (places and (inside := group[0].inside)) or group[0].change.severity == "info":
        return []
    changes = dict.fromkeys(
        f"{f.path.removeprefix(at) or '.'} [{f.change.rule}]" for f, at in places
    )
    others = list(changes)[1:]
    more = f" and {len(others) - _LISTED} more" if others[_LISTED:] else ""
    lines = [f"This is in Kubernetes' {inside[0]}, not in a type of the operator's own."]
    lines += [f"Also in it: {', '.join(others[:_LISTED])}{more}."] if others else []
    if group[0].change.severity == "breaking":
        paths = " ".join(f"--path {shlex.quote(at)}" for at in sorted({at for _, at in places}))
        lines.append(
            f'To follow Kubernetes there: crdscaffold compat --accept "REASON" --standing {paths}'
        )
    return lines


def _with_example(finding: Finding) -> Finding:
    if finding.change.severity != "breaking" or finding.schemas is None:
        return finding
    from crdscaffold.compat import evidence

    example = evidence.find(finding)
    message = (
        f"{finding.change.message} Example: {example.line}" if example else finding.change.message
    )
    return finding._replace(change=finding.change._replace(message=message))


def sentence(group: list[Finding]) -> str:
    text = f"{_place(group[0])}{_more(group)}: {group[0].change.message}"
    return " ".join([text, *_about_embedded(group)])


def summary(findings: list[Finding]) -> str:
    changes = [finding.change for finding in findings]
    breaks = len(grouped(breaking(findings)))
    accepted = len(grouped(on_purpose(findings)))
    if breaks or accepted:
        bump = "major (minor before 1.0.0)"
    else:
        bump = "minor" if any(change.rule not in _NO_NEW_API for change in changes) else "patch"
    counts = [count(breaks, "breaking change"), count(len(grouped(warnings(findings))), "warning")]
    counts += [f"{accepted} accepted"] if accepted else []
    return f"{', '.join(counts)}. Suggested version bump: {bump}."


def _record(finding: Finding, has_example: bool) -> dict[str, str | None]:
    finding = _with_example(finding) if has_example else finding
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
    cells += [change.rule, " ".join([change.message, *_about_embedded(group)])]
    escaped = (re.sub(r"([\\`*_<>\[\]|&~$])", r"\\\1", " ".join(cell.split())) for cell in cells)
    return f"| {' | '.join(escaped)} |"


def _annotation(group: list[Finding]) -> str:
    change = group[0].change
    level = {"breaking": "error", "warning": "warning", "info": "notice"}[change.severity]
    escaped = sentence(group).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return f"::{level} title={change.rule}::{escaped}"
