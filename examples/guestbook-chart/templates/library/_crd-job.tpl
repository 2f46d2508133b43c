{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/* The annotations of a hook that runs before the release is applied. A rollback runs none. */}}
{{- define "guestbook.internal.earlyHook" -}}
helm.sh/hook: pre-install,pre-upgrade
helm.sh/hook-weight: "-10"
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{/* The hook Job that applies the CRDs of the "plan". "call" holds the arguments of library.crds. */}}
{{- define "guestbook.internal.crdJob" -}}
{{- $hook := include "guestbook.internal.earlyHook" . | fromYaml }}
{{- $apply := list "apply" "--server-side" "--force-conflicts" "--validate=false" }}
{{- $names := list }}
{{- $sources := list }}
{{- $steps := list }}
{{- $services := list }}
{{- range .plan.write }}
{{- $manifest := dict "plan" $.plan "crd" . }}
{{- if $.plan.isOnline }}
{{- /* With Helm's marks, a later move to the subchart needs no --take-ownership. */}}
{{- $marks := dict "meta.helm.sh/release-name" $.call.root.Release.Name "meta.helm.sh/release-namespace" $.call.root.Release.Namespace }}
{{- $owner := pick (dig "metadata" "annotations" dict (default dict .live)) "meta.helm.sh/release-name" "meta.helm.sh/release-namespace" }}
{{- $_ := set (set $manifest "annotations" (default $marks $owner)) "labels" (dict "app.kubernetes.io/managed-by" "Helm") }}
{{- end }}
{{- if and (not .conversion) (not .isHeld) (dig "live" "spec" "conversion" "webhook" nil .) }}
{{- /* An apply cannot remove what others have set too, such as an injected CA. A patch can. */}}
{{- $_ := set $manifest "conversion" `{"strategy":"None","webhook":null}` }}
{{- $steps = append $steps (dict "name" (printf "drop-conversion-%d" (len $steps)) "args" (list "patch" "crd" .name "--type=merge" "--field-manager=crdscaffold-job" (printf "--patch-file=/input/%s.yaml" .name))) }}
{{- end }}
{{- $text := include "guestbook.internal.crdManifest" $manifest }}
{{- if gt (len $text) 1048000 }}
{{- fail (printf "The CRD %s is too large for a ConfigMap, so the Job cannot apply it. Use `crdscaffold apply` instead." .name) }}
{{- end }}
{{- /* Each CRD has a ConfigMap of its own, as one holds 1 MiB. */}}
{{- $configMap := include "guestbook.internal.name" (dict "call" $.call "suffix" (printf "crd-%s" (sha256sum .name | trunc 10))) }}
{{- $names = append $names .name }}
{{- $sources = append $sources (dict "configMap" (dict "name" $configMap)) }}
---
{{ include "guestbook.internal.header" (dict "call" $.call "apiVersion" "v1" "kind" "ConfigMap" "name" $configMap "namespace" (include "guestbook.internal.namespace" $.call.root) "annotations" $hook) }}
data:
  {{ .name }}.yaml: {{ toJson $text }}
  {{- if dig "conversion" "webhook" "clientConfig" "service" nil . }}
  {{- $services = append $services (printf "--filename=/input/%s.service" .name) }}
  {{- $spec := dict "conversion" (dict "webhook" (dict "clientConfig" (dict "service" $.plan.conversion.service))) }}
  {{ .name }}.service: {{ dict "apiVersion" "apiextensions.k8s.io/v1" "kind" "CustomResourceDefinition" "metadata" (dict "name" .name) "spec" $spec | toJson | quote }}
  {{- end }}
{{- end }}

{{- /* As Helm, so that Helm 4 can take over without a conflict. */}}
{{- $steps = append $steps (dict "name" "kubectl" "args" (concat $apply (list "--field-manager=helm" "--filename=/input"))) }}
{{- with $services }}
{{- /* The Service also as the Job, so that Helm 4 cannot put the plain file's back when it installs crds/. */}}
{{- $steps = append $steps (dict "name" "keep-service" "args" (concat $apply (list "--field-manager=crdscaffold-job") .)) }}
{{- end }}
{{- if $names }}
{{- include "guestbook.internal.crdHook" (dict "call" .call "plan" .plan "names" $names "sources" $sources "steps" $steps) }}
{{- end }}
{{- end }}

{{/*
A hook Job for an upgrade that drops a conversion webhook whose CA an injector wrote. Helm 4 cannot
remove a field that is not its own, and the API server refuses a CA with no webhook.
*/}}
{{- define "guestbook.internal.injectedCaJob" -}}
{{- $patch := `{"metadata":{"annotations":{"cert-manager.io/inject-ca-from":null}},"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":null}}}}}` }}
{{- $names := list }}
{{- $steps := list }}
{{- range and .plan.live .plan.write | default list }}
{{- if and (not .conversion) (not .isHeld) (dig "live" "spec" "conversion" "webhook" nil .) }}
{{- $isApplied := false }}
{{- $isInjected := false }}
{{- range .live.metadata.managedFields }}
{{- if and (hasPrefix "helm" (toString .manager)) (eq .operation "Apply") }}
{{- $isApplied = true }}
{{- else if hasKey (dig "fieldsV1" "f:spec" "f:conversion" "f:webhook" "f:clientConfig" dict .) "f:caBundle" }}
{{- $isInjected = true }}
{{- end }}
{{- end }}
{{- if and $isApplied $isInjected }}
{{- $names = append $names .name }}
{{- $steps = append $steps (dict "name" (printf "remove-ca-%d" (len $steps)) "args" (list "patch" "crd" .name "--type=merge" "--patch" $patch)) }}
{{- end }}
{{- end }}
{{- end }}
{{- if $names }}
{{- include "guestbook.internal.crdHook" (dict "call" .call "plan" .plan "names" $names "steps" $steps) }}
{{- end }}
{{- end }}

{{/* A Job of "steps" that may touch only the CRDs with those "names". */}}
{{- define "guestbook.internal.crdHook" -}}
{{- include "guestbook.internal.kubectlJob" (dict
  "call" .call
  "suffix" "crd-upgrade"
  "values" .plan.values.upgradeJob
  "annotations" (include "guestbook.internal.earlyHook" . | fromYaml)
  "jobAnnotations" (dict "helm.sh/hook-weight" "-5")
  "clusterRules" (list (dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "verbs" (list "get" "create" "patch") "resourceNames" .names))
  "sources" .sources
  "steps" .steps) }}
{{- end }}
