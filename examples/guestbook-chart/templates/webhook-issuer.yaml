{{- $certificate := include "guestbook.certificate" . | fromYaml }}
{{- if and (eq $certificate.provider "certManager") (not .Values.certManager.issuerRef) }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ include "guestbook.issuerName" . }}
  namespace: {{ include "guestbook.namespace" . | quote }}
  {{- include "guestbook.metadata" (dict "root" .) | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
