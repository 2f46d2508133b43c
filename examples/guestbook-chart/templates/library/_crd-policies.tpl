{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
The admission policies, which stop what no template can: a rollback, Argo CD, kubectl, and Helm 4
applying crds/. "call" holds the arguments of library.crds, and "plan" its plan.
*/}}
{{- define "guestbook.internal.policies" -}}
{{- $group := "admissionregistration.k8s.io" }}
{{- $served := .call.root.Capabilities.APIVersions }}
{{- if $served.Has (print $group "/v1/ValidatingAdmissionPolicy") }}
{{- $validating := merge (dict "apiVersion" (print $group "/v1") "kind" "ValidatingAdmissionPolicy") . }}
{{- include "guestbook.internal.policy" (merge (dict "role" "guard" "action" "Deny") $validating) }}
{{- $version := "" }}
{{- range list "v1beta1" "v1" }}
{{- if $served.Has (printf "%s/%s/MutatingAdmissionPolicy" $group .) }}{{ $version = . }}{{ end }}
{{- end }}
{{- if $version }}
{{- include "guestbook.internal.policy" (merge (dict "role" "hold" "apiVersion" (print $group "/" $version) "kind" "MutatingAdmissionPolicy") .) }}
{{- include "guestbook.internal.policy" (merge (dict "role" "held" "action" "Warn") $validating) }}
{{- end }}
{{- end }}
{{- end }}

{{/*
One policy with its binding. All releases share it, so only the first renders it. That release may
be gone or never be upgraded, so a later edition goes beside an earlier one under a name of its own.
*/}}
{{- define "guestbook.internal.policy" -}}
{{- $edition := 2 }}
{{- $name := printf "guestbook-crd-%s" .role }}
{{- $live := lookup .apiVersion .kind "" $name }}
{{- $isOurs := include "guestbook.internal.owns" (dict "root" .call.root "object" $live) }}
{{- $liveEdition := dig "metadata" "annotations" "crdscaffold/edition" "1" $live | atoi }}
{{- if and $live (not $isOurs) (lt $liveEdition $edition) }}
{{- $name = printf "%s-%d" $name $edition }}
{{- end }}

{{- $binding := dict "policyName" $name }}
{{- with .action }}{{ $_ := set $binding "validationActions" (list .) }}{{ end }}
{{- $specs := dict .kind (include (printf "guestbook.internal.%sPolicy" .role) .plan) (print .kind "Binding") (toYaml $binding) }}
{{- if and $isOurs (gt $liveEdition $edition) }}
{{- /* Going back to an older chart leaves the later edition as it is. */}}
{{- $_ := set $specs .kind (toYaml $live.spec) }}
{{- $edition = $liveEdition }}
{{- end }}
{{- $annotations := dict "crdscaffold/edition" (toString $edition) }}
{{- if ne (toString .plan.values.keep) "false" }}
{{- $_ := merge $annotations (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false") }}
{{- end }}
{{- range $kind, $spec := $specs }}
{{- $present := lookup $.apiVersion $kind "" $name }}
{{- if or (not $present) (include "guestbook.internal.owns" (dict "root" $.call.root "object" $present)) }}
---
{{ include "guestbook.internal.header" (dict "call" $.call "apiVersion" $.apiVersion "kind" $kind "name" $name "labels" (dict "crdscaffold/chart" "guestbook") "annotations" $annotations) }}
spec:
  {{- nindent 2 $spec }}
{{- end }}
{{- end }}
{{- end }}
