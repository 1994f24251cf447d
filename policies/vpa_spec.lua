local policy = require("vpa")
local testing = require("autoscaler.testing")

local MI = 2 ^ 20

local function sizes(container, ctx)
  return (policy.resources(testing.container(container), testing.ctx(ctx)))
end

describe("vpa", function()
  it("adds 15% to p90, and after a day puts the upper bound at twice p95", function()
    local use = { 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1 }
    assert.same({ target = 1.035, lower = 0.573, upper = 2.3 }, sizes({ cpu = use }).cpu)
  end)

  it("leaves the bounds open on one sample", function()
    assert.same({ target = 0.575, lower = 0.025, upper = math.huge }, sizes({ history_seconds = 0 }).cpu)
  end)

  it("splits a pod's least among its containers", function()
    local found = sizes({ cpu = "1m", memory = "1Mi", container_count = 2 })
    assert.same({ 0.012, 125 * MI }, { found.cpu.target, found.memory.target })
  end)

  it("has no answer for a resource without samples", function()
    assert.is_nil(sizes({ memory = false }).memory)
  end)

  it("rounds up to a step", function()
    local found = sizes({ params = { round_cpu_millicores = 250, round_memory_bytes = 256 * MI } })
    assert.same({ 0.75, 768 * MI }, { found.cpu.target, found.memory.target })
  end)

  it("takes a figure from the workload, else from its own params, else from the flag", function()
    local flags, own = { "--recommendation-margin-fraction=0.2" }, { recommendation_margin_fraction = 0.4 }
    assert.equal(0.6, sizes({}, { flags = flags }).cpu.target)
    assert.equal(0.7, sizes({}, { flags = flags, params = own }).cpu.target)
    assert.equal(1, sizes({ params = { recommendation_margin_fraction = 1 } }, { params = own }).cpu.target)
  end)

  it("refuses a figure that is not a number", function()
    assert.error_matches(function()
      sizes({ params = { target_cpu_percentile = "high" } })
    end, "target_cpu_percentile must be a number")
  end)
end)
