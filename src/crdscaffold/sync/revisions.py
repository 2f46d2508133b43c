"""Each CRD's revision: an integer that rises when its schema changes, and never falls."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from crdscaffold import plan
from crdscaffold.manifests.crd import Crd

FILE = "crd-revisions.txt"

# A CRD that is further behind than this is compared by its fields.
_ANCESTORS = 100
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


class Lineage(NamedTuple):
    """A CRD's revisions, with the latest at the end."""

    revisions: list[Revision]

    @property
    def latest(self) -> Revision:
        return self.revisions[-1]

    @property
    def ancestors(self) -> str:
        """For the annotation by which a cluster's CRD is known to be the earlier or the later."""
        earlier = self.revisions[-_ANCESTORS - 1 : -1]
        return " ".join(f"{each.number}-{each.digest}" for each in earlier)


def assign(crds: Mapping[str, Crd], known: Iterable[Revision]) -> dict[str, Lineage]:
    """Retired CRDs stay listed, in case they come back.

    `known` has all of git history in it, so that no deleted file, revert or merge takes a
    revision back. Two hashes at the top mean two merged branches, and the result outranks both.
    """
    earlier: dict[str, list[Revision]] = {name: [] for name in crds}
    for revision in sorted(set(known)):
        earlier.setdefault(revision.name, []).append(revision)
    result = {}
    for name, listed in sorted(earlier.items()):
        highest = listed[-1].number if listed else 0
        top = [revision.digest for revision in listed if revision.number == highest]
        is_new = name in crds and top != [crds[name].digest]
        added = [Revision(name, highest + 1, crds[name].digest)] if is_new else []
        result[name] = Lineage(listed + added)
    return result


def content(lineages: Mapping[str, Lineage]) -> bytes:
    heading = "# CRD, revision, and hash of the spec without descriptions\n"
    lines = (revision.line for each in lineages.values() for revision in each.revisions)
    return "".join([plan.HEADER, heading, *lines]).encode()
