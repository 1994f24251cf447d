-- Reads an action's model from one of Alibaba Cloud's SDKs for TypeScript.
local dir = require("pl.dir")
local files = require("spec.support.files")
local shape = require("spec.providers.support.model_shape")
local tablex = require("pl.tablex")

-- A file holds the class of its own name and those of its parts. In each, names() gives a member's name on the wire,
-- and types() its type.
local read_classes = shape.once(function(path)
  local classes = {}
  for name, body in files.read(path):gmatch("\nexport class (%w+) extends [%w$.]+ (%b{})") do
    local names, types = body:match("static names%(%).-return (%b{}).-static types%(%).-return (%b{})")
    classes[name] = { type = "object", fields = {} }
    for member, key in names:gmatch("([%w_]+): '(.-)'") do
      classes[name].fields[key] = types:match("\n *" .. member .. ": ([^\n]+),")
    end
  end
  return classes
end)

-- A file's name has other capitals than its class's, as in AssumeRoleWithOidcrequest.ts.
local paths_by_lower_name = shape.once(function(folder)
  local paths = {}
  for _, path in ipairs(files.exists(folder) and dir.getfiles(folder) or {}) do
    paths[path:match("[^/]+$"):lower()] = path
  end
  return paths
end)

local function classes_beside(folder, name)
  local path = paths_by_lower_name(folder)[name:lower() .. ".ts"]
  return path and read_classes(path) or {}
end

-- A type is written 'string', as a class's name, or like { 'type': 'array', 'itemType': TYPE }.
local function resolve(classes, written)
  local container, item = written:match("^{ 'type': '(%a+)',.- '%a+[me]Type': (.*) }$")
  return classes[written] or { type = container or assert(written:match("^'(%a+)'$"), written), item = item }
end

return function(folder, action)
  local request, response = action .. "Request", action .. "ResponseBody"
  local classes = tablex.union(classes_beside(folder, request), classes_beside(folder, response))
  return classes[request]
    and {
      request = request,
      response = response,
      any = "'any'",
      resolve = function(written)
        return resolve(classes, written)
      end,
    }
end
