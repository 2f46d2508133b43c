"""The rules for limits on a value: format, enum, bounds and pattern."""

import json
import math
from collections.abc import Iterator
from typing import Any

from crdscaffold.compat.finding import Change
from crdscaffold.compat.keywords import (
    KINDS,
    REJECTED,
    Rules,
    brief,
    harmless,
    kinds,
)
from crdscaffold.manifests.reader import Data

RULES = Rules()

# The API server ignores any other format.
_STRING_FORMATS = {"bsonobjectid", "uri", "email", "hostname", "ipv4", "ipv6", "cidr", "mac"}
_STRING_FORMATS |= {"uuid", "uuid3", "uuid4", "uuid5", "isbn", "isbn10", "isbn13", "creditcard"}
_STRING_FORMATS |= {"ssn", "hexcolor", "rgbcolor", "byte", "date", "duration", "datetime"}
_STRING_FORMATS |= {"k8sshortname", "k8slongname"}


@RULES.on("format")
def _format(old: Data, new: Data) -> Iterator[Change]:
    was, now = (str(side.get("format", "")).replace("-", "") for side in (old, new))
    what = f"The format went from {old.get('format', 'none')} to {new.get('format', 'none')}"
    message = f"{what}, so objects whose value does not fit {REJECTED}."
    low, high = _bound(old, "minimum")[0], _bound(old, "maximum")[0]
    if now == "int32" and "integer" in kinds(old) and not -(2**31) <= low <= high < 2**31:
        yield Change(
            "format-narrowed",
            "breaking",
            f"{what}, so a larger value in an existing object no longer fits its clients.",
            lambda value: isinstance(value, int) and not -(2**31) <= value < 2**31,
            detail=now,
        )
    elif (now == "float" and "number" in kinds(old)) or (
        now in _STRING_FORMATS
        and "string" in kinds(old)
        and not (was.startswith(now) and was[len(now) :] in ("", "3", "4", "5", "10", "13"))
    ):
        yield Change("format-narrowed", "breaking", message, detail=now)
    else:
        yield harmless("format-changed", what)


@RULES.on("enum")
def _enum(old: Data, new: Data) -> Iterator[Change]:
    was, now = old.get("enum"), new.get("enum")
    allowed = {json.dumps(value, sort_keys=True) for value in now or []}

    def outside(value: Any) -> bool:
        return value is not None and json.dumps(value, sort_keys=True) not in allowed

    lost = list(filter(outside, was or [])) if now else []
    if now and not was and not _is_spelled_out(old, now):
        message = f"Only {brief(now)} are allowed now, so objects with another value {REJECTED}."
        yield Change("enum-introduced", "breaking", message, outside, detail=repr(sorted(allowed)))
    elif lost:
        message = f"{brief(lost)} left the allowed values, so objects with one {REJECTED}."
        yield Change("enum-narrowed", "breaking", message, outside, detail=repr(lost))
    else:
        yield harmless("enum-widened", "Every value that was allowed still is")


def _is_spelled_out(old: Data, values: list[Any]) -> bool:
    """The old pattern or bounds admitted no other value."""
    if kinds(old) == {"integer"}:
        low, high = _bound(old, "minimum")[0], _bound(old, "maximum")[0]
        return high - low < len(values) and all(n in values for n in range(int(low), int(high) + 1))
    if kinds(old) == {"string"} and "pattern" in old:
        from crdscaffold.compat import patterns

        return patterns.admits_all(patterns.any_of([v for v in values if isinstance(v, str)]), old)
    return kinds(old) == {"boolean"} and True in values and False in values


def _was_implied(old: Data, keyword: str, limit: float) -> bool:
    """The old pattern or fields left no room beyond that limit."""
    if keyword.endswith("Length") and "pattern" in old:
        from crdscaffold.compat import patterns

        beyond = {"maxLength": limit - 1} if keyword == "minLength" else {"minLength": limit + 1}
        return patterns.search(old | beyond) == (None, True)
    return keyword == "minProperties" and len(old.get("required") or []) >= limit


