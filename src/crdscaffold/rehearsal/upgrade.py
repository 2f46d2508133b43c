"""The upgrade from the last release, as its users will do it, and the way back."""

import time
from collections.abc import Callable

from crdscaffold import tools
from crdscaffold.cluster import survey
from crdscaffold.cluster.api import TIMEOUT
from crdscaffold.console import count
from crdscaffold.manifests import metadata
from crdscaffold.rehearsal import samples, webhooks
from crdscaffold.rehearsal.samples import Created
from crdscaffold.rehearsal.stage import Release, Stage, refusal
from crdscaffold.rehearsal.subject import Subject

# Every refusal by the chart's guards names this annotation.
_GUARDED = metadata.ALLOW
# How long the API server takes to put a new policy or schema into force.
_SECONDS_TO_SETTLE = 1.1


class Upgrade:
    """Each step returns what it found to work."""

    def __init__(
        self,
        stage: Stage,
        release: Release,
        old: Subject,
        new: Subject,
        accepted: Callable[[str, str], bool],
    ) -> None:
        self.stage, self.release, self.old, self.new = stage, release, old, new
        self.accepted = accepted
        self.created: list[Created] = []

    def install_last(self) -> str:
        self.stage.deploy("install", self.release, self.old.chart)
        self.created, refused = samples.create_valid(self.stage.api, self.old.samples)
        self.stage.caveats |= dict.fromkeys(f"left out, since {why}" for why in refused)
        return count(len(self.created), "sample")

    def upgrade(self) -> str:
        self._forward()
        webhooks.require_answers(self.stage)
        return self._unchanged()

    def go_back(self) -> str:
        """Where a policy denies the rollback, this goes on as the manual says."""
        stage, how = self.stage, ""
        result = stage.attempt("rollback", self.release, "1", *self._force)
        if result.code and _GUARDED in result.err:
            self._forward()
            how = ", by `helm upgrade` to the older chart"
            result = stage.attempt("upgrade", self.release, self.old.chart, *self._force)
        if result.code and _GUARDED in result.err:
            self._forward()
            return f"the chart refuses, to protect its newer CRDs; {self._unchanged()}"
        if result.code:
            raise refusal("go back", result)
        stage.settle(self.release)
        return self._unchanged() + how

    def uninstall(self) -> str:
        self._forward()
        self.stage.helm("uninstall", self.release)
        # Nothing converts any more, so only the stored version of each can be read.
        samples.require_present(self.stage.api, self.created)
        return f"{count(len(self.created), 'resource')} kept"

    @property
    def _force(self) -> list[str]:
        return ["--force-conflicts"] if self.stage.is_helm_4 and self._changes_layout else []

    @property
    def _changes_layout(self) -> bool:
        return survey.mode_of(self.old.chart) != survey.mode_of(self.new.chart)

    def _forward(self) -> None:
        if survey.mode_of(self.new.chart) == "static":
            self._apply_crds()
        flags = ["--take-ownership", *self._force] if self._changes_layout else []
        self.stage.deploy("upgrade", self.release, self.new.chart, *flags)

    def _apply_crds(self) -> None:
        """The recipe for crds/, which Helm never upgrades."""
        crds = tools.attempt("helm", "show", "crds", self.new.chart).out
        flags = ("--server-side", "--force-conflicts", "--field-manager=helm", "--filename=-")
        result = tools.attempt(
            self.stage.kubectl, "apply", *flags, f"--request-timeout={TIMEOUT}s", stdin=crds
        )
        if result.code:
            raise refusal("apply the CRDs", result)

    def _unchanged(self) -> str:
        time.sleep(_SECONDS_TO_SETTLE)
        samples.require_unchanged(self.stage.api, self.created, self.accepted)
        return f"{count(len(self.created), 'resource')} unchanged"
