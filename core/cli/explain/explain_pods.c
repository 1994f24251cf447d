/* Why a pod has no node: why it does not fit each node, and what the plan does for it. */
#include <stdio.h>

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/explain/explain.h"
#include "core/fit/alone.h"
#include "core/plan/wording.h"

enum { MOST_NAMES = 8 };

struct pod_fit {
    string_list fits;
    reason_names_list misfits; /* by reason */
};

static struct pod_fit fit_on_each_node(struct arena *arena, struct snapshot *snapshot, const struct pod *pod)
{
    const char **reasons = judge_alone(arena, snapshot, pod);
    struct pod_fit fit = {0};

    vec_each (node_info, &snapshot->node_infos) {
        const char *reason = reasons[(*node_info)->index];
        const char *name = (*node_info)->node->object.name;

        if (reason)
            reason_names_add(arena, &fit.misfits, reason, name);
        else
            vec_add(arena, &fit.fits, name);
    }
    vec_sort(&fit.misfits, compare_leading_strings);
    return fit;
}

static cJSON *fit_to_json(struct arena *arena, const struct pod *pod, const struct pod_fit *fit, bool by_name)
{
    cJSON *entry = json_object(arena);

    json_put_text(arena, entry, "pod", pod->object.key);
    json_put(arena, entry, "fits", json_from_texts(arena, &fit->fits));
    cJSON *misfits = json_ensure_object(arena, entry, "misfits");
    vec_each (misfit, &fit->misfits)
        json_set(arena, misfits, misfit->reason,
                 by_name ? json_from_texts(arena, &misfit->names) : json_from_number(arena, misfit->names.count));
    return entry;
}

static void print_pod(struct arena *arena, const struct pod *pod, const struct pod_fit *fit,
                      const struct pod_outcome *outcome)
{
    const struct resources *requests = &pod->shape->requests;
    struct table nodes = {.arena = arena}, groups = {.arena = arena};
    struct buffer asked = {0};

    buffer_printf(&asked, "cpu %s, memory %s", quantity_format_thousandths(arena, requests->cpu),
                  quantity_format_bytes(arena, requests->memory));
    vec_each (amount, &requests->others)
        buffer_printf(&asked, ", %s %lld", amount->name, (long long)amount->value);
    print_line("Pod %s has no node, and %s.", pod->object.key, outcome->words);
    print_line("It requests %s.", buffer_finish(&asked, arena));

    if (fit->fits.count)
        table_add(&nodes, "fits", describe_names(arena, &fit->fits, MOST_NAMES));
    vec_each (misfit, &fit->misfits)
        table_add(&nodes, misfit->reason, describe_names(arena, &misfit->names, MOST_NAMES));
    puts(nodes.rows.count ? "\nOn the existing nodes:" : "\nThe cluster has no nodes.");
    table_print(&nodes, "  ");

    vec_each (reason, &outcome->reasons)
        table_add(&groups, describe_groups(arena, reason), reason->reason);
    if (groups.rows.count)
        puts("\nOn a new node of each group:");
    table_print(&groups, "  ");
}

static void report_bound(struct options *options, const struct pod *pod)
{
    cJSON *entry = json_object(&options->arena);

    json_put_text(&options->arena, entry, "pod", pod->object.key);
    json_put_text(&options->arena, entry, "node", pod->node);
    if (options_want_json(options))
        print_json(entry);
    else
        print_line("Pod %s has a node: %s. To see whether the node stays, run `autoscaler explain node %s`.",
                   pod->object.key, pod->node, pod->node);
}

enum exit_status explain_pod(struct options *options, const struct source *source, const char *name)
{
    struct arena *arena = &options->arena;
    const struct pod *pod = cluster_get(&source->cluster, KIND_POD, name);
    SCOPED(single_decision) decision = {0};

