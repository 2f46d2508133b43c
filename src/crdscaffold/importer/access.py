"""The source's roles and webhook configurations, as the data that the library renders."""

from crdscaffold.importer.context import Context
from crdscaffold.importer.objects import Key, Object
from crdscaffold.manifests import kinds
from crdscaffold.manifests.metadata import GENERATOR, INJECT_CA
from crdscaffold.manifests.reader import Data
from crdscaffold.sync import rbac, webhooks


def roles(context: Context) -> list[Data]:
    """The entries of files/rbac.yaml."""
    source = context.facts.source
    defined = {source.key(role): role for role in source.of_kind(kinds.RBAC, *kinds.ROLES)}
    entries = []
    for key in sorted({*defined, *source.bindings()}, key=str):
        bindings = source.bindings().get(key, [])
        listed = [_binding(context, binding) for binding in bindings]
        place = {"namespace": key.namespace} if key.namespace else {}
        if key in defined:
            role = defined[key]
            rules = context.references.follow(rbac.rules_of(role.body), role.namespace)
            entry = _heading(context, role) | rules | ({"bindings": listed} if listed else {})
            entry["watched"] = _is_watched(context, role)
        else:
            entry = rbac.external_role(key.kind, key.name, listed, place)
        # Only the rights of the operator's own programs move with watchNamespaces.
        if not (entry.get("watched") and any(map(source.accounts_of, bindings))):
            entry.pop("watched", None)
        entries.append(context.references.for_tpl(entry))
    return entries


def configurations(context: Context) -> list[Data]:
    """The entries of files/webhooks.yaml."""
    source, serving = context.facts.source, context.facts.serving
    entries = []
    for member in serving.configurations if serving else []:
        assert serving
        hooks = [
            webhooks.unaddressed(hook) if serving.is_called_by(hook, source) else hook
            for hook in webhooks.hooks_of(member.document)
        ]
        # The library sets this one, if the certificate is the chart's.
        entry = _heading(context, member, INJECT_CA if serving.certificate else "")
        entries.append(
            context.references.for_tpl(entry | context.references.follow({"webhooks": hooks}))
        )
    return entries


def _heading(context: Context, member: Object, left_out: str = "") -> Data:
    key = context.facts.source.key(member)
    part = context.naming.part(key)
    annotations = {k: v for k, v in member.annotations.items() if k not in (GENERATOR, left_out)}
    fields = {
        "kind": member.kind,
        "name": part["suffix"],
        "unprefixed": part.get("unprefixed"),
        "namespace": key.namespace,
        "labels": member.labels,
        **context.references.follow({"annotations": annotations}, member.namespace),
    }
    return {field: value for field, value in fields.items() if value}


def _binding(context: Context, binding: Object) -> Data:
    """The library fills in the manager's account, for no subjects or for one with no name."""
    source = context.facts.source
    manager = Key("ServiceAccount", context.facts.manager.account)
    subjects = []
    for subject in binding.body.get("subjects", []):
        namespace = source.away(subject.get("namespace", binding.namespace))
        is_manager = Key(subject["kind"], subject["name"], namespace) == manager
        if subject["kind"] == "ServiceAccount":
            # In a watched namespace, a subject with none would mean that one.
            subject = {"namespace": namespace or source.home, **subject}
        subjects.append({} if is_manager else subject)
    followed = context.references.follow({"subjects": subjects}, binding.namespace)
    return _heading(context, binding) | ({} if subjects == [{}] else followed)


def _is_watched(context: Context, role: Object) -> bool:
    """A Role is about what the operator watches only if it covers the operator's own CRDs."""
    source = context.facts.source
    if role.kind == "ClusterRole":
        return rbac.is_watched(role.body)
    groups = {group for rule in role.body.get("rules", []) for group in rule.get("apiGroups", [])}
    return source.is_home(role) and any(crd.group in groups for crd in source.crds.values())
