#include "core/act/nodes/swap_edits.h"

#include "core/act/action_log.h"
#include "core/act/announce.h"
#include "core/act/nodes/eviction.h"
#include "core/act/nodes/node_edits.h"
#include "core/act/nodes/object_write.h"
#include "core/act/nodes/swap_metrics.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/surge.h"
#include "core/kube/forbidden.h"

/* One write of a mark. */
struct edit {
    struct object_write write; /* its `call` is a dry run */
    struct plan_mark mark;
    const char *group;
    bool changed;

    /* Before the first mark of a swap of several nodes is written, their pods are evicted in a dry run. */
    bool on_trial;
    string_list untried; /* the keys of the pods that are left */
    const char *refusal;
};

/* Changes the annotation only if the node and the annotation are still those that the plan saw. */
static bool change_mark(void *context, struct arena *arena, cJSON *node)
{
    struct edit *edit = context;
    cJSON *annotations = json_ensure_object(arena, node, "metadata.annotations");
    cJSON *present = json_member(annotations, ANNOTATION_REPLACEMENT);

    edit->changed = text_equal(cJSON_GetStringValue(present), edit->mark.before) &&
                    text_equal(json_text(node, "metadata.uid"), edit->mark.uid);
    json_detach(annotations, present);
    json_set(arena, annotations, ANNOTATION_REPLACEMENT, json_from_text(arena, edit->mark.after));
    return edit->changed;
}

/* `step` is for the metric, and `words` for the action log. */
static void report(struct edit *edit, enum severity severity, const char *reason, const char *step, const char *words,
                   const char *message)
{
    const struct actor_env *env = &edit->write.actor->env;

    announce_about_node(env->recorder, env->settings, edit->mark.node, edit->mark.uid, severity, reason, message);
    action_record(&(struct action){ACTION_REPLACE, .group = edit->group, .node = edit->mark.node,
                                   .detail = arena_printf(&edit->write.arena, "%s %s", words, edit->mark.why)});
    count_swap_step(step);
}

/* After a failure the node is as it was, and a later plan says the same again. */
static void on_edited(void *context, const struct kube_reply *reply)
{
    struct edit *edit = context;
    struct actor *actor = edit->write.actor;
    const struct plan_mark *mark = &edit->mark;

    edit->write.update = NULL;
    if (reply->status == 403) {
        warn_forbidden("", "nodes", "get, update", "no node can be replaced");
    } else if (!reply->ok && reply->status != 404) {
        log_warning("cannot update the annotation " ANNOTATION_REPLACEMENT " of node %s: %s", mark->node,
                    reply->message);
    } else if (reply->ok && edit->changed && mark->kind == MARK_BEGIN) {
        report(edit, NORMAL, "Replacing", "started", "began replacing",
               arena_printf(&edit->write.arena, "Node %s is to go: replacing %s", mark->node, mark->why));
    } else if (reply->ok && edit->changed && mark->kind == MARK_UNDO) {
        report(edit, WARNING, "ReplacementUndone", "undone", "not replaced after all:",
               arena_printf(&edit->write.arena, "Node %s is not replaced after all: %s", mark->node, mark->why));
    } else if (reply->ok && edit->changed && mark->kind == MARK_STOP) {
        report(edit, WARNING, "RotationStopped", "undone", "rotation stopped:",
               arena_printf(&edit->write.arena, "The rotation of group %s has stopped, and node %s stays: %s",
                            edit->group, mark->node, mark->why));
    }
    object_write_end(&edit->write);
    actor_changed_history(actor, false);
}

static void send_edit(struct edit *edit)
{
    edit->on_trial = false;
    edit->write.update =
        node_edit(edit->write.actor->env.kube, edit->mark.node, change_mark, KUBE_LANE_NORMAL, on_edited, edit);
}

/* Turns the edit into one that makes the node wait as after a failed swap. */
static void refuse_edit(struct edit *edit)
{
    struct swap_mark mark;
    int failures = swap_mark_read(&edit->write.arena, edit->mark.after, &mark) ? mark.failures : 0;

    edit->mark.kind = MARK_UNDO;
    edit->mark.why = edit->refusal;
    edit->mark.after = swap_mark_write(
        &edit->write.arena, &(struct swap_mark){.since = clock_wall(), .undone = true, .failures = failures + 1});
}

