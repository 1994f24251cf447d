local api = require("spec.support.api")
local certificates = require("spec.support.certificates")
local control_plane = require("spec.support.control_plane")
local every_field = require("spec.support.every_field")
local json = require("spec.support.json")
local kube_driver = require("spec.support.kube_driver")
local relay = require("spec.support.relay")
local wait_for = require("spec.support.wait_for")

local SHORT_WATCHES = { AUTOSCALER_WATCH_TIMEOUT = 1 }
local LIST, WATCH = "limit=", "watch=true"
local FULL_LIST, VERSION = "limit=2000", "limit=1$"

local PROBE, FROM_CACHE = "NotOlderThan.*%%3D%-$", "NotOlderThan&resourceVersion=%d+$"
local ONE_BY_ONE = { match = LIST, replace = { "limit=%d+", "limit=1" } }

describe("a watch", function()
  local plane, namespace, path
  local namespaces = 0

  setup(function()
    plane = control_plane.start({
      apiserver_args = { "--feature-gates=ContainerRestartRules=true,DRAExtendedResource=true" },
    })
  end)

  local function add(name)
    return plane:create({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = name, namespace = namespace } })
  end

  before_each(function()
    namespaces = namespaces + 1
    namespace = "watched-" .. namespaces
    path = ("/api/v1/namespaces/%s/configmaps"):format(namespace)
    plane:create({ apiVersion = "v1", kind = "Namespace", metadata = { name = namespace } })
    for _, name in ipairs({ "a", "b", "c" }) do
      add(name)
    end
  end)

  local function watching(kubeconfig, env, selector)
    local driver = kube_driver.start({ kubeconfig = kubeconfig }, env)
    driver:tell({ "watch", path = path, selector = selector })
    return driver
  end

  local function relayed(rules, env)
    local between = relay.start(plane)
    between:set_rules(rules)
    return watching(between.kubeconfig, env), between
  end

  -- Everything that the handlers were told: "[" and "]" around a list, "-name" for a removal, states in capitals.
  local function story(driver)
    local words = {}
    for _, happening in ipairs(driver:happenings()) do
      local name = happening.name or ""
      local word = { list_begun = "[", list_done = "]", put = name, removed = "-" .. name, state = name:upper() }
      table.insert(words, word[happening.what])
    end
    return table.concat(words, " ")
  end

  local function expect(driver, expected)
    driver:wait_until(expected, function()
      return #story(driver) >= #expected, story(driver)
    end)
    assert.equal(expected, story(driver))
  end

  local function await_requests(between, pattern, count)
    wait_for(count .. " requests", function()
      return between:requests(pattern)[count]
    end)
  end

  it("lists, and then follows every change", function()
    local driver = watching(plane.kubeconfig)
    expect(driver, "[ a b c ] CURRENT")
    add("d")
    plane:patch(path .. "/a", { data = { key = "value" } })
    plane:delete(path .. "/b")
    expect(driver, "[ a b c ] CURRENT d a -b")
  end)

  it("keeps to its field selector", function()
    local driver = watching(plane.kubeconfig, nil, "metadata.name!=b,metadata.name!=d")
    expect(driver, "[ a c ] CURRENT")
    add("d")
    add("e")
    expect(driver, "[ a c ] CURRENT e")
  end)

  it("takes several pages as one list, and sits out 429s between them", function()
    local driver, between = relayed({
      { match = LIST .. "%d+$", status = 429, times = 1 },
      { match = "continue=", status = 429, times = 1 },
      { match = WATCH, status = 429, times = 1 },
      { match = LIST, replace = { "limit=%d+", "limit=1" } },
    })
    expect(driver, "[ a b c ] CURRENT")
    assert.equal(5, #between:requests(LIST))
  end)

  it("lists without pages when a page has expired", function()
    local driver = relayed({
      { match = "continue=", status = 410 },
      { match = FULL_LIST, replace = { "limit=%d+", "limit=2" } },
    })
    expect(driver, "[ a b BROKEN [ a b c ] CURRENT")
  end)

  for name, rule in pairs({
    ["whose connection is cut"] = { truncate = 3, cut = true },
    ["that ends early in a whole HTTP reply"] = { truncate = 3 },
  }) do
    it("never calls done a list " .. name, function()
      rule.match, rule.times = LIST, 1
      expect(relayed({ rule }), "[ a b c BROKEN [ a b c ] CURRENT")
    end)
  end

  it("never takes another 200 for an empty list", function()
    local rules = {}
    for index, body in ipairs({ "", '{"kind":"Status","metadata":{"resourceVersion":"1"}}', '{"items":[]}' }) do
      rules[index] = { match = LIST, status = 200, body = body, times = 1 }
    end
    expect(relayed(rules, SHORT_WATCHES), "[ BROKEN [ [ [ a b c ] CURRENT")
  end)

  it("stays current across ordinary ends and a cut, and misses nothing", function()
    local driver, between = relayed({}, { AUTOSCALER_WATCH_TIMEOUT = 2 })
    await_requests(between, WATCH, 2)
    add("d")
    expect(driver, "[ a b c ] CURRENT d")
    between:set_rules({ { match = WATCH, delay = 0.3 } })
    between:cut()
    plane:delete(path .. "/a")
    expect(driver, "[ a b c ] CURRENT d -a")
    assert.equal(1, #between:requests(LIST))
  end)

  it("resumes from a bookmark", function()
    local version = plane:get(path).metadata.resourceVersion
    local bookmark = json.encode({ type = "BOOKMARK", object = { metadata = { resourceVersion = "0" .. version } } })
    local driver, between = relayed({ { match = WATCH, status = 200, body = bookmark, times = 1 } })
    await_requests(between, WATCH, 2)
    assert.matches("allowWatchBookmarks=true.*resourceVersion=0" .. version .. "$", between:requests(WATCH)[2].line)
    expect(driver, "[ a b c ] CURRENT")
  end)

  it("notices a silent connection", function()
    local driver, between = relayed({}, SHORT_WATCHES)
    expect(driver, "[ a b c ] CURRENT")
    between:stall()
    plane:delete(path .. "/b")
    driver:wait_until("the view to be current without b", function()
      local told = story(driver)
      return told:find("CURRENT BROKEN %-b .*CURRENT$"), told
    end)
    assert.matches("watch", driver:await("state", 2).cause)
  end)

  describe("among others, over HTTP/2,", function()
    local WATCHES = 8

    -- The relay tunnels TLS, so it sees one request for each connection.
    local function tunnelled(env)
      local proxy = relay.start(plane)
      local cluster = { server = plane.url, ["certificate-authority"] = plane.ca_file, ["proxy-url"] = proxy.url }
      local driver = kube_driver.start({ kubeconfig = plane:write_kubeconfig({ token = plane.token }, cluster) }, env)
      for _ = 1, WATCHES do
        driver:tell({ "watch", path = path })
      end
      driver:await("state", WATCHES)
      return driver, proxy
    end

    it("shares one connection, on which large events hold back no later one", function()
      local driver, proxy = tunnelled()
      for round = 1, 100 do
        plane:patch(path .. "/a", { data = { text = ("x"):rep(round * 7919 % 70000) } })
        -- Now and then libcurl 7.88 would sit on an event until the watch ends.
        driver:wait_until("every watch's event", function()
          return select(2, driver:stdout():gsub('"put"', "")) == WATCHES * (3 + round)
        end, 15)
      end
      assert.equal(WATCHES, #driver:happenings("state"))
      assert.equal(1, #proxy:requests())
    end)

    for _, mishap in ipairs({ "stall", "cut" }) do
      it(("misses nothing after a %s, and moves to a new connection"):format(mishap), function()
        local driver, proxy = tunnelled(SHORT_WATCHES)
        proxy[mishap](proxy)
        plane:delete(path .. "/b")
        driver:await("removed", WATCHES)
        local broken = select(2, story(driver):gsub("BROKEN", ""))
        assert.is_true(mishap == "cut" or broken >= WATCHES)
        driver:wait_until("every view to be current", function()
          local told = story(driver)
          return select(2, told:gsub("CURRENT", "")) == WATCHES + select(2, told:gsub("BROKEN", "")), told
        end)
      end)
    end
  end)

  -- Cuts the watch, and applies the rule to every request until the view is broken.
  local function in_outage(rule)
    local driver, between = relayed({}, SHORT_WATCHES)
    expect(driver, "[ a b c ] CURRENT")
    rule.match = "GET"
    between:set_rules({ rule })
    between:cut()
    expect(driver, "[ a b c ] CURRENT BROKEN")
    return driver, between
  end

  -- Ends the outage with the server's version held at the object's, so that the server's own writes do not move it.
  local function end_outage(between, last_written)
    local exact = "limit=1&resourceVersionMatch=Exact&resourceVersion=" .. last_written.metadata.resourceVersion
    between:set_rules({ { match = VERSION, replace = { VERSION, exact } } })
  end

  for _, status in ipairs({ 429, 503 }) do
    it(("resumes after %ds with no list, and is current only once it has caught up"):format(status), function()
      local driver, between = in_outage({ status = status })
      plane:delete(path .. "/a")
      end_outage(between, add("d"))
      expect(driver, "[ a b c ] CURRENT BROKEN -a d CURRENT")
      assert.equal(1, #between:requests(FULL_LIST))
    end)
  end

  for name, version in pairs({ ["was restored"] = "1", ["is far ahead of its watch"] = "99999999" }) do
    it("lists again after an outage if the server " .. name, function()
      local driver, between = in_outage({ status = 503 })
      local body = ('{"metadata":{"resourceVersion":"%s"},"items":[]}'):format(version)
      between:set_rules({ { match = VERSION, status = 200, body = body } })
      expect(driver, "[ a b c ] CURRENT BROKEN [ a b c ] CURRENT")
    end)
  end

  it("catches up through a bookmark when only other namespaces have changed", function()
    local between = relay.start(plane)
    between:set_rules({ { match = WATCH, status = 503 } })
    local driver = watching(between.kubeconfig)
    expect(driver, "[ a b c ] BROKEN")
    namespace = "default"
    local refused = #between:requests(WATCH)
    end_outage(between, add("elsewhere"))
    -- The server sends a bookmark only if its cache moves on after the watch has begun.
    local written = 0
    driver:wait_until("the end of the outage", function()
      if #between:requests(WATCH) > refused then
        written = written + 1
        add("later-" .. written)
      end
      return story(driver):find("CURRENT"), story(driver)
    end)
    expect(driver, "[ a b c ] BROKEN CURRENT")
  end)

  it("is broken while no watch will begin, or last", function()
    local driver = relayed({ { match = WATCH, delay = 60 } }, SHORT_WATCHES)
    assert.matches("no watch began within 2s", driver:await("state").cause)
    driver = relayed({ { match = WATCH, status = 200, times = 3 } }, SHORT_WATCHES)
    expect(driver, "[ a b c ] CURRENT BROKEN [ a b c ] CURRENT")
    assert.matches("ends as soon as it begins", driver:await("state", 2).cause)
  end)

  it("is broken when the server is not trusted", function()
    local cluster = { ["certificate-authority"] = certificates.authority().cert }
    local driver = watching(plane:write_kubeconfig({ token = plane.token }, cluster))
    expect(driver, "BROKEN")
    assert.matches("check the certificate authority", driver:await("state").cause)
  end)

  it("says once which right it lacks, and carries on when it gets it", function()
    local rule = { apiGroups = { "" }, resources = { "configmaps" }, verbs = { "list" } }
    local between = relay.start(plane, plane:service_account("lister", { rule }).token)
    local driver = watching(between.kubeconfig, SHORT_WATCHES)
    await_requests(between, WATCH, 2)
    assert.same({ "forbidden" }, driver:names("state"))
    assert.matches('cannot watch resource "configmaps"', driver:await("state").cause)
    assert.equal("", driver:stderr())
    rule.verbs = { "watch" }
    plane:grant("lister", { rule })
    assert.equal("current", driver:await("state", 2).name)
  end)

  it("says when the kind is not served", function()
    path = "/apis/absent.example/v1/things"
    expect(watching(plane.kubeconfig), "NOT_SERVED")
  end)

  local function following(kind, kubeconfig, env)
    local driver = kube_driver.start({ kubeconfig = kubeconfig }, env)
    driver:tell({ "watch", kind = kind, path = kind == "Pod" and path:gsub("configmaps", "pods") or "/api/v1/nodes" })
    return driver
  end

  local function through(rules, kind, env)
    local between = relay.start(plane)
    between:set_rules(rules)
    return following(kind, between.kubeconfig, env), between
  end

  describe("that asks for protobuf", function()
    local function add_pod(name, annotations)
      local metadata = { name = name, namespace = namespace, annotations = annotations }
      local spec = { containers = { { name = "app", image = "none" } } }
      return plane:create({ apiVersion = "v1", kind = "Pod", metadata = metadata, spec = spec })
    end

    -- Drops nulls, which every decoder takes for absent, and notes the path of each value that is not empty.
    local function normal(value, prefix, paths)
      if type(value) ~= "table" then
        paths[prefix] = paths[prefix] or (value ~= "" and value ~= 0 and type(value) ~= "userdata")
        return type(value) ~= "userdata" and { value } or nil
      end
      local copy = {}
      paths[prefix] = true
      for key, inner in pairs(value) do
        copy[key] = normal(inner, type(key) == "number" and prefix or prefix .. "." .. key, paths)
      end
      return copy
    end

    local function objects_put(driver, encoding, paths)
      local objects = {}
      for index, put in ipairs(driver:happenings("put")) do
        assert.equal(encoding, put.encoding)
        objects[index] = normal(put.object, "", paths)
      end
      return objects
    end

    for kind, fixture in pairs(every_field) do
      it(("shows the decoders every field of a %s just as JSON does, in watches and lists"):format(kind), function()
        local function compare(as_protobuf, as_json, last)
          for _, driver in ipairs({ as_protobuf, as_json }) do
            driver:wait_until("the last object", function()
              return story(driver):find(last), story(driver)
            end)
          end
          local paths, set = {}, {}
          assert.same(objects_put(as_json, "json", {}), objects_put(as_protobuf, "protobuf", paths))
          local rows = as_protobuf:await("fields").rows
          for field, row in pairs(rows) do
            set[row] = set[row] or paths["." .. field] or fixture.too_new[field]
          end
          for field, row in pairs(rows) do
            assert(set[row], "no object in spec/support/every_field.lua sets " .. field)
          end
        end
        local JSON_ONLY = { { match = "", json_only = true } }
        local as_protobuf, as_json = following(kind, plane.kubeconfig), through(JSON_ONLY, kind)
        expect(as_protobuf, "[ ] CURRENT")
        expect(as_json, "[ ] CURRENT")
        for _, object in ipairs(fixture.objects(namespace)) do
          plane:create(object)
          if object.kind == "Node" and object.status then
            plane:patch(api.path_of(object) .. "/status", { status = { allocatable = { pods = "110" } } })
          end
          if object.metadata.finalizers then
            plane:delete(api.path_of(object))
          end
        end
        compare(as_protobuf, as_json, "last$")
        compare(following(kind, plane.kubeconfig), (through(JSON_ONLY, kind)), "CURRENT$")
      end)
    end

    it("takes whatever a tenant may store, and every kind of event", function()
      local crowd = { nul = "before\0after" }
      for index = 1, 20000 do
        crowd["k" .. index] = ""
      end
      add_pod("crowded", crowd)
      local pod = add_pod("plain")
      local driver, between = through({ ONE_BY_ONE, { match = PROBE, status = 504 } }, "Pod", SHORT_WATCHES)
      expect(driver, "[ crowded plain ] CURRENT")
      local put = driver:await("put")
      assert.same({ "protobuf", "before", "" }, {
        put.encoding,
        put.object.metadata.annotations.nul,
        put.object.metadata.annotations.k20000,
      })
      plane:delete(api.path_of(pod))
      await_requests(between, WATCH, 2)
      driver:await("removed")
      assert.matches("^%[ crowded plain %] CURRENT [plain ]*%-plain$", story(driver))
    end)

    it("never calls done a list that is cut short, or is of another kind", function()
      add_pod("one")
      add_pod("two")
      local driver = through({
        { match = LIST, truncate = 10, times = 1 },
        { match = LIST, replace = { "pods", "configmaps" }, times = 1 },
      }, "Pod")
      expect(driver, "[ one BROKEN [ [ one two ] CURRENT")
    end)

    describe("of a collection with several pages", function()
      local OLD_AND_EMPTY = '{"metadata":{"resourceVersion":"1"},"items":[]}'

      -- Pages after the first are slow. With this etcd, the cache learns of a version only from a write to a pod.
      local function paged(rule)
        for _, name in ipairs({ "one", "three", "two" }) do
          add_pod(name)
        end
        local slow = { match = "continue=", delay = 1, replace = ONE_BY_ONE.replace }
        local driver, between = through({ rule, slow, ONE_BY_ONE }, "Pod")
        await_requests(between, PROBE, 1)
        plane:patch(path:gsub("configmaps", "pods/one"), { metadata = { labels = { touched = "yes" } } })
        driver:wait_until("a current view", function()
          return story(driver):find("CURRENT"), story(driver)
        end)
        return story(driver):match("^(.*) CURRENT"), #between:requests(FROM_CACHE)
      end

      it("lists from the server's cache, once that is as new as the first page", function()
        local told, from_cache = paged({ match = "^$" })
        assert.matches("^%[ one [three ]*%[ one three two %]$", told)
        assert.equal(1, from_cache)
      end)

      it("keeps to pages if the cache is older", function()
        assert.same({ "[ one three two ]", 0 }, { paged({ match = PROBE, status = 200, body = OLD_AND_EMPTY }) })
      end)

      it("goes back to pages if the cache's list is older after all", function()
        local told, from_cache = paged({ match = FROM_CACHE, status = 200, body = OLD_AND_EMPTY })
        assert.matches("^%[ one [three ]*%[ BROKEN %[ one three two %]$", told)
        assert.equal(1, from_cache)
      end)
    end)

    it("gives the server's words for a refusal", function()
      local rule = { apiGroups = { "" }, resources = { "nodes" }, verbs = { "list" } }
      local refused = following("Pod", plane:service_account("no-pods", { rule }).kubeconfig)
      assert.matches('403: pods is forbidden.*cannot list resource "pods"', refused:await("state").cause)
    end)
  end)

  it("is broken while the server is down, and current again after it or a 410", function()
    local before = plane:get(path).metadata.resourceVersion
    local driver = watching(plane.kubeconfig, SHORT_WATCHES)
    expect(driver, "[ a b c ] CURRENT")
    plane:delete(path .. "/a")
    expect(driver, "[ a b c ] CURRENT -a")
    plane:stop("apiserver")
    expect(driver, "[ a b c ] CURRENT -a BROKEN")
    assert.matches(plane.url, driver:await("state", 2).cause, 1, true)
    plane:start_apiserver()
    driver:wait_until("a current view", function()
      return story(driver):find("BROKEN.* CURRENT$"), story(driver)
    end)

    -- The new server's history starts after `before`.
    local forgotten = relayed({ { match = WATCH, replace = { "Version=%d+", "Version=" .. before }, times = 1 } })
    expect(forgotten, "[ b c ] CURRENT BROKEN [ b c ] CURRENT")
    assert.matches("410: too old resource version", forgotten:await("state", 2).cause)
    local as_protobuf = through({ { match = WATCH, replace = { "Version=%d+", "Version=" .. before } } }, "Pod")
    assert.matches("410: too old resource version", as_protobuf:await("state", 2).cause)
  end)
end)
