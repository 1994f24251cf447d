/* Which disruption budgets cover a pod, and how much of each is left. It lives for one decision, in its arena. */
#pragma once

#include "core/cluster/budget.h"
#include "core/cluster/cluster.h"

struct allowance {
    const struct budget *budget;
    int32_t initial, left; /* disruptions; the decision spends from `left` */
};

typedef VEC(struct allowance *) allowance_list;

struct budget_index *budget_index_new(struct arena *arena, const struct cluster *cluster);
/* Sorted by name. A budget that did not parse covers its whole namespace, and allows nothing. */
const allowance_list *budget_index_covering(struct budget_index *index, const struct pod *pod);
