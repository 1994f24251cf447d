{apiVersion: autoscaler.lua/v1, kind: NodeGroup, metadata: {name: g}, spec: {maxSize: 9, targetSize: 3, nodeSelector: {pool: g}}}
---
{apiVersion: autoscaler.lua/v1, kind: PriceTable, metadata: {name: p}, prices: {m5: {onDemand: 0.2, spot: 0.1}}}
---
{kind: ConfigMap, metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}, data: {priorities: "10: [g.*]"}}
---
{kind: Namespace, metadata: {name: default, labels: {team: a}}}
---
{kind: PriorityClass, metadata: {name: high}, value: 10, globalDefault: true, preemptionPolicy: Never}
---
{kind: RuntimeClass, metadata: {name: vm}, overhead: {podFixed: {cpu: 10m}}, scheduling: {nodeSelector: {pool: g}, tolerations: [{operator: Exists}]}}
---
{kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {memory: 1Gi}, defaultRequest: {cpu: 100m}}]}}
---
kind: NodeList
items:
- metadata: {name: a, creationTimestamp: "2026-03-01T00:00:00Z", labels: {pool: g, zone: x, rank: "3", node.kubernetes.io/instance-type: m5}}
  spec: {providerID: "x://a", taints: [{key: t, value: v, effect: PreferNoSchedule}]}
  status:
    allocatable: {cpu: 4, memory: 8Gi, pods: 9, nvidia.com/gpu: 1}
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-03-01T00:00:00Z"}]
- {metadata: {name: b, labels: {pool: g, zone: y}}, status: {capacity: {cpu: 4, memory: 8Gi}}}
---
kind: Pod
metadata:
  name: db
  labels: {app: db}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: db, controller: true}]
spec:
  nodeName: a
  terminationGracePeriodSeconds: 30
  initContainers: [{name: side, restartPolicy: Always, resources: {requests: {cpu: 100m}}}]
  containers: [{name: c, ports: [{hostPort: 80, hostIP: 0.0.0.0, protocol: TCP}], resources: {limits: {cpu: 1}}}]
  volumes: [{name: tmp, emptyDir: {}}]
status: {phase: Running, startTime: "2026-03-01T00:00:00Z", conditions: [{type: Ready, status: "True"}]}
---
{kind: PodDisruptionBudget, metadata: {name: db}, spec: {maxUnavailable: 50%, selector: {matchLabels: {app: db}}}}
---
{kind: DaemonSet, metadata: {name: logs}, spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 50m}}}]}}}}
---
{kind: Job, metadata: {name: once}, spec: {parallelism: 2, completions: 3, template: {spec: {runtimeClassName: vm, containers: [{name: c}]}}}}
---
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {cluster-autoscaler.kubernetes.io/pod-scale-up-delay: 0s}}
    spec:
      containers: [{name: c, resources: {requests: {cpu: 2500m, memory: 1Gi}}}]
      tolerations: [{key: t, operator: Equal, value: v, effect: NoSchedule}]
      topologySpreadConstraints:
      - {maxSkew: 1, minDomains: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [app], labelSelector: {}}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions: [{key: rank, operator: Gt, values: ["2"]}]
            - matchFields: [{key: metadata.name, operator: NotIn, values: [a]}]
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}, namespaceSelector: {matchLabels: {team: a}}}
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: pool, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}, namespaces: [default]}
