/* What a cluster's nodes cost, added up in several ways. Prices are for an hour, in the currency of the input. */
#pragma once

#include "core/cluster/cluster.h"
#include "core/decide/plan.h"

enum billed { BILLED_CPU, BILLED_MEMORY, BILLED_GPU, BILLED_COUNT };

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

/* A node is idle below this share of each of its resources. */
#define IDLE_SHARE 0.3

/* It lives in `arena`, and points into the cluster and the plan. */
struct ledger ledger_draw_up(struct arena *arena, const struct cluster *cluster, const struct plan *plan);
