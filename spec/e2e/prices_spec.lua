-- Fetched prices, with a real API server and each cloud's fake.
local Ec2 = require("spec.providers.support.ec2")
local api = require("spec.support.api")
local autoscaler = require("spec.support.autoscaler")
local control_plane = require("spec.support.control_plane")
local daemon = require("spec.support.daemon")
local files = require("spec.support.files")
local json = require("spec.support.json")
local server = require("spec.providers.support.server")
local tablex = require("pl.tablex")
local wait_for = require("spec.support.wait_for")
local with_prices = require("spec.providers.support.price_services")

local CLOUDS = {
  aws = require("spec.providers.support.aws"),
  azure = require("spec.providers.support.azure"),
  gce = require("spec.providers.support.gce"),
  alicloud = require("spec.providers.support.alicloud"),
}
local STATE, KEY = "autoscaler-policy-state", "prices.cluster-autoscaler.json"
local CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"

describe("fetched prices", function()
  local plane, cloud

  setup(function()
    plane = control_plane.start({})
  end)

  before_each(function()
    plane:delete("/api/v1/namespaces/default/pods")
    plane:delete("/api/v1/nodes")
    plane:try("DELETE", CONFIG_MAPS .. "/" .. STATE)
  end)

  after_each(function()
    assert.same({}, cloud.violations)
  end)

  local function add_node(name, provider_id, labels)
    local resources, now = { cpu = "4", memory = "16Gi", pods = "110" }, api.timestamp()
    local ready = { type = "Ready", status = "True", lastHeartbeatTime = now, lastTransitionTime = now }
    local usual = {
      ["node.kubernetes.io/instance-type"] = cloud.instance_type,
      ["topology.kubernetes.io/zone"] = cloud.zone,
      ["topology.kubernetes.io/region"] = cloud.zone:match("(.*%d)%a$") or cloud.zone:match("(.*)%-"),
    }
    plane:create({
      apiVersion = "v1",
      kind = "Node",
      metadata = { name = name, labels = tablex.union(usual, labels or {}) },
      spec = { providerID = provider_id },
      status = { capacity = resources, allocatable = resources, conditions = { ready } },
    })
  end

  -- Each group gets one node, whose providerID is spelt in another case than the cloud's.
  local function use(provider, groups)
    cloud = with_prices(CLOUDS[provider]())
    for _, group in ipairs(groups or { { name = "web" }, { name = "batch", spot = true } }) do
      cloud:add_group(tablex.union(group, { size = 1 }))
      add_node(group.name, cloud:running(group.name)[1]:upper())
    end
  end

  local function flags(...)
    local all = { "--kubeconfig=" .. plane.kubeconfig, "--cloud-provider=" .. cloud.provider }
    tablex.insertvalues(all, { "--policy-state-configmap=" .. STATE, ... })
    table.insert(all, cloud.flags and "--cloud-config=" .. cloud.flags.cloud_config or nil)
    for name in pairs(cloud.groups) do
      table.insert(all, "--nodes=" .. cloud:nodes_flag(1, 10, name))
    end
    return all
  end

  -- The cloud answers only while the spec waits.
  local function serve_until(what, check)
    return wait_for(what, function()
      repeat
      until not cloud.server:serve(0.02)
      return check()
    end)
  end

  local function finish(arguments)
    local command = autoscaler.spawn(arguments, { env = cloud.env })
    serve_until(arguments[1] .. " to end", function()
      return not command:running()
    end)
    return command:wait()
  end

  local function run(command, ...)
    local arguments = { command, unpack(flags(...)) }
    table.insert(arguments, (command == "cost" or command == "doctor") and "--daemon=none" or nil)
    return finish(arguments)
  end

  local function cost(...)
    local result = run("cost", "-o", "json", ...)
    assert.equal(0, result.status, result.stderr)
    local report = json.decode(result.stdout)
    return report.total.perHour, report, result.stderr
  end

  local function start(...)
    return daemon.start(flags("--leader-elect=false", "--scan-interval=200ms", ...), { env = cloud.env })
  end

  local function store(text)
    local metadata = { name = STATE, namespace = "kube-system" }
    plane:create({ apiVersion = "v1", kind = "ConfigMap", metadata = metadata, data = { [KEY] = text } })
  end

  for provider in tablex.sort(CLOUDS) do
    it("let `cost` price a cluster on " .. provider .. " with no table", function()
      use(provider)
      local total, report = cost()
      assert.same({}, report.fetchedPrices.problems)
      assert.near(0.28, total, 1e-6)
      assert.near(0.08, report.spot.perHour, 1e-6)
      assert.equal(provider == "alicloud" and "CNY" or "USD", report.fetchedPrices.sources[1].currency)
    end)

    it("reach the groups of " .. provider .. ", even an empty one, through a snapshot", function()
      use(provider, { { name = "web" } })
      cloud:add_group({ name = "batch", spot = true })
      local snapshot = run("snapshot", "--expander=price")
      assert.equal(0, snapshot.status, snapshot.stderr)
      local file = files.temp_file("snapshot.json", snapshot.stdout)
      for name, price in pairs({ web = 0.2, batch = 0.08 }) do
        assert.near(
          price,
          autoscaler.json({ "explain", "group", cloud:id(name), "-o", "json", "-f", file }).price,
          1e-6
        )
      end
    end)

    -- Whatever is not for loopback would go to this proxy, so even a broken guard reaches no real host.
    it("are not asked of the public service when " .. provider .. "'s other endpoints are overridden", function()
      use(provider, { { name = "web" } })
      local proxy = server.start(function() end)
      for _, name in ipairs({ "https_proxy", "HTTPS_PROXY" }) do
        cloud.env[name] = proxy.url
      end
      cloud.env.no_proxy, cloud.env.NO_PROXY, cloud.env[cloud.price_override] = false, false, false
      if provider == "aws" then
        for _, service in ipairs({ "AUTO_SCALING", "EC2", "EKS", "STS" }) do
          cloud.env["AWS_ENDPOINT_URL_" .. service] = cloud.url
        end
        cloud.env.AWS_ENDPOINT_URL = false
      elseif provider == "alicloud" then
        -- Without a scaling configuration, building the template makes no call to ECS.
        cloud.groups.web.fields = { ActiveScalingConfigurationId = "" }
      end
      local _, report = cost()
      assert.matches("is not asked.*; set " .. cloud.price_override, report.fetchedPrices.problems[1])
      assert.is_false(proxy:serve(0))
    end)
  end

  it("differ by zone for spot, and by operating system", function()
    use("aws", { { name = "web" } })
    add_node("far", "far", { lifecycle = "spot", ["topology.kubernetes.io/zone"] = "us-east-1b" })
    add_node("windows", "windows", { ["kubernetes.io/os"] = "windows" })
    assert.near(0.2 + 0.16 + 0.384, cost(), 1e-6)
  end)

  it("add up Google's cores, memory and GPUs from one reading of the catalogue, and guess no GPU", function()
    use("gce", { { name = "web" } })
    cloud.filler_pages = 1
    add_node("gpu", "gpu", { ["node.kubernetes.io/instance-type"] = "a2-highgpu-2g" })
    add_node("custom", "custom", { ["node.kubernetes.io/instance-type"] = "n2-custom-4-8192" })
    add_node("starting", "starting", { ["cloud.google.com/gke-accelerator"] = "nvidia-tesla-a100" })
    local total, report = cost()
    assert.near(0.2 + (24 * 0.03 + 170 * 0.004 + 2 * 2.9) + (4 * 0.04 + 8 * 0.005), total, 1e-6)
    assert.same({ 1, 2 }, { report.total.unpriced, cloud:count("price") })
  end)

  it("are fetched only when something needs one that the operator did not give", function()
    use("aws", { { name = "web", price = 1 }, { name = "batch", spot = true } })
    local given = "apiVersion: autoscaler.lua/v1\nkind: PriceTable\nprices: {m5.xlarge: {spot: 0.5}}"
    assert.equal(1.5, (cost("--price-table=" .. files.temp_file("prices.yaml", given))))
    assert.equal(1, (cost("--fetch-prices=false")))
    assert.equal(0, run("plan").status)
    assert.equal(0, cloud:count("price spot_price"))
    local policy = "return { can_remove = function(node) return node.group.price ~= 0 and nil end }"
    assert.equal(0, run("plan", "--policy=" .. files.temp_file("dear.lua", policy)).status)
    assert.same({ 0, 1 }, { cloud:count("price"), cloud:count("spot_price") })
  end)

  it("refuse plain HTTP to another host", function()
    use("azure", { { name = "web" } })
    cloud.env.http_proxy, cloud.env.no_proxy, cloud.env.NO_PROXY = cloud.url, false, false
    cloud.env[cloud.price_override] = "http://prices.invalid"
    assert.matches("AZURE_RETAIL_PRICES_ENDPOINT: plain http", select(3, cost()))
  end)

  it("leave out an absurd price, and keep the last good one after a jump", function()
    use("aws")
    local stored = json.decode(files.read("spec/formats/fetched-prices-v1.json"))
    stored.fetched[1].time = api.timestamp(13 * 3600)
    store(json.encode(stored))
    cloud.prices = { on_demand = 20, spot = 0.00001 }
    local total, report, log = cost()
    assert.same({ 0.192, 1 }, { total, report.total.unpriced })
    assert.matches("20 an hour is not plausible after 0.192", log)
    assert.matches("spot price of m5.xlarge in us%-east%-1a: 1e%-05 an hour is not plausible", log)
  end)

  it("come from the stored sample without a permission, which one warning and `doctor` name", function()
    use("aws", { { name = "web" } })
    add_node("other", "other", { ["node.kubernetes.io/instance-type"] = "c5.xlarge" })
    store(files.read("spec/formats/fetched-prices-v1.json"))
    cloud:mishandle("price", function()
      return { 400, { __type = "AccessDeniedException", Message = "Not authorized" } }
    end)
    local result = run("cost")
    assert.matches("Fetched: 1 price in USD from AWS Price List, at most %d+h", result.stdout)
    assert.same({ 1, 1 }, { select(2, result.stderr:gsub("grant it pricing:GetProducts", "")), cloud:count("price") })
    local findings = run("doctor", "--expander=price").stdout
    assert.matches("ok +prices +1 price in USD from AWS Price List", findings)
    assert.matches("warning +prices [^\n]*grant it pricing:GetProducts", findings)
  end)

  it("are fetched by the daemon once `cost` asks, and outlast a restart during an outage", function()
    use("aws")
    local running = start()
    serve_until("a decision", function()
      return running:metric("autoscaler_spend_unpriced_nodes", { node_group = "web" }) == 1
    end)
    assert.equal(0, cloud:count("price spot_price"))
    local result = finish({ "cost", "-o", "json", "--daemon=" .. running.url })
    assert.near(0.28, json.decode(result.stdout).total.perHour, 1e-6)
    serve_until("the prices to be stored", function()
      return ((plane:find(CONFIG_MAPS .. "/" .. STATE) or {}).data or {})[KEY]
    end)
    running:stop()

    cloud:mishandle("price spot_price", "lose_request")
    running = start("--expander=price")
    serve_until("the stored prices", function()
      return running:metric("autoscaler_spend_per_hour", { node_group = "batch" }) == 0.08
        and running:metric("autoscaler_fetched_price_age_seconds", { source = "AWS Price List" })
    end)
  end)

  it("are asked for a Fleet's nodes, but not for each offering, when the whole list cannot be read", function()
    local path = "/apis/autoscaler.lua/v1/fleets"
    plane:kubectl({ "apply", "-f", "deploy/crds/fleet.yaml" })
    wait_for("Fleets to be served", function()
      return plane:find(path)
    end)
    cloud = Ec2()
    assert.equal(201, (plane:try("POST", path, cloud:fleet())))
    finally(function()
      plane:delete(path)
    end)
    add_node("lone", "lone")
    local asked = {}
    cloud:mishandle("price", function(_, call, request)
      local type = request.body:match('"instanceType","Value":"(.-)"')
      asked[type or "list"] = true
      return type and call.run() or cloud:refusal("denied", call)
    end)
    assert.equal(0.2, (cost("--cluster-name=shop")))
    assert.same({ list = true, [cloud.instance_type] = true }, asked)
  end)

  it("do not hold back a scale-up while their service throttles", function()
    use("aws", { { name = "web" } })
    cloud:mishandle("price", function()
      return { 400, { __type = "ThrottlingException" }, { ["Retry-After"] = 900 } }
    end)
    local running = start("--expander=price")
    serve_until("the fetch to fail", function()
      return running:metric("autoscaler_fetched_prices_failing") == 1
    end)
    for _, name in ipairs({ "first", "second" }) do
      local spec = { containers = { { name = "app", image = "app", resources = { requests = { cpu = "3" } } } } }
      spec.terminationGracePeriodSeconds = 0
      local pod = plane:create({ apiVersion = "v1", kind = "Pod", metadata = { name = name }, spec = spec })
      local condition = { type = "PodScheduled", status = "False", reason = "Unschedulable" }
      plane:patch(api.path_of(pod) .. "/status", { status = { conditions = { condition } } })
    end
    serve_until("the order", function()
      return cloud:target("web") > 1
    end)
    assert.equal(1, #running:log_lines("cannot fetch prices"))
  end)
end)
