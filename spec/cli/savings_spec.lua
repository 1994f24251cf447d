local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local json = require("spec.support.json")
local planning = require("spec.support.planning")
local policies = require("spec.support.policies")

local merge, node, pod, pods = planning.merge, planning.node, planning.pod, planning.pods
local MARK = "autoscaler.lua/replacement"

local function priced(name, cpu, price, options)
  return planning.group(name, merge({ cpu = cpu, spec = { pricePerHour = price } }, options))
end

local function large(options)
  return priced("large", 16, 0.8, options)
end

local function small(options)
  return priced("small", 4, 0.2, options)
end

-- The node large-1 with eight pods of a core each, and whatever else is given.
local function half_used(groups, node_options, pod_options)
  return {
    groups or { large(), small() },
    node("large-1", merge({ cpu = 16 }, node_options)),
    pods(8, "web", merge({ node = "large-1" }, pod_options)),
  }
end

local function with(texts, flags)
  return ("--policy %s %s"):format(policies.folder(texts), flags or "")
end

local function replacing(objects, flags)
  return planning.json("plan", objects, "--replace-nodes " .. (flags or ""))
end

-- Why the first kept node is not replaced, in a plan that replaces none.
local function obstacle(objects, flags)
  local plan = replacing(objects, flags)
  assert.same({}, plan.replace)
  return plan.kept[1].notReplaced.reason, plan.kept[1].notReplaced.detail
end

