{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
What an installer must know about the CRDs, for NOTES.txt. Helm renders that file last, so the
call to library.crds has been made by then.

  root        the top context
  namespaces  optional: the only namespaces that the manager watches, with commas between them
*/}}
{{- define "guestbook.library.notes" -}}
{{- with .root.crdPlan }}
{{- if eq .mode "static" }}

Helm never upgrades the chart's CRDs. An upgrade that needs newer ones stops and prints the command.
{{- end }}
{{- if and (eq .mode "managed") (eq (toString .values.keep) "false") }}

WARNING: crds.keep is false, so uninstalling deletes the CRDs and every custom resource.
{{- end }}
{{- with .missing }}

WARNING: the operator needs these CRDs, and the cluster does not have them yet:
{{- range . }}
  {{ .name }}
{{- end }}
{{- end }}
{{- $left := .leave }}
{{- range .write }}{{ if .isHeld }}{{ $left = append $left . }}{{ end }}{{ end }}
{{- with $left }}

These CRDs were left as they are, being newer, or as new and not this release's:
{{- range . }}
  {{ .name }}{{ with .lost }}, which also has {{ join ", " . }}{{ end }}
{{- end }}
{{- end }}
{{- range $left }}
{{- if .lacked }}

WARNING: the cluster's {{ .name }} no longer has {{ join ", " .lacked }}, so the API server
prunes that from what this operator writes. To downgrade the CRD, run this and upgrade again:
  {{ .toAllow }}
{{- end }}
{{- end }}
{{- if and .index.converts .conversion (not .leave) }}

This release converts between the versions of its CRDs. Uninstalling it keeps the CRDs, but their
objects can then be listed in one version only, and that stops Argo CD from syncing any Application.
{{- end }}
{{- if and (not $.namespaces) (or .leave (ne .mode "managed")) }}

Two cluster-wide releases would reconcile the same objects. watchNamespaces keeps them apart, if the
manager watches only the namespaces in the variable WATCH_NAMESPACE; a stock one does not.
{{- if .index.converts }}
Conversion stops when the release that serves it is uninstalled.
{{- end }}
{{- end }}
{{- end }}
{{- end }}
