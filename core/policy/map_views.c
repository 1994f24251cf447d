#include "core/policy/map_views.h"

#include <lauxlib.h>
#include <string.h>

#include "core/policy/views.h"

enum { MOST_ENTRIES_COPIED = 100 };

/* In the registry: a weak table from each view that is not filled yet to its source. */
#define SOURCES_KEY "map sources"
#define METATABLE_KEY "map view"

/* What a large view shows: `labels` if that is set, else `amounts`. */
struct map_source {
    const struct labels *labels;
    amounts amounts;
};

/* Adds the source's entries to the table on top of the stack. */
static void copy_entries(lua_State *lua, const struct map_source *source)
{
    for (int i = 0; source->labels && i < source->labels->count; i++)
        view_set_text(lua, source->labels->items[i].key, source->labels->items[i].value);
    vec_each (amount, &source->amounts)
        view_set_number(lua, amount->name, (double)amount->value);
}

/* Pushes the source of the view at `index`, which counts from the bottom, and returns it. NULL if it has none. */
static const struct map_source *push_source(lua_State *lua, int index)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, SOURCES_KEY);
    if (lua_istable(lua, -1)) {
        lua_pushvalue(lua, index);
        lua_rawget(lua, -2);
        lua_remove(lua, -2);
    }
    return lua_touserdata(lua, -1);
}

void map_view_fill(lua_State *lua, int index)
{
    int top = lua_gettop(lua), view = index > 0 ? index : top + 1 + index;
    const struct map_source *source = lua_getmetatable(lua, view) ? push_source(lua, view) : NULL;

    if (source) {
        lua_getfield(lua, LUA_REGISTRYINDEX, SOURCES_KEY);
        lua_pushvalue(lua, view);
        lua_pushnil(lua);
        lua_rawset(lua, -3);
        lua_pushnil(lua);
        lua_setmetatable(lua, view);
        lua_pushvalue(lua, view);
        copy_entries(lua, source);
    }
    lua_settop(lua, top);
}

/* __index(view, key). The metatable is locked, so only views reach it. */
static int look_up(lua_State *lua)
{
    const struct map_source *source = push_source(lua, 1);
    size_t length = 0;
    const char *key = lua_type(lua, 2) == LUA_TSTRING ? lua_tolstring(lua, 2, &length) : NULL;

    if (!source || !key || strlen(key) != length)
        return 0;
    const struct amount *amount = amounts_find(&source->amounts, key);
    if (amount)
        lua_pushnumber(lua, (double)amount->value);
    else
        lua_pushstring(lua, labels_get(source->labels, key));
    return 1;
}

/* __newindex(view, key, value) */
static int fill_and_set(lua_State *lua)
{
    map_view_fill(lua, 1);
    lua_rawset(lua, 1);
    return 0;
}

/* Wraps next, pairs or rawget, which is its upvalue: fills the first argument, then calls that function. */
static int fill_and_call(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    map_view_fill(lua, 1);
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
    return lua_gettop(lua);
}

void map_views_open(lua_State *lua)
{
    static const char *const raw_readers[] = {"next", "pairs", "rawget"};

    for (size_t i = 0; i < COUNT_OF(raw_readers); i++) {
        lua_getglobal(lua, raw_readers[i]);
        lua_pushcclosure(lua, fill_and_call, 1);
        lua_setglobal(lua, raw_readers[i]);
    }
    lua_newtable(lua);
    lua_createtable(lua, 0, 1);
    view_set_text(lua, "__mode", "k");
    lua_setmetatable(lua, -2);
    lua_setfield(lua, LUA_REGISTRYINDEX, SOURCES_KEY);

    luaL_newmetatable(lua, METATABLE_KEY);
    luaL_register(lua, NULL, (const luaL_Reg[]){{"__index", look_up}, {"__newindex", fill_and_set}, {NULL, NULL}});
    view_set_bool(lua, "__metatable", false);
    lua_pop(lua, 1);
}

/* Gives the table on top of the stack the source's `count` entries: as copies if they are few, else by lookup. */
static void show(lua_State *lua, struct map_source source, int count)
{
    if (count <= MOST_ENTRIES_COPIED) {
        copy_entries(lua, &source);
        return;
    }
    lua_getfield(lua, LUA_REGISTRYINDEX, SOURCES_KEY);
    lua_pushvalue(lua, -2);
    *(struct map_source *)lua_newuserdata(lua, sizeof source) = source;
    lua_rawset(lua, -3);
    lua_pop(lua, 1);
    luaL_getmetatable(lua, METATABLE_KEY);
    lua_setmetatable(lua, -2);
}

void view_push_labels(lua_State *lua, const struct labels *labels)
{
    int count = labels ? labels->count : 0;

    lua_createtable(lua, 0, count <= MOST_ENTRIES_COPIED ? count : 0);
    show(lua, (struct map_source){.labels = labels}, count);
}

void view_push_resources(lua_State *lua, const struct resources *resources)
{
    lua_createtable(lua, 0, 4);
    view_set_number(lua, "cpu", (double)resources->cpu / 1000);
    view_set_number(lua, "memory", (double)resources->memory);
    view_set_number(lua, "pods", (double)resources->pods);
    show(lua, (struct map_source){.amounts = resources->others}, resources->others.count);
}
