/* A tally counts the pods that match a rule, by topology domain. The snapshot updates it whenever a pod is placed or
 * lifted, so the affinity and spread filters look up a number where the scheduler scans the cluster. A tally is made
 * when a filter first needs it, and is shared by all pod classes that have the same rule. */
#pragma once

#include "core/fit/domain_counts.h"
#include "core/fit/snapshot.h"
#include "core/fit/work_limit.h"

enum { NO_DOMAIN = -1 };
/* How many tallies a pod's move may update, or its check may read, before each further one costs its namespace work. */
enum { FREE_TALLIES = 256 };

typedef VEC(int) int_list;

/* A topology key. Each value that nodes have for that label is a domain, and domains are numbered from 0. */
struct topology {
    const char *key;
    bool is_hostname;
    int_list domain_of_node;
    int_list own_domain; /* by node index: the hostname domain that an imagined node at that index gets */
    struct map domain_by_value;
    int domain_count;
    const struct labels *last_labels; /* with `last_domain`, caches the last answer of topology_shared_domain */
    int last_domain;
};

/* Selects nodes. `subject` is passed to `covers_node`, and must last as long as the snapshot. */
struct reach_rule {
    const void *subject;
    bool (*covers_node)(const void *subject, const struct node *node);
    bool depends_on_taints;
};

/* The nodes that are eligible for a spread constraint. Most constraints have the same nodes, and share one reach. */
struct reach {
    struct reach_rule rule;
    struct topology *topology;
    int_list covers_node_info;
    int_list nodes; /* by domain */
    int domains;    /* how many domains have an eligible node */
};

/* Selects pods. `subject` is passed to `counts_pod_class`, and must last as long as the snapshot. With a `held_term`,
 * that function is not called. */
struct tally_rule {
    const void *subject;
    bool (*counts_pod_class)(struct snapshot *snapshot, const void *subject, const struct pod_class *pod_class);
    const struct reach *reach; /* NULL: every node that has the label */
    string_list namespaces;    /* sorted. It counts no pod outside these, and is not asked about one. Empty: any */

    /* One of these two narrows the classes that it is asked about. */
    const struct selector *pods; /* it counts no pod that this does not select */
    const char *held_term;       /* it counts just the pods that have the anti-affinity term with this id */

    /* Of the namespace whose rule this is. Past that limit the counts are wrong, except those of a `held_term`. */
    struct work_limit *work;
    int steps; /* what one call of `counts_pod_class` may cost */
};

struct tally {
    struct topology *topology;
    struct domain_counts pods;
    int total;
    int least, domains_at_least; /* among the domains with pods: the fewest, and how many have so few (0: recount) */
    struct domain_count first_slots[FIRST_DOMAIN_SLOTS]; /* of `pods`, until it outgrows them */
    struct arena *arena;
    const struct pod_class *last_tried; /* a class that repeats a term is offered once for each copy */
    const struct pod_class *reader;     /* the first class whose check reads it */
    bool has_other_readers;
    struct tally_rule rule;
};

/* Each finds the one with this `id`, or makes it. Rules with equal `id`s must select alike.
 * `topology_key` is interned. Each returns NULL if it would have to make one past the limit on work. */
const struct reach *reach_get(struct snapshot *snapshot, const char *id, const char *topology_key,
                              const struct reach_rule *rule, struct work_limit *work);
struct tally *tally_get(struct snapshot *snapshot, const char *id, const char *topology_key,
                        const struct tally_rule *rule);

static inline void tally_add_reader(struct tally *tally, const struct pod_class *reader)
{
    tally->has_other_readers |= tally->reader && tally->reader != reader;
    tally->reader = tally->reader ? tally->reader : reader;
}

/* For a rule that counts pods of the shape's namespace alone. The list points into the shape. */
static inline string_list own_namespace(const struct shape *shape)
{
    return (string_list){(const char **)&shape->namespace, 1, 1};
}

/* Whether any node or group's template has this label. The operator decides how many such keys there are. */
bool topology_key_is_used(struct snapshot *snapshot, const char *key);
/* The domain that a new node like this one would join, or NO_DOMAIN if no node so far is in that domain. */
int topology_shared_domain(struct topology *topology, const struct node *node);

static inline int tally_domain(const struct tally *tally, const struct node_info *node_info)
{
    return tally->topology->domain_of_node.items[node_info->index];
}

static inline int tally_pods(const struct tally *tally, int domain)
{
    return domain_counts_get(&tally->pods, domain);
}

/* The fewest pods in any domain that has a covered node; 0 if there is none. */
int tally_least(struct tally *tally);

/* For snapshot.c, which reports every change to the snapshot. */
void tally_count(struct tally *tally, const struct node_info *node_info, int sign);
void tallies_charge_move(struct pod_class *pod_class);
void tallies_meet_pod_class(struct snapshot *snapshot, struct pod_class *pod_class);
void tallies_add_node(struct snapshot *snapshot, const struct node_info *node_info);
void tallies_remove_node(struct snapshot *snapshot, const struct node_info *node_info);
void tallies_retaint_node(struct snapshot *snapshot, const struct node_info *node_info);
