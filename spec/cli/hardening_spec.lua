local process = require("spec.support.process")

describe("the release binary", function()
  local facts

  setup(function()
    facts = process.output({ "readelf", "--wide", "--program-headers", "--dynamic", "--dyn-syms", "build/autoscaler" })
  end)

  for property, pattern in pairs({
    ["loads at a random address"] = "Flags:[^\n]* PIE",
    ["binds its symbols at start-up"] = "Flags:[^\n]* NOW",
    ["then makes them read-only"] = "GNU_RELRO",
    ["has a stack that cannot run"] = "GNU_STACK[^\n]* RW ",
    ["checks its stack frames"] = "__stack_chk_fail",
    ["calls glibc's checked functions"] = "__vsnprintf_chk",
  }) do
    it(property, function()
      assert.truthy(facts:find(pattern), pattern)
    end)
  end
end)
