"""The changes to a CRD that matter, with the live objects that each would prune or reject."""

from typing import Any

from crdscaffold.cluster.kubectl import Cluster, Live
from crdscaffold.compat import report
from crdscaffold.compat.finding import ITEMS, Finding, Steps
from crdscaffold.errors import Error
from crdscaffold.manifests.metadata import qualified_name

_NAMED_OBJECTS = 10


def changes(findings: list[Finding], live: Live | None, cluster: Cluster) -> str:
    lines = []
    stored: dict[str, Any] = {}
    for group in report.grouped(
        [f for f in findings if f.change.severity != "info" or f.change.accepted]
    ):
        lines.append(report.line(group))
        names: set[str] = set()
        for finding in group:
            change, version = finding.change, finding.version
            if finding.steps is None or not live or version not in live.crd.served:
                continue
            if change.severity == "warning" and change.rule not in (
                "pattern-changed",
                "cel-changed",
            ):
                continue
            if version not in stored:
                try:
                    stored[version] = cluster.objects(live.crd.name, version)
                except Error as problem:
                    stored[version] = []
                    lines.append(f"  Which objects are hit is unknown: {problem.cause}")
            names |= {
                qualified_name(item)
                for item in stored[version]
                if any(not change.hits or change.hits(v) for v in _values(item, finding.steps))
            }
        if names:
            listed = sorted(names)[:_NAMED_OBJECTS]
            more = f" and {len(names) - len(listed)} more" if len(names) > len(listed) else ""
            verb = "Affects" if group[0].change.hits else "May affect"
            lines.append(f"  {verb}: {', '.join(listed)}{more}")
    return "".join(f"  {line}\n" for line in "\n".join(lines).splitlines())


def _values(data: Any, steps: Steps) -> list[Any]:
    found = [data]
    for step in steps:
        if isinstance(step, str):
            found = [value[step] for value in found if isinstance(value, dict) and step in value]
        elif step == ITEMS:
            found = [item for value in found if isinstance(value, list) for item in value]
        else:
            found = [item for value in found if isinstance(value, dict) for item in value.values()]
    return found
