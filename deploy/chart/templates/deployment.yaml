{{- include "autoscaler.validate" . }}
{{- $name := include "autoscaler.name" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "autoscaler.metadata" (list . $name) | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  {{- if include "autoscaler.withoutElection" . }}
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels:
      {{- include "autoscaler.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "autoscaler.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "autoscaler.serviceAccount" . }}
      {{- range $field := list "priorityClassName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "volumes" }}
      {{- with get $.Values $field }}
      {{- toYaml (dict $field .) | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "autoscaler.selector" . | nindent 14 }}
      containers:
        - name: autoscaler
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [autoscaler]
          args:
            {{- include "autoscaler.args" . | trim | nindent 12 }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
            {{- if .Values.verticalPodAutoscalers.enabled }}
            - {name: webhook, containerPort: {{ .Values.verticalPodAutoscalers.webhookPort }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /health-check, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /health-check, port: metrics}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- range $field := list "resources" "env" "envFrom" "volumeMounts" }}
          {{- with get $.Values $field }}
          {{- toYaml (dict $field .) | nindent 10 }}
          {{- end }}
          {{- end }}
{{- if gt (int .Values.replicaCount) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "autoscaler.metadata" (list . $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "autoscaler.selector" . | nindent 6 }}
{{- end }}
