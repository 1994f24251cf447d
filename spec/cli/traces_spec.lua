-- The parts of the benchmark beside Karpenter (spec/bench/traces.lua) that need no control plane.
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local json = require("spec.support.json")
local meter = require("spec.bench.trace_support.meter")
local ours = require("spec.bench.trace_support.ours")
local process = require("spec.support.process")
local trace = require("spec.bench.trace_support.trace")

local SHORT_TRACE = [[
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: short}
spec:
  duration: 1m
  nodeStartup: 18s
  podStartup: 0s
  podShutdown: 0s
  timeline:
  - {at: 5s, scale: {workload: web, replicas: {csv: load.csv, column: web}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, resources: {requests: {cpu: 100m, memory: 100Mi}}}]}
]]

local function write_trace(text)
  local folder = files.temp_dir()
  files.write(folder .. "/load.csv", "seconds,api,web\n0,9,2\n10,8,2\n20,7,4\n")
  return files.write(folder .. "/short.yaml", text)
end

describe("the benchmark of traces", function()
  local function measure(events)
    local measured = meter.new()
    for _, event in ipairs(events) do
      measured:take(event)
    end
    return measured:result(3600)
  end

  it("bills each node from its creation until it is gone or the trace ends", function()
    local result = measure({
      { at = 0, kind = "Node", name = "a", type = "general-2" },
      { at = 900, kind = "Node", name = "b", type = "compute-4" },
      { at = 1800, kind = "Node", name = "a", type = "general-2", gone = true },
      { at = 2700, kind = "Node", name = "c", type = "general-2" },
    })
    assert.near(0.096 * 0.75 + 0.17 * 0.75, result.cost, 1e-9)
    assert.equal(2, result.peakNodes)
  end)

  it("counts a pod that is evicted or loses its node once, and every wait however it ends", function()
    local result = measure({
      { at = 0, kind = "Node", name = "a", type = "general-2" },
      { at = 1, name = "evicted" },
      { at = 2, name = "deleted while pending" },
      { at = 5, name = "deleted while pending", gone = true },
      { at = 11, name = "evicted", node = "a" },
      { at = 12, name = "lost", node = "a" },
      { at = 12, name = "finished", node = "a" },
      { at = 15, name = "finished", node = "a", gone = true },
      { at = 20, name = "evicted", node = "a", evicted = true },
      { at = 21, name = "evicted", node = "a", evicted = true, gone = true },
      { at = 30, kind = "Node", name = "a", type = "general-2", gone = true },
      { at = 3500, name = "never placed" },
    })
    assert.same({ 2, 10 + 3 + 100, 1 }, { result.evictions, result.waiting, result.pendingAtEnd })
  end)

  it("takes the steps that the simulator takes", function()
    local path, steps = write_trace(SHORT_TRACE), {}
    for index, step in ipairs(trace.read(path).steps) do
      steps[index] = { step.at, step.replicas }
    end
    assert.same({ { 0, 1 }, { 5, 2 }, { 25, 4 } }, steps)
    -- The smallest node is ordered at once, and only the first two pods wait for it.
    local simulated = ours.simulate(path, 1)
    assert.near(0.085 / 60, simulated.cost, 1e-4)
    assert.equal(18 + 13, simulated.waiting)
  end)

  it("refuses a step that it cannot play live", function()
    assert.error_matches(function()
      trace.read(write_trace((SHORT_TRACE:gsub("at: 5s,", "at: 5s, every: 10s,"))))
    end, "without `every`")
  end)

  it("says which targets are met and which are missed, by the mean of the runs", function()
    local folder, second = files.temp_dir(), files.temp_dir()
    files.write(second .. "/one.karpenter.json", json.encode({ cost = 9, evictions = 50, waiting = 400 }))
    local runs = { karpenter = { 11, 30, 600 }, ours = { 9.8, 20, 400 }, simulated = { 9, 9, 9 } }
    for contender, figures in pairs(runs) do
      local result = { cost = figures[1], evictions = figures[2], waiting = figures[3] }
      files.write(("%s/one.%s.json"):format(folder, contender), json.encode(result))
    end
    local env = { BENCH_RESULTS = folder .. ":" .. second, AUTOSCALER = autoscaler.path }
    local text = process.output({ "luajit", "spec/bench/traces.lua", "report", "one" }, { env = env })
    assert.matches("MISSED +cost in all: 0.980.-\nmet +evictions in all: 0.500.-\nmet +waiting in all: 0.800", text)
    assert.matches("MISSED +cost of one: 0.918 %(0.95 to 1.05%)", text)
  end)
end)
