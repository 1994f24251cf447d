-- Runs every test file whose path contains the first argument (a Lua pattern), a few at a time. `make test` builds
-- what they need and calls this. Each file is a process that reports in TAP.
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local process = require("spec.support.process")
local scope = require("spec.support.scope")
local socket = require("socket")

local FILE_TIMEOUT = 600 -- seconds
local STRICT = os.getenv("CI") == "true"
local JOBS = tonumber(os.getenv("SPEC_JOBS") or "") or tonumber(process.output({ "nproc" })) + 1

-- The slowest come first, so that the quick ones fill the gaps.
local FOLDERS = { "spec/e2e", "spec/providers", "spec/cli", "spec/lua", "policies", "examples" }
local CONTROL_PLANE = { "etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl" }
-- Each names the binary of another project's program, which some specs run beside ours.
local PEERS = {
  ALICLOUD_SDK = true,
  CLUSTER_API = true,
  CLUSTER_API_CONFIG = true,
  CLUSTER_AUTOSCALER = true,
  EXTERNALGRPC_SERVER = true,
  KUEUE = true,
  VPA_RECOMMENDER = true,
}

local totals = { passed = 0, failed = 0, skipped = 0 }
local failed_files = {}

local function on_path(program)
  for folder in os.getenv("PATH"):gmatch("[^:]+") do
    if files.exists(folder .. "/" .. program) then
      return folder .. "/" .. program
    end
  end
end

local function spec_job(path)
  local job = { path = path, command = { "luajit", on_path("busted") or "busted", "--output=TAP", path } }
  job.lua_path = path:match("^(.*)/") .. "/?.lua;lua/?.lua;lua/?/init.lua;policies/?.lua;;"
  if path:find("^spec/e2e/") or files.read(path):find("spec.support.control_plane", 1, true) then
    for _, program in ipairs(CONTROL_PLANE) do
      job.lacks = job.lacks or not on_path(program) and program
    end
  end
  return job
end

local function find(folder, name, only)
  local paths = {}
  for path in process.run({ "find", folder, "-name", name }).stdout:gmatch("[^\n]+") do
    table.insert(paths, (path:find(only, 1, true) or path:find(only)) and path or nil)
  end
  table.sort(paths)
  return paths
end

-- A *_peer_spec.lua has nothing to test without its peer, so it is left out, even in CI.
local function lacks_peer(path)
  local variable = path:find("_peer_spec%.lua$") and files.read(path):match('os%.getenv%("([%u_]+)"%)')
  return variable and not os.getenv(variable)
end

local function discover(only)
  local jobs = {}
  for _, folder in ipairs(FOLDERS) do
    for _, path in ipairs(find(folder, "*_spec.lua", only)) do
      if not lacks_peer(path) then
        table.insert(jobs, spec_job(path))
      end
      if folder == "policies" or folder == "examples" then
        table.insert(jobs, { path = path .. " (embedded)", command = { autoscaler.path, "test", "-o", "tap", path } })
      end
    end
  end
  for _, path in ipairs(find("spec/unit", "*_test.c", only)) do
    table.insert(jobs, { path = path, command = { "build/sanitized/" .. path:sub(1, -3) } })
  end
  for _, path in ipairs(find("web/test", "*.test.js", only)) do
    local lacks = not on_path("node") and "node" or not on_path("chromium") and "chromium"
    table.insert(jobs, { path = path, command = { "node", "--test-reporter=tap", path }, wordy = true, lacks = lacks })
  end
  return jobs
end

local function start(job)
  local env = { LUA_PATH = job.lua_path, TMPDIR = files.temp_dir() }
  for name, value in pairs(require("posix.stdlib").getenv()) do
    if
      name == "HOME"
      or name == "CI"
      or name == "XDG_CACHE_HOME"
      or name:find("^AUTOSCALER")
      or name:find("^SPEC_")
      or PEERS[name]
    then
      env[name] = value
    end
  end
  job.started = socket.gettime()
  job.process = process.spawn(job.command, { env = env, may_crash = true })
end

-- Returns the counts, and the lines worth showing.
local function read_report(result)
  local counts, shown, planned = { passed = 0, failed = 0, skipped = 0 }, {}, false
  for line in result.stdout:gmatch("[^\n]+") do
    local outcome = line:find("^not ok ") and "failed" or line:find("^ok %d+ ") and "passed"
    if outcome == "passed" and line:find(" # SKIP") then
      outcome = STRICT and "failed" or "skipped"
    end
    if outcome then
      counts[outcome] = counts[outcome] + 1
    end
    if line:find("^1%.%.%d+$") then
      planned = true
    elseif outcome ~= "passed" then
      table.insert(shown, line)
    end
  end
  if counts.failed == 0 and (result.status ~= 0 or not planned or counts.passed + counts.skipped == 0) then
    counts.failed = 1
    table.insert(shown, ("exit status %d, after %d tests"):format(result.status, counts.passed))
  end
  if counts.failed > 0 and result.stderr ~= "" then
    table.insert(shown, result.stderr:sub(-8000))
  end
  return counts, shown
end

local function report(job, counts, shown)
  local verdict = counts.failed > 0 and "FAIL" or counts.skipped > 0 and "skip" or "ok"
  local seconds = job.started and socket.gettime() - job.started or 0
  print(("%-4s  %-55s %4d passed %6.1f s"):format(verdict, job.path, counts.passed, seconds))
  for _, line in ipairs(shown) do
    print("      " .. line)
  end
  io.flush()
  for outcome, count in pairs(counts) do
    totals[outcome] = totals[outcome] + count
  end
  table.insert(failed_files, counts.failed > 0 and job.path or nil)
end

local function finish_if_ended(job)
  local overdue = socket.gettime() - job.started > FILE_TIMEOUT
  if job.process:running() and not overdue then
    return false
  end
  local counts, shown = read_report(job.process:stop())
  if job.wordy and counts.failed + counts.skipped == 0 then
    shown = {}
  end
  table.insert(shown, overdue and ("stopped after %d s"):format(FILE_TIMEOUT) or nil)
  report(job, counts, shown)
  return true
end

local function run_all(waiting)
  local running = {}
  while waiting[1] or running[1] do
    while waiting[1] and #running < JOBS do
      local job = table.remove(waiting, 1)
      if job.lacks then
        local counts = { passed = 0, failed = STRICT and 1 or 0, skipped = STRICT and 0 or 1 }
        report(job, counts, { ("skipped: %s is not installed"):format(job.lacks) })
      else
        start(job)
        table.insert(running, job)
      end
    end
    socket.sleep(0.02)
    for index = #running, 1, -1 do
      if finish_if_ended(running[index]) then
        table.remove(running, index)
      end
    end
  end
end

local jobs = discover(arg[1] or "")
if not jobs[1] then
  io.stderr:write(("no test file matches %q\n"):format(arg[1] or ""))
  os.exit(1)
end
local ok, problem = pcall(run_all, jobs) -- Ctrl-C arrives as an error
scope.leave()
assert(ok, problem)

if failed_files[1] then
  print("Failures in: " .. table.concat(failed_files, " "))
end
if totals.skipped > 0 then
  print(("%d skipped, for the reasons above"):format(totals.skipped))
end
print(("%d passed, %d failed"):format(totals.passed, totals.failed))
os.exit(totals.failed == 0 and 0 or 1)
