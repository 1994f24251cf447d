-- `make faults-planted`: shows that each invariant can fail. It plants one bug in the daemon for each, and plays seeds
-- until that invariant is broken. Usage: luajit spec/faults/run_planted.lua [INVARIANT...]
local files = require("spec.support.files")
local process = require("spec.support.process")
local scope = require("spec.support.scope")
local seeded = require("spec.faults.seeded")
local world = require("spec.faults.world")

local MOST_SEEDS = 40
-- Earlier ones lack the fault that the bug needs.
local FIRST_SEEDS = { marks = 4, leader = 3, health = 2 }

-- Each is { invariant, bug, file, text, its replacement }.
local BUGS = {
  {
    "pods",
    "evicted pods are not waited for",
    "core/act/nodes/eviction.c",
    ".awaited = !pod->daemonset",
    ".awaited = false",
  },
  {
    "limits",
    "cluster limits are ignored",
    "core/decide/limits.c",
    "return broken_by(decision, node, 1);",
    "return 0;",
  },
  { "purchases", "ordered nodes are not counted", "core/decide/health.c", "if (status->overdue)", "if (true)" },
  { "marks", "a leftover taint stays", "core/act/nodes/marks.c", "verdict->fate == FATE_RELEASE", "false" },
  {
    "leader",
    "a leader outstays its Lease",
    "core/cli/daemon/daemon.c",
    "settings->leader_elect_renew_deadline,",
    "10 * settings->leader_elect_renew_deadline,",
  },
  {
    "progress",
    "only an empty group grows",
    "core/act/nodes/cloud_calls.c",
    "(!order->deferred)",
    "(order->from == 0)",
  },
  {
    "health",
    "a failed scan counts as a success",
    "core/cli/daemon/daemon.c",
    "if (!trouble)\n        daemon->last_success",
    "if (true)\n        daemon->last_success",
  },
}

local function build(name, file, text, replacement)
  local source, binary = files.read(file), "build/faults/planted/" .. name
  local first, last = source:find(text, 1, true)
  assert(first, ("%s no longer has %q"):format(file, text))
  files.write(binary .. ".c", source:sub(1, first - 1) .. replacement .. source:sub(last + 1))
  process.output({ "make", binary }, { timeout = 600 })
  return files.absolute(binary)
end

local function hunt(plane, invariant, binary)
  for seed = FIRST_SEEDS[invariant] or 1, MOST_SEEDS do
    local result = seeded(plane, seed, binary)
    if result.invariant == invariant then
      return ("seed %d: %s"):format(seed, result.account:match("[^\n]*"))
    end
  end
end

local missed = scope.within(function()
  local plane, missed = world.start_plane(), 0
  for _, bug in ipairs(BUGS) do
    if not arg[1] or table.concat(arg, " "):find(bug[1]) then
      local found = hunt(plane, bug[1], build(bug[1], unpack(bug, 3)))
      missed = missed + (found and 0 or 1)
      print(("%-35s %s"):format(bug[2], found or "MISSED"))
      io.flush()
    end
  end
  return missed
end)
os.exit(missed == 0 and 0 or 1)
