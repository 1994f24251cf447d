local policy = require("business_hours")
local testing = require("autoscaler.testing")

local function keeps_at(now, params)
  return policy.can_remove(testing.node(), testing.ctx({ now = now, params = params })) == false
end

describe("business_hours", function()
  it("keeps nodes from nine to six in Berlin", function()
    assert.is_false(keeps_at("2025-01-15T08:59:59+01:00"))
    assert.is_true(keeps_at("2025-01-15T09:00:00+01:00"))
    assert.is_false(keeps_at("2025-01-15T18:00:00+01:00"))
  end)

  it("follows daylight saving", function()
    assert.is_false(keeps_at("2025-03-28T07:30:00Z"))
    assert.is_true(keeps_at("2025-03-31T07:30:00Z"))
  end)

  it("takes other hours and zones from its parameters", function()
    assert.is_true(keeps_at("2025-01-19T10:00:00+02:00", { hours = "Sun-Thu 08:00-17:00", zone = "Asia/Jerusalem" }))
  end)

  it("lets an idle node go at the weekend", function()
    local scene = { policy = "business_hours", params = {}, nodes = { testing.node({ name = "idle" }) } }
    scene.now = "2025-01-17T12:00:00+01:00"
    assert.same({ idle = "BusinessHours" }, testing.plan(scene).reasons)
    scene.now = "2025-01-18T12:00:00+01:00"
    assert.same({ "idle" }, testing.plan(scene).removed)
  end)
end)
