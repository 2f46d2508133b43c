{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "guestbook.deploymentName" . }}
  namespace: {{ include "guestbook.namespace" . | quote }}
  {{- include "guestbook.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- if kindIs "invalid" .Values.podDisruptionBudget.minAvailable }}
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable | toJson }}
  {{- else }}
  minAvailable: {{ .Values.podDisruptionBudget.minAvailable | toJson }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "guestbook.selectorLabels" . | nindent 6 }}
{{- end }}
