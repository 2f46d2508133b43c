"""Where the manager serves metrics, judged by what refers to a port and never by a name."""

from collections.abc import Iterator
from typing import NamedTuple

from crdscaffold.importer import flags
from crdscaffold.importer.objects import Object, Source
from crdscaffold.manifests import kinds
from crdscaffold.manifests.reader import Data, dig

FLAG = "metrics(-bind|-listen)?-(addr|address|port)"
# kubebuilder's port for metrics over HTTPS, and controller-runtime's default.
_SECURE_PORT, _DEFAULT_PORT = 8443, 8080


class Metrics(NamedTuple):
    service: Object | None
    # The entry in that Service's ports.
    service_port: Data
    # The pod's port. None: the source does not say.
    port: int | None
    is_secure: bool
    guess: str


class _Clue(NamedTuple):
    port: int | None
    why: str
    # None: this clue does not say.
    is_secure: bool | None = None


def find(source: Source, manager: Object, container: Data, taken: Object | None) -> Metrics:
    """`taken` is the webhook's Service, which cannot go when metrics are turned off."""
    services = [
        service
        for service in source.of_kind("", "Service")
        if service is not taken and manager in source.selected_by(service)
    ]
    for clue in _clues(source, manager, container, services):
        for service in services if clue.port else []:
            for entry in service.spec.get("ports", []):
                if flags.target_of(entry, manager) == clue.port:
                    is_secure = _is_secure(clue, container, entry)
                    guess = f"the {service} serves the metrics, since {clue.why}"
                    return Metrics(service, entry, clue.port, is_secure, guess)
    port = flags.port_in(flags.value(container, FLAG))
    is_secure = _is_secure(_Clue(port or _SECURE_PORT, ""), container, {})
    return Metrics(None, {}, port, is_secure, "no Service leads to the manager's metrics")


def is_proxy(container: Data) -> bool:
    program = container["image"].rpartition("/")[2]
    return "proxy" in program or flags.value(container, "upstream") is not None


def _clues(
    source: Source, manager: Object, container: Data, services: list[Object]
) -> Iterator[_Clue]:
    """The pod's ports that may serve metrics, with the surest first."""
    address = flags.value(container, FLAG)
    own = _DEFAULT_PORT if address is None else flags.port_in(address)
    for sidecar in manager.pod["containers"]:
        upstream = flags.port_in(flags.value(sidecar, "upstream"))
        if sidecar is not container and is_proxy(sidecar) and upstream in (own, None):
            listening = flags.port_in(flags.value(sidecar, "secure-listen-address"))
            declared = [port["containerPort"] for port in sidecar.get("ports", [])]
            if upstream or declared == [_SECURE_PORT]:
                why = f"it leads to their proxy, {sidecar['name']}"
                yield _Clue(listening or next(iter(declared), None), why, is_secure=True)
    if address is not None:
        yield _Clue(own, "it leads to the port in the manager's flag")
    for monitor in source.of_kind(kinds.MONITORING, "ServiceMonitor"):
        for service in source.monitored_by(monitor):
            for endpoint in monitor.spec.get("endpoints", []) if service in services else []:
                port = scraped_port(endpoint, service, manager)
                yield _Clue(port, f"the {monitor} scrapes it", endpoint.get("scheme") == "https")
    for marks in (
        dig(manager.template, "metadata", "annotations"),
        *(s.annotations for s in services),
    ):
        yield _Clue(
            flags.port_in(dig(marks, "prometheus.io/port")), "prometheus.io/port names its port"
        )
    if address is None:
        yield _Clue(own, "it leads to controller-runtime's default port")


def scraped_port(endpoint: Data, service: Object, manager: Object) -> int | None:
    """The pod's port that an endpoint of a ServiceMonitor ends at."""
    for entry in service.spec.get("ports", []):
        if "port" in endpoint and entry.get("name") == endpoint["port"]:
            return flags.target_of(entry, manager)
    return flags.pod_port(manager, endpoint.get("targetPort"))


def _is_secure(clue: _Clue, container: Data, entry: Data) -> bool:
    if clue.is_secure is not None:
        return clue.is_secure
    if (said := flags.value(container, "metrics-secure")) is not None:
        return said != "false"
    return clue.port == _SECURE_PORT or "https" in (entry.get("name"), entry.get("appProtocol"))
