#include "core/policy/group_settings.h"

#include <lauxlib.h>
#include <math.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/policy/trial.h"

const char *const group_setting_names[GROUP_SETTING_COUNT + 1] = {
    "min_size", "max_size", "unneeded_time", "utilization_threshold", "price", NULL};

struct settings_question {
    struct group_settings merged;
    bool answered;
};

/* The setting that the key at index -2 names. */
static enum group_setting read_key(lua_State *lua)
{
    struct arena *arena = policy_of(lua)->host->arena;
    const char *key = lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : "?";
    string_list names = {(const char **)group_setting_names, GROUP_SETTING_COUNT, 0};

    for (enum group_setting setting = 0; setting < GROUP_SETTING_COUNT; setting++)
        if (text_equal(key, group_setting_names[setting]))
            return setting;
    hook_reject(lua, HOOK_GROUP_SETTINGS, lua_gettop(lua) - 2,
                arena_printf(arena, "no key %.60s in it%s", key, text_hint(arena, key, &names)));
    return GROUP_SETTING_COUNT;
}

/* Reads the value on top of the stack. */
static double read_value(lua_State *lua, enum group_setting setting)
{
    static const char *const expected[] = {"min_size to be a number, 0 or more", "max_size to be a number, 0 or more",
                                           "unneeded_time to be seconds, or a duration such as \"10m\"",
                                           "utilization_threshold to be from 0 to 1",
                                           "price to be a number, 0 or more"};
    double value = lua_type(lua, -1) == LUA_TNUMBER ? lua_tonumber(lua, -1) : NAN;

    if (setting == SETTING_UNNEEDED_TIME && lua_type(lua, -1) == LUA_TSTRING &&
        !duration_parse(lua_tostring(lua, -1), &value, IGNORE_ERROR))
        value = NAN;
    if (!(value >= 0) || (setting == SETTING_UTILIZATION_THRESHOLD && value > 1) ||
        (setting > SETTING_MAX_SIZE && isinf(value)))
        hook_reject(lua, HOOK_GROUP_SETTINGS, lua_gettop(lua), expected[setting]);
    return setting == SETTING_MIN_SIZE ? ceil(value) : setting == SETTING_MAX_SIZE ? floor(value) : value;
}

static bool beats(enum group_setting setting, double value, double standing)
{
    if (setting == SETTING_MIN_SIZE || setting == SETTING_UNNEEDED_TIME)
        return value > standing;
    return setting != SETTING_PRICE && value < standing;
}

static bool take_settings(lua_State *lua, int first, void *data)
{
    struct settings_question *question = data;
    struct group_settings merged = question->merged; /* a copy, so that a bad answer leaves no trace */

    if (lua_isnil(lua, first))
        return false;
    if (!lua_istable(lua, first))
        hook_reject(lua, HOOK_GROUP_SETTINGS, first, "a table of settings, or nil");
    lua_pushvalue(lua, first);
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        enum group_setting setting = read_key(lua);
        double value = read_value(lua, setting);

        if (!merged.policies[setting] || beats(setting, value, merged.values[setting])) {
            merged.values[setting] = value;
            merged.policies[setting] = policy_of(lua)->file->name;
        }
    }
    question->merged = merged;
    question->answered = true;
    return false;
}

const struct group_settings *policies_group_settings(struct host *host, const struct group_facts *group)
{
    struct settings_question question = {0};
    struct hook_subject subject = {.name = arena_printf(host->arena, "group %.253s", group->spec->object.name)};
    struct objection failure = policies_ask(
        host, &(struct hook_call){HOOK_GROUP_SETTINGS, NULL, take_settings, &question, subject, .group = group});

    if (failure.policy)
        question.merged = (struct group_settings){.failure = failure};
    return question.answered || failure.policy ? arena_copy(host->arena, &question.merged, sizeof question.merged)
                                               : NULL;
}

void try_group_settings(const struct trial *trial)
{
    vec_each (group, &trial->host->facts->groups)
        policies_group_settings(trial->host, *group);
}
