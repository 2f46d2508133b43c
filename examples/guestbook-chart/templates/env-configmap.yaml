{{- if include "guestbook.envVars" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "guestbook.nameOf" (dict "root" . "suffix" "env-vars") }}
  namespace: {{ include "guestbook.namespace" . | quote }}
  {{- include "guestbook.metadata" (dict "root" .) | nindent 2 }}
data:
  {{- include "guestbook.envVars" . | trim | nindent 2 }}
{{- end }}
