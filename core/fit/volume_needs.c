/* The volume filter: sorts a pod's claims into bound and waiting ones, then checks sharing and binding. */
#include "core/fit/volume_needs.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/scheduler_gates.h"
#include "core/config/scheduler_config.h"
#include "core/fit/volume_binding.h"
#include "core/fit/volume_sharing.h"
#include "core/fit/volume_supply.h"

struct volumes_snapshot *volumes_state(struct snapshot *snapshot)
{
    if (!snapshot->state.volumes) {
        snapshot->state.volumes = arena_new(snapshot->arena, struct volumes_snapshot);
        snapshot_own_map(snapshot, &snapshot->state.volumes->attachments_by_node, 0);
        snapshot_own_map(snapshot, &snapshot->state.volumes->supply_by_class, 0);
        snapshot_own_map(snapshot, &snapshot->state.volumes->binding_by_claim, 0);
    }
    return snapshot->state.volumes;
}

static void note_attached(struct arena *arena, struct volumes_class *needs, struct disk disk)
{
    if (disk.driver)
        vec_add(arena, &needs->attached, disk);
}

static int compare_disk_ids(const void *left, const void *right)
{
    return COMPARE((uintptr_t)((const struct disk *)left)->id, (uintptr_t)((const struct disk *)right)->id);
}

static void drop_repeated_disks(struct volumes_class *needs)
{
    int kept = 0;

    vec_sort(&needs->attached, compare_disk_ids);
    vec_each (disk, &needs->attached)
        if (!kept || disk->id != needs->attached.items[kept - 1].id)
            needs->attached.items[kept++] = *disk;
    needs->attached.count = kept;
}

static int compare_claim_sizes(const void *left, const void *right)
{
    const struct claim *first = ((const struct delayed_claim *)left)->claim;
    const struct claim *second = ((const struct delayed_claim *)right)->claim;
    return first->bytes != second->bytes ? COMPARE(first->bytes, second->bytes)
                                         : strcmp(first->object.key, second->object.key);
}

/* Of several default classes, the API server takes the newest. */
static const struct storage_class *find_default_class(const struct cluster *cluster)
{
    const struct storage_class *newest = NULL;

    map_each_value (const struct storage_class, class, &cluster->objects[KIND_STORAGE_CLASS])
        if (class->is_default && (!newest || class->created > newest->created ||
                                  (class->created == newest->created && compare_object_keys(&class, &newest) < 0)))
            newest = class;
    return newest;
}

static const struct storage_class *class_of(const struct cluster *cluster, const struct claim *claim)
{
    return claim->never_applied && claim->class_unstated
               ? find_default_class(cluster)
               : cluster_get(cluster, KIND_STORAGE_CLASS, claim->storage_class);
}

/* Adds the claim to `needs`. Returns what is wrong with it, as words that follow its name, or NULL. */
static const char *note_claim(struct snapshot *snapshot, struct volumes_class *needs, const struct claim *claim,
                              bool ephemeral)
{
    struct arena *arena = snapshot->arena;
    const struct persistent_volume *volume = cluster_get(snapshot->cluster, KIND_PERSISTENT_VOLUME, claim->volume);
    const struct storage_class *class = class_of(snapshot->cluster, claim);

    if (volume)
        note_attached(arena, needs, volume->disk);
    else if (class)
        note_attached(arena, needs, (struct disk){.id = intern_in(arena, claim->object.key), .driver = class->driver});
    if (!ephemeral && (claim->access_modes & ACCESS_ONCE_POD)) {
        if (!needs->exclusive_claims.count)
            snapshot_own_map(snapshot, &needs->exclusive_claims, 0);
        map_put(&needs->exclusive_claims, claim->object.name, needs);
    }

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
    } else if (class && !claim->volume &&
               (class->waits_for_consumer || (ephemeral && claim->never_applied && !class->provisions))) {
        vec_add(arena, &needs->delayed, (struct delayed_claim){.claim = claim, .class = class});
    } else if (!claim->never_applied) {
        return "is not bound yet, and its class does not wait for a pod";
    } else if (class) {
        vec_add(arena, &needs->immediate, class);
    }
    return NULL;
}

/* The claim that will be created for an ephemeral volume of a pod that does not exist yet. `present` is the claim of
 * the pod that it replaces, or NULL. If the new claim's class is unknown, `present` is the best guide, and is returned.
 */
static const struct claim *imagine_claim(struct snapshot *snapshot, const struct pod *pod, const struct volume *volume,
                                         const struct claim *present)
{
    const struct claim *model = volume->claim_template ? volume->claim_template : present;
    const struct storage_class *class = model ? class_of(snapshot->cluster, model) : NULL;

    if (!class && present && model->class_unstated)
        class = class_of(snapshot->cluster, present);
    if (!class)
        return present;
    struct claim claim = {
        /* No real claim has such a key. The address keeps apart pods that have no name. */
        .object = {.key = arena_printf(snapshot->arena, "%s/%s/%p", pod->object.key, volume->name, (const void *)pod),
                   .uid = ""},
        .storage_class = class->object.name,
        .attributes_class = model->attributes_class,
        .controller_uid = pod->object.uid,
        .volumes = model->volumes,
        .bytes = model->bytes,
        .access_modes = model->access_modes,
        .block = model->block,
        .never_applied = true,
    };
    return arena_copy(snapshot->arena, &claim, sizeof claim);
}

