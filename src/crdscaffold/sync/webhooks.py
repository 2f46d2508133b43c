"""The admission webhook configurations in webhook_source, as the entries of files/webhooks.yaml."""

from collections.abc import Iterable
from typing import NamedTuple

from crdscaffold.errors import Error
from crdscaffold.manifests import shapes
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.kinds import WEBHOOKS
from crdscaffold.manifests.metadata import INJECT_CA, name_of
from crdscaffold.manifests.reader import Data, Document
from crdscaffold.sync import rbac


class Configurations(NamedTuple):
    entries: list[Data]
    notes: list[str]


def configurations(documents: list[Document]) -> Configurations:
    entries: dict[tuple[str, str], Data] = {}
    services: dict[str, str] = {}
    for document in documents:
        if document.data["kind"] not in WEBHOOKS:
            continue
        hooks = hooks_of(document)
        entry: Data = rbac.heading(document) | {"webhooks": list(map(unaddressed, hooks))}
        entry.get("annotations", {}).pop(INJECT_CA, None)
        entry = {key: value for key, value in entry.items() if value != {}}
        for service in filter(None, map(service_of, hooks)):
            services.setdefault(str(service.get("name")), document.where)
        if entries.setdefault((entry["kind"], entry["name"]), entry) != entry:
            raise Error(f"{document.where}: a second, different {name_of(document)}", "Remove one.")
    if len(services) > 1:
        raise Error(
            f"{list(services.values())[1]}: webhooks call several Services: {', '.join(services)}",
            "The chart has one. Have it follow a kustomization, which brings the others: "
            "make chart-import",
        )
    others = [d for d in documents if d.data["kind"] not in (*WEBHOOKS, "Service")]
    return Configurations(
        [entries[key] for key in sorted(entries)], list(map(rbac.left_out, others))
    )


def content(entries: list[Data], crds: Iterable[Crd]) -> Data | None:
    """The whole file, with the ports that the chart's Service needs. None if nothing is served."""
    services = [service_of(hook) for entry in entries for hook in entry["webhooks"]]
    services += [crd.service for crd in crds]
    ports = {service.get("port", 443) for service in services if service}
    if not entries and not ports:
        return None
    return {"configurations": entries, "ports": sorted(ports or {443})}


def hooks_of(document: Document) -> list[Data]:
    if document.data["apiVersion"] != "admissionregistration.k8s.io/v1":
        raise Error(
            f"{document.where}: {document.data['apiVersion']} is not served since Kubernetes 1.22",
            "Regenerate it with controller-gen 0.4 or newer.",
        )
    hooks: list[Data] = shapes.checked(document).get("webhooks", [])
    if not all(hook["clientConfig"].keys() & {"service", "url"} for hook in hooks):
        raise Error(
            f"{document.where}: each of its webhooks needs a clientConfig with a service or a url",
            "If this is a kustomize patch, use the folder of its kustomization as the source.",
        )
    return hooks


def service_of(hook: Data) -> Data | None:
    service: Data | None = hook["clientConfig"].get("service")
    return service


def unaddressed(hook: Data) -> Data:
    """Without the Service's name and the CA, which the library takes from the release."""
    service = service_of(hook)
    if service is None:
        return hook
    kept = {key: service[key] for key in ("path", "port") if key in service}
    return hook | {"clientConfig": {"service": kept or {"port": 443}}}
