/* Once a namespace has reached its limit on work, the anti-affinity terms of its placed pods are no longer tried. Each
 * is taken to match every class that the index of labels offers it. One *blanket* tally then stands for all the
 * namespace's terms with one topology key, so no pod is placed against a term that was not tried. */
#include "core/fit/pod_affinity.h"

#include "core/base/intern.h"
#include "core/cluster/label_index.h"
#include "core/cluster/namespace.h"
#include "core/config/scheduler_config.h"
#include "core/fit/filters.h"
#include "core/fit/tally.h"

typedef VEC(struct tally *) tally_list;

struct blanket {
    struct tally *holders; /* the namespace's pods that have a term with the key; NULL if no node has that label */
    const struct pod_class *last_class; /* that has been given it */
    int64_t last_pass;                  /* the call of match_bucket that last met it */
};

/* An anti-affinity term of some pod class. Equal terms have holders in one namespace. */
struct held_term {
    const struct pod_term *term;
    const struct shape *holder;
    struct tally *holders;   /* NULL until the term matches some class */
    struct blanket *blanket; /* NULL until it is needed */
    struct work_limit *work; /* of the holder's namespace */
    int serial;              /* how many terms were found before this one */
};

struct pod_affinity_class {
    tally_list wanted;       /* for each affinity term: the pods that match all of the terms */
    tally_list avoided;      /* for each anti-affinity term: the pods that match it */
    tally_list avoiders;     /* for each held term that matches this class: the pods that hold it */
    tally_list blankets;     /* for the held terms that may match it, and were not tried */
    int held_terms_seen;     /* how many held terms it has been matched against */
    struct work_limit *work; /* of its namespace; NULL if it has no terms */
    bool wants_itself;
};

struct pod_affinity_snapshot {
    struct label_index *held_terms; /* by the namespaces that they are about, or under NULL if by none */
    label_bucket_list found;
    struct map held_term_by_id, blanket_by_id;
    struct work_limit unlimited; /* for blankets, whose work is linear */
    int64_t passes;              /* the calls of match_bucket so far */
    int pod_classes_seen;
    struct map namespace_labels; /* by name, for namespaces that have no object */
};

/* The only namespaces in which the term can match a pod. Empty if it may match in any, or lists too many to index. */
static string_list namespaces_of(const struct pod_term *term)
{
    enum { MOST_TO_INDEX = 8 };
    bool few = term->namespace_selector.matches_nothing && term->namespaces.count <= MOST_TO_INDEX;

    return few ? term->namespaces : (string_list){0};
}

/* What it may cost to try the term on one class. */
static int term_steps(const struct pod_term *term)
{
    return term->pods.requirements.count + term->namespace_selector.requirements.count;
}

static void list_held_term(struct snapshot *snapshot, const struct pod_term *term, const struct shape *holder)
{
    struct pod_affinity_snapshot *state = snapshot->state.pod_affinity;
    struct held_term *held = arena_new(snapshot->arena, struct held_term);
    string_list namespaces = namespaces_of(term);

    *held = (struct held_term){
        term, holder, NULL, NULL, work_limit_of(snapshot->work, holder->namespace), (int)state->held_term_by_id.count};
    map_put(&state->held_term_by_id, term->id, held);
    if (!namespaces.count)
        label_index_add_selector(state->held_terms, NULL, &term->pods, held);
    vec_each (namespace, &namespaces)
        label_index_add_selector(state->held_terms, *namespace, &term->pods, held);
}

/* Lists the anti-affinity terms of the classes that were made since the last call. */
static void find_held_terms(struct snapshot *snapshot)
{
    struct pod_affinity_snapshot *state = snapshot->state.pod_affinity;

    while (state->pod_classes_seen < snapshot->pod_classes.count) {
        const struct shape *shape = snapshot->pod_classes.items[state->pod_classes_seen++]->key.shape;

        vec_each (term, &shape->family->anti_affinity)
            if (!map_get(&state->held_term_by_id, term->id))
                list_held_term(snapshot, term, shape);
    }
}

