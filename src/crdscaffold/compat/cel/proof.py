"""Shows that a condition holds for every value that the old schema accepted."""

import math
from collections.abc import Collection, Iterator
from itertools import product
from typing import Any

from crdscaffold.compat import patterns, server
from crdscaffold.compat.cel import tree
from crdscaffold.compat.cel.abstraction import ATOMS, Abstraction
from crdscaffold.compat.cel.engine import program
from crdscaffold.compat.cel.tree import Call, Literal
from crdscaffold.compat.finding import Steps
from crdscaffold.compat.space import Space, TooMany
from crdscaffold.manifests.reader import Data, dig

_MAX_TRIALS = 20_000


def is_restated(goal: Abstraction, known: Abstraction) -> bool:
    """The goal is that condition, perhaps with more ways to pass."""
    return set(tree.parts(known.condition, "||")) <= set(tree.parts(goal.condition, "||"))


def follows(
    goal: Abstraction, known: list[Abstraction], old: Data, new: Data, moved: Collection[Steps]
) -> bool:
    """`old` and `new` are the schemas of the variables, and `moved` the defaults that differ."""
    everything = [goal, *known]
    settled = {p.steps for p in goal.hidden if p.steps in moved or p.old is None or "enum" in p.old}
    space = Space(
        settled.union(*(each.paths for each in everything)),
        [constant for each in everything for constant in each.constants],
        spread=2 if any(each.relates_fields for each in everything) else 1,
    )
    worlds = _worlds(goal, known)
    try:
        values = space.values(old, (), limit=_MAX_TRIALS // max(len(worlds), 1)) if worlds else []
    except TooMany:
        return False
    old, new = space.narrowed(old), space.narrowed(new)
    wanted, given = program(goal.condition), [program(each.condition) for each in known]
    for value in values:
        before, after = server.defaulted(old, value), server.defaulted(new, value)
        if goal.atoms and _is_settled(goal, value) and program(goal.original).holds(after):
            continue
        for world in worlds:
            if not wanted.holds(after | world) and all(
                each.holds(before | world) is not False for each in given
            ):
                return False
    return bool(worlds)


def _worlds(goal: Abstraction, known: list[Abstraction]) -> list[Data]:
    """Each way in which the atoms can come out. One that is left out is an error."""
    atoms = {key: node for each in (goal, *known) for key, node in each.atoms.items()}
    if len(atoms) > math.log(_MAX_TRIALS / 10, 3):
        return []
    implied = list(_narrower_patterns(atoms))
    outcomes = (
        dict(zip(atoms, each, strict=True))
        for each in product([True, False, None], repeat=len(atoms))
    )
    return [
        {ATOMS.text: outcome}
        for outcome in outcomes
        if all(outcome[wide] for narrow, wide in implied if outcome[narrow])
    ]


def _narrower_patterns(atoms: dict[str, tree.Node]) -> Iterator[tuple[str, str]]:
    for (one, first), (other, second) in product(atoms.items(), repeat=2):
        match first, second:
            case Call("matches", on, (Literal() as narrow,)), Call(
                "matches", also, (Literal() as wide,)
            ):
                is_alike = one.removesuffix(tree.source(first)) == other.removesuffix(
                    tree.source(second)
                )
                if (
                    is_alike
                    and on == also
                    and patterns.admits_all(wide.value, {"pattern": narrow.value})
                ):
                    yield one, other


def _is_settled(goal: Abstraction, value: Any) -> bool:
    """What the atoms read is absent or one of an enum, so this value stands only for itself."""
    for place in goal.hidden:
        inner = value
        for step in place.steps:
            if not isinstance(step, str):
                return False
            inner = inner.get(step) if isinstance(inner, dict) else None
        old = place.old
        is_default = inner is None and place.schema.get("default") != dig(old, "default")
        if not (old is None or "enum" in old or is_default):
            return False
    return bool(goal.hidden)
