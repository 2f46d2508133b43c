"""Whether an adopted chart grants what controller-gen's role does, and has its webhooks."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from crdscaffold.adoption import discovery
from crdscaffold.manifests import kinds, shapes, sources
from crdscaffold.manifests.metadata import name_of
from crdscaffold.manifests.reader import Data, Document, dig
from crdscaffold.manifests.writer import to_json
from crdscaffold.project import Project

# The fields of a webhook that the chart must have as the source does, with their defaults.
_WEBHOOK_FIELDS = {
    "failurePolicy": "Fail",
    "sideEffects": None,
    "matchPolicy": "Equivalent",
    "reinvocationPolicy": "Never",
}
# A chart may add its own conditions to these, but must have the source's.
_WEBHOOK_SCOPES = ("objectSelector", "namespaceSelector", "matchConditions")


class Expected(NamedTuple):
    roles: list[Document]
    webhooks: list[Document]


class Grant(NamedTuple):
    verb: str
    group: str
    # Or a URL, which has no group.
    resource: str
    name: str

    def __str__(self) -> str:
        resource = ".".join(filter(None, [self.resource, self.group]))
        return " ".join(filter(None, [self.verb, resource, self.name]))


class Held(NamedTuple):
    """The rules that one account has."""

    everywhere: list[Data]
    somewhere: list[Data]


def expected(project: Project) -> Expected:
    """From the answers, or else from where kubebuilder has them beside the CRDs."""
    usual = discovery.beside_crds(project.crd_source)
    paths = [project.source(name) or path for name, path in usual.items()]
    roles, hooks = (
        sources.load(path, project.root).others if path.exists() else [] for path in paths
    )
    return Expected(
        [each for each in roles if each.data["kind"] in kinds.ROLES],
        [each for each in hooks if each.data["kind"] in kinds.WEBHOOKS],
    )


def findings(wanted: Expected, objects: list[Data]) -> Iterator[str]:
    accounts = _accounts(objects)
    for role in wanted.roles:
        grants = dict.fromkeys(_grants(shapes.checked(role).get("rules", [])))
        is_cluster_wide = role.data["kind"] == "ClusterRole"
        # The role is for whichever account has most of it.
        gaps = (
            [
                grant
                for grant in grants
                if not _allows(held.everywhere if is_cluster_wide else held.somewhere, grant)
            ]
            for held in accounts or [Held([], [])]
        )
        for grant in min(gaps, key=len):
            granter = f"{role.data['kind']} {name_of(role)}"
            yield f"the {granter} grants `{grant}`, and the chart does not"
    for configuration in wanted.webhooks:
        kind = configuration.data["kind"]
        ours = [
            hook for each in objects if each["kind"] == kind for hook in each.get("webhooks") or []
        ]
        for hook in shapes.checked(configuration).get("webhooks", []):
            yield from (f"the webhook {hook['name']} {text}" for text in _webhook(hook, ours))


def _accounts(objects: list[Data]) -> list[Held]:
    """Those that a pod of the chart runs as."""
    pods = (
        dig(each, *kinds.POD_TEMPLATES.get(each["kind"], ("none",)), "spec") for each in objects
    )
    names = {
        pod.get("serviceAccountName") or pod.get("serviceAccount") or "default"
        for pod in pods
        if pod
    }
    accounts = {name: Held([], []) for name in sorted(names)}
    for binding in (each for each in objects if each["kind"] in kinds.BINDINGS):
        rules = _rules(dig(binding, "roleRef", "kind"), dig(binding, "roleRef", "name"), objects)
        for subject in binding.get("subjects") or []:
            if dig(subject, "kind") == "ServiceAccount" and (
                held := accounts.get(subject.get("name"))
            ):
                held.somewhere.extend(rules)
                held.everywhere.extend(rules if binding["kind"] == "ClusterRoleBinding" else [])
    return list(accounts.values())


def _rules(kind: str, name: str, objects: list[Data]) -> list[Data]:
    if (kind, name) == ("ClusterRole", "cluster-admin"):
        return [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "nonResourceURLs": ["*"]}]
    roles = [each for each in objects if each["kind"] == kind]
    named = [each for each in roles if dig(each, "metadata", "name") == name]
    selectors = [
        s for each in named for s in dig(each, "aggregationRule", "clusterRoleSelectors") or []
    ]
    aggregated = [
        each
        for each in roles
        for labels in filter(None, (dig(selector, "matchLabels") for selector in selectors))
        if labels.items() <= (dig(each, "metadata", "labels") or {}).items()
    ]
    return [rule for each in named + aggregated for rule in each.get("rules") or []]


def _grants(rules: Iterable[Data]) -> Iterator[Grant]:
    for rule in rules:
        names = rule.get("resourceNames") or [""]
        fields = (rule["verbs"], rule.get("apiGroups", []), rule.get("resources", []), names)
        yield from (Grant(*each) for each in product(*fields))
        yield from (
            Grant(verb, "", url, "")
            for verb, url in product(rule["verbs"], rule.get("nonResourceURLs", []))
        )


def _allows(rules: list[Data], grant: Grant) -> bool:
    def has(rule: Data, field: str, *values: str) -> bool:
        return bool({"*", *values} & set(rule.get(field) or []))

    if grant.resource.startswith("/"):
        return any(
            has(rule, "verbs", grant.verb) and has(rule, "nonResourceURLs", grant.resource)
            for rule in rules
        )
    any_parent = f"*/{grant.resource.partition('/')[2]}"
    # A chart names its objects after the release, so any name will do for one that is named.
    return any(
        has(rule, "verbs", grant.verb)
        and has(rule, "apiGroups", grant.group)
        and has(rule, "resources", grant.resource, any_parent)
        and (grant.name or not rule.get("resourceNames"))
        for rule in rules
    )


def _webhook(hook: Data, ours: list[Data]) -> Iterator[str]:
    path = dig(hook, "clientConfig", "service", "path")
    by_path = [
        each for each in ours if path and dig(each, "clientConfig", "service", "path") == path
    ]
    by_name = [each for each in ours if each.get("name") == hook["name"]]
    match = next(iter([each for each in by_name if each in by_path] or by_name or by_path), None)
    if match is None:
        yield "is missing"
        return
    if match not in by_path and path:
        yield f"has the path {dig(match, 'clientConfig', 'service', 'path')}, and the source {path}"
    for field, default in _WEBHOOK_FIELDS.items():
        in_chart, in_source = match.get(field) or default, hook.get(field, default)
        if in_chart != in_source:
            yield f"has {field} {in_chart}, and the source {in_source}"
    for field in _WEBHOOK_SCOPES:
        lacking = _conditions(hook.get(field)) - _conditions(match.get(field))
        yield from (f"lacks {condition} in its {field}" for condition in sorted(lacking))
    theirs, own = _intercepted(hook), _intercepted(match)
    yield from (f"does not intercept `{' '.join(each)}`" for each in sorted(theirs - own))
    yield from (
        f"intercepts `{' '.join(each)}`, and the source does not" for each in sorted(own - theirs)
    )


def _conditions(scope: object) -> set[str]:
    if isinstance(scope, dict):
        labels = [{key: value} for key, value in (scope.get("matchLabels") or {}).items()]
        scope = labels + (scope.get("matchExpressions") or [])
    return set(map(to_json, scope)) if isinstance(scope, list) else set()


def _intercepted(hook: Data) -> set[tuple[str, str, str]]:
    fields = ("operations", "apiGroups", "apiVersions", "resources")
    return {
        (operation, f"{group}/{version}".lstrip("/"), resource)
        for rule in hook.get("rules") or []
        for operation, group, version, resource in product(
            *(rule.get(field) or [] for field in fields)
        )
    }
