# A node in the middle of a swap, and one whose swap was undone.
apiVersion: v1
kind: Node
metadata:
  name: large-1
  labels: {pool: large}
  annotations:
    autoscaler.lua/replacement: >-
      {"version":1,"since":"2026-03-02T11:59:00Z","failures":1,"remove":["large-1"],
      "add":[{"nodeGroup":"small","count":2,"to":2}],"savesPerHour":0.4}
status: {allocatable: {cpu: 16, memory: 64Gi}}
---
apiVersion: v1
kind: Node
metadata:
  name: large-2
  labels: {pool: large}
  annotations:
    autoscaler.lua/replacement: '{"version":1,"since":"2026-03-02T11:45:00Z","failures":2,"undone":true}'
status: {allocatable: {cpu: 16, memory: 64Gi}}
