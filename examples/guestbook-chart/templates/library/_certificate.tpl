{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
Decides who provides the webhook's certificate. Gives YAML with `provider` (generated, certManager,
existingSecret or selfManaged; empty if webhooks are off), `secret`, `hosts`, `caBundle`,
`injectFrom`, `hasCertManager`, and a `checksum` that changes when a generated one is renewed.

  root                         the top context
  service                      the webhook's Service
  generatedSecret              the Secret for a certificate that the chart generates
  values                       optional: enabled, existingSecret, caBundle and selfManaged
  certManager                  optional: enabled and fallback
  certificate, issuedSecret    with cert-manager: the Certificate, and the Secret that it writes
*/}}
{{- define "guestbook.library.certificate" -}}
{{- $values := default dict .values }}
{{- $namespace := include "guestbook.internal.namespace" .root }}
{{- $host := printf "%s.%s.svc" .service $namespace }}
{{- $hasCertManager := include "guestbook.internal.hasCertManager" . | empty | not }}
{{- $chosen := list }}
{{- if $hasCertManager }}{{ $chosen = append $chosen "certManager" }}{{ end }}
{{- if $values.existingSecret }}{{ $chosen = append $chosen "existingSecret" }}{{ end }}
{{- if $values.selfManaged }}{{ $chosen = append $chosen "selfManaged" }}{{ end }}
{{- if gt (len $chosen) 1 }}
{{- fail "Set only one of certManager.enabled, webhook.existingSecret and webhook.selfManaged." }}
{{- end }}
{{- $provider := ternary "" (default "generated" (first $chosen)) (eq (toString $values.enabled) "false") }}

{{- /* Each provider has a Secret of its own, so that a switch rolls the pods and two never write one Secret. */}}
{{- $certificate := dict
  "provider" $provider
  "secret" (default (ternary .issuedSecret .generatedSecret $hasCertManager) $values.existingSecret)
  "hosts" (list $host (print $host ".cluster.local"))
  "caBundle" ""
  "injectFrom" ""
  "hasCertManager" $hasCertManager }}
{{- if eq $provider "generated" }}
{{- include "guestbook.internal.generateCertificate" (dict "root" .root "service" .service "certificate" $certificate) }}
{{- if include "guestbook.internal.underArgo" .root }}
{{- /* A Job writes this Secret and the CA. Argo CD would prune one that it had applied before. */}}
{{- $_ := set $certificate "secret" (print $certificate.secret "-kept") }}
{{- else }}
{{- $_ := set $certificate "caBundle" (get .root.generatedCertificate "ca.crt") }}
{{- if include "guestbook.library.online" . }}{{ $_ := set $certificate "checksum" (sha256sum $certificate.caBundle) }}{{ end }}
{{- end }}
{{- else if eq $provider "existingSecret" }}
{{- $_ := set $certificate "caBundle" (include "guestbook.internal.existingCA" (dict "namespace" $namespace "values" $values)) }}
{{- else if eq $provider "certManager" }}
{{- $_ := set $certificate "injectFrom" (printf "%s/%s" $namespace .certificate) }}
{{- end }}
{{- toYaml $certificate }}
{{- end }}

{{/*
The Secret of a generated certificate, or under Argo CD a Job that writes it. Nothing, if another
provider is in use.

  root            the top context
  certificate     what library.certificate gave
  deployment      optional: the Deployment that the Job rolls when the certificate is renewed
  crds, subchart  optional: the "values" and "subchart" of library.crds, for CRDs that need the CA
  apiServices     optional: the names of APIServices that need it
  pullSecrets     optional: imagePullSecrets for the Job
  naming          optional: the template that names objects
  labels          optional: the labels of every object, as YAML
*/}}
{{- define "guestbook.library.certificateSecret" -}}
{{- $certificate := fromYaml .certificate }}
{{- if ne $certificate.provider "generated" }}
{{- else if include "guestbook.internal.underArgo" .root }}
{{- include "guestbook.internal.certificateJob" . }}
{{- else }}
{{- include "guestbook.internal.header" (dict "call" . "apiVersion" "v1" "kind" "Secret" "name" $certificate.secret "namespace" (include "guestbook.internal.namespace" .root)) }}
type: kubernetes.io/tls
data:
  {{- toYaml .root.generatedCertificate | nindent 2 }}
{{- end }}
{{- end }}

{{/* Not empty if cert-manager is used. With `fallback`, a cluster that lacks it does without. */}}
{{- define "guestbook.internal.hasCertManager" -}}
{{- if (.certManager).enabled }}
{{- if or (not .certManager.fallback) (.root.Capabilities.APIVersions.Has "cert-manager.io/v1") }}true
{{- /* Plain `helm template` knows nothing of the cluster. */}}
{{- else if not (or (include "guestbook.library.online" .) (include "guestbook.internal.underArgo" .root)) }}true
{{- end }}
{{- end }}
{{- end }}

{{/*
Leaves the Secret's data in the top context as generatedCertificate. It is made once for each
render, so that admission and conversion trust one CA, and taken from the cluster once it is there.
*/}}
{{- define "guestbook.internal.generateCertificate" -}}
{{- if not (hasKey .root "generatedCertificate") }}
{{- $data := (lookup "v1" "Secret" (include "guestbook.internal.namespace" .root) .certificate.secret).data | default dict }}
{{- if not (and (get $data "ca.crt") (get $data "tls.crt") (get $data "tls.key")) }}
{{- /* An RSA key takes Helm a hundred times as long to make. */}}
{{- $ca := genCAWithKey (printf "%.60s-ca" .service) 3650 (genPrivateKey "ecdsa") }}
{{- $leaf := genSignedCertWithKey .service nil .certificate.hosts 3650 $ca (genPrivateKey "ecdsa") }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- end }}
{{- $_ := set .root "generatedCertificate" $data }}
{{- end }}
{{- end }}

{{/* The CA of the user's own Secret, in base64. */}}
{{- define "guestbook.internal.existingCA" -}}
{{- $ca := .values.caBundle }}
{{- if not $ca }}
{{- $ca = get ((lookup "v1" "Secret" .namespace .values.existingSecret).data | default dict) "ca.crt" }}
{{- end }}
{{- $ca = ternary (b64enc $ca) (nospace $ca) (contains "-----BEGIN" $ca) }}
{{- if not (contains "-----BEGIN CERTIFICATE" (b64dec $ca)) }}
{{- fail (printf "The API server would not trust the webhook: no CA certificate is in webhook.caBundle, or readable as ca.crt in the Secret %s/%s. Add: --set-file webhook.caBundle=ca.crt" .namespace .values.existingSecret) }}
{{- end }}
{{- $ca }}
{{- end }}
