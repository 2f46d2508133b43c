"""A Helm release of a test operator, and a custom resource that must survive what happens to it."""

import contextlib
import json
import shutil
import threading

from kit import Repo, crd
from servers import eventually

NEW_FIELDS = {"size": {"type": "integer"}, "colour": {"type": "string"}}


class Release:
    def __init__(self, cluster, helm, repo, name=None, namespace=None):
        self.cluster, self.helm, self.repo = cluster, helm, repo
        self.name = name or repo.name
        self.namespace = f"{repo.name}-{namespace or 'a'}"

    def other(self, name=None, namespace="b"):
        return Release(self.cluster, self.helm, self.repo, name, namespace)

    @property
    def force(self):
        return ["--force-conflicts"] if self.helm == "helm" else []

    def do(self, verb, *args, code=0):
        flags = ["--timeout=60s", "-n", self.namespace]
        if verb in ("install", "upgrade"):
            # That is half of Helm's work, and under Helm 4 the API server checks the same.
            flags.append("--disable-openapi-validation")
        return self.cluster.run(self.helm, verb, *flags, self.name, *args, code=code)

    def install(self, *args, chart=None, code=0):
        return self.do("install", chart or self.repo.chart, "--create-namespace", *args, code=code)

    def upgrade(self, *args, chart=None, code=0):
        return self.do("upgrade", chart or self.repo.chart, *args, code=code)

    def uninstall(self):
        return self.do("uninstall")

    def manifest(self):
        return self.cluster.run(
            self.helm, "get", "manifest", self.name, "-n", self.namespace
        ).stdout

    def objects(self, kind):
        return (self.cluster.get(kind, "-n", self.namespace) or {"items": []})["items"]

    def serving(self):
        (deployment,) = self.objects("deployments")
        return self.cluster.webhook(self.namespace, deployment["metadata"]["name"])

    def live_crd(self):
        return self.cluster.get("crd", self.repo.crd_name)

    def live_fields(self):
        schema = self.live_crd()["spec"]["versions"][-1]["schema"]["openAPIV3Schema"]
        return set(schema["properties"]["spec"]["properties"])

    def _url(self, version):
        return f"/apis/{self.repo.group}/{version}/namespaces/default/widgets"

    def create_widget(self, version="v1", **spec):
        """Retried, since a new schema takes a moment to be served."""
        body = {"apiVersion": f"{self.repo.group}/{version}", "kind": "Widget"}
        body |= {"metadata": {"name": "precious"}, "spec": spec or {"size": 1}}
        url = f"{self._url(version)}?fieldValidation=Strict"

        def created():
            done = self.cluster.kubectl(
                "create", "--raw", url, "-f-", stdin=json.dumps(body), code=None
            )
            return done.returncode == 0 and json.loads(done.stdout)

        self.widget = eventually(created)
        return self.widget

    def read_widget(self, version="v1"):
        return json.loads(
            self.cluster.kubectl("get", "--raw", f"{self._url(version)}/precious").stdout
        )

    def assert_widget_is_intact(self):
        live = self.live_crd()
        assert "deletionTimestamp" not in live["metadata"]
        assert self.widget["spec"].keys() <= self.live_fields()
        assert self.read_widget() == self.widget

    @contextlib.contextmanager
    def ready_while_scaled_to_zero(self):
        """Stands in for the controllers as far as Helm's wait looks: no pod is ever ready."""
        stop = threading.Event()

        def report():
            while not stop.wait(0.3):
                (deployment,) = self.objects("deployments")
                about = deployment["metadata"]
                owner = {"apiVersion": "apps/v1", "kind": "Deployment", "controller": True}
                owner |= {"name": about["name"], "uid": about["uid"]}
                spec = {
                    key: deployment["spec"][key] for key in ("replicas", "selector", "template")
                }
                metadata = {"name": "pods", "namespace": self.namespace, "ownerReferences": [owner]}
                metadata["labels"] = spec["selector"]["matchLabels"]
                self.cluster.apply(
                    {
                        "apiVersion": "apps/v1",
                        "kind": "ReplicaSet",
                        "metadata": metadata,
                        "spec": spec,
                    }
                )
                conditions = [
                    {"type": "Available", "status": "True"},
                    {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
                ]
                status = json.dumps(
                    {
                        "status": {
                            "observedGeneration": about["generation"],
                            "conditions": conditions,
                        }
                    }
                )
                for target in (f"deployment/{about['name']}", "replicaset/pods"):
                    self.cluster.kubectl(
                        "patch",
                        target,
                        "-n",
                        self.namespace,
                        "--subresource=status",
                        "--type=merge",
                        "-p",
                        status,
                    )

        thread = threading.Thread(target=report)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def await_policy(self):
        """An admission policy takes a second to come into force."""
        mark = f"crd/{self.repo.crd_name}", "crdscaffold/revision=0"
        probe = ("annotate", "--overwrite", "--dry-run=server", *mark)
        eventually(lambda: "denied" in self.cluster.kubectl(*probe, code=None).stderr)
        if self.cluster.holds:
            as_helm = (*probe, "--field-manager=helm")
            eventually(lambda: "stays as it is" in self.cluster.kubectl(*as_helm, code=None).stderr)


def two_versions(repo):
    """The chart before and after its CRD gains the field `colour`."""
    old = repo.freeze("old")
    repo.set_crd(fields=NEW_FIELDS)
    repo.cs("sync")
    return old, repo.freeze("new")


def in_other_layout(repo, tmp_path, subchart):
    twin = Repo(tmp_path / "twin", repo.name)
    shutil.copytree(repo.path / "config", twin.path / "config")
    twin.scaffold(crds_subchart=subchart)
    shutil.copy(repo.chart / "crd-revisions.txt", twin.chart)
    twin.cs("chart")
    return twin


def handwritten_chart(repo, *crds):
    repo.write("old/Chart.yaml", {"apiVersion": "v2", "name": repo.name, "version": "0.0.1"})
    repo.write("old/templates/crds.yaml", *crds)
    return repo.path / "old"


def third_party_crd(group, kind):
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return crd(group, kind, spec=anything)
