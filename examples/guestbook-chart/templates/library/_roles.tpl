{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
The roles in files/rbac.yaml with their bindings, and the usual roles that are asked for.

  root            the top context
  serviceAccount  the manager's ServiceAccount
  values          optional: namespaced, extraRules and aggregateRoles
  namespaces      optional: the only namespaces that rights are bound in, with commas between them
  leaderElection  optional: true adds a Role for leader election
  secureMetrics   optional: true adds the roles for metrics that check their callers
  crdFiles        optional: where files/crds.yaml is, if not in this chart
  naming          optional: the template that names objects
  prefix          optional, in place of that: what each name starts with, with no namespace at its end
  labels          optional: the labels of every object, as YAML
*/}}
{{- define "guestbook.library.roles" -}}
{{- $synced := (include "guestbook.internal.generated" (dict "root" .root "path" "files/rbac.yaml") | fromYaml).roles }}
{{- range concat (default list $synced) (include "guestbook.internal.usualRoles" . | fromYamlArray) }}
{{- $role := merge (dict "home" (include "guestbook.internal.namespace" $.root)) . }}
{{- range $role.rules }}{{ include "guestbook.internal.followWebhooks" (dict "call" $ "rule" .) }}{{ end }}
{{- if ($.values).namespaced }}
{{- include "guestbook.internal.namespacedRole" (dict "call" $ "role" $role) }}
{{- else }}
{{- include "guestbook.internal.role" (dict "call" $ "role" $role) }}
{{- end }}
{{- end }}
{{- end }}

{{/* A "rule" that names one of the webhook configurations gets the name that it has in this release. */}}
{{- define "guestbook.internal.followWebhooks" -}}
{{- if and .rule.resourceNames (join " " .rule.resources | contains "webhookconfigurations") }}
{{- $names := dict }}
{{- range (include "guestbook.internal.generated" (dict "root" .call.root "path" "files/webhooks.yaml") | fromYaml).configurations }}
{{- $_ := set $names .name (include "guestbook.internal.rbacName" (dict "call" $.call "entry" . "clusterWide" true)) }}
{{- end }}
{{- $followed := list }}
{{- range .rule.resourceNames }}{{ $followed = append $followed (default . (get $names .)) }}{{ end }}
{{- $_ := set .rule "resourceNames" $followed }}
{{- end }}
{{- end }}

