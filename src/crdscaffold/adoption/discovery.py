"""Finds an operator's chart and its CRDs in a repository, by what the files hold."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from crdscaffold.adoption import recipes
from crdscaffold.errors import Error
from crdscaffold.manifests import reader, sources
from crdscaffold.manifests.metadata import GENERATOR
from crdscaffold.project import CHART_NAME

# Nothing in these ships.
_SKIPPED = {
    *("_output", "bin", "bundle", "dist", "docs", "e2e", "example", "examples", "node_modules"),
    *("samples", "site", "test", "testdata", "tests", "third_party", "vendor"),
}
_KIND = re.compile(rb"""^["']?kind["']?: *["']?CustomResourceDefinition\b""", re.MULTILINE)
_NAME = re.compile(
    rb"""^ {1,4}name: *["']?([-a-z0-9]+(?:\.[-a-z0-9]+){2,})["']?\r?$""", re.MULTILINE
)


class Chart(NamedTuple):
    # From the repository's top.
    folder: str
    name: str
    # The CRDs that it has, and all the text of its templates.
    crds: set[str]
    templates: bytes

    def rank(self, crds: set[str]) -> int:
        """2 if it holds some of those CRDs, and 1 if it only runs something that knows them."""
        groups = {name.partition(".")[2].encode() for name in crds}
        runs = b"Deployment" in self.templates and any(group in self.templates for group in groups)
        return 2 if self.crds & crds else int(runs)


class Folder(NamedTuple):
    """One that holds CRDs, outside any chart."""

    path: str
    crds: set[str]
    is_generated: bool


class Repository(NamedTuple):
    charts: list[Chart]
    folders: list[Folder]
    # Makefiles and scripts, by their paths.
    scripts: dict[str, str]


class Discovered(NamedTuple):
    answers: dict[str, str]
    # What was chosen, and why.
    reasons: list[str]
    # Where the repository copies CRDs into the chart by itself.
    copy_steps: list[str]


def scan(root: Path) -> Repository:
    charts, folders, scripts = [], [], {}
    for folder, subfolders, names in os.walk(root):
        here = Path(folder)
        relative = here.relative_to(root).as_posix()
        subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n not in _SKIPPED)
        if "Chart.yaml" in names and here != root:
            subfolders.clear()
            charts += _chart(here, relative)
            continue
        texts = [
            path.read_bytes()
            for name in names
            if name.endswith(sources.SUFFIXES) and (path := here / name).is_file()
        ]
        definitions = [text for text in texts if b"openAPIV3Schema" in text]
        if crds := _crds_in(definitions):
            folders.append(
                Folder(relative, crds, any(GENERATOR.encode() in text for text in definitions))
            )
        for name in filter(recipes.is_script, names):
            if (here / name).is_file():
                scripts[(here / name).relative_to(root).as_posix()] = (here / name).read_text(
                    "utf-8", "replace"
                )
    return Repository(charts, folders, scripts)


def decide(
    root: Path, repository: Repository, given: Mapping[str, str], *, wants_chart: bool
) -> Discovered:
    """The answers that `given` leaves open. Without `wants_chart`, no chart is adopted."""
    answers, reasons = {}, []
    charts = repository.charts if wants_chart else []
    named = [
        each for each in charts if given.get("chart_name") in (each.name, Path(each.folder).name)
    ]
    if "chart_dir" in given:
        charts = [each for each in repository.charts if each.folder == given["chart_dir"]]
    elif named:
        charts = named
    folder = _crd_folder(repository, charts, given.get("crd_source"))
    is_named = bool(charts) and ("chart_dir" in given or bool(named))
    chart = (
        charts[0]
        if is_named
        else _operators_chart(charts, folder.crds if folder else set(), _names(root))
    )
    if chart and "chart_dir" not in given:
        answers["chart_dir"] = chart.folder
        holds = len(chart.crds & folder.crds) if folder else 0
        why = (
            f"holds {holds} of the {len(folder.crds)} CRDs"
            if folder and holds
            else "is the operator's, though it holds none of its CRDs"
        )
        reasons.append(f"the chart in {chart.folder} {why}")
    elif charts and not chart and "chart_dir" not in given:
        others = ", ".join(each.folder for each in charts)
        reasons.append(
            "no chart holds or runs the CRDs, so one is made. "
            f"To adopt one of {others}: -d chart_dir=FOLDER"
        )
    if chart and CHART_NAME.fullmatch(chart.name) and chart.name not in ("crds", "crds-static"):
        answers["chart_name"] = chart.name
    if folder is None:
        return Discovered(answers, reasons, [])

    source = _source_of(root, folder)
    if "crd_source" not in given and (chart or source not in ("config/crd", "config/crd/bases")):
        answers["crd_source"] = source
        reasons.append(f"the CRDs come from {source}")
    if not chart and "crd_source" in answers:
        answers |= _beside(root, source)
    target = recipes.generating_target(repository.scripts, folder.path)
    if target and (chart or target != "manifests"):
        answers["generate"] = target
        reasons.append(f"`{recipes.as_command(target)}` runs controller-gen")
    elif not target and chart:
        reasons.append("no make target runs controller-gen, so the checks take its output as it is")
    steps = (
        recipes.copy_steps(repository.scripts, chart.folder)
        if chart and chart.crds & folder.crds
        else []
    )
    return Discovered(
        {key: value for key, value in answers.items() if key not in given}, reasons, steps
    )


