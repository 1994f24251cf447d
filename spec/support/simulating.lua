-- Scenarios from the builders of planning.lua, and ways to play them. `flags` are words with spaces between.
local autoscaler = require("spec.support.autoscaler")
local planning = require("spec.support.planning")

local simulating = {}

-- An hour long, unless `fields` say otherwise.
function simulating.scenario(timeline, fields)
  local spec = planning.merge({ duration = "1h", timeline = timeline and timeline[1] and timeline or nil }, fields)
  return planning.object("autoscaler.lua/v1", "Scenario", "test", { spec = spec })
end

function simulating.scale(at, workload, replicas)
  return { at = at, scale = { workload = workload, replicas = replicas } }
end

-- A node costs 1 an hour, and has 4 CPUs.
function simulating.group(name, options)
  return planning.group(name, planning.merge({ spec = { pricePerHour = options and options.price or 1 } }, options))
end

function simulating.deployment(name, replicas, options)
  return planning.workload("Deployment", name, planning.merge({ replicas = replicas }, options))
end

local function call(flags)
  return planning.words("simulate - " .. (flags or ""))
end

-- Returns { status, stdout, stderr }.
function simulating.run(objects, flags)
  return autoscaler.run(call(flags), { stdin = planning.encode(objects) })
end

-- Returns each run, with its decisions.
function simulating.play(objects, flags)
  return unpack(autoscaler.json(call("-o json --narrate " .. (flags or "")), { stdin = planning.encode(objects) }).runs)
end

-- A run's decisions whose text matches a Lua pattern.
function simulating.told(run, pattern)
  local found = {}
  for _, decision in ipairs(run.decisions) do
    if decision.text:find(pattern) then
      table.insert(found, decision)
    end
  end
  return found
end

-- A run's `figure` for each group, by name.
function simulating.by_group(run, figure)
  local figures = {}
  for _, group in ipairs(run.groups) do
    figures[group.name] = group[figure]
  end
  return figures
end

return simulating
