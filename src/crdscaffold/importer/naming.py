"""The name that each of the source's objects gets in a release, as a template's expression."""

import json
import re
from collections.abc import Mapping

from crdscaffold.importer import places
from crdscaffold.importer.facts import Facts
from crdscaffold.importer.objects import Key, Object
from crdscaffold.manifests import kinds
from crdscaffold.manifests.reader import Data

# The API server, or the operator itself, knows these by their exact name.
_FIXED_KINDS = ("APIService", "CSIDriver", "Namespace", "Lease")


def camel(name: str) -> str:
    first, *rest = re.findall("[a-zA-Z0-9]+", name) or ["object"]
    word = first.lower() + "".join(part.capitalize() for part in rest)
    return f"n{word}" if word[0].isdigit() else word


def quoted(text: str) -> str:
    """A string in a template."""
    return json.dumps(text, ensure_ascii=False)


class Naming:
    def __init__(self, facts: Facts, chart: str, own_suffixes: Mapping[Key, str]) -> None:
        """`own_suffixes` are those that the chart had before it followed the source."""
        self.chart = chart
        self._facts = facts
        self._own_suffixes = own_suffixes
        source = facts.source
        self._used = {
            text.rpartition("=")[2].rpartition("/")[2]
            for each in source.objects
            if each.kind != "ConfigMap"
            for text, _ in places.strings(each.body)
        }
        # The value that names each Secret whose data stays out of the chart, and that Secret.
        self.secrets: dict[str, str] = {}
        # None: the name never changes.
        self.expressions: dict[Key, str | None] = {}
        parts = self._parts()
        for each in source.objects:
            if source.key(each) not in parts:
                self.expressions[source.key(each)] = self._of_object(each)
            if each.is_a(kinds.CERT_MANAGER, "Certificate") and source.is_home(each):
                made = Key("Secret", each.spec["secretName"])
                self.expressions[made] = self.name_of(self.part(made))
        self.expressions |= parts

    def helper(self, name: str) -> str:
        return f'include "{self.chart}.{name}" .'

    def certificate(self, field: str) -> str:
        return f"({self.helper('certificate')} | fromYaml).{field}"

    def part(self, key: Key) -> Data:
        """A name as the chart takes it: a suffix, and whether the source had no prefix."""
        if key in self._own_suffixes:
            return {"suffix": self._own_suffixes[key]}
        start = f"{self._facts.prefix}-"
        if self._facts.prefix and key.name.startswith(start):
            return {"suffix": key.name.removeprefix(start)}
        return {"suffix": key.name, "unprefixed": True}

    def stem(self, key: Key) -> str:
        """The suffix without a generator's hash, which changes with the content."""
        return re.sub("-[bcdfghkmt2456789]{10}$", "", self.part(key)["suffix"])

    def name_of(self, arguments: Data) -> str:
        pairs = " ".join(
            f'"{key}" {json.dumps(value, ensure_ascii=False)}' for key, value in arguments.items()
        )
        return f'include "{self.chart}.nameOf" (dict "root" . {pairs})'

    def _parts(self) -> dict[Key, str]:
        """The objects that the chart has a helper for."""
        facts, serving = self._facts, self._facts.serving
        parts = {
            facts.source.key(facts.manager): self.helper("deploymentName"),
            Key("ServiceAccount", facts.manager.account): self.helper("serviceAccountName"),
        }
        if service := facts.metrics.service:
            parts[facts.source.key(service)] = self.helper("metricsServiceName")
        if serving:
            parts[Key("Service", serving.service_name)] = self.helper("webhookServiceName")
        if serving and serving.certificate:
            parts[facts.source.key(serving.certificate)] = self.helper("certificateName")
        if serving and serving.secret:
            parts[Key("Secret", serving.secret)] = self.certificate("secret")
        return parts

    def _of_object(self, member: Object) -> str | None:
        source = self._facts.source
        key = source.key(member)
        if member.has_secret_data:
            value = camel(self.stem(key))
            while self.secrets.setdefault(value, member.name) != member.name:
                value += "Too"
            return f".Values.existingSecrets.{value}"
        arguments = self.part(key)
        if self._is_fixed(member, has_prefix="unprefixed" not in arguments):
            return None
        if not source.is_home(member):
            arguments["clusterWide"] = True
        if member.template_path and member.kind in kinds.NAME_LIMITS:
            arguments["limit"] = kinds.NAME_LIMITS[member.kind]
        return self.name_of(arguments)

    def _is_fixed(self, member: Object, *, has_prefix: bool) -> bool:
        """With no prefix and nothing that refers to it, a program looks it up by its name."""
        if member.group == kinds.RBAC:
            return False
        if member.kind in _FIXED_KINDS or member.name == "default":
            return True
        is_custom = kinds.is_custom(member.group) and member.group not in kinds.WELL_KNOWN
        is_unused = member.kind == "ConfigMap" and member.name not in self._used
        return not has_prefix and (is_custom or is_unused)
