#include "core/fit/volume_needs.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/fit/filters.h"

static void note_attached(struct arena *arena, struct volume_needs *needs, struct disk disk)
{
    vec_each (known, &needs->attached)
        if (known->id == disk.id)
            return;
    if (disk.driver)
        vec_add(arena, &needs->attached, disk);
}

static bool is_reserved_for(const struct persistent_volume *volume, const struct claim *claim)
{
    return text_equal(volume->claim_key, claim->object.key) &&
           (!*volume->claim_uid || text_equal(volume->claim_uid, claim->object.uid));
}

static int compare_volume_sizes(const void *left, const void *right)
{
    int order = COMPARE((*(const struct persistent_volume *const *)left)->bytes,
                        (*(const struct persistent_volume *const *)right)->bytes);
    return order ? order : compare_object_keys(left, right);
}

static int compare_claim_sizes(const void *left, const void *right)
{
    const struct claim *first = ((const struct delayed_claim *)left)->claim;
    const struct claim *second = ((const struct delayed_claim *)right)->claim;
    return first->bytes != second->bytes ? COMPARE(first->bytes, second->bytes)
                                         : strcmp(first->object.key, second->object.key);
}

static void find_candidates(struct layout *layout, struct delayed_claim *delayed)
{
    const struct claim *claim = delayed->claim;

    map_each (entry, &layout->cluster->objects[KIND_PERSISTENT_VOLUME]) {
        const struct persistent_volume *volume = entry->value;

        if (volume->storage_class != claim->storage_class || volume->bytes < claim->bytes ||
            volume->block != claim->block || volume->attributes_class != claim->attributes_class || volume->deleting ||
            volume->object.problem)
            continue;
        if (is_reserved_for(volume, claim)) {
            delayed->candidates.count = 0;
            vec_add(layout->arena, &delayed->candidates, volume);
            return;
        }
        if (!volume->claim_key && volume->available && selector_matches(&claim->volumes, volume->labels) &&
            (volume->access_modes & claim->access_modes) == claim->access_modes)
            vec_add(layout->arena, &delayed->candidates, volume);
    }
    vec_sort(&delayed->candidates, compare_volume_sizes);
}

/* Returns what is wrong with the claim, or NULL. */
static const char *note_claim(struct layout *layout, struct volume_needs *needs, const struct claim *claim,
                              bool ephemeral)
{
    struct arena *arena = layout->arena;
    const struct persistent_volume *volume = cluster_get(layout->cluster, KIND_PERSISTENT_VOLUME, claim->volume);
    const struct storage_class *class = cluster_get(layout->cluster, KIND_STORAGE_CLASS, claim->storage_class);

    if (volume)
        note_attached(arena, needs, volume->disk);
    else if (class)
        note_attached(arena, needs, (struct disk){.id = intern_in(arena, claim->object.key), .driver = class->driver});
    if (!ephemeral && (claim->access_modes & ACCESS_ONCE_POD))
        vec_add(arena, &needs->exclusive_claims, claim->object.name);

    if (claim->object.problem || (volume && volume->object.problem) || (class && class->object.problem))
        return "or its volume or class could not be read";
    if (claim->deleting)
        return "is being deleted";
    if (claim->lost || (claim->bound && !volume))
        return "is bound to a volume that does not exist";
    if (claim->bound) {
        vec_add(arena, &needs->bound, volume);
        if (!ephemeral)
            vec_add(arena, &needs->zoned, volume);
    } else if (class && class->waits_for_consumer && !claim->volume) {
        vec_add(arena, &needs->delayed, (struct delayed_claim){.claim = claim, .class = class});
        find_candidates(layout, vec_last(&needs->delayed));
    } else if (!claim->never_applied) {
        return "is not bound yet, and its class does not wait for a pod";
    }
    return NULL;
}

static void note_volume(struct layout *layout, const struct crowd *crowd, const struct volume *volume)
{
    const struct pod *pod = crowd->key.own;
    bool ephemeral = volume->source == VOLUME_EPHEMERAL;
    const char *name = ephemeral ? arena_printf(layout->arena, "%s-%s", pod->object.name, volume->name) : volume->id;
    const struct claim *claim = cluster_find(layout->cluster, KIND_CLAIM, crowd->key.shape->namespace, name);
    const char *fault;

    if (!claim)
        fault = ephemeral && pod->never_applied ? NULL : "does not exist";
    else if (ephemeral && !text_equal(claim->controller_uid, pod->object.uid))
        fault = "was not created for this pod";
    else
        fault = note_claim(layout, crowd->volumes, claim, ephemeral);
    if (fault && !crowd->volumes->problem)
        crowd->volumes->problem = arena_printf(layout->arena, "persistentvolumeclaim \"%s\" %s", name, fault);
}

struct volume_needs *volume_needs_of(struct layout *layout, struct crowd *crowd)
{
    if (crowd->volumes)
        return crowd->volumes;
    crowd->volumes = arena_new(layout->arena, struct volume_needs);
    vec_each (volume, &crowd->key.shape->volumes) {
        if (volume->source == VOLUME_DISK)
            note_attached(layout->arena, crowd->volumes, (struct disk){.id = volume->id, .driver = volume->driver});
        else if (volume->source != VOLUME_LOCAL)
            note_volume(layout, crowd, volume);
    }
    vec_sort(&crowd->volumes->delayed, compare_claim_sizes);
    return crowd->volumes;
}

struct misfit filter_volumes(struct layout *layout, struct crowd *crowd, const struct slot *slot)
{
    if (!crowd->key.shape->volumes.count)
        return MISFIT(FITS);

    const struct volume_needs *needs = volume_needs_of(layout, crowd);
    if (needs->problem)
        return (struct misfit){MISFIT_POD, needs->problem};
    enum misfit_kind kind = volumes_check_sharing(layout, crowd, slot);
    return MISFIT(kind != FITS ? kind : volumes_check_binding(layout, needs, slot));
}
