-- One daemon's clocks, which run in real time and can be moved on as well. The other half is clock.c.
local ffi = require("ffi")
local files = require("spec.support.files")
local scope = require("spec.support.scope")

ffi.cdef([[
  struct clock_page { volatile int64_t skipped, wall_error, idle_at; };
  int open(const char *, int), close(int), munmap(void *, size_t);
  void *mmap(void *, size_t, int, int, int, long);
]])

local O_RDWR, READ_AND_WRITE, MAP_SHARED, SIZE = 2, 3, 1, ffi.sizeof("struct clock_page")

local clock = {}
local Clock = {}
Clock.__index = Clock

-- The result has `env`, for the daemon.
function clock.new()
  local path = files.temp_file("clock", ("\0"):rep(SIZE))
  local file = ffi.C.open(path, O_RDWR)
  local mapped = ffi.C.mmap(nil, SIZE, READ_AND_WRITE, MAP_SHARED, file, 0)
  local page = ffi.cast("struct clock_page *", mapped)
  ffi.C.close(file)
  page.idle_at = -1
  scope.defer(function()
    ffi.C.munmap(mapped, SIZE)
  end)
  local env = {
    SPEC_CLOCK_PAGE = path,
    LD_PRELOAD = files.absolute("build/spec/faults/clock.so"),
    ASAN_OPTIONS = "verify_asan_link_order=0",
  }
  return setmetatable({ page = page, env = env }, Clock)
end

-- Both in seconds. SIGURG makes the daemon look.
function Clock:set_skipped(seconds)
  self.page.skipped = seconds * 1000
end

function Clock:set_wall_error(seconds)
  self.page.wall_error = seconds * 1000
end

-- Whether the daemon has seen the present time, and has neither work nor a child.
function Clock:idle()
  return self.page.idle_at == self.page.skipped
end

return clock
