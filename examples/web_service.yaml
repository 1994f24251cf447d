# A web service under a HorizontalPodAutoscaler, through a day of traffic with a sale at noon. Its CPU follows the
# requests in web_traffic.csv, at 5 millicores for each request a second. The price is made up.
#
#   autoscaler simulate examples/web_service.yaml --against-flags=--scale-down-unneeded-time=2m --narrate
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: web-service}
spec:
  duration: 24h
  nodeStartup: 90s
  podStartup: 20s
  timeline:
  - at: 0s
    load:
      workload: shop/web
      cpu: {csv: web_traffic.csv, times: 5m}
      metrics: {http_requests: {csv: web_traffic.csv}}
  expect:
    cost: 12
    peakNodes: {atLeast: 5, atMost: 8}
    pendingSeconds: {max: 2m}
    pendingAtEnd: 0
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general}
spec:
  minSize: 1
  maxSize: 10
  pricePerHour: 0.2
  nodeSelector: {pool: general}
  template:
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "110"}
      allocatable: {cpu: 3920m, memory: 15Gi, pods: "110"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: web, resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {cpu: "1"}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 60
  metrics:
  - type: Resource
    resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
  - type: Pods
    pods: {metric: {name: http_requests}, target: {type: AverageValue, averageValue: "60"}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  minAvailable: 80%
  selector: {matchLabels: {app: web}}
