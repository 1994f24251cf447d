local policy = require("hpa")
local testing = require("autoscaler.testing")

local function replicas(metric, workload)
  return (policy.replicas(testing.metric(metric), testing.ctx({ workload = testing.workload(workload) })))
end

describe("hpa", function()
  it("multiplies the pods that count by the ratio, and rounds up as doubles do", function()
    assert.equal(7, replicas({ current = 80 }))
    assert.equal(8, replicas({ current = 28, target = 100, pod_count = 25 }, { replicas = 25 }))
  end)

  it("keeps the replicas within the tolerance, its edges included", function()
    assert.same({ 4, 4, 5 }, { replicas({ current = 45 }), replicas({ current = 55 }), replicas({ current = 56 }) })
    assert.equal(5, replicas({ current = 55 }, { tolerance_up = 0.05 }))
  end)

  it("takes pods without a reading as idle on the way up, and as fully busy on the way down", function()
    assert.equal(6, replicas({ current = 150, pod_count = 2, missing_pod_count = 2 }))
    assert.equal(4, replicas({ current = 60, pod_count = 2, missing_pod_count = 2 }))
    assert.equal(3, replicas({ current = 10, pod_count = 3, missing_pod_count = 1 }))
  end)

  it("counts unready pods only on the way up", function()
    assert.equal(4, replicas({ current = 100, pod_count = 2, unready_pod_count = 2 }))
    assert.equal(1, replicas({ current = 25, pod_count = 2, unready_pod_count = 2 }))
  end)

  it("does not grow on the surge pods of an idle rollout", function()
    assert.equal(2, replicas({ current = 5, target = 70, pod_count = 2, missing_pod_count = 2 }, { replicas = 2 }))
  end)

  it("divides a whole-workload total by an average target, and spreads a value over the ready pods", function()
    assert.equal(10, replicas({ type = "External", total = 95, target = 10 }))
    assert.equal(6, replicas({ type = "External", target_type = "Value", total = 20, target = 10, pod_count = 3 }))
  end)

  it("wakes a workload from zero, and does not put it back while its pods start", function()
    local waiting = { type = "External", target_type = "Value", total = 25, target = 10, pod_count = 0 }
    assert.equal(3, replicas(waiting, { replicas = 0, min_replicas = 0 }))
    assert.equal(3, replicas(waiting, { replicas = 3, min_replicas = 0 }))
    assert.equal(1, replicas({ type = "External", total = 10, target = 10, pod_count = 0 }, { replicas = 0 }))
  end)
end)
