#include "core/sim/play/outcome.h"

#include <math.h>

const char *const topic_names[TOPIC_COUNT] = {"load",       "cloud",   "scale-up", "no help",  "unneeded", "kept",
                                              "scale-down", "replace", "replicas", "requests", "policy"};

void json_put_figure(struct arena *arena, cJSON *object, const char *path, double figure)
{
    json_put(arena, object, path,
             isnan(figure) ? json_null(arena) : json_from_number(arena, round(figure * 1e4) / 1e4));
}

void outcome_to_json(struct arena *arena, cJSON *run, const struct outcome *outcome)
{
    const struct {
        const char *path;
        double value;
    } figures[] = {
        {"cost", outcome->cost},
        {"nodeHours", outcome->node_hours},
        {"peakNodes", outcome->peak_nodes},
        {"evictions", outcome->evictions},
        {"pendingSeconds.p50", outcome->pending.p50},
        {"pendingSeconds.p99", outcome->pending.p99},
        {"pendingSeconds.max", outcome->pending.max},
        {"pendingSeconds.total", outcome->pending.total},
        {"pods", outcome->pending.pods},
        {"podsThatWaited", outcome->pending.pods_that_waited},
        {"pendingAtEnd", outcome->pending.at_end},
        {"finalNodes", outcome->final_nodes},
        {"nodesAdded", outcome->nodes_added},
        {"nodesRemoved", outcome->nodes_removed},
        {"preemptions", outcome->preemptions},
        {"interruptedPods", outcome->interrupted_pods},
        {"replicaChanges", outcome->replica_changes},
        {"resizes", outcome->resizes},
        {"driftedAtEnd", outcome->drifted_at_end},
        {"rotationStops", outcome->rotation_stops},
        {"requested.coreHours", outcome->requested_core_hours},
        {"requested.gibHours", outcome->requested_gib_hours},
        {"utilization.cpu", outcome->cpu_share},
        {"utilization.memory", outcome->memory_share},
        {"decisionsMade.nodes", outcome->node_decisions},
        {"decisionsMade.replicas", outcome->replica_decisions},
    };

    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_put_figure(arena, run, figures[i].path, figures[i].value);
    cJSON *groups = json_ensure_array(arena, run, "groups");
    vec_each (group, &outcome->groups) {
        if (group->is_offering && !group->peak_nodes)
            continue;
        cJSON *entry = json_append(groups, json_object(arena));
        json_put_text(arena, entry, "name", group->nodes.name);
        json_put_figure(arena, entry, "cost", group->cost);
        json_put_figure(arena, entry, "nodeHours", group->node_hours);
        json_put_figure(arena, entry, "peakNodes", group->peak_nodes);
        json_put_figure(arena, entry, "finalNodes", group->final_nodes);
    }
    policy_errors_add_to_json(arena, run, &outcome->policy_errors);
}

cJSON *journal_to_json(struct arena *arena, const struct outcome *outcome)
{
    cJSON *list = json_array(arena);

    vec_each (entry, &outcome->journal) {
        cJSON *json = json_append(list, json_object(arena));
        json_put_figure(arena, json, "at", entry->at);
        json_put_text(arena, json, "topic", topic_names[entry->topic]);
        json_put_text(arena, json, "text", entry->text);
        json_put_text(arena, json, "reason", entry->reason);
    }
    return list;
}

int journal_omitted(const struct outcome *outcome)
{
    int told = 0;

    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        told += outcome->told[topic];
    return told - outcome->journal.count;
}

const char *format_elapsed(struct arena *arena, double seconds)
{
    int whole = (int)seconds, days = whole / 86400;

    if (days)
        return arena_printf(arena, "%dd %02d:%02d:%02d", days, whole / 3600 % 24, whole / 60 % 60, whole % 60);
    return arena_printf(arena, "%d:%02d:%02d", whole / 3600, whole / 60 % 60, whole % 60);
}
