"""What a container's flags and ports say."""

import re
from typing import NamedTuple

from crdscaffold.importer.objects import Object
from crdscaffold.manifests.reader import Data

_PORT = re.compile(r"(?:.*:)?([0-9]{1,5})/?")


class Flag(NamedTuple):
    # Without its dashes.
    name: str
    value: str


def of(container: Data) -> list[Flag]:
    words = [*container.get("command", []), *container.get("args", [])]
    flags = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            flags.append(Flag(name, value if equals or following.startswith("-") else following))
    return flags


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
