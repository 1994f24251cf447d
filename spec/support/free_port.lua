local scope = require("spec.support.scope")
local socket = require("socket")
local unistd = require("posix.unistd")

-- Below the range that the kernel hands to outgoing connections, so a port stays free across a restart.
local FIRST, COUNT = 20000, 12000
local cursor = unistd.getpid() * 101

-- A loopback TCP port that nothing uses. Holding its UDP twin keeps other spec processes from choosing it too,
-- until the current scope ends.
return function()
  for _ = 1, COUNT do
    cursor = cursor + 1
    local port, claim, probe = FIRST + cursor % COUNT, assert(socket.udp4()), assert(socket.tcp4())
    local free = claim:setsockname("127.0.0.1", port) and probe:bind("127.0.0.1", port)
    probe:close()
    if free then
      scope.defer(function()
        claim:close()
      end)
      return port
    end
    claim:close()
  end
  error("no free port on 127.0.0.1")
end
