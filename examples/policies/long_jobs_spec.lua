local policy = require("long_jobs")
local testing = require("autoscaler.testing")

local NOW = "2025-01-15T12:00:00Z"

local function node_running(kind, started)
  local pod = testing.pod({ owner = { kind = kind, name = "report" }, started = started })
  return testing.node({ name = kind:lower(), pods = { pod } })
end

describe("long_jobs", function()
  local ctx = testing.ctx({ now = NOW })

  it("keeps a node with an old job, and says how old", function()
    local removable, detail = policy.can_remove(node_running("Job", "2025-01-15T10:30:00Z"), ctx)
    assert.is_false(removable)
    assert.equal("job report has run for 1h30m", detail)
  end)

  it("lets a young job move, or one that has not started", function()
    assert.is_nil(policy.can_remove(node_running("Job", "2025-01-15T11:50:00Z"), ctx))
    assert.is_nil(policy.can_remove(node_running("Job"), ctx))
  end)

  it("takes another age from its parameters", function()
    local strict = testing.ctx({ now = NOW, params = { longer_than = "5m" } })
    assert.is_false((policy.can_remove(node_running("Job", "2025-01-15T11:50:00Z"), strict)))
  end)

  it("lets the engine move an old service in with the job", function()
    local nodes = { node_running("Job", "2025-01-15T09:00:00Z"), node_running("ReplicaSet", "2025-01-01T00:00:00Z") }
    local plan = testing.plan({ policy = "long_jobs", params = {}, nodes = nodes, now = NOW })
    assert.same({ "replicaset" }, plan.removed)
    assert.same({ job = "LongJob" }, plan.reasons)
  end)
end)
