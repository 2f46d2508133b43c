{{- if .Values.webhook.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "guestbook.webhookServiceName" . }}
  namespace: {{ include "guestbook.namespace" . | quote }}
  {{- include "guestbook.metadata" (dict "root" . "annotations" .Values.webhook.serviceAnnotations) | nindent 2 }}
spec:
  selector:
    {{- include "guestbook.selectorLabels" . | nindent 4 }}
  ports:
    - port: 443
      targetPort: {{ .Values.webhook.port }}
{{- end }}
