"""What a value's name and default say about the values that may replace it."""

import re
from typing import Any

from crdscaffold.manifests.reader import Data

_TEXT_OR_NUMBER = re.compile(
    r"cpu|memory|storage|size|sizelimit|port|tag|version|maxunavailable|minavailable|maxsurge"
    r"|password|id"
)
_WHOLE_NUMBER = re.compile(
    r".*(replicas?|count|port|seconds|retries|workers|threads|threshold|user|group|mode)s?"
)
# Kubernetes structures and free-form maps: their defaults show only some of the valid keys.
_OPEN = re.compile(
    r".*(labels|annotations|selector|affinity|securitycontext|probe|strategy|lifecycle|env|envvars"
    r"|featuregates|dnsconfig|tlsconfig|args|config|configs|data|spec|template|global)"
)
_HINTS: dict[str, Data] = {
    "bool": {"type": ["boolean", "null"]},
    "int": {"type": ["integer", "null"]},
    "float": {"type": ["number", "null"]},
    "string": {"type": ["string", "number", "null"]},
    "list": {"type": ["array", "null"]},
    "object": {"type": ["object", "null"]},
}
# Helm merges mappings, so people clear one with "".
CLEARABLE: Data = {"type": ["object", "string"], "maxLength": 0}
_LISTS = re.compile(r".*(tolerations|volumes|volumemounts|containers|secrets|constraints|env|args)")


def is_open(key: str, value: Data) -> bool:
    return not value or bool(_OPEN.fullmatch(key.lower())) or any(map(_is_data_key, value))


def is_resources(key: str, value: Any) -> bool:
    return (
        isinstance(value, dict)
        and (key == "resources" or (key.endswith("Resources") and bool(value)))
        and value.keys() <= {"limits", "requests", "claims"}
    )


def resources() -> Data:
    amounts = {
        "type": ["object", "null"],
        "additionalProperties": {"type": ["string", "number", "null"]},
    }
    return {
        **CLEARABLE,
        "properties": {"claims": {"type": "array"}, "limits": amounts, "requests": amounts},
        "additionalProperties": False,
    }


def types(key: str, value: Any, hint: str, *, loose: bool) -> Data:
    """`loose`: the value is inside something that a template passes on without looking."""
    name = key.lower()
    last_word = re.split(r"[-_.]|(?<=[a-z])(?=[A-Z])", key)[-1].lower()
    either = bool(_TEXT_OR_NUMBER.fullmatch(name) or _TEXT_OR_NUMBER.fullmatch(last_word))
    # An amount may have a unit, wherever in the name it says what it is an amount of.
    either = either or bool(re.search("cpu|mem(ory|$)|storage|disk", name))
    if value is None:
        if either and hint == "int":
            return {"type": ["integer", "string", "null"]}
        return dict(_HINTS.get(hint, {}))
    if isinstance(value, dict | list):
        # Charts often give `{}` as the default of a list, and the other way round.
        if not value and isinstance(value, dict) and _LISTS.fullmatch(name):
            return {"type": ["object", "array"]}
        if not value and isinstance(value, list) and re.search("labels|annotations|selector", name):
            return {"type": ["array", "object"]}
        if isinstance(value, dict) and (loose or is_open(key, value)):
            return dict(CLEARABLE)
        return {"type": "object" if isinstance(value, dict) else "array"}
    if isinstance(value, bool):
        return {"type": "boolean"}
    if isinstance(value, str):
        if loose or value in ("", "true", "false"):
            return {"type": ["string", "number", "boolean"]}
        return {"type": ["string", "number"] if either or value[0].isdigit() else "string"}
    # A port that is passed on may be a port's name; one that the chart itself uses is a number.
    if either and (last_word != "port" or loose or name == "targetport"):
        return {"type": ["number", "string"]}
    whole = isinstance(value, int) and _WHOLE_NUMBER.fullmatch(name)
    return {"type": "integer" if whole else "number"}


def _is_data_key(key: str) -> bool:
    """A label, a file name or an environment variable, as opposed to a setting's name."""
    return bool(re.search(r"[./]|^[A-Z][A-Z0-9_]+$", key))
