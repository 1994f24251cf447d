-- What every provider must do (providers/provider.h). `new_cloud()` makes a cloud.lua, and `lacking` lists the parts
-- that this cloud, or this stand-in for it, does not have.
local reading = require("spec.providers.support.conformance_reading")
local writing = require("spec.providers.support.conformance_writing")
local failing = require("spec.providers.support.conformance_failing")

local busted = require("busted")
local driver = require("spec.providers.support.driver")

local Case = {}
Case.__index = Case

-- Makes the groups and returns a provider that has listed them: by --nodes, or by discovery if that is the only way.
function Case:start(...)
  local cloud, flags = self.cloud, {}
  for _, group in ipairs({ ... }) do
    group.discovered = group.discovered or self.lacks.nodes_flag
    cloud:add_group(group)
    if group.discovered then
      flags.node_group_auto_discovery = { cloud.discovery }
    else
      flags.nodes = flags.nodes or {}
      table.insert(flags.nodes, cloud:nodes_flag(group.min or 0, group.max or 10, group.name))
    end
  end
  self.flags = flags
  return driver.ready(cloud, flags)
end

return function(new_cloud, lacking)
  local lacks = {}
  for part in (lacking or ""):gmatch("%S+") do
    lacks[part] = true
  end

  -- `needs` is a list of words, none of which the cloud may lack.
  local function it(name, needs, test)
    for need in needs:gmatch("%S+") do
      if lacks[need] then
        return
      end
    end
    busted.it(name, function()
      local case = setmetatable({ cloud = new_cloud(), lacks = lacks }, Case)
      test(case, case.cloud)
    end)
  end

  for _, part in ipairs({ reading, writing, failing }) do
    part(it)
  end
end
