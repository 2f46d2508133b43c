{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
Puts the cluster's CRDs into the plan's `live`, by name. Helm's error shows a template's name, which
is the only way to explain a forbidden lookup.
*/}}
{{- define "guestbook.internal.readCrds (if you may not read CRDs, set crds.guard=false)" -}}
{{- $api := "apiextensions.k8s.io/v1" }}
{{- /* A list holds every CRD of the cluster, but each lookup costs two requests. */}}
{{- if or (gt (len .index.crds) 50) (include "guestbook.internal.followsForeignChart" .root) }}
{{- range (lookup $api "CustomResourceDefinition" "" "").items }}
{{- $_ := set $.live .metadata.name . }}
{{- end }}
{{- else }}
{{- $names := ternary (default list .index.retired) list .root.Release.IsUpgrade }}
{{- range .index.crds }}{{ $names = append $names .name }}{{ end }}
{{- range $names }}
{{- with lookup $api "CustomResourceDefinition" "" . }}{{ $_ := set $.live .metadata.name . }}{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/*
Not empty if this upgrade may come from a chart that is not crdscaffold's, whose CRDs could have any
name. The manager's ServiceAccount has a label that shows otherwise. Takes the top context.
*/}}
{{- define "guestbook.internal.followsForeignChart" -}}
{{- if .Release.IsUpgrade }}
{{- $isMarked := false }}
{{- range (lookup "v1" "ServiceAccount" (include "guestbook.internal.namespace" .) "").items }}
{{- if eq (dig "metadata" "labels" "crdscaffold/chart" "" .) "guestbook" }}
{{- $isMarked = or $isMarked (include "guestbook.internal.owns" (dict "root" $ "object" .)) }}
{{- end }}
{{- end }}
{{- if not $isMarked }}true{{ end }}
{{- end }}
{{- end }}

{{/*
Who converts for a live "crd" once this release is applied: none, ours, other, gone (no such
Service) or broken (this release drops that Service, its CA, or the conversion behind it).
*/}}
{{- define "guestbook.internal.converter" -}}
{{- $ours := .plan.conversion }}
{{- $client := dig "spec" "conversion" "webhook" "clientConfig" dict .crd.live }}
{{- if not $client.service }}none
{{- else if deepEqual (pick $client.service "name" "namespace") (pick (default dict $ours.service) "name" "namespace") }}
{{- $isTrusted := or (not $ours.caBundle) (eq (toString $ours.caBundle) (toString $client.caBundle)) }}
{{- $isInjected := or (not $ours.certificate) (eq $ours.certificate (dig "metadata" "annotations" "cert-manager.io/inject-ca-from" "" .crd.live)) }}
{{- ternary "ours" "broken" (and $isTrusted $isInjected (hasKey .crd "conversion")) }}
{{- else if and (eq .plan.mode "external") (ne $client.service.namespace (include "guestbook.internal.namespace" .root)) }}other
{{- else }}
{{- $service := lookup "v1" "Service" $client.service.namespace $client.service.name }}
{{- if not $service }}gone
{{- else if include "guestbook.internal.owns" (dict "root" .root "object" $service) }}broken
{{- else }}other
{{- end }}
{{- end }}
{{- end }}
