local policy = require("utilization")
local testing = require("autoscaler.testing")

local function keeps(utilization, group)
  return policy.can_remove(testing.node({ utilization = utilization, group = group }), testing.ctx()) == false
end

describe("utilization", function()
  it("keeps a node from the threshold up", function()
    assert.is_false(keeps({ cpu = 0.499 }))
    assert.is_true(keeps({ cpu = 0.5 }))
  end)

  it("goes by the busier of CPU and memory, and names it", function()
    assert.same(
      { false, "75% of its memory is requested, and the threshold is 50%", "NotUnderutilized" },
      { policy.can_remove(testing.node({ utilization = { cpu = 0.1, memory = 0.75 } }), testing.ctx()) }
    )
  end)

  it("judges a GPU node by its GPUs alone, against their own threshold", function()
    assert.is_false(keeps({ cpu = 0.9, gpu = 0.25 }))
    assert.is_true(keeps({ gpu = 0.25 }, { gpu_utilization_threshold = 0.2 }))
  end)

  it("lets an idle node go at a threshold of 0", function()
    assert.is_false(keeps({}, { utilization_threshold = 0 }))
    assert.is_true(keeps({ cpu = 0.01 }, { utilization_threshold = 0 }))
  end)

  it("has no objection to a replacement", function()
    assert.is_nil(policy.can_remove(testing.node({ utilization = { cpu = 1 } }), testing.ctx({ purpose = "replace" })))
  end)

  it("takes the threshold from the group, else from the flag", function()
    local function node(name, cpu, group)
      return testing.node({ name = name, group = group, pods = { testing.pod({ cpu = cpu }) } })
    end
    local plan = testing.plan({
      flags = { "--scale-down-utilization-threshold=0.3" },
      nodes = {
        node("at", "1200m"),
        node("below", "1199m"),
        node("own", "400m", { name = "strict", utilization_threshold = 0.1 }),
      },
    })
    assert.same({ "below" }, plan.removed)
    assert.same({ at = "NotUnderutilized", own = "NotUnderutilized" }, plan.reasons)
  end)
end)
