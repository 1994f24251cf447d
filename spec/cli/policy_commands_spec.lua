local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local json = require("spec.support.json")
local planning = require("spec.support.planning")
local policies = require("spec.support.policies")
local process = require("spec.support.process")

local POLICY = [[
local policy = {}
function policy.can_remove(node)
  if node.labels.file then
    return io.open("x")
  elseif node.labels.loop then
    while true do end
  end
  return false
end
return policy
]]

local MIXED = [[
local policy, testing = require("mine"), require("autoscaler.testing")
describe("mine", function()
  it("passes", function() assert.is_false(policy.can_remove(testing.node())) end)
  it("fails <&> #1", function() assert.equal(1, 2) end)
  pending("waits")
end)
]]

local function run_in(texts, ...)
  return autoscaler.run({ ... }, { cwd = policies.folder(texts) })
end

local function with_spec(spec)
  return { ["mine.lua"] = POLICY, ["mine_spec.lua"] = spec }
end

describe("autoscaler test", function()
  it("runs busted, with its spies and hooks, from the binary alone", function()
    local spec = [[describe("a", function()
      local calls = 0
      before_each(function() calls = calls + 1 end)
      it("spies", function()
        local subject = { act = function() end }
        stub(subject, "act").returns(7)
        assert.equal(7, subject.act({ 1 }))
        assert.stub(subject.act).was_called_with(match.is_table())
      end)
      insulate("b", function() it("counts", function() assert.equal(2, calls) end) end)
    end)]]
    local folder = policies.folder({ ["deep/a_spec.lua"] = spec, [".hidden/b_spec.lua"] = "error()" })
    local result = autoscaler.run({ "test" }, { cwd = folder, env = { LUA_PATH = "/none/?", LUA_CPATH = "/none/?" } })
    assert.same(
      { status = 0, stdout = "ok    deep/a_spec.lua (2 tests)\n2 passed, 0 failed, 0 skipped\n", stderr = "" },
      result
    )
  end)

  it("passes the library's own specs", function()
    local result =
      autoscaler.run({ "test", "spec/lua/library_spec.lua", "spec/lua/time_spec.lua", "spec/lua/testing_spec.lua" })
    assert.equal(0, result.status, result.stdout)
  end)

  it("exits 1 at a failure, and names its path and line", function()
    local result = run_in({ ["p/mine.lua"] = POLICY, ["p/mine_spec.lua"] = MIXED }, "test", "p/mine.lua")
    assert.equal(1, result.status)
    assert.matches("failed: mine fails <&> #1\n%s+p/mine_spec.lua:4: Expected objects to be equal", result.stdout)
    assert.matches("1 passed, 1 failed, 1 skipped\n$", result.stdout)
  end)

  it("exits 1 if nothing is tested, and 2 if a path is not there", function()
    assert.equal(1, run_in({ ["mine.lua"] = POLICY }, "test").status)
    assert.equal(1, run_in(with_spec(""), "test").status)
    assert.equal(1, run_in(with_spec(MIXED), "test", "--filter=absent").status)
    assert.equal(2, run_in({}, "test", "absent").status)
    assert.equal(2, run_in(with_spec(MIXED), "test", "-o", "xml").status)
  end)

  it("runs only what --filter finds in the full name", function()
    local result = run_in(with_spec(MIXED), "test", "--filter=^mine pass")
    assert.equal(0, result.status)
    assert.matches("1 passed, 0 failed, 0 skipped", result.stdout)
  end)

  it("writes TAP, with what is printed kept out of it", function()
    local result = run_in(with_spec(MIXED .. 'print("not ok")'), "test", "-o", "tap")
    local lines = result.stdout:gsub("\n#[^\n]*", "")
    assert.equal("ok 1 - mine passes\nnot ok 2 - mine fails <&> \\#1\nok 3 - mine waits # SKIP\n1..3\n", lines)
    assert.matches("not ok", result.stderr)
  end)

  it("writes JUnit XML", function()
    local document = require("pl.xml").basic_parse(run_in(with_spec(MIXED), "test", "-o", "junit").stdout)
    local cases = document:get_elements_with_name("testcase")
    assert.same({ "3", "1", "1" }, { document.attr.tests, document.attr.failures, document.attr.skipped })
    assert.same(
      { "mine fails &#60;&#38;&#62; #1", "failure", "skipped" },
      { cases[2].attr.name, cases[2][1].tag, cases[3][1].tag }
    )
  end)

  it("counts the lines that ran, whether called directly or by the engine", function()
    local by_engine = [[local t = require("autoscaler.testing")
      it("plans", function() assert.same({}, t.plan({ policy = "mine", nodes = { t.node() } }).removed) end)]]
    for _, spec in ipairs({ MIXED, by_engine }) do
      local report = json.decode(run_in(with_spec(spec), "test", "--coverage", "-o", "json").stdout)
      assert.same({ { file = "mine.lua", lines = 8, run = 6, notRun = "4, 6" } }, report.coverage)
    end
  end)

  it("gives a policy the production sandbox, whatever busted has", function()
    local texts = with_spec([[local policy, testing = require("mine"), require("autoscaler.testing")
      it("opens", function() policy.can_remove(testing.node({ labels = { file = "" } })) end)
      it("sees", function() assert.same({}, require("_seen")) end)]])
    texts["_seen.lua"] = "return { os, debug, package, getfenv, loadstring, describe, spy, table.unpack, table.pack }"
    local result = run_in(texts, "test")
    assert.matches("mine.lua:4: attempt to index global 'io'", result.stdout, 1, true)
    assert.matches("1 passed, 1 failed", result.stdout)
  end)

  it("tests a policy that has the name of one of busted's modules", function()
    local texts = { ["system.lua"] = "return { opt_in = true }" }
    texts["system_spec.lua"] = 'it("a", function() assert.same({ opt_in = true }, require("system")) end)'
    assert.equal(0, run_in(texts, "test").status)
  end)

  it("fails the test that overruns, and goes on to the next file", function()
    local texts = with_spec([[it("first", function() end)
      it("hangs", function() require("mine").can_remove({ labels = { loop = "" } }) end)]])
    texts["other_spec.lua"], texts["syntax_spec.lua"] = 'it("runs", function() end)', "\nit("
    local result = run_in(texts, "test", "--policy-timeout=200ms")
    assert.matches("failed: hangs\n%s+mine.lua:6: ran past", result.stdout)
    assert.matches("syntax_spec.lua:2: ", result.stdout)
    assert.matches("2 passed, 2 failed", result.stdout)
  end)

  it("fails a plan in which a policy failed, unless that is allowed", function()
    local result = run_in(
      with_spec([[local t = require("autoscaler.testing")
      local scene = { policy = "mine", nodes = { t.node({ labels = { loop = "" } }) } }
      scene.flags = { "--policy-timeout=20ms" }
      it("strict", function() t.plan(scene) end)
      it("lax", function() scene.allow_errors = true assert.equal(1, #t.plan(scene).policyErrors) end)]]),
      "test"
    )
    assert.matches("failed: strict\n%s+mine.lua:6: ran past", result.stdout)
    assert.matches("1 passed, 1 failed", result.stdout)
  end)
end)

describe("autoscaler check", function()
  local function fault_of(texts, ...)
    local result = run_in(texts, "check", ...)
    assert.same({ 1, "" }, { result.status, result.stdout })
    return result.stderr:match("^autoscaler: ([^\n]*)\n$") or error("not one line: " .. result.stderr)
  end

  it("lists what it checked, and lets no spec print", function()
    local result =
      run_in(with_spec('it("a", function() print("noise") end)'), "check", "mine.lua", "price", "-o", "json")
    local report = json.decode(result.stdout)
    assert.same({ name = "mine.lua", from = "mine.lua", hooks = { "can_remove" } }, report.policies[1])
    assert.same({ 0, "", 1, "price.lua" }, { result.status, result.stderr, report.specFiles, report.policies[2].name })
  end)

  it("refuses a policy that does not load, fails a spec, or fails in a decision", function()
    assert.matches("^a.lua:1: ", fault_of({ ["a.lua"] = "return {" }, "."))
    assert.matches('^mine_spec.lua:4: Expected objects.*%(in "mine fails', fault_of(with_spec(MIXED), "mine.lua"))
    assert.equal("a.lua:2: x (in expand)", fault_of({ ["a.lua"] = policies.hook("expand", 'error("x")') }, "a.lua"))
  end)

  it("tries the ConfigMap and the cluster given with -f", function()
    assert.matches("^mine_spec.lua:4: ", fault_of({}, "-f", policies.config_map(with_spec(MIXED))))
    local fussy = { ["a.lua"] = policies.hook("observe", "assert(#ctx.nodes == 0)") }
    assert.equal(0, run_in(fussy, "check", "a.lua", "-f", policies.config_map({ note = "" })).status)
    assert.matches("assertion failed", fault_of(fussy, "a.lua", "-f", policies.CLUSTER))
  end)

  it("finds a broken hook on a cluster where nothing would call it", function()
    local quiet = files.temp_file("quiet.json", planning.encode({ planning.group("a") }))
    assert.matches("^a.lua:2: x", fault_of({ ["a.lua"] = policies.hook("expand", 'error("x")') }, "a.lua", "-f", quiet))
  end)

  it("needs something to check", function()
    assert.same({ 2, 2 }, { run_in({}, "check").status, run_in({}, "check", "absent.lua").status })
  end)

  for spec, fault in pairs({
    ["while true do end"] = "ran past %-%-policy%-timeout",
    ['local text = ("x"):rep(1e9)'] = "ran past %-%-policy%-memory",
    ['io.open("written", "w")'] = "io.open is not available",
    ['os.execute("true")'] = "os.execute is not available",
    ["os.exit(0)"] = "os.exit is not available",
    ['require("pl.utils").readfile("mine.lua")'] = "io.open is not available",
    ['require("ffi")'] = "module 'ffi' not found",
    ['dofile("mine.lua")'] = "attempt to call global 'dofile'",
    ['assert(loadstring("\\27LJ"))'] = ".*is bytecode",
    ["debug.sethook()"] = "attempt to call field 'sethook'",
    ['require("autoscaler.testing").plan({ policy = "./mine" })'] = "./mine.lua: no such",
  }) do
    it("contains a spec that tries " .. spec, function()
      assert.matches("^mine_spec.lua:2: " .. fault, fault_of(with_spec("\n" .. spec), ".", "--policy-timeout=200ms"))
    end)
  end

  it("skips a test that needs a snapshot, since a reload reads none", function()
    local texts = with_spec('it("a", function() require("autoscaler.testing").plan({ files = "absent.yaml" }) end)')
    assert.same({ 0, 1 }, { run_in(texts, "check", ".").status, run_in(texts, "test").status })
  end)
end)

describe("autoscaler policy", function()
  it("lists every bundled policy, and shows each as it is", function()
    local listed = autoscaler.json({ "policy", "list", "-o", "json" }).policies
    local by_name = {}
    for _, entry in ipairs(listed) do
      by_name[entry.name] = entry
      assert.matches("^%u.*%.$", entry.summary)
    end
    assert.same({ true, false }, { by_name["drain_rules.lua"].default, by_name["price.lua"].default })
    assert.equal(files.read("policies/least_waste.lua"), autoscaler.run({ "policy", "show", "least-waste" }).stdout)
    local unknown = autoscaler.run({ "policy", "show", "prize" })
    assert.equal(2, unknown.status)
    assert.matches("did you mean price.lua", unknown.stderr)
  end)

  it("makes a policy whose spec passes, here and under plain busted", function()
    local options = { cwd = files.temp_dir(), env = { AUTOSCALER = autoscaler.path } }
    assert.equal(0, autoscaler.run({ "policy", "new", "keep-it" }, options).status)
    assert.matches("2 passed, 0 failed", autoscaler.run({ "test" }, options).stdout)
    local command = autoscaler.run({ "policy", "library", ".lua" }, options).stdout
    assert.matches("2 successes / 0 failures / 0 errors", process.output({ "sh", "-c", command }, options))
  end)

  it("overwrites nothing", function()
    local folder = policies.folder({ ["mine_spec.lua"] = "precious" })
    assert.equal(1, autoscaler.run({ "policy", "new", folder .. "/mine" }).status)
    assert.same({ "precious", false }, { files.read(folder .. "/mine_spec.lua"), files.exists(folder .. "/mine.lua") })
  end)

  it("refuses a name that would not be a policy's, and a wrong call", function()
    for _, words in ipairs({ { "new", "_a" }, { "new", "a_spec" }, { "new", 'a"b' }, { "new" }, { "lst" } }) do
      assert.equal(2, run_in({}, "policy", unpack(words)).status)
    end
  end)
end)
