-- Reads an action's model from the structs of one service in the source of Alibaba Cloud's SDK for Go.
local dir = require("pl.dir")
local files = require("spec.support.files")
local shape = require("spec.providers.support.model_shape")

local SCALARS = {
  string = "string",
  bool = "boolean",
  int = "integer",
  int64 = "integer",
  float64 = "number",
  ["requests.Boolean"] = "boolean",
  ["requests.Integer"] = "integer",
  ["requests.Float"] = "number",
  ["interface{}"] = "any",
}

-- A name on the wire may be a path, such as SystemDisk.Category or DataDisk.1.Size. One that ends in a number, such as
-- ScalingGroupName.1, is left out, since the plain name is a parameter too.
local function add_field(struct, path, go_type)
  local key, index, rest = path:match("^([^.]+)%.?(%d*)%.?(.*)")
  if rest ~= "" then
    local fresh = index == "" and shape.object({}) or { type = "array", item = shape.object({}) }
    struct.fields[key] = type(struct.fields[key]) == "table" and struct.fields[key] or fresh
    add_field(struct.fields[key].item or struct.fields[key], rest, go_type)
  elseif index == "" then
    struct.fields[key] = struct.fields[key] or go_type
  end
end

-- A file holds an action's request and response with their parts, or one struct that replies share. Its name is the
-- action's or the struct's, in snake case.
local read_service = shape.once(function(folder)
  local service = { paths = {}, structs = {} }
  for _, path in ipairs(dir.getfiles(folder)) do
    service.paths[path:match("([^/]+)%.go$"):gsub("_", "")] = path
  end
  return service
end)

local function read_file(service, name)
  local source = service.paths[name:lower()] and files.read(service.paths[name:lower()])
  for struct, body in (source or ""):gmatch("\ntype (%w+) struct {(.-)\n}") do
    service.structs[struct] = shape.object({})
    for go_type, tags in body:gmatch("(%S+) +`(.-)`") do
      add_field(service.structs[struct], tags:match('name:"(.-)"') or tags:match('json:"(.-)"'), go_type)
    end
  end
end

local function resolve(service, go_type)
  if type(go_type) == "table" then
    return go_type
  end
  local item, value = go_type:match("^%*?%[%](.*)"), go_type:match("^map%[string%](.*)")
  if item or value or SCALARS[go_type] then
    return { type = item and "array" or value and "map" or SCALARS[go_type], item = item or value }
  elseif not service.structs[go_type] then
    read_file(service, "struct" .. go_type)
  end
  return assert(service.structs[go_type], go_type)
end

return function(folder, action)
  local service, request = read_service(folder), action .. "Request"
  if not service.structs[request] then
    read_file(service, action)
  end
  return service.structs[request]
    and {
      request = request,
      response = action .. "Response",
      any = "interface{}",
      resolve = function(go_type)
        return resolve(service, go_type)
      end,
    }
end
