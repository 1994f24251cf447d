-- This program as a contender, live and in the simulator, with the same flags and the same machines.
local autoscaler = require("spec.support.autoscaler")
local catalogue = require("spec.bench.traces.catalogue")
local daemon = require("spec.support.daemon")
local files = require("spec.support.files")
local json = require("spec.support.json")

local ours = {}

local SETTINGS = "spec/bench/traces/ours"
-- replace.lua cuts time into periods by the clock, and a live run starts anywhere in one. So each seed starts later.
local FIRST_START, START_STEP = 1767571200, 222
-- It may buy anything in the catalogue.
local FLEET = {
  apiVersion = "autoscaler.lua/v1",
  kind = "Fleet",
  metadata = { name = "default" },
  spec = { requirements = { { key = "autoscaler.lua/capacity-type", operator = "In", values = { "on-demand" } } } },
}

-- The arguments, then the flags in SETTINGS, then any in BENCH_FLAGS.
local function with_flags(arguments)
  table.insert(arguments, "--policy=" .. SETTINGS)
  local text = files.read(SETTINGS .. "/flags"):gsub("#[^\n]*", "") .. (os.getenv("BENCH_FLAGS") or "")
  for flag in text:gmatch("%S+") do
    table.insert(arguments, flag)
  end
  return arguments
end

local function instance_catalog()
  local types = {}
  for index, machine_type in ipairs(catalogue.TYPES) do
    types[index] = {
      name = machine_type.name,
      cpu = machine_type.cores,
      memory = machine_type.gib .. "Gi",
      pods = machine_type.pods,
      reserved = {
        cpu = machine_type.cores * 1000 - machine_type.millicores .. "m",
        memory = machine_type.gib * 1024 - machine_type.mib .. "Mi",
      },
      onDemand = machine_type.price,
    }
  end
  local spec = { zones = catalogue.ZONES, instanceTypes = types }
  return { apiVersion = "autoscaler.lua/v1", kind = "InstanceCatalog", metadata = { name = "default" }, spec = spec }
end

-- Returns the daemon, once it is ready.
function ours.start(plane)
  plane:kubectl({ "apply", "--server-side", "--filename=deploy/crds/fleet.yaml" })
  plane:kubectl({ "wait", "--for=condition=Established", "--timeout=100s", "crd", "--all" })
  plane:request("POST", "/apis/autoscaler.lua/v1/fleets", FLEET)
  plane:request("POST", "/api/v1/namespaces/kube-system/configmaps", {
    metadata = { name = "kwok-provider-config" },
    data = { catalog = json.encode(instance_catalog()) },
  })
  local running = daemon.start(with_flags({
    "--kubeconfig=" .. plane.kubeconfig,
    "--cloud-provider=kwok",
    "--leader-elect=false",
    -- Karpenter's defaults, so that neither program waits longer for its turn at the API server.
    "--kube-client-qps=200",
    "--kube-client-burst=300",
  }))
  running:wait_for_log("The active policies are")
  return running
end

-- Returns the means over that many seeds, under the names that a live run gives them, and the first seed's `log`.
---@param path string # of the trace
---@param seeds integer
function ours.simulate(path, seeds)
  local machines = files.temp_file("machines.json", json.encode(FLEET) .. "\n" .. json.encode(instance_catalog()))
  local result, lines = { cost = 0, evictions = 0, waiting = 0, pendingAtEnd = 0, peakNodes = 0 }, {}
  for seed = 1, seeds do
    local now = "--now=" .. os.date("!%Y-%m-%dT%H:%M:%SZ", FIRST_START + (seed - 1) * START_STEP)
    local arguments =
      with_flags({ "simulate", "-o", "json", "--narrate", "--strict", "--seed=" .. seed, now, path, machines })
    local run = autoscaler.json(arguments, { timeout = 1800 }).runs[1]
    run.waiting = run.pendingSeconds.total
    for figure, sum in pairs(result) do
      result[figure] = sum + run[figure] / seeds
    end
    for _, decision in ipairs(seed == 1 and run.decisions or {}) do
      local reason = type(decision.reason) == "string" and " (" .. decision.reason .. ")" or ""
      table.insert(lines, ("%s %s%s\n"):format(decision.at, decision.text, reason))
    end
  end
  result.log = table.concat(lines)
  return result
end

return ours
