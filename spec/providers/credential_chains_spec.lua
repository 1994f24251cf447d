-- The sources of credentials that take a step which the clouds' fakes do not have.
local Aws = require("spec.providers.support.aws")
local Azure = require("spec.providers.support.azure")
local Gce = require("spec.providers.support.gce")
local digest = require("openssl.digest")
local driver = require("spec.providers.support.driver")
local expect = require("spec.providers.support.expect")
local files = require("spec.support.files")
local json = require("spec.support.json")
local mime = require("mime")
local process = require("spec.support.process")
local server = require("spec.providers.support.server")
local sigv4 = require("spec.providers.support.sigv4")
local tablex = require("pl.tablex")
local url = require("socket.url")
local x509 = require("openssl.x509")

local function scan(cloud, env)
  cloud:add_group({ name = "web" })
  return driver.start(cloud, { nodes = { cloud:nodes_flag(0, 10, "web") } }, env):scan()
end

-- The driver hurries the provider's clock, so a program needs a long timeout to get any real time.
local UNHURRIED = "100000"

-- A program that prints `output` on both streams. Returns its path, and a function that gives what each run wrote down:
-- its arguments and Google's variables.
local function program(output, last_line)
  local folder = files.temp_dir()
  local path = folder .. "/print keys"
  files.write(folder .. "/output", type(output) == "table" and json.encode(output) or output)
  files.write(folder .. "/runs", "")
  local script = '#!/bin/sh\ncd %s\n{ printf "<%%s>" "$@"; env | grep ^GOOGLE_EXTERNAL; } >> runs\n'
    .. "cat output; cat output >&2\n%s\n"
  files.write(path, script:format(folder, last_line or ""))
  require("posix.sys.stat").chmod(path, tonumber("700", 8))
  return '"' .. path .. '"', function()
    return files.read(folder .. "/runs")
  end
end

-- Has `answer(form, request)` serve the requests whose body has that text.
local function serve(cloud, text, answer)
  local route = cloud.route
  function cloud.route(self, request)
    if not request.body:find(text, 1, true) then
      return route(self, request)
    end
    return self:call(text, "sign_in", nil, function()
      return answer(server.parse_form(request.body), request)
    end)
  end
end

-- Has `answer(request)` serve the requests for that path.
local function serve_path(cloud, path, answer)
  local route = cloud.route
  function cloud.route(self, request)
    if request.path ~= path then
      return route(self, request)
    end
    return self:call(path, "sign_in", nil, function()
      return answer(request)
    end)
  end
end

