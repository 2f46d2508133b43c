"""Real servers on loopback: etcd with kube-apiserver, a registry, and a webhook."""

import base64
import contextlib
import http.server
import json
import re
import socket
import ssl
import subprocess
import threading
import time

import trustme
import yaml
from kit import WEBHOOK_PORT, run

TOKENS = {"admin": "system:masters", "tenant": "tenants"}


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [held.getsockname()[1] for held in sockets]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


@contextlib.contextmanager
def process(log, *args):
    with log.open("w") as file:
        child = subprocess.Popen(list(map(str, args)), stdout=file, stderr=file)
    try:
        yield child
    finally:
        child.kill()
        child.wait()


@contextlib.contextmanager
def registry(folder):
    (port,) = free_ports(1)

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with process(
        folder / "registry.log", "crane", "registry", "serve", f"--address=127.0.0.1:{port}"
    ):
        eventually(listening)
        yield f"127.0.0.1:{port}"


@contextlib.contextmanager
def api_server(folder, holds=False):
    """`holds`: it also serves MutatingAdmissionPolicy."""
    client, peer, port = free_ports(3)
    trustme.CA().private_key_pem.write_to_path(folder / "accounts.key")
    (folder / "tokens").write_text("".join(f"{n}-token,{n},{n},{g}\n" for n, g in TOKENS.items()))
    store = f"http://127.0.0.1:{client}"
    etcd = {
        "data-dir": folder / "etcd",
        "unsafe-no-fsync": "true",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": f"http://127.0.0.1:{peer}",
    }
    server = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": port,
        "cert-dir": folder,
        "endpoint-reconciler-type": "none",
        # Loopback, so that a call to a webhook's Service stays on this machine.
        "service-cluster-ip-range": "127.77.0.0/16",
        "authorization-mode": "RBAC",
        "token-auth-file": folder / "tokens",
        "service-account-issuer": "https://localhost",
        "service-account-key-file": folder / "accounts.key",
        "service-account-signing-key-file": folder / "accounts.key",
        "disable-admission-plugins": "ServiceAccount",
    }
    if holds:
        server["feature-gates"] = "MutatingAdmissionPolicy=true"
        server["runtime-config"] = "admissionregistration.k8s.io/v1beta1=true"
    with contextlib.ExitStack() as stack:
        for program, flags in (("etcd", etcd), ("kube-apiserver", server)):
            arguments = [f"--{name}={value}" for name, value in flags.items()]
            stack.enter_context(process(folder / f"{program}.log", program, *arguments))
        cluster = Cluster(folder, port, "admin-token")
        eventually(lambda: cluster.kubectl("get", "namespace/default", code=None).returncode == 0)
        eventually(lambda: cluster.kubectl("get", "--raw=/readyz", code=None).returncode == 0)
        cluster.holds = holds
        yield cluster


class Cluster:
    """The API server as one user sees it. There is no kubelet, so no pod runs."""

    def __init__(self, folder, port, token):
        self.folder, self.port = folder, port
        config = folder / f"kubeconfig-{abs(hash(token))}"
        server = {"server": f"https://127.0.0.1:{port}"}
        server["certificate-authority"] = str(folder / "apiserver.crt")
        settings = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        config.write_text(yaml.safe_dump(settings))
        config.chmod(0o600)
        self.env = {"KUBECONFIG": config, "KUBECACHEDIR": folder / "cache"}

    def acting_as(self, token):
        return Cluster(self.folder, self.port, token)

    def as_account(self, namespace, name):
        return self.acting_as(self.kubectl("create", "token", name, "-n", namespace).stdout.strip())

    def run(self, *args, **options):
        return run(*args, env=self.env, **options)

    def kubectl(self, *args, **options):
        return self.run("kubectl", *args, **options)

    def get(self, *args):
        """None if there is no such object."""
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
        pem = self.folder / f"{namespace}.pem"
        pem.write_bytes(base64.b64decode(secret["tls.crt"]) + base64.b64decode(secret["tls.key"]))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        with http.server.ThreadingHTTPServer((address, WEBHOOK_PORT), _Webhook) as server:
            server.calls = []
            server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield server.calls
            finally:
                server.shutdown()

    @contextlib.contextmanager
    def job_runner(self, namespace):
        """Stand in for the kubelet: run each Job's command with its ServiceAccount's token."""
        stop, ran = threading.Event(), []

        def watch():
            seen = set()
            while not stop.wait(0.4):
                for job in (self.get("jobs", "-n", namespace) or {"items": []})["items"]:
                    if job["metadata"]["uid"] not in seen:
                        seen.add(job["metadata"]["uid"])
                        ran.append(self.run_job(namespace, job))

        thread = threading.Thread(target=watch)
        thread.start()
        try:
            yield ran
        finally:
            stop.set()
            thread.join()

    def _data(self, namespace, kind, name):
        data = (self.get(kind, name, "-n", namespace) or {}).get("data", {})
        return {k: base64.b64decode(v).decode() if kind == "secret" else v for k, v in data.items()}

    def _command(self, namespace, container, volume):
        """As the kubelet expands it: the last envFrom wins, and env wins over those."""
        env = {}
        for source in container.get("envFrom", []):
            env |= self._data(namespace, "secret", source["secretRef"]["name"])
        for variable in container.get("env", []):
            source = variable["valueFrom"]["secretKeyRef"]
            env[variable["name"]] = self._data(namespace, "secret", source["name"])[source["key"]]
        mount = container["volumeMounts"][0]["mountPath"]
        return [
            re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], word.replace(mount, str(volume)))
            for word in container["command"] + container["args"]
        ]

    def run_job(self, namespace, job):
        pod = job["spec"]["template"]["spec"]
        volume = self.folder / job["metadata"]["uid"]
        volume.mkdir()
        for source in pod["volumes"][0]["projected"].get("sources") or []:
            ((kind, reference),) = source.items()
            for name, text in self._data(namespace, kind.lower(), reference["name"]).items():
                (volume / name).write_text(text)
        account = self.as_account(namespace, pod["serviceAccountName"])
        for container in pod.get("initContainers", []) + pod["containers"]:
            done = account.run(*self._command(namespace, container, volume), code=None)
            if done.returncode:
                print(done.all)
                break
        done.on_other_crds = account.kubectl(
            "auth", "can-i", "patch", "crd/other.example.com", code=None
        )
        done.pod = job["spec"]["template"]
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        types = (
            ("FailureTarget", "Failed") if done.returncode else ("SuccessCriteriaMet", "Complete")
        )
        status = {"startTime": now, "conditions": [{"type": t, "status": "True"} for t in types]}
        status |= {} if done.returncode else {"completionTime": now, "succeeded": 1}
        patch = ("patch", "job", job["metadata"]["name"], "-n", namespace, "--subresource=status")
        patch += ("--type=merge", "-p")
        if self.kubectl(*patch, json.dumps({"status": status}), code=None).returncode:
            del status["conditions"][
                0
            ]  # Kubernetes demands it from 1.31 on, and refused it before.
            self.kubectl(*patch, json.dumps({"status": status}))
        return done


class _Webhook(http.server.BaseHTTPRequestHandler):
    """Allows everything, and converts by changing apiVersion."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        self.server.calls.append(self.path.partition("?")[0])
        review["response"] = {"uid": request["uid"], "allowed": True}
        if review["kind"] == "ConversionReview":
            wanted = {"apiVersion": request["desiredAPIVersion"]}
            converted = [item | wanted for item in request["objects"]]
            review["response"] |= {"result": {"status": "Success"}, "convertedObjects": converted}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
