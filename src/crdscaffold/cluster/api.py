"""A small client for the Kubernetes API, for work that would take thousands of kubectl runs."""

import json
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import NamedTuple, TypeVar

from crdscaffold import tools
from crdscaffold.errors import Error
from crdscaffold.manifests.reader import Data

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
MERGE = "application/merge-patch+json"
TIMEOUT = 60

Found = TypeVar("Found")


class Reply(NamedTuple):
    # 0: there was no answer.
    status: int
    data: Data

    @property
    def is_ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def message(self) -> str:
        return str(self.data.get("message") or f"status {self.status}")


class Api(NamedTuple):
    connect: Callable[[], HTTPConnection]
    token: str = ""

    def call(
        self, method: str, path: str, body: object = None, form: str = "application/json"
    ) -> Reply:
        headers = {"Content-Type": form, "User-Agent": "crdscaffold"}
        headers |= {"Authorization": f"Bearer {self.token}"} if self.token else {}
        try:
            with closing(self.connect()) as connection:
                content = None if body is None else json.dumps(body).encode()
                connection.request(method, path, content, headers)
                response = connection.getresponse()
                text = response.read().decode(errors="replace")
        except (OSError, HTTPException) as problem:
            return Reply(0, {"message": str(problem)})
        data = json.loads(text) if text.startswith("{") else {"message": text.strip()}
        return Reply(response.status, data)

    def must(
        self, method: str, path: str, body: object = None, form: str = "application/json"
    ) -> Data:
        reply = self.call(method, path, body, form)
        if not reply.is_ok:
            raise Error(
                f"{method} {path.partition('?')[0]}: {reply.message}",
                "Check that the cluster is up, and that you have the right to do that.",
            )
        return reply.data

    def get(self, path: str) -> Data | None:
        reply = self.call("GET", path)
        return reply.data if reply.is_ok else None

    def items(self, path: str) -> list[Data]:
        return list((self.get(path) or {}).get("items") or [])

    def collection(self, api_version: str, kind: str, namespace: str) -> str | None:
        """The path of a kind's objects; None if the server does not serve that kind."""
        base = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
        for resource in (self.get(base) or {}).get("resources") or []:
            if resource["kind"] == kind and "/" not in resource["name"]:
                scope = f"/namespaces/{namespace}" if resource["namespaced"] else ""
                return f"{base}{scope}/{resource['name']}"
        return None


class UnixConnection(HTTPConnection):
    def __init__(self, path: Path) -> None:
        super().__init__("localhost", timeout=TIMEOUT)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(TIMEOUT)
        self.sock.connect(str(self._path))


def wait_for(condition: Callable[[], Found], seconds: float) -> Found:
    """The first true result, or the last one."""
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return result


@contextmanager
def through_kubectl(flags: list[str]) -> Iterator[Api]:
    """kubectl knows every way to log in. Only this user can reach its socket."""
    with tempfile.TemporaryDirectory() as scratch:
        path, log = Path(scratch, "api"), Path(scratch, "log")
        command = [tools.require("kubectl"), *flags, "proxy", f"--unix-socket={path}"]
        with tools.background(command, log) as proxy:
            wait_for(lambda: path.exists() or proxy.has_ended, TIMEOUT)
            if not path.exists():
                raise Error(f"kubectl proxy did not start:{proxy.last_words}", "Check KUBECONFIG.")
            api = Api(lambda: UnixConnection(path))
            wait_for(lambda: api.call("GET", "/version").status, 5)
            yield api
