-- Builders of VerticalPodAutoscalers and their checkpoints.
local sizing = { API = "autoscaling.k8s.io/v1" }

-- One of ours, for the Deployment of the same name. `spec` adds to its spec or replaces parts of it.
function sizing.vpa(name, mode, spec, metadata)
  local object = { apiVersion = sizing.API, kind = "VerticalPodAutoscaler", metadata = metadata or {} }
  object.metadata.name = name
  object.spec = {
    targetRef = { apiVersion = "apps/v1", kind = "Deployment", name = name },
    recommenders = { { name = "autoscaler.lua" } },
    updatePolicy = { updateMode = mode },
  }
  for key, value in pairs(spec or {}) do
    object.spec[key] = value or nil
  end
  return object
end

local function histogram(widths, total, reference)
  local bucket = math.floor(math.log(widths * 0.05 + 1) / math.log(1.05))
  return { referenceTimestamp = reference, totalWeight = total, bucketWeights = { [tostring(bucket)] = 10000 } }
end

-- Eight days of steady use, in cores and bytes, that ended a minute before `now`.
function sizing.checkpoint(name, container, cpu, memory, now)
  local function ago(seconds)
    return os.date("!%Y-%m-%dT%H:%M:%SZ", now - seconds)
  end
  return {
    apiVersion = sizing.API,
    kind = "VerticalPodAutoscalerCheckpoint",
    metadata = { name = name .. "-" .. container },
    spec = { vpaObjectName = name, containerName = container },
    status = {
      version = "v3",
      lastUpdateTime = ago(60),
      firstSampleStart = ago(8 * 86400 + 60),
      lastSampleStart = ago(60),
      totalSamplesCount = 8 * 1440,
      cpuHistogram = histogram(cpu / 0.01, 200, ago(0)),
      memoryHistogram = histogram(memory / 1e7, 2, ago(0)),
    },
  }
end

return sizing
