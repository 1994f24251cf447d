-- What a group's next node is taken to be, and how a fresh one is waited for.
local d = require("spec.support.devices")
local files = require("spec.support.files")
local p = require("spec.support.planning")
local simulating = require("spec.support.simulating")

local group, node, pod, pods, plan = p.group, p.node, p.pod, p.pods, p.plan
local HOUR = 3600
local FPGA = "example.com/fpga"

-- Members a-1 onward, oldest first, each with no room for a pod of 3 cores.
local function members(...)
  local objects = {}
  for index, options in ipairs({ ... }) do
    local name = "a-" .. index
    local resident = pod("busy-" .. index, p.merge({ node = name, cpu = 2 }, options.resident))
    objects[index] = { node(name, p.merge({ age = (100 - index) * HOUR }, options)), resident }
  end
  return objects
end

-- A member's options, with a managedFields entry from `seconds` ago, or from a minute ago.
local function edited(options, manager, fields, seconds)
  return p.merge(
    options,
    { managed_fields = { { manager = manager, time = p.ago(seconds or 60), fieldsV1 = fields } } }
  )
end

-- The options of a member whose managedFields show no edit.
local function unedited(options)
  return edited(options, "kubelet", { ["f:metadata"] = {} })
end

-- For `edited`: half a minute after the creation of a-1, and of a-2.
local AS_1_JOINED, AS_2_JOINED = 99 * HOUR - 30, 98 * HOUR - 30

describe("a member's taint", function()
  local taint = p.taint("example.com/special")
  local plain, late = {}, { taints = taint }
  local blanket = { taints = taint, resident = { spec = { tolerations = { { operator = "Exists" } } } } }
  local named = { { key = "example.com/special", operator = "Exists" } }
  local dedicated = { taints = taint, resident = { spec = { tolerations = named } } }
  local untold, silent, stated = { template = false }, {}, { taints = taint }
  local welcoming = { resident = dedicated.resident }
  local function by(manager, options, seconds)
    return edited(options, manager, { ["f:spec"] = { ["f:taints"] = {} } }, seconds)
  end
  local born_dedicated = by("kubelet", dedicated, AS_1_JOINED)
  local used_from_start = { resident = { status = { startTime = p.ago(AS_2_JOINED) } } }

  for name, case in pairs({
    ["the newest of two has it"] = { false, silent, plain, blanket },
    ["the newest of two has it, with no template"] = { false, untold, plain, dedicated },
    ["the two newest got it after their pods"] = { false, silent, plain, late, late },
    ["the template and the second newest lack it"] = { false, silent, blanket, plain, blanket },
    ["the only member got it after its pods"] = { false, untold, late },
    ["only the only member has it"] = { false, silent, blanket },
    ["no member has kept the template's"] = { false, stated, plain, plain },
    ["a person last changed the only member's taints"] = { false, untold, by("kubectl-taint", blanket) },
    ["a person tainted every member"] = { false, untold, by("kubectl-taint", blanket), by("kubectl-edit", blanket) },
    ["an agent removed the template's, and a person added another"] = {
      false,
      stated,
      by("kubectl-taint", { taints = p.taint("other") }),
    },
    ["the newest came without it"] = { false, untold, blanket, blanket, { age = 300 } },
    ["the older two got it after their pods"] = { false, untold, late, late, plain },
    ["the older of two has it"] = { false, untold, dedicated, plain },
    ["only the newest of three lacks it, with no template"] = { true, untold, blanket, blanket, plain },
    ["the newest of two lacks what its pods expect"] = { true, untold, dedicated, welcoming },
    ["a person took it off the newest"] = { true, untold, blanket, by("kubectl-taint", plain) },
    ["a person took the template's off the only member"] = { true, stated, by("kubectl-taint", plain) },
    ["a controller last changed the only member's taints"] = { true, untold, by("kube-controller-manager", blanket) },
    ["the template has it too"] = { true, stated, plain, late },
    ["only the newest lacks the template's"] = { true, stated, blanket, plain },
    ["the two newest have it"] = { true, silent, plain, plain, blanket, blanket },
    ["all have it"] = { true, silent, late, late },
    ["the only member's pods expect it"] = { true, silent, dedicated },
    ["the only member is young and unedited"] = { true, silent, unedited(p.merge(blanket, { age = 300 })) },
    ["the only member is young, has no records, and the template lacks it"] = {
      false,
      silent,
      p.merge(blanket, { age = 300 }),
    },
    ["kubectl tainted the only member as it joined"] = { false, untold, by("kubectl-taint", blanket, AS_1_JOINED) },
    ["kubectl tainted each member as it joined"] = {
      true,
      untold,
      by("kubectl-taint", blanket, AS_1_JOINED),
      by("kubectl-taint", blanket, AS_2_JOINED),
    },
    ["the older of two came with it, and the newer has none left"] = { true, untold, born_dedicated, plain },
    ["the newer of two came with it, and the older has none left"] = {
      true,
      silent,
      plain,
      by("kubelet", dedicated, AS_2_JOINED),
    },
    ["the older came with it, and the newer's pods expect it"] = { true, silent, born_dedicated, welcoming },
    ["the older came with it, but the newer ran other pods at once"] = {
      false,
      untold,
      born_dedicated,
      used_from_start,
    },
    ["the older came with it, but no pod expects it"] = { false, untold, by("kubelet", blanket, AS_1_JOINED), plain },
    ["nothing speaks against the only member"] = { true, untold, blanket },
  }) do
    it(("is %s a new node if %s"):format(case[1] and "on" or "not on", name), function()
      local result = plan({ group("a", case[2]), members(unpack(case, 3)), pod("web-1", { cpu = 3 }) })
      assert.same(case[1] and {} or { a = 1 }, result.added)
    end)
  end
end)

