"""Calls each webhook and conversion as the API server would, whatever its failurePolicy."""

import base64
import ssl
from http.client import HTTPConnection, HTTPException

from crdscaffold.errors import FOUND, Error
from crdscaffold.rehearsal import certificates, network
from crdscaffold.rehearsal.certificates import Caller
from crdscaffold.rehearsal.stage import Stage


def require_answers(stage: Stage) -> int:
    """How many there are."""
    callers = list(certificates.callers(stage.api))
    for caller in callers:
        if fault := _fault(stage, caller):
            raise Error(
                f"{caller.title} does not answer: {fault}",
                "Its Service must lead to a pod that serves this path with a certificate for "
                "that Service, and its caBundle must have that certificate's CA.",
                FOUND,
            )
    return len(callers)


def _fault(stage: Stage, caller: Caller) -> str:
    target = caller.client["service"]
    service = stage.api.get("/api/v1/namespaces/{namespace}/services/{name}".format(**target))
    if service is None:
        return "there is no Service {namespace}/{name}".format(**target)
    if not caller.client.get("caBundle"):
        return "it has no caBundle, and nothing injects one"
    host = "{name}.{namespace}.svc".format(**target)
    address = f"{service['spec']['clusterIP']}:{target.get('port', 443)}"
    try:
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trust.load_verify_locations(cadata=base64.b64decode(caller.client["caBundle"]).decode())
        with (
            network.connection(stage.server.folder, address) as plain,
            trust.wrap_socket(plain, server_hostname=host) as secured,
        ):
            client = HTTPConnection(host)
            client.sock = secured
            client.request("POST", target.get("path", "/"), "{}")
            status = client.getresponse().status
    except (OSError, HTTPException, ValueError) as problem:
        return str(problem)
    return f"nothing serves {target.get('path')}" if status == 404 else ""
