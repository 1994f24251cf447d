local policy = require("reserved_first")
local testing = require("autoscaler.testing")

local params = { reserved = { large = 2 } }

describe("reserved_first", function()
  it("fills the reservation, then goes back to the least waste", function()
    local plan = testing.plan({
      policy = "reserved_first",
      params = params,
      groups = { testing.group({ name = "large", cpu = 5, memory = "64Gi" }), testing.group({ name = "small" }) },
      pending = testing.pods(5, { cpu = 3 }),
    })
    assert.same({ large = 2, small = 3 }, plan.added)
  end)

  it("has no opinion once the reservation is used", function()
    local options = { testing.option({ group = { name = "large", size = 2 } }) }
    assert.is_nil(policy.expand(options, testing.ctx({ params = params })))
  end)
end)
