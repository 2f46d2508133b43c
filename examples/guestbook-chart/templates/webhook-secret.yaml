{{- /* The certificate that the chart generates, unless cert-manager or you provide one. */}}
{{- include "guestbook.library.certificateSecret" (dict
  "root" .
  "certificate" (include "guestbook.certificate" .)
  "labels" (include "guestbook.labels" .)) }}
