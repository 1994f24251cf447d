#include "core/policy/host.h"

#include <lauxlib.h>
#include <string.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/policy/context.h"
#include "core/policy/defaults.h"
#include "core/policy/inputs.h"
#include "core/policy/lua_json.h"
#include "core/policy/sandbox.h"
#include "core/policy/strict.h"
#include "core/policy/views.h"

enum { MAX_ERRORS = 100, MAX_MESSAGE_BYTES = 500 };

#define HOOK_NAME(id, name, answers, failure, trial) name,
const char *const hook_names[HOOK_COUNT] = {HOOK_TABLE(HOOK_NAME)};

#define HOOK_RULES(id, name, answers, failure, trial) {answers, failure},
static const struct {
    enum hook_answers answers;
    enum hook_failure_rule failure;
} rules[HOOK_COUNT] = {HOOK_TABLE(HOOK_RULES)};

/* Keys in the registry. Each hook's function is there too, under its name. */
#define OWNER_KEY "policy"
#define TABLE_KEY "policy table"
#define HANDLER_KEY "add_place"
#define TRAMPOLINE_KEY "trampoline"

struct policy *policy_of(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, OWNER_KEY);
    struct policy *policy = lua_touserdata(lua, -1);
    lua_pop(lua, 1);
    return policy;
}

static bool names_a_policy_file(const struct policy *policy, const char *message)
{
    return vec_any(file, &policy->host->inputs->set->files,
                   text_starts_with(message, (*file)->name) && message[strlen((*file)->name)] == ':') ||
           (text_starts_with(message, policy->file->name) && message[strlen(policy->file->name)] == ':');
}

/* Pushes "; traceback: _module.lua:3 < policy.lua:12", innermost call first and without the library's own. It always
 * ends with the policy, even if a tail call has left no line of it on the stack. */
static void push_traceback(lua_State *lua, const struct policy *policy)
{
    enum { DEEPEST = 200, MOST_SHOWN = 5 };
    lua_Debug frame;
    int shown = 0;

    lua_pushliteral(lua, "; traceback: ");
    for (int level = 0; level < DEEPEST && lua_getstack(lua, level, &frame); level++) {
        if (!lua_getinfo(lua, "Sl", &frame) || frame.currentline <= 0 || text_starts_with(frame.source, "@autoscaler/"))
            continue;
        bool is_policy = text_equal(frame.source + 1, policy->file->name);
        if (!is_policy && ++shown > MOST_SHOWN)
            continue;
        lua_pushfstring(lua, "%s:%d%s", frame.short_src, frame.currentline, is_policy ? "" : " < ");
        lua_concat(lua, 2);
        if (is_policy)
            return;
    }
    lua_pushstring(lua, policy->file->name);
    lua_concat(lua, 2);
}

/* The message handler: starts an error with a policy file's name and line, unless it already has them. An error in
 * another file than the policy's own gets a traceback. */
static int add_place(lua_State *lua)
{
    const struct policy *policy = policy_of(lua);
    const char *message =
        lua_isstring(lua, 1) ? lua_tostring(lua, 1) : lua_pushfstring(lua, "raised a %s", luaL_typename(lua, 1));
    char place[128];

    if (!names_a_policy_file(policy, message))
        message = lua_pushfstring(lua, "%s: %s",
                                  guard_find_place(lua, place, sizeof place) ? place : policy->file->name, message);
    if (text_starts_with(message, policy->file->name)) {
        lua_pushstring(lua, message);
        return 1;
    }
    push_traceback(lua, policy);
    /* A long message gives way, so that the report does not cut the traceback off. */
    lua_pushlstring(lua, message,
                    strnlen(message, MAX_MESSAGE_BYTES - MIN_OF(lua_objlen(lua, -1), MAX_MESSAGE_BYTES / 2)));
    lua_insert(lua, -2);
    lua_concat(lua, 2);
    return 1;
}

