#include "core/act/nodes/swap.h"

#include "core/act/action_log.h"
#include "core/act/announce.h"
#include "core/act/nodes/eviction.h"
#include "core/act/nodes/node_edits.h"
#include "core/act/nodes/swap_metrics.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/surge.h"
#include "core/kube/forbidden.h"
#include "core/plan/rotation_summary.h"

/* One write of a mark. */
struct edit {
    struct arena arena;
    struct actor *actor;
    struct plan_mark mark;
    struct update *update;
    const char *group;
    bool changed;

    /* Before the first mark of a swap of several nodes is written, their pods are evicted in a dry run. */
    bool on_trial;
    string_list untried;       /* the keys of the pods that are left */
    struct kube_call *dry_run; /* NULL unless in flight */
    const char *refusal;
};

/* A node of a swap whose drain has begun. It is kept only for the Replaced event, which a restart may lose. */
struct departure {
    struct arena arena;
    const char *node, *swap;
};

/* What the history last said about a group's due nodes. */
struct recorded_rotation {
    uint64_t hold; /* a hash of the reason that held them up, or 0 */
    char group[];
};

struct swaps {
    struct map edits, departures; /* by node */
    struct map interrupted;       /* the nodes that were announced; each value is its key, on the heap */
    struct map rotations;         /* a recorded_rotation for each group that has due nodes */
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

static void tell(const struct actor *actor, const char *node, const char *uid, enum severity severity,
                 const char *reason, const char *message)
{
    log_next_is_about(node, NULL, NULL);
    announce(actor->env.recorder, actor->env.settings, severity, reason, "%s", message);
    announce_on_node(actor->env.recorder, node, uid, severity, reason, message);
}

static void record_swap(struct edit *edit, const char *step)
{
    action_record(&(struct action){ACTION_REPLACE, .group = edit->group, .node = edit->mark.node,
                                   .detail = arena_printf(&edit->arena, "%s %s", step, edit->mark.why)});
}

static void free_edit(struct edit *edit)
{
    update_cancel(edit->update);
    kube_cancel(edit->dry_run);
    arena_free(&edit->arena);
    free(edit);
}

/* After a failure the node is as it was, and a later plan says the same again. */
static void on_edited(void *context, const struct kube_reply *reply)
{
    struct edit *edit = context;
    struct actor *actor = edit->actor;
    const struct plan_mark *mark = &edit->mark;

    edit->update = NULL;
    if (reply->status == 403) {
        warn_forbidden("", "nodes", "get, update", "no node can be replaced");
    } else if (!reply->ok && reply->status != 404) {
        log_warning("cannot update the annotation " ANNOTATION_REPLACEMENT " of node %s: %s", mark->node,
                    reply->message);
    } else if (reply->ok && edit->changed && mark->kind == MARK_BEGIN) {
        tell(actor, mark->node, mark->uid, NORMAL, "Replacing",
             arena_printf(&edit->arena, "Node %s is to go: replacing %s", mark->node, mark->why));
        record_swap(edit, "began replacing");
        count_swap_step("started");
    } else if (reply->ok && edit->changed && mark->kind == MARK_UNDO) {
        tell(actor, mark->node, mark->uid, WARNING, "ReplacementUndone",
             arena_printf(&edit->arena, "Node %s is not replaced after all: %s", mark->node, mark->why));
        record_swap(edit, "not replaced after all:");
        count_swap_step("undone");
    } else if (reply->ok && edit->changed && mark->kind == MARK_STOP) {
        tell(actor, mark->node, mark->uid, WARNING, "RotationStopped",
             arena_printf(&edit->arena, "The rotation of group %s has stopped, and node %s stays: %s", edit->group,
                          mark->node, mark->why));
        record_swap(edit, "rotation stopped:");
        count_swap_step("undone");
    }
    free_edit(map_remove(&actor->swaps->edits, mark->node));
    actor_changed_history(actor, false);
}

static void send_edit(struct edit *edit)
{
    edit->on_trial = false;
    edit->update = node_edit(edit->actor->env.kube, edit->mark.node, change_mark, KUBE_LANE_NORMAL, on_edited, edit);
}

/* Turns the edit into one that makes the node wait as after a failed swap. */
static void refuse_edit(struct edit *edit)
{
    struct swap_mark mark;
    int failures = swap_mark_read(&edit->arena, edit->mark.after, &mark) ? mark.failures : 0;

    edit->mark.kind = MARK_UNDO;
    edit->mark.why = edit->refusal;
    edit->mark.after = swap_mark_write(
        &edit->arena, &(struct swap_mark){.since = clock_wall(), .undone = true, .failures = failures + 1});
}

/* Once all the dry runs of a swap are answered, marks all its nodes or none. `swap` is the `why` of its marks. */
static void end_trial(struct actor *actor, const char *swap)
{
    VEC(struct edit *) edits = {0};
    bool refused = actor->env.find_hold(actor->env.context), answered = true;

    map_each (entry, &actor->swaps->edits) {
        struct edit *edit = entry->value;

        if (!edit->on_trial || !text_equal(edit->mark.why, swap))
            continue;
        vec_push(&edits, edit);
        answered &= !edit->dry_run;
        refused |= edit->refusal != NULL;
    }
    for (int i = 0; answered && i < edits.count; i++) {
        struct edit *edit = edits.items[i];

        if (edit->refusal)
            refuse_edit(edit);
        if (edit->refusal || !refused)
            send_edit(edit);
        else
            free_edit(map_remove(&actor->swaps->edits, edit->mark.node));
    }
    vec_free(&edits);
}

static void on_dry_run(void *context, const struct kube_reply *reply);

static void try_next_pod(struct edit *edit)
{
    const struct actor_env *env = &edit->actor->env;

    while (edit->untried.count && !edit->dry_run && !edit->refusal) {
        const struct pod *pod = cluster_get(env->cluster, KIND_POD, edit->untried.items[--edit->untried.count]);

        if (!pod)
            continue;
        struct kube_request request = eviction_describe(&edit->arena, pod, pod->shape->grace_seconds);
        request.path = arena_printf(&edit->arena, "%s?dryRun=All", request.path);
        edit->dry_run = kube_send(env->kube, &request, on_dry_run, edit);
    }
}

static void on_dry_run(void *context, const struct kube_reply *reply)
{
    struct edit *edit = context;

    edit->dry_run = NULL;
    /* These two statuses say that the pod has gone meanwhile. */
    if (!reply->ok && reply->status != 404 && reply->status != 409)
        edit->refusal = arena_printf(&edit->arena, "a dry run of evicting pod %s failed: %s",
                                     edit->untried.items[edit->untried.count], eviction_refusal(reply));
    try_next_pod(edit);
    end_trial(edit->actor, edit->mark.why);
}

/* Lists one of each set of like pods. A pod that surges is left out, since its budget may count on its replacement. */
static void list_untried(struct edit *edit, const struct plan_node *node)
{
    const struct cluster *cluster = edit->actor->env.cluster;

    vec_each (eviction, &node->evictions) {
        const struct pod *pod = cluster_get(cluster, KIND_POD, eviction->pod.key);
        bool is_new = pod && !pod_surges(cluster, pod);

        for (int i = 0; is_new && i < edit->untried.count; i++) {
            const struct pod *other = cluster_get(cluster, KIND_POD, edit->untried.items[i]);

            is_new = other->shape != pod->shape || other->labels != pod->labels;
        }
        if (is_new)
            vec_add(&edit->arena, &edit->untried, arena_strdup(&edit->arena, pod->object.key));
    }
}

/* Only a swap that buys nodes for several old ones can be left half done by a pod that cannot be evicted. */
static bool needs_trial(const struct plan_node *node, const struct plan_mark *mark)
{
    return mark->kind == MARK_BEGIN && node && node->swap && node->swap->remove.count > 1 && node->swap->add.count;
}

static void start_edit(struct actor *actor, const struct plan_node *node, const struct plan_mark *mark)
{
    struct edit *edit = mem_zeroed(sizeof *edit);
    struct arena *arena = &edit->arena;

    edit->actor = actor;
    edit->group = node ? arena_strdup(arena, node->group) : NULL;
    edit->mark = (struct plan_mark){mark->kind,
                                    arena_strdup(arena, mark->node),
                                    arena_strdup(arena, mark->uid),
                                    arena_strdup(arena, mark->before),
                                    arena_strdup(arena, mark->after),
                                    arena_strdup(arena, mark->why)};
    edit->on_trial = needs_trial(node, mark);
    map_put(&actor->swaps->edits, edit->mark.node, edit);
    if (!edit->on_trial) {
        send_edit(edit);
        return;
    }
    list_untried(edit, node);
    try_next_pod(edit);
}

/* While a swap is on trial it has no marks, so a plan may propose it again, or another swap of some of its nodes. */
static void start_edits(struct actor *actor, const struct plan *plan)
{
    bool is_trying = false;

    map_each (entry, &actor->swaps->edits)
        is_trying |= ((const struct edit *)entry->value)->on_trial;
    vec_each (mark, &plan->savings.marks)
        if (!map_get(&actor->swaps->edits, mark->node) && !(is_trying && mark->kind == MARK_BEGIN))
            start_edit(actor, plan_find_node(plan, mark->node), mark);
    /* A swap may have no pod to try. */
    vec_each (mark, &plan->savings.marks)
        if (needs_trial(plan_find_node(plan, mark->node), mark))
            end_trial(actor, mark->why);
}

static void free_departure(struct departure *departure)
{
    arena_free(&departure->arena);
    free(departure);
}

static void follow_departures(struct actor *actor, const struct plan *plan)
{
    struct map *departures = &actor->swaps->departures;
    string_list ended = {0};

    map_each_value (const struct departure, departure, departures) {
        const struct removal_record *record = map_get(&actor->env.history->removals, departure->node);

        if (record && record->phase != REMOVAL_DELETED)
            continue;
        vec_push(&ended, departure->node);
        /* The removal was dropped. The cluster is asked, because the plan may be from just before the node went. */
        if (!record && cluster_get(actor->env.cluster, KIND_NODE, departure->node))
            continue;
        log_next_is_about(departure->node, NULL, NULL);
        announce(actor->env.recorder, actor->env.settings, NORMAL, "Replaced", "Node %s is gone: replaced %s",
                 departure->node, departure->swap);
        count_swap_step("finished");
    }
    vec_each (node, &ended)
        free_departure(map_remove(departures, *node));
    vec_free(&ended);

    vec_each (node, &plan->nodes) {
        if (!node->swap || node->fate != FATE_CONFIRM || map_get(departures, node->name))
            continue;
        struct departure *departure = mem_zeroed(sizeof *departure);
        departure->node = arena_strdup(&departure->arena, node->name);
        departure->swap = describe_swap(&departure->arena, node->swap);
        map_put(departures, departure->node, departure);
    }
}

static void follow_interruptions(struct actor *actor, const struct plan *plan)
{
    struct map before = actor->swaps->interrupted, *now = &actor->swaps->interrupted;
    SCOPED(arena) scratch = {0};

    *now = (struct map){0};
    vec_each (plan_node, &plan->nodes) {
        const struct node *node =
            plan_node->interrupted ? cluster_get(actor->env.cluster, KIND_NODE, plan_node->name) : NULL;
        if (!node)
            continue;
        char *name = mem_strdup(plan_node->name);
        map_put(now, name, name);
        if (!map_get(&before, name))
            tell(actor, name, node->object.uid, WARNING, "Interrupted",
                 arena_printf(&scratch, "Node %s is about to be taken away; making room for its pods", name));
    }
    map_free_values(&before);
}

/* Adds to the history when a group comes to have due nodes, when something new holds them all up, and when none is
 * left. The waves and the stops are recorded with their marks. */
static void record_rotations(struct swaps *swaps, const struct plan *plan)
{
    SCOPED(arena) scratch = {0};
    rotation_summary_list rotations = summarize_rotations(&scratch, plan);
    struct map before = swaps->rotations;

    swaps->rotations = (struct map){0};
    vec_each (rotation, &rotations) {
        struct recorded_rotation *last = map_remove(&before, rotation->group);
        uint64_t hold = rotation->hold.reason ? hash_bytes(rotation->hold.reason, strlen(rotation->hold.reason))
                        : last && !rotation->replacing ? last->hold
                                                       : 0;

        if (!last || (hold && hold != last->hold))
            action_record(&(struct action){ACTION_REPLACE, .group = rotation->group, .detail = rotation->description});
        map_add_keyed(&swaps->rotations, struct recorded_rotation, group, rotation->group)->hold = hold;
        free(last);
    }
    map_each (entry, &before)
        action_record(&(struct action){ACTION_REPLACE, .group = entry->key, .detail = "no node is due any more"});
    map_free_values(&before);
}

void swaps_follow(struct actor *actor, const struct plan *plan)
{
    if (!actor->swaps)
        actor->swaps = mem_zeroed(sizeof *actor->swaps);
    if (plan->savings.marks.count && !actor->env.find_hold(actor->env.context))
        start_edits(actor, plan);
    follow_departures(actor, plan);
    follow_interruptions(actor, plan);
    if (!plan->halt)
        record_rotations(actor->swaps, plan);
    swap_metrics_set(actor->env.settings, plan, actor->swaps->interrupted.count);
}

void swaps_free(struct actor *actor)
{
    if (!actor->swaps)
        return;
    map_each (entry, &actor->swaps->edits)
        free_edit(entry->value);
    map_each (entry, &actor->swaps->departures)
        free_departure(entry->value);
    map_free(&actor->swaps->edits);
    map_free(&actor->swaps->departures);
    map_free_values(&actor->swaps->interrupted);
    map_free_values(&actor->swaps->rotations);
    free(actor->swaps);
    swap_metrics_clear();
}
