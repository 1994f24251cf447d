-- Ends what a spec started, whether or not it passed: with the `it` that started it, or else with the enclosing
-- `describe` or file. Start shared things in `setup`.
local scope = {}

local stack = { {} }

-- Registers `finish` to run when the current scope ends, last registered first.
function scope.defer(finish)
  table.insert(stack[#stack], finish)
end

function scope.enter()
  table.insert(stack, {})
end

-- Runs every finisher, and then raises the first error among them.
function scope.leave()
  local finishers, first_error = stack[#stack], nil
  while #finishers > 0 do
    local ok, problem = pcall(table.remove(finishers))
    first_error = first_error or not ok and problem
  end
  if #stack > 1 then
    table.remove(stack)
  end
  if first_error then
    error(first_error, 0)
  end
end

-- Calls `work` in a scope of its own, and returns its result.
function scope.within(work, ...)
  scope.enter()
  local ok, result = xpcall(work, debug.traceback, ...)
  scope.leave()
  if not ok then
    error(result, 0)
  end
  return result
end

local busted = package.loaded.busted
if busted then
  local function on(channel, action)
    busted.subscribe(channel, function()
      action()
      return nil, true
    end, { priority = 1 })
  end
  on({ "describe", "start" }, scope.enter)
  on({ "test", "start" }, scope.enter)
  -- An error raised here would keep the result from the reporter, which subscribes to the same channels.
  for _, kind in ipairs({ "test", "describe", "file" }) do
    busted.subscribe({ kind, "end" }, function(element, parent)
      local ok, problem = pcall(scope.leave)
      if not ok then
        local step = setmetatable({ descriptor = "cleanup" }, { __index = element })
        busted.publish({ "error", "cleanup" }, step, parent, problem, { traceback = "" })
      end
      return nil, true
    end)
  end
end

return scope
