{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
What a release's names start with. Under an umbrella chart it has the alias in it.

  root      the top context
  name      optional: a name in place of the chart's
  override  optional: a prefix in place of all that
*/}}
{{- define "guestbook.library.fullname" -}}
{{- $release := .root.Release.Name }}
{{- $name := default .root.Chart.Name .name }}
{{- $fullname := printf "%s-%s" $release $name }}
{{- if .override }}
{{- $fullname = .override }}
{{- else if or (eq $name $release) (and .root.Chart.IsRoot (contains $name $release)) }}
{{- $fullname = $release }}
{{- end }}
{{- /* A Service's name has no dots and starts with a letter. */}}
{{- $fullname = regexReplaceAll "^[0-9]" (lower $fullname | replace "." "-" | replace "_" "-") "r$0" }}
{{- include "guestbook.library.name" (dict "prefix" $fullname) }}
{{- end }}

{{/*
An object's name. One that is too long is cut, and gets a hash so that two names stay distinct.

  prefix, suffix  joined by a hyphen; the suffix is optional
  limit           optional: the length that the kind allows, if that is under 63
  namespace       optional: added at the end, to make a cluster-wide name unique
*/}}
{{- define "guestbook.library.name" -}}
{{- $name := list .prefix .suffix | compact | join "-" }}
{{- $limit := default 63 .limit | int }}
{{- if gt (len $name) $limit }}
{{- $name = printf "%s-%s" (trunc (sub $limit 9 | int) $name | trimAll "-") (sha256sum $name | trunc 8) }}
{{- end }}
{{- list $name .namespace | compact | join "-" }}
{{- end }}

{{/* The namespace of the release's objects, from the top context. */}}
{{- define "guestbook.internal.namespace" -}}
{{- default .Release.Namespace .Values.namespaceOverride }}
{{- end }}

{{/* The name of an object that the library renders: "call" holds the entry point's arguments. */}}
{{- define "guestbook.internal.name" -}}
{{- $root := .call.root }}
{{- if .call.naming }}
{{- include .call.naming (dict "root" $root "suffix" .suffix "unprefixed" .unprefixed "clusterWide" .clusterWide) }}
{{- else if .call.prefix }}
{{- include "guestbook.library.name" (dict "prefix" .call.prefix "suffix" .suffix "limit" 253) }}
{{- else }}
{{- $prefix := include "guestbook.library.fullname" (dict "root" $root "name" $root.Values.nameOverride "override" $root.Values.fullnameOverride) }}
{{- $namespace := ternary "" (include "guestbook.internal.namespace" $root) (empty .clusterWide) }}
{{- include "guestbook.library.name" (dict "prefix" $prefix "suffix" .suffix "namespace" $namespace) }}
{{- end }}
{{- end }}
