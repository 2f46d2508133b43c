"""What a release does with one CRD. library/_crd-plan.tpl is the same decision for Helm.

The table in docs/decisions.md holds the two together: a test runs each of its rows through both.
"""

from typing import Literal, NamedTuple

from crdscaffold.cluster.lineage import State

# Who applies the CRDs: the release, its hook Job, whoever applies crds/, or someone else.
Mode = Literal["managed", "job", "static", "external"]
Owner = Literal["none", "ours", "other"]
# Whose Service the cluster's CRD converts through. `gone`: there is no such Service.
Converter = Literal["none", "ours", "other", "gone"]
Outcome = Literal["creates", "upgrades", "leaves", "refuses", "refuses on Helm 3, upgrades on 4"]
Reason = Literal["", "diverged", "conversion", "static conversion", "stored version", "stale"]

TAKE_OWNERSHIP = "--take-ownership"
FORCE_CONFLICTS = "--force-conflicts on Helm 4"
SKIP_CRDS = "--skip-crds on Helm 4"


class Situation(NamedTuple):
    mode: Mode
    is_upgrade: bool
    state: State
    owner: Owner = "none"
    converter: Converter = "none"
    # The chart's CRD has a conversion webhook.
    converts: bool = False
    drops_stored_version: bool = False
    # Something besides Helm 4 wrote the cluster's spec, so that Helm 4 conflicts with it.
    is_shared: bool = False


class Decision(NamedTuple):
    outcome: Outcome
    # Those that Helm needs for it.
    flags: tuple[str, ...] = ()
    # Why it refuses.
    reason: Reason = ""


def decide(now: Situation) -> Decision:
    if now.state == "diverged":
        return Decision("refuses", reason="diverged")
    if now.state != "newer" and now.drops_stored_version:
        return Decision("refuses", reason="stored version")
    if now.mode in ("static", "external"):
        return _without_writing(now)
    if now.state == "absent":
        return Decision("creates")
    is_broken = now.converter == "gone" or (now.converter == "ours" and not now.converts)
    if now.state == "newer" and is_broken and not now.converts:
        return Decision("refuses", reason="conversion")
    outcome: Outcome = "upgrades" if now.state == "older" else "leaves"
    if now.mode == "job":
        return Decision(outcome, _before_the_job(now))
    needs_conversion = is_broken or (
        now.state == "same" and now.converts and now.converter != "other"
    )
    if now.state != "older" and not needs_conversion:
        return Decision("leaves")
    flags = [TAKE_OWNERSHIP] * (now.owner != "ours") + [FORCE_CONFLICTS] * now.is_shared
    return Decision(outcome, tuple(flags))


def _without_writing(now: Situation) -> Decision:
    is_installed = now.mode == "static" and not now.is_upgrade
    if now.mode == "static" and now.converts and now.converter != "other":
        return Decision("refuses", reason="static conversion")
    if now.converter == "ours" and not now.converts:
        return Decision("refuses", reason="conversion")
    if now.state == "absent" and not now.is_upgrade:
        return Decision("creates" if is_installed else "leaves")
    if now.state == "older" and is_installed and not now.is_shared and now.converter == "none":
        return Decision("refuses on Helm 3, upgrades on 4", reason="stale")
    if now.state in ("absent", "older"):
        return Decision("refuses", reason="stale")
    return Decision("leaves", _before_the_job(now) if is_installed else ())


def _before_the_job(now: Situation) -> tuple[str, ...]:
    """Helm 4 applies crds/ on install, over whatever is there, before the chart has a say."""
    is_harmless = now.state != "newer" and now.converter == "none" and not now.is_shared
    return () if now.is_upgrade or is_harmless else (SKIP_CRDS,)
