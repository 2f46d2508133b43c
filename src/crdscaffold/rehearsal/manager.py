"""Runs the real manager as a process, with what the chart gives its container."""

import json
import re
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from crdscaffold import tools
from crdscaffold.cluster.api import CRDS, wait_for
from crdscaffold.console import count
from crdscaffold.errors import FOUND, Error
from crdscaffold.manifests.reader import Data, Document, dig
from crdscaffold.rehearsal import pods, samples, servers, webhooks
from crdscaffold.rehearsal.pods import Pod
from crdscaffold.rehearsal.stage import Stage

# `go run` may have to compile first.
_SECONDS_TO_START = 600
_SECONDS_TO_WORK = 30
_SECONDS_TO_RECONCILE = 2
_ACCOUNT = "var/run/secrets/kubernetes.io/serviceaccount"
_LISTENER = re.compile(r"(--?[-\w]*addr(?:ess)?=)(?:0\.0\.0\.0|\[::\])?:(\d+)")
_ELECTION = re.compile(r"--?(enable-)?leader-elect(ion)?(=true)?")
# controller-runtime reads its namespace from a fixed path. This puts the account's files there
# for the manager alone, and leaves the rest of /run in view.
_PRIVATE_MOUNT = (
    'mount --rbind /run "$0/run" && mount -t tmpfs none /run && ln -s "$0"/run/* /run/ && '
    'rm -f /run/secrets && ln -s "$0/var/run/secrets" /run/secrets && exec "$@"'
)


