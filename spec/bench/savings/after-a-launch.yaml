# A burst for two hours, and then a load that falls in steps and leaves nodes partly used.
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: after-a-launch}
spec:
  duration: 24h
  nodeStartup: 90s
  timeline:
  - {at: 0s, scale: {workload: web, replicas: 60}}
  - {at: 0s, scale: {workload: api, replicas: 18}}
  - {at: 0s, scale: {workload: db, replicas: 3}}
  - {at: 1h, scale: {workload: web, replicas: 200}}
  - {at: 1h, scale: {workload: api, replicas: 60}}
  - {at: 1h, scale: {workload: db, replicas: 10}}
  - {at: 3h, scale: {workload: web, replicas: 140}}
  - {at: 3h, scale: {workload: api, replicas: 42}}
  - {at: 3h, scale: {workload: db, replicas: 7}}
  - {at: 8h, scale: {workload: web, replicas: 110}}
  - {at: 8h, scale: {workload: api, replicas: 33}}
  - {at: 8h, scale: {workload: db, replicas: 5}}
  - {at: 16h, scale: {workload: web, replicas: 80}}
  - {at: 16h, scale: {workload: api, replicas: 24}}
  - {at: 16h, scale: {workload: db, replicas: 4}}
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
      containers: [{name: main, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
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
      containers: [{name: main, resources: {requests: {cpu: 1, memory: 5Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  replicas: 0
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 3, memory: 12Gi}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: db}}}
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
