-- Workloads and metrics as files, and the plan for their autoscalers.
local a = require("spec.support.autoscalers")
local files = require("spec.support.files")
local p = require("spec.support.planning")

local replica_files = {}

function replica_files.usage(name, cpu)
  local containers = { { name = "main", usage = { cpu = cpu } } }
  return p.object(
    "metrics.k8s.io/v1beta1",
    "PodMetrics",
    name,
    { timestamp = p.ago(5), window = "30s", containers = containers }
  )
end

-- A Deployment and its settled pods, which each request a core and use `cpu`.
function replica_files.deployment(name, replicas, cpu)
  local objects = { p.workload("Deployment", name, { replicas = replicas, status = { replicas = replicas } }) }
  for index = 1, replicas do
    table.insert(objects, p.pod(name .. "-" .. index, { node = "a-1", status = { startTime = p.ago(600) } }))
    table.insert(objects, cpu and replica_files.usage(name .. "-" .. index, cpu) or nil)
  end
  return objects
end

function replica_files.series(name, value, labels)
  local items = { { metricName = name, metricLabels = labels, value = value } }
  return { apiVersion = "external.metrics.k8s.io/v1beta1", kind = "ExternalMetricValueList", items = items }
end

function replica_files.decide(objects, flags)
  return unpack(p.json("plan", objects, flags).workloads)
end

function replica_files.outcome(workload, kind)
  return { workload.to, (a.condition(workload, kind or "ScalingActive")) }
end

function replica_files.with_policy(text)
  return "--policy " .. files.temp_file("mine.lua", text)
end

replica_files.CPU = { metrics = { a.cpu(50) } }
replica_files.JOBS = { metrics = { a.external("jobs", 10) } }

return replica_files
