"""Upgrades a cluster's CRDs server-side. Deletes nothing, and writes only if all are valid."""

import json
from collections.abc import Iterator

from crdscaffold import console
from crdscaffold.cluster import advice, affected, lineage
from crdscaffold.cluster.kubectl import Cluster, Live
from crdscaffold.cluster.survey import Chart, Pair, Survey
from crdscaffold.compat import report
from crdscaffold.errors import FOUND, Error
from crdscaffold.manifests import metadata
from crdscaffold.manifests.crd import API_VERSION, KIND
from crdscaffold.manifests.reader import Data

# Under Helm's own name, so that the next Helm 4 upgrade does not conflict with these fields.
_APPLY = ("apply", "--server-side", "--force-conflicts", "--field-manager=helm", "--filename=-")


def apply(
    chart: Chart, surveyed: Survey, cluster: Cluster, *, dry_run: bool, allow_breaking: bool
) -> None:
    for live in surveyed.dropped:
        console.note(f"{live.crd.name} is not in the chart, and stays as it is")
    problems = []
    for pair in surveyed.pairs:
        obstacles = list(_obstacles(pair, allow_breaking))
        if not obstacles:
            print(end=affected.changes(pair.findings, pair.live, cluster))
        if not obstacles and report.breaking(pair.findings) and not allow_breaking:
            obstacles = ["the change breaks existing objects. To apply it, pass --allow-breaking."]
        problems += [f"{pair.crd.name}: {obstacle}" for obstacle in obstacles]
    if problems:
        raise Error("\n".join(problems), "Nothing was changed.", FOUND)

    manifests = [(pair, _manifest(pair, cluster, chart.name)) for pair in surveyed.pairs]
    pending = [each for pair, each in manifests if not (pair.live and _has(pair.live, pair, each))]
    if pending:
        _write(pending, cluster, dry_run=dry_run)
    for pair in surveyed.pairs:
        verb = {"absent": "created", "same": "kept"}.get(pair.comparison.state, "upgraded")
        print(f"{'would be ' if dry_run else ''}{verb} {pair.crd.name}")


def _obstacles(pair: Pair, allow_breaking: bool) -> Iterator[str]:
    # With no revision in the cluster, a lost field may as well be one that the chart has removed.
    is_waived = allow_breaking and pair.live and not pair.live.crd.revision
    if pair.comparison.state in ("newer", "diverged") and not is_waived:
        yield advice.downgrade(pair)
    elif pair.dropped_versions:
        yield advice.stored_version(pair)


def _has(live: Live, pair: Pair, manifest: Data) -> bool:
    """The cluster's CRD is that already, so there is nothing to validate or write."""
    wanted = manifest["metadata"]
    return (
        live.is_established
        and live.crd.body_json == pair.crd.body_json
        and live.crd.digest == pair.crd.digest
        and all(
            wanted[field].items() <= (live.metadata.get(field) or {}).items()
            for field in ("labels", "annotations")
        )
    )


def _write(manifests: list[Data], cluster: Cluster, *, dry_run: bool) -> None:
    body = json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}).encode()
    console.progress("validating on the server")
    doing = "validate the CRDs; none was changed"
    cluster.run(*_APPLY, "--dry-run=server", stdin=body, doing=doing)
    if dry_run:
        return
    console.progress("applying, and waiting until the CRDs are Established")
    cluster.run(*_APPLY, stdin=body, doing="apply the CRDs")
    cluster.run(
        *("wait", "--for=condition=Established", "--timeout=60s"),
        *(f"crd/{manifest['metadata']['name']}" for manifest in manifests),
        doing="see the CRDs become Established",
    )


def _manifest(pair: Pair, cluster: Cluster, chart: str) -> Data:
    crd, live = pair.crd, pair.live
    labels, annotations = dict(crd.labels), dict(crd.annotations)
    if live and live.release:
        # What the release set through its values, and its ownership marks, must stay.
        labels = (live.metadata.get("labels") or {}) | labels
        annotations = metadata.without_lineage(live.metadata["annotations"]) | annotations
    if crd.revision:
        annotations |= {
            metadata.CHART: chart,
            metadata.HASH: crd.digest,
            metadata.REVISION: str(crd.revision),
        }
        if ancestors := lineage.ancestors_after(crd, live):
            annotations[metadata.ANCESTORS] = ancestors
    spec = crd.spec()
    if crd.service and live and live.conversion and live.crd.service:
        # The cluster knows the release's Service and CA; the chart's file does not.
        spec["conversion"] = crd.conversion_through(live.conversion["webhook"]["clientConfig"])
        annotations.pop(metadata.INJECT_CA, None)
        if source := live.annotation(metadata.INJECT_CA):
            annotations[metadata.INJECT_CA] = source
    elif crd.service and not (metadata.INJECT_CA in annotations and cluster.service(crd.service)):
        raise Error(
            f"{crd.name} has a conversion webhook, and only a release knows its Service and CA",
            "Let Helm apply it, with the subchart or --set crds.upgradeJob.enabled=true. "
            "Nothing was changed.",
            FOUND,
        )
    fields = {"name": crd.name, "labels": labels, "annotations": annotations}
    if live:
        # If the CRD changes after it was checked, the write fails.
        fields["resourceVersion"] = live.metadata["resourceVersion"]
    return {"apiVersion": API_VERSION, "kind": KIND, "metadata": fields, "spec": spec}
