local policy = require("replace")
local testing = require("autoscaler.testing")

local function ctx_of(node_count, params)
  return testing.ctx({ purpose = "replace", params = params, cluster = { node_count = node_count } })
end

local HOUR, GIB = 3600, 2 ^ 30
local NOW = testing.ctx().now

-- A node of 4 cores for 1 an hour, bought an hour ago, whose pods take `cpu` of them.
local function node(cpu, fields)
  fields = fields or {}
  fields.group = fields.group or { price = 1 }
  fields.created = fields.created or NOW - HOUR
  fields.pods = fields.pods or (cpu > 0 and { testing.pod({ cpu = cpu }) } or {})
  return testing.node(fields)
end

-- A swap of the node for one with `cpu` cores at that price, or else for none.
local function swap_of(old, cpu, price)
  price = price or 0
  return {
    remove = { old },
    add = { cpu and { group = testing.group({ cpu = cpu, memory = cpu * 4 * GIB }), count = 1 } },
    price_before = 1,
    price_after = price,
    saving = 1 - price,
    evictions = #old.pods,
    moving = 0,
    early = false,
  }
end

-- A swap of old and nearly idle nodes, which only the limits could refuse.
local function swap(fields)
  local made = swap_of(node(0.1, { created = NOW - 48 * HOUR }), 4, 1 - (fields.saving or 0.5))
  for index = 2, fields.nodes or 1 do
    made.remove[index] = made.remove[1]
  end
  made.evictions, made.moving = 10, fields.moving or 0
  return made
end

-- A ctx whose policy has seen these cores in demand, each for that many minutes. The last lasts until now.
local function after(minutes, levels, fields)
  local state, ctx = {}, nil
  for index, cpu in ipairs(levels) do
    ctx = testing.ctx(fields or { purpose = "replace" })
    ctx.now, ctx.state = NOW - (#levels - index) * minutes * 60, state
    ctx.cluster.node_count, ctx.cluster.demand = 10, { cpu = cpu, memory = cpu * GIB, pods = cpu }
    policy.observe(ctx)
  end
  return ctx
end

-- Demand that goes between 10 and 16 cores, `count` times, and ends at 10.
local function wave_levels(count)
  local levels = { 10 }
  for _ = 1, count do
    levels[#levels + 1], levels[#levels + 2] = 16, 10
  end
  return levels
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

  it("stops counting the cluster as growing once demand has fallen", function()
    local gone = swap_of(node(2))
    gone.last_growth = NOW - 600
    assert.equal("ClusterGrowing", reason(policy.can_replace(gone, after(5, { 100, 95 }))))
    assert.is_nil(policy.can_replace(gone, after(5, { 100, 85 })))
  end)

  it("moves a full node's pods to be rid of it, but not for a quarter of it while demand moves", function()
    local falling = after(20, { 100, 85, 70, 70 })
    assert.is_nil(policy.can_replace(swap_of(node(3.6)), falling))
    assert.same(
      { false, "a swap is likely to save 0.5 in all, and its overlap and evictions cost 0.938", "NotWorthMoving" },
      { policy.can_replace(swap_of(node(3.6), 3, 0.75), falling) }
    )
    falling = after(20, { 100, 85, 70, 70 }, { purpose = "replace", params = { evictionCost = "0s" } })
    assert.is_nil(policy.can_replace(swap_of(node(3.6), 3, 0.75), falling))
  end)

  it("takes only half-empty nodes until demand has settled", function()
    local falling = after(5, { 100, 85, 70, 70 })
    assert.equal("NotWorthMoving", reason(policy.can_replace(swap_of(node(3.6)), falling)))
    assert.is_nil(policy.can_replace(swap_of(node(2)), falling))
    assert.is_nil(policy.can_replace(swap_of(node(3.6)), after(5, { 100, 85, 70, 70, 70 })))
  end)

  it("expects spare room to last as long again as demand has been steady", function()
    local smaller = swap_of(node(3.6, { created = NOW - 9 * HOUR }), 3, 0.75)
    assert.equal("NotWorthMoving", reason(policy.can_replace(smaller, after(60, { 100, 70, 71 }))))
    assert.is_nil(policy.can_replace(smaller, after(60, { 100, 70, 71, 70, 71, 70 })))
  end)

  it("expects a lower price for the same capacity to last for hours, or as long again as the node has", function()
    local ctx = after(20, { 100, 85, 70, 70 })
    assert.is_nil(policy.can_replace(swap_of(node(3.6), 4, 0.7), ctx))
    assert.equal("NotWorthMoving", reason(policy.can_replace(swap_of(node(3.6), 4, 0.88), ctx)))
    assert.is_nil(policy.can_replace(swap_of(node(3.6, { created = NOW - 12 * HOUR }), 4, 0.88), ctx))
  end)

  it("lets a node with only Jobs empty by itself, and counts the work that a Job would lose", function()
    local function job(minutes)
      return testing.pod({ cpu = 2, owner = { kind = "Job" }, started = NOW - minutes * 60 })
    end
    local function verdict(...)
      return reason(policy.can_replace(swap_of(node(0, { pods = { ... } })), ctx_of(10)))
    end
    assert.is_nil(verdict(testing.pod({ cpu = 2 })))
    assert.equal("NotWorthMoving", verdict(job(10)))
    assert.is_nil(verdict(job(28)))
    assert.is_nil(verdict(job(10), testing.pod()))
    assert.equal("NotWorthMoving", verdict(job(240), testing.pod()))
  end)

  it("expects spare room to last only briefly while demand comes in waves", function()
    assert.equal("NotWorthMoving", reason(policy.can_replace(swap_of(node(3)), after(10, wave_levels(2)))))
    assert.is_nil(policy.can_replace(swap_of(node(1)), after(10, wave_levels(2))))
  end)

  it("holds the room for the next wave, after three periods with waves", function()
    local function held(levels, later)
      local gpu = node(0, { name = "a-gpu", group = { name = "gpu", gpu = true } })
      local nodes = { gpu, node(3, { name = "busy" }), node(0, { name = "idle-1" }), node(0, { name = "idle-2" }) }
      nodes[5] = node(1, { name = "used" })
      local ctx, names = after(10, levels, { purpose = "remove", nodes = nodes }), {}
      ctx.now = ctx.now + (later or 0)
      for _, each in ipairs(nodes) do
        names[#names + 1] = reason(policy.can_remove(each, ctx)) == "WaveExpected" and each.name or nil
      end
      return names
    end
    assert.same({ "idle-1", "used" }, held(wave_levels(6)))
    assert.same({}, held(wave_levels(3)))
    assert.same({}, held(wave_levels(6), HOUR))
    assert.same({}, held({ 100, 90, 80, 70, 60, 50, 40, 30, 20, 15, 10, 8 }))
    assert.same({}, held({ 10, unpack(wave_levels(6), 1, 12) }))
  end)

  it("lets an unneeded node go early, unless only some pods may use it", function()
    local function verdict(taints)
      local early = swap_of(node(0, { taints = taints }))
      early.early = true
      return reason(policy.can_replace(early, ctx_of(10)))
    end
    assert.is_nil(verdict({ { key = "DeletionCandidateOfClusterAutoscaler", effect = "PreferNoSchedule" } }))
    assert.equal("NotUnneededLongEnough", verdict({ { key = "team", effect = "NoSchedule" } }))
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
