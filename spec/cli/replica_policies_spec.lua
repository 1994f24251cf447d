-- What policies make of autoscalers and metrics in files: the hooks about replicas, and what they see.
local a = require("spec.support.autoscalers")
local files = require("spec.support.files")
local p = require("spec.support.planning")
local r = require("spec.support.replica_files")

local deployment, series, decide, outcome = r.deployment, r.series, r.decide, r.outcome
local with_policy, CPU, JOBS = r.with_policy, r.CPU, r.JOBS

describe("a policy", function()
  local busy = { deployment("web", 3, "1"), series("jobs", "10") }

  it("is asked about each metric before the bundled formula", function()
    local text = [[return { replicas = function(metric, ctx)
      if metric.type == "Resource" and metric.current == 100 and metric.target == 50 and metric.ratio == 2 then
        return ctx.current_replicas + 0.5
      end
    end }]]
    assert.equal(4, decide({ busy, a.hpa("web", CPU) }, with_policy(text)).to)
  end)

  it("sees all metrics at once in `scale`, with what each asked for", function()
    local text = [[return { scale = function(workload)
      local cpu, jobs = unpack(workload.metrics)
      assert(workload.proposal == 6 and cpu.total == 3 and jobs.replicas == 1)
      return cpu.replicas - jobs.replicas
    end }]]
    assert.equal(
      5,
      decide({ busy, a.hpa("web", { metrics = { a.cpu(50), a.external("jobs", 10) } }) }, with_policy(text)).to
    )
  end)

  for _, answer in ipairs({ "0/0", "-1", "'3'", "{ least = 1 }", "error('no')" }) do
    it("that answers " .. answer .. " lets a workload grow but not shrink", function()
      local flags = with_policy("return { scale = function() return " .. answer .. " end }")
      local plan = p.json("plan", { busy, a.hpa("web", CPU), deployment("idle", 3, "1m"), a.hpa("idle", CPU) }, flags)
      assert.same({ 3, 6 }, { plan.workloads[1].to, plan.workloads[2].to })
      assert.matches("^mine.lua:", plan.policyErrors[1].message)
    end)
  end

  it("takes a workload's params over the operator's only if it is opt-in", function()
    local function with(opt_in, named)
      local path = files.temp_file(
        "mine.lua",
        ("return { opt_in = %s, scale = function(_, ctx) return ctx.params.n end }"):format(opt_in)
      )
      files.write(path:gsub("lua$", "params.yaml"), "{ 'n': 2 }")
      local ours = a.ours("web", p.merge(CPU, { policies = named and { "mine" } or nil, params = { n = 5 } }))
      return decide({ busy, ours }, "--policy " .. path).to
    end
    assert.same({ 5, 6, 2 }, { with(true, true), with(true, false), with(false, true) })
  end)

  it("that is opt-in has its `observe` called", function()
    local text = [[local seen
    return { opt_in = true, observe = function() seen = 5 end, scale = function() return seen end }]]
    assert.equal(5, decide({ busy, a.ours("web", p.merge(CPU, { policies = { "mine" } })) }, with_policy(text)).to)
  end)

  it("shrinks a workload whose metric is missing only with a count that ignores the metrics", function()
    local function with(answer, later)
      local flags = with_policy(("return { scale = function() return %s end }"):format(answer))
      local last = files.temp_file("last.lua", ("return { scale = function() return %s end }"):format(later))
      return outcome(decide({ deployment("web", 4), a.ours("web") }, flags .. " --policy " .. last))
    end
    local ignoring = "{ replicas = 2, ignore_metrics = true }"
    assert.same({ 2, "True ValidMetricFound" }, with(ignoring, "nil"))
    assert.same({ 4, "False FailedGetResourceMetric" }, with("2", "nil"))
    assert.same({ 4, "False FailedGetResourceMetric" }, with(ignoring, "1"))
    assert.equal(4, with("{ max = 2, ignore_metrics = true }", "nil")[1])
  end)
end)

