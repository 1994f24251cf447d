-- `make soak`. Usage: luajit spec/faults/run_soak.lua ROUNDS
local scope = require("spec.support.scope")
local soak = require("spec.faults.soak")
local world = require("spec.faults.world")

local PODS_A_ROUND = 1000

local complaint = scope.within(function()
  local running = soak.start(world.start_plane())
  print("     pods  reloads  machines bought  memory (MiB)  descriptors  series")
  return running:play(tonumber(arg[1]), PODS_A_ROUND, function(now)
    local bought = running.run.invariants.counts["machines bought"] or 0
    local row = "%9d %8d %16d %13.1f %12d %7d"
    print(row:format(running.pods, running.rounds, bought, now.memory / 2 ^ 20, now.descriptors, now.series))
    io.flush()
  end)
end)
print(complaint or "flat")
os.exit(complaint and 1 or 0)
