#include "core/spec/lint.h"

#include <lauxlib.h>
#include <lualib.h>

#include "core/base/embedded.h"
#include "core/base/text.h"
#include "core/policy/guard.h"
#include "core/policy/host.h"
#include "core/policy/native.h"
#include "core/policy/sandbox.h"
#include "core/policy/strict.h"
#include "core/policy/views.h"

struct lint {
    struct arena *arena;
    const struct policy_set *set;
    const struct policy_file *file;
    string_list *mistakes;
};

static void push_request(lua_State *lua, const struct lint *lint)
{
    string_list keys = policy_table_keys(lint->arena);

    lua_newtable(lua);
    view_set_text(lua, "policy", lint->file->name);
    strict_push_texts(lua, lint->set);
    lua_setfield(lua, -2, "texts");
    sandbox_push_global_names(lua);
    lua_setfield(lua, -2, "globals");
    lua_newtable(lua);
    for (int i = 0; lint->file->role == ROLE_POLICY && i < keys.count; i++) {
        lua_pushstring(lua, keys.items[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, "keys");
}

/* Lets `require` find the modules that the rules use. */
static void preload_modules(lua_State *lua)
{
    static const char *const modules[][2] = {
        {"autoscaler.schema", "lua/autoscaler/schema.lua"},
        {"autoscaler.testing.lint_fields", "lua/autoscaler/testing/lint_fields.lua"},
    };

    lua_getglobal(lua, "package");
    lua_getfield(lua, -1, "preload");
    lua_pushcfunction(lua, luaopen_autoscaler_native);
    lua_setfield(lua, -2, "autoscaler.native");
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        sandbox_load(lua, modules[i][1], embedded_find(modules[i][1])->text);
        lua_setfield(lua, -2, modules[i][0]);
    }
    lua_pop(lua, 2);
}

static int run_rules(lua_State *lua)
{
    struct lint *lint = lua_touserdata(lua, 1);

    luaL_openlibs(lua);
    preload_modules(lua);
    sandbox_load(lua, "autoscaler/testing/lint.lua", embedded_find("lua/autoscaler/testing/lint.lua")->text);
    lua_call(lua, 0, 1);
    push_request(lua, lint);
    lua_call(lua, 1, 1);
    for (int i = 1; i <= (int)lua_objlen(lua, -1); i++) {
        lua_rawgeti(lua, -1, i);
        string_list_add_once(lint->arena, lint->mistakes, arena_strdup(lint->arena, lua_tostring(lua, -1)));
        lua_pop(lua, 1);
    }
    return 0;
}

void lint_policy(struct arena *arena, const struct policy_set *set, const struct policy_file *file,
                 string_list *mistakes)
{
    if (text_equal(file->origin, "bundled"))
        return;
    lua_State *lua = guard_new_state();
    if (lua_cpcall(lua, run_rules, &(struct lint){arena, set, file, mistakes}) != 0)
        vec_add(arena, mistakes, arena_printf(arena, "%s:1: cannot be checked: %s", file->name, lua_tostring(lua, -1)));
    guard_close_state(lua);
}