static void note_volume(struct snapshot *snapshot, const struct pod_class *pod_class, const struct volume *volume)
{
    const struct pod *pod = pod_class->key.own;
    bool ephemeral = volume->source == VOLUME_EPHEMERAL;
    const char *name = ephemeral ? arena_printf(snapshot->arena, "%s-%s", pod->object.name, volume->name) : volume->id;
    const struct claim *claim = cluster_find(snapshot->cluster, KIND_CLAIM, pod_class->key.shape->namespace, name);
    const char *fault;

    if (ephemeral && (pod_class->key.shape->is_replacement || (!claim && pod->never_applied)))
        claim = imagine_claim(snapshot, pod, volume, claim);
    if (!claim)
        fault = ephemeral && pod->never_applied ? NULL : "does not exist";
    else if (ephemeral && !text_equal(claim->controller_uid, pod->object.uid))
        fault = "was not created for this pod";
    else
        fault = note_claim(snapshot, pod_class->state.volumes, claim, ephemeral);
    if (fault && !pod_class->state.volumes->problem)
        pod_class->state.volumes->problem =
            arena_printf(snapshot->arena, "persistentvolumeclaim \"%s\" %s", name, fault);
}

static void prepare_delayed(struct snapshot *snapshot, struct volumes_class *needs)
{
    int kept = 0;

    vec_sort(&needs->delayed, compare_claim_sizes);
    vec_each (delayed, &needs->delayed) {
        if (kept && needs->delayed.items[kept - 1].claim == delayed->claim)
            continue; /* one claim, mounted again */
        delayed->reserved = supply_reserved_for(snapshot, delayed->class, delayed->claim);
        delayed->binding = volumes_binding_of(snapshot, delayed->claim);
        delayed->tracked = supply_is_tracked(snapshot->cluster, delayed->class);
        needs->delayed.items[kept++] = *delayed;
    }
    needs->delayed.count = kept;
}

static void find_required_drivers(struct snapshot *snapshot, struct volumes_class *needs)
{
    if (snapshot->cluster->unavailable[KIND_CSI_NODE] || scheduler_gate_is_off[GATE_VOLUME_LIMIT_SCALING])
        return;
    vec_each (disk, &needs->attached) {
        const struct csi_driver *driver = cluster_get(snapshot->cluster, KIND_CSI_DRIVER, disk->driver);
        if (driver && driver->required_on_node && !string_list_has(&needs->required_drivers, disk->driver))
            vec_add(snapshot->arena, &needs->required_drivers, disk->driver);
    }
}

/* Forgets the needs that only a disabled plugin would check. */
static void drop_unchecked(struct volumes_class *needs)
{
    if (scheduler_config.disabled[PLUGIN_VOLUME_BINDING])
        needs->bound.count = needs->delayed.count = needs->immediate.count = 0;
    if (scheduler_config.disabled[PLUGIN_VOLUME_ZONE])
        needs->zoned.count = 0;
    if (scheduler_config.ignores_claims)
        needs->problem = NULL;
}

struct volumes_class *volume_needs_of(struct snapshot *snapshot, struct pod_class *pod_class)
{
    if (pod_class->state.volumes)
        return pod_class->state.volumes;
    pod_class->state.volumes = arena_new(snapshot->arena, struct volumes_class);
    vec_each (volume, &pod_class->key.shape->volumes) {
        if (volume->source == VOLUME_DISK)
            note_attached(snapshot->arena, pod_class->state.volumes,
                          (struct disk){.id = volume->id, .driver = volume->driver});
        else if (volume->source != VOLUME_LOCAL)
            note_volume(snapshot, pod_class, volume);
    }
    drop_unchecked(pod_class->state.volumes);
    drop_repeated_disks(pod_class->state.volumes);
    find_required_drivers(snapshot, pod_class->state.volumes);
    prepare_delayed(snapshot, pod_class->state.volumes);
    return pod_class->state.volumes;
}

static struct fit_result check(struct snapshot *snapshot, struct pod_class *pod_class, struct node_info *node_info)
{
    const struct volumes_class *needs = volume_needs_of(snapshot, pod_class);

    if (needs->problem)
        return MISFIT(needs->problem);
    struct fit_result result = volumes_check_sharing(snapshot, pod_class, node_info);
    return result.kind != FITS ? result : volumes_check_binding(snapshot, needs, node_info);
}

static void move_pod(struct snapshot *snapshot, struct pod_move move)
{
    volumes_count_disks(snapshot, move);
    volumes_move_claims(snapshot, move);
}

static bool applies(const struct shape *shape)
{
    return shape->volumes.count > 0;
}

static const char *cannot_judge(struct arena *arena, const struct cluster *cluster, const struct shape *shape)
{
    static const enum kind needed[] = {KIND_CLAIM, KIND_PERSISTENT_VOLUME, KIND_STORAGE_CLASS};

    vec_each (volume, &shape->volumes) {
        bool claimed = volume->source == VOLUME_CLAIM || volume->source == VOLUME_EPHEMERAL;
        for (size_t i = 0; claimed && i < COUNT_OF(needed); i++)
            if (cluster->unavailable[needed[i]])
                return filter_needs_kind(arena, cluster, needed[i]);
    }
    return NULL;
}

/* The claim of an ephemeral volume is named after its pod. */
static bool tells_pods_apart(const struct shape *shape)
{
    return shape->has_ephemeral_volume;
}

/* Whether a volume can be bound may depend on any label of the node, so only hostPath and emptyDir allow sharing. */
static unsigned more_shortcuts(const struct shape *shape)
{
    vec_each (volume, &shape->volumes)
        if (volume->source != VOLUME_LOCAL)
            return 0;
    return SHORTCUT_SHARE_ESTIMATE;
}

const struct filter volumes_filter = {
    .applies = applies,
    .check = check,
    .cannot_judge = cannot_judge,
    .tells_pods_apart = tells_pods_apart,
    .more_shortcuts = more_shortcuts,
    .move_pod = move_pod,
};
