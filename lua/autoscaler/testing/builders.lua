-- Views as the host would make them, from the few fields that a test cares about.
local autoscaler = require("autoscaler")
local check = require("autoscaler.check")

local builders = {}

local GPU = "nvidia.com/gpu"
local DEFAULT_NODE = { cpu = 4, memory = 16 * 2 ^ 30, pods = 110 }

--- Copies `fields` into `view`. A field that the view does not have is an error, and false removes an optional field.
---@param kind string
---@param view table
---@param fields table
---@param optional string # the names of the fields that may be nil, and of the shorthands
---@return any view
local function fill(kind, view, fields, optional)
  for key, value in pairs(fields) do
    local is_optional = (" " .. optional .. " "):find(" " .. tostring(key) .. " ", 1, true)
    if view[key] == nil and not is_optional then
      for name in optional:gmatch("%S+") do
        view[name] = true -- the view is dropped, and its keys become the names to suggest
      end
      check.fail(
        "testing.%s: there is no field %s%s",
        kind,
        tostring(key),
        require("autoscaler.schema").hint(key, view)
      )
    elseif is_optional and not value then
      view[key] = nil
    else
      view[key] = value
    end
  end
  return view
end

builders.fill = fill

--- Merges `given` over `defaults` as numbers, and moves the shorthands `cpu` and `memory` from `view` into the result.
---@param view table
---@param given table?
---@param defaults table
---@return autoscaler.Resources
local function resources(view, given, defaults)
  local result = {}
  for _, source in ipairs({ defaults, given or {}, { cpu = view.cpu, memory = view.memory } }) do
    for name, amount in pairs(source) do
      result[name] = autoscaler.quantity(amount)
    end
  end
  view.cpu, view.memory = nil, nil
  return result
end

---@param view table
---@param defaults table
local function size_node(view, defaults)
  view.capacity = resources(view, view.capacity or view.allocatable, defaults)
  view.allocatable = resources(view, view.allocatable, view.capacity)
end

---@param items table[]
---@param field string
---@param times number?
---@return autoscaler.Resources
function builders.total(items, field, times)
  local sum = { cpu = 0, memory = 0, pods = 0 }
  for _, item in ipairs(items) do
    for name, amount in pairs(item[field]) do
      -- In thousandths, as the engine adds them: 0.1 + 0.2 must be 0.3.
      sum[name] = math.floor(((sum[name] or 0) + amount * (times or 1)) * 1000 + 0.5) / 1000
    end
  end
  return sum
end

---@param view table
---@param ... string
local function read_times(view, ...)
  for _, field in ipairs({ ... }) do
    view[field] = view[field] and autoscaler.timestamp(view[field])
  end
end

local counts = {}

---@param kind string
---@return string
local function next_name(kind)
  counts[kind] = (counts[kind] or 0) + 1
  return kind .. "-" .. counts[kind]
end

--- A replicated pod that asks for 100m and 128Mi.
---@param fields table? # any of autoscaler.Pod's; `cpu` and `memory` for its requests; `owner = false` for none
---@return autoscaler.Pod
function builders.pod(fields)
  local pod = fill("pod", {
    name = next_name("pod"),
    namespace = "default",
    labels = {},
    annotations = {},
    priority = 0,
    owner = {},
    local_volumes = {},
    resource_claims = {},
    budgets = {},
    daemonset = false,
    mirror = false,
    expendable = false,
    terminating = false,
  }, fields or {}, "owner workload group created started requests cpu memory")
  pod.requests = resources(pod, pod.requests, { cpu = 0.1, memory = 128 * 2 ^ 20, pods = 1 })
  read_times(pod, "created", "started")
  if pod.owner then
    local kind = pod.owner.kind or pod.daemonset and "DaemonSet" or "ReplicaSet"
    local version = kind == "Job" and "batch/v1" or kind == "ReplicationController" and "v1" or "apps/v1"
    local owner = { api_version = version, kind = kind, name = pod.name, presence = "present" }
    pod.owner, pod.daemonset = fill("pod's owner", owner, pod.owner, "replicas"), pod.daemonset or kind == "DaemonSet"
  end
  pod.group = pod.group and builders.to_group(pod.group)
  pod.workload = pod.workload or pod.namespace .. "/" .. (pod.owner and pod.owner.name or pod.name)
  return pod
