/* Cordons, taints, node selectors and node affinity. No other pod bears on these, so each verdict is worked out
 * once for all the shapes that have the same rules. */
#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/fit/filters.h"

/* By slot profile: 0 until judged, then 1 + the misfit_kind. */
struct placement_verdicts {
    VEC(uint8_t) by_profile;
};

static bool tolerates(const struct shape *shape, const char *key, const char *value, enum taint_effect effect)
{
    vec_each (toleration, &shape->tolerations)
        if ((toleration->effect == EFFECT_ANY || toleration->effect == effect) &&
            (!toleration->key || text_equal(toleration->key, key)) &&
            (!toleration->value || text_equal(toleration->value, value)))
            return true;
    return false;
}

const struct taint *placement_untolerated(const struct shape *shape, const struct node *node)
{
    vec_each (taint, &node->taints)
        if (taint->effect != EFFECT_PREFER_NO_SCHEDULE && !tolerates(shape, taint->key, taint->value, taint->effect))
            return taint;
    return NULL;
}

bool placement_selects(const struct shape *shape, const struct node *node)
{
    return selector_matches(&shape->node_selector, node->labels) &&
           node_selector_matches(&shape->node_affinity, node->object.name, node->labels);
}

static enum misfit_kind judge(const struct shape *shape, const struct node *node)
{
    if (node->cordoned && !tolerates(shape, TAINT_UNSCHEDULABLE, "", EFFECT_NO_SCHEDULE))
        return MISFIT_CORDONED;
    if (placement_untolerated(shape, node))
        return MISFIT_TAINT;
    return placement_selects(shape, node) ? FITS : MISFIT_NODE_AFFINITY;
}

struct misfit filter_placement(struct layout *layout, struct crowd *crowd, const struct slot *slot)
{
    const struct shape *shape = crowd->key.shape;

    if (!crowd->verdicts)
        crowd->verdicts = map_get(&layout->verdicts_by_placement, shape->placement_id);
    if (!crowd->verdicts) {
        crowd->verdicts = arena_new(layout->arena, struct placement_verdicts);
        map_put(&layout->verdicts_by_placement, shape->placement_id, crowd->verdicts);
    }
    while (crowd->verdicts->by_profile.count <= slot->profile)
        vec_add(layout->arena, &crowd->verdicts->by_profile, 0);

    uint8_t *verdict = &crowd->verdicts->by_profile.items[slot->profile];
    if (!*verdict)
        *verdict = (uint8_t)(1 + judge(shape, slot->node));
    return MISFIT((enum misfit_kind)(*verdict - 1));
}
