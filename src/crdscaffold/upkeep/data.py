"""files/rbac.yaml and files/webhooks.yaml, for a chart that follows no kustomization too."""

from pathlib import Path
from typing import NamedTuple

from crdscaffold import plan
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests.reader import Data
from crdscaffold.manifests.writer import to_yaml
from crdscaffold.plan import Files
from crdscaffold.project import Project
from crdscaffold.sync import rbac, webhooks
from crdscaffold.tree import Tree
from crdscaffold.upkeep.inputs import Generated

ROLES = "files/rbac.yaml"
WEBHOOKS = "files/webhooks.yaml"


class Contents(NamedTuple):
    # By path in the chart. None: there is nothing to hold. One that is not synced is left out.
    files: dict[str, Data | None]
    notes: list[str]


def of_generated(
    project: Project, tree: Tree, generated: Generated, *, with_conversion: bool
) -> Contents:
    """A source that only a flag leaves out is not synced this time, and its file stays."""
    answers = project.answers | generated.moved
    contents: dict[str, Data | None] = {}
    notes = list(generated.notes)
    if generated.rbac is not None:
        source = project._replace(answers=answers).source("rbac_source") or project.root
        roles = rbac.roles(generated.rbac, source, project.name)
        contents[ROLES] = {"roles": roles.entries}
        notes += roles.notes
    elif answers.get("rbac_source") == "":
        contents[ROLES] = None
    crds = generated.crds.values() if with_conversion or generated.webhooks is not None else []
    hooks = webhooks.configurations(generated.webhooks or [])
    is_synced = generated.webhooks is not None or answers.get("webhook_source") == ""
    content = webhooks.content(hooks.entries, crds)
    if is_synced or (content and project.chart / WEBHOOKS not in tree):
        contents[WEBHOOKS] = content
    return Contents(contents, notes + hooks.notes)


def files(chart: Path, tree: Tree, contents: dict[str, Data | None]) -> Files:
    wanted: Files = {}
    for name, content in contents.items():
        if content is not None:
            wanted |= tree.claim(chart / name, (plan.HEADER + to_yaml(content, sort=True)).encode())
        elif tree.is_generated(chart / name):
            wanted[chart / name] = None
    return wanted


def no_crds(source: Path) -> Error:
    return Error(
        f"{show(source)}: no CRDs found",
        "Run `make manifests`, or correct the source. The chart's CRDs were left alone.",
    )
