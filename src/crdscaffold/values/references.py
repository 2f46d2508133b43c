"""Makes a schema self-contained, and of a kind that Helm 3 and 4 read alike."""

from pathlib import Path
from typing import Any

from crdscaffold.errors import Error
from crdscaffold.manifests import reader
from crdscaffold.manifests.reader import Data
from crdscaffold.values import annotations

_ONE = (
    "items",
    "additionalProperties",
    "unevaluatedProperties",
    "not",
    "contains",
    "propertyNames",
    "if",
    "then",
    "else",
)

_MANY = ("allOf", "anyOf", "oneOf")
_NAMED = ("properties", "patternProperties", "definitions", "$defs")


class Bundle:
    """Gathers the files that `$ref` names, to go under the schema's `definitions`."""

    def __init__(self, chart: Path) -> None:
        self.chart = chart
        self.notes: list[str] = []
        self.definitions: Data = {}
        self._names: dict[Path, str] = {}

    def portable(self, schema: Any, where: str, file: Path | None = None) -> Any:
        """`file` is the bundled file that the schema is part of."""
        if not isinstance(schema, dict):
            return schema
        result = dict(schema)
        for keyword, value in schema.items():
            if keyword in _ONE:
                result[keyword] = self.portable(value, where, file)
            elif keyword in _MANY and isinstance(value, list):
                result[keyword] = [self.portable(member, where, file) for member in value]
            elif keyword in _NAMED and isinstance(value, dict):
                result[keyword] = {k: self.portable(v, where, file) for k, v in value.items()}
        if "type" in result:  # In a comment's YAML, a bare null is no string.
            given = result["type"]
            names = [name or "null" for name in (given if isinstance(given, list) else [given])]
            result["type"] = names if isinstance(given, list) else names[0]
        for text in (result.get("pattern", ""), *result.get("patternProperties", ())):
            try:
                annotations.pattern(str(text))
            except ValueError as problem:
                raise Error(f"{where}: the pattern {text} {problem}", "Rewrite it.") from None
        # An $id would change what the references below it point at.
        if "$id" in result:
            result["$comment"] = f"id: {result.pop('$id')}"
        result.pop("$schema", None)
        # Draft 7 ignores whatever stands beside $ref, and later drafts do not.
        if "$ref" in result and (target := self._target(str(result.pop("$ref")), where, file)):
            result["allOf"] = [{"$ref": target}, *result.get("allOf", [])]
        return result

    def close(self, schema: Data) -> None:
        """Say unevaluatedProperties in draft 7's words."""
        for name in self._evaluated(schema, set()):
            schema.setdefault("properties", {}).setdefault(name, {})
        rest = schema.pop("unevaluatedProperties")
        schema.setdefault("additionalProperties", rest)

    def _evaluated(self, schema: Any, seen: set[str]) -> list[str]:
        if not isinstance(schema, dict):
            return []
        members = [member for keyword in _MANY for member in schema.get(keyword, [])]
        if (target := schema.get("$ref")) and target not in seen:
            seen.add(target)
            members.append(reader.dig({"definitions": self.definitions}, *target.split("/")[1:]))
        names = list(schema.get("properties", ()))
        return names + [name for member in members for name in self._evaluated(member, seen)]

    def _target(self, reference: str, where: str, file: Path | None) -> str | None:
        location, _, pointer = reference.partition("#")
        if "://" in location or location.startswith("$k8s"):
            self.notes.append(
                f"{where}: {reference} is not fetched, so it refuses nothing. "
                "Save it in the repository and refer to that file."
            )
            return None
        path = ((file.parent if file else self.chart) / location).resolve() if location else file
        if path is None:
            return reference
        if path not in self._names and not path.is_file():
            raise Error(f"{where}: $ref names {location}, which is no file", "Correct the path.")
        return (self._known(path) or self.of_file(path, reader.load(path), where)) + pointer

    def of_file(self, path: Path, schema: Data, where: str = "") -> str:
        """Adds a file's schema, and gives the reference to it."""
        name = self._names[path.resolve()] = f"file{len(self._names) + 1}"
        self.definitions[name] = self.portable(schema, where or path.name, path.resolve())
        return f"#/definitions/{name}"

    def _known(self, path: Path) -> str | None:
        return f"#/definitions/{self._names[path]}" if path in self._names else None
