"""What a chart that follows a kustomization, or a snapshot of another source, should hold."""

from pathlib import Path
from typing import NamedTuple

from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.importer import context, draft, facts, overlay
from crdscaffold.importer.context import Context
from crdscaffold.importer.facts import Earlier
from crdscaffold.importer.identity import Settled
from crdscaffold.importer.manager import Repository
from crdscaffold.importer.settings import Settings
from crdscaffold.manifests import reader, sources
from crdscaffold.manifests.reader import Data
from crdscaffold.manifests.sources import Manifests
from crdscaffold.plan import Files
from crdscaffold.project import SOURCES, Project
from crdscaffold.sync import revisions, webhooks
from crdscaffold.tree import Tree
from crdscaffold.upkeep import data, inputs, layout, record
from crdscaffold.upkeep.outcome import Remark, Request, Wanted, notes
from crdscaffold.upkeep.record import Record

# The keys of the answer from_source that do not come from the draft.
_LASTING = ("formerOverrides", "needsCrdJob")


class Followed(NamedTuple):
    context: Context
    settings: Settings
    last: Record
    record: Record
    # The snapshot, to write or to remove.
    files: Files

    @property
    def is_first(self) -> bool:
        return not self.last.manager

    def is_settled(self, request: Request) -> bool:
        """The values and templates can stay. Data may refer to a value, so a new one counts."""
        if self.files or self.last.format != self.record.format:
            return False
        if request.is_quick:
            return self.last.values.keys() == self.record.values.keys()
        return self.last == self.record


class _Read(NamedTuple):
    project: Project
    manifests: Manifests
    files: Files


def wanted(project: Project, tree: Tree, request: Request) -> Wanted:
    last = record.parse(tree.text(record.path_of(project)))
    earlier = Earlier(request.manager or last.manager, bool(request.manager), last.prefix)
    project, manifests, files = _read(project, tree, request, last, earlier)
    source = request.source or project.kustomization or project.crd_source
    if not manifests.crds and project.chart / revisions.FILE in tree:
        raise data.no_crds(source)
    manifests = manifests._replace(crds=project.shipped(manifests.crds))

    known = facts.find(manifests, project.name, earlier)
    if last.format == 1 and not request.source and known.manager.name != last.manager.split("/")[0]:
        raise _source_unknown(project)
    project, remarks = layout.choose(project, tree, manifests.crds, request)
    found = context.of(known, project.name, _settled(project, tree, request, last))
    is_chosen = "image_repository" in project.answers.get("chosen", [])
    repository = Repository(str(project.answers.get("image_repository")), is_chosen)
    drafted = draft.build(found, repository, subchart=project.subchart)
    new = Record(
        source=project.answers.get("kustomization", ""),
        manager=f"{known.manager.name}/{known.container['name']}",
        prefix=known.prefix,
        values=drafted.settings.values,
        chart={("appVersion",): drafted.app_version} if drafted.app_version else {},
        templates=drafted.templates,
    )

    learned = project.answers.get("from_source", {})
    answers = {
        "from_source": drafted.answer | {key: learned[key] for key in _LASTING if key in learned},
        "serves_webhooks": known.serving is not None,
        **({} if known.serving else {"webhook_source": ""}),
    }
    if new != last or answers["from_source"] != learned:
        remarks += [Remark("guess", guess) for guess in known.guesses] + notes(drafted.notes)
    contents = {
        data.ROLES: {"roles": drafted.roles} if drafted.roles else None,
        data.WEBHOOKS: webhooks.content(drafted.configurations, manifests.crds.values()),
    }
    followed = Followed(found, drafted.settings, last, new, files)
    return Wanted(
        project.with_answers(**answers),
        manifests.crds,
        contents,
        remarks + notes(manifests.notes),
        followed,
    )


def _read(project: Project, tree: Tree, request: Request, last: Record, earlier: Earlier) -> _Read:
    path = project.state_file("source.yaml")
    if request.source:
        project = project.with_answers(kustomization=inputs.relative(request.source, project) or "")
    if project.kustomization:
        manifests = inputs.built(project.kustomization, project)
        stale: Files = {path: None} if path in tree else {}
        if not any(project.flagged.values()):
            return _Read(project, manifests, stale)
        only_flagged = project._replace(flagged=dict.fromkeys(SOURCES) | dict(project.flagged))
        return _Read(project, _overlaid(only_flagged, manifests, earlier).manifests, stale)

    # A chart that stops following keeps what the kustomization gives today.
    source = request.source or (None if path in tree else _last_source(project, last))
    if source is None:
        return _overlaid(project, sources.of_texts([tree.text(path)], with_yaml=True), earlier)
    built = inputs.built(source, project)
    has_crd_source = project.crd_source.exists()
    snapshot = overlay.snapshot(built, set(built.crds) if has_crd_source else set())
    stored = sources.of_texts([reader.decode(snapshot, show(path))], with_yaml=True)
    return _overlaid(project, stored, earlier)._replace(
        files={} if tree.get(path) == snapshot else {path: snapshot}
    )


def _overlaid(project: Project, built: Manifests, earlier: Earlier) -> _Read:
    """With the newer CRDs, roles and webhooks of the project's own sources."""
    generated = inputs.generated(project, may_lack_crds=True)
    if project.flagged.get("crd_source", True):
        built = overlay.with_crds(built, generated.crds)
    manager = facts.find(built, project.name, earlier).manager
    documents = [*(generated.rbac or []), *(generated.webhooks or [])]
    built = overlay.with_generated(built, documents, manager)
    return _Read(
        project.with_answers(**generated.moved), built._replace(notes=tuple(generated.notes)), {}
    )


def _last_source(project: Project, last: Record) -> Path:
    source = project.root / (last.source or "config/default")
    if not source.exists():
        raise _source_unknown(project)
    return source


def _source_unknown(project: Project) -> Error:
    return Error(
        f"{show(project.chart)} was imported, and its source is not where the answers say",
        "Name it once more: crdscaffold import SOURCE",
    )


def _settled(project: Project, tree: Tree, request: Request, last: Record) -> Settled:
    learned: Data = project.answers.get("from_source", {})
    if "parts" in learned:
        has_own_names = "names" not in learned
    else:
        was_synced = project.chart / revisions.FILE in tree or "formerOverrides" in learned
        has_own_names = was_synced and not last.manager
    if request.takes_source_names:
        return Settled(False, "", None, [])
    roles = tree.mapping(project.chart / data.ROLES).get("roles") if has_own_names else None
    return Settled(has_own_names, last.manager.split("/")[0], learned.get("selector"), roles or [])
