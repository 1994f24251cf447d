#include "core/policy/inputs.h"

#include <lauxlib.h>
#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/config_map.h"
#include "core/policy/lua_json.h"
#include "core/policy/views.h"

enum { MAX_INPUTS = 32, MAX_NAME_BYTES = 253 };
static const double QUERY_MAX_AGE = 600;

#define PREFIX "ctx.inputs."
#define NO_VALUE " has no value: "

static bool is_object_name(const char *text)
{
    return *text && strlen(text) <= MAX_NAME_BYTES && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.")];
}

static void read_config_map(struct reader *reader, const cJSON *json, const char *home, struct input_declaration *input)
{
    const char *written = read_borrowed(reader, json, "config_map"), *slash = strchr(written, '/');

    input->namespace =
        slash ? arena_strndup(reader->arena, written, (size_t)(slash - written)) : arena_strdup(reader->arena, home);
    input->config_map = arena_strdup(reader->arena, slash ? slash + 1 : written);
    input->source = arena_printf(reader->arena, "config-map.%s.%s", input->namespace, input->config_map);
    if (!is_object_name(input->namespace) || strchr(input->namespace, '.') || !is_object_name(input->config_map))
        reader_fail(reader, json, "config_map", "expected \"NAMESPACE/NAME\", not \"%.100s\"", written);
    if (input->by)
        reader_fail(reader, json, "by", "goes only with prometheus");
}

static struct input_declaration read_declaration(struct reader *reader, const cJSON *json, const char *home)
{
    struct arena *arena = reader->arena;
    const cJSON *fallback = json_at(json, "default"), *max_age = json_at(json, "max_age");
    struct input_declaration input = {.name = arena_strdup(arena, json->string),
                                      .query = arena_strdup(arena, read_borrowed(reader, json, "prometheus")),
                                      .by = arena_strdup(arena, read_borrowed(reader, json, "by")),
                                      .fallback = fallback ? json_to_text(arena, fallback) : NULL};

    if (cJSON_IsObject(json))
        read_expect_keys(reader, json, "config_map", "prometheus", "by", "max_age", "default");
    input.max_age = cJSON_IsNumber(max_age)
                        ? max_age->valuedouble
                        : read_duration(reader, json, "max_age", input.query ? QUERY_MAX_AGE : INFINITY);
    if (input.max_age <= 0)
        reader_fail(reader, json, "max_age", "must be above 0");
    if (!read_borrowed(reader, json, "config_map") == text_empty(input.query)) {
        reader_fail(reader, json, "", "expected a table with either config_map or prometheus");
    } else if (text_empty(input.query)) {
        input.query = NULL;
        read_config_map(reader, json, home, &input);
    } else {
        const char *both = arena_printf(arena, "%s\n%s", input.by ? input.by : "", input.query);
        input.source = arena_printf(arena, "prometheus.%s", digest_format(arena, digest_of(both, strlen(both)), 20));
    }
    return input;
}

void inputs_declare(lua_State *lua, struct policy *policy, const char *place)
{
    struct host *host = policy->host;

    if (!lua_istable(lua, -1) || lua_objlen(lua, -1))
        luaL_error(lua, "%s must be a table with named keys", place);
    const cJSON *all = lua_to_json(lua, -1, host->arena, place, POLICY_MAX_BYTES);
    struct reader reader = {.arena = host->out, .root = all};

    if (cJSON_GetArraySize(all) > MAX_INPUTS)
        luaL_error(lua, "%s: a policy may have at most %d", place, MAX_INPUTS);
    json_each (json, all) {
        if (!json->string)
            luaL_error(lua, "%s must be a table with named keys", place);
        struct input_declaration input = read_declaration(&reader, json, host->facts->settings->namespace);
        if (reader.failed)
            luaL_error(lua, "%s.%s", place, reader.error.message);
        vec_add(host->arena, &policy->declared_inputs, input);
        vec_add(host->out, &host->report->inputs, input);
    }
}

