-- Child processes. Each gets its own HOME and process group and none of the caller's environment but PATH, and ends
-- with the current scope, or with this process if that is killed.
local cloud_endpoints = require("spec.support.cloud_endpoints")
local ffi = require("ffi")
local files = require("spec.support.files")
local lfs = require("lfs")
local scope = require("spec.support.scope")
local socket = require("socket")
local wait_for = require("spec.support.wait_for")

ffi.cdef([[
  int fork(void), getpid(void), getppid(void), setpgid(int, int), kill(int, int), waitpid(int, int *, int);
  int open(const char *, int), dup2(int, int), close(int), chdir(const char *);
  int prctl(int, unsigned long, unsigned long, unsigned long, unsigned long);
  int execvpe(const char *, const char **, const char **);
  void *signal(int, void *);
  void perror(const char *), _exit(int);
]])
local C = ffi.C

local SIGNALS =
  { HUP = 1, INT = 2, KILL = 9, USR1 = 10, USR2 = 12, PIPE = 13, TERM = 15, CONT = 18, STOP = 19, URG = 23 }
local PR_SET_PDEATHSIG, WNOHANG, O_RDONLY, O_APPEND_ONLY = 1, 1, 0, 0x401

local process = {}
local Process = {}
Process.__index = Process
process.Process = Process

local function environment(home, extra)
  local variables = {
    PATH = os.getenv("PATH"),
    HOME = home,
    TMPDIR = home,
    LANG = "C.UTF-8",
    UBSAN_OPTIONS = "print_stacktrace=1",
  }
  for _, source in ipairs({ cloud_endpoints(), extra or {} }) do
    for name, value in pairs(source) do
      variables[name] = value or nil
    end
  end
  local list = {}
  for name, value in pairs(variables) do
    table.insert(list, name .. "=" .. value)
  end
  return list
end

