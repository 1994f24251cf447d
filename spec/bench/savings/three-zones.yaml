# Services that must spread over three zones, and brokers that need a node each.
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: three-zones}
spec:
  duration: 24h
  nodeStartup: 90s
  timeline:
  - {at: 0s, scale: {workload: web, replicas: {daily: {low: 24, high: 96, peakAt: 14h}}}}
  - {at: 0s, scale: {workload: api, replicas: {daily: {low: 9, high: 30, peakAt: 15h}}}}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general-4-a}
spec:
  maxSize: 100
  pricePerHour: 0.192
  nodeSelector: {pool: general-4-a}
  template:
    metadata: {labels: {topology.kubernetes.io/zone: a}}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
      allocatable: {cpu: 3920m, memory: 15128Mi, pods: 110}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general-4-b}
spec:
  maxSize: 100
  pricePerHour: 0.192
  nodeSelector: {pool: general-4-b}
  template:
    metadata: {labels: {topology.kubernetes.io/zone: b}}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
      allocatable: {cpu: 3920m, memory: 15128Mi, pods: 110}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general-4-c}
spec:
  maxSize: 100
  pricePerHour: 0.192
  nodeSelector: {pool: general-4-c}
  template:
    metadata: {labels: {topology.kubernetes.io/zone: c}}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
      allocatable: {cpu: 3920m, memory: 15128Mi, pods: 110}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general-16-a}
spec:
  maxSize: 100
  pricePerHour: 0.768
  nodeSelector: {pool: general-16-a}
  template:
    metadata: {labels: {topology.kubernetes.io/zone: a}}
    status:
      capacity: {cpu: 16, memory: 64Gi, pods: 110}
      allocatable: {cpu: 15860m, memory: 62314Mi, pods: 110}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general-16-b}
spec:
  maxSize: 100
  pricePerHour: 0.768
  nodeSelector: {pool: general-16-b}
  template:
    metadata: {labels: {topology.kubernetes.io/zone: b}}
    status:
      capacity: {cpu: 16, memory: 64Gi, pods: 110}
      allocatable: {cpu: 15860m, memory: 62314Mi, pods: 110}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general-16-c}
spec:
  maxSize: 100
  pricePerHour: 0.768
  nodeSelector: {pool: general-16-c}
  template:
    metadata: {labels: {topology.kubernetes.io/zone: c}}
    status:
      capacity: {cpu: 16, memory: 64Gi, pods: 110}
      allocatable: {cpu: 15860m, memory: 62314Mi, pods: 110}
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
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}}
      containers: [{name: main, resources: {requests: {cpu: 500m, memory: 2Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 0
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: api}}}
      containers: [{name: main, resources: {requests: {cpu: 1, memory: 3Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: broker}
spec:
  replicas: 6
  selector: {matchLabels: {app: broker}}
  template:
    metadata: {labels: {app: broker}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: broker}}}
      containers: [{name: main, resources: {requests: {cpu: 1, memory: 4Gi}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: broker}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: broker}}}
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
