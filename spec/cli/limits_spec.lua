-- Past a limit of docs/input.md the refusal is clear, and costs little. The sanitizers cannot live under a cap on
-- address space, so this runs the release binary.
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local json = require("spec.support.json")
local process = require("spec.support.process")

local CAPS = "ulimit -v 786432 && ulimit -t 20" -- KiB, and seconds of CPU

-- `feed` is a shell command whose output, which may have no end, is the standard input.
local function refusal_by(verb, feed, ...)
  local command = { "sh", "-c", ('%s && { %s; } 2>&- | "$0" "$@"'):format(CAPS, feed), "build/autoscaler", verb, ... }
  local result = process.run(command)
  assert.is_true(result.status == 1 or result.status == 2, result.stderr)
  assert.matches("^[^\n]+\n$", result.stderr)
  return result.stderr
end

local function refusal(...)
  return refusal_by("plan", ...)
end

local function text(content)
  return "cat " .. files.temp_file("input", content)
end

local function endless(start, piece)
  return ("printf '%s'; yes -- '%s' | tr -d '\\n'"):format(start, piece)
end

-- Anchors a0 to aN, each of which stands for ten of the one before.
local function multiplying(levels, first)
  local lines = { "a0: &a0 " .. first }
  for level = 1, levels do
    lines[level + 1] = ("a%d: &a%d [%s]"):format(level, level, ("*a" .. level - 1 .. ","):rep(10))
  end
  return table.concat(lines, "\n") .. "\n"
end

describe("under a cap on memory and time, a file is refused for", function()
  for name, case in pairs({
    ["nesting in JSON"] = { endless, { '{"a":', "[" }, "line 1: nested more than 100 deep" },
    ["nesting in YAML"] = { endless, { "a: ", "[" }, "line 1: nested more than 100 deep" },
    ["nesting in block YAML"] = { endless, { "", "- " }, "line 1: nested more than 100 deep" },
    ["a JSON string without end"] = { endless, { '{"a":"', "xxxxxxxx" }, "line 1: an object is larger than 32 MiB" },
    ["a YAML value without end"] = { endless, { "a: ", "xxxxxxxx" }, "line 1: an object is larger than 32 MiB" },
    ["a YAML list without end"] = { endless, { "a: [", "1," }, "an object passes 1000000 values" },
    ["many small values in JSON"] = { text, { '{"a":[' .. ("0,"):rep(1.6e7) .. "0]}" }, "more than 4000000 values" },
    ["aliases that multiply"] = { text, { multiplying(30, "x") }, "with its aliases expanded, an object passes" },
    ["aliases of a long text"] = { text, { multiplying(4, ("x"):rep(1e5)) }, "an object passes" },
    ["aliases that multiply in each item of a list"] = {
      text,
      { multiplying(5, "x") .. "kind: List\nitems:\n" .. ("- &kept {kind: Other, a: *a5}\n"):rep(1e4) },
      "the aliases so far stand for more than 128 MiB",
    },
    ["aliases that multiply in each document"] = {
      text,
      { ("---\nkind: Pod\nmetadata: {name: a}\n" .. multiplying(5, "x")):rep(1000) },
      "the aliases so far stand for more than 128 MiB",
    },
    ["the replicas of one workload"] = {
      text,
      { "{kind: Deployment, metadata: {name: a}, spec: {replicas: 2147483647}}" },
      "stand for more than 500000 pods",
    },
    ["the size of a group"] = {
      text,
      { "{apiVersion: autoscaler.lua/v1, kind: NodeGroup, metadata: {name: a}, spec: {maxSize: 9, targetSize: 2e9}}" },
      "spec.targetSize: 2000000000 is above the limit of 1000000",
    },
    ["the replicas of several"] = {
      text,
      {
        ("---\n{kind: KIND, metadata: {name: a}, spec: {replicas: 300000}}\n")
          :rep(2)
          :gsub("KIND", "Deployment", 1)
          :gsub("KIND", "StatefulSet"),
      },
      "line 4: the manifests stand for more than 500000 pods",
    },
  }) do
    it(name, function()
      local message = refusal(case[1](unpack(case[2])), "-f", "-")
      assert.matches("standard input: line %d+: ", message)
      assert.matches(case[3], message, 1, true)
    end)
  end
end)

describe("under the same cap, so is", function()
  it("a policy of more than 1 MiB, on disk or in a ConfigMap", function()
    local policy = "return {}" .. (" "):rep(2 ^ 20)
    local map = { kind = "ConfigMap", metadata = { name = "autoscaler-policies", namespace = "kube-system" } }
    map.data = { ["big.lua"] = policy }
    local expected = "big.lua: larger than the limit of 1024 KiB"
    assert.matches(expected, refusal(text(json.encode(map)), "-f", "-"), 1, true)
    assert.matches(expected, refusal("echo 'kind: Other'", "-f", "-", "--policy", files.temp_file("big.lua", policy)))
  end)

  it("a recording whose line has no end", function()
    local path = files.temp_file("demand.jsonl", files.read("spec/formats/v1/recording.jsonl"):match(".-\n"))
    process.output({ "truncate", "--size=2G", path })
    assert.matches("demand.jsonl: line 2 is longer than 32 MiB", refusal_by("simulate", "true", path))
  end)

  it("a kubeconfig or a price table without end", function()
    assert.matches("larger than the limit of 32768 KiB", refusal("yes", "--kubeconfig=/dev/stdin"))
    assert.matches("larger than the limit", refusal("yes", "-f", "examples/shop.yaml", "--price-table=/dev/stdin"))
  end)
end)

it("the largest groups of the largest machines overflow no total", function()
  local group = "---\n{apiVersion: autoscaler.lua/v1, kind: NodeGroup, metadata: {name: NAME}, "
    .. "spec: {maxSize: 1e6, targetSize: 1e6, template: {status: {capacity: {cpu: 8Ei, memory: 8Ei}}}}, "
    .. "status: {orderError: {code: Quota}}}\n"
  local groups = group:gsub("NAME", "a") .. group:gsub("NAME", "b")
  assert.same({}, autoscaler.json({ "plan", "-o", "json", "-f", "-" }, { stdin = groups }).scaleUp)
end)
