-- Judges the swaps of --replace-nodes. What a swap will save, over the time that it is likely to last, must pay for its
-- overlap and its evictions. Young nodes stay, so does the room for demand that comes in waves, and only a part of the
-- cluster moves at once. replace.params.yaml may set any of the DEFAULTS.
local autoscaler = require("autoscaler")
local params = require("_workload_params")
local ranking = require("_ranking")
local waves = require("_waves")

local policy = {}

local RESOURCES = { "cpu", "memory" }

local HOUR = 3600
local LONGEST_LIFETIME = 30 * 24 * HOUR

-- Pods do not fill a node exactly, so only this share of its free room counts towards a wave.
local USABLE = 0.75
-- A node is not held for a wave that would take less than this share of that room.
local LEAST_SHARE_HELD = 0.25

-- A Job's pod serves no clients, and the work that it loses is counted apart. It bears this share of evictionCost.
local JOB_SHARE = 0.5
-- Demand has settled once it has been steady for this share of growthWindow.
local SETTLING_SHARE = 1 / 3

local DEFAULTS = {
  minSavingPercent = 10, -- of what the old nodes cost
  minSavingPerEviction = 0, -- the price saved in an hour, for each pod that must move
  evictionCost = "50m", -- evicting a pod is as bad as paying for it for this long; with 0, swaps are not weighed
  priceLifetime = "6h", -- how long a lower price for the same capacity is expected to last, at least
  roomLifetime = "2h", -- how long spare room is expected to stay spare, at least, unless the cluster has just grown
  minNodeAge = "10m",
  growthWindow = "30m", -- for this long after a scale-up, giving up spare room does not count as a saving
  maxMovingPercent = 20, -- of the cluster's nodes
  maxMovingNodes = 10,
  loneSwapNodes = 4, -- a lone swap may move this many nodes despite the percentage, so small clusters can merge nodes
}

--- Calls `compute` once for each ctx, which is once in a decision.
---@generic T
---@param compute fun(ctx: autoscaler.Context): T
---@return fun(ctx: autoscaler.Context): T
local function once(compute)
  local asked, answer
  return function(ctx)
    if asked ~= ctx then
      answer, asked = compute(ctx), ctx
    end
    return answer
  end
end

