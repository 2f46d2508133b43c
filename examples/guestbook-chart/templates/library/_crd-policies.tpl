{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/*
A policy against lowering the revision of this chart's CRDs. It stops what no template can: a
rollback, and Helm 4 applying crds/. All releases share it, so only the first renders it.
*/}}
{{- define "guestbook.crds.policy" -}}
{{- $call := . }}
{{- with .root }}
{{- $api := "admissionregistration.k8s.io/v1" }}
{{- $name := "guestbook-crd-guard" }}
{{- if and .crdPlan.values.guard (ne .crdPlan.mode "external") (.Capabilities.APIVersions.Has (printf "%s/ValidatingAdmissionPolicy" $api)) }}
{{- range $kind := list "ValidatingAdmissionPolicy" "ValidatingAdmissionPolicyBinding" }}
{{- $live := lookup $api $kind "" $name }}
{{- if or (not $live) (include "guestbook.crds.owns" (list $call.root $live)) }}
---
{{ include "guestbook.internal.header" (dict "call" $call "apiVersion" $api "kind" $kind "name" $name "annotations" (ternary dict (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false") (eq (toString $call.root.crdPlan.values.keep) "false"))) }}
spec:
{{- if hasSuffix "Binding" $kind }}
  policyName: {{ $name }}
  validationActions: [Deny]
{{- else }}
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    - name: from-this-chart
      expression: >-
        oldObject.metadata.?annotations[?'crdscaffold/chart'].orValue('') == 'guestbook'
        && oldObject.metadata.annotations[?'crdscaffold/revision'].orValue('').matches('^[0-9]{1,9}$')
  variables:
    - name: was
      expression: oldObject.metadata.annotations['crdscaffold/revision']
    - name: now
      expression: object.metadata.?annotations[?'crdscaffold/revision'].orValue('0')
    - name: step
      expression: variables.was + '-to-' + variables.now
  validations:
    - expression: >-
        int(variables.now) > int(variables.was)
        || (variables.now == variables.was
        && object.metadata.annotations[?'crdscaffold/hash'] == oldObject.metadata.annotations[?'crdscaffold/hash'])
        || oldObject.metadata.annotations[?'crdscaffold/allow-downgrade'].orValue('') == variables.step
      messageExpression: >-
        'the CRD stays at revision ' + variables.was + ', because revision ' + variables.now
        + ' could drop fields from stored objects. After `helm rollback`, the operator is rolled back and only the CRD is not;'
        + ' `helm upgrade` to the older version goes back cleanly. For `helm install`, add --skip-crds.'
        + (variables.now == '0' ? ' Do not uninstall now: Helm may take the old manifest, which lacks keep. Upgrade first.' : '')
        + ' To downgrade anyway: kubectl annotate --overwrite crd ' + oldObject.metadata.name
        + ' crdscaffold/allow-downgrade=' + variables.step
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
