apiVersion: v1
kind: Namespace
metadata:
  name: reliefd
  labels:
    pod-security.kubernetes.io/enforce: privileged
