"""A project's files in memory, so that a command can decide everything before it writes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from crdscaffold import plan
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import reader
from crdscaffold.manifests.reader import Data, Text
from crdscaffold.plan import Files


class Tree:
    """Never changes: `with_files` gives a new one, which remembers the way back to the disk."""

    def __init__(self, files: dict[Path, bytes], links: list[Path], edits: Files) -> None:
        self._files = files
        # Folders that were reached through a symbolic link.
        self.links = links
        # What differs from the disk, in the order in which it should be written.
        self.edits = edits

    @classmethod
    def read(cls, folders: Iterable[Path], files: Iterable[Path] = ()) -> "Tree":
        paths, links = list(files), []
        for top in folders:
            for folder, subfolders, names in os.walk(top, followlinks=True):
                here = Path(folder)
                subfolders[:] = [name for name in subfolders if _is_worth_entering(here / name)]
                links += [here / name for name in subfolders if (here / name).is_symlink()]
                paths += [here / name for name in names]
        return cls({path: path.read_bytes() for path in paths if path.is_file()}, links, {})

    def __contains__(self, path: Path) -> bool:
        return path in self._files

    def get(self, path: Path) -> bytes | None:
        return self._files.get(path)

    def text(self, path: Path) -> Text:
        """Empty if there is no such file."""
        return reader.decode(self._files.get(path, b""), show(path))

    def mapping(self, path: Path, *, last_key_wins: bool = False) -> Data:
        return reader.mapping(self.text(path), last_key_wins=last_key_wins)

    def under(self, folder: Path) -> dict[Path, bytes]:
        start = f"{folder}{os.sep}"
        paths = sorted((path for path in self._files if str(path).startswith(start)), key=str)
        return {path: self._files[path] for path in paths}

    def is_generated(self, path: Path) -> bool:
        return plan.is_generated(self.get(path))

    def claim(self, path: Path, content: bytes) -> Files:
        """A generated file, unless the user has a file of their own by that name."""
        if self.get(path) and not self.is_generated(path):
            raise Error(
                f"{show(path)}: crdscaffold needs this name, but did not write the file",
                "Move it away.",
            )
        return {path: content}

    def with_files(self, files: Mapping[Path, bytes | None]) -> "Tree":
        changed = {path: content for path, content in files.items() if self.get(path) != content}
        merged = {**self._files, **changed}
        earlier = {path: content for path, content in self.edits.items() if path not in changed}
        present = {path: content for path, content in merged.items() if content is not None}
        return Tree(present, self.links, earlier | changed)

    @contextmanager
    def staged(self, folder: Path) -> Iterator[Path]:
        """A folder as this tree has it, for another program to read."""
        if not self.edits:
            yield folder
            return
        import tempfile

        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, folder.name)
            for path, content in self.under(folder).items():
                target = copy / path.relative_to(folder)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)
            yield copy


def _is_worth_entering(folder: Path) -> bool:
    """Not a hidden folder, nor a link to one that we are in."""
    if folder.name.startswith("."):
        return False
    if not folder.is_symlink():
        return True
    return not any(above.resolve().is_relative_to(folder.resolve()) for above in folder.parents)
