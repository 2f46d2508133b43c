"""Times every command, whole process, through each interface, beside the peers that are on PATH.

Prints a Markdown table for each input. docs/performance.md describes the method.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import cluster
import crds
import inputs
import project
from stopwatch import Bench, table

from crdscaffold import origin

PARTS = ["crds", "project", "servers", "cluster"]


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "inputs",
        nargs="*",
        default=["example", "small", "large"],
        help=f"example, {', '.join(inputs.SIZES)}, a folder of CRDs, or a kubebuilder project",
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:2])
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--seed", type=int, default=1)
    return parser.parse_args()


def isolate(home):
    (home / "git").write_text("[user]\nname = b\nemail = b@example.com\n[gc]\nauto = 0\n")
    os.environ.update(GIT_CONFIG_GLOBAL=f"{home}/git", KUBECONFIG=f"{home}/none")
    os.environ.update(PRE_COMMIT_HOME=f"{home}/hooks", XDG_CACHE_HOME=f"{home}/cache")
    # What the first `make` would install, so that make takes its usual path to this helper.
    installed = home / "cache" / "crdscaffold" / origin.find().commit
    (installed / "bin").mkdir(parents=True)
    (installed / "bin" / "python").symlink_to(sys.executable)
    (installed / "bin" / "crdscaffold").symlink_to(shutil.which("crdscaffold"))
    (installed / "ready").touch()
    for variable in ("MAKEFLAGS", "MAKELEVEL", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(variable, None)


def measure(given, home, args):
    def scratch():
        return Path(tempfile.mkdtemp(dir=home))

    def bench():
        (folder := scratch() / "bench").mkdir()
        return Bench(folder, args.runs)

    folder = Path(given).absolute()
    if given in inputs.SIZES:
        inputs.write_crds(folder := home / given, given, args.seed)
    is_project = given == "example" or (folder / "config" / "default").is_dir()
    megabytes = sum(path.stat().st_size for path in folder.glob("*.y*ml")) / 1e6
    table(folder.name if is_project else f"{folder.name}: {megabytes:.2f} MB")
    if "crds" in args.parts and not is_project:
        crds.measure(bench(), folder)
    if "project" in args.parts or "servers" in args.parts:
        daily = bench()
        if is_project and given != "example":
            shutil.copytree(folder, daily.folder, dirs_exist_ok=True, symlinks=True)
        else:
            project.example_with(daily.folder, None if is_project else folder)
        if project.measure(daily) and "servers" in args.parts:
            project.with_servers(daily, scratch())
    if "cluster" in args.parts and is_project:
        cluster.crowded(bench(), scratch(), args.seed)
        for count in (1_000, 10_000):
            cluster.migration(bench(), scratch(), count)
    elif "cluster" in args.parts:
        cluster.comparing_fields(bench(), scratch(), folder)


def main():
    args = arguments()
    with tempfile.TemporaryDirectory() as name:
        isolate(Path(name))
        for given in args.inputs:
            measure(given, Path(name), args)


if __name__ == "__main__":
    main()