describe("the value of a member's taint", function()
  local function team(name)
    return { taints = p.taint("team", name) }
  end
  local function added(...)
    return plan({ pod("web-1", { cpu = 3, spec = { tolerations = { { key = "team", value = "red" } } } }), ... }).added
  end

  it("gives way to two witnesses of another value", function()
    assert.same({ a = 1 }, added(group("a", team("red")), members(team("red"), team("blue"))))
    assert.same({ a = 1 }, added(group("a", { template = false }), members(team("red"), team("red"), team("blue"))))
    assert.same({}, added(group("a", team("red")), members(team("blue"), team("blue"))))
  end)
end)

describe("a member's static pod", function()
  local function static(on, age)
    local annotations = { ["kubernetes.io/config.mirror"] = "x" }
    return pod("proxy-" .. on, { node = on, cpu = 2, age = age, owner = false, annotations = annotations })
  end
  local function added(...)
    return plan({ group("a"), members({}, {}), pod("web-1", { cpu = 3 }), ... }).added
  end

  it("is on a new node if it came with the member or a peer has it too", function()
    assert.same({ a = 1 }, added(static("a-2")))
    assert.same({}, added(static("a-2", 98 * HOUR)))
    assert.same({}, added(static("a-1"), static("a-2")))
  end)
end)

describe("a device that has failed on a member", function()
  it("works on a new node", function()
    local cluster = members({ resources = { [FPGA] = 3 } })
    cluster[1][1].status.capacity = { cpu = 4, memory = "16Gi", [FPGA] = 4 }
    assert.same({ a = 1 }, plan({ group("a"), cluster, pod("web-1", { resources = { [FPGA] = 4 } }) }).added)
  end)
end)