static const char *report_error(struct policy *policy, enum hook hook, const char *message)
{
    struct host *host = policy->host;
    policy_error_list *errors = &host->report->errors;
    bool hook_listed = false;

    message = arena_strndup(host->arena, message, strnlen(message, MAX_MESSAGE_BYTES));
    vec_each (error, errors)
        if (error->hook == hook && text_equal(error->policy, policy->file->name)) {
            hook_listed = true;
            if (text_equal(error->message, message))
                return message;
        }
    if (errors->count < MAX_ERRORS || !hook_listed)
        vec_add(
            host->out, errors,
            (struct policy_error){arena_strdup(host->out, policy->file->name), hook, arena_strdup(host->out, message)});
    return message;
}

struct protected_work {
    void (*run)(lua_State *lua, const void *data);
    const void *data;
};

static int trampoline(lua_State *lua)
{
    const struct protected_work *work = lua_touserdata(lua, 1);

    lua_settop(lua, 0);
    work->run(lua, work->data);
    return 0;
}

/* Garbage counts against --policy-memory, so one subject's garbage could fail the next subject's call. This collects
 * once garbage may fill half of the memory that was free after the last collection. */
static void collect_garbage(struct policy *policy)
{
    int64_t limit_kib = policy->host->facts->settings->policy_memory / 1024;

    if (lua_gc(policy->lua, LUA_GCCOUNT, 0) - policy->live_kib < (limit_kib - policy->live_kib) / 2)
        return;
    lua_gc(policy->lua, LUA_GCCOLLECT, 0);
    policy->live_kib = lua_gc(policy->lua, LUA_GCCOUNT, 0);
}

/* Fails the hook for the rest of the decision, and the policy's other hooks too if the hook's row says so. */
static void fail_hook(struct policy *policy, enum hook hook, const char *message)
{
    policy->failed[hook] = message;
    for (enum hook other = HOOK_OBSERVE; rules[hook].failure == FAILS_POLICY && other < HOOK_COUNT; other++)
        policy->failed[other] = message;
}

static const char *run_guarded(struct policy *policy, enum hook hook, struct hook_subject subject,
                               struct protected_work work)
{
    lua_State *lua = policy->lua;
    struct time_share *time = &policy->time[hook];
    double spent_before = time->account.cpu_seconds;

    if (policy->failed[HOOK_LOAD] || policy->failed[hook])
        return policy->failed[HOOK_LOAD] ? policy->failed[HOOK_LOAD] : policy->failed[hook];
    const char *refusal =
        time_share_begin(time, &subject, policy->host->facts->cluster, policy->host->facts->settings->policy_timeout);
    if (refusal)
        return report_error(policy, hook, refusal);
    lua_settop(lua, 0);
    collect_garbage(policy);
    lua_getfield(lua, LUA_REGISTRYINDEX, HANDLER_KEY);
    lua_getfield(lua, LUA_REGISTRYINDEX, TRAMPOLINE_KEY);
    lua_pushlightuserdata(lua, &work);
    guard_enter(lua, &time->account);
    int status = lua_pcall(lua, 1, 0, 1);
    guard_leave();
    time_share_end(time, &subject, time->account.cpu_seconds - spent_before);
    if (status == 0)
        return NULL;

    /* After a stack overflow there may have been no room to run the handler. */
    const char *message = lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : "failed";
    if (status != LUA_ERRRUN || !strstr(message, ".lua"))
        message = arena_printf(policy->host->arena, "%s: %s", policy->file->name, message);
    return report_error(policy, hook, message);
}

static int defined_at(lua_State *lua, int index)
{
    lua_Debug info = {.linedefined = 1};

    if (lua_isfunction(lua, index)) {
        lua_pushvalue(lua, index);
        lua_getinfo(lua, ">S", &info);
    }
    return MAX_OF(info.linedefined, 1);
}

/* The number of the first line that contains `word`, or 1 if none does. For NULL, the number of the last line. */
static int line_with(const char *text, const char *word)
{
    const char *found = word ? strstr(text, word) : text + strlen(text) - (*text != '\0');
    int line = 1;

    for (; found && text < found; text++)
        line += *text == '\n';
    return line;
}