static const struct labels *namespace_labels(struct snapshot *snapshot, const char *name)
{
    const struct namespace *namespace = cluster_get(snapshot->cluster, KIND_NAMESPACE, name);

    if (namespace)
        return namespace->labels;
    const struct labels *labels = map_get(&snapshot->state.pod_affinity->namespace_labels, name);
    if (!labels) {
        labels = labels_with(snapshot->arena, NULL, "kubernetes.io/metadata.name", name);
        map_put(&snapshot->state.pod_affinity->namespace_labels, name, (void *)labels);
    }
    return labels;
}

/* `incoming` means that the term belongs to the pod being scheduled, and not to one that is already placed. */
static bool term_matches(struct snapshot *snapshot, const struct pod_term *term, const struct pod_class *pod_class,
                         bool incoming)
{
    const char *namespace = pod_class->key.shape->namespace;
    bool listed = term->namespaces.count == 1
                      ? term->namespaces.items[0] == namespace
                      : vec_find_named(&term->namespaces, pod_class->key.shape->namespace) != NULL;

    if ((!listed && term->namespace_selector.matches_nothing) || !selector_matches(&term->pods, pod_class->key.labels))
        return false;
    /* For the pod being scheduled, the scheduler also tries the namespace selector on an empty set of labels. */
    return listed || selector_matches(&term->namespace_selector, namespace_labels(snapshot, namespace)) ||
           (incoming && selector_matches(&term->namespace_selector, NULL));
}

static bool matches_all_terms(struct snapshot *snapshot, const struct shape *shape, const struct pod_class *pod_class)
{
    vec_each (term, &shape->family->affinity)
        if (!term_matches(snapshot, term, pod_class, true))
            return false;
    return true;
}

static bool is_wanted(struct snapshot *snapshot, const void *shape, const struct pod_class *pod_class)
{
    return matches_all_terms(snapshot, shape, pod_class);
}

static bool is_avoided(struct snapshot *snapshot, const void *term, const struct pod_class *pod_class)
{
    return term_matches(snapshot, term, pod_class, true);
}

static bool has_term_with_key(struct snapshot *, const void *key, const struct pod_class *pod_class)
{
    vec_each (term, &pod_class->key.shape->family->anti_affinity)
        if (term->topology_key == key)
            return true;
    return false;
}

/* NULL past the limit on work. */
static struct tally *term_tally(struct snapshot *snapshot, const char *role, const struct pod_term *term,
                                struct tally_rule rule)
{
    return tally_get(snapshot, arena_printf(snapshot->arena, "%s %s", role, term->id), term->topology_key, &rule);
}

static void add_tally(struct snapshot *snapshot, const struct pod_class *reader, tally_list *list, struct tally *tally)
{
    if (!tally)
        return;
    tally_add_reader(tally, reader);
    vec_add(snapshot->arena, list, tally);
}

static void add_wanted_tallies(struct snapshot *snapshot, const struct pod_class *pod_class,
                               struct pod_affinity_class *rules)
{
    const struct shape *shape = pod_class->key.shape;
    struct tally_rule rule = {.subject = shape, .counts_pod_class = is_wanted, .work = rules->work};
    SCOPED(buffer) ids = {0};

    vec_each (term, &shape->family->affinity) {
        buffer_printf(&ids, "%s ", term->id);
        rule.steps += 1 + term_steps(term);
    }
    /* The interned address is a short name for the whole list of terms. */
    const char *role =
        arena_printf(snapshot->arena, "wanted %p", (void *)intern_in(snapshot->arena, buffer_text(&ids)));
    vec_each (term, &shape->family->affinity) {
        rule.namespaces = namespaces_of(term);
        rule.pods = &term->pods;
        add_tally(snapshot, pod_class, &rules->wanted, term_tally(snapshot, role, term, rule));
    }
}

