-- `make faults`: seeded runs, one after another on one control plane. The account of a failed one goes to build/faults.
-- Usage: luajit spec/faults/run.lua SEEDS     such as 1-200 or 7,9
local files = require("spec.support.files")
local scope = require("spec.support.scope")
local seeded = require("spec.faults.seeded")
local socket = require("socket")
local tablex = require("pl.tablex")
local world = require("spec.faults.world")

local totals, failures = {}, 0

local function play(plane, seed)
  local started = socket.gettime()
  local played, result = pcall(seeded, plane, seed)
  if not played then
    assert(not result:find("interrupted!"), result)
    result = { invariant = "none", account = "the run itself: " .. result, counts = {}, seconds = 0 }
  end
  local outcome = "ok"
  if result.invariant then
    failures = failures + 1
    local path = files.write(("build/faults/seed-%d.txt"):format(seed), result.account)
    outcome = ("FAILED %s; see %s"):format(result.account:match("[^\n]*"), path)
  end
  print(("seed %3d  %4.0f s in %4.1f s  %s"):format(seed, result.seconds, socket.gettime() - started, outcome))
  io.flush()
  result.counts.seeds, result.counts["hours of the runs' time"] = 1, result.seconds / 3600
  for what, count in pairs(result.counts) do
    totals[what] = (totals[what] or 0) + count
  end
end

local ok, problem = pcall(function() -- Ctrl-C arrives as an error
  local plane = world.start_plane()
  for first, last in assert(arg[1], "which seeds?"):gmatch("(%d+)%-?(%d*)") do
    for seed = tonumber(first), tonumber(last) or tonumber(first) do
      play(plane, seed)
    end
  end
end)
scope.leave()
assert(ok, problem)

for what, count in tablex.sort(totals) do
  print(("%8.0f %s"):format(count, what))
end
print(("%8d failed"):format(failures))
os.exit(totals.seeds and failures == 0 and 0 or 1)
