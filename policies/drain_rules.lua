-- Keeps a node that runs a pod which an eviction would harm: one that nothing would recreate, a system pod, or one
-- with data on the node. Disruption budgets and `safe-to-evict: "false"` are not here: no policy can lift those.
local policy = {}

local SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
local SAFE_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

-- The controllers that are known to replace an evicted pod, and whether --min-replica-count applies to them.
local COUNTS_REPLICAS =
  { ReplicaSet = true, ReplicationController = true, Deployment = true, StatefulSet = false, Job = false }

--- A rule gives the reason and the words for a pod that must stay.
---@alias drain_rules.Rule fun(pod: autoscaler.Pod, ctx: autoscaler.Context): string?, string?

---@type drain_rules.Rule
local function controller_is_sound(pod, ctx)
  local owner = pod.owner
  if not owner or not ctx.flags.skip_nodes_with_custom_controller_pods then
    return nil
  elseif owner.presence == "gone" then
    return "ControllerNotFound", ("belongs to %s %s, which no longer exists"):format(owner.kind, owner.name)
  elseif owner.presence == "unreadable" then
    return "UnexpectedError", ("belongs to a %s, and those cannot be read"):format(owner.kind)
  elseif COUNTS_REPLICAS[owner.kind] and owner.replicas and owner.replicas < ctx.flags.min_replica_count then
    return "MinReplicasReached", ("is one of only %d replicas, below --min-replica-count"):format(owner.replicas)
  end
end

---@type drain_rules.Rule
local function is_replicated(pod, ctx)
  if not pod.owner then
    return "NotReplicated", "has no controller to recreate it"
  elseif COUNTS_REPLICAS[pod.owner.kind] == nil and ctx.flags.skip_nodes_with_custom_controller_pods then
    return "NotReplicated", ("belongs to a %s (--skip-nodes-with-custom-controller-pods)"):format(pod.owner.kind)
  end
end

---@type drain_rules.Rule
local function is_no_young_system_pod(pod, ctx)
  if pod.namespace ~= "kube-system" or #pod.budgets > 0 or not ctx.flags.skip_nodes_with_system_pods then
    return nil
  end
  if not pod.created or ctx.now - pod.created <= ctx.flags.blocking_system_pod_distruption_timeout then
    return "UnmovableKubeSystemPod", "is a system pod with no disruption budget (--skip-nodes-with-system-pods)"
  end
end

---@type drain_rules.Rule
local function has_no_local_data(pod, ctx)
  for _, volume in ipairs(pod.local_volumes) do
    local listed = ("," .. (pod.annotations[SAFE_VOLUMES] or "") .. ","):find("," .. volume .. ",", 1, true)
    if not listed and ctx.flags.skip_nodes_with_local_storage then
      return "LocalStorageRequested", ("keeps volume %s on the node (--skip-nodes-with-local-storage)"):format(volume)
    end
  end
end

local RULES = { is_replicated, is_no_young_system_pod, has_no_local_data }

---@type drain_rules.Rule
local function judge(pod, ctx)
  if pod.mirror or pod.expendable then
    return nil
  end
  local reason, words = controller_is_sound(pod, ctx)
  if reason or pod.daemonset or pod.annotations[SAFE_TO_EVICT] == "true" then
    return reason, words
  end
  for index = 1, #RULES do
    reason, words = RULES[index](pod, ctx)
    if reason then
      return reason, words
    end
  end
end

---@param node autoscaler.Node
---@param ctx autoscaler.Context
---@return boolean? removable
---@return string? detail
---@return string? reason
function policy.can_remove(node, ctx)
  for _, pod in ipairs(node.pods) do
    local reason, words = judge(pod, ctx)
    if reason then
      return false, ("%s/%s %s"):format(pod.namespace, pod.name, words), reason
    end
  end
end

return policy
