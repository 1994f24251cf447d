-- What plan and explain make of autoscalers and metrics in files.
local a = require("spec.support.autoscalers")
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local free_port = require("spec.support.free_port")
local json = require("spec.support.json")
local p = require("spec.support.planning")
local r = require("spec.support.replica_files")

local usage, deployment, series, decide = r.usage, r.deployment, r.series, r.decide
local outcome, with_policy, CPU, JOBS = r.outcome, r.with_policy, r.CPU, r.JOBS

describe("an autoscaler", function()
  it("takes the largest proposal, then the rate limit, then the bounds", function()
    local function with(fields)
      local spec = p.merge({ metrics = { a.cpu(50), a.external("jobs", 10) } }, fields)
      return outcome(
        decide({ deployment("web", 3, "750m"), series("jobs", "90"), a.hpa("web", spec) }),
        "ScalingLimited"
      )
    end
    local function up(rules)
      return { behavior = { scaleUp = rules } }
    end
    local policies =
      { { type = "Pods", value = 1, periodSeconds = 60 }, { type = "Percent", value = 900, periodSeconds = 60 } }
    assert.same({ 6, "True ScaleUpLimit" }, with({}))
    assert.same({ 6, "True TooManyReplicas" }, with({ maxReplicas = 6 }))
    assert.same({ 7, "True ScaleUpLimit" }, with({ behavior = {} }))
    assert.same({ 9, "False DesiredWithinRange" }, with(up({ policies = policies })))
    assert.same({ 4, "True ScaleUpLimit" }, with(up({ policies = policies, selectPolicy = "Min" })))
    assert.same({ 3, "True ScaleUpLimit" }, with(up({ selectPolicy = "Disabled" })))
  end)

  it("takes its tolerance from its behavior, else from the flag", function()
    local loose = p.merge(CPU, { behavior = { scaleUp = { tolerance = "0.3" } } })
    local flag = "--horizontal-pod-autoscaler-tolerance=0.01"
    assert.equal(3, decide({ deployment("web", 2, "520m"), a.hpa("web", CPU) }, flag).to)
    assert.equal(2, decide({ deployment("web", 2, "620m"), a.hpa("web", loose) }, flag).to)
  end)

  it("leaves out the CPU of a pod whose sample is from before it was ready", function()
    local ready = { { type = "Ready", status = "True", lastTransitionTime = p.ago(10) } }
    local starting = p.pod("web-2", { node = "a-1", status = { startTime = p.ago(20), conditions = ready } })
    local objects = { deployment("web", 2, "600m"), starting, usage("web-2", "3"), a.hpa("web", CPU) }
    assert.equal(2, decide(objects).to)
    assert.equal(4, decide(objects, "--horizontal-pod-autoscaler-cpu-initialization-period=10s").to)
  end)

  it("leaves out the CPU of a pod whose start-up boost runs, and then measures it against its usual request", function()
    local function decide_with(seconds)
      local ready = { { type = "Ready", status = "True", lastTransitionTime = p.ago(600) } }
      local pod = p.pod("web-2", { node = "a-1", cpu = 10, status = { startTime = p.ago(700), conditions = ready } })
      pod.metadata.annotations = { ["autoscaler.lua/boost"] = "main=1000/-1/10000/" .. seconds }
      return decide({ deployment("web", 2, "500m"), pod, usage("web-2", "1500m"), a.hpa("web", CPU) }).to
    end
    assert.same({ 2, 4 }, { decide_with(900), decide_with(60) })
  end)

  it("sums the external series that its selector picks", function()
    local metric = a.external("jobs", 10)
    metric.external.metric.selector = { matchLabels = { queue = "mail" } }
    local values =
      { series("jobs", "15", { queue = "mail" }), series("jobs", "15", { queue = "mail" }), series("jobs", "1k") }
    assert.equal(3, decide({ deployment("web", 2), values, a.hpa("web", { metrics = { metric } }) }).to)
  end)

  it("grows on the metrics that are left, but does not shrink on them", function()
    local both = a.hpa("web", { metrics = { a.external("jobs", 10), a.cpu(50) } })
    assert.same({ 6, "True ValidMetricFound" }, outcome(decide({ deployment("web", 3, "1"), both })))
    assert.same({ 3, "False FailedGetExternalMetric" }, outcome(decide({ deployment("web", 3, "1m"), both })))
  end)

  it("fails alone on a bad value, a target without one, or a spec that a server took but we cannot", function()
    local valueless, odd = a.external("jobs", nil, "Value"), a.hpa("odd", { behavior = "fast" })
    odd.metadata.uid = "1"
    local good, nan, odd_one, valueless_one = decide({
      { deployment("good", 2, "1"), a.hpa("good", CPU) },
      { deployment("nan", 2, "1m"), usage("nan-1", "NaN"), a.hpa("nan", CPU) },
      { deployment("odd", 2, "1m"), odd },
      { deployment("valueless", 2), series("jobs", "1"), a.hpa("valueless", { metrics = { valueless } }) },
    })
    assert.same({ 4, "True ValidMetricFound" }, outcome(good))
    assert.same({ 2, "False FailedGetResourceMetric" }, outcome(nan))
    assert.same({ 2, "False InvalidSpec" }, outcome(odd_one, "AbleToScale"))
    assert.same({ 2, "False FailedGetExternalMetric" }, outcome(valueless_one))
    assert.matches("external.target.value: is required", select(2, a.condition(valueless_one, "ScalingActive")))
  end)

  it("takes a null behavior, or a null part of one, as the default", function()
    for _, behavior in ipairs({ json.null, { scaleUp = json.null }, { scaleUp = { policies = json.null } } }) do
      local spec = p.merge(CPU, { behavior = behavior })
      assert.same({ 4, "True ValidMetricFound" }, outcome(decide({ deployment("web", 2, "1"), a.hpa("web", spec) })))
    end
  end)

  it("leaves the count alone during an idle rollout, whatever its surge pods show", function()
    for _, surge_cpu in ipairs({ false, "450m" }) do
      local objects = { deployment("web", 4, "450m"), a.hpa("web", CPU) }
      objects[1][1].status.replicas = 8
      for index = 5, 8 do
        table.insert(objects, p.pod("web-" .. index, { node = "a-1", status = { startTime = p.ago(600) } }))
        table.insert(objects, surge_cpu and usage("web-" .. index, surge_cpu) or nil)
      end
      assert.same({ 4, "True ValidMetricFound" }, outcome(decide(objects)))
    end
  end)

  it("goes to its minimum at zero load, from any size, and stays there", function()
    for _, replicas in ipairs({ 1, 3, 9 }) do
      for _, metrics in ipairs({ CPU, JOBS }) do
        local spec = p.merge(metrics, { minReplicas = 3 })
        assert.equal(3, decide({ deployment("web", replicas, "0"), series("jobs", "0"), a.hpa("web", spec) }).to)
      end
    end
  end)

  it("goes up, and not round, on values that pass 64 bits", function()
    assert.equal(6, decide({ deployment("web", 3, "9E"), a.hpa("web", CPU) }).to)
    assert.equal(6, decide({ deployment("web", 3), series("jobs", "9E"), series("jobs", "9E"), a.hpa("web", JOBS) }).to)
  end)

  it("stands still when another selects one of its pods", function()
    local wide = { matchExpressions = { { key = "app", operator = "Exists" } } }
    local all, web = decide({
      { deployment("web", 2, "1"), a.hpa("web", CPU) },
      {
        p.workload("Deployment", "all", { fields = { selector = wide }, status = { replicas = 1 } }),
        a.hpa("all", CPU),
      },
    })
    assert.same({ { 1, "False AmbiguousSelector" }, { 2, "False AmbiguousSelector" } }, { outcome(all), outcome(web) })
  end)

  it("takes the pods of a manifest as running", function()
    local manifest = p.workload("Deployment", "web", { replicas = 2 })
    local by_value = a.hpa("web", { metrics = { a.external("jobs", 10, "Value") } })
    assert.equal(3, decide({ manifest, series("jobs", "15"), by_value }).to)
    assert.equal(4, decide({ manifest, usage("web-0", "1"), usage("web-1", "1"), a.hpa("web", CPU) }).to)
  end)

  it("finds a custom resource by its Scale", function()
    local function with(selector)
      local scale =
        p.object("autoscaling/v1", "Scale", "web", { spec = { replicas = 2 }, status = { selector = selector } })
      local target = { apiVersion = "argoproj.io/v1alpha1", kind = "Rollout", name = "web" }
      return outcome(
        decide({ deployment("web", 2, "1"), scale, a.hpa("web", p.merge(CPU, { scaleTargetRef = target })) })
      )
    end
    assert.same({ 4, "True ValidMetricFound" }, with("app in (db, web), tier!=x,!old"))
    assert.same({ 2, "False InvalidSelector" }, with("app in (web"))
    assert.same({ 2, "False InvalidSelector" }, with(nil))
  end)
end)

