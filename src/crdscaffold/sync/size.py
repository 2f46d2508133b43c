"""Predicts the size of Helm's release Secret, and refuses a chart that could not be installed.

Helm stores base64(gzip(JSON)) of the rendered manifest and of the parent chart's files, which are
in base64 once more. A subchart's files are not stored.
"""

import binascii
import threading
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from crdscaffold.console import show
from crdscaffold.errors import Error, to_answer
from crdscaffold.manifests import charts
from crdscaffold.manifests.reader import dig
from crdscaffold.project import Project
from crdscaffold.tree import Tree

SECRET_LIMIT = 2**20
FILE_LIMIT = 5 * 2**20
# The rest of the record, a generated certificate, and room for the installer's values.
_OVERHEAD = 3000
_SLICE = 2**19
_SMALLER = "shorten the descriptions (controller-gen crd:maxDescLen=0)"


class Release(NamedTuple):
    """The parts of a release record that are worth counting."""

    files: list[bytes]
    manifest: list[bytes]

    def size(self, level: int = 9, stop: int = 2 * SECRET_LIMIT) -> int:
        """Helm compresses at level 9. Counting ends soon after `stop`."""
        manifest = self.manifest if level == 1 else map(_in_json, self.manifest)
        slices = _slices(chain(map(binascii.b2a_base64, self.files), manifest))
        sizes, turn = [_OVERHEAD], threading.Lock()

        def compress() -> None:
            while sum(sizes) <= stop:
                with turn:
                    data = next(slices, None)
                if data is None:
                    return
                sizes.append(len(zlib.compress(data, level)) * 4 // 3)

        # zlib lets go of the interpreter's lock, so a second thread halves the wait.
        helper = threading.Thread(target=compress)
        helper.start()
        compress()
        helper.join()
        return sum(sizes)

    def excess(self) -> int | None:
        """The size, if it is too large. Each step is dearer and closer than the one before."""
        if 2 * sum(map(len, self.files + self.manifest)) < SECRET_LIMIT:
            return None
        if self.size(1, 9 * SECRET_LIMIT // 10) <= 9 * SECRET_LIMIT // 10:
            return None
        size = self.size(6)
        if SECRET_LIMIT <= size < 1.15 * SECRET_LIMIT:
            size = self.size()
        return size if size >= SECRET_LIMIT else None


def release(project: Project, tree: Tree, rendered: list[bytes]) -> Release:
    """The release of the chart in the tree. `rendered` is the CRD text in its manifest."""
    chart = project.chart
    for path, content in tree.edits.items():
        if content and len(content) > FILE_LIMIT:
            raise Error(
                f"{show(path)} would have {len(content):,} bytes; Helm's limit is {FILE_LIMIT:,}",
                f"To fit, {_SMALLER}.",
            )
    stored = _parent_files(chart, tree)
    # A template renders to about its own length, and a file of helpers to nothing.
    others = [
        content
        for path, content in stored.items()
        if ("templates" in path.parts[-3:] and path.suffix != ".tpl")
        or path.name in ("rbac.yaml", "webhooks.yaml")
    ]
    if _has_job(project, tree, stored):
        # The Job's ConfigMaps hold the CRDs a second time.
        rendered = [content for path, content in stored.items() if path.parent.name == "crds"]
    whole = Release(list(stored.values()), others + rendered)
    size = whole.excess()
    if size is None:
        return whole

    if project.subchart:
        crds, bare = _crd_values(project, tree), whole._replace(manifest=others)
        if (dig(crds, "static") or dig(crds, "install") is False) and not bare.excess():
            return bare
        way = f"Either {_SMALLER}, or set `static: true` under `crds` in values.yaml."
    elif project.adopted:
        way = f"Either {_SMALLER}, or move the files into the crds/ folder of a subchart."
    else:
        way = f"The subchart stores far less. Commit, then run: {to_answer('crds_subchart=true')}"
    amount = "more than twice" if size > 2 * SECRET_LIMIT else f"about {size / SECRET_LIMIT:.0%} of"
    raise Error(
        f"{show(chart)} could not be installed: it would need {amount} "
        f"the {SECRET_LIMIT:,} bytes that Helm's release Secret holds",
        way,
    )


def _crd_values(project: Project, tree: Tree) -> object:
    return tree.mapping(project.chart / "values.yaml", last_key_wins=True).get("crds")


def _has_job(project: Project, tree: Tree, stored: dict[Path, bytes]) -> bool:
    # Reading the values is worth it only for a chart so large that the answer matters.
    is_large = sum(map(len, stored.values())) > SECRET_LIMIT // 4
    return is_large and bool(dig(_crd_values(project, tree), "upgradeJob", "enabled"))


def _slices(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Pieces long enough that compressing them apart costs next to nothing."""
    held, length = [], 0
    for part in parts:
        held.append(part)
        length += len(part)
        if length >= _SLICE:
            yield b"".join(held)
            held, length = [], 0
    yield b"".join(held)


def _in_json(text: bytes) -> bytes:
    return text.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")


def _parent_files(chart: Path, tree: Tree) -> dict[Path, bytes]:
    is_ignored = charts.helmignore(chart, tree)

    @cache
    def is_stored(folder: Path) -> bool:
        if folder == chart:
            return True
        return folder != chart / "charts" and not is_ignored(folder) and is_stored(folder.parent)

    return {
        path: content
        for path, content in tree.under(chart).items()
        if is_stored(path.parent) and not is_ignored(path)
    }
