#include "core/act/nodes/fleet_labels.h"

#include "core/act/nodes/node_edits.h"
#include "core/act/nodes/object_write.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/cluster/offerings.h"

/* One write to a node. */
struct labelling {
    struct object_write write;
    const cJSON *wanted; /* the offering's Node */
};

static bool is_replaced(const cJSON *taint, const cJSON *wanted)
{
    json_each (other, json_at(wanted, "spec.taints"))
        if (text_equal(json_text(taint, "key"), json_text(other, "key")) &&
            text_equal(json_text(taint, "effect"), json_text(other, "effect")))
            return true;
    return text_equal(json_text(taint, "key"), TAINT_FLEET_STARTUP);
}

static bool label_node(void *context, struct arena *arena, cJSON *node)
{
    const cJSON *wanted = ((struct labelling *)context)->wanted;
    cJSON *labels = json_ensure_object(arena, node, "metadata.labels"), *taints = json_array(arena);

    json_each (label, json_at(wanted, "metadata.labels"))
        /* The kubelet knows best what it runs on. */
        if (!text_is_any(label->string, LABEL_ARCH, "kubernetes.io/os") || !json_member(labels, label->string))
            json_set(arena, labels, label->string, json_copy(arena, label));
    json_each (taint, json_at(node, "spec.taints"))
        if (!is_replaced(taint, wanted))
            json_append(taints, json_copy(arena, taint));
    json_each (taint, json_at(wanted, "spec.taints"))
        json_append(taints, json_copy(arena, taint));
    json_put(arena, node, "spec.taints", taints);
    return true;
}

static void on_labelled(void *context, const struct kube_reply *reply)
{
    struct object_write *write = context;
    struct actor *actor = write->actor;

    write->update = NULL;
    if (!reply->ok && reply->status != 404)
        log_warning("node %s cannot be given its Fleet's labels and taints: %s", write->key, reply->message);
    object_write_end(write);
    actor_changed_history(actor, false);
}

static void start_labelling(struct actor *actor, const char *node, const struct offering *offering)
{
    struct labelling *labelling = object_write_begin(actor, &actor->labellings, node, sizeof *labelling);

    labelling->wanted = offering_node_manifest(&labelling->write.arena, offering);
    labelling->write.update = node_edit(actor->env.kube, node, label_node, KUBE_LANE_NORMAL, on_labelled, labelling);
}

void fleet_labels_follow(struct actor *actor, const struct plan *plan)
{
    const struct cluster *cluster = actor->env.cluster;

    vec_each (planned, &plan->nodes) {
        const struct offering *offering = planned->group ? offering_find(cluster, planned->group) : NULL;
        const struct node *node = offering ? cluster_get(cluster, KIND_NODE, planned->name) : NULL;

        /* Without the Fleet its taints are unknown, so the node stays closed to pods until it is removed as unready. */
        if (!node || !offering->fleet || !offering->unused_group.template || map_get(&actor->labellings, planned->name))
            continue;
        if (node_find_taint(node, TAINT_FLEET_STARTUP) || !labels_get(node->labels, LABEL_FLEET))
            start_labelling(actor, planned->name, offering);
    }
}
