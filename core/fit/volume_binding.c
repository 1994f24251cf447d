#include "core/fit/volume_binding.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/fit/volume_supply.h"

static const char NO_VOLUME[] = "node(s) didn't find available persistent volumes to bind";
static const char NO_STORAGE[] = "node(s) did not have enough free storage";

/* Where a claim's volume comes from. Both pools are NULL if it takes nothing that can run out. */
struct storage_source {
    struct volume_pool *volumes;
    int index; /* in `volumes` */
    struct capacity_pool *capacity;
};

/* What the snapshot has given to a delayed claim. */
struct claim_binding {
    int users;                    /* placed pods that mount the claim */
    struct storage_source source; /* taken for as long as there are users */
    VEC(struct storage_source)
    given_up; /* when the last user was lifted, newest last; undoing that takes the same again */
};

/* A label lists several zones as "a__b". */
static bool lists_zone(const char *zones, const char *zone)
{
    for (;;) {
        const char *end = strstr(zones, "__");
        size_t length = end ? (size_t)(end - zones) : strlen(zones);

        if (length == strlen(zone) && strncmp(zones, zone, length) == 0)
            return true;
        if (!end)
            return false;
        zones = end + 2;
    }
}

/* Compares the volume's zone and region labels with the node's. A node with none of these labels matches any volume. */
static bool in_zone(const struct persistent_volume *volume, const struct node *node)
{
    static const char *const keys[] = {LABEL_BETA_ZONE, LABEL_BETA_REGION, LABEL_ZONE, LABEL_REGION};
    enum { BETA_KEYS = 2 };
    bool node_has_zone = false, matches = true;

    for (size_t i = 0; volume->labels && i < COUNT_OF(keys); i++) {
        const char *zones = labels_get(volume->labels, keys[i]), *zone = labels_get(node->labels, keys[i]);

        node_has_zone |= zone != NULL;
        if (!zone && i < BETA_KEYS)
            zone = labels_get(node->labels, keys[i + BETA_KEYS]);
        if (!text_empty(zones) && !(zone && lists_zone(zones, zone)))
            matches = false;
    }
    return matches || !node_has_zone;
}

struct claim_binding *volumes_binding_of(struct snapshot *snapshot, const struct claim *claim)
{
    struct map *bindings = &volumes_state(snapshot)->binding_by_claim;
    return map_ensure(snapshot->arena, bindings, claim->object.key, struct claim_binding);
}

/* Takes the claim's share of the source (`sign` is 1), or gives it back (-1). The scheduler compares each claim with
 * the reported capacity alone, even the claims of one pod. */
static void draw(const struct snapshot *snapshot, const struct delayed_claim *delayed, struct storage_source source,
                 int sign)
{
    if (source.volumes)
        volume_pool_set_free(source.volumes, source.index, sign < 0);
    if (source.capacity && source.capacity->reported.bytes >= 0 && !snapshot->judges_alone)
        source.capacity->drawn += sign * delayed->claim->bytes;
}

static int64_t bytes_of(struct storage_source source)
{
    return source.volumes->volumes.items[source.index]->bytes;
}

/* The smallest free volume that suits the claim. */
static struct storage_source find_volume(const struct supply *supply, const struct claim *claim)
{
    struct storage_source best = {0};

    vec_each (pool, &supply->volumes) {
        struct storage_source found = {.volumes = *pool, .index = volume_pool_find(*pool, claim)};
        if (found.index >= 0 && (!best.volumes || bytes_of(found) < bytes_of(best)))
            best = found;
    }
    return best;
}

/* Finds the claim an existing volume, or else room to provision one. Returns why the node has neither, or NULL. A claim
 * for which the scheduler has already selected a node can only be provisioned there. */
