apiVersion: v1
kind: Service
metadata:
  {{- include "breakwater.metadata" (list . "breakwater-metrics") | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    {{- include "breakwater.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.metrics.port }}, targetPort: http}
{{- $labels := merge (include "breakwater.labels" . | fromYaml) .Values.metrics.labels }}
{{- $metadata := dict "name" "breakwater" "namespace" .Release.Namespace "labels" $labels }}
{{- if .Values.metrics.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: breakwater
      app.kubernetes.io/component: metrics
  endpoints:
    # A placement's series have a namespace label of their own, which must not give way to ours.
    - {port: http, honorLabels: true}
{{- end }}
{{- if .Values.metrics.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.metrics.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "breakwater.metadata" (list . "breakwater-dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  breakwater.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