    if (!pod)
        return explain_gone(options, &source->cluster, KIND_POD, name);
    if (*pod->node) {
        report_bound(options, pod);
        return EXIT_DONE;
    }
    enum exit_status status = source_decide(source, options, options->settings.policies, &decision);
    if (status == EXIT_DONE) {
        struct pod_fit fit = fit_on_each_node(arena, snapshot_as_it_stands(arena, &source->cluster), pod);
        struct pod_outcome outcome = find_outcome(arena, decision.plan, name);
        cJSON *entry = fit_to_json(arena, pod, &fit, true);

        outcome_add_to_json(arena, entry, &outcome);
        if (options_want_json(options))
            print_json(entry);
        else
            print_pod(arena, pod, &fit, &outcome);
    }
    return status;
}

/* Printed a pod at a time: ten thousand pods against five thousand nodes is too much to hold. `plan` may be NULL. */
static void print_all_as_json(struct snapshot *snapshot, const pod_list *pods, const struct plan *plan)
{
    SCOPED(arena) scratch = {0};

    fputs("{\"pods\": [", stdout);
    vec_each (pod, pods) {
        struct pod_fit fit = fit_on_each_node(&scratch, snapshot, *pod);
        cJSON *entry = fit_to_json(&scratch, *pod, &fit, false);

        if (plan) {
            struct pod_outcome outcome = find_outcome(&scratch, plan, (*pod)->object.key);
            outcome_add_to_json(&scratch, entry, &outcome);
        }
        printf("%s\n  %s", pod == pods->items ? "" : ",", json_to_text(&scratch, entry));
        arena_reset(&scratch);
    }
    puts(pods->count ? "\n]}" : "]}");
}

/* Pods of one class that have the same outcome. */
struct pod_row {
    const struct pod *first;
    const char *outcome;
    int count;
};

static void print_all_as_table(struct arena *arena, struct snapshot *snapshot, const pod_list *pods,
                               const struct plan *plan)
{
    SCOPED(map) rows = {0};
    struct table table = table_new(arena, "POD", "FITS", "DOES NOT FIT", "PLAN");

    vec_each (pod, pods) {
        struct pod_outcome outcome = find_outcome(arena, plan, (*pod)->object.key);
        const char *key = arena_printf(arena, "%p %s", (void *)snapshot_pod_class(snapshot, *pod), outcome.words);
        struct pod_row *row = map_ensure(arena, &rows, key, struct pod_row);

        if (!row->count++)
            *row = (struct pod_row){*pod, describe_outcome(arena, &outcome), 1};
    }

    map_each_value (const struct pod_row, row, &rows) {
        struct pod_fit fit = fit_on_each_node(arena, snapshot, row->first);
        string_list misfits = {0};

        vec_each (misfit, &fit.misfits)
            vec_add(arena, &misfits, arena_printf(arena, "%d %s", misfit->names.count, misfit->reason));
        table_add(&table,
                  row->count > 1 ? arena_printf(arena, "%s and %d like it", row->first->object.key, row->count - 1)
                                 : row->first->object.key,
                  fit.fits.count ? describe_names(arena, &fit.fits, 2) : "no node",
                  misfits.count ? text_join(arena, &misfits, ", ") : "-", row->outcome);
    }
    table_print(&table, "");
}

enum exit_status explain_pods(struct options *options, const struct source *source, const char *)
{
    struct arena *arena = &options->arena;
    struct snapshot *snapshot = snapshot_as_it_stands(arena, &source->cluster);
    pod_list pods = list_unplaced(arena, &source->cluster);
    SCOPED(single_decision) decision = {0};
    enum exit_status status = EXIT_DONE;

    if (*options->object_namespace)
        vec_keep(pod, &pods, text_equal((*pod)->object.namespace, options->object_namespace));
    /* Locally, JSON gives only the fit, which needs no decision. */
    if (pods.count && (source->daemon || !options_want_json(options)))
        status = source_decide(source, options, options->settings.policies, &decision);
    if (status == EXIT_DONE && options_want_json(options))
        print_all_as_json(snapshot, &pods, decision.plan);
    else if (status == EXIT_DONE && decision.plan)
        print_all_as_table(arena, snapshot, &pods, decision.plan);
    else if (status == EXIT_DONE)
        print_line("Every pod%s%s has a node.", *options->object_namespace ? " in " : "", options->object_namespace);
    return status;
}
