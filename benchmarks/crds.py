"""What depends on the CRDs alone: the first sync, an import and a comparison."""

import shutil
import sys

import inputs

SOURCE = "config/crd/bases"
KUBEBUILDER_PROJECT = (
    'version: "3"\nprojectName: bench\nrepo: example.com/bench\nlayout: [go.kubebuilder.io/v4]\n'
)


def measure(bench, crds):
    files = _prepare(bench.folder, crds)
    bench.must("git init -q")
    bench.save()
    bench.time('python -c "import yaml"', f"{sys.executable} -c 'import yaml'")
    _peers(bench, files)
    bench.time("compat", f"crdscaffold compat {SOURCE} next")
    for layout in ("directory", "subchart"):
        _first_sync(bench, layout)


def _prepare(folder, crds):
    shutil.copytree(crds, folder / SOURCE, copy_function=shutil.copyfile)
    (folder / SOURCE).chmod(0o755)
    files = sorted((folder / SOURCE).glob("*.y*ml"))
    texts = [path.read_text().removeprefix("---\n") for path in files]
    (folder / "install.yaml").write_text("".join(f"---\n{t}" for t in texts) + inputs.manager())
    (folder / "next").mkdir()
    for path, text in zip(files, texts, strict=True):
        # Every CRD changes all through, so that the comparison can skip nothing.
        (folder / "next" / path.name).write_text(text.replace("type: string", "type: integer"))
    return files


def _peers(bench, files):
    bench.time("peer: helmify, CRDs", f"helmify -f {SOURCE} peer", fresh=True)
    bench.time("peer: helmify -crd-dir, CRDs", f"helmify -crd-dir -f {SOURCE} peer", fresh=True)
    bench.time("peer: helmify, install.yaml", "helmify -f install.yaml peer", fresh=True)
    bench.time(
        "peer: kubebuilder's Helm plugin, install.yaml",
        "kubebuilder edit --plugins=helm/v2-alpha --manifests=install.yaml --output-dir=peer",
        fresh=True,
        before=f"printf '{KUBEBUILDER_PROJECT}' >PROJECT; touch Makefile",
    )
    # crdify takes one CRD at a time.
    pairs = [f"crdify file://{SOURCE}/{path.name} file://next/{path.name}" for path in files]
    (bench.folder / "crdify.sh").write_text("\n".join(pairs))
    bench.time("peer: crdify", "sh crdify.sh", needs="crdify", runs=3)


def _first_sync(bench, layout):
    """Into a chart that was made before the CRDs were there."""
    bench.must(
        "rm -rf charts .copier-answers.yml .crdscaffold .github Makefile .pre-commit-config.yaml\n"
        "mv config next install.yaml ..\n"
        f"crdscaffold new . -d chart_name=bench -d crds_subchart={layout == 'subchart'}\n"
        "mv ../config ../next ../install.yaml ."
    )
    bench.save()
    bench.time(f"first sync, {layout}", "crdscaffold sync", fresh=True)
    if layout == "subchart":
        imported = "crdscaffold import install.yaml"
        bench.time("import without proof", f"{imported} --no-proof", fresh=True, runs=5)
        bench.time("import", imported, fresh=True, runs=5)
