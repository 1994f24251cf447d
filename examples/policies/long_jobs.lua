-- Keeps a node while it runs a Job's pod that has been at work so long that starting again would hurt.
local autoscaler = require("autoscaler")

local policy = {}

---@param node autoscaler.Node
---@param ctx autoscaler.Context
---@return boolean? removable
---@return string? detail
---@return string? reason
function policy.can_remove(node, ctx)
  local long = autoscaler.duration(ctx.params.longer_than or "15m")
  for _, pod in ipairs(node.pods) do
    local age = pod.started and ctx.now - pod.started
    if pod.owner and pod.owner.kind == "Job" and age and age > long then
      return false, ("job %s has run for %s"):format(pod.owner.name, autoscaler.format_duration(age)), "LongJob"
    end
  end
end

return policy
