"""Puts each trial to the checks that are meant for it."""

from collections.abc import Iterator

from crdscaffold.importer import places
from crdscaffold.importer.context import Context
from crdscaffold.importer.mentions import Index
from crdscaffold.importer.objects import Key, Source
from crdscaffold.importer.switches import HARMLESS_FIELDS
from crdscaffold.manifests import kinds
from crdscaffold.manifests.crd import KIND
from crdscaffold.proof import soundness
from crdscaffold.proof.compare import Comparison
from crdscaffold.proof.trials import Rendered


def of(context: Context, renders: list[Rendered]) -> list[str]:
    """A fault that the first trial has too is given once."""
    first, *others = renders
    if first.refusal:
        return [f"the chart does not render: {first.refusal}"]
    checks = _Checks(context, first)
    base = [
        *Comparison(context, first).differences(),
        *checks.unsound(first),
        *checks.renamed(first),
    ]
    findings = list(base)
    known = {_subject(text, first) for text in base}
    for rendered in others:
        trial = rendered.trial
        if rendered.refusal:
            is_by_name = trial.flipped and trial.flipped in rendered.refusal
            texts = [] if is_by_name else [f"the chart does not render: {rendered.refusal}"]
        elif trial.flipped:
            texts = [*checks.unsound(rendered), *checks.turned_off(rendered)]
        else:
            texts = [*checks.unsound(rendered), *checks.left_behind(rendered)]
            texts += Comparison(context, rendered).differences()
        findings += [
            f"{trial.label}, {text}" for text in texts if _subject(text, rendered) not in known
        ]
    return list(dict.fromkeys(findings))


def _subject(finding: str, rendered: Rendered) -> str:
    """What a finding is about, in the source's names."""
    originals = {name: key.name for key, name in rendered.names.items()}
    return " ".join(
        originals.get(word, word) for word in finding.partition(": ")[0].replace(",", "").split()
    )


class _Checks:
    def __init__(self, context: Context, first: Rendered) -> None:
        self._context = context
        self._source = source = context.facts.source
        self._first = first.as_source(source.crds)
        self._first_names = Index(self._first, soundness.provided(self._first))
        # What the source itself leaves to others, and the Secrets that the chart leaves to them.
        self._outside = soundness.dangling(source)
        self._secrets = {each.name for each in source.objects if each.has_secret_data}
        self._idle = {source.key(each) for each in soundness.idle_selectors(source)}

    def unsound(self, rendered: Rendered) -> Iterator[str]:
        release = rendered.as_source(self._source.crds)
        yield from soundness.duplicates(rendered.objects)
        yield from soundness.long_names(release)
        allowed = self._allowed(release)
        for holder, key, _ in soundness.dangling(release):
            is_provided = key.kind in kinds.ROLES and holder.group != kinds.RBAC
            if not (key in allowed or key.name in self._secrets or is_provided):
                yield f"{holder} refers to the {key.kind} {key.name}, which nothing creates there"
        idle = {key._replace(name=rendered.names.get(key, key.name)) for key in self._idle}
        for each in soundness.idle_selectors(release):
            if release.key(each) not in idle:
                yield f"{each} selects no pod"
        for each in [] if rendered.self_managed else soundness.without_ca(release):
            if self._is_the_charts(each.kind, each.name, rendered):
                yield f"{each} has no CA for its Service"

    def renamed(self, first: Rendered) -> Iterator[str]:
        """The release that stands in for the source must be able to take over its objects."""
        for key, name in {} if self._context.identity.has_own_names else first.names.items():
            if name != key.name and self._source.get(key):
                yield f"{key.kind} {key.name} is named {name} in the chart"

    def left_behind(self, rendered: Rendered) -> Iterator[str]:
        """Where one of the source's names, or its namespace, has not followed the release."""
        index = self._context.references.index
        for each in rendered.objects:
            if each.kind == KIND or "helm.sh/hook" in each.annotations:
                continue
            for text, place in places.strings({**each.body, "annotations": each.annotations}):
                for start, end, key in index.find(text, place._replace(namespace=None)):
                    if key is None or rendered.names.get(key, key.name) != key.name:
                        yield f"{each} still mentions {text[start:end]} in {'.'.join(place.path)}"

    def turned_off(self, rendered: Rendered) -> Iterator[str]:
        release = rendered.as_source(self._source.crds)
        if rendered.trial.settings[0].endswith("=false"):
            for each in soundness.needing_api(release, rendered.trial.flipped):
                yield f"{each} still needs the API {each.group}"
        present = soundness.provided(release)
        for each in release.objects:
            for text, place in places.strings(each.body, each.namespace):
                if place.holds != "text" or place.path[-1] in HARMLESS_FIELDS or each.kind == KIND:
                    continue
                for _, _, key in self._first_names.find(text, place):
                    if (
                        key
                        and key not in present
                        and key.kind not in (*kinds.ROLES, *kinds.BINDINGS, KIND)
                    ):
                        yield f"{each} names the {key.kind} {key.name}, which is gone"

    def _allowed(self, release: Source) -> set[Key]:
        """A reference that names its namespace must still name that one. Any other moves along."""
        return {
            key._replace(namespace=release.away(namespace))
            if namespace and key.kind not in kinds.CLUSTER_WIDE
            else key
            for _, key, namespace in self._outside
        }

    def _is_the_charts(self, kind: str, name: str, rendered: Rendered) -> bool:
        """Its CA is the chart's to give: it is one of the chart's webhooks, or had a CA before."""
        serving = self._context.facts.serving
        ours = {self._source.key(each) for each in (serving.configurations if serving else [])}
        lacked = {self._source.key(each) for each in soundness.without_ca(self._source)} - ours
        return Key(kind, name) not in {
            key._replace(name=rendered.names.get(key, key.name)) for key in lacked
        }
