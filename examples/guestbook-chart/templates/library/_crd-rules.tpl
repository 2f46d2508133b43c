{{/* crdscaffold's library. Do not edit: `copier update` replaces this folder. */}}

{{/* What the policies say. A change here needs a new edition in _crd-policies.tpl. Each takes the plan. */}}

{{/* Denies a change that could drop fields from stored objects, and the deletion of a kept CRD. */}}
{{- define "guestbook.internal.guardPolicy" -}}
{{- $names := list }}
{{- range .index.crds }}{{ $names = append $names .name }}{{ end -}}
failurePolicy: Fail
{{ include "guestbook.internal.matchingCrds" (dict "operations" (list "UPDATE" "DELETE")) }}
matchConditions:
  - name: from-this-chart
    expression: >-
      oldObject.metadata.?annotations[?'crdscaffold/chart'].orValue('') == 'guestbook'
      || (request.operation == 'DELETE' && oldObject.metadata.name in {{ toJson $names }})
variables:
  {{- include "guestbook.internal.lineageVariables" . | nindent 2 }}
  - name: keepsFields
    expression: >-
      {{ include "guestbook.internal.hasFieldsOf" (dict "these" "oldObject" "those" "object" "deeper" "variables.isSame") }}
  - name: toAllow
    expression: >-
      'kubectl annotate --overwrite crd ' + oldObject.metadata.name + ' crdscaffold/allow-downgrade=' + variables.step
      + ' crdscaffold/allow-generation=' + string(oldObject.metadata.generation)
validations:
  - expression: >-
      request.operation != 'DELETE' || !('meta.helm.sh/release-name' in variables.before)
      || variables.before[?'helm.sh/resource-policy'].orValue('') != 'keep'
    messageExpression: >-
      'deleting this CRD would delete all its resources. If `helm uninstall` stopped here, all else is gone, and this ends it: `kubectl delete secret -n '
      + variables.before[?'meta.helm.sh/release-namespace'].orValue('') + ' -l owner=helm,name=' + variables.before['meta.helm.sh/release-name']
      + '`. To delete the CRD on purpose, first run: kubectl annotate crd ' + oldObject.metadata.name + ' helm.sh/resource-policy-'
  - expression: >-
      request.operation == 'DELETE' || variables.isAllowed || variables.isSame
      || (!variables.isEarlier && variables.now != '0')
    messageExpression: >-
      'the CRD stays at revision ' + variables.was + ', because revision ' + variables.now + ' could drop fields from stored objects. '
      + (variables.dropsConversion
      ? 'It needs the conversion webhook of the newer chart, so upgrade to that chart again.'
      : 'After `helm rollback`, only the CRD is not rolled back: `helm upgrade` to the version that you came from, and then to the older one, goes back cleanly. For `helm install`, add --skip-crds. With Flux, revert the version and set upgrade.crds to Skip; upgrade.strategy.name RetryOnFailure avoids rollbacks. With Argo CD, set helm.skipCrds and crds.upgradeJob.enabled=false, or for the subchart crds.install=false.')
      + ' To downgrade anyway: ' + variables.toAllow
  - expression: >-
      request.operation == 'DELETE' || variables.isAllowed || variables.isLater || variables.keepsFields
    messageExpression: >-
      'this may remove fields from the schema, and so from stored objects. `crdscaffold preflight` or `kubectl diff` shows which. To go on anyway: '
      + variables.toAllow
{{- end }}

{{/* Turns a deploy tool's step back into no change, so that the rest of its rollback succeeds. */}}
{{- define "guestbook.internal.holdPolicy" -}}
{{- /* If this one fails, the guard denies. */ -}}
failurePolicy: Ignore
reinvocationPolicy: Never
{{ include "guestbook.internal.matchingCrds" (dict "operations" (list "UPDATE")) }}
matchConditions:
  - name: from-this-chart
    expression: oldObject.metadata.?annotations[?'crdscaffold/chart'].orValue('') == 'guestbook'
  - name: by-a-deploy-tool
    expression: >-
      dyn(request.options).?fieldManager.orValue('').matches('^(helm|argocd|crdscaffold|kubectl$|kubectl-client-side-apply$)')
variables:
  {{- include "guestbook.internal.lineageVariables" . | nindent 2 }}
  {{- /* A hand-written chart has no revisions. Its CRD counts as earlier if it adds no field. */}}
  - name: addsNothing
    expression: >-
      {{ include "guestbook.internal.hasFieldsOf" (dict "these" "object" "those" "oldObject" "deeper" "true") }}
  - name: holds
    expression: >-
      !variables.isAllowed && !variables.isSame && !variables.dropsConversion
      && (variables.now == '0' ? variables.addsNothing : variables.isEarlier)
  - name: marks
    expression: >-
      ['crdscaffold/chart', 'crdscaffold/revision', 'crdscaffold/hash', 'crdscaffold/ancestors',
      'helm.sh/resource-policy', 'argocd.argoproj.io/sync-options']
