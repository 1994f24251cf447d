#include "core/act/nodes/marks.h"

#include <math.h>
#include <string.h>

#include "core/act/announce.h"
#include "core/act/nodes/gauges.h"
#include "core/act/nodes/node_edits.h"
#include "core/act/nodes/object_write.h"
#include "core/base/log.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/cluster/scale_down_record.h"
#include "core/kube/forbidden.h"

/* The longest time between two confirmations of the nodes' records. A crash loses at most this much unneeded time. */
static const double CONFIRMATION_SECONDS = 30;
enum { MOST_WRITES_AT_ONCE = 50 };

/* One write to a node. */
struct mark {
    struct object_write write;
    update_change *change;           /* NULL if only the record is written */
    struct scale_down_record record; /* written with every change but a release */
    bool changed;                    /* false if the node needed no change, as when the watch lagged */
};

static bool apply_change(void *context, struct arena *arena, cJSON *node)
{
    struct mark *mark = context;

    mark->changed = mark->change && mark->change(NULL, arena, node);
    if (mark->change != node_release)
        mark->changed |= scale_down_record_write(arena, node, &mark->record);
    return mark->changed;
}

static void on_marked(void *context, const struct kube_reply *reply)
{
    struct mark *mark = context;
    struct actor *actor = mark->write.actor;
    bool failed = !reply->ok && reply->status != 404;

    mark->write.update = NULL;
    if (reply->status == 403)
        warn_forbidden("", "nodes", "get, update", "no node can be tainted, so none can be removed");
    else if (failed)
        log_warning("cannot update node %s: %s", mark->write.key, reply->message);
    if (mark->change == node_release && (failed || (reply->ok && mark->changed))) {
        const char *message = failed ? reply->message
                                     : "removed the taint " TAINT_TO_BE_DELETED
                                       ", which an earlier removal had left behind";
        log_detail(failed ? 1 : 0, "node %s: %s", mark->write.key, message);
        announce_on_node(actor->env.recorder, mark->write.key, json_text(reply->body, "metadata.uid"),
                         failed ? WARNING : NORMAL, "ClusterAutoscalerCleanup", message);
    }
    object_write_end(&mark->write);
    actor_changed_history(actor, false);
}

/* What the node's record should say after this plan. A swap keeps its time in its own annotation. */
static struct scale_down_record describe_node(const struct actor *actor, const struct plan *plan,
                                              const struct plan_node *plan_node)
{
    const struct history *history = actor->env.history;
    const struct removal_backoff *backoff = map_get(&history->avoid_until, plan_node->name);

    return (struct scale_down_record){.term = history->term,
                                      .unneeded_since =
                                          plan_node->unneeded && !plan_node->swap ? plan_node->unneeded_since : 0,
                                      .checked = plan->now,
                                      .scaled_up = history->activity.scaled_up,
                                      .failures = backoff ? backoff->failures : 0,
                                      .retry_at = backoff && backoff->failures ? backoff->until : 0};
}

static void start_mark(struct actor *actor, const char *node, update_change *change, struct scale_down_record record)
{
    struct mark *mark = object_write_begin(actor, &actor->marks, node, sizeof *mark);

    mark->record = record;
    mark->change = change;
    mark->write.update = node_edit(actor->env.kube, node, apply_change,
                                   change == node_release ? KUBE_LANE_NORMAL : KUBE_LANE_BACKGROUND, on_marked, mark);
}

/* The node, if it is in a group and has no removal or write under way; else NULL. */
static const struct node *find_idle(const struct actor *actor, const struct plan_node *plan_node)
{
    if (!plan_node->group || map_get(&actor->marks, plan_node->name) ||
        map_get(&actor->env.history->removals, plan_node->name))
        return NULL;
    return cluster_get(actor->env.cluster, KIND_NODE, plan_node->name);
}

void marks_write_soft_taint(void *actor, const struct plan *plan, const struct plan_node *node, bool tainted)
{
    start_mark(actor, node->name, tainted ? node_add_soft_taint : node_remove_soft_taint,
               describe_node(actor, plan, node));
}

/* Rewrites the outdated records of the unneeded nodes, or of the needed ones. Returns false if one of those nodes
 * carries a wrong record, which a confirmation must not vouch for. */
static bool correct_records(struct actor *actor, const struct plan *plan, bool unneeded)
{
    bool all_right = true;

    vec_each (plan_node, &plan->nodes) {
        const struct node *node = plan_node->unneeded == unneeded ? find_idle(actor, plan_node) : NULL;
        struct scale_down_record present;

        if (!node)
            continue;
        struct scale_down_record wanted = describe_node(actor, plan, plan_node);
        bool has_record = scale_down_record_read(node, &present);
        if (scale_down_records_agree(&present, &wanted))
            continue;
        all_right &= !has_record;
        if (actor->marks.count < MOST_WRITES_AT_ONCE)
            start_mark(actor, plan_node->name, NULL, wanted);
    }
    return all_right;
}

/* One write says that all the records still hold, so the cost does not grow with the number of unneeded nodes. It goes
 * to the node that will be removed last. A new leader confirms more often, in case it does not live long. */
static void confirm_records(struct actor *actor, const struct plan *plan)
{
    const struct plan_node *last = NULL;

    vec_each (plan_node, &plan->nodes)
        if (plan_node->unneeded && !plan_node->swap && (!last || plan_node->unneeded_since >= last->unneeded_since) &&
            find_idle(actor, plan_node))
            last = plan_node;
    if (!last)
        return;
    struct scale_down_record present, wanted = describe_node(actor, plan, last);
    double period = fmax(1, fmin(CONFIRMATION_SECONDS, (plan->now - wanted.term) / 8));

    /* Only a decision can tell that the nodes are still unneeded, so the next scan must make one. */
    actor_changed_history(actor, false);
    wanted.vouches_for_all = true;
    if (scale_down_record_read(find_idle(actor, last), &present) &&
        (fabs(plan->now - present.checked) >= period || wanted.scaled_up > present.scaled_up + 1))
        start_mark(actor, last->name, NULL, wanted);
}

static void keep_records(struct actor *actor, const struct plan *plan)
{
    bool all_right = !actor->marks.count; /* a write in flight may be correcting a record */

    if (actor->env.find_hold(actor->env.context))
        return;
    /* Needed nodes come first: a record that wrongly says "unneeded" is the one that can do harm. */
    all_right &= correct_records(actor, plan, false);
    all_right &= correct_records(actor, plan, true);
    if (all_right)
        confirm_records(actor, plan);
}

void marks_follow(struct actor *actor, const struct plan *plan)
{
    double started = clock_steady();

    vec_each (plan_node, &plan->nodes) {
        const struct node *node = find_idle(actor, plan_node);
        /* Our cordon outlasts the taint if a person took only that off. */
        if (node && (plan_node->fate == FATE_RELEASE || (labels_get(node->annotations, ANNOTATION_CORDONED_BY_US) &&
                                                         !node_find_taint(node, TAINT_TO_BE_DELETED))))
            start_mark(actor, plan_node->name, node_release, (struct scale_down_record){0});
    }
    if (!soft_taints_follow(&actor->soft_tainter, plan))
        actor_changed_history(actor, false);
    keep_records(actor, plan);
    observe_duration("scaleDown:softTaintUnneeded", clock_steady() - started);
}
