"""Each CRD's revision: an integer that rises when its schema changes, and never falls."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from crdscaffold import plan
from crdscaffold.manifests.crd import Crd

FILE = "crd-revisions.txt"

# A line of the file, of a patch to it, or of a generated CRD's header.
_ENTRY = re.compile(r"^[-+# ]*([-.a-z0-9]+) ([0-9]{1,9}) ([0-9a-f]{16})\r?$", re.MULTILINE)


class Revision(NamedTuple):
    name: str
    number: int
    digest: str

    @property
    def line(self) -> str:
        return f"{self.name} {self.number} {self.digest}\n"


def mentioned(text: str) -> list[Revision]:
    return [Revision(name, int(number), digest) for name, number, digest in _ENTRY.findall(text)]


def assign(crds: Mapping[str, Crd], known: Iterable[Revision]) -> dict[str, Revision]:
    """The revision of each CRD. Retired CRDs stay listed, in case they come back.

    `known` has all of git history in it, so that no deleted file, revert or merge takes a
    revision back. Two hashes at the top mean two merged branches, and the result outranks both.
    """
    earlier: dict[str, set[Revision]] = {}
    for revision in known:
        earlier.setdefault(revision.name, set()).add(revision)
    result = {}
    for name in sorted({*earlier, *crds}):
        highest = max((revision.number for revision in earlier.get(name, ())), default=0)
        top = [revision for revision in earlier.get(name, ()) if revision.number == highest]
        if name not in crds or [revision.digest for revision in top] == [crds[name].digest]:
            result[name] = min(top)
        else:
            result[name] = Revision(name, highest + 1, crds[name].digest)
    return result


def content(revisions: Mapping[str, Revision]) -> bytes:
    heading = "# CRD, revision, and hash of the spec without descriptions\n"
    lines = (revision.line for revision in revisions.values())
    return "".join([plan.HEADER, heading, *lines]).encode()
