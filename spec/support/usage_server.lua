-- A program for metrics_api.start that gives every container of every running pod the same use: the `cpu` and `memory`
-- that are set. Without them it answers 503.
local aggregated_server = require("spec.support.aggregated_server")
local api = require("spec.support.api")
local files = require("spec.support.files")
local json = require("spec.support.json")
local socket = require("socket")

local settings = json.decode(arg[1])
local client = api.client(unpack(settings.api))

local function pod_metrics(pod, usage)
  local containers, now = {}, socket.gettime()
  for _, list in ipairs({ pod.spec.containers, pod.spec.initContainers }) do
    for _, container in ipairs(list) do
      table.insert(containers, { name = container.name, usage = usage })
    end
  end
  return {
    metadata = { name = pod.metadata.name, namespace = pod.metadata.namespace },
    timestamp = ("%s.%03dZ"):format(os.date("!%Y-%m-%dT%H:%M:%S", math.floor(now)), math.floor(now % 1 * 1000)),
    window = "15s",
    containers = containers,
  }
end

aggregated_server(settings, function(group_version, path)
  local usage, items = json.decode(files.read(settings.folder .. "/values")), {}
  if not usage.cpu then
    return 503
  end
  for _, pod in ipairs(client:items("/api/v1" .. path .. "?fieldSelector=status.phase%3DRunning")) do
    table.insert(items, pod_metrics(pod, usage))
  end
  return 200, { kind = "PodMetricsList", apiVersion = group_version, items = items[1] and items or json.empty_array }
end)