describe("an HPA's manifest", function()
  local function read(version, fields)
    local hpa = a.hpa("web", fields)
    hpa.apiVersion = "autoscaling/" .. version
    return p.run("plan -o json", { deployment("web", 2, "400m"), series("jobs", "30"), hpa })
  end
  local flat_cpu = { { type = "Resource", resource = { name = "cpu", targetAverageUtilization = 20 } } }
  local flat_jobs = { { type = "External", external = { metricName = "jobs", targetAverageValue = "10" } } }
  local kind_for_type = a.external("jobs", 20, "Value")
  kind_for_type.external.target.type, kind_for_type.external.target.kind = nil, "Value"

  for _, case in ipairs({
    { "v1", { targetCPUUtilizationPercentage = 20 }, 4 },
    { "v1", {}, 1 },
    { "v2beta1", { metrics = flat_cpu }, 4 },
    { "v2beta1", { metrics = flat_jobs }, 3 },
    { "V2beta2", JOBS, 3 },
    { "v1", { metrics = flat_cpu }, 4, "spec.metrics: autoscaling/v1 has no such field" },
    { "v2", { metrics = flat_cpu }, 4, "spec.metrics[0].resource: is written as in autoscaling/v2beta1" },
    { "v2", { metrics = { kind_for_type } }, 3, "spec.metrics[0].external.target.type: should be Value" },
    { "v2", { minReplica = 2 }, 1, "spec.minReplica: unknown field; did you mean minReplicas?" },
  }) do
    local version, fields, replicas, warning = unpack(case)
    it(("in %s gives %d replicas%s"):format(version, replicas, warning and ", and says " .. warning or ""), function()
      local result = read(version, fields)
      assert.equal(replicas, json.decode(result.stdout).workloads[1].to)
      assert.matches(warning or "^$", result.stderr, 1, warning ~= nil)
    end)
  end

  for message, fields in pairs({
    ["spec.minReplicas: 30 is above spec.maxReplicas"] = { minReplicas = 30 },
    ["spec.minReplicas: 0 needs a metric"] = { minReplicas = 0 },
    ["spec.metrics[0].pods: is required"] = { metrics = { { type = "Pods" } } },
    ["spec.metrics[0].external.metric.name: may not be"] = { metrics = { a.external("..", 1) } },
    ["spec.behavior.scaleUp.stabilizationWindowSeconds: 9000"] = {
      behavior = { scaleUp = { stabilizationWindowSeconds = 9000 } },
    },
  }) do
    it("is refused with " .. message, function()
      local result = read("v2", fields)
      assert.equal(2, result.status)
      assert.matches(message, result.stderr, 1, true)
    end)
  end

  it("keeps its behavior in an annotation in v1", function()
    local hpa = a.hpa("web", { targetCPUUtilizationPercentage = 10 })
    local behavior = '{"ScaleUp":{"Policies":[{"Type":"Pods","Value":1,"PeriodSeconds":60}]},"ScaleDown":null}'
    hpa.apiVersion, hpa.metadata.annotations =
      "autoscaling/v1", { ["autoscaling.alpha.kubernetes.io/behavior"] = behavior }
    assert.equal(3, decide({ deployment("web", 2, "1"), hpa }).to)
  end)
end)

