local policy = require("thresholds")
local testing = require("autoscaler.testing")

local function replicas(current, thresholds)
  local cpu, memory = testing.metric({ current = current, pod_count = 10 }), testing.metric({ name = "memory" })
  local workload = testing.workload({ replicas = 10, metrics = { cpu, memory } })
  return (policy.replicas(cpu, testing.ctx({ workload = workload, params = { thresholds = thresholds } })))
end

describe("thresholds", function()
  it("holds still between them, and steers to the target beyond", function()
    local band = { cpu = { down = 30, up = 80 } }
    assert.same({ 6, 10, 10, 17 }, { replicas(29, band), replicas(30, band), replicas(80, band), replicas(81, band) })
  end)

  it("acts on a threshold that is inside the usual tolerance", function()
    assert.equal(11, replicas(53, { cpu = { down = 30, up = 52 } }))
  end)

  it("passes on a metric that has none", function()
    assert.is_nil(replicas(100, { memory = { down = 10, up = 90 } }))
  end)

  for message, thresholds in pairs({
    ["spec.metrics has none named cpus"] = { cpus = { down = 30, up = 80 } },
    ["params.thresholds.cpu.up: is required"] = { cpu = { down = 30 } },
    ["the metric's target, 50, must be from"] = { cpu = { down = 60, up = 80 } },
  }) do
    it("reports " .. message, function()
      assert.matches(message, tostring(select(2, pcall(replicas, 50, thresholds))), 1, true)
    end)
  end
end)
