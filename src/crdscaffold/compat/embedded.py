"""Recognises Kubernetes' own types inside a CRD, which change with its Go libraries."""

from crdscaffold.manifests.reader import Data

# Fields that no operator's own type is likely to have all of.
_SIGNATURES = {
    "PodSpec": "containers dnsPolicy hostIPC hostPID restartPolicy shareProcessNamespace",
    "Container": "image imagePullPolicy stdinOnce terminationMessagePath volumeDevices",
    "Volume": "awsElasticBlockStore configMap downwardAPI emptyDir flexVolume",
    "PersistentVolumeClaimSpec": "accessModes dataSource storageClassName volumeMode volumeName",
    "PersistentVolumeClaimStatus": "accessModes capacity conditions phase",
    "ServiceSpec": "clusterIP externalTrafficPolicy healthCheckNodePort sessionAffinityConfig",
    "Affinity": "nodeAffinity podAffinity podAntiAffinity",
    "PodSecurityContext": "fsGroup seLinuxOptions supplementalGroups sysctls windowsOptions",
    "SecurityContext": "allowPrivilegeEscalation procMount seLinuxOptions windowsOptions",
    "Probe": "exec failureThreshold httpGet initialDelaySeconds successThreshold tcpSocket",
    "TopologySpreadConstraint": "labelSelector maxSkew topologyKey whenUnsatisfiable",
    "EnvVarSource": "configMapKeyRef fieldRef resourceFieldRef secretKeyRef",
    "ResourceRequirements": "claims limits requests",
}
_FIELDS = {name: set(fields.split()) for name, fields in _SIGNATURES.items()}


def type_of(schema: Data) -> str | None:
    fields = (schema.get("properties") or {}).keys()
    return next((name for name, signature in _FIELDS.items() if fields >= signature), None)
