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
          return { 307, "", { Location = elsewhere.url } }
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
    return { 200, (" "):rep(2 ^ 26 + 1) }
  end)
  expect.failed(provider:grow("web", 1), "larger than the limit")
end)
