"""The names and the selector that releases have already, and that following must not change."""

from typing import NamedTuple

from crdscaffold.importer.facts import Facts
from crdscaffold.importer.fits import PARTS, Fits
from crdscaffold.importer.naming import Naming, quoted
from crdscaffold.importer.objects import Key, Object
from crdscaffold.manifests import kinds
from crdscaffold.manifests.reader import Data

# The template's selector, as expressions.
_OWN_SELECTOR = {
    "app.kubernetes.io/name": ".Chart.Name",
    "app.kubernetes.io/instance": ".Release.Name",
    "app.kubernetes.io/component": '"manager"',
}


class Settled(NamedTuple):
    """What the chart had before this run."""

    # It was made before it followed anything, so its names are the template's.
    has_own_names: bool
    # The manager's name in the source and its selector, when it last followed.
    manager: str
    selector: Data | None
    # The entries of files/rbac.yaml.
    roles: list[Data]


class Identity(NamedTuple):
    has_own_names: bool
    # None: the template's.
    selector: Data | None
    # The labels of the manager's pod that the chart's selector sets.
    selector_labels: set[str]
    # Those of them that it sets to something else than the source does, as expressions.
    overruled_labels: dict[str, str]
    suffixes: dict[Key, str]
    # Those of the library's usual roles that the source has nothing for.
    usual_roles: list[str]


def find(facts: Facts, fits: Fits, settled: Settled) -> Identity:
    if settled.has_own_names:
        naming = Naming(facts, "", {})
        suffixes = _out_of_the_way(facts, fits, naming) | _role_suffixes(
            facts, naming, settled.roles
        )
        for name, member in fits.filled.items():
            suffixes[facts.source.key(member)] = PARTS[name].suffix
        usual = {"leaderElection": "leader-election", "secureMetrics": "metrics-auth"}
        missing = [name for name, suffix in usual.items() if suffix not in suffixes.values()]
        return Identity(True, None, set(_OWN_SELECTOR), _OWN_SELECTOR, suffixes, missing)
    selector = facts.manager.spec.get("selector", {})
    if settled.selector and settled.manager == facts.manager.name:
        selector = settled.selector
    labels = selector.get("matchLabels", {})
    overruled = {
        key: quoted(value)
        for key, value in labels.items()
        if facts.manager.pod_labels.get(key) != value
    }
    return Identity(False, selector, set(labels), overruled, {}, [])


def _out_of_the_way(facts: Facts, fits: Fits, naming: Naming) -> dict[Key, str]:
    """Suffixes for the objects that would have the name of one of the chart's own."""
    taken = {(part.kind, part.suffix) for name, part in PARTS.items() if name not in fits.replaced}
    keys = map(facts.source.key, fits.carried)
    suffixes = {key: naming.part(key)["suffix"] for key in keys}
    return {key: f"{suffix}-2" for key, suffix in suffixes.items() if (key.kind, suffix) in taken}


def _role_suffixes(facts: Facts, naming: Naming, earlier: list[Data]) -> dict[Key, str]:
    source = facts.source
    account = Key("ServiceAccount", facts.manager.account)
    binding_names = {
        (entry["kind"], entry["name"]): binding["name"]
        for entry in earlier
        for binding in reversed(entry.get("bindings") or [entry.get("binding")])
        if binding and {} in binding.get("subjects", [{}])
    }
    suffixes: dict[Key, str] = {}
    for role in source.of_kind(kinds.RBAC, *kinds.ROLES):
        key = source.key(role)
        bindings = [b for b in source.bindings().get(key, []) if account in source.accounts_of(b)]
        usual = _usual_name(role, is_held=bool(bindings)) if key.namespace is None else None
        name = binding_names.get((role.kind, naming.part(key)["suffix"]))
        if name and name != usual:
            suffixes |= {source.key(binding): name for binding in bindings[:1]}
        elif usual and usual not in suffixes.values():
            suffixes |= dict.fromkeys(map(source.key, [role, *bindings[:1]]), usual)
    return suffixes


def _usual_name(role: Object, *, is_held: bool) -> str | None:
    """The library's role that does the same job."""
    rules = role.body.get("rules", [])
    resources = {name for rule in rules for name in rule.get("resources", [])}
    if role.kind == "Role":
        locks = {"leases", "configmaps", "configmaps/status", "events"}
        return (
            "leader-election" if is_held and "leases" in resources and resources <= locks else None
        )
    if is_held:
        return "metrics-auth" if resources == {"tokenreviews", "subjectaccessreviews"} else None
    return (
        "metrics-scraper"
        if [rule.get("nonResourceURLs") for rule in rules] == [["/metrics"]]
        else None
    )
