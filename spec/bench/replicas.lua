-- The same HorizontalPodAutoscalers, served first by this program and then by kube-controller-manager.
-- BENCH_AUTOSCALERS sets how many, and BENCH_CHANGING the percentage whose usage differs from one period to the next.
local api = require("spec.support.api")
local control_plane = require("spec.support.control_plane")
local daemon = require("spec.support.daemon")
local metrics_api = require("spec.support.metrics_api")
local scope = require("spec.support.scope")
local socket = require("socket")
local usage = require("spec.bench.support.usage")
local wait_for = require("spec.support.wait_for")

local COUNT = tonumber(os.getenv("BENCH_AUTOSCALERS") or 5000)
local CHANGING = tonumber(os.getenv("BENCH_CHANGING") or 10)
local PER_NAMESPACE, PERIOD, ROUNDS, PATIENCE = 100, 15, 3, 1800

local function populate(plane)
  for index = 0, COUNT - 1 do
    local name, namespace = "app-" .. index, "bench-" .. math.floor(index / PER_NAMESPACE)
    local metadata = { name = name, namespace = namespace, labels = { app = name } }
    local pod = { containers = { { name = "app", image = "app", resources = { requests = { cpu = "1" } } } } }
    local template = { metadata = { labels = metadata.labels }, spec = pod }
    local target = { apiVersion = "apps/v1", kind = "Deployment", name = name }
    if index % PER_NAMESPACE == 0 then
      plane:create({ apiVersion = "v1", kind = "Namespace", metadata = { name = namespace } })
    end
    plane:create({
      apiVersion = "apps/v1",
      kind = "Deployment",
      metadata = metadata,
      spec = { replicas = 1, selector = { matchLabels = metadata.labels }, template = template },
    })
    plane:create({ apiVersion = "v1", kind = "Pod", metadata = metadata, spec = pod, status = api.running_status(600) })
    plane:create({
      apiVersion = "autoscaling/v1",
      kind = "HorizontalPodAutoscaler",
      metadata = metadata,
      spec = { scaleTargetRef = target, maxReplicas = 10, targetCPUUtilizationPercentage = 50 },
    })
  end
end

local function largest_child_mebibytes(process)
  local largest = 0
  for pid in usage.children(process.pid) do
    largest = math.max(largest, usage.peak_mebibytes(pid))
  end
  return largest
end

local function cpu_seconds(process)
  return usage.cpu_seconds(process.pid)
end

-- Runs from now until `syncs()` has grown by whole rounds, and reports what one round costs.
local function measure(name, plane, process, syncs, wait_for_round)
  local first, started = syncs(), socket.gettime()
  local own, server = cpu_seconds(process), cpu_seconds(plane.processes.apiserver)
  for round = 1, ROUNDS do
    wait_for_round(first + round * COUNT)
  end
  local rounds = (syncs() - first) / COUNT
  print(
    ("%s: a round every %.1f s, for %.2f s of its CPU and %.2f s of the API server's; peak memory %.0f MiB"):format(
      name,
      (socket.gettime() - started) / rounds,
      (cpu_seconds(process) - own) / rounds,
      (cpu_seconds(plane.processes.apiserver) - server) / rounds,
      usage.peak_mebibytes(process.pid)
    )
  )
end

local function run_ours(plane)
  local flags = { "--kubeconfig=" .. plane.kubeconfig, "--cloud-provider=none", "--own-hpas", "--leader-elect=false" }
  local running, child, slowest = daemon.start(flags), 0, 0
  local function syncs()
    return running:metric("autoscaler_replica_decisions_total", { reason = "ValidMetricFound" }) or 0
  end
  local function wait_for_round(goal)
    local began
    running:wait_until("a round", function()
      socket.sleep(0.2)
      local busy = running:metric("autoscaler_replica_backlog") > 0
      began, child = began or busy and socket.gettime(), math.max(child, largest_child_mebibytes(running))
      return syncs() >= goal and not busy
    end, PATIENCE)
    slowest = math.max(slowest, began and socket.gettime() - began or 0)
  end
  wait_for_round(COUNT)
  print(("autoscaler: the first round, which writes every status, took %.1f s"):format(slowest))
  wait_for_round(syncs() + COUNT)
  slowest = 0
  measure("autoscaler", plane, running, syncs, wait_for_round)
  print(("autoscaler: the slowest round took %.1f s of %d; largest child %.0f MiB"):format(slowest, PERIOD, child))
  running:stop()
end

local function run_theirs(plane, metrics)
  plane:start_controllers("horizontalpodautoscaling")
  local function syncs()
    return #metrics:requests("labelSelector")
  end
  local function wait_for_round(goal)
    wait_for("a round", function()
      socket.sleep(0.5)
      return syncs() >= goal
    end, PATIENCE)
  end
  wait_for_round(syncs() + COUNT)
  measure("kube-controller-manager", plane, plane.processes.controllers, syncs, wait_for_round)
end

io.stdout:setvbuf("line")
scope.enter()
local ok, problem = pcall(function()
  local plane = control_plane.start()
  local metrics = metrics_api.start(plane, "spec/bench/replicas_metrics_server.lua")
  metrics:set({ count = COUNT, per_namespace = PER_NAMESPACE, changing_percent = CHANGING })
  print(("Creating %d Deployments, each with a pod and an autoscaler; %d%% change each period"):format(COUNT, CHANGING))
  populate(plane)
  run_ours(plane)
  run_theirs(plane, metrics)
end)
scope.leave()
assert(ok, problem)
