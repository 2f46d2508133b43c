{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
An object's `labels` and `annotations`, with the value commonAnnotations.

  root                 the top context
  common               optional: the labels of every object, as YAML
  labels, annotations  optional: this object's own, which win
*/}}
{{- define "guestbook.library.metadata" -}}
{{- $labels := mergeOverwrite (default "" .common | fromYaml) (default dict .labels) }}
{{- $annotations := mergeOverwrite dict (default dict .root.Values.commonAnnotations) (default dict .annotations) -}}
labels:
  {{- set $labels "app.kubernetes.io/managed-by" .root.Release.Service | toYaml | nindent 2 }}
{{- with $annotations }}
annotations:
  {{- include "guestbook.internal.yaml" . | nindent 2 }}
{{- end }}
{{- end }}

{{/*
An object that the library renders, down to its metadata. "call" holds the entry point's
arguments. Without a "namespace" the object is cluster-wide.
*/}}
{{- define "guestbook.internal.header" -}}
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata:
  name: {{ quote .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  {{- include "guestbook.library.metadata" (dict "root" .call.root "common" .call.labels "labels" .labels "annotations" .annotations) | nindent 2 }}
{{- end }}
