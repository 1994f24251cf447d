-- Helm, on the project's chart.
local control_plane = require("spec.support.control_plane")
local files = require("spec.support.files")
local json = require("spec.support.json")
local process = require("spec.support.process")
local yaml = require("lyaml")

local helm = { installed = pcall(control_plane.program, "helm") }

-- `verb` is "template", "install" or "upgrade". Returns { status, stdout, stderr }.
function helm.run(verb, values, ...)
  local command = { control_plane.program("helm"), verb, "autoscaler", "deploy/chart", "--namespace=kube-system", ... }
  table.insert(command, values and "--values=" .. files.temp_file("values.json", json.encode(values)) or nil)
  return process.run(command)
end

-- The rendered objects, by "KIND NAME".
function helm.render(values, ...)
  local result, objects = helm.run("template", values, ...), {}
  assert(result.status == 0, result.stderr)
  for _, object in ipairs(yaml.load(result.stdout, { all = true })) do
    objects[object.kind .. " " .. object.metadata.name] = object
  end
  return objects
end

return helm
