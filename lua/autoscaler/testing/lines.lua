-- Which lines of a Lua file can run, for coverage. It is called outside the sandbox, and only compiles the file.
local util = require("jit.util")

---@param prototype any
---@param lines table<integer, boolean>
local function add_lines(prototype, lines)
  local info = util.funcinfo(prototype)
  for instruction = 1, info.bytecodes - 1 do
    lines[util.funcinfo(prototype, instruction).currentline] = true
  end
  for index = 1, info.gcconsts do
    local constant = util.funck(prototype, -index)
    if type(constant) == "proto" then
      add_lines(constant, lines)
    end
  end
end

---@param text string
---@return table<integer, boolean> lines
return function(text)
  local lines, number = {}, 0
  add_lines(assert(loadstring(text)), lines)
  -- The compiler puts a return or a jump on such lines whether or not anything can reach it.
  for line in text:gmatch("([^\n]*)\n?") do
    number = number + 1
    local word = line:gsub("%-%-.*", ""):match("^[%s%p]*(%a*)[%s%p]*$")
    if word == "end" or word == "else" or word == "" then
      lines[number] = nil
    end
  end
  return lines
end
