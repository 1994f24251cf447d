local policy = require("least_waste")
local testing = require("autoscaler.testing")

local function option(cpu, memory, node_count)
  local pods = { testing.pod({ cpu = 2, memory = "4Gi" }) }
  return testing.option({ group = { cpu = cpu, memory = memory }, node_count = node_count, pods = pods })
end

describe("least_waste", function()
  it("adds the idle shares of CPU and memory", function()
    local options = { option(2, "32Gi"), option(4, "5Gi"), option(16, "4Gi") }
    local best, why = policy.expand(options)
    assert.same({ options[2] }, best)
    assert.equal("least waste: 50% of CPU and 20% of memory left idle", why)
  end)

  it("counts all the new nodes", function()
    local options = { option(2, "4Gi", 3), option(4, "8Gi", 1) }
    assert.same({ options[2] }, (policy.expand(options)))
  end)

  it("measures against capacity, not allocatable", function()
    local options = { option(8, "16Gi"), option(4, "8Gi") }
    options[1].allocatable = options[1].requested
    assert.same({ options[2] }, (policy.expand(options)))
  end)

  it("hands a tie to the next policy", function()
    local options = { option(4, "4Gi"), option(8, "16Gi"), option(2, "8Gi") }
    assert.same({ options[1], options[3] }, (policy.expand(options)))
  end)

  it("is the default expander", function()
    local groups = { testing.group({ name = "a-large", cpu = 32 }), testing.group({ name = "b-small" }) }
    assert.same({ ["b-small"] = 1 }, testing.plan({ groups = groups, pending = testing.pods(3, { cpu = 1 }) }).added)
  end)
end)
