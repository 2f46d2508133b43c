{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
A hook Job that runs kubectl, with an account of its own.

  call                         the entry point's arguments
  suffix                       what its names end in
  values                       its image, resources, security contexts and scheduling
  annotations, jobAnnotations  for all of its objects, and more for the Job alone
  rules, clusterRules          its rights in the namespace, and in the cluster
  sources                      optional: the sources of a projected volume at /input
  steps                        containers, each with a name and args, which run one after another
*/}}
{{- define "guestbook.internal.kubectlJob" -}}
{{- $root := .call.root }}
{{- $values := default dict .values }}
{{- $namespace := include "guestbook.internal.namespace" $root }}
{{- $name := include "guestbook.library.name" (dict "prefix" (include "guestbook.internal.name" (dict "call" .call "suffix" .suffix))) }}
{{- $header := dict "call" .call "name" $name "namespace" $namespace "annotations" .annotations }}
---
{{ include "guestbook.internal.header" (merge (dict "apiVersion" "v1" "kind" "ServiceAccount") $header) }}
{{- range $kind, $rules := dict "Role" .rules "ClusterRole" .clusterRules }}
{{- if $rules }}
{{- $role := merge (dict "apiVersion" "rbac.authorization.k8s.io/v1" "kind" $kind) $header }}
{{- if eq $kind "ClusterRole" }}
{{- $role = set (omit $role "namespace") "name" (include "guestbook.internal.name" (dict "call" $.call "suffix" $.suffix "clusterWide" true)) }}
{{- end }}
---
{{ include "guestbook.internal.header" $role }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
{{ include "guestbook.internal.header" (merge (dict "kind" (print $kind "Binding")) $role) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $role.name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ quote $namespace }}
{{- end }}
{{- end }}
---
{{ include "guestbook.internal.header" (merge (dict "apiVersion" "batch/v1" "kind" "Job" "annotations" (merge dict (default dict .jobAnnotations) .annotations)) $header) }}
spec:
  activeDeadlineSeconds: {{ default 240 $values.activeDeadlineSeconds | int }}
  backoffLimit: 5
  template:
    metadata:
      labels:
        {{- /* Under a name of its own, so that no Service of the manager picks this pod. */}}
        {{- set (default "" .call.labels | fromYaml) "app.kubernetes.io/name" $name | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- with include "guestbook.library.pullSecrets" (dict "root" $root "secrets" .call.pullSecrets) }}
      imagePullSecrets:
        {{- . | nindent 8 }}
      {{- end }}
      securityContext:
        {{- $restricted := dict "runAsNonRoot" true "runAsUser" 65532 "seccompProfile" (dict "type" "RuntimeDefault") }}
        {{- include "guestbook.library.jobSecurityContext" (dict "root" $root "context" (default $restricted $values.podSecurityContext)) | nindent 8 }}
      {{- range $field, $steps := dict "initContainers" (initial .steps) "containers" (list (last .steps)) }}
      {{- with $steps }}
      {{ $field }}:
        {{- range . }}
        {{- include "guestbook.internal.kubectlContainer" (dict "root" $root "values" $values "step" .) | nindent 8 }}
        {{- end }}
      {{- end }}
      {{- end }}
      volumes:
        - name: input
          projected:
            sources:
              {{- toYaml (default list .sources) | nindent 14 }}
      {{- range $field, $value := pick $values "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
{{- end }}

{{- define "guestbook.internal.kubectlContainer" -}}
{{- $kubectl := dict "repository" "registry.k8s.io/kubectl" "tag" "v1.34.3" }}
{{- $restricted := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) -}}
- image: {{ include "guestbook.library.image" (dict "root" .root "image" .values.image "like" $kubectl) | quote }}
  imagePullPolicy: {{ default "IfNotPresent" (.values.image).pullPolicy }}
  command: [kubectl]
  {{- toYaml .step | nindent 2 }}
  {{- with .values.resources }}
  resources:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  securityContext:
    {{- include "guestbook.library.jobSecurityContext" (dict "root" .root "context" (default $restricted .values.securityContext)) | nindent 4 }}
  volumeMounts:
    - name: input
      mountPath: /input
      readOnly: true
{{- end }}
