#include "core/fit/tally.h"

#include "core/base/text.h"
#include "core/cluster/label_index.h"
#include "core/cluster/names.h"
#include "core/cluster/node_group.h"

/* What the work limit charges. These figures also bound memory, since most of this work leaves something behind. */
enum { STEPS_TO_TRY = 4, STEPS_TO_ENROL = 4, STEPS_TO_COUNT = 1, STEPS_TO_LOCATE_NODE = 16, STEPS_TO_COVER_NODE = 4 };

static bool spend_on_nodes(const struct snapshot *snapshot, struct work_limit *work, int steps_a_node)
{
    return work_limit_spend(work, (int64_t)MAX_OF(snapshot->node_infos.count, LEAST_NODES_FOR_WORK) * steps_a_node);
}

/* The element at `index`, after padding the list to that length with `filler`. */
static int *cell(struct arena *arena, int_list *list, int index, int filler)
{
    while (list->count <= index)
        vec_add(arena, list, filler);
    return &list->items[index];
}

int topology_shared_domain(struct topology *topology, const struct node *node)
{
    if (topology->is_hostname || !node->labels)
        return NO_DOMAIN;
    if (node->labels != topology->last_labels) {
        const int *domain = map_get(&topology->domain_by_value, labels_find(node->labels, topology->key));

        if (!domain)
            return NO_DOMAIN;
        topology->last_labels = node->labels;
        topology->last_domain = *domain;
    }
    return topology->last_domain;
}

static int find_domain(struct arena *arena, struct topology *topology, const struct node_info *node_info)
{
    const char *value = labels_find(node_info->node->labels, topology->key);

    if (!value)
        return NO_DOMAIN;
    int *domain = node_info->imagined && topology->is_hostname
                      ? cell(arena, &topology->own_domain, node_info->index, NO_DOMAIN)
                      : map_get(&topology->domain_by_value, value);
    if (!domain) {
        domain = arena_new(arena, int);
        *domain = NO_DOMAIN;
        map_put(&topology->domain_by_value, value, domain);
    }
    if (*domain == NO_DOMAIN)
        *domain = topology->domain_count++;
    return *domain;
}

static void locate_node_info(struct arena *arena, struct topology *topology, const struct node_info *node_info)
{
    int domain = find_domain(arena, topology, node_info);
    *cell(arena, &topology->domain_of_node, node_info->index, NO_DOMAIN) = domain;
}

/* NULL if it would have to be made past the limit on work. */
static struct topology *topology_get(struct snapshot *snapshot, const char *key, struct work_limit *work)
{
    struct topology *topology = map_get(&snapshot->topology_by_key, key);

    if (topology || !spend_on_nodes(snapshot, work, STEPS_TO_LOCATE_NODE))
        return topology;
    topology = arena_new(snapshot->arena, struct topology);
    topology->key = key;
    topology->is_hostname = text_equal(key, LABEL_HOSTNAME);
    snapshot_own_map(snapshot, &topology->domain_by_value, 0);
    map_put(&snapshot->topology_by_key, key, topology);
    vec_each (node_info, &snapshot->node_infos)
        locate_node_info(snapshot->arena, topology, *node_info);
    vec_add(snapshot->arena, &snapshot->topologies, topology);
    return topology;
}

static void note_label_keys(struct snapshot *snapshot, const struct node *node)
{
    for (int i = 0; node && node->labels && i < node->labels->count; i++)
        map_put(&snapshot->node_label_keys, node->labels->items[i].key, snapshot);
}

bool topology_key_is_used(struct snapshot *snapshot, const char *key)
{
    if (!snapshot->node_label_keys.count) {
        map_put(&snapshot->node_label_keys, LABEL_HOSTNAME, snapshot);
        map_each (entry, &snapshot->cluster->objects[KIND_NODE])
            note_label_keys(snapshot, entry->value);
        map_each (entry, &snapshot->cluster->objects[KIND_NODE_GROUP])
            note_label_keys(snapshot, ((const struct node_group *)entry->value)->template);
    }
    return map_get(&snapshot->node_label_keys, key);
}

