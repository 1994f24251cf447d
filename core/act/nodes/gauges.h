/* The metrics that Cluster Autoscaler's dashboards and alerts expect, under its names. docs/signals.md lists them. */
#pragma once

#include "core/plan/history.h"

/* Declares every metric, so that a counter is exported before it first rises. */
void gauges_open(const struct settings *settings);
void gauges_follow(const struct plan *plan, const struct cluster *cluster, const struct history *history,
                   const struct settings *settings);
/* The part of gauges_follow that holds for a plan that only grows. */
void gauges_follow_growth(const struct plan *plan, const struct cluster *cluster);
/* A scan has passed, with or without a decision. */
void gauges_note_scan(void);
void gauges_note_successful_scan(void);
void gauges_follow_removals(const struct history *history);
/* Drops the gauges that only a leader keeps true. */
void gauges_close(void);

void observe_duration(const char *function, double seconds);
void count_error(const char *type);
void count_scale_up(int nodes, struct gpu_kind gpu);
void count_failed_scale_up(const char *reason, int nodes, struct gpu_kind gpu);
void count_scale_down(const struct plan_node *node);
void count_eviction(bool succeeded);
void count_unregistered_removed(void);

static inline struct gpu_kind gpu_kind_copy(struct arena *arena, struct gpu_kind gpu)
{
    return (struct gpu_kind){arena_strdup(arena, gpu.resource), arena_strdup(arena, gpu.type),
                             arena_strdup(arena, gpu.dra_drivers)};
}