/* Each of these reads a setting of a policy's table from the top of the stack. `place` is "file.lua:LINE: KEY". */

/* Each of these reads a setting of a policy's table from the top of the stack. `place` is "file.lua:LINE: KEY". */
static void read_on_error(lua_State *lua, struct policy *policy, const char *place)
{
    if (lua_type(lua, -1) != LUA_TSTRING || !text_equal(lua_tostring(lua, -1), "skip"))
        luaL_error(lua, "%s must be \"skip\", or be left out", place);
    policy->outline.skip_on_error = true;
}

static void read_defaults(lua_State *lua, struct policy *policy, const char *place)
{
    struct arena *arena = policy->host->arena;
    struct policy_file *file = arena_copy(arena, policy->file, sizeof *file);
    const char *name = arena_printf(arena, "%.*s.params.yaml", (int)(strlen(file->name) - strlen(".lua")), file->name);
    const struct policy_file *params = policy_set_find(policy->host->inputs->set, name);
    struct error err;

    if (!lua_istable(lua, -1) || lua_objlen(lua, -1))
        luaL_error(lua, "%s must be a table with named keys", place);
    const cJSON *defaults = lua_to_json(lua, -1, arena, place, POLICY_MAX_BYTES);
    /* The YAML is parsed again because file->params has lost its line numbers. */
    const cJSON *merged = defaults_apply(arena, defaults, params ? input_parse(arena, params->text, &err) : NULL, &err);
    if (!merged)
        luaL_error(lua, "%s: %s: %s", place, name, err.message);
    file->params = json_to_text(arena, merged);
    policy->file = file;
}

/* What a policy's table may hold beside its hooks. */
static const struct {
    const char *key;
    void (*read)(lua_State *lua, struct policy *policy, const char *place); /* NULL for a boolean */
    size_t boolean_at;                                                      /* its offset in struct policy_outline */
} table_settings[] = {
    {"opt_in", .boolean_at = offsetof(struct policy_outline, opt_in)},
    {"split_options", .boolean_at = offsetof(struct policy_outline, split_options)},
    {"on_error", .read = read_on_error},
    {"defaults", .read = read_defaults},
    {"inputs", .read = inputs_declare},
    {"ranks_by_price", .boolean_at = offsetof(struct policy_outline, ranks_by_price)},
};

string_list policy_table_keys(struct arena *arena)
{
    string_list keys = {0};

    for (enum hook hook = HOOK_OBSERVE; hook < HOOK_COUNT; hook++)
        vec_add(arena, &keys, hook_names[hook]);
    for (size_t i = 0; i < COUNT_OF(table_settings); i++)
        vec_add(arena, &keys, table_settings[i].key);
    return keys;
}

/* Checks and records one entry of a policy's table. Its key and value are on top of the stack. */
static void register_entry(lua_State *lua, struct policy *policy)
{
    const char *file = policy->file->name;
    const char *key = lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : "?";
    int line = lua_isfunction(lua, -1) ? defined_at(lua, -1) : line_with(policy->file->text, key);

    for (size_t i = 0; i < COUNT_OF(table_settings); i++)
        if (text_equal(key, table_settings[i].key)) {
            const char *place = arena_printf(policy->host->arena, "%s:%d: %s", file, line, key);

            if (table_settings[i].read)
                table_settings[i].read(lua, policy, place);
            else if (lua_isboolean(lua, -1))
                *(bool *)((char *)&policy->outline + table_settings[i].boolean_at) = lua_toboolean(lua, -1);
            else
                luaL_error(lua, "%s must be true or false", place);
            return;
        }
    for (enum hook hook = HOOK_OBSERVE; hook < HOOK_COUNT; hook++) {
        if (!text_equal(key, hook_names[hook]))
            continue;
        if (!lua_isfunction(lua, -1))
            luaL_error(lua, "%s:%d: %s must be a function, not a %s", file, line, key, luaL_typename(lua, -1));
        lua_pushvalue(lua, -1);
        lua_setfield(lua, LUA_REGISTRYINDEX, key);
        policy->outline.hooks |= 1U << hook;
        return;
    }
    string_list known = policy_table_keys(policy->host->arena);
    luaL_error(lua, "%s:%d: \"%s\" is not a hook%s (helpers must be local)", file, line, key,
               text_hint(policy->host->arena, key, &known));
}

