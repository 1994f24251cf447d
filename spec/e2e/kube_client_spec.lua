local api = require("spec.support.api")
local certificates = require("spec.support.certificates")
local control_plane = require("spec.support.control_plane")
local files = require("spec.support.files")
local free_port = require("spec.support.free_port")
local json = require("spec.support.json")
local kube_driver = require("spec.support.kube_driver")
local mime = require("mime")
local relay = require("spec.support.relay")
local wait_for = require("spec.support.wait_for")

local ALICE, BOB = "system:serviceaccount:kube-system:alice", "system:serviceaccount:kube-system:bob"
local CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"

describe("the Kubernetes client", function()
  local plane, alice, bob

  setup(function()
    plane = control_plane.start()
    alice, bob = plane:service_account("alice").token, plane:service_account("bob").token
  end)

  local function driver_for(user, cluster, env)
    return kube_driver.start({ kubeconfig = plane:write_kubeconfig(user, cluster) }, env)
  end

  describe("trusting the server", function()
    local function whoami(cluster, env)
      return driver_for({ token = alice }, cluster, env):whoami()
    end

    it("takes the authority as data", function()
      local data = mime.b64(files.read(plane.ca_file))
      assert.equal(ALICE, whoami({ ["certificate-authority"] = false, ["certificate-authority-data"] = data }))
    end)

    it("refuses a server of another authority, even one that the system trusts", function()
      local cluster = { ["certificate-authority"] = certificates.authority().cert }
      local message = whoami(cluster, { SSL_CERT_FILE = plane.ca_file })
      assert.matches("POST " .. plane.url .. "/apis/", message, 1, true)
      assert.matches("certificate.*; check the certificate authority", message)
    end)

    it("falls back on the system's authorities", function()
      assert.matches("check the certificate authority", whoami({ ["certificate-authority"] = false }))
      assert.equal(ALICE, whoami({ ["certificate-authority"] = false }, { SSL_CERT_FILE = plane.ca_file }))
    end)

    it("skips the check when told to", function()
      assert.equal(ALICE, whoami({ ["certificate-authority"] = false, ["insecure-skip-tls-verify"] = true }))
    end)

    it("checks the server's name, or tls-server-name in its place", function()
      local unlisted = "https://localhost:" .. plane.port
      assert.matches("check the certificate authority and the server's name", whoami({ server = unlisted }))
      assert.equal(ALICE, whoami({ server = unlisted, ["tls-server-name"] = "kubernetes.test" }))
      assert.matches("other.test", whoami({ ["tls-server-name"] = "other.test" }), 1, true)
    end)

    it("tunnels through proxy-url", function()
      local proxy = relay.start(plane)
      assert.equal(ALICE, whoami({ ["proxy-url"] = proxy.url, ["tls-server-name"] = "kubernetes.test" }))
      assert.equal("CONNECT 127.0.0.1:" .. plane.port, proxy:requests()[1].line)
    end)
  end)

  describe("credentials", function()
    it("come from files beside the kubeconfig, and are followed when they rotate", function()
      local folder = files.temp_dir()
      local function install(pair, part)
        files.write(folder .. "/pki/" .. part, files.read(pair[part]))
      end
      local first, second = plane.authority:issue("/CN=first"), plane.authority:issue("/CN=second")
      install(first, "cert")
      install(first, "key")
      local config = plane:kubeconfig_for({ ["client-certificate"] = "pki/cert", ["client-key"] = "pki/key" })
      local driver = kube_driver.start({ kubeconfig = files.write(folder .. "/config", json.encode(config)) })
      assert.equal("first", driver:whoami())

      install(second, "cert")
      assert.equal("first", driver:whoami())
      assert.matches("keeping the earlier credentials.*key does not belong", driver:stderr())
      install(second, "key")
      assert.equal("second", driver:whoami())
    end)

    it("may be a certificate as data", function()
      local pair = plane.authority:issue("/CN=inline")
      local user = {
        ["client-certificate-data"] = mime.b64(files.read(pair.cert)),
        ["client-key-data"] = mime.b64(files.read(pair.key)),
      }
      assert.equal("inline", driver_for(user):whoami())
    end)

    it("come from the pod's service account, whose token rotates", function()
      local env, folder = plane:pod_environment(alice)
      local driver = kube_driver.start({ verbosity = 9 }, env)
      assert.equal(ALICE, driver:whoami())
      files.write(folder .. "/token", bob .. "\n")
      assert.equal(BOB, driver:whoami())
      assert.not_matches(bob:sub(-20), driver:stderr(), 1, true)
    end)

    it("that are refused give a clear line, and work once the token file is mended", function()
      local path = files.temp_file("token", "expired")
      local driver = driver_for({ tokenFile = path })
      assert.matches("401: the server does not accept our credentials", driver:whoami())
      files.write(path, alice)
      assert.equal(ALICE, driver:whoami())
    end)

    it("are the token until the token file can be read", function()
      local path = files.temp_dir() .. "/token"
      local driver = driver_for({ token = alice, tokenFile = path })
      assert.equal(ALICE, driver:whoami())
      files.write(path, bob)
      assert.equal(BOB, driver:whoami())
    end)

    it("follow an edited kubeconfig, but never to another context or server", function()
      local config = plane:kubeconfig_for({ token = alice })
      local path = files.temp_file("config", json.encode(config))
      local driver = kube_driver.start({ kubeconfig = path })

      config.users = { { name = "local", user = { token = bob } }, { name = "admin", user = { token = plane.token } } }
      config.contexts[2] = { name = "production", context = { cluster = "local", user = "admin" } }
      config["current-context"] = "production"
      files.write(path, json.encode(config))
      assert.equal(BOB, driver:whoami())

      config.clusters[1].cluster.server = "https://127.0.0.1:" .. free_port()
      config.users[1].user.token = alice
      files.write(path, json.encode(config))
      assert.equal(BOB, driver:whoami())
      assert.matches("now names another server", driver:stderr())
    end)

    it("may impersonate", function()
      assert.equal("carol", driver_for({ token = plane.token, as = "carol", ["as-groups"] = { "g" } }):whoami())
    end)
  end)

  describe("an exec plugin", function()
    local VERSION = "client.authentication.k8s.io/v1"
    local PRINT = 'echo run >> "$FOLDER/runs"; cat "$FOLDER/credential"'

    -- Returns the driver and the plugin's folder.
    local function with_plugin(script, settings, env)
      local folder = files.temp_dir()
      files.write_program(folder .. "/bin/plugin", "#!/bin/sh\n" .. script)
      local config = plane:kubeconfig_for({
        exec = {
          apiVersion = VERSION,
          command = "bin/plugin",
          args = { "two words" },
          env = { { name = "FOLDER", value = folder } },
          provideClusterInfo = true,
        },
      })
      settings = settings or {}
      settings.kubeconfig = files.write(folder .. "/config", json.encode(config))
      return kube_driver.start(settings, env), folder
    end

    local function offer(folder, status)
      files.write(
        folder .. "/credential",
        json.encode({ apiVersion = VERSION, kind = "ExecCredential", status = status })
      )
    end

    it("gets its arguments, and runs once for many calls", function()
      local script = 'echo "$1" > "$FOLDER/argument"; echo "$KUBERNETES_EXEC_INFO" > "$FOLDER/info"; ' .. PRINT
      local driver, folder = with_plugin(script)
      offer(folder, { token = alice })
      driver:tell({ "send", path = "/version" }, { "send", path = "/version" })
      assert.equal(ALICE, driver:whoami())
      assert.equal("run\n", files.read(folder .. "/runs"))
      assert.equal("two words\n", files.read(folder .. "/argument"))
      local request = json.decode(files.read(folder .. "/info")).spec
      assert.is_false(request.interactive)
      assert.equal(plane.url, request.cluster.server)
      assert.equal(files.read(plane.ca_file), (mime.unb64(request.cluster["certificate-authority-data"])))
    end)

    it("may give a certificate, and is asked again when that expires", function()
      local driver, folder = with_plugin(PRINT)
      local pair = plane.authority:issue("/CN=brief")
      offer(folder, {
        clientCertificateData = files.read(pair.cert),
        clientKeyData = files.read(pair.key),
        expirationTimestamp = api.timestamp(-1),
      })
      assert.equal("brief", driver:whoami())
      offer(folder, { token = bob })
      wait_for("the next credential", function()
        return driver:whoami() == BOB
      end)
      assert.equal("run\nrun\n", files.read(folder .. "/runs"))
    end)

    it("is asked again after a 401, and the call is repeated", function()
      local driver, folder = with_plugin(
        PRINT .. '; sed -i "s/revoked/$NEXT/" "$FOLDER/credential"',
        {},
        { NEXT = bob }
      )
      offer(folder, { token = "revoked" })
      assert.equal(BOB, driver:whoami())
    end)

    it("that fails is quoted", function()
      local driver = with_plugin("echo 'session expired;\nlog in again' >&2; exit 3")
      assert.matches("plugin .*/bin/plugin exited with status 3: session expired; log in again$", driver:whoami())
    end)

    it("that prints something else is not quoted", function()
      local message = with_plugin("echo hunter2"):whoami()
      assert.matches("printed no usable credential: line 1: not valid JSON", message)
      assert.not_matches("hunter2", message)
    end)

    it("that is not installed gives the kubeconfig's hint", function()
      local exec = { apiVersion = VERSION, command = "absent-plugin", installHint = "Install it." }
      assert.matches("absent%-plugin cannot be run: No such file.*; Install it.", driver_for({ exec = exec }):whoami())
    end)

    it("that hangs is ended at its deadline", function()
      local driver, folder = with_plugin('echo $$ > "$FOLDER/pid"; exec sleep 60', {}, { AUTOSCALER_EXEC_TIMEOUT = 1 })
      assert.matches("did not finish within 1s", driver:whoami())
      wait_for("the plugin to be gone", function()
        return not files.exists("/proc/" .. tonumber(files.read(folder .. "/pid")))
      end, 20)
    end)
  end)

  describe("a request", function()
    local function relayed(rules, settings)
      local between = relay.start(plane)
      between:set_rules(rules)
      settings = settings or {}
      settings.kubeconfig = between.kubeconfig
      return kube_driver.start(settings), between
    end

    local function creation(name)
      return { method = "POST", path = CONFIG_MAPS, body = { metadata = { name = name } } }
    end

    it("writes, patches and deletes, and passes on the server's own words", function()
      local driver, path = driver_for({ token = plane.token }), CONFIG_MAPS .. "/plain"
      assert.equal(201, driver:request(creation("plain")).status)
      local patch = { data = { a = "é\n" } }
      driver:request({ method = "PATCH", path = path, body = patch, content_type = "application/merge-patch+json" })
      assert.same(patch.data, plane:get(path).data)
      assert.is_true(driver:request({ method = "DELETE", path = path }).ok)
      local reply = driver:request({ path = path .. "?pretty=true" })
      assert.equal("GET " .. path .. ': 404: configmaps "plain" not found', reply.message)
      assert.equal("NotFound", reply.body.reason)
    end)

    it("waits as long as a 429 asks, whatever its method", function()
      local driver, between = relayed({ { match = "POST", status = 429, header = "Retry-After: 1", times = 1 } })
      assert.equal(201, driver:request(creation("throttled")).status)
      local attempts = between:requests()
      assert.equal(2, #attempts)
      assert.is_true(attempts[2].at - attempts[1].at >= 1)
    end)

    it("is repeated after a 5xx only if that is safe", function()
      local driver, between = relayed({ { match = "GET", status = 503, times = 2 }, { match = "POST", status = 500 } })
      assert.is_true(driver:request({ path = "/version" }).ok)
      assert.equal(500, driver:request(creation("failing")).status)
      assert.same({ 3, 1 }, { #between:requests("GET"), #between:requests("POST") })
    end)

    it("is repeated after a 503 with Retry-After, whatever its method", function()
      local driver = relayed({ { match = "POST", status = 503, header = "Retry-After: 1", times = 1 } })
      assert.equal(201, driver:request(creation("turned-away")).status)
    end)

    it("is not repeated when the caller says once", function()
      local driver, between = relayed({ { match = "GET", status = 429, body = "slow\ndown\n" } })
      assert.equal("GET /version: 429: slow down", driver:request({ path = "/version", once = true }).message)
      assert.equal(1, #between:requests())
    end)

    it("that may have been written is not sent twice, even on a reused connection", function()
      local driver, between = relayed({ { match = "POST", lose_answer = true } })
      assert.is_true(driver:request({ path = "/version" }).ok)
      local reply = driver:request(creation("unanswered"))
      assert.same({ 0, true }, { reply.status, reply.maybe_sent })
      assert.equal(1, #between:requests("POST"))
      assert.truthy(plane:find(CONFIG_MAPS .. "/unanswered"))
    end)

    it("says that it was not sent when nothing listens", function()
      local server = "https://127.0.0.1:" .. free_port()
      local reply = driver_for({}, { server = server }):request({ method = "POST", path = "/x", once = true })
      assert.equal("POST " .. server .. "/x: cannot connect: Connection refused", reply.message)
      assert.is_false(reply.maybe_sent)
    end)

    it("gets through on a new connection when the pool has gone silent", function()
      local driver, between = relayed({ { match = "", delay = 0.2, times = 6 } })
      for _ = 1, 6 do
        driver:tell({ "send", path = "/version" })
      end
      driver:await("reply", 6)
      between:stall()
      assert.is_true(driver:request({ path = "/version", timeout = 2 }).ok)
    end)

    it("reuses a connection, however many others are busy", function()
      local proxy, busy = relay.start(plane), 35
      local cluster = { server = plane.url, ["certificate-authority"] = plane.ca_file, ["proxy-url"] = proxy.url }
      local driver = kube_driver.start({ kubeconfig = plane:write_kubeconfig({ token = plane.token }, cluster) })
      for _ = 1, busy do
        driver:tell({ "send", path = "/api/v1/limitranges?watch=true", lane = "urgent" })
      end
      for _ = 1, 5 do
        assert.is_true(driver:request({ path = "/version" }).ok)
      end
      assert.is_true(#proxy:requests() <= busy + 1)
    end)

    it("waits a moment for a connection, but not for as long as the calls before it take", function()
      local driver, between = relayed({ { match = "", withhold_answer = true } })
      local started = require("socket").gettime()
      for _ = 1, 8 do
        driver:tell({ "send", path = "/version" })
      end
      local last = driver:wait_until("eight calls at once", function()
        return between:requests()[8]
      end)
      assert.is_true(last.at - started >= 0.4)
      assert.same({}, driver:happenings("reply"))
    end)

    it("is no success if the reply is not JSON", function()
      local driver = relayed({ { match = "", status = 200, body = "<html>" } })
      assert.matches("200: the reply is not JSON", driver:request({ path = "/version" }).message)
    end)

    it("keeps to the rate, with urgent calls first and background ones last", function()
      local driver, between = relayed({}, { qps = 4, burst = 1 })
      local started = require("socket").gettime()
      driver:tell(
        { "send", path = "/version?background", lane = "background" },
        { "send", path = "/version?cancelled", cancel = true },
        { "send", path = "/version?normal" },
        { "send", path = "/version?normal" },
        { "send", path = "/version?normal" },
        { "send", path = "/version?urgent", lane = "urgent" }
      )
      driver:await("reply", 5)
      local requests = between:requests()
      assert.equal(5, #requests)
      assert.matches("normal", requests[4].line)
      assert.matches("background", requests[5].line)
      assert.is_true(requests[5].at - started >= 0.75)
    end)
  end)
end)
