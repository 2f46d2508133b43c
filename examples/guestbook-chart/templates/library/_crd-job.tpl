{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/* The hook Job that applies the plan's CRDs, from the arguments of library.crds. A rollback runs no Job. */}}
{{- define "guestbook.internal.crdJob" -}}
{{- $plan := .root.crdPlan }}
{{- $hook := dict
  "helm.sh/hook" "pre-install,pre-upgrade"
  "helm.sh/hook-weight" "-10"
  "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded"
  "argocd.argoproj.io/sync-options" "ServerSideApply=true" }}
{{- $names := list }}
{{- $sources := list }}
{{- range $plan.write }}
{{- $text := printf "%s\nspec:" (include "guestbook.crds.header" (list $plan .)) }}
{{- if .conversion }}
{{- $text = printf "%s\n  conversion: %s" $text (include "guestbook.crds.conversion" (list $plan .)) }}
{{- end }}
{{- /* Sync sorts the keys of a spec, so all but the conversion comes from `group` on. */}}
{{- $text = printf "%s\n  group:%s" $text (splitn "\n  group:" 2 ($plan.files.Get .file))._1 }}
{{- if gt (len $text) 1048000 }}
{{- fail (printf "The CRD %s is too large for a ConfigMap, so the Job cannot apply it. Use `crdscaffold apply` instead." .name) }}
{{- end }}
{{- /* Each CRD has a ConfigMap of its own, as one holds 1 MiB. */}}
{{- $configMap := include "guestbook.internal.name" (dict "call" $ "suffix" (printf "crd-%s" (sha256sum .name | trunc 10))) }}
{{- $names = append $names .name }}
{{- $sources = append $sources (dict "configMap" (dict "name" $configMap)) }}
---
{{ include "guestbook.internal.header" (dict "call" $ "apiVersion" "v1" "kind" "ConfigMap" "name" $configMap "namespace" (include "guestbook.internal.namespace" $.root) "annotations" $hook) }}
data:
  {{ .name }}.yaml: {{ toJson $text }}
{{- end }}
{{- if $names }}
{{- include "guestbook.internal.kubectlJob" (dict
  "call" .
  "suffix" "crd-upgrade"
  "values" $plan.values.upgradeJob
  "annotations" $hook
  "jobAnnotations" (dict "helm.sh/hook-weight" "-5")
  "clusterRules" (list (dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "verbs" (list "get" "create" "patch") "resourceNames" $names))
  "sources" $sources
  "steps" (list (dict "name" "kubectl" "args" (list "apply" "--server-side" "--force-conflicts" "--field-manager=crdscaffold-job" "--validate=false" "--filename=/input")))) }}
{{- end }}
{{- end }}
