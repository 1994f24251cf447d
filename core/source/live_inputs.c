#include "core/source/live_inputs.h"

#include "core/base/times.h"
#include "core/decide/decider.h"
#include "core/kube/input_fetcher.h"
#include "core/policy/inputs.h"
#include "core/source/connection.h"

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
    struct error ignored;

    arena_defer(arena, free_decider, decider);
    const struct plan *plan = decider_run(decider, &input, &ignored);
    return plan ? plan->policies.inputs : (input_declaration_list){0};
}

static void set_true(void *flag)
{
    *(bool *)flag = true;
}

static bool fetch(const struct source *source, const input_declaration_list *inputs, const struct settings *settings,
                  struct error *err)
{
    struct kube_settings client = kube_settings_of(source->live_settings);
    struct kube *kube = kube_open(ev_default_loop(0), &client, err);
    bool ready = false;

    if (!kube)
        return false;
    struct input_fetcher *fetcher = input_fetcher_open(kube, source->live_cluster, settings, NULL, NULL);
    inputs_subscribe(fetcher, inputs, set_true, &ready);
    while (!ready)
        ev_run(kube_loop(kube), EVRUN_ONCE);
    input_fetcher_close(fetcher);
    kube_close(kube);
    return true;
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
    return !wanted.count || fetch(source, &wanted, source->live_settings, err);
}
