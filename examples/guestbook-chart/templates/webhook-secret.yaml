{{- /* The certificate that the chart generates, unless cert-manager or you provide one. */}}
{{- include "guestbook.library.certificateSecret" (dict
  "root" .
  "certificate" (include "guestbook.certificate" .)
  "deployment" (include "guestbook.deploymentName" .)
  "crds" .Values.crds
  "pullSecrets" .Values.imagePullSecrets
  "naming" "guestbook.nameOf"
  "labels" (include "guestbook.labels" .)) }}
