local socket = require("socket")

-- Polls `check` and returns its first truthy value. `what` completes "timed out waiting for ...".
-- A second result from `check` is shown on timeout; an error in it ends the wait at once.
return function(what, check, seconds)
  seconds = seconds or 60
  local deadline, pause = socket.gettime() + seconds, 0.002
  while true do
    local value, detail = check()
    if value then
      return value
    end
    if socket.gettime() > deadline then
      error(
        ("timed out after %g s waiting for %s%s"):format(seconds, what, detail and "\n" .. tostring(detail) or ""),
        2
      )
    end
    socket.sleep(pause)
    pause = math.min(pause * 1.5, 0.1)
  end
end
