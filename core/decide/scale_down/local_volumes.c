#include "core/decide/scale_down/local_volumes.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/names.h"

struct volume_pin {
    const struct persistent_volume *volume;
    const struct claim *claim; /* NULL if claims cannot be read */
    bool sole;                 /* no other node can reach the volume */
};

/* Whether a claim still wants the volume's data. A generic ephemeral volume's claim goes with its pod. */
static bool is_wanted(const struct cluster *cluster, const struct persistent_volume *volume, const struct claim *claim)
{
    const struct storage_class *class = cluster_get(cluster, KIND_STORAGE_CLASS, volume->storage_class);

    if (volume->safe_to_lose || (class && class->safe_to_lose))
        return false;
    if (!claim)
        return volume->claim_key && cluster->unavailable[KIND_CLAIM];
    return !claim->safe_to_lose && !claim->owned_by_pod;
}

static void add_if_reached(struct arena *arena, node_list *holders, const struct persistent_volume *volume,
                           const struct known_node *node)
{
    if (node && !node->machine_going && (!holders->count || *vec_last(holders) != node) &&
        node_selector_matches(&volume->node_affinity, node->facts.node->object.name, node->facts.node->labels))
        vec_add(arena, holders, node);
}

static void add_named(const struct decision *decision, node_list *holders, const struct persistent_volume *volume,
                      const struct selector *selector, const struct map *node_by_hostname)
{
    vec_each (requirement, &selector->requirements)
        for (int i = 0; requirement->op == OPERATOR_IN && i < requirement->values.count; i++) {
            const char *value = requirement->values.items[i];

            add_if_reached(decision->arena, holders, volume, map_get(&decision->node_by_name, value));
            add_if_reached(decision->arena, holders, volume, map_get(node_by_hostname, value));
        }
}

/* The nodes that hold a volume's data. Drivers of local storage each have their own label, but all give it the node's
 * name as its value. A zonal disk names no node, and outlives even the last node of its zone. */
static node_list list_holders(const struct decision *decision, const struct persistent_volume *volume,
                              const struct map *node_by_hostname)
{
    node_list holders = {0};

    vec_each (term, &volume->node_affinity.terms) {
        add_named(decision, &holders, volume, &term->labels, node_by_hostname);
        add_named(decision, &holders, volume, &term->name, node_by_hostname);
    }
    if (!holders.count && volume->local && volume->node_affinity.present)
        vec_each (node, &decision->nodes)
            add_if_reached(decision->arena, &holders, volume, *node);
    return holders;
}

/* The node that is likeliest to stay in any case ranks highest. */
static double rank_holder(const struct known_node *node)
{
    if (node->state != NODE_READY || node->doomed)
        return -1;
    return node->group ? fmax(node->facts.utilization.cpu, node->facts.utilization.memory) : INFINITY;
}

/* Of several nodes that hold a volume, one must stay. */
static void pin_volume(struct drainer *drainer, struct volume_pin pin, const struct map *node_by_hostname)
{
    if (!pin.volume || !is_wanted(drainer->decision->cluster, pin.volume, pin.claim))
        return;
    node_list holders = list_holders(drainer->decision, pin.volume, node_by_hostname);
    const struct known_node *keeper = NULL;

    vec_each (node, &holders)
        if (!keeper || rank_holder(*node) > rank_holder(keeper))
            keeper = *node;
    if (!keeper)
        return;
    const char *name = keeper->facts.node->object.name;
    const struct volume_pin *other = map_get(drainer->volume_pins, name);
    pin.sole = holders.count == 1;
    if (!other || compare_object_keys(&pin.volume, &other->volume) < 0)
        map_put(drainer->volume_pins, name, arena_copy(drainer->decision->arena, &pin, sizeof pin));
}

static void find_pins(struct drainer *drainer)
{
    const struct decision *decision = drainer->decision;
    const struct cluster *cluster = decision->cluster;
    SCOPED(map) node_by_hostname = {0};

    drainer->volume_pins = arena_new(decision->arena, struct map);
    map_free_with(decision->arena, drainer->volume_pins);
    if (!cluster->objects[KIND_PERSISTENT_VOLUME].count)
        return;
    vec_each (node, &decision->nodes) {
        const char *hostname = labels_get((*node)->facts.node->labels, LABEL_HOSTNAME);
        if (hostname)
            map_put(&node_by_hostname, hostname, (void *)*node);
    }
    map_each_value (const struct claim, claim, &cluster->objects[KIND_CLAIM]) {
        const struct persistent_volume *volume = cluster_get(cluster, KIND_PERSISTENT_VOLUME, claim->volume);

        /* Any claim may name any volume, so the volume must not be another's. */
        if (volume && (!volume->claim_key || text_equal(volume->claim_key, claim->object.key)))
            pin_volume(drainer, (struct volume_pin){.volume = volume, .claim = claim}, &node_by_hostname);
    }
    if (cluster->unavailable[KIND_CLAIM])
        map_each (entry, &cluster->objects[KIND_PERSISTENT_VOLUME])
            pin_volume(drainer, (struct volume_pin){.volume = entry->value}, &node_by_hostname);
}

static const struct pod *find_user(const struct drain *drain, const struct claim *claim)
{
    vec_each (pod, &drain->evicted)
        vec_each (volume, &(*pod)->shape->volumes)
            if (volume->source == VOLUME_CLAIM && (*pod)->object.namespace == claim->object.namespace &&
                text_equal(volume->id, claim->object.name))
                return *pod;
    return NULL;
}

bool local_volumes_allow(struct drainer *drainer, const struct drain *drain)
{
    const struct decision *decision = drainer->decision;
    const struct cluster *cluster = decision->cluster;

    if (cluster->unavailable[KIND_PERSISTENT_VOLUME] &&
        (cluster->unavailable[KIND_CLAIM] || cluster->objects[KIND_CLAIM].count))
        return keep_node(decision, drain->node, "NotUnderstood",
                         "it may hold a claim's local volume, and PersistentVolumes cannot be read");
    if (!drainer->volume_pins)
        find_pins(drainer);
    const struct volume_pin *pin = map_get(drainer->volume_pins, drain->node->facts.node->object.name);
    if (!pin)
        return true;
    const struct pod *user = pin->sole && pin->claim ? find_user(drain, pin->claim) : NULL;
    if (user)
        return keep_node(decision, drain->node, "NoPlaceToMovePods", "%s fits no other node, as its volume %s is there",
                         user->object.key, pin->volume->object.name);
    return keep_node(decision, drain->node, "LocalVolume", "it holds volume %s, with the data of claim %s",
                     pin->volume->object.name, pin->claim ? pin->claim->object.key : pin->volume->claim_key);
}
