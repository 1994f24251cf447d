-- The daemon scaling replicas as the built-in controller does, and never against it.
local a = require("spec.support.autoscalers")
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local relay = require("spec.support.relay")
local replica_cluster = require("spec.support.replica_cluster")
local socket = require("socket")

describe("the daemon's replicas", function()
  local cluster

  setup(function()
    cluster = replica_cluster.start()
  end)

  -- Every size that a Deployment has had, from the API server's own record.
  local function sizes_since(version, name)
    local sizes = {}
    local path = "/apis/apps/v1/namespaces/%s/deployments?watch=1&timeoutSeconds=1&resourceVersion=%s"
    cluster:watch(path:format(cluster.namespace, version), function(_, deployment)
      if deployment.metadata.name == name and deployment.spec.replicas ~= sizes[#sizes] then
        table.insert(sizes, deployment.spec.replicas)
      end
    end)
    return sizes
  end

  it("follow a rising and falling load through the same sizes as kube-controller-manager's", function()
    local function play(jobs, millicores)
      cluster.metrics:set({ jobs = jobs, cpu = { ["cpu-theirs"] = millicores, ["cpu-ours"] = millicores } })
    end
    cluster:begin({})
    play("10", 50)
    local version = cluster:get("/apis/apps/v1/deployments?limit=1").metadata.resourceVersion
    local paced = {
      scaleUp = { policies = { { type = "Pods", value = 3, periodSeconds = 1 } } },
      scaleDown = { policies = { { type = "Percent", value = 50, periodSeconds = 1 } } },
    }
    paced.scaleDown.stabilizationWindowSeconds = 1
    for side, build in pairs({ theirs = a.hpa, ours = a.ours }) do
      cluster:autoscale(build("plain-" .. side, { maxReplicas = 9, metrics = { a.external("jobs", 10) } }), 1)
      cluster:autoscale(build("paced-" .. side, { behavior = paced, metrics = { a.external("jobs", 10) } }), 1)
      cluster:autoscale(build("cpu-" .. side, { metrics = { a.cpu(50) } }), 1)
    end
    cluster:start_controllers("horizontalpodautoscaling", replica_cluster.TIMING)
    cluster:run_replicas()

    for _, stage in ipairs({
      { jobs = "100", cpu = 170, sizes = { plain = 9, paced = 10, cpu = 4 } },
      { jobs = "20", cpu = 70, sizes = { plain = 2, paced = 2, cpu = 2 } },
    }) do
      play(stage.jobs, stage.cpu)
      for name, size in pairs(stage.sizes) do
        cluster:wait_for_replicas(name .. "-theirs", size)
        cluster:wait_for_replicas(name .. "-ours", size)
        cluster:wait_running(name .. "-theirs", size)
        cluster:wait_running(name .. "-ours", size)
      end
    end
    -- The steps on CPU depend on when each pod starts, so only where they settle is compared.
    for name, sizes in pairs({ plain = { 1, 4, 8, 9, 2 }, paced = { 1, 4, 7, 10, 5, 2 } }) do
      assert.same(sizes, sizes_since(version, name .. "-theirs"), name)
      assert.same(sizes, sizes_since(version, name .. "-ours"), name)
    end
  end)

  it("go from a spike to more replicas to more nodes, ordered ahead and once, and back", function()
    cluster:begin({ jobs = "20" }, { { name = "pool", cpu = 2, memory = "8Gi" } })
    local fast = { scaleUp = { policies = { { type = "Pods", value = 20, periodSeconds = 1 } } } }
    cluster:autoscale(a.ours("web", { behavior = fast, metrics = { a.external("jobs", 10) } }), 2, { cpu = "1" })
    local running = cluster:run_replicas({ "--cloud-provider=kwok", "--provision-ahead" })
    cluster:wait_running("web", 2)

    -- With no scheduler, no pod is ever found unschedulable: only the decision about replicas can bring nodes.
    cluster:stop("scheduler")
    cluster.metrics:set({ jobs = "80" })
    cluster:wait_for_replicas("web", 8)
    cluster:wait_for_nodes(running, 4)
    cluster.processes.scheduler:restart()
    cluster:wait_running("web", 8)
    cluster:let_sync(2)
    assert.equal(4, running:metric("cluster_autoscaler_scaled_up_nodes_total"))

    cluster.metrics:set({ jobs = "10" })
    cluster:wait_for_replicas("web", 1)
    cluster:wait_for_nodes(running, 1)
  end)

  it("are written for an HPA of every type of metric, in a status that kubectl reads as usual", function()
    cluster:begin({ cpu = { web = 100 }, requests = "2", hits = "4", quota = "1500m", jobs = "40" })
    local selected = a.external("jobs", 10)
    selected.external.metric.selector = { matchLabels = { queue = "mail" } }
    local function of_object(api_version, kind, name)
      local object = { apiVersion = api_version, kind = kind, name = "main" }
      local source = { describedObject = object, metric = { name = name }, target = a.target("Value", "10") }
      return { type = "Object", object = source }
    end
    local container = { name = "cpu", container = "app", target = a.target("AverageValue", "1") }
    local metrics = {
      a.cpu(50),
      selected,
      { type = "ContainerResource", containerResource = container },
      { type = "Pods", pods = { metric = { name = "requests" }, target = a.target("AverageValue", "4") } },
      of_object("networking.k8s.io/v1beta1", "Ingress", "hits"),
      of_object("v1", "Namespace", "quota"),
    }
    local path = cluster:autoscale(a.hpa("web", { metrics = metrics }), 2)
    cluster:wait_running("web", 2)

    local plan =
      autoscaler.json({ "plan", "-o", "json", "--kubeconfig", cluster.kubeconfig, replica_cluster.TIMING[3] })
    assert.same({ 2, 4 }, { plan.workloads[1].from, plan.workloads[1].to })
    local running = cluster:run_replicas({ "--own-hpas" })
    cluster:wait_for_event(running, "SuccessfulRescale", "^New size: 4; reason: external metric jobs above target$")
    local scaled = running:wait_until("the history to load", function()
      return running:ask(("history?workload=%s/web"):format(cluster.namespace)).events
    end)[1]
    assert.same(
      { "scale", "from 2 to 4 replicas: external metric jobs above target" },
      { scaled.action, scaled.detail }
    )
    running:wait_until("the status to settle", function()
      return cluster:kubectl({ "get", "hpa", "-n", cluster.namespace }):find("cpu: 25%%/50%%, 10/10 %(avg%) %+ 4 more")
    end)
    assert.is_string(cluster:get(path).status.lastScaleTime)
    local described = cluster:kubectl({ "describe", "hpa", "-n", cluster.namespace })
    for _, line in ipairs({
      'resource cpu of container "app" on pods: +25m / 1',
      '"requests" on pods: +2 / 4',
      '"hits" on Ingress/main %(target value%): +4 / 10',
      '"quota" on Namespace/main %(target value%): +1500m / 10',
      "4 current / 4 desired",
      "ScalingActive +True +ValidMetricFound",
    }) do
      assert.matches(line, described)
    end
    for _, asked in ipairs({
      "/jobs?labelSelector=queue=mail",
      "/v1beta2/namespaces/NS/pods/*/requests?labelSelector=app=web",
      "/NS/ingresses.networking.k8s.io/main/hits",
      "/NS/metrics/quota",
    }) do
      assert.is_string(cluster.metrics:requests((asked:gsub("NS", cluster.namespace)))[1], asked)
    end

    local writes = running:metric("autoscaler_replica_writes_total")
    cluster:let_sync(3)
    assert.equal(writes, running:metric("autoscaler_replica_writes_total"))

    -- A manual change is corrected, and a manual zero is respected.
    cluster:scale("web", 7)
    cluster:wait_for_replicas("web", 4)
    cluster:scale("web", 0)
    cluster:wait_for_condition(path, "ScalingActive", "False ScalingDisabled")
    assert.equal(0, cluster:replicas("web"))
  end)

  it("are left alone for an HPA, and for a PodAutoscaler with its target until the HPA is deleted", function()
    cluster:begin({ jobs = "30" })
    local hpa = cluster:autoscale(a.hpa("web", { metrics = { a.external("jobs", 10) } }), 1)
    local ours = cluster:autoscale(a.ours("web", { metrics = { a.external("jobs", 10) } }))
    cluster:run_replicas()
    assert.matches(
      "HorizontalPodAutoscaler web",
      (cluster:wait_for_condition(ours, "AbleToScale", "False TargetHasHPA"))
    )
    cluster:let_sync(2)
    assert.same({ 1 }, { cluster:replicas("web"), cluster:get(hpa).status.conditions })

    cluster:delete(hpa)
    cluster:wait_for_replicas("web", 3)
    cluster.running:wait_until("the columns", function()
      local columns = cluster:kubectl({ "get", "pa", "-n", cluster.namespace })
      return columns:find("web +Deployment/web +jobs: 10/10 +1 +20 +3 +ValidMetricFound"), columns
    end)
  end)

  it("are only logged in a dry run, and not written by a standby", function()
    cluster:begin({ jobs = "30" })
    local path = cluster:autoscale(a.ours("web", { metrics = { a.external("jobs", 10) } }), 1)
    local lease = cluster:create({
      apiVersion = "coordination.k8s.io/v1",
      kind = "Lease",
      metadata = { name = "autoscaler-lua", namespace = "kube-system" },
      spec = { holderIdentity = "another", leaseDurationSeconds = 3600 },
    })
    local standby = cluster:run_replicas({ "--leader-elect", "--leader-elect-retry-period=200ms" })
    cluster:run_replicas({ "--dry-run" }):wait_for_log("dry run: .* would scale Deployment/web from 1 to 3")
    cluster:let_sync(3)
    assert.same({ 1, 0 }, { cluster:replicas("web"), #cluster:events("SuccessfulRescale") })
    assert.is_nil(cluster:get(path).status)

    cluster:patch("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/" .. lease.metadata.name, {
      spec = { holderIdentity = "" },
    })
    standby:wait_for_log("scaled Deployment/web from 1 to 3")
  end)

  it("change while the node groups cannot be read, and say so when a write is refused", function()
    cluster:begin({ jobs = "30" })
    cluster:put_config_map("kwok-provider-templates", { templates = "[" })
    local path = cluster:autoscale(a.ours("web", { metrics = { a.external("jobs", 10) } }), 5)
    local faulty = relay.start(cluster)
    faulty:set_rules({ { match = "^PUT .*/scale", status = 403, body = '{"message": "not today"}' } })
    local running = cluster:run_replicas({ "--cloud-provider=kwok", "--kubeconfig=" .. faulty.kubeconfig })
    running:wait_for_log("the node groups cannot be read")
    assert.matches("not today", (cluster:wait_for_condition(path, "AbleToScale", "False FailedUpdateScale")))
    cluster:wait_for_event(running, "FailedRescale", "^New size: 3; .*not today")

    faulty:set_rules({ { match = "^PUT .*/scale", lose_answer = true, times = 1 } })
    cluster:wait_for_replicas("web", 3)
    cluster:wait_for_event(running, "SuccessfulRescale", "^New size: 3; reason: All metrics below target")
  end)

  it("wait out a whole stabilization window after a restart", function()
    cluster:begin({ jobs = "10" })
    local function with_window(seconds)
      return {
        metrics = { a.external("jobs", 10) },
        behavior = { scaleDown = { stabilizationWindowSeconds = seconds } },
      }
    end
    local patient = cluster:autoscale(a.ours("patient", with_window(3600)), 3)
    cluster:autoscale(a.ours("brief", with_window(2)), 3)
    local started = socket.gettime()
    cluster:run_replicas()
    cluster:wait_for_replicas("brief", 1)
    assert.is_true(socket.gettime() - started >= 2)
    cluster:wait_for_condition(patient, "AbleToScale", "True ScaleDownStabilized")
    assert.equal(3, cluster:replicas("patient"))
  end)

  it("obey policies that limit, follow and wait for idleness, across a restart", function()
    cluster:begin({ jobs = "0" })
    local policy = [[return {
      max_replicas = function(workload) return workload.name == "greedy" and 2 or nil end,
      scale = function(workload, ctx)
        if workload.name == "idle" then
          ctx.metric("idle_since", ctx.now - (workload.metrics[1].idle_seconds or 0))
        end
      end,
    }]]
    local flags = {
      "--policy=" .. files.temp_file("mine.lua", policy),
      "--policy=" .. files.absolute("examples/policies/follow.lua"),
    }
    local metrics = { a.external("jobs", 10) }
    local greedy = cluster:autoscale(a.ours("greedy", { minReplicas = 5, metrics = metrics }), 1)
    cluster:autoscale(a.ours("cache", { policies = { "follow" }, params = { follow = "greedy" } }), 4)
    local idle = cluster:autoscale(a.ours("idle", { metrics = metrics }), 1)
    local function stored_idle_time()
      local _, history = a.condition(cluster:get(idle).status, "autoscaler.lua/History")
      return history and tonumber(history:match('"idleSince":%[(%d+)%]'))
    end

    local first = cluster:run_replicas(flags)
    cluster:wait_for_replicas("cache", 2)
    local since = first:wait_until("the idle time to be stored", stored_idle_time)
    first:stop()
    local second = cluster:run_replicas(flags)
    cluster:let_sync(3)
    assert.near(since, second:metric("autoscaler_policy_value", { name = "idle_since" }), 0.01)
    cluster:wait_for_condition(greedy, "ScalingLimited", "True PolicyLimit")
    assert.same({ 2, 2, since }, { cluster:replicas("greedy"), cluster:replicas("cache"), stored_idle_time() })
  end)

  it("keep to a rate limit, and wake from zero, after a kill between the scale and the status", function()
    cluster:begin({ jobs = "10", mail = "0" })
    local slow = { scaleDown = { policies = { { type = "Pods", value = 1, periodSeconds = 1800 } } } }
    local limited = cluster:autoscale(a.hpa("limited", { behavior = slow, metrics = { a.external("jobs", 10) } }), 4)
    local idle = cluster:autoscale(a.ours("idle", { minReplicas = 0, metrics = { a.external("mail", 10) } }), 1)
    -- The daemon never learns that its writes succeeded, so it writes no status after them.
    local faulty = relay.start(cluster)
    faulty:set_rules({ { match = "^PUT .*/scale", withhold_answer = true } })
    local first = cluster:run_replicas({ "--own-hpas", "--kubeconfig=" .. faulty.kubeconfig })
    cluster:wait_for_replicas("limited", 3)
    cluster:wait_for_replicas("idle", 0)
    first:signal("KILL")
    first:wait()
    assert.same({}, { cluster:get(limited).status.lastScaleTime, cluster:get(idle).status.lastScaleTime })

    local plan =
      autoscaler.json({ "plan", "-o", "json", "--kubeconfig", cluster.kubeconfig, replica_cluster.TIMING[2] })
    assert.same({ "limited", 3 }, { plan.workloads[2].autoscaler:match("[^/]+$"), plan.workloads[2].to })
    cluster.metrics:set({ jobs = "10", mail = "20" })
    cluster:run_replicas({ "--own-hpas" })
    cluster:wait_for_replicas("idle", 2)
    cluster:wait_for_condition(idle, "ScaledToZero", "False NotScaledToZero")
    cluster:scale("idle", 0)
    cluster:wait_for_condition(idle, "ScalingActive", "False ScalingDisabled")
    cluster:let_sync(8)
    assert.same({ 3, 0 }, { cluster:replicas("limited"), cluster:replicas("idle") })
  end)

  it("do not go to zero while that cannot be recorded, but still grow", function()
    cluster:begin({ jobs = "30", mail = "0" })
    cluster:autoscale(
      a.ours("web", { behavior = { scaleUp = { selectPolicy = "Max" } }, metrics = { a.external("jobs", 10) } }),
      1
    )
    cluster:autoscale(a.ours("idle", { minReplicas = 0, metrics = { a.external("mail", 10) } }), 1)
    local faulty = relay.start(cluster)
    faulty:set_rules({ { match = "^PATCH .*/status", status = 403, body = '{"message": "not today"}' } })
    local running = cluster:run_replicas({ "--kubeconfig=" .. faulty.kubeconfig })
    cluster:wait_for_replicas("web", 3)
    cluster:wait_for_event(running, "FailedRescale", "^New size: 0; .*cannot record the change")
    assert.equal(1, cluster:replicas("idle"))
    faulty:set_rules({})
    cluster:wait_for_replicas("idle", 0)
  end)

  it("of a custom resource are scaled, by a role with no more than the manual lists", function()
    cluster:begin({ jobs = "30" })
    local scale = { specReplicasPath = ".spec.size", statusReplicasPath = ".status.size" }
    scale.labelSelectorPath = ".status.selector"
    local version = { name = "v2", served = true, storage = true, subresources = { scale = scale } }
    version.schema = { openAPIV3Schema = { type = "object", ["x-kubernetes-preserve-unknown-fields"] = true } }
    local names = { kind = "Goose", plural = "geese" }
    cluster:create({
      apiVersion = "apiextensions.k8s.io/v1",
      kind = "CustomResourceDefinition",
      metadata = { name = "geese.example.com" },
      spec = { group = "example.com", scope = "Namespaced", names = names, versions = { version } },
    })
    local function rule(group, resources, verbs)
      return { apiGroups = { group }, resources = resources, verbs = verbs }
    end
    local account = cluster:service_account("replicas", {
      rule("", { "pods", "nodes" }, { "list", "watch" }),
      rule("", { "events" }, { "create", "patch" }),
      rule("autoscaler.lua", { "podautoscalers" }, { "list", "watch" }),
      rule("autoscaler.lua", { "podautoscalers/status" }, { "patch" }),
      rule("autoscaling", { "horizontalpodautoscalers" }, { "list", "watch" }),
      rule("*", { "*/scale" }, { "get", "update" }),
      rule("external.metrics.k8s.io", { "*" }, { "list" }),
    })
    local geese = ("/apis/example.com/v2/namespaces/%s/geese"):format(cluster.namespace)
    local running = cluster:run_replicas({ "--kubeconfig=" .. account.kubeconfig })
    running:wait_until("the kind to be served", function()
      local goose =
        { apiVersion = "example.com/v2", kind = "Goose", metadata = { name = "flock" }, spec = { size = 1 } }
      goose.status = { size = 1, selector = "app in (flock),!retired" }
      return cluster:try("POST", geese, goose) == 201
    end)
    local metrics = { a.external("jobs", 10) }
    local function of_kind(name, api_version, kind)
      local target = { apiVersion = api_version, kind = kind, name = name }
      return cluster:autoscale(a.ours(name, { scaleTargetRef = target, metrics = metrics }))
    end
    of_kind("flock", "example.com/v1", "Goose")
    local outside = of_kind("big", "v1", "Node")
    cluster:autoscale(a.ours("web", { metrics = metrics }), 1)

    running:wait_until("three geese", function()
      return cluster:get(geese .. "/flock").spec.size == 3
    end)
    cluster:wait_for_replicas("web", 3)
    assert.matches("in no namespace", (cluster:wait_for_condition(outside, "AbleToScale", "False FailedGetScale")))
  end)

  it("have a resource that takes the stored sample, and refuses what cannot work", function()
    cluster:kubectl({ "create", "--dry-run=server", "-f", "spec/formats/v1/pod_autoscaler.yaml" })
    local path = "/apis/autoscaler.lua/v1/namespaces/default/podautoscalers?dryRun=All"
    assert.equal(201, (cluster:try("POST", path, a.ours("fraction", { metrics = { a.external("jobs", 0.5) } }))))
    for message, fields in pairs({
      ["must not be above maxReplicas"] = { minReplicas = 30 },
      ["to wake the target"] = { minReplicas = 0 },
      ["spec.scaleTargetRef.name"] = { scaleTargetRef = { kind = "Deployment", name = "../other" } },
      ["the field that its type names"] = { metrics = { { type = "Pods" } } },
      ["spec.metrics[0].external.target"] = { metrics = { a.external("jobs", nil) } },
      ["target.averageValue in body should match"] = { metrics = { a.external("jobs", "lots") } },
      ["spec.policies[0]"] = { policies = { "/etc/mine.lua" } },
    }) do
      local status, answer = cluster:try("POST", path, a.ours("odd", fields))
      assert.equal(422, status)
      assert.matches(message, answer.message, 1, true)
    end
  end)
end)
