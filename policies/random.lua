-- Grows any one of the groups that would help. --seed makes the choice repeatable.
local policy = {}

---@param options autoscaler.Option[]
---@return autoscaler.Option chosen
---@return string why
function policy.expand(options)
  return options[math.random(#options)], "chosen at random"
end

return policy
