{{- /* The CRDs' guards, and whatever this release does to keep the CRDs up to date. */}}
{{- include "guestbook.library.crds" (dict
  "root" .
  "values" .Values.crds
  "pullSecrets" .Values.imagePullSecrets
  "service" (include "guestbook.webhookServiceName" .)
  "certificate" (include "guestbook.certificate" .)
  "naming" "guestbook.nameOf"
  "labels" (include "guestbook.labels" .)) }}