describe("a PodAutoscaler", function()
  it("is read as the first release stored it", function()
    local objects = { deployment("sample", 3, "600m"), series("lag", "900") }
    local workload = decide(objects, "-f spec/formats/v1/pod_autoscaler.yaml")
    assert.same({ 9, "True MetricMissing" }, outcome(workload, "FallingBack"))
  end)

  it("may have no unknown field", function()
    local result = p.run("plan", { a.ours("web", { polices = { "schedule" } }) })
    assert.equal(2, result.status)
    assert.matches("spec.polices: unknown field; did you mean policies?", result.stderr, 1, true)
  end)

  it("gives way to an HPA with its target, without making that one ambiguous", function()
    local hpa, ours = decide({ deployment("web", 2, "1"), a.ours("web", CPU), a.hpa("web", CPU) })
    assert.same(
      { { 4, "True ValidMetricFound" }, { 2, "False TargetHasHPA" } },
      { outcome(hpa), outcome(ours, "AbleToScale") }
    )
  end)

  it("wakes from zero, even at a rate that is only a percentage, unless another has its target", function()
    local percent = { scaleUp = { policies = { { type = "Percent", value = 100, periodSeconds = 15 } } } }
    local spec = { minReplicas = 0, behavior = percent, metrics = { a.cpu(50), a.external("jobs", 10) } }
    local objects = { deployment("web", 0), series("jobs", "50"), a.scaled_to_zero(a.ours("web", spec)) }
    local twin = a.scaled_to_zero(a.ours("web", spec))
    twin.metadata.name = "twin"
    assert.same({ 1, "True ValidMetricFound" }, outcome(decide(objects)))
    assert.same({ 0, "False AmbiguousSelector" }, outcome((decide({ objects, twin }))))
  end)

  it("is raised to its fallback, and never lowered to it", function()
    local ours = a.ours("web", p.merge(JOBS, { fallback = { replicas = 4 } }))
    assert.same({ 4, 6 }, { decide({ deployment("web", 2), ours }).to, decide({ deployment("web", 6), ours }).to })
  end)

  it("gets a schedule's bounds at once and without metrics, but only within its own", function()
    local function scheduled(replicas, entry)
      local params = { timeZone = "Asia/Tokyo", schedule = { p.merge({ during = "Mon 20:00-22:00" }, entry) } }
      local spec = p.merge(JOBS, { minReplicas = 2, policies = { "schedule" }, params = params })
      return decide({ deployment("web", replicas), a.ours("web", spec) }).to
    end
    assert.same({ 12, 20 }, { scheduled(2, { minReplicas = 12 }), scheduled(2, { minReplicas = 50 }) })
    assert.same({ 3, 2 }, { scheduled(5, { maxReplicas = 3 }), scheduled(5, { maxReplicas = 0 }) })
  end)

  it("with only CPU to go by is at zero just while its schedule says so", function()
    local function from(replicas, during)
      local params = { timeZone = "UTC", schedule = { { during = during, maxReplicas = 0 } } }
      local spec = p.merge(CPU, { minReplicas = 0, policies = { "schedule" }, params = params })
      return decide({ deployment("web", replicas, "0"), a.scaled_to_zero(a.ours("web", spec)) }).to
    end
    assert.same({ 0, 0, 1, 1 }, { from(3, "Mon"), from(0, "Mon"), from(3, "Sun"), from(0, "Sun") })
  end)

  it("that names an unknown policy, or gives one bad params, does not shrink, and the others do", function()
    local function tenant(name, policy, band)
      local fields = { policies = { policy }, params = { thresholds = { cpu = band } } }
      return { deployment(name, 4, "100m"), a.ours(name, p.merge(CPU, fields)) }
    end
    local band = { down = 30, up = 80 }
    local bad, good, lost =
      decide({ tenant("bad", "thresholds", 7), tenant("good", "thresholds", band), tenant("lost", "nope", band) })
    assert.same({ 4, "False PolicyError" }, outcome(bad))
    assert.same({ 1, "True ValidMetricFound" }, outcome(good))
    assert.same({ 4, "False PolicyError" }, outcome(lost))
  end)
end)

