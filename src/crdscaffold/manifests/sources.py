"""Reads the objects of a file, a folder, a kustomization or standard input."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crdscaffold import parallel, tools
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import crd, kinds, reader
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.reader import Document, Text

SUFFIXES = (".yaml", ".yml", ".json")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
# `configurations` only tells transformers where to look, and no transformer is left.
_INERT = {"apiVersion", "kind", "metadata", "resources", "bases", "configurations"}
_PIECE = 100_000


class Manifests(NamedTuple):
    crds: dict[str, Crd]
    others: list[Document]
    notes: tuple[str, ...] = ()
    # What they were read from.
    texts: tuple[Text, ...] = ()


def kustomization_of(path: Path) -> Path | None:
    if path.name in _KUSTOMIZATIONS:
        return path
    return next((path / name for name in _KUSTOMIZATIONS if (path / name).is_file()), None)


def load(source: Path, root: Path, *, with_yaml: bool = False) -> Manifests:
    """`root` is the repository, whose own kustomize is preferred."""
    return of_texts(texts(source, root), with_yaml=with_yaml)


def start_loading(source: Path, root: Path) -> None:
    """Start kustomize now, if `load` is going to need it."""
    file = kustomization_of(source)
    if file and _only_listed(file) is None and (command := _build_command(file.parent, root)):
        tools.ahead(*command)


def of_texts(contents: list[Text], *, with_yaml: bool = False) -> Manifests:
    pieces = [piece for text in contents for piece in _pieces(text)]
    weights = [len(piece.content) for piece in pieces]
    found = [
        item
        for items in parallel.spread(partial(_parse, with_yaml=with_yaml), pieces, weights)
        for item in items
    ]
    documents = [item for item in found if isinstance(item, Document)]
    return Manifests(
        crd.by_name(item for item in found if isinstance(item, Crd)),
        [document for document in documents if not crd.is_stub(document.data)],
        tuple(
            f"{document.where}: skipped this CRD with no name. controller-gen writes it for a Go "
            "package that has no +groupName"
            for document in documents
            if crd.is_stub(document.data)
        ),
        tuple(contents),
    )


def objects(document: Document) -> Iterator[Document]:
    """The Kubernetes objects in a document: itself, a List's items, or none."""
    data = document.data
    if not isinstance(data, dict):
        if isinstance(data, list) and any(reader.dig(item, "apiVersion") for item in data):
            raise Error(
                f"{document.where}: a bare list of objects, which kubectl does not read",
                "Separate them with `---`, or wrap them in `kind: List`.",
            )
    elif str(data.get("kind")).endswith("List") and isinstance(data.get("items"), list):
        for item in data["items"]:
            yield from objects(document._replace(data=item))
    elif isinstance(data.get("kind"), str) and isinstance(data.get("apiVersion"), str):
        kinds.require_real(document)
        yield document
    elif "metadata" in data or data.get("kind") == crd.KIND:
        raise Error(f"{document.where}: an object with no apiVersion or no kind", "Add it.")


def texts(source: Path, root: Path, within: tuple[Path, ...] = ()) -> list[Text]:
    if str(source) != "-" and not source.exists():
        raise Error(
            f"{show(source)}: no such file or folder",
            "Generate it (`make manifests`), or correct the path.",
        )
    if kustomization := kustomization_of(source):
        return _kustomization(kustomization, root, within)
    if not source.is_dir():
        return [reader.read(source)]
    found = []
    for entry in sorted(os.scandir(source), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            found += texts(Path(entry), root, within)
        elif entry.name.lower().endswith(SUFFIXES):
            found.append(reader.read(Path(entry)))
    return found


def _kustomization(file: Path, root: Path, within: tuple[Path, ...]) -> list[Text]:
    folder = file.parent
    if folder.resolve() in within:
        raise Error(f"{show(file)}: this kustomization includes itself", "Remove the cycle.")
    if (paths := _only_listed(file)) is not None:
        return [text for path in paths for text in texts(path, root, (*within, folder.resolve()))]
    command = _build_command(folder, root)
    if command is None:
        raise Error(
            f"{show(file)}: this kustomization needs kustomize, or its patches would be lost",
            "Run `make kustomize`, or put kustomize or kubectl on PATH.",
        )
    built = tools.attempt(*command)
    if built.code:
        remedy = "Correct the kustomization."
        if "no such file or directory" in built.err:
            remedy = "If controller-gen writes the missing file, run `make manifests` first."
        raise tools.failure(f"build {show(file)}", built, remedy)
    return [reader.decode(built.out, f"{show(folder)} (built)")]


def _only_listed(file: Path) -> list[Path] | None:
    """What a kustomization lists, if it does nothing else."""
    settings = {key: value for key, value in reader.load(file).items() if value}
    listed = [settings.get("resources", []), settings.get("bases", [])]
    if settings.keys() - _INERT or not all(isinstance(entries, list) for entries in listed):
        return None
    paths = [file.parent / str(entry) for entries in listed for entry in entries]
    return paths if all(path.exists() for path in paths) else None


def _build_command(folder: Path, root: Path) -> tuple[str, str, Path] | None:
    for program, verb in (
        (str(root / "bin" / "kustomize"), "build"),
        ("kustomize", "build"),
        ("kubectl", "kustomize"),
    ):
        if tools.available(program):
            return program, verb, folder.absolute()
    return None


def _pieces(text: Text) -> Iterator[Text]:
    """Cut a long stream for the workers. In YAML, a line `---` can only start a document."""
    content, line, start = text.content, text.first_line, 0
    while end := content.find("\n---\n", start + _PIECE) + 1:
        if "\n%" in content[end - 1000 : end]:
            break  # A directive belongs to the `---` below it.
        yield Text(text.name, content[start:end], line)
        line += content.count("\n", start, end)
        start = end
    yield Text(text.name, content[start:], line)


def _parse(text: Text, with_yaml: bool) -> list[Crd | Document]:
    return [
        crd.prepare(found, with_yaml=with_yaml)
        if crd.is_crd(found.data) and not crd.is_stub(found.data)
        else found
        for document in reader.parse(text)
        for found in objects(document)
    ]
