#include "core/cli/api/overview.h"

#include <math.h>

#include "core/cli/cost/cost_report.h"
#include "core/cli/explain/pod_outcome.h"

enum { MOST_PENDING_ROWS = 500, MOST_POD_NAMES = 5 };

static cJSON *text_or_null(struct arena *arena, const char *text)
{
    return text ? json_from_text(arena, text) : json_null(arena);
}

static cJSON *rounded_or_null(struct arena *arena, double number, double parts)
{
    return isfinite(number) ? json_from_number(arena, round(number * parts) / parts) : json_null(arena);
}

/* A row is an array and not an object, since with thousands of nodes the keys would be half of the answer. */
static void add_nodes(struct arena *arena, cJSON *root, const struct cluster *cluster, const struct plan *plan)
{
    static const char *columns[] = {"name",  "group", "ready",  "pods",   "cpu",    "memory", "gpu",
                                    "price", "state", "reason", "detail", "policy", "due",    "heldBy"};
    object_list price_tables = cluster_list(arena, cluster, KIND_PRICE_TABLE);

    json_put(arena, root, "nodeColumns", json_from_texts(arena, &(string_list){columns, COUNT_OF(columns), 0}));
    cJSON *rows = json_ensure_array(arena, root, "nodeRows");
    vec_each (node, &plan->nodes) {
        cJSON *row = json_append(rows, json_array(arena));
        int pods = 0;

        for (const struct pod *pod = cluster_pods_on(cluster, node->name); pod; pod = pod->next)
            pods += !pod_finished(pod);
        json_append(row, json_from_text(arena, node->name));
        json_append(row, text_or_null(arena, node->group));
        json_append(row, json_from_bool(arena, node->ready));
        json_append(row, json_from_number(arena, pods));
        json_append(row, rounded_or_null(arena, node->utilization.cpu, 1e2));
        json_append(row, rounded_or_null(arena, node->utilization.memory, 1e2));
        json_append(row, rounded_or_null(arena, node->utilization.gpu, 1e2));
        json_append(row, rounded_or_null(arena, price_of_planned_node(cluster, &price_tables, plan, node), 1e6));
        json_append(row, json_from_text(arena, node->swap                   ? "replace"
                                               : node->fate == FATE_REMOVE  ? "remove"
                                               : node->unneeded             ? "unneeded"
                                               : plan_node_is_blocked(node) ? "blocked"
                                                                            : "keep"));
        json_append(row, text_or_null(arena, node->reason));
        json_append(row, text_or_null(arena, node->detail));
        json_append(row, text_or_null(arena, node->policy));
        json_append(row, text_or_null(arena, node->due.reason));
        json_append(row, text_or_null(arena, node->due.reason ? node->unreplaced.detail : NULL));
    }
}

static void add_pending(struct arena *arena, cJSON *root, const struct cluster *cluster, const struct plan *plan)
{
    pod_list pods = list_unplaced(arena, cluster);
    pending_set_list sets = group_by_outcome(arena, plan, &pods);
    cJSON *list = json_ensure_array(arena, root, "pending");

    for (int i = 0; i < MIN_OF(sets.count, MOST_PENDING_ROWS); i++)
        json_append(list, pending_set_to_json(arena, sets.items[i], MOST_POD_NAMES));
    json_put_number(arena, root, "pendingLeftOut", MAX_OF(sets.count - MOST_PENDING_ROWS, 0));
}

static cJSON *autoscaler_to_json(struct arena *arena, const struct hpa *hpa, const struct hpa_past *past)
{
    cJSON *json = json_object(arena), *conditions = json_array(arena);

    json_put_text(arena, json, "autoscaler", hpa->object.key);
    json_put_text(arena, json, "kind", kinds[hpa->kind].name);
    json_put_text(arena, json, "problem", hpa->object.problem);
    if (hpa->object.problem)
        return json;
    json_put_text(arena, json, "target", arena_printf(arena, "%s/%s", hpa->target.kind, hpa->target.name));
    json_put_number(arena, json, "minReplicas", hpa->min_replicas);
    json_put_number(arena, json, "maxReplicas", hpa->max_replicas);
    if (past)
        json_put_number(arena, json, "replicas", past->replicas);
    /* Only the conditions that tell of a fault or a limit. */
    for (enum condition_type type = 0; type < CONDITION_COUNT; type++)
        if (hpa->conditions[type].reason &&
            hpa->conditions[type].holds != (type == ABLE_TO_SCALE || type == SCALING_ACTIVE))
            json_append(conditions, condition_to_json(arena, condition_type_names[type], &hpa->conditions[type]));
    json_put(arena, json, "conditions", conditions);
    return json;
}

void overview_add(struct arena *arena, cJSON *root, const struct cluster *cluster, const struct plan *plan,
                  const struct replica_history *replicas)
{
    hpa_list autoscalers = hpa_list_all(arena, cluster);

    add_nodes(arena, root, cluster, plan);
    add_pending(arena, root, cluster, plan);
    cJSON *workloads = json_ensure_array(arena, root, "workloads");
    vec_each (hpa, &autoscalers)
        json_append(workloads, autoscaler_to_json(arena, *hpa, replicas ? replica_history_find(replicas, *hpa) : NULL));
}
