local control_plane = require("spec.support.control_plane")
local kube_driver = require("spec.support.kube_driver")
local relay = require("spec.support.relay")
local wait_for = require("spec.support.wait_for")

local plane

setup(function()
  plane = control_plane.start()
end)

describe("the Lease", function()
  local account, name, path
  local leases = 0

  setup(function()
    local rule =
      { apiGroups = { "coordination.k8s.io" }, resources = { "leases" }, verbs = { "get", "create", "update" } }
    account = plane:service_account("elector", { rule })
  end)

  before_each(function()
    leases = leases + 1
    name = "lease-" .. leases
    path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/" .. name
  end)

  -- With the default term, nothing expires within a test.
  local function contender(identity, kubeconfig, duration)
    local driver = kube_driver.start({ kubeconfig = kubeconfig or account.kubeconfig })
    duration = duration or 600
    driver:tell({
      "lease",
      name = name,
      identity = identity,
      duration = duration,
      renew_deadline = duration * 2 / 3,
      retry_period = 0.1,
    })
    return driver
  end

  local function await_renewals(count)
    for _ = 1, count do
      local before = plane:get(path).spec.renewTime
      wait_for("a renewal", function()
        return plane:get(path).spec.renewTime ~= before
      end)
    end
  end

  it("goes to one of two contenders, and to the other on release", function()
    local drivers = { a = contender("a"), b = contender("b") }
    local holder = wait_for("a holder", function()
      return plane:find(path)
    end).spec.holderIdentity
    local other = holder == "a" and "b" or "a"
    drivers[holder]:await("leading")
    await_renewals(4)
    assert.same({}, drivers[other]:happenings("leading"))

    drivers[holder]:tell({ "release" })
    drivers[holder]:await("released")
    drivers[other]:await("leading")
    local spec = plane:get(path).spec
    assert.same({ other, 1, 600 }, { spec.holderIdentity, spec.leaseTransitions, spec.leaseDurationSeconds })
  end)

  it("passes to and from a client-go program", function()
    local first = contender("a")
    first:await("leading")
    local election = { leaderElect = true, resourceName = name, leaseDuration = "5s", renewDeadline = "4s" }
    election.retryPeriod = "200ms"
    plane:start_scheduler({ leaderElection = election })
    local scheduler = plane.processes.scheduler
    scheduler:wait_until("the scheduler to stand for election", function()
      return scheduler:stderr():lower():find("attempting to acquire")
    end)
    await_renewals(4)
    assert.equal("a", plane:get(path).spec.holderIdentity)

    first:tell({ "release" })
    scheduler:wait_until("the scheduler to lead", function()
      return plane:get(path).spec.leaseTransitions == 1
    end)
    local second = contender("b")
    await_renewals(3)
    assert.same({}, second:happenings("leading"))
    scheduler:signal("TERM")
    second:await("leading")
  end)

  it("is left alone by a standby that leaves", function()
    contender("a"):await("leading")
    local standby = contender("b")
    standby:wait_until("the holder's name", function()
      return standby:stderr():find("is held by a")
    end)
    standby:tell({ "release" })
    standby:await("released")
    assert.equal("a", plane:get(path).spec.holderIdentity)
  end)

  it("is given up before a standby takes over, by a leader that is cut off", function()
    local between = relay.start(plane)
    local leader = contender("a", between.kubeconfig, 3)
    leader:await("leading")
    local standby = contender("b")
    between:set_rules({ { match = "", delay = 60 } })
    assert.is_true(leader:await("following").at < standby:await("leading").at)

    between:set_rules({})
    standby:tell({ "release" })
    leader:await("leading", 2)
  end)

  it("is not believed held after a freeze", function()
    local leader = contender("a", nil, 1.5)
    leader:await("leading")
    leader:signal("STOP")
    contender("b"):await("leading")
    leader:tell({ "ask_held" })
    leader:signal("CONT")
    leader:await("not_held")
    leader:await("following")
    assert.equal("b", plane:get(path).spec.holderIdentity)
  end)

  it("survives failed renewals, a lost answer and another's edit", function()
    local between = relay.start(plane)
    local leader = contender("a", between.kubeconfig)
    leader:await("leading")
    between:set_rules({ { match = "PUT", status = 500, times = 3 }, { match = "PUT", lose_answer = true, times = 1 } })
    await_renewals(3)
    plane:patch(path, { metadata = { labels = { team = "platform" } } })
    await_renewals(2)
    assert.same({}, leader:happenings("following"))
    assert.equal("platform", plane:get(path).metadata.labels.team)
    assert.equal(1, select(2, leader:stderr():gsub("cannot renew the Lease: PUT %S+ 500", "")))
  end)

  it("is lost at once to a holder that someone writes in", function()
    local leader = contender("a")
    leader:await("leading")
    plane:patch(path, { spec = { holderIdentity = "usurper" } })
    leader:await("following")
    assert.equal("usurper", plane:get(path).spec.holderIdentity)
  end)

  it("waits out a holder's whole term, whatever that holder's clock said", function()
    local started = require("socket").gettime()
    plane:create({
      apiVersion = "coordination.k8s.io/v1",
      kind = "Lease",
      metadata = { name = name, namespace = "kube-system" },
      spec = { holderIdentity = "old", leaseDurationSeconds = 1, renewTime = "2001-01-01T00:00:00.000000Z" },
    })
    assert.is_true(contender("a"):await("leading").at - started >= 1)
  end)

  it("names the rule that it lacks, once", function()
    local between = relay.start(plane, plane:service_account("no-leases").token)
    local driver = contender("a", between.kubeconfig)
    wait_for("three attempts", function()
      return between:requests()[3]
    end)
    assert.matches("^[^\n]*needs get, create and update on leases[^\n]*\n$", driver:stderr())
  end)
end)

