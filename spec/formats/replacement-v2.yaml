# Version 2 of the annotation autoscaler.lua/replacement: a rotation under way, and one that has stopped.
# `newNodes.earlier`, which is 0 here, counts the new nodes that were there or on order before the mark.
apiVersion: v1
kind: Node
metadata:
  name: a-1
  creationTimestamp: "2026-03-01T12:00:00Z"
  labels: {pool: a}
  annotations:
    autoscaler.lua/replace: "true"
    autoscaler.lua/replacement: >-
      {"version":2,"since":"2026-03-02T11:55:00Z","reason":"Requested","waveSize":1,
      "newNodes":{"since":"2026-03-01T12:00:01Z","count":1,"earlier":0},
      "workloads":[{"kind":"ReplicaSet","namespace":"default","name":"web","ready":3}],
      "add":[{"nodeGroup":"a","count":1,"to":2}]}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: b-1
  creationTimestamp: "2026-03-01T12:00:00Z"
  labels: {pool: b}
  annotations:
    autoscaler.lua/replace: "true"
    autoscaler.lua/replacement: >-
      {"version":2,"since":"2026-03-02T11:45:00Z","failures":1,"reason":"Requested",
      "newNodes":{"since":"2026-03-01T12:00:01Z"},"stopped":"the new node b-2 is not ready",
      "retryAt":"2026-03-02T12:45:00Z","undone":true}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
