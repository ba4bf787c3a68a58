# Adds replicas while shop/web's pods wait for the CPUs over a tenth of the time, on average.
# Suits a stall that more replicas cure. reliefd's own throttle is a stall too, so scale only on protected pods.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: web
  namespace: shop
spec:
  scaleTargetRef:
    name: web
  minReplicaCount: 2
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # The sum over the pods, which KEDA divides by their number.
        query: >-
          sum(max by (pod) (rate(relief_stall_seconds_total{namespace="shop", pod=~"web-.*", resource="cpu", kind="some"}[1m])))
        threshold: "0.1"
