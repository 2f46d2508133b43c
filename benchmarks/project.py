"""The daily work on a project whose chart follows config/default."""

import shutil
from pathlib import Path

import servers

EXAMPLE = Path(__file__).parent.parent / "examples" / "guestbook"


def example_with(folder, crds):
    """The example operator, with those CRDs beside its own."""
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    names = [path.name for path in sorted(crds.glob("*.y*ml"))] if crds else []
    for name in names:
        shutil.copyfile(crds / name, folder / "config/crd/bases" / name)
    with (folder / "config/crd/kustomization.yaml").open("a") as kustomization:
        kustomization.writelines(f"  - bases/{name}\n" for name in names)


def measure(bench):
    """False if the chart would not fit in a release."""
    bench.must("git init -q")
    bench.save()
    build = "kustomize build config/default"
    bench.time("peer: kustomize build", build, runs=5)
    piped = f"sh -c '{build} | helmify peer'"
    bench.time("peer: kustomize build, piped to helmify", piped, fresh=True, needs="helmify")
    bench.time("new", "crdscaffold new .", fresh=True, runs=3)
    if bench.sh("crdscaffold new ."):
        return False
    bench.save()
    for command in ("sync", "chart", "check", "schema", "docs"):
        bench.time(command, f"crdscaffold {command}")
    for target in ("sync-crds", "chart", "chart-check"):
        bench.time(f"make {target}", f"make {target} CRDSCAFFOLD_GENERATE=")
    (chart,) = (bench.folder / "charts").iterdir()
    bench.time("pre-commit", f"pre-commit run --files charts/{chart.name}/values.yaml")
    bench.time("package", "crdscaffold package", fresh=True, runs=3)
    return True


def with_servers(bench, scratch):
    with servers.registry(scratch) as address:
        publish = f"crdscaffold publish --no-sign --plain-http --registry=oci://{address}/charts"
        bench.time("publish, already there", publish, runs=3)
    with servers.api_server(scratch) as cluster:
        bench.use(cluster)
        bench.time("apply, already there", "crdscaffold apply", runs=5)
        bench.time("preflight", "crdscaffold preflight", runs=5)
    bench.must("git tag v0.1.0; git commit -q --allow-empty -m next")
    bench.time("test, with a last release", "crdscaffold test", runs=1)
