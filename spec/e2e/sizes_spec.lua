-- The daemon sizing containers: recommendations, checkpoints, updates and the webhook.
local a = require("spec.support.autoscalers")
local api = require("spec.support.api")
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local free_port = require("spec.support.free_port")
local http = require("spec.support.http")
local json = require("spec.support.json")
local kwok = require("spec.support.kwok")
local mime = require("mime")
local size_cluster = require("spec.support.size_cluster")
local sizing = require("spec.support.sizing")
local wait_for = require("spec.support.wait_for")

local vpa = sizing.vpa

local function uids(pods)
  local set = {}
  for _, pod in ipairs(pods) do
    set[pod.metadata.uid] = true
  end
  return set
end

describe("the daemon's sizes", function()
  local cluster

  setup(function()
    cluster = size_cluster.start()
  end)

  before_each(function()
    cluster:begin()
  end)

  local function checkpoint_path(name)
    return ("/apis/%s/namespaces/%s/verticalpodautoscalercheckpoints/%s"):format(sizing.API, cluster.namespace, name)
  end

  local function served_certificate()
    local secret = cluster:find(size_cluster.SECRET)
    return secret and mime.unb64(secret.data["tls.crt"])
  end

  it("appear as a recommendation, which a new pod and its sidecar are admitted with", function()
    local sidecar = { name = "proxy", image = "proxy", restartPolicy = "Always" }
    cluster:deploy("web", 1, { spec = { initContainers = { sidecar } } })
    cluster:deploy("theirs", 1)
    local first, foreign = cluster:wait_running("web", 1)[1], cluster:wait_running("theirs", 1)[1]
    local path = cluster:add(vpa("web", "Initial"))
    local not_ours = cluster:add(vpa("theirs", "Recreate", { recommenders = false }))
    cluster:run_sizes()
    cluster:wait_for_target(path, "cpu", "587m")
    assert.matches("web +Initial +587m +%S+ +True", cluster:kubectl({ "get", "vpa", "-n", cluster.namespace }))

    cluster:wait_for_admission(first, "587m")
    cluster:scale("web", 2)
    for _, pod in ipairs(cluster:wait_running("web", 2)) do
      local is_new = pod.metadata.uid ~= first.metadata.uid
      assert.equal(is_new and "587m" or "100m", pod.spec.containers[1].resources.requests.cpu)
      assert.equal(is_new and "587m" or nil, (pod.spec.initContainers[1].resources.requests or {}).cpu)
      assert.equal(is_new, (pod.metadata.annotations or {})["autoscaler.lua/sized"] ~= nil)
    end
    local limited = { requests = { cpu = "100m" }, limits = { cpu = "300m" } }
    assert.equal("1761m", cluster:admit_like(first, limited).spec.containers[1].resources.limits.cpu)

    local limits = { limits = { { type = "Container", max = { cpu = "900m" } } } }
    cluster:add({ apiVersion = "v1", kind = "LimitRange", metadata = { name = "limits" }, spec = limits })
    cluster:let_update(2)
    local held = cluster:admit_like(first, limited).spec.containers[1].resources
    assert.same({ "300m", "900m" }, { held.requests.cpu, held.limits.cpu })

    assert.is_nil(cluster:get(not_ours).status)
    assert.is_nil(cluster:admit_like(foreign, limited).spec.containers[1].resources.requests.memory)
    local name = cluster.namespace .. "/web"
    local live = autoscaler.json({ "explain", "vpa", name, "--kubeconfig", cluster.kubeconfig, "-o", "json" })
    assert.same(cluster:target(path), live.containers[1].target)

    cluster:delete(path)
    cluster.running:wait_until("the configuration to be emptied", function()
      return not cluster:get(size_cluster.CONFIGURATION).webhooks
    end)
  end)

  it("are boosted for a pod's start, within a node, a LimitRange and a quota, and then resized back", function()
    local first = cluster:deploy_with_history("web", 1)[1]
    local function boost(cpu)
      return { startupBoost = { cpu = cpu } }
    end
    local path = cluster:add(vpa("web", "Off", boost({ type = "Factor", factor = 3, durationSeconds = 2 })))
    local running = cluster:run_sizes({ "--feature-gates=CPUStartupBoost=true" })
    local limited = { requests = { cpu = "100m" }, limits = { cpu = "200m" } }
    local function wait_for_boost(resources, request, limit)
      running:wait_until("a boost to " .. request, function()
        local given = cluster:admit_like(first, resources).spec.containers[1].resources
        return given.requests.cpu == request and (given.limits or {}).cpu == limit, json.encode(given)
      end)
    end
    wait_for_boost(limited, "300m", "600m")
    cluster:scale("web", 2)
    cluster:wait_for_event(running, "InPlaceResizedByVPA", "app from cpu 300m, memory 64Mi to cpu 100m, memory 64Mi")
    cluster:wait_for_requests("web", 2, "100m")
    cluster:let_update()
    assert.same({ 1, 0 }, { cluster:writes("resize"), cluster:writes("eviction") })

    cluster:patch(path, { spec = { updatePolicy = { updateMode = "Initial" } } })
    wait_for_boost(limited, "1761m", "3522m")
    cluster:patch(path, { spec = boost({ factor = 1000 }) })
    wait_for_boost(limited, "100", "200")
    local limits = { limits = { { type = "Container", max = { cpu = "8" } } } }
    cluster:add({ apiVersion = "v1", kind = "LimitRange", metadata = { name = "limits" }, spec = limits })
    running:wait_until("the webhook to see the LimitRange", function()
      return pcall(cluster.admit_like, cluster, first, limited)
    end)
    wait_for_boost(limited, "4", "8")
    local hard = { ["requests.cpu"] = "2200m" }
    local quota =
      cluster:add({ apiVersion = "v1", kind = "ResourceQuota", metadata = { name = "q" }, spec = { hard = hard } })
    cluster:patch(quota .. "/status", { status = { hard = hard, used = { ["requests.cpu"] = "200m" } } })
    running:wait_until("the webhook to see the quota", function()
      return pcall(cluster.admit_like, cluster, first, limited)
    end)
    wait_for_boost(limited, "2", "4")
  end)

  it("come from policies that see a pod's annotations and what they observed, with a shadow's beside them", function()
    cluster:deploy("web", 1)
    local pod = cluster:wait_running("web", 1)[1]
    cluster:patch(api.path_of(pod), { metadata = { annotations = { cores = "2" } } })
    local path = cluster:add(vpa("web", "Off", nil, { annotations = { ["autoscaler.lua/policies"] = "mine" } }))
    local mine = [[return {
      opt_in = true,
      observe = function(ctx) ctx.state.extra = 1 end,
      resources = function(container, ctx) return { cpu = container.annotations.cores + ctx.state.extra } end,
    }]]
    local shadow = "return { resources = function() return { cpu = 7 } end }"
    local running = cluster:run_sizes({
      "--policy=" .. files.temp_file("mine.lua", mine),
      "--shadow-policy=" .. files.temp_file("seven.lua", shadow),
    })
    cluster:wait_for_target(path, "cpu", "3")
    running:wait_for_log("shadow: [^\n]*web[^\n]*cpu 3[^\n]*shadow@%x+ [^\n]*cpu 7")
    assert.equal("3", cluster:target(path).cpu)
  end)

  it("resize running pods in place, and evict those that cannot be", function()
    local before = cluster:deploy_with_history("web", 2)
    cluster:deploy_with_history("bare", 2)
    local no_requests = '[{"op": "remove", "path": "/spec/template/spec/containers/0/resources"}]'
    local deployment = ("/apis/apps/v1/namespaces/%s/deployments/bare"):format(cluster.namespace)
    cluster:request("PATCH", deployment, no_requests, "application/json-patch+json")
    local running = cluster:run_sizes()
    cluster:wait_for_requests("bare", 2, nil)
    autoscaler.run({ "pause", "--only=sizes", "--kubeconfig=" .. cluster.kubeconfig })
    local path = cluster:add(vpa("web", "InPlaceOrRecreate"))
    cluster:add(vpa("bare", "InPlaceOrRecreate"))
    local held = pcall(running.wait_until, running, "the pause to hold the pods", function()
      return json.encode(cluster:get(path)):find("sizes are paused")
    end)
    local resizes = cluster:events("InPlaceResizedByVPA")
    autoscaler.run({ "resume", "--kubeconfig=" .. cluster.kubeconfig })
    assert.same({ true, {} }, { held, resizes })

    assert.same(uids(before), uids(cluster:wait_for_requests("web", 2, "587m")))
    cluster:wait_for_event(running, "InPlaceResizedByVPA", "app from cpu 100m, memory 64Mi to cpu 587m, memory 250Mi")
    -- A resize may not change a pod's class of service.
    cluster:wait_for_requests("bare", 2, "587m")
    cluster:wait_for_event(running, "FailedResize", "QOS")
    assert.equal(2, cluster:writes("eviction"))

    local infeasible = { type = "PodResizePending", status = "True", reason = "Infeasible" }
    cluster:patch(api.path_of(before[1]) .. "/status", { status = { conditions = { infeasible } } })
    cluster:wait_for_event(running, "EvictedByVPA", "ResizeFailed")
    local events = running:ask(("history?pod=%s/%s"):format(cluster.namespace, before[1].metadata.name)).events
    assert.same({ 2, "resize" }, { #events, events[1].action })
    assert.matches("^evicted .*ResizeFailed", events[2].detail)
  end)

  it("hold an eviction back for a budget, and then for the rate limit", function()
    local before = cluster:deploy_with_history("web", 4)
    local budget = cluster:budget("web", { minAvailable = 4 })
    local path = cluster:add(vpa("web", "Auto"))
    local running = cluster:run_sizes({ "--eviction-rate-limit=0.001" })
    assert.matches("web allows no further disruption", cluster:wait_for_state(path, "UpdatesHeld", "True NotEnoughPdb"))
    cluster:let_update()
    assert.same(uids(before), uids(cluster:pods("web")))

    cluster:patch(budget, { spec = { minAvailable = 1 } })
    cluster:wait_for_event(running, "EvictedByVPA", "OutsideBounds")
    cluster:let_update(4)
    assert.equal(1, cluster:writes("eviction"))

    running:stop()
    cluster:run_sizes()
    cluster:wait_for_requests("web", 4, "587m")
  end)

  it("leave a budget to a drain, and stay within what a node group can hold", function()
    local big = { name = "big", cpu = 100, memory = "100Gi" }
    local pod = cluster:deploy_with_history("web", 4, 200)[1]
    cluster:create(kwok.node(big, "going"))
    local moved = { apiVersion = "v1", kind = "Pod", spec = { nodeName = "going", containers = pod.spec.containers } }
    moved.metadata = { name = "moved", labels = { app = "web" } }
    cluster:add(moved)
    cluster:wait_running("web", 5)
    cluster:budget("web", { minAvailable = 4 })
    local path = cluster:add(vpa("web", "Off"))
    local running = cluster:run_sizes({
      "--cloud-provider=kwok",
      "--scale-down-enabled=false",
      "--kubeconfig=" .. cluster.kubeconfig,
    })
    cluster:wait_for_target(path, "cpu", "100")
    cluster:wait_for_event(running, "NoNodeLargeEnough", "a node of the group big")
    running:stop()

    -- Cluster Autoscaler is draining the node, beside a daemon with no cloud.
    local taint = { key = "ToBeDeletedByClusterAutoscaler", value = tostring(os.time()), effect = "NoSchedule" }
    cluster:patch("/api/v1/nodes/going", { spec = { taints = { taint } } })
    local bounds = { containerPolicies = { { containerName = "*", maxAllowed = { cpu = "1" } } } }
    cluster:patch(path, { spec = { updatePolicy = { updateMode = "Recreate" }, resourcePolicy = bounds } })
    running = cluster:run_sizes()
    cluster:wait_for_state(path, "UpdatesHeld", "True NotEnoughPdb")
    assert.equal(0, cluster:writes("eviction"))
    cluster:patch("/api/v1/nodes/going", { spec = { taints = json.null } })
    cluster:wait_for_event(running, "EvictedByVPA")
  end)

  it("raise memory after an OOM kill, and are not changed by a restart", function()
    cluster:deploy("web", 2, { memory = "400Mi" })
    local pod = cluster:wait_running("web", 2)[1]
    local path = cluster:add(vpa("web", "InPlaceOrRecreate"))
    local running = cluster:run_sizes()
    cluster:wait_for_target(path, "memory", "250Mi")

    local ended = { reason = "OOMKilled", exitCode = 137, startedAt = api.timestamp(5), finishedAt = api.timestamp() }
    local status = { name = "app", image = "app", imageID = "", ready = true, restartCount = 1 }
    status.lastState = { terminated = ended }
    cluster:patch(api.path_of(pod) .. "/status", { status = { containerStatuses = { status } } })
    -- 100Mi more than the request, which was 400Mi or has just become 250Mi; the end of that bucket; 15% more.
    local raised = running:wait_until("more memory", function()
      local target = cluster:target(path)
      return (target.memory == "628694953" or target.memory == "442809964") and target, target.memory
    end)
    running:wait_until("the killed pod to get it", function()
      return cluster:get(api.path_of(pod)).spec.containers[1].resources.requests.memory == raised.memory
    end)
    cluster:let_update(2)

    running:signal("KILL")
    running:wait()
    local pods, certificate = cluster:pods("web"), served_certificate()
    cluster:run_sizes()
    cluster:let_update()
    assert.same(raised, cluster:target(path))
    assert.is_nil(a.condition(cluster:get(path).status, "LowConfidence"))
    assert.same(pods, cluster:pods("web"))
    assert.equal(certificate, served_certificate())
    local owner = cluster:get(checkpoint_path("web-app")).metadata.ownerReferences[1]
    assert.equal(cluster:get(path).metadata.uid, owner.uid)
  end)

  it("raise memory after an OOM kill that fails a Job's pod", function()
    local owner = { apiVersion = "batch/v1", kind = "Job", name = "batch", uid = "1", controller = true }
    local container = { name = "app", image = "app", resources = { requests = { memory = "400Mi" } } }
    local pod = cluster:add({
      apiVersion = "v1",
      kind = "Pod",
      metadata = { name = "batch-1", ownerReferences = { owner } },
      spec = { containers = { container }, restartPolicy = "Never", schedulerName = "none" },
    })
    local ended = { reason = "OOMKilled", exitCode = 137, startedAt = api.timestamp(5), finishedAt = api.timestamp() }
    local status = { name = "app", image = "app", imageID = "", ready = false, restartCount = 0 }
    status.state = { terminated = ended }
    cluster:patch(pod .. "/status", { status = { phase = "Failed", containerStatuses = { status } } })

    local target = { apiVersion = "batch/v1", kind = "Job", name = "batch" }
    local path = cluster:add(vpa("batch", "Off", { targetRef = target }))
    cluster:run_sizes()
    cluster:wait_for_target(path, "memory", "628694953")
  end)

  it("evict nothing while the API server cannot reach the webhook, which blocks no pod", function()
    local before = cluster:deploy_with_history("web", 2)
    local path = cluster:add(vpa("web", "Recreate"))
    local running = cluster:run_sizes({ "--webhook-service-port=" .. free_port() })
    running:wait_until("the configuration", function()
      return cluster:find(size_cluster.CONFIGURATION)
    end)
    cluster:wait_for_state(path, "UpdatesHeld", "True WebhookDown")
    cluster:let_update()
    assert.same(uids(before), uids(cluster:pods("web")))
    assert.equal(0, running:metric("autoscaler_webhook_reachable"))
    assert.same({}, cluster:admit_like(before[1]).spec.containers[1].resources)
  end)

  it("do not repeat an eviction that changed nothing, even after a restart", function()
    local before = cluster:deploy_with_history("web", 2)
    local path = cluster:add(vpa("web", "Initial"))
    -- With an election, each start serves the path that the first one registered.
    cluster:run_sizes({ "--leader-elect=true" })
    cluster:wait_for_admission(before[1], "587m")
    -- The test of the webhook goes on passing, but no pod is sent to it, and the daemon may not put that right.
    cluster.running:stop()
    local blind = '[{"op": "add", "path": "/webhooks/0/objectSelector", "value": {"matchLabels": {"no": "pod"}}}]'
    cluster:request("PATCH", size_cluster.CONFIGURATION, blind, "application/json-patch+json")
    local account = cluster:service_account("unable", size_cluster.role("mutatingwebhookconfigurations"))
    wait_for("a later second than the pods'", function()
      return api.timestamp(1) > before[1].metadata.creationTimestamp
    end)
    cluster:patch(path, { spec = { updatePolicy = { updateMode = "Recreate" } } })

    for _, evictions in ipairs({ 1, 0 }) do
      cluster:run_sizes({ "--kubeconfig=" .. account.kubeconfig, "--leader-elect=true" })
      cluster:wait_for_state(path, "UpdatesHeld", "True EvictionChangedNothing")
      cluster:let_update()
      assert.equal(evictions, cluster:writes("eviction"))
      cluster.running:stop()
    end
  end)

  it("are only recommended while another VPA's webhook runs, and leave CPU to an HPA", function()
    local before = cluster:deploy_with_history("web", 2)
    local lease = api.path_of(cluster:create({
      apiVersion = "coordination.k8s.io/v1",
      kind = "Lease",
      metadata = { name = "vpa-admission-controller", namespace = "default" },
      spec = { renewTime = api.timestamp(-3600):gsub("Z", ".000000Z") },
    }))
    local path = cluster:add(vpa("web", "InPlaceOrRecreate", { recommenders = false }))
    local running = cluster:run_sizes({ "--own-vpas" })
    cluster:wait_for_target(path, "cpu", "587m")
    cluster:wait_for_state(path, "UpdatesHeld", "True OnlyRecommending")
    running:wait_for_log("no pod is evicted for a new size: another VPA's webhook")
    assert.same({}, cluster:admit_like(before[1]).spec.containers[1].resources)

    cluster:add(a.hpa("web", { metrics = { a.cpu(50) } }))
    cluster:wait_for_state(path, "ResourceLeftAlone", "True HorizontalAutoscaler")
    cluster:delete(lease)
    cluster:wait_for_event(running, "ResizedPod", "to cpu 100m, memory 250Mi")
  end)

  it("set a damaged checkpoint aside, and lower nothing without metrics", function()
    cluster:deploy_with_history("web", 1, 2)
    cluster:deploy("hurt", 1)
    local damaged = sizing.checkpoint("hurt", "app", 1, 2 ^ 30, os.time())
    damaged.status.cpuHistogram.bucketWeights = { ["900"] = 1 }
    damaged = cluster:get(cluster:add(damaged))
    local web, hurt = cluster:add(vpa("web", "Off")), cluster:add(vpa("hurt", "Off"))
    local running = cluster:run_sizes({ "--checkpoint-interval=0" })
    cluster:wait_for_target(web, "cpu", "2406m")
    cluster:wait_for_target(hurt, "cpu", "587m")
    cluster:wait_for_event(running, "CheckpointDamaged", "hurt%-app is set aside.*bucketWeights.900")
    running:wait_until("the sound checkpoint to be added to", function()
      return cluster:get(checkpoint_path("web-app")).status.totalSamplesCount > 8 * 1440 + 2
    end)
    assert.same(damaged, cluster:get(checkpoint_path("hurt-app")))
    assert.is_nil(cluster:find(size_cluster.CONFIGURATION))
    cluster:delete(checkpoint_path("hurt-app"))
    running:wait_until("a new checkpoint", function()
      return cluster:find(checkpoint_path("hurt-app"))
    end)

    cluster.metrics:set({})
    cluster:wait_for_state(web, "LowConfidence", "True NoMetrics")
    cluster:patch(
      web,
      { metadata = { annotations = { ["autoscaler.lua/params"] = "recommendation_margin_fraction: 0" } } }
    )
    local readings = #cluster.metrics:requests(cluster.namespace)
    running:wait_until("more readings", function()
      return #cluster.metrics:requests(cluster.namespace) > readings + 3
    end)
    assert.equal("2406m", cluster:target(web).cpu)
    cluster.metrics:set({ cpu = "500m", memory = "100Mi" })
    cluster:wait_for_target(web, "cpu", "2093m")
  end)

  it("are served by a standby, with a certificate that is trusted before it is rotated in", function()
    local pod = cluster:deploy_with_history("web", 1)[1]
    cluster:add(vpa("web", "Initial"))
    -- As an installer leaves them.
    local metadata = { name = "autoscaler-lua-webhook", namespace = "kube-system" }
    cluster:create({ apiVersion = "v1", kind = "Secret", metadata = metadata })
    cluster:request("POST", size_cluster.CONFIGURATION:match("(.*)/"), { metadata = { name = metadata.name } })
    local election = { "--leader-elect=true", "--webhook-certificate-lifetime=6s" }
    cluster
      :run_sizes({ "--webhook-listen-address=127.0.0.1:" .. free_port(), unpack(election) })
      :wait_for_log("now leads")
    local standby = cluster:run_sizes(election)
    cluster:wait_for_admission(pod, "587m")

    local first = served_certificate()
    local second = standby:wait_until("a new certificate", function()
      local now = served_certificate()
      return now ~= first and now
    end)
    local trusted = mime.unb64(cluster:get(size_cluster.CONFIGURATION).webhooks[1].clientConfig.caBundle)
    assert.truthy(trusted:find(second, 1, true))
    standby:wait_until("the standby to serve another", function()
      return pcall(http.connect, cluster.webhook_port, files.temp_file("ca.crt", served_certificate()))
    end)
    cluster:wait_for_admission(pod, "587m")
    assert.equal(0, standby:metric("autoscaler_leader"))
  end)

  it("tell a recommendation to the API server, and to no other caller of the Service", function()
    local pod = cluster:deploy_with_history("web", 1)[1]
    cluster:add(vpa("web", "Initial"))
    cluster:run_sizes({})
    cluster:wait_for_admission(pod, "587m")

    local connection = http.connect(cluster.webhook_port, files.temp_file("ca.crt", served_certificate()))
    local request =
      { uid = "1", kind = { kind = "Pod" }, operation = "CREATE", namespace = cluster.namespace, object = pod }
    for _, path in ipairs({ "/", "/" .. ("0"):rep(32) }) do
      local body = json.encode({ kind = "AdmissionReview", request = request })
      local reply = connection:request({ method = "POST", path = path, body = body })
      assert.same({ 403, "only the API server may call this webhook\n" }, { reply.status, reply.body })
    end
  end)

  it("use a mounted certificate, and refuse bad requests without harm to the next", function()
    local pod = cluster:deploy_with_history("web", 1)[1]
    cluster:add(vpa("web", "Initial"))
    local pair = cluster.authority:issue("/CN=webhook", "IP:127.0.0.1")
    local running = cluster:run_sizes({
      "--webhook-url=https://127.0.0.1:" .. cluster.webhook_port,
      "--tls-cert-file=" .. pair.cert,
      "--tls-private-key=" .. pair.key,
      "--client-ca-file=" .. cluster.ca_file,
    })
    cluster:wait_for_admission(pod, "587m")
    assert.is_nil(cluster:find(size_cluster.SECRET))

    local connection = http.connect(cluster.webhook_port, cluster.ca_file)
    local function post(body)
      return connection:request({ method = "POST", path = "/", body = body })
    end
    for _, body in ipairs({ "", "{", "[]", '{"kind": "AdmissionReview"}', ("["):rep(100000), "\0\255" }) do
      assert.equal(400, post(body).status)
    end
    local function review(object)
      local request = { uid = "1", kind = { kind = "Pod" }, operation = "CREATE", namespace = cluster.namespace }
      request.object = object
      return json.decode(post(json.encode({ kind = "AdmissionReview", request = request })).body).response
    end
    local function with_container(container)
      return { metadata = pod.metadata, spec = { containers = { container } } }
    end
    for _, object in ipairs({ {}, { metadata = 1, spec = 1 }, with_container(1) }) do
      assert.same({ uid = "1", allowed = true }, review(object))
    end
    local patch = mime.unb64(review(with_container({ name = "app", resources = json.null })).patch)
    assert.equal("587m", json.decode(patch)[1].value.requests.cpu)
    -- The refusal comes before any of the body.
    connection.stream:send("POST / HTTP/1.1\r\nHost: webhook\r\nContent-Length: 5000000\r\n\r\n")
    assert.matches("^HTTP/1.1 413", (http.read_head(connection.stream)))
    local huge = json.decode(json.encode(pod))
    huge.metadata = { name = "huge", ownerReferences = pod.metadata.ownerReferences }
    huge.spec.containers[1].args, huge.status = { ("x"):rep(1100000) }, nil
    local admitted = cluster:request("POST", api.collection_of(pod) .. "?dryRun=All", huge)
    assert.equal("587m", admitted.spec.containers[1].resources.requests.cpu)

    files.write(pair.key, "half written")
    running:wait_for_log("the webhook keeps its last certificate")
    cluster:wait_for_admission(pod, "587m")
    local renewed = cluster.authority:issue("/CN=renewed", "IP:127.0.0.1")
    files.write(pair.cert, files.read(renewed.cert))
    files.write(pair.key, files.read(renewed.key))
    running:wait_until("the renewed certificate", function()
      local ok, again = pcall(http.connect, cluster.webhook_port, cluster.ca_file)
      return ok and again.stream:getpeercertificate():subject()[1].value == "renewed"
    end)
  end)

  it("stay within a ResourceQuota, when pods are replaced and when more are made", function()
    -- The controller can miss a deletion, and then counts again only at its next period.
    cluster:start_controllers("resourcequota", { "--resource-quota-sync-period=1s" })
    local pod = cluster:deploy_with_history("web", 4)[1]
    local spec = { hard = { ["requests.cpu"] = "1500m" } }
    local quota = cluster:add({ apiVersion = "v1", kind = "ResourceQuota", metadata = { name = "team" }, spec = spec })
    local function wait_for_use(cpu)
      wait_for("the quota to count " .. cpu, function()
        local used = ((cluster:get(quota).status or {}).used or {})["requests.cpu"]
        return used == cpu, used
      end)
    end
    wait_for_use("400m")
    local path = cluster:add(vpa("web", "Recreate"))
    cluster:run_sizes()
    assert.matches("team", cluster:wait_for_state(path, "RecommendationLimited", "True ResourceQuota"))
    cluster:wait_for_requests("web", 4, "300m")
    wait_for_use("1200m")

    -- 300m is left, and two more pods share it.
    cluster:patch(path, { spec = { updatePolicy = { updateMode = "Initial" } } })
    cluster:let_update(2)
    cluster:scale("web", 6)
    cluster:wait_running("web", 6)
    assert.same({}, cluster:events("FailedCreate"))

    -- A role from before quotas were read: memory is lowered, and CPU is not raised.
    cluster.running:stop()
    cluster:delete(quota)
    cluster:patch(path, { spec = { updatePolicy = { updateMode = "Recreate" } } })
    local account = cluster:service_account("older", size_cluster.role("resourcequotas"))
    cluster:run_sizes({ "--kubeconfig=" .. account.kubeconfig })
    assert.matches("cannot be read", cluster:wait_for_state(path, "UpdatesHeld", "True ResourceQuota"))
    local admitted = cluster:admit_like(pod, { requests = { cpu = "100m", memory = "1Gi" } })
    assert.same({ cpu = "100m", memory = "250Mi" }, admitted.spec.containers[1].resources.requests)
    assert.equal(0, cluster:writes("eviction"))
  end)

  it("cost one pod if replacements are refused, and none if resizes are forbidden", function()
    local pod = cluster:deploy_with_history("web", 4)[1]
    local api_version = "admissionregistration.k8s.io/v1"
    local policies = "/apis/" .. api_version .. "/validatingadmissionpolic"
    local rule = { apiGroups = { "" }, apiVersions = { "v1" }, resources = { "pods", "pods/resize" } }
    rule.operations = { "CREATE", "UPDATE" }
    local small = "object.spec.containers[0].resources.requests.cpu == '100m'"
    local validation = { expression = small, reason = "Forbidden", message = "only small pods" }
    local here = { matchLabels = { ["kubernetes.io/metadata.name"] = cluster.namespace } }
    local matched = { resourceRules = { rule }, namespaceSelector = here }
    cluster:request("POST", policies .. "ies", {
      metadata = { name = "small" },
      spec = { matchConstraints = matched, validations = { validation } },
    })
    local binding = { policyName = "small", validationActions = { "Deny" } }
    cluster:request("POST", policies .. "ybindings", { metadata = { name = "small" }, spec = binding })
    wait_for("the policy to be enforced", function()
      return not pcall(cluster.admit_like, cluster, pod, { requests = { cpu = "1" } })
    end)

    local path = cluster:add(vpa("web", "InPlaceOrRecreate"))
    cluster:run_sizes()
    cluster.running:wait_until("every resize to be refused", function()
      return cluster:writes("resize") >= 4
    end)
    cluster:let_update()
    assert.matches("only small pods", cluster:wait_for_state(path, "UpdatesHeld", "True ResizeRefused"))
    assert.same({ 4, 0 }, { cluster:writes("resize"), cluster:writes("eviction") })

    cluster:patch(path, { spec = { updatePolicy = { updateMode = "Recreate" } } })
    cluster:wait_for_state(path, "UpdatesHeld", "True AwaitingReplacement")
    cluster:let_update()
    assert.equal(1, cluster:writes("eviction"))
    cluster.running:stop()
    -- While no webhook runs, the missing pod may come back at its old size.
    cluster:run_sizes()
    cluster:let_update(6)
    assert.is_true(#cluster:pods("web") >= 3)
    assert.is_true(cluster:writes("eviction") <= 1)
  end)

  it("are only logged in a dry run", function()
    local before = cluster:deploy_with_history("web", 2)
    local path = cluster:add(vpa("web", "Recreate"))
    local running = cluster:run_sizes({ "--dry-run" })
    running:wait_for_log("dry run: .*/web would evict .*to cpu 587m")
    running:wait_until("more rounds", function()
      return running:metric("autoscaler_size_rounds_total") > 3
    end)
    assert.same(uids(before), uids(cluster:pods("web")))
    assert.same({}, { cluster:get(path).status, cluster:find(size_cluster.SECRET) })
  end)
end)
