{{- $name := include "autoscaler.name" . -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "autoscaler.metadata" (list . $name) | nindent 2 }}
spec:
  selector:
    {{- include "autoscaler.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.port }}, targetPort: metrics}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "autoscaler.metadata" (list . $name) | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "autoscaler.selector" . | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
