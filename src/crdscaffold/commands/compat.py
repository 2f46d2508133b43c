"""compat."""

from argparse import Namespace

from crdscaffold import console, plan
from crdscaffold.compat import accepted, gate, report, sides, walk
from crdscaffold.compat.finding import Finding
from crdscaffold.errors import FOUND, OK, Error
from crdscaffold.manifests.crd import Crd
from crdscaffold.project import Project, find


def compat(args: Namespace) -> int:
    project = find(vars(args))
    if args.accept is not None and not args.accept.strip():
        raise Error("--accept needs a reason", 'Say why the break is intended: --accept "..."')
    if (args.path or args.rule or args.standing) and not args.accept:
        raise Error("--path, --rule and --standing narrow --accept", 'Add --accept "the reason".')
    if args.standing and not args.path:
        raise Error("--standing needs --path", "Name the place: --path .spec.template")
    findings = _findings(args, project)
    if args.accept:
        _accept(args, project, report.breaking(findings))
        findings = accepted.apply(findings, project.root)
    print(report.render(findings, args.format, everything=args.all))
    if not report.breaking(findings):
        return OK
    if args.format == "text":
        print(
            gate.HOW_TO_ACCEPT.replace(
                "compat", " ".join(filter(None, ["compat", args.old, args.new]))
            )
        )
    return FOUND


def _accept(args: Namespace, project: Project, breaks: list[Finding]) -> None:
    chosen = [
        finding
        for finding in breaks
        if any(accepted.is_under(finding.path, pattern) for pattern in args.path or ["."])
        and finding.change.rule in (args.rule or [finding.change.rule])
    ]
    if args.standing:
        entries = accepted.for_paths(args.path, args.rule, args.accept)
    elif chosen:
        entries = accepted.for_changes(chosen, args.accept)
    else:
        console.note("there is no such breaking change, so nothing was recorded")
        return
    with plan.locked(project.root):
        files = accepted.with_entries(entries, project.root)
        plan.apply(plan.changes(files, project.root), project.root)
    path = console.show(accepted.path_in(project.root))
    console.note(f"accepted {console.count(len(chosen), 'change')}; commit {path}")


def _findings(args: Namespace, project: Project) -> list[Finding]:
    if args.old is None:
        crds = sides.working_tree(project)
        tag, findings = gate.since_last_release(project, crds, with_values=True)
        console.note(
            f"comparing with {tag}" if tag else "there is no earlier release to compare with"
        )
        return findings
    if args.old == args.new and args.old in (sides.CLUSTER, "-"):
        raise Error(f"both sides are {args.old}", "Name two different ones.")

    def read(name: str | None) -> dict[str, Crd]:
        if name is None:
            return sides.working_tree(project)
        return (
            {} if name == sides.CLUSTER else sides.load(name, project, plain_http=args.plain_http)
        )

    old, new = read(args.old), read(args.new)
    if sides.CLUSTER in (args.old, args.new):
        from crdscaffold.cluster.kubectl import Cluster, groups_of
        from crdscaffold.manifests.metadata import CHART

        named = old or new
        live = Cluster(args.context).crds(groups_of(named))
        # Other operators may share the API group; only the same chart's CRDs can have been dropped.
        charts = {live[name].annotation(CHART) for name in named.keys() & live.keys()} - {""}
        theirs = {n: c.crd for n, c in live.items() if n in named or c.annotation(CHART) in charts}
        old, new = (theirs, new) if args.old == sides.CLUSTER else (old, theirs)
    return accepted.apply(walk.compare(old, new), project.root)
