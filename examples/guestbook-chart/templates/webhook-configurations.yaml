{{- /* The configurations in files/webhooks.yaml, which `make sync-crds` writes, pointed at this release. */}}
{{- if .Values.webhook.enabled }}
{{- /* A namespaceSelector replaces the limit that rbac.namespaced sets, and narrows watchNamespaces. */}}
{{- $isLimited := or .Values.watchNamespaces (not .Values.webhook.namespaceSelector) }}
{{- include "guestbook.library.webhooks" (dict
  "root" .
  "values" .Values.webhook
  "service" (include "guestbook.webhookServiceName" .)
  "certificate" (include "guestbook.certificate" .)
  "namespaces" (and $isLimited (include "guestbook.watchedNamespaces" .))
  "naming" "guestbook.nameOf"
  "labels" (include "guestbook.labels" .)) }}
{{- end }}
