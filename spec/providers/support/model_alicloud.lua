-- Checks an exchange against Alibaba Cloud's SDK for Go. Its structs are generated from the APIs' descriptions, with
-- the names and types of all fields, but no enums, ranges, required fields or error codes.
local dir = require("pl.dir")
local files = require("spec.support.files")
local server = require("spec.providers.support.server")
local shape = require("spec.providers.support.model_shape")
local tablex = require("pl.tablex")

-- No two of the services that we call share a version, so the version names the service.
local SERVICES = { ["2014-05-26"] = "ecs", ["2014-08-28"] = "ess", ["2015-04-01"] = "sts", ["2016-04-28"] = "vpc" }
-- Any call may have these, whether or not its model lists them.
local COMMON_PARAMETERS = tablex.makeset({
  "AccessKeyId",
  "Action",
  "Format",
  "RegionId",
  "SecurityToken",
  "Signature",
  "SignatureMethod",
  "SignatureNonce",
  "SignatureVersion",
  "Timestamp",
  "Version",
})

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
-- What the SDK's NewServerError reads.
local ERROR = shape.object({
  RequestId = "string",
  HostId = "string",
  Code = "string",
  Message = "string",
  Recommend = "string",
  AccessDeniedDetail = "any",
}, "RequestId Code Message")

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

-- Turns parameters such as Tag.1.Key into nested tables.
local function nest(parameters)
  local root = {}
  for name, text in pairs(parameters) do
    local parent, key = { root }, 1
    for part in name:gmatch("[^.]+") do
      parent[key] = type(parent[key]) == "table" and parent[key] or {}
      parent, key = parent[key], tonumber(part) or part
    end
    parent[key] = text
  end
  return root
end

-- Reads the text in nested parameters as the types that the model wants.
local function typed(service, go_type, value)
  local wanted = resolve(service, go_type)
  if type(value) ~= "table" then
    return shape.from_text(wanted.type, value)
  end
  for key, inner in pairs(value) do
    value[key] = typed(service, wanted.item or wanted.fields and wanted.fields[key] or "interface{}", inner)
  end
  return value
end

return function(folder, request, reply, complain)
  -- Other paths are the metadata service's.
  if request.path ~= "/" then
    return
  end
  local parameters = tablex.union(request.query, server.parse_form(request.body))
  local action, version = parameters.Action or "", parameters.Version or ""
  local service, name = SERVICES[version] and read_service(folder .. "/go/" .. SERVICES[version]), action .. "Request"
  if service and not service.structs[name] then
    read_file(service, action)
  end
  if not (service and service.structs[name]) then
    return complain(("%s in version %s"):format(action, version), "unknown operation")
  end
  local check = shape.checker(function(go_type)
    return resolve(service, go_type)
  end, complain)
  check(name, typed(service, name, nest(tablex.difference(parameters, COMMON_PARAMETERS))), action .. " request")
  if reply and reply[1] >= 300 then
    shape.check_written(ERROR, shape.decode(reply[2]), action .. " error", complain)
  elseif reply then
    check(action .. "Response", shape.decode(reply[2]), action .. " reply")
  end
end
