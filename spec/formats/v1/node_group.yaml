# A NodeGroup with every field of autoscaler.lua/v1. Later versions must still read this file as it is.
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata:
  name: batch
spec:
  minSize: 0
  maxSize: 8
  targetSize: 2
  pricePerHour: 0.068
  spot: true
  nodeSelector:
    pool: batch
  options:
    scaleDownUtilizationThreshold: 0.6
    scaleDownGpuUtilizationThreshold: 0.4
    scaleDownUnneededTime: 2m
    scaleDownUnreadyTime: 5m
    maxNodeProvisionTime: 8m
    ignoreDaemonSetsUtilization: true
  template:
    metadata:
      labels:
        node.kubernetes.io/instance-type: c-4
    spec:
      taints:
      - {key: batch, value: "true", effect: NoSchedule}
    status:
      capacity: {cpu: "4", memory: 8Gi, pods: "58"}
      allocatable: {cpu: 3900m, memory: 7Gi, pods: "58"}
status:
  instances:
  - {providerID: "cloud://batch-1", nodeName: batch-1, state: Running}
  - {providerID: "cloud://batch-2", state: Creating}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata:
  name: troubled
spec:
  maxSize: 8
  targetSize: 2
status:
  instances:
  - providerID: cloud://troubled-1
    state: Creating
    error: {code: OutOfStock, message: the zone has no such machines}
  orderError: {code: QuotaExceeded, message: no cores are left}
  problem: its last refresh was throttled
