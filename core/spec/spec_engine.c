#include "core/spec/spec_engine.h"

#include <lauxlib.h>
#include <math.h>
#include <string.h>

#include "core/base/input.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/config_map.h"
#include "core/cluster/files/loader.h"
#include "core/config/feature_gates.h"
#include "core/plan/plan_json.h"
#include "core/policy/context.h"
#include "core/policy/defaults.h"
#include "core/policy/lua_json.h"
#include "core/policy/native.h"
#include "core/policy/stored_state.h"
#include "core/policy/strict.h"
#include "core/policy/views.h"
#include "core/sim/report/comparison.h"
#include "core/source/prices.h"
#include "core/source/single_decision.h"

enum { MAX_REQUEST_BYTES = 16 << 20 };
/* The total elapsed time that the decisions of one spec file may take during a reload. */
static const double RELOAD_SECONDS = 10;

/* Holds a call's request and reply. It is static so that a Lua error during their conversion leaks nothing. */
static struct arena scratch;

static bool parse_flags(struct options *options, const cJSON *flags, struct error *err)
{
    static const char *const sources[] = {"policy", "price-table", "price-configmap", "scheduler-config-file", NULL};
    VEC(char *) arguments = {0};

    json_each (flag, flags)
        vec_add(&scratch, &arguments, cJSON_IsString(flag) && !flag->string ? flag->valuestring : "?");
    if (!options_parse(options, arguments.count, arguments.items, err) || !options_suit(options, "", err))
        return false;
    if (options->words.count)
        return error_set(err, "flags must be a list such as { \"--max-nodes-total=5\" }");
    vec_each (name, &options->given)
        if (text_among(*name, sources))
            return error_set(err, "--%s cannot be given in a spec", *name);
    return !options_given(options, "feature-gates") || feature_gates_match_schedulers(&options->settings) ||
           error_set(err, "a spec cannot change the scheduler's gates in --feature-gates");
}

/* engine.flags(arguments) returns the parsed value of every flag. */
static int flag_values(lua_State *lua)
{
    struct error err;

    arena_reset(&scratch);
    struct options *options = options_new_in(&scratch);
    if (!parse_flags(options, lua_to_json(lua, 1, &scratch, "flags", MAX_REQUEST_BYTES), &err))
        return native_fail(lua, &err);
    lua_push_json(lua, json_try_parse(&scratch, options->settings.flags_json));
    return 1;
}

/* engine.params(defaults, params) returns what ctx.params would be. */
static int merge_params(lua_State *lua)
{
    struct error err;

    arena_reset(&scratch);
    const cJSON *defaults = lua_to_json(lua, 1, &scratch, "defaults", MAX_REQUEST_BYTES);
    const cJSON *merged =
        defaults_apply(&scratch, defaults, lua_to_json(lua, 2, &scratch, "params", MAX_REQUEST_BYTES), &err);
    if (!merged)
        return native_fail(lua, &err);
    lua_push_json(lua, merged);
    return 1;
}

struct plan_call {
    struct spec_engine *engine;
    const cJSON *request;
    struct options options;
    struct source source;
    struct single_decision decision;
    policy_state_list states; /* as stored before the decision */
};

/* The file name of the request's first policy, or NULL. */
static const char *first_policy(const cJSON *request)
{
    const char *stem = cJSON_GetStringValue(json_first(json_member(request, "policies")));

    return stem ? arena_printf(&scratch, "%s.lua", stem) : NULL;
}

/* Turns the request's `state` into one more of its objects: the ConfigMap that the daemon would have stored. */
static bool add_stored_state(cJSON *request, const struct settings *settings, struct error *err)
{
    const cJSON *state = json_member(request, "state");

    if (!state)
        return true;
    if (!first_policy(request) || !(cJSON_IsObject(state) || cJSON_IsArray(state)))
        return error_set(err, "state must be a table, and needs a policy to give it to");
    if (strlen(json_to_text(&scratch, state)) > POLICY_STATE_MAX_BYTES)
        return error_set(err, "state is above the %d bytes that ctx.state can hold", POLICY_STATE_MAX_BYTES);
    struct policy_state stored = {first_policy(request), json_to_text(&scratch, state)};
    cJSON *objects = json_array(&scratch);
    json_each (built, json_member(request, "objects"))
        json_append(objects, json_copy(&scratch, built));
    json_append(objects, stored_state_manifest(&scratch, settings, &(policy_state_list){&stored, 1, 1}));
    json_set(&scratch, request, "objects", objects);
    return true;
}

static const char *path_of(const struct plan_call *call, const cJSON *file)
{
    const char *path = cJSON_IsString(file) ? file->valuestring : "?";

    return *path == '/' ? path : arena_printf(&scratch, "%s/%s", call->engine->folder, path);
}

