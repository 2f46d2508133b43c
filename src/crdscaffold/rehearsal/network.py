"""Stands in for the cluster's network.

The API server sends every call that it makes to this proxy, so none leaves the machine. A call to
a Service goes to the manager's process or to a stand-in, as the Service's ports and selector say.
"""

import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from typing import Any, NamedTuple

from crdscaffold.cluster.api import Api
from crdscaffold.errors import FOUND, Error
from crdscaffold.manifests.reader import Data
from crdscaffold.manifests.writer import to_json
from crdscaffold.rehearsal import pods, standin
from crdscaffold.rehearsal.pods import Pod


class Endpoint(NamedTuple):
    # The Service's, which the certificate must be for.
    host: str
    pod: Pod
    port: int


# What answers at an endpoint: a port of this machine, or the stand-in with that certificate.
Router = Callable[[Endpoint], int | ssl.SSLContext]


def api_server_flags(folder: Path) -> dict[str, Path]:
    connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": _at(folder)}}}
    settings = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [
            {"name": name, "connection": connection} for name in ("cluster", "controlplane")
        ],
    }
    (folder / "egress.json").write_text(to_json(settings))
    return {"egress-selector-config-file": folder / "egress.json"}


def endpoint(api: Api, service: Data, port: int) -> Endpoint:
    about, spec = service["metadata"], service["spec"]
    title = f"the Service {about['namespace']}/{about['name']}"
    targets = [each["targetPort"] for each in spec.get("ports") or [] if each["port"] == port]
    if not targets:
        raise Error(f"{title} has no port {port}", "Correct the port on one side.", FOUND)
    for pod in pods.running(api):
        selector = spec.get("selector") or {"": ""}
        if pod.namespace == about["namespace"] and selector.items() <= pod.labels.items():
            ports = [each for inner in pod.spec["containers"] for each in inner.get("ports") or []]
            named = {each.get("name"): each["containerPort"] for each in ports}
            if isinstance(target := named.get(targets[0], targets[0]), int):
                return Endpoint(f"{about['name']}.{about['namespace']}.svc", pod, target)
    raise Error(
        f"{title} leads to no pod with the port {targets[0]}",
        "Correct its selector or its targetPort.",
        FOUND,
    )


@contextmanager
def connection(folder: Path, address: str) -> Iterator[socket.socket]:
    """A connection to IP:PORT, as the API server would make it."""
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(10)
        client.connect(_at(folder))
        client.sendall(f"CONNECT {address} HTTP/1.1\r\n\r\n".encode())
        if b" 200 " not in (answer := client.recv(4096)):
            raise ConnectionError(answer.decode().splitlines()[0].partition(" 502 ")[2])
        yield client


@contextmanager
def serving(folder: Path, api: Api, route: Router) -> Iterator[None]:
    def destination(address: str) -> int | ssl.SSLContext:
        host, _, port = address.rpartition(":")
        for service in api.items("/api/v1/services"):
            if service["spec"].get("clusterIP") == host:
                return route(endpoint(api, service, int(port)))
        raise Error(f"{address} is outside the cluster", "")

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self) -> None:
            try:
                target = destination(self.path)
                upstream = isinstance(target, int) and socket.create_connection(
                    ("127.0.0.1", target)
                )
            except (Error, OSError) as problem:
                reason = problem.cause if isinstance(problem, Error) else "nothing listens there"
                self.wfile.write(f"HTTP/1.1 502 {reason}\r\nContent-Length: 0\r\n\r\n".encode())
                return
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with suppress(OSError):
                if upstream:
                    _relay(self.connection, upstream)
                elif isinstance(target, ssl.SSLContext):
                    with target.wrap_socket(self.connection, server_side=True) as secured:
                        standin.Webhook(secured, ("", 0), self.server)

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingUnixStreamServer(_at(folder), Proxy) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _relay(one: socket.socket, other: socket.socket) -> None:
    with other:
        while True:
            source = select.select([one, other], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            (other if source is one else one).sendall(data)


def _at(folder: Path) -> str:
    return str(folder / "network")
