-- The AWS fake with what Fleets use: EC2 instances outside any group, instance types, subnets, and whole price lists.
--
-- As on EC2, CreateFleet reports errors in a 200 and honours its ClientToken. With `lags`, a new instance is in no
-- listing until `settle`. `capacity` limits what "TYPE/ZONE" can launch, and `error_code` fails every launch.
local Sqs = require("spec.providers.support.sqs")
local class = require("pl.class")
local fleets = require("spec.support.fleets")
local json = require("spec.support.json")
local mime = require("mime")
local server = require("spec.providers.support.server")
local tablex = require("pl.tablex")

local Ec2 = class(Sqs)

Ec2.TAINT = "startup-taint.cluster-autoscaler.kubernetes.io/fleet"

local ZONES = { "us-east-1a", "us-east-1b", "us-east-1c" }
local CONFIG = "LaunchTemplateConfigs.1."

function Ec2:_init()
  Sqs._init(self)
  self.env.AWS_ENDPOINT_URL_PRICING = self.url
  self.instances, self.answers, self.capacity = {}, {}, {}
  self.types = {
    { name = "m5.xlarge", cpus = 4, price = 0.2 },
    { name = "m5.4xlarge", cpus = 16, price = 0.8, zones = { "us-east-1b", "us-east-1c" } },
    { name = "c5.large", cpus = 2, price = 0.1 },
    { name = "m5.metal", cpus = 96, price = 4.8 },
    { name = "g4dn.xlarge", cpus = 4, price = 0.5, gpu = "T4" },
    { name = "m6g.large", cpus = 2, price = 0.08, arch = "arm64" },
    { name = "mac1.metal", cpus = 12, price = 1, arch = "x86_64_mac" },
    { name = "m1.large", cpus = 2, price = 0.3, boot_mode = "legacy-bios" },
  }
  self.subnets = {
    ["subnet-a"] = { zone = "us-east-1a", free = 10 },
    ["subnet-a2"] = { zone = "us-east-1a", free = 200 },
    ["subnet-b"] = { zone = "us-east-1b", free = 50 },
  }
  self.parameter = "ami-x86_64"
  self.versions = { { imageId = "resolve:ssm:/node", userData = (mime.b64("taints: " .. self.TAINT)) } }
end

-- The Fleet "f", which uses this cloud's launch template and subnets.
function Ec2.fleet(_, spec)
  local place = { launchTemplate = { name = "nodes" }, subnets = { "subnet-a", "subnet-a2", "subnet-b" } }
  return fleets.fleet(tablex.union(place, spec or {}))
end

