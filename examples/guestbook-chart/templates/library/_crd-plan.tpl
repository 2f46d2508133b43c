{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
Decides what this release does with each CRD, and refuses what would harm one. Takes:

  root, values     the top context, and the values under `crds`
  files            where files/crds.yaml is, the index that `make sync-crds` writes
  mode             managed (templates), job (a hook), static (crds/) or external
  conversion       the service, caBundle and certificate of this release's webhook, if it has one
  needsConversion  what to say if a CRD needs that webhook and there is none
  toManage         the flags that make this release upgrade the CRDs

The answer is left in the root as .crdPlan, with the lists write, leave and missing.
*/}}
{{- define "guestbook.crds.plan" -}}
{{- if not (hasKey .root "crdPlan") }}
{{- $index := .files.Get "files/crds.yaml" | fromYaml }}
{{- $plan := merge (dict "live" dict "write" list "leave" list "missing" list "stale" list "writes" (has .mode (list "managed" "job"))) (omit . "root" "files") }}
{{- $_ := set $plan "files" .files }}
{{- if and .values.guard $index.crds }}
{{- include "guestbook.crds.list (if you may not list CRDs, set crds.guard=false)" $plan }}
{{- end }}
{{- if and $plan.writes (not $plan.live) (or .conversion (not $index.converts)) }}
{{- /* There is nothing to compare with, and nothing to refuse. */}}
{{- $_ := set $plan "write" (default list $index.crds) }}
{{- else }}
{{- range $index.crds }}
{{- include "guestbook.crds.planOne" (list $.root $plan .) }}
{{- end }}
{{- end }}
{{- include "guestbook.crds.refuseStale" (list .root $plan) }}
{{- include "guestbook.crds.refuseDeletion" (list .root $plan $index) }}
{{- $_ := set .root "crdPlan" $plan }}
{{- end }}
{{- end }}

{{/* Helm's error shows a template's name, which is the only way to explain a forbidden lookup. */}}
{{- define "guestbook.crds.list (if you may not list CRDs, set crds.guard=false)" -}}
{{- $found := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "" }}
{{- $_ := set . "online" (not (empty $found)) }}
{{- range $found.items }}
{{- $_ := set $.live .metadata.name . }}
{{- end }}
{{- end }}

{{/* Not empty if a live object belongs to this release. */}}
{{- define "guestbook.crds.owns" -}}
{{- $release := (first .).Release }}
{{- $marks := dig "metadata" "annotations" dict (last .) }}
{{- if and (eq (get $marks "meta.helm.sh/release-name") $release.Name) (eq (get $marks "meta.helm.sh/release-namespace") $release.Namespace) }}true{{ end }}
{{- end }}

{{/* How a live CRD stands to the chart's: absent, unknown, older, same, diverged or newer. */}}
{{- define "guestbook.crds.state" -}}
{{- $crd := first . }}
{{- $marks := dig "metadata" "annotations" dict (last .) }}
{{- $revision := get $marks "crdscaffold/revision" | atoi }}
{{- if not (last .) }}absent
{{- else if not $revision }}unknown
{{- else if eq (get $marks "crdscaffold/allow-downgrade") (printf "%d-to-%d" $revision (int $crd.revision)) }}older
{{- else if lt $revision (int $crd.revision) }}older
{{- else if gt $revision (int $crd.revision) }}newer
{{- else if eq (get $marks "crdscaffold/hash") $crd.hash }}same
{{- else }}diverged
{{- end }}
{{- end }}

{{/*
Who converts for a live CRD once this release is applied, from the root, the plan and the CRD:
none, ours, other, gone (no such Service) or broken (this release drops that Service, or its CA).
*/}}
{{- define "guestbook.crds.converter" -}}
{{- $root := index . 0 }}
{{- $plan := index . 1 }}
{{- $live := index . 2 }}
{{- $ours := $plan.conversion }}
{{- $client := dig "spec" "conversion" "webhook" "clientConfig" dict $live }}
{{- if not $client.service }}none
{{- else if deepEqual (pick $client.service "name" "namespace") (pick (default dict $ours.service) "name" "namespace") }}
{{- $trusted := or (not $ours.caBundle) (eq (toString $ours.caBundle) (toString $client.caBundle)) }}
{{- $injected := or (not $ours.certificate) (eq $ours.certificate (dig "metadata" "annotations" "cert-manager.io/inject-ca-from" "" $live)) }}
{{- ternary "ours" "broken" (and $trusted $injected) }}
{{- else if and (eq $plan.mode "external") (ne $client.service.namespace $root.Release.Namespace) }}other
{{- else }}
{{- $service := lookup "v1" "Service" $client.service.namespace $client.service.name }}
{{- if not $service }}gone{{ else if include "guestbook.crds.owns" (list $root $service) }}broken{{ else }}other{{ end }}
{{- end }}
{{- end }}

