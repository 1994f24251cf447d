-- The simulator beside a real control plane, and the daemon's recordings of one.
local a = require("spec.support.autoscalers")
local api = require("spec.support.api")
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local json = require("spec.support.json")
local kwok = require("spec.support.kwok")
local process = require("spec.support.process")
local replica_cluster = require("spec.support.replica_cluster")
local simulating = require("spec.support.simulating")
local wait_for = require("spec.support.wait_for")

local SMALL = { name = "small", cpu = 4, memory = "16Gi", max = 200 }

describe("on a real control plane", function()
  local cluster

  setup(function()
    cluster = replica_cluster.start()
  end)

  local function replay(...)
    return autoscaler.json({ "simulate", "-o", "json", "--narrate", ... })
  end

  local function wait_for_entry(running, path, pattern)
    running:wait_until("the recording to match " .. pattern, function()
      return files.exists(path) and files.read(path):find(pattern)
    end)
  end

  it("the cluster settles within 5% of the nodes that the simulator says", function()
    local pods = {
      api = { cpu = "1200m", memory = "3Gi" },
      batch = { cpu = "2600m", memory = "2Gi" },
      cache = { cpu = "1100m", memory = "5Gi" },
    }
    local stages = { { api = 80, batch = 36, cache = 30 }, { api = 40, batch = 36, cache = 10 } }
    local flags = { "--scale-down-delay-after-add=0s", "--max-drain-parallelism=5" }
    local groups = { SMALL, { name = "lean", cpu = 4, memory = "8Gi", max = 200 } }

    local objects, timeline = {}, {}
    cluster:begin({}, groups)
    for _, group in ipairs(groups) do
      table.insert(objects, simulating.group(group.name, group))
    end
    for name, pod in pairs(pods) do
      cluster:deploy(name, 0, pod)
      table.insert(objects, simulating.deployment(name, 0, pod))
    end

    local running
    local function settled_nodes(stage)
      return running:wait_until("the cluster to settle", function()
        kwok.let_run(running, 5) -- listing every pod is dear
        local pods_now = cluster:pods()
        for _, pod in ipairs(pods_now) do
          if pod.status.phase ~= "Running" or pod.metadata.deletionTimestamp then
            return false, ("%s on %s: %s"):format(pod.metadata.name, pod.spec.nodeName, json.encode(pod.status))
          end
        end
        if #pods_now ~= stage.api + stage.batch + stage.cache then
          return false, #pods_now .. " pods"
        end
        local before = #cluster:nodes()
        kwok.let_run(running, 10)
        for _, node in ipairs(cluster:nodes()) do
          if node.spec.taints then
            return false, node.metadata.name .. " has a taint"
          end
        end
        return #cluster:nodes() == before and before
      end, 300)
    end

    for index, stage in ipairs(stages) do
      for _, name in ipairs({ "api", "batch", "cache" }) do
        cluster:scale(name, stage[name])
        table.insert(timeline, simulating.scale(index - 1 .. "h", name, stage[name]))
      end
      if not running then
        -- So that the first decision sees every pod, as the simulator's does, however slow the machine is.
        wait_for("the scheduler to try every pod", function()
          local tried = 0
          for _, pod in ipairs(cluster:pods()) do
            tried = tried + (pod.status.conditions and 1 or 0)
          end
          return tried == stage.api + stage.batch + stage.cache
        end)
        running = cluster:run(flags)
      end
      local real = settled_nodes(stage)
      local scenario = simulating.scenario(timeline, { duration = index .. "h" })
      local simulated = simulating.play({ scenario, objects }, table.concat(flags, " ")).finalNodes
      assert.near(real, simulated, 0.05 * real)
    end
  end)

  describe("the daemon's recording", function()
    it("replays what a dry run saw, holds no secret, and survives a crash", function()
      local path = files.temp_dir() .. "/demand.jsonl"
      cluster:begin({}, { SMALL })
      cluster:create(kwok.node(SMALL, "small-1"))
      local web = cluster:deploy("web", 0, { cpu = "1", annotations = { note = "hunter2" } })
      web.spec.template.spec.containers[1].env = { { name = "PASSWORD", value = "hunter2" } }
      cluster:patch(("/apis/apps/v1/namespaces/%s/deployments/web"):format(cluster.namespace), {
        spec = { replicas = 3, template = web.spec.template },
      })
      cluster:wait_running("web", 3)

      local flags = { "--dry-run", "--record", path }
      local running = cluster:run(flags)
      wait_for_entry(running, path, '"at":')
      local rival = autoscaler.run(cluster:flags({ "--address=127.0.0.1:0", unpack(flags) }))
      assert.equal(2, rival.status)
      assert.matches("another process is recording", rival.stderr)
      kwok.let_run(running, 6)
      cluster:scale("web", 14)
      wait_for_entry(running, path, '"pods":{"1":14}')
      running:signal("KILL")
      running:wait()
      assert.not_matches("hunter2", files.read(path))

      files.write(path, files.read(path) .. '{"at":99,"po')
      local longer = files.temp_file("longer.json", json.encode(simulating.scenario(nil, { duration = "10m" })))
      local run = replay(path, longer).runs[1]
      assert.same({ 11, 10, 4, 0 }, { run.pods, run.podsThatWaited, run.finalNodes, run.pendingAtEnd })
      assert.equal(2, replay(path, longer, "--max-nodes-total=2").runs[1].finalNodes)

      -- The next process mends the end, and carries on.
      cluster:scale("web", 2)
      cluster:wait_running("web", 2)
      running = cluster:run(flags)
      wait_for_entry(running, path, '"pods":{"1":2}')
      running:stop()
      local whole = autoscaler.run({ "simulate", path })
      assert.same({ 0, "" }, { whole.status, whole.stderr })
      assert.matches("As recorded, the groups ran", whole.stdout)
      assert.equal(0, replay(path, longer, "--max-nodes-total=1").runs[1].pendingAtEnd)
    end)

    it("has an autoscaler's load, so that a replay can scale otherwise", function()
      local path = files.temp_dir() .. "/demand.jsonl"
      cluster:begin({ jobs = "20" })
      cluster:autoscale(a.ours("web", { metrics = { a.external("jobs", 10) } }), 2)
      cluster:wait_running("web", 2)
      local running = cluster:run_replicas({ "--record", path })
      wait_for_entry(running, path, '/web jobs":20')
      kwok.let_run(running, 6)
      cluster.metrics:set({ jobs = "40" })
      cluster:wait_for_replicas("web", 4)
      wait_for_entry(running, path, '/web jobs":40')
      running:stop()

      local longer = files.temp_file("longer.json", json.encode(simulating.scenario(nil, { duration = "5m" })))
      local double = files.temp_file("double.lua", "return { replicas = function(m) return m.total / 5 end }")
      local runs = replay(path, longer, "--against", double).runs
      assert.same({ 2, 6 }, { runs[1].pods, runs[2].pods })
    end)

    it("stays within its size, in two files that play alone or together", function()
      local path, most = files.temp_dir() .. "/demand.jsonl", 32768
      cluster:begin({})
      local running =
        cluster:run({ "--dry-run", "--record", path, "--record-max-size=" .. most, "--keep-annotation=padding" })
      local made, first_part = 0, nil
      running:wait_until("the file to be moved aside twice", function()
        made = made + 1
        local pod = cluster:bare_pod("pod-" .. made, { annotations = { padding = made .. ("x"):rep(3000) } })
        kwok.let_run(running, 3)
        cluster:delete(api.path_of(pod))
        local older = files.exists(path .. ".1") and files.read(path .. ".1") or nil
        first_part = first_part or older
        return older ~= first_part
      end, 200)
      kwok.let_run(running, 6)
      running:stop()
      assert.is_true(#files.read(path) + #files.read(path .. ".1") <= most)
      assert.is_true(replay(path .. ".1", path).seconds >= replay(path .. ".1").seconds + replay(path).seconds)
      assert.matches("give the older file first", autoscaler.run({ "simulate", path, path .. ".1" }).stderr)
    end)

    it("keeps whole lines while its disk is full, and carries on after", function()
      local path = files.temp_dir() .. "/demand.jsonl"
      cluster:begin({})
      cluster:bare_pod("padded", { annotations = { padding = ("x"):rep(20000) } }) -- so that the log stays smaller
      local running = cluster:run({ "--dry-run", "--record", path, "--keep-annotation=padding" })
      wait_for_entry(running, path, '"at":')
      process.output({ "prlimit", "--pid", running.pid, ("--fsize=%d:"):format(#files.read(path) + 50) })
      cluster:deploy("web", 3)
      running:wait_for_log("nothing is being recorded: .*File too large")
      kwok.let_run(running, 6)
      process.output({ "prlimit", "--pid", running.pid, "--fsize=unlimited:" })
      running:wait_for_log("recording again")
      cluster:wait_running("web", 3)
      kwok.let_run(running, 6)
      running:stop()
      assert.equal(3, replay(path).runs[1].pods)
    end)

    it("never overwrites a file of another kind", function()
      local path = files.temp_file("notes.txt", "my notes")
      local result = autoscaler.run(cluster:flags({ "--address=127.0.0.1:0", "--record", path }))
      assert.same({ 2, "my notes" }, { result.status, files.read(path) })
      assert.matches("is not a recording", result.stderr)
    end)
  end)
end)
