#include "core/daemon/blocked_nodes.h"

#include <string.h>

#include "core/act/announce.h"
#include "core/base/text.h"
#include "core/base/times.h"

/* By default the API server keeps an event for an hour. The pace leaves the queue of events to those about actions. */
static const double REPEAT_SECONDS = 50 * 60, BURST = 20, EVENTS_A_SECOND = 0.5;

struct blocked_node {
    double at; /* steady clock */
    uint64_t reason_hash;
    char name[];
};

static void forget_old(struct blocked_nodes *blocked, double now)
{
    map_each_backwards (entry, &blocked->announced)
        if (now - ((struct blocked_node *)entry->value)->at > REPEAT_SECONDS)
            free(map_remove(&blocked->announced, entry->key));
}

void blocked_nodes_announce(struct blocked_nodes *blocked, struct recorder *recorder, const struct cluster *cluster,
                            const struct plan *plan)
{
    SCOPED(arena) arena = {0};
    double now = clock_steady();

    forget_old(blocked, now);
    vec_each (node, &plan->nodes) {
        /* A hold is on all nodes at once, and is reported for the cluster. */
        if (!plan_node_is_blocked(node) || text_equal(node->reason, "RemovalsOnHold"))
            continue;
        const struct blocked_node *last = map_get(&blocked->announced, node->name);
        const struct object *object = cluster_get(cluster, KIND_NODE, node->name);
        uint64_t reason_hash = hash_bytes(node->reason, strlen(node->reason));

        if (!object || (last && last->reason_hash == reason_hash))
            continue;
        if (!token_bucket_take(&blocked->pace, now, BURST, EVENTS_A_SECOND))
            break;
        struct blocked_node *sent = map_add_keyed(&blocked->announced, struct blocked_node, name, node->name);
        sent->at = now;
        sent->reason_hash = reason_hash;
        announce_on_node(recorder, node->name, object->uid, NORMAL, "ScaleDownBlocked",
                         arena_printf(&arena, "%s: %s; `autoscaler explain node %s` names every obstacle", node->reason,
                                      node->detail, node->name));
    }
}

void blocked_nodes_free(struct blocked_nodes *blocked)
{
    map_free_values(&blocked->announced);
}
