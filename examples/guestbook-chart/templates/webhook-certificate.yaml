{{- $certificate := include "guestbook.certificate" . | fromYaml }}
{{- if eq $certificate.provider "certManager" }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ include "guestbook.certificateName" . }}
  namespace: {{ include "guestbook.namespace" . | quote }}
  {{- include "guestbook.metadata" (dict "root" .) | nindent 2 }}
spec:
  secretName: {{ $certificate.secret }}
  dnsNames:
    {{- toYaml $certificate.hosts | nindent 4 }}
  issuerRef:
    {{- with .Values.certManager.issuerRef }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    kind: Issuer
    name: {{ include "guestbook.issuerName" . }}
    {{- end }}
{{- end }}
