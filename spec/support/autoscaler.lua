-- The binary under test: $AUTOSCALER, or the sanitized build.
local files = require("spec.support.files")
local json = require("spec.support.json")
local process = require("spec.support.process")

local autoscaler = { path = files.absolute(os.getenv("AUTOSCALER") or "build/sanitized/autoscaler") }

-- Returns { status, stdout, stderr }. The options are process.run's.
function autoscaler.run(arguments, options)
  return process.run({ autoscaler.path, unpack(arguments) }, options)
end

-- The decoded stdout of a command that must succeed. The arguments include `-o json`.
function autoscaler.json(arguments, options)
  return json.decode(process.output({ autoscaler.path, unpack(arguments) }, options))
end

-- Takes process.spawn's options, and `binary` for another build.
function autoscaler.spawn(arguments, options)
  local path = options and options.binary or autoscaler.path
  return process.spawn({ path, unpack(arguments) }, setmetatable({ graceful = true }, { __index = options }))
end

-- The path of the driver built from spec/tools/NAME.c.
function autoscaler.tool(name)
  return files.absolute("build/sanitized/spec/tools/" .. name)
end

return autoscaler
