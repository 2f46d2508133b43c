{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
An image's reference, in the registry that global.imageRegistry names, if it names one.

  root   the top context
  image  a mapping of repository, tag and digest. With neither of the last two, the tag is appVersion
  like   optional: another such mapping, which gives whatever is empty
*/}}
{{- define "guestbook.library.image" -}}
{{- $like := default dict .like }}
{{- $image := default dict .image }}
{{- if not (or $image.repository $image.tag $image.digest) }}
{{- $image = $like }}
{{- end }}
{{- $tag := $image.tag }}
{{- if not (or $tag $image.digest) }}
{{- $tag = default .root.Chart.AppVersion $like.tag }}
{{- end }}
{{- include "guestbook.internal.mirrored" (dict "root" .root "image" (default $like.repository $image.repository)) }}
{{- /* Go would print a large number from a values file as 1e+07. */}}
{{- with $tag }}:{{ toJson . | trimAll "\"" | replace "+" "_" }}{{ end }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/*
A templated list of containers as YAML, with their images in global.imageRegistry.

  root        the top context
  containers  the list
*/}}
{{- define "guestbook.library.containers" -}}
{{- $containers := include "guestbook.library.templated" (dict "root" .root "value" .containers) | printf "%s\n" | fromYamlArray }}
{{- range $containers }}
{{- if .image }}
{{- $_ := set . "image" (include "guestbook.internal.mirrored" (dict "root" $.root "image" .image)) }}
{{- end }}
{{- end }}
{{- toYaml $containers }}
{{- end }}

{{/*
A pod's imagePullSecrets as YAML, with those of global.imagePullSecrets. Empty if there are none.

  root     the top context
  secrets  optional: a templated list of names, or of `name:` entries
*/}}
{{- define "guestbook.library.pullSecrets" -}}
{{- $entries := list }}
{{- range concat (default list .secrets) (default list (.root.Values.global).imagePullSecrets) }}
{{- $entries = append $entries (ternary . (dict "name" (toString .)) (kindIs "map" .)) }}
{{- end }}
{{- with $entries }}
{{- include "guestbook.library.templated" (dict "root" $.root "value" .) | fromYamlArray | uniq | toYaml }}
{{- end }}
{{- end }}

{{/* The "image" with global.imageRegistry for its host. One with no host is Docker Hub's. */}}
{{- define "guestbook.internal.mirrored" -}}
{{- $registry := default "" (.root.Values.global).imageRegistry | trimSuffix "/" }}
{{- $host := regexFind "^(localhost|[^/]*[.:][^/]*)/" .image }}
{{- if or (not $registry) (hasPrefix (print $registry "/") .image) }}
{{- .image }}
{{- else if contains "/" .image }}
{{- $registry }}/{{ trimPrefix $host .image }}
{{- else }}
{{- $registry }}/library/{{ .image }}
{{- end }}
{{- end }}
