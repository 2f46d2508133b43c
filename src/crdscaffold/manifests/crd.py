"""One CustomResourceDefinition: checked, cleaned of leftovers and serialised."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from crdscaffold.errors import Error
from crdscaffold.manifests.metadata import ANCESTORS, own_metadata, revision_of
from crdscaffold.manifests.reader import Data, Document, dig
from crdscaffold.manifests.writer import to_json, to_yaml

KIND = "CustomResourceDefinition"
API_VERSION = "apiextensions.k8s.io/v1"

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME = re.compile(rf"{_LABEL}(\.{_LABEL})+")
_RELEASE_ACTION = re.compile(r"\{\{-? *(\$?\.(Values|Release|Chart)\b|include |template )")
_REGENERATE = "Regenerate it with controller-gen, or correct it by hand."


class Crd(NamedTuple):
    name: str
    where: str
    kind: str
    scope: str
    versions: list[str]
    served: list[str]
    storage: str
    labels: dict[str, str]
    annotations: dict[str, str]
    # Kept apart from the body, since its Service and CA follow the release.
    conversion: Data | None
    body_json: bytes
    body_yaml: bytes
    # Of the spec without descriptions, and without what differs between releases.
    digest: str
    # The revision that a chart gave this copy; 0 if none did.
    revision: int
    # The revisions before that one, each as NUMBER-HASH.
    ancestors: tuple[str, ...]

    @property
    def group(self) -> str:
        return self.name.partition(".")[2]

    @property
    def service(self) -> Data | None:
        """The Service that converts between versions, if one does."""
        found: Data | None = dig(self.conversion, "webhook", "clientConfig", "service")
        return found

    def header(self, annotations: dict[str, str]) -> Data:
        """The manifest without its spec."""
        fields = {"name": self.name, "labels": self.labels, "annotations": annotations}
        metadata = {field: value for field, value in fields.items() if value}
        return {"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata}

    def conversion_through(self, client: Data) -> Data:
        """The conversion, calling that client's Service and trusting its CA. Path and port stay."""
        assert self.conversion and self.service
        service = self.service | {key: client["service"][key] for key in ("name", "namespace")}
        webhook = self.conversion["webhook"] | {"clientConfig": client | {"service": service}}
        return self.conversion | {"webhook": webhook}

    def spec(self) -> Data:
        body: Data = json.loads(self.body_json)
        return {"conversion": self.conversion, **body} if self.conversion else body


def is_crd(data: Data) -> bool:
    return data.get("kind") == KIND and str(data.get("apiVersion")).startswith("apiextensions.")


def is_stub(data: Data) -> bool:
    """controller-gen's `_.yaml`, which has neither a name nor a group."""
    return is_crd(data) and dig(data, "spec", "group") == "" and not dig(data, "metadata", "name")


def prepare(document: Document, *, with_yaml: bool = False) -> Crd:
    """Takes the document's data apart; it is of no use afterwards."""
    data, where = document.data, document.where
    name = _checked_name(data, where)
    spec = data["spec"]
    if spec.get("preserveUnknownFields") is False:
        del spec["preserveUnknownFields"]
    conversion = _conversion(spec.pop("conversion", None), where)
    labels, annotations = own_metadata(document)
    if _RELEASE_ACTION.search(to_json([labels, annotations, conversion])):
        raise Error(
            f"{where}: this is a Helm template, not a manifest",
            "Use the controller-gen output that it was made from.",
        )
    body_json = to_json(spec).encode()
    body_yaml = to_yaml(spec, "  ", sort=True).encode() if with_yaml else b""
    versions = spec["versions"]
    for version in versions:
        drop_descriptions(dig(version, "schema", "openAPIV3Schema"))
        for column in version.get("additionalPrinterColumns") or []:
            column.pop("description", None)
    shape = to_json([spec, portable(conversion)])
    return Crd(
        name=name,
        where=where,
        kind=spec["names"]["kind"],
        scope=spec["scope"],
        versions=[version["name"] for version in versions],
        served=[version["name"] for version in versions if version.get("served")],
        storage=next(version["name"] for version in versions if version.get("storage")),
        labels=labels,
        annotations=annotations,
        conversion=conversion,
        body_json=body_json,
        body_yaml=body_yaml,
        digest=hashlib.sha256(shape.encode()).hexdigest()[:16],
        revision=revision_of(data),
        ancestors=tuple(str(dig(data, "metadata", "annotations", ANCESTORS) or "").split()),
    )


