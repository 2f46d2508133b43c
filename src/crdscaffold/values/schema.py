"""values.schema.json, from values.yaml, its comments and the templates that read it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from crdscaffold import plan
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import charts, reader
from crdscaffold.manifests.reader import Data
from crdscaffold.project import Project
from crdscaffold.tree import Tree
from crdscaffold.values import annotations, infer, usage
from crdscaffold.values.outline import Entry, Outline, description
from crdscaffold.values.references import Bundle
from crdscaffold.values.usage import Keys

FILE = "values.schema.json"
# The owner's constraints, which the generated schema includes.
OWN = "values.constraints.json"

_ITEM_KEYWORDS = {
    "item": "type",
    "itemEnum": "enum",
    "itemPattern": "pattern",
    "itemProperties": "properties",
    "itemRef": "$ref",
    "itemRequired": "required",
}
_INSTRUCTIONS = ("required", "hidden", "nullable", "skipProperties", "mergeProperties")
_STATES_TYPE = {"type", "enum", "const", "$ref", "allOf", "anyOf", "oneOf"}
_STATES_KEYS = _STATES_TYPE - {"type"} | {"additionalProperties", "unevaluatedProperties"}


class Built(NamedTuple):
    schema: Data
    notes: list[str]


def wanted(project: Project, tree: Tree) -> Built:
    built = build(project.chart, tree)
    if not project.subchart:
        return built
    # The parent shares the key `crds` with its subchart, whose values are ours to know.
    subchart = build(project.chart / "charts" / "crds", tree)
    ours = built.schema["properties"].setdefault("crds", {})
    ours["properties"] = subchart.schema["properties"] | ours.get("properties", {})
    return Built(built.schema, built.notes + subchart.notes)


def serialise(schema: Data) -> bytes:
    return json.dumps(schema, indent=2, ensure_ascii=False).encode() + b"\n"


def build(chart: Path, tree: Tree) -> Built:
    path, notes = chart / "values.yaml", []
    if path not in tree:
        raise Error(f"{show(path)}: no such file", "Create it; it may be empty.")
    text = tree.text(path)
    values = reader.mapping(text, last_key_wins=True)
    outline = Outline(text)
    annotations.parse(outline.stray.values(), text.name)  # A misspelt one is an error anywhere.

    if block := re.search(r"^ *# *@schema *$", text.content, re.MULTILINE):
        line = text.content.count("\n", 0, block.start()) + 1
        notes.append(
            f"{text.name}:{line}: @schema blocks are not read; write `# @schema key:value`"
        )

    # Values may be templates themselves, so their text counts too.
    templates = [*tree.under(chart / "templates").values(), *_library_templates(chart, tree)]
    used = usage.scan([text.content, *(each.decode(errors="replace") for each in templates)])
    # Helm adds `global`, and an umbrella chart adds its switch.
    for keys in [("global",), ("enabled",), *_dependency_values(chart, tree)]:
        used.add(keys, whole=True)
    builder = _Builder(text.name, used, Bundle(chart))
    root = builder.mapping(values, outline.root, (), loose=False)
    if () not in used.whole and not _calls_unfetched_library(chart, tree):
        root["additionalProperties"] = False
    if chart / OWN in tree:
        own = builder.bundle.of_file(chart / OWN, tree.mapping(chart / OWN))
        root["allOf"] = [{"$ref": own}]
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": f"{plan.MARK} from values.yaml. Do not edit: `make chart` rewrites this file.",
        "type": "object",
        **root,
        **({"definitions": builder.bundle.definitions} if builder.bundle.definitions else {}),
    }
    return Built(schema, notes + builder.bundle.notes)


def _calls_unfetched_library(chart: Path, tree: Tree) -> bool:
    """Then any key may be one that its helpers read."""
    if not charts.unfetched(chart, tree):
        return False
    templates = [*tree.under(chart / "templates").values(), *_library_templates(chart, tree)]
    calls = re.findall(rb'\b(define|include|template) +"([^"]+)"', b"".join(templates))
    defined = {name for verb, name in calls if verb == b"define"}
    return any(name not in defined for _, name in calls)


def _library_templates(chart: Path, tree: Tree) -> Iterator[bytes]:
    """A library chart's helpers read the values of the chart that calls them."""
    for path in tree.under(chart / "charts"):
        if path.suffix == ".tgz" and path.parent == chart / "charts":
            files = charts.members(path)
        elif path.name == "Chart.yaml" and path.parent.parent == chart / "charts":
            inside = tree.under(path.parent).items()
            files = {str(file.relative_to(path.parent)): content for file, content in inside}
        else:
            continue
        if reader.mapping(reader.decode(files["Chart.yaml"], show(path))).get("type") == "library":
            yield from (content for name, content in files.items() if name.startswith("templates/"))


