-- Keeps the tables of docs/failures.md true to the tests that they name.
local files = require("spec.support.files")

local function rows()
  local found = {}
  for line in files.read("docs/failures.md"):match("^(.-)\n## When new"):gmatch("[^\n]+") do
    local failure, tests = line:match("^| (.-) | .- |(.*)|$")
    if failure and failure ~= "failure" and failure ~= "---" then
      table.insert(found, { failure = failure, tests = tests })
    end
  end
  return found
end

-- Whether a line that is no comment starts a test with these words in its name.
local function defines(source, name)
  for line in source:gmatch("[^\n]+") do
    local starts_a_test = line:find("^%s*it%(") or line:find("^TEST%(") or line:find('^%s*%[".*"%] = ')
    if starts_a_test and line:find(name, 1, true) then
      return true
    end
  end
  return false
end

describe("docs/failures.md", function()
  it("has every failure that is known", function()
    assert.is_true(#rows() >= 31)
  end)

  it("names for each a test that exists", function()
    for _, row in ipairs(rows()) do
      local named = 0
      for path, names in row.tests:gmatch("`(.-)`([^`]*)") do
        for name in names:gmatch('"(.-)"') do
          named = named + 1
          assert(defines(files.read("spec/" .. path), name), ("spec/%s has no test %q"):format(path, name))
        end
      end
      assert(named > 0, "no test is named for: " .. row.failure)
    end
  end)
end)