local function c_strings(list)
  local array = ffi.new("const char *[?]", #list + 1)
  for index, text in ipairs(list) do
    array[index - 1] = text
  end
  return array
end

local function become(argv, variables, folder, cwd, parent)
  C.setpgid(0, 0)
  C.prctl(PR_SET_PDEATHSIG, SIGNALS.KILL, 0, 0, 0)
  C.signal(SIGNALS.PIPE, nil) -- LuaSocket ignores it, and that would be inherited
  C.dup2(C.open(folder .. "/stdin", O_RDONLY), 0)
  C.dup2(C.open(folder .. "/stdout", O_APPEND_ONLY), 1)
  C.dup2(C.open(folder .. "/stderr", O_APPEND_ONLY), 2)
  for descriptor = 3, 1023 do
    C.close(descriptor)
  end
  if C.getppid() == parent and C.chdir(cwd or ".") == 0 then
    C.execvpe(argv[1], c_strings(argv), c_strings(variables))
  end
  C.perror(argv[1])
end

local function launch(self)
  local variables, parent = environment(self.home, self.options.env), C.getpid()
  self.pid, self.status = C.fork(), nil
  if self.pid == 0 then
    pcall(become, self.argv, variables, self.folder, self.options.cwd, parent)
    C._exit(127)
  end
  assert(self.pid > 0, "fork failed")
  C.setpgid(self.pid, self.pid)
end

-- Options: `env` (false removes a variable), `cwd`, `stdin` (text), `graceful` (stop with SIGTERM, not SIGKILL) and
-- `may_crash` (a sanitizer's report is no failure).
function process.spawn(command, options)
  options = options or {}
  local folder, argv = files.temp_dir(), {}
  local self = setmetatable({ folder = folder, options = options }, Process)
  for index, word in ipairs(command) do
    argv[index] = tostring(word)
  end
  self.name = table.concat(argv, " "):sub(1, 200)
  self.home = files.make_folder(folder .. "/home")
  files.write(folder .. "/stdin", options.stdin or "")
  files.write(folder .. "/stdout", "")
  files.write(folder .. "/stderr", "")

  self.argv = argv
  launch(self)
  scope.defer(function()
    self:stop()
  end)
  return self
end

-- Runs to the end. Returns { status, stdout, stderr }. Takes spawn's options, and `timeout` in seconds.
function process.run(command, options)
  scope.enter()
  local ok, result = pcall(function()
    return process.spawn(command, options):wait(options and options.timeout)
  end)
  scope.leave()
  return ok and result or error(result, 0)
end

-- The stdout of a command that must succeed.
function process.output(command, options)
  local result = process.run(command, options)
  if result.status ~= 0 then
    error(("%s exited with %d\n%s"):format(command[1], result.status, result.stderr), 2)
  end
  return result.stdout
end

-- `pid` may be "self".
function process.count_descriptors(pid)
  local count = -2 -- "." and ".."
  for _ in lfs.dir(("/proc/%s/fd"):format(pid)) do
    count = count + 1
  end
  return count
end

-- Stdin is a file, so only a program that reads on after its end sees this.
function Process:append_stdin(text)
  local file = assert(io.open(self.folder .. "/stdin", "ab"))
  file:write(text)
  file:close()
end

function Process:stdout()
  return files.read(self.folder .. "/stdout")
end

function Process:stderr()
  return files.read(self.folder .. "/stderr")
end

-- Once this is false, `status` is the exit status, or 128 plus the signal.
function Process:running()
  local raw = ffi.new("int[1]")
  if not self.status and C.waitpid(self.pid, raw, WNOHANG) == self.pid then
    self.status = raw[0] % 128 == 0 and raw[0] / 256 or 128 + raw[0] % 128
    C.kill(-self.pid, SIGNALS.KILL) -- whatever it left in its group
  end
  return not self.status
end

-- `name` is "TERM", "KILL", "STOP" and so on.
function Process:signal(name)
  if self:running() then
    C.kill(self.pid, (assert(SIGNALS[name], "unknown signal")))
  end
end

function Process:check_sanitizers()
  local text = not self.options.may_crash and not self.reported and self:stderr() or ""
  local start = text:find("ERROR: %a+Sanitizer") or text:find("%S+%.[ch]:%d+:%d+: runtime error: ")
  if start then
    self.reported = true
    error(("a sanitizer reported on %s\n%s"):format(self.name, text:sub(start, start + 6000)), 0)
  end
end

-- Waits for the end. Returns { status, stdout, stderr }.
function Process:wait(seconds)
  local ended, problem = pcall(wait_for, "the end of " .. self.name, function()
    return not self:running()
  end, seconds or 120)
  if not ended then
    error(problem .. "\n" .. self:stderr():sub(-3000), 2)
  end
  self:check_sanitizers()
  return { status = self.status, stdout = self:stdout(), stderr = self:stderr() }
end

-- Like wait_for, but fails at once if the process ends, and shows the end of its stderr.
function Process:wait_until(what, check, seconds)
  return wait_for(what, function()
    local running = self:running()
    local value, detail = check()
    if value then
      return value
    end
    local context = ("%s\nstderr of %s ends:\n%s"):format(tostring(detail or ""), self.name, self:stderr():sub(-4000))
    self:check_sanitizers()
    if not running then
      error(("exit status %d while waiting for %s\n%s"):format(self.status, what, context), 0)
    end
    return nil, context
  end, seconds)
end

-- Ends the process if it is running. Returns what `wait` does.
function Process:stop()
  if self.options.graceful then
    self:signal("TERM")
    self:signal("CONT")
    local deadline = socket.gettime() + 15
    while self:running() and socket.gettime() < deadline do
      socket.sleep(0.01)
    end
  end
  self:signal("KILL")
  return self:wait()
end

-- Stops the process and runs its command again. It keeps its scope and adds to the same output.
function Process:restart()
  self:stop()
  launch(self)
end

return process
