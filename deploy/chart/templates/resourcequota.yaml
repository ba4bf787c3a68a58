{{- if .Values.resourceQuota.enabled }}
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "reliefd.metadata" . | nindent 2 }}
spec:
  hard:
    pods: {{ .Values.resourceQuota.pods | int | quote }}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
{{- end }}
