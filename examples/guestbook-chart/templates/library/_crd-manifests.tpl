{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
One "crd" of the "plan", with optional further "labels" and "annotations", and a "conversion" in
place of its own. A spec is copied as text, since parsing it would round its integers.
*/}}
{{- define "guestbook.internal.crdManifest" -}}
{{- $crd := .crd }}
{{- $values := .plan.values }}
{{- $annotations := mergeOverwrite dict $crd.annotations (default dict $values.annotations) (default dict .annotations) }}
{{- if and $crd.wantsCA .plan.conversion.certificate }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" .plan.conversion.certificate }}
{{- end }}
{{- if eq (toString $values.keep) "false" }}
{{- $_ := unset $annotations "helm.sh/resource-policy" }}
{{- $_ := set $annotations "argocd.argoproj.io/sync-options" (get $annotations "argocd.argoproj.io/sync-options" | replace "Prune=false,Delete=false," "") }}
{{- end }}
{{- if and $crd.live (not $crd.isAllowed) }}
{{- include "guestbook.internal.continueLineage" (dict "crd" $crd "annotations" $annotations) }}
{{- end }}
{{- $conversion := .conversion }}
{{- if and (not $conversion) (or $crd.conversion $crd.isHeld) }}
{{- $conversion = include "guestbook.internal.crdConversion" . }}
{{- end -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $crd.name }}
  {{- with mergeOverwrite dict (default dict $crd.labels) (default dict $values.labels) (default dict .labels) }}
  labels: {{ toJson . }}
  {{- end }}
  annotations:
    {{- range $key, $value := $annotations }}
    {{ toJson $key }}: {{ toJson $value }}
    {{- end }}
{{- $json := .plan.files.Get (printf "files/%s.json" $crd.name) | trim }}
{{- if $crd.isHeld }}{{ $json = omit $crd.live.spec "conversion" | toJson }}{{ end }}
{{- if and $json $conversion }}
spec: {"conversion":{{ $conversion }},{{ trimPrefix "{" $json }}
{{- else if $json }}
spec: {{ $json }}
{{- else }}
spec:
  {{- with $conversion }}
  conversion: {{ . }}
  {{- end }}
  {{- /* Sync sorts the keys of a spec, so all but the conversion comes from `group` on. */}}
  group:{{ (.plan.files.Get $crd.file | required (printf "The spec of %s is missing. Run `make sync-crds`." $crd.name) | splitn "\n  group:" 2)._1 }}
{{- end }}
{{- end }}

{{/*
Sets the "annotations" that place a "crd" after the live one. The policies know from them that the
two were compared, and later that a rollback to the live one goes back.
*/}}
{{- define "guestbook.internal.continueLineage" -}}
{{- $marks := default dict .crd.live.metadata.annotations }}
{{- $revision := get $marks "crdscaffold/revision" | atoi }}
{{- if .crd.isHeld }}
{{- range list "crdscaffold/revision" "crdscaffold/hash" "crdscaffold/ancestors" }}
{{- $_ := unset $.annotations . }}
{{- if get $marks . }}{{ $_ := set $.annotations . (get $marks .) }}{{ end }}
{{- end }}
{{- else if $revision }}
{{- $earlier := printf "%s %s" (get .annotations "crdscaffold/ancestors") (get $marks "crdscaffold/ancestors") | splitList " " }}
{{- $ours := printf "%d-%s" (int .crd.revision) .crd.hash }}
{{- $earlier = without (append $earlier (printf "%d-%s" $revision (get $marks "crdscaffold/hash"))) $ours "" }}
{{- with $earlier }}{{ $_ := set $.annotations "crdscaffold/ancestors" (uniq . | join " ") }}{{ end }}
{{- end }}
{{- end }}

{{/* The conversion of a "crd" as JSON, pointed at the "plan"'s Service. A held one keeps another release's. */}}
{{- define "guestbook.internal.crdConversion" -}}
{{- $ours := .plan.conversion }}
{{- if and .crd.isHeld (has .crd.converter (list "none" "other")) }}
{{- if .crd.live.spec.conversion.webhook }}{{ toJson .crd.live.spec.conversion }}{{ end }}
{{- else }}
{{- $conversion := deepCopy .crd.conversion }}
{{- $client := $conversion.webhook.clientConfig }}
{{- if $client.service }}
{{- $_ := mergeOverwrite $client.service $ours.service }}
{{- with $ours.caBundle }}{{ $_ := set $client "caBundle" . }}{{ end }}
{{- end }}
{{- toJson $conversion }}
{{- end }}
{{- end }}
