/* The module "autoscaler.native": the parts of the Lua library that are C. */
#pragma once

#include <lua.h>

int luaopen_autoscaler_native(lua_State *lua);
