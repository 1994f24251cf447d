#include "core/source/single_decision.h"

#include "core/base/log.h"
#include "core/base/times.h"
#include "core/cluster/config_map.h"
#include "core/kube/input_fetcher.h"
#include "core/policy/inputs.h"
#include "core/policy/stored_state.h"
#include "core/source/connection.h"
#include "core/source/expander_relay.h"

struct decision_input decision_that_only_loads(const struct policy_set *set, const struct settings *settings)
{
    static const struct cluster empty;
    static const observation_list none;

    return (struct decision_input){.kind = DECIDE_REPLICAS,
                                   .cluster = &empty,
                                   .settings = settings,
                                   .now = clock_wall(),
                                   .replicas.observations = &none,
                                   .policies.set = set};
}

static void free_decider(const void *decider)
{
    decider_free((struct decider *)decider);
}

input_declaration_list find_declared_inputs(struct arena *arena, const struct policy_set *set,
                                            const struct settings *settings)
{
    if (!inputs_are_mentioned(set))
        return (input_declaration_list){0};
    struct decider *decider = arena_new(arena, struct decider);
    struct decision_input input = decision_that_only_loads(set, settings);

    arena_defer(arena, free_decider, decider);
    const struct plan *plan = decider_run(decider, &input, IGNORE_ERROR);
    return plan ? plan->policies.inputs : (input_declaration_list){0};
}

static void set_true(void *flag)
{
    *(bool *)flag = true;
}

bool source_fetch_inputs(const struct source *source, const struct policy_set *set, const struct settings *settings,
                         struct error *err)
{
    if (!source->live_cluster)
        return true;
    SCOPED(arena) scratch = {0};
    input_declaration_list declared = find_declared_inputs(&scratch, set, settings), wanted = {0};

    /* Two sets that are compared must see the same values. */
    vec_each (input, &declared)
        if (!cluster_get(&source->cluster, KIND_POLICY_INPUT, input->source))
            vec_add(&scratch, &wanted, *input);
    if (!wanted.count)
        return true;

    struct kube_settings client = kube_settings_of(source->live_settings);
    struct kube *kube = kube_open(ev_default_loop(0), &client, err);
    bool ready = false;
    if (!kube)
        return false;
    struct input_fetcher *fetcher = input_fetcher_open(kube, source->live_cluster, source->live_settings, NULL, NULL);
    inputs_subscribe(fetcher, &wanted, set_true, &ready);
    while (!ready)
        ev_run(kube_loop(kube), EVRUN_ONCE);
    input_fetcher_close(fetcher);
    kube_close(kube);
    return true;
}

enum exit_status gather_policies(const struct cluster *cluster, const struct settings *settings, string_list paths,
                                 struct policy_set **set, struct error *err)
{
    const struct config_map *config_map =
        cluster_find(cluster, KIND_CONFIG_MAP, settings->namespace, settings->policy_configmap);
    struct policy_sources sources = {.config_map = config_map ? config_map->data : NULL,
                                     .paths = paths,
                                     .expanders = settings->expanders,
                                     .replacing = settings->replace_nodes};
    bool missing;

    *set = policy_set_gather(&sources, &missing, err);
    return *set ? EXIT_DONE : missing ? EXIT_USAGE : EXIT_FAILED;
}

const struct policy_error *find_load_error(const struct plan *plan)
{
    return vec_find(error, &plan->policies.errors, error->hook == HOOK_LOAD);
}

const struct group_history *source_group_history(const struct source *source, const char *group)
{
    return source->daemon ? map_get(&source->daemon->nodes.history->groups, group) : NULL;
}

enum exit_status single_decision_make(const struct source *source, const struct settings *settings, string_list paths,
                                      struct single_decision *decision, struct error *err)
{
    if (source->daemon) {
        struct decision_input input = *source->daemon;

        input.nodes.explained_node = decision->explained_node;
        input.nodes.explained_group = decision->explained_group;
        return (decision->plan = decider_run(&decision->decider, &input, err)) ? EXIT_DONE : EXIT_FAILED;
    }

    enum exit_status status = gather_policies(&source->cluster, settings, paths, &decision->policies, err);
    if (status != EXIT_DONE)
        return status;
    if (!decision->is_trial && !expander_relay_check(settings, err))
        return EXIT_USAGE;
    if (!source_fetch_inputs(source, decision->policies, settings, err))
        return EXIT_FAILED;
    struct decision_input input = {.cluster = &source->cluster,
                                   .settings = settings,
                                   .now = source->now,
                                   .nodes.hold = source->hold,
                                   .nodes.explained_node = decision->explained_node,
                                   .nodes.explained_group = decision->explained_group,
                                   .sizes.hold = source->hold,
                                   .is_trial = decision->is_trial,
                                   .replicas.observations = source->observations.count ? &source->observations : NULL,
                                   .policies = {.set = decision->policies, .seed = settings->seed}};
    if (!stored_state_find(&decision->arena, &source->cluster, settings, &input.policies.states, err))
        return EXIT_USAGE;
    decision->plan = expander_relay_decide(&decision->decider, &input, err);
    const struct policy_error *unloaded = decision->plan ? find_load_error(decision->plan) : NULL;
    if (unloaded)
        error_set(err, "%s", unloaded->message);
    return decision->plan && !unloaded ? EXIT_DONE : EXIT_FAILED;
}

enum exit_status source_decide(const struct source *source, const struct options *options, string_list paths,
                               struct single_decision *decision)
{
    struct error err;
    enum exit_status status = single_decision_make(source, &options->settings, paths, decision, &err);

    if (status != EXIT_DONE)
        return fail_with(status, &err);
    vec_each (note, &decision->plan->policies.notes)
        if (note->kind == NOTE_WARNING)
            log_warning("%s: %s", note->policy, note->message);
        else if (note->kind != NOTE_METRIC)
            log_info("%s: %s", note->policy, note->message);
    return EXIT_DONE;
}

void single_decision_free(struct single_decision *decision)
{
    decider_free(&decision->decider);
    policy_set_free(decision->policies);
    arena_free(&decision->arena);
}
