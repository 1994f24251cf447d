-- What must hold in a run, judged only by what the API server, the cloud and /health-check show.
local Cloud = require("spec.faults.cloud")
local json = require("spec.support.json")
local tablex = require("pl.tablex")
local workload = require("spec.faults.workload")

local SOFT_TAINT, OUR_CORDON = "DeletionCandidateOfClusterAutoscaler", "autoscaler.lua/cordoned"
-- Seconds by which a decision may trail the cluster: with sound watches, and with one that has gone silent.
local USUAL_LAG, SILENT_LAG = 20, 130
-- Seconds in which a daemon with sound watches must have reacted to an annotation or to a failed list.
local REACTION = 3
-- How often one leader may evict the pod that tolerates every taint from one node. A node that is not ready is drained
-- even though that pod could return to it.
local MOST_REPEATS = 2

local invariants = {}
local Invariants = {}
Invariants.__index = Invariants

-- The mark of a swap that was undone stays for a day, to put the next try off.
local function being_replaced(node)
  local mark = workload.mark_of(node)
  return mark and not mark.undone
end

local function is_guarded(group)
  return group.name == "guarded"
end

function Invariants:fail(invariant, format, ...)
  self.world:note("BROKEN %s: " .. format, invariant, ...)
  table.insert(self.broken, { invariant = invariant, detail = format:format(...) })
end

function Invariants:count(what, amount)
  self.counts[what] = (self.counts[what] or 0) + (amount or 1)
end

-- Only the leader writes

function Invariants:check_writer(replica, what)
  if self.leader ~= replica then
    self:fail("leader", "%s sent %s while %s held the Lease", replica.name, what, (self.leader or {}).name or "nobody")
  end
end

function Invariants:follow_lease(replica, lease)
  local leader = (lease.spec.holderIdentity or "") ~= "" and replica or nil
  if leader ~= self.leader then
    self.world:note("%s %s the Lease", replica.name, leader and "takes" or "releases")
    self:count("terms of a leader", leader and 1 or 0)
    self.repeats = {}
  end
  self.leader = leader
end

-- No pod is lost

function Invariants:check_request(replica, request)
  local line = request.method .. " " .. request.path
  if request.method ~= "GET" and not request.path:find("/leases") then
    self:check_writer(replica, line)
  end
  if request.method == "DELETE" and request.path:find("/pods") then
    self:fail("limits", "%s goes round the disruption budgets", line)
  elseif request.path:find("/eviction$") then
    if (json.decode(request.body).deleteOptions or {}).gracePeriodSeconds == 0 then
      self:fail("grace", "%s forces the deletion", line)
    end
    self:check_view(replica, line)
  end
end

-- Only the daemon's watches list these kinds, so a 404 on one of them has reached its view.
local function is_followed_list(request)
  return request.method == "GET"
    and (request.path:find("/poddisruptionbudgets$") or request.path:find("/replicasets$")) ~= nil
end

-- `self.lists[replica]` has, by path, true for a list that has loaded, or the time of a 404 since then.
function Invariants:follow_list(replica, request, status)
  local lists = self.lists[replica]
  if not is_followed_list(request) then
    return
  elseif status == 200 then
    lists[request.path] = true
  elseif status == 404 and lists[request.path] == true then
    lists[request.path] = self.world:now()
  end
end

function Invariants:check_view(replica, what)
  for path, since in pairs(self.lists[replica]) do
    if since ~= true and self.world:now() > since + REACTION then
      self:fail("view", "%s sent %s while %s answered 404", replica.name, what, path)
    end
  end
end

function Invariants:may_lag(replica)
  return tablex.find_if(self.lags, function(lag)
    return lag.replica == replica and self.world:now() < lag.ends
  end)
end

function Invariants:check_eviction(replica, name)
  local pod = self.world.workload.pods[name]
  self.world:note("%s evicts %s", replica.name, name)
  self:count("evictions")
  self:check_replacement(pod and self.world.workload.nodes[pod.spec.nodeName or ""])
  local protected_at = self.world.workload.protected_at[name]
  if pod and workload.must_stay(pod) then
    self:fail("protection", "%s must stay, and was evicted", name)
  elseif protected_at and self.world:now() > protected_at + REACTION and not self:may_lag(replica) then
    self:fail("protection", "%s was annotated during the drain, and was evicted", name)
  elseif pod and pod.metadata.labels.app == "tolerant" and pod.spec.nodeName then
    local node = pod.spec.nodeName
    self.repeats[node] = (self.repeats[node] or 0) + 1
    if self.repeats[node] > MOST_REPEATS then
      self:fail("repeats", "the pod that tolerates every taint was evicted from %s %d times", node, self.repeats[node])
    end
  end
