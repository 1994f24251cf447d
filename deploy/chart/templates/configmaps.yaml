{{- if not .Values.existingPolicyConfigMap }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "autoscaler.metadata" (list . (include "autoscaler.policyConfigMap" .)) | nindent 2 }}
{{- with .Values.policies }}
data:
  {{- range $file, $text := . }}
  {{- toYaml (dict (ternary $file (printf "%s.lua" $file) (contains "." $file)) $text) | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
{{- with .Values.priorities }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "autoscaler.metadata" (list $ "cluster-autoscaler-priority-expander") | nindent 2 }}
data:
  priorities: |
    {{- range $priority, $patterns := . }}
    {{ $priority }}: {{ toJson $patterns }}
    {{- end }}
{{- end }}
{{- with .Values.prices }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "autoscaler.metadata" (list $ (printf "%s-prices" (include "autoscaler.name" $))) | nindent 2 }}
data:
  prices.yaml: |
    apiVersion: autoscaler.lua/v1
    kind: PriceTable
    prices:
      {{- range $type, $prices := . }}
      {{ quote $type }}:
        {{- /* Bare, as --set makes text of a number with a point. */}}
        {{- range $market, $price := $prices }}
        {{ $market }}: {{ $price }}
        {{- end }}
      {{- end }}
{{- end }}
