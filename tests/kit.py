"""What the tests share: running programs, and small operators to run them on."""

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import yaml

from crdscaffold import scaffold

ROOT = Path(__file__).parent.parent
HELMS = ["helm3", "helm"]
# Above 1024, so that a test can serve it without being root.
WEBHOOK_PORT = 18443


def run(*args, cwd=None, code=0, stdin=None, env=None):
    """`code` is the exit code to expect; None accepts any."""
    done = subprocess.run(
        list(map(str, args)),
        cwd=cwd,
        input=stdin or "",
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=300,
        check=False,
    )
    done.all = done.stdout + done.stderr
    assert code in (None, done.returncode), f"{args} exited with {done.returncode}:\n{done.all}"
    assert args[0] != "crdscaffold" or "Traceback" not in done.stderr, done.stderr
    return done


def documents(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def of_kind(objects, kind):
    return [found for found in objects if found["kind"] == kind]


def only(objects, kind):
    (found,) = of_kind(objects, kind)
    return found


def named(objects, kind, name):
    (match,) = [each for each in of_kind(objects, kind) if each["metadata"]["name"] == name]
    return match


def pod(rendered):
    return only(rendered, "Deployment")["spec"]["template"]


def manager(rendered):
    return pod(rendered)["spec"]["containers"][0]


def identities(rendered):
    found = [(o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"]) for o in rendered]
    return [identity for identity in found if identity[0] != "CustomResourceDefinition"]


def crd(group, kind="Widget", fields=None, versions=("v1",), converts=False, spec=None):
    """The last of the versions is the one stored."""
    schema = spec or {"type": "object", "properties": fields or {"size": {"type": "integer"}}}
    plural = f"{kind.lower()}s"
    body = {
        "group": group,
        "names": {
            "kind": kind,
            "listKind": f"{kind}List",
            "plural": plural,
            "singular": plural[:-1],
        },
        "scope": "Namespaced",
        "versions": [
            {
                "name": name,
                "served": True,
                "storage": name == versions[-1],
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": schema}}},
            }
            for name in versions
        ],
    }
    if converts:
        webhook = {"clientConfig": client_config("/convert"), "conversionReviewVersions": ["v1"]}
        body["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    return json.loads(
        json.dumps(
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": f"{plural}.{group}"},
                "spec": body,
            }
        )
    )


def client_config(path, name="webhook-service", namespace="system"):
    return {"service": {"name": name, "namespace": namespace, "path": path, "port": WEBHOOK_PORT}}


def role(group, kind="ClusterRole", name="manager-role", **metadata):
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": name, **metadata},
        "rules": [{"apiGroups": [group], "resources": ["widgets"], "verbs": ["get", "list"]}],
    }


def webhook_configuration(group, **hook):
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": ["widgets"]}
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "validating-webhook-configuration"},
        "webhooks": [
            {
                "name": f"widgets.{group}",
                "admissionReviewVersions": ["v1"],
                "clientConfig": client_config("/validate"),
                "failurePolicy": "Fail",
                "rules": [{**rule, "operations": ["CREATE"]}],
                "sideEffects": "None",
                **hook,
            }
        ],
    }


class Repo:
    """An operator's repository. Its name and API group are unique, so tests share a cluster."""

    def __init__(self, parent, name=None):
        self.name = name or f"op{uuid.uuid4().hex[:6]}"
        self.group = f"{self.name}.example.com"
        self.crd_name = f"widgets.{self.group}"
        self.path = parent / self.name
        self.chart = self.path / "charts" / self.name
        self.path.mkdir(parents=True, exist_ok=True)

    def write(self, name, *objects):
        """Text and bytes go in as they are, and objects as YAML documents."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = objects[0]
        if not isinstance(content, str | bytes):
            content = yaml.dump_all(json.loads(json.dumps(objects)), Dumper=yaml.CSafeDumper)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def edit(self, path, old, new):
        path = self.path / path
        text = path.read_text()
        assert old in text, f"{old!r} is not in {path}"
        path.write_text(text.replace(old, new, 1))

    def set_crd(self, kind="Widget", **options):
        return self.write(
            f"config/crd/bases/{kind.lower()}s.yaml", crd(self.group, kind, **options)
        )

    def sources(self, webhooks=False, converts=False):
        self.set_crd(versions=("v1beta1", "v1") if converts else ("v1",), converts=converts)
        self.write("config/rbac/role.yaml", role(self.group))
        if webhooks:
            self.write("config/webhook/manifests.yaml", webhook_configuration(self.group))
        return self

    def scaffold(self, **answers):
        for path, content in scaffold.copy(self.path, answers).files.items():
            self.write(path, content)
        return self

    def cs(self, *args, **options):
        return run("crdscaffold", *args, cwd=self.path, **options)

    def make(self, *args, **options):
        return run("make", "CRDSCAFFOLD=crdscaffold", *args, cwd=self.path, **options)

    def git(self, *args, **options):
        return run("git", *args, cwd=self.path, **options)

    def commit(self, tag=None):
        if not (self.path / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        # Its own message, or two branches get the same commit within one second.
        self.git("commit", "-q", "--allow-empty", "-m", f"change {uuid.uuid4()}")
        if tag:
            self.git("tag", tag)
        return self

    def template(self, *args, helm="helm", release=None, namespace="ops", code=0):
        """The rendered objects, or Helm's message where `code` expects a refusal."""
        done = run(
            *(
                helm,
                "template",
                release or self.name,
                self.chart,
                "-n",
                namespace,
                "--include-crds",
            ),
            *args,
            code=code,
        )
        return done.stderr if code else documents(done.stdout)

    def freeze(self, label):
        """A copy of the chart as it is now, to install after the sources have moved on."""
        return shutil.copytree(self.chart, self.path.parent / f"{self.name}-{label}")

    def branched_from(self, chart, *steps):
        """That chart after some more revisions, each of which adds the fields that a step names."""
        shutil.rmtree(self.chart)
        shutil.copytree(chart, self.chart)
        fields = {"size": {"type": "integer"}}
        for step in steps:
            fields |= {name: {"type": "string"} for name in step.split(",")}
            self.set_crd(fields=fields)
            self.cs("sync")
        return self.freeze("-".join(steps))

    def chart_files(self):
        return {str(path.relative_to(self.chart)) for path in self.chart.rglob("*")}

    def contents(self):
        return {str(p.relative_to(self.path)): content for p, (content, _) in self.files().items()}

    def files(self):
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in self.path.rglob("*")
            if path.is_file() and ".git" not in path.parts
        }


def path_without(tmp_path, *programs):
    """An environment whose PATH has everything but those programs."""
    folder = tmp_path / f"without-{'-'.join(programs)}"
    folder.mkdir()
    for place in map(Path, os.environ["PATH"].split(os.pathsep)):
        for program in place.iterdir() if place.is_dir() else []:
            if program.name not in programs and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program)
    return {"PATH": folder}
