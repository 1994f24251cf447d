/* The model as plain Lua tables; lua/autoscaler/types.lua describes them. Everything here may raise. */
#pragma once

#include <lua.h>

#include "core/policy/facts.h"
#include "core/policy/map_views.h"

/* A field that is built when it is first read. */
struct lazy_field {
    const char *name;
    void (*push)(lua_State *lua, const void *subject);
};

/* The key at which a view's metatable holds the names of its lazy fields, so that `print` can name them. */
#define VIEW_LAZY_FIELDS_KEY "lazy fields"

/* Gives the table on top of the stack lazy fields. `fields` is static and ends with a NULL name. */
void view_add_lazy_fields(lua_State *lua, const struct lazy_field *fields, const void *subject);
/* Lists the names of `fields` in the metatable on top of the stack. */
void view_name_lazy_fields(lua_State *lua, const struct lazy_field *fields);
/* Ends an __index(table, key): stores the value on top of the stack in the table, so that it is made only once. */
int view_keep_field(lua_State *lua);

/* Prepares a Lua state. Call it before the first view is pushed. */
void views_open(lua_State *lua);

/* These set a field of the table on top of the stack. NULL and NaN leave it nil. */
void view_set_text(lua_State *lua, const char *key, const char *text);
void view_set_number(lua_State *lua, const char *key, double number);
void view_set_bool(lua_State *lua, const char *key, bool value);
void view_set_resources(lua_State *lua, const char *key, const struct resources *resources);

void view_push_group(lua_State *lua, const struct group_facts *group);
void view_push_node(lua_State *lua, const struct node_facts *node);
void view_push_option(lua_State *lua, const struct option_facts *option);
