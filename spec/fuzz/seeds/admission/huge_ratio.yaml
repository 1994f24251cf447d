kind: VerticalPodAutoscaler
metadata: {name: db}
spec:
  targetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}
  resourcePolicy: {containerPolicies: [{containerName: c, controlledValues: RequestsOnly}]}
status: {recommendation: {containerRecommendations: [{containerName: c, target: {cpu: 1}}]}}
---
{kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, maxLimitRequestRatio: {cpu: 8Ei}}]}}
---
kind: AdmissionReview
request:
  uid: "3"
  kind: {kind: Pod}
  operation: CREATE
  namespace: default
  object:
    metadata: {ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}
    spec: {containers: [{name: c, resources: {limits: {cpu: 2}}}]}
