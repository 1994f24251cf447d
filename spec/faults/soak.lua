-- Long churn in one daemon, which must be a release build: the sanitizer keeps freed memory back.
--
-- No API server takes millions of pods in minutes, so those are added to the daemon's watch on the way. The Lease, the
-- events, and the nodes and pods that come and go beside them are the real control plane's.
local files = require("spec.support.files")
local process = require("spec.support.process")
local world = require("spec.faults.world")

local SECONDS_A_ROUND, ROUNDS_A_WAVE = 2, 30

local POD = (
  ([[
{"type":"%s","object":{"kind":"Pod","apiVersion":"v1","metadata":{"name":"pod-ID","namespace":"default","uid":"uid-ID",
"resourceVersion":"%s","labels":{"app":"app-SET","key-ID":"value-ID"},"annotations":{"note-SET":"ID"},
"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"set-SET","uid":"set-SET","controller":true}]},
"spec":{"nodeName":"%s","nodeSelector":{"key-SET":"SET"},"tolerations":[{"key":"taint-SET","operator":"Exists"}],
"containers":[{"name":"app-SET","image":"app","resources":{"requests":{"cpu":"100m","memory":"SETKi"}}}]},
"status":{"phase":"Pending","conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]}}}
]]):gsub("\n", "")
)

local POLICY = [[
local policy = {}
function policy.can_remove(_, ctx)
  ctx.state.version = %d
  ctx.metric("version_%d", 1)
end
return policy
]]

local soak = {}
local Soak = {}
Soak.__index = Soak

-- The result has `daemon`. It ends with the current scope.
function soak.start(plane)
  local self = setmetatable({ pods = 0, rounds = 0, policy = files.temp_file("mine.lua", POLICY:format(0, 0)) }, Soak)
  self.run = world.start(plane, {
    groups = { { name = "cheap", price = "0.1", min = 1, max = 3, size = 1 } },
    flags = { "--policy=" .. self.policy, ("--scan-interval=%ds"):format(SECONDS_A_ROUND), "--v=0" },
    binary = files.absolute("build/autoscaler"),
  })
  self.run:start_daemons()
  self.daemon, self.gateway = self.run.replicas[1].daemon, self.run.replicas[1].gateway
  self:wait_for_metric("autoscaler_leader", nil, 1)
  return self
end

function Soak:wait(what, done)
  if not self.run:run(300, done) then
    error(select(2, self.run:verdict()) or ("still waiting for %s\n%s"):format(what, self.daemon:log():sub(-2000)))
  end
end

function Soak:wait_for_metric(name, labels, value)
  self:wait(name, function()
    return self.daemon:metric(name, labels) == value
  end)
end

-- Ten pods in a row are replicas. `bound` says whether they have a node, which is one that never existed.
function Soak:tell(change, first, count, bound)
  self:wait("a watch on pods", function()
    return self.gateway:inject("/api/v1/pods", function(version)
      local lines, replica = {}, nil
      for id = first, first + count - 1 do
        if id % 10 == 0 then
          replica = POD:format(change, version, bound and "node-SET" or ""):gsub("SET", id / 10):gsub("ID", "%%d")
        end
        lines[#lines + 1] = replica:format(id, id, id, id, id)
      end
      return table.concat(lines, "\n") .. "\n"
    end)
  end)
end

-- `count` new pods turn unschedulable and are decided on; `meanwhile` runs; and they go.
function Soak:pass_pods(count, meanwhile)
  self:tell("ADDED", self.pods, count)
  self:wait("a decision on them", function()
    return (self.daemon:metric("cluster_autoscaler_unscheduled_pods_count") or 0) >= count
  end)
  meanwhile()
  self:tell("DELETED", self.pods, count)
  self.pods = self.pods + count
end

-- The pods of one round, with a new policy loaded while they are there.
function Soak:round(count)
  self.rounds = self.rounds + 1
  if self.rounds % ROUNDS_A_WAVE == 1 then
    self.run.workload:scale("big", self.run.workload.replicas.big == 2 and 0 or 2)
  end
  self:pass_pods(count, function()
    files.write(self.policy, POLICY:format(self.rounds, self.rounds))
    self:tell("MODIFIED", self.pods, count / 2, true)
    self:wait_for_metric("autoscaler_policy_reloads_total", { result = "accepted" }, self.rounds + 1)
  end)
end

-- Returns { memory, descriptors, series } between rounds.
function Soak:measure()
  self.run:run(2 * SECONDS_A_ROUND)
  local descriptors = process.count_descriptors(self.daemon.pid)
  local _, series = self.daemon:metrics_text():gsub("\n[%w_]+_bucket", "\n#"):gsub("\n[^#]", "")
  return { memory = self.daemon:memory(), descriptors = descriptors, series = series }
end

-- Plays `rounds`, and returns a complaint if the last four fifths have made anything grow. `report` gets each fifth's
-- measures.
function Soak:play(rounds, count, report)
  local first, last
  local early_peak = 0 -- the daemon now and then gives memory back, so one sample may be a trough
  for _ = 1, 5 do
    for _ = 1, rounds / 5 do
      self:round(count)
      early_peak = first and early_peak or math.max(early_peak, self:measure().memory)
    end
    last = self:measure()
    first = first or last
    report(last)
  end
  first.memory = math.max(first.memory, early_peak)
  -- Idle connections come and go, and some series appear with the first event of their kind.
  for what, slack in pairs({ memory = 2 * 2 ^ 20, descriptors = 6, series = 30 }) do
    if last[what] > first[what] + slack then
      return ("%s grew from %d to %d"):format(what, first[what], last[what])
    end
  end
end

return soak
