"""How a source serves its webhooks: the Service, the port, and who provides the certificate."""

from collections import Counter
from typing import Literal, NamedTuple

from crdscaffold.importer import flags
from crdscaffold.importer.objects import Key, Object, Source
from crdscaffold.manifests import kinds
from crdscaffold.manifests.metadata import INJECT_CA
from crdscaffold.manifests.reader import Data, dig

CERT_DIR = "/tmp/k8s-webhook-server/serving-certs"
ADMISSION = "admissionregistration.k8s.io"

Provider = Literal["certManager", "existingSecret", "selfManaged", "generated"]

_PROVIDERS = {
    "certManager": "cert-manager issues the certificate",
    "existingSecret": "the certificate is in a Secret that you create",
    "selfManaged": "the chart leaves the certificate and its CA to the source's own programs",
    "generated": "nothing in the source provides a certificate, so the chart generates one",
}
_INJECTORS = (INJECT_CA, f"{INJECT_CA}-secret", "service.beta.openshift.io/inject-cabundle")


class Mount(NamedTuple):
    entry: Data
    volume: Data

    @property
    def secret(self) -> str:
        return str(self.volume["secret"].get("secretName"))


class Serving(NamedTuple):
    service_name: str
    # None: the source only calls it, so the chart adds its own.
    service: Object | None
    # Those with a webhook that calls that Service.
    configurations: list[Object]
    # The pod's port.
    port: int
    is_by_manager: bool
    provider: Provider
    certificate: Object | None
    # How the manager gets the certificate's Secret.
    mount: Mount | None
    cert_dir: str

    @property
    def guess(self) -> str:
        return f"the webhooks call the Service {self.service_name}; {_PROVIDERS[self.provider]}"

    @property
    def secret(self) -> str | None:
        if self.certificate:
            return str(self.certificate.spec["secretName"])
        return self.mount.secret if self.mount and self.provider != "selfManaged" else None

    def can_mount(self, container: Data) -> bool:
        """The chart could give the manager a certificate, as it has nothing in that folder."""
        paths = [mount["mountPath"].rstrip("/") for mount in container.get("volumeMounts", [])]
        return self.is_by_manager and self.cert_dir.rstrip("/") not in paths

    def is_called_by(self, hook: Data, source: Source) -> bool:
        return _local_service(hook, source).get("name") == self.service_name


def find(source: Source, manager: Object, container: Data) -> Serving | None:
    called = _called_service(source, manager)
    if called is None:
        return None
    name = called["name"]
    service = source.get(Key("Service", name))
    configurations = [
        each
        for each in source.of_kind(ADMISSION, *kinds.WEBHOOKS)
        if any(_local_service(hook, source).get("name") == name for hook in hooks_of(each))
    ]
    marks = [each.annotations for each in configurations]
    marks += [crd.annotations for crd in source.crds.values() if crd.service]
    certificate = _certificate(source, name, marks)
    cert_dir = flags.value(container, "(webhook-)?certs?-(dir|path)") or CERT_DIR
    mount = _mount(manager, container, certificate, cert_dir)
    entries = service.spec.get("ports", []) if service else []
    entry = next((each for each in entries if each["port"] == called.get("port", 443)), None)
    is_by_manager = service is None or manager in source.selected_by(service)
    provider = _provider(source, mount, marks) if is_by_manager else "selfManaged"
    return Serving(
        service_name=name,
        service=service,
        configurations=configurations,
        port=(entry and flags.target_of(entry, manager)) or 9443,
        is_by_manager=is_by_manager,
        provider="certManager" if certificate else provider,
        certificate=certificate,
        mount=mount,
        cert_dir=mount.entry["mountPath"] if mount else cert_dir,
    )


def hooks_of(configuration: Object) -> list[Data]:
    hooks: list[Data] = configuration.body.get("webhooks", [])
    return hooks


def _local_service(hook: Data, source: Source) -> Data:
    """The Service that a webhook calls, if it is where the operator runs."""
    service: Data = hook["clientConfig"].get("service", {})
    return service if service.get("namespace") in (None, "system", source.home) else {}


def _called_service(source: Source, manager: Object) -> Data | None:
    """Conversion has to use the chart's Service. Else it is the manager's, or the busiest."""
    for crd in source.crds.values():
        if crd.service:
            return {"name": "webhook-service", **crd.service}
    configurations = source.of_kind(ADMISSION, *kinds.WEBHOOKS)
    calls = [_local_service(hook, source) for each in configurations for hook in hooks_of(each)]
    counts = Counter(call["name"] for call in calls if "name" in call)

    def rank(call: Data) -> tuple[bool, bool, int]:
        service = source.get(Key("Service", call["name"]))
        is_managers = service is not None and manager in source.selected_by(service)
        return is_managers, service is not None, counts[call["name"]]

    return max((call for call in calls if "name" in call), key=rank, default=None)


def _certificate(source: Source, service: str, marks: list[dict[str, str]]) -> Object | None:
    """The one for the Service's host, and failing that, the one that the CA is injected from."""
    candidates = list(filter(source.is_home, source.of_kind(kinds.CERT_MANAGER, "Certificate")))
    injected = {mark[INJECT_CA].partition("/")[2] for mark in marks if INJECT_CA in mark}
    host = f"{service}.{source.home}.svc"
    serving = [each for each in candidates if host in each.spec.get("dnsNames", [])]
    named = [each for each in candidates if {each.name} == injected and not each.spec.get("isCA")]
    return next(iter([each for each in serving if each in named] or serving or named), None)


def _mount(
    manager: Object, container: Data, certificate: Object | None, cert_dir: str
) -> Mount | None:
    volumes = {each["name"]: each for each in manager.pod.get("volumes", []) if "secret" in each}
    for entry in container.get("volumeMounts", []):
        if entry["name"] not in volumes:
            continue
        mount = Mount(entry, volumes[entry["name"]])
        if certificate and mount.secret == certificate.spec["secretName"]:
            return mount
        if not certificate and entry["mountPath"].rstrip("/") == cert_dir.rstrip("/"):
            return mount
    return None


def _provider(source: Source, mount: Mount | None, marks: list[dict[str, str]]) -> Provider:
    if secret := mount and source.get(Key("Secret", mount.secret)):
        return "existingSecret" if secret.has_secret_data else "selfManaged"
    if any(injector in mark for mark in marks for injector in _INJECTORS):
        return "selfManaged"
    # A pod that needs the Secret in order to start cannot be what fills it.
    waits = mount is not None and not dig(mount.volume, "secret", "optional")
    injectors = [each for each in source.workloads if _may_inject_a_ca(source.rules_of(each))]
    if injectors and (not waits or any(each.kind == "Job" for each in injectors)):
        return "selfManaged"
    return "generated"


def _may_inject_a_ca(rules: list[Data]) -> bool:
    targets = {"*", "customresourcedefinitions", *map(kinds.plural, kinds.WEBHOOKS)}
    return any(
        {"*", ADMISSION, "apiextensions.k8s.io"} & set(rule.get("apiGroups", []))
        and targets & set(rule.get("resources", []))
        and {"*", "update", "patch"} & set(rule["verbs"])
        for rule in rules
    )
