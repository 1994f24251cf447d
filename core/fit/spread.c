/* Topology spread constraints. */
#include "core/fit/filters.h"
#include "core/fit/tally.h"

struct spread_rule {
    const struct shape *shape;
    const struct spread *spread;
    struct selector pods; /* with the pod's own values for matchLabelKeys */
    struct tally *tally;
    int counts_itself;
};

static bool is_too_crowded(const struct spread_rule *rule, int domain)
{
    int least = rule->tally->rule.reach->domains < rule->spread->min_domains ? 0 : tally_least(rule->tally);
    return tally_pods(rule->tally, domain) + rule->counts_itself - least > rule->spread->max_skew;
}

static bool counts_crowd(struct layout *layout, const void *subject, const struct crowd *crowd)
{
    const struct spread_rule *rule = subject;

    (void)layout;
    /* The scheduler counts no pod for an empty selector. */
    return crowd->key.shape->namespace == rule->shape->namespace && !crowd->key.terminating &&
           rule->pods.requirements.count && selector_matches(&rule->pods, crowd->key.labels);
}

static bool covers_node(const void *subject, const struct node *node)
{
    const struct spread_rule *rule = subject;

    vec_each (spread, &rule->shape->spreads)
        if (!labels_find(node->labels, spread->topology_key))
            return false;
    return (!rule->spread->honors_affinity || placement_selects(rule->shape, node)) &&
           (!rule->spread->honors_taints || !placement_untolerated(rule->shape, node));
}

static void prepare(struct layout *layout, const struct crowd *crowd, const struct spread *spread,
                    struct spread_rule *rule)
{
    const struct shape *shape = crowd->key.shape;
    struct buffer id = {0};

    *rule = (struct spread_rule){.shape = shape, .spread = spread, .pods = spread->pods};
    rule->pods.requirements.capacity = rule->pods.requirements.count; /* so that adding one copies the rest */
    vec_each (key, &spread->match_label_keys) {
        const char *value = labels_find(crowd->key.labels, *key);
        if (value)
            selector_require(layout->arena, &rule->pods, *key, OPERATOR_IN, value);
    }
    rule->counts_itself = selector_matches(&rule->pods, crowd->key.labels);

    buffer_printf(&id, "spread %s %s %d %d ", spread->topology_key, shape->placement_id, spread->honors_affinity,
                  spread->honors_taints);
    vec_each (sibling, &shape->spreads)
        buffer_printf(&id, "%s ", sibling->topology_key);
    const struct reach *reach = reach_get(layout, buffer_text(&id), spread->topology_key,
                                          &(struct reach_rule){rule, covers_node, spread->honors_taints});
    buffer_printf(&id, "in %s: ", shape->namespace);
    selector_print(&id, &rule->pods);
    rule->tally =
        tally_get(layout, buffer_text(&id), spread->topology_key, &(struct tally_rule){rule, counts_crowd, reach});
    buffer_free(&id);
}

struct misfit filter_spread(struct layout *layout, struct crowd *crowd, const struct slot *slot)
{
    const struct shape *shape = crowd->key.shape;

    if (shape->spreads.count && !crowd->spreads) {
        crowd->spreads = arena_array(layout->arena, struct spread_rule, shape->spreads.count);
        for (int i = 0; i < shape->spreads.count; i++)
            prepare(layout, crowd, &shape->spreads.items[i], &crowd->spreads[i]);
    }
    for (int i = 0; i < shape->spreads.count; i++) {
        const struct spread_rule *rule = &crowd->spreads[i];
        int domain = tally_domain(rule->tally, slot);

        if (domain == NO_DOMAIN)
            return MISFIT(MISFIT_SPREAD_LABEL);
        if (is_too_crowded(rule, domain))
            return MISFIT(MISFIT_SPREAD);
    }
    return MISFIT(FITS);
}

bool fit_spread_bars(struct crowd *crowd, const struct node *node)
{
    for (int i = 0; crowd->spreads && i < crowd->key.shape->spreads.count; i++) {
        const struct spread_rule *rule = &crowd->spreads[i];
        int domain = topology_shared_domain(rule->tally->topology, node);

        /* A domain that is too crowded has pods, so it counts already and one more node changes nothing. */
        if (tally_pods(rule->tally, domain) && is_too_crowded(rule, domain))
            return true;
    }
    return false;
}
