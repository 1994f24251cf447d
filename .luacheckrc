std = "luajit"
max_line_length = 120
files["**/*_spec.lua"] = { std = "+busted" }
-- Type definitions name parameters that no body uses.
files["lua/**/types*.lua"] = { unused = false, max_line_length = false }
files["lua/types/"] = { unused = false, max_line_length = false }
