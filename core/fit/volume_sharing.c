#include "core/fit/volume_sharing.h"

#include "core/config/scheduler_config.h"

struct volumes_node {
    struct map disks; /* struct disk_users, by the id of an inline disk */
};

struct disk_users {
    int all, exclusive; /* mounts on the node, and how many of them cannot be shared */
};

void volumes_count_disks(struct snapshot *snapshot, struct pod_move move)
{
    struct node_info *node_info = move.pod->node_info;

    vec_each (volume, &move.pod->pod_class->key.shape->volumes) {
        if (volume->source != VOLUME_DISK)
            continue;
        if (!node_info->state.volumes) {
            node_info->state.volumes = arena_new(snapshot->arena, struct volumes_node);
            snapshot_own_map(snapshot, &node_info->state.volumes->disks, 0);
        }
        struct disk_users *users = map_get(&node_info->state.volumes->disks, volume->id);
        if (!users) {
            users = arena_new(snapshot->arena, struct disk_users);
            map_put(&node_info->state.volumes->disks, volume->id, users);
        }
        users->all += move.sign;
        users->exclusive += volume->shareable ? 0 : move.sign;
    }
}

static bool disk_conflicts(const struct shape *shape, const struct volumes_node *state)
{
    vec_each (wanted, &shape->volumes) {
        const struct disk_users *users = wanted->source == VOLUME_DISK ? map_get(&state->disks, wanted->id) : NULL;
        if (users && (wanted->shareable ? users->exclusive : users->all))
            return true;
    }
    return false;
}

/* Adds the classes that were made since the last call. */
static void index_claim_users(struct snapshot *snapshot, struct volumes_snapshot *state)
{
    if (!state->classes_by_claim)
        state->classes_by_claim = label_index_new(snapshot->arena);
    while (state->pod_classes_indexed < snapshot->pod_classes.count) {
        struct pod_class *pod_class = snapshot->pod_classes.items[state->pod_classes_indexed++];

        vec_each (volume, &pod_class->key.shape->volumes)
            if (volume->source == VOLUME_CLAIM)
                label_index_add_named(state->classes_by_claim, pod_class->key.shape->namespace, volume->id, pod_class);
    }
}

static bool exclusive_claim_in_use(struct snapshot *snapshot, const struct pod_class *pod_class)
{
    const struct map *claims = &pod_class->state.volumes->exclusive_claims;

    if (!claims->count)
        return false;
    struct volumes_snapshot *state = volumes_state(snapshot);
    snapshot_list_namespace(snapshot, pod_class->key.shape->namespace);
    index_claim_users(snapshot, state);
    state->found.count = 0;
    map_each (claim, claims)
        label_index_find_named(state->classes_by_claim, pod_class->key.shape->namespace, claim->key, &state->found);
    vec_each (bucket, &state->found)
        vec_each (user, &(*bucket)->items)
            if (((const struct pod_class *)*user)->placed)
                return true;
    return false;
}

typedef VEC(struct disk) disk_list;

/* The disks that VolumeAttachments tie to a node, or NULL. The first call indexes them all. */
static const disk_list *attachments_of(struct snapshot *snapshot, const char *node)
{
    if (volumes_state(snapshot)->attachments_indexed)
        return map_get(&snapshot->state.volumes->attachments_by_node, node);
    snapshot->state.volumes->attachments_indexed = true;
    map_each_value (const struct volume_attachment, attachment, &snapshot->cluster->objects[KIND_VOLUME_ATTACHMENT]) {
        const struct persistent_volume *volume =
            cluster_get(snapshot->cluster, KIND_PERSISTENT_VOLUME, attachment->volume);
        disk_list *disks = map_get(&snapshot->state.volumes->attachments_by_node, attachment->node);

        if (!volume)
            continue;
        if (!disks) {
            disks = arena_new(snapshot->arena, disk_list);
            map_put(&snapshot->state.volumes->attachments_by_node, attachment->node, disks);
        }
        vec_add(snapshot->arena, disks, volume->disk);
    }
    return map_get(&snapshot->state.volumes->attachments_by_node, node);
}

/* Adds to the set `ids` each of the disks that belongs to `driver`. */
static void collect(struct map *ids, const struct disk *disks, int count, const char *driver)
{
    for (int i = 0; i < count; i++)
        if (disks[i].driver == driver)
            map_put(ids, disks[i].id, ids);
}

/* Whether the pod's new disks would take the node over one driver's limit. The disks in use are those of the node's
 * pods, and those that are still attached although their pod has gone. */
static bool exceeds_limit(struct snapshot *snapshot, const struct volumes_class *needs,
                          const struct node_info *node_info, const struct attach_limit *limit)
{
    const disk_list *lingering = node_info->imagined ? NULL : attachments_of(snapshot, node_info->node->object.name);
    SCOPED(map) ids = {0};
    uint32_t added = 0;

    snapshot_list_node(snapshot, node_info);
    for (const struct pod_info *pod_info = node_info->pod_infos; pod_info; pod_info = pod_info->next)
        if (pod_info->pod_class->key.shape->volumes.count) {
            const struct volumes_class *theirs = volume_needs_of(snapshot, pod_info->pod_class);
            collect(&ids, theirs->attached.items, theirs->attached.count, limit->driver);
        }
    vec_each (disk, &needs->attached)
        added += disk->driver == limit->driver && !map_get(&ids, disk->id);
    if (lingering)
        collect(&ids, lingering->items, lingering->count, limit->driver);
    return added && ids.count + added > (uint32_t)limit->count;
}

/* A new node of a group that has no member to copy, and that states no drivers, is taken to get every driver.
 * Otherwise such a group could never grow from zero. */
static bool has_driver(const struct node_info *node_info, const char *driver)
{
    const struct node_origin *origin = node_info->node->origin;

    if (node_info->csi)
        return string_list_has(&node_info->csi->drivers, driver);
    return node_info->imagined && !(origin && origin->members.count);
}

struct fit_result volumes_check_sharing(struct snapshot *snapshot, struct pod_class *pod_class,
                                        const struct node_info *node_info)
{
    bool restricts = !scheduler_config.disabled[PLUGIN_VOLUME_RESTRICTIONS];

    if (restricts && node_info->state.volumes && disk_conflicts(pod_class->key.shape, node_info->state.volumes))
        return MISFIT("node(s) had no available disk");
    if (restricts && exclusive_claim_in_use(snapshot, pod_class))
        return MISFIT("another pod uses its ReadWriteOncePod claim");
    if (scheduler_config.disabled[PLUGIN_NODE_VOLUME_LIMITS])
        return FIT;
    vec_each (driver, &pod_class->state.volumes->required_drivers)
        if (!has_driver(node_info, *driver))
            return MISFIT("node(s) didn't have the volume's CSI driver installed");
    if (node_info->csi && pod_class->state.volumes->attached.count)
        vec_each (limit, &node_info->csi->limits)
            if (exceeds_limit(snapshot, pod_class->state.volumes, node_info, limit))
                return MISFIT("node(s) exceed max volume count");
    return FIT;
}
