{{- $podLabels := merge (include "guestbook.selectorLabels" . | fromYaml) (default dict .Values.podLabels) (include "guestbook.labels" . | fromYaml) }}
{{- $podAnnotations := default dict .Values.podAnnotations }}
{{- $envFrom := default list .Values.envFrom }}
{{- $volumes := include "guestbook.library.templated" (dict "root" . "value" (default list .Values.volumes)) | fromYamlArray }}
{{- $mounts := default list .Values.volumeMounts }}
{{- with include "guestbook.envVars" . }}
{{- $podAnnotations = merge (dict "checksum/env" (sha256sum .)) $podAnnotations }}
{{- $envFrom = prepend $envFrom (dict "configMapRef" (dict "name" (include "guestbook.nameOf" (dict "root" $ "suffix" "env-vars")))) }}
{{- end }}
{{- $certificate := include "guestbook.certificate" . | fromYaml }}
{{- if and .Values.webhook.enabled .Values.webhook.certDir (not .Values.webhook.selfManaged) }}
{{- with $certificate.checksum }}
{{- $podAnnotations = merge (dict "checksum/certificate" .) $podAnnotations }}
{{- end }}
{{- $volumes = append $volumes (dict "name" "webhook-certs" "secret" (dict "secretName" $certificate.secret)) }}
{{- $mounts = append $mounts (dict "name" "webhook-certs" "mountPath" .Values.webhook.certDir "readOnly" true) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "guestbook.deploymentName" . }}
  namespace: {{ include "guestbook.namespace" . | quote }}
  {{- include "guestbook.metadata" (dict
    "root" .
    "labels" (dict
      "control-plane" "controller-manager")
    "annotations" .Values.deploymentAnnotations) | nindent 2 }}
spec:
  {{- if not (kindIs "invalid" .Values.replicaCount) }}
  replicas: {{ int .Values.replicaCount }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "guestbook.selectorLabels" . | nindent 6 }}
  {{- with .Values.extraDeploymentSpec }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- toYaml $podLabels | nindent 8 }}
      {{- with $podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "guestbook.serviceAccountName" . | quote }}
      {{- if not (kindIs "invalid" .Values.terminationGracePeriodSeconds) }}
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ tpl . $ | quote }}
      {{- end }}
      {{- with include "guestbook.library.pullSecrets" (dict "root" . "secrets" .Values.imagePullSecrets) }}
      imagePullSecrets:
        {{- . | nindent 8 }}
      {{- end }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.initContainers }}
      initContainers:
        {{- include "guestbook.library.containers" (dict "root" $ "containers" .) | nindent 8 }}
      {{- end }}
      containers:
        - name: manager
          image: {{ include "guestbook.managerImage" . | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          {{- with .Values.command }}
          command:
            {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 12 }}
          {{- end }}
          {{- with include "guestbook.manager.args" . }}
          args:
            {{- trim . | nindent 12 }}
          {{- end }}
          {{- with include "guestbook.manager.env" . }}
          env:
            {{- trimPrefix "\n" . | nindent 12 }}
          {{- end }}
          {{- with $envFrom }}
          envFrom:
            {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 12 }}
          {{- end }}
          {{- with include "guestbook.manager.ports" . }}
          ports:
            {{- . | nindent 12 }}
          {{- end }}
          {{- with .Values.livenessProbe }}
          livenessProbe:
            {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 12 }}
          {{- end }}
          {{- with .Values.readinessProbe }}
          readinessProbe:
            {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 12 }}
          {{- end }}
          {{- with .Values.startupProbe }}
          startupProbe:
            {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 12 }}
          {{- end }}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with concat $mounts (default list .Values.extraVolumeMounts) }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.extraContainerSpec }}
          {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 10 }}
          {{- end }}
        {{- with .Values.sidecars }}
        {{- include "guestbook.library.containers" (dict "root" $ "containers" .) | nindent 8 }}
        {{- end }}
      {{- with concat $volumes (default list .Values.extraVolumes) }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 8 }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 8 }}
      {{- end }}
      {{- with .Values.extraPodSpec }}
      {{- include "guestbook.library.templated" (dict "root" $ "value" .) | nindent 6 }}
      {{- end }}