/* Once all the dry runs of a swap are answered, marks all its nodes or none. `swap` is the `why` of its marks. */
static void end_trial(struct actor *actor, const char *swap)
{
    VEC(struct edit *) edits = {0};
    bool refused = actor->env.find_hold(actor->env.context), answered = true;

    map_each_value (struct edit, edit, &actor->swap_edits) {
        if (!edit->on_trial || !text_equal(edit->mark.why, swap))
            continue;
        vec_push(&edits, edit);
        answered &= !edit->write.call;
        refused |= edit->refusal != NULL;
    }
    for (int i = 0; answered && i < edits.count; i++) {
        struct edit *edit = edits.items[i];

        if (edit->refusal)
            refuse_edit(edit);
        if (edit->refusal || !refused)
            send_edit(edit);
        else
            object_write_end(&edit->write);
    }
    vec_free(&edits);
}

static void on_dry_run(void *context, const struct kube_reply *reply);

static void try_next_pod(struct edit *edit)
{
    const struct actor_env *env = &edit->write.actor->env;

    while (edit->untried.count && !edit->write.call && !edit->refusal) {
        const struct pod *pod = cluster_get(env->cluster, KIND_POD, edit->untried.items[--edit->untried.count]);

        if (!pod)
            continue;
        struct kube_request request = eviction_describe(&edit->write.arena, pod, pod->shape->grace_seconds);
        request.path = arena_printf(&edit->write.arena, "%s?dryRun=All", request.path);
        edit->write.call = kube_send(env->kube, &request, on_dry_run, edit);
    }
}

static void on_dry_run(void *context, const struct kube_reply *reply)
{
    struct edit *edit = context;

    edit->write.call = NULL;
    /* These two statuses say that the pod has gone meanwhile. */
    if (!reply->ok && reply->status != 404 && reply->status != 409)
        edit->refusal = arena_printf(&edit->write.arena, "a dry run of evicting pod %s failed: %s",
                                     edit->untried.items[edit->untried.count], eviction_refusal(reply));
    try_next_pod(edit);
    end_trial(edit->write.actor, edit->mark.why);
}

/* Lists one of each set of like pods. A pod that surges is left out, since its budget may count on its replacement. */
static void list_untried(struct edit *edit, const struct plan_node *node)
{
    const struct cluster *cluster = edit->write.actor->env.cluster;

    vec_each (eviction, &node->evictions) {
        const struct pod *pod = cluster_get(cluster, KIND_POD, eviction->pod.key);
        bool is_new = pod && !pod_surges(cluster, pod);

        for (int i = 0; is_new && i < edit->untried.count; i++) {
            const struct pod *other = cluster_get(cluster, KIND_POD, edit->untried.items[i]);

            is_new = other->shape != pod->shape || other->labels != pod->labels;
        }
        if (is_new)
            vec_add(&edit->write.arena, &edit->untried, arena_strdup(&edit->write.arena, pod->object.key));
    }
}

/* Only a swap that buys nodes for several old ones can be left half done by a pod that cannot be evicted. */
static bool needs_trial(const struct plan_node *node, const struct plan_mark *mark)
{
    return mark->kind == MARK_BEGIN && node && node->swap && node->swap->remove.count > 1 && node->swap->add.count;
}

static void start_edit(struct actor *actor, const struct plan_node *node, const struct plan_mark *mark)
{
    struct edit *edit = object_write_begin(actor, &actor->swap_edits, mark->node, sizeof *edit);
    struct arena *arena = &edit->write.arena;

    edit->group = node ? arena_strdup(arena, node->group) : NULL;
    edit->mark = (struct plan_mark){mark->kind,
                                    arena_strdup(arena, mark->node),
                                    arena_strdup(arena, mark->uid),
                                    arena_strdup(arena, mark->before),
                                    arena_strdup(arena, mark->after),
                                    arena_strdup(arena, mark->why)};
    edit->on_trial = needs_trial(node, mark);
    if (!edit->on_trial) {
        send_edit(edit);
        return;
    }
    list_untried(edit, node);
    try_next_pod(edit);
}

/* While a swap is on trial it has no marks, so a plan may propose it again, or another swap of some of its nodes. */
void swap_edits_start(struct actor *actor, const struct plan *plan)
{
    bool is_trying = false;

    if (!plan->savings.marks.count || actor->env.find_hold(actor->env.context))
        return;
    map_each_value (const struct edit, edit, &actor->swap_edits)
        is_trying |= edit->on_trial;
    vec_each (mark, &plan->savings.marks)
        if (!map_get(&actor->swap_edits, mark->node) && !(is_trying && mark->kind == MARK_BEGIN))
            start_edit(actor, plan_find_node(plan, mark->node), mark);
    /* A swap may have no pod to try. */
    vec_each (mark, &plan->savings.marks)
        if (needs_trial(plan_find_node(plan, mark->node), mark))
            end_trial(actor, mark->why);
}
