#include "core/act/nodes/swap_metrics.h"

#include <string.h>

#include "core/base/metrics.h"

static struct metric steps =
    COUNTER_OF("autoscaler_replaced_nodes_total", "Nodes whose swap was started, finished or undone.", "step");
static struct metric under_way =
    GAUGE_OF("autoscaler_savings_replacing_nodes", "Nodes in swaps that are under way.", "step");
static struct metric saving =
    GAUGE_OF("autoscaler_savings_replacing_per_hour", "What the swaps that are under way will save.");
static struct metric interrupted = GAUGE_OF("autoscaler_savings_interrupted_nodes",
                                            "Nodes that the cloud is about to take, and that still have pods.");
static struct metric headroom =
    GAUGE_OF("autoscaler_savings_headroom_pods", "Pods that room is wanted for, is ready for, or is coming for.",
             "name", "state");
static struct metric due =
    GAUGE_OF("autoscaler_rotation_due_nodes", "Nodes that must be replaced, with those whose swap is under way.",
             "node_group", "reason");
static struct metric stopped =
    GAUGE_OF("autoscaler_rotation_stopped", "1 for a group whose rotation has stopped because its new nodes failed.",
             "node_group");

void count_swap_step(const char *step)
{
    metric_add(&steps, 1, step);
}

/* Returns whether any node is due. */
static bool set_rotation_gauges(const struct plan *plan)
{
    bool any = false;

    metrics_clear_gauges("autoscaler_rotation_");
    vec_each (group, &plan->groups)
        if (group->rotation_stop.why)
            metric_set(&stopped, 1, group->name);
    vec_each (node, &plan->nodes)
        if (node->due.reason) {
            metric_add(&due, 1, node->group, node->due.reason);
            any = true;
        }
    return any;
}

/* Any pod can read the metrics, so a name that holds NAMESPACE/NAME gives way to the name of its source. */
static const char *public_name(const struct plan_headroom *reserve)
{
    if (!strchr(reserve->name, '/'))
        return reserve->name;
    return *reserve->policy ? reserve->policy : "CapacityBuffer";
}

void swap_metrics_set(const struct settings *settings, const struct plan *plan, uint32_t interrupted_nodes)
{
    metrics_clear_gauges("autoscaler_savings_");
    if (settings->handle_interruptions)
        metric_set(&interrupted, interrupted_nodes);
    vec_each (reserve, &plan->savings.headroom) {
        metric_add(&headroom, reserve->wanted, public_name(reserve), "wanted");
        metric_add(&headroom, reserve->ready, public_name(reserve), "ready");
        metric_add(&headroom, reserve->upcoming, public_name(reserve), "coming");
    }
    if (!set_rotation_gauges(plan) && !settings->replace_nodes)
        return;
    metric_add(&steps, 0, "started");
    metric_add(&steps, 0, "finished");
    metric_add(&steps, 0, "undone");
    metric_set(&saving, 0);
    for (enum swap_step step = SWAP_START; step <= SWAP_DRAIN; step++)
        metric_set(&under_way, 0, swap_step_names[step]);
    vec_each (swap, &plan->savings.swaps) {
        metric_add(&under_way, (*swap)->remove.count, swap_step_names[(*swap)->step]);
        metric_add(&saving, (*swap)->saving);
    }
}

void swap_metrics_clear(void)
{
    metrics_clear_gauges("autoscaler_rotation_");
    metrics_clear_gauges("autoscaler_savings_");
}
