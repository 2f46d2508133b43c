{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
When a rollback fails, Helm deletes nothing, and then forgets the newer chart's objects. A webhook
among them would block every write. So the next upgrade takes such a configuration back into the
release with its rules emptied, and the one after deletes it. Takes the arguments of library.crds.
*/}}
{{- define "guestbook.internal.orphanedWebhooks" -}}
{{- $release := .root.Release }}
{{- $last := and $release.IsUpgrade (lookup "v1" "Secret" $release.Namespace (printf "sh.helm.release.v1.%s.v%d" $release.Name (sub $release.Revision 1))) }}
{{- if and $last (eq $last.metadata.labels.status "failed") }}
{{- $wanted := list }}
{{- if (default "" .certificate | fromYaml).provider }}
{{- range (include "guestbook.internal.generated" (dict "root" .root "path" "files/webhooks.yaml") | fromYaml).configurations }}
{{- $wanted = append $wanted (print .kind "/" (include "guestbook.internal.name" (dict "call" $ "suffix" .name "unprefixed" .unprefixed "clusterWide" true))) }}
{{- end }}
{{- end }}
{{- $mark := dict "crdscaffold/webhooks-of" .root.Chart.Name }}
{{- range $kind := list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
{{- range (lookup "admissionregistration.k8s.io/v1" $kind "" "").items }}
{{- $isOurs := and (deepEqual (pick (default dict .metadata.labels) "crdscaffold/webhooks-of") $mark) (include "guestbook.internal.owns" (dict "root" $.root "object" .)) }}
{{- if and $isOurs (not (has (print $kind "/" .metadata.name) $wanted)) }}
---
{{ include "guestbook.internal.header" (dict "call" $ "apiVersion" "admissionregistration.k8s.io/v1" "kind" $kind "name" .metadata.name "labels" $mark) }}
webhooks:
  {{- range .webhooks }}
  - failurePolicy: Ignore
    rules: []
    {{- set (pick . "name" "admissionReviewVersions" "sideEffects") "clientConfig" (omit .clientConfig "caBundle") | toYaml | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
