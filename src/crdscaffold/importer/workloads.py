"""Values for a workload besides the manager: its images, resources, replicas and scheduling."""

from typing import NamedTuple

from crdscaffold.importer.context import Context
from crdscaffold.importer.naming import camel
from crdscaffold.importer.objects import Object
from crdscaffold.importer.settings import Settings
from crdscaffold.manifests.reader import Data, dig
from crdscaffold.manifests.writer import Lines, Verbatim
from crdscaffold.values.usage import Keys

_SCHEDULING: Data = {"nodeSelector": {}, "tolerations": [], "affinity": {}}


class Templated(NamedTuple):
    data: Data
    settings: Settings


def templated(context: Context, member: Object, body: Data, top: str) -> Templated:
    """`body` is the followed one, and `top` the key that its values go under."""
    template = dig(body, *member.template_path)
    indent = 2 * len(member.template_path) + 2
    pod, settings = _pod(context, member, template["spec"], top, indent)
    template = template | {"spec": pod}
    if member.pod_labels:
        labels = with_release_label(context, member.pod_labels, indent + 2)
        template["metadata"] = template["metadata"] | {"labels": labels}
    body = _replaced(body, member.template_path, template)
    if "replicas" not in member.spec:
        return Templated(body, settings)
    replicas = Settings.one(
        (top, "replicaCount"), member.spec["replicas"], f"Pods of the {member}."
    )
    value = f".Values.{top}.replicaCount"
    is_set = f'not (kindIs "invalid" {value})'
    line = f"{{{{- if {is_set} }}}}\nreplicas: {{{{ int {value} }}}}\n{{{{- end }}}}"
    spec = {Lines(line): None} | {k: v for k, v in body["spec"].items() if k != "replicas"}
    return Templated(body | {"spec": spec}, Settings.joined([replicas, settings]))


def with_release_label(context: Context, labels: dict[str, str], indent: int) -> Data:
    """So that the selectors of one release do not pick the pods of another."""
    helper = context.naming.helper("releaseLabel")
    return {**labels, Lines(f"{{{{- {helper} | nindent {indent} }}}}"): None}


def _replaced(data: Data, path: tuple[str, ...], value: Data) -> Data:
    return data | {path[0]: _replaced(data[path[0]], path[1:], value)} if path else value


def _pod(context: Context, member: Object, followed: Data, top: str, indent: int) -> Templated:
    pod, settings = dict(followed), []
    for field in followed.keys() & {"containers", "initContainers"}:
        pod[field] = []
    for field in ("containers", "initContainers"):
        for number, original in enumerate(member.pod.get(field, [])):
            is_first = field == "containers" and number == 0
            keys = (top,) if is_first else (top, field, camel(original["name"]))
            what = f"the {member}" if is_first else f"{original['name']} in the {member}"
            container = _container(
                context,
                member,
                original | followed[field][number] | {"image": original["image"]},
                keys,
                what,
                indent + 4,
            )
            pod[field].append(container.data)
            settings.append(container.settings)

    is_shared = member.pod.get("imagePullSecrets") in (
        None,
        [],
        context.facts.manager.pod.get("imagePullSecrets"),
    )
    secrets = ".Values.imagePullSecrets"
    if not is_shared:
        secrets = f".Values.{top}.imagePullSecrets"
        own = context.references.for_tpl(followed["imagePullSecrets"])
        settings.append(
            Settings.one(
                (top, "imagePullSecrets"), own, f"Pull secrets of the {member}. Templated."
            )
        )
    call = (
        f'include "{context.naming.chart}.library.pullSecrets" (dict "root" . "secrets" {secrets})'
    )
    pod = _with_block(pod, "imagePullSecrets", call, indent, as_yaml=".")
    for field, empty in _SCHEDULING.items():
        settings.append(
            Settings.one(
                (top, field), member.pod.get(field, empty), f"The {field} of the {member}."
            )
        )
        pod = _with_block(pod, field, f".Values.{top}.{field}", indent)
    if member.group == "batch":
        pod, security = _security(
            context, pod, (top, "podSecurityContext"), f"the pod of the {member}", indent
        )
        settings.append(security)
    return Templated(pod, Settings.joined(settings))


def _container(
    context: Context, member: Object, container: Data, keys: Keys, what: str, indent: int
) -> Templated:
    images = context.references.images
    settings = [
        images.settings_of(container["image"], (*keys, "image"), what),
        Settings.one(
            (*keys, "resources"), container.get("resources", {}), f"Requests and limits of {what}."
        ),
    ]
    image = Verbatim(f"{{{{ {images.expression((*keys, 'image'))} | quote }}}}")
    data = {"name": container["name"], **container, "image": image}
    data = _with_block(data, "resources", f".Values.{'.'.join(keys)}.resources", indent)
    if member.group == "batch":
        data, security = _security(context, data, (*keys, "securityContext"), what, indent)
        settings.append(security)
    return Templated(data, Settings.joined(settings))


def _security(context: Context, data: Data, keys: Keys, what: str, indent: int) -> Templated:
    about = f"The security context of {what}. On OpenShift, user and group ids are left out."
    call = (
        f'include "{context.naming.chart}.library.jobSecurityContext" (dict "root" $ "context" .)'
    )
    return Templated(
        _with_block(data, "securityContext", f".Values.{'.'.join(keys)}", indent, as_yaml=call),
        Settings.one(keys, data.get("securityContext", {}), about),
    )


def _with_block(data: Data, field: str, value: str, indent: int, as_yaml: str = "toYaml .") -> Data:
    """With the field taken from a value, and left out if that is empty."""
    content = f"  {{{{- {as_yaml} | nindent {indent + 2} }}}}"
    block = Lines(f"{{{{- with {value} }}}}\n{field}:\n{content}\n{{{{- end }}}}")
    return {key: item for key, item in data.items() if key != field} | {block: None}
