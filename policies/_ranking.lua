-- What the bundled expanders share.
local ranking = {}

--- The options with the lowest score, in their order. Those that score nil are left out.
---@param options autoscaler.Option[]
---@param score fun(option: autoscaler.Option): number?
---@return autoscaler.Option[] best
---@return number? lowest
function ranking.lowest(options, score)
  local best, lowest = {}, nil
  for _, option in ipairs(options) do
    local value = score(option)
    if value ~= value then
      value = math.huge -- NaN, as from a node that reports no CPU
    end
    if value and (not lowest or value < lowest) then
      best, lowest = {}, value
    end
    if value and value == lowest then
      best[#best + 1] = option
    end
  end
  return best, lowest
end

--- A swap looks for the cheapest nodes by itself, so an expander that only ranks by fit or price has nothing to add.
---@param ctx autoscaler.Context?
---@return boolean
function ranking.is_for_swap(ctx)
  return ctx ~= nil and ctx.purpose == "replace"
end

return ranking
