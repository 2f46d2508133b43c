"""package and publish."""

from argparse import Namespace
from pathlib import Path

from crdscaffold import console, plan
from crdscaffold.commands import check
from crdscaffold.compat import accepted, gate, report
from crdscaffold.console import show
from crdscaffold.errors import FOUND, OK, Error, to_answer
from crdscaffold.manifests.crd import Crd
from crdscaffold.project import Project, find
from crdscaffold.release import package as packaging
from crdscaffold.release import publish as publishing
from crdscaffold.release import versions


def package(args: Namespace) -> int:
    project = find(vars(args))
    folder = Path(args.destination).absolute() if args.destination else project.root / "dist"
    files: plan.Files = {
        folder / built.file_name: built.archive() for built in _build(project, args, compat=False)
    }
    with plan.locked(project.root):
        plan.apply(plan.changes(files, folder), folder)
    for path in files:
        print(f"packaged {show(path)}")
    return OK


def publish(args: Namespace) -> int:
    project = find(vars(args))
    target = publishing.Target.of(
        args.registry or project.answers.get("oci_registry"),
        plain_http=args.plain_http,
        sign=not args.no_sign,
        keyless=args.keyless,
    )
    usual = project.answers.get("oci_registry")
    if (
        not project.adopted
        and usual
        and str(usual).lower().rstrip("/") != f"oci://{target.registry}"
    ):
        answer = to_answer(f"oci_registry=oci://{target.registry}")
        console.note(f"the chart's README and messages still name {usual}. To move it: {answer}")
    publishing.publish(_build(project, args, compat=True), target, project.chart)
    return OK


def _build(project: Project, args: Namespace, *, compat: bool) -> list[packaging.Package]:
    version = versions.given(args.version) if args.version else versions.releasing(project)
    building = version or versions.given(str(project.metadata().get("version")))
    crds = check.run(project, building, compat=compat)
    if crds is None:
        raise Error(
            "the chart fails its checks, so it is not released", "Fix what is shown above.", FOUND
        )
    breaks = _breaks(project, building, crds)
    # Whoever upgrades to 1.3.1 may have skipped 1.3.0.
    first = versions.given("{}.{}.0-0".format(*building.rank))
    of_line = _breaks(project, first, crds) if building.rank[2] else []
    earlier = [text for text in of_line if text not in breaks]
    release = packaging.Release(version, args.app_version or "", breaks, earlier)
    return packaging.build(project, release, crds)


def _breaks(project: Project, building: versions.Version, crds: dict[str, Crd]) -> list[str]:
    if not accepted.path_in(project.root).exists():
        return []
    _, findings = gate.since_last_release(project, crds, building, with_values=True)
    groups = report.grouped(report.on_purpose(findings))
    return [" ".join(report.sentence(group).split()) for group in groups]
