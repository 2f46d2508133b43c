"""The committed list of breaking changes that were made on purpose."""

import hashlib
import re
from pathlib import Path
from typing import Any

from crdscaffold.compat.finding import Finding
from crdscaffold.errors import Error
from crdscaffold.manifests import reader
from crdscaffold.manifests.reader import Data
from crdscaffold.manifests.writer import to_yaml
from crdscaffold.plan import Files
from crdscaffold.project import STATE

_FIELDS = ("crd", "version", "path", "rule", "change")
_HEADER = """\
# Breaking CRD changes that were made on purpose. `crdscaffold compat --accept REASON` adds to it.
# An entry covers one change, of which `change` is the fingerprint. One with `standing` covers any
# change at or below that path, in which `*` stands for any text.
"""


def path_in(root: Path) -> Path:
    return root / STATE / "accepted-breaks.yaml"


def apply(findings: list[Finding], root: Path) -> list[Finding]:
    """The findings, with each accepted break turned into information."""
    entries = _entries(path_in(root))
    reasons = {_key(entry): entry["reason"] for entry in entries}
    standing = [entry for entry in entries if "standing" in entry]

    def reason_for(finding: Finding) -> str | None:
        covering = (
            entry["reason"]
            for entry in standing
            if is_under(finding.path, entry["standing"])
            and entry.get("rule", finding.change.rule) == finding.change.rule
        )
        return reasons.get(_key(_entry(finding))) or next(covering, None)

    result = []
    for finding in findings:
        if entries and finding.change.severity == "breaking" and (reason := reason_for(finding)):
            message = f"{finding.change.message} Accepted: {reason}"
            change = finding.change._replace(severity="info", message=message, accepted=True)
            finding = finding._replace(change=change)
        result.append(finding)
    return result


def is_under(path: str, pattern: str) -> bool:
    """In a pattern, `*` stands for any text, except in `[*]`. The first dot is optional."""
    parts = re.split(r"(?<!\[)\*", pattern.removeprefix("."))
    return (
        bool(re.match(rf"\.?{'.*'.join(map(re.escape, parts))}($|[.\[])", path)) or pattern == "."
    )


def covers(root: Path, crd: str, path: str) -> bool:
    """Some break at or above that place is on purpose."""
    return any(
        entry.get("crd", crd) == crd
        and is_under(path, entry.get("standing") or str(entry.get("path")))
        for entry in _entries(path_in(root))
    )


def for_changes(findings: list[Finding], reason: str) -> list[Data]:
    return [_entry(finding) | {"reason": reason} for finding in findings]


def for_paths(patterns: list[str], rules: list[str], reason: str) -> list[Data]:
    limits = [{"rule": rule} for rule in rules] or [{}]
    return [{"standing": each, **limit, "reason": reason} for each in patterns for limit in limits]


def with_entries(entries: list[Data], root: Path) -> Files:
    """Appends, so that the user's comments stay."""
    path = path_in(root)
    text = reader.read(path).content.rstrip() + "\n" if path.exists() else _HEADER
    text = text.removesuffix("[]\n") + to_yaml(entries)
    try:
        reader.parse(reader.Text("", text))
    except Error:
        raise Error(
            f"{path}: cannot add to it", "Start each entry with `- `, unindented."
        ) from None
    return {path: text.encode()}


def _entry(finding: Finding) -> Data:
    change = finding.change
    return {
        "crd": finding.crd,
        "version": finding.version,
        "path": finding.path,
        "rule": change.rule,
        "change": hashlib.sha256(change.detail.encode()).hexdigest()[:12],
    }


def _key(entry: Data) -> tuple[str, ...]:
    """Whether a CEL rule counts as new or as changed depends on the others beside it."""
    return tuple(str(entry.get(field)).replace("cel-changed", "cel-added") for field in _FIELDS)


def _entries(path: Path) -> list[Data]:
    entries: list[Any] = []
    for document in reader.parse(reader.read(path)) if path.exists() else []:
        for number, entry in enumerate(document.data if type(document.data) is list else [None], 1):
            is_standing = isinstance(reader.dig(entry, "standing"), str)
            needed = ("standing", "reason") if is_standing else ("crd", "rule", "change", "reason")
            if not all(reader.dig(entry, field) for field in needed):
                raise Error(
                    f"{document.where}: entry {number} needs a crd, a rule, a change and a reason",
                    "Complete it, or remove it and run `crdscaffold compat --accept REASON`.",
                )
            entries.append(entry)
    return entries
