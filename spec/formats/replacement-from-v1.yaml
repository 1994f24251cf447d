# Version 1 of the annotation autoscaler.lua/replacement with `from`, the old nodes' groups. small-1 has gone, and its
# pods are on large-1.
apiVersion: v1
kind: Node
metadata:
  name: small-2
  labels: {pool: small}
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    autoscaler.lua/replacement: >-
      {"version":1,"since":"2026-03-02T10:00:00Z","remove":["small-1","small-2"],"from":["small","small"],
      "add":[{"nodeGroup":"large","count":1,"to":1}],"savesPerHour":0.1}
status: {allocatable: {cpu: 4, memory: 16Gi}}
