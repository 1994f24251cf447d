local Azure = require("spec.providers.support.azure")
local conformance = require("spec.providers.support.conformance")
local driver = require("spec.providers.support.driver")
local expect = require("spec.providers.support.expect")
local files = require("spec.support.files")
local json = require("spec.support.json")
local tablex = require("pl.tablex")
local web_group = require("spec.providers.support.web_group")
local wait_for = require("spec.support.wait_for")

local WEB = { nodes = { "0:10:web" } }

describe("azure conforms:", function()
  conformance(Azure, "unfilled_orders")
end)

describe("azure", function()
  local cloud
  local make, start = web_group(function()
    cloud = Azure()
    return cloud
  end, WEB)

  describe("settings", function()
    it("can all come from the environment, with a federated token that is read again when it changes", function()
      make()
      cloud.federated_token = cloud:secret("federated")
      local path = files.temp_file("token", cloud.federated_token)
      local provider = driver.ready(cloud, tablex.union(WEB, { cloud_config = "" }), {
        ARM_SUBSCRIPTION_ID = "sub-1",
        ARM_RESOURCE_GROUP = "Shop_RG",
        ARM_TENANT_ID = "overruled",
        AZURE_TENANT_ID = "tenant-1",
        AZURE_CLIENT_ID = cloud.identity,
        AZURE_FEDERATED_TOKEN_FILE = path,
        ARM_USE_WORKLOAD_IDENTITY_EXTENSION = "true",
      })
      cloud.federated_token = cloud:secret("federated")
      files.write(path, cloud.federated_token)
      expect.ok(provider:scan_later())
      assert.equal(2, cloud:count("sign_in"))
    end)

    it("choose a federated token over a secret by either of Cluster Autoscaler's variables", function()
      for _, name in ipairs({ "WORKLOAD", "FEDERATED_WORKLOAD" }) do
        make()
        cloud.federated_token = cloud:secret("federated")
        driver.ready(cloud, WEB, {
          AZURE_FEDERATED_TOKEN_FILE = files.temp_file("token", cloud.federated_token),
          ["ARM_USE_" .. name .. "_IDENTITY_EXTENSION"] = "true",
        })
        expect.words(cloud.calls[1].request.body, "client_assertion=")
      end
    end)

    for parameter, id in pairs({ client_id = "abc-123", mi_res_id = "/subscriptions/sub-1/identities/ours" }) do
      it("can name a managed identity by " .. parameter .. ", and leave the subscription to the metadata", function()
        make()
        cloud:rotate({ useManagedIdentityExtension = true, userAssignedIdentityID = id, subscriptionId = "" })
        driver.ready(cloud, WEB)
        assert.equal(id, cloud.calls[2].request.query[parameter])
      end)
    end

    it("choose the token's audience and the API version by the cloud", function()
      make()
      cloud.audience = "https://management.chinacloudapi.cn/"
      driver.ready(cloud, WEB, { ARM_CLOUD = "AzureChinaCloud" }):close()
      cloud.audience, cloud.api_version = "https://stack.test/", "2019-07-01"
      local stack = { resourceManagerEndpoint = cloud.url, activeDirectoryEndpoint = cloud.url }
      stack.serviceManagementEndpoint = cloud.audience
      local path = files.temp_file("stack.json", json.encode(stack))
      driver.ready(cloud, WEB, { ARM_CLOUD = "AzureStackCloud", AZURE_ENVIRONMENT_FILEPATH = path })
      assert.equal(2, cloud:count("sign_in"))
    end)

    it("with a wrong secret are explained, without the secret", function()
      make()
      local result = driver.start(cloud, WEB, { ARM_CLIENT_SECRET = cloud:secret("wrong") }):scan()
      expect.failed(result, cloud.identity, "AADSTS7000215", "secret or certificate has not expired")
    end)

    it("that cannot work are refused at the start", function()
      make()
      for words, fields in pairs({
        ["there are no Azure credentials;"] = { aadClientSecret = "" },
        ["choose one"] = { useManagedIdentityExtension = true, useFederatedWorkloadIdentityExtension = true },
        ["ARM_TENANT_ID"] = { tenantId = "" },
        ["set ARM_RESOURCE_GROUP"] = { resourceGroup = "" },
        ["only scale sets"] = { vmType = "standard" },
        ['"AzureMoon" is not AzurePublicCloud'] = { cloud = "AzureMoon" },
      }) do
        cloud:rotate(fields)
        expect.words(driver.refusal(cloud, WEB), words)
      end
      files.write(cloud.flags.cloud_config, '{\n"aadClientSecret": hunter2}')
      local message = driver.refusal(cloud, WEB)
      expect.words(message, "azure.json: line 2")
      assert.is_nil(message:find("hunter2"))
      expect.words(driver.refusal(cloud, { node_group_auto_discovery = { "label:cluster" } }), "needs a value")
      expect.words(driver.refusal(cloud, { node_group_auto_discovery = { "label:min=0,max=1" } }), "needs a tag")
    end)
  end)

  it("takes a discovered set's bounds from its tags, and says when it has none", function()
    make({ discovered = true, tags = { min = "1", max = "4", team = "a" }, size = 1 })
    cloud:add_group({ name = "unbounded", discovered = true, tags = { team = "a" } })
    cloud:add_group({ name = "other", discovered = true, tags = { team = "b" } })
    local provider = driver.ready(cloud, { node_group_auto_discovery = { "label:cluster=test", "label:team=a" } })
    assert.same({ 1, 4 }, { provider:group("web").spec.minSize, provider:group("web").spec.maxSize })
    expect.words(provider:group("unbounded").status.problem, "the tags min and max")
    assert.is_nil(provider:group("other"))
  end)

  it("finds a named set in any case", function()
    make()
    expect.ok(driver.ready(cloud, { nodes = { "0:5:WEB" } }):grow("WEB", 1))
    assert.equal(1, cloud:target("web"))
  end)

  it("reads and deletes the machines of a flexible set", function()
    local provider = start({ flexible = true, size = 2 })
    local machines = cloud:running("web")
    assert.same(machines, provider:machines("web", "Running"))
    expect.ok(provider:remove("web", machines[1]))
    assert.same({ machines[2] }, cloud:running("web"))
  end)

  it("builds templates for Arm, constrained, GPU and Windows sets", function()
    local function template_of(group)
      return start(group):group("web").spec.template
    end
    assert.equal("arm64", template_of({ type = "Standard_D2ps_v5" }).metadata.labels["kubernetes.io/arch"])
    assert.equal("2", template_of({ type = "Standard_E8-2s_v5" }).status.capacity.cpu)
    assert.equal("2", template_of({ type = "standard_nc12s_v3" }).status.capacity["nvidia.com/gpu"])
    local profile = {
      osProfile = { windowsConfiguration = {} },
      storageProfile = { osDisk = { diskSizeGB = 1, createOption = "FromImage" } },
    }
    local template = template_of({ profile = profile, no_zones = true, tags = { poolName = "win" } })
    local labels = template.metadata.labels
    assert.same({ "windows", "0" }, { labels["kubernetes.io/os"], labels["topology.kubernetes.io/zone"] })
    assert.same({ "win", "win" }, { labels.poolName, labels["kubernetes.azure.com/agentpool"] })
    assert.equal("1073741824", template.status.capacity["ephemeral-storage"])
  end)

  for _, shortage in ipairs({ "leave unfilled", "roll back" }) do
    it("reports the operation's failure when Azure chooses to " .. shortage, function()
      local provider = start({ size = 1, on_shortage = shortage, starved = true })
      expect.ok(provider:grow("web", 2))
      expect.later(provider:cancel("web", 2), "cannot be cancelled now")
      cloud:settle()
      expect.ok(provider:scan())
      assert.equal(3, provider:target("web"))
      assert.equal("ZonalAllocationFailed", provider:group("web").status.orderError.code)
      expect.words(provider:group("web").status.orderError.message, cloud.out_of_capacity)
      expect.ok(provider:cancel("web", 2))
      expect.ok(provider:scan())
      expect.healthy(provider:group("web"))
      assert.same({ 0, 1 }, { cloud:count("shrink"), provider:target("web") })

      cloud:feed("web")
      expect.ok(provider:scan_later(700))
      assert.equal(1, provider:target("web"))
      expect.ok(provider:grow("web", 2))
      cloud:settle()
      expect.ok(provider:scan())
      assert.same({ 3, 3 }, { #cloud:running("web"), provider:target("web") })
    end)
  end

  it("turns off overprovisioning with an order, since Azure would delete the spare machines undrained", function()
    local provider = start({ overprovision = true })
    expect.ok(provider:grow("web", 1))
    assert.is_false(cloud.groups.web.overprovision)
  end)

  it("never lowers the capacity by count, since the list may miss a machine", function()
    local provider = start({ size = 3 })
    local machines = cloud:running("web")
    cloud.groups.web.machines[3].unlisted = true
    expect.ok(provider:cancel("web", 1))
    assert.equal(2, provider:target("web"))
    cloud:settle()
    assert.same({ {}, machines }, { cloud.victims, cloud:running("web") })
    cloud.groups.web.machines[3].unlisted = nil
    expect.ok(provider:scan_later(301))
    assert.equal(3, provider:target("web"))
  end)

  it("removes and orders machines while the capacity holds a cancelled order", function()
    local provider = start({ size = 2, on_shortage = "leave unfilled", starved = true })
    cloud:resize("web", 5)
    expect.ok(provider:cancel("web", 3))
    expect.ok(provider:remove("web", cloud:running("web")[1]))
    cloud:settle()
    expect.ok(provider:scan_later())
    assert.same({ 4, 1 }, { cloud:target("web"), provider:target("web") })
    expect.ok(provider:grow("web", 1))
    assert.same({ 4, 4, 0 }, { cloud:target("web"), provider:target("web"), cloud:count("shrink") })
  end)

  describe("after an order that timed out", function()
    local function cancel_three(group)
      local provider = start(tablex.union({ size = 1 }, group or {}))
      expect.ok(provider:grow("web", 3))
      for _, operation in pairs(cloud.operations) do
        operation.status = "Succeeded"
      end
      expect.ok(provider:scan_later(900))
      expect.ok(provider:cancel("web", 3))
      expect.ok(provider:scan_later())
      assert.same({ 4, 1 }, { cloud:target("web"), provider:target("web") })
      return provider
    end

    it("counts each machine that comes all the same from the next listing on, and can delete them all", function()
      local provider = cancel_three()
      for size = 2, 4 do
        cloud:launch(cloud.groups.web, "running")
        expect.ok(provider:scan_later())
        assert.same({ size, cloud:running("web") }, { provider:target("web"), provider:machines("web", "Running") })
      end
      local machines = cloud:running("web")
      for index = 2, 4 do
        expect.ok(provider:remove("web", machines[index]))
      end
      cloud:settle()
      expect.ok(provider:scan_later())
      assert.same({ 1, 1, {} }, { cloud:target("web"), provider:target("web"), cloud.victims })
      assert.same({ machines[1] }, cloud:running("web"))
    end)

    it("deletes the machines that the next order brings beyond its own, before they have started", function()
      local provider = cancel_three()
      local old = cloud:running("web")[1]
      expect.ok(provider:grow("web", 1))
      for _ = 1, 3 do
        cloud:launch(cloud.groups.web, "creating")
        expect.ok(provider:scan())
      end
      wait_for("the deletions", function()
        expect.ok(provider:scan())
        return cloud:count_machines(cloud.groups.web, "deleting") == 2
      end, 10)
      cloud:settle()
      expect.ok(provider:scan_later())
      assert.same(
        { 2, 2, 2, {} },
        { #cloud:running("web"), cloud:target("web"), provider:target("web"), cloud.victims }
      )
      assert.equal(old, cloud:running("web")[1])
    end)

    it("leaves such machines to scale-down if they are running when it first sees them", function()
      local provider = cancel_three()
      expect.ok(provider:grow("web", 1))
      cloud:settle()
      expect.ok(provider:scan())
      expect.ok(provider:scan_later())
      assert.same({ 4, 4 }, { #cloud:running("web"), provider:target("web") })
    end)

    it("puts off an order until the core has seen such a machine", function()
      local provider = cancel_three()
      cloud:launch(cloud.groups.web, "running")
      expect.later(provider:grow("web", 1), "has grown from 1 to 2")
    end)

    for _, at_once in ipairs({ false, true }) do
      it("expects no machine after a deletion that lowers the capacity " .. (at_once and "first" or "last"), function()
        local provider = cancel_three({ uncounts_at_once = at_once, starved = true, on_shortage = "leave unfilled" })
        cloud:launch(cloud.groups.web, "running")
        expect.ok(provider:remove("web", cloud:running("web")[2]))
        expect.ok(provider:scan_later())
        assert.equal(1, provider:target("web"))
        cloud:settle()
        expect.ok(provider:scan_later())
        assert.same({ 3, 1 }, { cloud:target("web"), provider:target("web") })
      end)
    end
  end)

  it("does not take an operation that was throttled for a lack of capacity", function()
    local provider = start({ on_shortage = "roll back" })
    expect.ok(provider:grow("web", 1))
    cloud:resize("web", 0)
    cloud.operation_error =
      { code = "OperationNotAllowed", message = "Slow", details = { { code = "TooManyRequests" } } }
    cloud:settle()
    expect.ok(provider:scan())
    expect.healthy(provider:group("web"))
    assert.equal(0, provider:target("web"))
  end)

  it("fails an order that is over quota at once", function()
    local provider = start()
    cloud:mishandle("grow", function()
      return { 409, { error = { code = "OperationNotAllowed", message = "It exceeds the approved Cores quota." } } }
    end)
    expect.failed(provider:grow("web", 1), "VirtualMachineScaleSets.Update", "approved Cores quota")
  end)

  it("does not condemn a failed machine that is running", function()
    local provider = start({ size = 1 })
    tablex.update(cloud.groups.web.machines[1], { state = "failed", powered = true })
    expect.ok(provider:scan_later(301))
    assert.equal(2, cloud:count("machines"))
    expect.healthy(provider:group("web"))
  end)

  it("shows a machine again when its deletion fails", function()
    local provider = start({ size = 2 })
    local machines = cloud:running("web")
    expect.ok(provider:remove("web", machines[1]))
    cloud.groups.web.machines[1].state, cloud.groups.web.target = "running", 2
    cloud.operation_error = { code = "InternalExecutionError", message = "It went wrong." }
    cloud:settle()
    expect.ok(provider:scan())
    assert.same(machines, provider:machines("web", "Running"))
    expect.words(provider:log(), "It went wrong.")
    assert.equal("It went wrong.", provider:group("web").status.instances[1].deletionError)
    expect.ok(provider:scan_later(601))
    assert.is_nil(provider:group("web").status.instances[1].deletionError)
  end)

  it("deletes by force if told to, and without where that is not allowed", function()
    local provider = start({ size = 2 }, { AZURE_ENABLE_FORCE_DELETE = "true" })
    expect.ok(provider:remove("web", cloud:running("web")[1]))
    assert.equal("true", cloud.calls[#cloud.calls].request.query.forceDeletion)
    cloud.forbids_force = true
    expect.ok(provider:remove("web", cloud:running("web")[1]))
    assert.same({ 3, 0 }, { cloud:count("remove"), cloud:target("web") })
  end)

  it("sends nothing until Retry-After has passed", function()
    local provider = start()
    cloud:mishandle("grow", function()
      return { 429, { error = { code = "SubscriptionRequestsThrottled" } }, { ["Retry-After"] = 300 } }
    end, 1)
    expect.later(provider:grow("web", 1), "calls resume in 5m")
    local before = cloud:count()
    expect.later(provider:scan_later(200))
    assert.equal(before, cloud:count())
    expect.ok(provider:scan_later(101))
  end)

  it("follows no page or operation to another server", function()
    local provider = start({ size = 1 })
    local elsewhere = Azure()
    cloud.link_url = elsewhere.url
    expect.ok(provider:grow("web", 1))
    expect.ok(provider:scan())
    expect.words(provider:log(), "credentials go only to " .. cloud.url)
    cloud:add_group({ name = "second" })
    cloud.page_size = 1
    expect.failed(provider:scan_later(), "credentials go only to " .. cloud.url)
    assert.is_false(elsewhere.server:serve(0))
  end)

  it("follows links with raw spaces, as a flexible set of over 50 machines has", function()
    assert.equal(51, #start({ flexible = true, size = 51 }):machines("web", "Running"))
  end)

  it("passes over a machine that has lost its id", function()
    local provider = start({ size = 2 })
    tablex.update(cloud.groups.web.machines[1], { state = "deleting", nameless = true })
    cloud:resize("web", 1)
    expect.ok(provider:scan_later(301))
    expect.healthy(provider:group("web"))
    assert.same(cloud:running("web"), provider:machines("web", "Running"))
  end)

  it("holds back only the set that Compute throttles", function()
    make()
    cloud:add_group({ name = "batch" })
    local provider = driver.ready(cloud, { nodes = { "0:10:web", "0:10:batch" } })
    cloud:mishandle("grow", "set throttled", 1)
    expect.later(provider:grow("web", 1), "throttling this scale set")
    expect.ok(provider:grow("batch", 1))
    expect.ok(provider:scan_later(200))
    expect.later(provider:grow("web", 1), "calls resume in")
    provider:skip(101)
    expect.ok(provider:grow("web", 1))
  end)

  it("buys no more than a small order asks for after a large one has failed", function()
    local provider = start({ size = 1, on_shortage = "leave unfilled", starved = true })
    expect.ok(provider:grow("web", 5))
    cloud:settle()
    expect.ok(provider:scan())
    expect.ok(provider:cancel("web", 5))
    cloud:feed("web")
    expect.later(provider:grow("web", 1), "may yet list machines")
    expect.ok(provider:scan_later(300))
    expect.ok(provider:grow("web", 1))
    cloud:settle()
    expect.ok(provider:scan())
    assert.same({ 2, 2, {} }, { #cloud:running("web"), provider:target("web"), cloud.victims })
  end)

  it("does not take a preempted deletion for done", function()
    local provider = start({ size = 3 })
    local machines = cloud:running("web")
    expect.ok(provider:remove("web", machines[1]))
    cloud:preempt()
    expect.ok(provider:remove("web", machines[2]))
    cloud.groups.web.machines[1].state, cloud.groups.web.target = "running", 2
    cloud:settle()
    expect.ok(provider:scan())
    assert.same({ machines[1], machines[3] }, provider:machines("web", "Running"))
    expect.words(provider:group("web").status.instances[1].deletionError, "Preempted")
  end)

  describe("templates", function()
    local function template_of(group)
      return start(group):group("web").spec.template
    end

    it("have the labels that a node outside zones gets", function()
      local disk = { diffDiskSettings = { option = "Local" }, managedDisk = { storageAccountType = "Standard_LRS" } }
      disk.createOption = "FromImage"
      local group = { no_zones = true, location = "WestEurope", profile = { storageProfile = { osDisk = disk } } }
      local labels = template_of(group).metadata.labels
      assert.equal("", labels["topology.disk.csi.azure.com/zone"])
      assert.equal("westeurope", labels["topology.kubernetes.io/region"])
      assert.equal("linux", labels["beta.kubernetes.io/os"])
      assert.same(
        { "ephemeral", "Standard_LRS" },
        { labels.storageprofile, labels["kubernetes.azure.com/storagetier"] }
      )
    end)

    it("tell NVIDIA's cards from AMD's and from FPGAs", function()
      local labels = template_of({ type = "Standard_NC12s_v3" }).metadata.labels
      assert.same({ "nvidia", "nvidia" }, { labels.accelerator, labels["kubernetes.azure.com/accelerator"] })
      assert.is_nil(template_of({ type = "Standard_NV4as_v4" }).status.capacity["nvidia.com/gpu"])
      local capacity = template_of({ type = "Standard_NP20s" }).status.capacity
      assert.equal("2", capacity["xilinx.com/fpga-xilinx_u250_gen3x16_xdma_shell_2_1-0"])
    end)

    it("have AKS's pod limit and reservations", function()
      local addresses = tablex.new(31, { name = "ip", properties = { privateIPAddressVersion = "IPv4" } })
      local network =
        { networkInterfaceConfigurations = { { name = "nic", properties = { ipConfigurations = addresses } } } }
      local status = template_of({ tags = { poolName = "web" }, profile = { networkProfile = network } }).status
      assert.same({ "30", "3860m" }, { status.allocatable.pods, status.allocatable.cpu })
      assert.equal(650 + 100 + 256, (status.capacity.memory - status.allocatable.memory) / 2 ^ 20)
    end)

    it("warn of a spot set that keeps its evicted machines", function()
      expect.words(start({ spot = true }):log(), "set its eviction policy to Delete")
      assert.is_nil(start({ spot = true, profile = { evictionPolicy = "Delete" } }):log():find("eviction policy"))
    end)
  end)
end)
