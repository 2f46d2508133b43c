"""Every object that the chart has no template for, as one of its own."""

import hashlib
import re
from typing import NamedTuple

from crdscaffold.importer import switches, workloads
from crdscaffold.importer.context import Context
from crdscaffold.importer.naming import camel, quoted
from crdscaffold.importer.objects import POD_SELECTORS, Object
from crdscaffold.importer.serving import ADMISSION, hooks_of
from crdscaffold.importer.settings import Settings
from crdscaffold.importer.switches import Switch
from crdscaffold.manifests import kinds
from crdscaffold.manifests.metadata import ARGO_OPTIONS, INJECT_CA, KEEP
from crdscaffold.manifests.reader import Data
from crdscaffold.manifests.writer import Lines, Verbatim, to_json

FOLDER = "templates/imported"


class Templates(NamedTuple):
    # By path in the chart.
    files: dict[str, str]
    settings: Settings
    notes: list[str]


def of(context: Context, taken: set[str], *, subchart: bool) -> Templates:
    """`taken` are the keys that values.yaml has at its top."""
    source, taken = context.facts.source, set(taken)
    files: dict[str, str] = {}
    settings, notes = [], []
    for member in context.fits.carried:
        key = source.key(member)
        body, top = _body(context, member), ""
        if member.template_path:
            top = camel(context.naming.part(key)["suffix"])
            while top in taken:
                top += member.kind
            taken.add(top)
            body, own = workloads.templated(context, member, body, top)
            settings.append(own)
        head = {"apiVersion": member.api_version, "kind": member.kind}
        text = context.references.as_template(
            head | {"metadata": _metadata(context, member, top)} | body
        )
        delays = _delays(context, member, subchart=subchart)
        notes += [f"the {member} {delay.wording}" for delay in delays]
        if conditions := [*context.switches.of(key), *delays]:
            text = f"{{{{- if {switches.all_of(conditions)} }}}}\n{text}{{{{- end }}}}\n"
        stem = re.sub("[^a-z0-9.]+", "-", f"{member.kind}-{context.naming.stem(key)}".lower())[:200]
        while f"{FOLDER}/{stem}.yaml" in files:
            stem += f"-{member.namespace or 'too'}"
        files[f"{FOLDER}/{stem}.yaml"] = text
    if refusals := _refusals(context):
        files[f"{FOLDER}/requirements.yaml"] = refusals
    return Templates(dict(sorted(files.items())), Settings.joined(settings), notes)


def _body(context: Context, member: Object) -> Data:
    body: Data = context.references.follow(member.body, member.namespace)
    if not member.spec:
        return body
    spec = _selecting(context, member, context.ports.in_spec(member, body["spec"]))
    if context.facts.takes_chart_ca(member):
        ca = context.naming.certificate("caBundle")
        bundle = f"{{{{- with {ca} }}}}\ncaBundle: {{{{ . }}}}\n{{{{- end }}}}"
        spec = {key: value for key, value in spec.items() if key != "caBundle"} | {
            Lines(bundle): None
        }
    return body | {"spec": spec}


def _selecting(context: Context, member: Object, spec: Data) -> Data:
    """A selector of the source's pods must pick those of this release, and of no other."""
    if not context.facts.source.selected_by(member):
        return spec
    indent = 4 if member.kind == "Service" else 6
    labels = workloads.with_release_label(context, member.pod_selector, indent)
    is_overruled = context.identity.overruled_labels.keys() & member.pod_selector.keys()
    if is_overruled and context.facts.picks_only_the_manager(member):
        labels = {
            Lines(f"{{{{- {context.naming.helper('selectorLabels')} | nindent {indent} }}}}"): None
        }
    if member.kind == "Service":
        return spec | {"selector": labels}
    field = POD_SELECTORS.get(member.kind, "selector")
    return spec | {field: spec[field] | {"matchLabels": labels}}


def _metadata(context: Context, member: Object, values_key: str) -> Data:
    source, references = context.facts.source, context.references
    key = source.key(member)
    metadata: Data = {"name": references.name(key)}
    if member.is_a("batch", "Job") and "helm.sh/hook" not in member.annotations:
        metadata["name"] = _job_name(context, member, metadata["name"], values_key)
    if not source.is_cluster_wide(member):
        metadata["namespace"] = key.namespace or references.token(
            context.naming.helper("namespace")
        )

    labels = {name: quoted(value) for name, value in member.labels.items()}
    if member is context.facts.metrics.service:
        labels["crdscaffold/metrics"] = f"({context.naming.helper('fullname')})"
    arguments = ""
    for field, entries in (("labels", labels), ("annotations", _annotations(context, member))):
        pairs = "".join(f"\n    {quoted(name)} {value}" for name, value in entries.items())
        arguments += f'\n  "{field}" (dict{pairs})' if pairs else ""
    call = f'include "{context.naming.chart}.metadata" (dict "root" .{arguments})'
    metadata[Lines(f"{{{{- {call} | nindent 2 }}}}")] = None
    return metadata | ({"finalizers": member.finalizers} if member.finalizers else {})


