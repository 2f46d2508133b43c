{{- if .Values.serviceMonitor.enabled }}
{{- if not .Values.metrics.enabled }}
{{- fail "serviceMonitor.enabled would scrape nothing, because metrics.enabled is false." }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "guestbook.metricsServiceName" . }}
  namespace: {{ include "guestbook.namespace" . | quote }}
  {{- include "guestbook.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      crdscaffold/metrics: {{ include "guestbook.fullname" . | quote }}
  endpoints:
    - port: https
      path: /metrics
      {{- with .Values.serviceMonitor.interval }}
      interval: {{ quote . }}
      {{- end }}
      {{- with .Values.serviceMonitor.authorization }}
      authorization:
        {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 8 }}
      {{- end }}
      {{- if .Values.metrics.secure }}
      scheme: https
      {{- if not .Values.serviceMonitor.authorization }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      {{- with .Values.serviceMonitor.tlsConfig }}
      tlsConfig:
        {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- with .Values.serviceMonitor.relabelings }}
      relabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.serviceMonitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
