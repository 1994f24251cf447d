-- A strict stand-in for Azure Resource Manager's scale sets, Microsoft Entra ID and the instance metadata service.
--
-- A set's capacity goes on counting a machine until its deletion ends, which is the worst that Azure might do.
-- A set with `uncounts_at_once` stops counting it when the deletion is accepted.
-- A machine with `unlisted` set is missing from the list of machines, as in an out-of-date answer.
-- A machine with `nameless` set is listed with an empty id, as one that is being deleted can be.
local Fake = require("spec.providers.support.fake")
local class = require("pl.class")
local files = require("spec.support.files")
local json = require("spec.support.json")
local server = require("spec.providers.support.server")
local standard_tags = require("spec.providers.support.tags")
local tablex = require("pl.tablex")

local Azure = class(Fake)

Azure.provider = "azure"
Azure.discovery = "label:cluster=test,min=0,max=10"
Azure.zone, Azure.instance_type = "westeurope-2", "Standard_D4s_v5"
Azure.identity = "11111111-2222-3333-4444-555555555555"
Azure.permission = "Microsoft.Compute/virtualMachineScaleSets/write"
Azure.out_of_capacity = "We do not have sufficient capacity for the requested VM size in this zone"
Azure.audience, Azure.api_version = "https://management.azure.com/", "2022-03-01"

local COMPUTE = "/subscriptions/sub%-1/resourceGroups/Shop_RG/providers/Microsoft%.Compute"
local STATES = { creating = "Creating", running = "Succeeded", failed = "Failed", deleting = "Deleting" }
local SIZES = {
  Standard_D4s_v5 = { vCPUs = "4", MemoryGB = "16", CpuArchitectureType = "x64" },
  Standard_D2ps_v5 = { vCPUs = "2", MemoryGB = "8", CpuArchitectureType = "Arm64" },
  ["Standard_E8-2s_v5"] = { vCPUs = "8", vCPUsAvailable = "2", MemoryGB = "64" },
  Standard_NC12s_v3 = { vCPUs = "12", MemoryGB = "224", GPUs = "2" },
  Standard_NV4as_v4 = { vCPUs = "4", MemoryGB = "14", GPUs = "1" },
  Standard_NP20s = { vCPUs = "20", MemoryGB = "336", GPUs = "2" },
}

function Azure:_init()
  Fake._init(self)
  self.operations = {}
  self.env = { HOSTED_RESOURCE_PROXY_URL = self.url, AZURE_AUTHORITY_HOST = self.url }
  self.env.AZURE_POD_IDENTITY_AUTHORITY_HOST, self.env.ARM_BASE_URL_FOR_AP_CLIENT = self.url, self.url
  self.flags = { cloud_config = files.temp_dir() .. "/azure.json" }
  self:rotate()
end

function Azure:rotate(fields)
  self.client_secret = self:secret("client")
  local config = {
    subscriptionId = "sub-1",
    resourceGroup = "Shop_RG",
    tenantId = "tenant-1",
    aadClientId = self.identity,
    aadClientSecret = self.client_secret,
  }
  files.write(self.flags.cloud_config, json.encode(tablex.union(config, fields or {})))
end

local function set_id(group, resource_group)
  local text = "/subscriptions/sub-1/resourceGroups/%s/providers/Microsoft.Compute/virtualMachineScaleSets/%s"
  return text:format(resource_group, group.name)
end

local function machine_id(group, machine, resource_group)
  local id = set_id(group, resource_group)
  return group.flexible and ("%s_%d"):format(id:gsub("ScaleSets", "s"), machine.number)
    or id .. "/virtualMachines/" .. machine.number
end

function Azure.provider_id(_, group, machine)
  return "azure://" .. machine_id(group, machine, "shop_rg")
end

-- Azure may leave failed machines (the default here), leave the capacity unfilled, or put the capacity back.
function Azure:give_up(group)
  group.failure = #group.machines < group.target
    and { code = "ZonalAllocationFailed", message = "Allocation failed. " .. self.out_of_capacity }
  if group.on_shortage == "roll back" then
    group.target = #group.machines
  end
  while not group.on_shortage and #group.machines < group.target do
    self:launch(group, "failed")
  end
end

function Azure:settle_group(group)
  group.failure = nil
  Fake.settle_group(self, group)
  for _, operation in pairs(self.operations) do
    if operation.group == group.name and operation.status == "InProgress" then
      operation.error = group.failure or self.operation_error
      operation.status = operation.error and "Failed" or "Succeeded"
    end
  end
end

-- A later operation takes the place of every pending one.
function Azure:preempt()
  for _, operation in pairs(self.operations) do
    operation.status = "Canceled"
    operation.error = { code = "OperationPreempted", message = "Preempted by a more recent operation." }
  end
