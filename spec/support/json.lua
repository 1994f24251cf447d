-- lua-cjson, with a way to write an empty array: an empty table is an empty object.
local cjson = require("cjson").new()

local json = { null = cjson.null, decode = cjson.decode, empty_array = "<empty array>" }

function json.encode(value)
  return (cjson.encode(value):gsub('"<empty array>"', "[]"):gsub("\\(.)", { ["/"] = "/" }))
end

return json
