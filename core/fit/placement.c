/* Cordons, taints, node selectors, node affinity and declared features. Other pods have no bearing on these, so the
 * answer for a node is worked out once and shared by all shapes that have the same `placement_id`. */
#include "core/fit/placement.h"

#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/cluster/scheduler_gates.h"
#include "core/config/scheduler_config.h"
#include "core/fit/filters.h"
#include "core/fit/work_limit.h"

enum answer { NOT_JUDGED, ACCEPTED, CORDONED, TAINTED, NOT_IN_ADDED_AFFINITY, NOT_SELECTED, LACKS_FEATURE };

typedef VEC(uint8_t) answer_list; /* enum answer, by node_info->profile */

struct placement_class {
    answer_list *answers;
    int steps;               /* see placement_steps */
    struct work_limit *work; /* NULL if `steps` is 0 */
};

struct placement_snapshot {
    struct map by_id; /* answer_list, by placement_id */
};

static const char *const reasons[] = {
    [CORDONED] = "node(s) were unschedulable",
    [TAINTED] = "node(s) had untolerated taint",
    [NOT_IN_ADDED_AFFINITY] = "node(s) didn't match scheduler-enforced node affinity",
    [NOT_SELECTED] = "node(s) didn't match Pod's node affinity/selector",
    [LACKS_FEATURE] = "node(s) didn't match Pod's required features",
};

/* Only the plain form counts: no plus sign and no leading zero. */
static bool parse_decimal(const char *text, int64_t *value)
{
    return text_to_integer(text, value) && *text != '+' && (text[*text == '-'] != '0' || text_equal(text, "0"));
}

static bool tolerates_value(const struct toleration *toleration, const char *value)
{
    int64_t tainted, bound;

    if (toleration->op == TOLERATION_EXISTS)
        return true;
    if (toleration->op == TOLERATION_EQUAL)
        return text_equal(toleration->value, value);
    return !scheduler_gate_is_off[GATE_COMPARING_TOLERATIONS] && parse_decimal(value, &tainted) &&
           parse_decimal(toleration->value, &bound) &&
           (toleration->op == TOLERATION_GT ? tainted > bound : tainted < bound);
}

bool placement_tolerates(const struct shape *shape, const struct taint *taint)
{
    vec_each (toleration, &shape->family->tolerations)
        if ((toleration->effect == EFFECT_ANY || toleration->effect == taint->effect) &&
            (!toleration->key || text_equal(toleration->key, taint->key)) && tolerates_value(toleration, taint->value))
            return true;
    return false;
}

const struct taint *placement_untolerated(const struct shape *shape, const struct node *node)
{
    vec_each (taint, &node->taints)
        if (taint->effect != EFFECT_PREFER_NO_SCHEDULE && !placement_tolerates(shape, taint))
            return taint;
    return NULL;
}

bool placement_selects(const struct shape *shape, const struct node *node)
{
    return selector_matches(&shape->family->node_selector, node->labels) &&
           node_selector_matches(&shape->family->node_affinity, node->object.name, node->labels);
}

int placement_steps(const struct shape *shape)
{
    enum { FREE_ENTRIES = 64, STEPS_AN_ENTRY = 2 };
    int entries = shape->family->tolerations.count + shape->family->node_selector.requirements.count;

    vec_each (term, &shape->family->node_affinity.terms)
        entries += term->labels.requirements.count + term->name.requirements.count;
    return entries > FREE_ENTRIES ? entries * STEPS_AN_ENTRY : 0;
}

bool fit_would_run_on(const struct shape *shape, const struct node *node)
{
    return placement_selects(shape, node) && !placement_untolerated(shape, node);
}

/* A provider's template does not say what its kubelet will declare. It is taken to have the features that any node of
 * the cluster has, or its group could never grow from zero for a pod that needs one. */
unsigned placement_features_of(const struct cluster *cluster, const struct node *node)
{
    unsigned features = node->declared_features;

    if (node->features_unknown)
        map_each_value (const struct node, each, &cluster->objects[KIND_NODE])
            features |= each->declared_features;
    return features;
}

