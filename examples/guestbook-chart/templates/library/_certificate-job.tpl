{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
The generated certificate under Argo CD, which renders with no cluster and so gets a new one each
time. That one goes in a hook, which Argo CD never compares. A Job keeps the first of them as the
real Secret, and copies its CA to whatever calls the webhook. Takes the arguments of
library.certificateSecret.

The kubectl image has no shell, so variables steer it. VERB is `create` in the hook's Secret and
`get` in the real one, and of two envFrom the last wins.
*/}}
{{- define "guestbook.internal.certificateJob" -}}
{{- $certificate := fromYaml .certificate }}
{{- $namespace := include "guestbook.internal.namespace" .root }}
{{- $hook := dict "argocd.argoproj.io/hook" "Sync" "argocd.argoproj.io/hook-delete-policy" "BeforeHookCreation,HookSucceeded" }}
{{- $seed := include "guestbook.internal.name" (dict "call" . "suffix" "webhook-cert-seed") }}
{{- $ca := get .root.generatedCertificate "ca.crt" }}
{{- $data := merge (dict "VERB" (b64enc "get") "CA" (b64enc $ca) "CHECKSUM" (sha256sum $ca | b64enc)) .root.generatedCertificate }}
{{- $secret := dict "apiVersion" "v1" "kind" "Secret" "type" "kubernetes.io/tls" "metadata" (dict "name" $certificate.secret "namespace" $namespace) "data" $data }}
---
{{ include "guestbook.internal.header" (dict "call" . "apiVersion" "v1" "kind" "Secret" "name" $seed "namespace" $namespace "annotations" $hook) }}
data:
  VERB: {{ b64enc "create" }}
  secret.json: {{ toJson $secret | b64enc }}

{{- $steps := list (dict
  "name" "keep-first"
  "args" (list "$(VERB)" "--filename=/input/secret.json" "--output=name")
  "envFrom" (list (dict "secretRef" (dict "name" $seed)) (dict "secretRef" (dict "name" $certificate.secret "optional" true)))) }}
{{- $env := list }}
{{- range list "CA" "CHECKSUM" }}
{{- $env = append $env (dict "name" . "valueFrom" (dict "secretKeyRef" (dict "name" $certificate.secret "key" .))) }}
{{- end }}
{{- $rules := dict "rules" (list
  (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "create"))
  (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get") "resourceNames" (list $certificate.secret))) "clusterRules" list }}
{{- range include "guestbook.internal.certificateUsers" . | fromYamlArray }}
{{- $args := list "patch" (print .resource "." .group) .name (print "--namespace=" $namespace) (print "--type=" .type) "--patch" (toJson .patch) }}
{{- $steps = append $steps (dict "name" (printf "patch-%d" (len $steps)) "args" $args "env" $env) }}
{{- $scope := ternary "rules" "clusterRules" (eq .group "apps") }}
{{- $_ := set $rules $scope (append (get $rules $scope) (dict "apiGroups" (list .group) "resources" (list .resource) "verbs" (list "get" "patch") "resourceNames" (list .name))) }}
{{- end }}
{{- include "guestbook.internal.kubectlJob" (merge $rules (dict
  "call" .
  "suffix" "webhook-cert"
  "values" (.crds).upgradeJob
  "annotations" $hook
  "sources" (list (dict "secret" (dict "name" $seed)))
  "steps" $steps)) }}
{{- end }}

{{/* What the Job patches, as a YAML list. */}}
{{- define "guestbook.internal.certificateUsers" -}}
{{- range (include "guestbook.internal.generated" (dict "root" .root "path" "files/webhooks.yaml") | fromYaml).configurations }}
- group: admissionregistration.k8s.io
  resource: {{ lower .kind }}s
  name: {{ include "guestbook.internal.name" (dict "call" $ "suffix" .name "unprefixed" .unprefixed "clusterWide" true) | quote }}
  type: strategic
  patch:
    webhooks:
      {{- range .webhooks }}
      - name: {{ quote .name }}
        {{- if and .clientConfig.service (not .clientConfig.service.name) }}
        clientConfig: {caBundle: $(CA)}
        {{- end }}
      {{- end }}
{{- end }}
{{- if eq (include "guestbook.internal.crdMode" (dict "root" .root "values" .crds "subchart" .subchart)) "managed" }}
{{- range ((default .root .subchart).Files.Get "files/crds.yaml" | fromYaml).crds }}
{{- if dig "conversion" "webhook" "clientConfig" "service" nil . }}
- group: apiextensions.k8s.io
  resource: customresourcedefinitions
  name: {{ .name }}
  type: merge
  patch: {spec: {conversion: {webhook: {clientConfig: {caBundle: $(CA)}}}}}
{{- end }}
{{- end }}
{{- end }}
{{- range .apiServices }}
- group: apiregistration.k8s.io
  resource: apiservices
  name: {{ quote . }}
  type: merge
  patch: {spec: {caBundle: $(CA)}}
{{- end }}
{{- with .deployment }}
{{- /* This rolls the pods when the certificate is renewed. */}}
- group: apps
  resource: deployments
  name: {{ quote . }}
  type: merge
  patch: {spec: {template: {metadata: {annotations: {checksum/certificate: $(CHECKSUM)}}}}}
{{- end }}
{{- end }}
