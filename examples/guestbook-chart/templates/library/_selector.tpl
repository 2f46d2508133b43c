{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
One line of a selector, for a chart whose selector once followed nameOverride or fullnameOverride.
A selector cannot change, so a release that has an override keeps the label that it has.

  root        the top context
  deployment  the Deployment's name
  key, value  the label. With no value there is no line
  formerly    the value that the overrides gave it, for Argo CD and `helm template`, which can look up nothing
*/}}
{{- define "guestbook.library.lastingLabel" -}}
{{- $value := .value }}
{{- if or .root.Values.nameOverride .root.Values.fullnameOverride }}
{{- with lookup "apps/v1" "Deployment" (include "guestbook.internal.namespace" .root) .deployment }}
{{- $value = get (default dict .spec.selector.matchLabels) $.key }}
{{- end }}
{{- if not (include "guestbook.library.online" .) }}
{{- $value = .formerly }}
{{- end }}
{{- end }}
{{- with $value }}{{ $.key }}: {{ quote . }}{{ end }}
{{- end }}