def _bound(schema: Data, keyword: str) -> tuple[float, bool]:
    """A limit, and whether the limit itself is excluded."""
    upper = keyword.startswith("max")
    limit = schema.get(keyword, math.inf if upper else -math.inf if keyword == "minimum" else 0)
    exclusive = bool(schema.get(f"exclusive{keyword.capitalize()}")) and math.isfinite(limit)
    if keyword.endswith("imum") and "number" not in kinds(schema) and math.isfinite(limit):
        if exclusive:
            return (math.ceil(limit) - 1 if upper else math.floor(limit) + 1), False
        return (math.floor(limit) if upper else math.ceil(limit)), False
    return limit, exclusive


def _limit(keyword: str, kind: str) -> None:
    sign = 1 if keyword.startswith("max") else -1

    def state(schema: Data) -> str:
        exclusive = " (exclusive)" if schema.get(f"exclusive{keyword.capitalize()}") else ""
        return f"{schema[keyword]}{exclusive}" if keyword in schema else "none"

    @RULES.on(keyword, f"exclusive{keyword.capitalize()}")
    def bound(old: Data, new: Data) -> Iterator[Change]:
        (was, was_exclusive), (now, exclusive) = _bound(old, keyword), _bound(new, keyword)

        def beyond(value: Any) -> bool:
            if KINDS.get(type(value), "").replace("number", "integer") != kind:
                return False
            size = value if kind == "integer" else len(value)
            return bool(sign * size > sign * now or (exclusive and size == now))

        what = f"{keyword} went from {state(old)} to {state(new)}"
        is_tighter = (sign * now, not exclusive) < (sign * was, not was_exclusive)
        if kind in kinds(old) and is_tighter and not _was_implied(old, keyword, now):
            message = f"{what}, so objects beyond it {REJECTED}."
            yield Change(
                "bound-tightened", "breaking", message, beyond, detail=f"{keyword} {state(new)}"
            )
        else:
            yield harmless("bound-loosened", what)


for _end in ("min", "max"):
    _limit(f"{_end}imum", "integer")
    _limit(f"{_end}Length", "string")
    _limit(f"{_end}Items", "array")
    _limit(f"{_end}Properties", "object")


@RULES.on("multipleOf")
def _multiple(old: Data, new: Data) -> Iterator[Change]:
    was, now = old.get("multipleOf", 0 if "number" in kinds(old) else 1), new.get("multipleOf")
    what = f"multipleOf went from {old.get('multipleOf', 'none')} to {now or 'none'}"

    def off(value: Any) -> bool:
        return type(value) in (int, float) and not math.isclose(value / now, round(value / now))

    if now and "integer" in kinds(old) and (not was or off(was)):
        message = f"{what}, so objects with other values {REJECTED}."
        yield Change("bound-tightened", "breaking", message, off, detail=f"multipleOf {now}")
    else:
        yield harmless("bound-loosened", what)


@RULES.on("pattern")
def _pattern(old: Data, new: Data) -> Iterator[Change]:
    was, now = old.get("pattern"), new.get("pattern")
    if not now or "string" not in kinds(old):
        yield harmless("pattern-removed", "No string is limited by a new pattern")
        return
    from crdscaffold.compat import patterns

    example, is_complete = patterns.search(old, now)
    if example is None and is_complete:
        yield harmless("pattern-widened", "Every string that was allowed matches the new pattern")
        return
    what = f"The pattern changed to {brief(now)}" if was else f"The pattern {brief(now)} is new"
    yield Change(
        "pattern-changed" if was else "pattern-added",
        "breaking",
        f"{what}, so objects that do not match it {REJECTED}.",
        lambda value: isinstance(value, str) and not patterns.matches(now, value),
        detail=now,
        probes=None if example is None or "enum" in old else lambda: [example],
    )
