-- Checks an exchange against Alibaba Cloud's SDKs. Their models are generated from the APIs' descriptions, with the
-- names and types of all fields, but no enums, ranges, required fields or error codes.
local read_go = require("spec.providers.support.model_alicloud_go")
local read_typescript = require("spec.providers.support.model_alicloud_ts")
local server = require("spec.providers.support.server")
local shape = require("spec.providers.support.model_shape")
local tablex = require("pl.tablex")

-- No two of the services that we call share a version, so the version names the service. No package that the tests can
-- install has ESS, so it is read from a checkout of the SDK for Go, if there is one.
local ESS_VERSION, GO_SDK = "2014-08-28", os.getenv("ALICLOUD_SDK")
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

-- What the SDKs read of an error.
local ERROR = shape.object({
  RequestId = "string",
  HostId = "string",
  Code = "string",
  Message = "string",
  Recommend = "string",
  AccessDeniedDetail = "any",
}, "RequestId Code Message")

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
local function typed(model, written, value)
  local wanted = model.resolve(written)
  if type(value) ~= "table" then
    return shape.from_text(wanted.type, value)
  end
  for key, inner in pairs(value) do
    value[key] = typed(model, wanted.item or wanted.fields and wanted.fields[key] or model.any, inner)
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
  if reply and reply[1] >= 300 then
    shape.check_written(ERROR, shape.decode(reply[2]), action .. " error", complain)
  end
  if version == ESS_VERSION and not GO_SDK then
    return
  end
  local model = version == ESS_VERSION and read_go(GO_SDK .. "/services/ess", action)
    or read_typescript(folder .. "/" .. version, action)
  if not model then
    return complain(("%s in version %s"):format(action, version), "unknown operation")
  end
  local check = shape.checker(model.resolve, complain)
  check(
    model.request,
    typed(model, model.request, nest(tablex.difference(parameters, COMMON_PARAMETERS))),
    action .. " request"
  )
  if reply and reply[1] < 300 then
    check(model.response, shape.decode(reply[2]), action .. " reply")
  end
end
