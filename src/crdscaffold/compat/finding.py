"""What a rule reports."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

Severity = Literal["breaking", "warning", "info"]

# Steps in a path that are not a field's name: every item of a list, and every value of a map.
ITEMS, VALUES = 0, 1
Steps = tuple[str | int, ...]


class BadRule(Exception):
    """A CEL rule, and what is wrong with it."""


class Change(NamedTuple):
    rule: str
    severity: Severity
    # One sentence: what changed, and what that does to existing objects.
    message: str
    # Whether a value at the path is hit. None: only the API server can tell.
    hits: Callable[[Any], bool] | None = None
    # The field below the node that the change is about, if it is not the node itself.
    field: str | None = None
    # What tells this change from another under the same rule and path. Acceptances keep its hash,
    # so unlike the message it must never be reworded.
    detail: str = ""
    accepted: bool = False
    # Values that may show it, where the rule knows better than a general search.
    probes: Callable[[], Iterable[Any]] | None = None


class Finding(NamedTuple):
    crd: str
    version: str | None
    path: str
    change: Change
    # The way to the node whose values `hits` takes; None for a change outside the schema.
    steps: Steps | None = None
    # Tells a type that is embedded in many places from fields that only share a name.
    likeness: str = ""
    # The version's old and new schema.
    schemas: tuple[dict[str, Any], dict[str, Any]] | None = None
    # The type of Kubernetes' own that the change is in, and that type's path.
    inside: tuple[str, str] | None = None


def path_of(steps: Steps) -> str:
    marks = {ITEMS: "[*]", VALUES: ".*"}
    return "".join(marks[step] if isinstance(step, int) else f".{step}" for step in steps) or "."
