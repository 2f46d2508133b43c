"""The cluster of the current kubeconfig, through kubectl."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from crdscaffold import console, tools
from crdscaffold.manifests import crd
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.metadata import release_of
from crdscaffold.manifests.reader import Data, Document, dig


class Live(NamedTuple):
    crd: Crd
    metadata: Data
    stored_versions: list[str]
    # With its CA, which `crd` leaves out.
    conversion: Data | None
    is_established: bool

    @property
    def release(self) -> str:
        return release_of(self.metadata)

    def owners(self, field: str) -> list[Data]:
        """The entries of managedFields that have a field of the spec."""
        entries = self.metadata.get("managedFields") or []
        return [each for each in entries if f"f:{field}" in (dig(each, "fieldsV1", "f:spec") or {})]

    def annotation(self, key: str) -> str:
        return str(dig(self.metadata, "annotations", key) or "")


class Cluster:
    def __init__(self, context: str | None) -> None:
        self.flags = [f"--context={context}"] if context else []
        # With no context, kubectl would try localhost:8080 and report that instead.
        current = self.run(
            "config",
            "view",
            "--minify",
            "-o=jsonpath={.current-context}",
            doing="find a cluster in the kubeconfig",
        )
        self.name = current.text.strip()

    def attempt(self, *args: str, stdin: bytes = b"") -> tools.Result:
        return tools.attempt("kubectl", *self.flags, "--request-timeout=60s", *args, stdin=stdin)

    def run(self, *args: str, doing: str, stdin: bytes = b"") -> tools.Result:
        result = self.attempt(*args, stdin=stdin)
        if result.code == 0:
            return result
        # kubectl logs each retry before it says what went wrong.
        said = [line for line in result.err.splitlines() if "memcache.go" not in line]
        remedy = "Check that KUBECONFIG and --context name a cluster that you can reach."
        if "orbidden" in result.err:
            remedy = "Ask for that right, or have an administrator run this."
        elif "is invalid" in result.err or "denied request" in result.err:
            remedy = "The API server refuses this CRD. Correct its source."
        raise tools.failure(doing, result._replace(err="\n".join(said)), remedy)

    def crds(self, groups: Iterable[str]) -> dict[str, Live]:
        """Every CRD of those API groups, so that one that a chart dropped is seen too."""
        console.progress(f"reading the CRDs in the context {self.name}")
        wanted = set(groups)
        raw = self.run(
            "get",
            "--raw",
            f"/apis/{crd.API_VERSION}/customresourcedefinitions",
            doing="list the cluster's CRDs",
        )
        found = {}
        for item in json.loads(raw.out)["items"]:
            if item["spec"]["group"] in wanted:
                name = item["metadata"]["name"]
                conversion = json.loads(json.dumps(item["spec"].get("conversion")))
                data = {"apiVersion": crd.API_VERSION, "kind": crd.KIND, **item}
                found[name] = Live(
                    crd.prepare(Document(data, f"the cluster's {name}", 1)),
                    item["metadata"],
                    dig(item, "status", "storedVersions") or [],
                    conversion if dig(conversion, "strategy") == "Webhook" else None,
                    any(
                        (each["type"], each["status"]) == ("Established", "True")
                        for each in dig(item, "status", "conditions") or []
                    ),
                )
        return found

    def service(self, reference: Data) -> Data | None:
        result = self.run(
            *("get", "service", f"--namespace={reference['namespace']}", "--ignore-not-found"),
            *("-o=json", "--", reference["name"]),
            doing=f"look for the Service {reference['namespace']}/{reference['name']}",
        )
        service: Data | None = json.loads(result.out) if result.out.strip() else None
        return service

    def policy_owners(self, chart: str) -> list[str]:
        """The release that installed the chart's admission policy, if that can be read."""
        result = self.attempt("get", "validatingadmissionpolicy", f"{chart}-crd-guard", "-o=json")
        return (
            []
            if result.code
            else list(filter(None, [release_of(json.loads(result.out)["metadata"])]))
        )

    def has_release(self, release: str) -> bool:
        """Whoever may not list Secrets is taken at their word."""
        namespace, _, name = release.partition("/")
        selector = f"--selector=owner=helm,name={name},status!=uninstalled"
        result = self.attempt("get", "secrets", f"--namespace={namespace}", selector, "-o=name")
        return bool(result.code or result.out.strip())

    def objects(self, name: str, version: str) -> list[Data]:
        plural, _, group = name.partition(".")
        console.progress(f"reading the {plural} in the context {self.name}")
        raw = self.run(
            "get",
            f"{plural}.{version}.{group}",
            "--all-namespaces",
            "-o=json",
            doing=f"list the {plural}",
        )
        items: list[Data] = json.loads(raw.out)["items"]
        return items


def groups_of(crds: Iterable[str]) -> set[str]:
    return {name.partition(".")[2] for name in crds}
