"""package and publish."""

from argparse import Namespace
from pathlib import Path

from crdscaffold import plan
from crdscaffold.commands import check
from crdscaffold.compat import accepted, gate, report
from crdscaffold.console import show
from crdscaffold.errors import FOUND, OK, Error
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
    release = packaging.Release(version, args.app_version or "", _breaks(project, building, crds))
    return packaging.build(project, release, crds)


def _breaks(project: Project, building: versions.Version, crds: dict[str, Crd]) -> list[str]:
    if not accepted.path_in(project.root).exists():
        return []
    _, findings = gate.since_last_release(project, crds, building, with_values=True)
    groups = report.grouped([finding for finding in findings if finding.change.accepted])
    return [" ".join(report.sentence(group).split()) for group in groups]
