"""The template library in an adopted chart, which the helper keeps up to date there."""

import json
from pathlib import Path

from crdscaffold import plan
from crdscaffold.manifests.crd import Crd, drop_descriptions
from crdscaffold.manifests.writer import to_json, to_yaml
from crdscaffold.plan import Files
from crdscaffold.project import LIBRARY, Project
from crdscaffold.sync import owned
from crdscaffold.sync.copies import Synced
from crdscaffold.sync.placement import Placement
from crdscaffold.tree import Tree
from crdscaffold.upkeep import data


def files(
    project: Project, tree: Tree, placement: Placement, synced: Synced, *, with_templates: bool
) -> Files:
    """The guards' index of the CRDs, each one's spec where they cannot read it, and the library."""
    chart = project.chart
    result: Files = {}
    entries = []
    for name, crd in synced.crds.items():
        if name not in synced.marks:
            continue
        # The chart's own copy has the conversion, so the guards leave that alone.
        entry = owned.index_entry(crd._replace(conversion=None), synced.marks[name])
        home = next(iter(placement.homes.get(name, [])), None)
        if home and home.parent == chart / "crds" and _is_alone(home, name, placement, tree):
            entry["file"] = home.relative_to(chart).as_posix()
        else:
            result[chart / "files" / f"{name}.json"] = _without_descriptions(crd)
        entries.append(entry)
    is_static = not any(
        placement.is_rendered(path)
        for name in synced.marks
        for path in placement.homes.get(name, [])
    )
    groups = sorted({crd.group for crd in synced.crds.values()})
    index = {"adopted": "static" if is_static else "templates", "crds": entries, "groups": groups}
    result |= tree.claim(
        chart / "files" / "crds.yaml", (plan.HEADER + to_yaml(index, sort=True)).encode()
    )
    if with_templates:
        from crdscaffold import blueprint

        result |= dict.fromkeys(
            path
            for path, text in tree.under(chart / LIBRARY).items()
            if b"crdscaffold's library" in text[:40]
        )
        result |= {
            chart / name: text.encode() for name, text in blueprint.library(project.answers).items()
        }
    return result


def _is_alone(path: Path, name: str, placement: Placement, tree: Tree) -> bool:
    """The file is one document, with that CRD and nothing else."""
    if path in placement.generated:
        return True
    names = [each for part in placement.handwritten[path] for each in part.names]
    return names == [name] and "\n---" not in tree.text(path).content


def _without_descriptions(crd: Crd) -> bytes:
    """The guards compare only fields, and the release has to hold this beside the chart's copy."""
    spec = json.loads(crd.body_json)
    for version in spec["versions"]:
        drop_descriptions(version["schema"]["openAPIV3Schema"])
    return f"{to_json(spec)}\n".encode()


def includes(project: Project, tree: Tree) -> dict[str, str]:
    """For each thing that the library can do for this chart, the line that makes it."""
    name = project.name
    helpers = b"".join(tree.under(project.chart / "templates").values()).decode(errors="replace")

    def helper(*endings: str) -> str | None:
        defined = (
            f"{name}.{ending}" for ending in endings if f'define "{name}.{ending}"' in helpers
        )
        return next((f'(include "{each}" .)' for each in defined), None)

    prefix = helper("fullname") or f'"{name}"'
    shared = f'"prefix" {prefix}' + (f' "labels" {labels}' if (labels := helper("labels")) else "")
    account = helper("serviceAccountName") or '"YOUR-SERVICE-ACCOUNT"'
    lines = {"the CRD guards": f'{{{{ include "{name}.library.crds" (dict "root" .) }}}}'}
    if project.chart / data.ROLES in tree:
        call = f'include "{name}.library.roles" (dict "root" . "serviceAccount" {account} {shared})'
        lines["the manager's rules, in place of your role and its binding"] = f"{{{{ {call} }}}}"
    if project.chart / data.WEBHOOKS in tree:
        target = '"service" "YOUR-SERVICE" "certificate" "injectFrom: NAMESPACE/CERTIFICATE"'
        call = f'include "{name}.library.webhooks" (dict "root" . {target} {shared})'
        lines["the webhooks, in place of your configurations"] = f"{{{{ {call} }}}}"
    return lines
