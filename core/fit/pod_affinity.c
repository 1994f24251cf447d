/* A pod's own affinity and anti-affinity, and the anti-affinity of the pods that are already placed. */
#include "core/cluster/namespace.h"
#include "core/fit/filters.h"
#include "core/fit/tally.h"

typedef VEC(struct tally *) tally_list;

struct affinity_rules {
    tally_list wanted;   /* for each affinity term: the pods that match all of them */
    tally_list avoided;  /* for each anti-affinity term: the pods that match it */
    tally_list avoiders; /* the pods that hold an anti-affinity term which matches this crowd */
    int held_terms_seen;
    bool wants_itself;
};

static const struct labels *namespace_labels(struct layout *layout, const char *name)
{
    const struct namespace *namespace = cluster_get(layout->cluster, KIND_NAMESPACE, name);

    if (namespace)
        return namespace->labels;
    const struct labels *labels = map_get(&layout->namespace_labels, name);
    if (!labels) {
        labels = labels_with(layout->arena, NULL, "kubernetes.io/metadata.name", name);
        map_put(&layout->namespace_labels, name, (void *)labels);
    }
    return labels;
}

static bool term_matches(struct layout *layout, const struct pod_term *term, const struct crowd *crowd, bool incoming)
{
    const char *namespace = crowd->key.shape->namespace;
    bool listed = false;

    vec_each (name, &term->namespaces)
        listed |= *name == namespace;
    if ((!listed && term->namespace_selector.matches_nothing) || !selector_matches(&term->pods, crowd->key.labels))
        return false;
    /* For the pod being scheduled, the scheduler also tries the namespace selector on an empty set of labels. */
    return listed || selector_matches(&term->namespace_selector, namespace_labels(layout, namespace)) ||
           (incoming && selector_matches(&term->namespace_selector, NULL));
}

static bool is_wanted(struct layout *layout, const void *shape, const struct crowd *crowd)
{
    vec_each (term, &((const struct shape *)shape)->affinity)
        if (!term_matches(layout, term, crowd, true))
            return false;
    return true;
}

static bool is_avoided(struct layout *layout, const void *term, const struct crowd *crowd)
{
    return term_matches(layout, term, crowd, true);
}

static bool holds_term(struct layout *layout, const void *term, const struct crowd *crowd)
{
    (void)layout;
    vec_each (held, &crowd->key.shape->anti_affinity)
        if (held->id == ((const struct pod_term *)term)->id)
            return true;
    return false;
}

static void add_tally(struct layout *layout, const struct crowd *reader, tally_list *list, const char *role,
                      const struct pod_term *term, struct tally_rule rule)
{
    struct tally *tally =
        tally_get(layout, arena_printf(layout->arena, "%s %s", role, term->id), term->topology_key, &rule);

    tally->has_other_readers |= tally->reader && tally->reader != reader;
    tally->reader = tally->reader ? tally->reader : reader;
    vec_add(layout->arena, list, tally);
}

static struct affinity_rules *prepare(struct layout *layout, const struct crowd *crowd)
{
    const struct shape *shape = crowd->key.shape;
    struct affinity_rules *rules = arena_new(layout->arena, struct affinity_rules);
    const char *wanted_role = "wanted";

    vec_each (term, &shape->affinity)
        wanted_role = arena_printf(layout->arena, "%s %s", wanted_role, term->id);
    vec_each (term, &shape->affinity)
        add_tally(layout, crowd, &rules->wanted, wanted_role, term,
                  (struct tally_rule){.subject = shape, .counts_crowd = is_wanted});
    vec_each (term, &shape->anti_affinity)
        add_tally(layout, crowd, &rules->avoided, "avoided", term,
                  (struct tally_rule){.subject = term, .counts_crowd = is_avoided});
    rules->wants_itself = is_wanted(layout, shape, crowd);
    return rules;
}

static bool finds_company(const struct affinity_rules *rules, const struct slot *slot)
{
    bool beside_all = true, anywhere = false;

    vec_each (tally, &rules->wanted) {
        int domain = tally_domain(*tally, slot);
        if (domain == NO_DOMAIN)
            return false;
        beside_all &= tally_pods(*tally, domain) > 0;
        anywhere |= (*tally)->total > 0;
    }
    /* The first of a set of pods that want each other may go anywhere. */
    return beside_all || (!anywhere && rules->wants_itself);
}

static bool any_nearby(const tally_list *tallies, const struct slot *slot)
{
    vec_each (tally, tallies)
        if (tally_pods(*tally, tally_domain(*tally, slot)) > 0)
            return true;
    return false;
}

struct misfit filter_pod_affinity(struct layout *layout, struct crowd *crowd, const struct slot *slot)
{
    if (!crowd->affinity)
        crowd->affinity = prepare(layout, crowd);

    struct affinity_rules *rules = crowd->affinity;
    while (rules->held_terms_seen < layout->held_anti_affinity.count) {
        const struct pod_term *term = layout->held_anti_affinity.items[rules->held_terms_seen++];
        if (term_matches(layout, term, crowd, false))
            add_tally(layout, crowd, &rules->avoiders, "held", term,
                      (struct tally_rule){.subject = term, .counts_crowd = holds_term});
    }
    if (!finds_company(rules, slot))
        return MISFIT(MISFIT_AFFINITY);
    if (any_nearby(&rules->avoided, slot))
        return MISFIT(MISFIT_ANTI_AFFINITY);
    return MISFIT(any_nearby(&rules->avoiders, slot) ? MISFIT_HELD_ANTI_AFFINITY : FITS);
}

bool fit_only_keeps_apart(const struct crowd *crowd)
{
    const struct shape *shape = crowd->key.shape;
    bool avoids_itself = false;

    if (!crowd->affinity || shape->affinity.count || shape->spreads.count || shape->host_ports.count ||
        shape->volumes.count)
        return false;
    vec_each (tally, &crowd->counted_in) {
        if ((*tally)->reader != crowd || (*tally)->has_other_readers || !(*tally)->topology->is_hostname)
            return false;
        vec_each (avoided, &crowd->affinity->avoided)
            avoids_itself |= *avoided == *tally;
    }
    return avoids_itself;
}