describe("events", function()
  local account, namespace
  local namespaces = 0

  setup(function()
    local rule = { apiGroups = { "" }, resources = { "events" }, verbs = { "create", "patch" } }
    account = plane:service_account("recorder", { rule })
  end)

  before_each(function()
    namespaces = namespaces + 1
    namespace = "events-" .. namespaces
    plane:create({ apiVersion = "v1", kind = "Namespace", metadata = { name = namespace } })
  end)

  local function event(fields)
    local defaults = { "emit", kind = "Pod", namespace = namespace, name = "web", reason = "R", message = "m" }
    for key, value in pairs(defaults) do
      fields[key] = fields[key] == nil and value or fields[key] or nil
    end
    return fields
  end

  -- Returns the namespace's events, once the driver has sent all that it will.
  local function recorded(driver, ...)
    local flushes = #driver:happenings("flushed")
    driver:tell(...)
    driver:tell({ "flush" })
    driver:await("flushed", flushes + 1)
    return plane:items(("/api/v1/namespaces/%s/events?fieldSelector=source%%3Dspec"):format(namespace))
  end

  local function summary(events)
    local lines = {}
    for index, item in ipairs(events) do
      lines[index] = ("%s %s %s x%d"):format(item.involvedObject.name, item.reason, item.message, item.count)
    end
    table.sort(lines)
    return lines
  end

  it("have the fields that kubectl describe reads", function()
    local driver = kube_driver.start({ kubeconfig = account.kubeconfig })
    local item = recorded(driver, event({ uid = "1-2", warning = true, reason = "ScaleDownFailed" }))[1]
    assert.same(
      { apiVersion = "v1", kind = "Pod", namespace = namespace, name = "web", uid = "1-2" },
      item.involvedObject
    )
    assert.same({ "Warning", "ScaleDownFailed", "m", 1 }, { item.type, item.reason, item.message, item.count })
    assert.same({ "spec", "spec" }, { item.source.component, item.reportingComponent })
    assert.matches("^web%.%x+$", item.metadata.name)
    assert.matches("^20%d%d%-", item.firstTimestamp)
  end)

  it("on a node go to the default namespace, however long the name and message", function()
    local driver, name = kube_driver.start({ kubeconfig = account.kubeconfig }), ("n-"):rep(126) .. "n"
    namespace = "default"
    local item =
      recorded(driver, event({ kind = "Node", namespace = false, name = name, message = ("€"):rep(999) }))[1]
    assert.equal(name, item.involvedObject.name)
    assert.equal(("€"):rep(682) .. "...", item.message)
  end)

  it("are not repeated for an object and reason, or for a message", function()
    local events = recorded(
      kube_driver.start({ kubeconfig = account.kubeconfig }),
      event({}),
      event({ message = "other" }),
      event({ reason = "S" }),
      event({ name = "map", by_message = true }),
      event({ name = "map", by_message = true }),
      event({ name = "map", by_message = true, message = "other" })
    )
    assert.same({ "map R m x1", "map R other x1", "web R m x1", "web S m x1" }, summary(events))
  end)

  it("count repeats when asked to, even after the first has expired", function()
    local driver = kube_driver.start({ kubeconfig = account.kubeconfig, record_repeats = true })
    assert.same({ "web R m x2" }, summary(recorded(driver, event({}), event({}))))
    plane:delete(("/api/v1/namespaces/%s/events"):format(namespace))
    assert.same({ "web R m x3", "web R other x1" }, summary(recorded(driver, event({}), event({ message = "other" }))))
  end)

  it("do not flood for 10,000 pods, and let the rest go first", function()
    local between = relay.start(plane)
    local driver = kube_driver.start({ kubeconfig = between.kubeconfig })
    local node = event({ kind = "Node", namespace = false })
    local events = recorded(driver, event({ copies = 10000 }), event({ reason = "ScaleDown" }), node)
    assert.is_true(#events > 300 and #events < 400)
    assert.matches("/default/", between:requests()[2].line)
    assert.matches("web ScaleDown m x1", table.concat(summary(events)))
  end)

  it("are written once although an answer is lost", function()
    local between = relay.start(plane)
    between:set_rules({ { match = "POST", lose_answer = true, times = 1 } })
    assert.same({ "web R m x1" }, summary(recorded(kube_driver.start({ kubeconfig = between.kubeconfig }), event({}))))
    assert.equal(2, #between:requests())
  end)

  it("can be discarded", function()
    local driver = kube_driver.start({ kubeconfig = account.kubeconfig })
    local events = recorded(driver, event({ copies = 5 }), { "discard" }, event({ name = "later" }))
    assert.same({ "later R m x1" }, summary(events))
  end)

  it("give one warning that names the missing rule", function()
    local driver = kube_driver.start({ kubeconfig = plane:service_account("no-events").kubeconfig })
    assert.same({}, recorded(driver, event({ copies = 5 })))
    assert.matches("^[^\n]*resources: %[events%], verbs: %[create, patch%][^\n]*\n$", driver:stderr())
  end)

  it("are dropped in silence for a namespace that is ending", function()
    local driver = kube_driver.start({ kubeconfig = account.kubeconfig })
    plane:delete("/api/v1/namespaces/" .. namespace)
    local probe = { metadata = { generateName = "probe-" } }
    wait_for("the namespace to refuse objects", function()
      return plane:try("POST", ("/api/v1/namespaces/%s/configmaps"):format(namespace), probe) == 403
    end)
    assert.same({}, recorded(driver, event({})))
    assert.equal("", driver:stderr())
  end)
end)
