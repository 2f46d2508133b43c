{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
Guards the CRDs, and renders what this release does for them: the CRDs themselves or a Job that
applies them, and the admission policies.

  root                  the top context
  values                optional: the values under `crds`
  subchart              optional: the subchart that holds the CRDs. Without it they are in crds/
  service, certificate  optional: the webhook's Service, and what library.certificate gave
  conversion            in place of those two: the `service`, and `caBundle` or `certificate`, of another release
  pullSecrets           optional: imagePullSecrets for the Jobs
  naming                optional: the template that names objects
  labels                optional: the labels of every object, as YAML
*/}}
{{- define "guestbook.library.crds" -}}
{{- $values := mergeOverwrite (dict "guard" true "install" true) (default dict .values) }}
{{- $certificate := default "" .certificate | fromYaml }}
{{- $plan := dict
  "root" .root
  "values" $values
  "files" (default .root .subchart).Files
  "mode" (include "guestbook.internal.crdMode" .)
  "conversion" (default dict .conversion)
  "toConvert" "This release would install it with no webhook behind it. Set webhook.enabled=true, or leave the CRDs to another release."
  "toManage" (ternary "--set crds.upgradeJob.enabled=true" "--set crds.install=true --set crds.static=false" (empty .subchart)) }}
{{- if hasKey . "conversion" }}
{{- $_ := set $plan "toManage" "--set install=true" }}
{{- $_ := set $plan "toConvert" "Set conversion.service.name, conversion.service.namespace, and conversion.caBundle or conversion.certificate." }}
{{- else if $certificate.provider }}
{{- $_ := set $plan "conversion" (dict
  "service" (dict "name" .service "namespace" (include "guestbook.internal.namespace" .root))
  "caBundle" $certificate.caBundle
  "certificate" $certificate.injectFrom) }}
{{- end }}
{{- include "guestbook.internal.planCrds" $plan }}
{{- $_ := set .root "crdPlan" (omit $plan "root") }}

{{- if eq $plan.mode "job" }}
{{- include "guestbook.internal.crdJob" (dict "call" . "plan" $plan) }}
{{- else }}
{{- range $plan.write }}
---
{{ include "guestbook.internal.crdManifest" (dict "plan" $plan "crd" .) }}
{{- end }}
{{- include "guestbook.internal.injectedCaJob" (dict "call" . "plan" $plan) }}
{{- end }}
{{- if and $values.guard (ne $plan.mode "external") }}
{{- include "guestbook.internal.policies" (dict "call" . "plan" $plan) }}
{{- end }}
{{- if $values.guard }}
{{- include "guestbook.internal.orphanedWebhooks" . }}
{{- end }}
{{- end }}

{{/*
Who applies the CRDs, from the arguments of library.crds: managed (this release, as its own
objects), job (its hook), static (whoever applies crds/) or external (someone else).
*/}}
{{- define "guestbook.internal.crdMode" -}}
{{- $values := mergeOverwrite (dict "guard" true "install" true) (default dict .values) }}
{{- /* With neither guard nor webhook, this is a tenant, who has no right to run the Job. */}}
{{- $isTenant := and .service (not $values.guard) (not (default "" .certificate | fromYaml).provider) }}
{{- if .subchart }}
{{- ternary (ternary "managed" "external" $values.install) "static" (empty $values.static) }}
{{- else if or $isTenant (not ($values.upgradeJob).enabled) }}static
{{- /* Argo CD upgrades CRDs by itself, and a hook that is denied would keep it from reverting the operator. */}}
{{- else if include "guestbook.internal.underArgo" .root }}managed
{{- else }}job
{{- end }}
{{- end }}
