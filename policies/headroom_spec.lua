local policy = require("headroom")
local testing = require("autoscaler.testing")

local function reserves(entries, now)
  return policy.headroom(testing.ctx({ now = now, params = { reserves = entries, timeZone = "UTC" } }))
end

describe("headroom", function()
  it("keeps room for a shape, or for a share of a workload", function()
    assert.same(
      {
        { name = "reserves[0]", count = 3, requests = { cpu = "500m" }, node_selector = { pool = "ci" } },
        { name = "default/web", workload = "default/web", share = 0.2 },
      },
      reserves({
        { pods = 3, requests = { cpu = "500m" }, nodeSelector = { pool = "ci" } },
        { workload = "default/web", percent = 20 },
      })
    )
  end)

  it("keeps it only during its hours", function()
    local entries = { { pods = 1, requests = { cpu = 1 }, during = "Mon-Fri 08:00-19:00" } }
    assert.equal(1, #reserves(entries, "2025-01-01T08:00:00Z"))
    assert.equal(0, #reserves(entries, "2025-01-01T19:00:00Z"))
  end)

  it("names the entry that is wrong, even outside its hours", function()
    for message, entry in pairs({
      ["%[0%]: needs a workload, or requests"] = { pods = 1, during = "Sun" },
      ["%[0%]: needs pods"] = { requests = { cpu = 1 } },
      ["%[0%].pods: must be a whole number"] = { pods = 1.5, requests = { cpu = 1 } },
      ["%[0%].percent: unknown"] = { percent = 10, requests = { cpu = 1 } },
      ["%[0%].during: "] = { pods = 1, requests = { cpu = 1 }, during = "Someday" },
    }) do
      assert.error_matches(function()
        reserves({ entry })
      end, "params.reserves" .. message)
    end
  end)
end)