end

local function failure(status, code, message, headers)
  return { status, { error = { code = code, message = message } }, headers }
end

function Azure.refusal(_, how)
  if how == "throttled" then
    return failure(429, "OperationNotAllowed", "Too many requests have been received.", { ["Retry-After"] = 2 })
  elseif how == "set throttled" then
    local reply =
      failure(429, "OperationNotAllowed", "Too many requests have been received.", { ["Retry-After"] = 300 })
    reply[2].error.details = { { code = "TooManyRequests", target = "UpdateVMScaleSet" } }
    return reply
  end
  return failure(403, "AuthorizationFailed", "The client does not have authorization to perform this action.")
end

function Azure:describe_group(group)
  local tags, updating = {}, false
  for key, value in pairs(standard_tags(group)) do
    tags[key:gsub("_", "~2"):gsub("/", "_")] = value
  end
  for _, operation in pairs(self.operations) do
    updating = updating or operation.group == group.name and operation.status == "InProgress"
  end
  local capacity = group.target + (group.uncounts_at_once and 0 or self:count_machines(group, "deleting"))
  return {
    id = set_id(group, "Shop_RG"),
    name = group.name,
    location = group.location or "westeurope",
    zones = not group.no_zones and { "2", "3" } or nil,
    tags = tags,
    sku = { name = group.type or self.instance_type, capacity = group.broken and "many" or capacity },
    properties = {
      provisioningState = updating and "Updating" or "Succeeded",
      orchestrationMode = self.api_version > "2020" and (group.flexible and "Flexible" or "Uniform") or nil,
      overprovision = group.overprovision,
      virtualMachineProfile = tablex.union({ priority = group.spot and "Spot" or "Regular" }, group.profile or {}),
    },
  }
end

function Azure:describe_machine(group, machine)
  local provisioning = { code = "ProvisioningState/" .. STATES[machine.state]:lower() }
  if machine.state == "failed" then
    provisioning = { code = "ProvisioningState/failed/AllocationFailed", message = self.out_of_capacity }
  end
  local power = (machine.powered or machine.state == "running") and { code = "PowerState/running" } or nil
  return {
    id = machine.nameless and "" or machine_id(group, machine, "SHOP_RG"),
    location = "westeurope",
    properties = { provisioningState = STATES[machine.state], instanceView = { statuses = { provisioning, power } } },
  }
end

function Azure:paged(request, items, describe)
  local page, offset =
    self:page(items, request.query["$skiptoken"], request.path:find("Compute/virtualMachines$") and 50 or 100)
  local query = offset and server.format_form(tablex.union(request.query, { ["$skiptoken"] = offset }))
  query = query and query:gsub("%%20", " ") -- Azure leaves the spaces of a $filter raw
  return {
    200,
    {
      value = page[1] and tablex.imap(describe, page) or json.empty_array,
      nextLink = query and ("%s%s?%s"):format(self.link_url or self.url, request.path, query),
    },
  }
end

function Azure:list_machines(request, group)
  self:insist(request.query["$expand"] == "instanceView", "the power state needs $expand")
  local listed = tablex.filter(group.machines, function(machine)
    return not machine.unlisted
  end)
  return self:paged(request, listed, function(machine)
    return self:describe_machine(group, machine)
  end)
end

function Azure:accept(status, body, group)
  local path = "/subscriptions/sub-1/providers/Microsoft.Compute/locations/westeurope/operations/" .. #self.calls
  self.operations[path] = { status = "InProgress", group = group.name }
  local link = ("%s%s?api-version=%s"):format(self.link_url or self.url, path, self.api_version)
  return { status, body, { ["Azure-AsyncOperation"] = link } }
end

function Azure:update(group, body)
  self:insist_on_fields(body, "", "sku tags plan identity properties")
  self:insist_on_fields(body.sku, "capacity", "name tier")
  if body.properties then
    self:insist_on_fields(body.properties, "", "overprovision")
    group.overprovision = body.properties.overprovision
  end
  group.target = body.sku.capacity - self:count_machines(group, "deleting")
  return self:accept(200, self:describe_group(group), group)
end

function Azure:delete_instances(group, body, forced)
  self:insist_on_fields(body, "instanceIds")
  if forced and self.forbids_force then
    return failure(409, "OperationNotAllowed", "Force deletion is not allowed.")
  end
  for _, id in ipairs(body.instanceIds) do
    local machine = tablex.filter(group.machines, function(candidate)
      return machine_id(group, candidate, ""):match("[^/]+$") == id
    end)[1]
    self:insist(machine and machine.state ~= "deleting", "the instance is not a member, or is being deleted")
    machine.state, group.target = "deleting", group.target - 1
  end
  return self:accept(202, "", group)
