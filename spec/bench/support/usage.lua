-- What a running process has cost, with its children.
local files = require("spec.support.files")

local usage = {}

local TICKS_PER_SECOND = 100

local function read(pid, name)
  local ok, text = pcall(files.read, ("/proc/%d/%s"):format(pid, name))
  return ok and text or ""
end

function usage.children(pid)
  return read(pid, ("task/%d/children"):format(pid)):gmatch("%d+")
end

-- The user and system seconds that start at this field of /proc/PID/stat, counted from after the name.
local function seconds_at(pid, first)
  local fields = {}
  for field in (read(pid, "stat"):match("%) (.*)") or ""):gmatch("%S+") do
    table.insert(fields, tonumber(field) or 0)
  end
  return ((fields[first] or 0) + (fields[first + 1] or 0)) / TICKS_PER_SECOND
end

-- With that of its children, living or waited for.
function usage.cpu_seconds(pid)
  local seconds = seconds_at(pid, 12) + seconds_at(pid, 14)
  for child in usage.children(pid) do
    seconds = seconds + usage.cpu_seconds(tonumber(child))
  end
  return seconds
end

function usage.peak_mebibytes(pid)
  return tonumber(read(pid, "status"):match("VmHWM:%s*(%d+)") or 0) / 1024
end

-- Resident now, with the pages that its children do not share with it.
function usage.mebibytes(pid)
  local kibibytes = tonumber(read(pid, "status"):match("VmRSS:%s*(%d+)"))
  for child in usage.children(pid) do
    kibibytes = kibibytes + tonumber(read(child, "smaps_rollup"):match("Private_Dirty:%s*(%d+)") or 0)
  end
  return kibibytes / 1024
end

return usage
