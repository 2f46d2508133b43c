{{- range .Values.extraObjects }}
---
{{ include "guestbook.library.templated" (dict "root" $ "value" .) }}
{{- end }}
