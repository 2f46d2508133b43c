"""What a first release meets: tags, a monorepo, and a registry that asks for a login."""

import base64
import contextlib
import http.client
import http.server
import json
import os
import threading

import yaml
from kit import Repo, run

PASSWORD = "a password"


def test_a_tag_that_is_no_version_is_an_error(synced):
    synced.commit("v1.2.0rc1")
    assert "the tag v1.2.0rc1 is not a version" in synced.cs("package", code=2).stderr
    synced.git("tag", "v1.2.0")
    synced.cs("package", env={"GITHUB_REF_NAME": "v1.2.0rc1"}, code=2)


def test_in_a_subfolder_the_workflows_are_where_github_looks(tmp_path):
    whole = Repo(tmp_path, "whole").commit()
    repo = Repo(whole.path / "operators", "op").sources()
    repo.cs("new", ".")
    copy = whole.path / ".github/workflows/crdscaffold-op-check.yml"
    job = yaml.safe_load(copy.read_text())["jobs"]["check"]
    assert job["defaults"]["run"]["working-directory"] == "./operators/op/"
    assert job["steps"][1]["with"]["go-version-file"] == "./operators/op/go.mod"
    run("actionlint", cwd=whole.path)
    repo.edit(".github/workflows/crdscaffold-op-check.yml", "minutes: 20", "minutes: 30")
    assert "timeout-minutes: 30" in repo.cs("check", code=1).stdout


@contextlib.contextmanager
def with_tokens(registry, existing):
    """A gate before the registry. As Quay does, it answers 401 for a repository that it lacks."""

    class Gate(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            # oras sends its empty config in chunks.
            if self.headers.get("Transfer-Encoding"):
                assert self.rfile.read(5) == b"0\r\n\r\n"
                del self.headers["Transfer-Encoding"]
            given = self.headers.get("Authorization", "")
            if self.path.startswith("/token"):
                is_known = given == f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}"
                return self.send(200, {}, json.dumps({"token": f"{is_known}"}).encode())
            if given != "Bearer True" or not (
                self.path == "/v2/" or any(n in self.path for n in existing)
            ):
                realm = f'Bearer realm="http://{self.headers["Host"]}/token",service="gate"'
                return self.send(401, {"WWW-Authenticate": realm}, b"")
            with contextlib.closing(http.client.HTTPConnection(registry)) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                reply = upstream.getresponse()
                return self.send(reply.status, dict(reply.getheaders()), reply.read())

        def send(self, status, headers, body):
            self.send_response(status)
            headers.pop("Transfer-Encoding", None)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = answer

        def log_message(self, *args):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Gate) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_one_helm_login_is_enough_to_push_and_sign(registry, synced, tmp_path):
    synced.write(synced.chart / "artifacthub-repo.yml", "repositoryID: abc\n")
    synced.cs("chart")
    env = {"COSIGN_PASSWORD": "", "COSIGN_KEY": tmp_path / "cosign.key"}
    env["HELM_REGISTRY_CONFIG"] = tmp_path / "helm/config.json"
    run("cosign", "generate-key-pair", cwd=tmp_path, env=env)
    existing = []
    with with_tokens(registry, existing) as gate:
        login = ("helm", "registry", "login", gate, "--plain-http", "-u", "me", "--password-stdin")
        run(*login, stdin=PASSWORD, env=env)
        publish = ("publish", "--plain-http", f"--registry=oci://{gate}/charts")
        assert "does not exist yet" in synced.cs(*publish, env=env, code=2).stderr
        existing.append(synced.name)
        assert "signed" in synced.cs(*publish, env=env).stdout


def test_keyless_signing_shows_what_cosign_asks(registry, synced):
    synced.cs("chart")
    cosign = synced.write("fake/cosign", "#!/bin/sh\necho 'Enter the code ABCD' >&2\n")
    cosign.chmod(0o755)
    flags = ("--keyless", "--plain-http", f"--registry=oci://{registry}/charts")
    said = synced.cs(
        "publish", *flags, env={"PATH": f"{cosign.parent}:{os.environ['PATH']}"}
    ).stderr
    assert said.index("will ask you to log in") < said.index("pushing") < said.index("code ABCD")


def test_docker_hubs_login_is_stored_where_helm_looks(repo):
    repo.scaffold(oci_registry="oci://registry-1.docker.io/acme")
    workflow = repo.path / f".github/workflows/crdscaffold-{repo.name}-publish.yml"
    assert 'REGISTRY: "index.docker.io"' in workflow.read_text()
