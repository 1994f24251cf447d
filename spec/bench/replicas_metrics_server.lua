-- Pod usage for spec/bench/replicas.lua, worked out from the pods' names, so that serving it costs next to nothing.
local aggregated_server = require("spec.support.aggregated_server")
local api = require("spec.support.api")
local files = require("spec.support.files")
local json = require("spec.support.json")

local settings = json.decode(arg[1])

aggregated_server(settings, function(group_version, path, selector)
  local shape = json.decode(files.read(settings.folder .. "/values"))
  local namespace, only = tonumber(path:match("/bench%-(%d+)/")), tonumber(selector:match("%d+"))
  local first = only or (namespace or 0) * shape.per_namespace
  local last = only or namespace and first + shape.per_namespace - 1 or shape.count - 1
  local items, now, period = {}, api.timestamp(), math.floor(os.time() / 15)
  for index = first, last do
    -- Always within tolerance of the target, 500m: statuses change, and replicas do not.
    local millicores = 480 + (index % 100 < shape.changing_percent and period % 40 or 0)
    table.insert(items, {
      metadata = {
        name = "app-" .. index,
        namespace = "bench-" .. math.floor(index / shape.per_namespace),
        labels = { app = "app-" .. index },
      },
      timestamp = now,
      window = "15s",
      containers = { { name = "app", usage = { cpu = millicores .. "000000n", memory = "89890Ki" } } },
    })
  end
  return 200, { kind = "PodMetricsList", apiVersion = group_version, metadata = {}, items = items }
end)
