"""Builds chart archives that are the same bytes whenever the same commit is built."""

import gzip
import io
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

from crdscaffold import console, git, tools
from crdscaffold.manifests import charts, reader, sources
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.reader import Data, dig
from crdscaffold.manifests.writer import literal, to_yaml
from crdscaffold.project import Project
from crdscaffold.release import versions
from crdscaffold.release.versions import Version
from crdscaffold.tree import Tree
from crdscaffold.values import schema

_SUBCHART = "charts/crds/"
_NOTES = "templates/NOTES.txt"
_CHANGES = "artifacthub.io/changes"


class Package(NamedTuple):
    name: str
    version: str
    files: dict[str, bytes]

    @property
    def file_name(self) -> str:
        return f"{self.name}-{self.version}.tgz"

    def archive(self) -> bytes:
        """Helm's own archives hold the time, and differ between its versions."""
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w", format=tarfile.PAX_FORMAT) as tar:
            for path in sorted(self.files, key=lambda path: (path != "Chart.yaml", path)):
                entry = tarfile.TarInfo(f"{self.name}/{path}")
                entry.size = len(self.files[path])
                tar.addfile(entry, io.BytesIO(self.files[path]))
        packed = io.BytesIO()
        with gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as file:
            file.write(buffer.getvalue())
        return packed.getvalue()


class Release(NamedTuple):
    # None: Chart.yaml's.
    version: Version | None
    # The operator's version, where that is not the chart's. Empty: see `version`.
    app_version: str
    # The breaking changes that were accepted for it, a sentence each.
    breaks: list[str]
    # The same for the earlier releases of its minor version.
    earlier_breaks: list[str]


def build(project: Project, release: Release, crds: dict[str, Crd]) -> list[Package]:
    """The chart, then its CRDs subchart as a chart of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        command = ("helm", "package", str(project.chart), "--destination", scratch)
        result = tools.attempt(*command)
        if "missing in charts/" in result.err:
            console.progress("fetching the chart's dependencies")
            remedy = "If it asks for a repository, run `helm repo add` first."
            tools.run(
                "helm", "dependency", "build", project.chart, doing="fetch them", remedy=remedy
            )
            result = tools.attempt(*command)
        if result.code:
            raise tools.failure(
                f"package {console.show(project.chart)}", result, "Correct the chart."
            )
        files = charts.members(next(Path(scratch).glob("*.tgz")))
    for path in files.keys() & git.given_crlf(project.chart):
        files[path] = files[path].replace(b"\r\n", b"\n")
    for path in files:
        if path.endswith("/Chart.yaml"):
            files[path] = _chart_yaml(reader.mapping(reader.decode(files[path], path)))

    metadata = project.metadata()
    metadata |= _versions(project, metadata, release)
    name, number = str(metadata["name"]), str(metadata["version"])
    number = number if project.adopted else number.removeprefix("v")
    metadata["version"] = number
    if release.version and dig(project.values(), "image", "digest"):
        console.note("image.digest is set in values.yaml, so the image does not follow the version")
    about_crds = _crd_annotations(project, crds)
    ours = {"artifacthub.io/operator": "true", **about_crds}
    if images := _images(files, metadata):
        ours["artifacthub.io/images"] = to_yaml(images)
    if release.breaks:
        metadata["annotations"] = _with_changes(metadata.get("annotations") or {}, release.breaks)
    for heading, breaks in (
        ("This release breaks with the one before it", release.breaks),
        (
            "An earlier release of this minor version broke with those before",
            release.earlier_breaks,
        ),
    ):
        if breaks:
            files[_NOTES] = files.get(_NOTES, b"") + _upgrade_notes(heading, breaks)
    files["Chart.yaml"] = _chart_yaml(metadata, ours)
    packages = [Package(name, number, files)]

    if project.subchart:
        alone = {p.removeprefix(_SUBCHART): c for p, c in files.items() if p.startswith(_SUBCHART)}
        shared = ("appVersion", "home", "icon", "kubeVersion", "maintainers", "sources", "version")
        own = reader.mapping(reader.decode(alone["Chart.yaml"], "Chart.yaml"))
        own |= {key: metadata[key] for key in shared if key in metadata}
        alone["Chart.yaml"] = _chart_yaml(own | {"name": f"{name}-crds"}, about_crds)
        folder = project.chart / _SUBCHART
        alone[schema.FILE] = schema.serialise(schema.build(folder, Tree.read([folder])).schema)
        packages.append(Package(f"{name}-crds", number, alone))
    return packages


def _versions(project: Project, metadata: Data, release: Release) -> Data:
    version, fields = release.version, {}
    if version and version.is_chart_only:
        has_v = project.adopted and str(metadata["version"]).startswith("v")
        fields = {"version": "v" * has_v + version.chart}
        if operator := versions.of_operator(project):
            fields = _versions(project, metadata, Release(operator, "", [], [])) | fields
    elif version and project.adopted:
        fields = _own_way(metadata, version)
    elif version:
        fields = {"version": version.chart, "appVersion": version.text}
    return fields | ({"appVersion": release.app_version} if release.app_version else {})


def _with_changes(annotations: Data, breaks: list[str]) -> Data:
    own = reader.parse(reader.Text(f"Chart.yaml's {_CHANGES}", annotations.get(_CHANGES) or ""))
    changes = [{"kind": "changed", "description": text} for text in breaks]
    changes += [entry for document in own for entry in document.data]
    return annotations | {_CHANGES: to_yaml(changes)}


def _upgrade_notes(heading: str, breaks: list[str]) -> bytes:
    lines = "".join(f"\n  - {literal(text)}" for text in breaks)
    text = f"\n\n{heading}, on purpose:{lines}\n"
    return f"{{{{- if .Release.IsUpgrade }}}}{text}{{{{- end }}}}\n".encode()


def _own_way(metadata: Data, version: Version) -> Data:
    """An adopted chart's versions, with a `v` where it has one now.

    If the two differ, the chart has a series of its own, which a git tag says nothing about.
    """
    present = {
        field: str(metadata[field]) for field in ("version", "appVersion") if field in metadata
    }
    if len({text.removeprefix("v") for text in present.values()}) > 1:
        present = {} if version.tag else {"version": present["version"]}
    return {
        # A placeholder shows no habit, so the image is tagged as the commit is.
        field: version.text
        if (field, text) == ("appVersion", "0.0.0")
        else "v" * text.startswith("v") + version.chart
        for field, text in present.items()
    }


def _chart_yaml(metadata: Data, annotations: dict[str, str] | None = None) -> bytes:
    """The maintainer's own annotations win."""
    if annotations:
        metadata = metadata | {"annotations": annotations | (metadata.get("annotations") or {})}
    return to_yaml(metadata, sort=True).encode()


