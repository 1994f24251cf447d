# The cluster that `autoscaler demo` plays: a shop whose traffic bursts and falls, with a long report beside it.
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: demo}
spec:
  start: 2026-01-05T09:00:00Z
  duration: 1h15m
  nodeStartup: 90s
  timeline:
  - {at: 0s, scale: {workload: shop/web, replicas: 3}}
  - {at: 2m, scale: {workload: shop/web, replicas: 40}}
  - {at: 6m, scale: {workload: shop/cache, replicas: 4}}
  - {at: 10m, scale: {workload: shop/report, replicas: 2}}
  - {at: 25m, scale: {workload: shop/web, replicas: 12}}
  - {at: 45m, scale: {workload: shop/report, replicas: 0}}
  - {at: 45m, scale: {workload: shop/cache, replicas: 0}}
  - {at: 45m, scale: {workload: shop/web, replicas: 3}}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general}
spec:
  minSize: 1
  maxSize: 20
  pricePerHour: 0.192
  nodeSelector: {pool: general}
  template:
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "110"}
      allocatable: {cpu: 3920m, memory: 15Gi, pods: "110"}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: compute}
spec:
  minSize: 0
  maxSize: 10
  pricePerHour: 0.34
  nodeSelector: {pool: compute}
  template:
    status:
      capacity: {cpu: "8", memory: 16Gi, pods: "110"}
      allocatable: {cpu: 7910m, memory: 15Gi, pods: "110"}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: memory}
spec:
  minSize: 0
  maxSize: 10
  pricePerHour: 0.252
  nodeSelector: {pool: memory}
  template:
    status:
      capacity: {cpu: "4", memory: 32Gi, pods: "110"}
      allocatable: {cpu: 3920m, memory: 31Gi, pods: "110"}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: spot}
spec:
  minSize: 0
  maxSize: 10
  pricePerHour: 0.115
  spot: true
  nodeSelector: {pool: spot}
  template:
    status:
      capacity: {cpu: "8", memory: 32Gi, pods: "110"}
      allocatable: {cpu: 7910m, memory: 31Gi, pods: "110"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: shop}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      containers:
      - {name: logs, image: logs, resources: {requests: {cpu: 100m, memory: 128Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: web, resources: {requests: {cpu: 750m, memory: 1400Mi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  maxUnavailable: 50%
  selector: {matchLabels: {app: web}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      containers:
      - {name: cache, image: cache, resources: {requests: {cpu: 1800m, memory: 15200Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: report, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: report}}
  template:
    metadata:
      labels: {app: report, workload: batch}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      containers:
      - {name: report, image: report, resources: {requests: {cpu: 900m, memory: 3Gi}}}
