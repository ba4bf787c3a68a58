{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "reliefd.metadata" . | nindent 2 }}
  labels: {{ toJson .Values.podMonitor.labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: reliefd
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      honorLabels: true # namespace, pod and container are the workload's, not the gateway's
      relabelings:
        # The alerts and the dashboard name a host by its instance.
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        # Or a workload that is no pod would get the gateway's.
        - {action: labeldrop, regex: namespace|pod|container}
{{- end }}
