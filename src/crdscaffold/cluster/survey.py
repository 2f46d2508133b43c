"""Reads what the decision needs to know of a chart and a cluster."""

from pathlib import Path
from typing import NamedTuple

from crdscaffold.cluster import lineage
from crdscaffold.cluster.decision import Converter, Mode, Owner, Situation
from crdscaffold.cluster.kubectl import Cluster, Live, groups_of
from crdscaffold.cluster.lineage import Comparison
from crdscaffold.compat import accepted, walk
from crdscaffold.compat.finding import Finding
from crdscaffold.errors import Error
from crdscaffold.manifests import charts, metadata, reader
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.reader import dig


class Chart(NamedTuple):
    name: str
    crds: dict[str, Crd]
    # With its default values.
    mode: Mode
    # It has crdscaffold's guards.
    is_guarded: bool
    has_subchart: bool


class Pair(NamedTuple):
    """One of the chart's CRDs, and the cluster's of that name."""

    crd: Crd
    live: Live | None
    comparison: Comparison
    findings: list[Finding]

    @property
    def dropped_versions(self) -> list[str]:
        stored = self.live.stored_versions if self.live else []
        return [version for version in stored if version not in self.crd.versions]


class Survey(NamedTuple):
    pairs: list[Pair]
    # The cluster's CRDs that the chart once had.
    dropped: list[Live]


def chart_in(folder: Path, reference: str) -> Chart:
    crds = charts.crds(folder)
    if not crds:
        raise Error(f"{reference}: the chart has no CRDs", "Run `make sync-crds`.")
    name = str(reader.load(folder / "Chart.yaml").get("name"))
    has_subchart = (folder / charts.STATIC).is_dir()
    if charts.has_index(folder) and not (has_subchart or (folder / "crds").is_dir()):
        name = name.removesuffix("-crds")
    return Chart(name, crds, mode_of(folder), charts.has_index(folder), has_subchart)


def mode_of(chart: Path) -> Mode:
    """Who applies its CRDs, with its default values."""
    values = reader.load(chart / "values.yaml", last_key_wins=True).get("crds")
    if (chart / charts.STATIC).is_dir():
        if dig(values, "static"):
            return "static"
        return "external" if dig(values, "install") is False else "managed"
    if (chart / "crds").is_dir() or any(chart.glob("charts/*/crds")):
        return "job" if dig(values, "upgradeJob", "enabled") else "static"
    return "managed"


def take(chart: Chart, cluster: Cluster, root: Path) -> Survey:
    live = cluster.crds(groups_of(chart.crds))
    pairs = []
    for name, crd in chart.crds.items():
        theirs = live.get(name)
        findings = walk.compare({name: theirs.crd}, {name: crd}) if theirs else []
        pairs.append(
            Pair(crd, theirs, lineage.compare(crd, theirs), accepted.apply(findings, root))
        )
    owners = {pair.live.release for pair in pairs if pair.live} - {""}
    dropped = [
        each
        for name, each in sorted(live.items())
        if name not in chart.crds
        and (each.release in owners or each.annotation(metadata.CHART) == chart.name)
    ]
    return Survey(pairs, dropped)


def situation(
    pair: Pair, mode: Mode, cluster: Cluster, release: str, *, is_upgrade: bool
) -> Situation:
    """`release` is NAMESPACE/NAME."""
    live = pair.live
    now = Situation(mode, is_upgrade, pair.comparison.state, converts=bool(pair.crd.service))
    if live is None:
        return now
    owner: Owner = "none" if not live.release else "ours" if live.release == release else "other"
    writers = {(each["manager"], each["operation"]) for each in live.owners("versions")}
    # Helm 4 does not apply server-side to a release that Helm 3 made.
    own = {("helm", "Apply"), *([("helm", "Update")] if is_upgrade else [])}
    return now._replace(
        owner=owner,
        converter=_converter(live, cluster, release),
        drops_stored_version=bool(pair.dropped_versions),
        is_shared=bool(writers - own)
        and (live.crd.body_json != pair.crd.body_json or now.converts),
    )


def _converter(live: Live, cluster: Cluster, release: str) -> Converter:
    if not live.crd.service:
        return "none"
    service = cluster.service(live.crd.service)
    if service is None:
        return "gone"
    return "ours" if release and metadata.release_of(service["metadata"]) == release else "other"
