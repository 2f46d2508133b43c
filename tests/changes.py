"""Schema changes made from a seed, and the API server's verdict on each."""

import copy
import itertools
import json
import random
import re
from typing import NamedTuple

from kit import crd
from servers import eventually

from crdscaffold.cluster.api import CRDS

RULES = "x-kubernetes-validations"
PRESERVE = "x-kubernetes-preserve-unknown-fields"
PATTERNS = ["^[a-z]+$", "^[a-z]*$", "^[a-z0-9]+$", "^[0-9]+(ms|s)$", "^[0-9]+s$", "a", "^.{1,3}$"]
ENUMS = [["a"], ["a", "b"], ["a", "b", "abcd"], ["b", "1s"]]
CEL = [
    *("has(self.s)", "has(self.s) || has(self.n)", "!(has(self.s) && has(self.n))"),
    *(
        f"!has(self.n) || self.n {test}"
        for test in (">= 1", "> 0", ">= 3", "!= 2", "< 5", "in [1, 2]")
    ),
    *(
        f"!has(self.s) || {test}"
        for test in ("self.s != 'b'", "size(self.s) <= 3", "self.s.startsWith('a')")
    ),
    *("self.?n.orValue(1) >= 1", "has(self.n) ? self.n < 3 : has(self.s)", "self.n >= 0"),
    *(
        f"!has(self.l) || {test}"
        for test in ("self.l.all(i, i != 'b')", "self.l.size() <= 1", "self.l.exists(i, i == 'a')")
    ),
    *(
        "[has(self.s), has(self.n), has(self.l)].filter(x, x == true).size() <= 1",
        "has(self.s) == has(self.n)",
    ),
]
ABOUT_NEW = [
    "!has(self.w) || has(self.s)",
    "has(self.w) || has(self.s)",
    "!(has(self.w) && has(self.n))",
]
HAS = [{"required": [name]} for name in "snl"]
COMBINED = [HAS[:1], HAS[:2], HAS, [HAS[0], {"properties": {"n": {"minimum": 2}}}]]
# What each field may have, with the object itself under "".
KEYWORDS = {
    "s": {
        "pattern": PATTERNS,
        "enum": ENUMS,
        "minLength": [0, 1, 2],
        "maxLength": [1, 3, 9],
        "default": ["a", "b"],
        "nullable": [True],
        "description": ["Words."],
    },
    "n": {
        "minimum": [0, 1, 3],
        "maximum": [2, 5],
        "multipleOf": [1, 2],
        "default": [0, 2, 4],
        "enum": [[1, 2], [1, 2, 3]],
        "allOf": [[{"minimum": 1}]],
        "type": ["number"],
    },
    "l": {"minItems": [0, 1], "maxItems": [1, 3], "x-kubernetes-list-type": ["set", "atomic"]},
    "": {
        "required": [["s"], ["n"], ["s", "n"]],
        RULES: [[{"rule": rule}] for rule in CEL],
        "oneOf": COMBINED,
        "anyOf": COMBINED,
        "not": [*HAS, {"required": ["s", "n"]}],
        "maxProperties": [1, 2, 5],
        "minProperties": [1],
        PRESERVE: [True],
    },
}
VALUES = {
    "s": ["a", "b", "", "abcd", "1s", "1ms", "A"],
    "n": [1, 2, 0, 3, 4, 6, -1],
    "l": [[], ["a"], ["b", "b"], ["a", "c", "d", "e"]],
    "w": [1],
}


class Change(NamedTuple):
    old: dict
    new: dict


def generate(seed, number):
    chance = random.Random(seed)
    return [_change(chance) for _ in range(number)]


def _change(chance):
    text = {"type": "string", "maxLength": 20}
    fields = {
        "s": text,
        "n": {"type": "integer"},
        "l": {"type": "array", "items": text, "maxItems": 9},
    }
    old = json.loads(json.dumps({"type": "object", "properties": fields}))
    places = [_set_one(chance, old) for _ in range(chance.randint(0, 4))]
    new = copy.deepcopy(old)
    while new == old:
        roll = chance.random()
        if roll < 0.15:
            new["properties"]["w"] = {"type": "string", **chance.choice([{}, {}, {"default": "a"}])}
            new[RULES] = old.get(RULES, []) + [{"rule": chance.choice(ABOUT_NEW)}] * (roll < 0.1)
        elif roll < 0.3 and places:
            field, keyword = chance.choice(places)
            new["properties"].get(field, new).pop(keyword if keyword != "type" else "", None)
        else:
            _set_one(chance, new, chance.choice(places) if places and roll < 0.65 else None)
    return Change(old, new)


def _set_one(chance, schema, place=None):
    field = chance.choice(["s", "n", "l", "", "", ""])
    field, keyword = place or (field, chance.choice([*KEYWORDS[field], *[RULES] * 5 * (not field)]))
    schema["properties"].get(field, schema)[keyword] = chance.choice(KEYWORDS[field][keyword])
    return field, keyword


def probes():
    """Each value alone, with each pair of the first two fields' and a few more."""
    alone = [{name: value} for name, values in VALUES.items() for value in [*values, None]]
    pairs = [{"s": s, "n": n} for s, n in itertools.product(VALUES["s"], VALUES["n"])]
    lists = [
        rest | {"l": value} for value in VALUES["l"] for rest in ({"s": "a"}, {"n": 2}, pairs[1])
    ]
    return [{}, *alone, *pairs, *lists, pairs[1] | {"w": 1}]


class Judge:
    """All the changes are fields of one CRD, so that one request tries a value on each."""

    def __init__(self, api, group, changes):
        self.api, self.group = api, group
        # Those whose two schemas the API server takes.
        self.changes = dict(enumerate(changes))
        for side in Change._fields:
            while not (reply := api.call("POST", CRDS, self._definition(side))).is_ok:
                refused = set(map(int, re.findall(r"properties\[x(\d+)\]", reply.message)))
                assert refused, reply.message
                self.changes = {n: each for n, each in self.changes.items() if n not in refused}
            eventually(lambda side=side: self._post(side, {}).is_ok)

    def confirmed(self, values):
        """The numbers of the changes that refuse or prune the value given for them."""
        before = self._stored("old", values)
        # A field that the old schema drops is in no existing object.
        before = {n: kept for n, kept in before.items() if "w" in kept or "w" not in values[n]}
        after = self._stored("new", {number: values[number] for number in before})
        return {
            number
            for number, kept in before.items()
            if number not in after
            or any(
                (k, v) in kept.items() and k not in after[number] for k, v in values[number].items()
            )
        }

    def _stored(self, side, values):
        while not (reply := self._post(side, values)).is_ok:
            refused = set(map(int, re.findall(r"spec\.x(\d+)", reply.message)))
            assert refused, reply.message
            values = {number: value for number, value in values.items() if number not in refused}
        return {number: reply.data["spec"][f"x{number}"] for number in values}

    def _definition(self, side):
        fields = {f"x{number}": getattr(each, side) for number, each in self.changes.items()}
        return crd(f"{side}.{self.group}", fields=fields)

    def _post(self, side, values):
        version = f"{side}.{self.group}/v1"
        spec = {f"x{number}": value for number, value in values.items()}
        body = {"apiVersion": version, "kind": "Widget", "metadata": {"name": "a"}, "spec": spec}
        query = "dryRun=All&fieldValidation=Ignore"
        return self.api.call("POST", f"/apis/{version}/namespaces/default/widgets?{query}", body)
