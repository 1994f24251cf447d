readNodesFrom: configmap
configmap: {name: templates}
nodegroups: {fromNodeLabelKey: pool}
nodes: {skipTaint: true, gpuConfig: {gpuLabelKey: gpu}}
kind: List
items:
- kind: Node
  metadata:
    name: a
    labels: {pool: a}
    annotations: {cluster-autoscaler.kwok.nodegroup/min-count: "1", autoscaler.lua/price-per-hour: "0.1"}
  status: {allocatable: {cpu: 2, memory: 8Gi}}