/* The taint for deletion counts even without TaintToleration, since it is what closes a node in a trial of a drain. */
static const struct taint *barring_taint(const struct shape *shape, const struct node *node)
{
    if (!scheduler_config.disabled[PLUGIN_TAINT_TOLERATION])
        return placement_untolerated(shape, node);
    vec_each (taint, &node->taints)
        if (text_equal(taint->key, TAINT_TO_BE_DELETED) && !placement_tolerates(shape, taint))
            return taint;
    return NULL;
}

static enum answer judge(const struct cluster *cluster, const struct shape *shape, const struct node *node)
{
    const bool *disabled = scheduler_config.disabled;

    if (node->cordoned && !disabled[PLUGIN_NODE_UNSCHEDULABLE] &&
        !placement_tolerates(shape, &(struct taint){TAINT_UNSCHEDULABLE, "", EFFECT_NO_SCHEDULE}))
        return CORDONED;
    if (barring_taint(shape, node))
        return TAINTED;
    if (!disabled[PLUGIN_NODE_AFFINITY]) {
        if (!node_selector_matches(&scheduler_config.added_affinity, node->object.name, node->labels))
            return NOT_IN_ADDED_AFFINITY;
        if (!placement_selects(shape, node))
            return NOT_SELECTED;
    }
    if (disabled[PLUGIN_NODE_DECLARED_FEATURES] || scheduler_gate_is_off[GATE_DECLARED_FEATURES])
        return ACCEPTED;
    return shape->family->needed_features && (shape->family->needed_features & ~placement_features_of(cluster, node))
               ? LACKS_FEATURE
               : ACCEPTED;
}

static struct placement_class *prepare(struct snapshot *snapshot, const struct shape *shape)
{
    struct placement_class *rules = arena_new(snapshot->arena, struct placement_class);

    if (!snapshot->state.placement) {
        snapshot->state.placement = arena_new(snapshot->arena, struct placement_snapshot);
        snapshot_own_map(snapshot, &snapshot->state.placement->by_id, 0);
    }
    rules->answers = map_get(&snapshot->state.placement->by_id, shape->family->placement_id);
    if (!rules->answers) {
        rules->answers = arena_new(snapshot->arena, answer_list);
        map_put(&snapshot->state.placement->by_id, shape->family->placement_id, rules->answers);
    }
    rules->steps = placement_steps(shape);
    rules->work = rules->steps ? work_limit_of(snapshot->work, shape->namespace) : NULL;
    return rules;
}

static struct fit_result check(struct snapshot *snapshot, struct pod_class *pod_class, struct node_info *node_info)
{
    if (!pod_class->state.placement)
        pod_class->state.placement = prepare(snapshot, pod_class->key.shape);

    const struct placement_class *rules = pod_class->state.placement;
    while (rules->answers->count <= node_info->profile)
        vec_add(snapshot->arena, rules->answers, NOT_JUDGED);

    uint8_t *answer = &rules->answers->items[node_info->profile];
    /* Past the limit even a known answer is withheld, or a new node could be bought while one not tried has room. */
    if (rules->work && !work_limit_spend(rules->work, *answer == NOT_JUDGED ? rules->steps : 0))
        return MISFIT(WORK_LIMIT_REACHED);
    if (*answer == NOT_JUDGED)
        *answer = (uint8_t)judge(snapshot->cluster, pod_class->key.shape, node_info->node);
    return *answer == ACCEPTED ? FIT : MISFIT(reasons[*answer]);
}

static const char *describe(struct arena *arena, const char *reason, const struct shape *shape, const struct node *node)
{
    const struct taint *taint = reason == reasons[TAINTED] ? barring_taint(shape, node) : NULL;
    return taint ? arena_printf(arena, "%s {%s: %s}", reason, taint->key, taint->value) : reason;
}

static const char *cannot_judge(struct arena *arena, const struct cluster *cluster, const struct shape *shape)
{
    (void)arena, (void)cluster, (void)shape;
    return scheduler_config.fault;
}

const struct filter placement_filter = {
    .check = check,
    .cannot_judge = cannot_judge,
    .describe = describe,
    .shortcuts = SHORTCUT_FILL_NODE | SHORTCUT_SKIP_PLACING | SHORTCUT_SHARE_ESTIMATE,
};
