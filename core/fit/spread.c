#include "core/fit/spread.h"

#include "core/base/intern.h"
#include "core/config/scheduler_config.h"
#include "core/fit/default_spreads.h"
#include "core/fit/filters.h"
#include "core/fit/placement.h"
#include "core/fit/tally.h"

/* One constraint of a pod class. */
struct spread_rule {
    /* A check reads only these, so they lie together. */
    struct tally *tally; /* NULL only past the limit on work */
    struct work_limit *work;
    int32_t max_skew, min_domains;
    int counts_itself; /* 1 if `pods` selects the class's own pods */

    int node_steps; /* see placement_steps */
    const struct shape *shape;
    const spread_list *all; /* the class's constraints, `spread` among them */
    const struct spread *spread;
    struct selector pods; /* with the pod's own values for matchLabelKeys */
};

struct spread_class {
    spread_list spreads;       /* the pod's own, or else the scheduler's default ones */
    struct spread_rule *rules; /* one for each of `spreads` */
};

static bool is_too_crowded(const struct spread_rule *rule, int domain)
{
    int least = rule->tally->rule.reach->domains < rule->min_domains ? 0 : tally_least(rule->tally);
    return tally_pods(rule->tally, domain) + rule->counts_itself - least > rule->max_skew;
}

static bool counts_pod_class(struct snapshot *, const void *subject, const struct pod_class *pod_class)
{
    const struct spread_rule *rule = subject;

    /* The scheduler counts no pod for an empty selector. */
    return pod_class->key.shape->namespace == rule->shape->namespace && !pod_class->key.terminating &&
           rule->pods.requirements.count && selector_matches(&rule->pods, pod_class->key.labels);
}

/* A node counts only if it has the topology keys of all the pod's constraints. */
static bool covers_node(const void *subject, const struct node *node)
{
    const struct spread_rule *rule = subject;

    if (rule->node_steps && !work_limit_spend(rule->work, rule->node_steps))
        return false;
    vec_each (spread, rule->all)
        if (!labels_find(node->labels, spread->topology_key))
            return false;
    return (!rule->spread->honors_affinity || placement_selects(rule->shape, node)) &&
           (!rule->spread->honors_taints || !placement_untolerated(rule->shape, node));
}

/* `all_keys` is interned, and lists the topology keys of all the pod's constraints. */
static void prepare_rule(struct snapshot *snapshot, const struct pod_class *pod_class, const struct spread *spread,
                         const char *all_keys, struct spread_rule *rule)
{
    const struct shape *shape = pod_class->key.shape;
    SCOPED(buffer) id = {0};
    enum { STEPS_TO_PRINT = 32 };

    *rule = (struct spread_rule){.shape = shape,
                                 .all = &pod_class->state.spread->spreads,
                                 .spread = spread,
                                 .max_skew = spread->max_skew,
                                 .min_domains = spread->min_domains,
                                 .pods = spread->pods,
                                 .work = work_limit_of(snapshot->work, shape->namespace),
                                 .node_steps = placement_steps(shape)};
    if (!work_limit_spend(rule->work,
                          STEPS_TO_PRINT * (int64_t)(spread->pods.requirements.count + spread->match_label_keys.count)))
        return;
    rule->pods.requirements.capacity = rule->pods.requirements.count; /* so that adding copies the shape's list */
    vec_each (key, &spread->match_label_keys) {
        const char *value = labels_find(pod_class->key.labels, *key);
        if (value)
            selector_require(snapshot->arena, &rule->pods, *key, OPERATOR_IN, value);
    }
    rule->counts_itself = selector_matches(&rule->pods, pod_class->key.labels);

    buffer_printf(&id, "spread %s %s %d %d %p ", spread->topology_key, shape->family->placement_id,
                  spread->honors_affinity, spread->honors_taints, (const void *)all_keys);
    /* A reach that the work limit can cut short is not shared with other namespaces. */
    buffer_add_text(&id, rule->node_steps ? shape->namespace : "");
    const struct reach *reach = reach_get(snapshot, buffer_text(&id), spread->topology_key,
                                          &(struct reach_rule){rule, covers_node, spread->honors_taints}, rule->work);
    buffer_printf(&id, " in %s: ", shape->namespace);
    selector_print(&id, &rule->pods);
    if (reach)
        rule->tally =
            tally_get(snapshot, buffer_text(&id), spread->topology_key,
                      &(struct tally_rule){rule, counts_pod_class, reach, own_namespace(shape), .pods = &rule->pods,
                                           .work = rule->work, .steps = rule->pods.requirements.count});
    if (rule->tally)
        tally_add_reader(rule->tally, pod_class);
}

