"""How a cluster's CRD stands to a chart's. library/_crd-compare.tpl is the same for Helm."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from crdscaffold.cluster.kubectl import Live
from crdscaffold.manifests import metadata
from crdscaffold.manifests.crd import Crd, drop_descriptions
from crdscaffold.manifests.reader import Data

State = Literal["absent", "same", "older", "newer", "diverged"]

_DEPLOY_TOOLS = ("helm", "argocd", "crdscaffold")


class Comparison(NamedTuple):
    state: State
    # The versions and fields that only the cluster's has, and those that only the chart's has.
    lost: tuple[str, ...] = ()
    lacked: tuple[str, ...] = ()


def compare(crd: Crd, live: Live | None) -> Comparison:
    if live is None:
        return Comparison("absent")
    if is_allowed(crd, live):
        return Comparison("older")
    known = _by_revision(crd, live)
    # `kubectl apply` of config/crd changes the schema and leaves the annotations.
    is_edited = any(
        not each["manager"].startswith(_DEPLOY_TOOLS) for each in live.owners("versions")
    )
    if known in ("same", "older") and not is_edited:
        return Comparison(known)
    theirs, ours = _schemas(live.crd), _schemas(crd)
    lost = tuple(_only(theirs, ours, is_live=True))
    lacked = tuple(_only(ours, theirs, is_live=False))
    if known == "newer" or lost:
        return Comparison("diverged" if lacked and known != "newer" else "newer", lost, lacked)
    if lacked:
        return Comparison("older", lost, lacked)
    return Comparison(known or ("same" if _shape(live.crd) == _shape(crd) else "older"))


def pruned(stored: Data, schema: Data) -> list[str]:
    """The fields of one schema that another would prune."""
    return list(_only(stored, schema, is_live=True))


def is_allowed(crd: Crd, live: Live) -> bool:
    return all(live.annotation(key) == value for key, value in _permission(crd, live).items())


def command_to_allow(crd: Crd, live: Live) -> str:
    pairs = " ".join(f"{key}={value}" for key, value in _permission(crd, live).items())
    return f"kubectl annotate --overwrite crd {crd.name} {pairs}"


def ancestors_after(crd: Crd, live: Live | None) -> str:
    """The annotation that tells the policies that the chart's CRD comes after the cluster's."""
    earlier = list(crd.ancestors)
    if live and live.crd.revision and not is_allowed(crd, live):
        earlier += [*live.crd.ancestors, _live_token(live)]
    return " ".join(each for each in dict.fromkeys(earlier) if each != _token(crd))


def _permission(crd: Crd, live: Live) -> dict[str, str]:
    """A change to the spec moves the generation on, so this holds for one change only."""
    return {
        metadata.ALLOW: f"{live.crd.revision}-to-{crd.revision}",
        metadata.ALLOW_GENERATION: str(live.metadata["generation"]),
    }


def _token(crd: Crd) -> str:
    return f"{crd.revision}-{crd.digest}"


def _live_token(live: Live) -> str:
    return f"{live.crd.revision}-{live.annotation(metadata.HASH)}"


def _by_revision(crd: Crd, live: Live) -> State | None:
    if live.annotation(metadata.HASH) == crd.digest:
        return "same"
    if _token(crd) in live.crd.ancestors:
        return "newer"
    if _live_token(live) in crd.ancestors:
        return "older"
    # An adopted chart's CRDs list no ancestors, and nor do those of format 1.
    if not (crd.ancestors or live.crd.ancestors) and 0 < live.crd.revision < crd.revision:
        return "older"
    return None


def _schemas(crd: Crd) -> Data:
    """As one schema, whose fields are the versions."""
    versions = crd.spec()["versions"]
    return {"properties": {each["name"]: each["schema"]["openAPIV3Schema"] for each in versions}}


def _takes_any(schema: Data) -> bool:
    return bool(
        schema.get("x-kubernetes-preserve-unknown-fields") or schema.get("additionalProperties")
    )


def _only(these: Data, those: Data, *, is_live: bool, path: str = "") -> Iterator[str]:
    """The fields of one schema that the other would prune."""
    others = those.get("properties") or {}
    # A live schema that takes anything keeps the chart's fields, but is no stand-in for them.
    are_kept = _takes_any(those) and (is_live or _takes_any(these))
    for name, field in (these.get("properties") or {}).items():
        if name in others:
            yield from _only(field, others[name], is_live=is_live, path=f"{path}{name}.")
        elif not are_kept:
            yield path + name
    if _takes_any(these) and not _takes_any(those):
        yield f"{path}*"
    inner, other = (
        each.get("items") or each.get("additionalProperties") for each in (these, those)
    )
    if isinstance(inner, dict) and isinstance(other, dict):
        yield from _only(inner, other, is_live=is_live, path=f"{path[:-1]}[*].")


def _shape(crd: Crd) -> Data:
    """The spec with the server's defaults, and without its conversion and descriptions."""
    spec = crd.spec()
    for version in spec["versions"]:
        drop_descriptions(version["schema"]["openAPIV3Schema"])
    defaults = {"singular": crd.kind.lower(), "listKind": f"{crd.kind}List"}
    return {"names": defaults | spec["names"], "scope": spec["scope"], "versions": spec["versions"]}
