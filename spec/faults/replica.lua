-- One copy of the daemon, with its own clocks and its own ways to the API server and the cloud. Like a pod's
-- container, it is started again when it ends.
local clock = require("spec.faults.clock")
local daemon = require("spec.support.daemon")
local gateway = require("spec.faults.gateway")
local server = require("spec.providers.support.server")
local tablex = require("pl.tablex")

local RESTART_SECONDS = 3

local replica = {}
local Replica = {}
Replica.__index = Replica

function replica.new(world, name)
  local self = setmetatable({ world = world, name = name, clock = clock.new() }, Replica)
  self.gateway = gateway.start(world, self)
  self.cloud_server = server.start(function(request)
    request.replica = self
    world.cloud:handle(request)
  end)
  return self
end

function Replica:start(flags)
  local env = tablex.union(self.world.cloud.env, self.clock.env)
  env.AWS_ENDPOINT_URL = self.cloud_server.url
  local options = { env = env, binary = self.world.setup.binary }
  self.daemon = daemon.start({ "--kubeconfig=" .. self.gateway.kubeconfig, unpack(flags) }, options)
  self.daemon.options.graceful = false -- nothing would answer it once the run has ended
  self.state = "running"
  self.world:emit("started", self)
end

function Replica:signal(name)
  if self.state == "running" then
    self.expects_end = true
    self.daemon:signal(name)
    if name == "KILL" then
      self.daemon:wait()
    end
  end
end

-- It stops between two turns of its loop. No process could keep a Lease's promise from within one.
function Replica:freeze(seconds)
  self.world:once_idle(function()
    if self.state == "running" and self.daemon:running() then
      self.state = "frozen"
      self.daemon:signal("STOP")
      self.world:after(seconds, function()
        self.state = "running"
        self.daemon:signal("CONT")
        self.world:emit("thawed", self)
      end)
    end
  end)
end

function Replica:idle()
  if self.state == "running" and not self.daemon:running() then
    self.state = "down"
    self.world:emit("exited", self, self.daemon:wait().status, self.expects_end)
    self.expects_end = false
    self.world:after(RESTART_SECONDS, function()
      if not self.retired then
        self.daemon:restart()
        self.state = "running"
        self.world:emit("started", self)
      end
    end)
  end
  return self.state ~= "running" or self.clock:idle()
end

function Replica:set_skipped(seconds)
  self.clock:set_skipped(seconds)
  if self.state == "running" then
    self.daemon:signal("URG")
  end
end

function Replica:add_streams(streams)
  self.gateway:add_streams(streams)
  tablex.insertvalues(streams, self.cloud_server.streams)
end

function Replica:serve(ready)
  self.gateway:serve(ready)
  self.cloud_server:take(ready)
end

return replica
