local Gce = require("spec.providers.support.gce")
local conformance = require("spec.providers.support.conformance")
local driver = require("spec.providers.support.driver")
local expect = require("spec.providers.support.expect")
local files = require("spec.support.files")
local json = require("spec.support.json")
local tablex = require("pl.tablex")

describe("gce conforms:", function()
  conformance(Gce, "unfilled_orders")
end)

describe("gce", function()
  local cloud, web

  local function make(group)
    cloud = Gce()
    cloud:add_group(tablex.union({ name = "web" }, group or {}))
    web = { nodes = { cloud:nodes_flag(0, 10, "web") } }
  end

  local function start(group)
    make(group)
    return driver.ready(cloud, web)
  end

  it("gives machines their project's ID when the group is named by the project's number", function()
    make({ size = 2 })
    local id = cloud:id("web"):gsub("/shop/", "/1234/")
    local instances = driver.ready(cloud, { nodes = { "0:10:" .. id } }).groups[id].status.instances
    assert.same(cloud:running("web"), { instances[1].providerID, instances[2].providerID })
  end)

  describe("credentials", function()
    local function federate(source, impersonation)
      cloud.needs_impersonation = impersonation
      cloud:rotate({
        type = "external_account",
        audience = cloud.audience,
        subject_token_type = "urn:ietf:params:oauth:token-type:jwt",
        token_url = cloud.url .. "/v1/token",
        credential_source = source,
        service_account_impersonation_url = impersonation
          and ("%s/v1/projects/-/serviceAccounts/%s:generateAccessToken"):format(cloud.url, cloud.identity),
      })
      return driver.start(cloud, web)
    end

    it("come from the metadata server, which also names the account", function()
      make()
      local provider = driver.ready(cloud, web, { GOOGLE_APPLICATION_CREDENTIALS = false })
      cloud:mishandle("grow", "denied")
      expect.failed(provider:grow("web", 1), "createInstances as " .. cloud.identity)
    end)

    it("come from a federated token in a file, which is read again when it changes", function()
      make()
      local path = files.temp_file("token", cloud.subject_token)
      local provider = federate({ file = path })
      expect.ok(provider:scan())
      cloud.subject_token = cloud:secret("subject")
      files.write(path, cloud.subject_token)
      expect.ok(provider:scan_later())
      assert.equal(2, cloud:count("sign_in"))
    end)

    it("come from a federated token at a URL, by way of a service account", function()
      make()
      local format = { type = "json", subject_token_field_name = "value" }
      local source = { url = cloud.url .. "/subject", headers = { ["X-Proof"] = "yes" }, format = format }
      expect.ok(federate(source, true):scan())
      assert.equal(3, cloud:count("sign_in"))
    end)

    it("are not fetched over plain http from a host that is not known to be local", function()
      make()
      local source = { url = cloud.url:gsub("127.0.0.1", "cloud.localhost") .. "/subject" }
      expect.failed(federate(source):scan(), "credential_source.url: plain http")
      assert.equal(0, cloud:count())
    end)

    it("that the pool refuses are explained", function()
      make()
      local provider = federate({ file = files.temp_file("token", cloud:secret("stale")) }, true)
      expect.failed(provider:scan(), cloud.identity, "the token exchange: invalid_grant", "workload identity pool")
    end)

    it("come from the cloud config's token-url", function()
      make()
      cloud.needs_impersonation = true
      local config = ('[global]\ntoken-url = %s/x:generateAccessToken\ntoken-body = "%s"\n'):format(
        cloud.url,
        json.encode({ scope = { "all" } }):gsub('"', '\\"')
      )
      driver.ready(cloud, tablex.union(web, { cloud_config = files.temp_file("gce.conf", config) }))
      assert.equal("/x:generateAccessToken", cloud.calls[3].name)
    end)

    for words, fields in pairs({
      ["invalid_grant"] = { private_key_id = "deleted" },
      ["private_key is not an RSA key"] = { private_key = "mislaid" },
      ["its type must be service_account, external_account, authorized_user"] = { type = "other" },
      ["credential_source needs a file"] = { type = "external_account", audience = "pool" },
    }) do
      it("that are wrong give: " .. words, function()
        make()
        cloud:rotate(fields)
        expect.failed(driver.start(cloud, web):scan(), "no credentials for", words, "; check ")
      end)
    end
  end)

  describe("discovery", function()
    local function names_found(flags)
      local names = tablex.imap(function(id)
        return id:match("[^/]+$")
      end, tablex.keys(driver.ready(cloud, flags).groups))
      table.sort(names)
      return names
    end

    it("takes a prefix or a whole name, and adds up flags", function()
      make()
      for _, name in ipairs({ "pool", "pool-1", "web-2" }) do
        cloud:add_group({ name = name })
      end
      local rules = { "mig:namePrefix=pool,min=0,max=3", "mig:name=web,min=1,max=20" }
      assert.same({ "pool-1", "web" }, names_found({ node_group_auto_discovery = rules }))
    end)

    it("takes a prefix as a regular expression", function()
      make()
      cloud:add_group({ name = "pool-a-1" })
      cloud:add_group({ name = "pool-c-1" })
      assert.same({ "pool-a-1" }, names_found({ node_group_auto_discovery = { "mig:namePrefix=pool-[ab],max=3" } }))
      expect.words(
        driver.refusal(cloud, { node_group_auto_discovery = { "mig:namePrefix=pool-[,max=3" } }),
        "namePrefix: "
      )
    end)

    it("searches its own zone, the configured one, or with --regional the whole region", function()
      make({ name = "auto-a" })
      cloud:add_group({ name = "auto-b", zone = "us-central1-b" })
      local flags = { node_group_auto_discovery = { cloud.discovery } }
      local config = files.temp_file("gce.conf", "[Global]\nproject-id = shop\nlocal-zone = us-central1-b\n")
      assert.same({ "auto-a" }, names_found(flags))
      assert.same({ "auto-b" }, names_found(tablex.union(flags, { cloud_config = config })))
      assert.same({ "auto-a", "auto-b" }, names_found(tablex.union(flags, { regional = true })))
    end)

    it("keeps the groups of a zone that is down, and goes on with the others", function()
      make({ name = "auto-a" })
      cloud:add_group({ name = "auto-b", zone = "us-central1-b", size = 1 })
      local provider = driver.ready(cloud, { node_group_auto_discovery = { cloud.discovery }, regional = true })
      cloud.zone_down = "us-central1-b"
      expect.ok(provider:scan_later())
      expect.words(provider:group("auto-b").status.problem, "zone us-central1-b", "The zone is unavailable")
      assert.same(cloud:running("auto-b"), provider:machines("auto-b", "Running"))
      expect.ok(provider:grow("auto-a", 1))
    end)

    it("fails on an empty project or zone from the cloud, and asks again later", function()
      for field, words in pairs({ project = "project/project-id", zone = "instance/zone", other_zone = "zones" }) do
        make({ name = "auto-a" })
        cloud[field] = ""
        local provider = driver.start(cloud, { node_group_auto_discovery = { cloud.discovery }, regional = true })
        expect.words(provider:scan().message, "the reply has no valid " .. words)
        cloud[field] = nil
        expect.ok(provider:scan_later(3600))
        expect.healthy(provider:group("auto-a"))
      end
    end)

    it("passes over a listed group whose name could not be in a URL", function()
      make({ name = "auto-a" })
      cloud:add_group({ name = "auto-b/c", size = 1 })
      assert.same({ "auto-a" }, names_found({ node_group_auto_discovery = { cloud.discovery } }))
    end)

    it("refuses a configured project or zone with a slash", function()
      make()
      for _, key in ipairs({ "project-id", "local-zone" }) do
        local config = files.temp_file("gce.conf", ("[Global]\n%s = a/b\n"):format(key))
        local flags = { node_group_auto_discovery = { cloud.discovery }, cloud_config = config }
        expect.words(driver.refusal(cloud, flags), config, key, "a name, with no slash")
      end
    end)

    it("refuses flags that it cannot use", function()
      make()
      local regional = "0:1:https://www.googleapis.com/compute/v1/projects/shop/regions/us-central1/instanceGroups/web"
      expect.words(driver.refusal(cloud, { nodes = { regional } }), "expected a zonal group's URL")
      for flag, words in pairs({
        ["mig:prefix=a,max=1"] = '"prefix" is not one of',
        ["mig:namePrefix=a"] = "the maximum size",
      }) do
        expect.words(driver.refusal(cloud, { node_group_auto_discovery = { flag } }), flag, words)
      end
    end)
  end)

  describe("templates", function()
    local function template_of(group)
      return start(group):group("web").spec.template
    end

    it("take what is reserved from what pods may use", function()
      local variables = "kube_reserved=cpu=80m,memory=1Gi,ephemeral-storage=1Gi;evictionHard=memory.available=200Mi"
      local status = template_of({ kube_env = "AUTOSCALER_ENV_VARS: " .. variables }).status
      assert.equal("3920m", status.allocatable.cpu)
      assert.equal((1024 + 200) * 2 ^ 20, status.capacity.memory - status.allocatable.memory)
      local disk = status.capacity["ephemeral-storage"]
      assert.near(94.2, disk / 2 ^ 30, 0.1)
      assert.near(disk * 0.9 - 2 ^ 30, status.allocatable["ephemeral-storage"] + 0, 1)
    end)

    it("fall back on the older kube-env variables", function()
      local template = template_of({
        kube_env = "NODE_LABELS: a=b\nNODE_TAINTS: c=d:NoExecute\nKUBELET_TEST_ARGS: --kube-reserved=cpu=1 --v=2",
        template_scope = "/regions/us-central1",
      })
      assert.same({ "b", "3" }, { template.metadata.labels.a, template.status.allocatable.cpu })
      assert.same({ { key = "c", value = "d", effect = "NoExecute" } }, template.spec.taints)
    end)

    it("come from the main version, not from a canary", function()
      make()
      cloud:add_group({ name = "canary", type = "t2a-standard-1" })
      local link = "https://www.googleapis.com/compute/v1/projects/shop/global/instanceTemplates/"
      local canary = { instanceTemplate = link .. "canary", targetSize = { fixed = 1, calculated = 0 } }
      local main = { instanceTemplate = link .. "web", targetSize = { calculated = 0 } }
      cloud.groups.web.fields = { versions = { canary, main } }
      assert.equal("4", driver.ready(cloud, web):group("web").spec.template.status.capacity.cpu)
    end)

    it("know custom, Arm and GPU machines", function()
      assert.equal("6", template_of({ type = "n2-custom-6-12288-ext" }).status.capacity.cpu)
      assert.equal("arm64", template_of({ type = "t2a-standard-1" }).metadata.labels["kubernetes.io/arch"])
      assert.equal("2", template_of({ type = "a2-highgpu-2g" }).status.capacity["nvidia.com/gpu"])
      local attached = { { acceleratorType = "nvidia-tesla-t4", acceleratorCount = 1 } }
      assert.equal("1", template_of({ accelerators = attached }).status.capacity["nvidia.com/gpu"])
    end)

    it("survive a kube-env that is not YAML, without quoting it", function()
      local provider = start({ kube_env = "]: [" })
      assert.equal("4", provider:group("web").spec.template.status.capacity.cpu)
      expect.words(provider:log(), "kube-env is ignored")
    end)
  end)

  it("removes several machines in one call", function()
    local provider = start({ size = 3 })
    local removals = tablex.imap(function(machine)
      return { ["do"] = "remove", group = "web", machine = machine }
    end, cloud:running("web"))
    assert.same({ "ok", "ok", "ok" }, provider:together(removals))
    assert.same({ 1, 0 }, { cloud:count("remove"), cloud:target("web") })
  end)

  it("repeats a lost request with the same id and the same names", function()
    local provider, sent = start(), {}
    cloud:mishandle("grow", function(_, call, request)
      table.insert(sent, request.target .. request.body)
      return sent[2] and call.run()
    end)
    expect.ok(provider:grow("web", 2))
    assert.same({ sent[1], sent[1] }, sent)
  end)

  it("fails an order with its operation's error, unless that is a rate limit", function()
    local provider = start()
    cloud.operation_error = { errors = { { code = "QUOTA_EXCEEDED", message = "Quota 'CPUS' exceeded." } } }
    local result = provider:grow("web", 1)
    expect.failed(result, "createInstances: Quota 'CPUS' exceeded.")
    assert.same({ "QUOTA_EXCEEDED", 0 }, { result.code, provider:target("web") })
    cloud.operation_error = { errors = { { code = "RESOURCE_OPERATION_RATE_EXCEEDED", message = "Too fast." } } }
    expect.later(provider:grow("web", 1), "Too fast.")
  end)

  it("checks the group when it cannot learn how an operation ended", function()
    local provider = start()
    cloud:mishandle("operation", "denied")
    expect.ok(provider:grow("web", 1))
    assert.same({ 1, 1 }, { cloud:count("grow"), provider:target("web") })
  end)

  it("does not condemn a machine that is running after all, or was only throttled", function()
    local provider = start({ size = 2 })
    tablex.update(cloud.groups.web.machines[1], { state = "failed", status = "RUNNING" })
    tablex.update(cloud.groups.web.machines[2], { state = "failed", code = "RATE_LIMIT_EXCEEDED" })
    expect.ok(provider:scan_later())
    assert.equal(2, #provider:machines("web", "Creating"))
    expect.healthy(provider:group("web"))
  end)

  it("never lowers a group by count, even if its machines are not listed", function()
    local provider = start({ size = 2 })
    cloud:mishandle("machines", "hollow", 1)
    expect.failed(provider:cancel("web", 2), "has no valid instance")
    cloud:resize("web", 3)
    expect.later(provider:cancel("web", 1), "has yet to name the machines")
    assert.equal(3, cloud:target("web"))
  end)

  it("warns of Compute Engine's own autoscaler, and leaves a standby pool alone", function()
    expect.words(start({ fields = { status = { autoscaler = "x" } } }):log(), "own autoscaler is attached")
    expect.words(start({ fields = { targetStoppedSize = 1 } }):group("web").status.problem, "standby pool")
  end)

  it("grows a group whose base name has a counter", function()
    expect.ok(start({ fields = { baseInstanceName = "vm-###[5]" } }):grow("web", 1))
    assert.matches("^vm%-%w+$", cloud.groups.web.machines[1].name)
  end)

  it("lists a queued machine, which has no URL, as one that cannot be deleted", function()
    local provider = start({ size = 2 })
    cloud.groups.web.machines[2].state = "queued"
    expect.ok(provider:scan_later())
    expect.healthy(provider:group("web"))
    local queued = provider:group("web").status.instances[2]
    assert.equal("Creating", queued.state)
    expect.words(queued.deletionBlocked, "resize request")
  end)

  it("splits an order of over 1,000 machines", function()
    make()
    expect.ok(driver.ready(cloud, { nodes = { cloud:nodes_flag(0, 2000, "web") } }):grow("web", 1001))
    assert.same({ 2, 1001 }, { cloud:count("grow"), cloud:target("web") })
  end)
end)