function Ec2:add_instance(fields)
  local id = ("i-f%016x"):format(#self.instances + 1)
  local usual = { id = id, type = self.instance_type, zone = self.zone, state = "running", tags = {} }
  table.insert(self.instances, tablex.union(usual, fields))
  return self.instances[#self.instances]
end

function Ec2.instance_url(_, instance)
  return ("aws:///%s/%s"):format(instance.zone, instance.id)
end

function Ec2:settle()
  Sqs.settle(self)
  for _, instance in ipairs(self.instances) do
    instance.hidden = nil
    instance.state = ({ pending = "running", ["shutting-down"] = "terminated" })[instance.state] or instance.state
  end
end

function Ec2:reject(code, message, status)
  self:refuse(self.failure("ec2", status or 400, code, message or code))
end

local function paged(self, form, name, items)
  local page, offset = self:page(items, form.NextToken, tonumber(form.MaxResults or 1000))
  return { [name] = page, nextToken = offset }
end

local function each_sale(self, make)
  local rows = {}
  for _, type in ipairs(self.types) do
    for _, zone in ipairs(type.zones or ZONES) do
      tablex.insertvalues(rows, make(type, zone))
    end
  end
  return rows
end

local function describe_instance(instance)
  return {
    instanceId = instance.id,
    instanceType = instance.type,
    instanceLifecycle = instance.spot and "spot" or nil,
    instanceState = { name = instance.state },
    stateReason = instance.reason and { code = instance.reason, message = instance.reason .. ": it went wrong" },
    placement = { availabilityZone = instance.zone },
    tagSet = tablex.pairmap(function(key, value)
      return { key = key, value = value }
    end, instance.tags),
  }
end

local function launch(self, form)
  local type, subnet = form[CONFIG .. "Overrides.1.InstanceType"], form[CONFIG .. "Overrides.1.SubnetId"]
  local zone, wanted = self.subnets[subnet].zone, tonumber(form["TargetCapacitySpecification.TotalTargetCapacity"])
  local pool, ids = type .. "/" .. zone, {}
  for _ = 1, self.error_code and 0 or math.min(wanted, self.capacity[pool] or wanted) do
    local tags = {}
    for key, name in pairs(form) do
      local specification = key:match("^(TagSpecification%.%d+)%.Tag%.%d+%.Key$")
      if specification and form[specification .. ".ResourceType"] == "instance" then
        tags[name] = form[key:gsub("Key$", "Value")]
      end
    end
    local instance = self:add_instance({ type = type, zone = zone, state = "pending", tags = tags, hidden = self.lags })
    instance.spot = form["TargetCapacitySpecification.DefaultTargetCapacityType"] == "spot"
    instance.subnet, instance.image = subnet, form[CONFIG .. "Overrides.1.ImageId"]
    table.insert(ids, instance.id)
  end
  self.capacity[pool] = self.capacity[pool] and self.capacity[pool] - #ids
  local failure = { errorCode = self.error_code or "InsufficientInstanceCapacity", errorMessage = "EC2's own words" }
  return {
    fleetId = "fleet-1",
    errorSet = { #ids < wanted and failure or nil },
    fleetInstanceSet = { ids[1] and { instanceIds = ids, instanceType = type } },
  }
end

-- Each is { kind, run }. `run` may be nil for a call that is only ever a dry run.
local ACTIONS = { RunInstances = { "run" } }

ACTIONS.CreateFleet = {
  "grow",
  function(self, form, request)
    self:insist(form.Type == "instant" and #form.ClientToken <= 64, "not an instant fleet with a token")
    local earlier = self.answers[form.ClientToken] or { body = request.body, answer = launch(self, form) }
    self:insist(earlier.body == request.body, "IdempotentParameterMismatch")
    self.answers[form.ClientToken] = earlier
    return earlier.answer
  end,
}

ACTIONS.TerminateInstances = {
  "remove",
  function(self, form)
    for _, instance in ipairs(self.instances) do
      if instance.id == form["InstanceId.1"] and not instance.hidden then
        instance.state = instance.state == "terminated" and instance.state or "shutting-down"
        return { instancesSet = { { instanceId = instance.id, currentState = { name = instance.state } } } }
      end
    end
    self:reject("InvalidInstanceID.NotFound")
  end,
}

ACTIONS.DescribeInstances = {
  "instances",
  function(self, form)
    local name, value, reservations = form["Filter.1.Name"], form["Filter.1.Value.1"], {}
    for _, instance in ipairs(self.instances) do
      local actual = name == "instance-id" and instance.id or instance.tags[name:match("^tag:(.*)")]
      if not instance.hidden and (actual == value or self.ignores_filters) then
        table.insert(reservations, { instancesSet = { describe_instance(instance) } })
      end
    end
    return paged(self, form, "reservationSet", reservations)
  end,
}

ACTIONS.DescribeInstanceTypes = {
  "types",
  function(self, form)
    local types = tablex.imap(function(type)
      return {
        instanceType = type.name,
        vCpuInfo = { defaultVCpus = type.cpus },
        memoryInfo = { sizeInMiB = type.cpus * 4096 },
        processorInfo = { supportedArchitectures = { type.arch or "x86_64" } },
        supportedUsageClasses = { "on-demand", "spot" },
        supportedBootModes = { type.boot_mode or "uefi" },
        gpuInfo = type.gpu and { gpus = { { manufacturer = "NVIDIA", name = type.gpu, count = 1 } } },
        networkInfo = { maximumNetworkInterfaces = 4, ipv4AddressesPerInterface = 15 },
      }
    end, self.types)
    return paged(self, form, "instanceTypeSet", types)
  end,
}

ACTIONS.DescribeInstanceTypeOfferings = {
  "types",
  function(self, form)
    local rows = each_sale(self, function(type, zone)
      return { { instanceType = type.name, location = zone, locationType = form.LocationType } }
    end)
    return paged(self, form, "instanceTypeOfferingSet", rows)
  end,
}

-- The price in force is a quarter of that on demand, and comes after an older one.
ACTIONS.DescribeSpotPriceHistory = {
  "price",
  function(self, form)
    local rows = each_sale(self, function(type, zone)
      local row = { instanceType = type.name, availabilityZone = zone }
      return {
        tablex.union(row, { spotPrice = type.price, timestamp = "2025-01-01T00:00:00.000Z" }),
        tablex.union(row, { spotPrice = type.price / 4, timestamp = "2025-01-02T00:00:00.000Z" }),
      }
    end)
    return paged(self, form, "spotPriceHistorySet", rows)
  end,
}

ACTIONS.DescribeSubnets = {
  "facts",
  function(self, form)
    local subnets = {}
    for key, id in tablex.sort(form) do
      if key:find("^SubnetId") then
        local subnet = self.subnets[id] or self:reject("InvalidSubnetID.NotFound", id .. " does not exist")
        table.insert(subnets, { subnetId = id, availabilityZone = subnet.zone, availableIpAddressCount = subnet.free })
      end
    end
    return { subnetSet = subnets }
  end,
}

ACTIONS.DescribeLaunchTemplateVersions = {
  "facts",
  function(self, form)
    if form.LaunchTemplateName ~= "nodes" then
      self:reject("InvalidLaunchTemplateName.NotFoundException")
    end
    local number = tonumber(form["LaunchTemplateVersion.1"]) or #self.versions
    local data = tablex.copy(self.versions[number])
    data.imageId = data.imageId and form.ResolveAlias and data.imageId:gsub("^resolve:.*", self.parameter)
    return {
      launchTemplateVersionSet = { { launchTemplateId = "lt-1", versionNumber = number, launchTemplateData = data } },
    }
  end,
}

ACTIONS.DescribeImages = {
  "facts",
  function(_, form)
    local architecture, disks = form["ImageId.1"]:match("^ami%-([%w_]+)"), { { ebs = { volumeSize = 20 } } }
    return { imagesSet = { { architecture = architecture, bootMode = "uefi", blockDeviceMapping = disks } } }
  end,
}

function Ec2:route_query(request)
  local form = server.parse_form(request.body)
  -- Auto Scaling groups ask about their launch templates by id, and about one instance type at a time.
  if
    not ACTIONS[form.Action]
    or form.LaunchTemplateId
    or form.Action == "DescribeInstanceTypes" and not form.MaxResults
  then
    return Sqs.route_query(self, request)
  end
  self:authenticate(request, "ec2")
  local kind, run = unpack(ACTIONS[form.Action])
  return self:call(form.Action, form.DryRun and "dry_" .. kind or kind, nil, function()
    if form.DryRun == "true" then
      self:reject("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412)
    end
    return { 200, self.xml({ [form.Action .. "Response"] = run(self, form, request) }, "item") }
  end)
end

function Ec2:route(request)
  if request.headers["x-amz-target"] ~= "AWSPriceListService.GetProducts" then
    return Sqs.route(self, request)
  end
  self:authenticate(request, "pricing")
  return self:call("GetProducts", "price", nil, function()
    local body = json.decode(request.body)
    local types = tablex.filter(self.types, function(type)
      return not type.name:find("metal") == not request.body:find("bare metal")
    end)
    local page, offset = self:page(types, body.NextToken, body.MaxResults)
    local products = tablex.imap(function(type)
      local rate = { unit = "Hrs", pricePerUnit = { USD = ("%.10f"):format(type.price) } }
      local terms = { OnDemand = { A = { priceDimensions = { B = rate } } }, Reserved = ("x"):rep(10000) }
      return json.encode({ product = { attributes = { instanceType = type.name } }, terms = terms })
    end, page)
    products = products[1] and products or json.empty_array
    return { 200, { PriceList = products, NextToken = offset and tostring(offset) } }
  end)
end

return Ec2
