local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local json = require("spec.support.json")
local p = require("spec.support.planning")

local group, node, pod, workload, plan = p.group, p.node, p.pod, p.workload, p.plan

local GROUP = [[
apiVersion: autoscaler.lua/v1
kind: NodeGroup
metadata: {name: a}
spec:
  maxSize: 10
  nodeSelector: {pool: a}
  template: {status: {capacity: {cpu: 4, memory: 16Gi}}}
]]

local function plan_of(arguments, stdin)
  return p.digest(autoscaler.json({ "plan", "-o", "json", unpack(arguments) }, { stdin = stdin }))
end

local function served(result)
  return result.json.scaleUp[1] and result.json.scaleUp[1].pods or {}
end

describe("input", function()
  local one, two = json.encode(pod("web-1")), json.encode(pod("web-2"))
  local items = (one .. "," .. two):gsub('"kind":"Pod"', '"x":1'):gsub('"apiVersion":"v1"', '"y":1')

  for name, text in pairs({
    ["YAML documents"] = "# pods\n---\n" .. one .. "\n---\n---\n" .. two .. "\n",
    ["JSON objects in a row"] = one .. "\n" .. two,
    ["a List"] = '{"kind":"List","items":[' .. one .. "," .. two .. "]}",
    ["a typed list"] = '{"kind":"PodList","apiVersion":"v1","items":[' .. items .. "]}",
    ["a typed list whose kind comes last"] = '{"apiVersion":"v1","items":[' .. items .. '],"kind":"PodList"}',
    ["a typed list in YAML"] = "apiVersion: v1\nitems: [" .. items .. "]\nkind: PodList\n",
    ["objects among unknown kinds"] = one .. '{"kind":"Pod","apiVersion":"other.example/v1"}{"kind":"Cat"}' .. two,
    ["text with a byte order mark and CRLF"] = "\239\187\191---\r\n" .. one .. "\r\n---\r\n" .. two .. "\r\n",
  }) do
    it("may be " .. name, function()
      local result = plan_of({ "-f", files.temp_file("group.yaml", GROUP), "-f", "-" }, text)
      assert.same({ "default/web-1", "default/web-2" }, served(result))
    end)
  end

  it("may be a folder, whose other files are passed over", function()
    local folder = files.temp_dir()
    files.write(folder .. "/group.yml", GROUP)
    files.write(folder .. "/pod.json", one)
    files.write(folder .. "/README.md", "# not: [yaml")
    assert.same({ a = 1 }, plan_of({ "-f", folder }).added)
  end)

  it("gets one warning if it is empty, or a kind looks misspelt", function()
    local function warnings(text)
      local result = autoscaler.run({ "plan", "-f", "-" }, { stdin = text })
      assert.equal(0, result.status)
      return result.stderr
    end
    local misspelt = GROUP:gsub("NodeGroup", "nodegroup")
    assert.matches("standard input is empty", warnings("# nothing\n"))
    assert.matches("^[^\n]*line 1: [^\n]*and kind: NodeGroup%?\n$", warnings(misspelt .. "---\n" .. misspelt))
    assert.matches("apiVersion: apps/v1 and", warnings("{apiVersion: v1, kind: Deployment}"))
    assert.equal("", warnings("{apiVersion: batch.example/v1, kind: Job}"))
  end)

  it("keeps the later of two objects with one name", function()
    local manifest = p.object("v1", "Pod", "web-1", { spec = p.pod_spec({}) })
    local running = pod("web-1", { node = "elsewhere" })
    assert.same({}, plan({ group("a"), manifest, running }).added)
    assert.same({ a = 1 }, plan({ group("a"), running, manifest }).added)
  end)

  it("sets the time by its newest stamp, unless --now does", function()
    local noted = pod("new-1", { cpu = 4, age = 30, annotations = { timestamp = "2030-01-01T00:00:00Z" } })
    local text = p.encode({ group("a"), pod("old-1", { age = 100 }), noted })
    local arguments = { "-f", "-", "--new-pod-scale-up-delay=1m" }
    assert.same({ ["new-1"] = "TooYoung" }, plan_of(arguments, text).waiting)
    assert.same({}, plan_of({ "--now=" .. p.ago(-60), unpack(arguments) }, text).waiting)
  end)

  it("reads a NodeGroup of version 1 with every field", function()
    local tolerant = { cpu = 2, spec = { tolerations = { { key = "batch", value = "true" } } } }
    local text = p.encode({
      node("batch-1", { labels = { pool = "?" }, age = 0 }),
      p.pods(4, "job", tolerant),
      pod("web-1", { cpu = 3 }),
    })
    local result = plan_of({ "-f", "spec/formats/v1/node_group.yaml", "-f", "-" }, text)
    assert.same({ 2, 5 }, { result.json.scaleUp[1].from, result.json.scaleUp[1].to })
    assert.equal("NotUnneededOtherReason", result.kept["batch-1"])
  end)
end)

