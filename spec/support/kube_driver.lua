-- Talks to spec/tools/kube_driver.c. A driver has every method of a process.
local autoscaler = require("spec.support.autoscaler")
local json = require("spec.support.json")
local process = require("spec.support.process")

local kube_driver = {}
local Driver = setmetatable({}, process.Process)
Driver.__index = Driver

local function spawn(settings, env)
  local command = { autoscaler.tool("kube_driver"), json.encode(settings) }
  return setmetatable(process.spawn(command, { env = env, graceful = true }), Driver)
end

function kube_driver.start(settings, env)
  local self = spawn(settings, env)
  self.server, self.sent = self:await("opened").server, 0
  return self
end

-- The one line that these settings are refused with.
function kube_driver.refusal(settings, env)
  local self = spawn(settings, env)
  self:wait_until("a refusal", function()
    assert(self:stdout() == "", "the settings were accepted")
    return not self:running()
  end)
  local result = self:wait()
  return assert(result.status == 2 and result.stderr:match("^autoscaler: ([^\n]+)\n$"), result.stderr)
end

-- Several commands given at once are obeyed in one turn of the loop.
function Driver:tell(...)
  local lines = {}
  for index, command in ipairs({ ... }) do
    command["do"], command[1] = command[1], nil
    lines[index] = json.encode(command) .. "\n"
  end
  self:append_stdin(table.concat(lines))
end

-- Everything that has happened so far, or only what is of one kind.
function Driver:happenings(what)
  local found = {}
  for line in self:stdout():gmatch("([^\n]+)\n") do
    local happening = json.decode(line)
    table.insert(found, (not what or happening.what == what) and happening or nil)
  end
  return found
end

-- The `count`th happening of a kind (the first by default), once there is one.
function Driver:await(what, count)
  return self:wait_until(("%s number %d"):format(what, count or 1), function()
    return self:happenings(what)[count or 1], self:stdout():sub(-1500)
  end)
end

-- The `name` of each happening of a kind.
function Driver:names(what)
  local names = {}
  for index, happening in ipairs(self:happenings(what)) do
    names[index] = happening.name
  end
  return names
end

-- Sends a kube_request and returns its reply.
function Driver:request(request)
  self.sent = self.sent + 1
  request[1], request.id = "send", "request-" .. self.sent
  self:tell(request)
  return self:wait_until("a reply to " .. request.path, function()
    for _, reply in ipairs(self:happenings("reply")) do
      if reply.id == request.id then
        return reply
      end
    end
  end)
end

-- The user that the server takes the driver for, or else why the request failed.
function Driver:whoami()
  local path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
  local reply = self:request({ method = "POST", path = path, body = {}, once = true })
  return reply.ok and reply.body.status.userInfo.username or reply.message
end

return kube_driver
