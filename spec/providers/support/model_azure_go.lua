-- Reads one API version from Azure's SDK for Go, in the form that model_azure.lua describes.
local dir = require("pl.dir")
local files = require("spec.support.files")

local STATUSES = { OK = 200, Created = 201, Accepted = 202, NoContent = 204 }

-- An operation NAME is a function NAMEPreparer, which makes the request, and a NAMEResponder, which reads the reply.
local function read_operations(source, operations)
  for client, name, arguments, code in source:gmatch("\nfunc %(client (%w+)Client%) (%w+)Preparer(%b())(.-)\n}") do
    local operation = { name = client .. "." .. name, query = {}, replies = {}, error = "CloudError" }
    operation.method, operation.path = code:match("autorest%.As(%u%l+)%(%)"), code:match('WithPath%a*%("(.-)"')
    for parameter in (code:match("queryParameters := .*preparer :=") or ""):gmatch('[\t%[]"([^"]+)"[%]:]') do
      operation.query[parameter] = true
    end
    local body = code:match("WithJSON%((%w+)%)")
    operation.request = body and arguments:match(" " .. body .. " ([^,)]+)")
    local reply, statuses = source:match("%) " .. name .. "Responder%b() %(result ([%w.]+),.-UnlessStatusCode(%b())")
    for status in statuses:gmatch("Status(%a+)") do
      operation.replies[STATUSES[status] or status] = reply == "autorest.Response" and "interface{}" or reply
    end
    table.insert(operations, operation)
  end
end

local function read_types(source, types)
  for name, body in source:gmatch("\ntype (%w+) struct {(.-)\n}") do
    types[name] = { type = "object", fields = {} }
    for go_type, key in body:gmatch('(%S+) +`json:"([^",]+)') do
      types[name].fields[key] = go_type
    end
  end
  for name, value in source:gmatch('\n\t%w+ (%w+) = "(.-)"') do
    types[name] = types[name] or { type = "string", enum = {} }
    table.insert(types[name].enum, value)
  end
end

return function(folder)
  local api = { operations = {}, types = {} }
  for _, path in ipairs(files.exists(folder) and dir.getfiles(folder) or {}) do
    if path:find("/models%.go$") or path:find("/enums%.go$") then
      read_types(files.read(path), api.types)
    else
      read_operations(files.read(path), api.operations)
    end
  end
  return api
end