describe("a member's label", function()
  local plain, gold, tin = {}, { labels = { tier = "gold" } }, { labels = { tier = "tin" } }
  local untold = { template = false }
  local function by(manager, options, seconds)
    return edited(options, manager, { ["f:metadata"] = { ["f:labels"] = { ["f:tier"] = {} } } }, seconds)
  end
  local by_hand = by("kubectl-label", gold)

  for name, case in pairs({
    ["a person gave it to the only member"] = { false, plain, by_hand },
    ["a person gave it to every member"] = { false, untold, by_hand, by_hand, by("kubectl-patch", gold) },
    ["a person gave it to the older members"] = { false, untold, by_hand, by_hand, plain },
    ["the kubelet gave it to the only member"] = { true, plain, by("kubelet", gold) },
    ["kubectl gave it to the only member as it joined"] = { false, untold, by("kubectl-label", gold, AS_1_JOINED) },
    ["kubectl gave it to each member as it joined"] = {
      true,
      plain,
      by("kubectl-label", gold, AS_1_JOINED),
      by("kubectl-label", gold, AS_2_JOINED),
    },
    ["a person applied it to the only member"] = { false, untold, by("kubectl-client-side-apply", gold) },
    ["a person overwrote the other member's value"] = { true, untold, gold, by("kubectl-label", tin) },
    ["a person set what makes a node a member"] = {
      true,
      p.merge(untold, { spec = { nodeSelector = gold.labels } }),
      by_hand,
    },
    ["the newest of two has it"] = { false, plain, plain, gold },
    ["the newest of two has it, with no template"] = { false, untold, plain, gold },
    ["the newest differs from the template and the other"] = { false, tin, tin, gold },
    ["the template has it too"] = { true, gold, plain, gold },
    ["the two newest have it"] = { true, plain, plain, gold, gold },
    ["the only member has it, with no template"] = { true, untold, gold },
    ["the only member has it, with no records, and the template lacks it"] = { false, plain, gold },
    ["only the newest lacks the template's"] = { true, gold, gold, plain },
    ["the only member has lost the template's"] = { true, gold, plain },
    ["the only member differs from the template's"] = { true, gold, tin },
    ["the only member has it, against the template"] = { false, tin, gold },
    ["the only member came with it, against the template"] = { true, tin, unedited(p.merge(gold, { age = 300 })) },
    ["only the newest of three differs"] = { true, untold, gold, gold, tin },
  }) do
    it(("is %s a new node if %s"):format(case[1] and "on" or "not on", name), function()
      local picky = pod("web-1", { cpu = 3, spec = { nodeSelector = gold.labels } })
      assert.same(case[1] and { a = 1 } or {}, plan({ group("a", case[2]), members(unpack(case, 3)), picky }).added)
    end)
  end

  it("is not on a new node if it is a role that one member was given", function()
    local role = { labels = { ["kubernetes.io/role"] = "ingress" } }
    local picky = pod("web-1", { cpu = 3, spec = { nodeSelector = role.labels } })
    assert.same({}, plan({ group("a"), members(plain, role), picky }).added)
  end)

  it("is not taken to describe the machine for its name alone", function()
    local function added(key, ...)
      local picky = pod("web-1", { cpu = 3, spec = { nodeSelector = { [key] = "b" } } })
      return plan({ group("a"), members(...), picky }).added
    end
    for _, key in ipairs({ "security-zone", "app.kubernetes.io/instance" }) do
      assert.same({}, added(key, plain, { labels = { [key] = "b" } }))
    end
    local function zone(name)
      return { labels = { zone = name, [p.ZONE] = name } }
    end
    assert.same({ a = 1 }, added("zone", zone("a"), zone("a"), zone("b")))
  end)

  it("is on a new node without records if its domain is a cloud's", function()
    local labels = { ["eks.amazonaws.com/capacityType"] = "SPOT" }
    local picky = pod("web-1", { cpu = 3, spec = { nodeSelector = labels } })
    assert.same({ a = 1 }, plan({ group("a"), members({ labels = labels }), picky }).added)
  end)

  it("is known to be a person's, or nobody's, in a snapshot file too", function()
    local function added(options, member)
      local picky = pod("web-1", { cpu = 3, spec = { nodeSelector = gold.labels } })
      local snapshot = p.run("snapshot", { group("a", options), members(member), picky }).stdout
      return plan({}, "-f " .. files.temp_file("snapshot.json", snapshot)).added
    end
    assert.same({}, added(untold, by_hand))
    assert.same({ a = 1 }, added(plain, unedited(gold)))
  end)

  it("buys no node in the simulator if a person set it", function()
    local picky = simulating.deployment("web", 1, { cpu = 3, spec = { nodeSelector = gold.labels } })
    local run = simulating.play({ simulating.scenario(), group("a", untold), members(by_hand), picky })
    assert.equal(0, run.nodesAdded)
  end)

  it("brings no DaemonSet along that only it attracted", function()
    local agent = { p.daemon_set("agent", { cpu = 2, spec = { nodeSelector = gold.labels } }) }
    agent[2] = pod("agent-1", { node = "a-2", owner = "DaemonSet", cpu = 2 })
    assert.same({ a = 1 }, plan({ group("a"), members(plain, gold), agent, pod("web-1", { cpu = 3 }) }).added)
  end)
end)

