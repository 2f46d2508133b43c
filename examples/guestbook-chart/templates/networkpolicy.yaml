{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "guestbook.deploymentName" . }}
  namespace: {{ include "guestbook.namespace" . | quote }}
  {{- include "guestbook.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "guestbook.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- if .Values.metrics.enabled }}
    - ports:
        - port: {{ .Values.metrics.port }}
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
    {{- if .Values.webhook.enabled }}
    {{- /* No selector can name the API server, so this port is open to all. */}}
    - ports:
        - port: {{ .Values.webhook.port }}
    {{- end }}
{{- end }}