static void prepare(struct snapshot *snapshot, struct pod_class *pod_class)
{
    const struct shape *shape = pod_class->key.shape;
    struct spread_class *state = pod_class->state.spread = arena_new(snapshot->arena, struct spread_class);
    SCOPED(buffer) keys = {0};

    state->spreads = shape->family->states_spreads ? shape->family->spreads : default_spreads_of(snapshot, pod_class);
    state->rules = arena_array(snapshot->arena, struct spread_rule, state->spreads.count);
    vec_each (spread, &state->spreads)
        buffer_printf(&keys, "%s ", spread->topology_key);
    const char *all_keys = intern_in(snapshot->arena, buffer_text(&keys));
    for (int i = 0; i < state->spreads.count; i++)
        prepare_rule(snapshot, pod_class, &state->spreads.items[i], all_keys, &state->rules[i]);
}

static struct fit_result check(struct snapshot *snapshot, struct pod_class *pod_class, struct node_info *node_info)
{
    if (!pod_class->state.spread)
        prepare(snapshot, pod_class);
    for (int i = 0; i < pod_class->state.spread->spreads.count; i++) {
        const struct spread_rule *rule = &pod_class->state.spread->rules[i];

        if (work_limit_reached(rule->work))
            return MISFIT(WORK_LIMIT_REACHED);
        int domain = tally_domain(rule->tally, node_info);
        if (domain == NO_DOMAIN)
            return MISFIT("node(s) didn't match pod topology spread constraints (missing required label)");
        if (is_too_crowded(rule, domain))
            return MISFIT_FOR_NOW("node(s) didn't match pod topology spread constraints");
    }
    return FIT;
}

bool fit_is_spread(const struct shape *shape)
{
    const spread_list *spreads =
        shape->family->states_spreads ? &shape->family->spreads : &scheduler_config.default_spreads;

    return spreads->count > 0 && !scheduler_config.disabled[PLUGIN_POD_TOPOLOGY_SPREAD];
}

/* SHORTCUT_FILL_NODE is safe because snapshot_take_room refuses a class that any tally counts. */
const struct filter spread_filter = {.applies = fit_is_spread,
                                     .cannot_judge = default_spreads_cannot_judge,
                                     .check = check,
                                     .shortcuts = SHORTCUT_FILL_NODE | SHORTCUT_SHARE_ESTIMATE};

bool fit_spread_bars(struct pod_class *pod_class, const struct node *node)
{
    for (int i = 0; pod_class->state.spread && i < pod_class->state.spread->spreads.count; i++) {
        const struct spread_rule *rule = &pod_class->state.spread->rules[i];

        if (work_limit_reached(rule->work))
            return false;
        int domain = topology_shared_domain(rule->tally->topology, node);
        /* A domain that has pods is already among those compared, so a new node in it cannot lower the skew. */
        if (tally_pods(rule->tally, domain) && is_too_crowded(rule, domain))
            return true;
    }
    return false;
}

bool fit_spread_alike(const struct pod_class *one, const struct pod_class *other)
{
    const struct spread_class *own = one->state.spread, *theirs = other->state.spread;

    if (!own || !theirs || own->spreads.count != theirs->spreads.count)
        return false;
    for (int i = 0; i < own->spreads.count; i++) {
        const struct spread_rule *left = &own->rules[i], *right = &theirs->rules[i];

        if (left->tally != right->tally || left->max_skew != right->max_skew ||
            left->min_domains != right->min_domains || left->counts_itself != right->counts_itself)
            return false;
    }
    return true;
}
