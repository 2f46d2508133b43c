"""Rewrites a CRD's objects in its storage version, so that the other versions can be dropped."""

import base64
import hashlib
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import quote, urlencode

from crdscaffold import console
from crdscaffold.cluster import lineage
from crdscaffold.cluster.api import CRDS, MERGE, TIMEOUT, Api, wait_for
from crdscaffold.console import count
from crdscaffold.errors import FOUND, Error
from crdscaffold.manifests.metadata import qualified_name
from crdscaffold.manifests.reader import Data, dig

_PAGE = 250
_WRITERS = 8
_ATTEMPTS = 8
# No answer, a conflict, too many requests, and a server that is busy.
_PASSING = (0, 409, 429, 503, 504)
_SECONDS_BETWEEN_REPORTS = 2


class Migration:
    def __init__(self, api: Api, name: str) -> None:
        self.api, self.name = api, name
        reply = api.call("GET", f"{CRDS}/{quote(name, safe='')}")
        if not (reply.is_ok and name):
            raise Error(
                f"could not read the CRD {name}: {reply.message}",
                "Name it as PLURAL.GROUP, and check KUBECONFIG and --context.",
            )
        self.crd = reply.data
        self.spec = self.crd["spec"]
        self.storage = next(each for each in self.spec["versions"] if each["storage"])
        self.version = f"{self.spec['group']}/{self.storage['name']}"
        stored = dig(self.crd, "status", "storedVersions") or []
        self.old_versions = [version for version in stored if version != self.storage["name"]]

    def require_safe(self, *, allow_pruning: bool) -> None:
        if not self.storage["served"]:
            raise Error(
                f"{self.name}: the storage version, {self.storage['name']}, is not served",
                "Serve it first. Nothing was changed.",
            )
        if dig(self.spec, "conversion", "strategy") == "Webhook" or allow_pruning:
            return
        lost = [
            f"{version['name']}.{field}"
            for version in self.spec["versions"]
            if version["name"] in self.old_versions
            for field in lineage.pruned(_schema(version), _schema(self.storage))
        ]
        if lost:
            raise Error(
                f"{self.name}: nothing converts to {self.storage['name']}, which lacks "
                + ", ".join(lost[:10]),
                "Install a release with a conversion webhook. Or lose those fields: "
                "--allow-pruning. Nothing was changed.",
                FOUND,
            )

    def run(self, *, dry_run: bool) -> bool:
        """Whether every object was rewritten. Until then the CRD itself stays as it is."""
        self._await_storage_version()
        done, failed, reported = 0, 0, time.monotonic()
        with ThreadPoolExecutor(_WRITERS) as pool:
            for page in self._pages():
                problems = pool.map(partial(self._rewrite, dry_run=dry_run), page)
                for item, problem in zip(page, problems, strict=True):
                    if problem:
                        print(f"could not rewrite {self.name} {qualified_name(item)}: {problem}")
                    done, failed = done + (not problem), failed + bool(problem)
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    console.progress(f"{self.name}: {count(done, 'object')} so far")
                    reported = time.monotonic()
        verb = "would be" if dry_run else "now"
        print(f"{self.name}: {count(done, 'object')} {verb} stored as {self.storage['name']}")
        if failed:
            print(f"{self.name}: {failed} left. Mend or delete those, and run this again")
        elif self.old_versions and not dry_run:
            self._trim()
            print(f"{self.name}: a release can now drop {', '.join(self.old_versions)}")
        return not failed

    def _await_storage_version(self) -> None:
        """Just after an upgrade, the server may still write the old one."""
        digest = hashlib.sha256(f"{self.version}/{self.spec['names']['kind']}".encode()).digest()
        wanted = base64.b64encode(digest[:8]).decode()

        def is_in_force() -> bool:
            resources = (self.api.get(f"/apis/{self.version}") or {}).get("resources") or []
            return any(each.get("storageVersionHash") == wanted for each in resources)

        if not wait_for(is_in_force, TIMEOUT):
            raise Error(
                f"{self.name}: the API server does not store {self.version} yet",
                "Check that the CRD is Established, and run this again.",
            )

    def _pages(self) -> Iterator[list[Data]]:
        query = {"limit": str(_PAGE)}
        while True:
            reply = self.api.call("GET", f"{self._path('')}?{urlencode(query)}")
            token = dig(reply.data, "metadata", "continue")
            # When a list has lasted too long, the refusal has a token that goes on from there.
            if not reply.is_ok and not (reply.status == 410 and token):
                raise Error(
                    f"could not list {self.name}: {reply.message}",
                    "Check your rights and the conversion webhook, and run this again.",
                )
            yield reply.data.get("items") or []
            if not token:
                return
            query["continue"] = token

    def _path(self, namespace: str) -> str:
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"/apis/{self.version}{scope}/{self.spec['names']['plural']}"

    def _rewrite(self, item: Data, *, dry_run: bool) -> str:
        """Why it failed, if it did. Any write stores the whole object, so this one is small."""
        about = item["metadata"]
        path = f"{self._path(about.get('namespace', ''))}/{about['name']}"
        for attempt in range(_ATTEMPTS):
            owners = about.get("managedFields") or []
            patch = {"resourceVersion": about["resourceVersion"]}
            if any(each.get("apiVersion") != self.version for each in owners):
                patch["managedFields"] = moved_owners(owners, self.version)
            elif not self.old_versions:
                return ""
            target = f"{path}?dryRun=All" if dry_run else path
            reply = self.api.call("PATCH", target, {"metadata": patch}, MERGE)
            is_gone = reply.status == 404 and dig(reply.data, "details", "name") == about["name"]
            if reply.is_ok or is_gone:
                return ""
            if reply.status not in _PASSING:
                break
            time.sleep(0.01 * 2**attempt)
            about = (self.api.get(path) or item)["metadata"]
        return reply.message

    def _trim(self) -> None:
        now = self.api.must("GET", f"{CRDS}/{self.name}")["metadata"]
        was = self.crd["metadata"]
        if (now["uid"], now["generation"]) != (was["uid"], was["generation"]):
            raise Error(f"{self.name} changed during the migration", "Run this again.", FOUND)
        patch = {
            "metadata": {"resourceVersion": now["resourceVersion"]},
            "status": {"storedVersions": [self.storage["name"]]},
        }
        self.api.must("PATCH", f"{CRDS}/{self.name}/status", patch, MERGE)


def moved_owners(entries: list[Data], version: str) -> list[Data]:
    """managedFields in one version. Server-side apply fails on an entry of a version that is gone.

    A manager that wrote in two versions has two entries, of which the server would keep one.
    """
    merged: dict[tuple[object, ...], Data] = {}
    for entry in entries:
        key = tuple(entry.get(field) for field in ("manager", "operation", "subresource"))
        fields = _union(merged.get(key, {}).get("fieldsV1") or {}, entry.get("fieldsV1") or {})
        merged[key] = entry | {"apiVersion": version, "fieldsV1": fields}
    return list(merged.values())


def _union(one: Data, other: Data) -> Data:
    result = one | other
    for key in one.keys() & other.keys():
        # An empty set owns the field itself, which `.` says once there are fields below it.
        itself: Data = {".": {}} if bool(one[key]) != bool(other[key]) else {}
        result[key] = _union(one[key], other[key]) | itself
    return result


def _schema(version: Data) -> Data:
    schema: Data = version["schema"]["openAPIV3Schema"]
    return schema
