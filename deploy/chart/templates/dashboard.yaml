{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: reliefd-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.dashboard.labels }}
data:
  reliefd.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
