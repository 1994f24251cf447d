/* Where one autoscaler's sizes come from, and what becomes of its pods. */
#include <stdio.h>

#include "core/base/output.h"
#include "core/cli/explain/explain.h"
#include "core/cli/plan_table.h"

static void print_sizing(struct arena *arena, const struct plan_sizing *sizing)
{
    struct table containers = table_new(arena, "CONTAINER", "TARGET", "LOWER BOUND", "UPPER BOUND");
    struct table pods = table_new(arena, "POD", "ACTION", "REASON", "DETAIL");

    print_line("VerticalPodAutoscaler %s sizes %s in the mode %s.", sizing->autoscaler, sizing->target,
               update_mode_names[sizing->mode]);
    if (!sizing->ours)
        puts("It is left to another recommender: name " OUR_RECOMMENDER " in spec.recommenders, or pass --own-vpas.");
    vec_each (each, &sizing->containers)
        table_add(&containers, each->container, size_describe(arena, each->target), size_describe(arena, each->lower),
                  size_describe(arena, each->upper));
    table_print_section(&containers, NULL);
    if (sizing->steps.count)
        putchar('\n');
    vec_each (step, &sizing->steps)
        print_line("  %s", *step);

    vec_each (change, &sizing->pods)
        table_add(&pods, change->pod, change_action_words[change->action], change->reason, change->detail);
    table_print_section(&pods, NULL);

    print_conditions(arena, sizing->conditions, vpa_condition_names, VPA_CONDITION_COUNT);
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
