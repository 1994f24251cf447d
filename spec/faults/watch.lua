-- A watch on the real API server that is read without blocking.
local http = require("spec.support.http")

local watch = {}
local Watch = {}
Watch.__index = Watch

-- `path` holds the whole query. Returns nil if the server does not begin it. `stream` is for socket.select.
function watch.open(plane, path)
  local ok, stream = pcall(function()
    local stream = http.connect(plane.port, plane.ca_file).stream
    -- With HTTP/1.0 the events come as bare lines, and not in chunks.
    assert(stream:send(("GET %s HTTP/1.0\r\nAuthorization: Bearer %s\r\n\r\n"):format(path, plane.token)))
    assert(http.read_head(stream):find(" 200 "))
    stream:settimeout(0)
    return stream
  end)
  return ok and setmetatable({ stream = stream }, Watch) or nil
end

-- Passes on each whole line that has come. Returns false once the watch has ended.
function Watch:read(take)
  while true do
    local line, problem, partial = self.stream:receive("*l", self.partial)
    self.partial = not line and partial or nil
    if not line then
      return problem == "timeout" or problem == "wantread"
    end
    take(line)
  end
end

function Watch:close()
  self.stream:close()
end

return watch
