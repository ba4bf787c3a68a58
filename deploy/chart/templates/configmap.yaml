apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "reliefd.metadata" . | nindent 2 }}
data:
  reliefd.ini: |
    [daemon]
    role = kubernetes
    mode = {{ .Values.mode }}
    trust-labels = batch

    [gateway]
    metrics = 0.0.0.0:9750

    [action taint]
    [action evict]

    [rule memory]
    steps = throttle, taint, evict, terminate, kill

    [rule io]
    steps = throttle, taint, evict

    [rule cpu]
    steps = throttle, taint, evict

    ; Not lock-up: a node that only thrashes has no time for an eviction.
    [rule last-resort]
    steps = evict, terminate, kill
  values.ini: {{ toJson .Values.config }}
