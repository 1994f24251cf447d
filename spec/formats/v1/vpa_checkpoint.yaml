# Upstream's format v3, with the annotation that this program may add.
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscalerCheckpoint
metadata:
  name: web-app
  namespace: default
  annotations: {autoscaler.lua/history-lost: "true"}
spec: {vpaObjectName: web, containerName: app}
status:
  version: v3
  lastUpdateTime: "2026-03-02T11:59:00Z"
  firstSampleStart: "2026-02-22T11:59:00Z"
  lastSampleStart: "2026-03-02T11:59:00Z"
  totalSamplesCount: 23040
  cpuHistogram:
    referenceTimestamp: "2026-03-02T00:00:00Z"
    totalWeight: 587.5
    bucketWeights: {"12": 2100, "18": 10000, "22": 6400, "25": 2300, "31": 600}
  memoryHistogram:
    referenceTimestamp: "2026-03-03T00:00:00Z"
    totalWeight: 3.9
    bucketWeights: {"21": 10000, "23": 4200}
