-- Assertions on a provider's results and messages.
local assert = require("luassert")

local expect = {}

function expect.ok(result)
  assert.same({ outcome = "ok" }, result)
end

-- The text holds each of the parts, literally.
function expect.words(text, ...)
  assert.is_string(text)
  for _, part in ipairs({ ... }) do
    assert(text:find(part, 1, true), ("expected %q in %q"):format(part, text))
  end
end

function expect.failed(result, ...)
  assert.equal("failed", result.outcome, result.message)
  expect.words(result.message, ...)
end

function expect.later(result, ...)
  assert.equal("later", result.outcome, result.message)
  expect.words(result.message, ...)
end

-- Nothing in a published group marks it as broken or out of capacity.
function expect.healthy(group)
  assert.is_nil(group.status.problem)
  assert.is_nil(group.status.orderError)
  for _, instance in ipairs(group.status.instances) do
    assert.is_nil(instance.error)
  end
end

return expect
