"""preflight, apply and migrate."""

import tempfile
from argparse import Namespace
from pathlib import Path

from crdscaffold import console
from crdscaffold.cluster import apply as applying
from crdscaffold.cluster import preflight as examining
from crdscaffold.cluster import survey
from crdscaffold.cluster.kubectl import Cluster
from crdscaffold.cluster.survey import Chart, Survey
from crdscaffold.errors import FOUND, OK, Error
from crdscaffold.manifests import charts
from crdscaffold.project import find


def preflight(args: Namespace) -> int:
    if args.release and args.release.count("/") != 1:
        raise Error(f"--release {args.release}: not NAMESPACE/NAME", "Give both.")
    return FOUND if examining.show(*_surveyed(args), args.release or "") else OK


def apply(args: Namespace) -> int:
    applying.apply(*_surveyed(args), dry_run=args.dry_run, allow_breaking=args.allow_breaking)
    return OK


def migrate(args: Namespace) -> int:
    from crdscaffold.cluster import api
    from crdscaffold.cluster.migrate import Migration

    project = find(vars(args))
    if not (args.crds or project.chart_dir):
        raise Error("no CRD is named, and there is no chart here", "Name one: PLURAL.GROUP")
    names = args.crds or list(charts.crds(project.chart))
    cluster = Cluster(args.context)
    console.progress(f"migrating in the context {cluster.name}")
    with api.through_kubectl(cluster.flags) as client:
        migrations = [Migration(client, name) for name in names]
        for migration in migrations:
            migration.require_safe(allow_pruning=args.allow_pruning)
        results = [migration.run(dry_run=args.dry_run) for migration in migrations]
    return OK if all(results) else FOUND


def _surveyed(args: Namespace) -> tuple[Chart, Survey, Cluster]:
    project = find(vars(args))
    reference = args.chart or str(project.chart)
    with tempfile.TemporaryDirectory() as scratch:
        folder = charts.fetch(reference, Path(scratch), plain_http=args.plain_http)
        chart = survey.chart_in(folder, reference)
    cluster = Cluster(args.context)
    return chart, survey.take(chart, cluster, project.root), cluster
