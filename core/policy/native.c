#include "core/policy/native.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <lauxlib.h>
#include <pcre2.h>

#include "core/base/yaml.h"
#include "core/policy/lua_json.h"

static int fail(lua_State *lua, const char *message)
{
    lua_pushnil(lua);
    lua_pushstring(lua, message);
    return 2;
}

/* parse_yaml(text) gives the value, or nil and a message. */
static int parse_yaml(lua_State *lua)
{
    static struct arena arena; /* outlives an error raised while the value is pushed */
    size_t length;
    const char *text = luaL_checklstring(lua, 1, &length);
    struct error err;

    arena_reset(&arena);
    const cJSON *value = yaml_parse(&arena, text, length, &err);
    if (!value)
        return fail(lua, err.message);
    lua_push_json(lua, value);
    return 1;
}

/* search(pattern, text) gives whether it matches anywhere, or nil and a message.
 * The DFA matcher never backtracks, so it takes time as Go's does. */
static int search(lua_State *lua)
{
    size_t pattern_length, text_length, offset;
    const char *pattern = luaL_checklstring(lua, 1, &pattern_length), *text = luaL_checklstring(lua, 2, &text_length);
    int code, workspace[4096];
    PCRE2_UCHAR message[160];
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)pattern, pattern_length, PCRE2_UTF | PCRE2_DOLLAR_ENDONLY, &code, &offset, NULL);

    if (compiled) {
        pcre2_match_data *match = pcre2_match_data_create(1, NULL);
        code = pcre2_dfa_match(compiled, (PCRE2_SPTR)text, text_length, 0, PCRE2_DFA_SHORTEST, match, NULL, workspace,
                               COUNT_OF(workspace));
        pcre2_match_data_free(match);
        pcre2_code_free(compiled);
        if (code >= 0 || code == PCRE2_ERROR_NOMATCH) {
            lua_pushboolean(lua, code >= 0);
            return 1;
        }
    }
    pcre2_get_error_message(code, message, sizeof message);
    return fail(lua, (const char *)message);
}

int luaopen_autoscaler_native(lua_State *lua)
{
    static const luaL_Reg functions[] = {{"parse_yaml", parse_yaml}, {"search", search}, {NULL, NULL}};

    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
    return 1;
}
