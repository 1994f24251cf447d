# A Deployment that asks for too little, and eight days of its history.
#   autoscaler explain vpa default/api -f examples/sizes.yaml
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: api}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  recommenders: [{name: autoscaler.lua}]
  updatePolicy: {updateMode: InPlaceOrRecreate}
  resourcePolicy:
    containerPolicies: [{containerName: "*", maxAllowed: {memory: 1Gi}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - {name: server, image: api, resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 512Mi}}}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscalerCheckpoint
metadata: {name: api-server, creationTimestamp: "2026-03-02T12:00:00Z"}
spec: {vpaObjectName: api, containerName: server}
status:
  version: v3
  lastUpdateTime: "2026-03-02T12:00:00Z"
  firstSampleStart: "2026-02-22T12:00:00Z"
  lastSampleStart: "2026-03-02T12:00:00Z"
  totalSamplesCount: 23040
  cpuHistogram:
    referenceTimestamp: "2026-03-02T00:00:00Z"
    totalWeight: 587.5
    bucketWeights: {"20": 3000, "23": 10000, "25": 5200}
  memoryHistogram:
    referenceTimestamp: "2026-03-03T00:00:00Z"
    totalWeight: 3.9
    bucketWeights: {"33": 10000, "36": 4200}
