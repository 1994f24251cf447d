#include "core/act/action_query.h"

#include <string.h>

#include "core/act/action_log.h"
#include "core/base/text.h"
#include "core/cluster/pause.h"

struct found_action {
    cJSON *record;
    int order; /* of reading, which breaks ties in time */
};

struct action_search {
    struct arena *arena;
    const struct action_query *query;
    VEC(struct found_action) found;
    struct map drains; /* the removals that have not ended yet, by node and id */
};

static double time_of(const cJSON *record)
{
    double seconds = json_number(record, "time", 0) / 1000;
    return seconds > 0 && seconds < 1e11 ? seconds : 0;
}

static cJSON *keep(struct action_search *search, const cJSON *record)
{
    cJSON *copy = json_copy(search->arena, record);

    vec_add(search->arena, &search->found, (struct found_action){copy, search->found.count});
    return copy;
}

/* Joins a step of a removal to the record of its first step, which takes on the action and time of the latest. */
static void join_step(struct action_search *search, const cJSON *step)
{
    struct arena *arena = search->arena;
    const char *key = arena_printf(arena, "%s %s", json_text(step, "node"), json_text(step, "id"));
    const char *action = json_text(step, "action");
    cJSON *drain = map_get(&search->drains, key);

    if (!drain) {
        map_put(&search->drains, key, keep(search, step));
        return;
    }
    if (!json_at(drain, "started"))
        json_put_time(arena, drain, "started", time_of(drain));
    json_put_number(arena, drain, "time", json_number(step, "time", 0));
    json_put_text(arena, drain, "action", action);
    json_each (pod, json_at(step, "pods"))
        json_append(json_ensure_array(arena, drain, "pods"), json_copy(arena, pod));
    if (text_equal(action, "release"))
        json_put_text(arena, drain, "detail",
                      arena_printf(arena, "%s; the node stayed after all: %s", json_text_or(drain, "detail", "drained"),
                                   json_text_or(step, "detail", "")));
}

static bool is_about_workload(const cJSON *record, const char *key)
{
    const char *workload = strchr(json_text_or(record, "workload", ""), ' ');
    return text_equal(json_text(record, "autoscaler"), key) || (workload && text_equal(workload + 1, key));
}

static bool has_pod(const cJSON *record, const char *key)
{
    json_each (pod, json_at(record, "pods"))
        if (text_equal(cJSON_GetStringValue(pod), key))
            return true;
    return false;
}

static bool matches(const struct action_query *query, const cJSON *record)
{
    return time_of(record) >= query->since && (!query->node || text_equal(json_text(record, "node"), query->node)) &&
           (!query->group ||
            (json_text(record, "nodeGroup") && pause_covers(query->group, json_text(record, "nodeGroup")))) &&
           (!query->pod || has_pod(record, query->pod)) &&
           (!query->workload || is_about_workload(record, query->workload));
}

static void on_record(void *context, const cJSON *record)
{
    struct action_search *search = context;

    if (json_text(record, "node") && json_text(record, "id"))
        join_step(search, record);
    else if (matches(search->query, record))
        keep(search, record);
}

/* Names a removal that has no ACTION_REMOVE by what came of it. Returns false if nothing did. */
static bool settle_removal(struct arena *arena, const struct cluster *cluster, cJSON *record)
{
    const char *action = json_text(record, "action"), *node = json_text(record, "node");

    if (!text_is_any(action, "drain", "evict", "release"))
        return true;
    if (!text_equal(action, "release") && node && !cluster_get(cluster, KIND_NODE, node)) {
        json_put_text(arena, record, "action", "remove");
        json_put_text(arena, record, "detail",
                      arena_printf(arena, "%s; the node is gone, but the end of its removal was not recorded",
                                   json_text_or(record, "detail", "drained")));
        return true;
    }
    json_put_text(arena, record, "action", "evict");
    return json_first(json_at(record, "pods")) != NULL;
}

static int compare_found(const void *left, const void *right)
{
    const struct found_action *first = left, *second = right;
    int by_time = COMPARE(time_of(first->record), time_of(second->record));

    return by_time ? by_time : COMPARE(first->order, second->order);
}

static cJSON *to_event(struct arena *arena, cJSON *record)
{
    const char *version = json_text(record, "policyVersion");

    json_put_time(arena, record, "time", time_of(record));
    if (version)
        json_put_text(arena, record, "policy",
                      arena_printf(arena, "%s@%s", json_text_or(record, "policy", "policies"), version));
    json_ensure_array(arena, record, "pods");
    json_detach(record, json_member(record, "id"));
    return record;
}

cJSON *action_query_run(struct arena *arena, const struct cluster *cluster, const struct action_query *query)
{
    struct action_search search = {.arena = arena, .query = query};
    cJSON *root = json_object(arena), *events = json_ensure_array(arena, root, "events");

    action_log_each(query->node, on_record, &search);
    map_free(&search.drains);
    vec_keep(found, &search.found, settle_removal(arena, cluster, found->record) && matches(query, found->record));
    vec_sort(&search.found, compare_found);

    int omitted = MAX_OF(0, search.found.count - query->limit);
    for (int i = omitted; i < search.found.count; i++)
        json_append(events, to_event(arena, search.found.items[i].record));
    json_put_number(arena, root, "omitted", omitted);
    json_put_text(arena, root, "warning", action_log_problem());
    return root;
}
