{{- /* The roles in files/rbac.yaml, which `make sync-crds` writes, and their bindings. */}}
{{- if .Values.rbac.create }}
{{- include "guestbook.library.roles" (dict
  "root" .
  "values" .Values.rbac
  "serviceAccount" (include "guestbook.serviceAccountName" .)
  "namespaces" (include "guestbook.watchedNamespaces" .)
  "naming" "guestbook.nameOf"
  "labels" (include "guestbook.labels" .)) }}
{{- end }}
