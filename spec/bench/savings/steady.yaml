# One group, and a load that never changes.
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: steady}
spec:
  duration: 24h
  nodeStartup: 90s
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
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 80
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 500m, memory: 2Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 30
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 1, memory: 3Gi}}}]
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
