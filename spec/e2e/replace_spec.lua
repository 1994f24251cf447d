local USUAL_ROLE = require("spec.support.usual_role")
local api = require("spec.support.api")
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local json = require("spec.support.json")
local kwok = require("spec.support.kwok")
local relay = require("spec.support.relay")
local roll = require("spec.support.roll")
local scope = require("spec.support.scope")
local wait_for = require("spec.support.wait_for")

local LARGE = { name = "large", cpu = 16, memory = "64Gi", price = 0.8 }
local SMALL = { name = "small", cpu = 4, memory = "16Gi", price = 0.2 }
local SLOW = { name = "small", cpu = 4, memory = "16Gi", price = 0.2, ready = false }
local MARK, HARD_TAINT = "autoscaler.lua/replacement", "ToBeDeletedByClusterAutoscaler"

describe("spending less", function()
  local cluster

  setup(function()
    cluster = kwok.start()
  end)

  -- The node "big", half used by eight pods, and groups of which `small` is the cheaper.
  local function half_used(small)
    cluster:reset({ LARGE, small })
    cluster:put_config_map("autoscaler-policies", { ["replace.params.yaml"] = "minNodeAge: 0s" })
    cluster:create(kwok.node(LARGE, "big"))
    cluster:deploy("web", 8, { cpu = "1" })
    local pods = cluster:wait_running("web", 8)
    cluster:delete(("/api/v1/namespaces/%s/events"):format(cluster.namespace))
    return pods
  end

  -- Nothing is unneeded for long enough, so whatever goes has gone in a swap.
  local function run(...)
    return cluster:run({ "--replace-nodes", "--replace-delay=300ms", "--scale-down-unneeded-time=1h", ... })
  end

  local function mark_of(name)
    local text = cluster:node(name).metadata.annotations[MARK]
    return text and json.decode(text)
  end

  local function make_ready(nodes)
    for _, node in ipairs(nodes) do
      local ready = { status = { conditions = { { type = "Ready", status = "True" } } } }
      cluster:patch(("/api/v1/nodes/%s/status"):format(node.metadata.name), ready)
    end
  end

  local function uids(pods)
    local set = {}
    for _, pod in ipairs(pods) do
      set[pod.metadata.uid] = pod.spec.nodeName
    end
    return set
  end

  local function assert_swapped_with_no_wait(running)
    cluster:wait_for_nodes(running, 0, "large")
    cluster:wait_running("web", 8)
    kwok.let_run(running)
    assert.equal(2, #cluster:nodes())
    assert.same({}, cluster:events("FailedScheduling"))
    assert.same({}, cluster:events("TriggeredScaleUp"))
  end

  it("swaps a large, half-used node for small ones, and no pod waits for a node", function()
    half_used(SMALL)
    local running = run()
    assert_swapped_with_no_wait(running)
    cluster:wait_for_event(running, "Replacing", "replacing big with 2 of small, which saves 0.4 an hour")
    cluster:wait_for_event(running, "Replaced", "Node big is gone")
    for step, count in pairs({ started = 1, finished = 1, undone = 0 }) do
      assert.equal(count, running:metric("autoscaler_replaced_nodes_total", { step = step }))
    end

    -- The same look does see a pod that waits.
    running:stop()
    cluster:scale("web", 9)
    wait_for("the scheduler's complaint", function()
      return cluster:events("FailedScheduling")[1]
    end)
  end)

  it("drains nothing until every new node is ready, and goes on after a kill without ordering twice", function()
    local pods = half_used(SLOW)
    local running = run()
    local new = cluster:wait_for_nodes(running, 2, "small")
    running:signal("KILL")
    running:wait()
    make_ready({ new[1] })

    running = run()
    kwok.wait_for_metric(running, "autoscaler_savings_replacing_nodes", { step = "wait" }, 1)
    kwok.let_run(running)
    assert.same({ { nodeGroup = "small", count = 2, to = 2 } }, mark_of("big").add)
    assert.is_nil(kwok.taint_of(cluster:node("big"), HARD_TAINT))
    assert.same(uids(pods), uids(cluster:pods("web")))
    assert.equal(2, #cluster:nodes("small"))

    make_ready({ new[2] })
    assert_swapped_with_no_wait(running)
  end)

  it(
    "deletes a rotated node only once its pods are ready, and stays stopped across a kill until it is resumed",
    function()
      cluster:reset({ SMALL })
      cluster:create(kwok.node(SMALL, "old"))
      local set = ("/apis/apps/v1/namespaces/%s/replicasets/web"):format(cluster.namespace)
      local function set_kubelet(mode)
        cluster:patch(set, { spec = { template = { metadata = { annotations = { ["spec/kubelet"] = mode } } } } })
      end
      local function rotate()
        return cluster:run({
          "--scale-down-unneeded-time=1h",
          "--max-node-provision-time=4s",
          "--unremovable-node-recheck-timeout=0s",
        })
      end
      cluster:workload("ReplicaSet", "web", 3, { cpu = "1" })
      cluster:wait_running("web", 3)
      set_kubelet("ignore")
      cluster:patch("/api/v1/nodes/old", { metadata = { annotations = { ["autoscaler.lua/replace"] = "true" } } })
      local running = rotate()
      running:wait_until("the pods to move", function()
        local moved = 0
        for _, pod in ipairs(cluster:pods("web")) do
          moved = moved + ((pod.spec.nodeName or "old") ~= "old" and 1 or 0)
        end
        return moved == 3
      end)
      set_kubelet("attend")
      cluster:wait_for_event(running, "RotationStopped", "has not become ready on the new node")
      wait_for("the old node's release", function()
        return not kwok.taint_of(cluster:node("old"), HARD_TAINT)
      end)
      running:signal("KILL")
      running:wait()

      running = rotate()
      kwok.wait_for_metric(running, "autoscaler_rotation_stopped", { node_group = "small" }, 1)
      kwok.let_run(running)
      assert.is_nil(kwok.taint_of(cluster:node("old"), HARD_TAINT))

      -- The new node is drained, and the pods go back. So the rotation has to move them again.
      running:wait_until("the pods to be sent back", function()
        for _, pod in ipairs(cluster:pods("web")) do
          if pod.metadata.deletionTimestamp then
            cluster:try("DELETE", api.path_of(pod), { gracePeriodSeconds = 0 })
          end
        end
        return #cluster:nodes() == 1
      end)
      assert.equal("old", cluster:wait_running("web", 3)[1].spec.nodeName)
      cluster:patch("/api/v1/nodes/old", { metadata = { annotations = { [MARK] = json.null } } })
      cluster:wait_for_event(running, "Replaced", "Node old is gone")
      cluster:wait_running("web", 3)
      assert.equal(1, #cluster:wait_for_nodes(running, 1, "small"))
    end
  )

  -- `make rotation` plays these with 30 nodes.
  describe("a roll of busy nodes under the usual ClusterRole", function()
    local SIZE, SEED = tonumber(os.getenv("SPEC_NODES") or 4), tonumber(os.getenv("SPEC_SEED") or 1)
    local account

    setup(function()
      account = cluster:service_account("cluster-autoscaler", USUAL_ROLE)
    end)

    local function finish(rolling)
      rolling:run_until("the old nodes to go", function()
        return rolling:count_old() == 0 and rolling:all_serve()
      end)
      assert.equal(rolling.wave, rolling.most_going)
      assert.is_true(rolling.bought <= SIZE + rolling.wave, rolling.bought .. " nodes were bought")
      print(("# %d nodes bought, %d evictions of %d pods"):format(rolling.bought, rolling.evictions, 4 * SIZE))
    end

    local function stop_for(image, words)
      local rolling = roll.prepare(cluster, SIZE, image)
      -- Scale-down must not be what moves the pods back.
      rolling:start_daemon(account, "--max-node-provision-time=3s", "--scale-down-utilization-threshold=0.01")
      rolling:run_until("the stop", function()
        return rolling.daemon:log():find(words)
      end)
      rolling:run_until("every pod to serve, and every old node to be open", function()
        return rolling:all_serve() and rolling:count_closed() == 0
      end)
      rolling:run_for(1)
      assert.same({ SIZE, 0 }, { rolling:count_old(), rolling:count_closed() })
      assert.is_true(rolling:all_serve() and rolling.bought <= rolling.wave)
      assert.equal(1, rolling.daemon:metric("autoscaler_rotation_stopped", { node_group = "pool" }))
      return rolling
    end

    it("keeps every budget, and leaves no pod without room", function()
      local rolling = roll.prepare(cluster, SIZE, "good")
      rolling:start_daemon(account)
      finish(rolling)
    end)

    it("does so with the daemon killed at random steps", function()
      local rolling, kills = roll.prepare(cluster, SIZE, "good"), 0
      math.randomseed(SEED)
      local steps_left = math.random(1, 3)
      rolling:start_daemon(account)
      function rolling.on_step()
        steps_left = steps_left - 1
        if steps_left == 0 then
          rolling.daemon:signal("KILL")
          rolling.daemon:wait()
          rolling.daemon:restart()
          kills, steps_left = kills + 1, math.random(1, 12)
        end
      end
      finish(rolling)
      assert.is_true(kills >= SIZE / 2)
      print(("# %d kills"):format(kills))
    end)

    it("stops for an image whose nodes never turn ready, and evicts nothing", function()
      assert.equal(0, stop_for("nodes fail", "new nodes did not become ready").evictions)
    end)

    it("stops for an image on which pods never turn ready, and sends them back to the old nodes", function()
      assert.is_true(stop_for("pods fail", "has not become ready on the new node").evictions > 0)
    end)
  end)

  it(
    "rotates a group by command: once however often it is run, with a cancellation, a stop and a resumption",
    function()
      cluster:reset({ SLOW })
      local function words(...)
        return { "--kubeconfig=" .. cluster.kubeconfig, "rotate", ... }
      end
      local function request_of(name)
        return (cluster:node(name).metadata.annotations or {})["autoscaler.lua/replace"]
      end
      for _, name in ipairs({ "old-1", "old-2" }) do
        cluster:create(kwok.node(SMALL, name))
      end
      cluster:deploy("web", 2, { cpu = "3" })
      cluster:wait_running("web", 2)
      local result = autoscaler.run(words("small"))
      assert.same({ 1, nil }, { result.status, request_of("old-1") })
      assert.matches("no daemon is acting", result.stderr)

      local running = cluster:run({ "--scale-down-unneeded-time=1h", "--unremovable-node-recheck-timeout=0s" })
      local daemon = "--daemon=" .. running.url
      kwok.let_run(running, 2)
      result = autoscaler.run(words("smal", daemon))
      assert.same({ 2, "the nearest is small" }, { result.status, result.stderr:match("the nearest.*small") })

      local following = autoscaler.spawn(words("small", daemon))
      local new = running:wait_until("a new node", function()
        return cluster:nodes()[3]
      end).metadata.name
      following:signal("INT")
      following:wait()
      assert.matches("Asked for 2 nodes.*The rotation goes on", following:stdout())

      -- As if the first call had been killed before it reached old-2.
      local unasked = { ["autoscaler.lua/replace"] = json.null }
      cluster:patch("/api/v1/nodes/old-2", { metadata = { annotations = unasked } })
      result = autoscaler.json(words("small", daemon, "--wait=false", "-o=json"))
      assert.same({ "underWay", { "old-2" }, 2 }, { result.outcome, result.requested, result.due })
      assert.is_nil(request_of(new))

      local stop = { version = 2, since = mark_of("old-1").since, undone = true, reason = "Requested" }
      stop.stopped, stop.newNodes = "a pod failed", mark_of("old-1").newNodes
      cluster:patch("/api/v1/nodes/old-1", { metadata = { annotations = { [MARK] = json.encode(stop) } } })
      result = autoscaler.run(words("small", daemon, "--watch"))
      assert.same({ 1, "a pod failed" }, { result.status, result.stdout:match("until it is resumed: ([^\n]*)") })
      running:wait_until("a decision to see the stop", function()
        return autoscaler.run({ "status", daemon }).stdout:find("Rotation.*small +2 nodes are due.*a pod failed")
      end)

      make_ready({ cluster:node(new) })
      result = autoscaler.json(words("small", daemon, "--wait=false", "-o=json"))
      assert.same({ true, { new } }, { result.resumed, result.requested })

      -- Without a daemon, the stored request says which nodes are the group's.
      local stored = { ["autoscaler.lua/rotation-request"] = files.read("spec/formats/rotation-request-v1.json") }
      cluster:patch("/api/v1/nodes/old-2", { metadata = { annotations = stored } })
      result = autoscaler.json(words("small", "--cancel", "-o=json"))
      assert.same({ "old-1", "old-2", new }, result.withdrawn)
      running:wait_until("the history to say so", function()
        return json.encode((running:ask("history?group=small"))):find("due %(Requested%).*no node is due any more")
      end)

      cluster:scale("web", 0)
      cluster:wait_running("web", 0)
      make_ready(cluster:nodes())
      result = autoscaler.json(words("small", daemon, "-o=json"))
      assert.same({ "done", #result.requested }, { result.outcome, result.gone })
      assert.is_nil(cluster:node("old-1") or cluster:node("old-2"))
    end
  )

  it("undoes a swap whose nodes never come", function()
    local pods = half_used(SLOW)
    local running = run("--max-node-provision-time=2s")
    cluster:wait_for_event(running, "ReplacementUndone", "the nodes of small did not come")
    kwok.let_run(running)
    assert.is_true(mark_of("big").undone)
    assert.is_nil(kwok.taint_of(cluster:node("big"), HARD_TAINT))
    assert.same(uids(pods), uids(cluster:pods("web")))
    assert.equal(1, running:metric("autoscaler_replaced_nodes_total", { step = "started" }))
  end)

  it("undoes a swap for a pause", function()
    half_used(SLOW)
    local running = run()
    cluster:wait_for_event(running, "Replacing", "replacing big")
    scope.defer(function()
      autoscaler.run({ "resume", "--kubeconfig=" .. cluster.kubeconfig })
    end)
    autoscaler.run({ "pause", "--kubeconfig=" .. cluster.kubeconfig })
    cluster:wait_for_event(running, "ReplacementUndone", "everything is paused")
    assert.is_true(mark_of("big").undone)
    local events = running:ask("history?node=big").events
    assert.same({ 2, "replace", "large" }, { #events, events[1].action, events[1].nodeGroup })
    assert.matches("^began replacing big with 2 of small", events[1].detail)
    assert.matches("^not replaced after all: everything is paused", events[2].detail)
  end)

  it("undoes a swap whose drain is blocked, and removes the nodes that it bought", function()
    local pods = half_used(SMALL)
    local proxy = relay.start(cluster)
    proxy:set_rules({ { match = "^POST .*/eviction", status = 429, body = json.encode({ kind = "Status" }) } })
    local running = run(
      "--kubeconfig=" .. proxy.kubeconfig,
      "--max-pod-eviction-time=1s",
      "--scale-down-unneeded-time=500ms",
      "--scale-down-delay-after-failure=0s"
    )
    cluster:wait_for_event(running, "ReplacementUndone", "its removal failed")
    cluster:wait_for_nodes(running, 0, "small")
    assert.same({ true, 1 }, { mark_of("big").undone, mark_of("big").failures })
    running:wait_until("the node to be as it was", function()
      local spec = cluster:node("big").spec
      return not spec.taints and not spec.unschedulable
    end)
    assert.same(uids(pods), uids(cluster:pods("web")))
  end)

  it("buys nothing for a swap of two nodes until a dry run evicts the pods of both", function()
    local medium = { name = "medium", cpu = 4, memory = "16Gi", price = 0.5 }
    cluster:reset({ LARGE, medium })
    cluster:put_config_map("autoscaler-policies", { ["replace.params.yaml"] = "minNodeAge: 0s\nevictionCost: 0s" })
    for _, name in ipairs({ "api", "web" }) do
      cluster:create(kwok.node(medium, name .. "-node"))
      cluster:deploy(name, 1, { cpu = "3" })
      cluster:wait_running(name, 1)
    end
    local pods, node = uids(cluster:pods()), cluster:pods("web")[1].spec.nodeName
    local proxy = relay.start(cluster)
    local refusal = json.encode({ kind = "Status", message = "a webhook says no" })
    proxy:set_rules({ { match = "^POST .*/web%-[^/]*/eviction", status = 403, body = refusal } })
    local running = run("--kubeconfig=" .. proxy.kubeconfig, "--unremovable-node-recheck-timeout=1s")
    cluster:wait_for_event(running, "ReplacementUndone", "a dry run of evicting pod .*web.*a webhook says no")
    assert.same({ true, 0, {} }, { mark_of(node).undone, #cluster:nodes("large"), cluster:events("Replacing") })
    assert.same(pods, uids(cluster:pods()))

    proxy:set_rules({})
    cluster:wait_for_nodes(running, 0, "medium")
    assert.equal(1, #cluster:nodes())
  end)

  it("swaps back from a swap that is half done and cannot go on", function()
    local large = { name = "large", cpu = 16, memory = "64Gi", price = 0.3 }
    cluster:reset({ large, SMALL })
    cluster:put_config_map("autoscaler-policies", { ["replace.params.yaml"] = "minNodeAge: 0s" })
    cluster:create(kwok.node(SMALL, "small-2"))
    cluster:deploy("api", 3, { cpu = "1" })
    local kept = cluster:wait_running("api", 3)
    cluster:create(kwok.node(large, "large-1"))
    cluster:deploy("web", 2, { cpu = "1500m" })
    cluster:wait_running("web", 2)

    -- small-1 has gone, and small-2 has been protected for longer than a swap waits.
    local mark = json.encode({
      version = 1,
      since = os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() - 2 * 3600),
      remove = { "small-1", "small-2" },
      from = { "small", "small" },
      add = { { nodeGroup = "large", count = 1, to = 1 } },
      savesPerHour = 0.1,
    })
    local annotations = { [MARK] = mark, ["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true" }
    cluster:patch("/api/v1/nodes/small-2", { metadata = { annotations = annotations } })

    local running = run()
    cluster:wait_for_event(running, "Replacing", "replacing large%-1 with 1 of small")
    cluster:wait_for_nodes(running, 0, "large")
    cluster:wait_running("web", 2)
    assert.equal(2, #cluster:nodes("small"))
    assert.is_true(mark_of("small-2").undone)
    assert.same(uids(kept), uids(cluster:pods("api")))
    assert.same({}, cluster:events("FailedScheduling"))
  end)

  it("takes its marks off once the flag is dropped", function()
    half_used(SLOW)
    local running = run()
    cluster:wait_for_nodes(running, 2, "small")
    running:stop()
    assert.is_table(mark_of("big"))
    cluster:run():wait_until("the mark to go", function()
      return not mark_of("big")
    end)
  end)

  it("orders room for the pods of an interrupted node at once, and evicts none", function()
    local pods = half_used(SMALL)
    local running = cluster:run({ "--handle-interruptions", "--expander=cheapest", "--scan-interval=1h" })
    running:wait_until("a first decision", function()
      return running:metric("autoscaler_savings_interrupted_nodes") == 0
    end)
    local notice = { key = "aws-node-termination-handler/spot-itn", effect = "NoSchedule" }
    cluster:patch("/api/v1/nodes/big", { spec = { taints = { notice } } })
    cluster:wait_for_nodes(running, 2, "small")
    cluster:wait_for_event(running, "Interrupted", "Node big is about to be taken away")
    assert.same(uids(pods), uids(cluster:pods("web")))

    cluster:delete(("/api/v1/namespaces/%s/pods"):format(cluster.namespace))
    cluster:wait_running("web", 8)
    assert.same({}, cluster:events("FailedScheduling"))
  end)

  it("keeps headroom with no pod of its own, refills it, and gives it up with its policy", function()
    cluster:reset({ SMALL })
    local reserves = "reserves: [{name: burst, pods: 2, requests: {cpu: 2}}]"
    cluster:put_config_map("autoscaler-policies", { ["headroom.params.yaml"] = reserves })
    local running = cluster:run()
    kwok.wait_for_metric(running, "autoscaler_savings_headroom_pods", { name = "burst", state = "ready" }, 2)
    kwok.let_run(running)
    assert.same({ 1, 0 }, { #cluster:nodes(), #cluster:pods() })

    cluster:deploy("web", 2, { cpu = "2" })
    cluster:wait_running("web", 2)
    cluster:wait_for_nodes(running, 2)
    assert.same({}, cluster:events("FailedScheduling"))

    reserves = ("reserves: [{workload: %s/web, pods: 1}]"):format(cluster.namespace)
    cluster:put_config_map("autoscaler-policies", { ["headroom.params.yaml"] = reserves })
    kwok.wait_for_metric(running, "autoscaler_savings_headroom_pods", { name = "headroom.lua", state = "wanted" }, 1)
    assert.is_nil(running:metric("autoscaler_savings_headroom_pods", { name = cluster.namespace .. "/web" }))

    cluster:put_config_map("autoscaler-policies", { ["headroom.params.yaml"] = "reserves: []" })
    cluster:wait_for_nodes(running, 1)
  end)
end)
