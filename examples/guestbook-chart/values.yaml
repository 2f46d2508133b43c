# `make chart` turns this file into values.schema.json and the README's table.
# Values marked "templated" pass through Helm's tpl; all others stay text.

global:
  # -- A registry that replaces the host of every image, such as your mirror.
  imageRegistry: ""  # @schema type:[string, null]
  # -- Pull secrets for every pod, as names or as `name:` entries.
  imagePullSecrets: []  # @schema type:[array, null]

# -- (int) Number of manager pods. One leads and the others stand by. With null, an autoscaler decides.
replicaCount: 1  # @schema type:[integer, null]; minimum:0

image:  # @schema additionalProperties:false
  # -- The manager's image.
  repository: "registry.example.com/guestbook"
  # -- Its tag. Empty means the chart's appVersion.
  tag: ""
  # -- Its digest (`sha256:...`), which pins the image whatever the tag says.
  digest: ""  # @schema type:string; pattern:^([a-z0-9]+:[0-9a-f]{32,})?$
  # -- When to pull it. Empty leaves that to Kubernetes.
  pullPolicy: ""  # @schema type:string; enum:["", Always, IfNotPresent, Never]

# -- Secrets for pulling images, as a list of `name:` entries. Templated.
imagePullSecrets: []

# -- Replaces the chart's name in object names and labels.
nameOverride: ""  # @schema type:string

# -- Replaces the prefix of every object's name.
fullnameOverride: ""  # @schema type:string

# -- Puts the objects in this namespace, not in the release's.
namespaceOverride: ""  # @schema type:string

# -- Labels for every object but the CRDs.
commonLabels: {}  # @schema additionalProperties:{type: string}

# -- Annotations for every object but the CRDs.
commonAnnotations: {}  # @schema additionalProperties:{type: string}

# -- Limits the manager's rights and the webhooks to these namespaces. Sets `WATCH_NAMESPACE`, which the manager must honour.
watchNamespaces: []  # @schema item:string; itemPattern:^[a-z0-9]([-a-z0-9]*[a-z0-9])?$

crds:  # @schema additionalProperties:false
  # -- Compare the CRDs with the cluster's and refuse what would harm them. Needs the right to read CRDs.
  guard: true
  # All but `enabled` also goes for the chart's other hook Jobs.
  upgradeJob:  # @schema additionalProperties:false
    # -- Apply the CRDs from a hook Job on install and upgrade. Helm itself never upgrades `crds/`.
    enabled: false
    image:  # @schema additionalProperties:false
      # -- An image with kubectl on its PATH.
      repository: registry.k8s.io/kubectl
      # -- Its tag.
      tag: v1.34.3
      # -- Its digest.
      digest: ""
      # -- When to pull it.
      pullPolicy: IfNotPresent  # @schema enum:[Always, IfNotPresent, Never]
    # -- Seconds until the Job gives up.
    activeDeadlineSeconds: 240
    # -- The Job's requests and limits.
    resources:
      requests:
        cpu: 50m
        memory: 64Mi
      limits:
        memory: 512Mi
    # -- The security context of the Job's pod. On OpenShift, user and group ids are left out.
    podSecurityContext:
      runAsNonRoot: true
      runAsUser: 65532
      seccompProfile:
        type: RuntimeDefault
    # -- The security context of its container.
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop:
          - ALL
    # -- The Job's node selector.
    nodeSelector: {}
    # -- The Job's tolerations.
    tolerations: []
    # -- The Job's affinity.
    affinity: {}
    # -- Annotations for the Job's pod, such as one that turns off a mesh's sidecar.
    podAnnotations: {}

# -- The manager's command. Empty means the image's entrypoint. Templated.
command:
  - /manager

# -- The manager's arguments. Templated; one that renders as nothing is left out.
args:
  - --leader-elect
  - --health-probe-bind-address=:{{ .Values.healthPort }}
  - '--metrics-bind-address={{ ternary (print ":" .Values.metrics.port) "0" .Values.metrics.enabled }}'

# -- More arguments, after those above.
extraArgs: []

# -- The manager's environment. Templated.
env: []

# -- More variables, in the same form. One replaces an entry of `env` that has its name.
extraEnv: []

# -- Variables as a map, delivered through a ConfigMap. Templated. Pods roll when it changes.
envVars: {}  # @schema additionalProperties:{type: [string, number, boolean, "null"]}

# -- More ConfigMaps and Secrets to take variables from. Templated.
envFrom: []

# -- The port of the manager's health endpoints.
healthPort: 8081  # @schema minimum:1; maximum:65535

# -- The manager's ports. Templated.
ports: []

# -- The manager's liveness probe. Templated.
livenessProbe:
  httpGet:
    path: /healthz
    port: '{{ .Values.healthPort }}'

# -- The manager's readiness probe. Templated.
readinessProbe:
  httpGet:
    path: /readyz
    port: '{{ .Values.healthPort }}'

# -- The manager's startup probe. Templated.
startupProbe: {}

# -- The manager's requests and limits.
resources:
  requests:
    cpu: 10m
    memory: 64Mi
  limits:
    memory: 128Mi

# -- The pod's security context.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault

# -- The manager's security context.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop:
      - ALL

# -- The pod's volumes. Templated.
volumes: []

# -- More volumes.
extraVolumes: []

# -- The manager's volume mounts.
volumeMounts: []

# -- More volume mounts.
extraVolumeMounts: []

# -- Containers that run before the manager. Templated.
initContainers: []

# -- Containers that run beside the manager. Templated.
sidecars: []