static bool covers(const struct reach *reach, const struct node_info *node_info)
{
    return node_info->index < reach->covers_node_info.count && reach->covers_node_info.items[node_info->index];
}

/* Also keeps `least` up to date, until the last domain that had that few pods gains one. tally_least then recounts. */
void tally_count(struct tally *tally, const struct node_info *node_info, int sign)
{
    int domain = tally_domain(tally, node_info);

    if (domain == NO_DOMAIN || (tally->rule.reach && !covers(tally->rule.reach, node_info)))
        return;
    int pods = domain_counts_add(tally->arena, &tally->pods, domain, sign);
    tally->total += sign;
    if (!tally->domains_at_least)
        return;
    if (pods && pods < tally->least) {
        tally->least = pods;
        tally->domains_at_least = 1;
    } else {
        tally->domains_at_least += (pods == tally->least) - (pods - sign == tally->least);
    }
}

/* Pods count only on covered nodes, so the domains with pods are among those of the reach. */
int tally_least(struct tally *tally)
{
    if (!tally->pods.domains || tally->pods.domains < tally->rule.reach->domains)
        return 0;
    if (tally->domains_at_least)
        return tally->least;
    for (uint32_t i = 0; i < tally->pods.capacity; i++) {
        int pods = tally->pods.slots[i].pods;

        if (!pods)
            continue;
        if (!tally->domains_at_least || pods < tally->least) {
            tally->least = pods;
            tally->domains_at_least = 0;
        }
        tally->domains_at_least += pods == tally->least;
    }
    return tally->least;
}

static bool should_cover(const struct reach *reach, const struct node_info *node_info)
{
    return reach->topology->domain_of_node.items[node_info->index] != NO_DOMAIN &&
           reach->rule.covers_node(reach->rule.subject, node_info->node);
}

/* Adds the node to the reach or takes it out. The caller recounts the node's pods. */
static void set_covered(struct arena *arena, struct reach *reach, const struct node_info *node_info, bool covered)
{
    if (covers(reach, node_info) == covered)
        return;
    *cell(arena, &reach->covers_node_info, node_info->index, false) = covered;

    int *nodes = cell(arena, &reach->nodes, reach->topology->domain_of_node.items[node_info->index], 0);
    *nodes += covered ? 1 : -1;
    if (*nodes == (covered ? 1 : 0))
        reach->domains += covered ? 1 : -1;
}

const struct reach *reach_get(struct snapshot *snapshot, const char *id, const char *topology_key,
                              const struct reach_rule *rule, struct work_limit *work)
{
    struct reach *reach = map_get(&snapshot->reach_by_id, id);

    if (reach)
        return reach;
    struct topology *topology = topology_get(snapshot, topology_key, work);
    if (!topology || !spend_on_nodes(snapshot, work, STEPS_TO_COVER_NODE))
        return NULL;
    reach = arena_new(snapshot->arena, struct reach);
    *reach = (struct reach){.rule = *rule, .topology = topology};
    vec_each (node_info, &snapshot->node_infos)
        set_covered(snapshot->arena, reach, *node_info, should_cover(reach, *node_info));
    map_put(&snapshot->reach_by_id, arena_strdup(snapshot->arena, id), reach);
    vec_add(snapshot->arena, &snapshot->reaches, reach);
    return reach;
}

/* If the tally counts this class, links the two and counts the pods that are placed already. Returns false once the
 * tally's namespace has reached its limit on work. */
