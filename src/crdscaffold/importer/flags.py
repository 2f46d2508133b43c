"""What a container's flags and ports say."""

import re
from typing import NamedTuple

from crdscaffold.importer.objects import Object
from crdscaffold.manifests.reader import Data

_PORT = re.compile(r"(?:.*:)?([0-9]{1,5})/?")


class Argument(NamedTuple):
    """`--flag=value`, `--flag` and `value` as two words, or any other single word."""

    # With its dashes. Empty if it is no flag.
    flag: str
    value: str
    words: list[str]

    @property
    def name(self) -> str:
        return self.flag.lstrip("-")

    def with_value(self, value: str) -> list[str]:
        last = self.words[-1]
        return [*self.words[:-1], last[: len(last) - len(self.value)] + value]


def arguments(words: list[str]) -> list[Argument]:
    listed: list[Argument] = []
    for word in words:
        if word.startswith("-"):
            flag, _, value = word.partition("=")
            listed.append(Argument(flag, value, [word]))
        elif listed and listed[-1].words == [listed[-1].flag]:
            listed[-1] = Argument(listed[-1].flag, word, [listed[-1].flag, word])
        else:
            listed.append(Argument("", word, [word]))
    return listed


def of(container: Data) -> list[Argument]:
    words = [*container.get("command", []), *container.get("args", [])]
    return [argument for argument in arguments(words) if argument.flag]


def value(container: Data, pattern: str) -> str | None:
    """Of the last flag with such a name, as that is the one that counts."""
    values = [flag.value for flag in of(container) if re.fullmatch(pattern, flag.name)]
    return values[-1] if values else None


def port_in(address: str | None) -> int | None:
    """The port of `8080`, `:8080` or `http://host:8080/`. A port of 0 turns a server off."""
    port = _PORT.fullmatch(address or "")
    return (int(port[1]) or None) if port else None


def pod_port(workload: Object, port: int | str | None) -> int | None:
    """The number of a port that may be given by its name."""
    if not isinstance(port, str):
        return port
    declared = (each for container in workload.containers for each in container.get("ports", []))
    return next((each["containerPort"] for each in declared if each.get("name") == port), None)


def target_of(service_port: Data, workload: Object) -> int | None:
    return pod_port(workload, service_port.get("targetPort", service_port["port"]))
