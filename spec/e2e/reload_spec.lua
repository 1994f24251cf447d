local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local free_port = require("spec.support.free_port")
local json = require("spec.support.json")
local kwok = require("spec.support.kwok")
local process = require("spec.support.process")
local relay = require("spec.support.relay")
local wait_for = require("spec.support.wait_for")

local GROUPS = {
  { name = "ash", cpu = 1, memory = "1Gi" },
  { name = "birch", cpu = 1, memory = "2Gi" },
  { name = "cedar", cpu = 1, memory = "4Gi" },
}
local POLICIES = "autoscaler-policies"

local function preferring(group)
  return ([[
local policy = {}
function policy.expand(options)
  for _, option in ipairs(options) do
    if option.group.name == %q then return option end
  end
end
return policy
]]):format(group)
end

describe("policies under a running daemon", function()
  local cluster, workloads

  setup(function()
    cluster = kwok.start()
  end)

  before_each(function()
    cluster:reset(GROUPS)
    workloads = 0
  end)

  -- Makes a pod that needs a whole node, and returns the group that it got one in.
  local function next_choice()
    workloads = workloads + 1
    cluster:deploy("app-" .. workloads, 1, { cpu = "1" })
    return cluster:wait_running("app-" .. workloads, 1)[1].spec.nodeName:match("^%a+")
  end

  local function wait_for_reloads(running, result, count)
    kwok.wait_for_metric(running, "autoscaler_policy_reloads_total", { result = result, set = "active" }, count)
  end

  it("follows an edit, and keeps the last good set through a syntax error, a failing spec and endless loops", function()
    cluster:put_config_map(POLICIES, { ["pick.lua"] = preferring("birch") })
    local running = cluster:run({ "--policy-timeout=300ms" })
    assert.equal("birch", next_choice())

    cluster:put_config_map(POLICIES, { ["pick.lua"] = preferring("cedar") })
    wait_for_reloads(running, "accepted", 2)
    local version = running:log_lines("policies are now")[2]:match("version (%x+)")
    assert.equal("cedar", next_choice())
    cluster:wait_for_event(running, "TriggeredScaleUp", "cedar.*pick%.lua@" .. version)

    local failing_spec = [[
      describe("pick", function()
        it("has a guard", function()
          assert.is_function(require("pick").can_remove)
        end)
      end)]]
    for count, edit in ipairs({
      { "pick%.lua:2: ", { ["pick.lua"] = "local policy = {}\nfunction policy.expand(options end\nreturn policy\n" } },
      { "pick_spec%.lua:3: ", { ["pick.lua"] = preferring("ash"), ["pick_spec.lua"] = failing_spec } },
      {
        "pick%.lua:3: ran past",
        { ["pick.lua"] = "return {\n  expand = function()\n    while true do end\n  end }\n" },
      },
      { "pick%.lua:1: ran past", { ["pick.lua"] = "while true do end\n" } },
      { "pick%.lua:1: .*can_remove", { ["pick.lua"] = "return { can_remvoe = function() return false end }\n" } },
    }) do
      cluster:put_config_map(POLICIES, edit[2])
      local event = cluster:wait_for_event(running, "PolicyRejected", edit[1] .. ".*version " .. version .. " stays")
      assert.same({ "Warning", POLICIES }, { event.type, event.involvedObject.name })
      assert.equal(cluster:config_map(POLICIES).metadata.uid, event.involvedObject.uid)
      running:wait_for_log("warning .*" .. edit[1])
      wait_for_reloads(running, "rejected", count)
      assert.equal("cedar", next_choice())
    end
    assert.equal(0, running:metric("autoscaler_policy_last_reload_successful"))
    assert.equal(1, running:metric("autoscaler_policy_info", { policy = "pick.lua", version = version }))

    cluster:delete("/api/v1/namespaces/kube-system/configmaps/" .. POLICIES)
    running:wait_for_log("autoscaler%-policies does not exist; version " .. version .. " stays")
    assert.equal("cedar", next_choice())
  end)

  it("follows a mounted folder through the kubelet's swap of links, a file, and SIGHUP", function()
    local mount, file = files.temp_dir(), files.temp_file("other.lua", "return {}")
    local function project(generation, text)
      files.make_folder(("%s/..%d"):format(mount, generation))
      files.write(("%s/..%d/pick.lua"):format(mount, generation), text)
      process.output({ "ln", "-s", ".." .. generation, mount .. "/..data_tmp" })
      assert(os.rename(mount .. "/..data_tmp", mount .. "/..data"))
    end
    project(1, preferring("birch"))
    process.output({ "ln", "-s", "..data/pick.lua", mount .. "/pick.lua" })
    local running = cluster:run({ "--policy", file, "--policy", mount })
    assert.equal("birch", next_choice())

    project(2, preferring("cedar"))
    wait_for_reloads(running, "accepted", 2)
    assert.equal("cedar", next_choice())

    files.write(file, preferring("birch"))
    wait_for_reloads(running, "accepted", 3)
    assert.equal("birch", next_choice())

    running:signal("HUP")
    wait_for_reloads(running, "accepted", 4)
  end)

  it("reads policy files and the price table only when they have changed", function()
    local padding = ("#"):rep(400000)
    local folder = files.temp_dir()
    files.write(folder .. "/pick.lua", "--" .. padding .. "\n" .. preferring("birch"))
    local table_head = "apiVersion: autoscaler.lua/v1\nkind: PriceTable\n"
    local prices = files.temp_file("prices.yaml", table_head .. "prices: {c-4: {onDemand: 1}}\n" .. padding)
    local running = cluster:run({ "--policy", folder, "--price-table", prices })
    local function bytes_read()
      return tonumber(files.read(("/proc/%d/task/%d/io"):format(running.pid, running.pid)):match("rchar: (%d+)"))
    end
    local before = bytes_read()
    kwok.let_run(running, 5)
    assert.is_true(bytes_read() - before < #padding)

    files.write(prices, table_head .. "prices: [")
    running:wait_for_log("the last good prices stay")
    files.write(folder .. "/new.lua", "return {}")
    running:wait_for_log("policies are now .*new%.lua")
  end)

  it("keeps a node's unneeded time across a reload", function()
    cluster:create(kwok.node(GROUPS[1], "idle"))
    local running = cluster:run({ "--scale-down-unneeded-time=1h", "--v=4" })
    running:wait_for_log("node idle stays: NotUnneededLongEnough")
    kwok.let_run(running, 6) -- over a second, which is the finest that the log shows
    cluster:put_config_map(POLICIES, { ["pick.lua"] = preferring("birch") })
    wait_for_reloads(running, "accepted", 2)
    kwok.let_run(running, 3)
    assert.equal(1, #running:log_lines("node idle stays: NotUnneededLongEnough"))
  end)

  it("neither buys nor removes, and says why, until some set has been good", function()
    cluster:create(kwok.node({ name = "cedar", cpu = "100m", memory = "1Gi" }, "idle"))
    cluster:put_config_map(POLICIES, { ["guard.lua"] = "return {" })
    local running = cluster:run({ "--leader-elect" })
    cluster:wait_for_event(running, "PolicyRejected", "guard%.lua:1: .*no node is added or removed")
    cluster:deploy("web", 1, { cpu = "1" })
    cluster:wait_for_event(running, "NotTriggerScaleUp", "policies have not loaded")
    kwok.let_run(running, 5)
    assert.equal(1, #cluster:nodes())
    assert.truthy(cluster:node("idle"))
    assert.matches("no node is added or removed: .*guard%.lua:1: ", (select(2, running:health())))

    cluster:put_config_map(POLICIES, { ["guard.lua"] = "return {}" })
    cluster:wait_running("web", 1)
    running:wait_until("the idle node to go", function()
      return not cluster:node("idle")
    end)
    assert.same({ 200, "OK" }, { running:health() })
  end)

  describe("after a restart", function()
    local KEEP = "return { can_remove = function(node) return node.name ~= 'precious' end }"
    local BROKEN_AT_RUN_TIME = "return { expand = function(options) return options[1].group.nmae:upper() end }"

    local function wait_until_stored(running, config_map)
      local version = running:log_lines("policies are now")[1]:match("version (%x+)")
      running:wait_until("the set to be stored", function()
        local stored = cluster:config_map(config_map or "autoscaler-policy-state")
        return stored and (stored.data["policies.cluster-autoscaler.json"] or ""):find(version, 1, true)
      end)
      return version
    end

    local function assert_stands(running, version, fault)
      running:wait_for_log(fault .. ".*version " .. version .. " stays")
      assert.equal("birch", next_choice())
      kwok.let_run(running, 5)
      assert.truthy(cluster:node("precious"))
      running:stop()
    end

    local function add_precious_node()
      cluster:create(kwok.node({ name = "cedar", cpu = "100m", memory = "1Gi" }, "precious"))
    end

    it("the accepted set stands while its ConfigMap is broken, fails its trial or is gone", function()
      add_precious_node()
      cluster:put_config_map(POLICIES, { ["pick.lua"] = preferring("birch"), ["keep.lua"] = KEEP })
      local first = cluster:run()
      local version = wait_until_stored(first)
      first:signal("KILL")

      cluster:put_config_map(POLICIES, { ["pick.lua"] = preferring("birch"), ["other.lua"] = "return {" })
      assert_stands(cluster:run(), version, "other%.lua:1: ")
      cluster:put_config_map(POLICIES, { ["pick.lua"] = BROKEN_AT_RUN_TIME })
      assert_stands(cluster:run({ "--leader-elect" }), version, "pick%.lua:1: ")
      cluster:delete("/api/v1/namespaces/kube-system/configmaps/" .. POLICIES)
      assert_stands(cluster:run(), version, "does not exist")

      cluster:put_config_map(POLICIES, { ["pick.lua"] = preferring("birch") })
      cluster:run():wait_until("the new set to let the node go", function()
        return not cluster:node("precious")
      end)
    end)

    it("it stands when its folder is gone, in the status ConfigMap if the role allows no other", function()
      add_precious_node()
      local folder = files.temp_dir() .. "/policies"
      files.make_folder(folder)
      files.write(folder .. "/pick.lua", preferring("birch"))
      files.write(folder .. "/keep.lua", KEEP)
      local proxy = relay.start(cluster)
      proxy:set_rules({ { match = "autoscaler%-policy%-state", status = 403, body = "{}" } })
      local flags = { "--kubeconfig", proxy.kubeconfig, "--policy", folder }
      local first = cluster:run(flags)
      local version = wait_until_stored(first, "cluster-autoscaler-status")
      first:stop()

      assert(os.rename(folder, folder .. ".gone"))
      assert_stands(cluster:run(flags), version, "no such file")
      local mistyped = autoscaler.run(cluster:flags({
        "--kubeconfig",
        proxy.kubeconfig,
        "--policy",
        folder .. "x",
        "--address=127.0.0.1:" .. free_port(),
      }))
      assert.equal(2, mistyped.status)
    end)

    it("a stored set of version 1 opens", function()
      add_precious_node()
      cluster:put_config_map("autoscaler-policy-state", {
        ["policies.cluster-autoscaler.json"] = files.read("spec/formats/accepted-policies-v1.json"),
      })
      assert_stands(cluster:run(), "0123456789", "does not exist")
    end)
  end)

  it("rejects an edit only for the errors that it brings, in any hook", function()
    cluster:create(kwok.node({ name = "cedar", cpu = "100m", memory = "1Gi" }, "odd"))
    local old = "return { can_remove = function(node) error('cannot judge ' .. node.name) end }"
    cluster:put_config_map(POLICIES, { ["old.lua"] = old })
    local running = cluster:run()
    cluster:wait_for_event(running, "PolicyFailed", "cannot judge odd")

    cluster:put_config_map(POLICIES, { ["old.lua"] = old, ["pick.lua"] = preferring("birch") })
    wait_for_reloads(running, "accepted", 2)
    cluster:put_config_map(POLICIES, { ["old.lua"] = "-- the error moves down a line\n" .. old })
    wait_for_reloads(running, "accepted", 3)

    for count, hook in ipairs({ "can_remove", "can_replace", "scale", "replicas", "resources" }) do
      local later = ("return { %s = function() error('new in %s') end }"):format(hook, hook)
      cluster:put_config_map(POLICIES, { ["old.lua"] = old, ["z.lua"] = later })
      wait_for_reloads(running, "rejected", count)
      running:wait_for_log("rejected: z%.lua:1: new in " .. hook)
    end
  end)

  it("keeps its Lease and goes on scaling up while a hook overruns, and does not pay for it each time", function()
    cluster:put_config_map(POLICIES, {
      ["stuck.lua"] = "return { can_remove = function(node)\n  while node.name == 'odd' do end\nend }",
    })
    local lease = {
      "--leader-elect",
      "--leader-elect-lease-duration=4s",
      "--leader-elect-renew-deadline=3s",
      "--leader-elect-retry-period=200ms",
    }
    local running = cluster:run({ "--policy-timeout=4s", unpack(lease) })
    running:wait_for_log("now leads")
    cluster:create(kwok.node({ name = "cedar", cpu = "100m", memory = "1Gi" }, "odd"))
    cluster:wait_for_event(running, "PolicyFailed", "can_remove failed .*stuck%.lua:2: ran past %-%-policy%-timeout")
    assert.same({}, running:log_lines("Lease is lost"))

    assert.equal("ash", next_choice())
    assert.equal("ash", next_choice())
    -- A scan decides only after a change, and a decision that only scales up does not ask can_remove.
    local changes = 0
    wait_for("two more decisions without the hook", function()
      changes = changes + 1
      cluster:patch("/api/v1/nodes/odd", { metadata = { labels = { changes = tostring(changes) } } })
      return running:metric("autoscaler_policy_errors_total", { policy = "stuck.lua" }) >= 3
    end)
    assert.equal(1, running:metric("autoscaler_policy_overruns_total", { policy = "stuck.lua" }))
    assert.truthy(cluster:node("odd"))
  end)

  it("keeps ctx.state across reloads and restarts, and passes on what a policy logs, emits and measures", function()
    local counting = [[
      return { expand = function(_, ctx)
        ctx.state.rounds = (ctx.state.rounds or 0) + 1
        ctx.metric("rounds", ctx.state.rounds)
        ctx.log("round", ctx.state.rounds, ctx.params.greeting)
        ctx.event("Normal", "Counted", "round " .. ctx.state.rounds)
      end }]]
    cluster:put_config_map(POLICIES, { ["count.lua"] = counting, ["count.params.yaml"] = "greeting: hello" })
    local first = cluster:run()
    next_choice()
    first:wait_for_log("count%.lua: round 1 hello")
    cluster:wait_for_event(first, "Counted", "round 1")

    cluster:put_config_map(POLICIES, { ["count.lua"] = counting, ["count.params.yaml"] = "greeting: again" })
    wait_for_reloads(first, "accepted", 2)
    next_choice()
    first:wait_for_log("count%.lua: round 2 again")
    first:stop()

    local record = files.temp_file("demand.jsonl", "")
    local second = cluster:run({ "--record=" .. record })
    next_choice()
    kwok.wait_for_metric(second, "autoscaler_policy_value", { name = "rounds", policy = "count.lua" }, 3)
    second:wait_until("the recording to hold the state", function()
      return files.read(record):find("rounds")
    end)
    second:stop()

    -- A plan of the live cluster and a replay of the recording both start from the state that the daemon had.
    local function stored_rounds(...)
      local raising = "return { observe = function(ctx) error('rounds=' .. tostring(ctx.state.rounds)) end }"
      local result =
        autoscaler.run({ "--policy-configmap=", "--policy=" .. files.temp_file("count.lua", raising), ... })
      return (result.stdout .. result.stderr):match("rounds=(%w+)") or error(result.stdout .. result.stderr)
    end
    assert.equal("3", stored_rounds("plan", "--cloud-provider=kwok", "--kubeconfig=" .. cluster.kubeconfig))
    files.write(record, files.read(record) .. '{"at":60}\n') -- long enough for a decision
    assert.matches("^[23]$", stored_rounds("simulate", record, "--narrate"))
  end)

  it("opens stored state of version 1, and leaves state that it cannot read alone", function()
    local reading =
      "return { observe = function(ctx) ctx.log('has', ctx.state.seen and ctx.state.seen[2]) ctx.state.new = true end }"
    cluster:put_config_map(POLICIES, { ["memo.lua"] = reading })
    cluster:put_config_map(
      "autoscaler-policy-state",
      { ["state.json"] = files.read("spec/formats/policy-state-v1.json") }
    )
    local running = cluster:run()
    running:wait_for_log("memo%.lua: has birch")
    running:stop()
    local stored = json.decode(cluster:config_map("autoscaler-policy-state").data["state.json"])
    assert.same({ seen = { "ash", "birch" }, new = true }, stored.policies["memo.lua"])
    assert.same({ count = 7 }, stored.policies["retired.lua"])

    local future = '{"version": 2, "other": "layout"}'
    cluster:put_config_map("autoscaler-policy-state", { ["state.json"] = future })
    running = cluster:run()
    running:wait_for_log("not in format version 1; it is left as it is")
    running:wait_for_log("memo%.lua: has nil")
    running:stop()
    assert.equal(future, cluster:config_map("autoscaler-policy-state").data["state.json"])
  end)

  it("holds a freeze from the first decision after a reload and a restart, until it is lifted", function()
    local freeze = files.read("examples/policies/change_freeze.lua"):gsub("release/change%-freeze", "default/freeze")
    local path = "/api/v1/namespaces/default/configmaps"
    local record = files.temp_file("demand.jsonl", "")
    local function assert_frozen(running)
      kwok.let_run(running, 5)
      local nodes = cluster:nodes("ash")
      assert.equal(1, #nodes)
      assert.is_nil(kwok.taint_of(nodes[1], "ToBeDeletedByClusterAutoscaler"))
      assert.same({}, running:log_lines("has no value"))
    end
    local function wait_for_question(running, count)
      kwok.wait_for_metric(running, "autoscaler_policy_value", { name = "edition", policy = "mark.lua" }, count)
    end
    local function put_policies(edition, with_freeze)
      local mark = "return { can_remove = function(_, ctx) ctx.metric('edition', %d) return %s end }"
      local data = { ["mark.lua"] = mark:format(edition, tostring(with_freeze)) }
      data["stop.lua"] = with_freeze and freeze or nil
      cluster:put_config_map(POLICIES, data)
    end
    cluster:request("POST", path, { metadata = { name = "freeze" }, data = { frozen = "true" } })
    cluster:create(kwok.node(GROUPS[1], "ash-idle"))
    local hasty = { "--scale-down-unneeded-time=0s", "--record=" .. record }

    put_policies(1, false)
    local running = cluster:run(hasty)
    wait_for_question(running, 1)
    put_policies(2, true)
    wait_for_question(running, 2)
    assert_frozen(running)
    running:stop()

    running = cluster:run(hasty)
    wait_for_question(running, 2)
    assert_frozen(running)
    local plan = autoscaler.run({ "plan", "-ojson", "--cloud-provider=kwok", "--kubeconfig=" .. cluster.kubeconfig })
    assert.equal("ChangeFreeze", json.decode(plan.stdout).kept[1].reason)

    cluster:delete(path .. "/freeze")
    cluster:wait_for_nodes(running, 0, "ash")
    running:stop()
    assert.matches('"kind":"PolicyInput".*"frozen":"true"', files.read(record))
  end)

  it("warns once of an input that it may not read, takes no default for it, and doctor names it", function()
    cluster:put_config_map(POLICIES, { ["freeze.lua"] = files.read("examples/policies/change_freeze.lua") })
    cluster:create(kwok.node(GROUPS[1], "ash-idle"))
    local own = { POLICIES, "kwok-provider-config", "kwok-provider-templates" }
    local account = cluster:service_account("no-inputs", {
      { apiGroups = { "" }, resources = { "configmaps" }, resourceNames = own, verbs = { "*" } },
      { apiGroups = { "" }, resources = { "nodes", "pods", "events" }, verbs = { "*" } },
    })
    local kubeconfig = "--kubeconfig=" .. account.kubeconfig
    local running = cluster:run({ kubeconfig })
    running:wait_for_log("ctx%.inputs%.freeze has no value: ConfigMap release/change%-freeze cannot be read")
    kwok.let_run(running, 5)
    assert.equal(1, #running:log_lines("input is forbidden.*configmaps/change%-freeze in namespace release"))
    local report = autoscaler.run({ "doctor", "-ojson", "--cloud-provider=kwok", kubeconfig }).stdout
    assert.matches("may not list, watch configmaps/change-freeze", report, 1, true)
  end)

  it("keeps to a spending cap and a quota across a reload and a restart", function()
    -- These nodes never become ready, so every decision must count them as they wait.
    cluster:reset({ { name = "ash", cpu = 1, memory = "1Gi", price = 1, ready = false } })
    local function limit(per_hour, quota)
      cluster:put_config_map(POLICIES, {
        ["cap.lua"] = files.read("examples/policies/spending_cap.lua"),
        ["cap.params.yaml"] = "per_hour: " .. per_hour,
        ["quota.lua"] = files.read("examples/policies/team_quota.lua"),
        ["quota.params.yaml"] = ("nodes: {%s: %d}"):format(cluster.namespace, quota),
      })
    end
    local function stays_at(running, count)
      cluster:wait_for_nodes(running, count, "ash")
      kwok.let_run(running, 5)
      assert.equal(count, #cluster:nodes("ash"))
    end
    limit(3, 2)
    cluster:deploy("web", 4, { cpu = "1" })
    cluster:deploy("api", 4, { cpu = "1" })
    local running = cluster:run()
    cluster:wait_for_event(running, "NotTriggerScaleUp", "declined by quota%.lua: .* 2 of 2 nodes %(OverQuota%)")
    stays_at(running, 2)
    running:stop()
    running = cluster:run()
    stays_at(running, 2)

    limit(3, 5)
    stays_at(running, 3)
    running:stop()
    running = cluster:run()
    stays_at(running, 3)

    limit(9, 5)
    stays_at(running, 5)
  end)

  it("asks the limits of a shadow set, and buys in spite of them", function()
    for _, hook in ipairs({ "can_add", "can_serve" }) do
      local limit = files.temp_file("limit.lua", ("return { %s = function() return false end }"):format(hook))
      local running = cluster:run({ "--shadow-policy=" .. limit })
      running:wait_for_log("The shadow policies are now")
      assert.equal("ash", next_choice())
      running:wait_for_log("shadow: ash: policies@%x+ adds 1 node.*; shadow@%x+ adds nothing")
      running:stop()
    end
  end)

  it("logs and counts where a shadow set differs, and acts on none of it", function()
    cluster:put_config_map("candidate", { ["pick.lua"] = preferring("cedar") })
    for _, flag in ipairs({
      "--shadow-policy=" .. files.temp_file("pick.lua", preferring("cedar")),
      "--shadow-policy-configmap=candidate",
    }) do
      local running = cluster:run({ flag })
      running:wait_for_log("The shadow policies are now")
      assert.equal("ash", next_choice())
      running:wait_for_log("shadow: cedar: policies@%x+ adds nothing; shadow@%x+ adds 1 node")
      assert.equal(2, running:metric("autoscaler_shadow_differences_total", { kind = "scaleUp" }))
      assert.same({}, cluster:nodes("cedar"))
      running:stop()
    end
  end)
end)
