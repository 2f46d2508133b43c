{{/* The chart's name, or its alias under an umbrella chart. */}}
{{- define "guestbook.name" -}}
{{- default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* What every object's name starts with. */}}
{{- define "guestbook.fullname" -}}
{{- include "guestbook.library.fullname" (dict "root" . "name" (include "guestbook.name" .) "override" .Values.fullnameOverride) }}
{{- end }}

{{- define "guestbook.namespace" -}}
{{- default .Release.Namespace .Values.namespaceOverride }}
{{- end }}

{{/*
An object's name, from "root" and "suffix". A "clusterWide" one ends in the namespace.
The release guestbook stands in for the plain manifests, and so keeps their names.
*/}}
{{- define "guestbook.nameOf" -}}
{{- $prefix := include "guestbook.fullname" .root }}
{{- $namespace := ternary "" (include "guestbook.namespace" .root) (empty .clusterWide) }}
{{- if and (eq .root.Release.Name "guestbook") (eq .root.Chart.Name "guestbook") (eq $prefix "guestbook") }}
{{- if not .unprefixed }}{{ $prefix }}-{{ end }}{{ .suffix }}
{{- if and $namespace (ne $namespace "guestbook-system") }}-{{ $namespace }}{{ end }}
{{- else }}
{{- include "guestbook.library.name" (dict "prefix" $prefix "suffix" .suffix "limit" .limit "namespace" $namespace) }}
{{- end }}
{{- end }}

{{- define "guestbook.deploymentName" -}}
{{- include "guestbook.nameOf" (dict "root" . "suffix" "controller-manager") }}
{{- end }}

{{- define "guestbook.serviceAccountName" -}}
{{- if .Values.serviceAccount.create }}
{{- default (include "guestbook.nameOf" (dict "root" . "suffix" "controller-manager")) .Values.serviceAccount.name }}
{{- else }}
{{- required "serviceAccount.create is false, so set serviceAccount.name to the ServiceAccount that you have." .Values.serviceAccount.name }}
{{- end }}
{{- end }}

{{/* The labels of every object. */}}
{{- define "guestbook.labels" -}}
{{- $labels := dict
  "app.kubernetes.io/name" (include "guestbook.name" .)
  "app.kubernetes.io/instance" .Release.Name
  "app.kubernetes.io/version" (regexReplaceAll "[^-_.A-Za-z0-9]" .Chart.AppVersion "_" | trunc 63 | trimAll "-_.")
  "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_.") }}
{{- mergeOverwrite $labels (default dict .Values.commonLabels) (dict "app.kubernetes.io/managed-by" .Release.Service) | toYaml }}
{{- end }}

{{/* An object's labels and annotations, from "root" and its own "labels" and "annotations". */}}
{{- define "guestbook.metadata" -}}
{{- include "guestbook.library.metadata" (dict "root" .root "common" (include "guestbook.labels" .root) "labels" .labels "annotations" .annotations) }}
{{- end }}

{{/* The labels that pick the manager's pods. A selector can never change, so no value has a say. */}}
{{- define "guestbook.selectorLabels" -}}
control-plane: "controller-manager"
{{- with include "guestbook.releaseLabel" . }}{{ nindent 0 . }}{{ end }}
{{- end }}

{{/* What tells this release's pods from those of another in the namespace. */}}
{{- define "guestbook.releaseLabel" -}}
{{- if not (and (eq .Release.Name "guestbook") (eq .Chart.Name "guestbook")) }}crdscaffold/release: {{ include "guestbook.library.fullname" (dict "root" .) | quote }}{{ end }}
{{- end }}
