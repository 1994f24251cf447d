local policy = require("random")
local testing = require("autoscaler.testing")

describe("random", function()
  it("gives each option about its share", function()
    local options, counts = { testing.option(), testing.option(), testing.option() }, {}
    math.randomseed(1)
    for _ = 1, 3000 do
      local chosen = policy.expand(options)
      counts[chosen] = (counts[chosen] or 0) + 1
    end
    for _, option in ipairs(options) do
      assert.near(1000, counts[option], 150)
    end
  end)

  it("follows --seed", function()
    local groups = {}
    for index = 1, 20 do
      groups[index] = testing.group({ name = "group-" .. index })
    end
    local function choice(seed)
      local flags = { "--expander=random", "--seed=" .. seed }
      return (next(testing.plan({ flags = flags, groups = groups, pending = testing.pods(1) }).added))
    end
    local first = choice(1)
    assert.equal(first, choice(1))
    assert.is_true(choice(2) ~= first or choice(3) ~= first)
  end)
end)
