local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local p = require("spec.support.planning")
local upstream = require("spec.support.upstream_flags")

local CLUSTER = { p.group("a"), p.node("a-1"), p.pod("web-1", { cpu = 3 }), p.pod("web-2", { cpu = 3 }) }

local function plan(flags)
  return p.run("plan", CLUSTER, type(flags) == "table" and table.concat(flags, " ") or flags)
end

describe("Cluster Autoscaler's flags", function()
  -- Their defaults depend on where the daemon runs, and on its provider.
  local DEPENDS = { ["cloud-provider"] = true, ["leader-elect-resource-name"] = true }

  it("have its defaults", function()
    local defaults, page = {}, autoscaler.run({ "help", "flags" }).stdout
    for name, default in page:gmatch("\n| `%-%-([%w-]+)[^`]*` | `?([^`|]-)`? |") do
      defaults[name] = default
    end
    for _, flag in ipairs(upstream.with_effect) do
      local name, default = flag:match("^%-%-([^=]+)=(.*)")
      assert.equal(DEPENDS[name] and "" or default, defaults[name], name)
    end
  end)

  it("change nothing at those defaults", function()
    local stated = {}
    for _, flag in ipairs(upstream.with_effect) do
      stated[#stated + 1] = flag:match("=.") and flag or nil
    end
    assert.same(plan(""), plan(stated))
  end)

  it("give one warning each where they have no effect", function()
    local result = plan({ upstream.without_effect[1], unpack(upstream.without_effect) })
    local warned, expected = {}, {}
    for line in result.stderr:gmatch("[^\n]+") do
      warned[#warned + 1] = line:match("warning: (%S+) has no effect here: %S") or line
    end
    for index, flag in ipairs(upstream.without_effect) do
      expected[index] = flag:match("^[^=]+")
    end
    assert.same(expected, warned)
    assert.equal(plan("").stdout, result.stdout)
  end)

  for name, flags in pairs(upstream.deployments) do
    it("work as the deployment " .. name .. " has them", function()
      assert.same({ a = 1 }, p.plan(CLUSTER, table.concat(flags, " ")).added)
    end)
  end
end)

describe("as in Cluster Autoscaler 1.37,", function()
  local function added(objects, flags)
    return p.plan(objects, flags).added
  end

  it("--startup-taint-prefix makes a tainted node one that is starting, and an empty prefix does not", function()
    local node = p.node("a-1", { age = 120, taints = p.taint("cni.example.com/booting") })
    local objects = { p.group("a"), node, p.pod("web-1", { cpu = 3 }) }
    assert.equal("FitsUpcomingNode", p.plan(objects, "--startup-taint-prefix=cni.example.com/").waiting["web-1"])
    assert.same({ a = 1 }, added(objects, "--startup-taint-prefix="))
  end)

  it("--max-node-startup-time says how long a node is waited for, unless its group does", function()
    local late = { p.node("a-1", { age = 1200, ready = false }), p.pod("web-1", { cpu = 3 }) }
    assert.same({ a = 1 }, added({ p.group("a"), late }))
    assert.same({}, added({ p.group("a"), late }, "--max-node-startup-time=30m"))
    local patient = p.group("a", { spec = { options = { maxNodeStartupTime = "30m" } } })
    assert.same({}, added({ patient, late }, "--max-node-startup-time=1m"))
  end)

  it("--allowed-scheduler-names buys nothing for other schedulers' pods, whose running ones still take room", function()
    local other = { schedulerName = "other" }
    local objects = {
      p.group("a"),
      p.node("a-1"),
      p.pod("batch-1", { cpu = 3, spec = other, node = "a-1" }),
      p.pod("batch-2", { cpu = 3, spec = other }),
      p.pod("web-1", { cpu = 3 }),
    }
    assert.same({ a = 2 }, added(objects))
    local limited = p.plan(objects, "--allowed-scheduler-names=default-scheduler")
    assert.same({ { a = 1 }, "SchedulerNotAllowed" }, { limited.added, limited.waiting["batch-2"] })
  end)

  it("--scale-from-unschedulable grows a group whose template, or only member, is cordoned", function()
    local group, web = p.group("a"), p.pod("web-1")
    group.spec.template.spec.unschedulable = true
    local member = { p.group("a", { template = false }), p.node("a-1", { spec = { unschedulable = true } }) }
    for _, objects in ipairs({ { group, web }, { member, web } }) do
      assert.same({}, added(objects))
      assert.same({ a = 1 }, added(objects, "--scale-from-unschedulable"))
    end
  end)

  describe("--enable-proactive-scaleup", function()
    local function cluster(kind, options)
      local pod = p.pod("web-1", { cpu = 3, owner = kind })
      return { p.group("a"), p.workload(kind, "web", options), pod }
    end

    it("buys for the pods that a controller has yet to create, up to --pod-injection-limit", function()
      local objects = cluster("ReplicaSet", { replicas = 5, status = { replicas = 1 } })
      assert.same({ a = 1 }, added(objects))
      assert.same({ a = 5 }, added(objects, "--enable-proactive-scaleup"))
      assert.same({ a = 3 }, added(objects, "--enable-proactive-scaleup --pod-injection-limit=3"))
    end)

    it("buys nothing for a controller whose pods all have nodes, as under a full ResourceQuota", function()
      local objects = {
        p.group("a"),
        p.node("a-1"),
        p.workload("ReplicaSet", "web", { replicas = 5, status = { replicas = 1 } }),
        p.pod("web-1", { cpu = 3, owner = "ReplicaSet", node = "a-1" }),
      }
      assert.same({}, added(objects, "--enable-proactive-scaleup"))
      table.insert(objects, p.pod("web-2", { cpu = 3, owner = "ReplicaSet" }))
      assert.same({ a = 4 }, added(objects, "--enable-proactive-scaleup"))
    end)

    it("buys only for the work that a Job has left", function()
      local job = { fields = { parallelism = 6, completions = 10 }, status = { succeeded = 8, active = 1 } }
      assert.same({ a = 2 }, added(cluster("Job", job), "--enable-proactive-scaleup"))
      job.fields.completions, job.status.succeeded = nil, 1
      assert.same({ a = 1 }, added(cluster("Job", job), "--enable-proactive-scaleup"))
    end)
  end)

  it("suspended nodes do not make the cluster or their group unhealthy", function()
    local objects = { p.group("a"), p.pod("web-1") }
    for index = 1, 5 do
      objects[index + 2] = p.node("a-" .. index, { ready = false })
    end
    assert.same({}, added(objects))
    for index = 3, #objects do
      table.insert(objects[index].status.conditions, { type = "Suspended", status = "True" })
    end
    assert.same({ a = 1 }, added(objects))
  end)

  it("a node that is being emptied still counts as a zone for topology spread", function()
    local spread = { cpu = 0.5, spec = p.spread("web", p.ZONE) }
    local objects = { p.group("a"), p.group("b", { min = 1 }) }
    for _, zone in ipairs({ "a", "b" }) do
      spread.node = zone .. "-1"
      table.insert(objects, { p.node(spread.node, { labels = { [p.ZONE] = zone } }), p.pod("web-" .. zone, spread) })
    end
    assert.equal("NoPlaceToMovePods", p.plan(objects).kept["a-1"])
  end)

  it("a template has the label template-node", function()
    local selector = { nodeSelector = { [p.CA .. "template-node"] = "true" } }
    assert.same({ a = 1 }, added({ p.group("a"), p.pod("web-1", { spec = selector }) }))
  end)

  it("a node with gpu.intel.com/xe is measured by its GPUs", function()
    local gpu = { ["gpu.intel.com/xe"] = 1 }
    local pod = p.pod("web-1", { cpu = 0.1, node = "a-1", resources = gpu })
    assert.equal("NotUnderutilized", p.plan({ p.group("a"), p.node("a-1", { resources = gpu }), pod }).kept["a-1"])
  end)
end)

describe("a flag may be written", function()
  for _, flags in ipairs({
    "--max-nodes-total 1",
    "--max_nodes_total=1",
    "--max-nodes-total=9 --max-nodes-total=1",
    "-v 4 -v=2 --memory-total=0:31GiB",
    "--enforce-node-group-min-size --scale-up-from-zero=1 --cores-total 0:7",
  }) do
    it(flags, function()
      assert.matches("max cluster limit", p.plan(CLUSTER, flags).unhelped["web-2"].a)
    end)
  end
end)

describe("a wrong call is exit 2 with the remedy:", function()
  for call, message in pairs({
    ["plan --scale-down-utilization-threshold=50"] = "for 50% write 0.5",
    ["plan --scale-down-enabled false"] = "write --scale-down-enabled=false",
    ["plan --scale-down-enabled=no"] = '"no" is neither true nor false',
    ["plan --scale-down-enable"] = "did you mean --scale-down-enabled?",
    ["plan -scan-interval=1s"] = "did you mean --scan-interval?",
    ["plan --scan-interval=10"] = '"10" is not a duration such as 30s',
    ["plan --allowed-scheduler-names=a --bypassed-scheduler-names=b"] = "add it to --allowed-scheduler-names too",
    ["plan --scan-interval=0s"] = "--scan-interval must be above 0s",
    ["plan --policy-memory=1023Ki"] = "--policy-memory must be at least 1Mi",
    ["plan --webhook-timeout-seconds=31"] = "--webhook-timeout-seconds must be at most 30",
    ["plan --webhook-url=http://127.0.0.1"] = "--webhook-url must start with https://",
    ["plan --logging-format=xml"] = '"xml" is neither text nor json',
    ["plan --scale-down-unneeded-time=-1m"] = "-1m is negative",
    ["plan --max-nodes-total"] = "--max-nodes-total needs a value",
    ["plan --max-nodes-total=1.5"] = "not a whole number",
    ["plan --max-total-unready-percentage=101"] = "not between 0 and 100",
    ["plan --cores-total=5:1"] = "the minimum is above the maximum",
    ["plan --memory-total=0:1TiB"] = "not MIN:MAX in whole GiB",
    ["plan --gpu-total=t4:8"] = "not TYPE:MIN:MAX",
    ["plan --expander=least-wast"] = "did you mean least-waste?",
    ["plan --expander=price,price"] = "price appears twice",
    ["plan --expander=random,price"] = "put it last",
    ["plan --drain-priority-config=0:60,0:30"] = "priority 0 appears twice",
    ["plan --drain-priority-config=0:60 --max-graceful-termination-sec=9"] = "drop --max-graceful-termination-sec",
    ["plan --balancing-label=a --balancing-ignore-label=b"] = "drop --balancing-ignore-label",
    ["plan --leader-elect-renew-deadline=20s"] = "--leader-elect-lease-duration must be above",
    ["plan --profiling=maybe"] = "--profiling:",
    ["plan -o yaml"] = "neither table nor json",
    ["doctor --now=noon"] = '--now: "noon" is not a time',
    ["plan -f - --now=noon"] = '--now: "noon" is not a time',
    ["plan cluster.yaml"] = 'stray word "cluster.yaml"',
    ["demo --strict"] = "--strict is not for demo",
    ["plna"] = "did you mean `autoscaler plan`?",
  }) do
    it(call, function()
      local result = autoscaler.run(p.words(call))
      assert.same({ 2, "" }, { result.status, result.stdout })
      assert.matches("^[^\n]+\n$", result.stderr)
      assert.matches(message, result.stderr, 1, true)
    end)
  end
end)

describe("help", function()
  it("lists the commands and flags, and a command's own", function()
    assert.matches("\n  plan .*%-%-scan%-interval=DURATION %(default 10s%)", autoscaler.run({ "--help" }).stdout)
    assert.matches("--strict", autoscaler.run({ "plan", "-h" }).stdout, 1, true)
  end)

  it("is what docs/flags.md holds", function()
    local same = autoscaler.run({ "help", "flags" }).stdout == files.read("docs/flags.md")
    assert(same, "run: build/autoscaler help flags > docs/flags.md")
  end)
end)
