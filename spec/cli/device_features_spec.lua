-- The features of dynamic resource allocation that Kubernetes 1.37 has off by default.
local d = require("spec.support.devices")
local p = require("spec.support.planning")

local BUS = d.DRIVER .. "/bus"

-- How many new nodes with these devices `count` pods need, or nil if they get none.
local function nodes_for(count, wanted, slice, options)
  local group = p.group("a", { spec = { resourceSlices = { p.merge({ driver = d.DRIVER }, slice) } } })
  local pods = p.pods(count, "web", p.merge(d.from_template("one"), options))
  return p.plan({ group, d.class(), d.template("one", wanted), pods }).added.a
end

local function devices_with(field, ...)
  local devices = {}
  for index, value in ipairs({ ... }) do
    devices[index] = { name = "gpu-" .. index, [field] = value }
  end
  return devices
end

describe("a constraint", function()
  local function allows(kind, request, ...)
    local attributes = {}
    for index, value in ipairs({ ... }) do
      attributes[index] = { bus = value }
    end
    local wanted = d.wanting(p.merge({ count = #attributes }, request))
    wanted.constraints = { { [kind] = BUS } }
    return nodes_for(1, wanted, { devices = devices_with("attributes", unpack(attributes)) }) == 1
  end
  local function ints(...)
    return { ints = { ... } }
  end

  it("matches lists that all have one value in common", function()
    assert.is_true(allows("matchAttribute", {}, ints(1, 2), { int = 2 }, ints(3, 2)))
    assert.is_false(allows("matchAttribute", {}, ints(1, 2), ints(2, 3), ints(3, 1)))
    assert.is_false(allows("matchAttribute", {}, ints(1), { strings = { "1" } }))
  end)

  it("takes lists for distinct if no two have a value in common", function()
    assert.is_true(allows("distinctAttribute", {}, ints(1, 2), { int = 3 }, ints(4, 5)))
    assert.is_false(allows("distinctAttribute", {}, ints(1, 2), { int = 3 }, ints(4, 1)))
  end)

  it("sees a derived attribute in place of the device's own", function()
    local function deriving(rest)
      return { derivedAttributes = { { name = BUS, expression = "device.attributes[device.driver].bus" .. rest } } }
    end
    local left, right = { string = "a:1" }, { string = "a:2" }
    assert.is_false(allows("matchAttribute", {}, left, right))
    assert.is_true(allows("matchAttribute", deriving(".split(':')[0]"), left, right))
    assert.is_true(allows("matchAttribute", deriving(".split(':')"), left, right))
    assert.is_false(allows("matchAttribute", deriving(".split(':')[1]"), left, right))
    for _, faulty in ipairs({ ".missing", ".size() > 0 ? 0.5 : 0.5", " +" }) do
      assert.is_false(allows("matchAttribute", deriving(faulty), left, right))
    end
  end)
end)

describe("partitions of one counter set", function()
  it("are in use together only if they have a compatibility group in common", function()
    local function nodes(...)
      local consumptions = {}
      for index, groups in ipairs({ ... }) do
        local counters = { slots = { value = "1" } }
        consumptions[index] =
          { { counterSet = "card", counters = counters, compatibilityGroups = groups[1] and groups } }
      end
      return nodes_for(3, d.wanting({}), {
        sharedCounters = { { name = "card", counters = { slots = { value = "9" } } } },
        devices = devices_with("consumesCounters", unpack(consumptions)),
      })
    end
    assert.equal(1, nodes({ "a", "b" }, { "b" }, { "c", "b" }))
    assert.equal(2, nodes({ "a", "b" }, { "b", "c" }, { "c", "a" }))
    assert.equal(2, nodes({}, { "a" }, {}))
  end)
end)

describe("a slice that skips node operations", function()
  it("serves no node that does not declare the feature", function()
    assert.is_nil(nodes_for(1, d.wanting({}), { devices = d.gpus(1), skipNodeOperations = { "*" } }))
  end)
end)

describe("what a device takes of its node", function()
  local function taking(cpu, fields)
    return { devices = d.gpus(8, p.merge({ nodeAllocatableResources = { cpu = cpu } }, fields)) }
  end
  local ONE, MAPPED = d.wanting({}), { mapping = { deviceMultiplier = "1500m" } }

  it("is added to the pod's requests, for each device, consumed unit, pod and container", function()
    assert.equal(3, nodes_for(6, ONE, taking(MAPPED)))
    assert.equal(6, nodes_for(6, d.wanting({ count = 2 }), taking(MAPPED)))
    local old = { nodeAllocatableResourceMappings = { cpu = { allocationMultiplier = "1500m" } } }
    assert.equal(3, nodes_for(6, ONE, { devices = d.gpus(8, old) }))

    local shared = { allowMultipleAllocations = true, capacity = { cores = { value = "8" } } }
    local by_core = taking({ mapping = { capacityKey = "cores", capacityMultiplier = "500m" } }, shared)
    assert.equal(3, nodes_for(6, d.wanting({ capacity = { requests = { cores = "3" } } }), by_core))

    local overhead = taking({ overhead = { perPod = "1", perContainer = "1" } })
    local using = d.from_template("one").spec
    using.containers = { { name = "main", resources = { claims = { { name = "gpu" } } } } }
    assert.equal(2, nodes_for(6, ONE, overhead))
    assert.equal(3, nodes_for(6, ONE, overhead, { spec = using }))
  end)

  it("must lie within a pod-level request", function()
    local function requesting(cpu)
      return { spec = p.merge(d.from_template("one").spec, { resources = { requests = { cpu = cpu } } }) }
    end
    assert.equal(3, nodes_for(6, ONE, taking(MAPPED), requesting("2")))
    assert.is_nil(nodes_for(6, ONE, taking(MAPPED), requesting("1")))
  end)

  local function member(name)
    return { p.node(name), d.slice(name, taking(MAPPED).devices) }
  end
  local basics = { p.group("a"), d.class(), d.template("one", ONE), member("a-1") }

  it("is missing from the room of other pods, and moves with its pod", function()
    local cluster = { basics, d.pod_and_claim("train-1", "a-1", "gpu-0") }
    assert.same({ a = 1 }, p.plan({ cluster, p.pod("web-1", { cpu = 3 }) }).added)
    assert.same({}, p.plan({ cluster, p.pod("web-1", { cpu = 2 }) }).added)
    local function beside(cpu)
      return p.plan({ cluster, member("b-1"), p.pod("db-1", { node = "b-1", cpu = cpu }) })
    end
    assert.same({ "a-1" }, beside(2).removed)
    assert.equal("NoPlaceToMovePods", beside(3).kept["a-1"])
  end)

  it("keeps a second pod from sharing a claim for a mapped device", function()
    local result = p.plan({ basics, d.claim("cores", ONE), p.pods(2, "web", d.using_claim("cores")) })
    assert.same({ "FitsExistingNode", "web-2" }, { result.waiting["web-1"], (next(result.unhelped)) })
  end)
end)
