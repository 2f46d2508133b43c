"""Reads all that the job needs: the project's files, their history, and each source once."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from crdscaffold import conflicts, git
from crdscaffold.conflicts import Sides
from crdscaffold.console import show
from crdscaffold.errors import Error, to_answer
from crdscaffold.manifests import kinds, reader, sources
from crdscaffold.manifests.charts import STATIC
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.reader import Document, Text
from crdscaffold.manifests.sources import Manifests
from crdscaffold.project import SOURCES, STATE, Project
from crdscaffold.sync import revisions
from crdscaffold.sync.revisions import Revision
from crdscaffold.tree import Tree
from crdscaffold.upkeep import workflows

_ROLE = "config/rbac/role.yaml"
_WEBHOOKS = "config/webhook"
_CRDS, _CRD_BASES = "config/crd", "config/crd/bases"


class Generated(NamedTuple):
    """controller-gen's output."""

    crds: dict[str, Crd]
    crd_texts: tuple[Text, ...]
    # None: not synced.
    rbac: list[Document] | None
    webhooks: list[Document] | None
    # Answers that must change, since the repository has gained or lost one of the usual sources.
    moved: dict[str, str]
    notes: list[str]


def files(project: Project) -> Tree:
    copied = [path for pair in workflows.copies(project).items() for path in pair]
    return Tree.read([project.chart, project.root / STATE], [project.answers_file, *copied])


def conflicted(tree: Tree, project: Project) -> dict[Path, Sides]:
    paths = [project.answers_file, *tree.under(project.chart), *tree.under(project.root / STATE)]
    return {
        path: conflicts.read(path) for path in paths if conflicts.first_line(tree.get(path) or b"")
    }


def history(project: Project, tree: Tree) -> list[Revision]:
    path = project.chart / revisions.FILE
    present = (tree.get(path) or b"").decode(errors="replace")
    # A chart that is made again in another folder goes on from where the first one was.
    committed = git.history(path, anywhere=not present)
    return revisions.mentioned(committed) + revisions.mentioned(present)


def built(source: Path, project: Project) -> Manifests:
    _require_apart(source, project)
    return sources.load(source, project.root, with_yaml=True)


def generated(project: Project, *, may_lack_crds: bool) -> Generated:
    moved = {} if project.adopted or not project.answers else _usual(project)
    project = project._replace(answers=project.answers | moved)

    @cache
    def load(source: Path) -> Manifests:
        return built(source, project)

    crd_source, rbac, hooks = (
        project.crd_source,
        project.source("rbac_source"),
        project.source("webhook_source"),
    )
    is_to_come = may_lack_crds and str(crd_source) != "-" and not crd_source.exists()
    loaded = [
        load(path)
        for path in dict.fromkeys([None if is_to_come else crd_source, rbac, hooks])
        if path
    ]
    if hooks and not any(each.data["kind"] in kinds.WEBHOOKS for each in load(hooks).others):
        _refuse_emptied(hooks, project)
        moved |= {"webhook_source": ""} if "webhook_source" in moved else {}
    return Generated(
        {} if is_to_come else load(crd_source).crds,
        () if is_to_come else load(crd_source).texts,
        load(rbac).others if rbac else None,
        load(hooks).others if hooks else None,
        moved,
        [note for manifests in loaded for note in manifests.notes] + _passed_over(project),
    )


def relative(source: Path, project: Project) -> str | None:
    """The answer that names a kustomization in the repository. None for any other source."""
    path = os.path.relpath(source, project.root)
    is_outside = str(source) == "-" or path.split(os.sep)[0] == ".."
    return None if is_outside or not sources.kustomization_of(source) else path


def _usual(project: Project) -> dict[str, str]:
    """The sources that the user left to us, as the repository has them now."""
    present = _present(project.root)
    ours = {
        "crd_source": (_CRDS, _CRD_BASES),
        "rbac_source": ("", _ROLE),
        "webhook_source": ("", _WEBHOOKS),
    }
    left_out = [*project.answers.get("chosen", []), *project.flagged]
    return {
        name: present[name]
        for name in SOURCES
        if name not in left_out and project.answers.get(name) in ours[name]
    }


def _present(root: Path) -> dict[str, str]:
    overlay = sources.kustomization_of(root / "config" / "default")
    settings = reader.load(overlay) if overlay else {}
    listed = [settings.get(field) for field in ("resources", "bases", "components")]
    entries = [
        str(entry).rstrip("/") for each in listed if isinstance(each, list) for entry in each
    ]
    has_webhooks = any((root / _WEBHOOKS).glob("*.y*ml")) and (
        not overlay or "../webhook" in entries
    )
    return {
        "crd_source": _CRDS if sources.kustomization_of(root / _CRDS) else _CRD_BASES,
        "rbac_source": _ROLE if (root / _ROLE).exists() else "",
        "webhook_source": _WEBHOOKS if has_webhooks else "",
    }


def _passed_over(project: Project) -> list[str]:
    """What the repository has and the chart lacks, so that nothing is left out in silence."""
    if project.adopted or not project.answers:
        return []
    chosen = project.answers.get("chosen", [])
    emptied = [name for name in SOURCES if name in chosen and not project.answers.get(name)]
    present = _present(project.root) if emptied else {}
    notes = [
        f"{present[name]} is not in the chart, as you left {name} empty. To take it in: "
        + to_answer(f"{name}={present[name]}")
        for name in emptied
        if present[name]
    ]
    is_followed = "parts" in project.answers.get("from_source", {}) or "kustomization" in chosen
    if not is_followed and sources.kustomization_of(project.root / "config" / "default"):
        notes.append(
            "the chart takes only CRDs, RBAC and webhooks from config/. To have all of it follow "
            "config/default, with the names that it has now: make chart-import"
        )
    return notes


def _refuse_emptied(source: Path, project: Project) -> None:
    """An empty file is more likely a generator that failed than the end of the webhooks."""
    synced = project.chart / "files" / "webhooks.yaml"
    paths = source.glob("*.y*ml") if source.is_dir() else [source]
    emptied = [path for path in paths if path.is_file() and not reader.parse(reader.read(path))]
    if emptied and synced.exists() and reader.load(synced).get("configurations"):
        raise Error(
            f"{show(emptied[0])}: no webhook configurations found",
            f"Run `make manifests`. If the operator has none any more, delete {show(synced)}.",
        )


def _require_apart(source: Path, project: Project) -> None:
    for folder in (project.chart / name for name in ("crds", "templates", STATIC)):
        if source.resolve().is_relative_to(folder.resolve()):
            raise Error(
                f"{show(folder)} is, or links to, the source of the CRDs",
                "Sync writes there. Make it a real folder, and keep the source in config/crd.",
            )
