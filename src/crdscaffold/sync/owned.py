"""The CRD files of a chart that has crdscaffold's templates, in either layout."""

from pathlib import Path

from crdscaffold import plan
from crdscaffold.manifests.charts import STATIC
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.metadata import ANCESTORS, INJECT_CA, REVISION
from crdscaffold.manifests.reader import Data
from crdscaffold.manifests.writer import to_yaml
from crdscaffold.plan import Files
from crdscaffold.project import Project
from crdscaffold.sync import copies, overrides, revisions
from crdscaffold.sync.copies import Handwritten, Synced
from crdscaffold.sync.revisions import Revision
from crdscaffold.tree import Tree


def plain_path(project: Project, name: str) -> Path:
    return project.chart / (STATIC if project.subchart else "crds") / f"{name}.yaml"


def spec_path(project: Project, name: str) -> Path:
    return project.chart / "charts" / "crds" / "files" / f"{name}.json"


def wanted(project: Project, tree: Tree, source: dict[str, Crd], known: list[Revision]) -> Synced:
    chart = project.chart
    present = tree.under(chart / "crds") | tree.under(chart / STATIC)
    generated, others = copies.survey(present)
    handwritten = {path: copies.take(text, source) for path, text in others.items()}
    taken = {name: copy for file in handwritten.values() for name, copy in file.taken.items()}
    rescued = {name: overrides.extra_metadata(copy, source[name]) for name, copy in taken.items()}
    overridden = overrides.apply(chart, tree, source, rescued)
    crds = overridden.crds
    assigned = revisions.assign(crds, [*known, *generated.values()])

    # These two come first, so that a killed run loses neither a revision nor a hand edit.
    files: Files = {}
    if assigned:
        files |= tree.claim(chart / revisions.FILE, revisions.content(assigned))
    files |= overridden.files
    leftovers = dict.fromkeys(generated) | _leftovers(project, tree, handwritten)
    index = []
    for name, crd in crds.items():
        revision, ancestors = assigned[name].latest, assigned[name].ancestors
        marks = copies.annotations(crd, project.name, revision)
        marks |= {ANCESTORS: ancestors} if ancestors else {}
        index.append(index_entry(crd, marks))
        if not crd.service:
            # It would name one release's namespace, and with no webhook it does nothing.
            marks.pop(INJECT_CA, None)
        path, content = plain_path(project, name), copies.plain_file(crd, marks, revision)
        is_free = path in leftovers and leftovers[path] is None
        files |= {path: content} if is_free else tree.claim(path, content)
    files |= _chart_data(project, tree, crds, index, list(assigned))
    return Synced(
        files | {path: content for path, content in leftovers.items() if path not in files},
        overridden.notes,
        crds,
        copies.replaced(generated, present, taken.values(), source),
        [crd.body_json for crd in crds.values()] if project.subchart else [],
    )


def _leftovers(project: Project, tree: Tree, handwritten: dict[Path, Handwritten]) -> Files:
    """Hand-written files without the source's CRDs, and in a folder that Helm reads."""
    files: Files = {}
    static = project.chart / STATIC
    for path, (taken, rest) in handwritten.items():
        if rest and path.is_relative_to(static) and not project.subchart:
            files |= tree.claim(project.chart / "crds" / path.relative_to(static), rest.encode())
            files[path] = None
        elif taken:
            files[path] = rest.encode() or None
    return files


def index_entry(crd: Crd, marks: dict[str, str]) -> Data:
    entry = {
        "name": crd.name,
        "kind": crd.kind,
        "scope": crd.scope,
        "versions": crd.versions,
        "served": crd.served,
        "storage": crd.storage,
        "revision": int(marks[REVISION]),
        "hash": crd.digest,
        "file": f"crds/{crd.name}.yaml",
        "labels": crd.labels,
        "annotations": {key: value for key, value in marks.items() if key != INJECT_CA},
        "conversion": crd.conversion,
        "wantsCA": bool(crd.service) or INJECT_CA in marks,
        "certificate": marks.get(INJECT_CA),
    }
    return {key: value for key, value in entry.items() if value or key == "served"}


def _chart_data(
    project: Project, tree: Tree, crds: dict[str, Crd], index: list[Data], ever: list[str]
) -> Files:
    """The index that the templates read, and the subchart's specs. The other layout's go."""
    plain, subchart = project.chart / "files", project.chart / "charts" / "crds" / "files"
    used, unused = (subchart, plain) if project.subchart else (plain, subchart)
    files: Files = {}
    # JSON cannot carry a mark; the revisions file says which of these names are ours.
    for name in ever:
        is_shipped = project.subchart and name in crds
        files[spec_path(project, name)] = crds[name].body_json + b"\n" if is_shipped else None
    content = {
        "converts": any(crd.service for crd in crds.values()),
        "crds": index,
        "groups": sorted({name.partition(".")[2] for name in ever}),
        "retired": [name for name in ever if name not in crds],
    }
    files |= tree.claim(used / "crds.yaml", (plan.HEADER + to_yaml(content, sort=True)).encode())
    if tree.is_generated(unused / "crds.yaml"):
        files[unused / "crds.yaml"] = None
    if not project.subchart:
        # Copier deletes the rest of the subchart, but never a file of the library.
        files[subchart.parent / "templates" / "_library.tpl"] = None
    return files
