apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "reliefd.metadata" . | nindent 2 }}
automountServiceAccountToken: false # only the gateway's container gets one
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reliefd
rules:
  - apiGroups: [""] # taint
    resources: [nodes]
    verbs: [get, patch]
  - apiGroups: [""] # evict
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""] # labels, priority, requests and restart policy
    resources: [pods]
    verbs: [watch]
  - apiGroups: [""] # what "kubectl describe" shows
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reliefd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: reliefd
subjects:
  - kind: ServiceAccount
    name: reliefd
    namespace: {{ .Release.Namespace }}
