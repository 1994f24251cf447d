local policy = require("most_pods")
local testing = require("autoscaler.testing")

describe("most_pods", function()
  it("keeps every option that takes the most pods", function()
    local options = {}
    for index, count in ipairs({ 3, 1, 3 }) do
      options[index] = testing.option({ pods = testing.pods(count) })
    end
    local best, why = policy.expand(options)
    assert.same({ options[1], options[3] }, best)
    assert.equal("most pods: 3", why)
  end)

  it("chooses the group that fits the large pod too", function()
    local plan = testing.plan({
      flags = { "--expander=most-pods" },
      groups = { testing.group({ name = "small", cpu = 1 }), testing.group({ name = "vast", cpu = 64 }) },
      pending = { testing.pod({ cpu = 1 }), testing.pod({ cpu = 2 }) },
    })
    assert.same({ vast = 1 }, plan.added)
  end)
end)
