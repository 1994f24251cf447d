#include "core/act/nodes/marks.h"

#include <string.h>

#include "core/act/announce.h"
#include "core/act/nodes/gauges.h"
#include "core/act/nodes/node_edits.h"
#include "core/base/log.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/kube/forbidden.h"

struct mark {
    struct actor *actor;
    struct update *update;
    update_change *change;
    bool changed; /* a lagging watch can show a taint that is gone already */
    char node[];
};

static bool apply_change(void *context, struct arena *arena, cJSON *node)
{
    struct mark *mark = context;
    return mark->changed = mark->change(NULL, arena, node);
}

static void on_marked(void *context, const struct kube_reply *reply)
{
    struct mark *mark = context;
    struct actor *actor = mark->actor;
    bool failed = !reply->ok && reply->status != 404;

    if (reply->status == 403)
        warn_forbidden("", "nodes", "get, update", "no node can be tainted, so none can be removed");
    else if (failed)
        log_warning("cannot update the taints of node %s: %s", mark->node, reply->message);
    if (mark->change == node_release && (failed || (reply->ok && mark->changed))) {
        const char *message = failed ? reply->message
                                     : "removed the taint " TAINT_TO_BE_DELETED
                                       ", which an earlier removal had left behind";
        log_detail(failed ? 1 : 0, "node %s: %s", mark->node, message);
        announce_on_node(actor->env.recorder, mark->node, json_text(reply->body, "metadata.uid"),
                         failed ? WARNING : NORMAL, "ClusterAutoscalerCleanup", message);
    }
    free(map_remove(&actor->marks, mark->node));
    actor_changed_history(actor, false);
}

static void start_mark(struct actor *actor, const char *node, update_change *change)
{
    struct mark *mark = mem_zeroed(sizeof *mark + strlen(node) + 1);

    mark->actor = actor;
    mark->change = change;
    stpcpy(mark->node, node);
    mark->update = node_edit(actor->env.kube, node, apply_change,
                             change == node_release ? KUBE_LANE_NORMAL : KUBE_LANE_BACKGROUND, on_marked, mark);
    map_put(&actor->marks, mark->node, mark);
}

/* The node, if it is ours and nothing else of ours is writing to it. */
static const struct node *find_idle(const struct actor *actor, const struct plan_node *verdict)
{
    if (!verdict->group || map_get(&actor->marks, verdict->name) ||
        map_get(&actor->env.history->removals, verdict->name))
        return NULL;
    return cluster_get(actor->env.cluster, KIND_NODE, verdict->name);
}

static void set_soft_taints(struct actor *actor, const struct plan *plan, bool wanted)
{
    bool enabled = actor->env.settings->max_bulk_soft_taint_count > 0;

    vec_each (verdict, &plan->nodes) {
        const struct node *node = (verdict->unneeded && enabled) == wanted ? find_idle(actor, verdict) : NULL;

        if (!node || (node_find_taint(node, TAINT_DELETION_CANDIDATE) != NULL) == wanted)
            continue;
        if (actor->soft_taints_left <= 0) {
            actor_changed_history(actor, false);
            return;
        }
        actor->soft_taints_left--;
        start_mark(actor, verdict->name, wanted ? node_add_soft_taint : node_remove_soft_taint);
    }
}

void marks_follow(struct actor *actor, const struct plan *plan)
{
    double started = clock_steady();

    vec_each (verdict, &plan->nodes) {
        const struct node *node = find_idle(actor, verdict);
        /* Our cordon outlasts the taint if a person took only that off. */
        if (node && (verdict->fate == FATE_RELEASE || (labels_get(node->annotations, ANNOTATION_CORDONED_BY_US) &&
                                                       !node_find_taint(node, TAINT_TO_BE_DELETED))))
            start_mark(actor, verdict->name, node_release);
    }
    set_soft_taints(actor, plan, false);
    set_soft_taints(actor, plan, true);
    observe_duration("scaleDown:softTaintUnneeded", clock_steady() - started);
}

void marks_free(struct actor *actor)
{
    map_each (entry, &actor->marks)
        update_cancel(((struct mark *)entry->value)->update);
    map_free_values(&actor->marks);
}
