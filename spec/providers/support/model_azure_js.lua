-- Reads one API version from an Azure SDK for JavaScript, in the form that model_azure.lua describes. The SDK lists the
-- values of closed enums only; an enum that Azure may extend is a plain string.
local dir = require("pl.dir")
local files = require("spec.support.files")
local tablex = require("pl.tablex")

local SCALARS = { Boolean = "bool", Number = "float64", any = "interface{}" } -- the rest are strings

-- `written` is the object under a mapper's `type`. An enum is added to `types`, under its own text.
local function type_name(written, types)
  local kind = written:match('name: "(%w+)"')
  if kind == "Sequence" or kind == "Dictionary" then
    return (kind == "Sequence" and "[]" or "map[string]") .. type_name(written:match("type: (%b{})"), types)
  elseif kind == "Enum" then
    types[written] = { type = "string", enum = {} }
    for value in written:match("allowedValues: (%b[])"):gmatch('"(.-)"') do
      table.insert(types[written].enum, value)
    end
    return written
  end
  return written:match('className: "(%w+)"') or SCALARS[kind] or "string"
end

-- The SDK flattens objects, so a member's name on the wire may be a path, such as properties.count.
local function add_field(types, owner, path, member)
  local key, rest = path:match("^([^.]+)%.?(.*)")
  types[owner] = types[owner] or { type = "object", fields = {}, required = {} }
  types[owner].fields[key] = rest == "" and member.type or owner .. "." .. key
  if rest ~= "" then
    add_field(types, owner .. "." .. key, rest, member)
  elseif member.required then
    table.insert(types[owner].required, key)
  end
end

-- A mapper takes in the members of its parents, which stand before it.
local function read_types(source)
  local types, members = {}, {}
  for name, body in source:gmatch("\nexport const (%w+) = (%b{})") do
    types[name], members[name] = { type = "object", fields = {}, required = {} }, {}
    for parent in body:gmatch("(%w+)%.type%s*%.modelProperties") do
      tablex.update(members[name], members[parent])
    end
    local properties = body:match("modelProperties:.*") or ""
    for path, traits, written in properties:gmatch('serializedName: "(.-)"(.-)type: (%b{})') do
      members[name][path] = { type = type_name(written, types), required = traits:find("required: true") }
    end
    for path, member in pairs(members[name]) do
      add_field(types, name, path, member)
    end
  end
  return types
end

-- Maps a parameter to its name on the wire, or a body to its type.
local function read_parameters(source)
  local parameters = {}
  for name, body in source:gmatch("\nexport const ([%w$]+) = (%b{})") do
    parameters[name] = body:match("mapper: (%w+)Mapper") or body:match('serializedName: "(.-)"')
  end
  return parameters
end

local function read_operations(client, source, parameters, operations)
  for name, body in source:gmatch("\nconst (%w+)OperationSpec = (%b{})") do
    local operation = { name = client .. "." .. name, query = {}, replies = {} }
    operation.method, operation.path = body:match('httpMethod: "(%u+)"'), body:match('path: "(.-)"')
    operation.error = body:match("default: {%s*bodyMapper: Mappers%.(%w+)") or "CloudError"
    operation.request = parameters[body:match("requestBody: Parameters%.(%w+)")]
    for parameter in (body:match("queryParameters: (%b[])") or ""):gmatch("Parameters%.(%w+)") do
      operation.query[parameters[parameter]] = true
    end
    for status, reply in body:gmatch("(%d%d%d): (%b{})") do
      operation.replies[tonumber(status)] = reply:match("bodyMapper: Mappers%.(%w+)") or "interface{}"
    end
    table.insert(operations, operation)
  end
end

return function(folder)
  if not files.exists(folder) then
    return { operations = {} }
  end
  local api = { operations = {}, types = read_types(files.read(folder .. "/models/mappers.js")) }
  local parameters = read_parameters(files.read(folder .. "/models/parameters.js"))
  for _, path in ipairs(dir.getfiles(folder .. "/operations", "*.js")) do
    read_operations(path:match("(%w+)%.js$"), files.read(path), parameters, api.operations)
  end
  return api
end