def _chart(folder: Path, relative: str) -> list[Chart]:
    try:
        about = reader.load(folder / "Chart.yaml")
    except Error:
        about = {}  # Its own build may fill it in.
    if about.get("type") == "library":
        return []
    files = {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.suffix in (*sources.SUFFIXES, ".tpl") and path.is_file()
    }
    templates = b"\n".join(text for path, text in files.items() if "templates" in path.parts)
    return [Chart(relative, str(about.get("name", "")), _crds_in(list(files.values())), templates)]


def _crds_in(texts: list[bytes]) -> set[str]:
    documents = (each for text in texts for each in text.split(b"\n---") if _KIND.search(each))
    return {name[1].decode() for each in documents if (name := _NAME.search(each))}


def _crd_folder(repository: Repository, charts: list[Chart], given: str | None) -> Folder | None:
    """controller-gen's own output, which a bundle or a vendored copy is not."""
    folders = repository.folders
    if given is not None:
        folders = [
            each for each in folders if Path(each.path).is_relative_to(os.path.normpath(given))
        ] or [each for each in folders if Path(os.path.normpath(given)).parent == Path(each.path)]
    named = recipes.generator_lines(repository.scripts)

    def rank(folder: Folder) -> tuple[bool, ...]:
        is_output = Path(folder.path).name == "bases" or folder.path in named
        return any(chart.rank(folder.crds) for chart in charts), is_output, folder.is_generated

    best = [each for each in folders if rank(each) == max(map(rank, folders))]
    usual = [each for each in best if each.path == "config/crd/bases"]
    # Of copies of one set, the fullest and then the nearest will do.
    best.sort(key=lambda each: (-len(each.crds), each.path.count("/")))
    if usual or given is not None or all(each.crds <= best[0].crds for each in best):
        return next(iter(usual or best), None)
    raise _ambiguous("sets of CRDs", [f"-d crd_source={each.path}" for each in best])


def _operators_chart(charts: list[Chart], crds: set[str], names: set[str]) -> Chart | None:
    def rank(chart: Chart) -> tuple[int, bool]:
        return chart.rank(crds), bool({chart.name, Path(chart.folder).name} & names)

    best = [each for each in charts if rank(each) == max(map(rank, charts))]
    if not best or rank(best[0]) == (0, False):
        return None
    if len(best) > 1:
        choices = [f"-d chart_dir={each.folder}" for each in best]
        raise _ambiguous("charts", [*choices, "-d adopt=false   (to make a new chart)"])
    return best[0]


def _names(root: Path) -> set[str]:
    """What the project calls itself."""
    project = reader.load(root / "PROJECT")
    module = (
        (root / "go.mod").read_text("utf-8", "replace").split()[1:2]
        if (root / "go.mod").is_file()
        else []
    )
    paths = [str(project.get("repo", "")), *module]
    return {
        root.name,
        str(project.get("projectName", "")),
        *(part for path in paths for part in path.split("/")[2:]),
    } - {""}


def _source_of(root: Path, folder: Folder) -> str:
    """The kustomization over controller-gen's output, since patches are part of what ships."""
    parent = Path(folder.path).parent
    is_patched = Path(folder.path).name == "bases" and sources.kustomization_of(root / parent)
    return parent.as_posix() if is_patched else folder.path


def _beside(root: Path, source: str) -> dict[str, str]:
    """The other sources of a new chart, for an operator that is not at the repository's top."""
    config = config_folder(Path(source))
    if sources.kustomization_of(root / config / "default"):
        return {"kustomization": (config / "default").as_posix()}
    paths = beside_crds(Path(source))
    return {name: path.as_posix() for name, path in paths.items() if (root / path).exists()}


def beside_crds(crd_source: Path) -> dict[str, Path]:
    """Where kubebuilder has the role and the webhooks, by the answers that would name them."""
    config = config_folder(crd_source)
    return {"rbac_source": config / "rbac" / "role.yaml", "webhook_source": config / "webhook"}


def config_folder(crd_source: Path) -> Path:
    return crd_source.parent.parent if crd_source.name == "bases" else crd_source.parent


def _ambiguous(what: str, choices: list[str]) -> Error:
    return Error(
        f"this repository has several {what} that could be the operator's",
        "\n    ".join(["Nothing was written. Run it again with one of:", *choices]),
    )