describe("a device that the template states", function()
  local with_device = { resources = { [FPGA] = 1 } }

  it("is on a new node if the only member lacks it, but not if two members do", function()
    local cluster = { group("a", with_device), pod("web-1", with_device) }
    assert.same({ a = 1 }, plan({ cluster, members({}) }).added)
    assert.same({}, plan({ cluster, members({}, {}) }).added)
  end)
end)

describe("a DaemonSet on a new node", function()
  local function helped(...)
    return plan({ group("a"), pod("web-1", { cpu = 3 }), ... }).added.a == 1
  end
  local function running(cpu, options)
    return pod("agent-1", p.merge({ node = "a-1", owner = "DaemonSet", cpu = cpu }, options))
  end
  local function vpa(cpu, mode)
    return p.object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "agent", {
      spec = {
        targetRef = { apiVersion = "apps/v1", kind = "DaemonSet", name = "agent" },
        updatePolicy = { updateMode = mode or "Initial" },
        recommenders = { { name = "autoscaler.lua" } },
      },
      status = {
        recommendation = { containerRecommendations = { { containerName = "main", target = { cpu = cpu } } } },
      },
    })
  end
  local small, large = p.daemon_set("agent", { cpu = 1 }), p.daemon_set("agent", { cpu = 2 })

  it("has its present template's size, though the member runs a smaller pod", function()
    assert.is_true(helped(members({}), small, running(1)))
    assert.is_false(helped(members({}), large, running(1)))
  end)

  it("is as large as the member's pod only if that was made from the present template", function()
    local counted = p.merge(small, {
      metadata = { name = "agent", annotations = { ["deprecated.daemonset.template.generation"] = "2" } },
    })
    local function made_from(generation, options)
      return running(2, p.merge({ metadata = { labels = { ["pod-template-generation"] = generation } } }, options))
    end
    assert.is_true(helped(members({}), counted, made_from("1")))
    assert.is_true(helped(members({}), small, made_from("2")))
    assert.is_false(helped(members({}), counted, made_from("2")))
  end)

  it("has the size that its VPA gives it", function()
    assert.is_false(helped(small, vpa(2)))
    assert.is_false(helped(members({}), small, running(1), vpa(2)))
    assert.is_true(helped(small, vpa(2, "Off")))
  end)

  it("is smaller by its VPA only if the webhook is known to run", function()
    assert.is_false(helped(members({}), large, running(2), vpa(1)))
    assert.is_true(helped(members({}), large, running(2, { annotations = { ["autoscaler.lua/sized"] = "x" } }), vpa(1)))
  end)

  it("has the containers that admission added to its pod in another group", function()
    local container = p.pod_spec({ cpu = 1 }).containers[1]
    local injected = { containers = { container, p.merge(container, { name = "proxy" }) } }
    assert.is_false(helped(small, node("b-1"), running(1, { node = "b-1", spec = injected })))
  end)

  it("has its present template's host ports", function()
    local port =
      { containers = { { name = "main", ports = { { hostPort = 80 } }, resources = { requests = { cpu = 1 } } } } }
    local cluster = { group("a"), members({ resident = { cpu = 3 } }), running(1), pod("web-1", { spec = port }) }
    assert.same({}, plan({ cluster, p.daemon_set("agent", { spec = port }) }).added)
  end)

  it("takes no room if it is being deleted", function()
    assert.is_true(helped(p.merge(large, { metadata = { name = "agent", deletionTimestamp = p.ago(5) } })))
  end)

  it("takes no room if it could never run there", function()
    assert.is_true(helped(p.daemon_set("agent", { cpu = 5 })))
  end)
