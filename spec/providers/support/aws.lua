-- A strict stand-in for Auto Scaling, EC2, EKS, STS, the Pod Identity agent and the instance metadata service.
local Fake = require("spec.providers.support.fake")
local class = require("pl.class")
local files = require("spec.support.files")
local server = require("spec.providers.support.server")
local sigv4 = require("spec.providers.support.sigv4")
local tablex = require("pl.tablex")
local tags_of = require("spec.providers.support.tags")
local url = require("socket.url")

local Aws = class(Fake)

Aws.provider = "aws"
Aws.discovery = "asg:tag=k8s.io/cluster-autoscaler/enabled,cluster=test"
Aws.zone, Aws.instance_type = "us-east-1a", "m5.xlarge"
Aws.identity = "arn:aws:iam::123456789012:role/autoscaler"
Aws.permission = "autoscaling:SetDesiredCapacity"
Aws.out_of_capacity = "We currently do not have sufficient m5.xlarge capacity in the Availability Zone you requested"

local LONG_AGO = "2020-01-01T00:00:00Z"
local VERSIONS = { autoscaling = "2011-01-01", ec2 = "2016-11-15", sts = "2011-06-15" }
local STATES = { creating = "Pending", running = "InService", deleting = "Terminating" }
local TYPES = {
  ["m5.xlarge"] = { 4, 16384, "x86_64" },
  ["m5.4xlarge"] = { 16, 65536, "x86_64", interfaces = 8, addresses = 30 },
  ["m6g.large"] = { 2, 8192, "arm64" },
  ["g4dn.12xlarge"] = { 48, 196608, "x86_64", 4 },
  ["g6f.large"] = { 2, 8192, "x86_64", 0, logical_gpus = 1 },
}

function Aws:_init()
  Fake._init(self)
  self.region, self.managed, self.activities_made = "us-east-1", {}, 0
  self.web_token = self:secret("web")
  self.env = {
    AWS_REGION = self.region,
    AWS_ENDPOINT_URL = self.url,
    AWS_ENDPOINT_URL_SQS = self.url,
    AWS_EC2_METADATA_SERVICE_ENDPOINT = self.url,
    AWS_ROLE_ARN = self.identity,
    AWS_WEB_IDENTITY_TOKEN_FILE = files.temp_file("token", self.web_token .. "\n"),
  }
end

-- Changes the file that the credentials come from, and stops honouring the old ones.
function Aws:rotate()
  self.web_token = self:secret("web")
  files.write(self.env.AWS_WEB_IDENTITY_TOKEN_FILE, self.web_token)
end

function Aws:add_key(id)
  self.issued[id] = { id = id, secret = self:secret("secret") }
  return self.issued[id]
end

local function instance_id(machine)
  return ("i-%017x"):format(machine.number)
end

function Aws:provider_id(_, machine)
  return ("aws:///%s/%s"):format(machine.zone or self.zone, instance_id(machine))
end

function Aws:add_activity(group, status, message)
  self.activities_made = self.activities_made + 1
  group.activities = group.activities or {}
  table.insert(group.activities, 1, {
    ActivityId = self.activities_made,
    AutoScalingGroupName = group.name,
    Cause = "The desired capacity changed.",
    Description = "Launching a new EC2 instance." .. (message and "  Status Reason: " .. message or ""),
    StartTime = os.date("!%Y-%m-%dT%H:%M:%S", self:wall()) .. (".%03dZ"):format(self.activities_made),
    StatusCode = status,
    StatusMessage = message,
  })
end

function Aws:give_up(group)
  if #group.machines < group.target then
    self:add_activity(group, "Failed", self.out_of_capacity .. " (us-east-1a). Launching EC2 instance failed.")
  end
end

