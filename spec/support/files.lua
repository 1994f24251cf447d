-- Temporary folders and whole files.
local lfs = require("lfs")
local scope = require("spec.support.scope")
local stdlib = require("posix.stdlib")

local files = {}

function files.exists(path)
  return lfs.attributes(path) ~= nil
end

function files.absolute(path)
  return path:sub(1, 1) == "/" and path or lfs.currentdir() .. "/" .. path
end

function files.read(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("*a")
  file:close()
  return text
end

function files.make_folder(path)
  if not files.exists(path) then
    files.make_folder(path:match("^(.+)/") or ".")
    assert(lfs.mkdir(path))
  end
  return path
end

-- Replaces the file in one step, as the kubelet does when it rotates a token. Returns the path.
function files.write(path, text)
  files.make_folder(path:match("^(.+)/") or ".")
  local file = assert(io.open(path .. ".new", "wb"))
  assert(file:write(text))
  assert(file:close())
  assert(os.rename(path .. ".new", path))
  return path
end

function files.write_program(path, text)
  files.write(path, text)
  assert(require("posix.sys.stat").chmod(path, tonumber("755", 8)))
  return path
end

function files.remove(path)
  if lfs.symlinkattributes(path, "mode") == "directory" then
    for name in lfs.dir(path) do
      if name ~= "." and name ~= ".." then
        files.remove(path .. "/" .. name)
      end
    end
  end
  os.remove(path)
end

-- A new folder, removed when the current scope ends.
function files.temp_dir()
  local path = assert(stdlib.mkdtemp((os.getenv("TMPDIR") or "/tmp") .. "/spec-XXXXXX"))
  scope.defer(function()
    files.remove(path)
  end)
  return path
end

function files.temp_file(name, text)
  return files.write(files.temp_dir() .. "/" .. name, text)
end

return files
