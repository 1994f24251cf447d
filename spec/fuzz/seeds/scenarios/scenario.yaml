apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: sample}
spec:
  start: 2026-03-02T06:00:00Z
  duration: 2h
  nodeStartup: 1m
  podStartup: 15s
  podShutdown: 2s
  resolution: 5m
  timeline:
  - {at: 0s, scale: {workload: default/web, replicas: 2}}
  - {at: 10m, scale: {workload: Deployment default/web, replicas: {daily: {low: 2, high: 8, peakAt: 7h}}}}
  - at: 0s
    load:
      workload: web
      cpu: 1500m
      memory: 300Mi
      metrics: {queue: 12}
  - {at: 20m, every: 1h, job: {workload: report, pods: 2, runFor: 10m}}
  - {at: 50m, interrupt: {group: general, nodes: 1, notice: 30s}}
  - {at: 50m, outOfCapacity: {group: general, for: 5m, silent: true}}
  expect:
    cost: 10
    nodeHours: {atLeast: 3, atMost: 10}
    peakNodes: 4
    finalNodes: 3
    evictions: 10
    pendingAtEnd: 0
    pendingSeconds: {p50: 2m, p99: 10m, max: 600, total: 2h}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: general}
spec:
  maxSize: 5
  pricePerHour: 1
  nodeSelector: {pool: general}
  template: {status: {allocatable: {cpu: "4", memory: 16Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, resources: {requests: {cpu: "1"}}}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  template:
    spec: {containers: [{name: report, resources: {requests: {cpu: "2"}}}]}
