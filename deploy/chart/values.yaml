# Or enforce, once you agree with what the log says that reliefd would do.
mode: observe

# More of reliefd's configuration. It is read last, so it can change any setting.
config: ""

image:
  repository: localhost/reliefd # as "./dev image" names it
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# The CPU request is also the pod's weight when the node is busy: 10m would weigh no more than a BestEffort pod.
daemon:
  resources: # no limits: it has to work when nothing else does
    requests: {cpu: 100m, memory: 32Mi}

gateway:
  resources:
    requests: {cpu: 50m, memory: 24Mi}
    limits: {memory: 128Mi}
  # SELinux keeps an ordinary container from a privileged one's socket. Other nodes ignore this.
  seLinuxOptions: {type: spc_t}

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists # its own taints too
podAnnotations: {}

# The metrics name every pod, and have no password.
networkPolicy:
  enabled: true
  from: # who may scrape them; nobody, if empty
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring

# GKE admits a system-node-critical pod only in a namespace that has a quota for that class.
resourceQuota:
  enabled: true
  pods: 10000

# These two need the Prometheus operator. Its selectors may ask for labels.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap, for Grafana's sidecar to find by its label.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
