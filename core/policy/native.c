#include "core/policy/native.h"

#include <lauxlib.h>
#include <math.h>
#include <string.h>

#include "core/base/embedded.h"
#include "core/base/input.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/base/tzdata.h"
#include "core/policy/grpc_expander.h"
#include "core/policy/lua_json.h"
#include "core/policy/regex.h"
#include "core/policy/set.h"
#include "core/policy/views.h"

/* Static, so that nothing leaks if Lua raises while a result is being pushed. */
static struct arena scratch;

int native_fail(lua_State *lua, const struct error *err)
{
    lua_pushnil(lua);
    lua_pushstring(lua, err->message);
    return 2;
}

/* Limits the size of the text, because the parsers' memory does not count against --policy-memory. */
static const char *check_text(lua_State *lua, int argument)
{
    size_t length;
    const char *text = luaL_checklstring(lua, argument, &length);

    luaL_argcheck(lua, length <= POLICY_MAX_BYTES && strlen(text) == length, argument,
                  "must be at most 1 MiB, with no NUL byte");
    return text;
}

static int push_number(lua_State *lua, double number)
{
    lua_pushnumber(lua, number);
    return 1;
}

static int parse_yaml(lua_State *lua)
{
    struct error err;

    arena_reset(&scratch);
    const cJSON *value = input_parse(&scratch, check_text(lua, 1), &err);
    if (!value)
        return native_fail(lua, &err);
    lua_push_json(lua, value);
    return 1;
}

static int parse_quantity(lua_State *lua)
{
    const char *text = check_text(lua, 1);
    int64_t thousandths, units;
    struct error err;

    if (!quantity_parse(text, QUANTITY_THOUSANDTHS, &thousandths, &err) ||
        !quantity_parse(text, QUANTITY_UNITS, &units, &err))
        return native_fail(lua, &err);
    /* A larger quantity would be rounded or clamped if it were read in thousandths. */
    return push_number(lua, fabs((double)units) > 9e12 ? (double)units : (double)thousandths / 1000);
}

static int parse_duration(lua_State *lua)
{
    double seconds;
    struct error err;

    return duration_parse(check_text(lua, 1), &seconds, &err) ? push_number(lua, seconds) : native_fail(lua, &err);
}

static int format_duration(lua_State *lua)
{
    double seconds = luaL_checknumber(lua, 1);

    luaL_argcheck(lua, fabs(seconds) < 1e12, 1, "is too long for a duration");
    arena_reset(&scratch);
    lua_pushstring(lua, duration_format(&scratch, seconds));
    return 1;
}

static int parse_timestamp(lua_State *lua)
{
    double instant;
    struct error err;

    return timestamp_parse(check_text(lua, 1), &instant, &err) ? push_number(lua, instant) : native_fail(lua, &err);
}

/* It switches libc's zone until the next tzset, which does no harm in a child. */
static int utc_offset(lua_State *lua)
{
    const double last_instant = 253402300799; /* the end of the year 9999 */
    const char *zone = check_text(lua, 1);
    double instant = luaL_checknumber(lua, 2);
    long offset = 0;
    struct error err;

    if (!(fabs(instant) <= last_instant))
        error_set(&err, "%g is not a time in Unix seconds", instant);
    else if (text_equal(zone, "UTC") || tzdata_offset(zone, (int64_t)floor(instant), &offset))
        return push_number(lua, (double)offset);
    else
        error_set(&err, "unknown time zone \"%s\"; %s", zone,
                  tzdata_load() ? "expected an IANA name, such as Europe/Berlin"
                                : "the tzdata package is not installed");
    return native_fail(lua, &err);
}

static int search(lua_State *lua)
{
    size_t length;
    const char *pattern = check_text(lua, 1), *text = luaL_checklstring(lua, 2, &length);
    bool found;
    struct error err;

    if (!regex_search(pattern, text, length, &found, &err))
        return native_fail(lua, &err);
    lua_pushboolean(lua, found);
    return 1;
}

static int format_json(lua_State *lua)
{
    enum { MOST_BYTES = 16 << 20 };

    arena_reset(&scratch);
    lua_pushstring(lua, json_to_text(&scratch, lua_to_json(lua, 1, &scratch, "the value", MOST_BYTES)));
    return 1;
}

static int give_hint(lua_State *lua)
{
    const char *name = check_text(lua, 1);
    string_list names = {0};

    luaL_checktype(lua, 2, LUA_TTABLE);
    luaL_argcheck(lua, lua_objlen(lua, 2) <= POLICY_MAX_BYTES, 2, "is too long");
    arena_reset(&scratch);
    for (int i = 1; i <= (int)lua_objlen(lua, 2); i++) {
        lua_rawgeti(lua, 2, i);
        if (lua_type(lua, -1) == LUA_TSTRING) /* so the table keeps the text alive */
            vec_add(&scratch, &names, lua_tostring(lua, -1));
        lua_pop(lua, 1);
    }
    lua_pushstring(lua, text_hint(&scratch, name, &names));
    return 1;
}

static int list_lazy_fields(lua_State *lua)
{
    return luaL_getmetafield(lua, 1, VIEW_LAZY_FIELDS_KEY);
}

static int list_type_files(lua_State *lua)
{
    static const char first[] = "lua/autoscaler/types.lua";
    int count = 1;

    lua_newtable(lua);
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (text_starts_with(file->path, "lua/autoscaler/types")) {
            lua_pushstring(lua, file->text);
            lua_rawseti(lua, -2, text_equal(file->path, first) ? 1 : ++count);
        }
    return 1;
}

int luaopen_autoscaler_native(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"parse_yaml", parse_yaml},
        {"parse_quantity", parse_quantity},
        {"parse_duration", parse_duration},
        {"format_duration", format_duration},
        {"parse_timestamp", parse_timestamp},
        {"utc_offset", utc_offset},
        {"search", search},
        {"format_json", format_json},
        {"hint", give_hint},
        {"lazy_fields", list_lazy_fields},
        {"type_files", list_type_files},
        {"ask_grpc_expander", grpc_expander_ask},
        {NULL, NULL},
    };

    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
    return 1;
}
