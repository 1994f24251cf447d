-- A utilization threshold for each group, from group_thresholds.params.yaml. One objection keeps a node, so for a
-- threshold above 50% to count, run with --scale-down-utilization-threshold=1.
local autoscaler = require("autoscaler")

local policy = {}

---@param node autoscaler.Node
---@param ctx autoscaler.Context
---@return boolean? removable
---@return string? detail
---@return string? reason
function policy.can_remove(node, ctx)
  if ctx.purpose == "replace" then
    return nil
  end
  local used = math.max(node.utilization.cpu, node.utilization.memory)
  for _, rule in ipairs(ctx.params.rules or {}) do
    if autoscaler.regex(rule.groups):matches(node.group.name) then
      local detail = "%.0f%% of it is requested, and its group's threshold is %.0f%%"
      return used < rule.threshold, detail:format(100 * used, 100 * rule.threshold), "NotUnderutilized"
    end
  end
end

return policy
