kind: VerticalPodAutoscaler
metadata: {name: api, annotations: {autoscaler.lua/policies: "a, b", autoscaler.lua/params: "{a: &a [1], b: *a}"}}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  updatePolicy: {updateMode: Recreate, minReplicas: 1}
  resourcePolicy:
    containerPolicies:
    - {containerName: "*", minAllowed: {cpu: 10m}, maxAllowed: {memory: 1Gi}, controlledValues: RequestsAndLimits}
    - {containerName: side, mode: Auto, controlledResources: [cpu], controlledValues: RequestsOnly}
status:
  recommendation:
    containerRecommendations:
    - {containerName: main, target: {cpu: 700m, memory: 2Gi}, lowerBound: {cpu: 500m}, upperBound: {cpu: 1}}
    - {containerName: side, target: {cpu: 300m, memory: 100Mi}}
    - {containerName: bare, target: {cpu: 1m, memory: 1Mi}}
---
kind: ReplicaSet
metadata: {name: api-1, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: api, controller: true}]}
---
kind: LimitRange
metadata: {name: bounds}
spec:
  limits:
  - {type: Container, min: {cpu: 5m}, max: {cpu: 2, memory: 3Gi}, default: {memory: 1Gi}, maxLimitRequestRatio: {cpu: 4}}
  - {type: Pod, min: {memory: 10Mi}, max: {cpu: 3}}
---
kind: AdmissionReview
request:
  uid: "1"
  kind: {kind: Pod}
  operation: CREATE
  namespace: default
  object:
    metadata:
      labels: {pod-template-hash: "1"}
      annotations: {a: b}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-1, controller: true}]
    spec:
      initContainers: [{name: side, restartPolicy: Always, resources: {limits: {cpu: 100m}}}]
      containers:
      - {name: main, resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {cpu: 300m, memory: 512Mi}}}
      - {name: bare}
