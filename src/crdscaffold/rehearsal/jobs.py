"""Stands in for the kubelet, so that a chart's hook Jobs come to an end."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from crdscaffold import tools
from crdscaffold.cluster.api import MERGE
from crdscaffold.errors import Error
from crdscaffold.manifests.reader import Data
from crdscaffold.rehearsal import pods
from crdscaffold.rehearsal.pods import Pod
from crdscaffold.rehearsal.servers import Server

_SECONDS_TO_RETRY = 2


class Ran(NamedTuple):
    pod: Pod
    # What it said, if it failed.
    failure: str
    # Only its image has the program, so it was taken to succeed.
    is_skipped: bool


def run(server: Server, kubectl: str, job: Data) -> Ran:
    """Runs the containers whose command is kubectl, with the Job's own rights."""
    pod = pods.of_workload("Job", job)
    containers = [*(pod.spec.get("initContainers") or []), *pod.spec["containers"]]
    is_runnable = all(Path(*each.get("command", [])[:1]).name == "kubectl" for each in containers)
    failure = _attempt(server, kubectl, pod, containers) if is_runnable else ""
    # A Job may count on its retries, to wait for an object that is created after it.
    if failure and job["spec"].get("backoffLimit"):
        time.sleep(_SECONDS_TO_RETRY)
        failure = _attempt(server, kubectl, pod, containers)
    _finish(server, job, succeeded=not failure)
    return Ran(pod, failure, is_skipped=not is_runnable)


def _attempt(server: Server, kubectl: str, pod: Pod, containers: list[Data]) -> str:
    try:
        for container in containers:
            with tempfile.TemporaryDirectory() as root:
                process = pods.prepare(server.api, pod, container, Path(root))
                config = server.kubeconfig(pods.token(server.api, pod), pod.namespace)
                env = {"KUBECONFIG": str(config), "KUBECACHEDIR": str(server.folder / "cache")}
                arguments = [*process.command[1:], *process.args]
                tools.run(kubectl, *arguments, env=env, doing=f"run the {pod.title}", remedy="")
    except Error as problem:
        return problem.cause
    return ""


@contextmanager
def kubelet(server: Server, kubectl: str, namespace: str = "") -> Iterator[list[Ran]]:
    """Runs each new Job meanwhile, in that namespace or in any."""
    stop, ran = threading.Event(), []
    path = f"/apis/batch/v1/namespaces/{namespace}/jobs" if namespace else "/apis/batch/v1/jobs"

    def watch() -> None:
        while not stop.wait(0.15):
            for job in server.api.items(path):
                if not job.get("status") and not job["spec"].get("suspend"):
                    ran.append(run(server, kubectl, job))

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield ran
    finally:
        stop.set()
        thread.join()


def _finish(server: Server, job: Data, *, succeeded: bool) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    types = ["SuccessCriteriaMet", "Complete"] if succeeded else ["FailureTarget", "Failed"]
    status = {"startTime": now, **({"completionTime": now, "succeeded": 1} if succeeded else {})}
    path = "/apis/batch/v1/namespaces/{namespace}/jobs/{name}/status".format(**job["metadata"])
    # Kubernetes demands the first condition from 1.31 on, and refused it before.
    for names in (types, types[1:]):
        conditions = [{"type": name, "status": "True"} for name in names]
        patch = {"status": status | {"conditions": conditions}}
        if server.api.call("PATCH", path, patch, MERGE).is_ok:
            return
