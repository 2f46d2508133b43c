"""The throwaway cluster with its stand-ins, and Helm's actions on it."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from crdscaffold import tools
from crdscaffold.cluster.api import CRDS, TIMEOUT, Api, wait_for
from crdscaffold.errors import FOUND, Error
from crdscaffold.manifests import crd, kinds, reader, sources
from crdscaffold.manifests.reader import Data, dig
from crdscaffold.manifests.writer import to_json
from crdscaffold.rehearsal import jobs, network, servers
from crdscaffold.rehearsal.certificates import Authority
from crdscaffold.rehearsal.network import Endpoint
from crdscaffold.rehearsal.servers import Programs, Server

_STAND_IN = "crdscaffold/stand-in"
_ADMISSION = "/apis/admissionregistration.k8s.io"
# Each of these would lead Helm or kubectl to another cluster, or to another store of releases.
_ELSEWHERE = ("HELM_KUBE", "HELM_DRIVER", "HELM_NAMESPACE", "KUBERNETES_")
_REMEDIES = {
    "immutable": "Kubernetes refuses that change in an upgrade. Restore the field as the last "
    "release had it, or give the object a new name.",
    "cannot change roleRef": "Restore the roleRef, or give the binding a new name.",
    "stored": "Keep that version in the CRD for one more release, in which another is stored. "
    "Your users can then run `crdscaffold migrate`.",
}


class Release(NamedTuple):
    name: str
    namespace: str


class Stage:
    def __init__(self, server: Server, kubectl: str) -> None:
        self.server, self.api, self.kubectl = server, server.api, kubectl
        self.authority = Authority(server.api)
        # For a workload that runs as a process, the local port of each of its ports that moved.
        self.processes: dict[str, dict[int, int]] = {}
        # What a reader of the result should know was not real.
        self.caveats: dict[str, None] = {}
        self.is_helm_4 = not tools.attempt("helm", "version", "--short").text.startswith("v3.")

    def route(self, endpoint: Endpoint) -> int | ssl.SSLContext:
        if endpoint.pod.title in self.processes:
            return self.processes[endpoint.pod.title].get(endpoint.port, endpoint.port)
        return self.authority.for_stand_in(endpoint)

    def attempt(self, verb: str, release: Release, *args: str | Path) -> tools.Result:
        with jobs.kubelet(self.server, self.kubectl) as ran:
            flags = (f"--namespace={release.namespace}", f"--timeout={TIMEOUT}s")
            result = tools.attempt("helm", verb, release.name, *args, *flags)
        for job in ran:
            if job.is_skipped:
                self.caveats[f"the {job.pod.title} needs its image, so it was not run"] = None
        said = [line for line in result.err.splitlines() if not line.startswith(("level=", "W"))]
        return result._replace(err="\n".join([*said, *filter(None, (j.failure for j in ran))]))

    def helm(self, verb: str, release: Release, *args: str | Path) -> None:
        result = self.attempt(verb, release, *args)
        if result.code and verb in ("install", "upgrade") and self._stand_in_for_apis(args):
            result = self.attempt(verb, release, *args)
        if result.code:
            raise refusal(verb, result)

    def deploy(self, verb: str, release: Release, *args: str | Path, is_real: bool = False) -> None:
        """With `is_real`, a manager that makes its own certificate is left to do so."""
        self.helm(verb, release, *args, *(["--create-namespace"] if verb == "install" else []))
        self.settle(release, is_real=is_real)

    def settle(self, release: Release, *, is_real: bool = False) -> None:
        may_inject = any(map(_may_write_webhooks, self.objects(release)))
        self.authority.issue_and_inject(for_manager=may_inject and not is_real)

    def objects(self, release: Release) -> list[Data]:
        """Those of the release and of its hooks, but no CRD."""
        flags = (release.name, f"--namespace={release.namespace}")
        texts = (tools.attempt("helm", "get", part, *flags).out for part in ("manifest", "hooks"))
        return objects_in(b"\n---\n".join(texts))

    def wipe(self, release: Release) -> None:
        """Leaves the cluster as if the release had never been there."""
        objects = self.objects(release)
        for kind in ("validating", "mutating"):
            for version in ("v1", "v1beta1"):
                for plural in ("admissionpolicybindings", "admissionpolicies"):
                    self.api.call("DELETE", f"{_ADMISSION}/{version}/{kind}{plural}")
            self.api.call("DELETE", f"{_ADMISSION}/v1/{kind}webhookconfigurations")
        for each in objects:
            namespace = dig(each, "metadata", "namespace") or release.namespace
            if path := self.api.collection(each["apiVersion"], each["kind"], namespace):
                _remove(self.api, f"{path}/{each['metadata']['name']}")
        secrets = f"/api/v1/namespaces/{release.namespace}/secrets"
        self.api.call("DELETE", secrets)
        self.authority.self_managed.clear()
        # A policy that forbids this stays in force for a moment.
        theirs = f"{CRDS}?labelSelector=!{_STAND_IN}"
        wait_for(lambda: self.api.call("DELETE", theirs).is_ok, TIMEOUT)
        wait_for(lambda: not self.api.items(theirs), TIMEOUT)

    def _stand_in_for_apis(self, args: tuple[str | Path, ...]) -> bool:
        """Whether the chart needs other projects' kinds, which the cluster has from now on."""
        values = [arg for arg in args if str(arg).startswith("--values")]
        rendered = tools.attempt("helm", "template", args[0], *values, "--include-crds").out
        served = {group["name"] for group in self.api.must("GET", "/apis")["groups"]}
        needed = {
            (each["apiVersion"], each["kind"])
            for each in objects_in(rendered)
            if "." in (group := kinds.group_of(each["apiVersion"]))
            and (group not in served or kinds.is_custom(group))
            and f"{kinds.plural(each['kind'])}.{group}".encode() not in rendered.split()
            and not self.api.collection(each["apiVersion"], each["kind"], "")
        }
        for api_version, kind in sorted(needed):
            self.api.must("POST", CRDS, _any_crd(api_version, kind))
            self.caveats[f"the chart needs {api_version}, so a stand-in served that"] = None
        wait_for(lambda: all(self.api.collection(*each, "") for each in needed), TIMEOUT)
        return bool(needed)


