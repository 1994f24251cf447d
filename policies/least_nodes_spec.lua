local policy = require("least_nodes")
local testing = require("autoscaler.testing")

describe("least_nodes", function()
  it("keeps every option that needs the fewest nodes", function()
    local options = {}
    for index, count in ipairs({ 5, 2, 2 }) do
      options[index] = testing.option({ node_count = count })
    end
    local best, why = policy.expand(options)
    assert.same({ options[2], options[3] }, best)
    assert.equal("fewest nodes: 2", why)
  end)

  it("chooses one wasteful node over four full ones", function()
    local plan = testing.plan({
      flags = { "--expander=least-nodes" },
      groups = { testing.group({ name = "small", cpu = 1 }), testing.group({ name = "vast", cpu = 64 }) },
      pending = testing.pods(4, { cpu = 1 }),
    })
    assert.same({ vast = 1 }, plan.added)
  end)
end)
