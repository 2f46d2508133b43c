"""The proof as one step of a command."""

from typing import NamedTuple

from crdscaffold.console import count
from crdscaffold.project import Project
from crdscaffold.proof import accepted, findings, trials
from crdscaffold.tree import Tree
from crdscaffold.upkeep.follow import Followed


class Verdict(NamedTuple):
    findings: list[str]
    # Those that the owner has not accepted.
    open: list[str]
    summary: str


def reach(project: Project, tree: Tree, followed: Followed) -> Verdict:
    renders = trials.run(project, tree, followed)
    return _judged(project, tree, followed, findings.of(followed.context, renders), len(renders))


def _judged(
    project: Project, tree: Tree, followed: Followed, found: list[str], renders: int
) -> Verdict:
    reasons = accepted.read(project, tree)
    still_open = [text for text in found if text not in reasons]
    source = followed.context.facts.source
    objects = len(source.crds) + sum(not each.has_secret_data for each in source.objects)
    on_purpose = f" and {len(found) - len(still_open)} on purpose" if found != still_open else ""
    summary = (
        f"{count(renders, 'render')} of the chart give the source's {count(objects, 'object')}, "
        f"with {count(len(still_open), 'difference')}{on_purpose}"
    )
    return Verdict(found, still_open, summary)