for kind, build in pairs({ HorizontalPodAutoscaler = a.hpa, PodAutoscaler = a.ours }) do
  describe("the target of a " .. kind .. " at 0 replicas", function()
    local function at_zero(least, status, metrics)
      local object = build("web", { minReplicas = least, metrics = metrics or JOBS.metrics })
      object.status = status
      return outcome(decide({ deployment("web", 0), series("jobs", "30"), object }))
    end
    local OURS = a.scaled_to_zero({}).status

    it("stays paused unless the autoscaler put it there", function()
      assert.same({ 0, "False ScalingDisabled" }, at_zero(0, nil))
      assert.same({ 3, "True ValidMetricFound" }, at_zero(0, OURS))
    end)

    it("wakes after minReplicas is raised, whatever its metrics are", function()
      assert.same({ 3, "True ValidMetricFound" }, at_zero(1, OURS))
      assert.equal(2, at_zero(2, OURS, { a.external("missing", 1) })[1])
      assert.equal(2, at_zero(2, OURS, CPU.metrics)[1])
    end)

    it("wakes if a status without ScaledToZero shows a scale to zero, and only then", function()
      local function status(desired, state, reason, last_condition)
        local conditions = { { type = "ScalingActive", status = state, reason = reason }, last_condition }
        return { lastScaleTime = p.ago(60), desiredReplicas = desired, conditions = conditions }
      end
      local denial = { type = "ScaledToZero", status = "False", reason = "NotScaledToZero" }
      assert.equal(3, at_zero(0, status(0, "True", "ValidMetricFound"))[1])
      assert.equal(3, at_zero(0, status(0, "False", "FailedGetExternalMetric"))[1])
      assert.equal(0, at_zero(0, status(2, "True", "ValidMetricFound"))[1])
      assert.equal(0, at_zero(0, status(0, "False", "ScalingDisabled"))[1])
      assert.equal(0, at_zero(0, status(0, "True", "ValidMetricFound", denial))[1])
    end)

    it("is marked ScaledToZero as it gets there", function()
      local object = build("web", p.merge(JOBS, { minReplicas = 0 }))
      local workload = decide({ deployment("web", 1), series("jobs", "0"), object })
      assert.same({ 0, "True ScaledToZero" }, outcome(workload, "ScaledToZero"))
    end)
  end)
