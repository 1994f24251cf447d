#include "core/plan/interruption.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/names.h"

/* Seconds. */
enum {
    STALE_AFTER = 600,           /* past its deadline, a notice starts nothing */
    LONGEST_MAINTENANCE = 10800, /* past the deadline, a node that never went down is taken to be spared */
    TIME_FOR_NEW_NODES = 600,    /* evictions wait so long for replacements, if the deadline is far enough */
    TIME_FOR_A_DRAIN = 900,      /* what that wait must leave of the time to the deadline */
    EVICTION_MARGIN = 10,        /* added to a protected pod's grace period, for the eviction itself */
};

static bool has_come_back(const struct node *node, double deadline)
{
    return node->ready && node->ready_since > deadline;
}

bool interruption_is_news(const struct node *node, double issued, double deadline, double now)
{
    /* The cloud also announces the shutdowns that scale-down has asked for. */
    if (deadline <= issued && node_find_taint(node, TAINT_TO_BE_DELETED))
        return false;
    return deadline > 0 && now < deadline + STALE_AFTER && !has_come_back(node, fmax(issued, deadline));
}

bool interruption_is_over(const struct node *node, double deadline, double now)
{
    return has_come_back(node, deadline) || (node->ready && now > deadline + LONGEST_MAINTENANCE);
}

static bool tolerates_the_taint(const struct pod *pod)
{
    return vec_any(toleration, &pod->shape->family->tolerations,
                   (!toleration->key || text_equal(toleration->key, TAINT_INTERRUPTED)) &&
                       (toleration->effect == EFFECT_ANY || toleration->effect == EFFECT_NO_SCHEDULE));
}

double interruption_last_moment(const struct interruption *interruption, const struct pod *pod)
{
    return interruption->deadline - pod->shape->grace_seconds - EVICTION_MARGIN;
}

double interruption_evicts_at(const struct interruption *interruption, const struct pod *pod, double now)
{
    /* Nothing would replace a pod without a controller, so it may as well run to the end. */
    if (!pod_is_live(pod) || pod_belongs_to_node(pod) || !pod->shape->owner.kind)
        return INFINITY;
    /* This pod came in spite of the taint, and so could each of its replacements. */
    if (pod->created >= floor(interruption->first_seen) && tolerates_the_taint(pod))
        return INFINITY;

    double last_moment = interruption_last_moment(interruption, pod);
    if (interruption->paused || node_find_protection(interruption->node) || pod_eviction_ban(pod, now).why)
        return last_moment;
    return fmin(last_moment,
                fmin(interruption->first_seen + TIME_FOR_NEW_NODES, interruption->deadline - TIME_FOR_A_DRAIN));
}
