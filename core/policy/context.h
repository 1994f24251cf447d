/* `ctx`, the last argument of every hook: one table for each policy and decision. Everything here may raise. */
#pragma once

#include <lua.h>

enum { POLICY_STATE_MAX_BYTES = 16 * 1024 };

/* Makes the table, and the global `print`. */
void context_open(lua_State *lua);
/* Drops the views in it if the facts have changed. */
void context_refresh(lua_State *lua);
void context_push(lua_State *lua);
/* The same with ctx.purpose set, or nil for NULL. */
void context_push_for(lua_State *lua, const char *purpose);
/* Reports ctx.state if the policy changed it. */
void context_save_state(lua_State *lua);
