-- Checks a value against a shape, the form into which each cloud's model is turned. A shape has a `type` (object, map,
-- array, string, integer, number, boolean or any), and may have `fields`, `required`, `item`, `enum`, `min` and `max`.
-- Shapes refer to each other in cycles, so `fields` and `item` hold references, which a `resolve` function looks up.
local files = require("spec.support.files")
local json = require("spec.support.json")
local stringx = require("pl.stringx")
local tablex = require("pl.tablex")

local shape = {}

-- Keeps the result for each first argument.
function shape.once(make)
  local made = {}
  return function(key, ...)
    made[key] = made[key] or make(key, ...)
    return made[key]
  end
end

shape.read_json = shape.once(function(path)
  return json.decode(files.read(path))
end)

-- A body as a value. Text that is not JSON stays text, which no object's shape accepts.
function shape.decode(body)
  local ok, value = pcall(json.decode, body)
  if ok then
    return value
  end
  return body
end

-- Whether a path fits a template such as /groups/{name}.
function shape.fits_path(template, path)
  return path:find("^" .. template:gsub("[%-.]", "%%%0"):gsub("%b{}", "[^/]+") .. "$") ~= nil
end

-- A value from a query or from XML, where everything is text, as the type that is wanted if it can be read so.
function shape.from_text(wanted, text)
  if wanted == "boolean" and (text == "true" or text == "false") then
    return text == "true"
  end
  return (wanted == "integer" or wanted == "number") and tonumber(text) or text
end

local function type_of(value)
  if value == json.empty_array or type(value) == "table" and value[1] ~= nil then
    return "array"
  elseif type(value) == "number" then
    return value % 1 == 0 and "integer" or "number"
  end
  return type(value) == "table" and "object" or type(value)
end

local ALSO_ACCEPTS = { map = "object", number = "integer" }

local function has_type(value, wanted)
  local found = type_of(value)
  -- Once decoded, [] and {} are the same.
  return found == wanted or found == ALSO_ACCEPTS[wanted] or wanted == "array" and found == "object" and not next(value)
end

-- Returns function(reference, value, place), which calls `complain(place, problem)` for each fault.
function shape.checker(resolve, complain)
  local function check(reference, value, place)
    local wanted = resolve(reference)
    if wanted.type == "any" or value == json.null then
      return
    elseif not has_type(value, wanted.type) then
      return complain(place, ("expected %s, got %s"):format(wanted.type, type_of(value)))
    elseif wanted.enum and not tablex.find(wanted.enum, value) then
      return complain(place, ("unknown enum value %q"):format(value))
    elseif type(value) == "number" and (value < (wanted.min or value) or value > (wanted.max or value)) then
      return complain(place, value .. " is out of range")
    end
    for _, name in ipairs(wanted.required or {}) do
      if value[name] == nil then
        complain(place .. "." .. name, "is required")
      end
    end
    for key, inner in pairs(type(value) == "table" and value or {}) do
      if wanted.item then
        check(wanted.item, inner, place .. "[]")
      elseif wanted.fields[key] then
        check(wanted.fields[key], inner, place .. "." .. key)
      else
        complain(place .. "." .. key, "unknown field")
      end
    end
  end
  return check
end

-- Like `checker`, for shapes that are written out in full. A type's name stands for a shape of that type.
function shape.check_written(written, value, place, complain)
  shape.checker(function(reference)
    return type(reference) == "string" and { type = reference } or reference
  end, complain)(written, value, place)
end

-- An object's shape, for `check_written`. `required` has names with spaces between them.
function shape.object(fields, required)
  return { type = "object", fields = fields, required = stringx.split(required or "") }
end

return shape
