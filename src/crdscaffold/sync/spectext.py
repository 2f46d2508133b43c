"""Brings the spec of a hand-written CRD up to its source in place, be it a template or not.

What equals the source stays as it is written, so that a change of one field is a small diff.
"""

import re
import textwrap
from typing import NamedTuple

from crdscaffold.errors import Error
from crdscaffold.manifests import reader
from crdscaffold.manifests.crd import KIND, Crd
from crdscaffold.manifests.reader import Data, Text
from crdscaffold.manifests.writer import literal, to_yaml

_CONTROL = re.compile(r"\s*(#.*|(\{\{-?\s*((if|else|end|with)\b|/\*)((?!\}\}).)*\}\}\s*)*)")
_LITERAL = re.compile(r"""\{\{-?\s*(?:printf?\s+)?(?:`([^`]*)`|"((?:\\.|[^"\\])*)")\s*-?\}\}""")
# The copy's own: its Service follows the release, and the other is a leftover of v1beta1.
_NOT_SYNCED = ("conversion", "preserveUnknownFields")


class Field(NamedTuple):
    name: str
    # Lines of the document, from 0.
    start: int
    stop: int
    text: str


class Updated(NamedTuple):
    text: str
    # The spec that it had, if that was another.
    before: Data | None


def name_in(document: Text) -> str | None:
    """The name of the CRD that a document in block style holds, if it holds one."""
    content = document.content
    kinds = re.findall(rf"""^["']?kind["']?: *["']?{KIND}\b""", content, re.MULTILINE)
    if not kinds:
        return None
    metadata = re.search(r"^metadata:.*\n((?:[ {#].*\n|\n)*)", content, re.MULTILINE)
    names = re.findall(r"""^( +)name: *["']?([^\s"']+)""", metadata[1] if metadata else "", re.M)
    name: str = min(names)[1] if names else "{{"
    if "{{" in name or len(kinds) > 1:
        raise Error(
            f"{document.name}:{document.first_line}: cannot tell which CRD this template holds",
            "Write its metadata.name as plain text, and put `---` between CRDs.",
        )
    return name


def fields(content: str) -> dict[str, Field]:
    """Those of the spec, without the conditions and comments between them. Empty in flow style."""
    lines = content.splitlines(keepends=True)
    start = next((n + 1 for n, line in enumerate(lines) if re.match(r"spec:\s*(#.*)?$", line)), 0)
    end = next((n for n in range(start, len(lines)) if lines[n][0].isalpha()), len(lines))
    first = next((lines[n] for n in range(start, end) if re.match(r" +\w+:", lines[n])), "")
    if not (start and first):
        return {}
    key = re.compile(rf"{first[: len(first) - len(first.lstrip())]}(\w+):")
    starts = {n: match[1] for n in range(start, end) if (match := key.match(lines[n]))}
    result = {}
    for (number, name), stop in zip(starts.items(), [*list(starts)[1:], end], strict=True):
        while _CONTROL.fullmatch(lines[stop - 1]):
            stop -= 1
        result[name] = Field(name, number, stop, "".join(lines[number:stop]))
    return result


def update(document: Text, crd: Crd, source_text: str, *, is_template: bool) -> Updated:
    present, theirs = fields(document.content), fields(source_text)
    if not present:
        raise Error(
            f"{document.name}:{document.first_line}: cannot find the spec of {crd.name}",
            "Write `spec:` at the start of a line, with its fields below it.",
        )
    wanted = {name: value for name, value in crd.spec().items() if name not in _NOT_SYNCED}
    synced = [field for field in present.values() if field.name not in _NOT_SYNCED]
    indent = synced[0].text[: len(synced[0].text) - len(synced[0].text.lstrip())]
    lines, before = document.content.splitlines(keepends=True), {}
    added = {name: value for name, value in wanted.items() if name not in present}
    lines[synced[-1].stop : synced[-1].stop] = [to_yaml(added, indent)] if added else []
    for field in reversed(synced):
        own = _plain(document, field, crd.name) if is_template else field.text
        given = theirs[field.name].text if field.name in theirs else ""
        piece = Text(document.name, own, document.first_line + field.start)
        before[field.name] = (
            wanted.get(field.name) if own == given else reader.mapping(piece)[field.name]
        )
        if before[field.name] != wanted.get(field.name):
            text = _changed(
                piece, field.name, wanted, textwrap.indent(textwrap.dedent(given), indent)
            )
            lines[field.start : field.stop] = [_as_template(text) if is_template else text]
    return Updated("".join(lines), None if before == wanted else before)


def _plain(document: Text, field: Field, crd: str) -> str:
    """A template's field as Helm prints it, which it must do without any values."""
    bare = _LITERAL.sub(lambda action: "\n" * action[0].count("\n"), field.text)
    if "{{" in bare:
        line = document.first_line + field.start + bare.count("\n", 0, bare.index("{{"))
        raise Error(
            f"{document.name}:{line}: spec.{field.name} of {crd} is templated, and a sync would "
            "lose that",
            "Move the change to the CRD's source, and remove the `{{ }}` here.",
        )
    return _LITERAL.sub(
        lambda action: action[1] or (action[2] or "").replace('\\"', '"'), field.text
    )


def _as_template(text: str) -> str:
    return str(literal(text))


def _changed(field: Text, name: str, wanted: Data, source_text: str) -> str:
    """The source's own text or an edit of the copy's, whichever changes fewer lines."""
    from crdscaffold.values import edit

    if name not in wanted:
        return ""
    edited = edit.to(field, {name: wanted[name]})
    # Helm deletes that text from a template's output, and only our own writer escapes it.
    if not source_text.strip() or "<no value>" in source_text:
        return edited
    old = set(field.content.splitlines())
    cost = {text: len(old ^ set(text.splitlines())) for text in (source_text, edited)}
    return source_text if cost[source_text] <= 2 * cost[edited] + 4 else edited


def stamped(document: Text, annotations: dict[str, str]) -> str:
    """With those annotations, in place of any that it has by those names or of crdscaffold's."""
    lines = document.content.splitlines(keepends=True)
    start = next(n + 1 for n, line in enumerate(lines) if line.startswith("metadata:"))
    end = next((n for n in range(start, len(lines)) if lines[n][0].isalpha()), len(lines))
    ours = ("crdscaffold/", *(f"{key}:" for key in annotations))
    block = [line for line in lines[start:end] if not line.lstrip().startswith(ours)]
    indent = min(
        len(line) - len(line.lstrip()) for line in block if line.lstrip().startswith("name:")
    )
    heading = f"{' ' * indent}annotations:"
    at = next((n for n, line in enumerate(block) if line.startswith(heading)), None)
    if at is None:
        block, at = [f"{heading}\n", *block], 0
    above = "".join(block[:at])
    is_conditional = len(re.findall(r"\{\{-? *(if|with)\b", above)) > len(
        re.findall(r"\{\{-? *end\b", above)
    )
    if is_conditional or block[at].strip() != "annotations:":
        raise Error(
            f"{document.name}:{document.first_line + start + at}: cannot add to these annotations",
            "Write `annotations:` on a line of its own, outside any condition.",
        )
    below = next((line for line in block[at + 1 :] if line.strip()[:1] not in "{#"), "")
    inner = len(below) - len(below.lstrip())
    block.insert(at + 1, to_yaml(annotations, " " * (inner if inner > indent else indent + 2)))
    return "".join([*lines[:start], *block, *lines[end:]])