static struct pod_affinity_class *prepare(struct snapshot *snapshot, const struct pod_class *pod_class)
{
    const struct shape *shape = pod_class->key.shape;
    struct pod_affinity_class *rules = arena_new(snapshot->arena, struct pod_affinity_class);

    if (!snapshot->state.pod_affinity) {
        snapshot->state.pod_affinity = arena_new(snapshot->arena, struct pod_affinity_snapshot);
        snapshot->state.pod_affinity->held_terms = label_index_new(snapshot->arena);
        snapshot->state.pod_affinity->unlimited.steps_left = INT64_MAX;
        snapshot_own_map(snapshot, &snapshot->state.pod_affinity->held_term_by_id, 0);
        snapshot_own_map(snapshot, &snapshot->state.pod_affinity->blanket_by_id, 0);
        snapshot_own_map(snapshot, &snapshot->state.pod_affinity->namespace_labels, 0);
    }
    /* An unlisted pod's anti-affinity is about its own namespace alone. */
    const struct namespace_pods *neighbours = map_get(&snapshot->cluster->pod_sums.by_namespace, shape->namespace);
    if (neighbours && neighbours->with_anti_affinity)
        snapshot_list_namespace(snapshot, shape->namespace);
    if (shape->family->affinity.count || shape->family->anti_affinity.count)
        rules->work = work_limit_of(snapshot->work, shape->namespace);
    if (shape->family->affinity.count)
        add_wanted_tallies(snapshot, pod_class, rules);
    vec_each (term, &shape->family->anti_affinity) {
        struct tally_rule rule = {.subject = term,
                                  .counts_pod_class = is_avoided,
                                  .namespaces = namespaces_of(term),
                                  .pods = &term->pods,
                                  .work = rules->work,
                                  .steps = term_steps(term)};
        add_tally(snapshot, pod_class, &rules->avoided, term_tally(snapshot, "avoided", term, rule));
    }
    rules->wants_itself = matches_all_terms(snapshot, shape, pod_class);
    return rules;
}

static bool satisfies_affinity(const struct pod_affinity_class *rules, const struct node_info *node_info)
{
    bool beside_all = true, anywhere = false;

    vec_each (tally, &rules->wanted) {
        int domain = tally_domain(*tally, node_info);
        if (domain == NO_DOMAIN)
            return false;
        beside_all &= tally_pods(*tally, domain) > 0;
        anywhere |= (*tally)->total > 0;
    }
    /* A pod that matches its own terms may go anywhere while no matching pod is placed, or it could never start. */
    return beside_all || (!anywhere && rules->wants_itself);
}

static bool any_nearby(const tally_list *tallies, const struct node_info *node_info)
{
    vec_each (tally, tallies)
        if (tally_pods(*tally, tally_domain(*tally, node_info)) > 0)
            return true;
    return false;
}

static struct blanket *blanket_of(struct snapshot *snapshot, struct held_term *held)
{
    static const struct selector every_pod;
    struct pod_affinity_snapshot *state = snapshot->state.pod_affinity;
    const char *key = held->term->topology_key;

    if (held->blanket)
        return held->blanket;
    /* All the keys that no node has share one blanket, which keeps no pod away. */
    bool is_used = topology_key_is_used(snapshot, key);
    const char *id = is_used ? arena_printf(snapshot->arena, "blanket %s %s", held->holder->namespace, key) : "";
    held->blanket = map_ensure(snapshot->arena, &state->blanket_by_id, id, struct blanket);
    if (is_used)
        held->blanket->holders = tally_get(snapshot, id, key,
                                           &(struct tally_rule){.subject = key,
                                                                .counts_pod_class = has_term_with_key,
                                                                .namespaces = own_namespace(held->holder),
                                                                .pods = &every_pod,
                                                                .work = &state->unlimited});
    return held->blanket;
}

static struct blanket *add_blanket(struct snapshot *snapshot, struct pod_class *pod_class, struct held_term *held)
{
    struct blanket *blanket = blanket_of(snapshot, held);

