"""Small sources for the importer, as data."""

import copy
import json

import yaml
from kit import crd

from crdscaffold.importer import context, facts
from crdscaffold.importer.identity import Settled
from crdscaffold.manifests import reader, sources

HOME = "shop-system"
GROUP = "shop.example.com"
RBAC = "rbac.authorization.k8s.io/v1"
CERTS = "/tmp/k8s-webhook-server/serving-certs"


def thing(kind, name, api="v1", namespace=HOME, labels=None, annotations=None, **body):
    fields = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    metadata = {field: value for field, value in fields.items() if value}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **copy.deepcopy(body)}


def workload(name="shop-manager", kind="Deployment", sidecars=(), pod=None, **container):
    labels = {"app": name}
    containers = [{"name": "manager", "image": "example.com/shop/op:v1", **container}, *sidecars]
    spec = {"serviceAccountName": "shop-account", "containers": containers, **(pod or {})}
    template = {"metadata": {"labels": labels}, "spec": spec}
    if kind == "Job":
        return thing(kind, name, "batch/v1", spec={"template": template})
    if kind == "CronJob":
        job = {"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}
        return thing(kind, name, "batch/v1", spec=job)
    return thing(
        kind, name, "apps/v1", spec={"selector": {"matchLabels": labels}, "template": template}
    )


def service(name, /, port, app="shop-manager", **entry):
    spec = {"selector": {"app": app}, "ports": [{"port": port, **entry}]}
    return thing("Service", name, labels={"service": name}, spec=spec)


def granted(name, *rules, kind="ClusterRole", accounts=("shop-account",), namespace=HOME):
    place = namespace if kind == "Role" else None
    subjects = [{"kind": "ServiceAccount", "name": each, "namespace": HOME} for each in accounts]
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name}
    return [
        thing(kind, name, RBAC, place, rules=list(rules)),
        thing(
            f"{kind}Binding", f"{name}-binding", RBAC, place, roleRef=reference, subjects=subjects
        ),
    ]


def rule(group, resource, *verbs, **more):
    return {"apiGroups": [group], "resources": [resource], "verbs": list(verbs or ["get"]), **more}


def hooks(called="shop-hooks", name="shop-validation", annotations=None, namespace=HOME, **hook):
    entry = {
        "name": f"widgets.{GROUP}",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"name": called, "namespace": namespace, "path": "/check"}},
        "rules": [
            {
                "apiGroups": [GROUP],
                "apiVersions": ["*"],
                "resources": ["widgets"],
                "operations": ["CREATE"],
            }
        ],
        **hook,
    }
    api = "admissionregistration.k8s.io/v1"
    return thing(
        "ValidatingWebhookConfiguration", name, api, None, annotations=annotations, webhooks=[entry]
    )


def certificate(name="shop-serving", host="shop-hooks", secret="serving-tls", issuer="shop-issuer"):
    spec = {"secretName": secret, "dnsNames": [f"{host}.{HOME}.svc"]}
    spec["issuerRef"] = {"kind": "Issuer", "name": issuer}
    return thing("Certificate", name, "cert-manager.io/v1", spec=spec)


def monitor(watched, **endpoint):
    spec = {"selector": {"matchLabels": {"service": watched}}, "endpoints": [endpoint]}
    return thing("ServiceMonitor", "shop-monitor", "monitoring.coreos.com/v1", spec=spec)


def mounting(secret="serving-tls", path=CERTS, **fields):
    """The arguments that make a workload mount a Secret."""
    return {
        "volumeMounts": [{"name": "tls", "mountPath": path}],
        "pod": {"volumes": [{"name": "tls", "secret": {"secretName": secret, **fields}}]},
    }


ACCOUNT = thing("ServiceAccount", "shop-account")
ISSUER = thing("Issuer", "shop-issuer", "cert-manager.io/v1", spec={"selfSigned": {}})
INJECTED = {"cert-manager.io/inject-ca-from": f"{HOME}/shop-serving"}
WEBHOOK = [
    service("shop-hooks", 443, targetPort=9443),
    hooks(annotations=INJECTED),
    certificate(),
    ISSUER,
]


def stream(*objects):
    return yaml.safe_dump_all(json.loads(json.dumps([crd(GROUP), ACCOUNT, *objects])))


def facts_of(*objects, chart="shop", earlier=None):
    manifests = sources.of_texts([reader.Text("source", stream(*objects))])
    return facts.find(manifests, chart, earlier or facts.Earlier())


def context_of(*objects):
    return context.of(facts_of(*objects), "shop", Settled(False, "", None, []))


def follow(repo, *objects, code=0):
    """Makes them the repository's config/default, and brings its chart up to that."""
    repo.write("config/default/objects.yaml", stream(*objects))
    repo.write("config/default/kustomization.yaml", {"resources": ["objects.yaml"]})
    done = repo.cs(*(["chart"] if repo.chart.exists() else ["new", "."]), code=code)
    assert code or "Proof" not in done.stdout or "with 0 differences" in done.stdout, done.stdout
    return done