static const char *find_source(struct snapshot *snapshot, const struct delayed_claim *delayed,
                               const struct node_info *node_info, struct storage_source *source)
{
    const struct claim *claim = delayed->claim;
    const struct node *node = node_info->node;
    const struct supply *supply = supply_of(snapshot, delayed->class, node_info);

    *source = (struct storage_source){0};
    if (claim->selected_node) {
        if (claim->selected_node != node->object.name)
            return NO_VOLUME;
    } else if (delayed->reserved) {
        if (node_selector_matches(&delayed->reserved->node_affinity, NULL, node->labels))
            return NULL;
    } else if ((*source = find_volume(supply, claim)).volumes) {
        return NULL;
    }
    if (!delayed->class->provisions || !node_selector_matches(&delayed->class->allowed_topologies, NULL, node->labels))
        return NO_VOLUME;
    if (!claim->bytes || (!delayed->tracked && !supply->capacities.count))
        return NULL;
    vec_each (pool, &supply->capacities)
        if (capacity_pool_has_room(*pool, claim->bytes)) {
            source->capacity = *pool;
            return NULL;
        }
    return NO_STORAGE;
}

/* Whether another pod has already bound the claim to something that not every node reaches. */
static bool is_settled(const struct delayed_claim *delayed)
{
    return delayed->binding->users && (delayed->binding->source.volumes || delayed->binding->source.capacity);
}

static bool reaches(const struct supply *supply, struct storage_source source)
{
    vec_each (pool, &supply->volumes)
        if (*pool == source.volumes)
            return true;
    vec_each (pool, &supply->capacities)
        if (*pool == source.capacity)
            return true;
    return false;
}

/* Binds the pod's claims, smallest first, so that each sees what the ones before it left. Then gives it all back. */
static struct fit_result check_delayed(struct snapshot *snapshot, const struct volumes_class *needs,
                                       const struct node_info *node_info)
{
    VEC(struct storage_source) taken = {0};
    const char *fault = NULL;

    for (int i = 0; !fault && i < needs->delayed.count; i++) {
        const struct delayed_claim *delayed = &needs->delayed.items[i];
        struct storage_source source = {0};

        if (!is_settled(delayed))
            fault = find_source(snapshot, delayed, node_info, &source);
        else if (!reaches(supply_of(snapshot, delayed->class, node_info), delayed->binding->source))
            fault = NO_VOLUME;
        if (i + 1 < needs->delayed.count) {
            draw(snapshot, delayed, source, 1);
            vec_push(&taken, source);
        }
    }
    for (int i = 0; i < taken.count; i++)
        draw(snapshot, &needs->delayed.items[i], taken.items[i], -1);
    vec_free(&taken);
    return fault ? MISFIT(fault) : FIT;
}

static void move_claim(struct snapshot *snapshot, const struct delayed_claim *delayed, struct pod_move move)
{
    struct claim_binding *binding = delayed->binding;

    binding->users += move.sign;
    if (binding->users != (move.sign > 0 ? 1 : 0))
        return;
    if (move.sign > 0 && move.undoing)
        binding->source = binding->given_up.items[--binding->given_up.count];
    else if (move.sign > 0)
        find_source(snapshot, delayed, move.pod->node_info, &binding->source);
    else if (!move.undoing)
        vec_add(snapshot->arena, &binding->given_up, binding->source);
    draw(snapshot, delayed, binding->source, move.sign);
}

/* One DaemonSet pod stands for those of all of a group's new nodes, so it binds nothing. A running pod's claims are
 * bound already, and most pods are running, so theirs are not even looked up. */
void volumes_move_claims(struct snapshot *snapshot, struct pod_move move)
{
    const struct pod *pod = move.pod->pod;
    bool runs = pod->phase == POD_RUNNING && !pod->never_applied && !pod->shape->is_replacement;

    if (snapshot->judges_alone || runs || pod_belongs_to_node(pod))
        return;
    const struct volumes_class *needs = volume_needs_of(snapshot, move.pod->pod_class);
    vec_each (delayed, &needs->delayed)
        move_claim(snapshot, delayed, move);
}

struct fit_result volumes_check_binding(struct snapshot *snapshot, const struct volumes_class *needs,
                                        const struct node_info *node_info)
{
    vec_each (volume, &needs->bound)
        if (!node_selector_matches(&(*volume)->node_affinity, NULL, node_info->node->labels))
            return MISFIT("node(s) didn't match PersistentVolume's node affinity");
    vec_each (volume, &needs->zoned)
        if (!in_zone(*volume, node_info->node))
            return MISFIT("node(s) had no available volume zone");
    vec_each (class, &needs->immediate)
        if (!node_selector_matches(&(*class)->allowed_topologies, NULL, node_info->node->labels))
            return MISFIT(NO_VOLUME);
    return check_delayed(snapshot, needs, node_info);
}
