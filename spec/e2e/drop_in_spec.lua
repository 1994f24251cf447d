local USUAL_ROLE = require("spec.support.usual_role")
local api = require("spec.support.api")
local autoscaler = require("spec.support.autoscaler")
local daemon = require("spec.support.daemon")
local files = require("spec.support.files")
local json = require("spec.support.json")
local kwok = require("spec.support.kwok")
local process = require("spec.support.process")
local relay = require("spec.support.relay")

-- The path of a Cluster Autoscaler, 1.36 or later, that was built with `-tags kwok`.
local PEER = os.getenv("CLUSTER_AUTOSCALER")

local SMALL = { name = "small", cpu = 2, memory = "4Gi" }
local LARGE = { name = "large", cpu = 16, memory = "64Gi" }
local LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler"
local QUICK_LEASE = {
  "--leader-elect",
  "--leader-elect-lease-duration=4s",
  "--leader-elect-renew-deadline=3s",
  "--leader-elect-retry-period=200ms",
}

describe("in Cluster Autoscaler's place", function()
  local cluster

  setup(function()
    cluster = kwok.start()
  end)

  it("grows, drains and shrinks under the usual ClusterRole, with one warning for each kind that it lacks", function()
    cluster:reset({ SMALL, LARGE })
    local account = cluster:service_account("cluster-autoscaler", USUAL_ROLE)
    -- The kwok provider stands for the cloud, and so has credentials of its own.
    local running = cluster:run({
      "--kubeconfig",
      account.kubeconfig,
      "--leader-elect",
      "--expander=priority",
      "--max-bulk-soft-taint-count=10",
      "--node-removal-latency-tracking-enabled",
    }, {
      env = {
        KWOK_PROVIDER_MODE = "local",
        KUBECONFIG = cluster.kubeconfig,
        CLUSTER_AUTOSCALER_PRIORITY_CONFIG = "10: [small]\n20: [large]\n",
      },
    })
    cluster:deploy("web", 1)
    cluster:wait_running("web", 1)
    assert.equal(1, #cluster:nodes("large"))

    local spare = kwok.node(SMALL, "spare")
    spare.metadata.annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true"
    cluster:create(spare)
    cluster:wait_for_nodes(running, 0, "large")
    assert.equal("spare", cluster:wait_running("web", 1)[1].spec.nodeName)
    cluster:wait_for_event(running, "ScaleDown", "removed with drain")
    local undelayed = { deleted = "true", delay_reason = "none" }
    assert.equal(1, running:metric("cluster_autoscaler_node_removal_latency_seconds_count", undelayed))

    -- This role stores no history, but it does see a pause.
    local history = running:ask("history?group=large")
    assert.same({ "add", "remove" }, { history.events[1].action, history.events[2].action })
    assert.matches("ends with it", history.warning)
    local flags = { "--kubeconfig=" .. cluster.kubeconfig, "--daemon=" .. running.url }
    autoscaler.run({ "pause", "--only=scale-up", unpack(flags) })
    running:wait_for_log("Paused: scale%-up is paused")
    assert.equal(0, autoscaler.run({ "resume", unpack(flags) }).status)

    assert.equal(
      1,
      #running:log_lines("warning.*resources: %[configmaps%], verbs: %[get, list, watch, create, update%]")
    )
    assert.equal(1, #running:log_lines('warning.*apiGroups: %["storage.k8s.io"%], resources: %[volumeattachments%]'))
    local warned = {}
    for _, line in ipairs(running:log_lines("^%S+ [we][ar]r%a+ ")) do
      local resource = assert(line:match("resources: %[(%a+)%]"), line)
      assert.is_nil(warned[resource], line)
      warned[resource] = true
    end
    -- The cluster has no CustomResourceDefinitions, so the role lacks nothing that it could grant for them.
    assert.same({}, running:log_lines('warning.*apiGroups: %["autoscal'))
    assert.same({ 200, "OK" }, { running:health() })
    assert.is_number(running:metric("cluster_autoscaler_last_activity", { activity = "mainSuccessful" }))
  end)

  -- With a peer, the same expectations are put to it too, which shows that they are upstream's.
  for _, program in ipairs({ "autoscaler", PEER }) do
    it(
      program .. " buys for allowed schedulers only, drops prefixed startup taints, and removes the empty node",
      function()
        local booting = { { key = "cni.example.com/booting", effect = "NoSchedule" } }
        cluster:reset({ { name = "booting", cpu = 2, memory = "4Gi", taints = booting, max = 1 }, LARGE })
        local foreign = cluster:bare_pod("foreign", { cpu = "8", spec = { schedulerName = "other" } })
        local unschedulable = { type = "PodScheduled", status = "False", reason = "Unschedulable" }
        cluster:patch(api.path_of(foreign) .. "/status", { status = { conditions = { unschedulable } } })
        cluster:deploy("web", 1, { cpu = "1500m" })
        local flags = { "--allowed-scheduler-names=default-scheduler", "--startup-taint-prefix=cni.example.com/" }
        local running
        if program == PEER then
          running = process.spawn(
            { PEER, "--address=127.0.0.1:0", unpack(cluster:flags(flags)) },
            { env = { KWOK_PROVIDER_MODE = "local", KUBECONFIG = cluster.kubeconfig, POD_NAMESPACE = "kube-system" } }
          )
        else
          running = cluster:run(flags)
        end

        local node = cluster:wait_for_nodes(running, 1, "booting")[1]
        cluster:patch("/api/v1/nodes/" .. node.metadata.name, { spec = { taints = json.null } })
        cluster:wait_running("web", 1)
        assert.equal(1, #cluster:nodes())
        cluster:scale("web", 0)
        cluster:wait_for_nodes(running, 0)
      end
    )
  end

  it("removes empty nodes but drains none while disruption budgets are forbidden", function()
    cluster:reset({ SMALL })
    cluster:create(kwok.node(SMALL, "busy"))
    cluster:deploy("web", 1)
    cluster:wait_running("web", 1)
    cluster:create(kwok.node(SMALL, "empty"))
    local proxy = relay.start(cluster)
    proxy:set_rules({ { match = "poddisruptionbudgets", status = 403, body = "{}" } })
    local running = cluster:run({ "--kubeconfig", proxy.kubeconfig, "--v=4" })

    running:wait_for_log("resources: %[poddisruptionbudgets%], verbs: %[list, watch%]")
    running:wait_for_log("node busy stays: NotUnderstood: .*disruption budget")
    assert.equal("busy", cluster:wait_for_nodes(running, 1)[1].metadata.name)
  end)

  it("uses the pod's service account", function()
    cluster:reset({ SMALL })
    local running = daemon.start({ "--cloud-provider=kwok" }, { env = cluster:pod_environment(cluster.token) })
    cluster:deploy("web", 1)
    cluster:wait_for_nodes(running, 1)
  end)

  it("reads the priorities live, and keeps the last good ones after a bad edit", function()
    cluster:reset({ SMALL, LARGE })
    local name = "cluster-autoscaler-priority-expander"
    cluster:put_config_map(name, { priorities = "50: ['^sm(a|e)ll$']\n10: ['.*']\n" })
    local running = cluster:run({ "--expander=priority", "--scale-down-enabled=false" })
    cluster:deploy("first", 1, { cpu = "2" })
    cluster:wait_for_nodes(running, 1, "small")

    cluster:put_config_map(name, { priorities = "50: ['\\d*arge']\n10: ['.*']\n" })
    running:wait_until("the new priorities to be kept", function()
      local state = cluster:config_map("autoscaler-policy-state")
      return state and state.data["state.json"]:find("arge")
    end)
    cluster:put_config_map(name, { priorities = "50: ['(']\n" })
    local event = cluster:wait_for_event(running, "PriorityConfigMapInvalid", "last good priorities")
    assert.equal(name, event.involvedObject.name)
    cluster:deploy("second", 1, { cpu = "2" })
    cluster:wait_for_nodes(running, 1, "large")
  end)

  it("exports every metric that docs/signals.md lists, and no other", function()
    cluster:reset({ SMALL })
    local running = cluster:run({
      "--emit-per-nodegroup-metrics",
      "--node-removal-latency-tracking-enabled",
      "--shadow-policy=most_pods",
    })
    cluster:deploy("web", 1)
    cluster:wait_running("web", 1)
    kwok.let_run(running, 2)

    local page, exported = files.read("docs/signals.md"), {}
    for name in running:metrics_text():gmatch("# TYPE (%S+)") do
      exported[name] = true
      assert.truthy(page:find("`" .. name:gsub("^cluster_autoscaler_", "") .. "[`{]"), name .. " is not documented")
    end
    for name in page:match("## Cluster Autoscaler's metrics(.-)\n## "):gmatch("\n| `([%w_]+)") do
      assert.is_true(exported["cluster_autoscaler_" .. name], name .. " is not exported")
    end
    assert.truthy(running:metric("cluster_autoscaler_function_duration_seconds_bucket", { ["function"] = "scale_up" }))
    assert.equal(1, running:metric("cluster_autoscaler_node_group_size", { node_group = "small" }))
  end)

  it("lets only the leader act, and hands the Lease over on SIGTERM", function()
    cluster:reset({ SMALL })
    -- So long that a handover can only come from a release.
    local flags = {
      "--leader-elect",
      "--leader-elect-lease-duration=1h",
      "--leader-elect-renew-deadline=30s",
      "--leader-elect-retry-period=200ms",
    }
    local first = cluster:run(flags)
    first:wait_for_log("now leads")
    local second = cluster:run(flags)
    second:wait_for_log("is held by")
    cluster:deploy("web", 1, { cpu = "2" })
    cluster:wait_running("web", 1)
    assert.is_nil(second:metric("cluster_autoscaler_scaled_up_nodes_total"))
    assert.same({ 200, "OK" }, { second:health() })

    local holder = cluster:get(LEASE).spec.holderIdentity
    assert.equal(0, first:stop().status)
    second:wait_for_log("now leads")
    assert.not_equal(holder, cluster:get(LEASE).spec.holderIdentity)
    cluster:scale("web", 2)
    cluster:wait_running("web", 2)
    assert.equal(2, #cluster:nodes())
  end)

  it("stops writing when it loses the Lease, and leads again when it can", function()
    cluster:reset({ SMALL })
    local proxy = relay.start(cluster)
    local running = cluster:run({ "--kubeconfig", proxy.kubeconfig, unpack(QUICK_LEASE) })
    running:wait_for_log("now leads")
    proxy:set_rules({ { match = "/leases", status = 500, body = "{}" } })
    running:wait_for_log("the Lease is lost")

    local renewals = #proxy:requests("/leases")
    local function writes()
      return #proxy:requests("^[PD]") - #proxy:requests("^[PD].*/leases")
    end
    local before = writes()
    cluster:deploy("web", 1)
    cluster:wait_for_event(running, "FailedScheduling")
    running:wait_until("more tries at the Lease", function()
      return #proxy:requests("/leases") > renewals + 5
    end)
    assert.equal(before, writes())

    proxy:set_rules({})
    cluster:wait_running("web", 1)
  end)
end)
