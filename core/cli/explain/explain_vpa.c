/* Where one autoscaler's sizes come from, and what becomes of its pods. */
#include <stdio.h>

#include "core/base/output.h"
#include "core/cli/explain/explain.h"
#include "core/cli/plan_table.h"

static void print_sizing(struct arena *arena, const struct plan_sizing *sizing)
{
    struct table containers = {.arena = arena}, pods = {.arena = arena}, conditions = {.arena = arena};

    print_line("VerticalPodAutoscaler %s sizes %s in the mode %s.", sizing->autoscaler, sizing->target,
               update_mode_names[sizing->mode]);
    if (!sizing->ours)
        puts("It is left to another recommender: name " OUR_RECOMMENDER " in spec.recommenders, or pass --own-vpas.");
    table_add(&containers, "CONTAINER", "TARGET", "LOWER BOUND", "UPPER BOUND");
    vec_each (each, &sizing->containers)
        table_add(&containers, each->container, size_describe(arena, each->target), size_describe(arena, each->lower),
                  size_describe(arena, each->upper));
    table_print_section(&containers, NULL);
    if (sizing->steps.count)
        putchar('\n');
    vec_each (step, &sizing->steps)
        print_line("  %s", *step);

    table_add(&pods, "POD", "ACTION", "REASON", "DETAIL");
    vec_each (change, &sizing->pods)
        table_add(&pods, change->pod, change_action_words[change->action], change->reason, change->detail);
    table_print_section(&pods, NULL);

    table_add(&conditions, "CONDITION", "STATUS", "REASON", "MESSAGE");
    for (enum vpa_condition_type type = 0; type < VPA_CONDITION_COUNT; type++) {
        const struct condition *set = &sizing->conditions[type];
        if (set->reason)
            table_add(&conditions, vpa_condition_names[type], set->holds ? "True" : "False", set->reason, set->message);
    }
    table_print_section(&conditions, NULL);
}

enum exit_status explain_vpa(struct options *options, const struct source *source, const char *name)
{
    SCOPED(single_decision) decision = {0};

    if (!cluster_get(&source->cluster, KIND_VPA, name))
        return explain_not_found(&options->arena, &source->cluster, KIND_VPA, name);
    enum exit_status status = source_decide(source, options, options->settings.policies, &decision);
    const struct plan_sizing *sizing = status == EXIT_DONE ? vec_find_named(&decision.plan->sizings, name) : NULL;
    if (sizing && options_want_json(options))
        print_json(plan_sizing_to_json(&options->arena, sizing));
    else if (sizing)
        print_sizing(&options->arena, sizing);
    return status;
}
