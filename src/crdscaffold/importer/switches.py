"""Which on/off values each object exists under, so that turning one off leaves nothing dangling.

An object goes with a Service that it calls or watches, and a certificate with its issuer. Where
anything else needs an object, the value that would turn that off is refused.
"""

from collections.abc import Collection
from typing import NamedTuple

from crdscaffold.importer import flags
from crdscaffold.importer.facts import Facts
from crdscaffold.importer.objects import Key, Object
from crdscaffold.importer.references import References, Use
from crdscaffold.manifests import kinds
from crdscaffold.manifests.metadata import INJECT_CA

# A kind that the chart has an optional object of, and the value that turns it on.
OPTIONAL = {
    "ServiceMonitor": "serviceMonitor",
    "NetworkPolicy": "networkPolicy",
    "PodDisruptionBudget": "podDisruptionBudget",
}
# A name in one of these is no need: it grants or certifies something that may never exist.
HARMLESS_FIELDS = ("resourceNames", "dnsNames", "commonName", "expression")


class Switch(NamedTuple):
    test: str
    # What the values must say for the test to pass.
    wording: str


def _enabled(group: str) -> Switch:
    return Switch(f".Values.{group}.enabled", f"{group}.enabled=true")


METRICS, WEBHOOK = _enabled("metrics"), _enabled("webhook")
CLUSTER_WIDE = Switch("not .Values.rbac.namespaced", "rbac.namespaced=false")
SELF_MANAGED = Switch(".Values.webhook.selfManaged", "webhook.selfManaged=true")
FROM_CHART = Switch("not .Values.webhook.selfManaged", "webhook.selfManaged=false")


class Need(NamedTuple):
    """Something that cannot go, and so rules a value out."""

    holder: Object
    holder_switches: list[Switch]
    needed: str
    switch: Switch


def all_of(switches: Collection[Switch]) -> str:
    tests = [switch.test for switch in switches]
    if len(tests) == 1:
        return tests[0]
    return "and " + " ".join(f"({test})" if " " in test else test for test in tests)


class Switches:
    def __init__(self, facts: Facts, references: References, carried: Collection[Object]) -> None:
        """`carried` are the objects with templates of their own, which can take a condition."""
        self._facts = facts
        source = facts.source
        self.cert_manager = Switch(
            references.naming.certificate("hasCertManager"), "certManager.enabled=true"
        )
        self._has_monitor = bool(source.of_kind(kinds.MONITORING, "ServiceMonitor"))
        self._of = {source.key(each): self._own(each) for each in source.objects}
        self._of |= self._secrets()
        # The library renders these, and looks after what they refer to.
        as_data = facts.serving.configurations if facts.serving else []
        needed = {
            each: self._needed(each, references.uses(each))
            for each in source.objects
            if each.group != kinds.RBAC and each not in as_data
        }
        can_go = [
            each
            for each in carried
            if not (each.template_path or each.kind in ("ConfigMap", "Secret"))
        ]
        while sum(self._inherit(each, needed[each]) for each in can_go):
            pass
        self.needs = [
            Need(holder, self.of(source.key(holder)), f"the {key.kind} {key.name}", switch)
            for holder, keys in needed.items()
            for key in keys
            for switch in self.of(key)
            if switch not in self.of(source.key(holder))
        ]
        serving = facts.serving
        # A certificate that the chart generates has only the webhook's own host.
        self.needs += [
            Need(service, [WEBHOOK], "its host in the certificate", self.cert_manager)
            for service in self._other_hosts(references)
        ]
        if serving and serving.provider == "selfManaged" and not serving.can_mount(facts.container):
            self.needs.append(Need(facts.manager, [WEBHOOK], "its own certificate", SELF_MANAGED))

    def of(self, key: Key) -> list[Switch]:
        return self._of.get(key, [])

    def _own(self, member: Object) -> list[Switch]:
        facts, serving = self._facts, self._facts.serving
        if member.group == kinds.RBAC or member.has_secret_data:
            return []  # Whoever turns these off provides them.
        switches = [] if facts.source.is_home(member) else [CLUSTER_WIDE]
        if serving and member in (serving.service, *serving.configurations):
            return [WEBHOOK]
        if member is facts.metrics.service:
            return [METRICS]
        if serving and member is serving.certificate:
            return [WEBHOOK, self.cert_manager]
        if serving and serving.certificate and member.group == kinds.CERT_MANAGER:
            return [self.cert_manager, *switches]
        if member.kind in OPTIONAL and member.group in ("policy", "networking.k8s.io"):
            return [_enabled(OPTIONAL[member.kind]), *switches]
        if member.group == kinds.MONITORING and self._has_monitor:
            return [_enabled("serviceMonitor"), *switches]
        return switches

    def _secrets(self) -> dict[Key, list[Switch]]:
        """The Secrets that cert-manager or the chart makes."""
        source, serving = self._facts.source, self._facts.serving
        secrets = {
            Key("Secret", each.spec["secretName"]): self._of[source.key(each)]
            for each in filter(source.is_home, source.of_kind(kinds.CERT_MANAGER, "Certificate"))
        }
        if serving and serving.secret:
            secrets[Key("Secret", serving.secret)] = [WEBHOOK, FROM_CHART]
        return secrets

    def _other_hosts(self, references: References) -> list[Object]:
        """The other Services that the webhook's certificate is for."""
        source, serving = self._facts.source, self._facts.serving
        if serving is None or serving.certificate is None:
            return []
        named = (source.get(use.key) for use in references.uses(serving.certificate))
        return [
            each
            for each in named
            if each and each.kind == "Service" and each is not serving.service
        ]

    def _needed(self, member: Object, uses: list[Use]) -> list[Key]:
        source = self._facts.source
        keys = [use.key for use in uses if self._is_a_need(member, use)]
        return list(dict.fromkeys([*keys, *map(source.key, source.monitored_by(member))]))

    def _is_a_need(self, member: Object, use: Use) -> bool:
        facts, serving, parent = self._facts, self._facts.serving, use.place.parent
        if use.place.path[-1] in HARMLESS_FIELDS or parent.get("optional") is True:
            return False
        if serving and member is serving.certificate and use.key.kind == "Secret":
            return False
        if use.place.path[-1] == INJECT_CA and facts.takes_chart_ca(member):
            return False
        if member is not facts.manager:
            return True
        mount = facts.chart_mount
        return not (self.can_be_blank(use) or (mount and parent is mount.volume["secret"]))

    def can_be_blank(self, use: Use) -> bool:
        """One of the manager's flags or variables, which can go when what it names does."""
        container, parent = self._facts.container, use.place.parent
        if use.place.path[-1] == "args":
            return parent is container and any(
                use.text == argument.words[-1] and argument.flag
                for argument in flags.arguments(container.get("args", []))
            )
        return any(parent is variable for variable in container.get("env", []))

    def _inherit(self, member: Object, needed: list[Key]) -> bool:
        """Whether that added a switch. In place, as a Certificate's list is its Secret's too."""
        own = self._of[self._facts.source.key(member)]
        more = dict.fromkeys(
            switch
            for key in needed
            for switch in self.of(key)
            if switch not in own and (key.kind == "Service" or member.group in kinds.WELL_KNOWN)
        )
        own += more
        return bool(more)
