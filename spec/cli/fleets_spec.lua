local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local fleets = require("spec.support.fleets")
local json = require("spec.support.json")
local planning = require("spec.support.planning")
local simulating = require("spec.support.simulating")

local fleet, need, plan, pods = fleets.fleet, fleets.need, planning.plan, planning.pods

local SMALL = { name = "m.small", cpu = 2, memory = "8Gi", onDemand = 1, spot = 0.4 }
local LARGE = { name = "m.large", cpu = 8, memory = "32Gi", onDemand = 3, spot = 1.2 }
local CATALOG = fleets.catalog({ SMALL, LARGE })
local LARGE_CATALOG = fleets.large_catalog()
local ANY = fleet({ requirements = { fleets.WITH_SPOT } })

local function policy(text)
  return "--policy=" .. files.temp_file("own.lua", text)
end

-- Sums the nodes that a plan adds, by the capture of `pattern` in their group's name.
local function added_by(result, pattern)
  local sums = {}
  for group, count in pairs(result.added) do
    local key = group:match(pattern)
    sums[key] = (sums[key] or 0) + count
  end
  return sums
end

describe("a Fleet", function()
  it("opens the stored sample", function()
    local result = autoscaler.json({ "plan", "-f", "spec/formats/fleet-v1.yaml", "-o", "json" })
    local used, limits = { nodes = 1, cpu = 2, memory = 2 ^ 33 }, { nodes = 100, cpu = 1000, memory = 4000 * 2 ^ 30 }
    assert.same({ { name = "general", offerings = 7, backedOff = 0, used = used, limits = limits } }, result.fleets)
  end)

  it("buys by price and not by waste, and puts the remainder on a smaller machine", function()
    local snug = { name = "snug", cpu = 1, memory = "1Gi", onDemand = 5 }
    local objects = { fleet(), fleets.catalog({ SMALL, LARGE, snug }), pods(25, "web", { memory = "1Gi" }) }
    assert.same({ ["f/m.large/a/on-demand"] = 3, ["f/m.small/a/on-demand"] = 1 }, plan(objects).added)
  end)

  it("buys neither spot nor another architecture unless it says so", function()
    local catalog = fleets.catalog({ SMALL, { name = "arm", arch = "arm64", cpu = 2, memory = "8Gi", onDemand = 0.5 } })
    local function bought(requirement)
      return (next(plan({ fleet({ requirements = requirement and { requirement } }), catalog, pods(1, "web") }).added))
    end
    assert.equal("f/m.small/a/on-demand", bought())
    assert.equal("f/m.small/a/spot", bought(fleets.WITH_SPOT))
    assert.equal("f/arm/a/on-demand", bought(need("kubernetes.io/arch", "In", "amd64", "arm64")))
  end)

  it("keeps to requirements on type, family, CPU, memory and zone", function()
    local other = { name = "c.mid", cpu = 4, memory = "8Gi", onDemand = 2 }
    local catalog = fleets.catalog({ SMALL, LARGE, other }, { zones = { "a", "b" } })
    for requirement, expected in pairs({
      [need(fleets.TYPE, "NotIn", "m.small")] = "f/c.mid/a/on-demand",
      [need("autoscaler.lua/instance-family", "In", "c")] = "f/c.mid/a/on-demand",
      [need("autoscaler.lua/instance-cpu", "Gt", "4")] = "f/m.large/a/on-demand",
      [need("autoscaler.lua/instance-memory", "Gt", "8192")] = "f/m.large/a/on-demand",
      [need(planning.ZONE, "In", "b")] = "f/m.small/b/on-demand",
    }) do
      assert.same(
        { [expected] = 1 },
        plan({ fleet({ requirements = { requirement } }), catalog, pods(1, "web") }).added
      )
    end
  end)

  it("gives its nodes its labels and taints", function()
    local own = { nodeSelector = { team = "x" }, tolerations = { { key = "team", operator = "Exists" } } }
    local tainted =
      fleet({ labels = { team = "x", ["a-1.example.com/b"] = "c" }, taints = planning.taint("team", "x") })
    local result = plan({ tainted, CATALOG, pods(1, "own", { spec = own }), pods(1, "other") })
    assert.same({ "default/own-1" }, result.json.scaleUp[1].pods)
    assert.matches("taint", result.unhelped["other-1"]["f/m.large/a/on-demand and 1 more"])
  end)

  it("competes with node groups", function()
    local function bought(price)
      return plan({ fleet(), CATALOG, simulating.group("a", { price = price }), pods(4, "web") }).added
    end
    assert.same({ a = 1 }, bought(1))
    assert.same({ ["f/m.small/a/on-demand"] = 2 }, bought(9))
  end)

  it("refuses bad input, and names the place", function()
    for object, message in pairs({
      [fleet({ requirements = { need("zone", "In", "a") } })] = "spec.requirements[0].key",
      [fleet({ requirements = { need(fleets.TYPE, "Gt", "2") } })] = "is not a number",
      [fleet({ requirements = { need("autoscaler.lua/instance-memory", "Gt", "2Gi") } })] = "whole number of MiB",
      [fleet({ requirements = { need(fleets.CAPACITY_TYPE, "In", "Spot") } })] = "neither spot nor on-demand",
      [fleet({ labels = { [planning.ZONE] = "a" } })] = "is set for you",
      [fleet({ labels = { team = "$(x)" } })] = "spec.labels",
      [fleet({ labels = { ["My_Team.io/name"] = "x" } })] = "is not a valid key",
      [fleet({ labels = { ["team..io/name"] = "x" } })] = "is not a valid key",
      [fleet({ taints = { { key = "team", value = "x" }, { key = "team" } } })] = "taints[1].key: team is listed twice",
      [fleet({ taints = { { key = "startup-taint.cluster-autoscaler.kubernetes.io/fleet" } } })] = "own taint",
      [fleet({ limits = { nodes = -7 } })] = "line 1: Fleet f: spec.limits.nodes: -7 is negative",
      [fleet({ limits = { gpu = 1 } })] = "spec.limits",
      [fleet({ launchTemplate = { version = "1" } })] = "exactly one of name and id",
      [fleets.catalog({ SMALL, SMALL })] = "listed twice",
      [fleets.catalog({ { name = "x", cpu = 1, memory = "1Gi" } })] = "is sold nowhere",
      [fleets.catalog({ { name = "x", cpu = 1, memory = "1Gi", spot = { z = 1 } } })] = "not one of the zones",
      [fleets.catalog({ { name = "x/y", cpu = 1, memory = "1Gi", spot = 1 } })] = "spec.instanceTypes[0].name",
      [planning.object("autoscaler.lua/v1", "NodeGroup", "g", { spec = { fleet = "f" } })] = "must be f/TYPE/ZONE",
    }) do
      local result = planning.run("plan", { object })
      assert.equal(2, result.status, message)
      assert.matches(message, result.stderr, 1, true)
    end
  end)

  it("says why it can buy nothing", function()
    assert.matches("Fleet f: .*no InstanceCatalog", planning.run("plan", { fleet() }).stdout)
    local narrow = fleet({ requirements = { need(planning.ZONE, "In", "z") } })
    assert.matches("no instance type meets", planning.run("plan", { narrow, CATALOG }).stdout)
    assert.matches("Fleet f can buy nothing", planning.run("doctor", { narrow, CATALOG }).stdout)
  end)

  it("buys nothing from a catalog that is another Fleet's, or that has a problem", function()
    local own, other = fleets.catalog({ SMALL }, { fleet = "f" }), fleets.catalog({ LARGE }, { fleet = "g" })
    other.metadata.name = "other"
    local output = planning.run("plan", { fleet(), own, other, pods(8, "web") }).stdout
    assert.matches("f/m.small/a/on-demand", output, 1, true)
    assert.not_matches("m.large", output, 1, true)
    own.status = { problem = "the launch template is gone" }
    output = planning.run("plan", { fleet(), own, other, pods(8, "web") }).stdout
    assert.matches("add 0 nodes.*Fleet f: .*the launch template is gone", output)
  end)

  describe("with limits", function()
    local busy = { fleets.node("n-1", "f/m.small/a/spot", { cpu = 2, memory = "8Gi" }) }
    busy[2] = pods(2, "old", { node = "n-1" })

    it("counts all its nodes, also those that it no longer allows", function()
      for limits, expected in pairs({
        [{ nodes = 3 }] = { ["m.large"] = 2 },
        [{ cpu = 12 }] = { ["m.large"] = 1, ["m.small"] = 1 },
        [{ memory = "40Gi" }] = { ["m.large"] = 1 },
      }) do
        local result = plan({ fleet({ limits = limits }), CATALOG, busy, pods(40, "web") })
        assert.same(expected, added_by(result, "^f/(.-)/"))
        assert.matches("exceeded the limits of Fleet f", json.encode(select(2, next(result.unhelped))))
      end
    end)

    it("holds for minimum sizes, headroom, mixes and swaps", function()
      local reserve = "{ name = 'r', count = 30, requests = { cpu = 1 } }"
      local limited = { fleet({ limits = { nodes = 2 } }), CATALOG, busy }
      for flags, extra in pairs({
        [policy("return { group_settings = function() return { min_size = 2 } end }")] = {},
        [policy("return { headroom = function() return { " .. reserve .. " } end }")] = {},
        ["--expander=cheapest"] = pods(17, "web"),
      }) do
        assert.same({ f = 1 }, added_by(plan({ limited, extra }, flags), "^f"), flags)
      end
      local dear = { CATALOG, fleets.node("n-1", "f/m.large/a/on-demand", { cpu = 8 }), pods(1, "a", { node = "n-1" }) }
      assert.equal(1, #plan({ fleet({ limits = { nodes = 2 } }), dear }, "--replace-nodes").json.replace)
      assert.equal(0, #plan({ fleet({ limits = { nodes = 1 } }), dear }, "--replace-nodes").json.replace)
    end)
  end)

  describe("that has been edited or deleted", function()
    local nodes = {
      fleets.node("n-1", "f/m.small/a/spot"),
      fleets.node("n-2", "f/m.small/a/spot"),
      planning.pod("kept-1", { node = "n-1", cpu = 3 }),
    }

    it("keeps busy nodes, lets empty ones go, and never grows their offering", function()
      local tiny = { name = "x", cpu = 1, memory = "1Gi", onDemand = 1 }
      local only_spot = pods(1, "web", { cpu = 2, spec = { nodeSelector = { [fleets.CAPACITY_TYPE] = "spot" } } })
      for objects, why in pairs({
        [{ fleet(), CATALOG }] = "outside the requirements of Fleet f",
        [{ CATALOG }] = "there is no Fleet f",
        [{ ANY, fleets.catalog({ tiny }) }] = "not in the InstanceCatalog",
      }) do
        assert.same({ "n-2" }, plan({ objects, nodes }).removed)
        local full = plan({ objects, nodes[1], nodes[3], only_spot })
        assert.same({}, full.added)
        assert.equal(why, full.unhelped["web-1"]["f/m.small/a/spot"])
      end
    end)

    it("counts a node as drifted only if the requirements exclude it", function()
      assert.is_true(planning.json("explain node n-1", { fleet(), CATALOG, nodes }).drifted)
      assert.is_nil(planning.json("explain node n-1", { ANY, CATALOG, nodes }).drifted)
      assert.is_nil(planning.json("explain node n-1", { CATALOG, nodes }).drifted)
    end)

    describe("with rotation", function()
      local function rotate(objects)
        return plan(objects, "--policy=" .. files.temp_file("rotation.params.yaml", "drift: true")).json
      end

      it("replaces a node whose offering it excludes with the cheapest that it allows", function()
        local swap = rotate({ fleet(), CATALOG, nodes[1], nodes[3] }).replace[1]
        assert.same({ { "n-1" }, { ["f/m.large/a/on-demand"] = 1 } }, { swap.remove, swap.add })
      end)

      it("removes the old node first at its limit, if the pods have a place", function()
        local objects = { fleet({ limits = { nodes = 1 } }), CATALOG, nodes[1], nodes[3] }
        assert.equal("MaxSizeReached", rotate(objects).rotation.due[1].heldBy.reason)
        table.insert(objects, planning.node("other-1"))
        assert.same({}, rotate(objects).replace[1].add)
      end)

      it("counts as one group in the node budgets", function()
        local other = { fleets.node("n-3", "f/m.large/a/spot"), planning.pod("kept-3", { node = "n-3", cpu = 3 }) }
        local result = rotate({ fleet(), CATALOG, nodes[1], nodes[3], other })
        assert.equal(1, #result.replace)
        assert.matches("lets 1 of the nodes of f go at once", result.rotation.due[1].heldBy.detail)
      end)
    end)

    it("does not take a drifted node as the model for new ones", function()
      local status = { instances = { { providerID = "x://1", nodeName = "n-1", drifted = true } } }
      local group = { spec = { fleet = "f" }, status = status }
      local objects = {
        fleet({ labels = { team = "new" }, requirements = { fleets.WITH_SPOT } }),
        CATALOG,
        planning.object("autoscaler.lua/v1", "NodeGroup", "f/m.small/a/spot", group),
        nodes[1],
        nodes[3],
        pods(1, "web", { spec = { nodeSelector = { team = "new" } } }),
      }
      assert.same({ ["f/m.small/a/spot"] = 1 }, plan(objects).added)
    end)
  end)

  it("plans from a snapshot as from its files", function()
    local objects = { ANY, CATALOG, fleets.node("n-1", "f/m.small/a/spot"), pods(12, "web") }
    local snapshot = planning.run("snapshot", objects).stdout
    local again = autoscaler.json({ "plan", "-f", "-", "-o", "json" }, { stdin = snapshot })
    assert.same(plan(objects).json.scaleUp, again.scaleUp)
    assert.equal(1, again.fleets[1].used.nodes)
  end)

  describe("of 4,800 offerings", function()
    it("spreads spot over pools", function()
      local result, total, largest = plan({ ANY, LARGE_CATALOG, pods(200, "web", { cpu = 7 }) }), 0, 0
      for group, count in pairs(result.added) do
        assert.matches("/spot$", group)
        total, largest = total + count, math.max(largest, count)
      end
      assert.is_true(largest <= total / 2, json.encode(result.added))
    end)

    it("buys large nodes in every zone for pods that are spread", function()
      local spread = pods(90, "web", { spec = planning.spread("web", planning.ZONE) })
      local zones = { fleets.node("n-1", "f/f1.x2/a/on-demand", { cpu = "1m" }) }
      zones[2] = fleets.node("n-2", "f/f1.x2/b/on-demand", { cpu = "1m" })
      zones[3] = fleets.node("n-3", "f/f1.x2/c/on-demand", { cpu = "1m" })
      local result = plan({ fleet(), LARGE_CATALOG, zones, spread })
      local by_zone = added_by(result, "/(%a)/")
      assert.same({}, result.unhelped)
      assert.is_true(by_zone.a + by_zone.b + by_zone.c <= 12, json.encode(result.added))
    end)

    it("also offers a few larger sizes that suit the cluster, unless the pods mind their zone", function()
      local lister = policy([[return { ranks_by_price = true, expand = function(all)
        table.sort(all, function(a, b) return a.allocatable.cpu > b.allocatable.cpu end)
        return all[1]
      end }]])
      local function largest(cores, spec)
        local node = fleets.node("n-1", "f/f1.x96/a/on-demand", { cpu = cores, memory = cores * 3 .. "Gi" })
        local busy = planning.pod("busy-1", { node = "n-1", cpu = cores, memory = cores * 3 .. "Gi" })
        local added = plan({ fleet(), LARGE_CATALOG, node, busy, pods(1, "web", { spec = spec }) }, lister).added
        local family, size = next(added):match("/f(%d+)%.x(%d+)/")
        return tonumber(size), 2 ^ (1 + family % 3)
      end
      local size, gib_per_core = largest(400)
      assert.is_true(size >= 8 and size < 16, size)
      assert.equal(4, gib_per_core)
      assert.equal(4, (largest(50)))
      assert.equal(2, (largest(400, { nodeSelector = { [planning.ZONE] = "a" } })))
    end)

    it("shows a policy's expand every offering, and heeds can_add", function()
      local objects, wanted = { ANY, LARGE_CATALOG, pods(1, "web") }, "f/f77.x96/c/on-demand"
      for _, text in ipairs({
        "return { expand = function(all) for _, o in ipairs(all) do if o.group.name == %q then return o end end end }",
        "return { can_add = function(group) return group.fleet == 'f' and group.name == %q end }",
      }) do
        assert.same({ [wanted] = 1 }, plan(objects, policy(text:format(wanted)) .. " --policy-timeout=10s").added)
      end
    end)

    it("rotates a node onto the only type that has its pod's extended resource", function()
      local catalog, resources = fleets.large_catalog(), { ["example.com/fpga"] = 1 }
      table.insert(catalog.spec.instanceTypes, { name = "fpga", cpu = 8, memory = "32Gi", onDemand = 9 })
      catalog.spec.instanceTypes[#catalog.spec.instanceTypes].resources = resources
      local node, pod = fleets.node("n-1", "f/fpga/a/spot"), planning.pod("kept-1", { node = "n-1" })
      node.status.allocatable["example.com/fpga"] = 1
      pod.spec.containers[1].resources.requests["example.com/fpga"] = 1
      local flags = "--policy=" .. files.temp_file("rotation.params.yaml", "drift: true")
      local swap = plan({ fleet(), catalog, node, pod }, flags).json.replace[1]
      assert.same({ ["f/fpga/a/on-demand"] = 1 }, swap and swap.add)
    end)

    it("keeps what people read short", function()
      local objects = { ANY, LARGE_CATALOG, pods(2, "web"), pods(2, "huge", { cpu = 500 }) }
      for _, command in ipairs({ "plan", "plan -o json", "explain pod huge-1", "explain group f", "doctor", "cost" }) do
        local result = planning.run(command, objects)
        assert.is_true(#result.stdout > 30 and #result.stdout < 4000, command .. result.stdout .. result.stderr)
      end
      assert.matches("4800 Insufficient cpu", planning.run("plan", objects).stdout)
      local unused = planning.json("explain group f/f77.x96/c/spot", objects)
      assert.same({ ["Insufficient cpu"] = { "default/huge-1", "default/huge-2" } }, unused.refusedPods)
    end)
  end)

  describe("in the simulator", function()
    local function play(catalog, timeline)
      return simulating.play({ ANY, catalog, simulating.deployment("web", 0), simulating.scenario(timeline) })
    end
    local function outage(pattern)
      return { at = "0s", outOfCapacity = { group = pattern, ["for"] = "20m" } }
    end

    it("tries the next offering at once, and returns to one that has capacity again", function()
      local run = play(CATALOG, {
        outage("f/m.small/*/spot"),
        simulating.scale("1m", "web", 2),
        simulating.scale("30m", "web", 4),
      })
      assert.same({ ["f/m.small/a/on-demand"] = 1, ["f/m.small/a/spot"] = 1 }, simulating.by_group(run, "peakNodes"))
      local refused, bought = simulating.told(run, "has no capacity")[1], simulating.told(run, "grows from")[1]
      assert.equal(1, bought.at - refused.at)
    end)

    it("turns to on-demand soon when no spot is to be had", function()
      local run = play(LARGE_CATALOG, { outage("f/*/spot"), simulating.scale("1m", "web", 1) })
      assert.equal(24, #simulating.told(run, "has no capacity"))
      assert.matches("on%-demand$", run.groups[1].name)
    end)

    describe("with many offerings out of capacity", function()
      -- Ten cheap types that have run out, and two that have not.
      local function catalog(resources)
        local types = { { name = "plain", cpu = 2, memory = "8Gi", onDemand = 9, spot = 3 }, LARGE }
        for i = 1, 10 do
          local type = { name = "out" .. i, cpu = 2, memory = "8Gi", onDemand = 5, spot = 1, resources = resources }
          table.insert(types, type)
        end
        return fleets.catalog(types)
      end
      local function bought(objects, timeline)
        local run = simulating.play({ objects, simulating.scenario(timeline, { duration = "4m" }) })
        return simulating.by_group(run, "peakNodes"), #simulating.told(run, "has no capacity")
      end

      it("goes on trying them for a pod that can run on nothing else", function()
        local web = simulating.deployment("web", 1)
        web.spec.template.spec.nodeSelector = { [fleets.CAPACITY_TYPE] = "spot" }
        assert.same({ ["f/m.large/a/spot"] = 1 }, (bought({ ANY, catalog(), web }, { outage("f/out*") })))
      end)

      it("does not give up spot for a lack of GPUs", function()
        local trainer = simulating.deployment("trainer", 1)
        trainer.spec.template.spec.containers[1].resources.requests["nvidia.com/gpu"] = 1
        local objects = { ANY, catalog({ ["nvidia.com/gpu"] = 1 }), trainer, simulating.deployment("web", 0) }
        local timeline = { outage("f/out*"), simulating.scale("1m", "web", 1) }
        assert.same({ ["f/m.large/a/spot"] = 1 }, (bought(objects, timeline)))
      end)

      it("turns to a node group after eight on-demand offerings", function()
        local objects = { fleet(), catalog(), simulating.group("a", { price = 99 }), simulating.deployment("web", 1) }
        assert.same({ { a = 1 }, 8 }, { bought(objects, { outage("f/*") }) })
      end)
    end)

    it("buys afresh for the pods of an interrupted machine, and ends with none", function()
      local run = play(CATALOG, {
        simulating.scale("1m", "web", 2),
        { at = "10m", interrupt = { group = "f/*/spot" } },
        simulating.scale("20m", "web", 0),
      })
      assert.equal(2, #simulating.told(run, "grows from"))
      assert.same({ ["f/m.small/a/spot"] = 0 }, simulating.by_group(run, "finalNodes"))
    end)
  end)
end)
