-- Checks an exchange with Microsoft.Compute or Microsoft.ContainerService against Azure's SDKs. They are generated from
-- the APIs' descriptions, and so regular that patterns can read the operations and types out of their source.
--
-- A version is read as { operations, types }. An operation has a `name`, `method`, `path`, the set of its `query`
-- parameters, the type of its `request` if it takes a body, the types of its `replies` by status, and the type
-- of its `error`. A type is spelt as in Go, and `types` has the shape of each named one.
local shape = require("spec.providers.support.model_shape")

local read_go = shape.once(require("spec.providers.support.model_azure_go"))
local read_js = shape.once(require("spec.providers.support.model_azure_js"))

-- The SDK for Go has every enum's values, and the one for JavaScript says which fields are required, so an exchange is
-- checked against each that has its version.
local LAST_GO_VERSION = "2022-08-01"
local JS_FOLDERS = { ["2021-07-01"] = "2022-03-01" } -- the version of ResourceSkus is in a later version's SDK
local STACK_VERSION = "2019-07-01" -- only the SDK for Go has it
local PAGE_PARAMETER = "$skiptoken" -- the server's own, from a nextLink
local SCALARS = {
  string = "string",
  bool = "boolean",
  int32 = "integer",
  int64 = "integer",
  float64 = "number",
  ["date.Time"] = "string",
  ["interface{}"] = "any",
}

local function resolve(api, go_type)
  go_type = go_type:gsub("^%*", "")
  local item, value = go_type:match("^%[%](.*)"), go_type:match("^map%[string%](.*)")
  return api.types[go_type]
    or { type = item and "array" or value and "map" or assert(SCALARS[go_type], go_type), item = item or value }
end

local function find_operation(api, request)
  for _, operation in ipairs(api.operations) do
    if operation.method:upper() == request.method and shape.fits_path(operation.path:lower(), request.path:lower()) then
      return operation
    end
  end
end

local function check_exchange(api, request, reply, complain)
  local operation, version = find_operation(api, request), request.query["api-version"] or ""
  if not operation then
    return complain(("%s %s in version %s"):format(request.method, request.path, version), "unknown operation")
  end
  local check = shape.checker(function(go_type)
    return resolve(api, go_type)
  end, complain)
  for name in pairs(request.query) do
    if not operation.query[name] and name ~= PAGE_PARAMETER then
      complain(operation.name .. " query." .. name, "unknown parameter")
    end
  end
  if operation.request then
    check(operation.request, shape.decode(request.body), operation.name .. " request")
  elseif request.body ~= "" then
    complain(operation.name, "takes no body")
  end
  if reply and reply[1] >= 400 then
    check(operation.error, shape.decode(reply[2]), operation.name .. " error")
  elseif reply and not operation.replies[reply[1]] then
    complain(operation.name, "unknown status " .. reply[1])
  elseif reply then
    check(operation.replies[reply[1]], shape.decode(reply[2]), operation.name .. " reply")
  end
end

return function(folder, request, reply, complain)
  local version, path = request.query["api-version"] or "", request.path:lower()
  local provider = path:match("/providers/microsoft%.(%a+)/")
  -- The link to an operation's status is the server's own, and not part of the API.
  if provider ~= "compute" and provider ~= "containerservice" or path:find("/operations/") then
    return
  end
  if version <= LAST_GO_VERSION then
    check_exchange(read_go(("%s/%s/compute"):format(folder, version)), request, reply, complain)
  end
  if version ~= STACK_VERSION then
    check_exchange(read_js(("%s/npm/%s"):format(folder, JS_FOLDERS[version] or version)), request, reply, complain)
  end
end
