"""Whether the objects of one release fit together, whatever the source says."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from crdscaffold.importer import places
from crdscaffold.importer.objects import Key, Object, Source
from crdscaffold.importer.switches import HARMLESS_FIELDS
from crdscaffold.manifests import kinds
from crdscaffold.manifests.crd import KIND
from crdscaffold.manifests.metadata import INJECT_CA
from crdscaffold.manifests.reader import dig

# What a value turns off, by the API group that the cluster then need not have.
_APIS = {"certManager.enabled": kinds.CERT_MANAGER, "serviceMonitor.enabled": kinds.MONITORING}
_LIMITS = {"Service": 63, "Job": 63, **kinds.NAME_LIMITS}
_LINKED = {
    *("Certificate", "ClusterIssuer", "ConfigMap", "Deployment", "Issuer", "PersistentVolumeClaim"),
    *("PriorityClass", "Secret", "Service", "ServiceAccount", "StatefulSet"),
    "ValidatingAdmissionPolicy",
    *kinds.ROLES,
}
_HOST = re.compile(r"(?<![-\w])([a-z][-a-z0-9]*)\.([a-z0-9][-a-z0-9]*)\.svc(?![-\w])")


class Link(NamedTuple):
    holder: Object
    key: Key
    # The namespace that the reference itself names. None: its holder's.
    namespace: str | None


def provided(source: Source) -> set[Key]:
    """The objects, and the Secrets that cert-manager makes for them."""
    keys = {source.key(each) for each in source.objects}
    certificates = source.of_kind(kinds.CERT_MANAGER, "Certificate")
    return keys | {
        Key("Secret", each.spec["secretName"], source.away(each.namespace)) for each in certificates
    }


def dangling(source: Source) -> list[Link]:
    keys = provided(source)
    links = (link for each in source.objects for link in _links(source, each))
    return [link for link in links if link.key not in keys and link.key.name != "default"]


def duplicates(objects: list[Object]) -> Iterator[str]:
    counts = Counter((each.group, each.namespace, str(each)) for each in objects)
    return (f"{name} stands twice" for (_, _, name), number in counts.items() if number > 1)


def long_names(source: Source) -> Iterator[str]:
    for each in source.objects:
        if not kinds.is_custom(each.group) and len(each.name) > _LIMITS.get(each.kind, 253):
            yield f"{each} has a name that is too long for its kind"


def idle_selectors(source: Source) -> list[Object]:
    """The Services, policies and workloads that pick no pod."""
    return [each for each in source.objects if each.pod_selector and not source.selected_by(each)]


def without_ca(source: Source) -> list[Object]:
    """The objects that have the API server call one of the Services, with no CA to check it by."""
    lacking = []
    for each in source.objects:
        clients = (
            [hook["clientConfig"] for hook in each.body.get("webhooks", [])]
            if each.kind in kinds.WEBHOOKS
            else []
        )
        clients += (
            [dig(each.spec, "conversion", "webhook", "clientConfig") or {}]
            if each.kind == KIND
            else []
        )
        clients += [each.spec] if each.kind == "APIService" else []
        is_injected = any("inject-ca" in key for key in each.annotations if each.annotations[key])
        for client in clients:
            is_ours = source.get(Key("Service", dig(client, "service", "name")))
            if is_ours and not (
                is_injected or client.get("caBundle") or client.get("insecureSkipTLSVerify")
            ):
                lacking.append(each)
    return list(dict.fromkeys(lacking))


def needing_api(source: Source, turned_off: str) -> list[Object]:
    group = _APIS.get(turned_off)
    return [each for each in source.objects if each.group == group]


def _links(source: Source, holder: Object) -> Iterator[Link]:
    def link(kind: str, name: str, namespace: str | None) -> Link:
        place = None if kind in kinds.CLUSTER_WIDE else source.away(namespace or holder.namespace)
        return Link(holder, Key(kind, name, place), namespace)

    if "/" in (injected := holder.annotations.get(INJECT_CA, "")) and holder.kind != KIND:
        yield link("Certificate", injected.partition("/")[2], injected.partition("/")[0])
    for text, place in places.strings(holder.body, source.key(holder).namespace):
        if place.path[-1] in HARMLESS_FIELDS or place.parent.get("optional") is True:
            continue
        if place.holds == "name" and place.kinds[0] in _LINKED:
            yield link(place.kinds[0], text, place.namespace)
        elif place.holds == "text" and "helm.sh/hook" not in holder.annotations:
            yield from (link("Service", host[1], host[2]) for host in _HOST.finditer(text))