{{/* Puts one CRD on one of the plan's lists, or refuses. */}}
{{- define "guestbook.crds.planOne" -}}
{{- $root := index . 0 }}
{{- $plan := index . 1 }}
{{- $crd := index . 2 }}
{{- $live := get $plan.live $crd.name | default dict }}
{{- $state := include "guestbook.crds.state" (list $crd $live) }}
{{- $converts := dig "conversion" "webhook" "clientConfig" "service" nil $crd }}
{{- $converter := include "guestbook.crds.converter" (list $root $plan $live) }}
{{- $was := dig "metadata" "annotations" "crdscaffold/revision" "" $live }}
{{- $allow := printf "kubectl annotate --overwrite crd %s crdscaffold/allow-downgrade=%s-to-%d" $crd.name $was (int $crd.revision) }}
{{- $list := "" }}

{{- if eq $state "diverged" }}
{{- fail (printf "The CRD %s is at revision %s in the cluster and in this chart, but they differ, so they come from different branches. Install a later chart. Or replace the cluster's, losing any field that only it has:\n  %s" $crd.name $was $allow) }}

{{- else if not $plan.writes }}
{{- if and $converts (eq $plan.mode "static") }}
{{- include "guestbook.crds.refuseStaticConversion" (list $plan $crd $converter) }}
{{- end }}
{{- if eq $converter "broken" }}
{{- fail (printf "The CRD %s converts through this release's webhook, and with these values its Service or CA would change while the CRD does not. Let this release update the CRD: %s\nOr set crds.guard=false, and then point the CRD at the new Service and CA yourself." $crd.name $plan.toManage) }}
{{- end }}
{{- if or (eq $state "older") (and (eq $state "absent") $plan.online $root.Release.IsUpgrade) }}
{{- $list = "stale" }}
{{- else if and (eq $state "absent") $plan.online (eq $plan.mode "external") }}
{{- $list = "missing" }}
{{- end }}

{{- else if eq $state "newer" }}
{{- if has $converter (list "gone" "broken") }}
{{- fail (printf "The CRD %s is newer in the cluster (revision %s) than in this chart (%d), and its conversion webhook would not work. Use the newer chart. Or downgrade the CRD, losing the fields that only it has:\n  %s" $crd.name $was (int $crd.revision) $allow) }}
{{- end }}
{{- $list = "leave" }}

{{- else }}
{{- $list = "write" }}
{{- if and (eq $plan.mode "job") (eq $state "same") (eq $converter "other") }}
{{- $list = "leave" }}
{{- else if and (eq $plan.mode "managed") $live (not (include "guestbook.crds.owns" (list $root $live))) (or (eq $converter "other") (and (eq $converter "none") (not $converts))) }}
{{- /* A CRD with no revision counts as new enough only if it says the same. */}}
{{- if or (eq $state "same") (and (eq $state "unknown") (deepEqual ($live.spec | toJson | fromJson).versions ($plan.files.Get (printf "files/%s.json" $crd.name) | fromJson).versions)) }}
{{- $list = "leave" }}
{{- end }}
{{- end }}
{{- end }}

{{- if has $list (list "write" "stale") }}
{{- include "guestbook.crds.refuseDroppedVersion" (list $crd $live) }}
{{- end }}
{{- if and $converts (not $plan.conversion) (eq $list "write") }}
{{- fail (printf "The CRD %s has a conversion webhook. %s" $crd.name $plan.needsConversion) }}
{{- end }}
{{- with $list }}
{{- $_ := set $plan . (append (get $plan .) $crd) }}
{{- end }}
{{- end }}

