-- Credentials go to the cloud's own verified endpoint, and nowhere else.
local certificates = require("spec.support.certificates")
local driver = require("spec.providers.support.driver")
local expect = require("spec.providers.support.expect")
local server = require("spec.providers.support.server")

for _, name in ipairs({ "aws", "gce", "azure", "alicloud" }) do
  describe(name, function()
    local cloud, flags

    before_each(function()
      cloud = require("spec.providers.support." .. name)()
      cloud:add_group({ name = "web" })
      flags = { nodes = { cloud:nodes_flag(0, 10, "web") } }
    end)

    for _, kind in ipairs({ "sign_in", "list" }) do
      it("follows no redirect of a " .. kind, function()
        local elsewhere = server.start(error)
        cloud:mishandle(kind, function()
          return { 307, "", { Location = elsewhere.url }, garbled = true }
        end)
        expect.failed(driver.start(cloud, flags):scan(), "307")
        assert.is_false(elsewhere:serve(0))
      end)
    end

    it("sends nothing to a server whose certificate it cannot verify", function()
      local secure = "https://" .. cloud.server.host
      local env = { SSL_CERT_FILE = certificates.authority().cert, CLOUDSDK_AUTH_TOKEN_HOST = secure }
      for variable, value in pairs(cloud.env) do
        env[variable] = env[variable] or value and value:gsub("^http://", "https://")
      end
      cloud.server.tls = certificates.authority():issue("/CN=cloud", "IP:127.0.0.1")
      expect.failed(driver.start(cloud, flags, env):scan(), "certificate")
      assert.equal(0, cloud:count())
    end)
  end)
end

it("a cloud's reply may not pass 64 MiB", function()
  local cloud = require("spec.providers.support.aws")()
  cloud:add_group({ name = "web" })
  local provider = driver.ready(cloud, { nodes = { "0:10:web" } })
  cloud:mishandle("grow", function()
    return { 200, (" "):rep(2 ^ 26 + 1), garbled = true }
  end)
  expect.failed(provider:grow("web", 1), "larger than the limit")
end)

describe("plain http to a host that is not known to be local is refused at the start:", function()
  for name, variables in pairs({
    aws = { "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_STS", "AWS_EC2_METADATA_SERVICE_ENDPOINT" },
    gce = { "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", "GCE_METADATA_HOST" },
    azure = {
      "HOSTED_RESOURCE_PROXY_URL",
      "ARM_BASE_URL_FOR_AP_CLIENT",
      "AZURE_AUTHORITY_HOST",
      "AZURE_POD_IDENTITY_AUTHORITY_HOST",
    },
    alicloud = { "ALIBABA_CLOUD_ESS_ENDPOINT", "ALIBABA_CLOUD_STS_ENDPOINT", "METADATA_ENDPOINT" },
  }) do
    for _, variable in ipairs(variables) do
      it(variable, function()
        local cloud = require("spec.providers.support." .. name)()
        -- libcurl resolves this name to loopback, so even without the check a request could only reach the fake.
        local env = { [variable] = "http://" .. cloud.server.host:gsub("127.0.0.1", "cloud.localhost") }
        local flags = { nodes = { cloud:nodes_flag(0, 10, "web") } }
        expect.words(driver.refusal(cloud, flags, env), variable .. ": plain http")
        assert.is_false(cloud.server:serve(0))
      end)
    end
  end
end)