/* Pushes a function of strict.lua and its first two arguments: the policy's file name and its table. */
static void push_strict_call(lua_State *lua, const struct policy *policy, const char *function)
{
    strict_push_function(lua, policy->host->inputs->set, function);
    lua_pushstring(lua, policy->file->name);
    lua_getfield(lua, LUA_REGISTRYINDEX, TABLE_KEY);
}

static void load(lua_State *lua, const void *data)
{
    struct policy *policy = (struct policy *)data;
    const struct policy_inputs *inputs = policy->host->inputs;
    const char *file = policy->file->name;

    sandbox_open(lua, inputs->set);
    context_open(lua);
    lua_getglobal(lua, "math");
    lua_getfield(lua, -1, "randomseed");
    lua_pushinteger(lua, inputs->seed);
    lua_call(lua, 1, 0);

    if (policy->strict) /* before the policy can change the globals that strict.lua loads with */
        strict_push_function(lua, inputs->set, "call");
    sandbox_load(lua, file, policy->file->text);
    lua_call(lua, 0, 1);
    if (!lua_istable(lua, -1))
        luaL_error(lua, "%s:%d: a policy must end by returning its table of hooks, but this returns %s", file,
                   line_with(policy->file->text, NULL), luaL_typename(lua, -1));
    if (lua_getmetatable(lua, -1))
        luaL_error(lua, "%s:%d: the table of hooks must have no metatable; copy the hooks that it should inherit", file,
                   line_with(policy->file->text, "setmetatable"));
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        register_entry(lua, policy);
    if (policy->strict) {
        lua_setfield(lua, LUA_REGISTRYINDEX, TABLE_KEY);
        push_strict_call(lua, policy, "check_policy");
        lua_call(lua, 2, 0);
    }
}

static void start_policy(struct policy *policy)
{
    lua_State *lua = policy->lua = guard_new_state();

    arena_defer(policy->host->arena, guard_close_state, lua);
    lua_pushlightuserdata(lua, policy);
    lua_setfield(lua, LUA_REGISTRYINDEX, OWNER_KEY);
    lua_pushcfunction(lua, add_place);
    lua_setfield(lua, LUA_REGISTRYINDEX, HANDLER_KEY);
    lua_pushcfunction(lua, trampoline);
    lua_setfield(lua, LUA_REGISTRYINDEX, TRAMPOLINE_KEY);
    policy->failed[HOOK_LOAD] =
        run_guarded(policy, HOOK_LOAD, (struct hook_subject){0}, (struct protected_work){load, policy});
}

static struct policy *open_policy(struct host *host, const struct policy_file *file, int number)
{
    const struct policy_inputs *inputs = host->inputs;
    struct policy_outline *outline =
        inputs->outlines && number < inputs->set->policies.count ? &inputs->outlines[number] : NULL;
    struct policy *policy = arena_new(host->arena, struct policy);

    *policy = (struct policy){.host = host, .file = file};
    policy->strict = strict_is_enabled() && !text_equal(file->origin, "bundled");
    for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
        policy->time[hook] = (struct time_share){.arena = host->arena,
                                                 .account = {.file = file->name, .policy = number, .hook = (int)hook}};
    vec_each (overrun, &inputs->overruns) {
        if (!text_equal(overrun->policy, file->name))
            continue;
        if (overrun->charged_to)
            time_share_note_overrun(&policy->time[overrun->hook], overrun);
        else
            fail_hook(policy, overrun->hook, report_error(policy, overrun->hook, overrun->message));
    }
    if (outline && outline->known)
        policy->outline = *outline;
    else
        start_policy(policy);
    policy->outline.known |= !policy->failed[HOOK_LOAD];
    if (outline)
        *outline = policy->outline;
    return policy;
}

