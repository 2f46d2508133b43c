"""Merges two sets of changes to the same data. Where both changed one thing, ours stays."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crdscaffold.manifests.reader import Data
from crdscaffold.values.edit import REMOVE, identity
from crdscaffold.values.usage import Keys


class Clash(NamedTuple):
    keys: Keys
    ours: Any
    theirs: Any


class Merged(NamedTuple):
    data: Any
    clashes: list[Clash]


def merge(base: Any, ours: Any, theirs: Any, keys: Keys = ()) -> Merged:
    if base in (ours, theirs) or ours == theirs:
        return Merged(theirs if ours == base else ours, [])
    # A mapping that one side has added or removed is merged as an empty one.
    absent = {} if isinstance(ours, dict) else REMOVE
    sides = _members(*(absent if side is REMOVE else side for side in (base, ours, theirs)))
    if sides is None:
        return Merged(ours, [Clash(keys, ours, theirs)])
    members, clashes = {}, []
    for key in interleaved(sides[2], sides[1]):
        was, mine, now = (side.get(key, REMOVE) for side in sides)
        member = merge(was, mine, now, (*keys, key))
        clashes += member.clashes
        if member.data is not REMOVE:
            members[key] = member.data
    return Merged(members if isinstance(ours, dict) else list(members.values()), clashes)


def interleaved(leading: Iterable[str], others: Iterable[str]) -> list[str]:
    """The leading order, with each of the others behind the key that it followed."""
    followers: dict[str | None, list[str]] = {None: [], **{key: [] for key in leading}}
    last = None
    for key in others:
        if key in followers:
            last = key
        else:
            followers[last].append(key)
    return [each for key, after in followers.items() for each in (key, *after) if each is not None]


def lookup(data: Any, keys: Keys) -> Any:
    """By the keys that a Clash has."""
    for key in keys:
        members = _members(data)
        data = members[0].get(key, REMOVE) if members else REMOVE
    return data


def differences(old: Any, new: Any, name: str) -> Iterator[str]:
    sides = _members(old, new)
    if sides and sides[0] != sides[1]:
        for key in {**sides[0], **sides[1]}:
            was, now = (side.get(key, REMOVE) for side in sides)
            yield from differences(was, now, f"{name}.{key}" if isinstance(old, dict) else name)
    elif old != new:
        yield f"{name}: {brief(old)} -> {brief(new)}"


def brief(value: Any) -> str:
    text = "nothing" if value is REMOVE else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else f"{text[:197]}..."


def _members(*sides: Any) -> list[Data] | None:
    """Mappings as they are, and lists by what identifies each item; None for anything else."""
    if all(isinstance(side, dict) for side in sides):
        return list(sides)
    if not all(isinstance(side, list) for side in sides):
        return None
    return [_by_identity(side) for side in sides]


def _by_identity(items: list[Any]) -> Data:
    """A flag may be given twice, so a repeat gets a mark."""
    members: Data = {}
    for item in items:
        key = identity(item)
        while key in members:
            key += "'"
        members[key] = item
    return members
