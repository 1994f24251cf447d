local certificates = require("spec.support.certificates")
local files = require("spec.support.files")
local free_port = require("spec.support.free_port")
local json = require("spec.support.json")
local kube_driver = require("spec.support.kube_driver")

-- Opening a client sends nothing, so no server listens here.
local SERVER = "https://127.0.0.1:" .. free_port()

local function config(cluster, user)
  cluster.server = cluster.server == nil and SERVER or cluster.server or nil
  return json.encode({
    ["current-context"] = "main",
    contexts = { { name = "main", context = { cluster = "c", user = "u" } } },
    clusters = { { name = "c", cluster = cluster } },
    users = { { name = "u", user = user } },
  })
end

describe("finding the cluster", function()
  local function naming(path)
    return files.temp_file("config", config({ server = SERVER .. path }, {}))
  end

  local function pod_environment()
    local folder = files.temp_dir()
    files.write(folder .. "/token", "t")
    files.write(folder .. "/ca.crt", files.read(certificates.authority().cert))
    return { KUBERNETES_SERVICE_HOST = "::1", KUBERNETES_SERVICE_PORT = 6443, AUTOSCALER_SERVICE_ACCOUNT_DIR = folder }
  end

  it("prefers the flags, then KUBECONFIG, then the pod, then the home folder", function()
    local env, home = pod_environment(), files.temp_dir()
    files.write(home .. "/.kube/config", files.read(naming("/home")))
    env.HOME, env.KUBECONFIG = home, naming("/variable")
    assert.equal(SERVER .. "/flag", kube_driver.start({ kubeconfig = naming("/flag/"), server = SERVER }, env).server)
    assert.equal(SERVER, kube_driver.start({ server = SERVER .. "?inClusterConfig=false" }, env).server)
    assert.equal(SERVER .. "/variable", kube_driver.start({}, env).server)
    env.KUBECONFIG = nil
    assert.equal("https://[::1]:6443", kube_driver.start({}, env).server)
    assert.equal(SERVER .. "/home", kube_driver.start({}, { HOME = home }).server)
  end)

  it("merges a KUBECONFIG list, in which the first to say something wins and a file may be missing", function()
    local first = files.temp_file(
      "first",
      ("current-context: other\nclusters:\n- name: second\n  cluster: {server: '%s/first'}\n"):format(SERVER)
    )
    local second = files.temp_file(
      "second",
      ([[
current-context: main
contexts:
- {name: main, context: {cluster: c}}
- {name: other, context: {cluster: second}}
clusters:
- {name: c, cluster: {server: "%s/main"}}
- {name: second, cluster: {server: "%s/shadowed"}}
]]):format(SERVER, SERVER)
    )
    local env =
      { KUBECONFIG = table.concat({ first .. ".absent", "", files.temp_file("empty", ""), first, second }, ":") }
    assert.equal(SERVER .. "/first", kube_driver.start({}, env).server)
    assert.equal(SERVER .. "/main", kube_driver.start({ context = "main" }, env).server)
  end)

  it("says what to do when there is nothing to go by", function()
    assert.matches("not a pod, and .*/.kube/config does not exist; pass %-%-kubeconfig", kube_driver.refusal({}))
  end)

  it("names the token that a pod lacks", function()
    local env = pod_environment()
    os.remove(env.AUTOSCALER_SERVICE_ACCOUNT_DIR .. "/token")
    assert.matches("/token: No such file or directory; set automountServiceAccountToken", kube_driver.refusal({}, env))
  end)

  it("refuses an option of --kubernetes that it would otherwise ignore", function()
    assert.matches("^%-%-kubernetes: the only options", kube_driver.refusal({ server = SERVER .. "?auth=/x" }))
  end)
end)

describe("a bad kubeconfig gets one line with the place and the cause:", function()
  local authority, pair, other_pair

  setup(function()
    authority = certificates.authority()
    pair, other_pair = authority:issue("/CN=a"), authority:issue("/CN=b")
  end)

  local function refused(text, expected, context)
    local path = files.temp_file("config", text)
    local line = kube_driver.refusal({ kubeconfig = path, context = context })
    assert.matches("kubeconfig " .. path .. ": ", line, 1, true)
    assert.matches(expected, line, 1, true)
    assert.not_matches("hunter2", line)
  end

  it("a file that is not there", function()
    local path = files.temp_dir() .. "/absent"
    assert.equal("kubeconfig " .. path .. ": No such file or directory", kube_driver.refusal({ kubeconfig = path }))
  end)

  it("a context that is not there", function()
    refused(config({}, {}), 'no context is named "mian"; did you mean "main"?', "mian")
  end)

  it("a key of another certificate", function()
    local user = { ["client-certificate"] = pair.cert, ["client-key"] = other_pair.key }
    refused(config({}, user), "users[0].user: the client key does not belong to the client certificate")
  end)

  it("a certificate without its key", function()
    refused(config({}, { ["client-certificate"] = pair.cert }), "users[0].user.client-key: is required")
  end)

  it("an authority that is also to be ignored", function()
    local cluster = { ["certificate-authority"] = authority.cert, ["insecure-skip-tls-verify"] = true }
    refused(config(cluster, {}), "clusters[0].cluster.insecure-skip-tls-verify: contradicts")
  end)

  local plugin = "client.authentication.k8s.io/v1"
  for _, case in ipairs({
    { "broken YAML", "users:\n- user:\n\ttoken: hunter2\n", "line 3: not valid YAML" },
    { "broken JSON", '{"users":\n[{"token": "hunter2"', "line 2: not valid JSON" },
    { "not a mapping", "hunter2", "expected a mapping, found text" },
    { "an empty file", "", "current-context is not set" },
    { "a user that is not there", config({}, {}):gsub('"name":"u"', '"name":"v"'), 'no user is named "u"' },
    { "no server", config({ server = false }, {}), "clusters[0].cluster.server: is required" },
    { "another scheme", config({ server = "ftp://x" }, {}), "server: the URL must start with https://" },
    { "a password in the URL", config({ server = "https://me:hunter2@localhost" }, {}), "must have no user name" },
    { "a bad proxy", config({ ["proxy-url"] = "me:hunter2@proxy" }, {}), "proxy-url: must start with" },
    { "bad base64", config({ ["certificate-authority-data"] = "hunter2!" }, {}), "-data: is not base64" },
    { "data that is no certificate", config({ ["certificate-authority-data"] = "aGk=" }, {}), "holds no certificate" },
    { "a token file that is not there", config({}, { tokenFile = "gone" }), "/gone: No such file" },
    { "a token of two lines", config({}, { token = "hunter2\nX: y" }), "user.token: the token holds a line break" },
    { "a token that is a number", config({}, { token = 12 }), "user.token: expected text, found a number" },
    { "a password", config({}, { username = "me", password = "hunter2" }), "no longer takes passwords" },
    { "an auth provider", config({}, { ["auth-provider"] = { name = "gcp" } }), "use the provider's exec plugin" },
    { "a plugin with no command", config({}, { exec = { apiVersion = plugin } }), "exec.command: is required" },
    { "a plugin with no version", config({}, { exec = { command = "true" } }), "exec.apiVersion: must be" },
  }) do
    it(case[1], function()
      refused(case[2], case[3])
    end)
  end

  it("a token for an unencrypted server elsewhere", function()
    local path = files.temp_file("config", config({ server = "http://cluster.invalid" }, { token = "hunter2" }))
    assert.matches(
      "^http://cluster.invalid: a token would cross the network",
      kube_driver.refusal({ kubeconfig = path })
    )
  end)
end)
