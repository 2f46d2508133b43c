{{- define "guestbook.webhookServiceName" -}}
{{- include "guestbook.nameOf" (dict "root" . "suffix" "webhook-service") }}
{{- end }}

{{- define "guestbook.certificateName" -}}
{{- include "guestbook.nameOf" (dict "root" . "suffix" "serving-cert") }}
{{- end }}

{{- define "guestbook.issuerName" -}}
{{- include "guestbook.nameOf" (dict "root" . "suffix" "selfsigned-issuer") }}
{{- end }}

{{/* The webhook's certificate, as YAML: its provider, secret, hosts, and caBundle or injectFrom. */}}
{{- define "guestbook.certificate" -}}
{{- include "guestbook.library.certificate" (dict
  "root" .
  "values" .Values.webhook
  "certManager" .Values.certManager
  "service" (include "guestbook.webhookServiceName" .)
  "certificate" (include "guestbook.certificateName" .)
  "issuedSecret" (include "guestbook.nameOf" (dict "root" . "suffix" "webhook-server-cert" "unprefixed" true))
  "generatedSecret" (include "guestbook.nameOf" (dict "root" . "suffix" "webhook-generated-cert"))) }}
{{- end }}
