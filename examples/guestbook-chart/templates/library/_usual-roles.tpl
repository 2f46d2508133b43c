{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/* The roles that library.roles adds on request, in the form of files/rbac.yaml. */}}
{{- define "guestbook.internal.usualRoles" -}}
{{- if .leaderElection }}
- kind: Role
  name: leader-election
  bindings:
    - {kind: RoleBinding, name: leader-election}
  rules:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
    {{- /* Before version 0.12, controller-runtime also locks a ConfigMap. */}}
    - {apiGroups: [""], resources: [configmaps], verbs: [get, create, update]}
    - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}
{{- if .secureMetrics }}
{{- /* The manager asks the API server who is scraping, and whether they may. */}}
- kind: ClusterRole
  name: metrics-auth
  bindings:
    - {kind: ClusterRoleBinding, name: metrics-auth}
  rules:
    - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
    - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- /* This one is for whatever scrapes. */}}
- kind: ClusterRole
  name: metrics-scraper
  rules:
    - {nonResourceURLs: [/metrics], verbs: [get]}
{{- end }}
{{- with (.values).extraRules }}
- kind: ClusterRole
  name: extra-rules
  watched: true
  bindings:
    - {kind: ClusterRoleBinding, name: extra-rules}
  rules: {{ toJson . }}
{{- end }}
{{- if (.values).aggregateRoles }}
{{- include "guestbook.internal.aggregatedRoles" . }}
{{- end }}
{{- end }}

{{/* Whoever may view or edit a namespace may then view or edit its custom resources. */}}
{{- define "guestbook.internal.aggregatedRoles" -}}
{{- if .values.namespaced }}
{{- fail "rbac.aggregateRoles needs ClusterRoles, and rbac.namespaced creates none. Turn one of them off." }}
{{- end }}
{{- with ((default .root.Files .crdFiles).Get "files/crds.yaml" | fromYaml).crds }}
- kind: ClusterRole
  name: aggregate-to-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  rules:
    {{- range . }}
    {{- $name := splitn "." 2 .name }}
    - apiGroups: [{{ quote $name._1 }}]
      resources: [{{ quote $name._0 }}, {{ $name._0 }}/status]
      verbs: [get, list, watch]
    {{- end }}
- kind: ClusterRole
  name: aggregate-to-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
  rules:
    {{- range . }}
    {{- $name := splitn "." 2 .name }}
    - apiGroups: [{{ quote $name._1 }}]
      resources: [{{ quote $name._0 }}]
      verbs: [get, list, watch, create, update, patch, delete, deletecollection]
    {{- end }}
{{- end }}
{{- end }}
