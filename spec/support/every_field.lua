-- Pods and Nodes that between them set every row of core/cluster/object_fields.c, and leave every row at its zero.
-- An object with finalizers is to be deleted, and one named "last" comes last. `too_new` has the fields that the tests'
-- API server does not know; spec/unit/protobuf_test.c covers those.
local REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
local PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
local EARLIER, LATER = "2024-02-29T23:59:59Z", "2026-12-31T00:00:01Z"

local function set_of(list)
  local set = {}
  for _, member in ipairs(list) do
    set[member] = true
  end
  return set
end

local function pods(namespace)
  local function pod(name, spec, status, metadata)
    metadata = metadata or {}
    metadata.name, metadata.namespace = name, namespace
    spec.containers = spec.containers or { { name = "app", image = "none" } }
    return { apiVersion = "v1", kind = "Pod", metadata = metadata, spec = spec, status = status }
  end
  local requirement = { key = "tier", operator = "In", values = { "web", "" } }
  local selector = { matchLabels = { app = "shop", blank = "" }, matchExpressions = { requirement } }
  local term = {
    labelSelector = selector,
    namespaces = { "one", "two" },
    topologyKey = "zone",
    namespaceSelector = { matchLabels = { team = "a" } },
  }
  local pod_affinity = {
    [REQUIRED] = { term, { topologyKey = "rack", labelSelector = {} }, { topologyKey = "row" } },
    [PREFERRED] = { { weight = 1, podAffinityTerm = term } },
  }
  local by_name = { key = "metadata.name", operator = "In", values = { "node-1" } }
  local small = { requests = { cpu = "100m", memory = "1Gi" }, limits = { cpu = "1500m", memory = "2e9" } }

  local placed = pod("a-placed", {
    nodeSelector = { disk = "ssd" },
    affinity = {
      nodeAffinity = {
        [REQUIRED] = { nodeSelectorTerms = { { matchExpressions = { requirement }, matchFields = { by_name } }, {} } },
      },
      podAffinity = pod_affinity,
      podAntiAffinity = pod_affinity,
    },
    tolerations = { { key = "gpu", operator = "Equal", value = "y", effect = "NoSchedule" }, { operator = "Exists" } },
    topologySpreadConstraints = {
      {
        maxSkew = 2,
        topologyKey = "zone",
        whenUnsatisfiable = "DoNotSchedule",
        labelSelector = selector,
        minDomains = 3,
        nodeAffinityPolicy = "Ignore",
        nodeTaintsPolicy = "Honor",
        matchLabelKeys = { "version" },
      },
    },
    schedulerName = "other",
    schedulingGates = { { name = "example.com/quota" } },
    priorityClassName = "system-node-critical",
    hostUsers = false,
    terminationGracePeriodSeconds = 0,
    activeDeadlineSeconds = 600,
    overhead = { cpu = "250m" },
    runtimeClassName = "sandboxed",
    resources = { requests = { cpu = "2" }, limits = { cpu = "4" } },
    resourceClaims = {
      { name = "own", resourceClaimTemplateName = "gpu" },
      { name = "shared", resourceClaimName = "c" },
    },
    containers = { { name = "app", image = "none", resources = { claims = { { name = "own" } } } } },
    initContainers = { { name = "setup", image = "none", resources = { claims = { { name = "shared" } } } } },
  }, {
    nominatedNodeName = "node-2",
    conditions = { { type = "PodScheduled", status = "False", reason = "Unschedulable" } },
    resourceClaimStatuses = { { name = "own", resourceClaimName = "own-1" } },
  }, {
    labels = { app = "shop", blank = "" },
    annotations = { note = 'größe "10"\n' },
    ownerReferences = {
      { apiVersion = "v1", kind = "ConfigMap", name = "a", uid = "1", controller = false },
      { apiVersion = "apps/v1", kind = "ReplicaSet", name = "shop", uid = "2", controller = true },
    },
  })

  local claim = {
    accessModes = { "ReadWriteOnce" },
    resources = { requests = { storage = "10Gi" } },
    selector = selector,
    storageClassName = "fast",
    volumeMode = "Block",
    volumeAttributesClassName = "gold",
  }
  local classless = { accessModes = claim.accessModes, resources = claim.resources, storageClassName = "" }
  local stored = pod("b-stored", {
    volumes = {
      { name = "host", hostPath = { path = "/var/log" } },
      { name = "scratch", emptyDir = {} },
      { name = "memory", emptyDir = { medium = "Memory" } },
      { name = "config", configMap = { name = "a" } },
      { name = "gce", gcePersistentDisk = { pdName = "pd", readOnly = true } },
      { name = "writable", gcePersistentDisk = { pdName = "pd-2" } },
      { name = "aws", awsElasticBlockStore = { volumeID = "vol-1" } },
      { name = "iscsi", iscsi = { targetPortal = "a:1", iqn = "iqn.2001-04.com.example:a", lun = 0, readOnly = true } },
      { name = "claim", persistentVolumeClaim = { claimName = "data" } },
      { name = "rbd", rbd = { monitors = { "m" }, image = "image", pool = "pool", readOnly = true } },
      { name = "cinder", cinder = { volumeID = "cinder-1" } },
      { name = "azure", azureDisk = { diskName = "d", diskURI = "/subscriptions/d", kind = "Managed" } },
      { name = "own", ephemeral = { volumeClaimTemplate = { spec = claim } } },
      { name = "classless", ephemeral = { volumeClaimTemplate = { spec = classless } } },
    },
  })

  local killed = { terminated = { exitCode = 137, reason = "OOMKilled", startedAt = EARLIER, finishedAt = LATER } }
  local running = pod("c-running", {
    nodeName = "node-1",
    hostNetwork = true,
    initContainers = { { name = "sidecar", image = "none", restartPolicy = "Always", resources = small } },
    containers = {
      {
        name = "app",
        image = "none",
        resources = { limits = { ["example.com/gpu"] = "1", memory = "1Gi" } },
        ports = { { containerPort = 53, hostPort = 53, protocol = "UDP", hostIP = "10.0.0.1" } },
        resizePolicy = { { resourceName = "memory", restartPolicy = "RestartContainer" } },
        restartPolicy = "Never",
        restartPolicyRules = { { action = "Restart", exitCodes = { operator = "In", values = { 42 } } } },
      },
    },
  }, {
    phase = "Running",
    startTime = "1970-01-01T00:00:00Z",
    conditions = { { type = "Ready", status = "True", lastTransitionTime = LATER } },
    initContainerStatuses = { { name = "sidecar", state = { terminated = { exitCode = 0 } } } },
    containerStatuses = {
      {
        name = "app",
        state = { running = { startedAt = LATER } },
        lastState = killed,
        allocatedResources = { cpu = "0" },
        resources = small,
      },
    },
    extendedResourceClaimStatus = {
      resourceClaimName = "extended",
      requestMappings = {
        { containerName = "app", resourceName = "example.com/gpu", requestName = "container-0-request-0" },
      },
    },
  }, { finalizers = { "example.com/held" } })

  local class = { apiVersion = "node.k8s.io/v1", kind = "RuntimeClass", metadata = { name = "sandboxed" } }
  class.handler, class.overhead = "sandbox", { podFixed = placed.spec.overhead }
  local unhosted = { name = "app", image = "none", ports = { { containerPort = 80 } } }
  return { class, placed, stored, running, pod("last", { containers = { unhosted } }) }