{{/*
A role as the source has it. With "namespaces", the rights over what the operator watches are bound
in each of them. Other rights, such as leader election and token reviews, stay where they are.
*/}}
{{- define "guestbook.internal.role" -}}
{{- $role := .role }}
{{- $watched := and $role.watched (default "" .call.namespaces | splitList "," | compact) }}
{{- if eq $role.kind "Role" }}
{{- range default (list (default $role.home $role.namespace)) $watched }}
{{- include "guestbook.internal.roleIn" (dict "call" $.call "role" $role "namespace" .) }}
{{- end }}
{{- else }}
{{- $name := include "guestbook.internal.rbacName" (dict "call" .call "entry" $role "clusterWide" true) }}
{{- include "guestbook.internal.roleObject" (dict "call" .call "role" $role "name" $name) }}
{{- range $binding := $role.bindings }}
{{- $places := list "" }}
{{- if eq $binding.kind "RoleBinding" }}{{ $places = list (default $role.home $binding.namespace) }}{{ end }}
{{- if and $watched (not $binding.namespace) }}{{ $places = $watched }}{{ end }}
{{- range $places }}
{{- include "guestbook.internal.binding" (dict "call" $.call "binding" $binding "role" $role "roleName" $name "namespace" .) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* A role with rbac.namespaced, which creates nothing cluster-wide or in the source's other namespaces. */}}
{{- define "guestbook.internal.namespacedRole" -}}
{{- $role := .role }}
{{- if eq $role.kind "Role" }}
{{- if not $role.namespace }}{{ include "guestbook.internal.role" . }}{{ end }}
{{- else }}
{{- $bindings := list }}
{{- range $role.bindings }}
{{- if and (not .namespace) (or $role.watched (eq .kind "RoleBinding")) }}
{{- $bindings = append $bindings (merge (dict "kind" "RoleBinding" "name" (print .name "-local")) .) }}
{{- end }}
{{- end }}
{{- if and $bindings $role.aggregationRule }}
{{- fail (printf "rbac.namespaced cannot turn the aggregated ClusterRole %s into a Role. Use watchNamespaces, or set rbac.create=false and grant the rights yourself." $role.name) }}
{{- end }}
{{- $rules := list }}
{{- range $role.rules }}
{{- if not .nonResourceURLs }}{{ $rules = append $rules . }}{{ end }}
{{- end }}
{{- $local := set (set (omit $role "bindings" "rules") "bindings" $bindings) "rules" $rules }}
{{- if not $role.external }}
{{- $local = merge (dict "kind" "Role" "name" (print $role.name "-local")) $local }}
{{- end }}
{{- if $bindings }}{{ include "guestbook.internal.role" (dict "call" .call "role" $local) }}{{ end }}
{{- end }}
{{- end }}

{{/* A Role and its bindings in one namespace. */}}
{{- define "guestbook.internal.roleIn" -}}
{{- $isAway := or .role.namespace (ne .namespace .role.home) }}
{{- $name := include "guestbook.internal.rbacName" (dict "call" .call "entry" .role "clusterWide" $isAway) }}
{{- include "guestbook.internal.roleObject" (dict "call" .call "role" .role "name" $name "namespace" .namespace) }}
{{- range .role.bindings }}
{{- include "guestbook.internal.binding" (dict "call" $.call "binding" . "role" $.role "roleName" $name "namespace" $.namespace) }}
{{- end }}
{{- end }}

{{/* An external role is one that the chart only refers to, such as those that Kubernetes provides. */}}
{{- define "guestbook.internal.rbacName" -}}
{{- if .entry.external }}
{{- .entry.name }}
{{- else }}
{{- include "guestbook.internal.name" (dict "call" .call "suffix" .entry.name "unprefixed" .entry.unprefixed "clusterWide" .clusterWide) }}
{{- end }}
{{- end }}

{{- define "guestbook.internal.roleObject" -}}
{{- if not .role.external }}
---
{{ include "guestbook.internal.header" (dict
  "call" .call
  "apiVersion" "rbac.authorization.k8s.io/v1"
  "kind" .role.kind
  "name" .name
  "namespace" .namespace
  "labels" .role.labels
  "annotations" .role.annotations) }}
{{- range $field, $value := pick .role "aggregationRule" "rules" }}
{{- if $value }}
{{ $field }}:
  {{- include "guestbook.internal.yaml" $value | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* A binding in a "namespace", or cluster-wide. A subject with no name is the manager's account. */}}
{{- define "guestbook.internal.binding" -}}
{{- $manager := dict "kind" "ServiceAccount" "name" .call.serviceAccount "namespace" .role.home }}
{{- $subjects := list }}
{{- range ternary .binding.subjects (list dict) (hasKey .binding "subjects") }}
{{- $subjects = append $subjects (ternary . $manager (hasKey . "name")) }}
{{- end }}
{{- $isAway := or .binding.namespace .role.namespace (ne .namespace .role.home) }}
---
{{ include "guestbook.internal.header" (dict
  "call" .call
  "apiVersion" "rbac.authorization.k8s.io/v1"
  "kind" (ternary "ClusterRoleBinding" "RoleBinding" (empty .namespace))
  "name" (include "guestbook.internal.rbacName" (dict "call" .call "entry" .binding "clusterWide" $isAway))
  "namespace" .namespace
  "labels" .binding.labels
  "annotations" .binding.annotations) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .role.kind }}
  name: {{ quote .roleName }}
{{- with $subjects }}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