def _dependency_values(chart: Path, tree: Tree) -> list[Keys]:
    """The values that belong to other charts, or that switch them on and off."""
    found: list[Keys] = []
    listed = tree.mapping(chart / "Chart.yaml").get("dependencies")
    for dependency in listed or tree.mapping(chart / "requirements.yaml").get("dependencies") or []:
        if not isinstance(dependency, dict):
            raise Error(f"{show(chart / 'Chart.yaml')}: a dependency is no mapping", "Correct it.")
        found.append((str(dependency.get("alias") or dependency.get("name")),))
        conditions = str(dependency.get("condition") or "").replace(" ", "").split(",")
        found += [tuple(condition.split(".")) for condition in conditions if condition]
        found += [("tags",)] if dependency.get("tags") else []
        for entry in dependency.get("import-values") or []:
            parent = str(reader.dig(entry, "parent") or "").strip(".")
            found.append(tuple(parent.split(".")) if parent else ())
    # Helm also loads what is in charts/ without being listed.
    for path in tree.under(chart / "charts") if not found else []:
        if path.name == "Chart.yaml" and path.parent.parent == chart / "charts":
            found.append((str(tree.mapping(path).get("name")),))
        elif path.suffix == ".tgz":
            words = path.stem.split("-")
            found += [
                ("-".join(words[:n]),) for n in range(1, len(words)) if words[n][:1].isdigit()
            ]
    return found


class _Builder:
    def __init__(self, file: str, used: usage.Usage, bundle: Bundle) -> None:
        self.file = file
        self.used = used
        self.bundle = bundle

    def mapping(self, values: Data, entry: Entry, keys: Keys, *, loose: bool) -> Data:
        properties, required = {}, []
        for key, value in values.items():
            child = entry.children.get(key) or Entry()
            properties[key], is_required = self.value(value, child, (*keys, key), loose=loose)
            required += [key] if is_required else []
        for key in sorted(self.used.named.get(keys, set()) - values.keys()):
            properties[key] = {}
        return {"properties": properties, **({"required": required} if required else {})}

    def value(self, value: Any, entry: Entry, keys: Keys, *, loose: bool) -> tuple[Data, bool]:
        """The schema of a value, and whether its parent requires it."""
        said = annotations.parse([*entry.above, *entry.beside, *entry.below], self.file)
        told = {name: said.pop(name, False) for name in _INSTRUCTIONS}
        if told["hidden"]:
            return {}, False
        if items := {to: said.pop(name) for name, to in _ITEM_KEYWORDS.items() if name in said}:
            said["items"] = items
        text, hint = description(entry)
        key = keys[-1]
        schema: Data = {"description": text} if text else {}
        any_type = keys in self.used.untyped or (value == "" and keys in self.used.serialised)
        if not said.keys() & _STATES_TYPE and not any_type:
            schema |= infer.types(key, value, hint, loose=loose)

        if infer.is_resources(key, value) and not said.keys() & _STATES_KEYS:
            if not told["skipProperties"]:
                schema |= infer.resources()
                inner = self.mapping(value, entry, keys, loose=True)
                self._annotated_amounts(schema, inner, entry)
        elif isinstance(value, dict):
            is_open = loose or keys in self.used.whole or infer.is_open(key, value)
            is_open = is_open and said.get("additionalProperties") is not False
            if is_open and schema.get("type") == "object":
                schema |= infer.CLEARABLE
            inner = self.mapping(value, entry, keys, loose=is_open)
            if told["mergeProperties"]:
                schema["additionalProperties"] = _union(list(inner["properties"].values()))
            elif not told["skipProperties"]:
                schema |= inner if inner["properties"] else {}
                if not is_open and not said.keys() & _STATES_KEYS:
                    schema["additionalProperties"] = False
        elif isinstance(value, list) and _is_annotated(entry.items):
            # Defaults are examples of a list's items, so only annotations make them a rule.
            pairs = zip(value, entry.items, strict=False)
            each = [self.value(item, child, keys, loose=True)[0] for item, child in pairs]
            schema["items"] = _union(each)

        said = self.bundle.portable(said, f"{self.file}:{entry.line + 1}")
        if "items" in said:
            said["items"] = schema.get("items", {}) | said["items"]
        schema |= said
        if "unevaluatedProperties" in schema:
            self.bundle.close(schema)
        if told["nullable"] and "type" in schema:
            schema["type"] = list(dict.fromkeys([*_names(schema["type"]), "null"]))
        return schema, told["required"]

    @staticmethod
    def _annotated_amounts(schema: Data, inner: Data, entry: Entry) -> None:
        for name, child in entry.children.items():
            if _is_annotated([child]):
                schema["properties"][name] = schema["properties"][name] | inner["properties"][name]
        if "required" in inner:
            schema["required"] = inner["required"]


def _is_annotated(entries: list[Entry]) -> bool:
    return any(
        any("@schema" in comment.text for comment in (*entry.above, *entry.beside, *entry.below))
        or _is_annotated([*entry.items, *entry.children.values()])
        for entry in entries
    )


def _names(types: str | list[str]) -> list[str]:
    return [types] if isinstance(types, str) else types


def _union(schemas: list[Data]) -> Data:
    """One schema for several examples of a thing: any of their types, and all of their keys."""
    result: Data = {}
    for schema in schemas:
        result = schema | result
    result.pop("description", None)
    result.pop("type", None)
    if schemas and all("type" in schema for schema in schemas):
        names = list(dict.fromkeys(name for schema in schemas for name in _names(schema["type"])))
        result["type"] = names[0] if len(names) == 1 else names
    if "properties" in result:
        groups: dict[str, list[Data]] = {}
        for schema in schemas:
            for key, member in schema.get("properties", {}).items():
                groups.setdefault(key, []).append(member)
        result["properties"] = {key: _union(group) for key, group in groups.items()}
    if any(schema.get("additionalProperties") is not False for schema in schemas):
        result = {k: v for k, v in result.items() if (k, v) != ("additionalProperties", False)}
    return result