end)

describe("a fresh node that lacks an extended resource", function()
  local with = { resources = { [FPGA] = 1 } }
  local function outcome(options, ...)
    local result = plan({ group("a", options), pod("web-1", p.merge(with, { cpu = 3 })), ... })
    return result.waiting["web-1"] or result.added.a or "unhelped"
  end

  it("is room if the template or an older member has the resource", function()
    assert.equal("FitsUpcomingNode", outcome(with, node("a-9", { age = 200 })))
    assert.equal("FitsUpcomingNode", outcome({}, members(with), node("a-9", { age = 200 })))
  end)

  it("is not waited for after ten minutes, nor if the older members lack it too", function()
    assert.equal(1, outcome(with, members(with), node("a-9", { age = 700 })))
    assert.equal("unhelped", outcome(with, members({}), node("a-9", { age = 200 })))
  end)
end)

describe("a fresh node that lacks its group's CSI driver", function()
  it("counts as starting for two minutes", function()
    local csi = p.object("storage.k8s.io/v1", "CSINode", "a-1", { spec = { drivers = { { name = "disk.example" } } } })
    local function waiting(age)
      return plan({ group("a"), members({}), csi, node("a-9", { age = age }), pod("web-1", { cpu = 3 }) }).waiting
    end
    assert.same({ ["web-1"] = "FitsUpcomingNode" }, waiting(100))
    assert.same({ ["web-1"] = "FitsExistingNode" }, waiting(130))
  end)
end)

describe("a fresh node that lacks its group's local storage", function()
  local function class(provisioner)
    return p.object("storage.k8s.io/v1", "StorageClass", "fast", { provisioner = provisioner })
  end
  local function volume(host)
    local spec = { storageClassName = "fast", nodeAffinity = { required = p.node_selector(p.HOST, "In", host) } }
    return p.object("v1", "PersistentVolume", host, { spec = spec })
  end
  local function waiting(age, ...)
    local cluster = { group("a"), members({}), node("a-9", { age = age }), ... }
    return plan({ cluster, pod("web-1", { cpu = 3 }) }).waiting["web-1"]
  end

  it("counts as starting for two minutes, or until it has a volume", function()
    local static = { class("kubernetes.io/no-provisioner"), volume("a-1") }
    assert.equal("FitsUpcomingNode", waiting(100, static))
    assert.equal("FitsExistingNode", waiting(130, static))
    assert.equal("FitsExistingNode", waiting(100, static, volume("a-9")))
  end)

  it("is awaited for a reported capacity, but not for volumes that are made on demand", function()
    local fields = { storageClassName = "fast", capacity = "1Gi", nodeTopology = { matchLabels = { host = "a-1" } } }
    local capacity = p.object("storage.k8s.io/v1", "CSIStorageCapacity", "one", fields)
    assert.equal("FitsUpcomingNode", waiting(100, class("lvm.example"), capacity))
    assert.equal("FitsExistingNode", waiting(100, class("lvm.example"), volume("a-1")))
  end)
end)

