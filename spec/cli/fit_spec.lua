-- One example of each filter. spec/e2e/fit_differential_spec.lua compares them with the real scheduler.
local p = require("spec.support.planning")

local node, pod = p.node, p.pod

local function judge(spec, others)
  local nodes = {
    node("n-1", { labels = { [p.ZONE] = "a", rank = "1" } }),
    node("n-2", { cpu = 8, labels = { [p.ZONE] = "b", rank = "2" }, resources = { ["hugepages-2Mi"] = "1Gi" } }),
  }
  return p.json("explain pods", { nodes, others or {}, pod("web-0", { spec = spec }) }).pods[1]
end

local function container(cpu, fields)
  return p.merge({ name = "c" .. cpu, resources = { requests = { cpu = cpu } } }, fields)
end

local function on_first(options, name)
  return pod(name or "web-1", p.merge({ node = "n-1" }, options))
end

local function port(fields)
  return { containers = { container(1, { ports = { p.merge({ containerPort = 80, hostPort = 80 }, fields) } }) } }
end

local function requiring(...)
  return { affinity = { nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution = p.node_selector(...) } } }
end

local function storage(kind, name, fields)
  return p.object("storage.k8s.io/v1", kind, name, fields)
end

local function unbound_claim(class_fields)
  local class = p.merge({ provisioner = "disk.example", volumeBindingMode = "WaitForFirstConsumer" }, class_fields)
  local spec = { storageClassName = "disks", resources = { requests = { storage = "1Gi" } } }
  return {
    storage("StorageClass", "disks", class),
    p.object("v1", "PersistentVolumeClaim", "data", { spec = spec, status = { phase = "Pending" } }),
  }
end

local DATA = p.mounting("data")
local SIDECAR = container(2, { restartPolicy = "Always" })
local TAINTED = node("n-1", { taints = p.taint("db", "yes") })
local IN_ZONE_B = { nodeAffinity = { required = p.node_selector(p.ZONE, "In", "b") } }

describe("only the second node fits, because of", function()
  local resized = { containerStatuses = { { name = "main", resources = { requests = { cpu = 4 } } } } }
  local attach_limit = { spec = { drivers = { { name = "disk.example", allocatable = { count = 1 } } } } }

  for name, case in pairs({
    ["the sum of containers"] = { "Insufficient cpu", { containers = { container(2), container(3) } } },
    ["an init container"] = { "Insufficient cpu", { initContainers = { container(5) } } },
    ["a sidecar and a later init container"] = { "Insufficient cpu", { initContainers = { SIDECAR, container(3) } } },
    ["overhead"] = { "Insufficient cpu", { overhead = { cpu = "3001m" } } },
    ["pod-level requests"] = { "Insufficient cpu", { resources = { requests = { cpu = 5 } } } },
    ["a limit without a request"] = {
      "Insufficient cpu",
      { containers = { { resources = { limits = { cpu = 5 } } } } },
    },
    ["a neighbour that has not shrunk yet"] = { "Insufficient cpu", {}, on_first({ status = resized }) },
    ["huge pages"] = { "Insufficient hugepages-2Mi", p.pod_spec({ resources = { ["hugepages-2Mi"] = "2Mi" } }) },
    ["the pod count"] = { "Too many pods", {}, { node("n-1", { resources = { pods = 1 } }), on_first() } },
    ["a cordon"] = { "were unschedulable", {}, node("n-1", { spec = { unschedulable = true } }) },
    ["a taint"] = { "untolerated taint {db: yes}", { tolerations = { { key = "db", value = "no" } } }, TAINTED },
    ["a node selector"] = { "node affinity/selector", { nodeSelector = { [p.ZONE] = "b" } } },
    ["NotIn"] = { "node affinity/selector", requiring(p.ZONE, "NotIn", "a") },
    ["Gt"] = { "node affinity/selector", requiring("rank", "Gt", "1") },
    ["a host port"] = { "free ports", port({ hostIP = "10.0.0.1" }), on_first({ spec = port() }) },
    ["pod affinity"] = { "pod affinity rules", p.near("db", p.ZONE), pod("db-1", { node = "n-2" }) },
    ["its own anti-affinity"] = { "match pod anti-affinity", p.apart("web", p.ZONE), on_first() },
    ["another's anti-affinity"] = { "existing pods anti", {}, on_first({ spec = p.apart("web", p.HOST) }, "db-1") },
    ["spread"] = { "topology spread", p.spread("web", p.ZONE), on_first() },
    ["a missing spread label"] = { "missing required label", p.spread("web", p.ZONE), node("n-1") },
    ["a volume's node affinity"] = { "PersistentVolume's node affinity", DATA, p.bound_claim("data", IN_ZONE_B) },
    ["a volume's zone label"] = { "volume zone", DATA, p.bound_claim("data", {}, { labels = { [p.ZONE] = "b__c" } }) },
    ["a class's topologies"] = {
      "available persistent volumes",
      DATA,
      unbound_claim({ allowedTopologies = { { matchLabelExpressions = { { key = p.ZONE, values = { "b" } } } } } }),
    },
    ["where a free volume is"] = {
      "available persistent volumes",
      DATA,
      {
        unbound_claim({ provisioner = "kubernetes.io/no-provisioner" }),
        p.object("v1", "PersistentVolume", "free", {
          spec = p.merge(IN_ZONE_B, { storageClassName = "disks", capacity = { storage = "1Gi" } }),
        }),
      },
    },
    ["storage capacity"] = {
      "enough free storage",
      DATA,
      {
        unbound_claim(),
        storage("CSIDriver", "disk.example", { spec = { storageCapacity = true } }),
        storage("CSIStorageCapacity", "b", {
          storageClassName = "disks",
          capacity = "5Gi",
          nodeTopology = { matchLabels = { [p.ZONE] = "b" } },
        }),
      },
    },
    ["an attach limit"] = {
      "max volume count",
      DATA,
      {
        p.bound_claim("data"),
        p.bound_claim("other"),
        on_first({ spec = p.mounting("other") }),
        storage("CSINode", "n-1", attach_limit),
      },
    },
  }) do
    it(name, function()
      local judged = judge(case[2], { case[3] })
      assert.same({ "n-2" }, judged.fits)
      assert.matches(case[1], next(judged.misfits), 1, true)
    end)
  end
end)

