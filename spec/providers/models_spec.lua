-- The check that every fake's exchanges pass through (support/model.lua) finds each kind of fault.
local Alicloud = require("spec.providers.support.alicloud")
local Azure = require("spec.providers.support.azure")
local Ec2 = require("spec.providers.support.ec2")
local Gce = require("spec.providers.support.gce")
local json = require("spec.support.json")
local model = require("spec.providers.support.model")
local scope = require("spec.support.scope")
local server = require("spec.providers.support.server")

local function request(line, body, headers)
  local method, path, query = line:match("^(%u+) ([^?]*)%??(.*)")
  return { method = method, path = path, query = server.parse_form(query), body = body or "", headers = headers or {} }
end

local function aws(service, body, target)
  return request("POST /", body, { authorization = "/" .. service .. "/aws4_request", ["x-amz-target"] = target })
end

local SCALING = "Version=2011-01-01&Action="
local MANAGER = "/compute/v1/projects/p/zones/z/instanceGroupManagers/web"
local SET = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/web"
local VMS = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines"
local POOL = "/subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/c/agentPools/p"

local function refusal(status, body, headers)
  return { is_whole = true, status, body, headers }
end

local function query_error(status, code)
  return refusal(status, Ec2.failure("autoscaling", status, code, "No.")[2])
end

local GROW = aws("autoscaling", SCALING .. "SetDesiredCapacity&AutoScalingGroupName=web&DesiredCapacity=1")
local IMAGES = aws("ec2", "Version=2016-11-15&Action=DescribeImages")
local QUEUE = aws("sqs", '{"QueueName": "a"}', "AmazonSQS.GetQueueUrl")
local NODE_GROUP = request("GET /clusters/a/node-groups/b", "", { authorization = "/eks/aws4_request" })

