-- Runs enough workers to keep up with what arrives in a queue, and to clear its backlog in a set time.
--   params: {queue: {backlog: jobs_waiting, arrivals: jobs_per_second, perPodRate: 2, drainTime: 5m}}
local params = require("_workload_params")

local policy = { opt_in = true }

---@param workload autoscaler.Workload
---@param ctx autoscaler.WorkloadContext
---@return number? replicas
---@return string? why
function policy.scale(workload, ctx)
  local queue = params.mapping("queue", ctx.params.queue, { "backlog", "arrivals", "perPodRate", "drainTime" })
  local rate = params.amount("queue.perPodRate", queue.perPodRate)
  local seconds = params.duration("queue.drainTime", queue.drainTime)
  local backlog = params.metric("queue.backlog", workload, queue.backlog)
  local arrivals = queue.arrivals ~= nil and params.metric("queue.arrivals", workload, queue.arrivals) or nil
  if rate == 0 then
    params.fail("queue.perPodRate", "must be above 0")
  end
  if backlog.error or (arrivals and arrivals.error) then
    return nil
  end

  local arriving = arrivals and arrivals.total or 0
  local workers = math.ceil((backlog.total + arriving * seconds) / (rate * seconds))
  local why = ("%g waiting and %g arriving a second need %.0f workers"):format(backlog.total, arriving, workers)
  -- This replaces the targets of the queue's own metrics. Any other metric still has its say.
  for _, metric in ipairs(workload.metrics) do
    if metric ~= backlog and metric ~= arrivals and (metric.replicas or 0) > workers then
      workers, why = metric.replicas, metric.name .. " needs more than the queue does"
    end
  end
  return workers, why
end

return policy
