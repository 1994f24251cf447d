-- What one tenant puts in its objects costs the other tenants nothing.
local a = require("spec.support.autoscalers")
local p = require("spec.support.planning")
local policies = require("spec.support.policies")
local sizing = require("spec.support.sizing")

local function with_policy(name, body)
  return "--policy-timeout=200ms --policy " .. policies.folder({ ["p.lua"] = policies.hook(name, body) })
end

local function entries(count, prefix, value)
  local map = {}
  for index = 1, count do
    map[prefix .. index] = value
  end
  return map
end

describe("the bundled policies", function()
  it("judge a pod with 12,000 emptyDirs and a long list of safe ones", function()
    local volumes, names = {}, {}
    for index = 1, 12000 do
      names[index] = ("volume-%05d"):format(index)
      volumes[index] = { name = names[index], emptyDir = { medium = "" } }
    end
    local function pod(name, node, last)
      local annotations = { [p.CA .. "safe-to-evict-local-volumes"] = table.concat(names, ",", 1, last) }
      return p.pod(name, { node = node, cpu = "1m", annotations = annotations, spec = { volumes = volumes } })
    end
    local objects = { p.group("a"), p.node("a-1"), p.node("a-2"), pod("x-1", "a-1", 12000), pod("y-1", "a-2", 11999) }
    local plan = p.plan(objects, "--policy-timeout=300ms")
    assert.same({ { "a-1" }, "LocalStorageRequested" }, { plan.removed, plan.kept["a-2"] })
  end)

  it("read one annotation of many without holding the rest", function()
    local objects = { p.group("a"), p.node("a-1"), p.node("a-2"), p.pod("busy-1", { node = "a-2", cpu = 3 }) }
    for index = 1, 10 do
      local annotations = entries(5000, index .. "-", "")
      annotations[p.CA .. "safe-to-evict"] = "true"
      objects[#objects + 1] =
        p.pod("x-" .. index, { node = "a-1", cpu = "1m", owner = false, annotations = annotations })
    end
    assert.same({ "a-1" }, p.plan(objects, "--policy-memory=1Mi").removed)
  end)
end)

describe("a large map in a view", function()
  for use, body in pairs({
    ["a lookup"] = 'assert(map[key] == value and map.absent == nil and map[1] == nil and map[key .. "\\0"] == nil)',
    pairs = "local n = 0 for _ in pairs(map) do n = n + 1 end assert(n == size)",
    next = "local n = 0 for _ in next, map do n = n + 1 end assert(n == size)",
    rawget = "assert(rawget(map, key) == value)",
    ["a change"] = "map[key] = nil assert(map[key] == nil and map['example.com/k1'] == value)",
    ["ctx.state"] = "ctx.state.copy = map",
  }) do
    it("is like a small one for " .. use, function()
      local pod = p.pod("x-1", {
        node = "a-1",
        annotations = entries(200, "example.com/k", "v"),
        resources = entries(200, "example.com/k", 2),
      })
      local text = [[local pod, key = subject.pods[1], "example.com/k200"
        for _, case in ipairs({ { pod.annotations, "v", 200 }, { pod.requests, 2, 203 } }) do
          local map, value, size = unpack(case) %s
        end
        return false, "checked", "Checked"]]
      local plan = p.plan({ p.group("a"), p.node("a-1"), pod }, with_policy("can_remove", text:format(body)))
      assert.equal("Checked", plan.kept["a-1"])
    end)
  end

  it("counts in full against the size of ctx.state", function()
    local pod = p.pod("x-1", { node = "a-1", annotations = entries(2000, "example.com/k", "v") })
    local flags = with_policy("can_remove", "ctx.state.copy = subject.pods[1].annotations")
    local plan = p.json("plan", { p.group("a"), p.node("a-1"), pod }, flags)
    assert.matches("larger than 16 KiB", plan.policyErrors[1].message)
  end)
end)

describe("namespaces whose pods are costly to judge", function()
  -- Twelve of them share 600 nodes with "shop". The node z-1 has only a pod of "shop", and is judged last.
  local function cluster()
    local objects = { p.group("a", { max = 600 }), p.group("z"), p.node("z-1") }
    for index = 1, 600 do
      local node, namespace = "a-" .. index, "big-" .. index % 12
      objects[#objects + 1] = {
        p.node(node),
        p.pod("slow-" .. index, { node = node, namespace = namespace, cpu = "1m", annotations = { slow = "yes" } }),
        p.pod("web-" .. index, { node = node, namespace = "shop", cpu = "1m" }),
      }
    end
    return { objects, p.pod("web-0", { node = "z-1", namespace = "shop", cpu = "1m" }) }
  end

  for how, rounds in pairs({ ["use up the hook's time"] = 5e6, ["overrun on every node"] = 1e12 }) do
    it("fail `can_remove` only for their own nodes when they " .. how, function()
      local body = [[for _, pod in ipairs(subject.pods) do
          for _ = 1, pod.annotations.slow and %s or 0 do end
        end
        return false, "judged", "Judged"]]
      local folder = policies.folder({ ["p.lua"] = policies.hook("can_remove", body:format(rounds)) })
      local plan = p.json("plan", cluster(), "--policy-timeout=60ms --policy " .. folder)
      assert.matches("policy%-timeout", plan.policyErrors[1].message)
      plan.policyErrors = {}
      local kept = p.digest(plan).kept
      assert.same({ "PolicyError", "Judged" }, { kept["a-99"], kept["z-1"] })
    end)
  end
end)

describe("costly params", function()
  it("fail `resources` for their own VerticalPodAutoscalers alone", function()
    local objects = {}
    for index, name in ipairs({ "a", "b", "c", "d", "e", "f", "good" }) do
      local annotations = { ["autoscaler.lua/params"] = name == "good" and "{rounds: 1}" or "{rounds: 1e12}" }
      objects[index] = {
        p.workload("Deployment", name, { replicas = 0 }),
        sizing.vpa(name, "Off", nil, { annotations = annotations }),
        sizing.checkpoint(name, "main", 0.5, 2 ^ 27, p.NOW_SECONDS),
      }
    end
    local flags = with_policy("resources", "for _ = 1, subject.params.rounds do end return { cpu = 7 }")
    local plan = p.json("plan", objects, flags)
    assert.equal("7", plan.resources[7].containers[1].target.cpu)
    assert.are_not.equal("7", plan.resources[6].containers[1].target.cpu)
    assert.matches("p.lua:2: ran past --policy-timeout", plan.policyErrors[1].message, 1, true)
  end)

  it("fail `scale` for their own autoscaler alone", function()
    local objects = {}
    for name, rounds in pairs({ costly = 1e12, good = 1 }) do
      objects[#objects + 1] = {
        p.workload("Deployment", name, { replicas = 2, status = { replicas = 2 } }),
        a.ours(name, { metrics = { a.cpu(50) }, params = { rounds = rounds } }),
      }
    end
    local plan = p.json("plan", objects, with_policy("scale", "for _ = 1, ctx.params.rounds do end return 3"))
    assert.same({ 2, 3 }, { plan.workloads[1].to, plan.workloads[2].to })
  end)
end)
