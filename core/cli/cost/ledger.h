/* What a cluster's nodes cost, added up in several ways. Prices are for an hour, in the currency of the input. */
#pragma once

#include "core/cluster/cluster.h"
#include "core/cluster/replicas/readings.h"
#include "core/decide/plan.h"

enum billed { BILLED_CPU, BILLED_MEMORY, BILLED_GPU, BILLED_COUNT };
extern const char *const billed_names[BILLED_COUNT];

/* Cores, bytes and devices. */
struct load {
    double of[BILLED_COUNT];
};

/* A sum of prices. It is a lower bound while `unpriced` is not 0, and says nothing while `priced` is. */
struct spend {
    double per_hour;
    int priced, unpriced;
};

struct account {
    const char *name;
    struct spend spend;
    int nodes, pods;
    int measured_pods; /* those that `used` counts */
    struct load paid, requested, used;
};

/* Dearest first. */
typedef VEC(struct account *) account_list;

struct idle_node {
    struct account account;
    const struct plan_node *verdict;
};

struct ledger {
    struct account total, spot;
    account_list groups, instance_types, namespaces;
    struct spend unrequested; /* the part of the total that no namespace is charged */
    VEC(struct idle_node) idle;
    struct spend removed, added; /* by the plan; each counts nodes */
    double swaps_save;
};

/* It lives in `arena`, and points into the cluster and the plan. */
struct ledger ledger_draw_up(struct arena *arena, const struct cluster *cluster, const struct plan *plan);

bool spend_is_unknown(struct spend spend);
/* Neither removes nor replaces. */
bool plan_keeps(const struct plan_node *node);
/* What the plan saves; NaN if a price that it needs is unknown. */
double ledger_net_saving(const struct ledger *ledger);

/* The form that docs/diagnosis.md describes. */
cJSON *ledger_to_json(struct arena *arena, const struct ledger *ledger);
/* `readings` may be NULL. */
void ledger_print_table(struct arena *arena, const struct ledger *ledger, const struct readings *readings);
