"""Creates the operator's sample resources, and sees that they stay as they were."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from crdscaffold.cluster.api import CRDS, Api, Reply, wait_for
from crdscaffold.compat.finding import ITEMS, Steps, path_of
from crdscaffold.compat.gate import HOW_TO_ACCEPT
from crdscaffold.errors import FOUND, Error
from crdscaffold.manifests import kinds
from crdscaffold.manifests.metadata import name_of
from crdscaffold.manifests.reader import Data, Document, dig

_SECONDS_TO_BE_SERVED = 10


class Created(NamedTuple):
    title: str
    crd: str
    path: str
    stored: Data

    def path_in(self, version: str) -> str:
        present = self.stored["apiVersion"]
        return self.path.replace(present, f"{kinds.group_of(present)}/{version}", 1)


def create(api: Api, samples: list[Document], *, dry_run: bool = False) -> list[Created]:
    """The custom resources of the chart's API groups. Other objects only lend them support."""
    crds = api.items(CRDS)
    names = {(c["spec"]["group"], c["spec"]["names"]["kind"]): c["metadata"]["name"] for c in crds}
    created = []
    for sample in samples:
        group, kind = kinds.group_of(sample.data["apiVersion"]), sample.data["kind"]
        if "." in group and not any(group == ours for ours, _ in names):
            continue
        path, reply = _post(api, sample, dry_run)
        if reply.status == 409 and (group, kind) in names:
            # Samples of two versions often share a name.
            about = sample.data["metadata"] | {"name": "", "generateName": f"{name_of(sample)}-"}
            renamed = sample._replace(data=sample.data | {"metadata": about})
            path, reply = _post(api, renamed, dry_run)
        if not reply.is_ok and reply.status != 409:
            raise _refused(sample, reply.message)
        if (group, kind) in names:
            name = reply.data["metadata"]["name"]
            title = f"the {kind} {name} of {sample.where}"
            created.append(Created(title, names[group, kind], f"{path}/{name}", reply.data))
    return created


def create_valid(api: Api, samples: list[Document]) -> tuple[list[Created], list[str]]:
    """Also says why each other one is refused. It is too late to mend those of a past release."""
    created, refused = [], []
    for sample in samples:
        try:
            created += create(api, [sample])
        except Error as problem:
            refused.append(problem.cause)
    return created, refused


def require_present(api: Api, created: list[Created]) -> None:
    for each in created:
        crd = api.get(f"{CRDS}/{each.crd}")
        if crd is None or crd["metadata"].get("deletionTimestamp"):
            raise Error(
                f"{each.title} was deleted with its CRD",
                "Annotate the CRD `helm.sh/resource-policy: keep`: crdscaffold library --keep",
                FOUND,
            )


def require_unchanged(
    api: Api, created: list[Created], accepted: Callable[[str, str], bool]
) -> None:
    """`accepted` tells whether a loss in a CRD, at a path, is on purpose."""
    require_present(api, created)
    for each in created:
        served = served_versions(api.must("GET", f"{CRDS}/{each.crd}"))
        version = each.stored["apiVersion"].partition("/")[2]
        reply = api.call("GET", each.path_in(version if version in served else served[0]))
        if not reply.is_ok:
            raise Error(f"{each.title} cannot be read: {reply.message}", "Correct the CRD.", FOUND)
        # Only the operator's own conversion could tell what it should be in another version.
        if version in served:
            was = {key: value for key, value in each.stored.items() if key != "metadata"}
            for path in map(path_of, _lost(was, reply.data, ())):
                if not accepted(each.crd, path):
                    remedy = f"Restore that field in the CRD. {HOW_TO_ACCEPT}"
                    raise Error(f"{each.title} lost its {path}", remedy, FOUND)


def served_versions(crd: Data) -> list[str]:
    return [version["name"] for version in crd["spec"]["versions"] if version["served"]]


def _post(api: Api, sample: Document, dry_run: bool) -> tuple[str, Reply]:
    data = sample.data
    namespace = dig(data, "metadata", "namespace") or "default"
    api.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    path = wait_for(
        lambda: api.collection(data["apiVersion"], data["kind"], namespace), _SECONDS_TO_BE_SERVED
    )
    if path is None:
        raise _refused(sample, f"no CRD serves it in {data['apiVersion']}")
    query = "fieldValidation=Strict" + "&dryRun=All" * dry_run
    return path, api.call("POST", f"{path}?{query}", data)


def _refused(sample: Document, message: str) -> Error:
    is_stub = "spec" in sample.data and sample.data["spec"] is None
    return Error(
        f"{sample.where}: the {sample.data['kind']} is refused: {message}",
        "Fill in its spec, or write `spec: {}`." if is_stub else "Correct the sample or the CRD.",
        FOUND,
    )


def _lost(old: Any, new: Any, steps: Steps) -> Iterator[Steps]:
    """What a new default adds is no loss."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from _lost(value, new.get(key), (*steps, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for was, now in zip(old, new, strict=True):
            yield from _lost(was, now, (*steps, ITEMS))
    elif old != new:
        yield steps
