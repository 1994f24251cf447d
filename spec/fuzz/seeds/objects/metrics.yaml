{apiVersion: autoscaling/v1, kind: Scale, metadata: {name: w}, spec: {replicas: 1}, status: {replicas: 1, selector: app=w}}
---
kind: Pod
metadata: {name: w-0, labels: {app: w}}
spec: {nodeName: a, containers: [{name: c, resources: {requests: {cpu: 1, memory: 1Gi}}}]}
status: {phase: Running, startTime: "2026-03-01T00:00:00Z", conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-03-01T00:01:00Z"}]}
---
{kind: PodMetrics, metadata: {name: w-0}, timestamp: "2026-03-02T12:00:00Z", window: 30s, containers: [{name: c, usage: {cpu: 900m, memory: 1Gi}}]}
---
kind: MetricValueList
items:
- {describedObject: {kind: Pod, namespace: default, name: w-0}, metric: {name: requests}, value: 3}
- {describedObject: {kind: Service, namespace: default, name: s}, metricName: hits, value: 2k}
---
{kind: ExternalMetricValueList, items: [{metricName: jobs, metricLabels: {queue: mail}, value: "40"}]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: old
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Pods", "pods": {"metricName": "requests", "targetAverageValue": "1"}}]'
    autoscaling.alpha.kubernetes.io/behavior: '{"ScaleUp": {"Policies": [{"Type": "Percent", "Value": 50, "PeriodSeconds": 9}]}}'
spec: {scaleTargetRef: {apiVersion: x.io/v1, kind: W, name: w}, maxReplicas: 9, targetCPUUtilizationPercentage: 50}
---
{kind: Deployment, metadata: {name: d}, spec: {replicas: 1, selector: {matchLabels: {app: w}}}, status: {replicas: 1}}
---
apiVersion: autoscaler.lua/v1
kind: PodAutoscaler
metadata: {name: d}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 30
  behavior: {scaleUp: {tolerance: 0.1, policies: [{type: Percent, value: 900, periodSeconds: 9}]}}
  metrics:
  - {type: ContainerResource, containerResource: {name: memory, container: c, target: {type: Utilization, averageUtilization: 50}}}
  - {type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 100m}}}
  - {type: Object, object: {describedObject: {kind: Service, name: s}, metric: {name: hits}, target: {type: Value, value: 1k}}}
  - {type: External, external: {metric: {name: jobs, selector: {matchLabels: {queue: mail}}}, target: {type: AverageValue, averageValue: 5}}}
