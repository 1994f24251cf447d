-- Prints the results of the traces as a table, and the targets as met or missed.
local report = {}

local CONTENDERS = { "karpenter", "balanced", "ours", "simulated" }
local FIGURES = { "cost", "evictions", "waiting" }
-- The most that each figure may be, summed over the traces, as a share of Karpenter's with its defaults.
local TARGETS = { cost = 0.95, evictions = 0.5, waiting = 1 }
local MOST_SIMULATOR_ERROR = 0.05

-- The mean of the runs' FIGURES and the worst of their other figures, or nil if there are no runs.
function report.mean(runs)
  local mean = { runs = #runs }
  for _, run in ipairs(runs) do
    for _, figure in ipairs(FIGURES) do
      mean[figure] = (mean[figure] or 0) + run[figure] / #runs
    end
    for _, figure in ipairs({ "pendingAtEnd", "peakNodes", "mostLagSeconds" }) do
      mean[figure] = run[figure] and math.max(mean[figure] or 0, run[figure])
    end
  end
  return runs[1] and mean
end

-- Each contender's sums, for those that have played every trace.
local function add_up(traces, results)
  local sums = {}
  for _, contender in ipairs(CONTENDERS) do
    local sum = { cost = 0, evictions = 0, waiting = 0 }
    for _, trace in ipairs(traces) do
      local result = results[trace][contender]
      sum = result and sum
      for _, figure in ipairs(sum and FIGURES or {}) do
        sum[figure] = sum[figure] + result[figure]
      end
    end
    sums[contender] = sum
  end
  return sums
end

local function optional(format, value)
  return value and format:format(value) or ""
end

local function print_rows(title, runs)
  for _, contender in ipairs(CONTENDERS) do
    local run = runs[contender]
    if run then
      local cells = {
        title,
        contender,
        optional("%d", run.runs),
        ("%.3f"):format(run.cost),
        optional("%.2f", runs.karpenter and run.cost / runs.karpenter.cost),
        ("%.0f"):format(run.evictions),
        ("%.0f"):format(run.waiting),
        optional("%.0f", run.pendingAtEnd),
        optional("%.0f", run.peakNodes),
        optional("%.1f", run.mostLagSeconds),
      }
      print("| " .. table.concat(cells, " | ") .. " |")
      title = ""
    end
  end
end

-- Judges one contender's figure as a share of another's, if both have run.
local function judge(title, run, other, figure, least, most)
  if run and other then
    local met = run[figure] >= least * other[figure] and run[figure] <= most * other[figure]
    local bounds = least > 0 and ("%g to %g"):format(least, most) or ("at most %g"):format(most)
    print(("%-6s  %s: %.3f (%s)"):format(met and "met" or "MISSED", title, run[figure] / other[figure], bounds))
  end
end

---@param traces string[]
---@param results table<string, table<string, table>> # by trace and then contender; any run may be missing
function report.print(traces, results)
  local sums = add_up(traces, results)
  print(
    "| trace | contender | runs | cost | of Karpenter's | evictions | waiting, pod-s | pending at end | most nodes"
      .. " | lag, s |"
  )
  print("| --- | --- | --: | --: | --: | --: | --: | --: | --: | --: |")
  for _, trace in ipairs(traces) do
    print_rows(trace, results[trace])
  end
  print_rows("all", sums)

  for _, contender in ipairs({ "ours", "simulated" }) do
    print(("\n`%s`, as a share of `karpenter`:"):format(contender))
    for _, figure in ipairs(FIGURES) do
      judge(figure .. " in all", sums[contender], sums.karpenter, figure, 0, TARGETS[figure])
    end
    for _, trace in ipairs(traces) do
      judge("cost of " .. trace, results[trace][contender], results[trace].karpenter, "cost", 0, 1)
    end
  end
  print("\n`simulated`, as a share of `ours`:")
  for _, trace in ipairs(traces) do
    local runs = results[trace]
    judge("cost of " .. trace, runs.simulated, runs.ours, "cost", 1 - MOST_SIMULATOR_ERROR, 1 + MOST_SIMULATOR_ERROR)
  end
end

return report
