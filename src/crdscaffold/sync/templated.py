"""CRD templates of an adopted chart that read their spec from a generated file.

Sync writes one for a CRD that is new to a chart whose others are templates.
"""

import re
from pathlib import Path

from crdscaffold import plan
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import charts
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.writer import literal, to_yaml
from crdscaffold.plan import Files
from crdscaffold.tree import Tree

_FOLDER = "files/crd-specs"
_BLOCK = re.compile(r"\{\{-? *(if|with|range|define|end)\b.*?\}\}", re.DOTALL)


def reads_spec_file(document: str, name: str) -> bool:
    return f'Files.Get "{_FOLDER}/{name}.yaml"' in document


def spec_path(tree: Tree, template: Path, name: str) -> Path:
    return _chart_of(tree, template) / _FOLDER / f"{name}.yaml"


def spec_file(tree: Tree, template: Path, crd: Crd) -> Files:
    chart, path = _chart_of(tree, template), spec_path(tree, template, crd.name)
    is_ignored = charts.helmignore(chart, tree)
    if any(is_ignored(part) for part in (path, path.parent, path.parent.parent)):
        raise Error(
            f"{show(chart / '.helmignore')} hides {_FOLDER}/, which the CRD templates must read",
            "Remove that pattern.",
        )
    body = ("\n" + crd.body_yaml.decode()).replace("\n  ", "\n")[1:]
    return tree.claim(path, (plan.HEADER + body).encode())


def new_template(tree: Tree, crd: Crd, annotations: dict[str, str], beside: Path) -> Files:
    """Under the same condition as the chart's others."""
    path = beside.with_name(f"{crd.name}.yaml")
    if path in tree:
        raise Error(f"{show(path)}: needed for the CRD {crd.name}", "Move it away.")
    text = to_yaml(crd.header(annotations), sort=True) + "spec:\n"
    if crd.conversion:
        text += to_yaml({"conversion": crd.conversion}, "  ")
    text = (
        literal(text) + f'  {{{{- $.Files.Get "{_FOLDER}/{crd.name}.yaml" | trim | nindent 2 }}}}\n'
    )
    still_open: list[re.Match[str]] = []
    for block in _BLOCK.finditer(tree.text(beside).content.partition("apiVersion")[0]):
        still_open = still_open[:-1] if block[1] == "end" else [*still_open, block]
    conditions = [f"{block[0]}\n" for block in still_open if block[1] == "if"]
    text = "".join([*conditions, text, "{{- end }}\n" * len(conditions)])
    return spec_file(tree, path, crd) | {path: text.encode()}


def _chart_of(tree: Tree, template: Path) -> Path:
    return next(folder for folder in template.parents if folder / "Chart.yaml" in tree)
