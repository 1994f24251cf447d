-- Checks an exchange against Google's discovery documents. OAuth's token server and the metadata server
-- have none.
local server = require("spec.providers.support.server")
local shape = require("spec.providers.support.model_shape")
local tablex = require("pl.tablex")

local DOCUMENTS = {
  ["^/compute/"] = "compute.v1.json",
  ["^/v1/services"] = "cloudbilling.v1.json",
  ["/serviceAccounts/"] = "iamcredentials.v1.json",
  ["^/v1/token$"] = "sts.v1.json",
}

-- The documents describe no error's body. These are the members that Google's client libraries read.
local REASON = shape.object({ domain = "string", reason = "string", message = "string" }, "reason")
local STATUS = { code = "integer", message = "string", status = "string", details = { type = "array", item = "any" } }
STATUS.errors = { type = "array", item = REASON }
local API_ERROR = shape.object({ error = shape.object(STATUS, "code message") }, "error")
local OAUTH_ERROR = shape.object({ error = "string", error_description = "string", error_uri = "string" }, "error")

local function check_error(document, reply, place, complain)
  local body = shape.decode(reply[2])
  shape.check_written(document.name == "sts" and OAUTH_ERROR or API_ERROR, body, place, complain)
  local code = type(body) == "table" and type(body.error) == "table" and body.error.code
  if code and code ~= reply[1] then
    complain(place, ("has code %s, but status %d"):format(code, reply[1]))
  end
end

-- The token exchange also takes OAuth's form, whose names are in snake case.
local function read_body(request)
  if not (request.headers["content-type"] or ""):find("x-www-form-urlencoded", 1, true) then
    return shape.decode(request.body)
  end
  local fields = {}
  for name, text in pairs(server.parse_form(request.body)) do
    fields[name:gsub("_(%l)", string.upper)] = text
  end
  return fields
end

local function add_methods(resource, methods)
  tablex.insertvalues(methods, tablex.values(resource.methods or {}))
  for _, inner in pairs(resource.resources or {}) do
    add_methods(inner, methods)
  end
  return methods
end

local methods_of = shape.once(function(document)
  return add_methods(document, {})
end)

local find_method = shape.once(function(call, document)
  local verb, path = call:match("^(%S+) (.*)")
  for _, method in ipairs(methods_of(document)) do
    local template = method.httpMethod == verb and "/" .. document.servicePath .. (method.flatPath or method.path)
    if template and shape.fits_path(template, path) then
      return method
    end
  end
end)

local resolve = shape.once(function(schema, document)
  schema = document.schemas[schema["$ref"]] or schema
  return {
    type = schema.additionalProperties and "map" or schema.type,
    fields = schema.properties or {},
    item = schema.items or schema.additionalProperties,
    enum = schema.enum,
    min = tonumber(schema.minimum),
    max = tonumber(schema.maximum),
  }
end)

local function check_exchange(document, request, reply, complain)
  local method = find_method(request.method .. " " .. request.path, document)
  if not method then
    return complain(request.method .. " " .. request.path, "unknown operation")
  end
  local check = shape.checker(function(schema)
    return resolve(schema, document)
  end, complain)
  local parameters = tablex.union(document.parameters, method.parameters)
  for name, text in pairs(request.query) do
    local parameter, place = parameters[name], method.id .. " query." .. name
    if parameter and parameter.location == "query" then
      check(parameter, shape.from_text(parameter.type, text), place)
    else
      complain(place, "unknown parameter")
    end
  end
  for name, parameter in pairs(parameters) do
    if parameter.required and parameter.location == "query" and not request.query[name] then
      complain(method.id .. " query." .. name, "is required")
    end
  end
  if method.request then
    check(method.request, read_body(request), method.id .. " request")
  elseif request.body ~= "" then
    complain(method.id, "takes no body")
  end
  if reply and reply[1] >= 300 then
    check_error(document, reply, method.id .. " error", complain)
  elseif reply then
    check(method.response, shape.decode(reply[2]), method.id .. " reply")
  end
end

return function(folder, request, reply, complain)
  for pattern, name in pairs(DOCUMENTS) do
    if request.path:find(pattern) then
      check_exchange(shape.read_json(folder .. "/" .. name), request, reply, complain)
    end
  end
end