describe("devices", function()
  local basics = { d.class(), d.template("one", d.wanting({})) }
  local stating = { spec = { resourceSlices = { { driver = d.DRIVER, devices = d.gpus(2) } } } }
  local function wanting(count)
    return pods(count, "train", d.from_template("one"))
  end
  local function member(name, count, options)
    return { node(name, options), d.slice(name, d.gpus(count)) }
  end

  it("come to a new node from the group's spec", function()
    assert.same({ a = 3 }, plan({ basics, group("a", stating), group("b"), wanting(5) }).added)
  end)

  it("are packed with the pods that want the most first", function()
    local four = group("a", { spec = { resourceSlices = { { driver = d.DRIVER, devices = d.gpus(4) } } } })
    local large = { d.template("three", d.wanting({ count = 3 })), pods(2, "large", d.from_template("three")) }
    local small = pods(2, "small", d.from_template("one", { cpu = 1 }))
    assert.same({ a = 2 }, plan({ basics, four, large, small }).added)
    local with_claims = { d.pod_and_claim("large-1"), d.pod_and_claim("large-2") }
    for _, pair in ipairs(with_claims) do
      pair[2].spec.devices = d.wanting({ count = 3 })
    end
    assert.same({ a = 2 }, plan({ basics, four, with_claims, small }).added)
  end)

  it("on the network go to the pod of higher priority", function()
    local urgent = pod("urgent-1", { spec = p.merge(d.from_template("one").spec, { priority = 9 }) })
    local fabric = d.slice("fabric", d.gpus(1), { allNodes = true })
    local result = plan({ basics, group("a"), fabric, urgent, pod("batch-1", d.from_template("one", { cpu = 3 })) })
    assert.equal("batch-1", (next(result.unhelped)))
  end)

  it("come from a member before the spec, unused", function()
    local busy = { member("a-1", 1), d.pod_and_claim("old-1", "a-1", "gpu-0") }
    assert.same({ a = 3 }, plan({ basics, group("a", stating), busy, wanting(3) }).added)
  end)

  it("come from the next member while the newest has none", function()
    local cluster = { basics, group("a"), member("a-1", 2), node("a-2", { age = HOUR }), wanting(4) }
    assert.same({ a = 1 }, plan(cluster).added)
  end)

  it("are awaited on a fresh node until their pool is complete", function()
    local function waiting(slice)
      local result = plan({ basics, group("a", stating), node("a-1", { age = 200 }), slice, wanting(2) })
      assert.same({}, result.added)
      return result.waiting["train-2"]
    end
    local half = { pool = { name = "a-1", generation = 1, resourceSliceCount = 2 } }
    assert.equal("FitsUpcomingNode", waiting({}))
    assert.equal("FitsUpcomingNode", waiting(d.slice("a-1", d.gpus(1), half)))
    assert.equal("FitsExistingNode", waiting(d.slice("a-1", d.gpus(2))))
  end)

  it("stand in for the GPUs that a label and a template promise", function()
    local gpus = { labels = { [p.GPU_LABEL] = "t4" } }
    local promising = group("a", p.merge(gpus, { resources = { [p.GPU] = 1 } }))
    local result = plan({ basics, promising, member("a-1", 1, p.merge(gpus, { age = 200 })), wanting(1) })
    assert.equal("FitsExistingNode", result.waiting["train-1"])
  end)

  it("are taken on a new node by its DaemonSets", function()
    local agent = p.daemon_set("agent", d.from_template("one"))
    assert.same({ a = 4 }, plan({ basics, group("a", stating), agent, wanting(4) }).added)
  end)

  it("of a DaemonSet's pod keep no node", function()
    local agent = d.pod_and_claim("agent-1", "a-1", "gpu-0", { owner = "DaemonSet" })
    assert.same({ "a-1" }, plan({ basics, group("a"), member("a-1", 1), agent }).removed)
  end)

  it("let a pod move only to where one is free", function()
    local cluster = { basics, group("a"), member("a-1", 4), d.pod_and_claim("train-1", "a-1", "gpu-0") }
    assert.same({ "a-1" }, plan({ cluster, member("b-1", 1) }).removed)
    local taken = d.pod_and_claim("other-1", "b-1", "gpu-0")
    assert.equal("NoPlaceToMovePods", plan({ cluster, member("b-1", 1), taken }).kept["a-1"])
  end)

  it("are bought anew for a named claim whose pod is on an interrupted node", function()
    local doomed = member("a-1", 1, { taints = p.taint("aws-node-termination-handler/spot-itn") })
    local claim = d.claim("own", d.wanting({}), { pool = "a-1", devices = { "gpu-0" }, pods = { "db-0" } })
    local user = pod("db-0", d.using_claim("own", { node = "a-1" }))
    assert.same({ a = 1 }, plan({ basics, group("a", stating), doomed, claim, user }, "--handle-interruptions").added)
  end)

  it("let a node be swapped only for one that has them", function()
    local function swaps(slices)
      local dear = group("a", { cpu = 16, spec = { pricePerHour = 4 } })
      local cheap = group("b", { spec = p.merge(stating.spec, { pricePerHour = 1, resourceSlices = slices }) })
      local user = d.pod_and_claim("train-1", "a-1", "gpu-0")
      return p.json("plan", { basics, dear, cheap, member("a-1", 2, { cpu = 16 }), user }, "--replace-nodes").replace
    end
    assert.same({ { remove = { "a-1" }, add = { b = 1 }, savesPerHour = 3, reason = "Cheaper" } }, swaps())
    assert.same({}, swaps({ { driver = "gpu.other.example", devices = d.gpus(2) } }))
  end)

  describe("give a node's utilization", function()
    local function share(...)
      return p.json("explain node a-1", { basics, group("a"), node("a-1"), ... }).utilization.gpu
    end
    local user = d.pod_and_claim("train-1", "a-1", "gpu-0")

    it("by their number", function()
      assert.equal(0.25, share(d.slice("a-1", d.gpus(4)), user))
      assert.equal(0, share(d.slice("a-1", d.gpus(4))))
    end)

    it("by the fullest counter, if they are partitions", function()
      local uses = { consumesCounters = { { counterSet = "card", counters = { memory = { value = "30" } } } } }
      local counters = { sharedCounters = { { name = "card", counters = { memory = { value = "40" } } } } }
      assert.equal(0.75, share(d.slice("a-1", d.gpus(4, uses), counters), user))
    end)

    it("unless they are idle and not GPUs", function()
      assert.is_nil(share(d.slice("a-1", d.gpus(4), { driver = "net.example.com" })))
    end)
  end)

  it("grow and empty a simulated group", function()
    local train = p.workload("Deployment", "train", d.from_template("one", { replicas = 3 }))
    local scenario = simulating.scenario({ simulating.scale("20m", "default/train", 0) })
    local run = simulating.play({ scenario, basics, group("a", stating), train })
    assert.same({ 2, 0, 90 }, { run.nodesAdded, run.finalNodes, run.pendingSeconds.max })
  end)

  it("that a dump has allocated are freed in a simulation, and new nodes copy the member's", function()
    local scenario = simulating.scenario({ simulating.scale("5m", "default/train", 4) })
    local user = d.pod_and_claim("train-1", "a-1", "gpu-0")
    local train = p.workload("ReplicaSet", "train", d.from_template("one", { replicas = 1, status = { replicas = 1 } }))
    local run = simulating.play({ scenario, basics, group("a"), member("a-1", 2), train, user })
    assert.same({ 1, 2, 2 }, { run.nodesAdded, run.finalNodes, run.podsThatWaited })
  end)

  it("stay with a simulated group that has emptied", function()
    local scenario = simulating.scenario({ simulating.scale("40m", "default/train", 2) })
    local train = p.workload("Deployment", "train", d.from_template("one", { replicas = 0 }))
    local run = simulating.play({ scenario, basics, group("a"), member("a-1", 2), train })
    assert.same({ 1, 1, 1 }, { run.nodesRemoved, run.nodesAdded, run.finalNodes })
  end)

  it("are shown to policies, and bought as headroom", function()
    local policy = files.temp_file(
      "spare.lua",
      [[
return {
  headroom = function() return { { name = "spare", workload = "default/train", count = 3 } } end,
  can_remove = function(node)
    local driver, entry = "gpu.example.com", node.pods[1].resource_claims[1]
    return false, ("%d, %d, %s"):format(node.devices[driver], node.group.devices[driver], entry.template)
  end,
}]]
    )
    local cluster = { basics, group("a"), member("a-1", 2), d.pod_and_claim("train-1", "a-1", "gpu-0") }
    assert.same({ a = 1 }, plan(cluster, "--policy " .. policy).added)
    cluster[2] = group("a", { max = 1 })
    assert.matches("2, 2, one", p.run("explain node a-1", cluster, "--policy " .. policy).stdout)
  end)
end)
