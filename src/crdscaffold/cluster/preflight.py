"""What installing or upgrading a chart would do to a cluster's CRDs. Only reads."""

from collections.abc import Iterator

from crdscaffold.cluster import advice, affected, decision, survey
from crdscaffold.cluster.decision import Decision, Situation
from crdscaffold.cluster.kubectl import Cluster, Live
from crdscaffold.cluster.survey import Chart, Pair, Survey
from crdscaffold.compat import report
from crdscaffold.console import paint
from crdscaffold.manifests import metadata

Row = tuple[str, str]

_RELATIONS = {
    "same": "same",
    "older": "the cluster's is older",
    "newer": "the cluster's is newer",
    "diverged": "diverged",
}


def show(chart: Chart, surveyed: Survey, cluster: Cluster, release: str) -> bool:
    """Prints the report; true if something stands in the way. `release` is NAMESPACE/NAME."""
    owners = sorted({pair.live.release for pair in surveyed.pairs if pair.live} - {""})
    # In the directory layout no release owns the CRDs, but one owns the policy.
    release = release or next(
        filter(cluster.has_release, owners or cluster.policy_owners(chart.name)), ""
    )
    is_upgrade = bool(release) and cluster.has_release(release)
    action = "an upgrade" if is_upgrade else "an install"
    print(f"This is for {action} of {release or 'a new release'}, with the chart's default values.")
    is_blocked = False
    for pair in surveyed.pairs:
        now = survey.situation(pair, chart.mode, cluster, release, is_upgrade=is_upgrade)
        decided = decision.decide(now)
        problems = list(_problems(pair, now, decided, chart))
        rows = [*_facts(pair, now), (action, decided.outcome)]
        if decided.reason == "stale":
            rows.append(("first", advice.for_refusal(decided.reason, pair, chart)))
        elif not decided.reason:
            rows.append(("flags", " and ".join(decided.flags) or "none"))
        _print(pair.crd.name, rows + [("problem", text) for text in problems])
        findings = [] if now.state == "newer" else pair.findings
        print(end=affected.changes(findings, pair.live, cluster))
        is_blocked |= bool(problems or report.breaking(findings))
    for live in surveyed.dropped:
        problems = list(_unprotected(live))
        outcome = "deletes it, with its objects" if problems else "leaves"
        rows = [("revision", "not in the chart"), (action, outcome)]
        _print(live.crd.name, rows + [("problem", text) for text in problems])
        is_blocked |= bool(problems)
    if others := [owner for owner in owners if owner != release and cluster.has_release(owner)]:
        print(
            f"\nThe release {', '.join(others)} is in this cluster. Two cluster-wide releases "
            "reconcile the same objects,\nand conversion depends on the first, so give any "
            "further release its own watchNamespaces."
        )
    return is_blocked


def _print(name: str, rows: list[Row]) -> None:
    print(paint(name, "cyan"))
    for label, text in rows:
        print(f"  {label + ':':<13}{text}".replace("\n", "\n" + " " * 15))


def _facts(pair: Pair, now: Situation) -> Iterator[Row]:
    live, ours = pair.live, f"chart {pair.crd.revision or 'none'}"
    if live is None:
        yield "revision", f"not in the cluster, {ours}"
        return
    yield "owner", f"Helm release {live.release}" if live.release else "no Helm release"
    yield "revision", f"cluster {live.crd.revision or 'none'}, {ours} ({_RELATIONS[now.state]})"
    if pair.comparison.lost:
        yield "only live", advice.fields(pair.comparison.lost)
    if pair.comparison.lacked:
        yield "only chart", advice.fields(pair.comparison.lacked)
    yield "stored in", ", ".join(live.stored_versions)
    yield "keep", "yes" if live.annotation(metadata.KEEP) == "keep" else "missing"
    if service := live.crd.service:
        gone = ", which does not exist. Lists in other versions fail, and that stops Argo CD"
        name = f"{service['namespace']}/{service['name']}"
        yield "conversion", f"Service {name}{gone if now.converter == 'gone' else ''}"


def _problems(pair: Pair, now: Situation, decided: Decision, chart: Chart) -> Iterator[str]:
    # A CRD that is merely due for an upgrade is no problem.
    if decided.reason not in ("", "stale"):
        yield advice.for_refusal(decided.reason, pair, chart)
    if not chart.is_guarded and (now.mode, now.state, now.owner) == ("managed", "newer", "ours"):
        lost = advice.fields(pair.comparison.lost)
        yield f"This chart has no guards, so Helm would downgrade it and prune {lost}."
    if pair.live and now.mode != "managed" and now.owner == "ours":
        yield from _unprotected(pair.live)


def _unprotected(live: Live) -> Iterator[str]:
    if live.release and live.annotation(metadata.KEEP) != "keep":
        yield (
            "If it leaves its release, Helm deletes it with all its objects. First run:\n"
            f"  kubectl annotate --overwrite crd {live.crd.name} {metadata.KEEP}=keep"
        )
