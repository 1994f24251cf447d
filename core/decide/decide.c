#include "core/decide/decide.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/decide/placement/proactive.h"
#include "core/policy/trial.h"

/* One attempt at a plan. It lives in its own working arena, as the host points into it. */
struct attempt {
    const struct decision_input *input;
    struct decision_env env;
    struct decision *surveyed; /* NULL until something needs the nodes */
};

static void survey_once(void *context)
{
    struct attempt *attempt = context;

    if (!attempt->surveyed)
        attempt->surveyed = survey_nodes(&attempt->env, &attempt->input->nodes);
}

static void open_policies(struct attempt *attempt)
{
    struct decision_env *env = &attempt->env;

    env->facts = (struct cluster_facts){.cluster = env->cluster,
                                        .settings = env->settings,
                                        .now = env->now,
                                        .budgets = budget_index_new(env->arena, env->cluster),
                                        .survey = survey_once,
                                        .survey_context = attempt};
    /* Only a decision about replicas can do without the survey. The others keep it out of the policies' time. */
    if (attempt->input->kind != DECIDE_REPLICAS)
        survey_once(attempt);
    env->host = host_open(env->arena, env->out, &env->plan->policies, &attempt->input->policies, &env->facts);
    policies_ask(env->host, &(struct hook_call){.hook = HOOK_OBSERVE});
}

static int compare_errors(const void *left, const void *right)
{
    const struct policy_error *first = left, *second = right;
    int order = strcmp(first->policy, second->policy);

    if (!order)
        order = strcmp(hook_names[first->hook], hook_names[second->hook]);
    return order ? order : strcmp(first->message, second->message);
}

static struct plan *decide_once(const struct decision_input *input, struct arena *out)
{
    struct plan *plan = arena_new(out, struct plan);
    struct arena *arena = input->working_arena ? input->working_arena : mem_zeroed(sizeof *arena);
    struct attempt *attempt = arena_new(arena, struct attempt);
    struct decision_env *env = &attempt->env;
    const struct history *history = input->nodes.history;
    bool all = input->kind == DECIDE_ALL, provision_ahead = input->settings->provision_ahead;
    struct new_replicas ahead = {0};

    *plan = (struct plan){.now = input->now, .next_due = INFINITY};
    *attempt = (struct attempt){
        input, .env = {input->cluster, input->settings, input->now, input->stopwatch, arena, out, plan}};
    double started = env_stopwatch(env);
    open_policies(attempt);
    if (all || input->kind == DECIDE_REPLICAS)
        decide_replicas(env, &input->replicas, all && provision_ahead ? &ahead : NULL);
    else if (input->kind == DECIDE_NODES && provision_ahead && history)
        await_replicas(env, &input->replicas, &history->group_by_pod, &ahead);
    if ((all || input->kind == DECIDE_NODES) && input->settings->proactive_scale_up)
        imagine_missing_pods(env, &ahead);
    plan->seconds[PHASE_SURVEY] = env_stopwatch(env) - started;
    if (all || input->kind == DECIDE_NODES)
        decide_nodes(attempt->surveyed, &ahead);
    if ((all || input->kind == DECIDE_SIZES) && input->cluster->objects[KIND_VPA].count)
        decide_sizes(env, &input->sizes, nodes_inventory(attempt->surveyed));
    if (input->is_trial)
        policies_try(env->host);
    host_finish(env->host);
    if (plan->policies.read_clock)
        plan->next_due = input->now;
    vec_sort(&plan->policies.errors, compare_errors);
    map_free(&ahead.inherited_groups);
    return plan;
}

static bool is_known_failure(const overrun_list *overruns, const struct policy_error *error)
{
    return vec_any(overrun, overruns, overrun->hook == error->hook && text_equal(overrun->policy, error->policy));
}

/* A ctx.state that cannot be stored fails all the hooks of its policy, but that shows only after they have answered.
 * The plan is then made again, with the failure known from the start as an overrun would be. */
struct plan *decide(const struct decision_input *input, struct arena *out)
{
    struct plan *plan = decide_once(input, out);
    overrun_list failures = {0};

    vec_each (error, &plan->policies.errors)
        if (error->hook == HOOK_STATE && !is_known_failure(&input->policies.overruns, error))
            vec_add(out, &failures,
                    (struct overrun){.policy = error->policy, .hook = HOOK_STATE, .message = error->message});
    if (!failures.count)
        return plan;
    struct decision_input *again = arena_copy(out, input, sizeof *input);
    vec_each (overrun, &input->policies.overruns)
        vec_add(out, &failures, *overrun);
    again->policies.overruns = failures;
    return decide(again, out);
}
