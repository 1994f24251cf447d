/* Volumes that other pods stand in the way of: exclusive disks and claims, and a node's attach limits. */
#include "core/fit/volume_needs.h"

static bool disk_conflicts(const struct shape *shape, const struct slot *slot)
{
    vec_each (wanted, &shape->volumes) {
        if (wanted->source != VOLUME_DISK)
            continue;
        for (const struct resident *resident = slot->residents; resident; resident = resident->next)
            vec_each (held, &resident->crowd->key.shape->volumes)
                if (held->source == VOLUME_DISK && held->id == wanted->id && !(held->shareable && wanted->shareable))
                    return true;
    }
    return false;
}

static bool mounts_any(const struct shape *shape, const string_list *claims)
{
    vec_each (volume, &shape->volumes)
        if (volume->source == VOLUME_CLAIM && string_list_has(claims, volume->id))
            return true;
    return false;
}

static bool exclusive_claim_in_use(struct layout *layout, const struct crowd *crowd)
{
    struct volume_needs *needs = crowd->volumes;

    while (needs->exclusive_claims.count && needs->crowds_seen < layout->crowds.count) {
        const struct crowd *other = layout->crowds.items[needs->crowds_seen++];
        if (other->key.shape->namespace == crowd->key.shape->namespace &&
            mounts_any(other->key.shape, &needs->exclusive_claims))
            vec_add(layout->arena, &needs->rivals, other);
    }
    vec_each (rival, &needs->rivals)
        if ((*rival)->placed)
            return true;
    return false;
}

typedef VEC(struct disk) disk_list;

/* The disks that VolumeAttachments tie to a node, or NULL. */
static const disk_list *attachments_of(struct layout *layout, const char *node)
{
    if (layout->attachments_indexed)
        return map_get(&layout->attachments_by_node, node);
    layout->attachments_indexed = true;
    map_each (entry, &layout->cluster->objects[KIND_VOLUME_ATTACHMENT]) {
        const struct volume_attachment *attachment = entry->value;
        const struct persistent_volume *volume =
            cluster_get(layout->cluster, KIND_PERSISTENT_VOLUME, attachment->volume);
        disk_list *disks = map_get(&layout->attachments_by_node, attachment->node);

        if (!volume)
            continue;
        if (!disks) {
            disks = arena_new(layout->arena, disk_list);
            map_put(&layout->attachments_by_node, attachment->node, disks);
        }
        vec_add(layout->arena, disks, volume->disk);
    }
    return map_get(&layout->attachments_by_node, node);
}

/* Adds those of the disks that `driver` attaches to a set of ids. */
static void collect(struct map *ids, const struct disk *disks, int count, const char *driver)
{
    for (int i = 0; i < count; i++)
        if (disks[i].driver == driver)
            map_put(ids, disks[i].id, ids);
}

static bool passes_limit(struct layout *layout, const struct volume_needs *needs, const struct slot *slot,
                         const struct attach_limit *limit)
{
    const disk_list *lingering = slot->imagined ? NULL : attachments_of(layout, slot->node->object.name);
    struct map ids = {0};
    uint32_t added = 0;

    for (const struct resident *resident = slot->residents; resident; resident = resident->next)
        if (resident->crowd->key.shape->volumes.count) {
            const struct volume_needs *theirs = volume_needs_of(layout, resident->crowd);
            collect(&ids, theirs->attached.items, theirs->attached.count, limit->driver);
        }
    vec_each (disk, &needs->attached)
        added += disk->driver == limit->driver && !map_get(&ids, disk->id);
    if (lingering)
        collect(&ids, lingering->items, lingering->count, limit->driver);
    bool passes = added && ids.count + added > (uint32_t)limit->count;
    map_free(&ids);
    return passes;
}

enum misfit_kind volumes_check_sharing(struct layout *layout, struct crowd *crowd, const struct slot *slot)
{
    if (disk_conflicts(crowd->key.shape, slot))
        return MISFIT_DISK_CONFLICT;
    if (exclusive_claim_in_use(layout, crowd))
        return MISFIT_CLAIM_IN_USE;
    if (slot->csi && crowd->volumes->attached.count)
        vec_each (limit, &slot->csi->limits)
            if (passes_limit(layout, crowd->volumes, slot, limit))
                return MISFIT_ATTACH_LIMIT;
    return FITS;
}
