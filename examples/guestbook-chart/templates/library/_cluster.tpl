{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
Not empty if Helm has a cluster to ask. It has none under `helm template`, and so under Argo CD.

  root  the top context
*/}}
{{- define "guestbook.library.online" -}}
{{- if not (hasKey .root "isOnline") }}
{{- /* Even an empty list is an answer. */}}
{{- $_ := set .root "isOnline" (lookup "v1" "ServiceAccount" .root.Release.Namespace "" | empty | not) }}
{{- end }}
{{- if .root.isOnline }}true{{ end }}
{{- end }}

{{/*
Not empty if the manifests are for a cluster that Helm cannot ask, from the top context. Argo CD
passes on the cluster's kinds, which plain `helm template` lacks.
*/}}
{{- define "guestbook.internal.underArgo" -}}
{{- if and (.Capabilities.APIVersions.Has "apps/v1/Deployment") (not (include "guestbook.library.online" (dict "root" .))) }}true{{ end }}
{{- end }}

{{/* Not empty if a live "object" belongs to the release of "root". */}}
{{- define "guestbook.internal.owns" -}}
{{- $marks := dig "metadata" "annotations" dict .object }}
{{- if and (eq (get $marks "meta.helm.sh/release-name") .root.Release.Name) (eq (get $marks "meta.helm.sh/release-namespace") .root.Release.Namespace) }}true{{ end }}
{{- end }}

{{/*
A Job's security context as YAML. OpenShift assigns user and group ids, and refuses fixed ones.

  root     the top context
  context  the security context of a pod or of a container
*/}}
{{- define "guestbook.library.jobSecurityContext" -}}
{{- $context := default dict .context }}
{{- if .root.Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- $context = omit $context "runAsUser" "runAsGroup" "fsGroup" }}
{{- end }}
{{- toYaml $context }}
{{- end }}
