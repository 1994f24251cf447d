local api = require("spec.support.api")
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local json = require("spec.support.json")
local kwok = require("spec.support.kwok")
local process = require("spec.support.process")
local relay = require("spec.support.relay")
local scope = require("spec.support.scope")
local wait_for = require("spec.support.wait_for")

local POOL = { name = "pool", cpu = 4, memory = "8Gi" }
local HARD_TAINT, SOFT_TAINT = "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"
local UNATTENDED = { ["spec/kubelet"] = "ignore" }

describe("removing a node", function()
  local cluster

  setup(function()
    cluster = kwok.start("endpointslice,garbagecollector")
  end)

  -- The node "going", with whatever `fill` starts on it; then "staying", which has room and may not be removed.
  local function two_nodes(fill)
    cluster:reset({ POOL })
    cluster:create(kwok.node(POOL, "going"))
    fill()
    local staying = kwok.node(POOL, "staying")
    staying.metadata.annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true"
    cluster:create(staying)
  end

  local function one_web_pod()
    cluster:deploy("web", 1)
    cluster:wait_running("web", 1)
  end

  local function nothing() end

  local function wait_for_taint(running, key, present)
    return running:wait_until(("%s to be %s"):format(key, present and "on" or "off"), function()
      local node = assert(cluster:node("going"), "the node was removed")
      return (kwok.taint_of(node, key) ~= nil) == present and node
    end)
  end

  local function annotate(path, annotations)
    cluster:patch(path, { metadata = { annotations = annotations } })
  end

  local function record_of(name)
    return json.decode(cluster:node(name).metadata.annotations["autoscaler.lua/scale-down"] or "{}")
  end

  -- The stand-in for kubelets then leaves the pod terminating for as long as the spec likes.
  local function make_slow_to_stop(app)
    annotate(api.path_of(cluster:wait_running(app, 1)[1]), UNATTENDED)
  end

  local function wait_for_eviction(running, app)
    return running:wait_until("the eviction of " .. app, function()
      for _, pod in ipairs(cluster:pods(app)) do
        if pod.metadata.deletionTimestamp then
          return pod
        end
      end
    end)
  end

  it("puts a soft taint on an unneeded node, and takes it off when the node is needed again", function()
    two_nodes(nothing)
    local running = cluster:run({ "--scale-down-unneeded-time=1h" })
    assert.equal("PreferNoSchedule", kwok.taint_of(wait_for_taint(running, SOFT_TAINT, true), SOFT_TAINT).effect)
    assert.equal(1, running:metric("cluster_autoscaler_unneeded_nodes_count"))
    cluster:bare_pod("visitor", { spec = { nodeName = "going" } })
    wait_for_taint(running, SOFT_TAINT, false)
  end)

  it("gives up on a refused eviction, and lifts only a cordon of its own", function()
    for _, cordoned_by_a_person in ipairs({ false, true }) do
      two_nodes(one_web_pod)
      cluster:patch("/api/v1/nodes/going", { spec = { unschedulable = cordoned_by_a_person } })
      local proxy = relay.start(cluster)
      local refusal =
        { kind = "Status", details = { causes = { { message = "The disruption budget web needs 1 healthy pod" } } } }
      proxy:set_rules({ { match = "^POST .*/eviction", status = 429, body = json.encode(refusal) } })
      local running = cluster:run({ "--kubeconfig", proxy.kubeconfig, "--max-pod-eviction-time=1s" })

      assert.is_true(wait_for_taint(running, HARD_TAINT, true).spec.unschedulable)
      local event = cluster:wait_for_event(running, "ScaleDownFailed", "node going failed: .*The disruption budget web")
      assert.same({ "Node", "Warning" }, { event.involvedObject.kind, event.type })
      assert.equal(cordoned_by_a_person, wait_for_taint(running, HARD_TAINT, false).spec.unschedulable or false)
      kwok.wait_for_metric(running, "cluster_autoscaler_unremovable_nodes_count", { reason = "13" }, 1)
      assert.equal(1, running:metric("cluster_autoscaler_evicted_pods_total", { eviction_result = "failed" }))
      assert.same({}, cluster:events("ClusterAutoscalerCleanup"))
      running:stop()
    end
  end)

  it("blames its role for a forbidden eviction only if the authorizer refused it", function()
    for message, warnings in pairs({
      ['admission webhook "guard" denied the request'] = 0,
      ['User "autoscaler" cannot create resource "pods/eviction" in API group ""'] = 1,
    }) do
      two_nodes(one_web_pod)
      local proxy = relay.start(cluster)
      proxy:set_rules({ { match = "^POST .*/eviction", status = 403, body = json.encode({ message = message }) } })
      local running = cluster:run({ "--kubeconfig", proxy.kubeconfig, "--max-pod-eviction-time=200ms" })
      kwok.wait_for_metric(running, "cluster_autoscaler_evicted_pods_total", { eviction_result = "failed" }, 1)
      running:stop()
      assert.equal(warnings, #running:log_lines("lacks the rule"), message)
    end
  end)

  it("judges the node again after the taint, and spares it for a pod that arrived", function()
    two_nodes(nothing)
    local running = cluster:run({ "--node-delete-delay-after-taint=3s" })
    wait_for_taint(running, HARD_TAINT, true)
    cluster:bare_pod("latecomer", { spec = { nodeName = "going" } })
    cluster:wait_for_event(running, "ScaleDownFailed", "dropped: .*latecomer")
    wait_for_taint(running, HARD_TAINT, false)
    cluster:wait_running("latecomer", 1)
  end)

  -- Runs a command as someone on call would: with no flag but the kubeconfig and the daemon's address.
  local function command(running, ...)
    local flags = { "--kubeconfig=" .. cluster.kubeconfig, running and "--daemon=" .. running.url }
    local words = { ... }
    for _, flag in ipairs(flags) do
      table.insert(words, flag)
    end
    local result = autoscaler.run(words)
    assert.equal(0, result.status, result.stderr)
    assert.is_nil(running and result.stderr:match("warning.*"))
    return result.stdout
  end

  local function history_of(running, ...)
    local events, actions = json.decode(command(running, "history", "-o", "json", ...)).events, {}
    for _, event in ipairs(events) do
      table.insert(actions, event.action ~= "policy" and event.action or nil)
    end
    return table.concat(actions, " "), events
  end

  local function resume_afterwards()
    scope.defer(function()
      annotate("/api/v1/namespaces/kube-system", { ["autoscaler.lua/pause"] = '{"version":1,"pauses":[]}' })
    end)
  end

  it("still tells why a node went and a pod was evicted after it is killed", function()
    two_nodes(one_web_pod)
    cluster:create(json.decode(files.read("spec/formats/history-v1.json")))
    local pod = cluster.namespace .. "/" .. cluster:pods("web")[1].metadata.name
    local running = cluster:run({ "--logging-format=json" })
    cluster:wait_for_nodes(running, 1)
    local event = cluster:wait_for_event(running, "EvictingPod", "because node going is being removed")
    assert.same({ "Deployment", "web" }, { event.involvedObject.kind, event.involvedObject.name })
    assert.equal(
      cluster:get(("/apis/apps/v1/namespaces/%s/deployments/web"):format(cluster.namespace)).metadata.uid,
      event.involvedObject.uid
    )
    local line = json.decode(running:wait_for_log("evicted pod"))
    assert.same({ "going", pod, "pool" }, { line.node, line.pod, line.group })
    running:wait_until("the eviction to be stored", function()
      local stored = cluster:config_map("cluster-autoscaler-history-nodes-0").binaryData["actions.jsonl.gz"]
      return process.output({ "sh", "-c", "base64 -d | gzip -d" }, { stdin = stored }):find(pod, 1, true)
    end)
    running:signal("KILL")
    running:wait()

    running = cluster:run()
    local actions, events = history_of(running, "node", "going")
    assert.same({ "remove", "pool", { pod } }, { actions, events[1].nodeGroup, events[1].pods })
    assert.matches("its pods fit on other nodes", events[1].detail)
    assert.equal("policies@" .. running:ask("status").policyVersion, events[1].policy)
    assert.matches("remove +pool +going .*evicted " .. pod:gsub("%p", "%%%0"), command(running, "history", "pod", pod))
    assert.matches("node going is gone.*its pods fit on other nodes", command(running, "explain", "node", "going"))
    assert.is_true(json.decode(command(running, "explain", "pod", pod, "-o", "json")).gone)

    -- The stored sample has a purchase, a whole removal, and a removal that its daemon did not see to the end.
    actions, events = history_of(running, "group", "spot")
    assert.same({ "add remove remove", { "shop/web-0" } }, { actions, events[2].pods })
    assert.equal("least_waste.lua@3f9c2a71d0", events[1].policy)
    assert.matches("the end of its removal was not recorded", events[3].detail)
    assert.equal("remove", (history_of(running, "--since=10m")))
  end)

  it("releases a drain for a pause, which outlasts a restart, and goes on after resume", function()
    two_nodes(one_web_pod)
    resume_afterwards()
    make_slow_to_stop("web")
    local running = cluster:run()
    local pod = wait_for_eviction(running, "web")
    running:wait_for_log("evicted pod")
    command(running, "pause", "--only=scale-down", "--group=pool", "--for=1h", "--reason=incident 4711")
    assert.is_nil(wait_for_taint(running, HARD_TAINT, false).spec.unschedulable)
    cluster:delete(api.path_of(pod) .. "?gracePeriodSeconds=0")
    running:stop()

    running = cluster:run({ "--v=4" })
    running:wait_for_log("node going stays: Paused: scale%-down of group pool is paused until .*: incident 4711")
    assert.matches("Paused: +scale%-down of group pool", command(running, "status"))
    assert.matches("\n +pool +[%d ]+scale%-down is paused", command(running, "status"))
    assert.equal(1, running:metric("autoscaler_paused", { kind = "scale-down", group = "pool" }))
    running:wait_until("the status ConfigMap to show the pause", function()
      local config_map = cluster:config_map("cluster-autoscaler-status")
      return config_map and config_map.data.status:find("incident 4711")
    end)
    assert.matches("incident 4711", autoscaler.run({ "doctor", "--kubeconfig=" .. cluster.kubeconfig }).stdout)
    assert.matches("In force: scale%-down", command(nil, "resume", "--only=scale-up"))
    assert.matches("Nothing is paused", command(nil, "resume"))
    cluster:wait_for_nodes(running, 1)
    local actions = history_of(running)
    assert.equal("pause evict resume remove", actions)
    assert.matches("the node stayed after all: scale%-down of group pool", command(running, "history"))
  end)

  it("buys nothing while a pause does not parse, and buys once a pause has expired", function()
    cluster:reset({ POOL })
    resume_afterwards()
    annotate("/api/v1/namespaces/kube-system", { ["autoscaler.lua/pause"] = "true" })
    cluster:deploy("web", 1)
    local running = cluster:run()
    cluster:wait_for_event(running, "NotTriggerScaleUp", "everything is paused: the annotation .* does not parse")
    running:wait_for_log("warning.*Paused: everything")
    assert.equal(1, autoscaler.run({ "resume", "--group=pool", "--kubeconfig=" .. cluster.kubeconfig }).status)
    assert.same({}, cluster:nodes())
    command(nil, "pause", "--for=1s")
    cluster:wait_running("web", 1)
    assert.matches("a pause expired.*add +pool .*grew from 0 to 1 for ", command(running, "history"))
  end)

  it("spares it for a pod that arrives during the drain", function()
    two_nodes(one_web_pod)
    make_slow_to_stop("web")
    local running = cluster:run()
    wait_for_eviction(running, "web")
    cluster:bare_pod("latecomer", { spec = { nodeName = "going" } })
    cluster:wait_for_event(running, "ScaleDownFailed", "latecomer has arrived")
    wait_for_taint(running, HARD_TAINT, false)
  end)

  it("asks the API server for the node's pods, and does not trust its watch alone", function()
    two_nodes(nothing)
    local proxy = relay.start(cluster)
    local unseen = { metadata = { name = "unseen", namespace = "default", uid = "1" }, spec = { nodeName = "going" } }
    proxy:set_rules({
      {
        match = "^GET /api/v1/pods%?fieldSelector=spec.nodeName",
        status = 200,
        body = json.encode({ kind = "PodList", items = { unseen } }),
      },
    })
    local running = cluster:run({ "--kubeconfig", proxy.kubeconfig })
    cluster:wait_for_event(running, "ScaleDownFailed", "default/unseen has arrived")
    assert.same({}, proxy:requests("^DELETE"))
  end)

  it("removes nothing until every list has loaded whole", function()
    for _, fault in ipairs({
      { match = "^GET /api/v1/pods%?", truncate = 20, cut = true },
      { match = "^GET /apis/policy/v1/poddisruptionbudgets%?", status = 500, body = "{}" },
    }) do
      two_nodes(nothing)
      local proxy = relay.start(cluster)
      proxy:set_rules({ fault })
      local running = cluster:run({ "--kubeconfig", proxy.kubeconfig })
      running:wait_for_log("not current, so nothing is removed")
      kwok.let_run(running)
      assert.is_nil(kwok.taint_of(cluster:node("going"), HARD_TAINT))
      assert.equal(0, running:metric("autoscaler_view_current"))

      proxy:set_rules({})
      cluster:wait_for_nodes(running, 1)
      running:stop()
    end
  end)

  it("pauses a drain while its view is stale, and then finishes it", function()
    two_nodes(one_web_pod)
    make_slow_to_stop("web")
    local proxy = relay.start(cluster)
    local running = cluster:run({ "--kubeconfig", proxy.kubeconfig })
    local evicted = wait_for_eviction(running, "web")
    proxy:set_rules({ { match = "^GET /apis/policy/", status = 500, body = "{}" } })
    proxy:cut()
    running:wait_for_log("not current, so nothing is removed")
    cluster:delete(api.path_of(evicted))
    kwok.let_run(running)
    assert.truthy(kwok.taint_of(cluster:node("going"), HARD_TAINT))

    proxy:set_rules({})
    cluster:wait_for_nodes(running, 1)
    assert.same({}, cluster:events("ScaleDownFailed"))
  end)

  it("caps the grace period, evicts DaemonSet pods too, and waits for the pods to go", function()
    two_nodes(function()
      cluster:deploy("web", 1, { spec = { terminationGracePeriodSeconds = 300 } })
      cluster:workload(
        "DaemonSet",
        "agent",
        nil,
        { spec = { nodeSelector = { ["kubernetes.io/hostname"] = "going" } } }
      )
      make_slow_to_stop("web")
      make_slow_to_stop("agent")
    end)
    local running = cluster:run({ "--max-graceful-termination-sec=45" })
    local web = wait_for_eviction(running, "web")
    assert.equal(45, web.metadata.deletionGracePeriodSeconds)
    wait_for_eviction(running, "agent")
    kwok.let_run(running)
    assert.truthy(cluster:node("going"))
    assert.equal(1, running:metric("cluster_autoscaler_pending_node_deletions"))

    cluster:delete(api.path_of(web))
    cluster:wait_for_nodes(running, 1)
  end)

  it("lets a pod keep its own grace period under a limit of 0", function()
    for _, flag in ipairs({ "--max-graceful-termination-sec=0", "--drain-priority-config=0:0" }) do
      two_nodes(function()
        cluster:deploy("web", 1, { spec = { terminationGracePeriodSeconds = 300 } })
        make_slow_to_stop("web")
      end)
      local running = cluster:run({ flag })
      assert.equal(300, wait_for_eviction(running, "web").metadata.deletionGracePeriodSeconds)
      assert.truthy(cluster:node("going"))
      running:stop()
    end
  end)

  it("leaves a node alone for a pod that tolerates every taint", function()
    two_nodes(function()
      cluster:deploy("web", 1, { spec = { tolerations = { { operator = "Exists" } } } })
      cluster:wait_running("web", 1)
    end)
    local before = cluster:pods("web")[1].metadata.uid
    local running = cluster:run()
    kwok.let_run(running, 12)
    assert.equal(before, cluster:wait_running("web", 1)[1].metadata.uid)
    assert.equal(1, running:metric("cluster_autoscaler_unremovable_nodes_count", { reason = "15" }))
  end)

  it("waits longer after each failure, and a new leader goes on counting", function()
    two_nodes(one_web_pod)
    local proxy = relay.start(cluster)
    proxy:set_rules({ { match = "^GET /api/v1/pods%?fieldSelector=spec.nodeName", status = 400, body = "{}" } })
    local retry_at = {}
    for failures = 1, 2 do
      local running = cluster:run({ "--kubeconfig", proxy.kubeconfig, "--unremovable-node-recheck-timeout=3s" })
      local record = running:wait_until("a record of the failure", function()
        local found = record_of("going")
        return found.failures == failures and found
      end)
      running:stop()
      local hour, minute, second = record.retryAt:match("T(%d+):(%d+):([%d.]+)")
      retry_at[failures] = hour * 3600 + minute * 60 + second
    end
    assert.is_true((retry_at[2] - retry_at[1]) % 86400 >= 6)
  end)

  it("adds up the unneeded time over leaders that each live for less", function()
    two_nodes(nothing)
    local leaders = 0
    repeat
      leaders = leaders + 1
      assert(leaders <= 6, "the node is never removed")
      local running = cluster:run({ "--scale-down-unneeded-time=4s" })
      kwok.let_run(running, 12)
      local node = cluster:node("going")
      running:signal("KILL")
      running:wait()
    until not node or kwok.taint_of(node, HARD_TAINT)
  end)

  it("stops a drain for a pod that is annotated do-not-disrupt meanwhile", function()
    two_nodes(one_web_pod)
    local proxy = relay.start(cluster)
    proxy:set_rules({ { match = "^POST .*/eviction", status = 429, body = "{}" } })
    local running = cluster:run({ "--kubeconfig", proxy.kubeconfig })
    running:wait_until("an eviction", function()
      return proxy:requests("^POST .*/eviction")[1]
    end)
    annotate(api.path_of(cluster:pods("web")[1]), { ["karpenter.sh/do-not-disrupt"] = "true" })
    cluster:wait_for_event(running, "ScaleDownFailed", "is now annotated karpenter")
    wait_for_taint(running, HARD_TAINT, false)
  end)

  it("evicts band by band with --drain-priority-config", function()
    cluster:create({
      apiVersion = "scheduling.k8s.io/v1",
      kind = "PriorityClass",
      metadata = { name = "high" },
      value = 1000,
    })
    two_nodes(function()
      cluster:deploy("low", 1)
      cluster:deploy("high", 1, { spec = { priorityClassName = "high" } })
      make_slow_to_stop("low")
      make_slow_to_stop("high")
    end)
    local running = cluster:run({ "--drain-priority-config=1000:20,0:10" })
    local low = wait_for_eviction(running, "low")
    kwok.let_run(running, 4)
    assert.equal(10, low.metadata.deletionGracePeriodSeconds)
    assert.is_nil(cluster:pods("high")[1].metadata.deletionTimestamp)

    cluster:delete(api.path_of(low))
    assert.equal(20, wait_for_eviction(running, "high").metadata.deletionGracePeriodSeconds)
  end)

  it("drains several nodes at once, up to --max-drain-parallelism", function()
    two_nodes(function()
      for _, name in ipairs({ "second", "third" }) do
        cluster:create(kwok.node(POOL, name))
      end
      local apart = {
        {
          topologyKey = "kubernetes.io/hostname",
          maxSkew = 1,
          whenUnsatisfiable = "ScheduleAnyway",
          labelSelector = { matchLabels = { app = "web" } },
        },
      }
      cluster:deploy("web", 3, { cpu = "1", spec = { topologySpreadConstraints = apart } })
      for _, pod in ipairs(cluster:wait_running("web", 3)) do
        annotate(api.path_of(pod), UNATTENDED)
      end
    end)
    local running = cluster:run({ "--max-drain-parallelism=2" })
    kwok.wait_for_metric(running, "cluster_autoscaler_unremovable_nodes_count", { reason = "10" }, 2)
    kwok.let_run(running)
    assert.equal(2, running:metric("cluster_autoscaler_pending_node_deletions"))
  end)

  it("holds a drained node while it has a delay-deletion annotation", function()
    two_nodes(nothing)
    local hold = "delay-deletion.cluster-autoscaler.kubernetes.io/balancer"
    annotate("/api/v1/nodes/going", { [hold] = "true" })
    local running = cluster:run()
    wait_for_taint(running, HARD_TAINT, true)
    kwok.let_run(running)
    annotate("/api/v1/nodes/going", { [hold] = json.null })
    cluster:wait_for_nodes(running, 1)
  end)

  it("releases a node that a killed process left tainted and cordoned", function()
    two_nodes(nothing)
    local first = cluster:run({ "--node-delete-delay-after-taint=1h" })
    wait_for_taint(first, HARD_TAINT, true)
    first:signal("KILL")
    first:wait()

    local second = cluster:run({ "--scale-down-unneeded-time=1h" })
    local node = wait_for_taint(second, HARD_TAINT, false)
    assert.falsy(node.spec.unschedulable)
    assert.is_nil(node.metadata.annotations["autoscaler.lua/cordoned"])
    cluster:wait_for_event(second, "ClusterAutoscalerCleanup")
  end)

  describe("with a lone replica that surges", function()
    local DETACHED = "autoscaler.lua/detached"
    local old, deployment, slices, since

    local function make_ready(pod, address)
      local status = api.running_status()
      status.podIP, status.podIPs = address, { { ip = address } }
      cluster:patch(api.path_of(pod) .. "/status", { status = status })
    end

    local function count_ready(slice)
      local ready = 0
      for _, endpoint in ipairs(type(slice.endpoints) == "table" and slice.endpoints or {}) do
        ready = ready + (endpoint.conditions.ready and 1 or 0)
      end
      return ready
    end

    local function wait_for_new_pod(known)
      return wait_for("a new pod with a node", function()
        for _, pod in ipairs(cluster:pods("web")) do
          if
            pod.spec.nodeName
            and pod.status.phase == "Pending"
            and pod.metadata.uid ~= (known and known.metadata.uid)
          then
            return pod
          end
        end
      end)
    end

    -- Its pods are ready only when the spec says so.
    local function start_web(budget)
      two_nodes(function()
        local path = api.path_of(
          cluster:deploy("web", 1, { annotations = UNATTENDED, spec = { terminationGracePeriodSeconds = 0 } })
        )
        annotate(path, { ["autoscaler.lua/surge"] = "true" })
        make_ready(wait_for_new_pod(), "10.0.0.1")
        cluster:create({
          apiVersion = "v1",
          kind = "Service",
          metadata = { name = "web", namespace = cluster.namespace },
          spec = { clusterIP = "None", selector = { app = "web" }, ports = { { port = 80 } } },
        })
        slices = ("/apis/discovery.k8s.io/v1/namespaces/%s/endpointslices"):format(cluster.namespace)
        since = wait_for("a ready endpoint", function()
          local slice = cluster:items(slices)[1]
          return slice and count_ready(slice) == 1 and slice.metadata.resourceVersion
        end)
        if budget then
          cluster:budget("web", budget)
        end
        old, deployment = cluster:pods("web")[1], cluster:get(path)
      end)
    end

    local function wait_for_return(running)
      running:wait_until("the old pod to be its ReplicaSet's only pod again", function()
        local pods = cluster:pods("web")
        return #pods == 1
          and pods[1].metadata.ownerReferences[1].controller
          and not pods[1].metadata.annotations[DETACHED]
      end)
      local now = cluster:get(api.path_of(old)).metadata
      assert.same(
        { old.metadata.labels, old.metadata.annotations, old.metadata.ownerReferences },
        { now.labels, now.annotations, now.ownerReferences }
      )
    end

    -- Replays every change to the Service's endpoints.
    local function expect_no_gap()
      local fewest = math.huge
      cluster:watch(slices .. "?watch=1&timeoutSeconds=1&resourceVersion=" .. since, function(_, slice)
        fewest = math.min(fewest, count_ready(slice))
      end)
      assert.equal(1, fewest)
    end

    local function expect_same_deployment()
      local now = cluster:get(api.path_of(deployment))
      assert.same({ deployment.metadata.generation, deployment.spec }, { now.metadata.generation, now.spec })
    end

    local function kill(running)
      running:signal("KILL")
      running:wait()
    end

    it("always has a ready endpoint and never changes the Deployment, though killed at each step", function()
      start_web({ maxUnavailable = 0 })
      local proxy = relay.start(cluster)
      local function run_until(request, rule)
        local before = #proxy:requests(request)
        proxy:set_rules({ { match = request, [rule] = rule == "status" and 500 or true } })
        local running = cluster:run({ "--kubeconfig", proxy.kubeconfig })
        return running,
          function()
            running:wait_until(request, function()
              return #proxy:requests(request) > before
            end)
          end
      end
      local function recover()
        local running = cluster:run({ "--scale-down-unneeded-time=1h" })
        wait_for_return(running)
        wait_for_taint(running, HARD_TAINT, false)
        kill(running)
      end

      -- The pod is detached, and the daemon has not heard so.
      local running = run_until("^PATCH .*/pods/", "withhold_answer")
      wait_for_new_pod()
      kill(running)
      -- The next one dies as it tries to return the pod.
      local sent
      running, sent = run_until("^PATCH .*/pods/", "status")
      sent()
      kill(running)
      recover()

      -- The replacement is ready, and the eviction has not arrived. With two ready pods the ReplicaSet might keep
      -- either, so the replacement is made unready again.
      running, sent = run_until("^POST .*/eviction", "status")
      local replacement = wait_for_new_pod()
      kwok.let_run(running, 3)
      assert.same({}, proxy:requests("/eviction"))
      make_ready(replacement, "10.0.0.2")
      sent()
      kill(running)
      cluster:patch(
        api.path_of(replacement) .. "/status",
        { status = { conditions = { { type = "Ready", status = "False" } } } }
      )
      recover()

      -- The eviction is accepted.
      running = run_until("^POST .*/eviction", "withhold_answer")
      replacement = wait_for_new_pod()
      make_ready(replacement, "10.0.0.3")
      running:wait_until("the eviction", function()
        return not cluster:find(api.path_of(old))
      end)
      kill(running)
      cluster:wait_for_nodes(cluster:run(), 1)
      assert.equal(replacement.metadata.uid, cluster:wait_running("web", 1)[1].metadata.uid)
      expect_no_gap()
      expect_same_deployment()
    end)

    it("returns the pod if its replacement is late, and when it is told to stop", function()
      start_web({ minAvailable = 1 })
      local running = cluster:run({ "--max-node-provision-time=1s" })
      cluster:wait_for_event(running, "ScaleDownFailed", "going failed: the replacement of pod .* was not ready")
      wait_for_return(running)
      wait_for_taint(running, HARD_TAINT, false)
      kill(running)

      annotate("/api/v1/nodes/going", { ["autoscaler.lua/scale-down"] = json.null })
      running = cluster:run()
      wait_for_new_pod()
      kwok.let_run(running, 2)
      assert.equal(0, running:stop().status)
      assert.is_nil(cluster:get(api.path_of(old)).metadata.annotations[DETACHED])
      expect_same_deployment()
    end)

    it("returns the pod when a rotation stops for its replacement", function()
      start_web({ minAvailable = 1 })
      annotate("/api/v1/nodes/going", { ["autoscaler.lua/replace"] = "true" })
      local running = cluster:run({ "--scale-down-unneeded-time=1h", "--max-node-provision-time=3s" })
      cluster:wait_for_event(running, "RotationStopped", "has not become ready")
      wait_for_return(running)
      wait_for_taint(running, HARD_TAINT, false)
    end)

    it("leaves the pod detached while its node may be another autoscaler's to drain", function()
      start_web()
      local running = cluster:run()
      wait_for_new_pod()
      kill(running)
      cluster:patch("/api/v1/nodes/going", { metadata = { labels = { ["example.com/group"] = "other" } } })
      running = cluster:run()
      kwok.let_run(running, 3)
      assert.truthy(cluster:get(api.path_of(old)).metadata.annotations[DETACHED])
      cluster:patch("/api/v1/nodes/going", { spec = { taints = json.null } })
      wait_for_return(running)
    end)

    it("does not evict the pod when someone else undoes its detachment", function()
      start_web()
      local running = cluster:run({ "--max-pod-eviction-time=2s" })
      wait_for_new_pod()
      -- Without this label its ReplicaSet does not adopt it, so the moment without a controller lasts.
      local metadata = { labels = { ["pod-template-hash"] = json.null }, annotations = { [DETACHED] = json.null } }
      metadata.ownerReferences = json.null
      cluster:patch(api.path_of(old), { metadata = metadata })
      cluster:wait_for_event(running, "ScaleDownFailed", "going failed")
      assert.truthy(cluster:find(api.path_of(old)))
    end)

    it("returns the pod if a quota forbids its replacement", function()
      start_web()
      local quota = cluster:create({
        apiVersion = "v1",
        kind = "ResourceQuota",
        metadata = { name = "one", namespace = cluster.namespace },
        spec = { hard = { pods = "1" } },
      })
      cluster:patch(api.path_of(quota) .. "/status", { status = { hard = { pods = "1" }, used = { pods = "1" } } })
      local running = cluster:run({ "--max-pod-eviction-time=1s" })
      cluster:wait_for_event(running, "ScaleDownFailed", "going failed: no replacement .* ResourceQuota")
      wait_for_return(running)
    end)

    it("waits for a pod of the new version if the Deployment is rolled meanwhile", function()
      start_web()
      local running = cluster:run()
      local replacement = wait_for_new_pod()
      cluster:patch(api.path_of(deployment), {
        spec = {
          strategy = { rollingUpdate = { maxUnavailable = 1 } },
          template = { metadata = { labels = { version = "2" } } },
        },
      })
      local rolled = wait_for_new_pod(replacement)
      kwok.let_run(running, 4)
      assert.is_nil(cluster:find(api.path_of(replacement)))
      assert.truthy(cluster:find(api.path_of(old)))
      make_ready(rolled, "10.0.0.2")
      cluster:wait_for_nodes(running, 1)
      assert.equal(rolled.metadata.uid, cluster:wait_running("web", 1)[1].metadata.uid)
    end)

    it("leaves no pod behind if the Deployment is deleted while no daemon runs", function()
      start_web()
      local running = cluster:run()
      wait_for_new_pod()
      kill(running)
      cluster:delete(api.path_of(deployment))
      cluster:wait_running("web", 0)
    end)

    it("keeps the node without the right to patch pods, which doctor names", function()
      start_web()
      local account = cluster:service_account("no-patch", {
        { apiGroups = { "*" }, resources = { "*" }, verbs = { "get", "list", "watch", "create", "update", "delete" } },
      })
      local running = cluster:run({ "--kubeconfig", account.kubeconfig })
      running:wait_for_log("lacks the rule.*patch")
      kwok.wait_for_metric(running, "cluster_autoscaler_unremovable_nodes_count", { reason = "15" }, 1)
      assert.same({}, cluster:events("ReplacingPod"))
      local report = autoscaler.run({ "doctor", "--cloud-provider=kwok", "--kubeconfig=" .. account.kubeconfig })
      assert.matches("may not patch pods", report.stdout)

      -- A pod that only looks detached is not patched at every scan.
      local owner = { apiVersion = "apps/v1", kind = "Deployment", name = "web", controller = true }
      owner.uid = cluster:get(("/apis/apps/v1/namespaces/%s/deployments/web"):format(cluster.namespace)).metadata.uid
      local metadata = { name = "forged", namespace = cluster.namespace, ownerReferences = { owner } }
      metadata.annotations = { [DETACHED] = "{}" }
      local spec = { containers = { { name = "main", image = "none" } }, schedulerName = "none" }
      cluster:create({ apiVersion = "v1", kind = "Pod", metadata = metadata, spec = spec })
      running:wait_for_log("forged stays detached")
      kwok.let_run(running, 8)
      assert.is_true(select(2, running:log():gsub("forged stays detached", "")) <= 2)
    end)
  end)

  it("gives the node back when it is told to stop", function()
    two_nodes(nothing)
    local running = cluster:run({ "--node-delete-delay-after-taint=1h" })
    wait_for_taint(running, HARD_TAINT, true)
    assert.equal(0, running:stop().status)
    assert.is_nil(kwok.taint_of(cluster:node("going"), HARD_TAINT))
    assert.falsy(cluster:node("going").spec.unschedulable)
  end)
end)
