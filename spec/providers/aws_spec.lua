local Aws = require("spec.providers.support.aws")
local conformance = require("spec.providers.support.conformance")
local driver = require("spec.providers.support.driver")
local expect = require("spec.providers.support.expect")
local files = require("spec.support.files")
local tablex = require("pl.tablex")

local WEB = { nodes = { "0:10:web" } }

describe("aws conforms:", function()
  conformance(Aws)
end)

describe("aws", function()
  local cloud
  local function start(group, env)
    cloud = Aws()
    cloud:add_group(tablex.union({ name = "web" }, group or {}))
    return driver.ready(cloud, WEB, env)
  end

  describe("credentials", function()
    local function scan_with(env)
      cloud:add_group({ name = "web" })
      local provider = driver.start(cloud, WEB, tablex.union({ AWS_WEB_IDENTITY_TOKEN_FILE = false }, env))
      return provider:scan(), provider
    end

    it("come from the environment first", function()
      cloud = Aws()
      local key = cloud:add_key("AKIAFIRST")
      local web_token = cloud.env.AWS_WEB_IDENTITY_TOKEN_FILE
      expect.ok(scan_with({
        AWS_ACCESS_KEY_ID = key.id,
        AWS_SECRET_ACCESS_KEY = key.secret,
        AWS_WEB_IDENTITY_TOKEN_FILE = web_token,
      }))
      assert.same({ "AKIAFIRST", 0 }, { cloud.last_key, cloud:count("sign_in") })
    end)

    it("with a wrong secret are explained, without the request that AWS echoes", function()
      cloud = Aws()
      local keys = cloud:issue()
      local result = scan_with({
        AWS_ACCESS_KEY_ID = keys.id,
        AWS_SECRET_ACCESS_KEY = cloud:secret("wrong"),
        AWS_SESSION_TOKEN = keys.token,
      })
      expect.failed(
        result,
        "DescribeAutoScalingGroups as the access key",
        "SignatureDoesNotMatch",
        "check that the key"
      )
      assert.is_nil(result.message:find("Canonical"))
    end)

    it("come from a profile in the shared file, which is read again when it changes", function()
      cloud = Aws()
      local text =
        "[default]\naws_access_key_id = NO\n\n; ours\n[ci]\naws_access_key_id = %s\naws_secret_access_key=%s\n"
      local path = files.temp_file("credentials", text:format("OLD", cloud:add_key("OLD").secret))
      local result, provider = scan_with({ AWS_SHARED_CREDENTIALS_FILE = path, AWS_PROFILE = "ci" })
      expect.ok(result)
      assert.equal("OLD", cloud.last_key)
      files.write(path, text:format("NEW", cloud:add_key("NEW").secret))
      expect.ok(provider:scan_later())
      assert.equal("NEW", cloud.last_key)
    end)

    it("come from the Pod Identity agent", function()
      cloud = Aws()
      expect.ok(scan_with({
        AWS_CONTAINER_CREDENTIALS_FULL_URI = cloud.url .. "/pod-identity",
        AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE = cloud.env.AWS_WEB_IDENTITY_TOKEN_FILE,
      }))
      assert.equal("/pod-identity", cloud.calls[1].request.path)
    end)

    for version, old in pairs({ IMDSv2 = false, IMDSv1 = true }) do
      it("and the region come from " .. version, function()
        cloud = Aws()
        cloud.old_metadata, cloud.region = old, "eu-west-3"
        local result, provider = scan_with({ AWS_REGION = false })
        expect.ok(result)
        assert.equal("eu-west-3", provider:group("web").spec.template.metadata.labels["topology.kubernetes.io/region"])
      end)
    end

    it("come from IMDSv1 when the token's answer never arrives, unless that is forbidden", function()
      cloud = Aws()
      cloud.drops_token = true
      expect.failed(scan_with({}), "hop limit")
      cloud.old_metadata = true
      expect.ok(scan_with({}))
      cloud.drops_token = false
      expect.failed(scan_with({ AWS_EC2_METADATA_V1_DISABLED = "true" }), "HTTP 404")
    end)

    it("never fall back on the node's role when the pod's is broken", function()
      cloud = Aws()
      local result = scan_with({ AWS_WEB_IDENTITY_TOKEN_FILE = files.temp_file("token", cloud:secret("stale")) })
      expect.failed(result, "AssumeRoleWithWebIdentity", "InvalidIdentityToken", cloud.identity, "check AWS_ROLE_ARN")
      assert.equal(1, cloud:count())
    end)

    for words, env in pairs({
      ["give the pod a role"] = { AWS_EC2_METADATA_DISABLED = "true" },
      ["set AWS_REGION"] = { AWS_EC2_METADATA_DISABLED = "true", AWS_REGION = false },
      ["are both needed"] = { AWS_ACCESS_KEY_ID = "AKIAALONE" },
      ["/absent: No such file"] = { AWS_WEB_IDENTITY_TOKEN_FILE = "/absent" },
      ["AWS_ROLE_ARN is not"] = { AWS_WEB_IDENTITY_TOKEN_FILE = "/absent", AWS_ROLE_ARN = false },
      ["/dev/null has no [ci]"] = { AWS_SHARED_CREDENTIALS_FILE = "/dev/null", AWS_PROFILE = "ci" },
    }) do
      it("that are missing give: " .. words, function()
        cloud = Aws()
        expect.failed(scan_with(env), words)
        assert.equal(0, cloud:count())
      end)
    end
  end)

  it("takes the group's own minimum where --nodes gives a lower one", function()
    cloud = Aws()
    cloud:add_group({ name = "web", size = 2, min = 2 })
    assert.equal(2, driver.ready(cloud, WEB):group("web").spec.minSize)
  end)

  describe("with two instances in each of two zones", function()
    local function start_in_two_zones(fields)
      cloud = Aws()
      local machines = cloud:add_group({ name = "web", size = 4, fields = fields }).machines
      machines[3].zone, machines[4].zone = "us-east-1b", "us-east-1b"
      return driver.ready(cloud, WEB), cloud:running("web")
    end

    local function blocked(provider)
      local ids = {}
      for _, instance in ipairs(provider:group("web").status.instances) do
        ids[#ids + 1] = instance.deletionBlocked and instance.providerID or nil
      end
      return ids
    end

    it("deletes only from a fullest zone, so that AWS has nothing to rebalance", function()
      local provider, ids = start_in_two_zones()
      assert.same({}, blocked(provider))
      expect.ok(provider:remove("web", ids[1]))
      expect.later(provider:remove("web", ids[2]), "AZRebalance")
      assert.same({ ids[2] }, blocked(provider))
      for _, index in ipairs({ 3, 2, 4 }) do
        expect.ok(provider:remove("web", ids[index]))
      end
      assert.equal(0, cloud:target("web"))
    end)

    it("empties a zone if AZRebalance is suspended", function()
      local provider, ids = start_in_two_zones({ SuspendedProcesses = { { ProcessName = "AZRebalance" } } })
      expect.ok(provider:remove("web", ids[1]))
      assert.same({}, blocked(provider))
      expect.ok(provider:remove("web", ids[2]))
    end)
  end)

  it("does not terminate again while reads may still lag behind a lost answer", function()
    cloud = Aws()
    cloud:add_group({ name = "web", size = 3 })
    local provider, answered_at = driver.ready(cloud, WEB), nil
    cloud:mishandle("remove", function(_, call)
      cloud:lag()
      answered_at = cloud:now()
      call.run()
    end, 1)
    cloud:mishandle("list", function(_, call)
      if answered_at and cloud:now() > answered_at + 20 then
        cloud:catch_up()
      end
      return call.run()
    end)
    expect.ok(provider:remove("web", cloud:running("web")[3]))
    cloud:settle()
    assert.same({ 1, 2, {} }, { cloud:count("remove"), cloud:target("web"), cloud.victims })
  end)

  describe("endpoints", function()
    it("can be set for each service, in the environment or the cloud config", function()
      cloud = Aws()
      cloud:add_group({ name = "web" })
      local override =
        '[Global]\n[ServiceOverride "1"]\nService=ec2\nRegion=us-east-1\nURL=%s\nSigningRegion=us-east-1\n'
      local flags = tablex.union(WEB, { cloud_config = files.temp_file("cloud.conf", override:format(cloud.url)) })
      local provider = driver.ready(cloud, flags, {
        AWS_ENDPOINT_URL = "http://127.0.0.1:1",
        AWS_ENDPOINT_URL_AUTO_SCALING = cloud.url .. "/",
        AWS_ENDPOINT_URL_STS = cloud.url,
      })
      assert.equal("4", provider:group("web").spec.template.status.capacity.cpu)
    end)

    it("are checked at the start", function()
      cloud = Aws()
      expect.words(driver.refusal(cloud, WEB, { AWS_ENDPOINT_URL = "ftp://127.0.0.1" }), "AWS_ENDPOINT_URL: the URL")
      expect.words(driver.refusal(cloud, WEB, { AWS_REGION = "us-east-1/x" }), "is not a region")
      local path = files.temp_file("cloud.conf", '[ServiceOverride "1"]\nService=ec2\n')
      expect.words(driver.refusal(cloud, tablex.union(WEB, { cloud_config = path })), path, "are all required")
    end)
  end)

  describe("templates", function()
    local function mixed(overrides, on_demand)
      local template = { LaunchTemplateSpecification = { LaunchTemplateId = "lt-web" }, Overrides = overrides }
      local distribution = { OnDemandPercentageAboveBaseCapacity = on_demand }
      return { MixedInstancesPolicy = { LaunchTemplate = template, InstancesDistribution = distribution } }
    end

    it("come from a launch configuration", function()
      local spec =
        start({ launch = { LaunchConfigurationName = "web" }, type = "g4dn.12xlarge", spot = true }):group("web").spec
      assert.same({ "48", "4", true }, {
        spec.template.status.capacity.cpu,
        spec.template.status.capacity["nvidia.com/gpu"],
        spec.spot,
      })
    end)

    it("come from a mixed group's first type", function()
      local launch = mixed({ { InstanceType = "m6g.large" }, { InstanceType = "m5.xlarge" } }, 0)
      local spec = start({ launch = launch }):group("web").spec
      assert.same({ "2", true }, { spec.template.status.capacity.cpu, spec.spot })
      assert.equal("arm64", spec.template.metadata.labels["kubernetes.io/arch"])
    end)

    it("come from a mixed group's launch template if it has no override", function()
      local spec = start({ launch = mixed({}, 50) }):group("web").spec
      assert.same({ "4", false }, { spec.template.status.capacity.cpu, spec.spot })
    end)

    for place, group in pairs({
      override = {
        launch = mixed({ { InstanceRequirements = { VCpuCount = { Min = 8 }, MemoryMiB = { Min = 1024 } } } }),
        launch_data = { imageId = "ami-arm64", instanceType = "m5.xlarge" },
      },
      ["launch template"] = {
        launch_data = {
          imageId = "ami-arm64",
          instanceRequirements = { vCpuCount = { min = 8 }, memoryMiB = { min = 1024 } },
        },
      },
    }) do
      it("are the least machine that the attributes in a " .. place .. " allow", function()
        local template = start(group):group("web").spec.template
        assert.same({ cpu = "8", memory = "1073741824", pods = "110" }, template.status.capacity)
        assert.equal("arm64", template.metadata.labels["kubernetes.io/arch"])
        assert.is_nil(template.metadata.labels["node.kubernetes.io/instance-type"])
      end)
    end

    it("count a fraction of a GPU as one", function()
      assert.equal("1", start({ type = "g6f.large" }):group("web").spec.template.status.capacity["nvidia.com/gpu"])
    end)

    it("take accelerators for NVIDIA's only if the attributes say so, and resolve an image's alias", function()
      for maker, gpus in pairs({ nvidia = "2", ["amazon-web-services"] = false }) do
        local wanted = { vCpuCount = { min = 8 }, memoryMiB = { min = 1024 }, acceleratorCount = { min = 2 } }
        wanted.acceleratorManufacturerSet = { maker }
        local data = { imageId = "resolve:ssm:/arm64", instanceRequirements = wanted }
        local template = start({ launch_data = data }):group("web").spec.template
        assert.equal(gpus, template.status.capacity["nvidia.com/gpu"] or false)
        assert.equal("arm64", template.metadata.labels["kubernetes.io/arch"])
      end
    end)

    it("have EKS's pod limit and reservations, and the launch template's disk", function()
      local data = { instanceType = "m5.xlarge", blockDeviceMappingSet = { { ebs = { volumeSize = 20 } } } }
      local status =
        start({ tags = { ["eks:cluster-name"] = "prod" }, launch_data = data }):group("web").spec.template.status
      assert.same({ "58", "3920m" }, { status.allocatable.pods, status.allocatable.cpu })
      assert.equal(893 + 100 + 256, (status.capacity.memory - status.allocatable.memory) / 2 ^ 20)
      assert.equal(17, status.allocatable["ephemeral-storage"] / 2 ^ 30)
    end)

    it("keep tagged amounts whole on EKS, and cap a managed group's pods", function()
      local tags = { ["eks:cluster-name"] = "prod", ["eks:nodegroup-name"] = "blue" }
      local resources = { pods = "99", memory = "1Gi" }
      local usable = start({ tags = tags, resources = resources }):group("web").spec.template.status.allocatable
      assert.same({ pods = "99", memory = "1073741824", cpu = "3920m" }, usable)
      assert.equal("110", start({ tags = tags, type = "m5.4xlarge" }):group("web").spec.template.status.capacity.pods)
    end)

    it("follow a changed launch template", function()
      local provider = start()
      cloud.groups.web.type = "m6g.large"
      expect.ok(provider:scan_later(601))
      assert.equal("2", provider:group("web").spec.template.status.capacity.cpu)
    end)

    it("can come from tags alone", function()
      local provider = start({ type = "x9.unheard-of", resources = { cpu = "1500m", memory = "1Gi" } })
      assert.equal("1500m", provider:group("web").spec.template.status.capacity.cpu)
      expect.healthy(provider:group("web"))
      expect.words(provider:log(), "InvalidInstanceType")
    end)

    it("sign in again when EKS refuses the credentials, which it says in a header", function()
      cloud = Aws()
      cloud.managed["prod/blue"] = { labels = { team = "eks" } }
      cloud:add_group({ name = "web", tags = { ["eks:cluster-name"] = "prod", ["eks:nodegroup-name"] = "blue" } })
      cloud:mishandle("facts", "unknown_key", 1)
      assert.equal("eks", driver.ready(cloud, WEB):group("web").spec.template.metadata.labels.team)
      assert.equal(2, cloud:count("sign_in"))
    end)

    it("take a managed node group's labels and taints", function()
      cloud = Aws()
      cloud.managed["prod one/blue"] = {
        capacityType = "SPOT",
        labels = { team = "eks" },
        taints = { { key = "gpu", effect = "NO_EXECUTE" } },
        tags = { ["k8s.io/cluster-autoscaler/node-template/resources/ephemeral-storage"] = "1Ki" },
      }
      local tags = { ["eks:cluster-name"] = "prod one", ["eks:nodegroup-name"] = "blue" }
      cloud:add_group({ name = "web", tags = tags, labels = { team = "asg" } })
      local spec = driver.ready(cloud, WEB):group("web").spec
      local labels = spec.template.metadata.labels
      assert.same({ "eks", "blue", true }, { labels.team, labels["eks.amazonaws.com/nodegroup"], spec.spot })
      assert.same({ { key = "gpu", value = "", effect = "NoExecute" } }, spec.template.spec.taints)
      assert.equal("1024", spec.template.status.capacity["ephemeral-storage"])
    end)
  end)

  it("keeps odd characters in a name as text", function()
    cloud = Aws()
    local name = "web & <api>=1:é%20"
    cloud:add_group({ name = name })
    expect.ok(driver.ready(cloud, { nodes = { "0:5:" .. name } }):grow(name, 1))
    assert.equal(1, cloud:target(name))
  end)

  it("leaves alone a group whose capacity is weighted, or that is being deleted", function()
    local weighted = { LaunchTemplate = { Overrides = { { InstanceType = "m5.xlarge", WeightedCapacity = 4 } } } }
    expect.failed(start({ launch = { MixedInstancesPolicy = weighted } }):grow("web", 1), "remove the weights")
    expect.failed(start({ fields = { Status = "Delete in progress" } }):grow("web", 1), "being deleted")
  end)

  it("does not count instances on standby or in the warm pool", function()
    local provider = start({ size = 1 })
    cloud:launch(cloud.groups.web, "Standby")
    cloud:launch(cloud.groups.web, "Warmed:Running")
    expect.ok(provider:scan_later())
    assert.same({ 1, 1 }, { provider:target("web"), #provider:group("web").status.instances })
  end)

  it("tells a quota from a lack of capacity, and both from throttling", function()
    local provider = start()
    expect.ok(provider:grow("web", 1))
    cloud:add_activity(cloud.groups.web, "Failed", "Request limit exceeded. Launching EC2 instance failed.")
    expect.ok(provider:scan())
    expect.healthy(provider:group("web"))
    for _, case in ipairs({
      { "QuotaExceeded", "You have requested more vCPU capacity than your current vCPU limit of 32 allows" },
      { "InsufficientInstanceCapacity", cloud.out_of_capacity },
    }) do
      cloud:add_activity(cloud.groups.web, "Failed", case[2])
      expect.ok(provider:scan())
      assert.same({ code = case[1], message = case[2] }, provider:group("web").status.orderError)
    end
  end)

  it("reports a suspended Launch process as a failed order", function()
    local provider = start({ fields = { SuspendedProcesses = { { ProcessName = "Launch" } } } })
    expect.ok(provider:grow("web", 1))
    expect.ok(provider:scan())
    assert.equal("LaunchSuspended", provider:group("web").status.orderError.code)
  end)

  it("does not cancel while an instance is being launched", function()
    local provider = start({ size = 1 })
    expect.ok(provider:grow("web", 1))
    cloud:add_activity(cloud.groups.web, "InProgress")
    expect.later(provider:cancel("web", 1), "an instance is being launched")
    assert.equal(2, cloud:target("web"))
  end)

  it("puts off a write while another activity blocks it", function()
    local provider = start({ size = 1 })
    cloud:mishandle("remove", "busy")
    expect.later(provider:remove("web", cloud:running("web")[1]), "ScalingActivityInProgress")
    assert.equal(1, provider:target("web"))
  end)

  it("passes on the cloud's refusal when --nodes allows more than the group does", function()
    expect.failed(start({ max = 2 }):grow("web", 3), "SetDesiredCapacity", "ValidationError", "outside the bounds")
  end)

  describe("during an instance refresh", function()
    local function start_with_surplus(group)
      local provider = start(group)
      cloud:launch(cloud.groups.web, "running")
      expect.ok(provider:scan_later())
      return provider
    end

    it("adds an order to the desired capacity, not to the surplus", function()
      local provider = start_with_surplus({ size = 2 })
      cloud:mishandle("grow", "lose_answer", 1)
      expect.ok(provider:grow("web", 1))
      assert.same({ 3, 1 }, { cloud:target("web"), cloud:count("grow") })
    end)

    it("has no node drained if the desired capacity is at the minimum", function()
      local provider = start_with_surplus({ size = 2, min = 2 })
      expect.words(provider:group("web").status.instances[1].deletionBlocked, "at its minimum")
    end)
  end)

  it("goes back to a listing a minute while a lifecycle hook holds an instance", function()
    local provider = start({ size = 1 })
    cloud:launch(cloud.groups.web, "Terminating:Wait")
    expect.ok(provider:scan_later())
    expect.ok(provider:scan_later(121))
    local before = cloud:count()
    expect.ok(provider:scan_later(10))
    assert.equal(before, cloud:count())
    expect.ok(provider:scan_later())
    assert.equal(before + 1, cloud:count())
  end)

  it("lets no launch into the warm pool fail an order or hide its failure", function()
    local provider = start()
    local function fill_pool(status)
      cloud:add_activity(cloud.groups.web, status)
      cloud.groups.web.activities[1].Description = "Launching a new EC2 instance into warm pool: i-0123"
      expect.ok(provider:scan())
    end
    expect.ok(provider:grow("web", 1))
    fill_pool("Failed")
    expect.healthy(provider:group("web"))
    cloud:add_activity(cloud.groups.web, "Failed", cloud.out_of_capacity)
    fill_pool("Successful")
    assert.equal("InsufficientInstanceCapacity", provider:group("web").status.orderError.code)
  end)
end)
