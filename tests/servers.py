"""Real servers on loopback: etcd with kube-apiserver, a registry, and a webhook."""

import base64
import contextlib
import http.server
import json
import socket
import threading
import time

import yaml
from kit import WEBHOOK_PORT, run

from crdscaffold import tools
from crdscaffold.cluster.api import CRDS, wait_for
from crdscaffold.rehearsal import jobs, servers, standin
from crdscaffold.rehearsal.servers import free_ports


def eventually(condition, seconds=60):
    result = wait_for(lambda: condition() or time.sleep(0.1), seconds)
    assert result, "timed out"
    return result


@contextlib.contextmanager
def registry(folder):
    (port,) = free_ports(1)

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = ["crane", "registry", "serve", f"--address=127.0.0.1:{port}"]
    with tools.background(command, folder / "registry.log"):
        eventually(listening)
        yield f"127.0.0.1:{port}"


@contextlib.contextmanager
def api_server(folder, holds=False):
    """`holds`: it also serves MutatingAdmissionPolicy."""
    flags = {}
    if holds:
        flags["feature-gates"] = "MutatingAdmissionPolicy=true"
        flags["runtime-config"] = "admissionregistration.k8s.io/v1beta1=true"
    with servers.started(folder, servers.find_programs(folder), flags) as server:
        cluster = Cluster(server)
        cluster.holds = holds
        yield cluster


class Cluster:
    """The API server as one user sees it. There is no kubelet, so no pod runs."""

    def __init__(self, server, token=""):
        self.server, self.api = server, server.api
        self.env = {"KUBECONFIG": server.kubeconfig(token), "KUBECACHEDIR": server.folder / "cache"}

    def as_tenant(self):
        """Someone in the group `tenants`, with no rights but those given to it."""
        tenant = Cluster(self.server, self.api.token)
        path = tenant.env["KUBECONFIG"]
        settings = yaml.safe_load(path.read_text())
        settings["users"][0]["user"] |= {"as": "tenant", "as-groups": ["tenants"]}
        path.write_text(yaml.safe_dump(settings))
        return tenant

    def as_account(self, namespace, name):
        token = self.kubectl("create", "token", name, "-n", namespace).stdout.strip()
        return Cluster(self.server, token)

    def run(self, *args, **options):
        return run(*args, env=self.env, **options)

    def kubectl(self, *args, **options):
        return self.run("kubectl", *args, **options)

    def get(self, *args):
        """None if there is no such object."""
        if args[0] == "crd" and len(args) == 2:
            return self.api.get(f"{CRDS}/{args[1]}")
        text = self.kubectl("get", *args, "-o=json", "--ignore-not-found").stdout
        return json.loads(text) if text else None

    def apply(self, *objects, code=0, flags=()):
        body = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return self.kubectl("apply", "--server-side", *flags, "-f-", stdin=body, code=code)

    def namespace(self, name, **labels):
        self.apply(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
        )

    def established(self, name):
        def ready():
            conditions = self.get("crd", name).get("status", {}).get("conditions") or []
            return any((c["type"], c["status"]) == ("Established", "True") for c in conditions)

        eventually(ready)

    def follow(self, refusal):
        """Run the commands that a refusal prints, as its reader would."""
        lines = [line.strip() for line in refusal.splitlines()]
        commands = [line for line in lines if line.startswith(("kubectl ", "helm show "))]
        assert commands, refusal
        for command in commands:
            self.run("bash", "-o", "pipefail", "-c", command)

    @contextlib.contextmanager
    def webhook(self, namespace, deployment):
        """Stand in for the manager: serve its mounted certificate at its Service's address."""
        pod = self.get("deployment", deployment, "-n", namespace)["spec"]["template"]["spec"]
        name = next(v["secret"]["secretName"] for v in pod["volumes"] if "secret" in v)
        secret = self.get("secret", name, "-n", namespace)["data"]
        address = next(
            service["spec"]["clusterIP"]
            for service in self.get("services", "-n", namespace)["items"]
            if service["spec"]["ports"][0]["port"] == WEBHOOK_PORT
        )
        context = standin.tls(
            b"".join(base64.b64decode(secret[f"tls.{n}"]) for n in ("crt", "key"))
        )
        with http.server.ThreadingHTTPServer((address, WEBHOOK_PORT), _Webhook) as server:
            server.calls = []
            server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield server.calls
            finally:
                server.shutdown()

    def job_runner(self, namespace):
        return jobs.kubelet(self.server, "kubectl", namespace)


class _Webhook(standin.Webhook):
    def do_POST(self):
        self.server.calls.append(self.path.partition("?")[0])
        super().do_POST()
