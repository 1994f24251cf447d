local testing = require("autoscaler.testing")

local function bought(groups, ...)
  local pending = {}
  for _, pods in ipairs({ ... }) do
    for _, pod in ipairs(pods) do
      pending[#pending + 1] = pod
    end
  end
  return testing.plan({ policy = "cheapest", groups = groups, pending = pending }).added
end

local function group(name, cpu, memory, price)
  return testing.group({ name = name, cpu = cpu, memory = memory, price = price, max_size = 50 })
end

describe("cheapest", function()
  it("buys large nodes where they are cheaper, and a small one for the remainder", function()
    local groups = { group("large", 16, "64Gi", 0.7), group("small", 2, "8Gi", 0.1) }
    assert.same({ large = 2, small = 1 }, bought(groups, testing.pods(33, { cpu = 1 })))
    assert.same({ large = 3 }, bought(groups, testing.pods(47, { cpu = 1 })))
  end)

  it("sends each kind of pod where it costs least", function()
    local groups =
      { group("compute", 8, "8Gi", 0.2), group("general", 8, "32Gi", 0.4), group("memory", 2, "64Gi", 0.2) }
    local busy, big = testing.pods(16, { cpu = 1, memory = "1Gi" }), testing.pods(8, { cpu = 0.5, memory = "16Gi" })
    assert.same({ compute = 2, memory = 2 }, bought(groups, busy, big))
  end)

  it("takes a group without a price only when no other can help", function()
    local groups = { group("priced", 4, "16Gi", 9), group("unpriced", 8, "16Gi", false) }
    assert.same({ priced = 1 }, bought(groups, testing.pods(1, { cpu = 1 })))
    assert.same({ unpriced = 1 }, bought(groups, testing.pods(1, { cpu = 6 })))
  end)
end)
