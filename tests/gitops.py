"""Argo CD's and Flux's order of work, with Helm and kubectl."""

import json

from kit import documents, run

from crdscaffold.rehearsal.jobs import run as run_job

HOOK = "argocd.argoproj.io/hook"


def annotations(manifest):
    return manifest["metadata"].get("annotations") or {}


def is_hook(manifest):
    return bool({HOOK, "helm.sh/hook"} & annotations(manifest).keys())


def key(manifest):
    return manifest["kind"], manifest["metadata"]["name"]


class Application:
    """Argo CD renders with the cluster's API versions and no lookups, and applies each object."""

    def __init__(self, release):
        self.release, self.cluster, self.tracked = release, release.cluster, {}
        self.cluster.namespace(release.namespace)

    def render(self, chart, *flags):
        listed = self.cluster.kubectl("api-resources", "--no-headers", code=None).stdout
        kinds = [line.split()[-3::2] for line in listed.splitlines()]
        served = {name for version, kind in kinds for name in (version, f"{version}/{kind}")}
        command = ("helm", "template", self.release.name, chart, "-n", self.release.namespace)
        crds = [] if "--skip-crds" in flags else ["--include-crds"]
        return documents(run(*command, *crds, f"--api-versions={','.join(served)}", *flags).stdout)

    def sync(self, chart, *flags):
        """What kubectl said, and whether all went well. Of two of one name, the last counts."""
        rendered = {key(each): each for each in self.render(chart, *flags)}
        hooks = [each for each in rendered.values() if is_hook(each)]
        assert all(annotations(each).get(HOOK) == "Sync" for each in hooks)
        applied = self._apply(rendered.values())
        namespace = self.release.namespace
        jobs = [
            self.cluster.get("job", name, "-n", namespace)
            for kind, name in rendered
            if kind == "Job"
        ]
        failures = [run_job(self.cluster.server, "kubectl", job).failure for job in jobs]
        pruned = [
            each
            for name, each in self.tracked.items()
            if name not in rendered and "Prune=false" not in json.dumps(annotations(each))
        ]
        if gone := hooks + pruned:
            self.cluster.kubectl("delete", "--wait=false", "-f-", stdin=_list(gone))
        self.tracked = {name: each for name, each in rendered.items() if not is_hook(each)}
        return applied.stderr, not (applied.returncode or any(failures))

    def _apply(self, manifests):
        flags = ("--server-side", "--force-conflicts", "--field-manager=argocd-controller")
        return self.cluster.kubectl("apply", *flags, "-f-", stdin=_list(manifests), code=None)


def flux_upgrade(release, chart, *flags, crds="CreateReplace"):
    """helm-controller applies crds/ by itself, and stops if that fails. Then it runs Helm 4."""
    if crds != "Skip" and (chart / "crds").is_dir():
        apply = ("apply", "--server-side", "--force-conflicts", "--field-manager=helm-controller")
        applied = release.cluster.kubectl(*apply, "-f", chart / "crds", code=None)
        if applied.returncode:
            return applied
    return release.upgrade(
        "--install",
        "--create-namespace",
        "--skip-crds",
        "--force-conflicts",
        *flags,
        chart=chart,
        code=None,
    )


def _list(manifests):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(manifests)})
