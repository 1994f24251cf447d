#include "core/cli/api/status.h"

#include <math.h>

#include "core/base/times.h"
#include "core/cluster/pause.h"
#include "core/plan/plan_json.h"
#include "core/plan/wording.h"

cJSON *group_status_to_json(struct arena *arena, const struct cluster *cluster, const struct history *history,
                            const struct plan_group *group, double now)
{
    const struct node_group *spec = cluster_get(cluster, KIND_NODE_GROUP, group->name);
    const struct group_history *past = map_get(&history->groups, group->name);
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "name", group->name);
    json_put_number(arena, json, "size", spec && spec->target_size >= 0 ? spec->target_size : group->target);
    json_put_number(arena, json, "minSize", group->min_size);
    json_put_number(arena, json, "maxSize", group->max_size);
    json_put_number(arena, json, "ready", group->counts.ready);
    json_put_number(arena, json, "unneeded", group->unneeded);
    json_put_bool(arena, json, "healthy", group->healthy);
    if (!isnan(group->price))
        json_put_number(arena, json, "price", group->price);
    if (spec)
        json_put_text(arena, json, "problem", spec->object.problem ? spec->object.problem : spec->cloud_problem);
    if (past && past->awaiting_since != 0)
        json_put_time(arena, json, "awaitingSince", past->awaiting_since);
    if (past && past->backoff_until > now) {
        json_put_time(arena, json, "backoff.until", past->backoff_until);
        json_put_text(arena, json, "backoff.code", past->error_code);
        json_put_text(arena, json, "backoff.message", past->error_message);
    }
    return json;
}

void status_add_policies(struct arena *arena, cJSON *root, const struct policy_set *set)
{
    cJSON *list = json_ensure_array(arena, root, "policies");

    json_put(arena, root, "policyVersion", set ? json_from_text(arena, set->version) : json_null(arena));
    for (int i = 0; set && i < set->policies.count; i++) {
        cJSON *entry = json_append(list, json_object(arena));

        json_put_text(arena, entry, "name", set->policies.items[i]->name);
        json_put_text(arena, entry, "origin", set->policies.items[i]->origin);
    }
}

static void put_pauses(struct arena *arena, cJSON *root, const struct cluster *cluster, const char *home)
{
    vec_each (pause, pauses_of(cluster, home))
        if (clock_wall() < pause->until)
            json_put_text(arena, json_append(json_member(root, "pauses"), pause_to_json(arena, pause)), "description",
                          pause->description);
    json_put_text(arena, root, "pausesUnreadable", cluster->unavailable[KIND_NAMESPACE]);
}

static void put_leaders_work(struct arena *arena, cJSON *root, const struct leader *leader)
{
    static const char *const phases[] = {
        [REMOVAL_RELEASING] = "releasing", [REMOVAL_TAINTING] = "tainting", [REMOVAL_DELAYING] = "tainted",
        [REMOVAL_TO_JUDGE] = "tainted",    [REMOVAL_DRAINING] = "draining", [REMOVAL_DRAINED] = "drained",
        [REMOVAL_DELETING] = "deleting",   [REMOVAL_DELETED] = "deleted"};
    const struct plan_summary *last = &leader->nodes.last_plan;

    if (last->number) {
        json_put_time(arena, root, "lastDecision.time", last->at);
        json_put_number(arena, root, "lastDecision.number", (double)last->number);
        json_put_text(arena, root, "lastDecision.halt", last->halt);
        json_put_number(arena, root, "lastDecision.unhelpedPods", last->unhelped_pods);
        json_put_number(arena, root, "lastDecision.unneededNodes", last->unneeded_nodes);
    }
    vec_each (group, &last->groups)
        json_append(json_member(root, "nodeGroups"),
                    group_status_to_json(arena, leader->env.cluster, &leader->env.history, group, clock_wall()));
    vec_each (fleet, &last->fleets)
        json_put_text(arena, json_append(json_ensure_array(arena, root, "fleets"), plan_fleet_to_json(arena, fleet)),
                      "description", describe_fleet(arena, fleet));
    vec_each (rotation, &last->rotations)
        json_append(json_ensure_array(arena, root, "rotations"), rotation_summary_to_json(arena, rotation));
    policy_errors_add_to_json(arena, root, &last->errors);
    map_each_value (const struct removal_record, record, &leader->env.history.removals) {
        cJSON *entry = json_append(json_member(root, "removals"), json_object(arena));

        json_put_text(arena, entry, "node", record->node);
        json_put_text(arena, entry, "nodeGroup", record->group);
        json_put_text(arena, entry, "phase", phases[record->phase]);
    }
}

cJSON *status_to_json(const struct api_call *call)
{
    static const char *const lists[] = {"pauses", "nodeGroups", "removals", "policyErrors"};
    const struct routes_env *parts = &call->daemon->parts;
    const struct settings *settings = &parts->connection->options->settings;
    const struct cluster *cluster = parts->connection->cluster;
    const char *leader = api_leader_identity(call->daemon), *stale = informer_stale(parts->connection->informer);
    struct arena *arena = call->arena;
    cJSON *root = json_object(arena);
    int pending = 0;

    for (const struct pod *pod = cluster_pods_on(cluster, ""); pod; pod = pod->next)
        pending += pod_is_live(pod);
    json_put_text(arena, root, "identity", call->daemon->identity);
    json_put(arena, root, "leader", leader ? json_from_text(arena, leader) : json_null(arena));
    json_put_text(arena, root, "role",
                  settings->dry_run      ? "dry run"
                  : call->leader         ? "leader"
                  : *call->daemon->lease ? "standby"
                                         : "starting");
    json_put_bool(arena, root, "dryRun", settings->dry_run);
    json_put_text(arena, root, "version", AUTOSCALER_VERSION);
    json_put_text(arena, root, "cloudProvider", settings->cloud_provider);
    json_put_time(arena, root, "started", call->daemon->started);
    json_put_time(arena, root, "time", clock_wall());
    json_put_text(arena, root, "trouble", stale ? stale : parts->health->scan_error);
    json_put_number(arena, root, "revision", (double)cluster->revision);
    json_put_number(arena, root, "nodes", cluster->objects[KIND_NODE].count);
    json_put_number(arena, root, "pendingPods", pending);
    status_add_policies(arena, root, parts->policies->set);
    json_put_text(arena, root, "policiesRejected", parts->health->policy_error);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_put(arena, root, lists[i], json_array(arena));
    put_pauses(arena, root, cluster, settings->namespace);
    if (call->leader)
        put_leaders_work(arena, root, call->leader);
    return root;
}
