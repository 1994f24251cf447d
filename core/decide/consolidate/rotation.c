#include "core/decide/consolidate/rotation.h"

#include <math.h>

#include "core/base/text.h"
#include "core/decide/consolidate/rotation_follow.h"
#include "core/decide/consolidate/rotation_guard.h"
#include "core/decide/consolidate/rotation_start.h"
#include "core/decide/consolidate/swap.h"
#include "core/policy/veto_hooks.h"

/* How often must_replace is asked if it reads the clock, and nothing else calls for a decision. */
enum { SCANS_BETWEEN_LOOKS = 6 };

static bool is_requested(const struct known_node *node)
{
    return text_equal(labels_get(node->facts.node->annotations, ANNOTATION_REPLACE), "true");
}

static struct plan_due find_due(const struct decision *decision, const struct known_node *node, bool asks)
{
    if (is_requested(node))
        return (struct plan_due){"Requested", "it is annotated " ANNOTATION_REPLACE, NULL};
    if (!asks)
        return (struct plan_due){0};
    struct objection answer = policies_must_replace(decision->env->host, &node->facts);
    return (struct plan_due){decision_text(decision, answer.reason), decision_text(decision, answer.detail),
                             decision_text(decision, answer.policy)};
}

/* Whether an undone mark has nothing more to say. A stop ends early when its cause is withdrawn. That takes a positive
 * sign: a hook that fails, or drift that is unknown for a moment, must not resume a rotation onto a broken image. */
static bool is_spent(const struct decision *decision, const struct known_node *node, const struct swap_mark *mark)
{
    const struct rotation_mark *rotation = &mark->rotation;

    if (!rotation->stopped)
        return fabs(decision->now - mark->since) > SWAP_MEMORY_SECONDS;
    if (rotation->retry_at != 0 && fabs(decision->now - rotation->retry_at) > SWAP_MEMORY_SECONDS)
        return true;
    return text_equal(rotation->reason, "Drifted") ? node->facts.drift == DRIFT_CURRENT
                                                   : text_equal(rotation->reason, "Requested") && !is_requested(node);
}

static void read_new_nodes(const struct decision *decision, struct group_rotation *own, const struct swap_mark *mark)
{
    const char *name = mark->rotation.new_group;
    const struct known_group *source = name ? map_get(&decision->group_by_name, name) : NULL;

    own->source = source ? source : own->group;
    own->new_since = mark->rotation.new_since;
}

static void read_stop(const struct decision *decision, struct group_rotation *own, const struct known_node *node,
                      const struct swap_mark *mark)
{
    struct rotation_stop *stop = &own->group->status->rotation_stop;
    double retry_at = mark->rotation.retry_at;

    own->failures = MAX_OF(own->failures, mark->failures);
    if (retry_at != 0 && decision_reached(decision, retry_at))
        return;
    if (!stop->why || retry_at == 0) {
        stop->why = decision_text(decision, mark->rotation.stopped);
        stop->retry_at = retry_at;
        own->stopped_at = mark->since;
        read_new_nodes(decision, own, mark);
    }
    vec_add(decision->out, &stop->nodes, node->plan_node->name);
}

/* follow_swaps clears the marks that do not parse. */
static void read_mark(const struct decision *decision, struct group_rotation *own, const struct known_node *node)
{
    const char *text = labels_get(node->facts.node->annotations, ANNOTATION_REPLACEMENT);
    struct swap_mark mark;

    if (!text || !swap_mark_read(decision->arena, text, &mark) || !mark.rotation.reason)
        return;
    if (!mark.undone) {
        struct rotating_node marked = {{.drain.node = node, .since = mark.since}, .node = node, .mark = mark};

        vec_add(decision->arena, &own->wave, arena_copy(decision->arena, &marked, sizeof marked));
        read_new_nodes(decision, own, &mark);
    } else if (is_spent(decision, node, &mark)) {
        swap_change_mark(decision, node, (struct plan_mark){.kind = MARK_CLEAR}, NULL);
    } else if (mark.rotation.stopped) {
        read_stop(decision, own, node, &mark);
    }
}

/* Finds the due nodes and the marks. Returns whether there is anything to do. */
static bool survey(struct rotation *rotation)
{
    const struct decision *decision = rotation->decision;
    bool asks = policies_have_hook(decision->env->host, HOOK_MUST_REPLACE);
    bool read_clock = decision->plan->policies.read_clock;

    vec_each (group, &decision->groups) {
        struct group_rotation *own = &rotation->groups[(*group)->index];

        own->group = own->source = *group;
        vec_each (each, &(*group)->members) {
            const struct known_node *node = *each;

            if (node->machine_going || node->facts.node->deleting)
                continue;
            node->plan_node->due = find_due(decision, node, asks);
            if (node->plan_node->due.reason)
                vec_add(decision->arena, &own->due, node);
            read_mark(decision, own, node);
        }
        if (own->due.count || own->wave.count || (*group)->status->rotation_stop.why)
            vec_add(decision->arena, &rotation->concerned, own);
    }
    /* Nodes age slowly, so a maximum age is no cause to decide at every scan. */
    if (decision->plan->policies.read_clock)
        decision_reached(decision, decision->now + SCANS_BETWEEN_LOOKS * decision->settings->scan_interval);
    decision->plan->policies.read_clock = read_clock;
    return rotation->concerned.count > 0;
}

static void prepare(struct rotation *rotation)
{
    const struct decision *decision = rotation->decision;
    struct placement *placement = rotation->placement;

    build_snapshot(placement);
    vec_each_value (struct group_rotation, own, &rotation->concerned) {
        /* This is the one fact about a node that policies are shown and that the survey cannot know. */
        vec_each (node, &own->due)
            ((struct known_node *)*node)->facts.due = (*node)->plan_node->due.reason;
        vec_each (marked, &own->wave)
            role_of(placement, node_info_of(placement, (*marked)->node))->emptied = true;
    }
    decision->env->host->views++;
    rotation->ready = swap_destinations(placement, decision->arena, true);
    vec_each (node_info, &rotation->ready)
        if (!role_of(placement, *node_info)->node->facts.due)
            vec_add(decision->arena, &rotation->current, *node_info);
}

void rotate_nodes(struct orders *orders, struct drainer *drainer, const struct replacement **replacements)
{
    const struct decision *decision = orders->decision;
    struct rotation rotation = {.decision = decision,
                                .placement = orders->placement,
                                .orders = orders,
                                .drainer = drainer,
                                .replacements = replacements,
                                .groups = arena_array(decision->arena, struct group_rotation, decision->groups.count)};
    bool other_swaps = decision->plan->savings.swaps.count > 0;

    if (!survey(&rotation))
        return;
    prepare(&rotation);
    vec_each (own, &rotation.concerned)
        if ((*own)->wave.count)
            follow_wave(&rotation, *own);
    start_waves(&rotation, other_swaps);
    vec_each (own, &rotation.concerned)
        guard_group(&rotation, *own);
    owner_index_free(&rotation.owners);
}