# -- Labels for the pod.
podLabels: {}  # @schema additionalProperties:{type: string}

# -- Annotations for the pod.
podAnnotations: {}  # @schema additionalProperties:{type: string}

# -- Annotations for the Deployment.
deploymentAnnotations: {}  # @schema additionalProperties:{type: string}

# -- Labels that a node must have.
nodeSelector: {}

# -- Taints that the pod tolerates.
tolerations: []

# -- The pod's affinity. Templated.
affinity: {}

# -- How pods spread over the cluster. Templated.
topologySpreadConstraints: []

# -- The pod's priority class. Templated.
priorityClassName: ""  # @schema type:string

# -- (int) Seconds that the manager gets to shut down. With null, Kubernetes decides.
terminationGracePeriodSeconds: 10  # @schema type:[integer, null]; minimum:0

# -- Other fields of the Deployment's spec, such as `strategy`.
extraDeploymentSpec: {}

# -- Other fields of the pod's spec, such as `hostNetwork`. Templated.
extraPodSpec: {}

# -- Other fields of the manager's container, such as `lifecycle`. Templated.
extraContainerSpec: {}

serviceAccount:
  # -- Create the manager's ServiceAccount.
  create: true
  # -- Its name. Empty means one made from the release's. Needed if `create` is false.
  name: ""  # @schema type:string
  # -- Its annotations, such as a cloud identity.
  annotations: {}  # @schema additionalProperties:{type: string}

rbac:  # @schema additionalProperties:false
  # -- Create roles and bindings.
  create: true
  # -- Grant rights in the release's namespace only, and create no ClusterRole. Sets `WATCH_NAMESPACE`, which the manager must honour.
  namespaced: false
  # -- Rules that the manager gets besides the synced ones.
  extraRules: []
  # -- Add the CRDs to Kubernetes' own view, edit and admin roles.
  aggregateRoles: false

metrics:
  # -- Serve metrics and create their Service.
  enabled: true
  # -- The port that the manager serves them on.
  port: 8443  # @schema minimum:1; maximum:65535
  # -- Whether the manager serves them over HTTPS, as kubebuilder's do from 4.1 on. This describes the manager and sets no flag.
  secure: true
  # -- Annotations for the metrics Service.
  serviceAnnotations: {}  # @schema additionalProperties:{type: string}

serviceMonitor:
  # -- Create a ServiceMonitor for the Prometheus Operator.
  enabled: false
  # -- Labels that your Prometheus selects monitors by.
  labels: {}  # @schema additionalProperties:{type: string}
  # -- Time between scrapes.
  interval: 30s
  # -- How Prometheus checks the server. By default the manager signs its own certificate. Templated.
  tlsConfig:
    insecureSkipVerify: true
  # -- The credentials that Prometheus presents, in place of its own token. Templated.
  authorization: {}
  # -- Relabelings for the target, before a scrape.
  relabelings: []
  # -- Relabelings for the samples, after it.
  metricRelabelings: []

networkPolicy:
  # -- Admit traffic only to the ports of the chart's Services.
  enabled: false
  # -- Peers that may read metrics. Empty means any.
  metricsFrom: []

podDisruptionBudget:
  # -- Create a PodDisruptionBudget.
  enabled: false
  # -- Pods that may be down at once, as a number or a percentage.
  maxUnavailable: 1
  # -- (int) Pods that must stay up, as a number or a percentage. Wins over `maxUnavailable`.
  minAvailable: null

webhook:  # @schema additionalProperties:false
  # -- Serve webhooks. With false, the manager gets `ENABLE_WEBHOOKS=false` and no certificate.
  enabled: true
  # -- The port that the manager listens on. The Service follows it, and so does any flag in `args` that names this value.
  port: 9443  # @schema minimum:1; maximum:65535
  # -- Where the manager reads its certificate. Empty mounts none.
  certDir: /tmp/k8s-webhook-server/serving-certs
  # -- Your own TLS Secret. With this empty and `certManager.enabled` false, the chart generates a certificate.
  existingSecret: ""  # @schema type:string
  # -- The CA of that Secret, as PEM or base64. Empty means its `ca.crt`, which only a live install can read.
  caBundle: ""  # @schema type:string
  # -- The manager makes its own certificate and injects its own CA, so the chart does neither.
  selfManaged: false
  # -- Limits every webhook to these namespaces. `rbac.namespaced` limits them to the release's.
  namespaceSelector: {}
  # -- Replaces every webhook's object selector. Empty keeps their own.
  objectSelector: {}
  # -- Replaces every webhook's failure policy: Fail or Ignore. Empty keeps their own.
  failurePolicy: ""  # @schema enum:["", Fail, Ignore, null]
  # -- (int) Replaces every webhook's timeout. With null they keep their own.
  timeoutSeconds: null  # @schema type:[integer, null]; minimum:1; maximum:30
  # -- Annotations for the webhook configurations.
  annotations: {}  # @schema additionalProperties:{type: string}
  # -- Annotations for the webhook Service.
  serviceAnnotations: {}  # @schema additionalProperties:{type: string}

certManager:  # @schema additionalProperties:false
  # -- Have cert-manager issue the webhook's certificate and inject its CA.
  enabled: true
  # -- Where the cluster has no cert-manager, generate the certificate instead of failing.
  fallback: true
  # -- An Issuer or ClusterIssuer of yours, as `kind` and `name`. Empty means a self-signed one.
  issuerRef: {}

# -- More objects for the release, as mappings or as strings. Templated.
extraObjects: []