describe("a manifest", function()
  for _, kind in ipairs({ "Deployment", "ReplicaSet", "StatefulSet" }) do
    it("of a " .. kind .. " stands for its pods", function()
      assert.same(
        { "default/web-0", "default/web-1" },
        served(plan({ group("a"), workload(kind, "web", { replicas = 2 }) }))
      )
    end)
  end

  for name, case in pairs({
    ["has one replica by default"] = { 1, workload("Deployment", "web") },
    ["may have an empty status"] = { 1, workload("Deployment", "web", { status = {} }) },
    ["that was applied stands for no pod"] = { 0, workload("Deployment", "web", { status = { replicas = 1 } }) },
    ["whose pods are in the input stands for no more"] = {
      1,
      { workload("Deployment", "web", { replicas = 3 }), pod("web-x") },
    },
    ["of a Job stands for what runs at once"] = {
      2,
      workload("Job", "job", { fields = { parallelism = 5, completions = 2 } }),
    },
    ["of a suspended Job stands for nothing"] = { 0, workload("Job", "job", { fields = { suspend = true } }) },
  }) do
    it(name, function()
      assert.equal(case[1], #served(plan({ group("a"), case[2] })))
    end)
  end

  local function nodes_for(spec, ...)
    return plan({ group("a"), workload("Deployment", "web", { replicas = 4, spec = spec }), ... }).added.a
  end

  it("gets requests from limits, and from the namespace's last LimitRange of a name", function()
    local function range(cpu)
      return p.object(
        "v1",
        "LimitRange",
        "defaults",
        { spec = { limits = { { type = "Container", default = { cpu = cpu } } } } }
      )
    end
    assert.equal(4, nodes_for({ containers = { { resources = { limits = { cpu = 3 } } } } }, range(2)))
    assert.equal(2, nodes_for({ containers = { { name = "main" } } }, range(3), range(2)))
  end)

  it("gets its RuntimeClass's overhead", function()
    local class = p.object("node.k8s.io/v1", "RuntimeClass", "vm", { overhead = { podFixed = { cpu = 1 } } })
    assert.equal(2, nodes_for({ runtimeClassName = "vm" }, class))
  end)

  it("gets its PriorityClass's priority and preemption policy", function()
    local function class(fields)
      return p.object("scheduling.k8s.io/v1", "PriorityClass", "chosen", fields)
    end
    local filled = { node("a-1"), pod("filler-1", { node = "a-1", cpu = 4, spec = { priority = -100 } }) }
    assert.is_nil(nodes_for({ priorityClassName = "chosen" }, class({ value = -20 })))
    assert.equal(
      1,
      nodes_for({ priorityClassName = "chosen" }, class({ value = 5, preemptionPolicy = "Never" }), filled)
    )
  end)

  it("of a node is ready, with the kubelet's hostname label and pod count", function()
    local written = p.object("v1", "Node", "n-1", { status = { allocatable = { cpu = 4, memory = "8Gi" } } })
    local result = plan({ group("a"), written, p.pods(2, "web", { spec = p.apart("web", p.HOST) }) })
    assert.same({ ["web-1"] = "FitsExistingNode" }, result.waiting)
    assert.same({ a = 1 }, result.added)
  end)

  it("of a pod with a nodeName runs there", function()
    local bound = p.object("v1", "Pod", "web-1", { spec = p.pod_spec({ cpu = 3, spec = { nodeName = "a-1" } }) })
    assert.same({ ["a-1"] = "NotUnderutilized" }, plan({ group("a"), node("a-1"), bound }).kept)
  end)
end)

describe("bad input gets exit 2 and one line, for", function()
  local function refuse(path, ...)
    local result = autoscaler.run({ "plan", "-f", path })
    assert.same({ 2, "" }, { result.status, result.stdout })
    assert.matches("^[^\n]+\n$", result.stderr)
    for _, part in ipairs({ ... }) do
      assert.matches(part, result.stderr, 1, true)
    end
  end
  local function changed(from, to)
    return (GROUP:gsub(from, to))
  end
  local POD = "kind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - resources:\n      requests: "

  for name, case in pairs({
    ["broken YAML"] = { GROUP .. "---\na: [1\nb: 2\n", "line 10: not valid YAML" },
    ["JSON that is cut short"] = { '{"kind":"List","items":[\n{"kind":"Pod",', "cut short" },
    ["a table from kubectl"] = { "NAME READY\nweb 1/1\n", "line 1: not a Kubernetes object" },
    ["an object without a kind"] = { "metadata: {name: web}\n", "line 1: not a Kubernetes object: it has no kind" },
    ["an object without a name"] = { "kind: Node\n", "line 1: Node: metadata.name: is required" },
    ["a wrong unit"] = { POD .. "{memory: 1GB}", "line 6: Pod web: spec.containers[0].resources.requests.memory" },
    ["a negative request"] = { POD .. "{cpu: -1}", "requests.cpu: must not be negative" },
    ["a label that is no text"] = { "kind: Node\nmetadata: {name: a, labels: {spot: true}}", "put it in quotes" },
    ["too many pods"] = { "kind: Deployment\nmetadata: {name: a}\nspec: {replicas: 500001}", "more than 500000 pods" },
    ["a misspelt field"] = { changed("maxSize", "maxsize"), "line 5: NodeGroup a: spec.maxsize: unknown field" },
    ["a misspelt field of a template"] = { changed("{status", "{spec: {taint: []}, status"), "did you mean taints?" },
    ["a minimum above the maximum"] = { GROUP .. "  minSize: 11", "line 8: NodeGroup a: spec.minSize: 11 is above" },
    ["a template without memory"] = { changed(", memory: 16Gi", ""), "must give the cpu and memory" },
    ["a template that is no member"] = { changed("{status", "{metadata: {labels: {pool: b}}, status"), 'wants "a"' },
    ["a threshold in percent"] = { GROUP .. "  options: {scaleDownUtilizationThreshold: 50}", "write 50% as 0.5" },
    ["a negative wait"] = { GROUP .. "  options: {scaleDownUnneededTime: -5m}", "not negative" },
    ["a negative price"] = { GROUP .. "  pricePerHour: -1", "spec.pricePerHour: -1 is not a price" },
    ["an unknown version"] = { changed("v1", "v2"), "apiVersion must be autoscaler.lua/v1" },
  }) do
    it(name, function()
      local path = files.temp_file("cluster.yaml", case[1])
      refuse(path, path .. ": ", case[2])
    end)
  end

  it("a node in two groups", function()
    local twin = group("b", { spec = { nodeSelector = { pool = "a" } } })
    refuse(
      files.temp_file("cluster.json", p.encode({ group("a"), twin, node("a-1") })),
      "a-1 is in two node groups, a and b"
    )
  end)

  it("a path with nothing to read", function()
    local folder = files.temp_dir()
    refuse(folder .. "/absent.yaml", folder .. "/absent.yaml: No such file")
    refuse(folder, folder .. ": the folder has no .yaml")
  end)
end)
