-- The daemon on a real control plane, and beside it the Cluster Autoscaler that PEER names, if any.
-- An argument picks the parts that have that text. BENCH_NODES sets the size, with three pods pending for each node.
local api = require("spec.support.api")
local autoscaler = require("spec.support.autoscaler")
local contender = require("spec.bench.support.contender")
local files = require("spec.support.files")
local fleet = require("spec.bench.support.fleet")
local loaded_plane = require("spec.bench.support.loaded_plane")
local scope = require("spec.support.scope")
local socket = require("socket")

local NODES = tonumber(os.getenv("BENCH_NODES") or 1000)
local BURST_LIMIT = tonumber(os.getenv("BENCH_LIMIT") or 300) -- seconds
local PEER = (os.getenv("PEER") or "") ~= "" and files.absolute(os.getenv("PEER")) or nil
local SAMPLES, CHURN_PER_SECOND = 5, 5

local FAST = { "--frequent-loops-enabled", "--scan-interval=1s" }
local FASTEST = { FAST[1], FAST[2], "--bypassed-scheduler-names=default-scheduler" }

local function whole_node_pod(group)
  return fleet.workload("for-" .. group.name, "pending", 14000, 1024, { false }, {
    nodeSelector = { [fleet.GROUP] = group.name },
  })
end

local function cold_start(run, report)
  local node = run:first_node_of(run.plane.groups[1])
  report("start to the first node, s", node.at - run.started)
  report("start to the first node, CPU-s", node.cpu)
end

-- Small pods come and go on the full nodes. Returns the CPU-seconds, the loops and the resident MiB.
local function churn(run, seconds)
  local workload = fleet.workload("churn", "pending", 10, 16, { 3 })
  local owner = run.plane:add_owner(workload)
  local loops, cpu, began, resident = run:loops(), run:cpu_seconds(), socket.gettime(), {}
  for step = 1, seconds * CHURN_PER_SECOND do
    workload.nodes[step] = 3 + step * 10 % NODES
    local pod = fleet.pod(workload, step, owner)
    pod.status = nil
    run.plane:create(pod)
    socket.sleep(began + step / CHURN_PER_SECOND - socket.gettime())
    run.plane:delete(api.path_of(pod))
    resident[step] = run:mebibytes()
  end
  table.sort(resident)
  return run:cpu_seconds() - cpu, run:loops() - loops, resident[math.ceil(#resident / 2)]
end

-- From a pod's being marked unschedulable to its node, at points spread evenly over the scan interval.
local function reaction(run, interval)
  local total, last = 0, nil
  for sample = 0, SAMPLES do
    local group = run.plane.groups[sample + 2]
    local workload = whole_node_pod(group)
    local pod = fleet.pod(workload, 1, run.plane:add_owner(workload))
    pod.status = nil
    socket.sleep(last and last.at + 1 + interval * (sample - 0.5) / SAMPLES - socket.gettime() or 0)
    run.plane:create(pod)
    local marked = socket.gettime()
    run.plane:patch(api.path_of(pod) .. "/status", { status = fleet.unschedulable_status(0) })
    last = run:first_node_of(group)
    -- The first only finds where the interval begins.
    total = total + (sample > 0 and last.at - marked or 0)
  end
  return total / SAMPLES
end

local function everyday(run, report)
  cold_start(run, report)
  socket.sleep(2)
  local cpu, _, resident = churn(run, 60)
  report("steady memory, MiB", resident)
  report("pods coming and going, CPU-s a minute", cpu)
  report("unschedulable to a new node, s", reaction(run, 10))
end

local function fastest(run, report)
  cold_start(run, report)
  report("unschedulable to a new node, s", reaction(run, 1))
end

-- Over when two loops and five seconds have added no node.
local function burst(run, report)
  local counted, loops_by_then, over = 0, math.huge, false
  while not over and socket.gettime() < run.started + BURST_LIMIT do
    run:watch_nodes(5)
    if #run.new_nodes > counted then
      counted, loops_by_then = #run.new_nodes, run:loops()
    else
      over = run:loops() >= loops_by_then + 2
    end
  end
  report("CPU-s, with start-up", over and run.new_nodes[counted].cpu or run:cpu_seconds(), not over)
  report("nodes bought", counted, not over)
end

-- Upstream looks at more candidates with each loop, so their number must level off first.
local function scale_down(run, report)
  local unneeded
  repeat
    local before, goal = unneeded, run:loops() + 3
    while run:loops() < goal do
      run:watch_nodes(1)
    end
    unneeded = run:metric("cluster_autoscaler_unneeded_nodes_count")
  until unneeded > 0 and unneeded == before
  local cpu, loops = churn(run, 20)
  report("CPU-s a loop", cpu / loops)
  report("nodes found unneeded", unneeded)
end

local function burst_of(shapes, constraint)
  local pending = fleet.pending_workloads(3 * NODES, shapes, constraint)
  return { name = "burst: " .. constraint, flags = FAST, pending = pending, measure = burst }
end

local FIRST = { whole_node_pod(fleet.groups(1)[1]) }
local PARTS = {
  { name = "default flags", flags = {}, pending = FIRST, measure = everyday },
  { name = "fastest flags", flags = FASTEST, pending = FIRST, measure = fastest },
  burst_of(10, "plain"),
  burst_of(math.ceil(0.3 * NODES), "selector"),
  burst_of(30, "anti-affinity"),
  burst_of(10, "spread"),
  { name = "scale-down", flags = FAST, pending = {}, measure = scale_down, underused = true }, -- last: it moves pods
}

-- Returns a list of { name, value, at_least }.
local function run_part(plane, part, binary)
  local rows = {}
  plane:replace_tier("pending", part.pending)
  socket.sleep(3) -- upstream holds younger pods back
  scope.enter()
  local ok, problem = pcall(part.measure, contender.start(plane, binary, part.flags), function(name, value, at_least)
    table.insert(rows, { name = name, value = value, at_least = at_least })
  end)
  scope.leave()
  assert(ok, problem)
  plane:restore()
  return rows
end

local function cell(value, at_least)
  return ("%10s"):format((at_least and ">" or "") .. (value >= 100 and "%.0f" or "%.3g"):format(value))
end

local function compare(plane, part)
  if part.underused then
    plane:replace_tier("elastic", fleet.running_workloads(NODES, true))
  end
  local ours, theirs = run_part(plane, part, autoscaler.path), PEER and run_part(plane, part, PEER)
  print(part.name)
  for index, row in ipairs(ours) do
    local other = theirs and theirs[index]
    local beside = other and cell(other.value, other.at_least) .. cell(other.value / row.value, other.at_least) or ""
    print(("  %-40s%s%s"):format(row.name, cell(row.value, row.at_least), beside))
  end
end

io.stdout:setvbuf("line")
scope.enter()
local ok, problem = pcall(function()
  print(("The daemon with %d nodes of %d pods"):format(NODES, fleet.PODS_PER_NODE))
  local plane = loaded_plane.start(NODES, 10)
  print(("%52s%s"):format("ours", PEER and "      peer     ratio" or ""))
  for _, part in ipairs(PARTS) do
    if part.name:find(arg[1] or "") then
      compare(plane, part)
    end
  end
end)
scope.leave()
assert(ok, problem)
