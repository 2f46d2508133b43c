{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/* Refuses the planned action for one "crd", if it would harm that CRD or its objects. */}}
{{- define "guestbook.internal.refuseHarm" -}}
{{- $plan := .plan }}
{{- $crd := .crd }}
{{- $converts := dig "conversion" "webhook" "clientConfig" "service" nil $crd }}
{{- $lost := join ", " $crd.lost | default "none" }}

{{- if eq $crd.state "diverged" }}
{{- fail (printf "The cluster's CRD %s and this chart's come from different branches. Only the cluster's has: %s. Only the chart's has: %s. Install a later chart, which has both. Or replace the cluster's, and lose what only it has:\n  %s" $crd.name $lost (join ", " $crd.lacked) $crd.toAllow) }}
{{- end }}
{{- if and (eq $plan.mode "templates") $crd.isOurs (eq $crd.state "newer") }}
{{- fail (printf "The CRD %s is newer in the cluster than in this chart, whose template would replace it. Use the newer chart. Or downgrade the CRD, and lose what only it has (%s):\n  %s" $crd.name $lost $crd.toAllow) }}
{{- end }}
{{- if and $crd.isHeld (has $crd.converter (list "gone" "broken")) (not (and $converts $plan.conversion)) }}
{{- fail (printf "The CRD %s is newer in the cluster than in this chart, and its conversion webhook would not work. Use the newer chart. Or downgrade the CRD, and lose what only it has (%s):\n  %s" $crd.name $lost $crd.toAllow) }}
{{- end }}
{{- if and $converts (eq $plan.mode "static") }}
{{- include "guestbook.internal.refuseStaticConversion" . }}
{{- end }}
{{- if and (not $plan.writes) (eq $crd.converter "broken") }}
{{- fail (printf "The CRD %s converts through this release's webhook, and with these values its Service or CA would change while the CRD does not. Let this release update the CRD: %s\nOr set crds.guard=false, and then point the CRD at the new Service and CA yourself." $crd.name $plan.toManage) }}
{{- end }}
{{- if and (or (has $crd.action (list "write" "stale")) (eq $plan.mode "templates")) (not $crd.isHeld) }}
{{- include "guestbook.internal.refuseDroppedVersion" $crd }}
{{- if and $converts (not $plan.conversion) (eq $crd.action "write") }}
{{- fail (printf "The CRD %s has a conversion webhook. %s" $crd.name $plan.toConvert) }}
{{- end }}
{{- end }}
{{- end }}

{{/* A plain file cannot follow the release, so it works only if it names this release's Service and Certificate. */}}
{{- define "guestbook.internal.refuseStaticConversion" -}}
{{- $plan := .plan }}
{{- $service := pick .crd.conversion.webhook.clientConfig.service "name" "namespace" }}
{{- $fits := and (deepEqual $service $plan.conversion.service) (not $plan.conversion.caBundle) (eq (default "" .crd.certificate) (default "" $plan.conversion.certificate)) }}
{{- /* A tenant skips crds/. So does an Argo CD Application that has turned the Job off. */}}
{{- $isTenant := and (not $plan.conversion) (not $plan.values.guard) }}
{{- $skips := and (not $plan.values.static) (or $isTenant (include "guestbook.internal.underArgo" .root)) }}
{{- if not (or $fits $skips (eq .crd.converter "other")) }}
{{- fail (printf "The CRD %s converts through the Service %s/%s, and a plain file in crds/ cannot follow this release's Service and CA. Add:\n  %s" .crd.name $service.namespace $service.name $plan.toManage) }}
{{- end }}
{{- end }}

{{/* Takes an entry of the index that has its `live` CRD. */}}
{{- define "guestbook.internal.refuseDroppedVersion" -}}
{{- $crd := . }}
{{- range dig "status" "storedVersions" list .live }}
{{- if not (has . $crd.versions) }}
{{- /* Server-side apply fails on an object whose managedFields name a version that is gone. */}}
{{- $get := printf "kubectl get %s --all-namespaces -o json --show-managed-fields" (regexReplaceAll "^[^.]*" $crd.name (print "${0}." $crd.storage)) }}
{{- $edit := printf `sed '/"apiVersion"/{N;/"fieldsType"/s#/[^/"]*"#/%s"#;}'` $crd.storage }}
{{- $trim := printf `kubectl patch crd %s --subresource=status --type=merge -p '{"status":{"storedVersions":["%s"]}}'` $crd.name $crd.storage }}
{{- fail (printf "This chart drops version %s of the CRD %s, but the cluster may hold objects stored in it. First run a release that has both versions and stores %s. Then run `crdscaffold migrate %s`, or:\n  %s | %s | kubectl replace -f - && %s" . $crd.name $crd.storage $crd.name $get $edit $trim) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the plan. */}}
{{- define "guestbook.internal.refuseStale" -}}
{{- $names := list }}
{{- /* Helm 4.2 prints where it pulled the chart from before the first document. */}}
{{- $command := printf "helm show crds oci://registry.example.com/charts/guestbook --version %s | sed -n '/^---/,$p' | kubectl apply --server-side --force-conflicts --field-manager=helm -f -" .root.Chart.Version }}
{{- $fix := printf "Upgrade them first (for a chart on disk, give its path):\n  %s" $command }}
{{- if not .index.adopted }}{{ $fix = printf "%s\nOr let this release do it: %s" $fix .toManage }}{{ end }}
{{- range .stale }}
{{- $names = append $names (ternary .name (printf "%s (it lacks %s)" .name (join ", " .lacked)) (empty .lacked)) }}
{{- $isAnothers := and (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .live) (not .isOurs) }}
{{- if or .conversion $isAnothers }}
{{- $fix = printf "Upgrade the release that owns them first, or let this one do it:\n  %s" $.toManage }}
{{- end }}
{{- end }}
{{- if $names }}
{{- fail (printf "The operator needs newer CRDs than the cluster has, and this release does not upgrade them: %s. %s" (join ", " $names) $fix) }}
{{- end }}
{{- end }}

{{/* An upgrade deletes what leaves the release, with all its custom resources, unless the live CRD says keep. Takes the plan. */}}
{{- define "guestbook.internal.refuseDeletion" -}}
{{- $staying := dict }}
{{- $left := dict }}
{{- if eq .mode "managed" }}
{{- range .write }}{{ $_ := set $staying .name true }}{{ end }}
{{- range .leave }}{{ $_ := set $left .name true }}{{ end }}
{{- end }}
{{- $doomed := list }}
{{- range $name, $live := .live }}
{{- $marks := default dict $live.metadata.annotations }}
{{- if and $.root.Release.IsUpgrade (not (hasKey $staying $name)) (ne (get $marks "helm.sh/resource-policy") "keep") }}
{{- /* Under an umbrella chart, other groups belong to other charts. A CRD that another release took over is still in this one's manifest. */}}
{{- $isOurs := and (include "guestbook.internal.owns" (dict "root" $.root "object" $live)) (or $.root.Chart.IsRoot (has $live.spec.group $.index.groups)) }}
{{- if or $isOurs (and (hasKey $left $name) (hasKey $marks "meta.helm.sh/release-name")) }}
{{- $doomed = append $doomed $name }}
{{- end }}
{{- end }}
{{- end }}
{{- if $doomed }}
{{- fail (printf "This upgrade could delete CRDs and all their custom resources. Protect them, then run it again:\n  kubectl annotate --overwrite crd %s helm.sh/resource-policy=keep" (join " " $doomed)) }}
{{- end }}
{{- end }}
