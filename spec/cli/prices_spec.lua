local files = require("spec.support.files")
local json = require("spec.support.json")
local p = require("spec.support.planning")

local SAMPLE = "spec/formats/v1/price_table.yaml"

-- A policy that hands back each group's price as its reason.
local TELLER = [[
return { expand = function(options)
  local prices = {}
  for index, option in ipairs(options) do
    prices[index] = option.group.name .. "=" .. tostring(option.group.price)
  end
  return options[1], table.concat(prices, " ")
end }
]]

local function of_type(name, instance_type, spec, labels)
  labels = p.merge({ ["node.kubernetes.io/instance-type"] = instance_type }, labels)
  return p.group(name, { labels = labels, spec = spec })
end

local function price_table(prices)
  return p.object("autoscaler.lua/v1", "PriceTable", "table", { prices = prices })
end

local function in_config_map(prices)
  return p.config_map("prices", { ["prices.yaml"] = json.encode(price_table(prices)) })
end

local function prices(objects, flags)
  local policy = files.temp_file("teller.lua", TELLER)
  return p.json("plan", { objects, p.pod("web-1") }, ("--policy %s %s"):format(policy, flags or "")).scaleUp[1].detail
end

describe("a group's price", function()
  it("is its own, else its instance type's, else unknown", function()
    local groups = { of_type("a", "c-4", { pricePerHour = 9 }), of_type("b", "c-4"), of_type("c", "x-1"), p.group("d") }
    assert.equal("a=9 b=0.17 c=nil d=nil", prices(groups, "--price-table " .. SAMPLE))
  end)

  it("is the spot price for a spot group, and never the other", function()
    local labelled = of_type("b", "c-4", nil, { ["eks.amazonaws.com/capacityType"] = "SPOT" })
    local groups = { of_type("a", "c-4", { spot = true }), labelled, of_type("c", "m-4", { spot = true }) }
    assert.equal("a=0.06 b=0.06 c=nil", prices(groups, "--price-table " .. SAMPLE))
  end)

  it("comes from the file, then the ConfigMap, then the input's tables", function()
    local objects = {
      { of_type("a", "c-4"), of_type("b", "r-4"), of_type("c", "x-1") },
      in_config_map({ ["c-4"] = { onDemand = 2 }, ["r-4"] = { onDemand = 2 } }),
      price_table({ ["r-4"] = { onDemand = 3 }, ["x-1"] = { onDemand = 3 } }),
    }
    assert.equal("a=0.17 b=2 c=3", prices(objects, "--price-configmap prices --price-table " .. SAMPLE))
  end)

  it("sways the price expander, which does not take unknown for free", function()
    local objects = { p.group("a"), of_type("b", "m-4"), of_type("c", "c-4"), p.pod("web-1") }
    assert.same({ c = 1 }, p.plan(objects, "--expander=price --price-table " .. SAMPLE).added)
  end)
end)

describe("a faulty price table is exit 2:", function()
  local function refuse(objects, flags, message)
    local result = p.run("plan", objects, flags)
    assert.equal(2, result.status)
    assert.matches(message, result.stderr, 1, true)
  end

  for name, case in pairs({
    ["a misspelt field"] = { "onDemand: 0.192", "ondemand: 0.192", "line 8: prices.m-4.ondemand: unknown field" },
    ["a currency sign"] = { "0.192", "$0.192", "line 8: prices.m-4.onDemand: expected a number" },
    ["another kind"] = { "kind: PriceTable", "kind: Prices", "expected apiVersion: autoscaler.lua/v1 and kind" },
  }) do
    it(name, function()
      local path = files.temp_file("prices.yaml", (files.read(SAMPLE):gsub(case[1], case[2])))
      refuse({}, "--price-table " .. path, path .. ": " .. case[3])
    end)
  end

  it("a ConfigMap that is missing, or lacks the key", function()
    refuse({}, "--price-configmap prices", "ConfigMap kube-system/prices: it does not exist")
    refuse({ p.config_map("prices", { other = "" }) }, "--price-configmap prices", "no key prices.yaml")
  end)
end)