{{/* A plain file cannot follow the release, so it works only if it names this release's Service and Certificate. */}}
{{- define "guestbook.crds.refuseStaticConversion" -}}
{{- $plan := index . 0 }}
{{- $crd := index . 1 }}
{{- $service := pick $crd.conversion.webhook.clientConfig.service "name" "namespace" }}
{{- $fits := and (deepEqual $service $plan.conversion.service) (not $plan.conversion.caBundle) (eq (default "" $crd.certificate) $plan.conversion.certificate) }}
{{- $tenant := and (not $plan.conversion) (not $plan.values.guard) (not $plan.values.static) }}
{{- if not (or $fits $tenant (eq (index . 2) "other")) }}
{{- fail (printf "The CRD %s converts through the Service %s/%s, and a plain file in crds/ cannot follow this release's Service and CA. Add:\n  %s" $crd.name $service.namespace $service.name $plan.toManage) }}
{{- end }}
{{- end }}

{{- define "guestbook.crds.refuseDroppedVersion" -}}
{{- $crd := first . }}
{{- range dig "status" "storedVersions" list (last .) }}
{{- if not (has . $crd.versions) }}
{{- fail (printf "This chart drops version %s of the CRD %s, but the cluster may hold objects stored in it. First run a release that has both versions and stores %s. Then rewrite every object, and only if that succeeds, drop the record:\n  kubectl get %s --all-namespaces -o json | kubectl replace -f -\n  kubectl patch crd %s --subresource=status --type=merge -p '{\"status\":{\"storedVersions\":[\"%s\"]}}'" . $crd.name $crd.storage $crd.name $crd.name $crd.storage) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "guestbook.crds.refuseStale" -}}
{{- $plan := last . }}
{{- $names := list }}
{{- $command := printf "helm show crds oci://registry.example.com/charts/guestbook --version %s | kubectl apply --server-side --force-conflicts --field-manager=helm -f -" (first .).Chart.Version }}
{{- $fix := printf "Upgrade them first (for a chart on disk, give its path):\n  %s\nOr let this release do it: %s" $command $plan.toManage }}
{{- range $plan.stale }}
{{- $names = append $names .name }}
{{- if or .conversion (dig "metadata" "annotations" "meta.helm.sh/release-name" "" (get $plan.live .name | default dict)) }}
{{- $fix = printf "Upgrade the release that owns them first, or let this one do it:\n  %s" $plan.toManage }}
{{- end }}
{{- end }}
{{- if $names }}
{{- fail (printf "The operator needs newer CRDs than the cluster has, and this release does not upgrade them: %s. %s" (join ", " $names) $fix) }}
{{- end }}
{{- end }}

{{/* An upgrade deletes what leaves the release, with all its custom resources, unless the live CRD says keep. */}}
{{- define "guestbook.crds.refuseDeletion" -}}
{{- $root := index . 0 }}
{{- $plan := index . 1 }}
{{- $index := index . 2 }}
{{- $staying := dict }}
{{- $left := dict }}
{{- if eq $plan.mode "managed" }}
{{- range $plan.write }}{{ $_ := set $staying .name true }}{{ end }}
{{- range $plan.leave }}{{ $_ := set $left .name true }}{{ end }}
{{- end }}
{{- $doomed := list }}
{{- range $name, $live := $plan.live }}
{{- $marks := default dict $live.metadata.annotations }}
{{- if and $root.Release.IsUpgrade (not (hasKey $staying $name)) (ne (get $marks "helm.sh/resource-policy") "keep") }}
{{- /* Under an umbrella chart, other groups belong to other charts. A CRD that another release took over is still in this one's manifest. */}}
{{- $ours := and (include "guestbook.crds.owns" (list $root $live)) (or $root.Chart.IsRoot (has $live.spec.group $index.groups)) }}
{{- if or $ours (and (hasKey $left $name) (hasKey $marks "meta.helm.sh/release-name")) }}
{{- $doomed = append $doomed $name }}
{{- end }}
{{- end }}
{{- end }}
{{- if $doomed }}
{{- fail (printf "This upgrade could delete CRDs and all their custom resources. Protect them, then run it again:\n  kubectl annotate --overwrite crd %s helm.sh/resource-policy=keep" (join " " $doomed)) }}
{{- end }}
{{- end }}