static bool enrol(struct snapshot *snapshot, struct tally *tally, struct pod_class *pod_class)
{
    const struct tally_rule *rule = &tally->rule;

    if (tally->last_tried == pod_class)
        return true;
    tally->last_tried = pod_class;
    /* Pairing a term with its holders is linear in what they store, and so is not limited. */
    if (!rule->held_term) {
        if (!work_limit_spend(rule->work, STEPS_TO_TRY + rule->steps))
            return false;
        if (!rule->counts_pod_class(snapshot, rule->subject, pod_class))
            return true;
        if (!work_limit_spend(rule->work, STEPS_TO_ENROL + pod_class->placed))
            return false;
    }
    vec_add(snapshot->arena, &pod_class->counted_in, tally);
    for (const struct pod_info *pod_info = pod_class->pod_infos; pod_info; pod_info = pod_info->next_in_pod_class)
        if (pod_info->node_info)
            tally_count(tally, pod_info->node_info, 1);
    return true;
}

/* Charges for the class's tallies beyond the free ones, and drops those whose namespace has reached its limit. */
void tallies_charge_move(struct pod_class *pod_class)
{
    int kept = FREE_TALLIES;

    for (int i = kept; i < pod_class->counted_in.count; i++) {
        struct tally *tally = pod_class->counted_in.items[i];

        if (tally->rule.held_term || work_limit_spend(tally->rule.work, STEPS_TO_COUNT))
            pod_class->counted_in.items[kept++] = tally;
    }
    pod_class->counted_in.count = kept;
}

/* A new tally finds the classes that it may count by their labels, and a new class finds the tallies that may count it
 * by their selectors. In both indexes, the namespace NULL stands for the whole cluster. */
struct tally_index {
    struct label_index *pod_classes, *tallies;
    struct map scope_by_namespace;
    struct namespace_scope {
        VEC(struct pod_class *) unindexed; /* most namespaces have no tally, so indexing waits for one */
    } whole_cluster;
    label_bucket_list found;
};

static struct tally_index *index_of(struct snapshot *snapshot)
{
    if (!snapshot->tally_index) {
        snapshot->tally_index = arena_new(snapshot->arena, struct tally_index);
        snapshot->tally_index->pod_classes = label_index_new(snapshot->arena);
        snapshot->tally_index->tallies = label_index_new(snapshot->arena);
        snapshot_own_map(snapshot, &snapshot->tally_index->scope_by_namespace, 0);
    }
    return snapshot->tally_index;
}

static struct namespace_scope *scope_of(struct snapshot *snapshot, const char *namespace)
{
    struct tally_index *index = index_of(snapshot);
    struct namespace_scope *scope = namespace ? map_get(&index->scope_by_namespace, namespace) : &index->whole_cluster;

    if (!scope) {
        scope = arena_new(snapshot->arena, struct namespace_scope);
        map_put(&index->scope_by_namespace, namespace, scope);
    }
    return scope;
}

static void index_pod_classes(struct snapshot *snapshot, const char *namespace)
{
    struct label_index *pod_classes = index_of(snapshot)->pod_classes;
    struct namespace_scope *scope = scope_of(snapshot, namespace);

    vec_each (pod_class, &scope->unindexed) {
        label_index_add_labels(pod_classes, namespace, (*pod_class)->key.labels, *pod_class);
        vec_each (term, &(*pod_class)->key.shape->family->anti_affinity)
            label_index_add_named(pod_classes, namespace, term->id, *pod_class);
    }
    scope->unindexed.count = 0;
}

static void enrol_existing_classes(struct snapshot *snapshot, struct tally *tally, const char *namespace)
{
    struct tally_index *index = index_of(snapshot);

    index_pod_classes(snapshot, namespace);
    index->found.count = 0;
    if (tally->rule.held_term) {
        label_index_add_named(index->tallies, namespace, tally->rule.held_term, tally);
        label_index_find_named(index->pod_classes, namespace, tally->rule.held_term, &index->found);
    } else {
        label_index_add_selector(index->tallies, namespace, tally->rule.pods, tally);
        label_index_find_labels(index->pod_classes, namespace, tally->rule.pods, &index->found);
    }
    vec_each (bucket, &index->found)
        vec_each (pod_class, &(*bucket)->items)
            if (!enrol(snapshot, tally, *pod_class))
                return;
}