    if (blanket->last_class != pod_class)
        add_tally(snapshot, pod_class, &pod_class->state.pod_affinity->blankets, blanket->holders);
    blanket->last_class = pod_class;
    return blanket;
}

/* Returns false if the holder's namespace has reached its limit on work, so that the class needs the blanket. */
static bool match_held_term(struct snapshot *snapshot, struct pod_class *pod_class, struct held_term *held)
{
    enum { STEPS_TO_TRY = 4, STEPS_TO_ADD = 4 };
    struct tally_rule holders = {
        .subject = held, .namespaces = own_namespace(held->holder), .held_term = held->term->id, .work = held->work};

    if (!work_limit_spend(held->work, STEPS_TO_TRY + term_steps(held->term)))
        return false;
    if (!term_matches(snapshot, held->term, pod_class, false))
        return true;
    if (!work_limit_spend(held->work, STEPS_TO_ADD))
        return false;
    if (!held->holders)
        held->holders = term_tally(snapshot, "held", held->term, holders);
    add_tally(snapshot, pod_class, &pod_class->state.pod_affinity->avoiders, held->holders);
    return held->holders;
}

/* Matches the class against the terms of a bucket that it has not met, which are the last ones. Of the terms that share
 * a blanket only the newest stays in the bucket, since every class that has yet to meet the others will meet it too. */
static void match_bucket(struct snapshot *snapshot, struct pod_class *pod_class, struct label_bucket *bucket)
{
    void **terms = bucket->items.items;
    int first = bucket->items.count, seen = pod_class->state.pod_affinity->held_terms_seen;
    int64_t pass = ++snapshot->state.pod_affinity->passes;

    while (first && ((const struct held_term *)terms[first - 1])->serial >= seen) {
        if (match_held_term(snapshot, pod_class, terms[--first]))
            continue;
        struct blanket *blanket = add_blanket(snapshot, pod_class, terms[first]);
        if (blanket->last_pass == pass)
            terms[first] = NULL;
        blanket->last_pass = pass;
    }
    int kept = first;
    for (int i = first; i < bucket->items.count; i++)
        if (terms[i])
            terms[kept++] = terms[i];
    bucket->items.count = kept;
}

static void match_held_terms(struct snapshot *snapshot, struct pod_class *pod_class)
{
    struct pod_affinity_snapshot *state = snapshot->state.pod_affinity;

    state->found.count = 0;
    label_index_find_selectors(state->held_terms, pod_class->key.shape->namespace, pod_class->key.labels,
                               &state->found);
    label_index_find_selectors(state->held_terms, NULL, pod_class->key.labels, &state->found);
    vec_each (bucket, &state->found)
        match_bucket(snapshot, pod_class, *bucket);
    pod_class->state.pod_affinity->held_terms_seen = (int)state->held_term_by_id.count;
}

/* Charges for reading the class's avoiders beyond the free ones. Past a namespace's limit, blankets take their place.
 */
static void charge_avoiders(struct snapshot *snapshot, struct pod_class *pod_class)
{
    tally_list *avoiders = &pod_class->state.pod_affinity->avoiders;
    int kept = FREE_TALLIES;

    for (int i = kept; i < avoiders->count; i++) {
        struct tally *tally = avoiders->items[i];

        if (work_limit_spend(tally->rule.work, 1))
            avoiders->items[kept++] = tally;
        else
            add_blanket(snapshot, pod_class, (struct held_term *)tally->rule.subject);
    }
    avoiders->count = kept;
}

static inline const struct pod_affinity_class *find_rules(struct snapshot *snapshot, struct pod_class *pod_class)
{
    if (!pod_class->state.pod_affinity)
        pod_class->state.pod_affinity = prepare(snapshot, pod_class);

    struct pod_affinity_class *rules = pod_class->state.pod_affinity;
    const struct pod_affinity_snapshot *state = snapshot->state.pod_affinity;
    if (state->pod_classes_seen < snapshot->pod_classes.count)
        find_held_terms(snapshot);
    if (rules->held_terms_seen < (int)state->held_term_by_id.count)
        match_held_terms(snapshot, pod_class);
    return rules;
}

