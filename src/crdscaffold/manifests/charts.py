"""Reads the CRDs that a chart ships, from its folder, an archive or a registry."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from crdscaffold import console, tools
from crdscaffold.console import show
from crdscaffold.errors import Error
from crdscaffold.manifests import reader, sources
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.reader import Data, dig
from crdscaffold.tree import Tree

STATIC = Path("charts/crds-static/crds")


class Pulled(NamedTuple):
    archive: Path
    digest: str


def digest_in(result: tools.Result) -> str:
    """The manifest's digest, which Helm prints on one stream or the other."""
    found = re.search(r"^Digest: (sha256:[0-9a-f]{64})", f"{result.err}\n{result.text}", re.M)
    if found is None:
        raise tools.failure("find the chart's digest in Helm's output", result, "Use Helm 3 or 4.")
    return found[1]


def is_chart(reference: str) -> bool:
    return (
        reference.startswith("oci://")
        or reference.endswith((".tgz", ".tar.gz"))
        or (Path(reference, "Chart.yaml").is_file())
    )


def fetch(reference: str, scratch: Path, *, plain_http: bool = False) -> Path:
    """The chart as a folder."""
    if reference.startswith("oci://"):
        pulled = pull(reference, scratch, plain_http=plain_http)
        if pulled is None:
            raise Error(f"{reference}: not in the registry", "Correct the name or the version.")
        return unpack(pulled.archive, scratch)
    path = Path(reference)
    if path.is_file():
        return unpack(path, scratch)
    if not (path / "Chart.yaml").is_file():
        raise Error(
            f"{reference}: not a chart", "Give a chart's folder, archive or oci:// address."
        )
    return path


def pull(reference: str, folder: Path, *, plain_http: bool) -> Pulled | None:
    """None only if the registry says that it has no such version; any other fault is an error."""
    console.progress(f"looking up {reference}")
    name, version = re.fullmatch(r"(.*?)(?::([^:/@]+))?", reference).groups()  # type: ignore[union-attr]
    flags = ["--version", version.replace("_", "+")] if version and "@" not in reference else []
    result = tools.attempt(
        "helm",
        *("pull", name if flags else reference, *flags, "--destination", folder),
        *(["--plain-http"] if plain_http else []),
    )
    if result.code == 0:
        return Pulled(next(folder.glob("*.tgz")), digest_in(result))
    if version and result.err.endswith(f":{version.replace('+', '_')}: not found"):
        return None
    remedy = "Check the address. A registry without TLS needs --plain-http."
    if re.search(r"(?i)\b40[13]\b|unauthorized|denied|credential", result.err):
        remedy = (
            "Either you need `helm registry login`, or this repository does not exist yet: Quay "
            "and others give the same answer for both. In that case, create it there first."
        )
    raise tools.failure(f"read {reference}", result, remedy)


def members(archive: Path) -> dict[str, bytes]:
    """The regular files of a chart archive, by their paths inside the chart."""
    import tarfile
    import zlib

    found, budget = {}, reader.MAX_BYTES
    try:
        with tarfile.open(archive, "r:gz") as tar:
            for member in tar:
                budget -= member.size + tarfile.BLOCKSIZE
                parts = member.name.split("/")[1:]
                if budget < 0 or ".." in parts:
                    raise tarfile.TarError("it is too large, or a path in it leads outside")
                if member.isfile() and all(parts) and parts and (file := tar.extractfile(member)):
                    found["/".join(parts)] = file.read()
        if "Chart.yaml" not in found:
            raise tarfile.TarError("it has no Chart.yaml")
    except (tarfile.TarError, zlib.error, EOFError) as problem:
        raise Error(
            f"{show(archive)}: not a chart archive: {problem}", "Make it with `helm package`."
        ) from None
    return found


def unpack(archive: Path, scratch: Path) -> Path:
    for name, content in members(archive).items():
        path = scratch / "chart" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return scratch / "chart"


def helmignore(chart: Path, tree: Tree) -> Callable[[Path], bool]:
    """Whether a pattern in .helmignore names that very file or folder."""
    lines = (tree.get(chart / ".helmignore") or b"").decode("utf-8-sig", "replace").splitlines()
    patterns = [line.strip().rstrip("/") for line in lines if line.strip()[:1] not in "#!"]

    names = _any_of(pattern for pattern in patterns if "/" not in pattern)
    paths = _any_of(pattern.lstrip("/") for pattern in patterns if "/" in pattern)

    def is_ignored(path: Path) -> bool:
        return bool(names.match(path.name) or paths.match(str(path).removeprefix(f"{chart}/")))

    return is_ignored


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


def unfetched(chart: Path, tree: Tree) -> list[Data]:
    """The dependencies that are not in charts/."""
    listed = tree.mapping(chart / "Chart.yaml").get("dependencies")
    present = {path.relative_to(chart / "charts").parts[0] for path in tree.under(chart / "charts")}
    return [
        each
        for each in (listed if isinstance(listed, list) else [])
        if not any(
            re.fullmatch(rf"{re.escape(str(dig(each, 'name')))}(-v?\d.*\.tgz)?", name)
            for name in present
        )
    ]


def with_fetched_dependencies(chart: Path, tree: Tree) -> Data:
    """Chart.yaml without the others, which Helm would insist on although they only add objects."""
    metadata, missing = tree.mapping(chart / "Chart.yaml"), unfetched(chart, tree)
    if not missing:
        return metadata
    return metadata | {
        "dependencies": [each for each in metadata["dependencies"] if each not in missing]
    }


def has_index(chart: Path) -> bool:
    """The chart has crdscaffold's templates, in either layout or as the CRDs chart alone."""
    paths = (chart / place / "files/crds.yaml" for place in (".", "charts/crds"))
    return any(path.is_file() and b"\nadopted: " not in path.read_bytes() for path in paths)


def texts(chart: Path) -> list[reader.Text]:
    """The chart's CRDs with their revisions, and maybe other objects."""
    for folder in (chart / STATIC, chart / "crds") if has_index(chart) else ():
        if folder.is_dir():
            return sources.texts(folder, chart)
    flags = []
    if has_index(chart) and "conversion" in reader.load(chart / "values.yaml"):
        # The CRDs chart does not render until it is told where conversion is served.
        fields = ("service.name", "service.namespace", "certificate")
        flags = ["--set", ",".join(f"conversion.{field}=unset" for field in fields)]
    rendered = tools.run(
        "helm",
        *("template", "release", str(chart.absolute()), "--include-crds", *flags),
        doing=f"render {show(chart)} with its default values",
        remedy="Render it yourself with `helm template --include-crds`, and give that file.",
    )
    return [reader.decode(rendered.out, f"{show(chart)} (rendered)")]


def crds(chart: Path) -> dict[str, Crd]:
    return sources.of_texts(texts(chart)).crds
