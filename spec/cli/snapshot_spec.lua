local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local p = require("spec.support.planning")
local random_cluster = require("spec.support.random_cluster")

local SAMPLE = "spec/formats/v1/snapshot.json"

local function snapshot(objects, flags)
  local result = p.run("snapshot", objects, flags)
  assert.equal(0, result.status, result.stderr)
  return result.stdout
end

local function run_on(text, words)
  return autoscaler.run(p.words(words .. " -f -"), { stdin = text })
end

describe("a snapshot", function()
  it("of version 1 still gives its plan", function()
    local plan = p.digest(autoscaler.json({ "plan", "-f", SAMPLE, "-o", "json" }))
    assert.same({ general = 1 }, plan.added)
    assert.same({ ["general-1"] = "NotUnderstood" }, plan.kept)
    local replicas = {}
    for _, workload in ipairs(plan.json.workloads) do
      replicas[workload.autoscaler] = workload.to
    end
    assert.same({ ["shop/web"] = 4, ["shop/worker"] = 3 }, replicas)
  end)

  it("that is cut short, of a later version or misspelt is refused, with its place", function()
    local text = files.read(SAMPLE)
    for damaged, message in pairs({
      [text:match("^(.*),\n")] = "line %d+",
      [text:gsub('lua/v1","kind":"Snapshot', 'lua/v2","kind":"Snapshot')] = "line 2: Snapshot: .*not autoscaler.lua/v2",
      [text:gsub("hasOwners", "hasOwner")] = "line 2: Snapshot: hasOwner",
    }) do
      local result = run_on(damaged, "plan")
      assert.equal(2, result.status, message)
      assert.matches(message, result.stderr)
    end
  end)

  it("keeps all that the scheduler's filters read", function()
    for seed = 1, 3 do
      local objects = { random_cluster.fixtures(), (random_cluster.generate(seed)) }
      local direct = p.run("explain pods -o json", objects)
      assert.matches('"fits"', direct.stdout, 1, true, direct.stderr)
      assert.equal(direct.stdout, run_on(snapshot(objects), "explain pods -o json").stdout)
    end
  end)

  it("of a partial view removes no node, in a plan or in a policy's spec", function()
    local text = snapshot({ p.group("a"), p.node("a-1") }):gsub('"hasOwners"', '"hold":"a list broke off",%0')
    assert.matches("a%-1 +a +RemovalsOnHold", run_on(text, "plan").stdout)
    local folder = files.temp_file("held.json", text):match("(.*)/")
    files.write(
      folder .. "/held_spec.lua",
      [[
      it("is held", function()
        assert.equal("RemovalsOnHold", require("autoscaler.testing").plan({ files = "held.json" }).kept[1].reason)
      end)]]
    )
    local result = autoscaler.run({ "test", folder })
    assert.equal(0, result.status, result.stdout .. result.stderr)
  end)

  it("of a snapshot gives the same plan", function()
    local again = run_on(files.read(SAMPLE), "snapshot").stdout
    assert.equal(run_on(files.read(SAMPLE), "plan -o json").stdout, run_on(again, "plan -o json").stdout)
  end)

  it("keeps only the annotations that the core or a policy reads, or that are asked for", function()
    local policy = 'return { can_remove = function(node) return node.annotations["example.com/pin"] == nil end }'
    local node = p.node("a-1")
    node.metadata.annotations = {
      ["example.com/pin"] = "pinned",
      ["team.example.com/owner"] = "search",
      ["example.com/token"] = "hunter2",
      ["kubectl.kubernetes.io/last-applied-configuration"] = "hunter2",
    }
    local objects = {
      p.group("a"),
      node,
      p.config_map("autoscaler-policies", { ["pin.lua"] = policy, notes = "hunter2" }),
      p.config_map("other", { ["other.lua"] = "hunter2" }),
    }
    local text = snapshot(objects, "--keep-annotation=team. --keep-annotation=kubectl")
    assert.matches("search", text)
    assert.not_matches("hunter2", text)
    assert.matches("a%-1 +a +Policy", run_on(text, "plan").stdout)
  end)
end)
