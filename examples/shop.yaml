# A small cluster in plain manifests, to try: autoscaler plan -f examples/shop.yaml
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general}
spec:
  minSize: 1
  maxSize: 10
  pricePerHour: 0.096
  nodeSelector: {pool: general}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: compute}
spec:
  maxSize: 10
  pricePerHour: 0.34
  nodeSelector: {pool: compute}
  template:
    status:
      allocatable: {cpu: "8", memory: 16Gi, pods: "110"}
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: general-1, labels: {pool: general}}
  status: &small
    allocatable: {cpu: "2", memory: 8Gi, pods: "110"}
- {apiVersion: v1, kind: Node, metadata: {name: general-2, labels: {pool: general}}, status: *small}
- {apiVersion: v1, kind: Node, metadata: {name: general-3, labels: {pool: general}}, status: *small}
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-0
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]
  spec:
    nodeName: general-1
    containers: [{name: db, image: db, resources: {requests: {cpu: 1200m, memory: 4Gi}}}]
- apiVersion: v1
  kind: Pod
  metadata:
    name: mailer-0
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: mailer, controller: true}]
  spec:
    nodeName: general-2
    containers: [{name: mailer, image: mailer, resources: {requests: {cpu: 200m, memory: 256Mi}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: debug}
  spec:
    nodeName: general-3
    containers: [{name: shell, image: shell, resources: {requests: {cpu: 100m, memory: 64Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 8
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web, resources: {requests: {cpu: "2", memory: 3Gi}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: train, image: train, resources: {limits: {cpu: "1", memory: 64Gi}}}]
