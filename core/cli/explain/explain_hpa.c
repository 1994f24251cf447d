/* How an autoscaler's replicas come about, step by step. */
#include <stdio.h>

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/explain/explain.h"

static void print_workload(struct options *options, const struct plan_workload *workload)
{
    const char *kind = kinds[workload->kind].name;

    if (workload->to != workload->from)
        print_line("%s %s takes %s from %d to %d replicas: %s.", kind, workload->autoscaler, workload->target,
                   workload->from, workload->to, workload->cause);
    else if (workload->has_scale)
        print_line("%s %s leaves %s at %d replica%s.", kind, workload->autoscaler, workload->target, workload->from,
                   text_plural(workload->from));
    else
        print_line("%s %s cannot scale %s.", kind, workload->autoscaler, workload->target);
    if (workload->kind == KIND_HPA && !options->settings.own_hpas)
        puts("Without --own-hpas, acting on it is left to the built-in controller.");
    if (workload->steps.count)
        putchar('\n');
    for (int i = 0; i < workload->steps.count; i++)
        print_line("  %d. %s", i + 1, workload->steps.items[i]);

    print_conditions(&options->arena, workload->conditions, condition_type_names, CONDITION_COUNT);
}

static void print_as_json(struct arena *arena, const struct plan_workload *workload)
{
    cJSON *root = plan_workload_to_json(arena, workload);
    cJSON *metrics = json_ensure_array(arena, root, "metrics");

    vec_each (metric, &workload->metrics) {
        cJSON *entry = json_append(metrics, json_object(arena));

        json_put_text(arena, entry, "metric", metric->label);
        json_put_text(arena, entry, "error", metric->problem);
        if (!metric->problem)
            json_put_number(arena, entry, "replicas", metric->proposal);
    }
    json_put(arena, root, "steps", json_from_texts(arena, &workload->steps));
    print_json(root);
}

/* If both kinds have the name, as during a migration, JSON output shows only the HPA, which is the one that acts. */
static void print_named(struct options *options, const struct plan *plan, const char *name)
{
    bool printed = false;

    vec_each (workload, &plan->workloads) {
        if (!text_equal(workload->autoscaler, name))
            continue;
        if (options_want_json(options)) {
            print_as_json(&options->arena, workload);
            return;
        }
        if (printed)
            putchar('\n');
        print_workload(options, workload);
        printed = true;
    }
}

enum exit_status explain_hpa(struct options *options, const struct source *source, const char *name)
{
    const struct cluster *cluster = &source->cluster;
    SCOPED(single_decision) decision = {0};

    if (!cluster_get(cluster, KIND_HPA, name) && !cluster_get(cluster, KIND_POD_AUTOSCALER, name))
        return explain_not_found(&options->arena, cluster,
                                 cluster->objects[KIND_POD_AUTOSCALER].count > cluster->objects[KIND_HPA].count
                                     ? KIND_POD_AUTOSCALER
                                     : KIND_HPA,
                                 name);
    enum exit_status status = source_decide(source, options, options->settings.policies, &decision);
    if (status == EXIT_DONE)
        print_named(options, decision.plan, name);
    return status;
}
