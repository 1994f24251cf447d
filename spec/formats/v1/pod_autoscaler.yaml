# A PodAutoscaler as the first release stored it, with every field. It must stay readable as it is.
apiVersion: autoscaler.lua/v1
kind: PodAutoscaler
metadata: {name: sample, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sample}
  minReplicas: 0
  maxReplicas: 20
  metrics:
  - type: Resource
    resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
  - type: ContainerResource
    containerResource: {name: memory, container: app, target: {type: AverageValue, averageValue: 1Gi}}
  - type: Pods
    pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: 500m}}
  - type: Object
    object:
      describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: main}
      metric: {name: hits}
      target: {type: Value, value: 10k}
  - type: External
    external:
      metric:
        name: jobs
        selector: {matchLabels: {queue: mail}, matchExpressions: [{key: shard, operator: NotIn, values: [test]}]}
      target: {type: AverageValue, averageValue: 30}
  - type: Prometheus
    prometheus: {name: lag, query: 'sum(consumer_lag{group="mail"})', target: {type: AverageValue, averageValue: 100}}
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 30
      selectPolicy: Max
      tolerance: "0.05"
      policies: [{type: Pods, value: 10, periodSeconds: 60}]
    scaleDown:
      policies: [{type: Percent, value: 10, periodSeconds: 60}]
  policies: [schedule]
  params:
    timeZone: UTC
    schedule: [{during: Mon-Sun, minReplicas: 2}]
  fallback: {replicas: 6, afterSeconds: 45}
status:
  observedGeneration: 1
  lastScaleTime: "2026-01-05T09:00:00Z"
  currentReplicas: 3
  desiredReplicas: 3
  currentMetrics:
  - type: Resource
    resource: {name: cpu, current: {averageUtilization: 58, averageValue: 58m}}
  - {type: ""}
  conditions:
  - {type: AbleToScale, status: "True", reason: ReadyForNewScale, message: "", lastTransitionTime: "2026-01-05T08:00:00Z"}
  reference: Deployment/sample
  targets: "cpu: 58%/60%"
  reason: ValidMetricFound
