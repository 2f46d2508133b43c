"""Brings one hand-written file of an adopted chart up to the source's CRDs."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from crdscaffold.manifests import reader, sources
from crdscaffold.manifests.crd import Crd, is_crd
from crdscaffold.manifests.reader import Data, Text, dig
from crdscaffold.manifests.writer import to_yaml
from crdscaffold.plan import Files
from crdscaffold.sync import spectext, templated
from crdscaffold.sync.overrides import require_no_conversion
from crdscaffold.sync.placement import Part, Placement
from crdscaffold.tree import Tree


class Shipped(NamedTuple):
    crd: Crd
    # The source's own text for it. Empty where that is JSON.
    text: str
    # What its copy must be annotated with.
    stamps: dict[str, str]


class Rewritten(NamedTuple):
    files: Files
    # The specs that have changed, as they were.
    before: dict[str, Data]


def update(
    tree: Tree, placement: Placement, path: Path, shipped: Mapping[str, Shipped]
) -> Rewritten:
    texts = []
    files: Files = {}
    before: dict[str, Data] = {}
    for part in placement.handwritten[path]:
        ours = {name: shipped[name] for name in part.names if name in shipped}
        if not ours:
            texts.append(part.text.content)
        elif placement.is_template(path) or spectext.fields(part.text.content):
            (one,) = ours.values()
            text, spec, more = _in_place(tree, path, part, one, placement.is_template(path))
            texts.append(
                spectext.stamped(part.text._replace(content=text), one.stamps)
                if one.stamps
                else text
            )
            before |= {one.crd.name: spec} if spec else {}
            files |= more
        else:
            text, specs = _whole(part.text, ours, as_json=path.suffix == ".json")
            texts.append(text)
            before |= specs
    if "".join(texts) != tree.text(path).content:
        files[path] = "".join(texts).encode()
    return Rewritten(files, before)


def _in_place(
    tree: Tree, path: Path, part: Part, one: Shipped, is_template: bool
) -> tuple[str, Data | None, Files]:
    content, crd = part.text.content, one.crd
    if "conversion" not in spectext.fields(content):
        require_no_conversion(crd, f"{part.text.name}:{part.text.first_line}")
    if not templated.reads_spec_file(content, crd.name):
        return *spectext.update(part.text, crd, one.text, is_template=is_template), {}
    files, spec_path = (
        templated.spec_file(tree, path, crd),
        templated.spec_path(tree, path, crd.name),
    )
    stored = tree.text(spec_path).content
    is_changed = (
        stored and stored.encode() != files[spec_path] and not reader.CONFLICT.search(stored)
    )
    return content, tree.mapping(spec_path) if is_changed else None, files


def _whole(
    document: Text, shipped: Mapping[str, Shipped], *, as_json: bool
) -> tuple[str, dict[str, Data]]:
    """JSON, flow style and a List are written again as a whole, but only if they must change."""
    parsed = reader.parse(document)
    before: dict[str, Data] = {}
    for copy in (each.data for outer in parsed for each in sources.objects(outer)):
        one = shipped.get(str(dig(copy, "metadata", "name"))) if is_crd(copy) else None
        if one is None:
            continue
        spec = copy.get("spec") or {}
        own = {
            field: spec.pop(field)
            for field in ("conversion", "preserveUnknownFields")
            if field in spec
        }
        if "conversion" not in own:
            require_no_conversion(one.crd, document.name)
        wanted = json.loads(one.crd.body_json)
        before |= {} if spec == wanted else {one.crd.name: spec}
        copy["spec"] = own | wanted
        if one.stamps:
            copy["metadata"]["annotations"] = (
                copy["metadata"].get("annotations") or {}
            ) | one.stamps
    data = [each.data for each in parsed]
    if data == [each.data for each in reader.parse(document)]:
        return document.content, {}
    if as_json:
        return "".join(json.dumps(each, indent=2) + "\n" for each in data), before
    return "".join(f"---\n{to_yaml(each, sort=True)}" for each in data), before
