local policy = require("group_thresholds")
local testing = require("autoscaler.testing")

local params = { rules = { { groups = "^batch", threshold = 0.8 }, { groups = "", threshold = 0.2 } } }

local function node(group, cores)
  return testing.node({ name = group, group = group, cpu = 10, pods = { testing.pod({ cpu = cores }) } })
end

describe("group_thresholds", function()
  it("judges a node by the first rule that matches its group", function()
    local ctx = testing.ctx({ params = params })
    assert.is_true((policy.can_remove(node("batch-a", 7), ctx)))
    assert.is_false((policy.can_remove(node("batch-a", 8), ctx)))
    assert.is_false((policy.can_remove(node("web", 3), ctx)))
  end)

  it("does not stand in the way of a replacement", function()
    assert.is_nil(policy.can_remove(node("web", 9), testing.ctx({ params = params, purpose = "replace" })))
  end)

  it("empties a batch node that the usual threshold would keep", function()
    local plan = testing.plan({
      policy = "group_thresholds",
      params = params,
      flags = { "--scale-down-utilization-threshold=1" },
      nodes = { node("batch", 6), node("web", 3) },
    })
    assert.same({ "batch" }, plan.removed)
    assert.same({ web = "NotUnderutilized" }, plan.reasons)
  end)
end)
