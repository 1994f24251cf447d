-- Each kind of file gives the same result however it was saved.
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local json = require("spec.support.json")
local kube_driver = require("spec.support.kube_driver")
local mime = require("mime")
local saving = require("spec.support.saving")

local CLUSTER = [[
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: 小さい}
spec:
  maxSize: 10
  nodeSelector: {pool: small}
  template:
    metadata: {labels: {node.kubernetes.io/instance-type: small}}
    status: &room
      allocatable: {cpu: 4, memory: 16Gi}
---
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: большой}
spec:
  maxSize: 10
  nodeSelector: {pool: large}
  template:
    metadata: {labels: {node.kubernetes.io/instance-type: large}}
    status:
      allocatable: {cpu: 64, memory: 256Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  template:
    spec:
      containers:
      - &main {name: main, resources: {requests: {cpu: 750m, memory: 1Gi}}}
      - <<: *main
        name: twin
]]
local SMALL, LARGE = "小さい +2", "большой +1"

local function plan(...)
  local result = autoscaler.run({ "plan", "-o", "json", "--strict", ... })
  assert.same({ 0, "" }, { result.status, result.stderr })
  return json.decode(result.stdout)
end

local function growth(...)
  local step = plan(...).scaleUp[1]
  return ("%s +%d"):format(step.nodeGroup, step.to - step.from)
end

local function cluster(text)
  return "-f", files.temp_file("cluster.yaml", text or CLUSTER)
end

-- As `kubectl create configmap --from-file` makes it: what is not UTF-8 goes under binaryData.
local function config_map(name, key, bytes)
  local object = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = name, namespace = "kube-system" } }
  if bytes:find("[\254\255]") then
    object.binaryData = { [key] = (mime.b64(bytes)) }
  else
    object.data = { [key] = bytes }
  end
  return "-f=" .. files.temp_file("map.json", json.encode(object))
end

local function refusal(...)
  local result = autoscaler.run({ "plan", ... })
  assert.are_not.equal(0, result.status)
  assert.matches("^[^\n]+\n$", result.stderr)
  return result.stderr
end

for way, save in pairs(saving.ways_of_yaml) do
  describe("saved " .. way .. ",", function()
    it("manifests", function()
      assert.equal(SMALL, growth(cluster(save(CLUSTER))))
    end)

    it("a priority list", function()
      local map = config_map("cluster-autoscaler-priority-expander", "priorities", save("50:\n- ^бол\n10:\n- .*\n"))
      assert.equal(LARGE, growth("--expander=priority", map, cluster()))
    end)

    it("a price table", function()
      local text = save(
        "apiVersion: autoscaler.lua/v1\nkind: PriceTable\nprices:\n  small: {onDemand: 900}\n  large: {onDemand: .01}\n"
      )
      assert.equal(LARGE, growth("--expander=price", "--price-table", files.temp_file("prices.yaml", text), cluster()))
      local map = config_map("prices", "prices.yaml", text)
      assert.equal(LARGE, growth("--expander=price", "--price-configmap=prices", map, cluster()))
    end)

    it("a kubeconfig", function()
      local text = save([[
current-context: 生产
contexts:
- {name: 生产, context: {cluster: c}}
clusters:
- {name: base, cluster: &base {server: "https://127.0.0.1:1/prod"}}
- name: c
  cluster:
    <<: *base
]])
      -- Opening a client sends nothing.
      assert.equal(
        "https://127.0.0.1:1/prod",
        kube_driver.start({ kubeconfig = files.temp_file("config", text) }).server
      )
    end)

    it("a scenario", function()
      local text = save(CLUSTER .. [[
---
apiVersion: autoscaler.lua/v1
kind: Scenario
metadata: {name: 早上}
spec:
  duration: 10m
  timeline:
  - {at: 1m, scale: {workload: web, replicas: 6}}
]])
      local results = autoscaler.json({ "simulate", "-o", "json", files.temp_file("scenario.yaml", text) })
      assert.equal(3, results.runs[1].peakNodes)
    end)
  end)
end

