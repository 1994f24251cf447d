{apiVersion: autoscaler.lua/v1, kind: NodeGroup, metadata: {name: g}, spec: {maxSize: 9, nodeSelector: {zone: x}}}
---
{kind: Node, metadata: {name: a, labels: {zone: x}}, status: {allocatable: {cpu: 4, memory: 8Gi}}}
---
{kind: CSINode, metadata: {name: a}, spec: {drivers: [{name: disk, allocatable: {count: 2}}]}}
---
{kind: CSIDriver, metadata: {name: disk}, spec: {storageCapacity: true}}
---
{kind: CSIStorageCapacity, metadata: {name: c}, storageClassName: fast, capacity: 9Gi, maximumVolumeSize: 5Gi, nodeTopology: {}}
---
{kind: VolumeAttachment, metadata: {name: v}, spec: {attacher: disk, nodeName: a, source: {persistentVolumeName: pv}}}
---
kind: StorageClass
metadata: {name: fast, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: disk
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [x]}]}]
---
kind: PersistentVolume
metadata: {name: pv, labels: {topology.kubernetes.io/zone: x__y}}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOncePod]
  storageClassName: fast
  claimRef: {namespace: default, name: data-db-0}
  csi: {driver: disk, volumeHandle: h}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [x]}]}]}}
---
{kind: PersistentVolumeClaim, metadata: {name: data-db-0}, spec: {volumeName: pv, accessModes: [ReadWriteOncePod]}}
---
{kind: PersistentVolumeClaim, metadata: {name: new}, spec: {storageClassName: fast, resources: {requests: {storage: 2Gi}}}}
---
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  volumeClaimTemplates: [{metadata: {name: data}}]
  template:
    spec:
      containers: [{name: c, resources: {requests: {cpu: 3}}}]
      volumes: [{name: n, persistentVolumeClaim: {claimName: new}}]
---
kind: ReplicationController
metadata: {name: old}
spec:
  selector: {app: old}
  template:
    spec:
      containers: [{name: c}]
      volumes: [{name: e, awsElasticBlockStore: {volumeID: v}}, {name: s, ephemeral: {volumeClaimTemplate: {spec: {}}}}]