-- Each is { request, the body of a 200 or a refusal, problems... }.
local CASES = {
  alicloud = {
    {
      request("POST /?Version=2014-08-28&Action=RemoveInstances&InstanceId.1=i-1"),
      refusal(400, { RequestId = "1", ErrorCode = "Busy", Message = "No." }),
      "RemoveInstances error.Code: is required",
      "RemoveInstances error.ErrorCode: unknown field",
    },
    {
      request("POST /?Version=2016-04-28&Action=DescribePrice"),
      false,
      "DescribePrice in version 2016-04-28: unknown operation",
    },
    {
      request("POST /?Version=2014-05-26&Action=DescribePrice&Amount=many&DataDisk.1.Size=20&SystemDisk.Kind=ssd"),
      { PriceInfo = { Price = { TradePrice = "0.2", DetailInfos = { DetailInfo = { { Part = "disk" } } } } } },
      "DescribePrice reply.PriceInfo.Price.DetailInfos.DetailInfo[].Part: unknown field",
      "DescribePrice reply.PriceInfo.Price.TradePrice: expected number, got string",
      "DescribePrice request.Amount: expected number, got string",
      "DescribePrice request.SystemDisk.Kind: unknown field",
    },
    {
      request("POST /?Version=2014-05-26&Action=DescribeInstanceTypes&InstanceTypes=ecs.g6.xlarge"),
      { InstanceTypes = { { CpuCoreCount = 4 } } },
      "DescribeInstanceTypes reply.InstanceTypes: expected object, got array",
      "DescribeInstanceTypes request.InstanceTypes: expected array, got string",
    },
    {
      request("POST /?Version=2016-04-28&Action=DescribeVSwitchAttributes&VSwitchId=vsw-1"),
      { Zone = "cn-hangzhou-g" },
      "DescribeVSwitchAttributes reply.Zone: unknown field",
    },
    {
      request("POST /?Version=2015-04-01&Action=AssumeRoleWithOIDC", "RoleArn=a&Token=b"),
      { Credentials = { SecretAccessKey = "c" } },
      "AssumeRoleWithOIDC reply.Credentials.SecretAccessKey: unknown field",
      "AssumeRoleWithOIDC request.Token: unknown field",
    },
  },
  aws = {
    { GROW, query_error(400, "ScalingActivityInProgress") },
    {
      GROW,
      query_error(400, "ResourceContention"),
      "SetDesiredCapacity error: ResourceContention has status 500, not 400",
    },
    { GROW, query_error(429, "Throttling"), "SetDesiredCapacity error: Throttling has status 400, not 429" },
    { GROW, query_error(400, "InvalidNextToken"), 'SetDesiredCapacity error: unknown code "InvalidNextToken"' },
    {
      IMAGES,
      query_error(400, "RequestLimitExceeded"),
      "DescribeImages error.ErrorResponse: unknown field",
      "DescribeImages error.Response: is required",
      "DescribeImages error: RequestLimitExceeded has status 503, not 400",
    },
    { QUEUE, query_error(403, "AccessDenied"), "GetQueueUrl error: has no code where the json protocol puts it" },
    {
      QUEUE,
      refusal(400, { __type = "com.amazonaws.sqs#QueueDoesNotExist", reason = "No." }),
      "GetQueueUrl error.reason: unknown field",
    },
    { NODE_GROUP, refusal(404, {}), "DescribeNodegroup error: has no code where the rest-json protocol puts it" },
    {
      NODE_GROUP,
      refusal(400, {}, { ["x-amzn-ErrorType"] = "ResourceNotFoundException:http://internal" }),
      "DescribeNodegroup error: ResourceNotFoundException has status 404, not 400",
    },
    { aws("autoscaling", SCALING .. "Grow"), false, "autoscaling Grow: unknown operation" },
    {
      aws("autoscaling", SCALING .. "SetDesiredCapacity&DesiredCapacity=many&Group=web"),
      false,
      "SetDesiredCapacity request.AutoScalingGroupName: is required",
      "SetDesiredCapacity request.DesiredCapacity: expected integer, got string",
      "SetDesiredCapacity request.Group: unknown field",
    },
    {
      aws("autoscaling", SCALING .. "DescribeScalingActivities&ActivityIds.1=a"),
      "<DescribeScalingActivitiesResponse><DescribeScalingActivitiesResult><Activities><member>"
        .. "<ActivityId>a</ActivityId><AutoScalingGroupName>web</AutoScalingGroupName><StartTime>0</StartTime>"
        .. "<StatusCode>Done</StatusCode></member></Activities></DescribeScalingActivitiesResult>"
        .. "</DescribeScalingActivitiesResponse>",
      "DescribeScalingActivities reply.Activities[].Cause: is required",
      'DescribeScalingActivities reply.Activities[].StatusCode: unknown enum value "Done"',
      "DescribeScalingActivities request.ActivityIds: expected array, got string",
    },
    {
      aws("ec2", "Version=2016-11-15&Action=DescribeImages&ImageId.1=a&ImageIds.1=a"),
      "<DescribeImagesResponse><imagesSet><item><Architecture>arm64</Architecture></item></imagesSet>"
        .. "</DescribeImagesResponse>",
      "DescribeImages reply.imagesSet[].Architecture: unknown field",
      "DescribeImages request.ImageIds: unknown field",
    },
    {
      request("POST /token", '{"clientId": "a", "clientSecret": "b", "grant_type": "refresh_token"}'),
      { access_token = "c" },
      "CreateToken reply.access_token: unknown field",
      "CreateToken request.grantType: is required",
      "CreateToken request.grant_type: unknown field",
    },
    {
      aws("pricing", '{"ServiceCode": "AmazonEC2", "MaxResults": 101}', "AWSPriceListService.GetProducts"),
      { PriceList = { { product = {} } } },
      "GetProducts reply.PriceList[]: expected string, got object",
      "GetProducts request.MaxResults: 101 is out of range",
    },
  },
  gce = {
    {
      request("GET " .. MANAGER),
      refusal(403, { error = { code = 429, errors = { { cause = "quota" } } } }),
      "compute.instanceGroupManagers.get error.error.errors[].cause: unknown field",
      "compute.instanceGroupManagers.get error.error.errors[].reason: is required",
      "compute.instanceGroupManagers.get error.error.message: is required",
      "compute.instanceGroupManagers.get error: has code 429, but status 403",
    },
    {
      request("POST /v1/token", "grant_type=a&token=b", { ["content-type"] = "application/x-www-form-urlencoded" }),
      refusal(400, { message = "No." }),
      "sts.token error.error: is required",
      "sts.token error.message: unknown field",
      "sts.token request.token: unknown field",
    },
    { request("PUT " .. MANAGER .. "/grow"), false, "PUT " .. MANAGER .. "/grow: unknown operation" },
    {
      request("POST " .. MANAGER .. "/deleteInstances?force=true", '{"instances": "a", "names": []}'),
      { status = "OVER" },
      "compute.instanceGroupManagers.deleteInstances query.force: unknown parameter",
      'compute.instanceGroupManagers.deleteInstances reply.status: unknown enum value "OVER"',
      "compute.instanceGroupManagers.deleteInstances request.instances: expected array, got string",
      "compute.instanceGroupManagers.deleteInstances request.names: unknown field",
    },
  },
  azure = {
    {
      request("POST " .. SET .. "/delete?api-version=2022-03-01", "{}"),
      refusal(409, { code = "Conflict" }),
      "VirtualMachineScaleSets.DeleteInstances error.code: unknown field",
      "virtualMachineScaleSets.deleteInstances error.code: unknown field",
      "virtualMachineScaleSets.deleteInstances request.instanceIds: is required",
    },
    {
      request("GET " .. POOL .. "?api-version=2025-07-01"),
      refusal(404, { error = { code = 404 } }),
      "agentPools.get error.error.code: expected string, got integer",
    },
    {
      request("GET " .. SET .. "?api-version=2022-03-09"),
      false,
      "GET " .. SET .. " in version 2022-03-09: unknown operation",
    },
    {
      request("PATCH " .. SET .. "?api-version=2022-03-01&force=true", '{"sku": {"capacity": "3", "size": 3}}'),
      { properties = { orchestrationMode = "Loose" } },
      "VirtualMachineScaleSets.Update query.force: unknown parameter",
      'VirtualMachineScaleSets.Update reply.properties.orchestrationMode: unknown enum value "Loose"',
      "VirtualMachineScaleSets.Update request.sku.capacity: expected integer, got string",
      "VirtualMachineScaleSets.Update request.sku.size: unknown field",
      "virtualMachineScaleSets.update query.force: unknown parameter",
      "virtualMachineScaleSets.update reply.location: is required",
      "virtualMachineScaleSets.update request.sku.capacity: expected number, got string",
      "virtualMachineScaleSets.update request.sku.size: unknown field",
    },
    {
      request("GET " .. VMS .. "?api-version=2023-03-01&$expand=instanceView&$top=1"),
      { value = { { id = 1, properties = { instanceView = { statuses = { { level = "Loud" } } }, size = "a" } } } },
      "virtualMachines.list query.$top: unknown parameter",
      "virtualMachines.list reply.value[].id: expected string, got integer",
      "virtualMachines.list reply.value[].location: is required",
      'virtualMachines.list reply.value[].properties.instanceView.statuses[].level: unknown enum value "Loud"',
      "virtualMachines.list reply.value[].properties.size: unknown field",
    },
    {
      request("PUT " .. POOL .. "?api-version=2025-07-01", '{"count": 1, "properties": {"count": "1"}}'),
      { name = "p", properties = { nodeLabels = { team = true } } },
      "agentPools.createOrUpdate reply.properties.nodeLabels[]: expected string, got boolean",
      "agentPools.createOrUpdate request.count: unknown field",
      "agentPools.createOrUpdate request.properties.count: expected number, got string",
    },
    {
      request("GET " .. POOL .. "?api-version=2099-01-01"),
      false,
      "GET " .. POOL .. " in version 2099-01-01: unknown operation",
    },
  },
}

