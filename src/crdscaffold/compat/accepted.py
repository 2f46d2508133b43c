"""The committed list of breaking changes that were made on purpose."""

import hashlib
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
# An entry covers one change, of which `change` is the fingerprint.
"""


def path_in(root: Path) -> Path:
    return root / STATE / "accepted-breaks.yaml"


def apply(findings: list[Finding], root: Path) -> list[Finding]:
    """The findings, with each accepted break turned into information."""
    reasons = {_key(entry): entry["reason"] for entry in _entries(path_in(root))}
    result = []
    for finding in findings:
        breaks = finding.change.severity == "breaking"
        if breaks and (reason := reasons.get(_key(_entry(finding)))):
            message = f"{finding.change.message} Accepted: {reason}"
            change = finding.change._replace(severity="info", message=message, accepted=True)
            finding = finding._replace(change=change)
        result.append(finding)
    return result


def places(root: Path) -> list[tuple[str, str]]:
    """The CRD of each entry, and a pattern for the paths at and below its place."""
    return [
        (entry["crd"], str(entry.get("path")).replace("[*]", "[[]*]") + "*")
        for entry in _entries(path_in(root))
    ]


def with_entries(findings: list[Finding], reason: str, root: Path) -> Files:
    """Appends, so that the user's comments stay."""
    path = path_in(root)
    text = reader.read(path).content.rstrip() + "\n" if path.exists() else _HEADER
    entries = [_entry(finding) | {"reason": reason} for finding in findings]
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
    return tuple(str(entry.get(field)) for field in _FIELDS)


def _entries(path: Path) -> list[Data]:
    entries: list[Any] = []
    for document in reader.parse(reader.read(path)) if path.exists() else []:
        for number, entry in enumerate(document.data if type(document.data) is list else [None], 1):
            if not all(reader.dig(entry, field) for field in ("crd", "rule", "change", "reason")):
                raise Error(
                    f"{document.where}: entry {number} needs a crd, a rule, a change and a reason",
                    "Complete it, or remove it and run `crdscaffold compat --accept REASON`.",
                )
            entries.append(entry)
    return entries
