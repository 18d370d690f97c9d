image:
  # Required. integrations/container/build makes the image.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
imagePullSecrets: []

# The [fleet] table of serve's file: the flags of `plimsoll rightsize`, each with a value or a list.
fleet:
  # Required. The URL of Prometheus, such as http://prometheus-operated.monitoring:9090.
  prometheus: ""
  every: 6h
  # price: [cpu=0.03, memory_gib=0.004]
  # namespace-selector: team=shop

# A Secret whose key `token` a scrape must show. By default the chart makes one, which `helm upgrade` keeps.
# Name your own under `helm template` or Argo CD, where each rendering would make another.
tokenSecret: ""

# A Secret to mount at /etc/plimsoll-secrets, for keys such as prometheus-token-file.
mountedSecret: ""

# A PersistentVolumeClaim that keeps the last advice when the pod is replaced.
stateClaim: ""

# For the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}

resources:
  requests: {cpu: 100m, memory: 512Mi}
  limits: {memory: 1536Mi}

nodeSelector: {}
tolerations: []
