-- The ways in which editors and shells save the same text. Each takes UTF-8 with LF line ends.
local saving = {}

local function crlf(text)
  return (text:gsub("\n", "\r\n"))
end

local function utf16(text, big_endian)
  local function unit(code)
    local low, high = string.char(code % 256), string.char(math.floor(code / 256))
    return big_endian and high .. low or low .. high
  end
  return (
    ("\239\187\191" .. text):gsub("[^\128-\191][\128-\191]*", function(character)
      local code = character:byte() % 2 ^ (#character == 1 and 7 or 7 - #character)
      for index = 2, #character do
        code = code * 64 + character:byte(index) % 64
      end
      return code < 0x10000 and unit(code) or unit(0xD7C0 + math.floor(code / 1024)) .. unit(0xDC00 + code % 1024)
    end)
  )
end

saving.ways = {
  ["with CRLF"] = crlf,
  ["with a byte order mark"] = function(text)
    return "\239\187\191" .. text
  end,
  ["by PowerShell"] = function(text)
    return utf16(crlf(text))
  end,
  ["as big-endian UTF-16"] = function(text)
    return utf16(text, true)
  end,
}

saving.ways_of_yaml = {
  ["with comments and empty documents"] = function(text)
    return "# 注释\n---\n---\n" .. text:gsub("\n", "  # é\n\n") .. "---\n# nothing\n...\n"
  end,
  ["with no final newline"] = function(text)
    return (text:gsub("\n$", ""))
  end,
}
for name, save in pairs(saving.ways) do
  saving.ways_of_yaml[name] = save
end

return saving
