"""Values that the source gives the chart."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from crdscaffold.values.usage import Keys


class Settings(NamedTuple):
    # edit.REMOVE takes one of the template's values out.
    values: Mapping[Keys, Any]
    # For the values that the template does not have.
    descriptions: Mapping[Keys, str] = {}

    @classmethod
    def under(cls, group: str, **values: Any) -> "Settings":
        return cls({(group, key): value for key, value in values.items()})

    @classmethod
    def one(cls, keys: Keys, value: Any, description: str) -> "Settings":
        return cls({keys: value}, {keys: description})

    @classmethod
    def joined(cls, parts: Iterable["Settings"]) -> "Settings":
        values: dict[Keys, Any] = {}
        descriptions: dict[Keys, str] = {}
        for part in parts:
            values.update(part.values)
            descriptions.update(part.descriptions)
        return cls(values, descriptions)