local function it_with_model(provider, name, test)
  local declare = model.installed(provider) and it or pending
  declare(name, test)
end

describe("the API model", function()
  for provider, cases in pairs(CASES) do
    it_with_model(provider, "of " .. provider .. " names each fault in a request and a reply", function()
      for _, case in ipairs(cases) do
        local reply = case[2] and (case[2].is_whole and case[2] or { 200, case[2] })
        assert.same({ unpack(case, 3) }, model.problems(provider, case[1], reply))
      end
    end)
  end

  it_with_model("gce", "fails the test whose fake gave a wrong reply, unless that fault was meant", function()
    local function ask(garbles)
      local cloud = Gce()
      cloud.garbles = garbles
      cloud:add_group({ name = "web", fields = { size = 1 } })
      local get = request("GET /compute/v1/projects/shop/zones/us-central1-a/instanceGroupManagers/web")
      get.headers.authorization, get.answer = "Bearer " .. cloud:issue().token, function() end
      cloud:handle(get)
    end
    assert.error_matches(function()
      scope.within(ask, "reply%.other")
    end, "reply.size: unknown field")
    scope.within(ask, "reply%.size")
  end)

  -- Each is { cloud, request, the operation's name in a problem }.
  for _, case in ipairs({
    { Alicloud, request("POST /?Version=2014-05-26&Action=DescribePrice"), "DescribePrice" },
    { Alicloud, request("POST /?Version=2015-04-01&Action=AssumeRoleWithOIDC"), "AssumeRoleWithOIDC" },
    { Azure, request("GET " .. SET .. "?api-version=2022-03-01"), "VirtualMachineScaleSets.Get" },
    { Ec2, aws("ec2", "Version=2016-11-15&Action=CreateFleet"), "CreateFleet" },
    { Ec2, aws("pricing", "{}", "AWSPriceListService.GetProducts"), "GetProducts" },
    { Ec2, QUEUE, "GetQueueUrl" },
    { Ec2, request("POST /", "Version=2011-06-15&Action=AssumeRoleWithWebIdentity"), "AssumeRoleWithWebIdentity" },
    { Gce, request("GET /v1/services/a/skus"), "cloudbilling.services.skus.list" },
    { Gce, request("POST /v1/token", "{}"), "sts.token" },
  }) do
    local Cloud, sent, operation = unpack(case)
    it_with_model(Cloud.provider, "fails the test whose fake gave a wrong error for " .. operation, function()
      local function ask(delayed)
        local cloud, reply = Cloud(), { 400, json.encode({ excuse = "No." }) }
        function cloud.route()
          return { kind = "any" }
        end
        cloud:mishandle("any", function()
          return delayed and "held" or reply
        end)
        sent.answer = function() end
        cloud:handle(sent)
        if delayed then
          sent.answer(reply)
        end
      end
      for _, delayed in ipairs({ false, true }) do
        assert.error_matches(function()
          scope.within(ask, delayed)
        end, operation .. " error", 1, true)
      end
    end)
  end
end)
