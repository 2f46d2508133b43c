"""The copies of CRDs that a chart has now, and the plain file that sync writes for one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crdscaffold import plan
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import metadata, reader, sources
from crdscaffold.manifests.crd import Crd, is_crd, prepare
from crdscaffold.manifests.reader import Document, Text, dig
from crdscaffold.manifests.writer import to_yaml
from crdscaffold.plan import Files
from crdscaffold.sync import revisions
from crdscaffold.sync.revisions import Revision

_SEPARATOR = re.compile(r"^(?=---\s)", re.MULTILINE)
_DEFINITION = re.compile(r"""kind["']?: *["']?CustomResourceDefinition\b""")
_ARGO_OPTIONS = ["Prune=false", "Delete=false", "ServerSideApply=true"]


class Survey(NamedTuple):
    generated: dict[Path, Revision]
    # Files with a CRD that sync did not write.
    others: dict[Path, Text]


class Handwritten(NamedTuple):
    # The source's CRDs in a hand-written file.
    taken: dict[str, Document]
    # The text of all its other documents.
    rest: str


class Synced(NamedTuple):
    files: Files
    notes: list[str]
    crds: dict[str, Crd]
    # The chart's present copies of the CRDs whose schema is about to change.
    replaced: dict[str, Crd]
    # The CRD text that becomes part of the release's manifest.
    rendered: list[bytes]
    # The annotations of an adopted chart's CRDs.
    marks: Mapping[str, dict[str, str]] = {}


def survey(files: Mapping[Path, bytes]) -> Survey:
    generated, others = {}, {}
    for path, content in files.items():
        if path.name.startswith(".") or not path.name.endswith((*sources.SUFFIXES, ".tpl")):
            continue
        head = content[:700].decode(errors="replace")
        if plan.MARK not in head:
            text = reader.decode(content, show(path))
            if _DEFINITION.search(text.content):
                others[path] = text
        elif mentioned := revisions.mentioned(head):
            generated[path] = mentioned[0]
    return Survey(generated, others)


def documents(text: Text) -> Iterator[Text]:
    """Each with its `---`, so that together they are the text again."""
    line = text.first_line
    for part in _SEPARATOR.split(text.content):
        yield Text(text.name, part, line)
        line += part.count("\n")


def take(text: Text, source: Mapping[str, Crd]) -> Handwritten:
    taken: dict[str, Document] = {}
    rest = []
    for part in documents(text):
        objects = [inner for document in reader.parse(part) for inner in sources.objects(document)]
        named = [(str(dig(inner.data, "metadata", "name")), inner) for inner in objects]
        ours = [(name, inner) for name, inner in named if is_crd(inner.data) and name in source]
        if ours and len(ours) < len(objects):
            raise Error(
                f"{text.name}:{part.first_line}: a List that mixes your CRDs with other objects",
                "Move the others to a file of their own.",
            )
        taken.update(ours)
        if objects and not ours:
            rest.append(part.content)
    return Handwritten(taken, "".join(rest))


def replaced(
    generated: Mapping[Path, Revision],
    files: Mapping[Path, bytes],
    handwritten: Iterable[Document],
    source: Mapping[str, Crd],
) -> dict[str, Crd]:
    """Only a warning hangs on these, so a copy that cannot be read is passed over."""
    previous: dict[str, Crd] = {}
    with suppress(Error):
        outdated = [
            reader.decode(files[path], show(path))
            for path, revision in generated.items()
            if revision.name not in source or source[revision.name].digest != revision.digest
        ]
        previous |= sources.of_texts(outdated).crds
        previous |= {crd.name: crd for crd in map(prepare, handwritten)}
    return previous


def annotations(crd: Crd, chart: str, revision: Revision) -> dict[str, str]:
    theirs = crd.annotations.get(metadata.ARGO_OPTIONS, "").replace(" ", "").split(",")
    return {
        **crd.annotations,
        metadata.ARGO_OPTIONS: ",".join(dict.fromkeys(filter(None, _ARGO_OPTIONS + theirs))),
        metadata.CHART: chart,
        metadata.HASH: crd.digest,
        metadata.REVISION: str(revision.number),
        # Helm 4 applies crds/ over live CRDs, and would strip this if it were not there too.
        metadata.KEEP: "keep",
    }


def plain_file(crd: Crd, marks: dict[str, str], revision: Revision) -> bytes:
    """`helm show crds` joins files with nothing between them, so each starts with `---`."""
    header = to_yaml(crd.header(marks), sort=True)
    conversion = to_yaml({"conversion": crd.conversion}, "  ", sort=True) if crd.conversion else ""
    top = f"---\n{plan.HEADER}# {revision.line}{header}spec:\n{conversion}"
    return top.encode() + crd.body_yaml
