/* The leader's work on nodes. A decision starts when a pod turns unschedulable, and at a scan if anything has changed
 * or is due. Its plan goes to the actor, the reporter, the metrics and the status ConfigMap.
 *
 * A decision that only pending pods have asked for leaves scale-down, the status and most gauges to the next scan.
 * The decision for a lone pod is made while the batcher waits for further pods, and is thrown away if one comes. */
#pragma once

#include "core/act/capacity/capacity_writer.h"
#include "core/act/nodes/actor.h"
#include "core/daemon/batcher.h"
#include "core/daemon/blocked_nodes.h"
#include "core/daemon/loop_env.h"
#include "core/daemon/plan_summary.h"
#include "core/daemon/trend.h"

struct node_loop {
    struct loop_env *env;
    struct actor *actor;                 /* NULL in a dry run, or without a provider */
    struct interruptions *interruptions; /* NULL without an actor or a queue */
    struct status *status;               /* NULL in those cases, and with --write-status-configmap=false */
    struct capacity_writer *capacity;    /* NULL whenever `actor` is */
    struct batcher batcher;
    struct job decision;
    struct timer wake;
    bool wanted;                        /* a decision should start as soon as one can */
    bool wants_all;                     /* more than pending pods has asked for it, so it must judge the nodes too */
    bool early;                         /* the decision is for a lone pod, and is held until that pod's batch closes */
    bool batch_closed, history_changed; /* since the last decision started */
    uint64_t decided_revision;          /* of the cluster, when the last decision started */
    double next_due;                    /* wall clock: when the last plan's first wait ends */
    double decision_started;            /* steady clock */
    char *decision_failure;             /* why the last decision failed, or NULL */
    struct plan_summary last_plan;
    struct trend trend;
    struct blocked_nodes blocked;
};

void node_loop_begin(struct node_loop *nodes, struct loop_env *env);
/* Stops every write at once, and closes the provider. */
void node_loop_end(struct node_loop *nodes);
/* Starts a decision if anything has changed or is due. */
void node_loop_scan(struct node_loop *nodes);
/* The input of a decision that starts now. It points into `scratch`. */
struct decision_input node_loop_input(struct node_loop *nodes, struct arena *scratch);
/* Asks for a whole decision now. */
void node_loop_wake(struct node_loop *nodes);
/* Asks for a decision if the change calls for one. The arguments are those of informer_changed. */
void node_loop_note_change(struct node_loop *nodes, enum kind kind, const void *object);
/* Abandons the decision that is running, and asks for another. */
void node_loop_start_over(struct node_loop *nodes);
/* Starts nothing new, and untaints the nodes that were being removed. */
void node_loop_wind_down(struct node_loop *nodes);
