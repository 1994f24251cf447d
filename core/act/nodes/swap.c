#include "core/act/nodes/swap.h"

#include "core/act/action_log.h"
#include "core/act/announce.h"
#include "core/act/nodes/swap_metrics.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/plan/rotation_summary.h"

/* A node of a swap whose drain has begun. It is kept only for the Replaced event, which a restart may lose. */
struct departure {
    struct arena arena;
    const char *node, *swap;
};

/* What the history last said about a group's due nodes. */
struct recorded_rotation {
    uint64_t hold; /* a hash of the reason that held them up, or 0 */
    char group[];
};

struct swaps {
    struct map departures;  /* by node */
    struct map interrupted; /* the nodes that were announced; each value is its key, on the heap */
    struct map rotations;   /* a recorded_rotation for each group that has due nodes */
};

static void free_departure(struct departure *departure)
{
    arena_free(&departure->arena);
    free(departure);
}

static void follow_departures(struct actor *actor, const struct plan *plan)
{
    struct map *departures = &actor->swaps->departures;
    string_list ended = {0};

    map_each_value (const struct departure, departure, departures) {
        const struct removal_record *record = map_get(&actor->env.history->removals, departure->node);

        if (record && record->phase != REMOVAL_DELETED)
            continue;
        vec_push(&ended, departure->node);
        /* The removal was dropped. The cluster is asked, because the plan may be from just before the node went. */
        if (!record && cluster_get(actor->env.cluster, KIND_NODE, departure->node))
            continue;
        log_next_is_about(departure->node, NULL, NULL);
        announce(actor->env.recorder, actor->env.settings, NORMAL, "Replaced", "Node %s is gone: replaced %s",
                 departure->node, departure->swap);
        count_swap_step("finished");
    }
    vec_each (node, &ended)
        free_departure(map_remove(departures, *node));
    vec_free(&ended);

    vec_each (node, &plan->nodes) {
        if (!node->swap || node->fate != FATE_CONFIRM || map_get(departures, node->name))
            continue;
        struct departure *departure = mem_zeroed(sizeof *departure);
        departure->node = arena_strdup(&departure->arena, node->name);
        departure->swap = describe_swap(&departure->arena, node->swap);
        map_put(departures, departure->node, departure);
    }
}

static void follow_interruptions(struct actor *actor, const struct plan *plan)
{
    struct map before = actor->swaps->interrupted, *now = &actor->swaps->interrupted;
    SCOPED(arena) scratch = {0};

    *now = (struct map){0};
    vec_each (plan_node, &plan->nodes) {
        const struct node *node =
            plan_node->interrupted ? cluster_get(actor->env.cluster, KIND_NODE, plan_node->name) : NULL;
        if (!node)
            continue;
        char *name = mem_strdup(plan_node->name);
        map_put(now, name, name);
        if (!map_get(&before, name))
            announce_about_node(
                actor->env.recorder, actor->env.settings, name, node->object.uid, WARNING, "Interrupted",
                arena_printf(&scratch, "Node %s is about to be taken away; making room for its pods", name));
    }
    map_free_values(&before);
}

/* Adds to the history when a group comes to have due nodes, when something new holds them all up, and when none is
 * left. The waves and the stops are recorded with their marks. */
static void record_rotations(struct swaps *swaps, const struct plan *plan)
{
    SCOPED(arena) scratch = {0};
    rotation_summary_list rotations = summarize_rotations(&scratch, plan);
    struct map before = swaps->rotations;

    swaps->rotations = (struct map){0};
    vec_each (rotation, &rotations) {
        struct recorded_rotation *last = map_remove(&before, rotation->group);
        uint64_t hold = rotation->hold.reason ? hash_bytes(rotation->hold.reason, strlen(rotation->hold.reason))
                        : last && !rotation->replacing ? last->hold
                                                       : 0;

        if (!last || (hold && hold != last->hold))
            action_record(&(struct action){ACTION_REPLACE, .group = rotation->group, .detail = rotation->description});
        map_add_keyed(&swaps->rotations, struct recorded_rotation, group, rotation->group)->hold = hold;
        free(last);
    }
    map_each (entry, &before)
        action_record(&(struct action){ACTION_REPLACE, .group = entry->key, .detail = "no node is due any more"});
    map_free_values(&before);
}

void swaps_follow(struct actor *actor, const struct plan *plan)
{
    if (!actor->swaps)
        actor->swaps = mem_zeroed(sizeof *actor->swaps);
    follow_departures(actor, plan);
    follow_interruptions(actor, plan);
    if (!plan->halt)
        record_rotations(actor->swaps, plan);
    swap_metrics_set(actor->env.settings, plan, actor->swaps->interrupted.count);
}

void swaps_free(struct actor *actor)
{
    if (!actor->swaps)
        return;
    map_each (entry, &actor->swaps->departures)
        free_departure(entry->value);
    map_free(&actor->swaps->departures);
    map_free_values(&actor->swaps->interrupted);
    map_free_values(&actor->swaps->rotations);
    free(actor->swaps);
    swap_metrics_clear();
}