static bool read_cluster(struct plan_call *call, struct error *err)
{
    const char *yaml = json_text(call->request, "yaml");
    SCOPED(loader) loader = {.cluster = &call->source.cluster};
    bool ok = true;

    json_each (file, json_member(call->request, "files"))
        ok = ok && loader_read_path(&loader, path_of(call, file), err);
    ok = ok && (!yaml || loader_read_text(&loader, "yaml", yaml, err));
    json_each (object, json_member(call->request, "objects"))
        ok = ok && loader_read_text(&loader, "a built object", json_to_text(&scratch, object), err);
    ok = ok && loader_finish(&loader, err);
    call->source.now = json_number(
        call->request, "now", loader.newest_time != 0 ? loader.newest_time : json_number(call->request, "epoch", 0));
    source_heed_snapshot_file(&call->source, &call->options, &loader.snapshot);
    return ok;
}

static void add_file(cJSON *files, const struct policy_file *file)
{
    if (file && !json_member(files, file->name))
        json_set(&scratch, files, file->name, json_from_text(&scratch, file->text));
}

/* Builds the policy set as `--policy NAME.lua` would: each named policy, its parameters and the modules beside it. */
static bool gather_policy_set(struct plan_call *call, struct error *err)
{
    const struct policy_set *pool = call->engine->set;
    const cJSON *params = json_member(call->request, "params");
    struct policy_sources sources = {.expanders = call->options.settings.expanders,
                                     .replacing = call->options.settings.replace_nodes,
                                     .without_disk = true};
    cJSON *files = json_object(&scratch);

    json_each (policy, json_member(call->request, "policies")) {
        const char *stem = cJSON_IsString(policy) ? policy->valuestring : "?";
        const char *params_name = arena_printf(&scratch, "%s.params.yaml", stem);

        if (params && !sources.paths.count)
            json_set(&scratch, files, params_name, json_from_text(&scratch, json_to_text(&scratch, params)));
        vec_add(&scratch, &sources.paths, arena_printf(&scratch, "%s.lua", stem));
        add_file(files, policy_set_find(pool, *vec_last(&sources.paths)));
        add_file(files, policy_set_find(pool, params_name));
    }
    vec_each (file, &pool->files)
        add_file(files, (*file)->role == ROLE_MODULE ? *file : NULL);
    sources.config_map = labels_read_held(&(struct reader){.arena = &scratch, .root = files}, files, "");
    call->decision.policies = policy_set_gather(&sources, NULL, err);
    return call->decision.policies != NULL;
}

static bool decide_in_child(struct plan_call *call, struct error *err)
{
    struct spec_engine *engine = call->engine;
    struct settings *settings = &call->options.settings;
    struct decider *decider = &call->decision.decider;
    struct decision_input input = {.cluster = &call->source.cluster,
                                   .settings = settings,
                                   .now = call->source.now,
                                   .nodes.hold = call->source.hold,
                                   .sizes.hold = call->source.hold,
                                   .policies = {.set = call->decision.policies, .seed = settings->seed}};

    if (!stored_state_find(&scratch, input.cluster, settings, &call->states, err))
        return false;
    input.policies.states = call->states;
    if (!engine->folder) {
        settings->policy_timeout = MIN_OF(settings->policy_timeout, engine->limits->policy_timeout);
        settings->policy_memory = MIN_OF(settings->policy_memory, engine->limits->policy_memory);
    }
    enum decider_status status = decider_start(decider, &input, err) ? DECIDER_AGAIN : DECIDER_FAILED;
    while (status == DECIDER_AGAIN) {
        double started = clock_steady(), left = fmax(RELOAD_SECONDS - engine->seconds, 0);
        status = decider_collect(decider, engine->folder ? decider_deadline(decider) : left, err);
        engine->seconds += clock_steady() - started;
        if (!engine->folder && engine->seconds >= RELOAD_SECONDS)
            return error_set(err, "this spec's decisions took over %g s, which is the limit during a reload",
                             RELOAD_SECONDS);
    }
    if (status != DECIDER_DONE)
        return false;
    const struct policy_error *unloaded = find_load_error(decider_plan(decider));
    return !unloaded || error_set(err, "%s", unloaded->message);
}

static const char *find_state(const policy_state_list *states, const char *policy, const char *fallback)
{
    vec_each (state, states)
        if (text_equal(state->policy, policy))
            return state->json;
    return fallback;
}

/* The plan, with the first policy's ctx.state after it. */
static cJSON *plan_scene(struct plan_call *call, struct error *err)
{
    if (!read_cluster(call, err) || !gather_policy_set(call, err) || !decide_in_child(call, err))
        return NULL;
    const struct plan *plan = decider_plan(&call->decision.decider);
    const char *policy = first_policy(call->request);
    const char *state = find_state(&plan->policies.states, policy, find_state(&call->states, policy, "{}"));
    cJSON *reply = json_copy(&scratch, plan_to_json(&scratch, plan));

    json_set(&scratch, reply, "state", json_try_parse(&scratch, state));
    return reply;
}