struct tally *tally_get(struct snapshot *snapshot, const char *id, const char *topology_key,
                        const struct tally_rule *rule)
{
    struct tally *tally = map_get(&snapshot->tally_by_id, id);

    if (tally || work_limit_reached(rule->work))
        return tally;
    struct topology *topology = topology_get(snapshot, topology_key, rule->work);
    if (!topology)
        return NULL;
    if (!rule->namespaces.count)
        snapshot_list_namespace(snapshot, NULL);
    vec_each (namespace, &rule->namespaces)
        snapshot_list_namespace(snapshot, *namespace);
    tally = arena_new(snapshot->arena, struct tally);
    *tally = (struct tally){.rule = *rule, .arena = snapshot->arena, .topology = topology};
    tally->pods = (struct domain_counts){tally->first_slots, FIRST_DOMAIN_SLOTS, 0};
    if (!rule->namespaces.count)
        enrol_existing_classes(snapshot, tally, NULL);
    vec_each (namespace, &rule->namespaces)
        if (namespace == rule->namespaces.items || namespace[-1] != *namespace)
            enrol_existing_classes(snapshot, tally, *namespace);
    map_put(&snapshot->tally_by_id, arena_strdup(snapshot->arena, id), tally);
    vec_add(snapshot->arena, &snapshot->tallies, tally);
    return tally;
}

void tallies_meet_pod_class(struct snapshot *snapshot, struct pod_class *pod_class)
{
    const struct shape *shape = pod_class->key.shape;
    struct tally_index *index = index_of(snapshot);
    struct namespace_scope *scope = scope_of(snapshot, shape->namespace);

    vec_add(snapshot->arena, &scope->unindexed, pod_class);
    vec_add(snapshot->arena, &index->whole_cluster.unindexed, pod_class);
    if (!snapshot->tallies.count)
        return;
    index->found.count = 0;
    label_index_find_selectors(index->tallies, shape->namespace, pod_class->key.labels, &index->found);
    label_index_find_selectors(index->tallies, NULL, pod_class->key.labels, &index->found);
    vec_each (term, &shape->family->anti_affinity)
        label_index_find_named(index->tallies, shape->namespace, term->id, &index->found);
    vec_each (bucket, &index->found) {
        vec_keep(tally, &(*bucket)->items, enrol(snapshot, *tally, pod_class));
    }
}

void tallies_add_node(struct snapshot *snapshot, const struct node_info *node_info)
{
    vec_each (topology, &snapshot->topologies)
        locate_node_info(snapshot->arena, *topology, node_info);
    vec_each (reach, &snapshot->reaches)
        set_covered(snapshot->arena, *reach, node_info, should_cover(*reach, node_info));
}

void tallies_remove_node(struct snapshot *snapshot, const struct node_info *node_info)
{
    vec_each (reach, &snapshot->reaches)
        set_covered(snapshot->arena, *reach, node_info, false);
}

/* Counts the node's pods in or out of the tallies whose reach depends on taints. */
static void count_pod_infos(const struct node_info *node_info, int sign)
{
    for (const struct pod_info *pod_info = node_info->pod_infos; pod_info; pod_info = pod_info->next)
        vec_each (tally, &pod_info->pod_class->counted_in)
            if ((*tally)->rule.reach && (*tally)->rule.reach->rule.depends_on_taints)
                tally_count(*tally, node_info, sign);
}

void tallies_retaint_node(struct snapshot *snapshot, const struct node_info *node_info)
{
    bool counted_out = false;

    vec_each (reach, &snapshot->reaches) {
        if (!(*reach)->rule.depends_on_taints)
            continue;
        if (!counted_out)
            count_pod_infos(node_info, -1);
        counted_out = true;
        set_covered(snapshot->arena, *reach, node_info, should_cover(*reach, node_info));
    }
    if (counted_out)
        count_pod_infos(node_info, 1);
}
