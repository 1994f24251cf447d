local testing = require("autoscaler.testing")

local function added(pods, params, on_demand, spot)
  return testing.plan({
    policy = "spot_first",
    params = params,
    groups = {
      testing.group({ name = "on-demand", max_size = on_demand or 50 }),
      testing.group({ name = "spot", spot = true, max_size = spot or 50 }),
    },
    pending = testing.pods(pods, { cpu = 3 }), -- a node each
  }).added
end

describe("spot_first", function()
  it("buys 30% on demand and the rest spot", function()
    assert.same({ ["on-demand"] = 6, spot = 14 }, added(20, {}))
  end)

  it("rounds towards on demand", function()
    assert.same({ ["on-demand"] = 1 }, added(1, {}))
    assert.same({ ["on-demand"] = 4, spot = 7 }, added(11, {}))
  end)

  it("takes another share from its parameters", function()
    assert.same({ ["on-demand"] = 5, spot = 5 }, added(10, { on_demand_percent = 50 }))
    assert.same({ spot = 10 }, added(10, { on_demand_percent = 0 }))
  end)

  it("falls back on the other kind when one is full", function()
    assert.same({ ["on-demand"] = 8, spot = 2 }, added(10, {}, 50, 2))
    assert.same({ ["on-demand"] = 1, spot = 9 }, added(10, {}, 1, 50))
  end)
end)
