"""Turns a pod's container into a process of this machine, as far as that goes."""

import base64
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from crdscaffold.cluster.api import Api
from crdscaffold.errors import FOUND, Error
from crdscaffold.manifests.reader import Data, dig


class Pod(NamedTuple):
    # The workload's kind and name.
    title: str
    namespace: str
    labels: dict[str, str]
    spec: Data

    @property
    def account(self) -> str:
        return str(self.spec.get("serviceAccountName") or "default")


class Process(NamedTuple):
    # The container's command and then its arguments. The image's own command is unknown.
    command: list[str]
    args: list[str]
    env: dict[str, str]


def of_workload(kind: str, workload: Data) -> Pod:
    about, spec = workload["metadata"], workload["spec"]
    template = dig(spec, "jobTemplate", "spec", "template") or spec["template"]
    # A StatefulSet's controller adds these volumes.
    claims = [
        {"name": each["metadata"]["name"], "emptyDir": {}}
        for each in spec.get("volumeClaimTemplates") or []
    ]
    pod = template["spec"] | {"volumes": [*(template["spec"].get("volumes") or []), *claims]}
    labels = dig(template, "metadata", "labels") or {}
    return Pod(f"{kind} {about['name']}", about.get("namespace", ""), labels, pod)


def running(api: Api) -> list[Pod]:
    """Those that would run for as long as the release is there."""
    return [
        of_workload(kind, workload)
        for kind in ("Deployment", "StatefulSet", "DaemonSet")
        for workload in api.items(f"/apis/apps/v1/{kind.lower()}s")
    ]


def token(api: Api, pod: Pod) -> str:
    path = f"/api/v1/namespaces/{pod.namespace}/serviceaccounts"
    if pod.account == "default":
        api.call("POST", path, {"metadata": {"name": "default"}})
    reply = api.call("POST", f"{path}/{pod.account}/token", {"spec": {}})
    if not reply.is_ok:
        raise _never_starts(pod, f"the ServiceAccount {pod.account}")
    return str(reply.data["status"]["token"])


def contents(api: Api, namespace: str, kind: str, name: str) -> dict[str, bytes] | None:
    """What a `secret` or a `configMap` holds."""
    holder = api.get(f"/api/v1/namespaces/{namespace}/{kind.lower()}s/{name}")
    if holder is None:
        return None
    plain, encoded = holder.get("data"), holder.get("binaryData")
    if kind == "secret":
        plain, encoded = None, plain
    return {key: text.encode() for key, text in (plain or {}).items()} | {
        key: base64.b64decode(text) for key, text in (encoded or {}).items()
    }


def mounted(pod: Pod, container: Data) -> Iterator[tuple[Data, str, Data]]:
    """Each mount that has a `secret` or a `configMap` behind it, with that word and reference."""
    volumes = {volume["name"]: volume for volume in pod.spec["volumes"]}
    for mount in container.get("volumeMounts") or []:
        volume = volumes.get(mount["name"], {})
        for source in dig(volume, "projected", "sources") or [volume]:
            for kind in source.keys() & {"secret", "configMap"}:
                yield mount, kind, {"name": source[kind].get("secretName"), **source[kind]}


def prepare(api: Api, pod: Pod, container: Data, root: Path) -> Process:
    """Writes its volumes under `root`, and points its arguments and variables there."""
    places = [mount["mountPath"].rstrip("/") for mount in container.get("volumeMounts") or []]
    for mount, kind, reference in mounted(pod, container):
        files = _required(api, pod, kind, reference)
        paths = {item["key"]: item["path"] for item in reference.get("items") or []}
        for key in files.keys() & (paths or files).keys():
            name, chosen = paths.get(key, key), mount.get("subPath")
            if chosen in (None, name):
                path = root / mount["mountPath"].lstrip("/") / ("" if chosen else name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(files[key])
    for place in places:
        if not (root / place.lstrip("/")).exists():
            (root / place.lstrip("/")).mkdir(parents=True)
    any_place = "|".join(map(re.escape, places)) or "(?!)"

    def moved(text: str) -> str:
        return re.sub(rf"(?<![-\w/.])({any_place})(?![-\w.])", lambda at: f"{root}{at[0]}", text)

    env = _variables(api, pod, container)
    command, args = (
        [moved(_expanded(word, env)) for word in container.get(field) or []]
        for field in ("command", "args")
    )
    return Process(command, args, {name: moved(value) for name, value in env.items()})


def _variables(api: Api, pod: Pod, container: Data) -> dict[str, str]:
    """The last envFrom wins, and env wins over those."""
    env = {}
    for source in container.get("envFrom") or []:
        kind = "secret" if "secretRef" in source else "configMap"
        for key, value in _required(api, pod, kind, source[f"{kind}Ref"]).items():
            env[source.get("prefix", "") + key] = value.decode(errors="replace")
    fields = {
        "metadata.namespace": pod.namespace,
        "spec.serviceAccountName": pod.account,
        **dict.fromkeys(["status.podIP", "status.hostIP"], "127.0.0.1"),
    }
    for variable in container.get("env") or []:
        ((origin, reference),) = (variable.get("valueFrom") or {"": {}}).items()
        if origin in ("secretKeyRef", "configMapKeyRef"):
            files = _required(api, pod, origin.removesuffix("KeyRef"), reference)
            if reference["key"] in files:
                env[variable["name"]] = files[reference["key"]].decode(errors="replace")
        elif origin == "fieldRef":
            env[variable["name"]] = fields.get(reference["fieldPath"], "rehearsal")
        elif not origin:
            env[variable["name"]] = _expanded(variable.get("value", ""), env)
    return env


def _expanded(text: str, env: Mapping[str, str]) -> str:
    return re.sub(r"\$\$|\$\(([^)]+)\)", lambda at: env.get(at[1], at[0]) if at[1] else "$", text)


def _required(api: Api, pod: Pod, kind: str, reference: Data) -> dict[str, bytes]:
    files = contents(api, pod.namespace, kind, reference["name"])
    if files is None and not reference.get("optional"):
        raise _never_starts(pod, f"the {kind[0].upper()}{kind[1:]} {reference['name']}")
    return files or {}


def _never_starts(pod: Pod, needed: str) -> Error:
    return Error(
        f"the {pod.title} needs {needed}, which nothing creates, so its pod would never start",
        "Have the chart create it, or correct the name.",
        FOUND,
    )
