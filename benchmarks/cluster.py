"""What depends on the cluster: other CRDs in it, a CRD of unknown origin, many objects."""

import json
from concurrent.futures import ThreadPoolExecutor

import inputs
import servers
from kit import Repo, crd

from crdscaffold.cluster.api import CRDS
from crdscaffold.manifests import reader

OTHERS, BYTES_OF_EACH = 400, 72_000
DRY_RUN = "helm install op charts/op --dry-run=server --take-ownership"


def crowded(bench, scratch, seed):
    Repo(bench.folder.parent, bench.folder.name).sources()
    bench.must("crdscaffold new . -d chart_name=op -d crds_subchart=true")
    generator = inputs.Generator(seed)
    with servers.api_server(scratch) as cluster:
        bench.use(cluster)
        bench.time("install, in an empty cluster", DRY_RUN)
        for number in range(OTHERS):
            cluster.api.must("POST", CRDS, generator.crd(number, BYTES_OF_EACH))
        cluster.established(f"kind{OTHERS - 1}s.{inputs.GROUP}")
        bench.time(f"install, among {OTHERS} other CRDs", DRY_RUN)


def comparing_fields(bench, scratch, crds):
    """kubectl's CRDs have no revision, so the chart compares their fields with its own."""
    bench.must(f"mkdir -p config/crd; cp -R '{crds}' config/crd/bases; chmod -R u+w config")
    bench.must("crdscaffold new . -d chart_name=op -d crds_subchart=true; cp -R charts/op old")
    for path in (bench.folder / "config/crd/bases").glob("*.y*ml"):
        definition = reader.load(path)
        for version in definition["spec"]["versions"]:
            version["schema"]["openAPIV3Schema"]["properties"]["added"] = {"type": "string"}
        path.write_text(json.dumps(definition))
    bench.must("crdscaffold sync")
    with servers.api_server(scratch) as cluster:
        bench.use(cluster)
        bench.must("crdscaffold apply old")
        bench.time("install over CRDs of an earlier revision", DRY_RUN, runs=3)
        marks = " ".join(f"crdscaffold/{name}-" for name in ("revision", "hash", "ancestors"))
        bench.must(f"kubectl annotate crd --all {marks}")
        bench.time("install over CRDs with no revision", DRY_RUN, runs=3)


def migration(bench, scratch, count):
    group, name = "bench.example.com", "widgets.bench.example.com"
    with servers.api_server(scratch) as cluster:
        bench.use(cluster)
        cluster.apply(crd(group, versions=("v1", "v1alpha1")))
        cluster.established(name)

        def create(number):
            body = {"apiVersion": f"{group}/v1alpha1", "kind": "Widget", "spec": {"size": number}}
            body["metadata"] = {"name": f"w{number}"}
            cluster.api.must("POST", f"/apis/{group}/v1alpha1/namespaces/default/widgets", body)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(create, range(count)))
        # Before each run, storage moves to the other version.
        for file, versions in (("a", ("v1alpha1", "v1")), ("b", ("v1", "v1alpha1"))):
            (bench.folder / file).write_text(json.dumps(crd(group, versions=versions)))
        flip = "kubectl apply --server-side -f a; mv a c; mv b a; mv c b"
        bench.time(f"migrate {count:,} objects", f"crdscaffold migrate {name}", before=flip, runs=1)
