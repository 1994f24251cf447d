-- AKS's pools of plain virtual machines, against the Azure fake with one such pool added.
local Azure = require("spec.providers.support.azure")
local driver = require("spec.providers.support.driver")
local expect = require("spec.providers.support.expect")
local json = require("spec.support.json")
local tablex = require("pl.tablex")

local CLUSTER = "/subscriptions/sub-1/resourceGroups/aks/providers/Microsoft.ContainerService/managedClusters/shop"
local VMS = "/subscriptions/sub-1/resourceGroups/MC_shop/providers/Microsoft.Compute/virtualMachines"
local ENV = { CLUSTER_NAME = "shop", ARM_CLUSTER_RESOURCE_GROUP = "aks" }
local USUAL, OTHER = "mixed/" .. Azure.instance_type, "mixed/Standard_Other"
local FLAGS = { nodes = { "0:10:" .. USUAL, "0:10:" .. OTHER } }

describe("an Azure VM pool", function()
  local cloud, pool, deleted

  local function counts()
    local manual = pool.virtualMachinesProfile.scale.manual
    return { manual[1].count, manual[2].count }
  end

  local function vm(name, pool_name, size)
    local properties = { provisioningState = "Succeeded", hardwareProfile = { vmSize = size } }
    local tags = { ["aks-managed-poolName"] = pool_name }
    return { id = VMS .. "/" .. name, location = "westeurope", tags = tags, properties = properties }
  end

  local function answer(request)
    if request.path == CLUSTER then
      return { 200, { location = "westeurope", properties = { nodeResourceGroup = "MC_shop" } } }
    elseif request.path == VMS then
      local size = Azure.instance_type
      local vms = { vm("a", "mixed", size), vm("b", "mixed", "Standard_Other"), vm("c", "system", size) }
      return { 200, { value = vms } }
    elseif request.path == CLUSTER .. "/agentPools/mixed/deleteMachines" then
      deleted = json.decode(request.body).machineNames
      return { 202, "" }
    end
    cloud:insist(request.path == CLUSTER .. "/agentPools/mixed", "no such path")
    if request.method == "PUT" then
      cloud:insist(request.headers["if-match"] == pool.eTag and pool.provisioningState == "Succeeded", "a stale write")
      pool = json.decode(request.body).properties
      pool.eTag, pool.provisioningState = pool.eTag .. "1", "Scaling"
    end
    return { 200, { properties = pool } }
  end

  before_each(function()
    cloud, deleted = Azure(), nil
    local manual = { { size = Azure.instance_type, count = 1 }, { size = "Standard_Other", count = 1 } }
    pool = { provisioningState = "Succeeded", eTag = "1", virtualMachinesProfile = { scale = { manual = manual } } }
    pool.maxPods, pool.nodeLabels, pool.nodeTaints = 30, { team = "vision" }, { "gpu=yes:NoSchedule" }
    pool.powerState, pool.scaleDownMode, pool.osType = { code = "Running" }, "Delete", "Linux"
    pool.scaleSetPriority, pool.scaleSetEvictionPolicy, pool.tags = "Regular", "Delete", { owner = "shop" }
    pool.availabilityZones, pool.osDiskType, pool.osDiskSizeGB = { "2" }, "Managed", 128
    function cloud.route(self, request)
      if request.path ~= VMS and not request.path:find(CLUSTER, 1, true) then
        return Azure.route(self, request)
      end
      return self:call(request.path, "pool", nil, function()
        return answer(request)
      end)
    end
  end)

  it("has a group for each size, with its own machines and the pool's template", function()
    local provider = driver.ready(cloud, FLAGS, ENV)
    assert.same({ "azure://" .. VMS:gsub("MC_", "mc_") .. "/a" }, provider:machines(USUAL, "Running"))
    local template = provider:group(USUAL).spec.template
    assert.same({ "vision", "mixed" }, { template.metadata.labels.team, template.metadata.labels.agentpool })
    assert.same({ { key = "gpu", value = "yes", effect = "NoSchedule" } }, template.spec.taints)
    assert.same({ 4, 30 }, { tonumber(template.status.capacity.cpu), tonumber(template.status.capacity.pods) })
  end)

  it("never undoes one size's order with another's", function()
    local provider = driver.ready(cloud, FLAGS, ENV)
    local orders = { { ["do"] = "grow", group = USUAL, count = 2 }, { ["do"] = "grow", group = OTHER, count = 2 } }
    local outcomes = provider:together(orders)
    local waiting = outcomes[1] == "later" and USUAL or OTHER
    table.sort(outcomes)
    assert.same({ "later", "ok" }, outcomes)
    pool.provisioningState = "Succeeded"
    expect.ok(provider:grow(waiting, 2))
    assert.same({ { 3, 3 }, "vision" }, { counts(), pool.nodeLabels.team })
  end)

  it("has its machines where AKS hosts them, and its own calls at their own server", function()
    local hosted_vms = "/subscriptions/hosted/resourceGroups/inside/providers/Microsoft.Compute/virtualMachines"
    local hosted, route = Azure(), cloud.route
    hosted.issued = cloud.issued
    function hosted.route(self, request)
      self:insist(request.path:find("^/subscriptions/hosted/"), "not the hosted subscription")
      return self:call(request.path, "list", nil, function()
        return {
          200,
          { value = request.path == hosted_vms and { vm("z", "mixed", Azure.instance_type) } or json.empty_array },
        }
      end)
    end
    function cloud.route(self, request)
      self:insist(not request.path:find("Microsoft.Compute"), "a call for the hosted subscription")
      return route(self, request)
    end
    -- The driver serves one cloud, so this one answers in its turn.
    local serve = cloud.server.serve
    function cloud.server.serve(self, seconds)
      return hosted.server:serve(0) or serve(self, seconds)
    end
    local env =
      { HOSTED_SUBSCRIPTION_ID = "hosted", HOSTED_RESOURCE_GROUP = "inside", HOSTED_RESOURCE_PROXY_URL = hosted.url }
    local provider = driver.ready(cloud, FLAGS, tablex.union(ENV, env))
    assert.matches("/z$", provider:machines(USUAL, "Running")[1])
    expect.ok(provider:grow(USUAL, 1))
    assert.same({ { 2, 1 }, {} }, { counts(), hosted.violations })
  end)

  it("deletes a machine by name", function()
    local provider = driver.ready(cloud, FLAGS, ENV)
    expect.ok(provider:remove(OTHER, provider:machines(OTHER, "Running")[1]))
    assert.same({ { "b" }, 0, 1 }, { deleted, provider:target(OTHER), provider:target(USUAL) })
  end)

  it("is left alone without a profile for the size, and needs the cluster's name", function()
    pool.virtualMachinesProfile.scale.manual[2] = nil
    expect.words(driver.ready(cloud, FLAGS, ENV):group(OTHER).status.problem, "one manual scale profile")
    expect.words(driver.refusal(cloud, FLAGS), "CLUSTER_NAME")
  end)
end)
