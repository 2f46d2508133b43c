"""Which of the source's objects the chart's own templates can give."""

from typing import NamedTuple

from crdscaffold.importer import metrics
from crdscaffold.importer.facts import Facts
from crdscaffold.importer.objects import POD_SELECTORS, Key, Object
from crdscaffold.manifests import kinds
from crdscaffold.manifests.reader import Data, dig

TOKEN_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/token"
# The fields of a ServiceMonitor's endpoint that are values, and what they are when left out.
ENDPOINT_VALUES: Data = {
    "interval": "",
    "tlsConfig": {},
    "authorization": {},
    "relabelings": [],
    "metricRelabelings": [],
}


class Part(NamedTuple):
    """One of the chart's own objects."""

    kind: str
    # What its name ends in, unless the source says otherwise.
    suffix: str
    file: str


PARTS = {
    "deployment": Part("Deployment", "controller-manager", "deployment.yaml"),
    "serviceAccount": Part("ServiceAccount", "controller-manager", "serviceaccount.yaml"),
    "metricsService": Part("Service", "metrics", "metrics-service.yaml"),
    "webhookService": Part("Service", "webhook-service", "webhook-service.yaml"),
    "certificate": Part("Certificate", "serving-cert", "webhook-certificate.yaml"),
    "issuer": Part("Issuer", "webhook-issuer", "webhook-issuer.yaml"),
    "networkPolicy": Part("NetworkPolicy", "controller-manager", "networkpolicy.yaml"),
    "podDisruptionBudget": Part(
        "PodDisruptionBudget", "controller-manager", "poddisruptionbudget.yaml"
    ),
    "serviceMonitor": Part("ServiceMonitor", "metrics", "servicemonitor.yaml"),
}


class Fits(NamedTuple):
    # By part: the object that fills its template.
    filled: dict[str, Object]
    # The parts for which the source has objects, but none that fits.
    replaced: list[str]
    # The objects that need templates of their own.
    carried: list[Object]


def find(facts: Facts) -> Fits:
    candidates = _candidates(facts)
    filled = {}
    for part, objects in candidates.items():
        if fitting := [each for each in objects if _fits(facts, each)]:
            filled[part] = fitting[0]
    replaced = [part for part, objects in candidates.items() if objects and part not in filled]
    if "certificate" in filled and "issuer" not in candidates:
        replaced.append("issuer")  # The certificate has one that the source does not create.
    as_data = facts.serving.configurations if facts.serving else []
    return Fits(
        filled,
        replaced,
        [
            each
            for each in facts.source.objects
            if not (each.group == kinds.RBAC or each.has_secret_data)
            and each not in (*filled.values(), *as_data)
        ],
    )


def _candidates(facts: Facts) -> dict[str, list[Object]]:
    source, serving = facts.source, facts.serving
    certificate = serving.certificate if serving else None
    single = {
        "deployment": facts.manager,
        "serviceAccount": facts.account,
        "metricsService": facts.metrics.service,
        "webhookService": serving.service if serving else None,
        "certificate": certificate,
        "issuer": certificate and source.get(issuer_key(certificate)),
    }
    candidates = {part: [each] for part, each in single.items() if each}
    return candidates | {
        "networkPolicy": source.of_kind("networking.k8s.io", "NetworkPolicy"),
        "podDisruptionBudget": source.of_kind("policy", "PodDisruptionBudget"),
        "serviceMonitor": source.of_kind(kinds.MONITORING, "ServiceMonitor"),
    }


def issuer_key(certificate: Object) -> Key:
    reference = certificate.spec["issuerRef"]
    return Key(str(reference.get("kind", "Issuer")), reference["name"])


def _fits(facts: Facts, member: Object) -> bool:
    if member.kind in ("Deployment", "ServiceAccount", "Certificate"):
        return True
    if member.finalizers or not facts.source.is_home(member):
        return False
    if member.kind == "Issuer":
        return member.spec == {"selfSigned": {}}
    if member.kind == "ServiceMonitor":
        return _monitor_fits(facts, member)
    if member.kind != "Service":
        selector = member.spec.get(POD_SELECTORS[member.kind], {})
        is_within = member.pod_selector.items() <= facts.manager.pod_selector.items()
        if "matchExpressions" in selector or not is_within:
            return False
    return facts.picks_only_the_manager(member)


def _monitor_fits(facts: Facts, monitor: Object) -> bool:
    service, endpoints = facts.metrics.service, monitor.spec.get("endpoints", [])
    if service is None or facts.source.monitored_by(monitor) != [service] or len(endpoints) != 1:
        return False
    endpoint = {"path": "/metrics", **endpoints[0]}
    given: Data = {"path": "/metrics"}
    if facts.metrics.is_secure:
        given["scheme"] = "https"
        given |= {} if "authorization" in endpoint else {"bearerTokenFile": TOKEN_FILE}
    elif "tlsConfig" in endpoint:
        return False
    rest = {k: v for k, v in endpoint.items() if k not in ("port", "targetPort", *ENDPOINT_VALUES)}
    return (
        rest == given
        and not dig(monitor.spec, "selector", "matchExpressions")
        and endpoint.get("port") == facts.metrics.service_port.get("name")
        and metrics.scraped_port(endpoint, service, facts.manager) == facts.metrics.port
    )
