"""CRDs that an adopted chart keeps in templates/.

They stay there, because a CRD that leaves a release is deleted with its custom resources. The
template keeps its conditions, metadata and conversion, and reads the rest from a generated file.
"""

import re
from pathlib import Path
from typing import NamedTuple

from crdscaffold import plan
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import charts
from crdscaffold.manifests.crd import KIND, Crd
from crdscaffold.manifests.metadata import KEEP
from crdscaffold.manifests.reader import Text
from crdscaffold.manifests.writer import literal, to_yaml
from crdscaffold.plan import Files
from crdscaffold.sync.copies import SEPARATOR
from crdscaffold.sync.overrides import require_no_conversion
from crdscaffold.tree import Tree

_FOLDER = "files/crd-specs"
_CONTROL = re.compile(r"\s*(#.*|(\{\{-?\s*((if|else|end|with)\b|/\*)((?!\}\}).)*\}\}\s*)*)")
_LITERAL = re.compile(r"""\{\{-?\s*(printf?\s+)?(`[^`]*`|"(\\.|[^"\\])*")\s*-?\}\}""")
_BLOCK = re.compile(r"\{\{-? *(if|with|range|define|end)\b.*?\}\}", re.DOTALL)


class Spliced(NamedTuple):
    files: Files
    # The template of each CRD that was found.
    homes: dict[str, Path]
    notes: list[str]


def wanted(tree: Tree, templates: dict[Path, Text], crds: dict[str, Crd]) -> Spliced:
    notes: list[str] = []
    data: Files = {}
    edits: Files = {}
    homes: dict[str, Path] = {}
    for path, text in templates.items():
        parts, line = SEPARATOR.split(text.content), 1
        for number, part in enumerate(parts):
            name = _name(part, f"{text.name}:{line}")
            if name in crds:
                homes[name] = path
                if not re.search(r"^ {1,4}conversion:", part, re.MULTILINE):
                    require_no_conversion(crds[name], f"{text.name}:{line}")
                data |= _spec_file(tree, path, crds[name])
                if _reference(name) not in part:
                    parts[number] = _splice(part, name, text.name, line)
                    notes += _takeover_notes(part, crds[name], path)
            elif name and _reference(name) in part:
                notes.append(
                    f"{name} is gone from the source, but stays in {show(path)}: a CRD that "
                    f"leaves a release is deleted unless the live one has `{KEEP}: keep`"
                )
            line += part.count("\n")
        if "".join(parts) != text.content:
            edits[path] = "".join(parts).encode()
    return Spliced(data | edits, homes, notes)


def _spec_file(tree: Tree, template: Path, crd: Crd) -> Files:
    body = ("\n" + crd.body_yaml.decode()).replace("\n  ", "\n")[1:]
    chart = next(folder for folder in template.parents if folder / "Chart.yaml" in tree)
    path = chart / _FOLDER / f"{crd.name}.yaml"
    is_ignored = charts.helmignore(chart, tree)
    if any(is_ignored(part) for part in (path, path.parent, path.parent.parent)):
        raise Error(
            f"{show(chart / '.helmignore')} hides {_FOLDER}/, which the CRD templates must read",
            "Remove that pattern.",
        )
    return tree.claim(path, (plan.HEADER + body).encode())


def new_template(tree: Tree, crd: Crd, annotations: dict[str, str], beside: Path) -> Files:
    """A template for a new CRD, under the same condition as the chart's others."""
    path = beside.with_name(f"{crd.name}.yaml")
    if path in tree:
        raise Error(f"{show(path)}: needed for the CRD {crd.name}", "Move it away.")
    text = to_yaml(crd.header(annotations)) + "spec:\n"
    if crd.conversion:
        text += to_yaml({"conversion": crd.conversion}, "  ")
    text = literal(text) + _include(crd.name, 2)
    still_open: list[re.Match[str]] = []
    for block in _BLOCK.finditer(tree.text(beside).content.partition("apiVersion")[0]):
        still_open = still_open[:-1] if block[1] == "end" else [*still_open, block]
    conditions = [block[0] for block in still_open if block[1] == "if"]
    text = "".join(
        [*(f"{found}\n" for found in conditions), text, *["{{- end }}\n"] * len(conditions)]
    )
    return _spec_file(tree, path, crd) | {path: text.encode()}


def _reference(name: str) -> str:
    return f'Files.Get "{_FOLDER}/{name}.yaml"'


def _include(name: str, indent: int) -> str:
    return f"{' ' * indent}{{{{- $.{_reference(name)} | trim | nindent {indent} }}}}\n"


def _name(document: str, where: str) -> str | None:
    kinds = re.findall(rf"""^["']?kind["']?: *["']?{KIND}\b""", document, re.MULTILINE)
    if not kinds:
        return None
    metadata = re.search(r"^metadata:.*\n((?:[ {#].*\n|\n)*)", document, re.MULTILINE)
    names = re.findall(r"""^( +)name: *["']?([^\s"']+)""", metadata[1] if metadata else "", re.M)
    name: str = min(names)[1] if names else "{{"
    if "{{" in name or len(kinds) > 1:
        raise Error(
            f"{where}: cannot tell which CRD this template holds",
            "Write its metadata.name as plain text, and put `---` between CRDs.",
        )
    return name


def _splice(document: str, name: str, file: str, first_line: int) -> str:
    lines = document.splitlines(keepends=True)
    start = next((n + 1 for n, line in enumerate(lines) if re.match(r"spec:\s*(#.*)?$", line)), 0)
    end = next((n for n in range(start, len(lines)) if re.match(r"\w", lines[n])), len(lines))
    fields = [n for n in range(start, end) if re.match(r" +\w+:", lines[n])] if start else []
    if not fields:
        raise Error(
            f"{file}:{first_line}: cannot find the spec of {name}",
            "Write `spec:` at the start of a line, with its fields below it.",
        )
    indent = len(lines[fields[0]]) - len(lines[fields[0]].lstrip(" "))
    fields = [n for n in fields if re.match(rf" {{{indent}}}\w", lines[n])]
    result = lines[: fields[0]]
    for first, last in zip(fields, [*fields[1:], end], strict=True):
        stop = last
        while _CONTROL.fullmatch(lines[stop - 1]):
            stop -= 1
        field, body = lines[first].split(":")[0].strip(), "".join(lines[first:stop])
        if field == "conversion":
            result.append(body)
        elif "{{" in (bare := _LITERAL.sub(lambda found: "\n" * found[0].count("\n"), body)):
            line = first_line + first + bare.count("\n", 0, bare.index("{{"))
            raise Error(
                f"{file}:{line}: spec.{field} of {name} is templated, and a sync would lose that",
                "Move the change to the CRD's source, and remove the `{{ }}` here.",
            )
        elif field == "group":
            result.append(_include(name, indent))
        result += lines[stop:last]
    return "".join(result + lines[end:])


def _takeover_notes(document: str, crd: Crd, path: Path) -> list[str]:
    notes = [f"{show(path)} keeps its metadata, and now reads the schema of {crd.name} from a file"]
    if KEEP not in document:
        notes.append(f"an uninstall deletes {crd.name}, unless you annotate it `{KEEP}: keep`")
    return notes
