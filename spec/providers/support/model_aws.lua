-- Checks an exchange against botocore's service models. Forms and XML are first turned into what JSON would have held.
-- The metadata service and the credential agent have no model.
local dir = require("pl.dir")
local server = require("spec.providers.support.server")
local shape = require("spec.providers.support.model_shape")
local tablex = require("pl.tablex")

local TYPES = { structure = "object", list = "array", long = "integer", float = "number", double = "number" }
TYPES.blob, TYPES.timestamp = "string", "any"

-- The services that take unsigned calls, by path. STS takes them too.
local UNSIGNED = { ["/token"] = "sso-oidc", ["/federation/credentials"] = "sso" }

local read_service = shape.once(function(folder)
  local versions = dir.getdirectories(folder)
  table.sort(versions)
  return shape.read_json(versions[#versions] .. "/service-2.json")
end)

-- EC2 spells a member one way in a request and another in a reply.
local function wire_name(service, direction, name, member)
  if service.metadata.protocol == "ec2" and direction == "request" then
    return member.queryName or (member.locationName or name):gsub("^%l", string.upper)
  end
  return service.metadata.protocol ~= "json" and member.locationName or name
end

local function resolver(service, direction)
  return shape.once(function(reference)
    local source = service.shapes[reference.shape] or { type = "structure" }
    local result = { type = TYPES[source.type] or source.type, fields = {}, required = {} }
    result.item, result.enum, result.min, result.max =
      source.member or source.value, source.enum, source.min, source.max
    if reference.shape == "InstanceType" then
      result.enum = nil -- AWS adds types all the time, and a provider passes on whichever it is told
    end
    for name, member in pairs(source.members or {}) do
      local key = wire_name(service, direction, name, member)
      result.fields[key] = member
      if not member.location and tablex.find(source.required or {}, name) then
        table.insert(result.required, key)
      end
    end
    return result
  end)
end

-- A tree is text, or a list of { name, tree }.
local function parse_xml(text)
  local open = { {} }
  for closing, name, empty, after in text:gmatch("<(/?)([%w:]+)[^>]-(/?)>([^<]*)") do
    if closing == "" then
      table.insert(open, { text = empty == "" and after or "" })
    end
    if closing ~= "" or empty ~= "" then
      local element = table.remove(open)
      table.insert(open[#open], { name, element[1] and element or element.text })
    end
  end
  return open[1]
end

local function child(tree, name)
  for _, entry in ipairs(type(tree) == "table" and tree or {}) do
    if entry[1] == name then
      return entry[2]
    end
  end
end

-- A.member.1.B=x becomes the tree of <A><member><B>x</B></member></A>. EC2 has no word before the number.
local function parse_form(form, is_ec2)
  local root, made = {}, {}
  for key, text in pairs(form) do
    local tree, path = root, ""
    for step in (is_ec2 and key:gsub("%.(%d+)", ".item#%1") or key:gsub("%.(%d+)", "#%1")):gmatch("[^.]+") do
      path = path .. "." .. step
      if not made[path] then
        made[path] = { step:match("[^#]*"), {} }
        table.insert(tree, made[path])
      end
      tree = made[path][2]
    end
    made[path][2] = text
  end
  return root
end

-- What does not fit the shape is passed on as it is, for the checker to name.
local function from_tree(resolve, reference, tree, item_name)
  local wanted, value = resolve(reference), {}
  if type(tree) == "string" then
    local is_empty = (wanted.type == "object" or wanted.item) and not tree:find("%S")
    return is_empty and {} or shape.from_text(wanted.type, tree)
  end
  for _, entry in ipairs(tree) do
    local name, inner = entry[1], entry[2]
    if wanted.item and name == (item_name or wanted.item.locationName or "member") then
      table.insert(value, (from_tree(resolve, wanted.item, inner, item_name)))
    elseif wanted.fields[name] then
      value[name] = from_tree(resolve, wanted.fields[name], inner, item_name)
    else
      value[name] = inner
    end
  end
  return value
end

-- The operation, and the request's parameters as a tree or a value.
local function read_request(service, request)
  local protocol = service.metadata.protocol
  if protocol == "json" then
    local prefix, name = (request.headers["x-amz-target"] or ""):match("^(.*)%.(%w+)$")
    return prefix == service.metadata.targetPrefix and service.operations[name], shape.decode(request.body)
  elseif protocol == "rest-json" then
    for _, operation in pairs(service.operations) do
      if operation.http.method == request.method and shape.fits_path(operation.http.requestUri, request.path) then
        return operation, tablex.union(request.query, request.body ~= "" and shape.decode(request.body) or {})
      end
    end
    return nil
  end
  local form = server.parse_form(request.body)
  local operation = form.Version == service.metadata.apiVersion and service.operations[form.Action]
  form.Action, form.Version = nil, nil
  return operation, parse_form(form, protocol == "ec2")
end

local function read_xml_reply(operation, body)
  local tree = child(parse_xml(body), operation.name .. "Response")
  if operation.output and operation.output.resultWrapper then
    return child(tree, operation.output.resultWrapper)
  end
  return type(tree) == "table"
      and tablex.filter(tree, function(entry)
        return entry[1] ~= "requestId" and entry[1] ~= "ResponseMetadata"
      end)
    or tree
end

-- The errors that any call may get, from before it reaches its service. The models leave them out.
local COMMON_ERRORS = {
  query = { AccessDenied = 403, InvalidClientTokenId = 403, SignatureDoesNotMatch = 403, ValidationError = 400 },
  json = { AccessDeniedException = 400, InvalidSignatureException = 400, UnrecognizedClientException = 400 },
  ["rest-json"] = { AccessDeniedException = 403, InvalidSignatureException = 403, UnrecognizedClientException = 403 },
  ec2 = {},
}

-- The statuses of the errors that botocore retries, by code.
local read_retried_errors = shape.once(function(name, folder)
  local rules, statuses = shape.read_json(folder .. "/_retry.json"), {}
  local own = rules.retry[name] and rules.retry[name].__default__
  for _, rule in pairs(tablex.union(rules.definitions, own and own.policies or {})) do
    local response = rule.applies_when and rule.applies_when.response or {}
    statuses[response.service_error_code or ""] = response.http_status_code
  end
  return statuses
end)

local XML_ERROR = shape.object({ Type = "string", Code = "string", Message = "string" }, "Code")
local ENVELOPES = {
  query = shape.object(
    { ErrorResponse = shape.object({ Error = XML_ERROR, RequestId = "string" }, "Error RequestId") },
    "ErrorResponse"
  ),
  ec2 = shape.object({
    Response = shape.object(
      { Errors = shape.object({ Error = XML_ERROR }, "Error"), RequestID = "string" },
      "Errors RequestID"
    ),
  }, "Response"),
}

local function as_object(tree)
  if type(tree) ~= "table" then
    return tree
  end
  local object = {}
  for _, entry in ipairs(tree) do
    object[entry[1]] = as_object(entry[2])
  end
  return object
end

-- An error's code, from where the protocol puts it, and in JSON its other members.
local function read_error(protocol, reply, place, complain)
  local text = type(reply[2]) == "string" and reply[2] or ""
  if ENVELOPES[protocol] then
    shape.check_written(ENVELOPES[protocol], as_object(parse_xml(text)), place, complain)
    return text:match("<Code>(.-)</Code>")
  end
  local members = shape.decode(reply[2])
  if type(members) ~= "table" then
    return nil
  end
  local name = protocol == "rest-json" and (reply[3] or {})["x-amzn-ErrorType"] or members.__type
  return name and name:match("^[^:]*"):match("[^#]*$"), tablex.difference(members, { __type = true })
end

local function check_error(service, operation, retried, reply, complain)
  local protocol, place = service.metadata.protocol, operation.name .. " error"
  local code, members = read_error(protocol, reply, place, complain)
  if not code then
    return complain(place, ("has no code where the %s protocol puts it"):format(protocol))
  end
  local status = retried[code] or COMMON_ERRORS[protocol][code]
  for _, reference in ipairs(operation.errors or {}) do
    local source = service.shapes[reference.shape]
    local traits = source.error or {}
    if code == (traits.code or reference.shape) then
      status = traits.httpStatusCode or source.fault and 500 or 400
      shape.checker(resolver(service, "reply"), complain)(reference, members or {}, place)
    end
  end
  -- EC2's model lists no errors.
  if not status and protocol ~= "ec2" then
    complain(place, ("unknown code %q"):format(code))
  elseif status and status ~= reply[1] then
    complain(place, ("%s has status %d, not %d"):format(code, status, reply[1]))
  end
end

return function(folder, request, reply, complain)
  local name = (request.headers.authorization or ""):match("/([%w-]+)/aws4_request")
    or request.body:find("Action=", 1, true) and "sts"
    or UNSIGNED[request.path]
  if not name then
    return
  end
  local service = read_service(folder .. "/" .. name)
  local operation, input = read_request(service, request)
  if not operation then
    local called = request.headers["x-amz-target"] or request.body:match("Action=(%w+)") or request.path
    return complain(name .. " " .. called, "unknown operation")
  end
  local is_json = service.metadata.protocol:find("json")
  local function check(direction, reference, value, item_name)
    local resolve = resolver(service, direction)
    value = is_json and value or from_tree(resolve, reference, value, item_name)
    shape.checker(resolve, complain)(reference, value, operation.name .. " " .. direction)
  end
  check("request", operation.input or {}, input, name == "ec2" and "item" or nil)
  if reply and reply[1] >= 300 then
    return check_error(service, operation, read_retried_errors(name, folder), reply, complain)
  end
  -- An operation with no output may answer with no body.
  if reply and (operation.output or (reply[2] or "") ~= "") then
    local output = is_json and shape.decode(reply[2]) or read_xml_reply(operation, reply[2])
    check("reply", operation.output or {}, output or "no result")
  end
end
