/* What a cluster's nodes cost, added up in several ways. Prices are for an hour, in the currency of the input. */
#pragma once

#include "core/cluster/cluster.h"
#include "core/cluster/readings.h"
#include "core/plan/plan.h"

enum billed { BILLED_CPU, BILLED_MEMORY, BILLED_GPU, BILLED_COUNT };
extern const char *const billed_names[BILLED_COUNT];

/* Cores, bytes and devices. */
struct billed_amounts {
    double of[BILLED_COUNT];
};

/* A sum of prices, with counts of the items whose price is known and unknown. It is only a lower bound if any item is
 * unpriced. */
struct spend {
    double per_hour;
    int priced, unpriced;
};

/* One row of the report: a node, a group, an instance type, a namespace or the whole cluster. */
struct cost_totals {
    const char *name;
    struct spend spend;
    int nodes, pods;
    int measured_pods; /* the pods whose usage is included in `used` */
    struct billed_amounts paid, requested, used;
};

/* The most expensive comes first. */
typedef VEC(struct cost_totals *) cost_totals_list;

struct idle_node {
    struct cost_totals totals;
    const struct plan_node *planned;
};

struct cost_report {
    struct cost_totals total, spot;
    cost_totals_list groups, instance_types, namespaces;
    struct spend unrequested; /* the part of the total that no namespace is charged */
    VEC(struct idle_node) idle;
    struct spend removed, added; /* the nodes that the plan removes and adds */
    double swaps_save;
    /* The swaps that --replace-nodes would begin with, if it is off. cost_report_build leaves this zeroed. */
    struct {
        bool known;
        int nodes;
        double saves;
    } replacing;
};

/* The report lives in `arena`, and points into the cluster and the plan. */
struct cost_report cost_report_build(struct arena *arena, const struct cluster *cluster, const struct plan *plan);

/* For an hour; NaN if it is unknown. */
double price_of_planned_node(const struct cluster *cluster, const object_list *price_tables, const struct plan *plan,
                             const struct plan_node *planned);
bool spend_is_unknown(struct spend spend);
/* Whether the plan neither removes nor replaces the node. */
bool plan_keeps(const struct plan_node *node);
/* What the plan saves; NaN if a price that it needs is unknown. */
double cost_report_net_saving(const struct cost_report *report);
