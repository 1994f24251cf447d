-- The tags that give a group what a conformance spec asks of it, as AWS spells them.
local PREFIX = "k8s.io/cluster-autoscaler/node-template/"
local SECTIONS = { labels = "label/", taints = "taint/", resources = "resources/", options = "autoscaling-options/" }

return function(group)
  local tags = { ["autoscaler.lua/price-per-hour"] = group.price }
  if group.discovered then
    tags["k8s.io/cluster-autoscaler/enabled"], tags.cluster = "", "test"
  end
  for field, section in pairs(SECTIONS) do
    for key, value in pairs(group[field] or {}) do
      tags[PREFIX .. section .. key] = value
    end
  end
  for key, value in pairs(group.tags or {}) do
    tags[key] = value
  end
  return tags
end