def is_placeholder_ca(bundle: object) -> bool:
    """Too short to be a certificate, as kubebuilder's old `Cg==` is."""
    return len(str(bundle)) < 100


def portable(conversion: Data | None) -> Data | None:
    """A conversion without the parts that belong to one release; None if it converts nothing."""
    if conversion is None or conversion.get("strategy") != "Webhook":
        return None
    client = conversion["webhook"]["clientConfig"]
    return {
        "reviewVersions": conversion["webhook"].get("conversionReviewVersions"),
        "endpoint": client.get("url") or dig(client, "service", "path"),
    }


def by_name(crds: Iterable[Crd]) -> dict[str, Crd]:
    """Sorted, once each. kubectl lets the last of two definitions win; that hides a mistake."""
    found: dict[str, Crd] = {}
    for crd in crds:
        first = found.setdefault(crd.name, crd)
        if first._replace(where=crd.where, revision=crd.revision, ancestors=crd.ancestors) != crd:
            raise Error(
                f"{crd.where}: {crd.name} is defined differently in {first.where}",
                "Delete the one that is out of date.",
            )
    return dict(sorted(found.items()))


def _checked_name(data: Data, where: str) -> str:
    if data["apiVersion"] != API_VERSION:
        raise Error(
            f"{where}: {data['apiVersion']} is not served since Kubernetes 1.22",
            "Regenerate it with controller-gen 0.4 or newer (crd:crdVersions=v1).",
        )
    name, spec = dig(data, "metadata", "name"), data.get("spec")
    if not isinstance(name, str) or len(name) > 250 or not _NAME.fullmatch(name):
        raise Error(f"{where}: {name!r} is not a valid CRD name", "Name it <plural>.<group>.")
    if dig(spec, "group") is None or dig(spec, "versions") is None:
        raise Error(
            f"{where}: {name} has no spec.group or no spec.versions",
            "If this is a kustomize patch, use the folder of its kustomization as the source.",
        )
    assert isinstance(spec, dict)
    versions = spec["versions"]
    problem = None
    if name != f"{dig(spec, 'names', 'plural')}.{spec['group']}":
        problem = "is not named <spec.names.plural>.<spec.group>"
    elif not isinstance(dig(spec, "names", "kind"), str):
        problem = "has no spec.names.kind"
    elif spec.get("scope") not in ("Namespaced", "Cluster"):
        problem = "has a scope that is neither Namespaced nor Cluster"
    elif not isinstance(versions, list) or not all(map(_is_version, versions)):
        problem = "needs a name and a schema.openAPIV3Schema in each of spec.versions"
    elif sum(version.get("storage") is True for version in versions) != 1:
        problem = "needs exactly one storage version"
    if problem:
        raise Error(f"{where}: {name} {problem}", _REGENERATE)
    return name


def _is_version(version: Any) -> bool:
    columns = dig(version, "additionalPrinterColumns") or []
    return (
        isinstance(dig(version, "name"), str)
        and isinstance(dig(version, "schema", "openAPIV3Schema"), dict)
        and isinstance(columns, list)
        and all(isinstance(column, dict) for column in columns)
    )


def _conversion(conversion: Any, where: str) -> Data | None:
    if conversion is None or conversion == {"strategy": "None"}:
        return None
    client = dig(conversion, "webhook", "clientConfig")
    if dig(conversion, "strategy") != "Webhook" or not (
        isinstance(dig(client, "service"), dict) or dig(client, "url")
    ):
        raise Error(
            f"{where}: spec.conversion needs strategy Webhook and a webhook.clientConfig",
            "Name the Service or the URL there, or remove spec.conversion.",
        )
    # A placeholder keeps the CRD from ever becoming Established.
    if "service" in client or is_placeholder_ca(client.get("caBundle")):
        client.pop("caBundle", None)
    return dict(conversion)


def drop_descriptions(schema: Any) -> None:
    """Follows only the keywords that hold schemas: a default may have a `description` too."""
    pending = [schema]
    while pending:
        node = pending.pop()
        if type(node) is not dict:
            continue
        node.pop("description", None)
        if len(node) == 1 and "type" in node:
            continue
        for keyword, value in node.items():
            if keyword == "properties" and type(value) is dict:
                pending.extend(value.values())
            elif keyword in ("items", "additionalProperties", "not"):
                pending.append(value)
            elif keyword in ("allOf", "anyOf", "oneOf") and type(value) is list:
                pending.extend(value)
