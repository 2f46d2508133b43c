"""etcd and kube-apiserver on loopback."""

import os
import secrets
import shutil
import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from http.client import HTTPSConnection
from pathlib import Path
from typing import NamedTuple

import trustme

from crdscaffold import tools
from crdscaffold.cluster.api import TIMEOUT, Api, wait_for
from crdscaffold.errors import Error
from crdscaffold.manifests.writer import to_yaml

_HOW_TO_GET = (
    "Run `make chart-test`, which fetches it. Or run `setup-envtest use -p path`, and set "
    "KUBEBUILDER_ASSETS to what that prints."
)


class Programs(NamedTuple):
    etcd: str
    api_server: str
    kubectl: str


class Server(NamedTuple):
    folder: Path
    port: int
    # As an administrator.
    api: Api
    processes: list[tools.Background]

    def kubeconfig(self, token: str = "", namespace: str = "default") -> Path:
        """A new file, for the administrator or for whoever has that token."""
        cluster = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.folder / "ca.crt"),
        }
        context = {"cluster": "rehearsal", "user": "rehearsal", "namespace": namespace}
        settings = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "rehearsal",
            "clusters": [{"name": "rehearsal", "cluster": cluster}],
            "users": [{"name": "rehearsal", "user": {"token": token or self.api.token}}],
            "contexts": [{"name": "rehearsal", "context": context}],
        }
        path = self.folder / (f"kubeconfig-{secrets.token_hex(4)}" if token else "kubeconfig")
        path.touch(0o600)
        path.write_text(to_yaml(settings))
        return path


def find_programs(root: Path) -> Programs:
    """In KUBEBUILDER_ASSETS, where kubebuilder puts them in the repository, or on PATH."""
    fetched = sorted((root / "bin" / "k8s").glob("*"), reverse=True)
    folders = [os.environ.get("KUBEBUILDER_ASSETS"), root / "bin", *fetched, os.environ.get("PATH")]
    search = os.pathsep.join(str(folder) for folder in folders if folder)
    paths = []
    for name in ("etcd", "kube-apiserver", "kubectl"):
        if (path := shutil.which(name, path=search)) is None:
            raise Error(f"{name} is not in KUBEBUILDER_ASSETS, in bin/ or on PATH", _HOW_TO_GET)
        paths.append(os.path.abspath(path))
    return Programs(*paths)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


@contextmanager
def started(folder: Path, programs: Programs, flags: Mapping[str, object]) -> Iterator[Server]:
    """`flags` are more of kube-apiserver's."""
    client, peer, port = free_ports(3)
    token, authority = secrets.token_hex(16), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.crt")
    serving = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    serving.write_to_path(folder / "server.pem")
    authority.private_key_pem.write_to_path(folder / "accounts.key")
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    store = f"http://127.0.0.1:{client}"
    etcd = {
        "data-dir": folder / "etcd",
        "unsafe-no-fsync": "true",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": f"http://127.0.0.1:{peer}",
    }
    api_server = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": port,
        "tls-cert-file": folder / "server.pem",
        "tls-private-key-file": folder / "server.pem",
        "endpoint-reconciler-type": "none",
        # Loopback, so that a call to a Service stays on this machine.
        "service-cluster-ip-range": "127.77.0.0/16",
        "allow-privileged": "true",
        "authorization-mode": "RBAC",
        "token-auth-file": folder / "tokens",
        "service-account-issuer": "https://localhost",
        "service-account-key-file": folder / "accounts.key",
        "service-account-signing-key-file": folder / "accounts.key",
        # These look for objects that a controller or an administrator would have made.
        "disable-admission-plugins": "ServiceAccount,Priority,RuntimeClass",
        **flags,
    }
    trust = ssl.create_default_context(cafile=folder / "ca.crt")
    api = Api(lambda: HTTPSConnection("127.0.0.1", port, timeout=TIMEOUT, context=trust), token)
    with ExitStack() as stack:
        processes = []
        for program, settings in ((programs.etcd, etcd), (programs.api_server, api_server)):
            command = [program, *(f"--{name}={value}" for name, value in settings.items())]
            log = folder / f"{Path(program).name}.log"
            processes.append(stack.enter_context(tools.background(command, log)))

        def is_ready() -> bool:
            return all(api.get(path) for path in ("/readyz", "/api/v1/namespaces/default"))

        wait_for(lambda: is_ready() or any(each.has_ended for each in processes), 2 * TIMEOUT)
        if not is_ready():
            failed = next((each for each in processes if each.has_ended), processes[-1])
            raise Error(f"{failed.log.stem} did not start:{failed.last_words}", _HOW_TO_GET)
        yield Server(folder, port, api, processes)
