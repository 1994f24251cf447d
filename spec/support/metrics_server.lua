-- The program behind spec/support/metrics_api.lua.
local aggregated_server = require("spec.support.aggregated_server")
local api = require("spec.support.api")
local files = require("spec.support.files")
local json = require("spec.support.json")
local socket = require("socket")
local url = require("socket.url")

local settings = json.decode(arg[1])
local client = api.client(unpack(settings.api))

local function running_pods(namespace, selector)
  local path = ("/api/v1%s/pods?labelSelector=%s"):format(namespace, url.escape(selector))
  local pods = {}
  for _, pod in ipairs(client:items(path)) do
    table.insert(pods, pod.status.phase == "Running" and not pod.metadata.deletionTimestamp and pod or nil)
  end
  return pods
end

local function pod_usage(pods, totals)
  local counts, items = {}, {}
  for _, pod in ipairs(pods) do
    counts[pod.metadata.labels.app] = (counts[pod.metadata.labels.app] or 0) + 1
  end
  for _, pod in ipairs(pods) do
    local metadata, app = pod.metadata, pod.metadata.labels.app
    table.insert(items, totals[app] and {
      metadata = { name = metadata.name, namespace = metadata.namespace, labels = metadata.labels },
      timestamp = api.timestamp(),
      window = "15s",
      containers = { { name = "app", usage = { cpu = ("%.0fn"):format(1e6 * totals[app] / counts[app]) } } },
    })
  end
  return items
end

local function custom_value(group_version, name, object, value)
  local item = { describedObject = object, timestamp = api.timestamp(), value = value }
  if group_version:find("v1beta1$") then
    item.metricName = name
  else
    item.metric = { name = name }
  end
  return item
end

local function list(kind, group_version, items)
  return 200, { kind = kind, apiVersion = group_version, metadata = {}, items = items[1] and items or json.empty_array }
end

aggregated_server(settings, function(group_version, path, selector)
  local values = json.decode(files.read(settings.folder .. "/values"))
  local namespace, name = path:match("^/namespaces/[^/]+") or "", path:match("[^/]+$")
  local value, items = values[name], {}
  if group_version:find("^metrics") then
    return list("PodMetricsList", group_version, pod_usage(running_pods(namespace, selector), values.cpu or {}))
  elseif type(value) == "table" or not value then
    socket.sleep(value and value.delay or 0)
    return value and value.status or 404
  elseif group_version:find("^external") then
    items[1] = { metricName = name, metricLabels = {}, timestamp = api.timestamp(), value = value }
    return list("ExternalMetricValueList", group_version, items)
  elseif path:find("/pods/*/", 1, true) then
    for index, pod in ipairs(running_pods(namespace, selector)) do
      local object = { kind = "Pod", namespace = pod.metadata.namespace, name = pod.metadata.name }
      items[index] = custom_value(group_version, name, object, value)
    end
  else
    items[1] = custom_value(group_version, name, { name = path:match("([^/]+)/[^/]+$") }, value)
  end
  return list("MetricValueList", group_version, items)
end)
