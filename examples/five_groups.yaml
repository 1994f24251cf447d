# A day on five node groups: general, compute, memory, GPU and spot. The three special ones are tainted for the work
# that needs them, and the batch workers will take spot nodes or general ones. The prices are made up.
#
#   autoscaler simulate examples/five_groups.yaml --against priority.lua --report report.html
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: five-groups}
spec:
  duration: 24h
  nodeStartup: 2m
  timeline:
  - {at: 0s, scale: {workload: shop/api, replicas: {daily: {low: 3, high: 16, peakAt: 15h}}}}
  - {at: 1h, job: {workload: shop/training, runFor: 3h}}
  - {at: 5h, scale: {workload: shop/workers, replicas: 24}}
  - {at: 8h, scale: {workload: shop/encoder, replicas: 3}}
  - {at: 9h, interrupt: {group: spot, nodes: 50%}}
  - {at: 9h, outOfCapacity: {group: spot, for: 2h}}
  - {at: 13h, scale: {workload: shop/workers, replicas: 6}}
  - {at: 18h, scale: {workload: shop/encoder, replicas: 0}}
  - {at: 21h, scale: {workload: shop/workers, replicas: 0}}
  expect:
    cost: 60
    evictions: 20
    pendingSeconds: {p99: 5m}
    pendingAtEnd: 0
---
# For --expander=priority, which takes the highest number that has a group for the pods.
apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
data:
  priorities: |
    50: [spot]
    20: [general]
    10: [compute, memory, gpu]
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
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: compute}
spec:
  minSize: 0
  maxSize: 5
  pricePerHour: 0.35
  nodeSelector: {pool: compute}
  template:
    spec: {taints: [{key: dedicated, value: compute, effect: NoSchedule}]}
    status:
      capacity: {cpu: "8", memory: 16Gi, pods: "110"}
      allocatable: {cpu: 7910m, memory: 15Gi, pods: "110"}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: memory}
spec:
  minSize: 0
  maxSize: 3
  pricePerHour: 0.25
  nodeSelector: {pool: memory}
  template:
    spec: {taints: [{key: dedicated, value: memory, effect: NoSchedule}]}
    status:
      capacity: {cpu: "4", memory: 32Gi, pods: "110"}
      allocatable: {cpu: 3920m, memory: 30Gi, pods: "110"}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: gpu}
spec:
  minSize: 0
  maxSize: 2
  pricePerHour: 3.0
  nodeSelector: {pool: gpu}
  template:
    spec: {taints: [{key: dedicated, value: gpu, effect: NoSchedule}]}
    status:
      capacity: {cpu: "8", memory: 61Gi, pods: "110", nvidia.com/gpu: "1"}
      allocatable: {cpu: 7910m, memory: 58Gi, pods: "110", nvidia.com/gpu: "1"}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: spot}
spec:
  minSize: 0
  maxSize: 20
  pricePerHour: 0.12
  spot: true
  nodeSelector: {pool: spot}
  template:
    spec: {taints: [{key: dedicated, value: spot, effect: NoSchedule}]}
    status:
      capacity: {cpu: "8", memory: 32Gi, pods: "110"}
      allocatable: {cpu: 7910m, memory: 30Gi, pods: "110"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: shop}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      tolerations: [{operator: Exists}]
      containers:
      - {name: logs, image: logs, resources: {requests: {cpu: 100m, memory: 128Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - {name: api, image: api, resources: {requests: {cpu: 750m, memory: 2Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api, namespace: shop}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: api}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: encoder, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: encoder}}
  template:
    metadata: {labels: {app: encoder}}
    spec:
      nodeSelector: {pool: compute}
      tolerations: [{key: dedicated, value: compute}]
      containers:
      - {name: encoder, image: encoder, resources: {requests: {cpu: "4", memory: 8Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      nodeSelector: {pool: memory}
      tolerations: [{key: dedicated, value: memory}]
      containers:
      - {name: cache, image: cache, resources: {requests: {cpu: "1", memory: 12Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: training, namespace: shop}
spec:
  parallelism: 2
  template:
    metadata:
      labels: {app: training}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      nodeSelector: {pool: gpu}
      tolerations: [{key: dedicated, value: gpu}]
      containers:
      - {name: training, image: training, resources: {requests: {cpu: "4", memory: 16Gi}, limits: {nvidia.com/gpu: 1}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: workers, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: workers}}
  template:
    metadata: {labels: {app: workers}}
    spec:
      tolerations: [{key: dedicated, value: spot}]
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 100, preference: {matchExpressions: [{key: pool, operator: In, values: [spot]}]}}
      containers:
      - {name: workers, image: workers, resources: {requests: {cpu: 900m, memory: 2Gi}}}
