{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/* A CRD down to its metadata, from the plan and an entry of the index. */}}
{{- define "guestbook.crds.header" -}}
{{- $plan := first . }}
{{- $crd := last . }}
{{- $annotations := mergeOverwrite dict $crd.annotations (default dict $plan.values.annotations) }}
{{- if and $crd.wantsCA $plan.conversion.certificate }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" $plan.conversion.certificate }}
{{- end }}
{{- if eq (toString $plan.values.keep) "false" }}
{{- $_ := unset $annotations "helm.sh/resource-policy" }}
{{- $_ := set $annotations "argocd.argoproj.io/sync-options" (get $annotations "argocd.argoproj.io/sync-options" | replace "Prune=false,Delete=false," "") }}
{{- end -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $crd.name }}
  {{- with mergeOverwrite dict (default dict $crd.labels) (default dict $plan.values.labels) }}
  labels: {{ toJson . }}
  {{- end }}
  annotations:
    {{- range $key, $value := $annotations }}
    {{ toJson $key }}: {{ toJson $value }}
    {{- end }}
{{- end }}

{{/* A CRD's conversion as JSON, pointed at this release. */}}
{{- define "guestbook.crds.conversion" -}}
{{- $ours := (first .).conversion }}
{{- $conversion := deepCopy (last .).conversion }}
{{- $client := $conversion.webhook.clientConfig }}
{{- if $client.service }}
{{- $_ := mergeOverwrite $client.service $ours.service }}
{{- with $ours.caBundle }}{{ $_ := set $client "caBundle" . }}{{ end }}
{{- end }}
{{- toJson $conversion }}
{{- end }}

{{/* The CRDs of the plan. A spec is copied as text, since parsing it would round its integers. */}}
{{- define "guestbook.crds.render" -}}
{{- $plan := .crdPlan }}
{{- range $plan.write }}
{{- $spec := $plan.files.Get (printf "files/%s.json" .name) | required (printf "The spec of %s is missing. Run `make sync-crds`." .name) | trim }}
---
{{ include "guestbook.crds.header" (list $plan .) }}
{{- if .conversion }}
spec: {"conversion":{{ include "guestbook.crds.conversion" (list $plan .) }},{{ trimPrefix "{" $spec }}
{{- else }}
spec: {{ $spec }}
{{- end }}
{{- end }}
{{- end }}