mutations:
  {{- /* No field manager owns the marker, so the next write that is not held removes it here. */}}
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        !variables.holds && 'crdscaffold/held' in variables.before && 'crdscaffold/held' in variables.after
        ? [JSONPatch{op: 'remove', path: '/metadata/annotations/crdscaffold~1held'}] : []
  {{- /* The conversion follows the release, whose Service or CA may differ. */}}
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        !variables.holds ? [] :
        (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}])
        + [JSONPatch{op: 'replace', path: '/spec', value: oldObject.spec},
        JSONPatch{op: 'add', path: '/metadata/annotations/crdscaffold~1held', value: variables.now}]
        + variables.marks.filter(key, key in variables.before).map(key,
        JSONPatch{op: 'add', path: '/metadata/annotations/' + jsonpatch.escapeKey(key), value: variables.before[key]})
        + (has(oldObject.spec.conversion.webhook)
        ? [JSONPatch{op: 'replace', path: '/spec/conversion', value: object.spec.conversion}] : [])
{{- end }}

{{/* Only warns of a hold. It sees the object after the mutation, so it reads the marker. */}}
{{- define "guestbook.internal.heldPolicy" -}}
failurePolicy: Ignore
{{ include "guestbook.internal.matchingCrds" (dict "operations" (list "UPDATE")) }}
matchConditions:
  - name: from-this-chart
    expression: object.metadata.?annotations[?'crdscaffold/chart'].orValue('') == 'guestbook'
validations:
  - expression: "!('crdscaffold/held' in object.metadata.annotations)"
    messageExpression: >-
      'the CRD ' + object.metadata.name + ' stays as it is, because revision ' + object.metadata.annotations['crdscaffold/held']
      + ' could drop fields from stored objects. If the newer CRD has removed a field, it is pruned from what the older operator writes.'
{{- end }}

{{/* With the server's defaults, so that Argo CD sees no difference. Takes the "operations". */}}
{{- define "guestbook.internal.matchingCrds" -}}
matchConstraints:
  matchPolicy: Equivalent
  namespaceSelector: {}
  objectSelector: {}
  resourceRules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: [v1]
      resources: [customresourcedefinitions]
      operations: {{ toJson .operations }}
      scope: "*"
{{- end }}

{{/* How the CRD that is written stands to the one that is there. */}}
{{- define "guestbook.internal.lineageVariables" -}}
- name: before
  expression: dyn(oldObject.metadata.?annotations.orValue({}))
- name: after
  expression: dyn(object.metadata.?annotations.orValue({}))
- name: was
  expression: string(variables.before[?'crdscaffold/revision'].orValue('0'))
- name: now
  expression: string(variables.after[?'crdscaffold/revision'].orValue('0'))
- name: step
  expression: variables.was + '-to-' + variables.now
{{- /* A change to the spec moves the generation on, so this holds for one change only. */}}
- name: isAllowed
  expression: >-
    variables.before[?'crdscaffold/allow-downgrade'].orValue('') == variables.step
    && variables.before[?'crdscaffold/allow-generation'].orValue('') == string(oldObject.metadata.generation)
- name: isSame
  expression: >-
    variables.before[?'crdscaffold/hash'] == variables.after[?'crdscaffold/hash']
    && (variables.now != '0' || variables.was == '0') && 'crdscaffold/chart' in variables.after
- name: isLater
  expression: >-
    !variables.isSame && (' ' + variables.after[?'crdscaffold/ancestors'].orValue('') + ' ')
    .contains(' ' + variables.was + '-' + variables.before[?'crdscaffold/hash'].orValue('') + ' ')
{{- /* A CRD of format 1 lists no ancestors, so there the numbers decide. */}}
- name: isEarlier
  expression: >-
    'crdscaffold/ancestors' in variables.before
    ? (' ' + variables.before['crdscaffold/ancestors'] + ' ')
    .contains(' ' + variables.now + '-' + variables.after[?'crdscaffold/hash'].orValue('') + ' ')
    : !variables.isLater && int(variables.now) < int(variables.was)
- name: dropsConversion
  expression: has(oldObject.spec.conversion.webhook) && !has(object.spec.conversion.webhook)
{{- end }}

{{/*
CEL for: the CRD "those" has every version and field of "these". CEL has no recursion, so each level
is written out, as a list of pairs of schemas. A difference further down counts as "deeper".
*/}}
{{- define "guestbook.internal.hasFieldsOf" -}}
{{- $test := .deeper }}
{{- range until 14 }}
{{- $level := list
  "type(P[1]) == map && (P[0] == P[1] || (P[0].?properties.orValue({}).map(k, [P[0].properties[k],"
  "P[1].?properties[?k].orValue(P[1][?'x-kubernetes-preserve-unknown-fields'].orValue(false) ? P[0].properties[k] : dyn(0))])"
  "+ ['items', 'additionalProperties'].filter(k, k in P[0] && type(P[0][k]) == map).map(k, [P[0][k], P[1][?k].orValue(dyn(0))]))" }}
{{- $test = printf "%s.all(p%d, %s))" (join " " $level | replace "P[" (printf "p%d[" (add1 .))) . $test }}
{{- end }}
{{- printf "%s.spec.versions.all(a, %s.spec.versions.exists(b, a.name == b.name" .these .those }}
{{- printf " && [[a.schema.openAPIV3Schema, b.schema.openAPIV3Schema]].all(p14, %s)))" $test }}
{{- end }}
