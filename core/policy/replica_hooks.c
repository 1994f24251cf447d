#include "core/policy/replica_hooks.h"

#include <math.h>

#include "core/base/text.h"
#include "core/policy/context.h"
#include "core/policy/replica_views.h"
#include "core/policy/trial.h"

enum { MAX_WHY_BYTES = 300 };
#define DEFAULT_FORMULA "hpa.lua"

static void add_to_panel(struct panel *panel, struct policy *policy)
{
    if (vec_any(member, &panel->policies, *member == policy) ||
        (!policy_has_hook(policy, HOOK_REPLICAS) && !policy_has_hook(policy, HOOK_SCALE)))
        return;
    vec_add(policy->host->arena, &panel->policies, policy);
    panel->beyond_default |=
        !text_equal(policy->file->name, DEFAULT_FORMULA) || !text_equal(policy->file->origin, "bundled");
}

/* Adds the bundled opt-in policies that the workload names and no flag does. They are asked before hpa.lua. */
static void add_requested(struct host *host, struct panel *panel)
{
    vec_each (name, &panel->workload->hpa->policies) {
        if (policy_set_asks(host->inputs->set, *name))
            continue;
        struct policy *policy = host_open_on_request(host, *name);
        if (policy)
            add_to_panel(panel, policy);
        else if (!panel->failure)
            panel->failure = arena_printf(host->arena, "spec.policies: there is no policy %.100s", *name);
    }
}

struct panel panel_gather(struct host *host, const struct workload_facts *workload)
{
    const struct hpa *hpa = workload->hpa;
    struct panel panel = {.host = host,
                          .workload = workload,
                          .subject = subject_in_namespace(host->arena, kinds[hpa->kind].name, hpa->object.namespace,
                                                          hpa->object.name, hpa->params)};

    for (int i = 0; i < host->inputs->set->policies.count; i++) {
        struct policy *policy = host->policies.items[i];

        if (text_equal(policy->file->name, DEFAULT_FORMULA))
            add_requested(host, &panel);
        if (!policy->outline.opt_in || string_list_has(&workload->hpa->policies, policy->file->name))
            add_to_panel(&panel, policy);
    }
    add_requested(host, &panel);
    return panel;
}

struct replica_question {
    const struct workload_facts *workload;
    const struct metric_facts *metric; /* NULL for `scale` */
    struct replica_answer answer;
};

static int push_question(lua_State *lua, void *data)
{
    const struct replica_question *question = data;

    if (question->metric)
        view_push_metric(lua, question->metric);
    else
        view_push_workload(lua, question->workload);
    view_push_workload_context(lua, question->workload);
    return 2;
}

/* Reads a number of replicas, rounded up and capped at INT32_MAX. Returns -1 for nil. */
static int32_t take_count(lua_State *lua, enum hook hook, int index, const char *expected)
{
    if (lua_isnil(lua, index))
        return -1;
    if (lua_type(lua, index) != LUA_TNUMBER || !(lua_tonumber(lua, index) >= 0))
        hook_reject(lua, hook, index, expected);
    return (int32_t)fmin(ceil(lua_tonumber(lua, index)), INT32_MAX);
}

static void take_table(lua_State *lua, int table, struct replica_answer *answer)
{
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        const char *key = lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : "";

        if (text_equal(key, "ignore_metrics") && lua_isboolean(lua, -1)) {
            answer->ignores_metrics = lua_toboolean(lua, -1);
            continue;
        }
        if (!text_is_any(key, "replicas", "min", "max"))
            hook_reject(lua, HOOK_SCALE, table, "no keys in it but replicas, min, max and a boolean ignore_metrics");
        int32_t count = take_count(lua, HOOK_SCALE, -1, "replicas, min and max to be 0 or more");
        *(text_equal(key, "min") ? &answer->least : text_equal(key, "max") ? &answer->most : &answer->replicas) = count;
    }
    if (answer->ignores_metrics && answer->replicas < 0)
        hook_reject(lua, HOOK_SCALE, table, "replicas beside ignore_metrics");
}

static bool take_answer(lua_State *lua, int first, void *data)
{
    struct replica_question *question = data;
    struct replica_answer answer = question->answer;
    enum hook hook = question->metric ? HOOK_REPLICAS : HOOK_SCALE;

    if (lua_isnil(lua, first))
        return false;
    if (hook == HOOK_SCALE && lua_istable(lua, first))
        take_table(lua, first, &answer);
    else
        answer.replicas = take_count(lua, hook, first, "a number of replicas, 0 or more, or nil");
    answer.why = hook_take_text(lua, hook, first + 1, MAX_WHY_BYTES);
    answer.policy = policy_of(lua)->file->name;
    question->answer = answer;
    return true;
}

static struct replica_answer ask(struct panel *panel, const policy_list *policies, const struct metric_facts *metric)
{
    struct replica_question question = {panel->workload, metric, {.replicas = -1, .least = -1, .most = -1}};
    struct hook_call call = {
        metric ? HOOK_REPLICAS : HOOK_SCALE,         push_question,       take_answer, &question, panel->subject,
        .opted_in = &panel->workload->hpa->policies, .policies = policies};
    const char *failure = policies_ask(panel->host, &call).detail;

    panel->failure = panel->failure ? panel->failure : failure;
    return question.answer;
}

