local Moto = require("spec.providers.support.moto")
local Ec2 = require("spec.providers.support.ec2")
local conformance = require("spec.providers.support.conformance")
local driver = require("spec.providers.support.driver")
local expect = require("spec.providers.support.expect")
local files = require("spec.support.files")
local mime = require("mime")

if not Moto.installed then
  return pending("aws on moto (needs moto_server, from conda-forge)")
end

describe("aws on moto", function()
  local service
  setup(function()
    service = Moto.serve()
  end)

  describe("conforms:", function()
    conformance(function()
      return Moto(service)
    end, "unfilled_orders shortages lagging small_pages crowds broken_groups credentials")
  end)

  local function scan_as(keys)
    local cloud = Moto(service)
    cloud.garbles = "error%.ErrorResponse" -- moto's refusals mix the envelopes of two protocols
    cloud:add_group({ name = "web" })
    local env = { AWS_ACCESS_KEY_ID = keys.id, AWS_SECRET_ACCESS_KEY = keys.secret }
    return driver.start(cloud, { nodes = { "0:5:web" } }, env):scan()
  end

  it("is refused with the wrong secret", function()
    expect.failed(scan_as({ id = service.user.id, secret = "mistyped" }), "SignatureDoesNotMatch", "check that the key")
  end)

  it("is refused without the permission", function()
    local result = scan_as(service:add_user("intern", "ec2:DescribeImages"))
    expect.failed(result, "AccessDenied", "grant it autoscaling:DescribeAutoScalingGroups")
  end)

  it("buys and terminates a Fleet's machine, with the permissions that are documented for Fleets", function()
    local cloud, keys = Moto(service), service.fleet_user
    cloud.garbles = "rootDeviceType" -- moto gives images a rootDeviceType that botocore's model lacks
    -- moto gives an architecture only to an image that is made from an instance of an unknown image.
    local model = service:call("ec2", "RunInstances", { ImageId = "ami-12345678", MinCount = 1, MaxCount = 1 })
    local image = service:call("ec2", "CreateImage", { InstanceId = model:match("<instanceId>(.-)<"), Name = "fleet" })
    service:call("ec2", "CreateLaunchTemplate", {
      LaunchTemplateName = "nodes",
      ["LaunchTemplateData.ImageId"] = image:match("<imageId>(.-)<"),
      ["LaunchTemplateData.UserData"] = mime.b64(Ec2.TAINT),
    })
    local filter = { ["Filter.1.Name"] = "availability-zone", ["Filter.1.Value.1"] = cloud.zone }
    local subnet = service:call("ec2", "DescribeSubnets", filter):match("<subnetId>(.-)<")
    local flags = { cluster_name = "shop", no_prices = true, orders_file = files.temp_dir() .. "/orders" }
    local provider = driver.start(cloud, flags, { AWS_ACCESS_KEY_ID = keys.id, AWS_SECRET_ACCESS_KEY = keys.secret })
    provider:call({ ["do"] = "fleet", object = Ec2:fleet({ subnets = { subnet } }) })
    repeat
      expect.ok(provider:scan())
      local problem = (provider.catalogs.f.status or {}).problem
      assert(not problem or problem:find("still being read"), problem)
    until not problem
    assert.is_true(#provider.catalogs.f.spec.instanceTypes > 100)

    local group = "f/m5.xlarge/us-east-1a/on-demand"
    expect.ok(provider:grow(group, 2))
    expect.ok(provider:scan())
    expect.ok(provider:remove(group, provider:machines(group, "Running")[1]))
    expect.ok(provider:scan())
    assert.same({ 1, 1 }, { provider:target(group), #provider:machines(group, "Running") })
  end)

  it("reads the facts of a GPU type and an Arm type", function()
    local cloud = Moto(service)
    cloud:add_group({ name = "gpu", type = "g4dn.12xlarge" })
    cloud:add_group({ name = "arm", type = "m6g.large" })
    local provider = driver.ready(cloud, { nodes = { "0:5:gpu", "0:5:arm" } })
    assert.equal("4", provider:group("gpu").spec.template.status.capacity["nvidia.com/gpu"])
    assert.equal("arm64", provider:group("arm").spec.template.metadata.labels["kubernetes.io/arch"])
  end)
end)
