#include "core/act/nodes/node_edits.h"

#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/cluster/scale_down_record.h"

static cJSON *find_taint(const cJSON *node, const char *key)
{
    return json_find(json_at(node, "spec.taints"), "key", key);
}

static bool add_taint(struct arena *arena, cJSON *node, const char *key, const char *effect)
{
    if (find_taint(node, key))
        return false;
    cJSON *taint = json_add_object(arena, node, "spec.taints");
    json_put_text(arena, taint, "key", key);
    json_put_text(arena, taint, "value", arena_printf(arena, "%lld", (long long)clock_wall()));
    json_put_text(arena, taint, "effect", effect);
    return true;
}

static bool remove_taint(cJSON *node, const char *key)
{
    cJSON *taint = find_taint(node, key);

    json_detach(json_at(node, "spec.taints"), taint);
    return taint != NULL;
}

bool node_taint_for_deletion(void *, struct arena *arena, cJSON *node)
{
    return add_taint(arena, node, TAINT_TO_BE_DELETED, "NoSchedule");
}

bool node_taint_and_cordon(void *context, struct arena *arena, cJSON *node)
{
    bool cordons = !json_true(node, "spec.unschedulable");

    if (cordons) {
        json_put_bool(arena, node, "spec.unschedulable", true);
        json_put_entry(arena, node, "metadata.annotations", ANNOTATION_CORDONED_BY_US, "true");
    }
    return node_taint_for_deletion(context, arena, node) || cordons;
}

bool node_release(void *context, struct arena *arena, cJSON *node)
{
    cJSON *annotations = json_at(node, "metadata.annotations"),
          *ours = json_member(annotations, ANNOTATION_CORDONED_BY_US);
    bool had_soft_taint = node_remove_soft_taint(context, arena, node);

    /* Its unneeded time is over. The next plan records any backoff afresh. */
    json_detach(annotations, json_member(annotations, ANNOTATION_SCALE_DOWN_RECORD));
    if (ours) {
        json_detach(annotations, ours);
        json_put_bool(arena, node, "spec.unschedulable", false);
    }
    return remove_taint(node, TAINT_TO_BE_DELETED) || had_soft_taint || ours;
}

bool node_add_soft_taint(void *, struct arena *arena, cJSON *node)
{
    return add_taint(arena, node, TAINT_DELETION_CANDIDATE, "PreferNoSchedule");
}

bool node_remove_soft_taint(void *, struct arena *, cJSON *node)
{
    return remove_taint(node, TAINT_DELETION_CANDIDATE);
}

struct update *node_edit(struct kube *kube, const char *node, update_change *change, enum kube_lane lane,
                         update_done *done, void *context)
{
    SCOPED(arena) scratch = {0};
    return update_start(kube, &(struct update_request){kube_path(&scratch, "/api/v1/nodes/%s", node), NULL, lane,
                                                       change, done, context});
}
