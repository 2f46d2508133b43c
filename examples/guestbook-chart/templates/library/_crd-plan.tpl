{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
Decides what this release does with each CRD, and refuses what would harm one. cluster/decision.py
is the same decision for `crdscaffold preflight`. It takes the plan of library.crds, and adds lists
of the index's entries to it:

  write    those that this release applies. One with `isHeld` is applied as the cluster has it
  leave    those that stay as the cluster has them
  stale    those that the cluster has too old, and that this release does not upgrade
  missing  those that the cluster lacks, and that someone else is to install
*/}}
{{- define "guestbook.internal.planCrds" -}}
{{- $index := .files.Get "files/crds.yaml" | fromYaml }}
{{- $_ := merge . (dict "write" list "leave" list "stale" list "missing" list "live" dict "index" $index) }}
{{- /* An adopted chart may have its CRDs in templates of its own. */}}
{{- with $index.adopted }}{{ $_ := set $ "mode" . }}{{ end }}
{{- $_ := set . "writes" (has .mode (list "managed" "job")) }}
{{- if and .values.guard $index.crds (include "guestbook.library.online" .) }}
{{- $_ := set . "isOnline" true }}
{{- include "guestbook.internal.readCrds (if you may not read CRDs, set crds.guard=false)" . }}
{{- end }}

{{- if and .writes (not .live) (or .conversion (not $index.converts)) }}
{{- /* There is nothing to compare with, and nothing to refuse. */}}
{{- $_ := set . "write" (default list $index.crds) }}
{{- else }}
{{- $takesOver := false }}
{{- range $index.crds }}
{{- $one := dict "root" $.root "plan" $ "crd" . }}
{{- $_ := set . "live" (get $.live .name | default dict) }}
{{- $_ := set . "isOurs" (include "guestbook.internal.owns" (dict "root" $.root "object" .live)) }}
{{- $_ := set . "converter" (ternary (include "guestbook.internal.converter" $one) "none" (empty $index.adopted)) }}
{{- include "guestbook.internal.compareCrd" $one }}
{{- $_ := set . "action" (include "guestbook.internal.crdAction" $one) }}
{{- $takesOver = or $takesOver (and (eq .action "write") .live (not .isOurs)) }}
{{- end }}
{{- range $index.crds }}
{{- /* Helm needs --take-ownership for one CRD, so it takes the others too, and is not asked again. */}}
{{- if eq .action "share" }}{{ $_ := set . "action" (ternary "leave" "write" (not $takesOver)) }}{{ end }}
{{- include "guestbook.internal.refuseHarm" (dict "root" $.root "plan" $ "crd" .) }}
{{- if .action }}{{ $_ := set $ .action (append (get $ .action) .) }}{{ end }}
{{- end }}
{{- end }}
{{- include "guestbook.internal.refuseStale" . }}
{{- if ne .mode "templates" }}{{ include "guestbook.internal.refuseDeletion" . }}{{ end }}
{{- end }}

{{/* The plan's list for one "crd", or nothing. `share` is `leave`, for a CRD that no release owns. */}}
{{- define "guestbook.internal.crdAction" -}}
{{- $crd := .crd }}
{{- $converts := dig "conversion" "webhook" "clientConfig" "service" nil $crd }}
{{- if eq .plan.mode "templates" }}
{{- else if not .plan.writes }}
{{- if or (eq $crd.state "older") (and (eq $crd.state "absent") .plan.isOnline .root.Release.IsUpgrade) }}stale
{{- else if and (eq $crd.state "absent") .plan.isOnline (eq .plan.mode "external") }}missing
{{- else if eq $crd.state "newer" }}leave
{{- end }}

{{- else if eq $crd.state "newer" }}
{{- /* Held, it stays in the release, which Helm 3 needs for a rollback, and its conversion follows. */}}
{{- if or (and (eq .plan.mode "managed") $crd.isOurs) (has $crd.converter (list "gone" "broken")) }}
{{- $_ := set $crd "isHeld" true }}write
{{- else }}leave
{{- end }}

{{- else if ne $crd.state "same" }}write
{{- else if eq .plan.mode "job" }}{{ ternary "leave" "write" (eq $crd.converter "other") }}
{{- else if $crd.isOurs }}write
{{- else if eq $crd.converter "other" }}leave
{{- else if or $converts (ne $crd.converter "none") }}write
{{- else if dig "metadata" "annotations" "meta.helm.sh/release-name" "" $crd.live }}leave
{{- else }}share
{{- end }}
{{- end }}