describe("an AWS profile", function()
  local cloud, assumed

  local function scan_with(config, env)
    env = env or {}
    env.AWS_WEB_IDENTITY_TOKEN_FILE, env.AWS_CONFIG_FILE = false, files.temp_file("config", config)
    env.AUTOSCALER_EXEC_TIMEOUT = env.AUTOSCALER_EXEC_TIMEOUT or UNHURRIED
    return scan(cloud, env)
  end

  before_each(function()
    cloud, assumed = Aws(), {}
    serve(cloud, "Action=AssumeRole&", function(form, request)
      cloud:authenticate(request, "sts")
      cloud:insist_on_fields(form, "Action Version RoleArn RoleSessionName", "ExternalId DurationSeconds")
      local keys = cloud:issue()
      table.insert(assumed, { role = form.RoleArn, by = cloud.last_key, gave = keys.id, external = form.ExternalId })
      local body = "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId>"
        .. "<SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration>"
        .. "</Credentials></AssumeRoleResult></AssumeRoleResponse>"
      return { 200, body:format(keys.id, keys.secret, keys.token, keys.expiration) }
    end)
  end)

  it("assumes a chain of roles", function()
    local config = "[default]\nrole_arn = last\nsource_profile = middle\nexternal_id = shop-42\n"
      .. "[profile middle]\nrole_arn = first\nsource_profile = keys\n"
      .. "[profile keys]\naws_access_key_id = AKIA1\naws_secret_access_key = "
    expect.ok(scan_with(config .. cloud:add_key("AKIA1").secret))
    assert.same({ "first", "AKIA1" }, { assumed[1].role, assumed[1].by })
    assert.same({ "last", assumed[1].gave, "shop-42" }, { assumed[2].role, assumed[2].by, assumed[2].external })
    assert.equal(assumed[2].gave, cloud.last_key)
  end)

  it("assumes a role with an ECS task's credentials", function()
    expect.ok(scan_with("[default]\nrole_arn = last\ncredential_source = EcsContainer\n", {
      AWS_CONTAINER_SERVICE_ENDPOINT = cloud.url,
      AWS_CONTAINER_CREDENTIALS_RELATIVE_URI = "/pod-identity",
      AWS_CONTAINER_AUTHORIZATION_TOKEN = cloud.web_token,
    }))
    assert.equal(assumed[1].gave, cloud.last_key)
  end)

  it("that is its own source and has no keys is refused", function()
    expect.failed(scan_with("[default]\nrole_arn = a\nsource_profile = default\n"), "more than 5 roles")
  end)

  it("that needs an MFA code is refused", function()
    expect.failed(scan_with("[default]\nrole_arn = a\nsource_profile = b\nmfa_serial = c\n"), "has mfa_serial")
  end)

  describe("with a credential_process", function()
    local function printed(keys)
      return {
        Version = 1,
        AccessKeyId = keys.id,
        SecretAccessKey = keys.secret,
        SessionToken = keys.token,
        Expiration = keys.expiration,
      }
    end

    it("runs it once, with its words as they are written", function()
      local keys = cloud:add_key("AKIA1")
      local command, runs = program(printed(keys))
      expect.ok(scan_with("[default]\ncredential_process = " .. command .. [[ $HOME a;b 'c #d' e\ f "" "g h" # note]]))
      assert.same({ "<$HOME><a;b><c #d><e f><><g h>", keys.id }, { runs(), cloud.last_key })
    end)

    it("assumes a role with its temporary keys", function()
      local keys = cloud:issue()
      local config = "[default]\nrole_arn = last\nsource_profile = tool\n[profile tool]\ncredential_process = "
      expect.ok(scan_with(config .. program(printed(keys))))
      assert.equal(keys.id, assumed[1].by)
    end)

    it("says why it gave no keys, and repeats none of its output", function()
      local secret = cloud:secret("printed")
      for command, cause in pairs({
        [program(secret, "exit 3") .. " " .. secret] = "print keys exited with status 3",
        [program(secret)] = "printed no JSON object",
        [program({ Version = 2, AccessKeyId = "A", SecretAccessKey = secret })] = "must print Version 1",
        ["/no/such/program"] = "cannot be run: No such file",
        ["KEY=" .. secret .. " tool"] = "KEY cannot be run",
        ["tool 'open"] = "quote that is not closed",
      }) do
        expect.failed(scan_with("[default]\ncredential_process = " .. command), "credential_process", cause)
      end
      assert.equal(0, #cloud.calls)
    end)

    it("ends one that hangs", function()
      local result = scan_with("[default]\ncredential_process = sleep 600", { AUTOSCALER_EXEC_TIMEOUT = "0.2" })
      expect.failed(result, "sleep did not finish within 0.2s")
    end)
  end)

  describe("with SSO", function()
    local ROLE = "[default]\nsso_account_id = 123\nsso_role_name = scale+r\n"
    local PORTAL = "sso_start_url = https://shop.example/start\nsso_region = eu-west-1\n"
    local FAR, PAST = "2999-01-01T00:00:00Z", "2020-01-01T00:00:00Z"
    local SESSION = ROLE .. "sso_session = shop\n[sso-session shop]\n" .. PORTAL
    local token, gave, cache_path

    local function scan_with_cache(config, key, cached)
      local home = files.temp_dir()
      local name = digest.new("sha1"):final(key):gsub(".", function(byte)
        return ("%02x"):format(byte:byte())
      end)
      process.output({ "mkdir", "-p", home .. "/.aws/sso/cache" })
      cache_path = ("%s/.aws/sso/cache/%s.json"):format(home, name)
      files.write(cache_path, json.encode(tablex.union({ accessToken = token, expiresAt = FAR }, cached)))
      return scan_with(config, { HOME = home, AWS_ENDPOINT_URL_SSO = cloud.url, AWS_ENDPOINT_URL_SSO_OIDC = cloud.url })
    end

    before_each(function()
      token = cloud:secret("sso")
      serve_path(cloud, "/federation/credentials", function(request)
        local sent = request.headers["x-amz-sso_bearer_token"]
        cloud:insist(request.query.account_id == "123" and request.query.role_name == "scale+r", "wrong role")
        if sent ~= token then
          return cloud.failure("sso", 401, "UnauthorizedException", "Session token not found or invalid: " .. sent)
        end
        gave = cloud:issue()
        local keys = { accessKeyId = gave.id, secretAccessKey = gave.secret, sessionToken = gave.token }
        keys.expiration = (os.time() + 3600) * 1000
        return { 200, { roleCredentials = keys } }
      end)
    end)

    it("trades the cached token of a session, or of a start URL", function()
      expect.ok(scan_with_cache(SESSION, "shop", {}))
      assert.equal(gave.id, cloud.last_key)
      expect.ok(scan_with_cache(ROLE .. PORTAL, "https://shop.example/start", {}))
      assert.same({ gave.id, 2 }, { cloud.last_key, cloud:count("sign_in") })
    end)

    it("asks for a login if the token is missing, expired or refused", function()
      local config, key = ROLE .. PORTAL, "https://shop.example/start"
      expect.failed(scan_with_cache(config, "other", {}), "sso/cache", "aws sso login")
      expect.failed(scan_with_cache(config, key, { expiresAt = PAST }), "expired at", "aws sso login")
      expect.failed(scan_with_cache(config, key, { accessToken = cloud:secret("old") }), "not found", "aws sso login")
    end)

    describe("and a refresh token", function()
      local login, granted, refreshes

      local function from_now(seconds)
        return os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() + seconds)
      end

      local function scan_with_login(changes, config, key)
        return scan_with_cache(config or SESSION, key or "shop", tablex.union(login, changes))
      end

      before_each(function()
        login = { clientId = "cli", clientSecret = cloud:secret("client"), refreshToken = cloud:secret("refresh") }
        login.registrationExpiresAt, login.startUrl = FAR, "https://shop.example/start"
        granted = { accessToken = cloud:secret("sso"), refreshToken = cloud:secret("refresh"), expiresIn = 600 }
        refreshes = 0
        serve_path(cloud, "/token", function(request)
          local body = json.decode(request.body)
          refreshes = refreshes + 1
          cloud:insist(body.grantType == "refresh_token" and body.clientSecret == login.clientSecret, "wrong client")
          if body.refreshToken ~= login.refreshToken then
            local refusal = { error = "invalid_grant", error_description = "Invalid token " .. body.refreshToken }
            return { 400, refusal, { ["x-amzn-ErrorType"] = "InvalidGrantException" } }
          end
          token = granted.accessToken or token
          return { 200, granted }
        end)
      end)

      it("refreshes a token that has expired or soon will, once, and saves it for its owner alone", function()
        for count, expiry in ipairs({ PAST, from_now(800) }) do
          token = cloud:secret("sso")
          expect.ok(scan_with_login({ expiresAt = expiry }))
          local saved = json.decode(files.read(cache_path))
          assert.is_true(saved.expiresAt > from_now(500) and saved.expiresAt <= from_now(601))
          local renewed = { accessToken = token, refreshToken = granted.refreshToken, expiresAt = saved.expiresAt }
          assert.same(tablex.union(login, renewed), saved)
          assert.same({ count, gave.id }, { refreshes, cloud.last_key })
          assert.equal("rw-------", require("lfs").attributes(cache_path, "permissions"))
        end
      end)

      it("keeps the refresh token if no new one comes", function()
        granted.refreshToken = nil
        expect.ok(scan_with_login({ expiresAt = PAST }))
        assert.equal(login.refreshToken, json.decode(files.read(cache_path)).refreshToken)
      end)

      it("leaves alone a token that has time left, and uses one that cannot be refreshed while it lasts", function()
        expect.ok(scan_with_login({ expiresAt = from_now(1000) }))
        assert.equal(0, refreshes)
        expect.ok(scan_with_login({ expiresAt = from_now(800), refreshToken = cloud:secret("revoked") }))
        assert.equal(1, refreshes)
      end)

      it("says why an expired token cannot be refreshed, and leaves the cache as it was", function()
        login.expiresAt, granted = PAST, { expiresIn = 600 }
        for cause, changes in pairs({
          ["invalid_grant"] = { refreshToken = cloud:secret("revoked") },
          ["registration has expired"] = { registrationExpiresAt = PAST },
          ["has no clientId"] = { clientId = "" },
          ["accessToken or expiresIn"] = {},
        }) do
          expect.failed(scan_with_login(changes), "expired at", cause, "aws sso login")
          assert.equal(PAST, json.decode(files.read(cache_path)).expiresAt)
        end
        expect.failed(scan_with_login({}, ROLE .. PORTAL, login.startUrl), "has no sso_session")
      end)
    end)
  end)

  it("with only a region leaves it to the instance's role", function()
    expect.ok(scan_with("[default]\nregion = us-east-1\n"))
    assert.equal("metadata", cloud.calls[1].name)
  end)

  it("gives the region, unless a variable does, also when it is named and has no keys", function()
    local config = "[default]\nregion = us-west-2\n[profile shop]\nregion = eu-west-3\n"
    expect.ok(scan_with(config))
    cloud.region = "eu-west-3"
    expect.ok(scan_with(config, { AWS_REGION = false, AWS_DEFAULT_PROFILE = "shop" }))
    for _, call in ipairs(cloud.calls) do
      assert.is_nil(call.request.path:find("instance-identity", 1, true))
    end
    expect.failed(scan_with("[default]\nregion = a.b\n", { AWS_REGION = false }), "is not a region")
  end)

  it("gives way to keys in the SDKs' older variables", function()
    expect.ok(scan_with("", { AWS_ACCESS_KEY = "AKIA1", AWS_SECRET_KEY = cloud:add_key("AKIA1").secret }))
    assert.equal("AKIA1", cloud.last_key)
  end)
end)

describe("a Google user's login", function()
  it("is traded for an access token", function()
    local cloud = Gce()
    local token = cloud:secret("refresh")
    cloud:rotate({
      type = "authorized_user",
      client_id = "id",
      client_secret = cloud:secret("client"),
      refresh_token = token,
    })
    serve(cloud, "grant_type=refresh_token", function(form)
      cloud:insist_on_fields(form, "grant_type client_id client_secret refresh_token")
      return cloud:insist(form.refresh_token == token, "wrong token") and cloud:access_token()
    end)
    expect.ok(scan(cloud))
  end)
end)

describe("a Google workforce login", function()
  it("is traded for an access token, with the client's secret in a header", function()
    local cloud = Gce()
    local token, secret = cloud:secret("refresh"), cloud:secret("client")
    local login =
      { client_id = "id", client_secret = secret, refresh_token = token, token_url = cloud.url .. "/v1/oauthtoken" }
    cloud:rotate(tablex.union(login, { type = "external_account_authorized_user" }))
    serve_path(cloud, "/v1/oauthtoken", function(request)
      assert.same({ grant_type = "refresh_token", refresh_token = token }, server.parse_form(request.body))
      assert.equal("Basic " .. mime.b64("id:" .. secret), request.headers.authorization)
      return cloud:access_token()
    end)
    expect.ok(scan(cloud))
  end)
end)

describe("an impersonated Google account", function()
  local PATH = "/v1/projects/-/serviceAccounts/target@shop.iam.gserviceaccount.com:generateAccessToken"
  local DELEGATES = { "projects/-/serviceAccounts/middle@shop.iam.gserviceaccount.com" }
  local cloud

  local function scan_with(source)
    local file = { type = "impersonated_service_account", source_credentials = source, delegates = DELEGATES }
    cloud:rotate(tablex.union(file, { service_account_impersonation_url = cloud.url .. PATH }))
    return scan(cloud)
  end

  before_each(function()
    cloud = Gce()
  end)

  it("gets its token with that of its source, through its delegates", function()
    local key = json.decode(files.read(cloud.env.GOOGLE_APPLICATION_CREDENTIALS))
    serve(cloud, "assertion=", function(form)
      local claims = form.assertion:match("%.(.*)%."):gsub("%-", "+"):gsub("_", "/")
      assert.matches("auth/cloud%-platform$", json.decode((mime.unb64(claims .. ("="):rep(-#claims % 4)))).scope)
      return cloud:access_token(true)
    end)
    expect.ok(scan_with(key))
    assert.same({ PATH, DELEGATES }, { cloud.calls[2].name, json.decode(cloud.calls[2].request.body).delegates })
  end)

  it("names that account when its source is of no use", function()
    expect.failed(scan_with({ type = "impersonated_service_account" }), "source_credentials", "target@shop")
  end)
end)

describe("a Google external account", function()
  local JWT = "urn:ietf:params:oauth:token-type:jwt"
  local ALLOWED = { GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES = "1", AUTOSCALER_EXEC_TIMEOUT = UNHURRIED }
  local cloud

  local function scan_with(source, env)
    cloud:rotate({
      type = "external_account",
      audience = cloud.audience,
      subject_token_type = JWT,
      token_url = cloud.url .. "/v1/token",
      credential_source = source,
    })
    return scan(cloud, env)
  end

  local function response(expires)
    return { version = 1, success = true, token_type = JWT, id_token = cloud.subject_token, expiration_time = expires }
  end

  before_each(function()
    cloud = Gce()
  end)

  it("of a workforce pool names the project that is billed", function()
    local file = { type = "external_account", audience = cloud.audience, workforce_pool_user_project = "shop" }
    file.credential_source, file.token_url = { file = files.temp_file("token", "a") }, cloud.url .. "/v1/token"
    cloud:rotate(file)
    serve(cloud, "subject_token=", function(form)
      assert.same({ userProject = "shop" }, json.decode(form.options))
      return cloud:access_token()
    end)
    expect.ok(scan(cloud))
  end)

  it("runs its executable only if that is allowed", function()
    local command, runs = program(response())
    expect.failed(scan_with({ executable = { command = command } }), "ALLOW_EXECUTABLES=1")
    assert.equal("", runs())
    expect.ok(scan_with({ executable = { command = command .. " --json" } }, ALLOWED))
    expect.words(runs(), "<--json>", "_AUDIENCE=" .. cloud.audience, "_TOKEN_TYPE=" .. JWT, "_INTERACTIVE=0")
  end)

  it("uses the executable's output_file until its token expires", function()
    local command, runs = program(response(os.time() + 3600))
    local kept = files.temp_file("kept", json.encode(response(os.time() + 3600)))
    expect.ok(scan_with({ executable = { command = command, output_file = kept } }, ALLOWED))
    assert.equal("", runs())
    files.write(kept, json.encode(response(1000)))
    expect.ok(scan_with({ executable = { command = command, output_file = kept } }, ALLOWED))
    expect.words(runs(), "_OUTPUT_FILE=" .. kept)
  end)

  it("refuses an executable's failure or expired token", function()
    local failure = { version = 1, success = false, code = "401", message = cloud.subject_token }
    expect.failed(scan_with({ executable = { command = program(failure) } }, ALLOWED), "reports a failure")
    expect.failed(scan_with({ executable = { command = program(response(1000)) } }, ALLOWED), "has expired")
  end)

  describe("on AWS", function()
    local QUERY = "Action=GetCallerIdentity&Version=2011-06-15"
    local keys, signed

    before_each(function()
      keys, signed = cloud:issue(), nil
      serve(cloud, "subject_token=", function(form)
        local request, headers = json.decode(url.unescape(form.subject_token)), {}
        for _, header in ipairs(request.headers) do
          headers[header.key:lower()] = header.value
        end
        local id, scope, names, signature =
          headers.authorization:match("Credential=([^/]+)/(%S+), SignedHeaders=(%S+), Signature=(%x+)$")
        local sent = { method = request.method, path = "/", signed_query = QUERY, headers = headers, body = "" }
        cloud:insist(id == keys.id and signature == sigv4(sent, keys.secret, scope, names), "forged")
        cloud:insist(headers["x-amz-security-token"] == keys.token, "wrong session token")
        cloud:insist(headers["x-goog-cloud-target-resource"] == cloud.audience and names:find("x%-goog"), "no audience")
        signed = { request.method, request.url, headers.host, scope:match("/(.*)") }
        return cloud:access_token()
      end)
    end)

    local function expect_signed_in(region)
      local host = ("sts.%s.amazonaws.com"):format(region)
      assert.same({ "POST", "https://" .. host .. "?" .. QUERY, host, region .. "/sts/aws4_request" }, signed)
    end

    it("signs with the keys in the environment", function()
      expect.ok(scan_with({ environment_id = "aws1" }, {
        AWS_REGION = "eu-west-1",
        AWS_ACCESS_KEY_ID = keys.id,
        AWS_SECRET_ACCESS_KEY = keys.secret,
        AWS_SESSION_TOKEN = keys.token,
      }))
      expect_signed_in("eu-west-1")
    end)

    it("signs with the instance's role", function()
      local session = cloud:secret("session")
      local role = { AccessKeyId = keys.id, SecretAccessKey = keys.secret, Token = keys.token }
      role.Expiration = keys.expiration
      serve_path(cloud, "/session", function(request)
        return { request.method == "PUT" and 200 or 405, session }
      end)
      for path, body in pairs({ ["/zone"] = "us-east-2b", ["/roles"] = "node", ["/roles/node"] = role }) do
        serve_path(cloud, path, function(request)
          return request.headers["x-aws-ec2-metadata-token"] == session and { 200, body } or { 401, "" }
        end)
      end
      expect.ok(scan_with({
        environment_id = "aws1",
        imdsv2_session_token_url = cloud.url .. "/session",
        region_url = cloud.url .. "/zone",
        url = cloud.url .. "/roles",
      }))
      expect_signed_in("us-east-2")
    end)
  end)
end)

describe("Azure's settings", function()
  it("find the scale sets in a hosted subscription and resource group", function()
    local cloud = Azure()
    cloud:rotate({ subscriptionId = "customer", resourceGroup = "MC_customer" })
    expect.ok(scan(cloud, { HOSTED_SUBSCRIPTION_ID = "sub-1", HOSTED_RESOURCE_GROUP = "Shop_RG" }))
    local hosted =
      { hostedSubscriptionID = "sub-1", hostedResourceGroup = "Shop_RG", hostedResourceProxyURL = cloud.url }
    cloud:rotate(tablex.union(hosted, { subscriptionId = "", resourceGroup = "", cloud = "AzureStackCloud" }))
    -- Should the file's URL be ignored, these endpoints keep the calls on loopback.
    local stack = { resourceManagerEndpoint = "http://127.0.0.1:1", activeDirectoryEndpoint = cloud.url }
    stack.serviceManagementEndpoint, cloud.api_version = cloud.audience, "2019-07-01"
    local path = files.temp_file("stack.json", json.encode(stack))
    expect.ok(scan(cloud, { HOSTED_RESOURCE_PROXY_URL = false, AZURE_ENVIRONMENT_FILEPATH = path }))
  end)

  it("choose the federated token by its older key, and force deletions by the file", function()
    local cloud = Azure()
    cloud.federated_token = cloud:secret("federated")
    cloud:rotate({
      aadFederatedTokenFile = files.temp_file("token", cloud.federated_token),
      useWorkloadIdentityExtension = true,
      enableForceDelete = true,
    })
    cloud:add_group({ name = "web", size = 1 })
    expect.ok(driver.ready(cloud, { nodes = { "0:10:web" } }):remove("web", cloud:running("web")[1]))
    local sent = table.concat(tablex.imap(function(call)
      return call.request.target .. call.request.body
    end, cloud.calls))
    expect.words(sent, "client_assertion=", "forceDeletion=true")
  end)
end)

describe("an Azure client certificate", function()
  local folder

  local function decode(text)
    return (mime.unb64(text:gsub("%-", "+"):gsub("_", "/") .. ("="):rep(-#text % 4)))
  end

  local function scan_with(name, password)
    local cloud, certificate = Azure(), x509.new(files.read(folder .. "/cert"))
    cloud:rotate({ aadClientSecret = "", aadClientCertPath = folder .. "/" .. name, aadClientCertPassword = password })
    serve(cloud, "client_assertion=", function(form)
      local header, claims, signature = form.client_assertion:match("^(.*)%.(.*)%.(.*)$")
      local signed = digest.new("sha256"):update(header .. "." .. claims)
      cloud:insist(certificate:getPublicKey():verify(decode(signature), signed), "forged")
      header, claims = json.decode(decode(header)), json.decode(decode(claims))
      cloud:insist(decode(header.x5t) == certificate:digest("sha1", "s"), "wrong thumbprint")
      cloud:insist(claims.sub == cloud.identity and claims.aud == cloud.url .. "/tenant-1/oauth2/token", "wrong claims")
      return { 200, { access_token = cloud:issue().token, expires_in = "3600" } }
    end)
    return scan(cloud)
  end

  it("signs in from PKCS #12 or PEM, and explains a wrong password", function()
    folder = files.temp_dir()
    local script = "openssl req -x509 -nodes -config /dev/null -subj /CN=app -newkey rsa:2048 -keyout key -out cert && "
      .. "openssl pkcs12 -export -inkey key -in cert -passout pass:sesame -out app.pfx && cat cert key > app.pem"
    process.output({ "sh", "-c", script }, { cwd = folder })
    expect.ok(scan_with("app.pfx", "sesame"))
    expect.ok(scan_with("app.pem"))
    expect.failed(scan_with("app.pfx", "other"), "app.pfx", "password is wrong")
  end)
end)