end

local function nodes()
  local full = {
    apiVersion = "v1",
    kind = "Node",
    metadata = {
      name = "full",
      labels = { zone = "a" },
      annotations = { note = "" },
      finalizers = { "example.com/held" },
    },
    spec = {
      providerID = "kwok:full",
      unschedulable = true,
      taints = { { key = "gpu", value = "yes", effect = "NoSchedule" }, { key = "bare", effect = "NoExecute" } },
    },
    status = {
      capacity = { cpu = "4", memory = "16Gi", ["hugepages-2Mi"] = "0" },
      allocatable = { cpu = "3900m" },
      conditions = { { type = "Ready", status = "True", lastTransitionTime = EARLIER }, { type = "Odd", status = "" } },
      nodeInfo = { kubeletVersion = "v1.34.3" },
    },
  }
  return { full, { apiVersion = "v1", kind = "Node", metadata = { name = "last" } } }
end

return {
  Pod = {
    objects = pods,
    too_new = set_of({
      "spec.workloadRef",
      "spec.workloadRef.name",
      "spec.workloadRef.podGroup",
      "spec.workloadRef.podGroupReplicaKey",
      "spec.schedulingGroup",
      "spec.schedulingGroup.podGroupName",
      "status.allocatedResources",
      "status.resources",
    }),
  },
  Node = { objects = nodes, too_new = set_of({ "status.declaredFeatures" }) },
}
