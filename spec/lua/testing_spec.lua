local testing = require("autoscaler.testing")

describe("the builders", function()
  it("work out a node's size and utilization from its group and pods", function()
    local group = testing.group({ cpu = 3, allocatable = { ["nvidia.com/gpu"] = 2 }, labels = { pool = "a" } })
    local pods = { testing.pod({ cpu = "100m" }), testing.pod({ cpu = 0.2, requests = { ["nvidia.com/gpu"] = 1 } }) }
    local node = testing.node({ group = group, pods = pods, labels = { own = "b" } })
    assert.is_true(node.group == group and group.gpu)
    assert.same({ cpu = 0.3 / 3, memory = 1 / 64, gpu = 0.5 }, node.utilization)
    assert.same({ pool = "a", own = "b" }, node.labels)
    assert.is_nil(testing.node({ group = false }).group)
  end)

  it("total an option over its nodes and pods", function()
    local option = testing.option({ group = { cpu = 2 }, node_count = 3, pods = testing.pods(4, { memory = "1Ki" }) })
    assert.same({ cpu = 0.4, memory = 4096, pods = 4 }, option.requested)
    assert.same({ 6, 6 }, { option.capacity.cpu, option.allocatable.cpu })
  end)

  it("refuse a field that the view does not have", function()
    for _, build in ipairs({ testing.pod, testing.node, testing.group, testing.option, testing.plan }) do
      assert.error_matches(function()
        build({ lables = {} })
      end, "there is no field lables")
    end
  end)
end)

describe("testing.ctx", function()
  it("has the real flags, and no others", function()
    local flags = testing.ctx({ flags = { "--scan-interval=1m" } }).flags
    assert.same({ 60, 600 }, { flags.scan_interval, flags["scale-down-unneeded-time"] })
    assert.error_matches(function()
      return flags.scan_intervall
    end, "ctx.flags has no scan_intervall")
    assert.error_matches(function()
      testing.ctx({ flags = { "--scan-intervall=1m" } })
    end, "did you mean")
  end)

  it("totals its nodes and groups", function()
    local groups, nodes =
      { testing.group({ size = 2, price = 0.5 }) }, { testing.node(), testing.node({ ready = false }) }
    local cluster = testing.ctx({ groups = groups, nodes = nodes }).cluster
    assert.same({ 2, 1, 1, 8 }, { cluster.node_count, cluster.ready_node_count, cluster.price, cluster.capacity.cpu })
  end)

  it("takes notes, and refuses those that the host would", function()
    local ctx = testing.ctx()
    ctx.log("a", 1, nil)
    ctx.event("Normal", "Seen", "it")
    ctx.metric("depth", 2)
    local event = { type = "Normal", reason = "Seen", message = "it" }
    assert.same({ logs = { "a 1 nil" }, events = { event }, metrics = { depth = 2 } }, testing.notes(ctx))
    assert.is_false((pcall(ctx.event, "Info", "Seen", "it")))
    assert.is_false((pcall(ctx.metric, "a-b", 1)))
    assert.is_false((pcall(ctx.metric, "depth", 0 / 0)))
  end)
end)

describe("testing.plan", function()
  it("reads a file by its path from the spec", function()
    local plan = testing.plan({ files = "../../examples/shop.yaml", flags = { "--max-nodes-total=4" } })
    assert.same({ "general-2" }, plan.removed)
    assert.same({ compute = 1 }, plan.added)
  end)

  it("names what is wrong with a scene", function()
    for fault, scene in pairs({
      ["nearest bundled one is price.lua"] = { policy = "prices" },
      ["absent.yaml"] = { files = "absent.yaml" },
      ["yaml.*line"] = { yaml = "a: [" },
      ["policy cannot be given in a spec"] = { flags = { "--policy=x.lua" } },
      ["must be a list"] = { flags = { max_nodes_total = 5 } },
    }) do
      assert.error_matches(function()
        testing.plan(scene)
      end, fault)
    end
  end)
end)
