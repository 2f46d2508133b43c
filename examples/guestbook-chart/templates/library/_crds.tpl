{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
Guards the CRDs, and renders what this release does for them: the CRDs themselves or a Job that
applies them, and the admission policies.

  root                  the top context
  values                optional: the values under `crds`
  subchart              optional: the subchart that holds the CRDs. Without it they are in crds/
  service, certificate  optional: the webhook's Service, and what library.certificate gave
  pullSecrets           optional: imagePullSecrets for the Job
  naming                optional: the template that names objects
  labels                optional: the labels of every object, as YAML
*/}}
{{- define "guestbook.library.crds" -}}
{{- $values := mergeOverwrite (dict "guard" true "install" true) (default dict .values) }}
{{- $certificate := default "" .certificate | fromYaml }}
{{- $conversion := dict }}
{{- if $certificate.provider }}
{{- $conversion = dict
  "service" (dict "name" .service "namespace" (include "guestbook.internal.namespace" .root))
  "caBundle" $certificate.caBundle
  "certificate" $certificate.injectFrom }}
{{- end }}
{{- $plan := dict
  "root" .root
  "values" $values
  "conversion" $conversion
  "needsConversion" "This release would install it with no webhook behind it. Set webhook.enabled=true, or leave the CRDs to another release."
  "files" .root.Files
  "mode" (ternary "static" "job" (empty ($values.upgradeJob).enabled))
  "toManage" "--set crds.upgradeJob.enabled=true" }}
{{- /* With neither guard nor webhook, this is a tenant, who has no right to run the Job. */}}
{{- if and .service (not $conversion) (not $values.guard) }}
{{- $_ := set $plan "mode" "static" }}
{{- end }}
{{- with .subchart }}
{{- $_ := set $plan "files" .Files }}
{{- $_ := set $plan "mode" (ternary (ternary "managed" "external" $values.install) "static" (empty $values.static)) }}
{{- $_ := set $plan "toManage" "--set crds.install=true --set crds.static=false" }}
{{- end }}
{{- include "guestbook.crds.plan" $plan }}
{{- if eq $plan.mode "job" }}
{{- include "guestbook.internal.crdJob" . }}
{{- else }}
{{- include "guestbook.crds.render" .root }}
{{- end }}
{{- include "guestbook.crds.policy" . }}
{{- end }}
