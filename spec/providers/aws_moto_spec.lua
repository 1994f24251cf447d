local Moto = require("spec.providers.support.moto")
local conformance = require("spec.providers.support.conformance")
local driver = require("spec.providers.support.driver")
local expect = require("spec.providers.support.expect")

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

  it("reads the facts of a GPU type and an Arm type", function()
    local cloud = Moto(service)
    cloud:add_group({ name = "gpu", type = "g4dn.12xlarge" })
    cloud:add_group({ name = "arm", type = "m6g.large" })
    local provider = driver.ready(cloud, { nodes = { "0:5:gpu", "0:5:arm" } })
    assert.equal("4", provider:group("gpu").spec.template.status.capacity["nvidia.com/gpu"])
    assert.equal("arm64", provider:group("arm").spec.template.metadata.labels["kubernetes.io/arch"])
  end)
end)