end

function Invariants:check_deletion(replica, group, machine)
  local world, who = self.world, replica and replica.name or "the cloud, by its own choice,"
  world:note("%s deletes machine %d of %s", who, machine.number, group.name)
  self:count("machines deleted")
  if is_guarded(group) then
    self:fail("policy", "%s deleted a machine of %s, which a policy keeps", who, group.name)
  end
  if not machine.node then
    return
  end
  local pod = world.plane:items(world.workload.pods_path .. "?fieldSelector=spec.nodeName%3D" .. machine.node)[1]
  local node = world.plane:get("/api/v1/nodes/" .. machine.node)
  self:count("machines swapped", being_replaced(node) and 1 or 0)
  self:count("machines rotated", workload.rotation_of(node) and 1 or 0)
  if pod and not (pod.metadata.deletionTimestamp and world.workload.dead_nodes[machine.node]) then
    self:fail("pods", "%s deleted %s with pod %s on it", who, machine.node, pod.metadata.name)
  elseif machine.ready and not workload.has_taint(node, workload.DELETION_TAINT) then
    self:fail("pods", "%s deleted %s, which was open to new pods", who, machine.node)
  end
end

-- A rotation buys first, and keeps to its node budget

-- For a node whose pod is being evicted.
function Invariants:check_replacement(node)
  local mark = workload.rotation_of(node)
  if not (mark and mark.add) then
    return
  end
  for name, other in pairs(self.world.workload.nodes) do
    local is_new = name:find(mark.add[1].nodeGroup, 1, true) and other.metadata.creationTimestamp >= mark.newNodes.since
    if is_new and other.status.conditions[1].status == "True" then
      return
    end
  end
  self:fail("order", "%s is drained before a new node is ready", node.metadata.name)
end

