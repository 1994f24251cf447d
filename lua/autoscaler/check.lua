-- The library's errors. They carry no place of their own, so that the host can put the policy's line in front.
local check = {}

---@param format string
---@param ... any
function check.fail(format, ...)
  error(format:format(...), 0)
end

---@param what string # "window: the zone"
---@param value any
---@param expected type
function check.type(what, value, expected)
  if type(value) ~= expected then
    check.fail("%s must be a %s, not %s", what, expected, value == nil and "nil" or "a " .. type(value))
  end
end

--- Passes on the result of a native function, or raises its message.
---@param value any
---@param fault string?
---@return any
function check.result(value, fault)
  if fault then
    error(fault, 0)
  end
  return value
end

return check
