"""What the CRDs themselves mean for the way in which the chart ships them."""

from typing import NamedTuple

from crdscaffold.errors import to_answer
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.metadata import INJECT_CA
from crdscaffold.project import Project
from crdscaffold.sync import revisions, size
from crdscaffold.tree import Tree
from crdscaffold.upkeep.outcome import Remark, Request


class LaidOut(NamedTuple):
    project: Project
    remarks: list[Remark]


def choose(project: Project, tree: Tree, crds: dict[str, Crd], request: Request) -> LaidOut:
    """The layout is picked once, with the first CRDs, and only if the user has not picked it."""
    if project.subchart:
        return LaidOut(project, [])
    is_open = (
        project.chart / revisions.FILE not in tree
        and "crds_subchart" not in project.answers.get("chosen", [])
    )
    is_full_job = project.kustomization or not request.is_quick
    if is_open and is_full_job and (reason := _why_subchart(crds, project)):
        remark = Remark("guess", f"the CRDs go in a subchart, because {reason}")
        return LaidOut(project.with_answers(crds_subchart=True), [remark])

    # It stays on after conversion has gone, since only it can take that out of the live CRD.
    learned = project.answers.get("from_source", {})
    converting = next((crd for crd in crds.values() if crd.service), None)
    if converting is None or learned.get("needsCrdJob"):
        return LaidOut(project, [])
    note = (
        f"a plain file cannot follow the release's conversion Service, so crds.upgradeJob now "
        f"applies {converting.name}. The subchart needs no Job: {to_answer('crds_subchart=true')}"
    )
    return LaidOut(
        project.with_answers(from_source=learned | {"needsCrdJob": True}), [Remark("note", note)]
    )


def _why_subchart(crds: dict[str, Crd], project: Project) -> str | None:
    for crd in crds.values():
        if crd.service:
            return f"{crd.name} has a conversion webhook, which must follow the release"
        if project.kustomization and INJECT_CA in crd.annotations:
            return f"{crd.name} names a Certificate in the release's namespace"
    bodies = [crd.body_yaml for crd in crds.values()]
    room = 0.8 * size.SECRET_LIMIT
    if 2 * sum(map(len, bodies)) > room and size.Release(bodies, []).size(6) > room:
        return "in crds/ they would leave too little room in Helm's release Secret"
    return None
