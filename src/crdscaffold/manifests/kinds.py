"""What is known about Kubernetes' own kinds of object."""

from crdscaffold.errors import Error
from crdscaffold.manifests.reader import Document

RBAC = "rbac.authorization.k8s.io"
CERT_MANAGER = "cert-manager.io"
MONITORING = "monitoring.coreos.com"
# Groups of other projects whose kinds the chart knows.
WELL_KNOWN = (CERT_MANAGER, MONITORING)
ROLES = ("ClusterRole", "Role")
BINDINGS = ("ClusterRoleBinding", "RoleBinding")
WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_POLICIES = (
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
)

# Every kind of the groups in which a misspelt one would drop out of a chart without a word.
_GROUPS = {
    RBAC: ROLES + BINDINGS,
    "admissionregistration.k8s.io": WEBHOOKS + _POLICIES,
    "apiextensions.k8s.io": ("CustomResourceDefinition",),
    "apps": ("ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"),
    "batch": ("CronJob", "Job"),
    "": (
        *("Binding", "ConfigMap", "Endpoints", "Event", "LimitRange", "Namespace", "Node"),
        *("PersistentVolume", "PersistentVolumeClaim", "Pod", "PodTemplate"),
        *("ReplicationController", "ResourceQuota", "Secret", "Service", "ServiceAccount"),
    ),
}

CLUSTER_WIDE = {
    *WEBHOOKS,
    *_POLICIES,
    *("APIService", "CSIDriver", "ClusterIssuer", "ClusterRole", "ClusterRoleBinding"),
    *("DeviceClass", "FlowSchema", "GatewayClass", "IngressClass", "Namespace", "PersistentVolume"),
    *("PriorityClass", "PriorityLevelConfiguration", "RuntimeClass", "SecurityContextConstraints"),
    *("StorageClass", "VolumeSnapshotClass"),
}

# Where a workload has its pod.
POD_TEMPLATES = {
    **dict.fromkeys(["Deployment", "DaemonSet", "StatefulSet", "Job"], ("spec", "template")),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
}

# Their controllers add 11 characters, and the result must fit in a label.
NAME_LIMITS = {"CronJob": 52, "StatefulSet": 52}


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def is_custom(group: str) -> bool:
    return "." in group and not group.endswith(".k8s.io")


def plural(kind: str) -> str:
    """The name of a kind in a role's rules."""
    word = kind.lower()
    if word.endswith("y") and not word.endswith("ay"):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith("s") else f"{word}s"


def require_real(document: Document) -> None:
    api_version, kind = document.data["apiVersion"], document.data["kind"]
    known = _GROUPS.get(group_of(api_version))
    if known is None and kind.isascii() and kind.isalnum() and kind[0].isupper():
        return
    if kind not in (known or ()):
        alike = [name for name in known or () if name.lower()[:5] == kind.lower()[:5]]
        raise Error(
            f"{document.where}: there is no kind {kind!r} in {api_version}",
            f"Correct it, perhaps to {' or '.join(alike)}." if alike else "Correct it.",
        )