describe("both nodes fit, despite", function()
  for name, case in pairs({
    ["a sidecar that starts after the init container"] = { { initContainers = { container(3), SIDECAR } } },
    ["a tolerated taint"] = { { tolerations = { { key = "db", operator = "Exists" } } }, TAINTED },
    ["a soft taint"] = { {}, node("n-1", { taints = p.taint("db", "yes", "PreferNoSchedule") }) },
    ["a finished neighbour"] = { {}, on_first({ cpu = 4, status = { phase = "Succeeded" } }) },
    ["the same port for another protocol"] = { port({ protocol = "UDP" }), on_first({ spec = port() }) },
    ["affinity to its own kind, as the first"] = { p.near("web", p.ZONE) },
    ["anti-affinity to a pod of another namespace"] = { p.apart("web", p.HOST), on_first({ namespace = "other" }) },
    ["a soft spread"] = { p.spread("web", p.ZONE, { whenUnsatisfiable = "ScheduleAnyway" }), on_first() },
  }) do
    it(name, function()
      assert.same({ "n-1", "n-2" }, judge(case[1], { case[2] }).fits)
    end)
  end
end)

describe("no node fits, because of", function()
  local exclusive = { p.bound_claim("data", {}, { mode = "ReadWriteOncePod" }), on_first({ spec = DATA }) }

  for name, case in pairs({
    ["a missing claim"] = { '"data" does not exist', DATA },
    ["a claim that should be bound already"] = {
      "not bound yet",
      DATA,
      unbound_claim({ volumeBindingMode = "Immediate" }),
    },
    ["a ReadWriteOncePod claim in use"] = { "ReadWriteOncePod", DATA, exclusive },
    ["too few domains"] = {
      "topology spread",
      p.spread("web", p.ZONE, { minDomains = 3 }),
      { on_first(), pod("web-2", { node = "n-2" }) },
    },
    ["resource claims"] = { "not understood", { resourceClaims = { { name = "gpu" } } } },
  }) do
    it(name, function()
      local reason, count = next(judge(case[2], { case[3] }).misfits)
      assert.matches(case[1], reason, 1, true)
      assert.equal(2, count)
    end)
  end
end)