describe("--replace-nodes", function()
  it("swaps a half-used node for small ones, which stands nowhere else in the plan", function()
    local plan = replacing(half_used())
    assert.same(
      { { remove = { "large-1" }, add = { small = 2 }, savesPerHour = 0.4, reason = "Cheaper" } },
      plan.replace
    )
    assert.same({ {}, {}, {} }, { plan.scaleUp, plan.scaleDown, plan.kept })
    assert.same({}, planning.plan(half_used()).json.replace)
    assert.matches("large%-1 +2 of small +0.4", planning.run("plan", half_used(), "--replace-nodes").stdout)
    local explained = planning.run("explain node large-1", half_used(), "--replace-nodes").stdout
    assert.matches("can go in a swap.*default/web%-1 +new node %d of small", explained)
  end)

  it("merges small nodes into a large one", function()
    local objects = { priced("large", 16, 0.6), small() }
    for index = 1, 4 do
      table.insert(objects, { node("small-" .. index), pod("app" .. index, { node = "small-" .. index, cpu = 3.5 }) })
    end
    local remove = { "small-1", "small-2", "small-3", "small-4" }
    assert.same(
      { { remove = remove, add = { large = 1 }, savesPerHour = 0.2, reason = "Cheaper" } },
      replacing(objects).replace
    )
  end)

  it("buys nothing where the nodes that stay have room, and leaves to scale-down what that can remove", function()
    local second = { node("large-2", { cpu = 16 }), pods(8, "api", { node = "large-2" }) }
    local swaps = replacing({ half_used(), second }).replace
    assert.same({ { remove = { "large-1" }, add = {}, savesPerHour = 0.8, reason = "Cheaper" } }, swaps)
    local plan = replacing({ half_used(), second }, "--scale-down-utilization-threshold=0.6")
    assert.same({ 1, 0 }, { #plan.scaleDown, #plan.replace })
  end)

  it("counts what DaemonSets take of a new node", function()
    assert.same({ small = 3 }, replacing({ half_used(), planning.daemon_set("logs") }).replace[1].add)
  end)

  it("buys for the scheduler's spreading, not for a tight packing", function()
    local objects = {
      large(),
      small(),
      node("large-1", { cpu = 16 }),
      pod("big", { node = "large-1", cpu = 4 }),
      pods(2, "mid", { node = "large-1", cpu = 2 }),
    }
    assert.same({ small = 3 }, replacing(objects).replace[1].add)
  end)

  it("makes no swap with an unknown price, and says so", function()
    local objects = half_used({ planning.group("large", { cpu = 16 }), small() })
    assert.same({ "UnknownPrice", "the price of large is unknown" }, { obstacle(objects) })
    local explained = planning.run("explain node large-1", objects, "--replace-nodes").stdout
    assert.matches("Not replaced: +the price of large is unknown", explained)
    local reason, detail = obstacle(half_used({ large(), planning.group("small") }))
    assert.equal("UnknownPrice", reason)
    assert.matches("the price of small is unknown", detail)
  end)

  for _, case in ipairs({
    { "SavingTooSmall", half_used({ large(), priced("small", 4, 0.37) }) },
    { "NoSaving", half_used({ large(), priced("small", 4, 0.4) }) },
    { "NoSaving", half_used({ large(), small({ max = 1 }) }) },
    { "NoSaving", half_used(), "--max-nodes-total=2" },
    { "NoSaving", half_used(), "--cores-total=0:23" },
    { "NoSaving", half_used(nil, nil, { spec = { nodeSelector = { pool = "large" } } }) },
    { "NoSaving", half_used(nil, nil, { spec = planning.apart("web", planning.HOST) }) },
    { "MinimalResourceLimitExceeded", half_used(), "--cores-total=9:100" },
    { "NodeGroupMinSizeReached", half_used({ large({ min = 1 }), small() }) },
    { "TooYoung", half_used(nil, { age = 300 }) },
    { "NotEnoughPdb", { half_used(), planning.budget("web", "web", 0) } },
    { "NotReplicated", half_used(nil, nil, { owner = false }) },
    { "ScaleDownDisabled", half_used(), "--scale-down-enabled=false" },
    {
      "NotSafeToEvictAnnotation",
      half_used(nil, nil, { annotations = { [planning.CA .. "safe-to-evict"] = "false" } }),
    },
    {
      "ScaleDownDisabledAnnotation",
      half_used(nil, { annotations = { [planning.CA .. "scale-down-disabled"] = "true" } }),
    },
  }) do
    it(("is held back by %s %s"):format(case[1], case[3] or ""), function()
      assert.equal(case[1], (obstacle(case[2], case[3])))
    end)
  end

  it("asks can_remove with its purpose, and can_replace with the swap", function()
    local guard = policies.hook("can_remove", 'return ctx.purpose ~= "replace", "not in swaps"')
    assert.same({ "Policy", "not in swaps" }, { obstacle(half_used(), with({ ["mine.lua"] = guard })) })
    local judge = policies.hook(
      "can_replace",
      [[local s = subject
        return false, table.concat({ s.remove[1].name, s.add[1].count, s.add[1].group.name, s.price_before,
          s.price_after, s.saving, s.evictions, s.moving }, " "), "Mine"]]
    )
    assert.same(
      { "Mine", "large-1 2 small 0.8 0.4 0.4 8 0" },
      { obstacle(half_used(), with({ ["mine.lua"] = judge })) }
    )
  end)

  it("makes no swap when a hook that has a say fails", function()
    for _, hook in ipairs({ "can_replace", "expand", "headroom" }) do
      local flags = with({ ["mine.lua"] = policies.hook(hook, 'error("broken")') })
      assert.same({ "PolicyError", "mine.lua:2: broken" }, { obstacle(half_used(), flags) })
    end
  end)

  it("takes its parameters from a file of their own", function()
    local folder = policies.folder({ ["replace.params.yaml"] = "minSavingPercent: 60" })
    assert.equal("SavingTooSmall", (obstacle(half_used(), ("--policy %s/replace.params.yaml"):format(folder))))
  end)

  it("shows as a difference against a policy that forbids it", function()
    local folder = policies.folder({ ["never.lua"] = policies.hook("can_replace", "return false") })
    local difference = replacing(half_used(), "--against " .. folder).differences[1]
    assert.same({ "large-1", "replaces it" }, { difference.name, difference.plan })
  end)

  it("caps how much of the cluster moves at once", function()
    local objects = { priced("dear", 4, 1, { max = 20 }), small({ max = 20 }) }
    for index = 1, 20 do
      table.insert(objects, { node("dear-" .. index), pod("app" .. index, { node = "dear-" .. index, cpu = 4 }) })
    end
    local plan = replacing(objects)
    assert.equal(16, #plan.kept)
    assert.equal("TooMuchMoving", plan.kept[16].notReplaced.reason)
  end)

  it("goes only to the group that the priorities prefer, while that can grow", function()
    local function priorities(first, second)
      local text = ("20: [%s]\n10: [%s]"):format(first, second)
      return planning.config_map("cluster-autoscaler-priority-expander", { priorities = text })
    end
    local tiny = priced("tiny", 2, 0.05)
    local swaps = replacing({ half_used(), tiny, priorities("small", "tiny, large") }, "--expander=priority").replace
    assert.same({ small = 2 }, swaps[1].add)
    assert.equal("NotPreferred", (obstacle({ half_used(), priorities("large", "small") }, "--expander=priority")))
    local full = { half_used({ large(), small({ max = 0 }) }), tiny, priorities("small", "tiny, large") }
    assert.same({ tiny = 4 }, replacing(full, "--expander=priority").replace[1].add)
  end)

  it("reads the marks of version 1", function()
    local objects = {
      large(),
      small({ target = 2 }),
      pods(8, "web", { node = "large-1" }),
      pods(16, "api", { node = "large-2" }),
    }
    local flags = "-f spec/formats/v1/replacement.yaml"
    local waiting =
      { remove = { "large-1" }, add = { small = 2 }, savesPerHour = 0.4, reason = "Cheaper", step = "wait" }
    assert.same({ waiting }, replacing(objects, flags).replace)
    table.insert(objects, { node("small-1"), node("small-2") })
    local plan = replacing(objects, flags)
    assert.same({ "drain", {} }, { plan.replace[1].step, plan.scaleDown })

    -- Without a swap under way, the undone one still waits out its two failures.
    local sample = files.read("spec/formats/v1/replacement.yaml"):match("\n%-%-%-\n(.*)")
    objects = { large(), small(), pods(8, "api", { node = "large-2" }) }
    local reason, detail = obstacle(objects, "-f " .. files.temp_file("undone.yaml", sample))
    assert.equal("RecentlyUnremovable", reason)
    assert.matches("2026-03-02T12:05:00Z", detail, 1, true)
  end)

  it("swaps back from a stored swap that is half done and cannot go on", function()
    local objects = {
      priced("large", 16, 0.3),
      small(),
      node("large-1", { cpu = 16, age = 7000 }),
      pods(3, "web", { node = "large-1" }),
      pods(3, "api", { node = "small-2" }),
    }
    local back = { remove = { "large-1" }, add = { small = 1 }, savesPerHour = 0.1, reason = "Cheaper" }
    local plan = replacing(objects, "-f spec/formats/replacement-from-v1.yaml")
    assert.same({ back }, plan.replace)
  end)

  it("keeps a stranded swap until its new node is old enough to be swapped back, or its time is up", function()
    local function stranded(age, since, price)
      local mark = { version = 1, since = planning.ago(since), remove = { "small-1", "small-2" } }
      mark.from, mark.add = { "small", "small" }, { { nodeGroup = "large", count = 1, to = 1 } }
      local plan = replacing({
        priced("large", 16, price or 0.3),
        small(),
        node("large-1", { cpu = 16, age = age }),
        node("small-2", { annotations = { [MARK] = json.encode(mark) } }),
        pods(3, "web", { node = "large-1" }),
        pods(3, "api", { node = "small-2", spec = { nodeSelector = { pool = "small" } } }),
      })
      return plan.replace[1] and plan.replace[1].remove
    end
    assert.same({ "small-2" }, stranded(240, 300))
    assert.same({ "large-1" }, stranded(660, 720))
    assert.is_nil(stranded(240, 7200))
    assert.is_nil(stranded(240, 300, 0.2))
  end)

  it("buys nothing for a mark that would not pay, and passes over one that it cannot read", function()
    local add = { { nodeGroup = "small", count = 9, to = 9 } }
    local greedy = json.encode({ version = 1, since = planning.ago(5), remove = { "large-1" }, add = add })
    assert.equal("SwapUndone", (obstacle(half_used(nil, { annotations = { [MARK] = greedy } }))))
    for _, text in ipairs({ "", "[", '{"version":2}', '{"version":1,"since":"2026-03-02T11:59:00Z","add":7}' }) do
      local swaps = replacing(half_used(nil, { annotations = { [MARK] = text } })).replace
      assert.same({ { remove = { "large-1" }, add = { small = 2 }, savesPerHour = 0.4, reason = "Cheaper" } }, swaps)
    end
  end)
end)

describe("an interrupted node", function()
  local function warned(key)
    return half_used({ large({ template = false, max = 1 }), small() }, { taints = planning.taint(key) })
  end

  it("has room bought for its pods, but only when asked", function()
    for _, key in ipairs({
      "aws-node-termination-handler/spot-itn",
      "cloud.google.com/impending-node-termination",
      "aks-node-termination-handler/preempt",
    }) do
      local plan = planning.plan(warned(key), "--handle-interruptions")
      assert.same({ { small = 2 }, { ["large-1"] = "Interrupted" } }, { plan.added, plan.kept })
    end
    local objects = warned("aws-node-termination-handler/spot-itn")
    assert.same({}, planning.plan(objects).added)
    assert.same({ small = 2 }, planning.plan(objects, "--replace-nodes").added)
    assert.same({}, planning.plan(objects, "--replace-nodes --handle-interruptions=false").added)
    assert.same({ small = 2 }, planning.plan(warned("example.com/bye"), "--interruption-taint=example.com/bye").added)
  end)

  it("is no room even for a pod that tolerates it, and passes its taint to no new node", function()
    local doomed = node("small-1", { taints = planning.taint("aws-node-termination-handler/spot-itn") })
    local tolerant = pod("any", { spec = { tolerations = { { operator = "Exists" } } } })
    local plan = planning.plan({ small({ template = false }), doomed, tolerant, pod("web") }, "--handle-interruptions")
    assert.same({ { small = 1 }, {}, {} }, { plan.added, plan.waiting, plan.unhelped })
  end)

  it("passes its taint to no new node even when interruptions are not handled", function()
    local doomed = node("small-1", { taints = planning.taint("aws-node-termination-handler/spot-itn") })
    assert.same({ small = 1 }, planning.plan({ small({ template = false }), doomed, pod("web") }).added)
  end)

  it("keeps the node that its pods will need", function()
    local plan = planning.plan(
      { warned("example.com/bye"), node("small-1"), node("small-2") },
      "--interruption-taint=example.com/bye"
    )
    assert.same({ {}, {} }, { plan.added, plan.removed })
  end)
end)

describe("ctx.cluster.demand", function()
  it("counts bound and pending pods, but not a DaemonSet's or terminating ones", function()
    local daemon = { apiVersion = "apps/v1", kind = "DaemonSet", name = "logs", uid = "logs", controller = true }
    local objects = {
      half_used(),
      pod("pending", { cpu = 20 }),
      pod("logs", { node = "large-1", cpu = 2, metadata = { ownerReferences = { daemon } } }),
      pod("ending", { node = "large-1", cpu = 4, metadata = { deletionTimestamp = planning.ago(-10) } }),
    }
    local printed = planning.run("eval {cluster.demand.cpu,cluster.requested.cpu}", objects, "-o json").stdout
    assert.same({ 28, 14 }, json.decode(printed))
  end)
end)

describe("in the simulator", function()
  it("falls back to on-demand nodes while spot has no capacity, and returns with no pod waiting for that", function()
    local function play(duration)
      local timeline = { { at = "0s", outOfCapacity = { group = "spot", ["for"] = "30m" } } }
      local objects = {
        planning.object(
          "autoscaler.lua/v1",
          "Scenario",
          "dry",
          { spec = { duration = duration, timeline = timeline } }
        ),
        priced("spot", 4, 0.06),
        small(),
        planning.workload("Deployment", "web", { replicas = 8 }),
      }
      local path = files.temp_file("dry.json", planning.encode(objects))
      local run = autoscaler.json({ "simulate", "-o", "json", "--expander=cheapest", "--replace-nodes", path }).runs[1]
      return { small = run.groups[1].finalNodes, spot = run.groups[2].finalNodes, waited = run.podsThatWaited }
    end
    assert.same({ small = 2, spot = 0, waited = 8 }, play("29m"))
    assert.same({ small = 0, spot = 2, waited = 8 }, play("70m"))
  end)

  it("removes an unneeded node ahead of scale-down's timers, unless someone has set them", function()
    local function nodes_left(...)
      local timeline = { { at = "3m", scale = { workload = "web", replicas = 4 } } }
      local objects = {
        planning.object("autoscaler.lua/v1", "Scenario", "fall", { spec = { duration = "5m", timeline = timeline } }),
        small(),
        planning.workload("Deployment", "web", { replicas = 8 }),
      }
      local path = files.temp_file("fall.json", planning.encode(objects))
      local run =
        autoscaler.json({ "simulate", "-o", "json", "--scale-down-utilization-threshold=0.6", path, ... }).runs[1]
      assert.same({}, run.policyErrors)
      return run.finalNodes
    end
    local refusal = policies.folder({ ["keep.lua"] = policies.hook("can_replace", "return not subject.early") })
    local own_time =
      policies.folder({ ["keep.lua"] = policies.hook("group_settings", 'return { unneeded_time = "10m" }') })
    assert.equal(2, nodes_left())
    assert.equal(1, nodes_left("--replace-nodes"))
    assert.equal(1, nodes_left("--replace-nodes", "--scale-down-unneeded-time=1h", "--early-removal-time=30s"))
    for _, flag in ipairs({
      "--scale-down-unneeded-time=10m",
      "--scale-down-delay-after-add=5m",
      "--early-removal-time=3m",
      "--early-removal-time=0s",
      "--policy=" .. own_time,
      "--policy=" .. refusal,
    }) do
      assert.equal(2, nodes_left("--replace-nodes", flag), flag)
    end
  end)
end)

describe("a swap of two nodes", function()
  -- Three small nodes were bought for both, and cost more than either. `second` is the pod on large-2.
  local function under_way(second, more)
    local mark = json.encode({
      version = 1,
      since = planning.ago(300),
      remove = { "large-1", "large-2" },
      add = { { nodeGroup = "small", count = 3, to = 3 } },
      savesPerHour = 0.4,
    })
    local objects = { priced("large", 16, 0.5), small(), more or {}, pod("web-1", { node = "large-1", cpu = 3 }) }
    table.insert(objects, pod("db-1", merge({ node = "large-2", cpu = 3 }, second)))
    for index = 1, 3 do
      table.insert(objects, node("small-" .. index))
      table.insert(objects, index < 3 and node("large-" .. index, { cpu = 16, annotations = { [MARK] = mark } }) or {})
    end
    return replacing(objects, "--scale-down-utilization-threshold=0.1").replace[1]
  end

  it("is undone whole when one node must stay, and the other does not pay for the new nodes", function()
    assert.same({ "large-1", "large-2" }, under_way().remove)
    assert.is_nil(under_way({ annotations = { [planning.CA .. "safe-to-evict"] = "false" } }))
  end)

  it("drains neither node while a budget is closed on one", function()
    assert.same({ "drain", "wait" }, { under_way().step, under_way({}, planning.budget("db", "db", 0)).step })
  end)
end)

describe("headroom", function()
  local function keeping(reserves, flags)
    return with({ ["headroom.params.yaml"] = "reserves: " .. reserves }, flags)
  end
  local FOUR_CORES = "[{name: spare, pods: 2, requests: {cpu: 2}}]"

  it("buys what the nodes lack, and names no pod", function()
    local plan = planning.plan({ small(), node("small-1"), pod("web", { node = "small-1" }) }, keeping(FOUR_CORES))
    assert.same({ { small = 1 }, {}, {} }, { plan.added, plan.json.scaleUp[1].pods, plan.waiting })
    local entry = { name = "spare", policy = "headroom.lua", wanted = 2, ready = 1, coming = 1, detail = "" }
    assert.same({ entry }, plan.json.headroom)
  end)

  it("does not buy a node while a like one is removed", function()
    local objects = { small(), node("small-1"), node("other-1", { cpu = 2 }), pod("web", { node = "small-1" }) }
    local plan = planning.plan(objects, keeping("[{name: spare, pods: 1, requests: {cpu: 4}}]"))
    assert.same({ { small = 1 }, {}, "Headroom" }, { plan.added, plan.removed, plan.kept["small-1"] })
  end)

  it("keeps the empty nodes that it needs, and no more", function()
    local plan = planning.plan({ small(), node("small-1"), node("small-2"), node("small-3") }, keeping(FOUR_CORES))
    assert.same({ { "small-1", "small-2" }, { ["small-3"] = "Headroom" } }, { plan.removed, plan.kept })
  end)

  it("is bought along with a swap, or stops it", function()
    assert.same({ small = 3 }, replacing(half_used(), keeping("[{pods: 4, requests: {cpu: 1}}]")).replace[1].add)
    assert.equal("Headroom", (obstacle(half_used(), keeping("[{pods: 1, requests: {cpu: 8}}]"))))
  end)

  it("follows a workload's size and rules", function()
    local objects = { small(), large({ labels = { disk = "fast" } }), node("small-1") }
    table.insert(objects, pods(10, "web", { spec = { nodeSelector = { disk = "fast" } }, cpu = 1.6 }))
    local plan = planning.plan(objects, keeping("[{workload: default/web, percent: 25}, {workload: a/b, pods: 1}]"))
    assert.same({ { large = 2 }, { "small-1" } }, { plan.added, plan.removed })
    assert.same({ "a/b has no pod to copy", 3 }, { plan.json.headroom[1].detail, plan.json.headroom[2].wanted })
  end)

  it("comes after real pods, and passes no limit", function()
    local plan = planning.plan({ small({ max = 1 }), pods(3, "web") }, keeping(FOUR_CORES))
    assert.same({ { small = 1 }, {} }, { plan.added, plan.unhelped })
    assert.matches("max node group size reached", plan.json.headroom[1].detail)
    assert.same(
      { small = 1 },
      planning.plan({ small(), pods(3, "web") }, keeping(FOUR_CORES, "--max-nodes-total=1")).added
    )
  end)

  it("gives its node up to a real pod that a cluster limit holds back", function()
    local objects = { small(), large(), node("small-1"), pod("huge", { cpu = 10 }) }
    assert.same({ "small-1" }, planning.plan(objects, keeping(FOUR_CORES, "--max-nodes-total=1")).removed)
  end)

  it("keeps every node when the hook fails or answers nonsense, and says what is wrong", function()
    for answer, message in pairs({
      ["7"] = "headroom returned 7; expected a list",
      ['{ name = "a" }'] = "expected a list",
      ['{ { name = "a", count = 1 } }'] = "requests: is required",
      ['{ { name = "a", cuont = 1, workload = "a/b" } }'] = "cuont",
      ['{ { name = "a", count = 1e6, workload = "a/b" } }'] = "count: is above 10000",
      ['{ { name = "a", count = 1, workload = "web" } }'] = "must be NAMESPACE/NAME",
      ['{ { name = "a", count = 1, requests = { cpu = "much" } } }'] = "requests.cpu",
    }) do
      local flags = with({ ["mine.lua"] = policies.hook("headroom", "return " .. answer) })
      local plan = planning.json("plan", { small(), node("small-1") }, flags)
      assert.same({ "PolicyError", {} }, { plan.kept[1].reason, plan.scaleDown })
      assert.matches(message, plan.policyErrors[1].message, 1, true)
    end
  end)
end)
