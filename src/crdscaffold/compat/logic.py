"""The rules for constraints that relate fields: CEL, oneOf and its like, and defaults they read."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from crdscaffold.compat import server
from crdscaffold.compat.cel import constraints, engine, parser, proof, tree
from crdscaffold.compat.cel.abstraction import Abstraction, Place
from crdscaffold.compat.cel.tree import Node
from crdscaffold.compat.finding import ITEMS, VALUES, BadRule, Change, Steps, path_of
from crdscaffold.compat.keywords import (
    COMBINATORS,
    COUNTS,
    REJECTED,
    VALIDATIONS,
    brief,
    harmless,
    moved_defaults,
    same,
)
from crdscaffold.compat.space import SIZE, Space
from crdscaffold.manifests.reader import Data

# How many of the old conditions a proof may lean on, in the order in which that is tried.
_PREMISES = (1, 6, 0)


class Condition(NamedTuple):
    keyword: str
    # The rule that it is a part of, or the keyword's value.
    text: str
    node: Node
    # When it is checked: always, on `update` only, or `either` way with an optional oldSelf.
    when: str = "always"


class Logic:
    """The constraints of one node."""

    def __init__(self, old: Data, new: Data) -> None:
        self.old, self.new = old, new
        self.moved = set(moved_defaults(old, new, ("self",)))
        self.before = list(_conditions(old))

    def changes(self) -> Iterator[Change]:
        unchanged = {(each.node, each.when) for each in self.before}
        texts = {each.text for each in self.before}
        after = list(_conditions(self.new))
        kept = {(each.node, each.when) for each in after}
        dropped = {each.keyword for each in self.before if (each.node, each.when) not in kept}
        found: dict[str, Change] = {}
        for number, condition in enumerate(after):
            is_old = (condition.node, condition.when) in unchanged
            if condition.keyword == VALIDATIONS and condition.text not in texts:
                require_valid(condition.text)
            # The limits' own rules answer for a count that has changed.
            if condition.keyword in COUNTS and not same(
                *(s.get(condition.keyword) for s in (self.old, self.new))
            ):
                continue
            if condition.text in found or (is_old and not self.moved):
                continue
            goal = self._abstract(condition, self.new)
            defaults = self._defaults_read(goal) if condition.when == "always" else []
            if condition.keyword in COUNTS:
                defaults = sorted(steps for steps in self.moved if len(steps) == 2)
            is_old = is_old or (condition.text in texts and condition.keyword in COUNTS)
            if (defaults or not is_old) and not self._holds(condition, number, bool(defaults)):
                rule = _rule_name(condition, is_old, condition.keyword in dropped)
                found[condition.text] = self._break(rule, condition, goal, defaults)
        yield from found.values()
        if not found and unchanged != kept:
            yield harmless("constraints-changed", "No old object can trip the changed constraints")

    def implies(self, constraint: Data) -> bool:
        """The old rules demanded that already."""
        node = constraints.condition(constraint, self.new)
        return self._holds(Condition("", "", node), 0, reads_default=True)

    def _holds(self, condition: Condition, number: int, reads_default: bool) -> bool:
        goal = self._abstract(condition, self.new, "new" * (reads_default and bool(self.moved)))
        related = self._related(condition, goal, number)
        if not reads_default and any(proof.is_restated(goal, each) for each in related):
            return True
        names = ["self"] if condition.when != "update" else ["self", "oldSelf"]
        old, new = (
            {"type": "object", "required": names, "properties": dict.fromkeys(names, _bare(side))}
            for side in (self.old, self.new)
        )
        sizes = dict.fromkeys(min(size, len(related)) for size in _PREMISES)
        return any(proof.follows(goal, related[:size], old, new, self.moved) for size in sizes)

    def _related(self, condition: Condition, goal: Abstraction, number: int) -> list[Abstraction]:
        """A few of the old conditions, those most like the goal first."""
        limit = max(_PREMISES)
        nearby = [number] if number < len(self.before) else []
        keys = [goal.condition, frozenset(goal.reads), *sorted(goal.reads, key=str)]
        indexed = [self._index.get(key, [])[:limit] for key in keys]
        is_alike = nearby and self._known[number].reads == goal.reads
        order = [*indexed[0], *(nearby if is_alike else []), *(n for each in indexed for n in each)]
        usable = (
            n for n in dict.fromkeys(order) if self.before[n].when in ("always", condition.when)
        )
        return [self._known[n] for n in usable][:limit]

    @cached_property
    def _known(self) -> list[Abstraction]:
        return [self._abstract(each, self.old) for each in self.before]

    @cached_property
    def _index(self) -> dict[object, list[int]]:
        index: dict[object, list[int]] = defaultdict(list)
        for number, known in enumerate(self._known):
            whole = {steps[:-1] for steps in known.reads if steps[-1] == SIZE}
            for key in (known.condition, frozenset(known.reads), *known.reads, *whole):
                index[key].append(number)
        return index

    def _abstract(self, condition: Condition, schema: Data, tag: str = "") -> Abstraction:
        names = ["self", "oldSelf"] if condition.when == "update" else ["self"]
        scope = {name: Place((name,), schema, self.old) for name in names}
        return Abstraction(condition.node, scope, tag + "either" * (condition.when == "either"))

    def _defaults_read(self, goal: Abstraction) -> list[Steps]:
        above = {steps[:length] for steps in goal.reads for length in range(len(steps) + 1)}
        # What an atom does with the items of a list is not known.
        lists = [place.steps for place in goal.hidden if place.below(ITEMS) or place.below(VALUES)]
        fields = {
            n.field for n in tree.walk(goal.original) if isinstance(n, tree.Select | tree.Has)
        }
        inside = (
            s for s in self.moved if s[-1] in fields and any(s[: len(at)] == at for at in lists)
        )
        return sorted({*(above & self.moved), *(inside if lists else ())}, key=str)

    def _break(
        self, rule: str, condition: Condition, goal: Abstraction, defaults: list[Steps]
    ) -> Change:
        text = brief(" ".join(condition.text.split()))
        subject = f"rule {text}" if condition.keyword == VALIDATIONS else condition.keyword
        what = {
            "default-breaks-rule": f"The default of {path_of(next(iter(defaults), ())[1:])} "
            f"changed, and the {subject} reads it",
            "cel-changed": f"A rule changed to {text}",
        }.get(rule, f"The {subject} is new or stricter")
        space = Space({steps[1:] for steps in goal.reads}, goal.constants, is_valid=True)

        def hits(value: Any) -> bool:
            variables = {"self": server.defaulted(space.narrowed(self.new), value)}
            return engine.program(condition.node).holds(variables) is False

        return Change(
            rule,
            "breaking",
            f"{what}, so objects that fail it {REJECTED}.",
            hits if condition.when == "always" else None,
            detail=condition.text,
            probes=lambda: space.some(self.old) if condition.when == "always" else [],
        )


def require_valid(rule: str) -> None:
    if problem := engine.syntax_error(rule):
        raise BadRule(rule, problem)


def _rule_name(condition: Condition, is_old: bool, replaces: bool) -> str:
    if is_old:
        return "default-breaks-rule"
    if condition.keyword == VALIDATIONS:
        return "cel-changed" if replaces else "cel-added"
    return "constraint-narrowed" if replaces else "constraint-added"


def _conditions(schema: Data) -> Iterator[Condition]:
    for entry in schema.get(VALIDATIONS) or []:
        rule, when = entry["rule"], "always"
        if "oldSelf" in rule and "oldSelf" in parser.tokens(rule):
            when = "either" if entry.get("optionalOldSelf") else "update"
        yield from (Condition(VALIDATIONS, rule, node, when) for node in parser.conditions(rule))
    for keyword in (*COMBINATORS, *COUNTS):
        if keyword in schema:
            whole = constraints.condition({keyword: schema[keyword]}, schema)
            text = f"{keyword} {server.canonical(schema[keyword])}"
            yield from (Condition(keyword, text, node) for node in tree.parts(whole, "&&"))


def _bare(schema: Data) -> Data:
    """A rule runs only where there is a value."""
    return {key: value for key, value in schema.items() if key not in ("default", "nullable")}
