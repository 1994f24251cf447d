-- The three metrics APIs on loopback, behind a control plane's aggregator.
local files = require("spec.support.files")
local free_port = require("spec.support.free_port")
local json = require("spec.support.json")
local process = require("spec.support.process")

local metrics_api = {}
local Metrics = {}
Metrics.__index = Metrics

local GROUPS = { "metrics.k8s.io/v1beta1", "custom.metrics.k8s.io/v1beta2", "external.metrics.k8s.io/v1beta1" }

-- `program` takes the place of spec/support/metrics_server.lua.
function metrics_api.start(plane, program)
  local serving = plane.authority:issue("/CN=localhost", "DNS:localhost")
  local self = setmetatable({ plane = plane, folder = files.temp_dir(), port = free_port() }, Metrics)
  local settings = { folder = self.folder, port = self.port, cert = serving.cert, key = serving.key }
  settings.api = { plane.port, plane.ca_file, plane.token }
  self:set({})
  files.write(self.folder .. "/requests", "")
  self.process = process.spawn({ "luajit", program or "spec/support/metrics_server.lua", json.encode(settings) })
  plane:create({
    apiVersion = "v1",
    kind = "Service",
    metadata = { name = "metrics", namespace = "kube-system" },
    spec = { type = "ExternalName", externalName = "localhost" },
  })
  for _, group_version in ipairs(GROUPS) do
    self:serve(group_version)
  end
  return self
end

-- Registers "GROUP/VERSION", and returns its APIService once it answers.
function Metrics:serve(group_version)
  local group, version = group_version:match("(.*)/(.*)")
  local service = self.plane:create({
    apiVersion = "apiregistration.k8s.io/v1",
    kind = "APIService",
    metadata = { name = version .. "." .. group },
    spec = {
      group = group,
      version = version,
      service = { namespace = "kube-system", name = "metrics", port = self.port },
      insecureSkipTLSVerify = true,
      groupPriorityMinimum = 100,
      versionPriority = 100,
    },
  })
  self.process:wait_until(group_version, function()
    return self.plane:try("GET", "/apis/" .. group_version) == 200
  end)
  return service
end

-- Replaces what is served, in every namespace:
--   cpu        millicores by a pod's `app` label, shared out among those pods that are running
--   NAME       a custom or external metric: its value, or { delay = SECONDS } or { status = CODE }
function Metrics:set(values)
  files.write(self.folder .. "/values", json.encode(values))
end

-- The decoded paths asked for so far that hold this text.
function Metrics:requests(text)
  local found = {}
  for line in io.lines(self.folder .. "/requests") do
    table.insert(found, line:find(text, 1, true) and line or nil)
  end
  return found
end

return metrics_api
