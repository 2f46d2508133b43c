"""The CRD files of a chart whose templates are its owner's. They stay where they are."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import metadata
from crdscaffold.manifests.crd import Crd, prepare
from crdscaffold.manifests.reader import Data, Document
from crdscaffold.plan import Files
from crdscaffold.project import Project
from crdscaffold.sync import copies, handwritten, overrides, revisions, templated
from crdscaffold.sync.copies import Synced
from crdscaffold.sync.handwritten import Shipped
from crdscaffold.sync.placement import Placement
from crdscaffold.sync.revisions import Lineage, Revision
from crdscaffold.tree import Tree

_LISTED = 10
_KEEPING = (metadata.KEEP, metadata.ARGO_OPTIONS)


class Source(NamedTuple):
    crds: dict[str, Crd]
    # The source's own text, for those that have one in block style.
    texts: Mapping[str, str]
    # The names of those that the chart ships.
    shipped: list[str]


class Stamps(NamedTuple):
    """The annotations that hand-written copies get."""

    # The library's guards need these.
    lineage: bool = False
    keep: bool = False


def wanted(
    project: Project,
    tree: Tree,
    placement: Placement,
    source: Source,
    known: list[Revision],
    stamps: Stamps,
) -> Synced:
    assigned = revisions.assign(source.crds, [*known, *placement.generated.values()])
    crds = overrides.apply(
        project.chart, tree, {n: source.crds[n] for n in source.shipped}, {}
    ).crds
    # This comes first, so that a killed run loses no revision.
    files = tree.claim(project.chart / revisions.FILE, revisions.content(assigned))
    marks = {name: _marks(crd, project.name, assigned[name], stamps) for name, crd in crds.items()}
    shipped = {
        name: Shipped(crd, source.texts.get(name, ""), _chosen(marks[name], stamps))
        for name, crd in crds.items()
    }

    before: dict[str, Data] = {}
    for path in placement.handwritten:
        rewritten = handwritten.update(tree, placement, path, shipped)
        files |= rewritten.files
        before |= rewritten.before
    for path, revision in placement.generated.items():
        if revision.name in crds:
            files[path] = copies.plain_file(
                crds[revision.name], marks[revision.name], assigned[revision.name].latest
            )
        elif revision.name not in source.crds and not placement.is_rendered(path):
            files[path] = None
    for name in crds.keys() - placement.homes.keys():
        files |= _new(tree, placement, shipped[name], marks[name], assigned[name].latest, source)

    replaced = copies.replaced(placement.generated, placement.files, [], source.crds)
    rendered = [
        files.get(path) or tree.get(path) or b""
        for name in crds
        for path in placement.homes.get(name, [])[:1]
        if placement.is_rendered(path) and "templates" not in path.parts[-4:]
    ]
    notes = [*_differences(before, crds), *_gone(placement, source, known, files)]
    return Synced(files, notes, crds, replaced | _as_crds(before, crds), rendered, marks)


def _marks(crd: Crd, chart: str, lineage: Lineage, stamps: Stamps) -> dict[str, str]:
    ancestors = (
        {metadata.ANCESTORS: lineage.ancestors} if stamps.lineage and lineage.ancestors else {}
    )
    return copies.annotations(crd, chart, lineage.latest) | ancestors


def _chosen(marks: dict[str, str], stamps: Stamps) -> dict[str, str]:
    return {
        key: value
        for key, value in marks.items()
        if (stamps.lineage and key.startswith("crdscaffold/"))
        or (stamps.keep and key == metadata.KEEP)
    }


def _new(
    tree: Tree,
    placement: Placement,
    one: Shipped,
    marks: dict[str, str],
    revision: Revision,
    source: Source,
) -> Files:
    """A CRD that the chart does not have yet, in the way in which it has the others."""
    homes = [path for name in source.crds for path in placement.homes.get(name, [])]
    templates = [path for path in homes if "templates" in path.parts and path.suffix != ".tpl"]
    if templates and templates == homes:
        annotations = {key: marks[key] for key in _KEEPING} | one.stamps
        return templated.new_template(tree, one.crd, annotations, templates[0])
    path = placement.new_place(one.crd.name, next(iter(homes), None))
    if one.text and homes and not placement.generated and not one.stamps:
        return tree.claim(path, one.text.encode())
    return tree.claim(path, copies.plain_file(one.crd, marks, revision))


def _as_crds(specs: dict[str, Data], crds: dict[str, Crd]) -> dict[str, Crd]:
    """Only a warning hangs on these, so a copy that is no valid CRD is passed over."""
    result = {}
    for name, spec in specs.items():
        data = crds[name].header({}) | {"spec": spec}
        with suppress(Error):
            result[name] = prepare(Document(data, name, 1))._replace(
                conversion=crds[name].conversion
            )
    return result


def _differences(before: dict[str, Data], crds: dict[str, Crd]) -> Iterator[str]:
    if not before:
        return
    from crdscaffold.values import threeway

    for name, spec in before.items():
        wanted = {
            field: value for field, value in crds[name].spec().items() if field != "conversion"
        }
        lines = [
            line.replace(".schema.openAPIV3Schema", "").replace(".properties", "")
            for line in threeway.differences(spec, wanted, "spec")
        ]
        more = [f"and {len(lines) - _LISTED} more"] if len(lines) > _LISTED else []
        yield "\n  ".join([f"{name} differs from the source:", *lines[:_LISTED], *more])


def _gone(
    placement: Placement, source: Source, known: list[Revision], files: Files
) -> Iterator[str]:
    for name in sorted({revision.name for revision in known} - source.crds.keys()):
        for path in placement.homes.get(name, []):
            if files.get(path, b"") is not None:
                yield (
                    f"{name} is gone from the source, but stays in {show(path)}: a CRD that leaves "
                    f"a release is deleted unless the live one has `{metadata.KEEP}: keep`"
                )
