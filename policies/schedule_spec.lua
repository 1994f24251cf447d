local policy = require("schedule")
local testing = require("autoscaler.testing")

local OFFICE = { during = "Mon-Fri 08:00-18:00", minReplicas = 10 }

local function bounds(now, schedule, zone)
  local params = { schedule = schedule, timeZone = zone or "Europe/Berlin" }
  return (policy.scale(testing.workload(), testing.ctx({ now = now, params = params })))
end

describe("schedule", function()
  it("goes by the zone's clock, in winter and in summer", function()
    assert.is_nil(bounds("2026-01-05T06:30:00Z", { OFFICE }))
    assert.same({ min = 10 }, bounds("2026-07-06T06:30:00Z", { OFFICE }))
  end)

  it("takes the first entry that is open", function()
    local schedule = { OFFICE, { during = "Mon-Sun", maxReplicas = 2 } }
    assert.same({ min = 10 }, bounds("2026-01-05T12:00:00Z", schedule))
    assert.same({ max = 2 }, bounds("2026-01-04T12:00:00Z", schedule))
  end)

  for message, call in pairs({
    ["params.timeZone: "] = { { OFFICE }, "Mars/Olympus" },
    ["params.schedule: expected a list"] = { "Mon-Fri" },
    ["params.schedule[1].during: "] = { { OFFICE, { during = "Caturday", minReplicas = 1 } } },
    ["params.schedule[0].min: unknown"] = { { { during = "Mon", min = 1 } } },
    ["params.schedule[0].minReplicas: is above"] = { { { during = "Mon", minReplicas = 3, maxReplicas = 2 } } },
  }) do
    it("reports " .. message, function()
      assert.matches(message, tostring(select(2, pcall(bounds, "2026-01-05T12:00:00Z", unpack(call)))), 1, true)
    end)
  end
end)
