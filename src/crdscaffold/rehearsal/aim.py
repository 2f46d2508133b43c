"""The Pod Security level that a chart aims at."""

from crdscaffold import tools
from crdscaffold.cluster.api import Api
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import sources
from crdscaffold.manifests.reader import dig
from crdscaffold.project import Project
from crdscaffold.rehearsal import security, stage
from crdscaffold.rehearsal.subject import Subject


def pod_security(api: Api, project: Project, earliest: Subject) -> str:
    """The one that Chart.yaml names, or else the strictest that the pods' origin passes.

    That is the source for a chart that follows one, and `earliest` for an adopted chart.
    """
    if named := dig(project.metadata(), "annotations", security.ANNOTATION):
        if named not in security.LEVELS:
            raise Error(
                f"{show(project.chart / 'Chart.yaml')}: {security.ANNOTATION} is {named}",
                f"Use one of {', '.join(security.LEVELS)}.",
            )
        return str(named)
    snapshot = project.state_file("source.yaml")
    if project.adopted:
        objects = stage.objects_in(tools.attempt("helm", "template", earliest.chart).out)
    elif source := project.kustomization or (snapshot.exists() and snapshot):
        objects = [each.data for each in sources.load(source, project.root).others]
    else:
        objects = []
    return security.strictest_level(api, security.pods_of(objects))
