{{- define "guestbook.managerImage" -}}
{{- include "guestbook.library.image" (dict "root" . "image" .Values.image) }}
{{- end }}

{{/* The namespaces that the manager is limited to, with commas between them. Empty means all. */}}
{{- define "guestbook.watchedNamespaces" -}}
{{- if .Values.watchNamespaces }}
{{- uniq .Values.watchNamespaces | join "," }}
{{- else if .Values.rbac.namespaced }}
{{- include "guestbook.namespace" . }}
{{- end }}
{{- end }}

{{/* The manager's arguments, as a YAML list. */}}
{{- define "guestbook.manager.args" -}}
{{- range .Values.args }}
{{- with include "guestbook.library.templated" (dict "root" $ "value" .) }}
- {{ toJson . }}
{{- end }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ ternary . (toJson .) (kindIs "string" .) | toJson }}
{{- end }}
{{- end }}

{{/* The manager's environment, as a YAML list with each name once. The last entry of a name wins. */}}
{{- define "guestbook.manager.env" -}}
{{- $env := include "guestbook.library.templated" (dict "root" . "value" (default list .Values.env)) | printf "%s\n" | fromYamlArray }}
{{- with include "guestbook.watchedNamespaces" . }}
{{- $env = append $env (dict "name" "WATCH_NAMESPACE" "value" .) }}
{{- end }}
{{- if not .Values.webhook.enabled }}
{{- $env = append $env (dict "name" "ENABLE_WEBHOOKS" "value" "false") }}
{{- end }}
{{- $names := list }}
{{- $byName := dict }}
{{- range concat $env (default list .Values.extraEnv) }}
{{- $names = append $names .name }}
{{- $byName = set $byName .name . }}
{{- end }}
{{- range uniq $names }}
{{ list (get $byName .) | toYaml }}
{{- end }}
{{- end }}

{{/* The manager's ports as a YAML list, with those of the chart's Services unless the pod has them. */}}
{{- define "guestbook.manager.ports" -}}
{{- $ports := include "guestbook.library.templated" (dict "root" . "value" (default list .Values.ports)) | fromYamlArray }}
{{- $taken := list }}
{{- range prepend (default list .Values.sidecars) (dict "ports" $ports) }}
{{- range .ports }}
{{- $taken = concat $taken (list .name (int .containerPort)) }}
{{- end }}
{{- end }}
{{- $served := list }}
{{- if and .Values.webhook.enabled .Values.webhook.certDir }}
{{- $served = append $served (dict "name" "webhook-server" "containerPort" .Values.webhook.port "protocol" "TCP") }}
{{- end }}
{{- range $served }}
{{- if not (or (has .name $taken) (has (int .containerPort) $taken)) }}
{{- $ports = append $ports . }}
{{- end }}
{{- end }}
{{- with $ports }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* The data of the ConfigMap that delivers envVars. */}}
{{- define "guestbook.envVars" -}}
{{- range $name, $value := .Values.envVars }}
{{- if not (kindIs "invalid" $value) }}
{{ quote $name }}: {{ include "guestbook.library.templated" (dict "root" $ "value" $value) | toJson }}
{{- end }}
{{- end }}
{{- end }}

{{- define "guestbook.metricsServiceName" -}}
{{- include "guestbook.nameOf" (dict "root" . "suffix" "metrics-service") }}
{{- end }}