struct host *host_open(struct arena *arena, struct arena *out, struct policy_report *report,
                       const struct policy_inputs *inputs, const struct cluster_facts *facts)
{
    struct host *host = arena_new(arena, struct host);

    *host = (struct host){.arena = arena, .out = out, .report = report, .inputs = inputs, .facts = facts};
    host->planned = (struct planned){.arena = arena, .facts = facts};
    report->version = arena_strdup(out, inputs->set->version);
    guard_install(facts->settings->policy_timeout, (size_t)facts->settings->policy_memory);
    vec_each (file, &inputs->set->policies) {
        struct policy *policy = open_policy(host, *file, host->policies.count);
        vec_add(arena, &host->policies, policy);
    }
    return host;
}

struct policy *host_open_on_request(struct host *host, const char *name)
{
    const struct policy_set *set = host->inputs->set;
    int number = set->policies.count;

    vec_each (policy, &host->policies)
        if (text_equal((*policy)->file->name, name))
            return *policy;
    while (policy_set_name_at(set, number) && !text_equal(policy_set_name_at(set, number), name))
        number++;
    if (!policy_set_name_at(set, number))
        return NULL;
    struct policy_file file = {name, policy_bundled_text(name), "bundled", ROLE_POLICY, NULL};
    struct policy *policy = open_policy(host, arena_copy(host->arena, &file, sizeof file), number);
    policy->outline.opt_in = true;
    vec_add(host->arena, &host->policies, policy);
    return policy;
}

bool policy_has_hook(const struct policy *policy, enum hook hook)
{
    if (policy->host->only && policy->host->only != policy)
        return false;
    return policy->failed[HOOK_LOAD] || (policy->outline.hooks & 1U << hook);
}

bool policies_have_hook(const struct host *host, enum hook hook)
{
    return vec_any(policy, &host->policies, policy_has_hook(*policy, hook));
}

struct asking {
    struct policy *policy;
    struct hook_call *call;
    struct hook_trace *trace; /* NULL without --trace */
};

/* Notes the time and the results, which are on top of the stack. */
static void trace_results(lua_State *lua, const struct asking *asking, double started)
{
    int first = lua_gettop(lua) - HOOK_RESULTS + 1;

    asking->trace->seconds = clock_steady() - started;
    sandbox_push_inspector(lua, "answer");
    for (int i = 0; i < HOOK_RESULTS; i++)
        lua_pushvalue(lua, first + i);
    lua_call(lua, HOOK_RESULTS, 1);
    asking->trace->answer = arena_strdup(asking->policy->host->out, lua_tostring(lua, -1));
    lua_pop(lua, 1);
}

static int push_usual_arguments(lua_State *lua, const struct hook_call *call)
{
    if (call->node)
        view_push_node(lua, call->node);
    else if (call->group)
        view_push_group(lua, call->group);
    context_push_for(lua, call->purpose);
    return call->node || call->group ? 2 : 1;
}

static void call_hook(lua_State *lua, const void *data)
{
    const struct asking *asking = data;
    struct hook_call *call = asking->call;
    const struct policy *policy = asking->policy;

    context_refresh(lua);
    int arguments = call->push_arguments ? call->push_arguments(lua, call->data) : push_usual_arguments(lua, call);
    int base = lua_gettop(lua) - arguments;
    if (policy->strict) {
        push_strict_call(lua, policy, "call");
        lua_pushstring(lua, hook_names[call->hook]);
    }
    lua_getfield(lua, LUA_REGISTRYINDEX, hook_names[call->hook]);
    for (int pushed = lua_gettop(lua) - base - arguments; pushed > 0; pushed--)
        lua_insert(lua, base + 1);
    double started = asking->trace ? clock_steady() : 0;
    lua_call(lua, lua_gettop(lua) - base - 1, HOOK_RESULTS);
    if (asking->trace)
        trace_results(lua, asking, started);
    call->settled = call->take_results && call->take_results(lua, lua_gettop(lua) - HOOK_RESULTS + 1, call->data);
}

