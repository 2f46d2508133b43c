"""Stands in for cert-manager, and for a manager that makes its own certificate."""

import base64
import re
import ssl
from collections.abc import Iterator
from typing import NamedTuple

import trustme

from crdscaffold.cluster.api import CRDS, MERGE, Api
from crdscaffold.errors import FOUND, Error
from crdscaffold.manifests import kinds
from crdscaffold.manifests.crd import is_placeholder_ca
from crdscaffold.manifests.metadata import INJECT_CA
from crdscaffold.manifests.reader import Data, dig
from crdscaffold.rehearsal import pods, standin
from crdscaffold.rehearsal.network import Endpoint

_ADMISSION = "/apis/admissionregistration.k8s.io/v1"
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----(.*?)-----END", re.DOTALL)


class Caller(NamedTuple):
    """A webhook or a conversion that calls a Service."""

    title: str
    # The path of the object that holds it, and the pointer to its clientConfig in there.
    path: str
    pointer: str
    annotations: dict[str, str]
    client: Data


def callers(api: Api) -> Iterator[Caller]:
    for path in (CRDS, *(f"{_ADMISSION}/{kinds.plural(kind)}" for kind in kinds.WEBHOOKS)):
        for holder in api.items(path):
            name, marks = holder["metadata"]["name"], holder["metadata"].get("annotations") or {}
            hooks = {
                f"/webhooks/{number}": (f"the webhook {hook['name']}", hook)
                for number, hook in enumerate(holder.get("webhooks") or [])
            }
            conversion = dig(holder, "spec", "conversion", "webhook")
            hooks["/spec/conversion/webhook"] = f"the conversion of {name}", conversion
            for pointer, (title, hook) in hooks.items():
                if dig(hook, "clientConfig", "service"):
                    client = hook["clientConfig"]
                    yield Caller(title, f"{path}/{name}", f"{pointer}/clientConfig", marks, client)


class Authority:
    def __init__(self, api: Api) -> None:
        self.api, self._ca = api, trustme.CA()
        self._bundle = base64.b64encode(self._ca.cert_pem.bytes()).decode()
        # The hosts of the Services whose manager would make its own certificate.
        self.self_managed: set[str] = set()

    def issue_and_inject(self, *, for_manager: bool) -> None:
        """`for_manager`: also where no annotation asks for a CA, as the manager would."""
        issued = set()
        for certificate in self.api.items(f"/apis/{kinds.CERT_MANAGER}/v1/certificates"):
            namespace, spec = certificate["metadata"]["namespace"], certificate["spec"]
            self._write_secret(namespace, spec["secretName"], spec.get("dnsNames") or ["localhost"])
            issued.add(f"{namespace}/{certificate['metadata']['name']}")
        for caller in callers(self.api):
            source = caller.annotations.get(INJECT_CA)
            is_bare = not source and is_placeholder_ca(caller.client.get("caBundle", ""))
            if is_bare and for_manager:
                self.self_managed.add("{name}.{namespace}.svc".format(**caller.client["service"]))
            if source in issued or (is_bare and for_manager):
                self._inject(caller)

    def for_stand_in(self, endpoint: Endpoint) -> ssl.SSLContext:
        """The certificate that the pod has mounted."""
        if endpoint.host in self.self_managed:
            own = self._ca.issue_cert(endpoint.host)
            return standin.tls(own.private_key_and_cert_chain_pem.bytes())
        pod = endpoint.pod
        secrets = [
            pods.contents(self.api, pod.namespace, kind, reference["name"]) or {}
            for container in pod.spec["containers"]
            for _, kind, reference in pods.mounted(pod, container)
        ]
        pairs = [b"\n".join(files.values()) for files in map(_leaf_first, secrets)]
        pairs = [pair for pair in pairs if b"PRIVATE KEY" in pair and _CERTIFICATE.search(pair)]
        if not pairs:
            raise Error(f"the {pod.title} mounts no Secret with a certificate", "", FOUND)
        return standin.tls(max(pairs, key=lambda pair: _is_for(pair, endpoint.host)))

    def _write_secret(self, namespace: str, name: str, hosts: list[str]) -> None:
        leaf, path = self._ca.issue_cert(*hosts), f"/api/v1/namespaces/{namespace}/secrets"
        files = {
            "tls.crt": leaf.cert_chain_pems[0],
            "tls.key": leaf.private_key_pem,
            "ca.crt": self._ca.cert_pem,
        }
        secret = {
            "metadata": {"name": name},
            "stringData": {key: blob.bytes().decode() for key, blob in files.items()},
        }
        if not self.api.call("POST", path, secret).is_ok:
            self.api.must("PATCH", f"{path}/{name}", secret, MERGE)

    def _inject(self, caller: Caller) -> None:
        change = {"op": "add", "path": f"{caller.pointer}/caBundle", "value": self._bundle}
        path = f"{caller.path}?fieldManager=cainjector"
        self.api.must("PATCH", path, [change], "application/json-patch+json")


def _leaf_first(files: dict[str, bytes]) -> dict[str, bytes]:
    return {key: files[key] for key in sorted(files) if not key.startswith("ca")}


def _is_for(pair: bytes, host: str) -> bool:
    return host.encode() in base64.b64decode(_CERTIFICATE.findall(pair)[0])
