/* A scenario: a world at its start, a timeline of what happens to it, and what is expected of the outcome. */
#pragma once

#include "core/sim/scenario/curve.h"
#include "core/sim/world/world.h"

enum step_action { STEP_SCALE, STEP_LOAD, STEP_JOB, STEP_INTERRUPT, STEP_OUTAGE };

struct step {
    double at, every; /* seconds; `every` is infinity for a step that happens once */
    enum step_action action;
    struct controller *controller; /* to scale, load or run */
    struct pool *pool;             /* to interrupt or run dry */
    const char *metric;            /* of a load */
    struct curve amount;           /* the replicas, or the load */
    struct share count;            /* a Job's pods, or the nodes to interrupt */
    double length;                 /* a Job's run, an interruption's notice, or an outage */
    bool silent;                   /* of an outage: orders time out instead of failing */
    bool untold;                   /* it is one of a recording's many */
};

/* A figure of the results, by its path in their JSON, and the range that it must be in. */
struct expected_figure {
    const char *path;
    double least, most;
};

struct recorded_group {
    const char *name;
    double node_hours;
};

/* Zero it first. */
struct scenario {
    struct cluster cluster;
    struct world world;
    const char *name;
    double start, duration;
    double resolution; /* how often a daily curve is looked at */
    VEC(struct step) timeline;
    VEC(struct expected_figure) expected;
    VEC(struct recorded_group) recorded_groups; /* what really ran, if it is a replay of the whole of a recording */
};

struct scenario_input {
    string_list paths;
    const char *text; /* if not NULL, stands for the one path */
    double start;     /* 0 leaves it to the scenario */
    const struct settings *settings;
};

/* Call scenario_free either way. */
[[nodiscard]] bool scenario_read(struct scenario *scenario, const struct scenario_input *input, struct error *err);
void scenario_free(struct scenario *scenario);
