# Four services on daily curves, two with budgets, on one family of nodes in four sizes.
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: daily-web}
spec:
  duration: 24h
  nodeStartup: 90s
  timeline:
  - {at: 0s, scale: {workload: web, replicas: {daily: {low: 20, high: 90, peakAt: 14h}}}}
  - {at: 0s, scale: {workload: api, replicas: {daily: {low: 10, high: 40, peakAt: 15h}}}}
  - {at: 0s, scale: {workload: search, replicas: {daily: {low: 3, high: 10, peakAt: 13h}}}}
  - {at: 0s, scale: {workload: mail, replicas: {daily: {low: 8, high: 20, peakAt: 10h}}}}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general-2}
spec:
  maxSize: 100
  pricePerHour: 0.096
  nodeSelector: {pool: general-2}
  template:
    status:
      capacity: {cpu: 2, memory: 8Gi, pods: 110}
      allocatable: {cpu: 1930m, memory: 7264Mi, pods: 110}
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
metadata: {name: general-16}
spec:
  maxSize: 100
  pricePerHour: 0.768
  nodeSelector: {pool: general-16}
  template:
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
      containers: [{name: main, resources: {requests: {cpu: 500m, memory: 1536Mi}}}]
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
      containers: [{name: main, resources: {requests: {cpu: 1, memory: 4Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search}
spec:
  replicas: 0
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 2, memory: 6Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mail}
spec:
  replicas: 0
  selector: {matchLabels: {app: mail}}
  template:
    metadata: {labels: {app: mail}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 250m, memory: 512Mi}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 10%, selector: {matchLabels: {app: web}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec: {maxUnavailable: 20%, selector: {matchLabels: {app: api}}}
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
