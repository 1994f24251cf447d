local Alicloud = require("spec.providers.support.alicloud")
local conformance = require("spec.providers.support.conformance")
local driver = require("spec.providers.support.driver")
local expect = require("spec.providers.support.expect")
local tablex = require("pl.tablex")
local web_group = require("spec.providers.support.web_group")

local WEB = { nodes = { "0:30:web" } }

describe("alicloud conforms, with an expected number of instances:", function()
  conformance(function()
    return Alicloud(true)
  end, "discovery")
end)

describe("alicloud conforms, without one:", function()
  conformance(Alicloud, "discovery unfilled_orders overlapping_orders crowds credentials")
end)

describe("alicloud", function()
  local cloud
  local make, start = web_group(function()
    cloud = Alicloud()
    return cloud
  end, WEB)

  it("cancels no order while it counts more instances than it lists", function()
    cloud = Alicloud(true)
    cloud:add_group({ name = "web", size = 1, fields = { ActiveCapacity = 2, TotalCapacity = 2, MinSize = 1 } })
    cloud:resize("web", 2)
    local provider = driver.ready(cloud, WEB)
    expect.later(provider:cancel("web", 1), "more instances than it lists")
    assert.same({ 2, 1 }, { cloud:target("web"), provider:group("web").spec.minSize })
  end)

  it("signs with an access key, and explains a wrong one without the request that is echoed", function()
    make()
    cloud.issued.LTAIKEY = { id = "LTAIKEY", secret = cloud:secret("secret") }
    driver.ready(cloud, WEB, { ACCESS_KEY_ID = "LTAIKEY", ACCESS_KEY_SECRET = cloud.issued.LTAIKEY.secret })
    assert.same({ "LTAIKEY", 0 }, { cloud.last_key, cloud:count("sign_in") })
    local result = driver.start(cloud, WEB, { ACCESS_KEY_ID = "LTAIKEY", ACCESS_KEY_SECRET = "mistyped" }):scan()
    expect.failed(result, "DescribeScalingGroups as the access key ...IKEY", "SignatureDoesNotMatch", "check that")
    assert.is_nil(result.message:find("POST&"))
  end)

  it("takes its region and its role from the instance", function()
    local provider = start({}, { ALIBABA_CLOUD_OIDC_TOKEN_FILE = false, REGION_ID = false })
    cloud:mishandle("grow", "denied")
    expect.failed(provider:grow("web", 1), "as the instance's role worker")
  end)

  it("takes RRSA's older variable names", function()
    make()
    local env = {}
    for new, old in pairs({ ROLE_ARN = "", OIDC_PROVIDER_ARN = "", OIDC_TOKEN_FILE = "_PATH" }) do
      env["ALIBABA_CLOUD_" .. new], env["ALICLOUD_" .. new .. old] = false, cloud.env["ALIBABA_CLOUD_" .. new]
    end
    driver.ready(cloud, WEB, env)
    assert.equal("AssumeRoleWithOIDC", cloud.calls[1].name)
  end)

  it("sends nothing to a server whose certificate it cannot verify", function()
    make()
    expect.failed(driver.start(cloud, WEB, { SSL_CERT_FILE = false }):scan(), "certificate")
    assert.equal(0, cloud:count())
  end)

  it("removes twenty machines a call, and puts off the rest until that activity ends", function()
    local provider = start({ size = 22 })
    local outcomes = provider:together(tablex.imap(function(machine)
      return { ["do"] = "remove", group = "web", machine = machine }
    end, cloud:running("web")))
    assert.same({ ok = 20, later = 2 }, tablex.count_map(outcomes))
    assert.same({ 2, 2 }, { cloud:target("web"), provider:target("web") })
  end)

  it("fails an order that is over quota, without asking for a permission", function()
    local provider = start()
    cloud:mishandle("grow", function()
      local words = "Living instances quota exceeded."
      return { 403, { RequestId = "1", Code = "QuotaExceeded.PostPaidInstance", Message = words } }
    end)
    local result = provider:grow("web", 1)
    expect.failed(result, "ScaleWithAdjustment", "Living instances quota exceeded.")
    assert.is_nil(result.message:find("grant"))
  end)

  it("refuses a list of instances that changed between its pages", function()
    local provider = start({ size = 4 })
    local machines = cloud:running("web")
    cloud.page_size = 2
    cloud:mishandle("machines", function(_, call)
      local reply = call.run()
      table.insert(cloud.groups.web.machines, 1, table.remove(cloud.groups.web.machines))
      return reply
    end, 1)
    expect.failed(provider:remove("web", machines[4]), "the pages hold 3 items, but TotalCount is 4")
    assert.same(machines, provider:machines("web", "Running"))
  end)

  it("leaves alone a group that is disabled or weighted, and does not count stopped instances", function()
    expect.words(start({ fields = { LifecycleState = "Inactive" } }):group("web").status.problem, "enable it")
    expect.words(start({ size = 2, fields = { TotalInstanceCount = 1 } }):group("web").status.problem, "weights")
    local provider = start({ size = 1 })
    cloud:launch(cloud.groups.web, "Stopped")
    expect.ok(provider:scan_later())
    assert.same({ 1, 1 }, { provider:target("web"), #provider:group("web").status.instances })
  end)

  it("builds a template from the first of several types, with every plain tag as a label", function()
    local template =
      start({ types = { "ecs.g8y.small", "ecs.g6.xlarge" }, tags = { team = "a" } }):group("web").spec.template
    assert.same({ "arm64", "a" }, { template.metadata.labels["kubernetes.io/arch"], template.metadata.labels.team })
    assert.equal("536870912", template.status.capacity.memory)
  end)

  it("builds one from a launch template's override, and without a zone if it may not ask", function()
    local overrides = { LaunchTemplateOverride = { { InstanceType = "ecs.gn6i-c4g1.xlarge" } } }
    make({ fields = { ActiveScalingConfigurationId = "", LaunchTemplateOverrides = overrides } })
    cloud.hides_vswitches = true
    local provider = driver.ready(cloud, WEB)
    local template = provider:group("web").spec.template
    assert.equal("1", template.status.capacity["nvidia.com/gpu"])
    assert.is_nil(template.metadata.labels["topology.kubernetes.io/zone"])
    expect.words(provider:log(), "grant it vpc:DescribeVSwitchAttributes")
  end)

  it("has no node drained whose instance is on standby or protected, or would be left running", function()
    make({ size = 4 })
    local machines = cloud.groups.web.machines
    machines[1].state, machines[2].attached = "Standby", true
    machines[3].attached, machines[3].entrusted = true, true
    machines[4].state = "Protected"
    local provider = driver.ready(cloud, WEB)
    local instances = provider:group("web").status.instances
    expect.words(instances[1].deletionBlocked, "standby")
    expect.failed(provider:remove("web", instances[2].providerID), "attached by hand")
    assert.is_nil(instances[3].deletionBlocked)
    expect.words(instances[4].deletionBlocked, "protected")
  end)

  it("has no node drained from the listing that shows its ScaleIn process suspended, until that is resumed", function()
    local provider = start({ size = 1 })
    cloud.groups.web.fields = { SuspendedProcesses = { SuspendedProcess = { "HealthCheck", "ScaleIn" } } }
    expect.ok(provider:scan_later())
    expect.words(provider:group("web").status.instances[1].deletionBlocked, "ScaleIn process is suspended")
    cloud.groups.web.fields = { SuspendedProcesses = { SuspendedProcess = { "HealthCheck" } } }
    expect.ok(provider:scan_later())
    assert.is_nil(provider:group("web").status.instances[1].deletionBlocked)
  end)

  it("gives a template the system disk, and no NVIDIA GPU for AMD's card", function()
    local capacity = start({ types = { "ecs.ga1.xlarge" } }):group("web").spec.template.status.capacity
    assert.same({ "42949672960" }, { capacity["ephemeral-storage"], capacity["nvidia.com/gpu"] })
  end)

  for code, group in pairs({
    Failed = { starved = true },
    SystemSuspended = { starved = true, fields = { SystemSuspended = true } },
    ScaleOutSuspended = { starved = true, fields = { SuspendedProcesses = { SuspendedProcess = { "ScaleOut" } } } },
  }) do
    it("reports " .. code .. " after an order that only changed the expected number", function()
      cloud = Alicloud(true)
      cloud:add_group(tablex.union({ name = "web", only_changes_capacity = true }, group))
      local provider = driver.ready(cloud, WEB)
      expect.ok(provider:grow("web", 1))
      cloud:settle()
      expect.ok(provider:scan())
      assert.equal(code, provider:group("web").status.orderError.code)
    end)
  end

  it("reports a removal whose activity fails", function()
    local provider = start({ size = 1 })
    local group = cloud.groups.web
    expect.ok(provider:remove("web", cloud:running("web")[1]))
    group.machines[1].state, group.target = "running", 1
    tablex.update(group.newest_activity, { StatusCode = "Failed", StatusMessage = "The instance is locked." })
    expect.ok(provider:scan())
    assert.equal("The instance is locked.", provider:group("web").status.instances[1].deletionError)
  end)
end)