local read_settings = once(function(ctx)
  local names, read = {}, {}
  for name in pairs(DEFAULTS) do
    names[#names + 1] = name
  end
  table.sort(names)
  params.mapping("", ctx.params, names)
  for _, name in ipairs(names) do
    local value = ctx.params[name]
    if value == nil then
      value = DEFAULTS[name]
    end
    local is_duration = type(DEFAULTS[name]) == "string"
    read[name] = is_duration and params.parsed(name, autoscaler.duration, value) or params.amount(name, value)
  end
  return read
end)

--- The names of the underused nodes that hold the room for the next wave. The fullest are taken first, as removing them
--- would evict the most.
local find_held_nodes = once(function(ctx)
  local room, underused, held = waves.room_for_next(ctx, read_settings(ctx).growthWindow), {}, {}
  if not room then
    return held
  end
  for _, node in ipairs(ctx.nodes) do
    local used, group = math.max(node.utilization.cpu, node.utilization.memory), node.group
    local is_underused = group and used < group.utilization_threshold and group.size <= group.max_size
    if is_underused and node.ready and ranking.is_general(assert(group), node) then
      underused[#underused + 1] = { node = node, used = used }
    end
  end
  table.sort(underused, function(a, b)
    return a.used > b.used or (a.used == b.used and a.node.name < b.node.name)
  end)
  for _, each in ipairs(underused) do
    for _, name in ipairs(RESOURCES) do
      local free = USABLE * each.node.allocatable[name] * (1 - each.node.utilization[name])
      held[each.node.name] = held[each.node.name] or room[name] > LEAST_SHARE_HELD * free
      room[name] = room[name] - free
    end
  end
  return held
end)

--- The allocatable amount of a resource on the old nodes and on the new.
---@param swap autoscaler.Swap
---@param name string
---@return number before
---@return number after
local function sizes(swap, name)
  local before, after = 0, 0
  for _, node in ipairs(swap.remove) do
    before = before + node.allocatable[name]
  end
  for _, addition in ipairs(swap.add) do
    after = after + addition.count * addition.group.allocatable[name]
  end
  return before, after
end

--- What the old nodes' price would be for only as much CPU and memory as the new nodes have.
---@param swap autoscaler.Swap
---@return number
local function old_price_of_new_size(swap)
  local share = 1
  for _, name in ipairs(RESOURCES) do
    local before, after = sizes(swap, name)
    share = after < before and math.min(share, after / before) or share
  end
  return swap.price_before * share
end

--- The seconds since the cluster last needed more room; infinity if that is unknown, or demand has fallen since.
---@param swap autoscaler.Swap
---@param ctx autoscaler.Context
---@return number
local function time_since_growth(swap, ctx)
  local is_past = not swap.last_growth or waves.has_fallen(ctx, read_settings(ctx).growthWindow)
  return is_past and math.huge or ctx.now - swap.last_growth
end

--- Looks at the Jobs' pods on the node. Each is expected to run for as long again as it has so far.
---@param node autoscaler.Node
---@param now number
---@return number used # the share of the node that they request
---@return number work # what they would have to do again, in seconds of the whole node
---@return number empty_in # seconds until the node has emptied by itself; infinity if it has other pods
local function weigh_jobs(node, now)
  local used, work, empty_in, size = 0, 0, 0, node.allocatable
  for _, pod in ipairs(node.pods) do
    if pod.owner and pod.owner.kind == "Job" then
      local age = now - (pod.started or now)
      local share = math.max(pod.requests.cpu / size.cpu, pod.requests.memory / size.memory)
      used, work, empty_in = used + share, work + age * share, math.max(empty_in, age)
    elseif not (pod.daemonset or pod.mirror or pod.terminating) then
      empty_in = math.huge
    end
  end
  return used, work, empty_in
end

--- What the swap is likely to save in all, and what it costs, both in money.
---
--- One part of the saving is a lower price for the same capacity, and lasts as long as the nodes. The other comes from
--- giving up spare room, and lasts until demand moves or the nodes would have emptied anyway. What has lasted long is
--- expected to last as long again. The cost is the new nodes while the old ones are still there, the evictions, and
--- the work that Jobs lose.
---@param swap autoscaler.Swap
---@param ctx autoscaler.Context
---@return number saving
---@return number cost
local function weigh(swap, ctx)
  local settings, age, empty_in = read_settings(ctx), LONGEST_LIFETIME, 0
  local cost = swap.price_after * ctx.flags.max_node_provision_time
  for _, node in ipairs(swap.remove) do
    local used = math.max(node.utilization.cpu, node.utilization.memory, node.utilization.gpu or 0)
    local by_jobs, work, own_empty_in = weigh_jobs(node, ctx.now)
    used = used - (1 - JOB_SHARE) * math.min(used, by_jobs)
    age = node.created and math.min(age, ctx.now - node.created) or age
    empty_in = math.max(empty_in, own_empty_in)
    cost = cost + assert(node.group).price * (used * settings.evictionCost + work)
  end

  -- While demand is on the move, the room is soon wanted again, or else the node gets emptier and cheaper to remove.
  local window, steady_for = settings.growthWindow, waves.steady_for(ctx)
  local is_moving = steady_for < SETTLING_SHARE * window or waves.are_recent(ctx, window)
  local room_lifetime = is_moving and window or math.max(settings.roomLifetime, math.min(age, steady_for))
  room_lifetime = math.min(room_lifetime, time_since_growth(swap, ctx), empty_in)
  local by_price = math.max(0, old_price_of_new_size(swap) - swap.price_after)
  local saving = by_price * math.max(settings.priceLifetime, age) + (swap.saving - by_price) * room_lifetime
  return saving / HOUR, cost / HOUR
end

---@param ctx autoscaler.Context
function policy.observe(ctx)
  waves.observe(ctx, read_settings(ctx).growthWindow)
end

--- Age is judged node by node, so that a young node is left out of swaps instead of getting them refused.
---@param node autoscaler.Node
---@param ctx autoscaler.Context
---@return boolean? removable
---@return string? detail
---@return string? reason
function policy.can_remove(node, ctx)
  if node.due then
    return nil
  elseif find_held_nodes(ctx)[node.name] then
    return false, "demand comes in waves, and the next will need its room", "WaveExpected"
  elseif ctx.purpose ~= "replace" or not node.created then
    return nil
  end
  local least = read_settings(ctx).minNodeAge
  if least > 0 and ctx.now - node.created < least then
    return false, ("it is less than %s old"):format(autoscaler.format_duration(least)), "TooYoung"
  end
end

---@param swap autoscaler.Swap
---@param ctx autoscaler.Context
---@return boolean? worthwhile
---@return string? detail
---@return string? reason
function policy.can_replace(swap, ctx)
  local limits = read_settings(ctx)
  local percent = 100 * swap.saving / swap.price_before
  if percent < limits.minSavingPercent - 1e-9 then
    local detail = "a swap would save %.3g%%, and must save %g%%"
    return false, detail:format(percent, limits.minSavingPercent), "SavingTooSmall"
  elseif swap.saving < limits.minSavingPerEviction * swap.evictions then
    local detail = "a swap would evict %d pods to save %g an hour, and must save %g for each"
    return false, detail:format(swap.evictions, swap.saving, limits.minSavingPerEviction), "SavingTooSmall"
  end

  local first = swap.remove[1]
  if swap.early and not ranking.is_general(assert(first.group), first) then
    return false, "the cluster's demand says little about a node that only some pods may use", "NotUnneededLongEnough"
  end

  -- A cluster that is growing would soon buy the room back, and its pods would have waited for that.
  local growing = time_since_growth(swap, ctx) < limits.growthWindow
  if growing and swap.price_after >= old_price_of_new_size(swap) * (1 - limits.minSavingPercent / 100) then
    local detail = "a swap would mostly give up spare room, and the cluster has grown within %s"
    return false, detail:format(autoscaler.format_duration(limits.growthWindow)), "ClusterGrowing"
  end

  if swap.evictions > 0 and limits.evictionCost > 0 then
    local saving, cost = weigh(swap, ctx)
    if saving < cost then
      local detail = "a swap is likely to save %.3g in all, and its overlap and evictions cost %.3g"
      return false, detail:format(saving, cost), "NotWorthMoving"
    end
  end

  local most = math.floor(ctx.cluster.node_count * limits.maxMovingPercent / 100)
  most = math.min(swap.moving == 0 and math.max(most, limits.loneSwapNodes) or most, limits.maxMovingNodes)
  if swap.moving + #swap.remove > most then
    local detail = "%d nodes would be moving at once, and at most %d may"
    return false, detail:format(swap.moving + #swap.remove, most), "TooMuchMoving"
  end
end

return policy
