"""Which of a source's objects is the manager, and what the others are to it.

Each of these is a guess, so `Facts.guesses` says what was taken for what, and why.
"""

import re
from typing import NamedTuple

from crdscaffold.errors import Error
from crdscaffold.importer import flags, metrics, objects, serving
from crdscaffold.importer.metrics import Metrics
from crdscaffold.importer.objects import Key, Object, Source
from crdscaffold.importer.serving import Mount, Serving
from crdscaffold.manifests.metadata import INJECT_CA
from crdscaffold.manifests.reader import Data, dig
from crdscaffold.manifests.sources import Manifests

_PICK = "Name it: crdscaffold import SOURCE --manager DEPLOYMENT[/CONTAINER]"


class Facts(NamedTuple):
    source: Source
    manager: Object
    container: Data
    # None: the source does not create the manager's account.
    account: Object | None
    # What kustomize put before the names.
    prefix: str
    health_port: int | None
    metrics: Metrics
    # None: there is no webhook for the chart to serve.
    serving: Serving | None

    @property
    def guesses(self) -> list[str]:
        return [
            f"the manager is the container {self.container['name']} of the {self.manager}",
            f"names start with {self.prefix}-" if self.prefix else "names have no prefix",
            self.metrics.guess,
            *([self.serving.guess] if self.serving else []),
        ]

    @property
    def chart_mount(self) -> Mount | None:
        """The mount of the webhook's certificate, if the chart's own can stand for it."""
        mount = self.serving.mount if self.serving and self.serving.secret else None
        mounts = [m for each in self.manager.containers for m in each.get("volumeMounts", [])]
        if mount and [m for m in mounts if m["name"] == mount.entry["name"]] == [mount.entry]:
            return mount
        return None

    def takes_chart_ca(self, member: Object) -> bool:
        """An APIService behind the webhook's Service and certificate, whoever provides that."""
        certificate = self.serving.certificate if self.serving else None
        injected = member.annotations.get(INJECT_CA, "").partition("/")[2]
        called = dig(member.spec, "service", "name") if member.kind == "APIService" else None
        is_ours = self.serving is not None and called == self.serving.service_name
        return is_ours and certificate is not None and injected == certificate.name

    def picks_only_the_manager(self, picker: Object) -> bool:
        return self.source.selected_by(picker) == [self.manager]


class Earlier(NamedTuple):
    """What an earlier run, or the user, has settled."""

    # DEPLOYMENT or DEPLOYMENT/CONTAINER.
    manager: str = ""
    # It is an error if the source has no such manager.
    insists: bool = False
    prefix: str = ""


def find(manifests: Manifests, chart: str, earlier: Earlier) -> Facts:
    listed = [objects.read(document) for document in manifests.others]
    deployments = [each for each in listed if each.is_a("apps", "Deployment")]
    name, _, container_name = earlier.manager.partition("/")
    candidates = [each for each in deployments if each.name == name]
    if earlier.insists and not candidates:
        names = ", ".join(each.name for each in deployments) or "none"
        raise Error(f"the source has no Deployment {name}; it has {names}", _PICK)
    manager = likeliest_manager(candidates or deployments, Source(listed, manifests.crds, ""))
    source = Source(listed, manifests.crds, manager.namespace or "default")
    has_container = any(each["name"] == container_name for each in manager.containers)
    container = manager_container(manager, container_name * (has_container or earlier.insists))
    keeps_prefix = earlier.prefix and any(e.name.startswith(f"{earlier.prefix}-") for e in listed)
    served = serving.find(source, manager, container)
    return Facts(
        source=source,
        manager=manager,
        container=container,
        account=source.get(Key("ServiceAccount", manager.account)),
        prefix=earlier.prefix if keeps_prefix else common_prefix(source, manager, chart),
        health_port=health_port(manager, container),
        metrics=metrics.find(source, manager, container, served.service if served else None),
        serving=served,
    )


def likeliest_manager(deployments: list[Object], source: Source) -> Object:
    if not deployments:
        raise Error(
            "the source has no Deployment, so it has no manager",
            "Follow the kustomization that has the operator in it, usually config/default.",
        )
    scores = {deployment: _likelihood(deployment, source) for deployment in deployments}
    best = [each for each, score in scores.items() if score == max(scores.values())]
    if len({(each.name, each.namespace) for each in best}) > 1:
        names = ", ".join(each.name for each in best)
        raise Error(f"cannot tell which Deployment is the manager: {names}", _PICK)
    return best[0]


def _likelihood(deployment: Object, source: Source) -> int:
    rules = source.rules_of(deployment)
    groups = {group for rule in rules for group in rule.get("apiGroups", [])}
    names = [flag.name for container in deployment.containers for flag in flags.of(container)]
    return sum(
        [
            2 * (deployment.labels.get("control-plane") == "controller-manager"),
            deployment.name.split("-")[-1] in ("manager", "controller", "operator", "master"),
            "coordination.k8s.io" in groups or any("leader-elect" in name for name in names),
            any(crd.group in groups for crd in source.crds.values()),
        ]
    )


def manager_container(manager: Object, name: str) -> Data:
    containers: dict[str, Data] = {each["name"]: each for each in manager.pod["containers"]}
    default = "kubectl.kubernetes.io/default-container"
    others = [each for each in containers if not metrics.is_proxy(containers[each])]
    guesses = [dig(manager.template, "metadata", "annotations", default), "manager"]
    guesses += [each for each in containers if len(containers) == 1 or others == [each]]
    for guess in [name] if name else guesses:
        if guess in containers:
            return containers[guess]
    names = ", ".join(containers)
    raise Error(f"cannot tell which container of {manager.name} is the manager: {names}", _PICK)


def common_prefix(source: Source, manager: Object, chart: str) -> str:
    """kustomize's namePrefix is not in its output, but most names share it."""
    words = manager.name.split("-")
    names = [f"{each.name.replace(':', '-')}-" for each in source.objects]
    counts = {
        prefix: sum(name.startswith(f"{prefix}-") for name in names)
        for prefix in ("-".join(words[:length]) for length in range(1, len(words) + 1))
        if re.fullmatch("[a-z][-a-z0-9]{0,62}", prefix)
    }
    most = max(counts.values(), default=0)
    common = [prefix for prefix, number in counts.items() if number and number >= 0.8 * most]
    expected = [each for each in common if each in (chart, source.home.removesuffix("-system"))]
    common = [prefix for prefix in common if prefix != manager.name or counts[prefix] > 4]
    return (expected or common or [""])[-1]


def health_port(manager: Object, container: Data) -> int | None:
    flagged = flags.port_in(flags.value(container, "health(-probe)?(-bind)?-addr(ess)?"))
    probed = (
        dig(container, probe, "httpGet", "port") for probe in ("livenessProbe", "readinessProbe")
    )
    return flagged or flags.pod_port(manager, next(filter(None, probed), None))