struct replica_answer panel_ask_replicas(struct panel *panel, const struct metric_facts *metric)
{
    return ask(panel, &panel->policies, metric);
}

struct replica_answer panel_ask_scale(struct panel *panel, struct policy *policy)
{
    return ask(panel, &(policy_list){.items = &policy, .count = 1}, NULL);
}

struct ceiling_question {
    const struct workload_facts *workload;
    struct replica_ceiling ceiling;
};

/* The hook gets the plain ctx, so a tenant's params cannot sway the limit. */
static int push_ceiling_question(lua_State *lua, void *data)
{
    view_push_workload(lua, ((const struct ceiling_question *)data)->workload);
    context_push_for(lua, NULL);
    return 2;
}

static bool take_ceiling(lua_State *lua, int first, void *data)
{
    struct replica_ceiling *ceiling = &((struct ceiling_question *)data)->ceiling;

    if (take_count(lua, HOOK_MAX_REPLICAS, first, "a number of replicas, 0 or more, or nil") < 0)
        return false;
    /* Unlike a count that is asked for, a limit is rounded down. */
    double replicas = floor(lua_tonumber(lua, first));
    const char *why = hook_take_text(lua, HOOK_MAX_REPLICAS, first + 1, MAX_WHY_BYTES);
    if (replicas < ceiling->replicas) {
        ceiling->replicas = (int32_t)replicas;
        ceiling->policy = policy_of(lua)->file->name;
        ceiling->why = why;
    }
    return false;
}

struct replica_ceiling policies_max_replicas(struct host *host, const struct workload_facts *workload)
{
    const struct hpa *hpa = workload->hpa;
    struct ceiling_question question = {workload, {.replicas = INT32_MAX}};
    policy_list policies = {0};

    vec_each (policy, &host->policies) {
        if ((*policy)->outline.hooks & 1U << HOOK_MAX_REPLICAS)
            vec_add(host->arena, &policies, *policy);
        else if ((*policy)->failed[HOOK_LOAD])
            question.ceiling.unloaded = (*policy)->failed[HOOK_LOAD];
    }
    if (!policies.count)
        return question.ceiling;
    struct hook_call call = {
        HOOK_MAX_REPLICAS,
        push_ceiling_question,
        take_ceiling,
        &question,
        subject_in_namespace(host->arena, kinds[hpa->kind].name, hpa->object.namespace, hpa->object.name, NULL),
        .opted_in = &hpa->policies,
        .policies = &policies};
    const char *failure = policies_ask(host, &call).detail;
    question.ceiling.failure = failure;
    question.ceiling.asked = true;
    return question.ceiling;
}

/* Readings of `pods` pods that request one unit each, and that stand at `ratio` times the metric's target. */
static struct metric_facts invent_readings(const struct hpa_metric *spec, int32_t pods, double ratio)
{
    bool utilization = spec->target_type == TARGET_UTILIZATION;
    int64_t current = (int64_t)fmin((double)spec->target * ratio, INT32_MAX);
    int64_t average = utilization ? current * 10 : current;

    return (struct metric_facts){.spec = spec,
                                 .total = spec->target_type == TARGET_VALUE ? current : average * pods,
                                 .average = average,
                                 .current = current,
                                 .ratio = ratio,
                                 .pod_count = pods,
                                 .requests = utilization ? INT64_C(1000) * pods : 0,
                                 .proposal = -1};
}

/* Returns whether the policy on trial applies to the autoscaler. */
static bool try_hpa(struct host *host, const struct hpa *hpa, double ratio)
{
    struct workload *scale = arena_new(host->arena, struct workload);
    struct workload_facts *workload = arena_new(host->arena, struct workload_facts);
    double tolerance = host->facts->settings->hpa_tolerance;

    scale->replicas = MIN_OF(MAX_OF(hpa->min_replicas, 2), MIN_OF(hpa->max_replicas, 1000));
    *workload = (struct workload_facts){.hpa = hpa,
                                        .scale = scale,
                                        .ready_pods = scale->replicas,
                                        .tolerance_up = tolerance,
                                        .tolerance_down = tolerance,
                                        .proposal = (int32_t)ceil(scale->replicas * ratio)};
    struct panel panel = panel_gather(host, workload);
    bool limited = policy_has_hook(host->only, HOOK_MAX_REPLICAS) && policies_max_replicas(host, workload).asked;
    if (!panel.policies.count)
        return limited && !host->only->outline.opt_in;
    vec_each (spec, &hpa->metrics)
        vec_add(host->arena, &workload->metrics, invent_readings(spec, scale->replicas, ratio));
    vec_each (metric, &workload->metrics) {
        panel_ask_replicas(&panel, metric);
        metric->proposal = workload->proposal;
    }
    panel_ask_scale(&panel, host->only);
    return true;
}

/* Tries each autoscaler with invented readings: at twice its targets, and at half of them. */
void try_replicas_and_scale(const struct trial *trial)
{
    struct host *host = trial->host;
    hpa_list hpas = hpa_list_all(host->arena, host->facts->cluster);
    int asked = 0;

    if (!hpas.count)
        vec_add(host->arena, &hpas, trial_sample(trial, KIND_HPA));
    vec_each (hpa, &hpas)
        if (asked < TRIAL_MOST_AUTOSCALERS && !(*hpa)->object.problem && try_hpa(host, *hpa, 2))
            asked += try_hpa(host, *hpa, 0.5);
}
