"""Renders the chart as the source, as other releases, and with each on/off value flipped."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from crdscaffold import tools
from crdscaffold.errors import Error
from crdscaffold.importer import objects
from crdscaffold.importer.objects import Key, Object, Source
from crdscaffold.manifests import charts, crd, reader, sources
from crdscaffold.manifests.crd import Crd
from crdscaffold.manifests.metadata import INJECT_CA
from crdscaffold.manifests.reader import Data, Text, dig
from crdscaffold.manifests.writer import to_json
from crdscaffold.project import Project
from crdscaffold.sync import owned
from crdscaffold.tree import Tree
from crdscaffold.upkeep.follow import Followed
from crdscaffold.values import infer
from crdscaffold.values.edit import REMOVE
from crdscaffold.values.usage import Keys

# The longest name that Helm allows a release.
_LONG_NAME = "another-release-".ljust(53, "x")
_PROBE = "crdscaffold-proof"
# The owner tunes these as they see fit, so the proof takes them from the source.
_TUNING = {
    *("affinity", "existingSecrets", "image", "imagePullSecrets", "images", "nodeSelector"),
    *("priorityClassName", "replicaCount", "resources", "terminationGracePeriodSeconds"),
    *("tolerations", "topologySpreadConstraints"),
}
_OVERRIDES = ("nameOverride", "fullnameOverride", "namespaceOverride", "global")


class Trial(NamedTuple):
    # How a finding starts. Empty for the release that stands in for the source.
    label: str
    release: str
    namespace: str
    settings: tuple[str, ...] = ()
    # The on/off value that it flips.
    flipped: str = ""


class Rendered(NamedTuple):
    trial: Trial
    # Helm's message, if it did not render.
    refusal: str
    objects: list[Object]
    # The names, the namespace and the manager's image that this release has for the source's.
    names: dict[Key, str]
    namespace: str
    image: str
    self_managed: bool

    def as_source(self, crds: dict[str, Crd]) -> Source:
        distinct = {(each.kind, each.namespace, each.name): each for each in self.objects}
        return Source(distinct.values(), crds, self.namespace)


def run(project: Project, tree: Tree, followed: Followed) -> list[Rendered]:
    """The first is the release that stands in for the source."""
    values = _values(project, tree, followed)
    keys = [key for key, expression in followed.context.naming.expressions.items() if expression]
    home = followed.context.facts.source.home
    overrides = ("fullnameOverride=renamed", "nameOverride=other", "namespaceOverride=elsewhere")
    trials = [
        Trial("", project.name, home),
        Trial("as another release in another namespace", _LONG_NAME, "another"),
        Trial("with the name and the namespace overridden", project.name, home, overrides),
    ]
    for name, is_on in _switches(values, ()):
        setting = f"{name}={str(not is_on).lower()}"
        trials.append(Trial(f"with {setting}", project.name, home, (setting,), name))

    staged = _staged(project, tree, followed, values, keys)
    with staged.staged(project.chart) as chart, ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda trial: _helm(chart, trial), trials))
    return [_read(trial, result, keys) for trial, result in zip(trials, results, strict=True)]


def sample(crds: dict[str, Crd]) -> dict[str, Crd]:
    """One CRD of each sort. Sync compares the files of all of them, byte for byte."""
    sorts = {
        to_json([c.conversion, INJECT_CA in c.annotations]): c for c in reversed(crds.values())
    }
    return {each.name: each for each in sorts.values()}


def _values(project: Project, tree: Tree, followed: Followed) -> Data:
    values = tree.mapping(project.chart / "values.yaml", last_key_wins=True)
    for keys, value in followed.record.values.items():
        parent = dig(values, *keys[:-1])
        if _TUNING & set(keys) and value is not REMOVE and isinstance(parent, dict):
            parent[keys[-1]] = value
    return {key: value for key, value in values.items() if key not in _OVERRIDES}


def _switches(values: Data, keys: Keys) -> Iterator[tuple[str, bool]]:
    """Not the fields of a Kubernetes structure, such as a security context."""
    for key, value in values.items():
        if isinstance(value, bool) and key.isidentifier():
            yield ".".join((*keys, key)), value
        elif isinstance(value, dict) and key.isidentifier() and not infer.is_open(key, value):
            yield from _switches(value, (*keys, key))


def _staged(
    project: Project, tree: Tree, followed: Followed, values: Data, keys: list[Key]
) -> Tree:
    """The chart without what only takes time, and with a template that tells its names."""
    chart, naming, crds = project.chart, followed.context.naming, followed.context.facts.source.crds
    metadata = charts.with_fetched_dependencies(chart, tree)
    metadata["appVersion"] = followed.record.chart.get(("appVersion",), metadata.get("appVersion"))
    expressions = {str(number): naming.expressions[key] for number, key in enumerate(keys)}
    expressions |= {name: naming.helper(name) for name in ("namespace", "managerImage")}
    expressions["selfManaged"] = "toJson (.Values.webhook).selfManaged"
    lines = (
        f'  "{name}": {{{{ {expression} | quote }}}}\n' for name, expression in expressions.items()
    )
    probe = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {_PROBE}\ndata:\n{''.join(lines)}"
    tree = tree.with_files(
        {
            chart / "Chart.yaml": to_json(metadata).encode(),
            chart / "values.yaml": to_json(values).encode(),
            chart / "values.schema.json": None,
            chart / "templates" / f"{_PROBE}.yaml": probe.encode(),
            **{
                path(project, name): None
                for name in crds
                for path in (owned.plain_path, owned.spec_path)
            },
        }
    )
    stubs = {
        name: each._replace(body_json=b'{"group":"stub"}', body_yaml=b"  group: stub\n")
        for name, each in sample(crds).items()
    }
    return tree.with_files(owned.wanted(project, tree, stubs, []).files)


def _helm(chart: Path, trial: Trial) -> tools.Result:
    result = tools.attempt(
        *("helm", "template", trial.release, chart, f"--namespace={trial.namespace}"),
        "--include-crds",
        *(f"--set={setting}" for setting in trial.settings),
        # The staged chart is small, and collecting garbage would be a fifth of Helm's work.
        env={"GOGC": "off"},
    )
    return result._replace(err=result.err.replace(f"{chart.parent}/", ""))


def _read(trial: Trial, result: tools.Result, keys: list[Key]) -> Rendered:
    failed = Rendered(
        trial, " ".join(result.err.split("\n\nUse --debug")[0].split()), [], {}, "", "", False
    )
    if result.code:
        return failed
    try:
        documents = reader.parse(
            reader.decode(result.out, "the rendered chart"), last_key_wins=True
        )
        rendered = [
            objects.read(each) for document in documents for each in sources.objects(document)
        ]
    except Error as problem:
        return failed._replace(refusal=problem.cause)
    probe = next(each for each in rendered if each.name == _PROBE).body["data"]
    return Rendered(
        trial,
        "",
        _as_applied([each for each in rendered if each.name != _PROBE]),
        {key: probe[str(number)] for number, key in enumerate(keys)},
        probe["namespace"],
        probe["managerImage"],
        probe["selfManaged"] == "true",
    )


def _as_applied(rendered: list[Object]) -> list[Object]:
    """With each CRD as the hook Job applies it, where there is one."""
    held = {
        name: text
        for each in rendered
        if each.kind == "ConfigMap" and "helm.sh/hook" in each.annotations
        for name, text in (each.body.get("data") or {}).items()
    }
    return [
        objects.read(reader.parse(Text(each.name, held[f"{each.name}.yaml"]))[0])
        if each.kind == crd.KIND and f"{each.name}.yaml" in held
        else each
        for each in rendered
    ]
