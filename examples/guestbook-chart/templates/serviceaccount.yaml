{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "guestbook.serviceAccountName" . | quote }}
  namespace: {{ include "guestbook.namespace" . | quote }}
  {{- include "guestbook.metadata" (dict
    "root" .
    "labels" (dict
      "crdscaffold/chart" "guestbook")
    "annotations" .Values.serviceAccount.annotations) | nindent 2 }}
{{- end }}