def refusal(verb: str, result: tools.Result) -> Error:
    remedies = (text for word, text in _REMEDIES.items() if word in result.err)
    problem = tools.failure(verb, result, next(remedies, "Correct the chart or those values."))
    return Error(problem.cause, problem.remedy, FOUND)


@contextmanager
def opened(folder: Path, programs: Programs) -> Iterator[Stage]:
    """From here on, nothing that this process starts knows of any other cluster."""
    only_refusals = {"level": "Metadata", "userGroups": ["system:serviceaccounts"]}
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [only_refusals]}
    (folder / "audit.json").write_text(to_json(policy))
    flags = {"audit-policy-file": folder / "audit.json", "audit-log-path": folder / "audit.log"}
    with servers.started(folder, programs, flags | network.api_server_flags(folder)) as server:
        for name in [name for name in os.environ if name.startswith(_ELSEWHERE)]:
            del os.environ[name]
        os.environ.update(KUBECONFIG=str(server.kubeconfig()), KUBECACHEDIR=str(folder / "cache"))
        stage = Stage(server, programs.kubectl)
        with network.serving(folder, server.api, stage.route):
            yield stage


def objects_in(rendered: bytes) -> list[Data]:
    """Parsing the CRDs would take most of the time."""
    marker = f"\nkind: {crd.KIND}".encode()
    rest = b"\n---\n".join(text for text in rendered.split(b"\n---\n") if marker not in text)
    parsed = reader.parse(reader.decode(rest, "the rendered chart"), last_key_wins=True)
    return [each.data for document in parsed for each in sources.objects(document)]


def _may_write_webhooks(role: Data) -> bool:
    return role["kind"] == "ClusterRole" and any(
        {"*", "update", "patch"} & set(rule.get("verbs") or [])
        and {"*", *map(kinds.plural, kinds.WEBHOOKS)} & set(rule.get("resources") or [])
        and {"*", "admissionregistration.k8s.io"} & set(rule.get("apiGroups") or [])
        for rule in role.get("rules") or []
    )


def _remove(api: Api, path: str) -> None:
    """No controller is there to finish a deletion."""
    left = api.call("DELETE", path).data
    if left.get("kind") == "Namespace":
        api.call("PUT", f"{path}/finalize", left | {"spec": {}})
    elif dig(left, "metadata", "finalizers"):
        api.call("PUT", path, left | {"metadata": left["metadata"] | {"finalizers": []}})


def _any_crd(api_version: str, kind: str) -> Data:
    group, _, version = api_version.partition("/")
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True}
    return {
        "metadata": {
            "name": f"{kinds.plural(kind)}.{group}",
            "labels": {_STAND_IN: "true"},
            "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"},
        },
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": kinds.plural(kind)},
            "scope": "Cluster" if kind in kinds.CLUSTER_WIDE else "Namespaced",
            "versions": [served | {"schema": {"openAPIV3Schema": anything}}],
        },
    }
