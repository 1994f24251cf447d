local api = require("spec.support.api")
local autoscaler = require("spec.support.autoscaler")
local capacity = require("spec.support.capacity")
local devices = require("spec.support.devices")
local files = require("spec.support.files")
local fleets = require("spec.support.fleets")
local free_port = require("spec.support.free_port")
local json = require("spec.support.json")
local kwok = require("spec.support.kwok")
local provisioning = require("spec.support.provisioning")
local relay = require("spec.support.relay")
local simulating = require("spec.support.simulating")
local wait_for = require("spec.support.wait_for")
local yaml = require("lyaml")

-- For pods of 1 CPU and 2 GiB, "snug" wastes nothing.
local ROOMY = { name = "roomy", cpu = 4, memory = "32Gi" }
local SNUG = { name = "snug", cpu = 5, memory = "10Gi" }
local WEB = { cpu = "1", memory = "2Gi" }

describe("the daemon with the kwok provider", function()
  local cluster

  setup(function()
    cluster = kwok.start()
  end)

  local function status()
    return yaml.load(cluster:config_map("cluster-autoscaler-status").data.status)
  end

  it("quotes a group's name in its status where YAML would take it for something else", function()
    cluster:reset({ { name = "NULL", cpu = 1, memory = "1Gi" }, { name = "True", cpu = 1, memory = "1Gi" } })
    local groups = cluster:run():wait_until("the status to list the groups", function()
      return cluster:config_map("cluster-autoscaler-status") and status().nodeGroups
    end)
    assert.same({ "NULL", "True" }, { groups[1].name, groups[2].name })
  end)

  it("keeps room for CapacityBuffers within a CapacityQuota, and writes their statuses", function()
    cluster:reset({ ROOMY })
    local home = { namespace = cluster.namespace }
    local buffers = ("/apis/autoscaling.x-k8s.io/v1beta1/namespaces/%s/capacitybuffers"):format(cluster.namespace)
    local quotas = "/apis/autoscaling.x-k8s.io/v1alpha1/capacityquotas"
    cluster:create(capacity.definition("CapacityBuffer", "v1beta1", "Namespaced"))
    cluster:create(capacity.definition("CapacityQuota", "v1alpha1", "Cluster"))
    wait_for("the kinds to be served", function()
      return cluster:find(buffers) and cluster:find(quotas)
    end)
    -- Only admission gives this template its request, and it refuses the other.
    local range = { type = "Container", defaultRequest = { cpu = "3" }, max = { cpu = "3" } }
    cluster:create({
      apiVersion = "v1",
      kind = "LimitRange",
      metadata = { name = "cpu", namespace = cluster.namespace },
      spec = { limits = { range } },
    })
    local bare = capacity.template("bare", home)
    bare.template.spec.containers[1].resources = nil
    cluster:create(bare)
    cluster:create(capacity.template("huge", { namespace = cluster.namespace, cpu = 4 }))
    cluster:deploy("idle", 0)
    for name, spec in pairs({
      spare = { podTemplateRef = { name = "bare" }, replicas = 3 },
      refused = { podTemplateRef = { name = "huge" }, replicas = 3 },
      idle = { scalableRef = { apiGroup = "apps", kind = "Deployment", name = "idle" }, replicas = 1 },
    }) do
      cluster:create(capacity.buffer(name, spec, home))
    end
    cluster:request("POST", quotas, capacity.quota("all", { nodes = 2, memory = "1Ti" }))
    local running = cluster:run({
      "--capacity-buffer-controller-enabled",
      "--capacity-buffer-pod-injection-enabled",
      "--capacity-quotas-enabled",
    })

    local function wait_for_condition(name, type, pattern)
      return running:wait_until(name .. " to be " .. type .. " " .. pattern, function()
        local found = cluster:get(buffers .. "/" .. name).status or { conditions = {} }
        for _, each in ipairs(found.conditions) do
          if each.type == type and (each.status .. " " .. each.reason .. " " .. each.message):find(pattern) then
            return found
          end
        end
      end)
    end
    local spare = wait_for_condition("spare", "Provisioning", "^True FakePodsInjected")
    assert.same({ 3, "capacitybuffer-spare-pod-template" }, { spare.replicas, spare.podTemplateRef.name })
    wait_for_condition("idle", "ReadyForProvisioning", "^True")
    wait_for_condition("refused", "ReadyForProvisioning", "^False error its pod cannot be made: .*cpu")
    running:wait_until("the quota to show two nodes", function()
      local used = (cluster:get(quotas .. "/all").status or {}).used
      return used and used.resources.nodes == "2" and used.resources.memory == "64Gi"
    end)
    local version = cluster:get(buffers .. "/spare").metadata.resourceVersion
    kwok.let_run(running, 5)
    assert.same({ 2, 0 }, { #cluster:nodes(), #cluster:pods() })
    assert.equal(version, cluster:get(buffers .. "/spare").metadata.resourceVersion)

    cluster:delete(buffers)
    cluster:wait_for_nodes(running, 0)
  end)

  it("holds back only the pods with claims if it may not read devices, and doctor names the rights", function()
    cluster:reset({ ROOMY })
    local template = devices.template("one", devices.wanting({}))
    template.metadata.namespace = cluster.namespace
    local templates = ("/apis/resource.k8s.io/v1/namespaces/%s/resourceclaimtemplates"):format(cluster.namespace)
    cluster:request("POST", templates, template)
    cluster:deploy("train", 1, devices.from_template("one"))
    cluster:deploy("web", 1)
    local readable = { "", "apps", "batch", "policy", "storage.k8s.io", "autoscaling" }
    local account =
      cluster:service_account("no-devices", { { apiGroups = readable, resources = { "*" }, verbs = { "*" } } })
    local function run(command, kubeconfig)
      return autoscaler.run({ command, "-ojson", "--cloud-provider=kwok", "--kubeconfig=" .. kubeconfig }).stdout
    end
    local plan
    wait_for("both pods to be unschedulable", function()
      plan = json.decode(run("plan", account.kubeconfig))
      return plan.scaleUp[1] and plan.unhelped[1], json.encode(plan)
    end)
    assert.same({ 1, 1 }, { #plan.unhelped, #plan.scaleUp[1].pods })
    assert.matches("train.*cannot be read", json.encode(plan.unhelped[1].pod) .. json.encode(plan.unhelped))
    local report = run("doctor", account.kubeconfig)
    assert.matches("may not list, watch resourceslices", report, 1, true)
    assert.is_nil(report:find("podgroups"))

    -- This API server drops the field that puts a pod in a gang, so a relay lists such a pod in its place.
    local through = relay.start(cluster, account.token)
    local member = cluster:pods()[1]
    member.spec.schedulingGroup = { podGroupName = "job" }
    local list = { apiVersion = "v1", kind = "PodList", metadata = { resourceVersion = "1" }, items = { member } }
    through:set_rules({ { match = "GET /api/v1/pods", status = 200, body = json.encode(list) } })
    assert.matches("may not list, watch podgroups", run("doctor", through.kubeconfig), 1, true)
  end)

  it("grows an empty group for a Deployment with a claim template, and empties it again", function()
    local slices = { { driver = devices.DRIVER, devices = devices.gpus(2) } }
    cluster:reset({ ROOMY, { name = "gpu", cpu = 8, memory = "32Gi", slices = slices } })
    local template = devices.template("one", devices.wanting({}))
    template.metadata.namespace = cluster.namespace
    cluster:request("POST", "/apis/resource.k8s.io/v1/deviceclasses", devices.class())
    local templates = ("/apis/resource.k8s.io/v1/namespaces/%s/resourceclaimtemplates"):format(cluster.namespace)
    cluster:request("POST", templates, template)
    local recording = files.temp_file("demand.jsonl", "")
    local running = cluster:run({ "--record", recording })
    -- A replay starts with the nodes of the first sample, so that must come before any is bought.
    running:wait_until("the first sample", function()
      return files.read(recording) ~= ""
    end)
    cluster:deploy("train", 3, devices.from_template("one"))

    -- The nodes are Ready and have no slices, until this test publishes them in the driver's place.
    local nodes = cluster:wait_for_nodes(running, 2, "gpu")
    kwok.wait_for_metric(running, "cluster_autoscaler_nodes_count", { state = "notStarted" }, 2)
    kwok.let_run(running, 5)
    assert.equal(2, #cluster:nodes())
    for _, node in ipairs(nodes) do
      local slice = devices.slice(node.metadata.name, devices.gpus(2))
      cluster:request("POST", "/apis/resource.k8s.io/v1/resourceslices", slice)
    end
    cluster:wait_running("train", 3)
    kwok.wait_for_metric(running, "cluster_autoscaler_nodes_count", { state = "ready" }, 2)
    kwok.let_run(running, 5)
    assert.equal(2, #cluster:nodes())

    assert.equal(2, running:metric("cluster_autoscaler_scaled_up_nodes_total", { dra_drivers = "custom.driver" }))
    assert.equal(0, running:metric("cluster_autoscaler_failed_scale_ups_total", { dra_drivers = "custom.driver" }))
    local mismatch = "cluster_autoscaler_dra_node_template_resources_mismatch"
    assert.equal(0, running:metric(mismatch, { driver = devices.DRIVER }))
    -- One of the two nodes is the template's model, so either this node has a pool too many or the other lacks one.
    local slices_path = "/apis/resource.k8s.io/v1/resourceslices"
    local odd = devices.slice(nodes[1].metadata.name, devices.gpus(1))
    odd.metadata.name, odd.spec.driver = "odd", "nic.example.com"
    cluster:request("POST", slices_path, odd)
    kwok.wait_for_metric(running, mismatch, { driver = "nic.example.com" }, 1)
    cluster:delete(slices_path .. "/odd")

    running:wait_until("the recording to count the pods", function()
      return files.read(recording):find('"pods":{"1":3}')
    end)
    local so_far = files.temp_file("so-far.jsonl", files.read(recording))
    local longer = files.temp_file("longer.json", json.encode(simulating.scenario(nil, { duration = "15m" })))
    local replay = autoscaler.json({ "simulate", "-o", "json", so_far, longer }).runs[1]
    assert.same({ 3, 0, 2 }, { replay.pods, replay.pendingAtEnd, replay.finalNodes })

    cluster:scale("train", 0)
    cluster:wait_for_nodes(running, 0)
    assert.equal(2, running:metric("cluster_autoscaler_scaled_up_nodes_total", {}))
  end)

  it("takes a Deployment from 0 to 30 replicas and back, within its disruption budget", function()
    cluster:reset({ ROOMY, SNUG })
    cluster:deploy("web", 0, WEB)
    local running = cluster:run({ "--policy", "least_waste.lua", "--emit-per-nodegroup-metrics" })

    cluster:scale("web", 30)
    cluster:wait_running("web", 30)
    for _, node in ipairs(cluster:nodes()) do
      assert.equal(node.metadata.name, node.metadata.labels["kubernetes.io/hostname"])
    end
    assert.same({ 6, 0 }, { #cluster:nodes("snug"), #cluster:nodes("roomy") })
    cluster:wait_for_event(running, "TriggeredScaleUp", "{snug %d%->6 %(max: 50%)}.*least_waste%.lua@%x+")
    cluster:wait_for_event(running, "ScaledUpGroup", "group snug size set to 6")
    kwok.wait_for_metric(running, "cluster_autoscaler_scaled_up_nodes_total", {}, 6)
    kwok.wait_for_metric(running, "cluster_autoscaler_nodes_count", { state = "ready" }, 6)
    kwok.wait_for_metric(running, "cluster_autoscaler_node_group_target_count", { node_group = "snug" }, 6)
    running:wait_until("the status to count the nodes", function()
      local whole = status().clusterWide
      return whole and whole.health.nodeCounts.registered.ready == 6
    end)
    assert.same({ "snug", 6, "Healthy" }, {
      status().nodeGroups[2].name,
      status().nodeGroups[2].health.cloudProviderTarget,
      status().nodeGroups[2].health.status,
    })

    -- One pod is left on each of three nodes, and the budget lets none of them be evicted.
    local budget = cluster:budget("web", { maxUnavailable = 0 })
    local taken, kept = {}, 0
    for _, pod in ipairs(cluster:pods("web")) do
      if kept < 3 and not taken[pod.spec.nodeName] then
        taken[pod.spec.nodeName], kept = true, kept + 1
        cluster:patch(("/api/v1/namespaces/%s/pods/%s"):format(cluster.namespace, pod.metadata.name), {
          metadata = { annotations = { ["controller.kubernetes.io/pod-deletion-cost"] = "100" } },
        })
      end
    end
    kwok.let_run(running, 2)
    cluster:scale("web", 3)
    cluster:wait_for_nodes(running, 3)
    cluster:wait_for_event(running, "ScaleDownEmpty", "empty node snug%-%w+ removed")
    kwok.wait_for_metric(running, "cluster_autoscaler_unremovable_nodes_count", { reason = "15" }, 3)
    kwok.let_run(running)
    assert.equal(3, #cluster:nodes())
    assert.equal(0, running:metric("cluster_autoscaler_evicted_pods_total"))

    cluster:patch(budget, { spec = { maxUnavailable = 1 } })
    cluster:wait_for_nodes(running, 1)
    cluster:wait_running("web", 3)
    cluster:wait_for_event(running, "ScaleDown", "node snug%-%w+ removed with drain")
    cluster:wait_for_event(running, "ScaleDown", "deleting pod for node scale down")
    kwok.wait_for_metric(running, "cluster_autoscaler_scaled_down_nodes_total", { reason = "underutilized" }, 2)
    assert.is_true(running:metric("cluster_autoscaler_evicted_pods_total", { eviction_result = "succeeded" }) >= 2)

    cluster:scale("web", 0)
    cluster:wait_for_nodes(running, 0)
    kwok.wait_for_metric(running, "cluster_autoscaler_scaled_down_nodes_total", {}, 6)
    assert.equal(6, running:metric("cluster_autoscaler_scaled_up_nodes_total"))
    assert.same({ 200, "OK" }, { running:health() })
  end)

  it("follows an operator's own policy, and leaves the nodes alone on exit", function()
    cluster:reset({ ROOMY, SNUG })
    local policy = files.temp_file(
      "mine.lua",
      [[
      return {
        expand = function(options) return options[1], "roomy is first by name" end,
        can_remove = function() return false, "every node stays" end,
      }]]
    )
    local running = cluster:run({ "--policy", policy })
    cluster:deploy("web", 4, WEB)
    cluster:wait_running("web", 4)
    cluster:wait_for_event(running, "TriggeredScaleUp", "mine%.lua@%x+: roomy is first by name")
    cluster:scale("web", 0)
    cluster:wait_running("web", 0)
    kwok.let_run(running)

    assert.equal(0, running:stop().status)
    assert.same({ 1, 0 }, { #cluster:nodes("roomy"), #cluster:nodes("snug") })
  end)

  it("grows every group that is needed in one decision, and says why a pod gets no node", function()
    cluster:reset({ ROOMY, SNUG })
    cluster:deploy("wide", 2, { cpu = "4500m" })
    cluster:deploy("deep", 1, { memory = "20Gi", cpu = "1" })
    cluster:deploy("huge", 1, { cpu = "64" })
    wait_for("the scheduler's verdicts", function()
      return #cluster:events("FailedScheduling") >= 4
    end)
    local running = cluster:run({ "--v=2" })
    assert.matches("2 groups grow", running:wait_for_log("decided for"))
    cluster:wait_running("wide", 2)
    cluster:wait_running("deep", 1)
    local event = cluster:wait_for_event(running, "NotTriggerScaleUp")
    assert.equal("pod didn't trigger scale-up: 2 Insufficient cpu (roomy, snug)", event.message)
    assert.equal(cluster:pods("huge")[1].metadata.uid, event.involvedObject.uid)
    assert.equal("cluster-autoscaler", event.source.component)

    local live = { "--kubeconfig", cluster.kubeconfig, "--cloud-provider=kwok", "-o", "json" }
    local plan = autoscaler.json({ "plan", unpack(live) })
    assert.same({ roomy = "Insufficient cpu", snug = "Insufficient cpu" }, plan.unhelped[1].reasons)
    assert.equal(3, #plan.kept + #plan.scaleDown)
  end)

  it("buys for a Fleet once across a kill, and still manages its nodes when it is edited and deleted", function()
    cluster:reset({ ROOMY })
    local path = "/apis/autoscaler.lua/v1/fleets"
    cluster:kubectl({ "apply", "-f", "deploy/crds/fleet.yaml" })
    wait_for("Fleets to be served", function()
      return cluster:find(path)
    end)
    local catalog = fleets.catalog({
      { name = "small", cpu = 1, memory = "4Gi", onDemand = 1 },
      { name = "large", cpu = 2, memory = "8Gi", onDemand = 3 },
    })
    cluster:put_config_map("kwok-provider-config", { catalog = json.encode(catalog) })
    cluster:request("POST", path, fleets.fleet({ labels = { team = "web" }, limits = { nodes = 9 } }))
    local function sizes()
      local counts = { small = 0, large = 0 }
      for _, node in ipairs(cluster:nodes()) do
        counts[node.metadata.labels[fleets.TYPE]] = counts[node.metadata.labels[fleets.TYPE]] + 1
      end
      return counts
    end

    -- At this rate the kill falls between the nodes of one order.
    local slow = cluster:run({ "--kube-client-qps=5", "--kube-client-burst=1" })
    cluster:deploy("web", 4, { cpu = "1", spec = { nodeSelector = { team = "web" } } })
    slow:wait_until("a first node", function()
      return cluster:nodes()[1]
    end)
    slow:signal("KILL")
    slow:wait()
    local running = cluster:run({ "--scale-down-unneeded-time=1h" })
    cluster:wait_running("web", 4)
    kwok.let_run(running, 3)
    assert.same({ small = 4, large = 0 }, sizes())

    cluster:patch(path .. "/f", { spec = { requirements = { fleets.need(fleets.TYPE, "In", "large") } } })
    kwok.let_run(running, 2)
    cluster:scale("web", 5)
    cluster:wait_running("web", 5)
    assert.same({ small = 4, large = 1 }, sizes())
    cluster:patch(path .. "/f", { spec = { labels = { team = "not valid" } } })
    cluster:wait_for_event(running, "FleetUnusable", "spec.labels")
    running:stop()

    running = cluster:run({ "--scale-down-utilization-threshold=0.1" })
    cluster:delete(path .. "/f")
    kwok.let_run(running, 4)
    assert.same({ small = 4, large = 1 }, sizes())
    cluster:scale("web", 0)
    cluster:wait_for_nodes(running, 0)
  end)

  it("counts a starting node as room, and turns to the next group when it never comes", function()
    local slow = {
      name = "snug",
      cpu = 5,
      memory = "10Gi",
      ready = false,
      taints = { { key = "booting", effect = "NoSchedule" } },
    }
    cluster:reset({ ROOMY, slow })
    local running =
      cluster:run({ "--startup-taint=booting", "--max-node-provision-time=4s", "--emit-per-nodegroup-metrics" })
    cluster:deploy("web", 4, WEB)
    cluster:wait_for_event(running, "ScaleUpTimedOut", "group snug .*1 node did not come within 4s")
    cluster:wait_running("web", 4)

    assert.same({ 1, 1 }, { #cluster:nodes("roomy"), #cluster:nodes("snug") })
    assert.equal(1, running:metric("cluster_autoscaler_failed_scale_ups_total", { reason = "timeout" }))
    assert.is_true(running:metric("cluster_autoscaler_failed_node_creations_total", { reason = "timeout" }) >= 1)
    assert.equal(1, running:metric("cluster_autoscaler_node_group_backoff_status", { node_group = "snug" }))
    local scale_up = running:wait_until("the status to show the backoff", function()
      local found = status().nodeGroups[2].scaleUp
      return found.status == "Backoff" and found
    end)
    assert.equal("timeout", scale_up.backoffInfo.errorCode)
  end)

  it("turns to the next group at once when an order is refused", function()
    cluster:reset({ ROOMY, { name = "No_Such_Name", cpu = 5, memory = "10Gi" } })
    local running = cluster:run({ "--scan-interval=1h" })
    cluster:deploy("web", 4, WEB)
    cluster:wait_for_event(
      running,
      "FailedToScaleUpGroup",
      "group No_Such_Name, which is passed over for 5m: .*Invalid value"
    )
    cluster:wait_running("web", 4)
    assert.equal(1, #cluster:nodes("roomy"))
  end)

  it("buys for a pod between scans without judging the nodes again", function()
    cluster:reset({ SNUG })
    local running = cluster:run({ "--scan-interval=1h", "--bypassed-scheduler-names=nobody" })
    local function runs_of(step)
      return running:metric("cluster_autoscaler_function_duration_seconds_count", { ["function"] = step }) or 0
    end
    running:wait_until("the first decision", function()
      return runs_of("findUnneeded") > 0
    end)
    for number = 1, 2 do -- the first may meet a decision that belongs to the start
      cluster:bare_pod("lone-" .. number, { cpu = "4", memory = "1Gi", spec = { schedulerName = "nobody" } })
      cluster:wait_for_nodes(running, number)
    end
    assert.is_true(runs_of("scaleUp") > runs_of("findUnneeded"))
  end)

  it("decides in the middle of a stream of pods that never pauses", function()
    cluster:reset({ SNUG })
    local running = cluster:run({ "--scan-interval=1h", "--bypassed-scheduler-names=nobody" })
    running:wait_until("the first decision", function()
      return running:metric("cluster_autoscaler_nodes_count")
    end)
    local made = 0
    repeat
      made = made + 1
      cluster:bare_pod("drip-" .. made, { cpu = "1m", memory = "1Mi", spec = { schedulerName = "nobody" } })
    until cluster:nodes()[1] or made == 2000
    assert.is_true(made < 2000)
  end)

  it("buys without a scan for a lone pod, and for pods that come while it is decided on", function()
    cluster:reset({ SNUG })
    local running = cluster:run({ "--scan-interval=1h", "--bypassed-scheduler-names=nobody" })
    running:wait_until("the first decision", function()
      return running:metric("cluster_autoscaler_nodes_count")
    end)
    local made = 0
    for _, together in ipairs({ 1, 2, 1, 3 }) do
      for _ = 1, together do
        made = made + 1
        cluster:bare_pod("whole-" .. made, { cpu = "4", memory = "1Mi", spec = { schedulerName = "nobody" } })
      end
      cluster:wait_for_nodes(running, made)
    end
  end)

  it("stops at --max-nodes-total, and says so", function()
    cluster:reset({ SNUG })
    local running = cluster:run({ "--max-nodes-total=1", "--logging-format=json" })
    cluster:deploy("web", 8, WEB)
    cluster:wait_for_event(running, "MaxNodesTotalReached", "reached: 1")
    cluster:wait_for_event(running, "NotTriggerScaleUp", "%-%-max%-nodes%-total")
    assert.equal(1, #cluster:wait_for_nodes(running, 1))
    kwok.wait_for_metric(running, "cluster_autoscaler_unscheduled_pods_count", {}, 3)
    assert.equal("warning", json.decode(running:wait_for_log("Max total nodes")).level)
  end)

  it("halts without a ready node if --scale-up-from-zero is false", function()
    cluster:reset({ SNUG })
    local running = cluster:run({ "--scale-up-from-zero=false" })
    cluster:deploy("web", 1, WEB)
    cluster:wait_for_event(running, "ClusterUnhealthy", "no ready node")
    assert.equal(0, running:metric("cluster_autoscaler_cluster_safe_to_autoscale"))
    assert.equal(0, #cluster:nodes())
  end)

  it("writes nothing in a dry run", function()
    cluster:reset({ SNUG })
    cluster:create(kwok.node(SNUG, "idle"))
    cluster:deploy("web", 1, {
      cpu = "1",
      spec = {
        affinity = {
          nodeAffinity = {
            requiredDuringSchedulingIgnoredDuringExecution = {
              nodeSelectorTerms = {
                { matchFields = { { key = "metadata.name", operator = "NotIn", values = { "idle" } } } },
              },
            },
          },
        },
      },
    })
    local reader = cluster:service_account(
      "reader",
      { { apiGroups = { "*" }, resources = { "*" }, verbs = { "get", "list", "watch" } } }
    )
    local proxy = relay.start(cluster, reader.token)
    local running = cluster:run({ "--dry-run", "--leader-elect", "--kubeconfig", proxy.kubeconfig })

    running:wait_for_log("dry run: would grow group snug from 1 to 2")
    running:wait_for_log("dry run: would remove node idle")
    kwok.let_run(running, 3)
    assert.equal(#proxy:requests(""), #proxy:requests("^GET "))
    assert.equal(1, #running:log_lines("would grow"))
  end)

  it("touches no node and writes no status with --cloud-provider=none", function()
    cluster:reset({ SNUG })
    local node = kwok.node(SNUG, "theirs")
    node.spec.taints = { { key = "ToBeDeletedByClusterAutoscaler", value = "1", effect = "NoSchedule" } }
    cluster:create(node)
    cluster:deploy("web", 1, WEB)
    local running = cluster:run({ "--cloud-provider=none", "--leader-elect" })
    running:wait_for_log("now leads")
    kwok.let_run(running)

    assert.truthy(cluster:find("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/autoscaler-lua"))
    assert.is_nil(cluster:find("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler"))
    assert.is_nil(cluster:config_map("cluster-autoscaler-status"))
    assert.same(node.spec.taints, cluster:node("theirs").spec.taints)
    assert.same({}, cluster:events("NotTriggerScaleUp"))
  end)

  it("takes templates from the cluster's nodes, taints its own, and creates them at the client's rate", function()
    cluster:reset({ SNUG })
    local model = kwok.node(SNUG, "model")
    model.metadata.annotations["example.com/pool"] = "copies"
    model.spec.unschedulable = true
    cluster:create(model)
    cluster:put_config_map("kwok-provider-config", {
      config = "readNodesFrom: cluster\nnodegroups: {fromNodeAnnotationKey: example.com/pool}\n",
    })
    cluster:deploy("web", 4, { cpu = "5", spec = { tolerations = { { key = "kwok-provider", operator = "Exists" } } } })
    local proxy = relay.start(cluster)
    local slow = { "--kube-client-qps=2", "--kube-client-burst=1", "--write-status-configmap=false" }
    cluster:run({ "--kubeconfig", proxy.kubeconfig, "--scale-down-enabled=false", unpack(slow) })

    local node = cluster:node(cluster:wait_running("web", 4)[1].spec.nodeName)
    assert.matches("^copies%-%w%w%w%w%w$", node.metadata.name)
    assert.equal("kwok:" .. node.metadata.name, node.spec.providerID)
    assert.same({ key = "kwok-provider", value = "true", effect = "NoSchedule" }, kwok.taint_of(node, "kwok-provider"))
    local creations = proxy:requests("^POST /api/v1/nodes")
    assert.equal(4, #creations)
    assert.is_true(creations[4].at - creations[1].at > 0.75)
  end)

  it("names the fault in the provider's ConfigMap, fails its health check, and recovers", function()
    cluster:reset({ SNUG })
    local good = cluster:config_map("kwok-provider-config").data
    cluster:put_config_map("kwok-provider-config", { config = "readNodesFrom: configmap\nconfigmap: {name: x}\n" })
    local running = cluster:run({ "--max-failing-time=500ms", "--max-inactivity=2s", "--max-startup-time=1s" })
    running:wait_for_log("ConfigMap kube%-system/kwok%-provider%-config: config: nodegroups: needs exactly one")
    running:wait_until("a failing health check", function()
      local code, body = running:health()
      return code == 500 and body:find("needs exactly one")
    end)

    cluster:put_config_map("kwok-provider-config", good)
    cluster:deploy("web", 1, WEB)
    cluster:wait_running("web", 1)
    running:wait_until("health", function()
      return running:health() == 200
    end)
  end)

  it("buys for a ProvisioningRequest once, keeps its nodes across a restart, and cleans up after it", function()
    cluster:reset({ ROOMY })
    local running = cluster:run({ provisioning.FLAG })
    kwok.let_run(running, 2)
    assert.same({}, running:log_lines("provisioningrequests"))
    running:stop()

    provisioning.define(cluster)
    local container = { name = "main", image = "main", resources = { requests = { cpu = "3" } } }
    cluster:create(provisioning.template("train", cluster.namespace, { containers = { container } }))
    local path = api.path_of(cluster:create(provisioning.request("train", cluster.namespace, provisioning.ATOMIC, 2)))
    local function conditions()
      return (cluster:get(path).status or {}).conditions
    end
    local function age_by(seconds)
      local list = conditions()
      for _, condition in ipairs(list) do
        condition.lastTransitionTime = api.timestamp(seconds)
      end
      cluster:patch(path .. "/status", { status = { conditions = list } })
    end
    running = cluster:run({ provisioning.FLAG })
    running:wait_for_log("Provisioned=True %(CapacityIsProvisioned%)")
    cluster:wait_for_nodes(running, 2)
    assert.matches("2 pods of ProvisioningRequest", json.encode({ running:ask("history") }))

    running:stop()
    running = cluster:run({ provisioning.FLAG, "--scale-down-unneeded-time=0s" })
    kwok.let_run(running)
    assert.same({ 2, {} }, { #cluster:nodes(), running:log_lines("Scale%-") })

    age_by(600)
    cluster:wait_for_nodes(running, 0)
    assert.equal("True CapacityReservationTimeExpired", provisioning.conditions(conditions()).BookingExpired)
    age_by(7 * 86400)
    running:wait_for_log("deleted ProvisioningRequest")
    assert.is_nil(cluster:find(path))
  end)

  it("exits with one line when the server cannot be reached, or a policy is not there", function()
    local nowhere = cluster:write_kubeconfig(
      { token = "secret-token" },
      { server = "https://127.0.0.1:" .. free_port() }
    )
    local address = "--address=127.0.0.1:" .. free_port()
    for _, case in ipairs({
      {
        1,
        "cannot read the cluster at https://127%.0%.0%.1:%d+: ",
        { address, "--cloud-provider=kwok", "--kubeconfig", nowhere },
      },
      { 1, "cannot read the cluster at https://127%.0%.0%.1:%d+: ", { "plan", "--kubeconfig", nowhere } },
      { 2, "/no/such/file", { address, "--cloud-provider=kwok", "--kubeconfig=/no/such/file" } },
      { 2, "least_wsate%.lua: no such .*least_waste%.lua", cluster:flags({ address, "--policy=least_wsate.lua" }) },
    }) do
      local result = autoscaler.run(case[3])
      assert.equal(case[1], result.status, result.stderr)
      -- A missing policy is known to be a mistake only once the cluster has shown that no set is stored.
      local errors = result.stderr:gsub("^%S+ info +autoscaler %S+ sees [^\n]*\n", "")
      assert.matches("^[^\n]*" .. case[2] .. "[^\n]*\n$", errors)
      assert.not_matches("secret%-token", result.stderr)
    end
  end)

  it("buys nothing for a pod that an earlier leader's nodes did not help, and forgets it when it goes", function()
    cluster:reset({ { name = "small", cpu = 4, memory = "16Gi" } })
    cluster:deploy("web", 1, { cpu = "3" })
    local pod = wait_for("the pod", function()
      return cluster:pods("web")[1]
    end)
    local stored = '{"version": 1, "pods": [{"pod": "%s/%s", "group": "small", "misses": 2, "missedAt": "%s"}]}'
    stored = stored:format(cluster.namespace, pod.metadata.name, pod.metadata.creationTimestamp)
    cluster:put_config_map("autoscaler-policy-state", { ["unhelped.json"] = stored })
    local running = cluster:run()
    cluster:wait_for_event(running, "NotTriggerScaleUp", "new nodes of small have not helped it")
    assert.same({}, cluster:nodes())

    cluster:scale("web", 0)
    wait_for("the pod to be forgotten", function()
      return cluster:config_map("autoscaler-policy-state").data["unhelped.json"] == ""
    end)
  end)
end)
