-- This program beside Karpenter, on the traces in spec/bench/traces. docs/performance.md has the method.
-- Usage: luajit spec/bench/traces.lua COMMAND [TRACE...]
--   karpenter, balanced, ours   play each trace live against that contender, in the trace's own time
--   simulated                   play each in the simulator, with BENCH_SEEDS seeds
--   report                      print the results so far, and the targets
-- A trace is a name, or the path of a .yaml file; the default is all four. Each run writes TRACE.CONTENDER.json and
-- .log in BENCH_RESULTS, and has a control plane of its own, so several may go side by side. For `report`,
-- BENCH_RESULTS may be several folders separated by colons, and each figure is then the mean of their runs.
local files = require("spec.support.files")
local json = require("spec.support.json")
local karpenter = require("spec.bench.trace_support.karpenter")
local ours = require("spec.bench.trace_support.ours")
local player = require("spec.bench.trace_support.player")
local report = require("spec.bench.trace_support.report")
local scope = require("spec.support.scope")
local trace = require("spec.bench.trace_support.trace")

local RESULTS = os.getenv("BENCH_RESULTS") or "build/traces"
local ALL_TRACES = { "daily-services", "batch-waves", "three-zones", "mixed-shapes" }

local function live(start, setting)
  return function(path)
    return player.play(trace.read(path), function(plane)
      return start(plane, setting)
    end)
  end
end

local CONTENDERS = {
  karpenter = live(karpenter.start),
  balanced = live(karpenter.start, "Balanced"),
  ours = live(ours.start),
  simulated = function(path)
    return ours.simulate(path, tonumber(os.getenv("BENCH_SEEDS") or 5))
  end,
}

local function result_path(folder, given, contender, extension)
  return ("%s/%s.%s.%s"):format(folder, given:match("([^/]+)%.yaml$") or given, contender, extension)
end

local command, traces = arg[1], arg[2] and { unpack(arg, 2) } or ALL_TRACES
if CONTENDERS[command] then
  for _, given in ipairs(traces) do
    local path = given:find("%.yaml$") and given or "spec/bench/traces/" .. given .. ".yaml"
    local result = scope.within(CONTENDERS[command], path)
    files.write(result_path(RESULTS, given, command, "log"), result.log)
    result.log = nil
    files.write(result_path(RESULTS, given, command, "json"), json.encode(result))
  end
elseif command == "report" then
  local results = {}
  for _, given in ipairs(traces) do
    results[given] = {}
    for contender in pairs(CONTENDERS) do
      local runs = {}
      for folder in RESULTS:gmatch("[^:]+") do
        local path = result_path(folder, given, contender, "json")
        runs[#runs + 1] = files.exists(path) and json.decode(files.read(path)) or nil
      end
      results[given][contender] = report.mean(runs)
    end
  end
  report.print(traces, results)
else
  io.stderr:write("usage: luajit spec/bench/traces.lua karpenter|balanced|ours|simulated|report [TRACE...]\n")
  os.exit(2)
end
