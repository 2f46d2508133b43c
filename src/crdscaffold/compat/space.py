"""A finite set of values for a schema, with one on each side of every limit that is in play."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise, product
from typing import Any

from crdscaffold.compat import server
from crdscaffold.compat.finding import ITEMS, VALUES, Steps
from crdscaffold.compat.keywords import flattened, kinds
from crdscaffold.manifests.reader import Data

# The last step of a path whose size is read.
SIZE = 2
_ABSENT = object()
_LARGEST = 5000
_SOME = 400


class TooMany(Exception):
    """The set would be too large to try."""


class Space:
    def __init__(
        self,
        paths: Iterable[Steps],
        constants: Iterable[Any],
        spread: int = 1,
        is_valid: bool = False,
    ) -> None:
        """Only the places on `paths` vary.

        With `is_valid`, the values also have their required fields and try to fit their patterns.
        Without, they are for a proof: more than the schema accepts, and never fewer.
        """
        self.places = {steps[:length] for steps in paths for length in range(len(steps) + 1)}
        self.below: dict[Steps, list[str]] = {}
        for steps in sorted(self.places, key=str):
            if steps and isinstance(steps[-1], str):
                self.below.setdefault(steps[:-1], []).append(steps[-1])
        constants = list(constants)
        self.texts = [each for each in constants if isinstance(each, str)]
        self.numbers = [each for each in constants if type(each) in (int, float)]
        self.spread, self.is_valid = spread, is_valid

    def some(self, schema: Data) -> Iterator[Any]:
        """Not all of them are valid, and checking that is the costly part."""
        return islice(self._all(flattened(schema), (), _SOME), _SOME)

    def values(self, schema: Data, steps: Steps, limit: int) -> list[Any]:
        """Past the limit, a space for a proof raises TooMany, and any other is cut short."""
        schema = flattened(schema)
        tried = self._all(schema, steps, limit)
        if self.is_valid:
            valid = (value for value in islice(tried, _SOME) if server.accepts(schema, value))
            return list(islice(valid, limit if steps in self.places else 1))
        found = list(islice((v for v in tried if server.is_within_limits(schema, v)), limit + 1))
        if len(found) > limit:
            raise TooMany
        return found

    def narrowed(self, schema: Data, steps: Steps = ()) -> Data:
        """The schema without the fields that are on no path."""
        fields = schema.get("properties") or {}
        names = [name for name in self.below.get(steps, []) if name in fields]
        kept = {name: self.narrowed(fields[name], (*steps, name)) for name in names}
        return schema | {"properties": kept} if names else schema

    def _all(self, schema: Data, steps: Steps, limit: int) -> Iterator[Any]:
        allowed = kinds(schema)
        if "enum" in schema:
            yield from schema["enum"]
            allowed = set()
        if "string" in allowed:
            yield from self._strings(schema, steps)
        if "integer" in allowed:
            yield from self._numbers(schema, "number" in allowed)
        if "boolean" in allowed:
            yield from (True, False)
        if "array" in allowed:
            for size, item in self._contents(
                schema, "Items", schema.get("items"), (*steps, ITEMS), limit
            ):
                yield [item] * size
        if "object" in allowed and isinstance(inner := schema.get("additionalProperties"), dict):
            for size, item in self._contents(schema, "Properties", inner, (*steps, VALUES), limit):
                yield {f"k{number}": item for number in range(size)}
        elif "object" in allowed:
            yield from self._objects(schema, steps, limit)
        if schema.get("nullable"):
            yield None

    def _strings(self, schema: Data, steps: Steps) -> Iterator[str]:
        sizes = self._sizes(schema, "Length", steps)
        fresh = [letter * size for size in sizes for letter in "abc"[: self.spread + 1]]
        fresh += [text + "_" for text in fresh if text in self.texts and not self.is_valid]
        own = self.texts + [f"{text}a" for text in self.texts if self.is_valid]
        yield from dict.fromkeys([*fresh, *own, "", *map(str.upper, fresh[:1])])
        if self.is_valid:
            yield from server.fitting_strings(schema, sizes)

    def _numbers(self, schema: Data, has_fractions: bool) -> list[float]:
        marks = [1, *self.numbers, *(schema[k] for k in ("minimum", "maximum") if k in schema)]
        offsets = range(-self.spread, self.spread + 1)
        values: set[float] = {math.floor(mark) + n for mark in marks for n in offsets}
        values |= {schema.get("multipleOf", 0) * n for n in range(4)}
        if has_fractions:
            ordered = sorted({*values, *marks})
            between = pairwise(ordered)
            values |= {*marks, *(a + (b - a) * n / 4 for a, b in between for n in (1, 2, 3))}
        return sorted(values, key=lambda value: (value != int(value), value < 1, abs(value)))

    def _sizes(self, schema: Data, unit: str, steps: Steps) -> list[int]:
        least = schema.get(f"min{unit}", 0)
        marks = self.numbers if (*steps, SIZE) in self.places else []
        offsets = range(-self.spread, self.spread + 1)
        sizes = {int(mark) + n for mark in marks for n in offsets} | {least, least + 1}
        most = schema.get(f"max{unit}", math.inf)
        sizes = {min(size, most) for size in sizes if size >= least}
        if max(sizes) > _LARGEST and not self.is_valid:
            raise TooMany
        return sorted((size for size in sizes if size <= _LARGEST), key=lambda n: (n == 0, n))

    def _contents(
        self, schema: Data, unit: str, inner: Data | None, steps: Steps, limit: int
    ) -> Iterator[tuple[int, Any]]:
        items = (
            self.values(inner or {"type": "string"}, steps, limit)
            if steps in self.places or self.is_valid
            else [0]
        )
        for size in self._sizes(schema, unit, steps[:-1]):
            yield from ((size, item) for item in (items if size else [None]))

    def _objects(self, schema: Data, steps: Steps, limit: int) -> Iterator[Data]:
        fields, required = schema.get("properties") or {}, schema.get("required") or []
        names = [name for name in self.below.get(steps, []) if name in fields]
        if self.is_valid:
            # A rule or a count may ask for a field that is not required.
            others = list(fields)[:8] if server.relates_fields(schema) else []
            names = list(
                dict.fromkeys([*(n for n in (*others, *required) if n not in names), *names])
            )
        choices = []
        for name in names:
            field = fields.get(name, {"type": "string"})
            values = self.values(field, (*steps, name), limit)
            choices.append(
                ([] if name in required and "default" not in field else [_ABSENT]) + values
            )
        for chosen in product(*choices):
            yield {name: v for name, v in zip(names, chosen, strict=True) if v is not _ABSENT}
