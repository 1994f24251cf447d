/* The module "autoscaler.native": the parts of the Lua library that are C. lua/autoscaler/native.lua describes it. */
#pragma once

#include <lua.h>

#include "core/base/error.h"

int luaopen_autoscaler_native(lua_State *lua);

/* Pushes nil and the message, and returns 2. */
int native_fail(lua_State *lua, const struct error *err);