describe("max_replicas", function()
  local function limited(body, replicas, fields, flags)
    local objects = { deployment("web", replicas), series("jobs", "60"), a.ours("web", p.merge(JOBS, fields)) }
    local policy = with_policy(("return { max_replicas = function(workload, ctx) %s end }"):format(body))
    return outcome(decide(objects, policy .. " " .. (flags or "")), "ScalingLimited")
  end

  it("beats all that a tenant can write, from any size", function()
    for _, fields in ipairs({
      { minReplicas = 10 },
      { params = { limit = 99 } },
      { policies = { "schedule" }, params = { timeZone = "UTC", schedule = { { during = "Mon", minReplicas = 9 } } } },
      { behavior = { scaleDown = { selectPolicy = "Disabled" } } },
      { metrics = { a.external("missing", 1) }, fallback = { replicas = 9 } },
    }) do
      for _, replicas in ipairs({ 2, 3, 12, 30 }) do
        assert.same({ 3, "True PolicyLimit" }, limited("return ctx.params.limit or 3.9", replicas, fields))
      end
    end
  end)

  it("changes nothing where it is nil or not reached", function()
    assert.same({ 6, "False DesiredWithinRange" }, limited("return nil", 4))
    assert.same({ 6, "False DesiredWithinRange" }, limited("return 7", 4))
  end)

  it("takes the lowest answer, and says whose it is", function()
    local other = files.temp_file("other.lua", "return { max_replicas = function() return 2, 'over budget' end }")
    local objects = { deployment("web", 4), a.hpa("web", JOBS) }
    local workload =
      decide(objects, with_policy("return { max_replicas = function() return 3 end }") .. " --policy " .. other)
    assert.equal(2, workload.to)
    assert.equal("other.lua allows at most 2 replicas: over budget", select(2, a.condition(workload, "ScalingLimited")))
  end)

  it("that fails lets a workload shrink but not grow, even to its minimum", function()
    for _, body in ipairs({ "error('no')", "return -1", "return '3'" }) do
      assert.same({ 4, "True PolicyError" }, limited(body, 4, { minReplicas = 5 }))
      assert.equal(6, limited(body, 9)[1])
    end
  end)
end)

describe("ctx.workloads", function()
  local function elsewhere(object)
    object.metadata.namespace = "other"
    return object
  end

  local function logged(objects, hooks)
    local result = p.run("plan", objects, "--strict " .. with_policy(("return { %s }"):format(hooks)))
    assert.equal(0, result.status, result.stderr)
    return result.stderr:match("mine%.lua: ([^\n]*)")
  end

  it("has each workload's wanted replicas and its pods, with or without the Deployment", function()
    local function set(hash, replicas)
      local name, labels = "web-" .. hash, { ["pod-template-hash"] = hash }
      local object = p.workload("ReplicaSet", name, { replicas = replicas, status = { replicas = 1 } })
      object.metadata.ownerReferences =
        { { apiVersion = "apps/v1", kind = "Deployment", name = "web", controller = true } }
      local pod = p.pod(name .. "-0", { node = hash == "old" and "a-1" or nil, metadata = { labels = labels } })
      return { object, pod }
    end
    local hooks = [[observe = function(ctx)
      local web = ctx.workloads["default/web"]
      ctx.log(web.replicas, web.ready, #web.pods, web.pods[1].name, web.pods[1].workload)
    end]]
    local sets = { p.node("a-1"), set("old", 2), set("new", 3) }
    local whole = p.workload("Deployment", "web", { replicas = 4, status = { replicas = 2 } })
    assert.equal("5 1 2 web-new-0 default/web", logged(sets, hooks))
    assert.equal("4 1 2 web-new-0 default/web", logged({ sets, whole }, hooks))
  end)

  it("has other namespaces only in the hooks that get no tenant's params", function()
    local objects = {
      deployment("web", 1, "1"),
      a.hpa("web", CPU),
      elsewhere(p.workload("Deployment", "secret", { replicas = 7, status = { replicas = 7 } })),
    }
    for hook, sees in pairs({ observe = true, max_replicas = true, replicas = false, scale = false }) do
      local hooks = [[ = function(...)
        local ctx = select(-1, ...)
        ctx.log(ctx.workloads["default/web"].replicas, ctx.workloads["other/secret"] ~= nil)
      end]]
      assert.equal("1 " .. tostring(sees), logged(objects, hook .. hooks), hook)
    end
  end)
end)

describe("--provision-ahead", function()
  local full = { p.group("a"), p.node("a-1"), deployment("web", 4, "1"), a.hpa("web", CPU) }

  it("orders nodes in the plan that adds the replicas", function()
    assert.same({}, p.plan(full).added)
    assert.same(
      { "default/web+5", "default/web+6", "default/web+7", "default/web+8" },
      p.plan(full, "--provision-ahead").json.scaleUp[1].pods
    )
  end)

  it("orders none when they are on their way", function()
    assert.same({}, p.plan({ full, p.group("a", { target = 2 }) }, "--provision-ahead").added)
  end)

  it("goes by the template of a workload at zero", function()
    local asleep = {
      p.group("a"),
      deployment("web", 0),
      series("jobs", "20"),
      a.scaled_to_zero(a.ours("web", p.merge(JOBS, { minReplicas = 0 }))),
    }
    assert.same({ a = 1 }, p.plan(asleep, "--provision-ahead").added)
  end)
end)
