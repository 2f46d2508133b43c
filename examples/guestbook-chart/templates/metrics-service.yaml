{{- if .Values.metrics.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "guestbook.metricsServiceName" . }}
  namespace: {{ include "guestbook.namespace" . | quote }}
  {{- include "guestbook.metadata" (dict
    "root" .
    "labels" (dict
      "crdscaffold/metrics" (include "guestbook.fullname" .))
    "annotations" .Values.metrics.serviceAnnotations) | nindent 2 }}
spec:
  selector:
    {{- include "guestbook.selectorLabels" . | nindent 4 }}
  ports:
    - name: https
      port: 8443
      targetPort: {{ .Values.metrics.port }}
{{- end }}
