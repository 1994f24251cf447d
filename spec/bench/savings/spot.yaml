# Spot and on-demand groups. Twice, spot nodes are taken back and there are none to be had for two hours.
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: spot}
spec:
  duration: 24h
  nodeStartup: 90s
  timeline:
  - {at: 0s, scale: {workload: web, replicas: {daily: {low: 30, high: 80, peakAt: 14h}}}}
  - {at: 0s, scale: {workload: worker, replicas: {daily: {low: 10, high: 30, peakAt: 11h}}}}
  - {at: 7h, interrupt: {group: spot-4, nodes: 50%}}
  - {at: 7h, outOfCapacity: {group: spot-4, for: 2h}}
  - {at: 7h, interrupt: {group: spot-8, nodes: 50%}}
  - {at: 7h, outOfCapacity: {group: spot-8, for: 2h}}
  - {at: 16h, interrupt: {group: spot-4, nodes: 50%}}
  - {at: 16h, outOfCapacity: {group: spot-4, for: 2h}}
  - {at: 16h, interrupt: {group: spot-8, nodes: 50%}}
  - {at: 16h, outOfCapacity: {group: spot-8, for: 2h}}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general-4}
spec:
  maxSize: 100
  pricePerHour: 0.192
  nodeSelector: {pool: general-4}
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
      allocatable: {cpu: 3920m, memory: 15128Mi, pods: 110}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general-8}
spec:
  maxSize: 100
  pricePerHour: 0.384
  nodeSelector: {pool: general-8}
  template:
    status:
      capacity: {cpu: 8, memory: 32Gi, pods: 110}
      allocatable: {cpu: 7900m, memory: 30857Mi, pods: 110}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: spot-4}
spec:
  maxSize: 100
  pricePerHour: 0.075
  spot: true
  nodeSelector: {pool: spot-4}
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
      allocatable: {cpu: 3920m, memory: 15128Mi, pods: 110}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: spot-8}
spec:
  maxSize: 100
  pricePerHour: 0.14
  spot: true
  nodeSelector: {pool: spot-8}
  template:
    status:
      capacity: {cpu: 8, memory: 32Gi, pods: 110}
      allocatable: {cpu: 7900m, memory: 30857Mi, pods: 110}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 500m, memory: 2Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 0
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 1, memory: 3Gi}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 20%, selector: {matchLabels: {app: web}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 150m, memory: 256Mi}}}]