end

--- An empty group of up to 10 nodes, each with 4 cores and 16Gi.
---@param fields table? # any of autoscaler.Group's; `cpu` and `memory` for a node's
---@return autoscaler.Group
function builders.group(fields)
  local group = fill("group", {
    name = "general",
    size = 0,
    min_size = 0,
    max_size = 10,
    spot = false,
    gpu = false,
    healthy = true,
    backed_off = false,
    utilization_threshold = 0.5,
    gpu_utilization_threshold = 0.5,
    labels = {},
    taints = {},
    devices = {},
  }, fields or {}, "price instance_type zone fleet capacity allocatable cpu memory")
  size_node(group, DEFAULT_NODE)
  group.gpu = group.gpu or (group.capacity[GPU] or 0) > 0
  return group
end

--- Makes a group from a built group, a name or a group's fields.
---@param value table|string|nil
---@return autoscaler.Group
function builders.to_group(value)
  if type(value) == "table" and value.taints and value.allocatable and value.healthy ~= nil then
    return value
  end
  return builders.group(type(value) == "string" and { name = value } or value --[[@as table?]])
end

--- The pods of one workload that need a node: one pod, unless `pods` is given.
---@param fields table? # any of autoscaler.Demand's
---@return autoscaler.Demand
function builders.demand(fields)
  local demand = fill("demand", { pods = { builders.pod() } }, fields or {}, "workload namespace")
  local first = demand.pods[1]
  if not first then
    check.fail("testing.demand: a demand has at least one pod")
  end
  demand.workload, demand.namespace = demand.workload or first.workload, demand.namespace or first.namespace
  return demand
end

--- A ready node like the others of its group, whose utilization follows from its pods.
---@param fields table? # any of autoscaler.Node's; `cpu` and `memory`; `group` may be a name, fields, or false
---@return autoscaler.Node
function builders.node(fields)
  local defaults = { name = next_name("node"), ready = true, group = {}, annotations = {}, pods = {} }
  local node = fill(
    "node",
    defaults,
    fields or {},
    "group drifted due conditions created unneeded_since utilization labels taints devices capacity allocatable"
      .. " cpu memory"
  )
  node.group = node.group and builders.to_group(node.group)
  local like = node.group or { labels = {}, taints = {}, devices = {}, capacity = DEFAULT_NODE }
  if not (node.capacity or node.allocatable or node.cpu or node.memory) then
    node.capacity, node.allocatable = like.capacity, like.allocatable
  end
  size_node(node, like.capacity)
  read_times(node, "created", "unneeded_since")
  for _, pod in ipairs(node.pods) do
    pod.group = node.group
  end

  local labels, requested, room = {}, builders.total(node.pods, "requests"), assert(node.allocatable)
  for _, source in ipairs({ like.labels, node.labels or {} }) do
    for key, value in pairs(source) do
      labels[key] = value
    end
  end
  node.labels, node.taints = labels, node.taints or like.taints
  node.devices = node.devices or like.devices
  node.conditions = node.conditions or {}
  node.conditions.Ready = node.conditions.Ready or { status = node.ready and "True" or "False" }
  for _, condition in pairs(node.conditions) do
    read_times(condition, "since")
  end
  node.utilization = fill("node's utilization", {
    cpu = requested.cpu / room.cpu,
    memory = requested.memory / room.memory,
    gpu = room[GPU] and room[GPU] > 0 and (requested[GPU] or 0) / room[GPU] or nil,
  }, node.utilization or {}, "gpu")
  return node
end

--- One new node for one pod. The totals follow from the group and the pods.
---@param fields table? # any of autoscaler.Option's; `group` may be a name or fields
---@return autoscaler.Option
function builders.option(fields)
  local defaults = { group = {}, node_count = 1, group_count = 1, split = false, pods = { builders.pod() } }
  local option = fill("option", defaults, fields or {}, "requested capacity allocatable price limit")
  option.group = builders.to_group(option.group)
  option.price = option.price or option.group.price and option.node_count * option.group.price
  option.requested = resources({}, option.requested, builders.total(option.pods, "requests"))
  for _, field in ipairs({ "capacity", "allocatable" }) do
    option[field] = resources({}, option[field], builders.total({ option.group }, field, option.node_count))
  end
  return option
end

return builders
