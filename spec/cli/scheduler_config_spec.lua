local d = require("spec.support.devices")
local files = require("spec.support.files")
local json = require("spec.support.json")
local p = require("spec.support.planning")

local function flag(fields)
  local config = p.merge({ apiVersion = "kubescheduler.config.k8s.io/v1", kind = "KubeSchedulerConfiguration" }, fields)
  return "--scheduler-config-file=" .. files.temp_file("scheduler.json", json.encode(config))
end

local function with_plugins(plugins)
  return flag({ profiles = { { plugins = plugins } } })
end

local function with_args(name, args)
  return flag({ profiles = { { pluginConfig = { { name = name, args = args } } } } })
end

local function named(name)
  return { { name = name } }
end

local function fits(objects, flags)
  return p.plan(objects, flags).unhelped["web-0"] == nil
end

local function storage(kind, name, spec)
  return p.object("storage.k8s.io/v1", kind, name, { spec = spec })
end

local MOUNTING = p.pod("web-0", { spec = p.mounting("data") })

describe("--scheduler-config-file", function()
  local PORT = { containers = { { name = "main", ports = { { containerPort = 80, hostPort = 80 } } } } }
  local OBSTACLES = {
    NodeUnschedulable = { p.node("n-1", { spec = { unschedulable = true } }), p.pod("web-0") },
    TaintToleration = { p.node("n-1", { taints = p.taint("db", "yes") }), p.pod("web-0") },
    NodeAffinity = { p.node("n-1"), p.pod("web-0", { spec = { nodeSelector = { disk = "ssd" } } }) },
    NodePorts = { p.node("n-1"), p.pod("web-1", { node = "n-1", spec = PORT }), p.pod("web-0", { spec = PORT }) },
    PodTopologySpread = { p.node("n-1"), p.pod("web-0", { spec = p.spread("web", "rack") }) },
    InterPodAffinity = { p.node("n-1"), p.pod("web-0", { spec = p.near("db", p.ZONE) }) },
    NodeResourcesFit = { p.node("n-1"), p.pod("web-0", { cpu = 64, resources = { ["example.com/seat"] = 1 } }) },
    VolumeRestrictions = {
      p.node("n-1"),
      p.bound_claim("data", {}, { mode = "ReadWriteOncePod" }),
      p.pod("web-1", { node = "n-1", spec = p.mounting("data") }),
      MOUNTING,
    },
    NodeVolumeLimits = {
      p.node("n-1"),
      storage("CSINode", "n-1", { drivers = { { name = "disk.example", allocatable = { count = 0 } } } }),
      p.bound_claim("data", {}),
      MOUNTING,
    },
    VolumeBinding = {
      p.node("n-1"),
      p.bound_claim("data", { nodeAffinity = { required = p.node_selector("rack", "Exists") } }),
      MOUNTING,
    },
    VolumeZone = {
      p.node("n-1", { labels = { [p.ZONE] = "a" } }),
      p.bound_claim("data", {}, { labels = { [p.ZONE] = "b" } }),
      MOUNTING,
    },
  }

  for name, objects in pairs(OBSTACLES) do
    it("turns off " .. name, function()
      assert.is_false(fits(objects, flag({})))
      assert.is_true(fits(objects, with_plugins({ filter = { disabled = named(name) } })))
      local other = name == "VolumeZone" and "VolumeBinding" or "VolumeZone"
      assert.is_false(fits(objects, with_plugins({ filter = { disabled = named(other) } })))
    end)
  end

  it("turns off DynamicResources only under multiPoint", function()
    local objects =
      { d.class(), d.template("one", d.wanting({})), p.node("n-1"), p.pod("web-0", d.from_template("one")) }
    assert.is_false(fits(objects, with_plugins({ filter = { disabled = named("DynamicResources") } })))
    assert.is_true(fits(objects, with_plugins({ multiPoint = { disabled = named("DynamicResources") } })))
  end)

  it("lets an allocated claim go anywhere, and allocates none, without the filter of DynamicResources", function()
    local off = with_plugins({ filter = { disabled = named("DynamicResources") } })
    local cluster = { d.class(), p.node("n-1"), d.slice("n-1", d.gpus(1)), p.pod("web-0", d.using_claim("gpu")) }
    local elsewhere = d.claim("gpu", d.wanting({}), { pool = "n-2", devices = { "gpu-0" } })
    assert.same({ false, true }, { fits({ cluster, elsewhere }), fits({ cluster, elsewhere }, off) })
    local unallocated = d.claim("gpu", d.wanting({}))
    assert.same({ true, false }, { fits({ cluster, unallocated }), fits({ cluster, unallocated }, off) })
  end)

  it("fits no pod anywhere if a filter lacks the preFilter that it needs", function()
    local cluster = { p.group("a"), p.node("a-1"), p.pod("db-1", { node = "a-1" }), p.node("a-2") }
    local function outcome(name)
      local objects = { cluster, p.pod("db-2", { node = "a-2", cpu = 3 }), p.pod("web-0", { cpu = 4 }) }
      return p.plan(objects, with_plugins({ preFilter = { disabled = named(name) } }))
    end
    assert.same({ a = 1 }, outcome("NodeAffinity").added)
    local broken = outcome("NodePorts")
    assert.same({ {}, {}, "web-0" }, { broken.added, broken.removed, (next(broken.unhelped)) })
  end)

  it("rejects a pod whose claim is missing for as long as any volume plugin looks for it", function()
    local objects = { p.node("n-1"), MOUNTING }
    assert.is_false(fits(objects, with_plugins({ filter = { disabled = named("*") } })))
    assert.is_true(fits(objects, with_plugins({ multiPoint = { disabled = named("*") } })))
  end)

  it("buys and drains without regard to room if NodeResourcesFit is off", function()
    local off = with_plugins({ filter = { disabled = named("NodeResourcesFit") } })
    assert.same({ a = 1 }, p.plan({ p.group("a"), p.pods(300, "web", { cpu = 3 }) }, off).added)
    local objects = {
      { p.group("a"), p.node("a-1"), p.node("a-2") },
      { p.pod("web-1", { cpu = 1, node = "a-1" }), p.pod("db-1", { cpu = 4, node = "a-2" }) },
    }
    assert.equal("NoPlaceToMovePods", p.plan(objects).kept["a-1"])
    assert.not_equal("NoPlaceToMovePods", p.plan(objects, off).kept["a-1"])
  end)

  describe("defaultConstraints", function()
    local function by_zone(fields)
      local constraint = { maxSkew = 1, topologyKey = p.ZONE, whenUnsatisfiable = "DoNotSchedule" }
      local args = { defaultingType = "List", defaultConstraints = { p.merge(constraint, fields) } }
      return with_args("PodTopologySpread", args)
    end

    local function service(selector, namespace)
      return p.object("v1", "Service", "s", { metadata = { namespace = namespace }, spec = { selector = selector } })
    end

    local NODES = {
      { p.group("a", { labels = { [p.ZONE] = "a" } }), p.node("a-1", { labels = { [p.ZONE] = "a" } }) },
      { p.group("b", { labels = { [p.ZONE] = "b" } }), p.node("b-1", { labels = { [p.ZONE] = "b" } }) },
    }

    -- The nodes that web-0 fits while web-1 runs on a-1.
    local function places(objects, options, flags)
      local pods = { p.pod("web-1", { node = "a-1", owner = false }), p.pod("web-0", options) }
      return p.json("explain pods", { NODES, pods, objects }, flags or by_zone()).pods[1].fits
    end

    it("count the pods of a ReplicaSet, StatefulSet or ReplicationController, but not of a Job", function()
      for _, kind in ipairs({ "ReplicaSet", "StatefulSet" }) do
        assert.same({ "b-1" }, places({ p.workload(kind, "web") }, { owner = kind }))
      end
      local controller = p.object("v1", "ReplicationController", "web", { spec = { selector = { app = "web" } } })
      assert.same({ "b-1" }, places({ controller }, { owner = "ReplicationController" }))
      assert.same({ "a-1", "b-1" }, places({ p.workload("Job", "web") }, { owner = "Job" }))
    end)

    it("count the pods of a Service that selects the pod", function()
      assert.same({ "b-1" }, places({ service({ app = "web" }) }, { owner = false }))
      for _, other in ipairs({ service({ app = "db" }), service({ app = "web" }, "other"), service(nil) }) do
        assert.same({ "a-1", "b-1" }, places({ other }, { owner = false }))
      end
    end)

    it("count only the pods that both the controller and the Service select", function()
      local canary = { metadata = { labels = { app = "web", track = "canary" } } }
      assert.same({ "a-1", "b-1" }, places({ p.workload("ReplicaSet", "web"), service({ track = "canary" }) }, canary))
    end)

    it("bind no pod that has a constraint of its own, and none if they are ScheduleAnyway", function()
      local soft, owner = { whenUnsatisfiable = "ScheduleAnyway" }, { p.workload("ReplicaSet", "web") }
      assert.same({ "a-1", "b-1" }, places(owner, { spec = p.spread("web", "rack", soft) }))
      assert.same({ "a-1", "b-1" }, places(owner, {}, by_zone(soft)))
    end)

    it("make a purchase in the zone that lacks pods, and keep its node", function()
      local objects = { NODES, p.workload("ReplicaSet", "web", { replicas = 2 }), p.pod("web-1", { node = "a-1" }) }
      local waiting = { objects, p.pod("db-1", { node = "b-1", cpu = 4, owner = false }), p.pod("web-0") }
      assert.same({}, p.plan(waiting).added)
      assert.same({ b = 1 }, p.plan(waiting, by_zone()).added)
      local running = { objects, p.pod("web-2", { node = "b-1" }), p.pod("db-1", { node = "a-1", owner = false }) }
      assert.not_equal("NoPlaceToMovePods", p.plan(running).kept["b-1"])
      assert.equal("NoPlaceToMovePods", p.plan(running, by_zone()).kept["b-1"])
    end)

    it("are the only reason to read a Service, and a snapshot keeps its selector", function()
      assert.equal(0, p.run("plan", { NODES, service("bad") }).status)
      local saved = p.run("snapshot", { NODES, service({ tier = "front" }) }, by_zone()).stdout
      assert.matches('"selector":%s*{%s*"tier":%s*"front"', saved)
    end)

    it("are refused where the scheduler refuses them", function()
      for message, flags in pairs({
        ["defaultConstraints[0].maxSkew: must be at least 1"] = by_zone({ maxSkew = 0 }),
        ["labelSelector: must be left out"] = by_zone({ labelSelector = { matchLabels = { app = "web" } } }),
        ["defaultingType: must be List"] = with_args("PodTopologySpread", { defaultConstraints = { { maxSkew = 1 } } }),
      }) do
        local result = p.run("plan", NODES, flags)
        assert.equal(2, result.status)
        assert.matches(message, result.stderr, 1, true)
      end
    end)
  end)

  it("lets filter override multiPoint, and enabled override disabled", function()
    local objects, all, taints = OBSTACLES.TaintToleration, named("*"), named("TaintToleration")
    assert.is_true(fits(objects, with_plugins({ multiPoint = { disabled = all } })))
    assert.is_true(fits(objects, with_plugins({ multiPoint = { enabled = taints }, filter = { disabled = all } })))
    assert.is_false(fits(objects, with_plugins({ multiPoint = { disabled = all, enabled = taints } })))
    assert.is_false(fits(objects, with_plugins({ multiPoint = { disabled = all }, filter = { enabled = taints } })))
  end)

  it("moves no pod to a node that is being removed, even without TaintToleration", function()
    local objects = { p.group("a"), p.node("a-1"), p.pod("web-1", { cpu = 0.1, node = "a-1" }) }
    local plan = p.plan(objects, with_plugins({ filter = { disabled = named("TaintToleration") } }))
    assert.equal("NoPlaceToMovePods", plan.kept["a-1"])
  end)

  it("ignores extended resources by name and by group, and no others", function()
    local function added(resource, args)
      local objects = { p.group("a"), p.pods(3, "web", { cpu = 1.5, resources = { [resource] = 1 } }) }
      return p.plan(objects, with_args("NodeResourcesFit", args)).added
    end
    assert.same({ a = 2 }, added("example.com/seat", { ignoredResources = { "example.com/seat" } }))
    assert.same({ a = 2 }, added("example.com/seat", { ignoredResourceGroups = { "example.com" } }))
    assert.same({}, added("example.com/seat", { ignoredResourceGroups = { "example" } }))
    assert.same({}, added("hugepages-2Mi", { ignoredResources = { "hugepages-2Mi" } }))
  end)

  it("leaves room on a new node for a DaemonSet that asks for an ignored resource", function()
    local objects = {
      p.group("a", { template = false }),
      p.node("a-1"),
      p.pod("db-1", { cpu = 4, node = "a-1" }),
      p.daemon_set("agent", { cpu = 2, resources = { ["example.com/seat"] = 1 } }),
      p.pods(2, "web", { cpu = 1.5 }),
    }
    local ignoring = with_args("NodeResourcesFit", { ignoredResources = { "example.com/seat" } })
    assert.same({ a = 1 }, p.plan(objects).added)
    assert.same({ a = 2 }, p.plan(objects, ignoring).added)
  end)

  it("buys only nodes that match addedAffinity", function()
    local objects =
      { p.group("a", { labels = { pool = "a" } }), p.group("b", { labels = { pool = "b" } }), p.pod("web-0") }
    for _, pool in ipairs({ "a", "b" }) do
      local affinity = { requiredDuringSchedulingIgnoredDuringExecution = p.node_selector("pool", "In", pool) }
      assert.same({ [pool] = 1 }, p.plan(objects, with_args("NodeAffinity", { addedAffinity = affinity })).added)
    end
  end)

  it("warns once of each setting that bears on fit and is not honoured", function()
    local profile = {
      plugins = {
        multiPoint = { enabled = named("Custom"), disabled = named("ImageLocality") },
        filter = { enabled = named("Custom") },
        preFilter = { disabled = named("NodePorts") },
        score = { enabled = named("CustomScore") },
      },
    }
    local extenders = { { prioritizeVerb = "rank" }, { filterVerb = "filter" } }
    local stderr =
      p.run("plan", { p.group("a"), p.node("a-1") }, flag({ profiles = { profile }, extenders = extenders })).stderr
    local warned = {}
    for subject in stderr:gmatch("warning: %-%-scheduler%-config%-file: (%S+ %S+ %S+)") do
      warned[#warned + 1] = subject
    end
    assert.same({
      "the plugin Custom",
      "the scheduler's NodePorts",
      "extenders[1] is not",
    }, warned)
  end)

  it("is exit 2 for a bad or missing file, with the place and the cause", function()
    local yaml = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles: [{}, {}]\n"
    for message, flags in pairs({
      ["absent.yaml: No such file"] = "--scheduler-config-file=" .. files.temp_dir() .. "/absent.yaml",
      ["two.yaml: profiles: one profile"] = "--scheduler-config-file=" .. files.temp_file("two.yaml", yaml),
      ["kind: must be KubeSchedulerConfiguration"] = flag({ kind = "Pod" }),
      ["profiles[0].plugins.filter.disabled"] = with_plugins({ filter = { disabled = "NodePorts" } }),
    }) do
      local result = p.run("plan", { p.group("a") }, flags)
      assert.equal(2, result.status)
      assert.truthy(result.stderr:find(message, 1, true), result.stderr)
    end
  end)
end)

describe("the scheduler's gates in --feature-gates", function()
  local NODE = p.node("n-1")
  local TAINT = { key = "broken", value = "yes", effect = "NoSchedule" }

  local function claiming(wanted, device, more)
    local slice = d.slice("n-1", d.gpus(1, device))
    return { NODE, d.class(), slice, d.template("one", wanted), p.pod("web-0", d.from_template("one")), more }
  end

  local function beside(options)
    return { NODE, p.pod("big-1", p.merge({ node = "n-1" }, options)), p.pod("web-0", { cpu = 2 }) }
  end

  local function cpu(amount)
    return { requests = { cpu = amount } }
  end

  local SHRINKING = { spec = { resources = cpu(1) }, status = { resources = cpu(3) } }
  local ANY, WAITS = d.wanting({}), { bindingConditions = { "Attached" } }
  local COUNTERS = { memory = { value = "1Gi" } }
  local function constrained(request)
    return p.merge(d.wanting(request), { constraints = { { matchAttribute = d.DRIVER .. "/bus" } } })
  end
  local GROUPS_CLAIM = d.claim("web-0-gpu", ANY)
  GROUPS_CLAIM.metadata.ownerReferences = { { kind = "PodGroup", name = "job", uid = "1", controller = true } }
  local IN_GROUP = d.pod_and_claim("web-0", nil, nil, { metadata = { uid = "2" } })[1]
  IN_GROUP.spec.schedulingGroup = { podGroupName = "job" }
  local DECLARING = p.node("n-1")
  DECLARING.status.declaredFeatures = { "DRAOptionalNodeOperations" }
  local SHARE = { value = "1", requestPolicy = { default = "1", validRange = { min = "0", step = "300m" } } }
  SHARE.requestPolicy.validRange.max = "900m"
  local NEEDS_THE_GATE = {
    DRAListTypeAttributes = claiming(
      d.wanting({ selectors = d.selectors("device.attributes[device.driver].bus.includes(2)") }),
      { attributes = { bus = { ints = { 1, 2 } } } }
    ),
    DRADerivedAttributes = claiming(
      constrained({ derivedAttributes = { { name = d.DRIVER .. "/bus", expression = "device.driver" } } })
    ),
    DRADeviceCompatibilityGroups = {
      { NODE, d.class(), d.template("one", ANY), p.pod("web-0", d.from_template("one")) },
      d.slice(
        "n-1",
        d.gpus(
          1,
          { consumesCounters = { { counterSet = "card", counters = COUNTERS, compatibilityGroups = { "a" } } } }
        ),
        { sharedCounters = { { name = "card", counters = COUNTERS } } }
      ),
    },
    DRAOptionalNodeOperations = {
      { DECLARING, d.class(), d.template("one", ANY), p.pod("web-0", d.from_template("one")) },
      d.slice("n-1", d.gpus(1), { skipNodeOperations = { "*" } }),
    },
    DRAFractionalCapacityRange = claiming(
      d.wanting({ capacity = { requests = { share = "200m" } } }),
      { allowMultipleAllocations = true, capacity = { share = SHARE } }
    ),
    DRAWorkloadResourceClaims = { NODE, d.class(), d.slice("n-1", d.gpus(1)), GROUPS_CLAIM, IN_GROUP },
    DRAAdminAccess = claiming(d.wanting({ adminAccess = true })),
    DRAConsumableCapacity = claiming(d.wanting({}, {}), { allowMultipleAllocations = true }),
    DRADeviceBindingConditions = claiming(ANY, WAITS),
    DRAResourceClaimDeviceStatus = claiming(ANY, WAITS),
    DRAPrioritizedList = claiming({
      requests = { { name = "r", firstAvailable = { { name = "a", deviceClassName = "gpu" } } } },
    }),
    DRAPartitionableDevices = {
      { NODE, d.class(), d.template("one", ANY), p.pod("web-0", d.from_template("one")) },
      d.slice(
        "n-1",
        d.gpus(1, { consumesCounters = { { counterSet = "card", counters = COUNTERS } } }),
        { sharedCounters = { { name = "card", counters = COUNTERS } } }
      ),
    },
    DRAExtendedResource = {
      { NODE, d.class(), d.slice("n-1", d.gpus(1)) },
      p.pod("web-0", { resources = { ["deviceclass.resource.kubernetes.io/gpu"] = 1 } }),
    },
    TaintTolerationComparisonOperators = {
      p.node("n-1", { taints = p.taint("level", "5") }),
      p.pod("web-0", { spec = { tolerations = { { key = "level", operator = "Gt", value = "1" } } } }),
    },
    MatchLabelKeysInPodTopologySpread = {
      p.node("n-1", { labels = { rack = "a" } }),
      p.pod("web-1", { node = "n-1" }),
      p.pod("web-0", {
        metadata = { labels = { app = "web", hash = "new" } },
        spec = p.spread("web", "rack", { minDomains = 2, matchLabelKeys = { "hash" } }),
      }),
    },
  }
  local RESTARTS = { { name = "init", restartPolicyRules = { { action = "RestartAllContainers" } } } }
  local SHORT_GANG = {
    p.group("a", { max = 1, cpu = 1 }),
    p.object(
      "scheduling.k8s.io/v1beta1",
      "PodGroup",
      "job",
      { spec = { schedulingPolicy = { gang = { minCount = 2 } } } }
    ),
    p.pod("web-0", { cpu = 1, spec = { schedulingGroup = { podGroupName = "job" } } }),
  }
  local BARRED_BY_THE_GATE = {
    GenericWorkload = SHORT_GANG,
    GangScheduling = SHORT_GANG,
    DRANodeAllocatableResources = claiming(
      ANY,
      { nodeAllocatableResources = { cpu = { mapping = { deviceMultiplier = "8" } } } }
    ),
    DRADeviceTaints = claiming(ANY, { taints = { TAINT } }),
    DRADeviceTaintRules = claiming(
      ANY,
      nil,
      d.object("DeviceTaintRule", "rule", { spec = { deviceSelector = { pool = "n-1" }, taint = TAINT } })
    ),
    NodeDeclaredFeatures = { NODE, p.pod("web-0", { spec = { initContainers = RESTARTS } }) },
    PodLevelResources = beside({ spec = { resources = cpu(3) } }),
    InPlacePodLevelResourcesVerticalScaling = beside(SHRINKING),
    InPlacePodVerticalScaling = beside({ status = { containerStatuses = { { name = "main", resources = cpu(3) } } } }),
    VolumeLimitScaling = {
      { NODE, p.bound_claim("data", {}), MOUNTING },
      storage("CSIDriver", "disk.example", { preventPodSchedulingIfMissing = true }),
    },
  }

  for fits_while_on, cases in pairs({ [true] = NEEDS_THE_GATE, [false] = BARRED_BY_THE_GATE }) do
    for gate, objects in pairs(cases) do
      it("turn off " .. gate, function()
        assert.equal(fits_while_on, fits(objects, "--feature-gates=" .. gate .. "=true"))
        assert.equal(not fits_while_on, fits(objects, "--feature-gates=" .. gate .. "=false"))
      end)
    end
  end

  it("are turned off by stage, unless they are named", function()
    local alpha, beta = NEEDS_THE_GATE.DRAListTypeAttributes, NEEDS_THE_GATE.DRAPartitionableDevices
    local function outcome(gates)
      return { fits(alpha, "--feature-gates=" .. gates), fits(beta, "--feature-gates=" .. gates) }
    end
    assert.same({ false, true }, outcome("AllAlpha=false"))
    assert.same({ true, false }, outcome("AllBeta=false"))
    assert.same({ false, true }, outcome("DRAPartitionableDevices=true,AllBeta=false,AllAlpha=false"))
  end)

  it("warn only where something differs, and say what", function()
    local gates = "--feature-gates=DRADeviceTaints=false,SidecarContainers=true,DynamicResourceAllocation=false"
    local stderr = p.run("plan", { p.group("a"), NODE }, gates).stderr
    assert.matches("DynamicResourceAllocation=false has no effect here: resource claims are always simulated", stderr)
    assert.equal(1, select(2, stderr:gsub("has no effect", "")))
  end)
end)
