-- Times a week of a cluster of about 200 nodes, with 50 workloads under horizontal autoscalers on a daily curve.
-- Usage: luajit spec/bench/simulate.lua [FILE]; with FILE it writes the scenario there and plays nothing.
local cjson = require("cjson")

local WORKLOADS, DAYS, LEAST_SPEED = 50, 7, 5000
local ZONES = { "a", "b", "c" }

local objects, timeline = {}, {}

local function add(api_version, kind, name, spec)
  table.insert(objects, { apiVersion = api_version, kind = kind, metadata = { name = name }, spec = spec })
end

local function add_workload(kind, name, replicas, requests)
  local labels = { app = name }
  add("apps/v1", kind, name, {
    replicas = replicas,
    selector = { matchLabels = labels },
    template = {
      metadata = { labels = labels },
      spec = { containers = { { name = "main", resources = { requests = requests } } } },
    },
  })
end

for _, zone in ipairs(ZONES) do
  for family, memory in pairs({ general = 32, compute = 16 }) do
    add("autoscaler.lua/v1", "NodeGroup", family .. "-" .. zone, {
      maxSize = 200,
      pricePerHour = 0.28 + memory * 0.003,
      nodeSelector = { pool = family, ["topology.kubernetes.io/zone"] = zone },
      template = { status = { allocatable = { cpu = 8, memory = memory .. "Gi" } } },
    })
  end
end
add_workload("DaemonSet", "logs", nil, { cpu = "100m", memory = "128Mi" })
add_workload("DaemonSet", "network", nil, { cpu = "50m", memory = "64Mi" })

for index = 1, WORKLOADS do
  local name, cores = "service-" .. index, ({ 0.25, 0.5, 0.5, 1 })[index % 4 + 1]
  local peak = 13.5 + index % 7 * 3
  add_workload("Deployment", name, 20, { cpu = cores, memory = cores * (2 + index % 3) .. "Gi" })
  add("autoscaling/v2", "HorizontalPodAutoscaler", name, {
    scaleTargetRef = { apiVersion = "apps/v1", kind = "Deployment", name = name },
    minReplicas = 2,
    maxReplicas = 500,
    metrics = {
      { type = "Resource", resource = { name = "cpu", target = { type = "Utilization", averageUtilization = 60 } } },
    },
  })
  add("policy/v1", "PodDisruptionBudget", name, { maxUnavailable = "20%", selector = { matchLabels = { app = name } } })
  local daily = { low = peak * 0.4, high = peak, peakAt = 11 + index % 6 .. "h" }
  table.insert(timeline, { at = "0s", load = { workload = name, cpu = { daily = daily } } })
end
add("autoscaler.lua/v1", "Scenario", "week", { duration = DAYS .. "d", timeline = timeline })

local path = arg[1] or os.tmpname()
local file = assert(io.open(path, "w"))
assert(file:write(cjson.encode({ apiVersion = "v1", kind = "List", items = objects })))
file:close()
if arg[1] then
  return
end

-- Fields 16 and 17, in hundredths of a second.
local function children_cpu_seconds()
  local stat = assert(io.open("/proc/self/stat")):read("*a")
  local user, system = stat:match("%)" .. (" %S+"):rep(13) .. " (%d+) (%d+)")
  return (user + system) / 100
end

local binary = os.getenv("AUTOSCALER") or "build/autoscaler"
local started = os.time()
local pipe = assert(io.popen(("%s simulate %s --balance-similar-node-groups -o json"):format(binary, path)))
local output = pipe:read("*a")
pipe:close()
os.remove(path)

local run, seconds = cjson.decode(output).runs[1], children_cpu_seconds()
local speed = DAYS * 86400 / seconds
print(
  ("%d days, %d workloads under autoscalers: %.0f nodes on average, %d at the peak"):format(
    DAYS,
    WORKLOADS,
    run.nodeHours / DAYS / 24,
    run.peakNodes
  )
)
print(
  ("%d pods, %d changes of replicas, %d nodes added and %d removed"):format(
    run.pods,
    run.replicaChanges,
    run.nodesAdded,
    run.nodesRemoved
  )
)
print(("%d decisions about nodes and %d about replicas"):format(run.decisionsMade.nodes, run.decisionsMade.replicas))
print(
  ("%.1f s of CPU (%d s on the clock): %.0f times faster than real time"):format(seconds, os.time() - started, speed)
)
os.exit(speed >= LEAST_SPEED and 0 or 1)