end

function Azure:list_sizes(request)
  self:insist(request.query["api-version"] == "2021-07-01", "wrong api-version")
  self:insist(request.query["$filter"]:lower() == "location eq 'westeurope'", "only a location can be filtered on")
  return self:paged(request, { "Premium_LRS", unpack(tablex.keys(SIZES)) }, function(name)
    local capabilities = tablex.pairmap(function(key, value)
      return { name = key, value = value }
    end, SIZES[name] or { MaxSizeGiB = "4" })
    return { resourceType = SIZES[name] and "virtualMachines" or "disks", name = name, capabilities = capabilities }
  end)
end

-- Returns the kind of call and what it does.
function Azure:route_set(request, name, action)
  local group = self.groups[name:lower()] or self:refuse(failure(404, "ResourceNotFound", "No such scale set"))
  local verb = request.method .. action
  local body = request.method ~= "GET" and json.decode(request.body)
  self:insist(not body or request.headers["content-type"] == "application/json", "the body is not marked as JSON")
  if verb == "PATCH" then
    return body.sku.capacity < group.target and "shrink" or "grow",
      function()
        return self:update(group, body)
      end
  elseif verb == "POST/delete" then
    return "remove",
      function()
        return self:delete_instances(group, body, request.query.forceDeletion == "true")
      end
  elseif verb == "GET/virtualMachines" and not group.flexible then
    return "machines", function()
      return self:list_machines(request, self.groups[group.name])
    end
  end
  self:insist(verb == "GET", "no such operation")
  return "list", function()
    return { 200, self:describe_group(self.groups[group.name]) }
  end
end

function Azure:route_management(request)
  self:insist_on_fields(request.query, "api-version", "$expand $filter $skiptoken forceDeletion")
  if request.path == "/subscriptions/sub-1/providers/Microsoft.Compute/skus" then
    return "facts", function()
      return self:list_sizes(request)
    end
  elseif request.path:find("^" .. COMPUTE .. "/virtualMachines$") then
    self:insist(request.query["api-version"] >= "2023-03-01", "this version has no $expand")
    local group = self.groups[request.query["$filter"]:match("^'virtualMachineScaleSet/id' eq '/.*/([^/]+)'$")]
    return "machines", function()
      return self:list_machines(request, group)
    end
  end
  self:insist(request.query["api-version"] == self.api_version, "wrong api-version")
  if self.operations[request.path] then
    return "operation", function()
      return { 200, self.operations[request.path] }
    end
  elseif request.path:find("^" .. COMPUTE .. "/virtualMachineScaleSets$") then
    return "list",
      function()
        return self:paged(request, self:sorted_groups(), function(group)
          return self:describe_group(group)
        end)
      end
  end
  return self:route_set(request, request.path:match("^" .. COMPUTE .. "/virtualMachineScaleSets/([^/]+)(.*)$"))
end

function Azure:sign_in(request)
  local fields = request.method == "POST" and server.parse_form(request.body) or request.query
  if request.method == "GET" then
    self:insist(request.headers.metadata == "true", "the Metadata header is missing")
    if request.path == "/metadata/instance/compute" then
      return { 200, { subscriptionId = "sub-1" } }
    end
    self:insist(request.path == "/metadata/identity/oauth2/token", "no such path")
    self:insist_on_fields(fields, "api-version resource", "client_id mi_res_id")
  else
    self:insist(request.path == "/tenant-1/oauth2/token" and fields.grant_type == "client_credentials", "wrong grant")
    local proof = fields.client_assertion and "client_assertion client_assertion_type" or "client_secret"
    self:insist_on_fields(fields, "grant_type client_id resource " .. proof)
    local given = fields.client_assertion or fields.client_secret
    local expected = fields.client_assertion and self.federated_token or self.client_secret
    if fields.client_id ~= self.identity or given ~= expected then
      return { 401, { error = "invalid_client", error_description = "AADSTS7000215: Invalid secret " .. given } }
    end
  end
  self:insist(fields.resource == self.audience, "the token is asked for another resource")
  return { 200, { access_token = self:issue().token, expires_in = tostring(self.credential_lifetime) } }
end

function Azure:route(request)
  if not request.path:find("^/subscriptions/") then
    return self:call(request.path, "sign_in", nil, function()
      return self:sign_in(request)
    end)
  end
  if not self:credentials((request.headers.authorization or ""):match("^Bearer (.+)")) then
    self:refuse(failure(401, "InvalidAuthenticationToken", "The access token is invalid."))
  end
  local kind, run = self:route_management(request)
  return self:call(request.path, kind, nil, run)
end

return Azure
