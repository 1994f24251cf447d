#include "core/spec/library_call.h"

#include <lauxlib.h>

#include "core/base/input.h"
#include "core/base/output.h"
#include "core/policy/lua_json.h"
#include "core/policy/native.h"
#include "core/spec/spec_engine.h"

struct library_request {
    struct arena *arena;
    const char *function;
    const cJSON *arguments;
    struct spec_engine engine;
    cJSON *reply;
};

static int make_call(lua_State *lua)
{
    struct library_request *call = lua_touserdata(lua, 1);
    int count = 0;

    luaopen_autoscaler_native(lua);
    lua_getfield(lua, -1, call->function);
    if (lua_isnil(lua, -1)) {
        spec_engine_push(lua, &call->engine);
        lua_getfield(lua, -1, call->function);
    }
    if (lua_isnil(lua, -1))
        luaL_error(lua, "this binary has no function %s; write the library again with `autoscaler policy library`",
                   call->function);
    json_each (argument, call->arguments) {
        lua_push_json(lua, argument);
        count++;
    }
    lua_call(lua, count, 2);
    json_put_text(call->arena, call->reply, "fault", lua_tostring(lua, -1));
    if (!lua_isnil(lua, -2))
        json_put(call->arena, call->reply, "value", lua_to_json(lua, -2, call->arena, "the result", SIZE_MAX));
    return 0;
}

enum exit_status library_call(struct options *options, const char *function)
{
    struct arena *arena = &options->arena;
    struct policy_sources sources = {0};
    struct error err;
    struct library_request call = {arena, function, input_load_value(arena, "-", &err), .reply = json_object(arena)};

    if (!call.arguments)
        return fail_with(EXIT_USAGE, &err);
    const char *folder = json_text(json_first(call.arguments), "folder");
    if (folder)
        vec_add(arena, &sources.paths, folder);
    struct policy_set *set = policy_set_gather(&sources, NULL, &err);
    lua_State *lua = luaL_newstate();
    if (!lua)
        mem_exhausted();
    call.engine = (struct spec_engine){.set = set, .folder = folder ? folder : "."};
    if (!set || lua_cpcall(lua, make_call, &call) != 0)
        json_put_text(arena, call.reply, "fault", set ? lua_tostring(lua, -1) : err.message);
    print_json(call.reply);
    lua_close(lua);
    policy_set_free(set);
    return EXIT_DONE;
}
