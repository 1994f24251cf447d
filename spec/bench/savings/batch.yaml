# Waves of jobs that may not be evicted, beside two steady services.
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: batch}
spec:
  duration: 24h
  nodeStartup: 90s
  timeline:
  - {at: 20m, every: 1h, job: {workload: report, pods: 25, runFor: 20m}}
  - {at: 2h, every: 6h, job: {workload: train, pods: 7, runFor: 150m}}
  - {at: 5m, every: 25m, job: {workload: build, pods: 5, runFor: 12m}}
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
apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  template:
    metadata: {labels: {app: report}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 1, memory: 3Gi}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  template:
    metadata: {labels: {app: train}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 6, memory: 20Gi}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: build}
spec:
  template:
    metadata: {labels: {app: build}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 3, memory: 4Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 20
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 500m, memory: 2Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: queue}
spec:
  replicas: 4
  selector: {matchLabels: {app: queue}}
  template:
    metadata: {labels: {app: queue}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 1, memory: 6Gi}}}]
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
