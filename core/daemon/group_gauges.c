#include "core/daemon/group_gauges.h"

#include <math.h>

#include "core/base/metrics.h"
#include "core/cluster/pricing.h"

static struct metric spend =
    GAUGE_OF("autoscaler_spend_per_hour", "The hourly price of the nodes whose price is known.", "node_group");
static struct metric unpriced =
    GAUGE_OF("autoscaler_spend_unpriced_nodes",
             "Nodes that autoscaler_spend_per_hour leaves out, as their price is unknown.", "node_group");
/* Cluster Autoscaler's gauges of these limits need a flag, so an alert could not rely on them. */
static struct metric limit =
    GAUGE_OF("autoscaler_node_group_limit", "A group's minimum and maximum size.", "node_group", "direction");

double group_gauges_follow(const struct plan *plan, const struct cluster *cluster)
{
    SCOPED(arena) arena = {0};
    object_list tables = cluster_list(&arena, cluster, KIND_PRICE_TABLE);
    SCOPED(map) groups = {0};
    double total = plan->nodes.count ? NAN : 0;

    group_gauges_clear();
    vec_each (group, &plan->groups) {
        map_put(&groups, group->name, group);
        metric_set(&limit, group->min_size, group->name, "minimum");
        metric_set(&limit, group->max_size, group->name, "maximum");
        metric_set(&spend, 0, group->name);
        metric_set(&unpriced, 0, group->name);
    }
    vec_each (planned, &plan->nodes) {
        const struct node *node = cluster_get(cluster, KIND_NODE, planned->name);
        const char *name = planned->group ? planned->group : "";
        const struct plan_group *group = map_get(&groups, name);

        if (!node) /* deleted while the plan was being made */
            continue;
        double price =
            price_of_node(&tables, node, cluster_get(cluster, KIND_NODE_GROUP, name), group ? group->price : NAN);
        if (isnan(price)) {
            metric_add(&unpriced, 1, name);
        } else {
            metric_add(&spend, price, name);
            total = isnan(total) ? price : total + price;
        }
    }
    return total;
}

void group_gauges_clear(void)
{
    metric_clear(&spend);
    metric_clear(&unpriced);
    metric_clear(&limit);
}
