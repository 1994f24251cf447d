-- Keeps a node whose pods request the threshold's share of it, or more. A GPU node is judged by its GPUs alone.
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
  local used, group = node.utilization, assert(node.group)
  local resource, share, threshold = "cpu", used.cpu, group.utilization_threshold
  if used.gpu then
    resource, share, threshold = "gpu", used.gpu, group.gpu_utilization_threshold
  elseif used.memory > used.cpu then
    resource, share = "memory", used.memory
  end
  -- A threshold of 0 still lets a wholly idle node go.
  if share >= threshold and share > 0 then
    local detail = "%.4g%% of its %s is requested, and the threshold is %.4g%%"
    return false, detail:format(100 * share, resource, 100 * threshold), "NotUnderutilized"
  end
end

return policy
