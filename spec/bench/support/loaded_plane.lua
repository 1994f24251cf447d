-- A real control plane that holds a fleet. A workload's first pod goes through the API, and its siblings are written
-- straight to etcd as copies of it, which takes a small part of the time.
local api = require("spec.support.api")
local control_plane = require("spec.support.control_plane")
local fleet = require("spec.bench.support.fleet")
local http = require("spec.support.http")
local json = require("spec.support.json")
local mime = require("mime")
local wait_for = require("spec.support.wait_for")

local loaded_plane = {}
local Plane = {}

local base64 = mime.b64

local PUTS_PER_TRANSACTION = 100

function Plane:etcd(call, body)
  local connection = http.connect(tonumber(self.etcd_url:match("%d+$")))
  local reply = connection:request({ method = "POST", path = "/v3/kv/" .. call, body = body })
  connection:close()
  assert(reply.status == 200, reply.body)
  return reply.body
end

-- Removes the objects whose key starts with this, such as "pods/pending/".
function Plane:erase(prefix)
  local key = "/registry/" .. prefix
  self:etcd("deleterange", json.encode({ key = base64(key), range_end = base64(key .. "\127") }))
end

function Plane:ensure_namespace(name)
  if not self:find("/api/v1/namespaces/" .. name) then
    self:create({ apiVersion = "v1", kind = "Namespace", metadata = { name = name } })
  end
end

-- Returns the uid of the new controller.
function Plane:add_owner(workload)
  self:ensure_namespace(workload.namespace)
  local owner = fleet.owner(workload)
  owner.status = workload.kind == "ReplicaSet" and { replicas = #workload.nodes } or nil
  return self:create(owner).metadata.uid
end

-- etcd holds protobuf, in which a string can be replaced only by one of the same length.
local function swap(stored, old, new)
  local first, last = stored:find(old, 1, true)
  assert(first and #old == #new, old)
  return stored:sub(1, first - 1) .. new .. stored:sub(last + 1)
end

function Plane:add_workload(workload)
  local first, puts = self:create(fleet.pod(workload, 1, self:add_owner(workload))), {}
  local folder, uid = ("/registry/pods/%s/"):format(workload.namespace), first.metadata.uid
  local range = self:etcd("range", json.encode({ key = (base64(folder .. first.metadata.name)) }))
  local stored = mime.unb64(json.decode(range).kvs[1].value)
  for index = 2, #workload.nodes do
    local name, node = fleet.pod_name(workload, index), workload.nodes[index]
    local key, copy = folder .. name, swap(stored, first.metadata.name, name)
    copy = swap(copy, uid, ("%s%012x"):format(uid:sub(1, -13), index))
    copy = node and swap(copy, first.spec.nodeName, fleet.node_name(node)) or copy
    table.insert(puts, ('{"request_put":{"key":"%s","value":"%s"}}'):format(base64(key), (base64(copy))))
    if #puts == PUTS_PER_TRANSACTION or index == #workload.nodes then
      self:etcd("txn", '{"success":[' .. table.concat(puts, ",") .. "]}")
      puts = {}
    end
  end
end

-- Waits until the API server's cache has what etcd has: one write behind the rest shows up there.
function Plane:settle()
  local marker = fleet.pod(fleet.workload("marker", "default", 1, 1, { false }), 1, "none")
  local function cached()
    return self:get(api.collection_of(marker) .. "?resourceVersion=0").items[1]
  end
  self:create(marker)
  wait_for("the marker", cached, 600)
  self:delete(api.path_of(marker))
  wait_for("the marker to go", function()
    return not cached()
  end, 600)
end

-- Replaces what the namespaces that start with `tier` hold. Every seventh running workload gets a budget.
function Plane:replace_tier(tier, workloads)
  for _, resource in ipairs({ "pods/", "replicasets/", "poddisruptionbudgets/" }) do
    self:erase(resource .. tier)
  end
  for number, workload in ipairs(workloads) do
    if workload.namespace:sub(1, #tier) == tier then
      self:add_workload(workload)
      if workload.nodes[1] and workload.kind == "ReplicaSet" and number % 7 == 0 then
        self:create(fleet.budget(workload))
      end
    end
  end
  self:settle()
end

-- Takes away what a run has left: new nodes, taints, events and its status.
function Plane:restore()
  for _, node in ipairs(self:items("/api/v1/nodes?resourceVersion=0")) do
    if not node.metadata.name:find("^node%-") then
      self:delete(api.path_of(node))
    elseif node.spec.taints then
      self:patch(api.path_of(node), { spec = { taints = json.null } })
    end
  end
  self:erase("events/")
  self:erase("configmaps/kube-system/cluster-autoscaler-status")
end

local function configure_kwok(plane)
  local templates = {}
  for index, group in ipairs(plane.groups) do
    templates[index] = fleet.node(group, "template-" .. group.name, false)
  end
  local contents = {
    templates = { apiVersion = "v1", kind = "List", items = templates },
    config = {
      apiVersion = "v1alpha1",
      readNodesFrom = "configmap",
      nodegroups = { fromNodeLabelKey = fleet.GROUP },
      nodes = { skipTaint = true },
      configmap = { name = "kwok-provider-templates" },
    },
  }
  for key, value in pairs(contents) do
    local metadata = { name = "kwok-provider-" .. key, namespace = "kube-system" }
    plane:create({ apiVersion = "v1", kind = "ConfigMap", metadata = metadata, data = { [key] = json.encode(value) } })
  end
end

-- Full nodes, and nothing pending. New nodes never turn ready, as if they were still starting.
function loaded_plane.start(nodes, groups)
  local plane = control_plane.start({ thrifty = true })
  for name, method in pairs(Plane) do
    plane[name] = method
  end
  plane.groups = fleet.groups(groups)
  configure_kwok(plane)
  for _, node in ipairs(fleet.running_nodes(nodes, plane.groups)) do
    plane:create(node)
  end
  plane:replace_tier("", fleet.running_workloads(nodes))
  return plane
end

return loaded_plane