end

describe("an HPA with thousands of metrics", function()
  local function decide_with(replicas, jobs)
    local metrics = {}
    for index = 1, 3000 do
      metrics[index] = a.external("jobs", 10)
    end
    return decide({ deployment("web", replicas), series("jobs", jobs), a.hpa("web", { metrics = metrics }) })
  end

  it("grows by the first hundred, and does not shrink while the rest are unknown", function()
    assert.equal(4, decide_with(2, "40").to)
    local held = decide_with(4, "10")
    assert.equal(4, held.to)
    assert.matches("spec.metrics%[100%]: only the first 100", select(2, a.condition(held, "ScalingActive")))
  end)
end)

describe("a stored history", function()
  local SAMPLE = files.read("spec/formats/v1/replica_history.yaml")

  local function replicas_at(time, replicas, text)
    local flags = ("--now 2026-01-05T%s:00Z -f %s"):format(time, files.temp_file("hpa.yaml", text or SAMPLE))
    return decide({ deployment("web", replicas), series("jobs", "20") }, flags).to
  end

  it("holds plan to the stabilization window, and then to what is left of the rate limit", function()
    assert.same({ 8, 7, 6, 5 }, {
      replicas_at("09:11", 8),
      replicas_at("09:13", 8),
      replicas_at("09:31", 8),
      replicas_at("09:35", 8),
    })
  end)

  it("tells a policy how long each metric has been idle, unless the spec has been edited since", function()
    local sample = files.read("spec/formats/v1/replica_history_idle.yaml")
    local policy = with_policy([[return { scale = function(workload)
      return 1 + workload.metrics[1].idle_seconds + workload.metrics[2].idle_seconds / 3600
    end }]])
    local function hours(jobs, text)
      local flags = ("--now 2026-01-05T11:00:00Z -f %s %s"):format(files.temp_file("hpa.yaml", text), policy)
      return decide({ deployment("web", 1), series("mail", "0"), series("jobs", jobs) }, flags).to - 1
    end
    assert.equal(2, hours("0", sample))
    assert.equal(0, hours("1m", sample))
    assert.equal(0, hours("0", (sample:gsub("generation: 3", "generation: 4"))))
  end)

  it("does not count an attempt that left the target as it was", function()
    assert.equal(6, replicas_at("09:31", 9))
  end)

  it("starts a whole window if the target has been resized since", function()
    assert.equal(15, replicas_at("12:00", 15))
  end)

  it("is ignored if it is malformed, oversized or of another version", function()
    for old, new in pairs({
      ['"version":1'] = '"version":2',
      ['"count":8'] = '"count":"8"',
      ['"replicas":9'] = '"replicas":',
      ['"changes":%['] = '"changes":[' .. ('{"at":1,"count":1},'):rep(200),
    }) do
      assert.equal(5, replicas_at("09:11", 8, (SAMPLE:gsub(old, new))), old)
    end
  end)
end)

