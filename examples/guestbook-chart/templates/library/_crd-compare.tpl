{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
Sets the `state` of a "crd" that has its `live` one: absent, same, older, newer or diverged.

Each CRD lists the revisions that came before it, so usually one of the two is known to be the
earlier. Otherwise the fields decide, and it also sets `lost` (those that only the live one has)
and `lacked` (those that only the chart's has).
*/}}
{{- define "guestbook.internal.compareCrd" -}}
{{- $crd := .crd }}
{{- $marks := dig "metadata" "annotations" dict $crd.live }}
{{- $revision := get $marks "crdscaffold/revision" | atoi }}
{{- $generation := dig "metadata" "generation" 0 $crd.live | int64 | toString }}
{{- $step := printf "%d-to-%d" $revision (int $crd.revision) }}
{{- $_ := set $crd "toAllow" (printf "kubectl annotate --overwrite crd %s crdscaffold/allow-downgrade=%s crdscaffold/allow-generation=%s" $crd.name $step $generation) }}
{{- $_ := set $crd "isAllowed" (and (eq (get $marks "crdscaffold/allow-downgrade") $step) (eq (get $marks "crdscaffold/allow-generation") $generation)) }}

{{- $state := "" }}
{{- if not $crd.live }}
{{- $state = "absent" }}
{{- else if $crd.isAllowed }}
{{- $state = "older" }}
{{- else if eq (get $marks "crdscaffold/hash") $crd.hash }}
{{- $state = "same" }}
{{- else if get $marks "crdscaffold/ancestors" | splitList " " | has (printf "%d-%s" (int $crd.revision) $crd.hash) }}
{{- $state = "newer" }}
{{- else if get $crd.annotations "crdscaffold/ancestors" | splitList " " | has (printf "%d-%s" $revision (get $marks "crdscaffold/hash")) }}
{{- $state = "older" }}
{{- end }}

{{- /* `kubectl apply` of config/crd changes the schema and leaves the annotations. */}}
{{- $isEdited := false }}
{{- range dig "metadata" "managedFields" list $crd.live }}
{{- if and (hasKey (dig "fieldsV1" "f:spec" dict .) "f:versions") (not (regexMatch "^(helm|argocd|crdscaffold)" (toString .manager))) }}
{{- $isEdited = not $crd.isAllowed }}
{{- end }}
{{- end }}

{{- if or $isEdited (has $state (list "" "newer")) }}
{{- $found := dict "lost" list "lacked" list }}
{{- include "guestbook.internal.compareSpecs" (dict "plan" .plan "crd" $crd "found" $found) }}
{{- $_ := set (set $crd "lost" $found.lost) "lacked" $found.lacked }}
{{- if eq $state "newer" }}
{{- else if $found.lost }}
{{- $state = ternary "newer" "diverged" (empty $found.lacked) }}
{{- else if or $found.lacked (and $found.differs (not $state)) }}
{{- $state = "older" }}
{{- end }}
{{- end }}
{{- $_ := set $crd "state" (default "same" $state) }}
{{- end }}

{{/* Fills "found" with `lost`, `lacked`, and whether anything else but a description `differs`. */}}
{{- define "guestbook.internal.compareSpecs" -}}
{{- $found := .found }}
{{- $json := .plan.files.Get (printf "files/%s.json" .crd.name) }}
{{- $ours := dict }}
{{- if $json }}{{ $ours = fromJson $json }}{{ else }}{{ $ours = (.plan.files.Get .crd.file | fromYaml).spec }}{{ end }}
{{- /* This gives both sides the same types of number. */}}
{{- $live := toJson .crd.live.spec | fromJson }}

{{- $defaults := dict "singular" (lower $ours.names.kind) "listKind" (print $ours.names.kind "List") }}
{{- if not (and (deepEqual $live.names (merge dict $ours.names $defaults)) (eq $live.scope $ours.scope)) }}
{{- $_ := set $found "differs" true }}
{{- end }}
{{- $versions := dict }}
{{- range $ours.versions }}{{ $_ := set $versions .name . }}{{ end }}
{{- range $live.versions }}
{{- if $version := get $versions .name }}
{{- if not (deepEqual (omit . "schema") (omit $version "schema")) }}{{ $_ := set $found "differs" true }}{{ end }}
{{- include "guestbook.internal.compareSchemas" (dict "live" .schema.openAPIV3Schema "ours" $version.schema.openAPIV3Schema "path" .name "found" $found) }}
{{- $_ := unset $versions .name }}
{{- else }}
{{- $_ := set $found "lost" (append $found.lost .name) }}
{{- end }}
{{- end }}
{{- $_ := set $found "lacked" (concat $found.lacked (keys $versions | sortAlpha)) }}
{{- end }}

{{/* The same for a "live" schema and "ours" at a "path". Each list ends after its first ten. */}}
{{- define "guestbook.internal.compareSchemas" -}}
{{- $found := .found }}
{{- $live := .live }}
{{- $ours := .ours }}
{{- $liveFields := default dict $live.properties }}
{{- $ourFields := default dict $ours.properties }}
{{- $liveTakesAny := or (index $live "x-kubernetes-preserve-unknown-fields") $live.additionalProperties }}
{{- $oursTakesAny := or (index $ours "x-kubernetes-preserve-unknown-fields") $ours.additionalProperties }}
{{- $lost := list }}
{{- $lacked := list }}
{{- if not (or $found.differs (deepEqual (omit $live "description" "properties" "items" "additionalProperties") (omit $ours "description" "properties" "items" "additionalProperties"))) }}
{{- $_ := set $found "differs" true }}
{{- end }}

{{- $shared := 0 }}
{{- range $name, $field := $liveFields }}
{{- if $other := index $ourFields $name }}
{{- $shared = add1 $shared }}
{{- /* Once a difference is known, only what has fields of its own can add anything. */}}
{{- if and (or (not $found.differs) (not (eq $field.type "string" "integer" "boolean"))) (not (deepEqual $field $other)) }}
{{- include "guestbook.internal.compareSchemas" (dict "live" $field "ours" $other "path" (print $.path "." $name) "found" $found) }}
{{- end }}
{{- else if not $oursTakesAny }}
{{- $lost = append $lost $name }}
{{- end }}
{{- end }}
{{- if ne (int $shared) (len $ourFields) }}
{{- range $name, $field := $ourFields }}
{{- if not (or (hasKey $liveFields $name) (and $liveTakesAny $oursTakesAny)) }}{{ $lacked = append $lacked $name }}{{ end }}
{{- end }}
{{- end }}
{{- if ne (len $liveFields) (len $ourFields) }}{{ $_ := set $found "differs" true }}{{ end }}
{{- if and $liveTakesAny (not $oursTakesAny) }}{{ $lost = append $lost "*" }}{{ end }}
{{- if and $oursTakesAny (not $liveTakesAny) }}{{ $lacked = append $lacked "*" }}{{ end }}

{{- $liveInner := or $live.items $live.additionalProperties }}
{{- $ourInner := or $ours.items $ours.additionalProperties }}
{{- if and (kindIs "map" $liveInner) (kindIs "map" $ourInner) (not (deepEqual $liveInner $ourInner)) }}
{{- include "guestbook.internal.compareSchemas" (dict "live" $liveInner "ours" $ourInner "path" (print .path "[*]") "found" $found) }}
{{- end }}
{{- if or $lost $lacked }}
{{- range $list, $names := dict "lost" $lost "lacked" $lacked }}
{{- range $names }}
{{- if lt (len (get $found $list)) 10 }}{{ $_ := set $found $list (append (get $found $list) (print $.path "." .)) }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