def _crd_annotations(project: Project, crds: dict[str, Crd]) -> dict[str, str]:
    listed = []
    for crd in crds.values():
        stored = next(v for v in crd.spec()["versions"] if v["name"] == crd.storage)
        about = str(stored["schema"]["openAPIV3Schema"].get("description") or crd.kind)
        listed.append(
            {
                "kind": crd.kind,
                "version": crd.storage,
                "name": crd.name,
                "displayName": crd.kind,
                "description": " ".join(about.split("\n\n")[0].split()),
            }
        )
    annotations = {"artifacthub.io/crds": to_yaml(listed)}
    samples = project.root / "config" / "samples"
    ours = {(crd.group, crd.kind) for crd in crds.values()}
    examples = [
        document.data
        for document in (sources.load(samples, project.root).others if samples.is_dir() else [])
        if (document.data["apiVersion"].partition("/")[0], document.data["kind"]) in ours
    ]
    if examples:
        annotations["artifacthub.io/crdsExamples"] = to_yaml(examples)
    return annotations


def _images(files: dict[str, bytes], metadata: Data) -> list[Data]:
    """The images in the values. One with no tag of its own has the chart's appVersion."""
    text = reader.decode(files.get("values.yaml", b""), "values.yaml")
    found: dict[str, str] = {}

    def visit(node: object, name: str) -> None:
        if isinstance(node, list):
            for item in node:
                visit(item, name)
        elif isinstance(node, dict) and node.get("enabled") is not False:
            image = node.get("image")
            if isinstance(image, dict) and image.get("repository"):
                tag = image.get("tag") or (not image.get("digest") and metadata.get("appVersion"))
                image = (
                    "/".join(filter(None, [image.get("registry"), image["repository"]]))
                    + (f":{str(tag).replace('+', '_')}" if tag else "")
                    + (f"@{image['digest']}" if image.get("digest") else "")
                )
            if isinstance(image, str) and image and "{{" not in image:
                found.setdefault(image, str(node.get("name") or name))
            for key, value in node.items():
                visit(value, key)

    values = reader.mapping(text, last_key_wins=True)
    visit(values, str(metadata["name"]))
    further = values.get("images")
    for name, image in further.items() if isinstance(further, dict) else []:
        visit({"image": image}, name)
    return [{"name": name, "image": image} for image, name in found.items()]