for way, save in pairs(saving.ways) do
  describe("saved " .. way .. ",", function()
    it("a policy and its params, on disk or in a ConfigMap", function()
      local policy = "-- 选择\nreturn { expand = function(options, ctx)\n  for _, option in ipairs(options) do\n"
        .. "    if option.group.name == (ctx.params.name or [[\nбольшой]]) then return option end\n  end\nend }\n"
      local clean = plan("--policy", files.temp_file("mine.lua", policy), cluster())
      assert.equal("большой", clean.scaleUp[1].nodeGroup)
      assert.same(clean, plan("--policy", files.temp_file("mine.lua", save(policy)), cluster()))
      assert.same(clean, plan(config_map("autoscaler-policies", "mine.lua", save(policy)), cluster()))

      local folder = files.temp_dir()
      files.write(folder .. "/mine.lua", save(policy))
      files.write(folder .. "/mine.params.yaml", save("name: 小さい\n"))
      assert.equal(SMALL, growth("--policy", folder, cluster()))
    end)

    it("a policy's spec", function()
      local spec = files.temp_file("mine_spec.lua", save('it("é", function()\n  assert.equal(2, #"é")\nend)\n'))
      assert.equal(0, autoscaler.run({ "test", spec }).status)
    end)

    it("a recording", function()
      local function replay(text)
        return autoscaler.json({ "simulate", "-o", "json", files.temp_file("demand.jsonl", text) }).runs
      end
      local recording = files.read("spec/formats/v1/recording.jsonl")
      assert.same(replay(recording), replay(save(recording .. "\n")))
    end)

    it("load over time", function()
      local folder = files.temp_dir()
      files.write(folder .. "/load.csv", save("время;поды\n0:00;3\n0:01;6,0\n"))
      files.write(folder .. "/scenario.yaml", CLUSTER .. [[
---
apiVersion: autoscaler.lua/v1
kind: Scenario
spec: {duration: 10m, timeline: [{at: 0, scale: {workload: web, replicas: {csv: load.csv, column: поды}}}]}
]])
      assert.equal(3, autoscaler.json({ "simulate", "-o", "json", folder .. "/scenario.yaml" }).runs[1].peakNodes)
    end)
  end)
end

describe("a quantity", function()
  for _, spelling in ipairs({ "0.75", ".75", '"0.75"', "+750m", "75e-2", "'7.5E-1'", "750000u", "0.00075k" }) do
    it("may be written " .. spelling, function()
      local text = CLUSTER:gsub("750m", spelling):gsub("replicas: 3", "replicas: 20")
      assert.equal("小さい +10", growth("--expander=least-waste", cluster((text:gsub("cpu: 64", "cpu: 1")))))
    end)
  end
end)

describe("manifests", function()
  local pod = '{"apiVersion":"v1","kind":"Pod","metadata":{"name":"big"},'
    .. '"spec":{"containers":[{"resources":{"requests":{"cpu":60}}}]}}'
  local function serves_big_pod(...)
    return plan(...).scaleUp[1].pods[1] == "default/big"
  end

  it("may follow a JSON dump in one stream", function()
    assert.is_true(serves_big_pod(cluster(pod .. "\n" .. CLUSTER)))
  end)

  it("may be in a list inside a list", function()
    assert.is_true(
      serves_big_pod(cluster(CLUSTER .. "---\n{kind: List, items: [{kind: List, items: [" .. pod .. "]}]}"))
    )
  end)

  it("may have an extension in capitals", function()
    local folder = files.temp_dir()
    files.write(folder .. "/PODS.JSON", pod)
    assert.is_true(serves_big_pod("-f", folder, cluster()))
  end)

  it("get a warning for a kind in full-width letters", function()
    assert.matches('line 1: skipping "Ｐｏｄ"', autoscaler.run({ "plan", cluster("kind: Ｐｏｄ") }).stderr)
  end)

  for name, case in pairs({
    ["a unit that does not exist"] = { CLUSTER:gsub("1Gi", "1GB"), 'requests.memory: "1GB" is not a quantity' },
    ["a tab for an indent"] = { CLUSTER:gsub("  maxSize", "\tmaxSize"), "line 5: not valid YAML: a tab" },
    ["a no-break space for an indent"] = { CLUSTER:gsub("  replicas", "\194\160\194\160replicas"), "a no-break" },
    ["Latin-1"] = { CLUSTER .. "# caf\233 noir\n", "line 34: invalid trailing UTF-8 octet; save the file as UTF-8" },
    ["YAML that stops inside a value"] = { CLUSTER:match("^.*cpu: 750m"), "on line 31; was the text cut short?" },
    ["a dump that stops between items"] = { "apiVersion: v1\nitems:\n- " .. pod .. "\n", "was this list cut short?" },
    ["a bare list"] = { "[" .. pod .. "]", "line 1: not a Kubernetes object: put a bare list under" },
    ["JSON with a // comment"] = { "// pods\n" .. pod, "line 1: not valid JSON: it cannot hold a comment" },
  }) do
    it("are refused, with the file, the place and the cause, for " .. name, function()
      local message = refusal(cluster(case[1]))
      assert.matches("cluster.yaml: line %d+: ", message)
      assert.matches(case[2], message, 1, true)
    end)
  end
end)

describe("a policy is not passed over in silence", function()
  for _, name in ipairs({ "guard.LUA", "guard.lua.txt", "least_waste.params.yml" }) do
    it("for being named " .. name, function()
      local path = files.temp_file(name, "return {}")
      assert.matches(name .. ": rename it", refusal("--policy", path:match("^(.*)/"), cluster()), 1, true)
      assert.matches(name .. ": rename it", refusal(config_map("autoscaler-policies", name, "{}"), cluster()), 1, true)
    end)
  end

  it("for being no text", function()
    assert.matches("guard.lua", refusal(config_map("autoscaler-policies", "guard.lua", "\27LJ\2\0\255"), cluster()))
  end)
end)
