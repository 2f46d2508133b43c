"""Finds a small object that the old CRD accepts, and the new one refuses or prunes."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from crdscaffold.compat import server
from crdscaffold.compat.finding import ITEMS, VALUES, Change, Finding, Steps
from crdscaffold.compat.keywords import EMBEDDED, PRESERVE, flattened
from crdscaffold.compat.space import SIZE, Space
from crdscaffold.manifests.reader import Data
from crdscaffold.manifests.writer import to_yaml

_KEY = "k0"
_LONGEST = 400
_TRIALS = 12


class Example(NamedTuple):
    # The whole object, but for its apiVersion and kind.
    body: Data
    # The part that matters, as `path: value`.
    line: str


def find(finding: Finding) -> Example | None:
    if finding.schemas is None or finding.steps is None or finding.change.severity != "breaking":
        return None
    (old_root, new_root), steps, change = finding.schemas, finding.steps, finding.change
    olds, new = _along(old_root, steps), _along(new_root, steps)[-1]
    for value in islice(_hitting(change, olds[-1], new), _TRIALS):
        if len(server.canonical(value)) > _LONGEST:
            continue
        for body in islice(_embedded(olds, steps, value), _TRIALS):
            is_pruned = server.pruned(old_root, body) != server.pruned(new_root, body)
            if server.accepts(old_root, body) and (
                is_pruned or server.accepts(new_root, body) is False
            ):
                return Example(body, _line(steps, value, change.field))
    return None


def _along(root: Data, steps: Steps) -> list[Data]:
    schemas = [flattened(root)]
    for step in steps:
        parent = schemas[-1]
        inner = parent.get("items") if step == ITEMS else server.field_schema(parent, str(step))
        schemas.append(flattened({PRESERVE: True} if inner is None else inner))
    return schemas


def _hitting(change: Change, old: Data, new: Data) -> Iterator[Any]:
    for value in change.probes() if change.probes else _candidates(change, old, new):
        if change.hits and not change.hits(value):
            continue
        is_dropped = value is None and not new.get("nullable")
        is_lost = is_dropped or server.pruned(old, value) != server.pruned(new, value)
        if server.accepts(old, value) and (is_lost or server.accepts(new, value) is False):
            yield value


def _candidates(change: Change, old: Data, new: Data) -> Iterator[Any]:
    limits = [value for key, value in new.items() if key[:3] in ("min", "max")]
    counted = list(old.get("properties") or {})[:_TRIALS] if "maxProperties" in new else []
    paths: list[Steps] = [(SIZE,), *((name,) for name in [*counted, change.field] if name)]
    values = list(Space(paths, [*limits, *new.get("enum", [])], is_valid=True).some(old))
    yield from values
    valid = (each for each in values if isinstance(each, dict | list) and server.accepts(old, each))
    for value in islice(valid, _TRIALS):
        if isinstance(value, dict):
            extras = ("a", 1, {_KEY: 1})
            yield from (value | {change.field or _KEY: extra} for extra in extras)
        elif isinstance(value, list) and value:
            keys = old.get("x-kubernetes-list-map-keys") or []
            space = Space([(key,) for key in keys] or [()], [], is_valid=True)
            items = space.values(old.get("items", {}), (), _TRIALS)
            yield from ([items[0], other] for other in items)
            yield from (items[:size] for size in range(_TRIALS))


def _embedded(schemas: list[Data], steps: Steps, value: Any) -> Iterator[Any]:
    """The value in the smallest parents that will have it."""
    if not steps:
        yield value
        return
    parent, step = schemas[0], steps[0]
    key = _KEY if step == VALUES else step
    for inner in islice(_embedded(schemas[1:], steps[1:], value), _TRIALS):
        if step == ITEMS:
            yield [inner] * max(parent.get("minItems", 0), 1)
            continue
        kind = {"apiVersion": "v1", "kind": "A"} if parent.get(EMBEDDED) else {}
        smallest = islice(Space([()], [], is_valid=True).some(parent), 4 * _TRIALS)
        wholes = (each | kind | {key: inner} for each in smallest if isinstance(each, dict))
        yield from islice((each for each in wholes if server.accepts(parent, each)), 1)


def _line(steps: Steps, value: Any, field: str | None) -> str:
    if field and isinstance(value, dict) and field in value:
        steps, value = (*steps, field), value[field]
    marks = {ITEMS: "[0]", VALUES: f".{_KEY}"}
    path = "".join(marks[step] if isinstance(step, int) else f".{step}" for step in steps)
    text = to_yaml([value]).removeprefix("- ").rstrip("\n") if isinstance(value, str) else ""
    text = text if text and "\n" not in text else server.canonical(value)
    return f"{path[1:]}: {text}" if path else text
