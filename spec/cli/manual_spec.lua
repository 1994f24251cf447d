-- Keeps the manual true: its commands, its links and its list of pages. The tutorial has a spec of its own.
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local lfs = require("lfs")
local policies = require("spec.support.policies")
local process = require("spec.support.process")

local PAGES = {}
for path in process.output({ "find", "README.md", "docs", "-name", "*.md" }):gmatch("[^\n]+") do
  PAGES[path] = files.read(path)
end

-- The words after `autoscaler` in each command of a page's shell blocks.
local function commands_in(text)
  local commands = {}
  for block in text:gmatch("```sh\n(.-)```") do
    for line in block:gsub("\\\n", " "):gmatch("[^\n]+") do
      local rest = (" " .. line):gsub("%s[#>|].*", ""):match("^.*[ /]autoscaler (.*)")
      if rest and not line:find("^helm ") then
        local words = {}
        for word in rest:gmatch("%S+") do
          table.insert(words, word)
        end
        table.insert(commands, words)
      end
    end
  end
  return commands
end

local function needs_only_the_examples(words)
  return table.concat(words, " "):find("examples/") or words[1] == "--policy" or words[1] == "demo"
end

local function anchors_of(text)
  local anchors = {}
  for heading in ("\n" .. text):gmatch("\n#+ ([^\n]+)") do
    anchors[heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

describe("the manual", function()
  it("shows commands that run, where they need no cluster", function()
    local folder, count = files.temp_dir(), 0
    assert(lfs.link(files.absolute("examples"), folder .. "/examples", true))
    for path, text in pairs(PAGES) do
      for _, words in ipairs(path ~= "docs/tutorial.md" and commands_in(text) or {}) do
        if needs_only_the_examples(words) then
          local result = autoscaler.run(words, { cwd = folder })
          assert.equal(0, result.status, ("%s: %s\n%s"):format(path, table.concat(words, " "), result.stderr))
          assert.not_equal("", result.stdout)
          count = count + 1
        end
      end
    end
    assert.is_true(count >= 8)
  end)

  it("gives each command only flags that it takes", function()
    for path, text in pairs(PAGES) do
      for _, words in ipairs(commands_in(text)) do
        local query = words[1]:find("^%-") and { "--" } or { words[1], "--" }
        local offered = process.output({ autoscaler.path, "__complete", unpack(query) })
        for _, word in ipairs(words) do
          local flag = word:match("^%-%-[%w-]+")
          assert.is_truthy(not flag or offered:find(flag .. "\t", 1, true), ("%s: %s"):format(path, word))
        end
      end
    end
  end)

  it("names only targets that make has", function()
    local rules = "\n" .. process.output({ "sh", "-c", "cat Makefile mk/*.mk" })
    for path, text in pairs(PAGES) do
      for target in text:gmatch("[`\n]make ([a-z-]+)[` \n]") do
        assert.is_truthy(rules:find("\n" .. target .. ":", 1, true), ("%s: make %s"):format(path, target))
      end
    end
  end)

  it("links only to files and headings that exist", function()
    for path, text in pairs(PAGES) do
      for target, anchor in text:gmatch("%]%(([^):#]*)#?([^):]*)%)") do
        local linked = target == "" and path or (path:match(".*/") or "") .. target
        assert.is_true(files.exists(linked), ("%s: %s"):format(path, target))
        assert.is_true(
          anchor == "" or anchors_of(files.read(linked))[anchor] or false,
          ("%s: #%s"):format(path, anchor)
        )
      end
    end
  end)

  it("lists every page in the README, or on the page of providers", function()
    for path in pairs(PAGES) do
      local provider = path:match("^docs/providers/(%l+%.md)")
      local list = PAGES[provider and "docs/providers/README.md" or "README.md"]
      assert.is_truthy(path == "README.md" or list:find("(" .. (provider or path), 1, true), path)
    end
  end)

  it("opens with a policy that keeps a node which runs batch work", function()
    local policy = PAGES["README.md"]:match("```lua\n(.-)```")
    local job = [[{apiVersion: v1, kind: Pod, metadata: {name: job-1, labels: {workload: batch},
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}},
      spec: {nodeName: general-2, containers: [{name: main}]}}]]
    local plan = policies.plan({ ["batch.lua"] = policy }, { "-f", files.temp_file("job.yaml", job) }).plan
    assert.same({}, plan.scaleDown)
    assert.equal("job-1 is still running", plan.kept[2].detail)
  end)
end)