/* Whether the policy can do nothing but rank options, so that a wrong guess at an input costs little. */
static bool only_states_preference(const struct policy *policy)
{
    return policy->outline.skip_on_error && !(policy->outline.hooks & ~(1U << HOOK_EXPAND | 1U << HOOK_OBSERVE));
}

/* The input's value as JSON; or NULL, with the cause in `why`.
 *
 * A default stands in for a value that is known to be missing or too old. It does not stand in for one that is unknown,
 * as after a restart: the source might be saying "freeze". A query is unknown for at most its max_age, which is as long
 * as the last answer before the restart would have stood. */
static const char *find_value(const struct policy *policy, const struct input_declaration *input, struct arena *arena,
                              const char **why)
{
    const struct cluster_facts *facts = policy->host->facts;
    const struct policy_input *found = cluster_get(facts->cluster, KIND_POLICY_INPUT, input->name);

    found = found ? found : cluster_get(facts->cluster, KIND_POLICY_INPUT, input->source);
    if (!found && facts->cluster->inputs_are_fetched) {
        *why = "it has not been fetched yet";
        return NULL;
    }
    if (!found) {
        const struct config_map *config_map =
            input->query ? NULL : cluster_find(facts->cluster, KIND_CONFIG_MAP, input->namespace, input->config_map);

        *why = input->query
                   ? "give it as a PolicyInput"
                   : arena_printf(arena, "give ConfigMap %s/%s, or a PolicyInput", input->namespace, input->config_map);
        return config_map ? json_to_text(arena, labels_to_json(arena, config_map->data)) : input->fallback;
    }
    if (found->object.problem) {
        *why = found->object.problem;
        return NULL;
    }
    bool stale = found->observed_at != 0 && facts->now - found->observed_at > input->max_age;
    if (found->observed_at != 0 && !stale && !isinf(input->max_age))
        policy->host->report->read_clock = true;
    if (found->value && !stale)
        return found->value;
    *why = found->error ? found->error : "it is missing";
    if (found->value)
        *why = arena_printf(arena, "it is older than its max_age of %s", duration_format(arena, input->max_age));
    bool undecided = found->unknown && !(input->query && stale) && !only_states_preference(policy);
    return undecided ? NULL : input->fallback;
}

/* __index of ctx.inputs. */
static int read_input(lua_State *lua)
{
    static struct arena scratch; /* reused, since an error may unwind through here */
    const struct policy *policy = policy_of(lua);
    const char *name = luaL_checkstring(lua, 2), *why = NULL;
    string_list names = {0};
    struct error err;

    arena_reset(&scratch);
    vec_each (input, &policy->declared_inputs) {
        vec_add(&scratch, &names, input->name);
        if (!text_equal(input->name, name))
            continue;
        const char *text = find_value(policy, input, &scratch, &why);
        const cJSON *value = text ? json_parse(&scratch, text, strlen(text), &err) : NULL;
        if (!value)
            return luaL_error(lua, PREFIX "%s" NO_VALUE "%s", name, text ? err.message : why);
        lua_push_json(lua, value);
        return view_keep_field(lua);
    }
    return luaL_error(lua, PREFIX "%s is not declared in the policy's inputs%s", name,
                      text_hint(&scratch, name, &names));
}

void inputs_push(lua_State *lua, const void *)
{
    lua_newtable(lua);
    lua_createtable(lua, 0, 2);
    lua_pushcfunction(lua, read_input);
    lua_setfield(lua, -2, "__index");
    view_set_bool(lua, "__metatable", false); /* locked, so that only this table reaches read_input */
    lua_setmetatable(lua, -2);
}

bool inputs_are_mentioned(const struct policy_set *set)
{
    return vec_any(file, &set->files,
                   (*file)->role <= ROLE_MODULE && !text_equal((*file)->origin, "bundled") &&
                       strstr((*file)->text, "inputs"));
}

bool inputs_caused(const struct policy_error *error)
{
    const char *start = strstr(error->message, PREFIX);

    return start && strstr(start, NO_VALUE);
}
