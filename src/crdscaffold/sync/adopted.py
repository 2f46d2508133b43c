"""The CRD files of a chart whose templates are its owner's. They stay where they are."""

from pathlib import Path

from crdscaffold.manifests import metadata
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.reader import Data, Document, dig
from crdscaffold.project import Project
from crdscaffold.sync import copies, overrides, revisions, templated
from crdscaffold.sync.copies import Synced
from crdscaffold.sync.placement import Placement
from crdscaffold.sync.revisions import Revision
from crdscaffold.tree import Tree


def wanted(project: Project, tree: Tree, source: dict[str, Crd], known: list[Revision]) -> Synced:
    placement = Placement(project, tree, source)
    by_name = {copy.data["metadata"]["name"]: copy for copy in placement.handwritten}
    rescued = {name: _extras(copy, source[name]) for name, copy in by_name.items()}
    overridden = overrides.apply(project.chart, tree, source, rescued)
    crds = overridden.crds
    assigned = revisions.assign(crds, [*known, *placement.generated.values()])
    # These two come first, so that a killed run loses neither a revision nor a hand edit.
    files = tree.claim(project.chart / revisions.FILE, revisions.content(assigned))
    files |= overridden.files

    spliced, homes, notes = templated.wanted(tree, placement.templates, crds)
    rendered = [data for path, data in spliced.items() if data and path not in placement.templates]
    neighbour = _template_to_imitate(placement, homes)
    for name, crd in crds.items():
        marks = copies.annotations(crd, project.name, assigned[name].latest)
        places = placement.places[name]
        if not places and name not in homes and neighbour:
            keep = {key: marks[key] for key in (metadata.KEEP, metadata.ARGO_OPTIONS)}
            spliced |= templated.new_template(tree, crd, keep, neighbour)
            continue
        if not places and name not in homes:
            places = [placement.new_place(name)]
        for path in places:
            content = copies.plain_file(crd, marks, assigned[name].latest)
            files |= {path: content} if path in placement.ours else tree.claim(path, content)
            rendered += [content] if placement.is_rendered(path) else []
        if places and crd.service and name not in overridden.with_conversion:
            notes.append(
                f"{name}: a plain CRD file cannot follow the release's conversion Service. Unless "
                f"the source names the right one, set its conversion in {overrides.FILE}."
            )
    leftovers = {path: data for path, data in placement.leftovers.items() if path not in files}
    return Synced(
        files | spliced | leftovers,
        [*placement.notes, *overridden.notes, *notes],
        crds,
        copies.replaced(placement.generated, placement.files, placement.handwritten, source),
        rendered,
    )


def _extras(copy: Document, crd: Crd) -> Data:
    """What a hand-written copy has and its source lacks. Only the copy knows its own Service."""
    conversion = dig(copy.data, "spec", "conversion")
    conversion = conversion if dig(conversion, "strategy") == "Webhook" else None
    own = {"conversion": conversion} if conversion != crd.conversion else {}
    return overrides.extra_metadata(copy, crd) | own


def _template_to_imitate(placement: Placement, homes: dict[str, Path]) -> Path | None:
    """Where a chart has all its CRDs as templates, a new one becomes a template too."""
    neighbour = next((path for path in homes.values() if path.suffix != ".tpl"), None)
    if neighbour and "templates" in neighbour.parts and not any(placement.places.values()):
        return neighbour
    return None
