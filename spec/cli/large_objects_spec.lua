-- One tenant's very large objects leave another tenant's plan as it was. spec/bench/large_objects.lua has the timings.
local autoscalers = require("spec.support.autoscalers")
local json = require("spec.support.json")
local large_objects = require("spec.support.large_objects")
local p = require("spec.support.planning")
local process = require("spec.support.process")
local sizing = require("spec.support.sizing")

-- The sanitizers cannot live under a cap on address space, so this runs the release binary.
local BINARY = os.getenv("AUTOSCALER") or "build/autoscaler"

local function run(objects)
  local capped = 'ulimit -v 2097152 && exec "$0" "$@"' -- KiB; a decision maps 1 GiB that it does not use
  local command = { "sh", "-c", capped, BINARY, "plan", "-o", "json", "-f", "-", "--now", p.NOW }
  return process.run(command, { stdin = p.encode(objects) })
end

local function plan(objects)
  local result = run(objects)
  assert.equal(0, result.status, result.stderr)
  return p.digest(json.decode(result.stdout)), result.stderr
end

describe("another tenant gets its node beside 10,000", function()
  for case in pairs(large_objects.cases) do
    it(case, function()
      local digest = plan(large_objects.cluster(case, 10000))
      assert.equal(1, digest.added.b)
    end)
  end
end)

describe("another tenant gets its node beside 200", function()
  for case in pairs(large_objects.products) do
    it(case, function()
      local digest = plan(large_objects.cluster(case, 200))
      assert.equal(1, digest.added.b)
      assert.not_matches("pass%a* the limit", json.encode(digest.json))
    end)
  end
end)

