-- Removes no node in business hours.
local autoscaler = require("autoscaler")

local policy = {}

---@param _ autoscaler.Node
---@param ctx autoscaler.Context
---@return boolean? removable
---@return string? detail
---@return string? reason
function policy.can_remove(_, ctx)
  local hours, zone = ctx.params.hours or "Mon-Fri 09:00-18:00", ctx.params.zone or "Europe/Berlin"
  if autoscaler.window(hours, zone):contains(ctx.now) then
    return false, ("it is business hours in %s"):format(zone), "BusinessHours"
  end
end

return policy