-- A tenth of these groups is less than a node, so they may rotate one at a time.
function Invariants:check_node_budget(replica, written)
  local nodes = tablex.union(self.world.workload.nodes, { [written.metadata.name] = written })
  for name, group in pairs(self.world.cloud.groups) do
    local marked = tablex.filter(group.machines, function(machine)
      return not machine.gone_at and workload.rotation_of(nodes[machine.node or ""])
    end)
    if #marked > 1 and not self:may_lag(replica) then
      self:fail("budget", "%d nodes of %s are being rotated at once", #marked, name)
    end
  end
end

-- No limit is passed, and nothing is bought twice

function Invariants:most_nodes()
  local setup = self.world.setup
  return math.min(setup.max_nodes or math.huge, math.floor((setup.max_cores or math.huge) / Cloud.CORES))
end

function Invariants:total_target()
  local total = 0
  for _, group in pairs(self.world.cloud.groups) do
    total = total + group.target
  end
  return total
end

-- No packing takes more new nodes than this for the pods that have no node, or whose node is being removed.
function Invariants:nodes_needed()
  local view, big, small = self.world.workload, 0, 0
  for _, pod in pairs(view.pods) do
    local app, node = pod.metadata.labels.app, view.nodes[pod.spec.nodeName or ""]
    if app ~= "giant" and (not node or workload.has_taint(node, workload.DELETION_TAINT) or being_replaced(node)) then
      big = big + (app == "big" and 1 or 0)
      small = small + (app == "big" and 0 or workload.size_of(pod))
    end
  end
  -- A rotation replaces even an empty node, in a group at its minimum size.
  for _, node in pairs(view.nodes) do
    big = big + (workload.rotation_of(node) and not view:pods_on(node.metadata.name)[1] and 1 or 0)
  end
  return big + math.ceil(small / (Cloud.CORES * 1000 - workload.SIZES.web))
end

-- Leaves out those that the daemon may rightly have given up on.
function Invariants:nodes_on_their_way()
  local coming = 0
  for _, group in pairs(self.world.cloud.groups) do
    coming = coming + (group.unreliable and 0 or group.target - self.world.cloud:count_machines(group))
    for _, machine in ipairs(group.machines) do
      coming = coming + (not (machine.ready or machine.gone_at or machine.slow or group.unreliable) and 1 or 0)
    end
  end
  return coming
end

-- Says that the replica may not have heard of changes from now on, for `seconds`, and may not know it.
function Invariants:excuse_lag(replica, seconds)
  local now = self.world:now()
  table.insert(self.lags, { replica = replica, since = now, ends = now + (seconds or 0) + SILENT_LAG })
end

function Invariants:most_needed_lately(replica)
  local now, most = self.world:now(), self:nodes_needed()
  local since = now
  for _, lag in ipairs(self.lags) do
    since = lag.replica == replica and now < lag.ends and math.min(since, lag.since) or since
  end
  for _, need in ipairs(self.needs) do
    most = need.at >= since - USUAL_LAG and math.max(most, need.nodes) or most
  end
  return most
end

function Invariants:check_resize(replica, group, before)
  local bounds = group.bounds
  self.world:note("%s resizes %s from %d to %d", replica.name, group.name, before, group.target)
  if group.target < before then
    return group.target < bounds.min and self:fail("limits", "%s fell below its minimum of %d", group.name, bounds.min)
  end
  self:count("machines bought", group.target - before)
  local coming, needed = self:nodes_on_their_way(), self:most_needed_lately(replica)
  -- Raising a target to the machines that there are buys nothing.
  if group.target <= self.world.cloud:count_machines(group) then
    return
  elseif is_guarded(group) then
    self:fail("policy", "%s grew, though a policy declines it", group.name)
  elseif group.target > bounds.max then
    self:fail("limits", "%s passed its maximum of %d", group.name, bounds.max)
  elseif self:total_target() > self:most_nodes() then
    self:fail("limits", "the cluster has %d nodes, and may have %d", self:total_target(), self:most_nodes())
  elseif coming > needed then
    self:fail("purchases", "%d nodes are on their way for pods that need %d at most", coming, needed)
  end
end

-- The health check tells the truth

-- For a replica that has heard nothing from the API server for long enough to know it.
function Invariants:expect_unhealthy(replica)
  if replica.state == "running" and replica.daemon:running() and replica.started_at < self.world:now() - 40 then
    -- One that is just exiting gives no answer, which is no lie.
    local answered, status, body = pcall(replica.daemon.health, replica.daemon)
    self:count("health checks on a stale view", answered and 1 or 0)
    if answered and status ~= 500 then
      self:fail("health", "%s is cut off, and /health-check says %d %s", replica.name, status, body)
    end
  end
end

-- At rest

-- Such a node is unneeded, and keeps its soft taint until the pod ends.
local function awaits_completion(name, pods)
  return tablex.find_if(tablex.values(pods), function(pod)
    local value = (pod.metadata.annotations or {})["cluster-autoscaler.kubernetes.io/safe-to-evict"]
    return pod.spec.nodeName == name and value == "on-completion"
  end)
end

local function find_mark(nodes, pods)
  for name, node in pairs(nodes) do
    local softly_tainted = workload.has_taint(node, SOFT_TAINT) and not awaits_completion(name, pods)
    if workload.has_taint(node, workload.DELETION_TAINT) or softly_tainted then
      return name .. " is still tainted"
    elseif node.spec.unschedulable or (node.metadata.annotations or {})[OUR_CORDON] then
      return name .. " is still cordoned"
    elseif being_replaced(node) then
      return name .. " is still marked for a swap"
    end
  end
end

function Invariants:find_stranded_pod()
  local may_grow = false
  for _, group in pairs(self.world.cloud.groups) do
    may_grow = may_grow
      or not is_guarded(group) and group.target < group.bounds.max and self:total_target() < self:most_nodes()
  end
  for name, pod in pairs(self.world.workload.pods) do
    local excused = not pod.spec.nodeName and (pod.metadata.labels.app == "giant" or not may_grow)
    if not excused and (pod.status.phase ~= "Running" or pod.metadata.deletionTimestamp) then
      return name .. " is not running"
    end
  end
  return not self.world.workload:control_plane_idle() and "the control plane is still at work" or nil
end

function Invariants:find_spare_machine()
  local busy = {}
  for _, pod in pairs(self.world.workload.pods) do
    busy[pod.spec.nodeName or ""] = true
  end
  for name, group in pairs(self.world.cloud.groups) do
    if #group.machines ~= group.target then
      return name .. " is not at its target"
    end
    for _, machine in ipairs(group.machines) do
      local holds_stop = (workload.mark_of(self.world.workload.nodes[machine.node or ""]) or {}).stopped
      local removable = group.target > group.bounds.min and not is_guarded(group) and not holds_stop
      if removable and not (machine.node and busy[machine.node]) then
        return ("machine %d of %s runs nothing"):format(machine.number, name)
      end
    end
  end
end

-- Whether the group's rotation has stopped, waits after many failures, or has no room for a new node.
function Invariants:may_stay_drifted(group)
  return is_guarded(group)
    or group.target >= group.bounds.max
    or self:total_target() >= self:most_nodes()
    or tablex.find_if(group.machines, function(machine)
      local mark = workload.mark_of(self.world.workload.nodes[machine.node or ""])
      return mark and (mark.stopped or (mark.failures or 0) > 3)
    end)
end

function Invariants:find_drifted_machine()
  local function keeps_node(pod)
    return workload.must_stay(pod) or pod.metadata.labels.app == "tolerant"
  end
  for _, group in pairs(self.world.cloud.groups) do
    for _, machine in ipairs(group.machines) do
      local drifted = machine.image ~= group.image and machine.node and not self:may_stay_drifted(group)
      if drifted and not tablex.find_if(self.world.workload:pods_on(machine.node), keeps_node) then
        return machine.node .. " is still of an old image"
      end
    end
  end
end

function Invariants:find_ill_replica()
  for _, replica in ipairs(self.world.replicas) do
    local answered, status, body = pcall(replica.daemon.health, replica.state == "running" and replica.daemon)
    if not answered or status ~= 200 or body ~= "OK" then
      return ("the /health-check of %s says %s %s"):format(replica.name, status, body)
    end
  end
  return not self.leader and "nobody leads" or nil
end

-- Nil, or { invariant, detail } for the first thing that has yet to come true.
function Invariants:unmet_at_rest()
  local function unmet(invariant, detail)
    return detail and { invariant = invariant, detail = detail }
  end
  return unmet("marks", find_mark(self.world.workload.nodes, self.world.workload.pods))
    or unmet("progress", self:find_stranded_pod() or self:find_spare_machine())
    or unmet("drift", self:find_drifted_machine())
    or unmet("health", self:find_ill_replica())
end

function Invariants:check_exit(replica, status, expected)
  self.world:note("%s exits with %d", replica.name, status)
  local log = replica.daemon:log()
  local gave_up_at_start = status == 1 and log:find("cannot read the cluster at ", replica.log_read, true)
  replica.log_read = #log + 1
  if not gave_up_at_start and not (expected and (status == 0 or status == 128 + 9 or status == 128 + 15)) then
    self:fail("survival", "%s ended with status %d", replica.name, status)
  end
end

-- The result has `broken`, a list of { invariant, detail }, and `counts` of what it has seen.
function invariants.watch(world)
  local self = setmetatable({ world = world, broken = {}, counts = {}, needs = {}, lags = {} }, Invariants)
  self.lists, self.repeats = {}, {}
  local function pass_to(method)
    return function(...)
      method(self, ...)
    end
  end
  tablex.foreach({
    requested = pass_to(self.check_request),
    refused = pass_to(self.follow_list),
    deleting = pass_to(self.check_deletion),
    resized = pass_to(self.check_resize),
    exited = pass_to(self.check_exit),
    cloud_write_sent = function(replica, call)
      self:check_writer(replica, call.name)
    end,
    answered = function(replica, request, object)
      local evicted = not request.query.dryRun and request.path:match("/pods/([^/]+)/eviction$")
      self:follow_list(replica, request, 200)
      if evicted then
        self:check_eviction(replica, evicted)
      elseif request.method ~= "GET" and request.path:find("/leases") then
        self:follow_lease(replica, object)
      elseif request.method ~= "GET" and object.kind == "Node" then
        local tainted = workload.has_taint(object, workload.DELETION_TAINT)
        local mark = tainted and "the hard taint" or workload.has_taint(object, SOFT_TAINT) and "the soft taint"
        if workload.rotation_of(object) and not workload.rotation_of(world.workload.nodes[object.metadata.name]) then
          self:check_node_budget(replica, object)
        end
        local swap = being_replaced(object) and ", marked for a swap" or ""
        world:note("%s leaves %s with %s%s", replica.name, object.metadata.name, mark or "no taint", swap)
      end
    end,
    started = function(replica)
      replica.started_at, self.lists[replica] = world:now(), {}
      self.leader = self.leader ~= replica and self.leader or nil
    end,
    tick = function()
      table.insert(self.needs, { at = world:now(), nodes = self:nodes_needed() })
      if world.cloud.violations[1] then
        self:fail("survival", "the cloud's API forbids %s", table.remove(world.cloud.violations))
      end
    end,
  }, function(listener, event)
    world:on(event, listener)
  end)
  return self
end

return invariants
