# Work that wants CPU by day and work that wants memory by night, on three families of nodes.
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: mixed-shapes}
spec:
  duration: 24h
  nodeStartup: 90s
  timeline:
  - {at: 0s, scale: {workload: encode, replicas: {daily: {low: 6, high: 50, peakAt: 13h}}}}
  - {at: 0s, scale: {workload: index, replicas: {daily: {low: 4, high: 24, peakAt: 1h}}}}
  - {at: 0s, scale: {workload: web, replicas: {daily: {low: 15, high: 45, peakAt: 16h}}}}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: compute-4}
spec:
  maxSize: 100
  pricePerHour: 0.17
  nodeSelector: {pool: compute-4}
  template:
    status:
      capacity: {cpu: 4, memory: 8Gi, pods: 110}
      allocatable: {cpu: 3920m, memory: 7264Mi, pods: 110}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: compute-16}
spec:
  maxSize: 100
  pricePerHour: 0.68
  nodeSelector: {pool: compute-16}
  template:
    status:
      capacity: {cpu: 16, memory: 32Gi, pods: 110}
      allocatable: {cpu: 15860m, memory: 30857Mi, pods: 110}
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
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: memory-4}
spec:
  maxSize: 100
  pricePerHour: 0.252
  nodeSelector: {pool: memory-4}
  template:
    status:
      capacity: {cpu: 4, memory: 32Gi, pods: 110}
      allocatable: {cpu: 3920m, memory: 30857Mi, pods: 110}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: memory-16}
spec:
  maxSize: 100
  pricePerHour: 1.008
  nodeSelector: {pool: memory-16}
  template:
    status:
      capacity: {cpu: 16, memory: 128Gi, pods: 110}
      allocatable: {cpu: 15860m, memory: 125229Mi, pods: 110}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: encode}
spec:
  replicas: 0
  selector: {matchLabels: {app: encode}}
  template:
    metadata: {labels: {app: encode}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 1500m, memory: 2Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: index}
spec:
  replicas: 0
  selector: {matchLabels: {app: index}}
  template:
    metadata: {labels: {app: index}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 500m, memory: 7Gi}}}]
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
metadata: {name: cache}
spec:
  replicas: 6
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 500m, memory: 12Gi}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cache}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: cache}}}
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