describe("explain hpa", function()
  it("shows the arithmetic, step by step", function()
    local result = p.run("explain hpa web", { deployment("web", 3, "1200m"), a.hpa("web", CPU) })
    for _, line in ipairs({
      "takes Deployment/web from 3 to 6 replicas",
      "1. cpu resource utilization (percentage of request): 3600m used of 3 requested by 3 pods is 120%",
      "2. hpa.lua asks for 8: ceil(2.4 x 3 pods).",
      "3. The bounds are 1 to 20, and the rate limits allow 0 to 6, so 6.",
    }) do
      assert.matches(line, result.stdout, 1, true)
    end
  end)

  it("names the nearest autoscaler to one that is not there", function()
    local result = p.run("explain hpa wbe", { a.hpa("web", CPU) })
    assert.equal(2, result.status)
    assert.matches("the nearest is default/web", result.stderr)
  end)

  it("explains the example", function()
    local answer = autoscaler.json({ "explain", "hpa", "default/mailer", "-f", "examples/replicas.yaml", "-o", "json" })
    assert.same({ 2, 6 }, { answer.from, answer.to })
  end)
end)

describe("the flags for replicas", function()
  it("refuse a Prometheus URL with a password, and do not show it", function()
    local user = { name = "u", user = { token = "t" } }
    local kubeconfig = files.temp_file(
      "kubeconfig",
      json.encode({
        ["current-context"] = "c",
        clusters = { { name = "c", cluster = { server = "http://127.0.0.1:" .. free_port() } } },
        users = { user },
        contexts = { { name = "c", context = { cluster = "c", user = "u" } } },
      })
    )
    local result = autoscaler.run({
      "--cloud-provider=none",
      "--kubeconfig",
      kubeconfig,
      "--prometheus-url=http://me:hunter2@127.0.0.1:1",
    })
    assert.equal(2, result.status)
    assert.matches("--prometheus-url: must have no login", result.stderr, 1, true)
    assert.not_matches("hunter2", result.stderr)
  end)
end)