def _annotations(context: Context, member: Object) -> dict[str, str]:
    """As expressions."""
    annotations = member.annotations
    if member.kind in ("Namespace", "PersistentVolumeClaim"):
        # Deleting one of these would take what is stored in it along.
        annotations = {KEEP: "keep", ARGO_OPTIONS: "Prune=false,Delete=false"} | annotations
    followed = context.references.follow({"annotations": annotations}, member.namespace)
    expressions = {k: context.references.expression(v) for k, v in followed["annotations"].items()}
    if context.facts.takes_chart_ca(member):
        expressions[INJECT_CA] = context.naming.certificate("injectFrom")
    return expressions


def _job_name(context: Context, member: Object, name: str, values_key: str) -> Verbatim:
    """A Job's pod cannot change, so an upgrade that changes it needs a Job by a new name."""
    pod = hashlib.sha256(to_json(member.template).encode()).hexdigest()[:8]
    inputs = [quoted(pod), f".Values.{values_key}", ".Values.imagePullSecrets", ".Values.global"]
    inputs += [".Values.images"] if context.references.images.settings().values else []
    listed = f"list {' '.join(inputs)} ({context.naming.helper('managerImage')})"
    suffix = f'ternary ({listed} | toJson | sha256sum | trunc 6) "" .Release.IsUpgrade'
    arguments = f'"prefix" {context.references.expression(name)} "suffix" ({suffix})'
    return Verbatim(f'{{{{ include "{context.naming.chart}.library.name" (dict {arguments}) }}}}')


def _delays(context: Context, member: Object, *, subchart: bool) -> list[Switch]:
    """A custom resource cannot always come with the first install. Argo CD tries until it can."""
    crd = context.facts.source.crd_of(member)
    if crd is None:
        return []
    is_served = f".Capabilities.APIVersions.Has {quoted(f'{member.api_version}/{member.kind}')}"
    is_offline = f'not (include "{context.naming.chart}.library.online" (dict "root" .))'
    delays = []
    if subchart:
        why = (
            "cannot be created in the step that creates its CRD, so it comes with the first "
            "`helm upgrade`, or at once with crds.static=true"
        )
        delays.append(Switch(f"or .Values.crds.static ({is_served}) ({is_offline})", why))
    if _is_behind_webhook(context, member, crd.name.partition(".")[0]):
        lookup = _lookup(context, member)
        why = (
            "must pass a webhook that does not answer until the manager runs, so it comes with "
            "the first `helm upgrade`"
        )
        delays.append(
            Switch(f"or .Release.IsUpgrade ({is_offline}) (and ({is_served}) ({lookup}))", why)
        )
    return delays


def _lookup(context: Context, member: Object) -> str:
    """The expression for the object as the cluster has it, which a takeover must not leave out."""
    source, references = context.facts.source, context.references
    key = source.key(member)
    namespace = quoted(key.namespace or "")
    if source.is_home(member):
        namespace = f"({context.naming.helper('namespace')})"
    name = references.expression(references.name(key))
    return f"lookup {quoted(member.api_version)} {quoted(member.kind)} {namespace} {name}"


def _is_behind_webhook(context: Context, member: Object, plural: str) -> bool:
    crd = context.facts.source.crd_of(member)
    if crd and crd.service and member.api_version != f"{crd.group}/{crd.storage}":
        return True
    return any(
        {"*", member.group} & set(rule.get("apiGroups", []))
        and {"*", "*/*", plural} & set(rule.get("resources", []))
        and {"*", "CREATE"} & set(rule.get("operations", []))
        for configuration in context.facts.source.of_kind(ADMISSION, *kinds.WEBHOOKS)
        for hook in hooks_of(configuration)
        if hook.get("failurePolicy") != "Ignore" and "service" in hook["clientConfig"]
        for rule in hook.get("rules", [])
    )


def _refusals(context: Context) -> str:
    # The chart's ServiceMonitor refuses this by itself.
    own = (context.fits.filled.get("serviceMonitor"), switches.METRICS)
    needs = [need for need in context.switches.needs if (need.holder, need.switch) != own]
    first: dict[str, str] = {}
    for need in needs:
        is_off = Switch(f"not ({need.switch.test})", "")
        message = f"Set {need.switch.wording}: the {need.holder} needs {need.needed}."
        first.setdefault(switches.all_of([*need.holder_switches, is_off]), message)
    blocks = [
        f"{{{{- if {test} }}}}\n{{{{- fail {quoted(message)} }}}}\n{{{{- end }}}}\n"
        for test, message in first.items()
    ]
    heading = (
        "{{- /* Refuses the values that would leave a reference with nothing behind it. */}}\n"
    )
    return heading + "".join(blocks) if blocks else ""
