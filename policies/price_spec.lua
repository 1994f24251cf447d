local policy = require("price")
local testing = require("autoscaler.testing")

local function option(group, node_count)
  return testing.option({ group = group, node_count = node_count, pods = { testing.pod({ cpu = 1 }) } })
end

local function winner(options, cluster_size)
  return policy.expand(options, testing.ctx({ cluster = { node_count = cluster_size } }))[1].group.name
end

describe("price", function()
  it("chooses the cheaper of two like groups, over all their new nodes", function()
    assert.equal("b", winner({ option({ name = "a", price = 0.2 }), option({ name = "b", price = 0.1 }) }, 10))
    assert.equal("a", winner({ option({ name = "a", price = 0.2 }), option({ name = "b", price = 0.1 }, 3) }, 10))
  end)

  it("leans towards larger nodes as the cluster grows", function()
    local options = {}
    for index, cores in ipairs({ 1, 2, 4, 8, 16, 32 }) do
      options[index] = option({ name = tostring(cores), cpu = cores, price = 1 })
    end
    local suitable = { [2] = 1, [3] = 2, [6] = 2, [7] = 4, [20] = 4, [21] = 8, [60] = 8, [200] = 16, [201] = 32 }
    for cluster_size, cores in pairs(suitable) do
      assert.equal(tostring(cores), winner(options, cluster_size))
    end
  end)

  it("minds the size less when it buys many nodes", function()
    local cheap, suitable = { name = "cheap", cpu = 16, price = 0.9 }, { name = "suitable", cpu = 4, price = 1 }
    assert.equal("suitable", winner({ option(cheap, 1), option(suitable, 1) }, 10))
    assert.equal("cheap", winner({ option(cheap, 50), option(suitable, 50) }, 10))
  end)

  it("keeps GPU nodes for the pods that need them", function()
    local options = { option({ name = "gpu", gpu = true, price = 0.1 }), option({ name = "plain", price = 5 }) }
    assert.equal("plain", winner(options, 10))
  end)

  it("leaves out a group without a price, and passes if none has one", function()
    local ctx = testing.ctx()
    assert.equal("b", winner({ option({ name = "a" }), option({ name = "b", price = 9 }) }, 10))
    assert.is_nil(policy.expand({ option({ name = "a" }) }, ctx))
    assert.matches("the price of a is unknown", testing.notes(ctx).logs[1])
  end)

  it("gets its prices from the engine", function()
    local groups = { testing.group({ name = "dear", price = 2 }), testing.group({ name = "fair", price = 1 }) }
    local plan = testing.plan({ flags = { "--expander=price" }, groups = groups, pending = testing.pods(1) })
    assert.same({ fair = 1 }, plan.added)
  end)
end)
