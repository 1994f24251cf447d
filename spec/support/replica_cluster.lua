-- A kwok cluster with the PodAutoscaler resource and the metrics APIs, for specs of replicas.
local api = require("spec.support.api")
local autoscalers = require("spec.support.autoscalers")
local kwok = require("spec.support.kwok")
local metrics_api = require("spec.support.metrics_api")
local wait_for = require("spec.support.wait_for")

local replica_cluster = {}
local Cluster = {}

-- kube-controller-manager takes these too.
replica_cluster.TIMING = {
  "--horizontal-pod-autoscaler-sync-period=400ms",
  "--horizontal-pod-autoscaler-downscale-stabilization=1s",
  "--horizontal-pod-autoscaler-cpu-initialization-period=0s",
}

function replica_cluster.start()
  local cluster = kwok.start()
  for name, method in pairs(Cluster) do
    cluster[name] = method
  end
  cluster:kubectl({ "create", "-f", "deploy/crds" })
  cluster.metrics = metrics_api.start(cluster)
  wait_for("the resource to be served", function()
    return cluster:find("/apis/autoscaler.lua/v1/podautoscalers")
  end)
  return cluster
end

-- Clears away the last test. Without `groups`, there is one node with room for everything.
function Cluster:begin(values, groups)
  if self.namespace then
    self:delete(("/apis/autoscaler.lua/v1/namespaces/%s/podautoscalers"):format(self.namespace))
    self:delete(("/apis/autoscaling/v2/namespaces/%s/horizontalpodautoscalers"):format(self.namespace))
  end
  local big = { name = "big", cpu = 100, memory = "100Gi" }
  self:reset(groups or { big })
  if not groups then
    self:create(kwok.node(big, "big"))
  end
  self.metrics:set(values)
end

-- Starts the daemon with quick syncs, and no cloud unless the flags name one.
function Cluster:run_replicas(flags)
  local all = { "--cloud-provider=none", unpack(replica_cluster.TIMING) }
  for _, flag in ipairs(flags or {}) do
    table.insert(all, flag)
  end
  self.running = self:run(all)
  return self.running
end

-- Creates the autoscaler and, given `replicas`, its Deployment. Returns its path.
function Cluster:autoscale(object, replicas, pod)
  if replicas then
    self:deploy(object.spec.scaleTargetRef.name, replicas, pod)
  end
  object.metadata.namespace = self.namespace
  return api.path_of(self:create(object))
end

function Cluster:replicas(name)
  return self:get(("/apis/apps/v1/namespaces/%s/deployments/%s"):format(self.namespace, name)).spec.replicas
end

function Cluster:wait_for_replicas(name, count)
  self.running:wait_until(("%s to have %d replicas"):format(name, count), function()
    local replicas = self:replicas(name)
    return replicas == count, replicas
  end)
end

-- `state` is as in "True ValidMetricFound". Returns the message and the whole status.
function Cluster:wait_for_condition(path, kind, state)
  return unpack(self.running:wait_until(("%s to be %s"):format(kind, state), function()
    local status = self:get(path).status
    local found, message = autoscalers.condition(status, kind)
    return found == state and { message, status }, ("%s: %s"):format(found, message)
  end))
end

-- Returns after that many more syncs of some autoscaler, for showing that something does not happen.
function Cluster:let_sync(syncs)
  local goal = (self.running:metric("autoscaler_replica_decisions_total") or 0) + syncs
  self.running:wait_until("more syncs", function()
    return (self.running:metric("autoscaler_replica_decisions_total") or 0) >= goal
  end)
end

return replica_cluster
