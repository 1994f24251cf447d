-- What each scenario in spec/bench/savings costs in the simulator under four sets of flags, beside a lower bound.
-- An argument picks the scenarios that have that text. BENCH_SEEDS is how many seeds to average over.
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local lfs = require("lfs")

local FOLDER = "spec/bench/savings/"
local SEEDS = tonumber(os.getenv("BENCH_SEEDS") or 3)
local SETTINGS = {
  { name = "default", flags = {} },
  { name = "price", flags = { "--expander=price" } },
  { name = "this", flags = { "--expander=cheapest", "--replace-nodes" } },
  {
    name = "this, with headroom",
    flags = { "--expander=cheapest", "--replace-nodes", "--policy=" .. FOLDER .. "headroom.params.yaml" },
  },
}
-- Every scenario has this DaemonSet, in cores and GiB.
local AGENT = { cpu = 0.15, memory = 0.25 }

local function play(path, flags)
  local mean = { cost = 0, evictions = 0, waited = 0, p99 = 0, cpu = 0, memory = 0 }
  for seed = 1, SEEDS do
    local arguments = { "simulate", "-o", "json", path, "--seed=" .. seed, unpack(flags) }
    local run = autoscaler.json(arguments, { timeout = 1800 }).runs[1]
    assert(#run.policyErrors == 0 and run.pendingAtEnd <= run.pods / 100, path .. " did not play cleanly")
    for figure, value in pairs({
      cost = run.cost,
      evictions = run.evictions,
      waited = run.pendingSeconds.total,
      p99 = run.pendingSeconds.p99,
      cpu = run.requested.coreHours - AGENT.cpu * run.nodeHours,
      memory = run.requested.gibHours - AGENT.memory * run.nodeHours,
    }) do
      mean[figure] = mean[figure] + value / SEEDS
    end
  end
  return mean
end

-- Each group's price, and what a node has left for the workloads.
local function read_groups(path)
  local groups = {}
  local pattern = "pricePerHour: (%S+).-allocatable: {cpu: (%d+)m, memory: (%d+)Mi"
  for price, cpu, memory in files.read(path):gmatch(pattern) do
    table.insert(
      groups,
      { price = tonumber(price), cpu = cpu / 1000 - AGENT.cpu, memory = memory / 1024 - AGENT.memory }
    )
  end
  assert(groups[1], path .. " has no groups in the form that this reads")
  return groups
end

-- The cheapest node-hours, in any fractions, that hold these core-hours and GiB-hours. A linear programme with two
-- constraints has its optimum at one group or at a pair.
local function lower_bound(groups, need)
  local least = math.huge
  for _, a in ipairs(groups) do
    least = math.min(least, a.price * math.max(need.cpu / a.cpu, need.memory / a.memory))
    for _, b in ipairs(groups) do
      local determinant = a.cpu * b.memory - b.cpu * a.memory
      local of_a = (need.cpu * b.memory - b.cpu * need.memory) / determinant
      local of_b = (a.cpu * need.memory - need.cpu * a.memory) / determinant
      if math.abs(determinant) > 1e-9 and of_a >= 0 and of_b >= 0 then
        least = math.min(least, of_a * a.price + of_b * b.price)
      end
    end
  end
  return least
end

local names = {}
for file in lfs.dir(FOLDER) do
  names[#names + 1] = file:find(arg[1] or "", 1, true) and file:match("^([^.]*)%.yaml$") or nil
end
table.sort(names)

print("| scenario | flags | cost | against default | above the bound | waiting, pod-minutes | p99, s | evictions |")
print("| --- | --- | --: | --: | --: | --: | --: | --: |")
for _, name in ipairs(names) do
  local path = FOLDER .. name .. ".yaml"
  local default, bound
  for _, setting in ipairs(SETTINGS) do
    local mean = play(path, setting.flags)
    default, bound = default or mean, bound or lower_bound(read_groups(path), mean)
    print(
      ("| %s | %s | %.2f | %s | %.0f%% | %.0f | %.0f | %.0f |"):format(
        mean == default and name or "",
        setting.name,
        mean.cost,
        mean == default and "" or ("%+.1f%%"):format(100 * (mean.cost / default.cost - 1)),
        100 * (mean.cost / bound - 1),
        mean.waited / 60,
        mean.p99,
        mean.evictions
      )
    )
  end
  print(("| | bound | %.2f | %+.1f%% | | | | |"):format(bound, 100 * (bound / default.cost - 1)))
  io.stdout:flush()
end