local function xml(value, item)
  if type(value) ~= "table" then
    return (tostring(value):gsub("[&<>]", { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" }))
  end
  local parts = {}
  for key, inner in tablex.sort(value) do
    local name = type(key) == "number" and item or key
    table.insert(parts, ("<%s>%s</%s>\n"):format(name, xml(inner, item), name))
  end
  return table.concat(parts)
end

-- An error in the form of the service's protocol.
local function failure(service, status, code, message)
  local fault = { Code = code, Message = message }
  if service == "eks" or service == "sso" then
    return { status, { message = message }, { ["x-amzn-ErrorType"] = code } }
  elseif service == "sqs" or service == "pricing" then
    return { status, { __type = code, [service == "sqs" and "message" or "Message"] = message } }
  elseif service == "ec2" then
    return { status, xml({ Response = { Errors = { Error = fault }, RequestID = 1 } }) }
  end
  return { status, xml({ ErrorResponse = { Error = fault, RequestId = 1 } }) }
end

Aws.xml, Aws.failure = xml, failure

-- The status and code with which each protocol refuses a call of any kind.
local REFUSALS = {
  query = {
    throttled = { 400, "Throttling" },
    denied = { 403, "AccessDenied" },
    unknown_key = { 403, "InvalidClientTokenId" },
    forged = { 403, "SignatureDoesNotMatch" },
    busy = { 400, "ScalingActivityInProgress" },
  },
  ec2 = {
    throttled = { 503, "RequestLimitExceeded" },
    denied = { 403, "UnauthorizedOperation" },
    unknown_key = { 401, "AuthFailure" },
    forged = { 401, "AuthFailure" },
  },
  json = {
    throttled = { 400, "ThrottlingException" },
    denied = { 400, "AccessDeniedException" },
    unknown_key = { 400, "UnrecognizedClientException" },
    forged = { 400, "InvalidSignatureException" },
  },
  rest = {
    denied = { 403, "AccessDeniedException" },
    unknown_key = { 403, "UnrecognizedClientException" },
    forged = { 403, "InvalidSignatureException" },
  },
}
local PROTOCOLS = { autoscaling = "query", sts = "query", ec2 = "ec2", sqs = "json", pricing = "json", eks = "rest" }

local function refusal(service, how, message)
  local status, code = unpack(REFUSALS[PROTOCOLS[service]][how])
  return failure(service, status, code, message)
end

function Aws:refusal(how, call)
  local words = {
    throttled = "Rate exceeded",
    busy = "Scaling activity 1 is in progress",
    denied = ("User: %s is not authorized to do this"):format(self.identity),
  }
  return refusal((call.request.headers.authorization or ""):match("/(%w+)/aws4_request") or "sts", how, words[how])
end

function Aws:accepts_date(date)
  return date <= os.date("!%Y%m%dT%H%M%SZ", self:wall()) and date > os.date("!%Y%m%dT%H%M%SZ", self:wall() - 300)
end

function Aws:authenticate(request, service)
  local id, scope, names, signature = (request.headers.authorization or ""):match(
    "^AWS4%-HMAC%-SHA256 Credential=([^/]+)/(%S+), SignedHeaders=(%S+), Signature=(%x+)$"
  )
  local date, token = request.headers["x-amz-date"], request.headers["x-amz-security-token"]
  self:insist(id and date, "the request is not signed")
  self:insist(self:accepts_date(date), "bad date")
  self:insist(scope == ("%s/%s/%s/aws4_request"):format(date:sub(1, 8), self.region, service), "bad scope " .. scope)
  self:insist(names:find("host;x%-amz%-date") and (not token or names:find("security%-token")), "unsigned headers")
  local issued = self:credentials(id)
  if not issued or issued.token ~= token then
    self:refuse(refusal(service, "unknown_key", "The security token is invalid: " .. tostring(token)))
  end
  local expected, canonical = sigv4(request, issued.secret, scope, names)
  if signature ~= expected then
    local words = "The signature does not match.\n\nThe Canonical String for this request should have been\n"
    self:refuse(refusal(service, "forged", words .. canonical))
  end
  self.last_key = id
end

function Aws:invalid(message)
  self:refuse(failure("autoscaling", 400, "ValidationError", message))
end

function Aws:describe_group(group)
  local description = {
    AutoScalingGroupName = group.name,
    MinSize = group.min,
    MaxSize = group.max,
    DesiredCapacity = group.broken and "many" or group.target,
    DefaultCooldown = 300,
    HealthCheckType = "EC2",
    CreatedTime = LONG_AGO,
    AvailabilityZones = { self.zone, "us-east-1b" },
    Instances = tablex.imap(function(machine)
      return {
        InstanceId = instance_id(machine),
        AvailabilityZone = machine.zone or self.zone,
        LifecycleState = STATES[machine.state] or machine.state,
        HealthStatus = "Healthy",
        ProtectedFromScaleIn = false,
      }
    end, group.machines),
    Tags = tablex.pairmap(function(key, value)
      return { Key = key, Value = value }
    end, tags_of(group)),
  }
  local template = { LaunchTemplate = { LaunchTemplateId = "lt-" .. group.name, Version = "$Latest" } }
  return tablex.update(tablex.update(description, group.launch or template), group.fields or {})
end

local function matches(group, form)
  local tags = tags_of(group)
  for number = 1, math.huge do
    local prefix = "Filters.member." .. number
    local name, value = form[prefix .. ".Name"], form[prefix .. ".Values.member.1"]
    if not name then
      return true
    elseif not (name == "tag-key" and tags[value] or tags[name:match("^tag:(.*)") or ""] == value) then
      return false
    end
  end
end

-- Each is { service, kind, required parameters, optional ones, run }.
local ACTIONS = {}

ACTIONS.DescribeAutoScalingGroups = {
  "autoscaling",
  "list",
  "",
  "AutoScalingGroupNames.member.N Filters.member.N.Name Filters.member.N.Values.member.N MaxRecords NextToken",
  function(self, form)
    local names, most = {}, tonumber(form.MaxRecords or 50)
    for key, value in pairs(form) do
      names[value] = key:find("^AutoScalingGroupNames") or names[value]
    end
    self:insist(most <= 100 and tablex.size(names) <= most, "too many groups for one call")
    local wanted = self:sorted_groups(function(group)
      return (not next(names) or names[group.name]) and matches(group, form)
    end)
    local groups, offset = self:page(wanted, form.NextToken and form.NextToken:match("^a%+b/(%d+)=$"), most)
    for index, group in ipairs(groups) do
      groups[index] = self:describe_group(group)
    end
    return { AutoScalingGroups = groups, NextToken = offset and ("a+b/%d="):format(offset) }
  end,
}

ACTIONS.DescribeScalingActivities = {
  "autoscaling",
  "machines",
  "AutoScalingGroupName",
  "MaxRecords",
  function(self, form)
    return { Activities = tablex.sub(self.groups[form.AutoScalingGroupName].activities or {}, 1, form.MaxRecords + 0) }
  end,
}

ACTIONS.SetDesiredCapacity = {
  "autoscaling",
  "grow",
  "AutoScalingGroupName DesiredCapacity",
  "HonorCooldown",
  function(self, form)
    local group, size = self.groups[form.AutoScalingGroupName], tonumber(form.DesiredCapacity)
    if size > group.max or size < group.min then
      self:invalid(("New SetDesiredCapacity value %d is outside the bounds of the AutoScalingGroup."):format(size))
    end
    group.target = size
  end,
}

-- Terminating an instance twice lowers the target twice here, which is the worst that AWS might do.
ACTIONS.TerminateInstanceInAutoScalingGroup = {
  "autoscaling",
  "remove",
  "InstanceId ShouldDecrementDesiredCapacity",
  "",
  function(self, form)
    for _, group in pairs(self.groups) do
      for _, machine in ipairs(group.machines) do
        if instance_id(machine) == form.InstanceId then
          if form.ShouldDecrementDesiredCapacity == "true" and group.target <= group.min then
            self:invalid("Terminating instance without replacement will violate group's min size constraint.")
          end
          machine.state = "deleting"
          group.target = group.target - (form.ShouldDecrementDesiredCapacity == "true" and 1 or 0)
          local activity = { ActivityId = form.InstanceId, AutoScalingGroupName = group.name, Cause = "A request." }
          return { Activity = tablex.union(activity, { StartTime = LONG_AGO, StatusCode = "InProgress" }) }
        end
      end
    end
    self:invalid("Instance Id not found - No managed instance found for instance ID: " .. form.InstanceId)
  end,
}

ACTIONS.DescribeLaunchConfigurations = {
  "autoscaling",
  "facts",
  "LaunchConfigurationNames.member.1",
  "LaunchConfigurationNames.member.N",
  function(self, form)
    local group = self.groups[form["LaunchConfigurationNames.member.1"]]
    local configuration = group
      and {
        LaunchConfigurationName = group.name,
        ImageId = "ami-x86_64",
        InstanceType = group.type or self.instance_type,
        SpotPrice = group.spot and "0.1",
        CreatedTime = LONG_AGO,
      }
    return { LaunchConfigurations = { configuration } }
  end,
}

ACTIONS.DescribeLaunchTemplateVersions = {
  "ec2",
  "facts",
  "LaunchTemplateId",
  "LaunchTemplateVersion.N ResolveAlias",
  function(self, form)
    local group = self.groups[form.LaunchTemplateId:sub(4)]
    local data = tablex.copy(group.launch_data or { instanceType = group.type or self.instance_type })
    data.imageId = form.ResolveAlias == "true" and data.imageId:gsub("^resolve:ssm:/", "ami-") or data.imageId
    data.instanceMarketOptions = group.spot and { marketType = "spot" }
    return { launchTemplateVersionSet = { { launchTemplateData = data } } }
  end,
}

ACTIONS.DescribeInstanceTypes = {
  "ec2",
  "facts",
  "",
  "InstanceType.N",
  function(self, form)
    local name = form["InstanceType.1"]
    local facts = TYPES[name] or self:refuse(failure("ec2", 400, "InvalidInstanceType", "No such type: " .. name))
    local description = {
      vCpuInfo = { defaultVCpus = facts[1] },
      memoryInfo = { sizeInMiB = facts[2] },
      processorInfo = { supportedArchitectures = { facts[3] } },
      gpuInfo = facts[4]
        and { gpus = { { manufacturer = "NVIDIA", count = facts[4], logicalGpuCount = facts.logical_gpus } } },
      networkInfo = {
        maximumNetworkInterfaces = facts.interfaces or 4,
        ipv4AddressesPerInterface = facts.addresses or 15,
      },
    }
    return { instanceTypeSet = { description } }
  end,
}

ACTIONS.DescribeImages = {
  "ec2",
  "facts",
  "",
  "ImageId.N",
  function(_, form)
    return { imagesSet = { { architecture = form["ImageId.1"]:match("^ami%-(.*)") } } }
  end,
}

ACTIONS.AssumeRoleWithWebIdentity = {
  "sts",
  "sign_in",
  "RoleArn RoleSessionName WebIdentityToken",
  "",
  function(self, form)
    if form.RoleArn ~= self.identity or form.WebIdentityToken ~= self.web_token then
      self:refuse(failure("sts", 400, "InvalidIdentityToken", "Could not verify " .. form.WebIdentityToken))
    end
    local keys = self:issue()
    return {
      Credentials = {
        AccessKeyId = keys.id,
        SecretAccessKey = keys.secret,
        SessionToken = keys.token,
        Expiration = keys.expiration,
      },
    }
  end,
}

function Aws:route_query(request)
  self:insist(request.headers["content-type"]:find("^application/x%-www%-form%-urlencoded"), "not a form")
  local form = server.parse_form(request.body)
  local name = form.Action
  local service, kind, required, optional, run = unpack(self:insist(ACTIONS[name], "unknown action"))
  self:insist(form.Version == VERSIONS[service], "wrong version")
  self:insist_on_fields(form, "Action Version " .. required, optional)
  if service ~= "sts" then
    self:authenticate(request, service)
  end
  if kind == "grow" and tonumber(form.DesiredCapacity) < self:target(form.AutoScalingGroupName) then
    kind = "shrink"
  end
  return self:call(name, kind, form.AutoScalingGroupName, function()
    local result = run(self, form)
    local content = service == "ec2" and result or { [name .. "Result"] = result, ResponseMetadata = { RequestId = 1 } }
    return { 200, xml({ [name .. "Response"] = content }, service == "ec2" and "item" or "member") }
  end)
end

function Aws:keys_document()
  local keys = self:issue()
  return { AccessKeyId = keys.id, SecretAccessKey = keys.secret, Token = keys.token, Expiration = keys.expiration }
end

function Aws:serve_metadata(request)
  if request.path == "/pod-identity" then
    return request.headers.authorization == self.web_token and { 200, self:keys_document() } or { 400, "bad token" }
  elseif request.path == "/latest/api/token" then
    self:insist(request.method == "PUT" and request.headers["x-aws-ec2-metadata-token-ttl-seconds"], "bad token call")
    if self.drops_token then
      return "held" -- with a hop limit of 1, the answer never reaches a pod
    end
    self.metadata_token = not self.old_metadata and self:secret("metadata") or nil
    return { self.metadata_token and 200 or 404, self.metadata_token }
  end
  if self.drops_token and not self.old_metadata then
    return { 401, "" }
  end
  self:insist(request.headers["x-aws-ec2-metadata-token"] == self.metadata_token, "no metadata token")
  local roles = "/latest/meta-data/iam/security-credentials/"
  return request.path == roles and { 200, "node+role" }
    or request.path == roles .. "node+role" and { 200, self:keys_document() }
    or request.path == "/latest/dynamic/instance-identity/document" and { 200, { region = self.region } }
    or { 404, "" }
end

function Aws:route(request)
  local cluster, name = request.path:match("^/clusters/([^/]+)/node%-groups/([^/]+)$")
  if request.path == "/" and request.method == "POST" then
    return self:route_query(request)
  elseif not cluster then
    return self:call("metadata", "sign_in", nil, function()
      return self:serve_metadata(request)
    end)
  end
  self:authenticate(request, "eks")
  return self:call("DescribeNodegroup", "facts", nil, function()
    local found = self.managed[url.unescape(cluster) .. "/" .. url.unescape(name)]
    return found and { 200, { nodegroup = found } }
      or failure("eks", 404, "ResourceNotFoundException", "No node group found")
  end)
end

return Aws