static bool read_scenario(struct plan_call *call, struct scenario *scenario, struct error *err)
{
    struct scenario_input input = {.start = json_number(call->request, "now", 0), .settings = &call->options.settings};
    const char *yaml = json_text(call->request, "yaml");
    struct buffer text = {0};

    buffer_printf(&text, "# The yaml field, then the built objects.\n%s\n", yaml ? yaml : "");
    json_each (object, json_member(call->request, "objects"))
        buffer_printf(&text, "---\n%s\n", json_to_text(&scratch, object));
    input.text = buffer_finish(&text, &scratch);
    vec_add(&scratch, &input.paths, "the scene");
    json_each (file, json_member(call->request, "files"))
        vec_add(&scratch, &input.paths, path_of(call, file));
    return scenario_read(scenario, &input, err) && prices_load(&scenario->cluster, input.settings, err);
}

/* One entry of the `runs` of `simulate --narrate -o json`. */
static cJSON *simulate_scene(struct plan_call *call, struct error *err)
{
    struct settings *settings = &call->options.settings;
    SCOPED(scenario) scenario = {0};
    SCOPED(sim_run) run = {.title = "the scene", .play = {.scenario = &scenario, .settings = settings}};

    options_adapt_to_simulation(&call->options);
    bool ready = read_scenario(call, &scenario, err) && gather_policy_set(call, err);
    run.play.policies = call->decision.policies;
    if (!ready || !sim_runs_play(&run, 1, NULL, err))
        return NULL;

    string_list unmet = find_unmet(&scratch, &scenario, run.outcome);
    cJSON *reply = json_object(&scratch);
    outcome_to_json(&scratch, reply, run.outcome);
    json_put(&scratch, reply, "unmet", json_from_texts(&scratch, &unmet));
    json_put(&scratch, reply, "decisions", journal_to_json(&scratch, run.outcome));
    return json_copy(&scratch, reply);
}

static cJSON *run_plan_call(struct spec_engine *engine, cJSON *request, struct error *err)
{
    struct plan_call call = {.engine = engine, .request = request};
    bool ok = parse_flags(&call.options, json_member(request, "flags"), err) &&
              add_stored_state(request, &call.options.settings, err);

    call.options.settings.priority_config = "";
    cJSON *reply = !ok ? NULL : json_true(request, "simulate") ? simulate_scene(&call, err) : plan_scene(&call, err);
    single_decision_free(&call.decision);
    source_free(&call.source);
    options_free(&call.options);
    return reply;
}

/* engine.plan(request) returns the plan for the cluster, flags and policies that the request describes, or with
 * `simulate` the outcome of playing them. It returns false in a reload, for what would read files or take long. */
static int make_plan(lua_State *lua)
{
    struct spec_engine *engine = lua_touserdata(lua, lua_upvalueindex(1));
    struct error err;

    arena_reset(&scratch);
    cJSON *request = lua_to_json(lua, 1, &scratch, "the cluster", MAX_REQUEST_BYTES);
    if ((json_member(request, "files") || json_true(request, "simulate")) && !engine->folder) {
        lua_pushboolean(lua, false);
        return 1;
    }
    /* Suspend the spec's limits, because a large snapshot can take longer to read than a spec may run. */
    bool unguarded = engine->account && engine->folder;
    if (unguarded)
        guard_leave();
    const cJSON *plan = run_plan_call(engine, request, &err);
    if (unguarded)
        guard_enter(lua, engine->account);
    if (!plan)
        return native_fail(lua, &err);
    lua_push_json(lua, plan);
    return 1;
}

void spec_engine_push(lua_State *lua, struct spec_engine *engine)
{
    lua_newtable(lua);
    lua_pushcfunction(lua, flag_values);
    lua_setfield(lua, -2, "flags");
    lua_pushcfunction(lua, merge_params);
    lua_setfield(lua, -2, "params");
    view_set_bool(lua, "strict", strict_is_enabled());
    lua_pushlightuserdata(lua, engine);
    lua_pushcclosure(lua, make_plan, 1);
    lua_setfield(lua, -2, "plan");
}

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
    lua_State *lua = guard_new_state();
    call.engine = (struct spec_engine){.set = set, .folder = folder ? folder : "."};
    if (!set || lua_cpcall(lua, make_call, &call) != 0)
        json_put_text(arena, call.reply, "fault", set ? lua_tostring(lua, -1) : err.message);
    print_json(call.reply);
    guard_close_state(lua);
    policy_set_free(set);
    return EXIT_DONE;
}
