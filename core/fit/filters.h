/* What a filter provides. Only `check` is required: whatever a filter leaves out defaults to the slow, exact path. */
#pragma once

#include "core/fit/fit.h"

/* A pod arrives on `pod->node_info` (`sign` is 1) or leaves it (-1). `pod` keeps its address until its placing is
 * undone. The undo log calls the filter again, newest change first, with the opposite sign and `undoing` set. So a
 * filter that chooses something for a pod, such as a device, chooses on a fresh arrival, remembers the choice while the
 * pod is lifted, and takes the same again when the lifting is undone. */
struct pod_move {
    const struct pod_info *pod;
    int sign;
    bool undoing;
};

struct filter {
    /* False only if the filter never rejects such a pod and placing one changes none of its state. NULL: always. */
    bool (*applies)(const struct shape *shape);
    /* The same, for a filter that needs more of the class's key than its shape. */
    bool (*applies_to_class)(const struct pod_class *pod_class);
    /* Judges one more pod of the class on the node. It may fill caches, but reserves nothing. */
    struct fit_result (*check)(struct snapshot *snapshot, struct pod_class *pod_class, struct node_info *node_info);
    /* Turns a result's `reason` into the full message. NULL: the reason is the message. */
    const char *(*describe)(struct arena *arena, const char *reason, const struct shape *shape,
                            const struct node *node);
    /* Why the filter cannot judge such a pod at all, or NULL. Asked even where `applies` is false. */
    const char *(*cannot_judge)(struct arena *arena, const struct cluster *cluster, const struct shape *shape);
    /* Whether two pods of this shape can get different answers, so that each needs a class of its own. NULL: never. */
    bool (*tells_pods_apart)(const struct shape *shape);
    /* The `enum shortcut`s that stay exact for every shape to which the filter applies, and for only some shapes. */
    unsigned shortcuts;
    unsigned (*more_shortcuts)(const struct shape *shape);

    /* Updates the filter's state for a pod to which it applies. The pod may be one that `check` never saw.
     * A running pod for which pod_is_summed holds arrives only once it is listed; see snapshot.h. */
    void (*move_pod)(struct snapshot *snapshot, struct pod_move move);
    /* Called for each added node. Its `state` may be left over from an undone node, all of whose pods had left. */
    void (*add_node)(struct node_info *node_info);
};

#define DECLARE_FILTER(name) extern const struct filter name##_filter;
EACH_FILTER(DECLARE_FILTER)
#define FILTER_ADDRESS(name) &name##_filter,
static const struct filter *const filters[] = {EACH_FILTER(FILTER_ADDRESS)};

#define FIT ((struct fit_result){.kind = FITS})
#define MISFIT(why) ((struct fit_result){.kind = MISFIT_LASTING, .reason = (why)})
#define MISFIT_FOR_NOW(why) ((struct fit_result){.kind = MISFIT_CURABLE, .reason = (why)})