/* Returns why the hook failed, or NULL. */
static const char *ask_policy(struct policy *policy, struct hook_call *call)
{
    struct host *host = policy->host;
    struct hook_trace trace = {.hook = call->hook};
    bool wants_trace = host->facts->settings->trace, has_room = host->report->trace.count < MAX_TRACED_CALLS;
    struct asking asking = {policy, call, wants_trace && has_room ? &trace : NULL};
    double started = asking.trace ? clock_steady() : 0;
    const char *failure = run_guarded(policy, call->hook, call->subject, (struct protected_work){call_hook, &asking});

    host->report->untraced_calls += wants_trace && !has_room;
    if (!asking.trace)
        return failure;
    if (!trace.answer)
        trace.seconds = clock_steady() - started;
    trace.policy = arena_strdup(host->out, policy->file->name);
    trace.subject = arena_strdup(host->out, call->subject.name);
    trace.failure = arena_strdup(host->out, failure);
    vec_add(host->out, &host->report->trace, trace);
    return failure;
}

static bool is_asked(const struct policy *policy, const struct hook_call *call)
{
    return policy_has_hook(policy, call->hook) &&
           (!policy->outline.opt_in || call->hook == HOOK_OBSERVE ||
            (call->opted_in && string_list_has(call->opted_in, policy->file->name)));
}

struct objection policies_ask(struct host *host, struct hook_call *call)
{
    const policy_list *policies = call->policies ? call->policies : &host->policies;
    struct objection first = {0};

    vec_each_value (struct policy, policy, policies) {
        enum hook_failure_rule rule = rules[call->hook].failure;

        if (!is_asked(policy, call))
            continue;
        if (!policy->lua)
            start_policy(policy);
        const char *failure = ask_policy(policy, call);
        if (call->settled && rules[call->hook].answers == UNTIL_SETTLED)
            break;
        if (rule == REFUSES_UNLESS_SKIPPED)
            rule = policy->outline.skip_on_error ? NO_OPINION : REFUSES;
        if (!failure || rule == NO_OPINION)
            continue;
        if (!first.policy)
            first = (struct objection){policy->file->name, "PolicyError", failure,
                                       policy->failed[HOOK_LOAD] || policy->failed[call->hook]};
        if (rule == FAILS_POLICY)
            fail_hook(policy, call->hook, failure);
        if (rule == REFUSES)
            break;
    }
    return first;
}

void hook_reject(lua_State *lua, enum hook hook, int index, const char *expected)
{
    int type = lua_type(lua, index);
    const char *found;

    if (type == LUA_TNUMBER)
        found = lua_pushfstring(lua, "%f", lua_tonumber(lua, index));
    else
        found = type == LUA_TNIL ? "nil" : lua_pushfstring(lua, "a %s", lua_typename(lua, type));
    lua_getfield(lua, LUA_REGISTRYINDEX, hook_names[hook]);
    luaL_error(lua, "%s:%d: %s returned %s; expected %s", policy_of(lua)->file->name, defined_at(lua, -1),
               hook_names[hook], found, expected);
}

const char *hook_take_text(lua_State *lua, enum hook hook, int index, size_t max_bytes)
{
    if (lua_isnil(lua, index))
        return NULL;
    if (!lua_isstring(lua, index))
        hook_reject(lua, hook, index, "text or nil after its first result");
    const char *text = lua_tostring(lua, index);
    return arena_strndup(policy_of(lua)->host->arena, text, strnlen(text, max_bytes));
}

static void save_state(lua_State *lua, const void *)
{
    context_save_state(lua);
}

void host_finish(struct host *host)
{
    vec_each_value (struct policy, policy, &host->policies) {
        struct policy_summary summary = {arena_strdup(host->out, policy->file->name),
                                         arena_strdup(host->out, policy->file->origin), policy->outline.hooks, 0};

        if (policy->lua)
            run_guarded(policy, HOOK_STATE, (struct hook_subject){0}, (struct protected_work){save_state, NULL});
        for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
            summary.cpu_seconds += policy->time[hook].account.cpu_seconds;
        vec_add(host->out, &host->report->policies, summary);
    }
}
