local policy = require("replace")
local testing = require("autoscaler.testing")

local function ctx_of(node_count, params)
  return testing.ctx({ purpose = "replace", params = params, cluster = { node_count = node_count } })
end

local function swap(fields)
  local remove = {}
  for index = 1, fields.nodes or 1 do
    remove[index] = testing.node()
  end
  local saving = fields.saving or 0.5
  return { remove = remove, price_before = 1, saving = saving, evictions = 10, moving = fields.moving or 0 }
end

local function reason(...)
  return (select(3, ...))
end

describe("replace", function()
  it("asks for a saving of a tenth, or for what the parameters say", function()
    assert.is_nil(policy.can_replace(swap({ saving = 1 - 0.9 }), ctx_of(10)))
    assert.same(
      { false, "a swap would save 9%, and must save 10%", "SavingTooSmall" },
      { policy.can_replace(swap({ saving = 0.09 }), ctx_of(10)) }
    )
    assert.is_nil(policy.can_replace(swap({ saving = 0.09 }), ctx_of(10, { minSavingPercent = 5 })))
    assert.equal("SavingTooSmall", reason(policy.can_replace(swap({}), ctx_of(10, { minSavingPerEviction = 0.06 }))))
  end)

  it("moves a fifth of the cluster at once, ten nodes at most, and four in a lone swap", function()
    for _, case in ipairs({
      { cluster = 20, moving = 3, nodes = 1 },
      { cluster = 20, moving = 3, nodes = 2, refused = true },
      { cluster = 500, moving = 9, nodes = 1 },
      { cluster = 500, moving = 10, nodes = 1, refused = true },
      { cluster = 5, moving = 0, nodes = 4 },
      { cluster = 5, moving = 0, nodes = 5, refused = true },
      { cluster = 5, moving = 1, nodes = 1, refused = true },
    }) do
      assert.equal(case.refused and "TooMuchMoving", reason(policy.can_replace(swap(case), ctx_of(case.cluster))))
    end
  end)

  it("counts no spare room as a saving while the cluster grows", function()
    local ctx, half = ctx_of(10), swap({})
    half.add = { { group = testing.group({ cpu = 2, memory = "8Gi" }), count = 1 } }
    half.price_after, half.last_growth = 0.5, ctx.now - 60
    assert.equal("ClusterGrowing", reason(policy.can_replace(half, ctx)))
    half.price_after, half.saving = 0.4, 0.6
    assert.is_nil(policy.can_replace(half, ctx))
    half.price_after, half.saving, half.last_growth = 0.5, 0.5, ctx.now - 3600
    assert.is_nil(policy.can_replace(half, ctx))
  end)

  it("leaves a young node alone, but only in a swap", function()
    local ctx = ctx_of(1)
    local young = testing.node({ created = ctx.now - 599 })
    assert.same({ false, "it is less than 10m old", "TooYoung" }, { policy.can_remove(young, ctx) })
    assert.is_nil(policy.can_remove(testing.node({ created = ctx.now - 600 }), ctx))
    assert.is_nil(policy.can_remove(young, testing.ctx({ purpose = "remove" })))
  end)

  it("names a parameter that is misspelt or wrong", function()
    assert.error_matches(function()
      policy.can_replace(swap({}), ctx_of(1, { minSaving = 5 }))
    end, "params.minSaving: unknown")
    assert.error_matches(function()
      policy.can_replace(swap({}), ctx_of(1, { maxMovingNodes = -1 }))
    end, "params.maxMovingNodes: is negative")
  end)
end)