describe("the limits on work", function()
  for case, n in pairs({
    ["tolerations x nodes"] = 2000,
    ["node affinity x nodes"] = 2000,
    ["terms that require no label x label sets"] = 2000,
    ["topology keys x nodes"] = 1000,
    ["a budget's expressions x label sets"] = 2000,
  }) do
    it("hold up only the namespace that has " .. case, function()
      local apart = p.pod("apart-1", { cpu = 12, spec = p.apart("apart", p.HOST) })
      local digest = plan({ large_objects.cluster(case, n), apart })
      assert.equal(2, digest.added.b)
      assert.matches("pass%a* the limit", json.encode(digest.json))
      assert.is_nil(digest.kept["a-3"])
    end)
  end

  local function avoiding(count, make_term)
    local terms = {}
    for index = 1, count do
      terms[index] = p.merge({ topologyKey = p.HOST, namespaceSelector = {} }, make_term(index))
    end
    return { affinity = { podAntiAffinity = { requiredDuringSchedulingIgnoredDuringExecution = terms } } }
  end

  local function requiring(key, operator)
    return { labelSelector = { matchExpressions = { { key = key, operator = operator } } } }
  end

  it("still keep other pods off the nodes of a namespace that has passed its limit, and off no others", function()
    local objects = { p.group("a"), p.node("a-1"), p.node("a-2"), p.group("d", { max = 100, cpu = 1 }) }
    -- Each of these terms is slow to try, and selects no pod.
    local slow = large_objects.expressions(200, "DoesNotExist")
    slow[#slow + 1] = { key = "tier", operator = "DoesNotExist" }
    local function holder(name, node, spec)
      local metadata = { uid = name, labels = { tier = "all" } }
      return p.pod(
        name,
        { namespace = "big", node = node, cpu = "1m", owner = false, metadata = metadata, spec = spec }
      )
    end
    local costly = avoiding(100, function(index)
      return {
        labelSelector = { matchExpressions = { { key = "own-" .. index, operator = "DoesNotExist" }, unpack(slow) } },
      }
    end)
    local selects_all = avoiding(1, function()
      return requiring("absent", "DoesNotExist")
    end)
    objects[#objects + 1] = { holder("costly", "a-1", costly), holder("plain", "a-1", selects_all) }
    for index = 1, 6000 do
      local metadata = { labels = { tier = "all", app = "app-" .. index } }
      objects[#objects + 1] = p.pod("web-" .. index, { cpu = "1m", metadata = metadata })
    end
    local places = {}
    for _, pod in ipairs(plan(objects).json.waiting) do
      places[pod.detail] = true
    end
    assert.same({ ["a-2"] = true }, places)
  end)

  it("keep other pods away by every term of a pod that has more than 100", function()
    local spec = avoiding(101, function(index)
      return p.merge(requiring("key-" .. index, index == 101 and "DoesNotExist" or "Exists"), { topologyKey = p.ZONE })
    end)
    local holder = p.pod("big-1", { namespace = "big", node = "a-1", metadata = { uid = "1" }, spec = spec })
    local zone = { labels = { [p.ZONE] = "z" } }
    local unhelped = plan({ p.node("a-1", zone), p.node("a-2", zone), holder, p.pod("web-1") }).json.unhelped
    assert.equal("default/web-1", unhelped[1].pod)
  end)

  it("grow with a namespace's pods, so that 6,000 of them may each keep away from the others' jobs", function()
    local objects = { p.group("a", { max = 1000 }) }
    for index = 1, 6000 do
      local job = "job-" .. math.ceil(index / 30)
      local others = { { key = "job", operator = "Exists" }, { key = "job", operator = "NotIn", values = { job } } }
      local spec = avoiding(1, function()
        return { labelSelector = { matchExpressions = others } }
      end)
      local metadata = { labels = { job = job, index = tostring(index) } }
      objects[#objects + 1] = p.pod("worker-" .. index, { cpu = "1m", metadata = metadata, spec = spec })
    end
    assert.same({ a = 200 }, plan(objects).added)
  end)

  it("hold up only the horizontal autoscalers of a namespace with a long selector", function()
    local objects = {}
    for namespace, entries in pairs({ big = 25000, other = 1 }) do
      local selector = { matchExpressions = large_objects.expressions(entries, "DoesNotExist") }
      local target = p.workload("Deployment", "web", { replicas = 2, fields = { selector = selector }, status = {} })
      local hpa = autoscalers.hpa("web", { metrics = { autoscalers.cpu(50) } })
      target.metadata.namespace, hpa.metadata.namespace = namespace, namespace
      local pods = p.pods(namespace == "big" and 400 or 2, "web", { namespace = namespace, node = "a-1" })
      objects[#objects + 1] = { target, hpa, pods }
    end
    local big, other = unpack(plan({ p.node("a-1"), objects }).json.workloads)
    assert.equal("False SelectorsTooCostly", (autoscalers.condition(big, "ScalingActive")))
    assert.equal("False FailedGetResourceMetric", (autoscalers.condition(other, "ScalingActive")))
  end)

  it("evict no pod for a new size if its tolerations are too many to try on the nodes", function()
    local function actions(entries)
      local set = p.workload("ReplicaSet", "web", { replicas = 2, status = { replicas = 2 } })
      set.metadata.ownerReferences = { { kind = "Deployment", name = "web", controller = true } }
      local spec = { tolerations = large_objects.expressions(entries, "Exists") }
      local objects = { set, p.pods(2, "web", { node = "a-1", cpu = "100m", spec = spec }) }
      for id = 1, 200 do
        objects[#objects + 1] = p.node("a-" .. id)
      end
      local history = sizing.checkpoint("web", "main", 0.5, 1e8, p.NOW_SECONDS)
      return plan({ objects, sizing.vpa("web", "Recreate"), history }).json.resources[1].pods[1].action
    end
    assert.same({ "Evict", "Hold" }, { actions(100), actions(25000) })
  end)

  it("leave room for thousands of budgets that each name a label", function()
    assert.not_matches("pass%a* the limit", json.encode(plan(large_objects.cluster("budgets x label sets", 3000)).json))
  end)
end)

describe("the limit of 100", function()
  for _, case in ipairs({ "affinity terms", "anti-affinity terms", "spread constraints" }) do
    it(case .. " holds up only the pods that pass it", function()
      local within, no_warnings = plan(large_objects.cluster(case, 100))
      assert.not_matches("limit of 100", json.encode(within.json) .. no_warnings)

      local past, warnings = plan(large_objects.cluster(case, 101))
      assert.matches("big/big%-3 is not simulated: .* has more than the limit of 100 entries", warnings)
      assert.matches("limit of 100", json.encode(past.json))
      assert.same({ b = 1 }, past.added)
      assert.is_string(past.kept["a-1"])
    end)
  end

  it("refuses a manifest", function()
    local objects = p.flatten(large_objects.cluster("spread constraints", 101))
    objects[#objects].metadata.uid = nil
    local result = run(objects)
    assert.equal(2, result.status)
    assert.matches("spec.topologySpreadConstraints: has more than the limit of 100 entries", result.stderr, 1, true)
  end)
end)
