"""Has the API server judge a release's pods by Pod Security's levels."""

from collections.abc import Iterable

from crdscaffold.cluster.api import Api
from crdscaffold.errors import FOUND, Error
from crdscaffold.manifests import kinds
from crdscaffold.manifests.reader import Data
from crdscaffold.rehearsal import pods
from crdscaffold.rehearsal.pods import Pod

LEVELS = ("restricted", "baseline", "privileged")
ANNOTATION = "crdscaffold/pod-security"


def pods_of(objects: Iterable[Data]) -> list[Pod]:
    """Not those of `helm test`, which no install runs."""
    return [
        pods.of_workload(each["kind"], each)
        for each in objects
        if each["kind"] in kinds.POD_TEMPLATES
        and "test" not in (each["metadata"].get("annotations") or {}).get("helm.sh/hook", "")
    ]


def strictest_level(api: Api, reference: list[Pod]) -> str:
    admitting = (level for level in LEVELS if not any(_refusal(api, p, level) for p in reference))
    return next(admitting, LEVELS[-1])


def require_admitted(api: Api, release: list[Pod], level: str) -> None:
    for pod in release:
        if refusal := _refusal(api, pod, level):
            raise Error(
                f"the pod of the {pod.title} is refused: {refusal}",
                f"Correct its security context. Or aim lower than {level}, with the annotation "
                f"{ANNOTATION} in Chart.yaml.",
                FOUND,
            )


def _refusal(api: Api, pod: Pod, level: str) -> str:
    namespace = {"name": f"pods-{level}", "labels": {"pod-security.kubernetes.io/enforce": level}}
    api.call("POST", "/api/v1/namespaces", {"metadata": namespace})
    path = f"/api/v1/namespaces/{namespace['name']}/pods?dryRun=All"
    reply = api.call("POST", path, {"metadata": {"name": "pod"}, "spec": pod.spec})
    return "" if reply.is_ok else reply.message
