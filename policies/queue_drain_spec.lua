local policy = require("queue_drain")
local testing = require("autoscaler.testing")

local function external(name, total)
  return testing.metric({ type = "External", name = name, total = total, replicas = 99 })
end

local function workers(metrics, fields)
  local queue = { backlog = "waiting", perPodRate = 2, drainTime = "5m" }
  for key, value in pairs(fields or {}) do
    queue[key] = value
  end
  return (policy.scale(testing.workload({ metrics = metrics }), testing.ctx({ params = { queue = queue } })))
end

describe("queue_drain", function()
  it("clears the backlog in the time given, whatever the metric's own target", function()
    assert.equal(0, workers({ external("waiting", 0) }))
    assert.equal(5, workers({ external("waiting", 3000) }))
    assert.equal(6, workers({ external("waiting", 3001) }))
  end)

  it("keeps up with what arrives as well", function()
    assert.equal(10, workers({ external("waiting", 3000), external("rate", 10) }, { arrivals = "rate" }))
  end)

  it("leaves other metrics their say", function()
    assert.equal(8, workers({ external("waiting", 3000), testing.metric({ replicas = 8 }) }))
  end)

  it("has no opinion while the queue cannot be measured", function()
    assert.is_nil(workers({ testing.metric({ name = "waiting", error = "timed out" }) }))
  end)

  for message, fields in pairs({
    ["params.queue.perPodRate: must be above 0"] = { perPodRate = 0 },
    ["params.queue.drainTime: "] = { drainTime = "soon" },
    ["params.queue.arrivals: spec.metrics has none"] = { arrivals = "rate" },
  }) do
    it("reports " .. message, function()
      assert.matches(message, tostring(select(2, pcall(workers, { external("waiting", 1) }, fields))), 1, true)
    end)
  end
end)
