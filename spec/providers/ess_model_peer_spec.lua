-- ESS's model comes from a checkout of Alibaba Cloud's SDK for Go. With it, every spec of that provider is checked too.
local json = require("spec.support.json")
local model = require("spec.providers.support.model")

describe("the API model of ESS in " .. os.getenv("ALICLOUD_SDK"), function()
  it("names each fault in a request and a reply", function()
    local query = { Version = "2014-08-28", Action = "ScaleWithAdjustment", AdjustmentValue = "1.5", Group = "web" }
    assert.same(
      {
        "ScaleWithAdjustment reply.ActivityId: unknown field",
        "ScaleWithAdjustment request.AdjustmentValue: expected integer, got number",
        "ScaleWithAdjustment request.Group: unknown field",
      },
      model.problems(
        "alicloud",
        { path = "/", query = query, body = "" },
        { 200, json.encode({ ActivityId = "asa-1" }) }
      )
    )
  end)
end)