static struct fit_result check(struct snapshot *snapshot, struct pod_class *pod_class, struct node_info *node_info)
{
    const struct pod_affinity_class *rules = find_rules(snapshot, pod_class);

    if (rules->work && work_limit_reached(rules->work))
        return MISFIT(WORK_LIMIT_REACHED);
    if (!satisfies_affinity(rules, node_info))
        return MISFIT_FOR_NOW("node(s) didn't match pod affinity rules");
    if (any_nearby(&rules->avoided, node_info))
        return MISFIT("node(s) didn't match pod anti-affinity rules");
    if (rules->avoiders.count > FREE_TALLIES)
        charge_avoiders(snapshot, pod_class);
    if (any_nearby(&rules->avoiders, node_info))
        return MISFIT("node(s) didn't satisfy existing pods anti-affinity rules");
    if (any_nearby(&rules->blankets, node_info))
        return MISFIT(
            "node(s) may not satisfy the anti-affinity of existing pods whose namespace passed the limit on work");
    return FIT;
}

static const char *cannot_judge(struct arena *arena, const struct cluster *cluster, const struct shape *shape)
{
    vec_each (term, &shape->family->affinity)
        if (term->namespace_selector.requirements.count)
            return filter_needs_kind(arena, cluster, KIND_NAMESPACE);
    vec_each (term, &shape->family->anti_affinity)
        if (term->namespace_selector.requirements.count)
            return filter_needs_kind(arena, cluster, KIND_NAMESPACE);
    return NULL;
}

static unsigned more_shortcuts(const struct shape *shape)
{
    return (shape->family->anti_affinity.count ? 0 : SHORTCUT_FILL_NODE) |
           (shape->family->affinity.count ? 0 : SHORTCUT_SKIP_PLACING);
}

/* It applies to every pod, since any pod can be the target of another's anti-affinity. */
static bool applies(const struct shape *)
{
    return !scheduler_config.disabled[PLUGIN_INTER_POD_AFFINITY];
}

const struct filter pod_affinity_filter = {.applies = applies,
                                           .check = check,
                                           .cannot_judge = cannot_judge,
                                           .shortcuts = SHORTCUT_SHARE_ESTIMATE,
                                           .more_shortcuts = more_shortcuts};

void fit_make_tallies(struct snapshot *snapshot, struct pod_class *pod_class)
{
    if (applies(pod_class->key.shape))
        find_rules(snapshot, pod_class);
}

/* Every tally that counts the class must be by hostname and read by this class alone, and one of them must come from
 * the class's own anti-affinity. */
bool fit_only_keeps_apart(const struct pod_class *pod_class)
{
    bool avoids_itself = false;

    if (!(pod_class->shortcuts & SHORTCUT_SKIP_PLACING) || !fit_is_counted_privately(pod_class))
        return false;
    vec_each (tally, &pod_class->counted_in) {
        if (!(*tally)->topology->is_hostname)
            return false;
        avoids_itself |= (*tally)->rule.counts_pod_class == is_avoided;
    }
    return avoids_itself;
}

const struct tally *fit_first_avoided(const struct pod_class *pod_class)
{
    const struct pod_affinity_class *rules = pod_class->state.pod_affinity;

    return rules && rules->avoided.count ? rules->avoided.items[0] : NULL;
}

bool fit_follows(struct snapshot *snapshot, struct pod_class *pod_class, const struct pod_class *partner)
{
    if (!pod_class->key.shape->family->affinity.count || !applies(pod_class->key.shape))
        return false;
    if (!pod_class->state.pod_affinity)
        pod_class->state.pod_affinity = prepare(snapshot, pod_class);
    return matches_all_terms(snapshot, pod_class->key.shape, partner);
}
