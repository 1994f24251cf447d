local policy = require("forecast")
local testing = require("autoscaler.testing")

local NOW = 1e9

-- The totals are a minute apart and end now. Ten pods, with a target of 10 each.
local function forecast(totals, params)
  local history = {}
  for index = 1, #totals - 1 do
    history[index] = { at = NOW - 60 * (#totals - index), total = totals[index], current = totals[index] / 10 }
  end
  local fields = { type = "External", target = 10, pod_count = 10, replicas = 10, history = history }
  fields.total = totals[#totals]
  local workload = testing.workload({ replicas = 10, metrics = { testing.metric(fields) } })
  return (policy.scale(workload, testing.ctx({ now = NOW, params = { forecast = params } })))
end

describe("forecast", function()
  it("asks for what the trend will need at the horizon", function()
    assert.equal(15, forecast({ 50, 75, 100 }))
    assert.equal(13, forecast({ 50, 75, 100 }, { horizon = "1m" }))
  end)

  it("has no opinion on a load that is flat, falling or within tolerance", function()
    assert.same({}, { forecast({ 100, 100, 100 }), forecast({ 200, 150, 100 }), forecast({ 96, 98, 100 }) })
  end)

  it("needs three samples in its window", function()
    assert.same({}, { forecast({ 50, 100 }), forecast({ 50, 75, 100 }, { window = "90s" }) })
  end)

  it("expects no more than twice the load", function()
    assert.equal(20, forecast({ 0, 0, 100 }, { horizon = "1h" }))
  end)

  it("names a parameter that it cannot use", function()
    local _, message = pcall(forecast, { 100 }, { horizon = "0s" })
    assert.matches("params.forecast.horizon: must be above 0", tostring(message), 1, true)
  end)
end)
