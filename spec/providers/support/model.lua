-- Holds the providers and the fakes to the clouds' own descriptions of their APIs, which scripts/install-test-tools
-- fetches. A fake shares its author's misreadings with the provider; these descriptions do not.
--
-- Every request and every reply is checked, errors included. A reply that is wrong on purpose has `garbled = true`. A
-- spec whose fake gets one thing wrong on purpose sets `cloud.garbles` to a pattern for the problems to excuse.
local files = require("spec.support.files")
local scope = require("spec.support.scope")
local tablex = require("pl.tablex")

local model = {}

-- Each is function(folder, request, reply or nil, complain).
local CHECKERS = {
  alicloud = require("spec.providers.support.model_alicloud"),
  aws = require("spec.providers.support.model_aws"),
  azure = require("spec.providers.support.model_azure"),
  gce = require("spec.providers.support.model_gce"),
}

-- The folders that scripts/install-test-tools makes last.
local PARTS = {
  alicloud = { "2015-04-01" },
  aws = { "" },
  azure = { "2022-03-01", "npm/2022-03-01", "npm/2025-07-01" },
  gce = { "" },
}

local function folder_of(provider)
  return (os.getenv("XDG_CACHE_HOME") or os.getenv("HOME") .. "/.cache") .. "/autoscaler/models/" .. provider
end

function model.installed(provider)
  for _, part in ipairs(PARTS[provider] or {}) do
    if not files.exists(folder_of(provider) .. "/" .. part) then
      return false
    end
  end
  return PARTS[provider] ~= nil
end

-- What the provider's model forbids in a request and its reply (see server.lua), as a sorted list.
function model.problems(provider, request, reply)
  local found = {}
  CHECKERS[provider](folder_of(provider), request, reply or nil, function(place, problem)
    found[place .. ": " .. problem] = true
  end)
  found = tablex.keys(found)
  table.sort(found)
  return found
end

-- A group that is `broken` states its size as a word.
local function is_excused(cloud, problem)
  for _, group in pairs(cloud.groups or {}) do
    if group.broken and problem:find("reply.*: expected %a+, got string$") then
      return true
    end
  end
  return cloud.garbles and problem:find(cloud.garbles)
end

-- Returns a function(request, reply) for a cloud to call. The current scope fails at its end if any of them was wrong.
function model.watch(cloud)
  local found = {}
  scope.defer(function()
    if next(found) then
      error("against the cloud's API model:\n" .. table.concat(tablex.keys(found), "\n"), 0)
    end
  end)
  return function(request, reply)
    if not model.installed(cloud.provider) then
      return
    end
    for _, problem in ipairs(model.problems(cloud.provider, request, reply and not reply.garbled and reply)) do
      found[problem] = found[problem] or not is_excused(cloud, problem) or nil
    end
  end
end

return model
