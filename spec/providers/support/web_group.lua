-- For specs that need one group named "web", on a new cloud each time.
local driver = require("spec.providers.support.driver")
local tablex = require("pl.tablex")

-- Returns make(group), which sets that up, and start(group, env), which also returns a provider that has listed it.
-- `new_cloud()` makes a cloud.lua.
return function(new_cloud, flags)
  local function make(group)
    local cloud = new_cloud()
    cloud:add_group(tablex.union({ name = "web" }, group or {}))
    return cloud
  end

  return make, function(group, env)
    return driver.ready(make(group), flags, env)
  end
end