class Manager:
    def __init__(self, stage: Stage, pod: Pod, container: Data) -> None:
        self.stage, self.pod, self.container = stage, pod, container
        self.ports: dict[int, int] = {}
        self.elects = False

    @classmethod
    def of_release(cls, stage: Stage) -> "Manager":
        choices = [
            (pod, container)
            for pod in pods.running(stage.api)
            for container in pod.spec["containers"]
        ]
        if not choices:
            raise Error("the chart runs no pod", "Leave out --manager.", FOUND)
        pod, container = max(choices, key=lambda choice: _likeness(*choice))
        return cls(stage, pod, container)

    @contextmanager
    def started(self, command: str, cwd: Path) -> Iterator[None]:
        server, root = self.stage.server, self.stage.server.folder / "manager"
        process = pods.prepare(server.api, self.pod, self.container, root)
        token = pods.token(server.api, self.pod)
        for folder in ("tmp", "run", _ACCOUNT):
            (root / folder).mkdir(parents=True, exist_ok=True)
        (root / _ACCOUNT / "namespace").write_text(self.pod.namespace)
        (root / _ACCOUNT / "token").write_text(token)
        (root / _ACCOUNT / "ca.crt").write_bytes((server.folder / "ca.crt").read_bytes())

        args = [
            _LISTENER.sub(self._on_loopback, word) for word in process.command[1:] + process.args
        ]
        prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", _PRIVATE_MOUNT, str(root)]
        if not tools.available("unshare") or tools.attempt(*prefix, "true").code:
            prefix, args = [], self._without_election(args)
        self.elects = any(map(_ELECTION.fullmatch, args))
        # controller-runtime looks for its certificate under TMPDIR.
        env = process.env | {"TMPDIR": str(root / "tmp")}
        env["KUBECONFIG"] = str(server.kubeconfig(token, self.pod.namespace))
        words = [*prefix, "sh", "-c", f"{command} {shlex.join(args)}"]
        self.stage.processes[self.pod.title] = self.ports
        with tools.background(words, server.folder / "manager.log", cwd=cwd, env=env) as running:
            self.process = running
            yield

    def become_ready(self) -> str:
        probe = self.container.get("readinessProbe") or self.container.get("livenessProbe")
        request = dig(probe, "httpGet")
        if not request or request.get("scheme") == "HTTPS":
            self._await(lambda: bool(self._requests()), _SECONDS_TO_START, "call the API server")
            return "it calls the API server, and has no HTTP probe"
        named = {
            each.get("name"): each["containerPort"] for each in self.container.get("ports", [])
        }
        port = named.get(request["port"], request["port"])
        local, path = self.ports.get(port, port), request.get("path", "/")
        self._await(lambda: _status(local, path) != 0, _SECONDS_TO_START, f"listen on {port}")
        self._await(lambda: 0 < _status(local, path) < 400, _SECONDS_TO_WORK, f"pass {path}")
        return f"{path} passes"

    def win_lease(self) -> str:
        if not self.elects:
            return "it runs without leader election"

        def holds() -> bool:
            leases = self.stage.api.items("/apis/coordination.k8s.io/v1/leases")
            others = [
                each for each in leases if not each["metadata"]["name"].startswith("apiserver-")
            ]
            return any(dig(each, "spec", "holderIdentity") for each in others)

        self._await(holds, _SECONDS_TO_WORK, "win its lease")
        return "it holds its lease"

    def answer(self, documents: list[Document]) -> str:
        def answers() -> bool:
            try:
                webhooks.require_answers(self.stage)
            except Error:
                return False
            return True

        # Its probe may pass a moment before its webhooks are served.
        wait_for(lambda: answers() or self.process.has_ended, _SECONDS_TO_WORK / 3)
        self._require_alive("answer its webhooks")
        hooks, api = webhooks.require_answers(self.stage), self.stage.api
        created = samples.create(api, documents)
        for each in created:
            for version in samples.served_versions(api.must("GET", f"{CRDS}/{each.crd}")):
                if not (reply := api.call("GET", each.path_in(version))).is_ok:
                    cause = f"{each.title} cannot be read as {version}: {reply.message}"
                    raise Error(cause, "Correct the conversion.", FOUND)
        return f"{count(hooks, 'webhook')}, {count(len(created), 'sample')}"

    def be_allowed(self) -> str:
        time.sleep(_SECONDS_TO_RECONCILE)
        self._require_alive("keep running")
        return f"{count(len(self._requests()), 'request')}, and none forbidden"

    def _await(self, condition: Callable[[], bool], seconds: float, goal: str) -> None:
        wait_for(lambda: condition() or self.process.has_ended or self._forbidden(), seconds)
        self._require_alive(goal)
        if not condition():
            raise self._failure(f"did not {goal} within {seconds} seconds")

    def _require_alive(self, goal: str) -> None:
        if forbidden := self._forbidden():
            raise Error(
                f"the ServiceAccount {self.pod.account} is forbidden to {', '.join(forbidden)}",
                "Add a +kubebuilder:rbac marker for that, and run `make chart`.",
                FOUND,
            )
        if self.process.has_ended:
            raise self._failure(f"ended before it could {goal}")

    def _failure(self, what: str) -> Error:
        return Error(
            f"the manager of the {self.pod.title} {what}:{self.process.last_words}",
            "Give it what it asks for in the chart's arguments, variables or volumes.",
            FOUND,
        )

    def _requests(self) -> list[Data]:
        user = f"system:serviceaccount:{self.pod.namespace}:{self.pod.account}"
        log = self.stage.server.folder / "audit.log"
        # The last line may be half written.
        events = map(json.loads, log.read_text().split("\n")[:-1] if log.exists() else [])
        return [e for e in events if e["user"]["username"] == user and "responseStatus" in e]

    def _forbidden(self) -> list[str]:
        refused = [
            event
            for event in self._requests()
            if dig(event, "annotations", "authorization.k8s.io/decision") == "forbid"
        ]
        return sorted({f"{event['verb']} {_resource_of(event)}" for event in refused})

    def _on_loopback(self, flag: re.Match[str]) -> str:
        (self.ports[int(flag[2])],) = servers.free_ports(1)
        return f"{flag[1]}127.0.0.1:{self.ports[int(flag[2])]}"

    def _without_election(self, args: list[str]) -> list[str]:
        """Where the manager cannot learn its namespace, its token takes a lease in its place."""
        rest = [word for word in args if not _ELECTION.fullmatch(word)]
        if rest != args:
            api = self.stage.api._replace(token=pods.token(self.stage.api, self.pod))
            path = f"/apis/coordination.k8s.io/v1/namespaces/{self.pod.namespace}/leases"
            api.call("POST", path, {"metadata": {"name": "rehearsal"}})
            api.call("PUT", f"{path}/rehearsal", api.get(f"{path}/rehearsal") or {})
            caveat = (
                "`unshare` does not work here, so only the manager's right to a lease was tried"
            )
            self.stage.caveats[caveat] = None
        return rest


def _likeness(pod: Pod, container: Data) -> tuple[bool, ...]:
    words = [*(container.get("command") or []), *(container.get("args") or [])]
    is_named = bool(re.search("manager|controller|operator", container["name"]))
    elects = any(map(_ELECTION.fullmatch, words))
    return container["name"] == "manager", elects, is_named, pod.title.startswith("Deployment")


def _resource_of(event: Data) -> str:
    about = event.get("objectRef") or {"resource": event["requestURI"]}
    resource = "/".join(filter(None, [about["resource"], about.get("subresource")]))
    return ".".join(filter(None, [resource, about.get("apiGroup")]))


def _status(port: int, path: str) -> int:
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=5)) as client:
            client.request("GET", path)
            return client.getresponse().status
    except (OSError, HTTPException):
        return 0
