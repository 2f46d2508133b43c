"""The proof as one step of a command."""

from crdscaffold.console import count
from crdscaffold.project import Project
from crdscaffold.proof import accepted, findings, trials
from crdscaffold.proof.accepted import Verdict
from crdscaffold.tree import Tree
from crdscaffold.upkeep.follow import Followed


def reach(project: Project, tree: Tree, followed: Followed) -> Verdict:
    renders = trials.run(project, tree, followed)
    source = followed.context.facts.source
    objects = len(source.crds) + sum(not each.has_secret_data for each in source.objects)
    what = (
        f"{count(len(renders), 'render')} of the chart give the source's {count(objects, 'object')}"
    )
    return accepted.judged(project, tree, findings.of(followed.context, renders), what)
