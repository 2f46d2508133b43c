"""What the chart should hold for a source, before the owner's edits are considered."""

from typing import NamedTuple

from crdscaffold.importer import access, manager, parts, templates
from crdscaffold.importer.context import Context
from crdscaffold.importer.fits import PARTS
from crdscaffold.importer.manager import Repository
from crdscaffold.importer.settings import Settings
from crdscaffold.manifests.reader import Data

# The keys at the top of the template's values.yaml that the manager's settings do not have.
_OTHER_VALUES = {
    *("certManager", "commonAnnotations", "commonLabels", "crds", "enabled", "envVars"),
    *("existingSecrets", "extraArgs", "extraEnv", "extraObjects", "extraVolumeMounts"),
    *("extraVolumes", "fullnameOverride", "global", "images", "nameOverride"),
    *("namespaceOverride", "rbac", "watchNamespaces", "webhook"),
}


class Draft(NamedTuple):
    # What goes into the answer from_source.
    answer: Data
    settings: Settings
    app_version: str | None
    # By path in the chart.
    templates: dict[str, str]
    # The entries of files/rbac.yaml and files/webhooks.yaml.
    roles: list[Data]
    configurations: list[Data]
    notes: list[str]


def build(context: Context, repository: Repository, *, subchart: bool) -> Draft:
    standard = Settings.joined([manager.settings(context, repository), parts.settings(context)])
    taken = _OTHER_VALUES | {keys[0] for keys in standard.values}
    carried = templates.of(context, taken, subchart=subchart)
    secrets = [
        Settings.one(
            ("existingSecrets", key),
            name,
            f"A Secret that you create, with the keys that {name} has in the source.",
        )
        for key, name in context.naming.secrets.items()
    ]
    notes = [
        f"the data of the Secret {name} stays out of the chart. Create it, and name it in "
        f"existingSecrets.{key}"
        for key, name in context.naming.secrets.items()
    ]
    selector = context.identity.selector
    if selector not in (None, context.facts.manager.spec.get("selector", {})):
        notes.append("the manager keeps its selector, since a change would make every upgrade fail")
    return Draft(
        _answer(context),
        Settings.joined(
            [standard, context.references.images.settings(), carried.settings, *secrets]
        ),
        manager.app_version(context.facts.container),
        carried.files,
        access.roles(context),
        access.configurations(context),
        [*carried.notes, *notes],
    )


def _answer(context: Context) -> Data:
    facts, identity = context.facts, context.identity
    names = {"prefix": facts.prefix, "namespace": facts.source.home}
    optional = {
        "names": None if identity.has_own_names else names,
        "selector": identity.selector,
        "apiServices": [each.name for each in facts.source.objects if facts.takes_chart_ca(each)],
        "usualRoles": identity.usual_roles,
        "replaced": [PARTS[part].file for part in context.fits.replaced],
    }
    return {"parts": parts.described(context)} | {k: v for k, v in optional.items() if v}
