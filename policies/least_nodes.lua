-- Grows the group that needs the fewest new nodes.
local ranking = require("_ranking")

local policy = {}

---@param options autoscaler.Option[]
---@return autoscaler.Option[] best
---@return string why
function policy.expand(options)
  local best, count = ranking.lowest(options, function(option)
    return option.node_count
  end)
  return best, ("fewest nodes: %d"):format(count)
end

return policy
