"""Makes every place that repeats one of the manager's ports follow that port's value."""

import re
from typing import Any

from crdscaffold.importer import flags
from crdscaffold.importer.facts import Facts
from crdscaffold.importer.flags import Argument
from crdscaffold.importer.objects import Object
from crdscaffold.importer.references import References
from crdscaffold.manifests.reader import Data
from crdscaffold.manifests.writer import Verbatim

# A flag with an address in the pod itself, or with the bare port of one of its own servers.
_ADDRESS = re.compile(
    r"(-[-\w.]+=(?:\w+://)?(?:|0\.0\.0\.0|127\.0\.0\.1|localhost|\[::1?\]):"
    r"|--?(?:[-\w.]*(?:webhook|metrics|health|secure)[-\w.]*)?port=)([0-9]+)(/?)"
)


class Ports:
    def __init__(self, facts: Facts, references: References) -> None:
        self._facts = facts
        self._references = references
        serving = facts.serving
        # Where two are the same port, the later one here is its value.
        listed = {
            facts.health_port: ".Values.healthPort",
            serving.port if serving and serving.is_by_manager else None: ".Values.webhook.port",
            facts.metrics.port: ".Values.metrics.port",
        }
        self.values = {port: value for port, value in listed.items() if port}

    def in_container(self, data: Any, field: str = "") -> Any:
        """A followed container of the manager's pod, with tokens for those ports."""
        if field in ("args", "command"):
            return [word for each in flags.arguments(data) for word in self._argument(each)]
        if isinstance(data, list):
            return [self.in_container(item, field) for item in data]
        if isinstance(data, dict):
            return {key: self.in_container(value, key) for key, value in data.items()}
        if field in ("containerPort", "port") and data in self.values:
            return self._references.token(self.values[data])
        return data

    def _argument(self, argument: Argument) -> list[str]:
        address = _ADDRESS.fullmatch(f"{argument.flag}={argument.value}")
        if address is None or int(address[2]) not in self.values:
            return argument.words
        token = self._references.token(self.values[int(address[2])])
        return argument.with_value(address[1].partition("=")[2] + token + address[3])

    def in_spec(self, member: Object, spec: Data) -> Data:
        """The spec of a Service or NetworkPolicy, with templates for the manager's ports."""
        facts = self._facts
        values = self.values if facts.manager in facts.source.selected_by(member) else {}
        if member.kind == "Service" and "ports" in spec:
            return spec | {"ports": _wired(spec["ports"], "targetPort", values)}
        if member.kind == "NetworkPolicy" and "ingress" in spec:
            rules = [
                rule | {"ports": _wired(rule["ports"], "port", values)} if "ports" in rule else rule
                for rule in spec["ingress"]
            ]
            return spec | {"ingress": rules}
        return spec


def _wired(entries: list[Data], field: str, values: dict[int, str]) -> list[Data]:
    """A Service's targetPort is its port unless it says otherwise."""
    wired = []
    for entry in entries:
        value = values.get(entry.get(field) or entry.get("port") or 0)
        wired.append(entry | {field: Verbatim(f"{{{{ {value} }}}}")} if value else entry)
    return wired
