-- Reads the `params` of a workload or of a policy. Every error names the parameter.
local autoscaler = require("autoscaler")

local params = {}

---@param path string
---@param format string
---@param ... any
function params.fail(path, format, ...)
  error(("params.%s: %s"):format(path, format:format(...)), 0)
end

---A mapping with none but the `known` keys.
---@param path string
---@param value any
---@param known string[]
---@return table
function params.mapping(path, value, known)
  if type(value) ~= "table" then
    params.fail(path, "expected a mapping with %s", table.concat(known, ", "))
  end
  local allowed, unknown = {}, {}
  for _, key in ipairs(known) do
    allowed[key] = true
  end
  for key in pairs(value) do
    unknown[#unknown + 1] = not allowed[key] and tostring(key) or nil
  end
  table.sort(unknown)
  if unknown[1] then
    params.fail(
      path == "" and unknown[1] or path .. "." .. unknown[1],
      "unknown; expected one of %s",
      table.concat(known, ", ")
    )
  end
  return value
end

---Calls `parse`, and puts the parameter's name before any error.
---@param path string
---@param parse function
---@param value any
---@param ... any
---@return any
function params.parsed(path, parse, value, ...)
  if value == nil then
    params.fail(path, "is required")
  end
  local ok, result = pcall(parse, value, ...)
  if not ok then
    params.fail(path, "%s", result)
  end
  return result
end

---A number or a quantity that is not negative.
---@param path string
---@param value any
---@return number
function params.amount(path, value)
  local amount = params.parsed(path, autoscaler.quantity, value)
  if amount < 0 then
    params.fail(path, "is negative")
  end
  return amount
end

---A duration above 0, in seconds.
---@param path string
---@param value any
---@return number
function params.duration(path, value)
  local seconds = params.parsed(path, autoscaler.duration, value)
  if seconds <= 0 then
    params.fail(path, "must be above 0")
  end
  return seconds
end

---An IANA name, such as Europe/Berlin.
---@param path string
---@param value any
---@return string
function params.zone(path, value)
  params.parsed(path, function(name)
    return autoscaler.local_time(0, name)
  end, value)
  return value
end

---The first of the workload's metrics with that name.
---@param path string
---@param workload autoscaler.Workload
---@param name any
---@return autoscaler.Metric
function params.metric(path, workload, name)
  for _, metric in ipairs(workload.metrics) do
    if metric.name == name then
      return metric
    end
  end
  error(("params.%s: spec.metrics has none named %s"):format(path, tostring(name)), 0)
end

return params
