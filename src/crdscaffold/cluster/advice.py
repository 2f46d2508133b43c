"""Why a CRD must not be written, with the way out."""

from crdscaffold.cluster import lineage
from crdscaffold.cluster.decision import Reason
from crdscaffold.cluster.survey import Chart, Pair

_LISTED = 10


def fields(paths: tuple[str, ...]) -> str:
    more = f" and {len(paths) - _LISTED} more" if len(paths) > _LISTED else ""
    return (", ".join(paths[:_LISTED]) or "no field") + more


def downgrade(pair: Pair) -> str:
    assert pair.live
    state, lost, _ = pair.comparison
    relation = "newer than" if state == "newer" else "from another branch than"
    return (
        f"The cluster's CRD is {relation} the chart's, and replacing it prunes {fields(lost)}. "
        f"To allow that once:\n  {lineage.command_to_allow(pair.crd, pair.live)}"
    )


def stored_version(pair: Pair) -> str:
    """The server-side apply of an object fails while its managedFields name a dropped version."""
    crd, plural = pair.crd, pair.crd.name.partition(".")[0]
    return (
        f"The chart drops {', '.join(pair.dropped_versions)}, in which objects may be stored. "
        f"First run a release that has both versions and stores {crd.storage}. Then run "
        f"`crdscaffold migrate {crd.name}`, or:\n"
        f"  kubectl get {plural}.{crd.storage}.{crd.group} --all-namespaces -o json "
        f"""--show-managed-fields | sed '/"apiVersion"/{{N;/"fieldsType"/s#/[^/"]*"#/"""
        f"""{crd.storage}"#;}}' | kubectl replace -f - && """
        f"kubectl patch crd {crd.name} --subresource=status --type=merge "
        f"""-p '{{"status":{{"storedVersions":["{crd.storage}"]}}}}'"""
    )


def for_refusal(reason: Reason, pair: Pair, chart: Chart) -> str:
    if reason == "diverged":
        return downgrade(pair)
    if reason == "stored version":
        return stored_version(pair)
    if reason == "conversion" and pair.comparison.state == "newer":
        return f"With this chart nothing would serve its conversion webhook. {downgrade(pair)}"
    values = (
        "crds.install=true,crds.static=false"
        if chart.has_subchart
        else "crds.upgradeJob.enabled=true"
    )
    # Only a release knows the Service and CA of a conversion that the cluster does not have yet.
    if reason == "stale" and (not pair.crd.service or (pair.live and pair.live.crd.service)):
        to_manage = f", or add --set {values}" if chart.is_guarded else ""
        return f"The release does not apply it. Run `crdscaffold apply` first{to_manage}."
    return f"Its conversion must follow the release. Add --set {values}."
