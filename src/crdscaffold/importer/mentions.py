"""Finds where a string names one of the source's objects, or the operator's namespace."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from crdscaffold.importer import places
from crdscaffold.importer.objects import Key, Source
from crdscaffold.importer.places import Place
from crdscaffold.manifests import kinds

# A hyphen may follow where a pattern or a variable goes on, as in the name of a pod.
_WORD = re.compile(r"(?<![-\w])[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?!\w|-(?![.*$[(%{]))")
_LAST_WORD = re.compile(r"[-\w*)]*$")
_QUALIFIER = re.compile(r"(/?)([-\w]*)[-\w.]*/$")
_IMAGE_END = re.compile(r"[-\w./]*[:@]")
_FIRST_WORD = re.compile(r"[-\w]*")
_COMMAND_START = re.compile(r"(^|[\n;|&]|\bexec) *$")
# How far before a name the text may say what kind of thing it is.
_REACH = 60

# Words before a name that tell its kind. Of two, the later one counts, and then the longer.
_HINTS = {
    "serviceaccount": ("ServiceAccount",),
    "account": ("ServiceAccount",),
    "service": ("Service",),
    "svc": ("Service",),
    "host": ("Service",),
    "dns": ("Service",),
    "secret": ("Secret",),
    "configmap": ("ConfigMap",),
    "deploy": ("Deployment",),
    "daemonset": ("DaemonSet",),
    "statefulset": ("StatefulSet",),
    "job": ("Job", "CronJob"),
    "role": ("ClusterRole", "Role"),
    "binding": kinds.BINDINGS,
    "webhookconfig": kinds.WEBHOOKS,
    "injectcafrom": ("Certificate", "Secret"),
    "certificate": ("Certificate",),
    "issuer": ("Issuer", "ClusterIssuer"),
    "priorityclass": ("PriorityClass",),
    "leaderelect": ("Lease",),
    "leasename": ("Lease",),
}
# What kubectl and SPIFFE put before `/name`.
_SHORT_KINDS = {
    "cm": "ConfigMap",
    "deploy": "Deployment",
    "ds": "DaemonSet",
    "sa": "ServiceAccount",
    "sts": "StatefulSet",
    "svc": "Service",
}
_PREFERRED = ("Service", "Secret", "ConfigMap", "ServiceAccount")


class Mention(NamedTuple):
    start: int
    end: int
    # None: the operator's namespace.
    key: Key | None


class _Word(NamedTuple):
    text: str
    # What the field is about, and then the text that leads up to the word.
    context: str
    before: str
    after: str

    @property
    def previous(self) -> str:
        """The word before the one character that leads up to this."""
        return _match(_LAST_WORD.search(self.before[:-1]))

    @property
    def next(self) -> str:
        return _match(_FIRST_WORD.match(self.after[1:]))


class Index:
    """The names that a source gives to things."""

    def __init__(self, source: Source, keys: Iterable[Key]) -> None:
        self._source = source
        self._keys: dict[str, list[Key]] = {}
        for key in keys:
            self._keys.setdefault(key.name, []).append(key)
        # What a pod uses is in its namespace, whether or not the source creates it.
        self._local = {"default", *self._keys} | {
            text
            for workload in filter(source.is_home, source.workloads)
            for text, place in places.strings(workload.pod)
            if place.holds == "name"
        }
        self._labels = {
            f"{key}={value}"
            for each in source.objects
            for key, value in (each.labels | each.pod_labels).items()
        }

    def find(self, text: str, place: Place) -> list[Mention]:
        if place.holds == "name":
            return self._name(text, place)
        if place.holds == "namespace":
            return self._namespaces(text, place)
        if place.holds != "text":
            return []
        # A name with a dot or a colon in it is no single word, but may be all of a value.
        start = text.find("=") + 1 if text.startswith("-") else 0
        if not _WORD.fullmatch(text[start:]) and (key := self._of_kind(text[start:], (), None)):
            return [Mention(start, len(text), key)]
        candidates = (self._mention(match, place) for match in _WORD.finditer(text))
        return [mention for mention in candidates if mention]

    def _name(self, text: str, place: Place) -> list[Mention]:
        if text == self._source.home and {"Namespace", "namespaces"} & set(place.kinds):
            return [Mention(0, len(text), None)]
        if key := self._of_kind(text, place.kinds, place.namespace):
            return [Mention(0, len(text), key)]
        # A rule for services/proxy names a Service as scheme:name:port.
        parts = _WORD.finditer(text) if "services" in place.kinds and ":" in text else ()
        keys = ((part, self._of_kind(part[0], place.kinds, place.namespace)) for part in parts)
        return [Mention(part.start(), part.end(), key) for part, key in keys if key]

    def _namespaces(self, text: str, place: Place) -> list[Mention]:
        """Beside a name, a namespace follows only if the thing of that name does."""
        name = place.parent.get("name") if place.path[-1] == "namespace" else None
        if isinstance(name, str) and name not in self._local:
            return []
        if self._source.is_home_shared and not place.hint.lower().endswith("namespace"):
            return []
        matches = (match for match in _WORD.finditer(text) if match[0] == self._source.home)
        return [Mention(match.start(), match.end(), None) for match in matches]

    def _mention(self, match: re.Match[str], place: Place) -> Mention | None:
        text, start, end = match[0], match.start(), match.end()
        if text != self._source.home and text not in self._keys:
            # A StatefulSet's pod has its name and a number.
            text, _, ordinal = text.rpartition("-")
            key = self._of_kind(text, ("StatefulSet",), place.namespace)
            return Mention(start, start + len(text), key) if key and ordinal.isdigit() else None
        # In a regular expression, the dots of a host are escaped.
        before = match.string[max(0, start - 2 * _REACH) : start].replace("\\.", ".")
        after = match.string[end : end + 2 * _REACH].replace("\\.", ".")
        word = _Word(text, f"{place.hint} {before}"[-_REACH:].lower(), before, after)
        if text == self._source.home and self._is_our_namespace(word):
            return Mention(start, end, None)
        key = self._object(word, place) if text in self._keys else None
        return Mention(start, end, key) if key else None

    def _is_our_namespace(self, word: _Word) -> bool:
        """It qualifies something of the source's, or stands alone as a namespace."""
        if word.before.endswith(".") and word.previous:
            is_any_service = word.previous.endswith(("*", ")"))
            return is_any_service or bool(self._of_kind(word.previous, ("Service",), None))
        if word.before.endswith(("serviceaccount:", "serviceaccounts:")):
            return not (word.after.startswith(":") and word.next) or word.next in self._local
        if word.before.endswith("/"):
            return word.previous in ("ns", "namespace", "namespaces")
        if word.after.startswith("/") and word.next:
            return word.next in self._local and not _IMAGE_END.match(word.after)
        if word.after.startswith(("-", ".")) and word.after[1:2].strip():
            return word.after.startswith(".svc")
        if self._source.is_home_shared:
            return word.context.endswith(("namespace=", "namespace ", "-n "))
        # A namespace such as `awx` is also a word in commands and settings; `awx-system` is not.
        is_announced = "namespace" in word.context or word.before.endswith("-n ")
        return is_announced or word.text.endswith("-system")

    def _object(self, word: _Word, place: Place) -> Key | None:
        if word.before.endswith(f"serviceaccount:{word.previous}:"):
            return self._of_kind(word.text, ("ServiceAccount",), word.previous)
        if word.after.startswith("-"):
            return self._of_kind(word.text, tuple(kinds.POD_TEMPLATES), place.namespace)
        if word.after.startswith(".") and (word.next or word.after.startswith(".$")):
            # A host, unless it is a file or a domain.
            namespace = word.next if word.next not in ("", "svc") else place.namespace
            return self._of_kind(word.text, ("Service",), namespace)
        has_port = word.after.startswith(":") and word.next.isdigit()
        if word.before.endswith(("//", "@", ").")) or has_port:
            return self._of_kind(word.text, ("Service",), place.namespace)
        if word.before.endswith("/"):
            return self._qualified(word, place)
        if self._is_something_else(word):
            return None
        hinted = _hinted(word.context)
        key = self._of_kind(word.text, hinted, place.namespace)
        # The manager makes its Lease by itself, and its role may name that too.
        if "-" in word.text and hinted != ("Lease",):
            return key or self._of_kind(word.text, (), place.namespace)
        # A name with no hyphen could be any word, unless the text says what kind of name it is.
        return key if hinted else None

    def _qualified(self, word: _Word, place: Place) -> Key | None:
        """`kind/name`, `kind.group/name` or `namespace/name`, as opposed to a path or an image."""
        match = _QUALIFIER.search(word.before)
        if match is None or not match[2] or word.after.startswith((":", "@")):
            return None
        qualifier = match[2]
        if match[1] and "/namespaces/" not in word.before and "/ns/" not in word.before:
            return None
        for key in self._keys[word.text]:
            names = (key.kind.lower(), kinds.plural(key.kind))
            if qualifier.lower() in names or _SHORT_KINDS.get(qualifier) == key.kind:
                return self._of_kind(word.text, (key.kind,), place.namespace)
        hinted = _hinted(word.context.removesuffix(f"{qualifier}/"))
        keys = (self._of_kind(word.text, each, qualifier) for each in (hinted, ()))
        return next((key for key in keys if key and key.kind not in kinds.CLUSTER_WIDE), None)

    def _is_something_else(self, word: _Word) -> bool:
        """A domain, a setting's key, an image, a label's value, or a program."""
        label = word.before.replace(",", " ").replace("=", " ").split()[-1:]
        return (
            word.before.endswith((".", "$"))
            or word.after.startswith("=")
            or bool(_IMAGE_END.match(word.after))
            or (word.before.endswith("=") and f"{''.join(label)}={word.text}" in self._labels)
            or (word.after.startswith(" ") and bool(_COMMAND_START.search(word.before)))
            or word.before.endswith("exec ")
        )

    def _of_kind(self, name: str, wanted: tuple[str, ...], namespace: str | None) -> Key | None:
        """With no kind given, any will do."""
        keys = [
            key
            for key in self._keys.get(name, [])
            if key.namespace == self._source.away(namespace) or key.kind in kinds.CLUSTER_WIDE
            if not wanted or {key.kind, kinds.plural(key.kind), "*"} & set(wanted)
        ]
        order = wanted or _PREFERRED
        return min(keys, key=lambda key: (*order, key.kind).index(key.kind), default=None)


def _hinted(context: str) -> tuple[str, ...]:
    """The kinds that the nearest telling word stands for."""
    letters = "".join(filter(str.isalpha, context))
    ends = {
        (letters.rfind(hint) + len(hint), len(hint)): hint for hint in _HINTS if hint in letters
    }
    return _HINTS[ends[max(ends)]] if ends else ()


def _match(match: re.Match[str] | None) -> str:
    return match[0] if match else ""
