{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
The webhook configurations in files/webhooks.yaml, pointed at this release.

  root         the top context
  service      the webhook's Service
  certificate  optional: what library.certificate gave, or any YAML with caBundle or injectFrom
  values       optional: failurePolicy, timeoutSeconds, objectSelector, namespaceSelector and annotations
  namespaces   optional: the only namespaces that the webhooks act in, with commas between them
  naming       optional: the template that names objects
  prefix       optional, in place of that: what each name starts with, with no namespace at its end
  labels       optional: the labels of every object, as YAML
*/}}
{{- define "guestbook.library.webhooks" -}}
{{- $values := default dict .values }}
{{- $certificate := default "" .certificate | fromYaml }}
{{- $service := dict "name" .service "namespace" (include "guestbook.internal.namespace" .root) }}
{{- $scope := include "guestbook.internal.webhookScope" . | fromYamlArray }}
{{- range (include "guestbook.internal.generated" (dict "root" .root "path" "files/webhooks.yaml") | fromYaml).configurations }}
{{- $annotations := default dict .annotations }}
{{- range $hook := .webhooks }}
{{- /* A Service that has a name in the data is not the chart's. */}}
{{- if and $hook.clientConfig.service (not $hook.clientConfig.service.name) }}
{{- $_ := mergeOverwrite $hook.clientConfig.service $service }}
{{- with $certificate.caBundle }}{{ $_ := set $hook.clientConfig "caBundle" . }}{{ end }}
{{- with $certificate.injectFrom }}{{ $_ := set $annotations "cert-manager.io/inject-ca-from" . }}{{ end }}
{{- end }}
{{- range $field, $value := pick $values "failurePolicy" "timeoutSeconds" "objectSelector" }}
{{- if $value }}{{ $_ := set $hook $field $value }}{{ end }}
{{- end }}
{{- if $scope }}
{{- /* The source's own selector still holds, so the scope only adds conditions. */}}
{{- $selector := default dict $hook.namespaceSelector }}
{{- $_ := set $selector "matchExpressions" (concat (default list $selector.matchExpressions) $scope) }}
{{- $_ := set $hook "namespaceSelector" $selector }}
{{- end }}
{{- end }}
---
{{ include "guestbook.internal.header" (dict
  "call" $
  "apiVersion" "admissionregistration.k8s.io/v1"
  "kind" .kind
  "name" (include "guestbook.internal.name" (dict "call" $ "suffix" .name "unprefixed" .unprefixed "clusterWide" true))
  "labels" (merge (dict "crdscaffold/webhooks-of" $.root.Chart.Name) (default dict .labels))
  "annotations" (mergeOverwrite $annotations (default dict $values.annotations))) }}
webhooks:
  {{- include "guestbook.internal.yaml" .webhooks | nindent 2 }}
{{- end }}
{{- end }}

{{/* The conditions that a namespace must meet for any webhook to act in it, as a YAML list. */}}
{{- define "guestbook.internal.webhookScope" -}}
{{- $selector := default dict (.values).namespaceSelector }}
{{- $conditions := default list $selector.matchExpressions }}
{{- range $key, $value := $selector.matchLabels }}
{{- $conditions = append $conditions (dict "key" $key "operator" "In" "values" (list $value)) }}
{{- end }}
{{- with .namespaces }}
{{- $conditions = append $conditions (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" (splitList "," .)) }}
{{- end }}
{{- toYaml $conditions }}
{{- end }}
