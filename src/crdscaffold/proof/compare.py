"""What the source has and a release lacks. The chart may add to it, as its owner sees fit."""

import json
import re
from collections.abc import Iterator
from typing import Any

from crdscaffold.importer.context import Context
from crdscaffold.importer.images import Image
from crdscaffold.importer.objects import Key, Object
from crdscaffold.manifests import kinds
from crdscaffold.manifests.crd import KIND, Crd, is_placeholder_ca
from crdscaffold.manifests.metadata import ARGO_OPTIONS, GENERATOR, INJECT_CA
from crdscaffold.manifests.reader import Data
from crdscaffold.proof import trials
from crdscaffold.proof.trials import Rendered

_WORDS = re.compile(r"([a-z0-9](?:[-a-z0-9]*[a-z0-9])?)")
# Where the source leaves one of these out, something else is in charge of it.
_LEFT_TO_OTHERS = ("replicas", "terminationGracePeriodSeconds")


class Comparison:
    def __init__(self, context: Context, rendered: Rendered) -> None:
        self._context = context
        self._rendered = rendered
        source = context.facts.source
        self._renamed = {(source.home, rendered.namespace)}
        for key, name in rendered.names.items():
            self._renamed.add((key.name, name))
            self._renamed.update(zip(_WORDS.split(key.name), _WORDS.split(name), strict=False))
        # A label that the chart's selector overrules is renamed wherever a selector has it.
        manager = context.facts.manager
        name = rendered.names[source.key(manager)]
        ours = next(
            (each.pod_labels for each in rendered.objects if str(each) == f"Deployment {name}"), {}
        )
        for label in context.identity.overruled_labels:
            if label in manager.pod_labels and label in ours:
                self._renamed.add((manager.pod_labels[label], ours[label]))

    def differences(self) -> Iterator[str]:
        source = self._context.facts.source
        ours = self._rendered.as_source(source.crds)
        for theirs in source.objects:
            key = source.key(theirs)
            match = ours.get(Key(key.kind, self._rendered.names.get(key, key.name), key.namespace))
            if match is None and not theirs.has_secret_data:
                yield f"{theirs} is missing"
            elif match and not theirs.has_secret_data:
                missing = self._missing(self._expected(theirs), _fields(match), "")
                yield from (f"{theirs} {text}" for text in missing)
        crds = {each.name: each for each in self._rendered.objects if each.kind == KIND}
        for name, crd in trials.sample(source.crds).items():
            missing = (
                self._missing(_crd_fields(crd), _fields(crds[name]), "")
                if name in crds
                else iter(["is missing"])
            )
            yield from (f"{KIND} {name} {text}" for text in missing)

    def _expected(self, member: Object) -> Data:
        facts, fields = self._context.facts, _fields(member)
        fields["metadata"]["annotations"].pop(GENERATOR, None)
        if self._rendered.trial.label:
            fields["metadata"]["labels"].pop("app.kubernetes.io/name", None)
        if member is facts.manager and self._context.identity.selector != member.spec.get(
            "selector"
        ):
            fields["spec"] = {k: v for k, v in member.spec.items() if k != "selector"}
        if member.kind in kinds.BINDINGS:
            # The only groups that these can have are their defaults.
            fields["roleRef"] = fields["roleRef"] | {"apiGroup": None}
            fields["subjects"] = [each | {"apiGroup": None} for each in fields.get("subjects", [])]
        return fields

    def _missing(self, theirs: Any, ours: Any, path: str) -> Iterator[str]:
        # An empty field is one that is left out, but an empty label is there.
        empty: tuple[object, ...] = ({}, []) if "abels." in path else ({}, [], "")
        if theirs == ours or theirs is None or (ours is None and theirs in empty):
            return
        if isinstance(theirs, dict) and isinstance(ours, dict | None):
            yield from self._missing_fields(theirs, ours or {}, path)
        elif isinstance(theirs, list) and isinstance(ours, list | None):
            yield from self._missing_items(theirs, ours or [], path)
        elif not (
            isinstance(theirs, str) and isinstance(ours, str) and self._is_same(theirs, ours, path)
        ):
            yield f"{path}: the source has {_brief(theirs)}, the chart {_brief(ours)}"

    def _missing_fields(self, theirs: Data, ours: Data, path: str) -> Iterator[str]:
        is_pod_labels = path.endswith(("template.metadata.labels", "elector", "matchLabels"))
        for field, value in theirs.items():
            is_overruled = is_pod_labels and field in self._context.identity.overruled_labels
            if not (is_overruled or (field == "caBundle" and is_placeholder_ca(value))):
                yield from self._missing(value, ours.get(field), f"{path}.{field}")
        for field in _LEFT_TO_OTHERS:
            if field in ours and field not in theirs and path.endswith(".spec"):
                value = _brief(ours[field])
                yield f"{path}.{field}: the source leaves it out, the chart has {value}"

    def _missing_items(self, theirs: list[Any], ours: list[Any], path: str) -> Iterator[str]:
        """Each item is compared with the chart's that is most like it."""
        exact = {json.dumps(item, sort_keys=True): number for number, item in enumerate(ours)}
        positions = []
        for number, item in enumerate(theirs):
            if (position := exact.get(json.dumps(item, sort_keys=True))) is not None:
                positions.append(position)
                continue
            name = item.get("name") if isinstance(item, dict) else None
            label = f"{path}[{name if isinstance(name, str) else number}]"
            alike = {
                position: list(self._missing(item, other, label))
                for position, other in enumerate(ours)
                if self._is_alike(item, other)
            }
            if alike:
                positions.append(min(alike, key=lambda position: len(alike[position])))
                yield from alike[positions[-1]]
            else:
                yield f"lacks {label if isinstance(item, dict) else f'{_brief(item)} in {path}'}"
        is_ordered = path.endswith((".env", ".initContainers"))
        if is_ordered and positions != sorted(positions) and len(set(positions)) == len(positions):
            yield f"{path}: the order differs"

    def _is_alike(self, theirs: Any, ours: Any) -> bool:
        if isinstance(theirs, dict) and isinstance(ours, dict):
            return not any(self._missing(theirs.get("name"), ours.get("name"), ""))
        if isinstance(theirs, str) and isinstance(ours, str) and theirs.startswith("-"):
            return theirs.partition("=")[0] == ours.partition("=")[0]
        return not any(self._missing(theirs, ours, ""))

    def _is_same(self, theirs: str, ours: str, path: str) -> bool:
        """But for the names, the namespace and the image that this release has instead."""
        image = self._context.facts.container["image"]
        if theirs.endswith(image) and ours == theirs.removesuffix(image) + self._rendered.image:
            return True
        if path.endswith(".commonName") and len(ours) == 64:
            return True
        if path.endswith(".image"):
            return Image.of(theirs) == Image.of(ours)
        if path.endswith(ARGO_OPTIONS):
            return set(theirs.replace(" ", "").split(",")) <= set(ours.split(","))
        old, new = _WORDS.split(theirs), _WORDS.split(ours)
        return (theirs, ours) in self._renamed or (
            len(old) == len(new) and all(map(self._is_same_word, old, new))
        )

    def _is_same_word(self, old: str, new: str) -> bool:
        (old_set, _, old_pod), (new_set, _, new_pod) = old.rpartition("-"), new.rpartition("-")
        is_same_pod = (
            old_pod == new_pod and old_pod.isdigit() and (old_set, new_set) in self._renamed
        )
        return old == new or (old, new) in self._renamed or is_same_pod


def _fields(member: Object) -> Data:
    metadata = {
        "labels": dict(member.labels),
        "annotations": dict(member.annotations),
        "finalizers": member.finalizers,
    }
    return {"apiVersion": member.api_version, "metadata": metadata, **member.body}


def _crd_fields(crd: Crd) -> Data:
    """With no webhook to trust, the directory layout leaves out the CA's annotation."""
    annotations = {k: v for k, v in crd.annotations.items() if crd.service or k != INJECT_CA}
    return {
        "metadata": {"labels": crd.labels, "annotations": annotations},
        "spec": {"conversion": crd.conversion},
    }


def _brief(value: Any) -> str:
    return "nothing" if value is None else json.dumps(value, ensure_ascii=False)[:200]
