/* Counts of certain pods by topology domain, kept up to date as the layout changes, so that the affinity and spread
 * filters look a number up where the scheduler scans the cluster. A tally is made when a filter first needs it. */
#pragma once

#include "core/fit/layout.h"

enum { NO_DOMAIN = -1 };

typedef VEC(int) int_list;

/* The values that one label takes, numbered. */
struct topology {
    const char *key;
    bool is_hostname;
    int_list domain_of_slot;
    int_list own_domain; /* by slot index: the hostname domain of an imagined slot there */
    struct map domain_by_value;
    int domain_count;
    const struct labels *last_labels; /* the last question to topology_shared_domain, and its answer */
    int last_domain;
};

/* Which nodes a tally is about. `subject` must last as long as the layout. */
struct reach_rule {
    const void *subject;
    bool (*covers_node)(const void *subject, const struct node *node);
    bool depends_on_taints;
};

/* The nodes that count. Most spread constraints have the same ones, so their tallies share this. */
struct reach {
    struct reach_rule rule;
    struct topology *topology;
    int_list covers_slot;
    int_list nodes; /* by domain */
    int domains;    /* how many have a node */
    int changes;    /* to the set of those domains */
};

/* Which pods a tally is about. `subject` must last as long as the layout. */
struct tally_rule {
    const void *subject;
    bool (*counts_crowd)(struct layout *layout, const void *subject, const struct crowd *crowd);
    const struct reach *reach; /* NULL: every node that has the label */
};

struct tally {
    struct tally_rule rule;
    struct arena *arena;
    struct topology *topology;
    int_list pods; /* by domain; those past the end have none */
    int total;
    const struct crowd *reader; /* of an affinity tally: the first crowd whose filter looks it up */
    bool has_other_readers;

    /* Only with a reach: */
    int least, domains_at_least; /* the fewest pods in its domains, and how many have that; 0 of them means stale */
    int reach_changes;           /* when those were counted */
};

/* Rules with equal `id`s must count the same. `topology_key` is interned. */
const struct reach *reach_get(struct layout *layout, const char *id, const char *topology_key,
                              const struct reach_rule *rule);
struct tally *tally_get(struct layout *layout, const char *id, const char *topology_key, const struct tally_rule *rule);

/* The domain that a new node like this one would share with others, or NO_DOMAIN if there is none so far. */
int topology_shared_domain(struct topology *topology, const struct node *node);

static inline int tally_domain(const struct tally *tally, const struct slot *slot)
{
    return tally->topology->domain_of_slot.items[slot->index];
}

static inline int tally_pods(const struct tally *tally, int domain)
{
    return domain != NO_DOMAIN && domain < tally->pods.count ? tally->pods.items[domain] : 0;
}

/* The fewest pods in any domain that has a covered node; 0 if there is none. */
int tally_least(struct tally *tally);

/* For layout.c. */
void tally_count(struct tally *tally, const struct slot *slot, int sign);
void tallies_meet_crowd(struct layout *layout, struct crowd *crowd);
void tallies_add_slot(struct layout *layout, const struct slot *slot);
void tallies_remove_slot(struct layout *layout, const struct slot *slot);
void tallies_retaint_slot(struct layout *layout, const struct slot *slot);
