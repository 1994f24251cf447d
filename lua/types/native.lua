---@meta autoscaler.native
-- The C half of the library (core/policy/native.c). Policies use it through require("autoscaler").
-- Each function gives nil and a message for text that it cannot read.
local native = {}

---@param text string
---@return any value
---@return string? fault
function native.parse_yaml(text) end

---@param pattern string
---@param text string
---@return boolean? found
---@return string? fault
function native.search(pattern, text) end

return native
