{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
A value with its {{ }} evaluated: a string as text, and anything else as YAML.

  root   the top context
  value  the value
*/}}
{{- define "guestbook.library.templated" -}}
{{- $text := .value }}
{{- if not (kindIs "string" $text) }}
{{- /* A port that is a template loses its quotes, so that it can become a number. */}}
{{- $text = regexReplaceAll `(?m)^([ -]*(?:port|containerPort|hostPort)): '(\{\{[^']*\}\})'$` (toYaml .value) "$1: $2" }}
{{- end }}
{{- if contains "{{" $text }}{{ tpl $text .root }}{{ else }}{{ $text }}{{ end }}
{{- end }}

{{/* What `make chart` wrote to the "path" in the chart of "root", as YAML with its references resolved. */}}
{{- define "guestbook.internal.generated" -}}
{{- $text := .root.Files.Get .path }}
{{- if contains "{{" $text }}{{ tpl $text .root }}{{ else }}{{ $text }}{{ end }}
{{- end }}

{{/* Data as YAML. Helm deletes the text <no value> from its output, unless JSON escapes it. */}}
{{- define "guestbook.internal.yaml" -}}
{{- if contains "\\u003cno value" (toJson .) }}{{ toJson . }}{{ else }}{{ toYaml . }}{{ end }}
{{- end }}
