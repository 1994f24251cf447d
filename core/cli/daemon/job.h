/* A decision in the background: the loop goes on while the child works. */
#pragma once

#include "core/decide/decider.h"
#include "core/net/timer.h"

/* `plan` is NULL on failure, and otherwise lasts until job_free. */
typedef void job_done(void *context, const struct plan *plan, const struct error *err);

/* Zero it first. */
struct job {
    struct decider decider;
    struct ev_loop *loop;
    ev_io ended;
    struct timer deadline;
    job_done *done;
    void *context;
    bool running;
    struct error failure; /* of the start, reported from the loop */
};

/* Frees the job's last plan. The cluster, history, settings and policy set must outlive the run. */
void job_start(struct job *job, struct ev_loop *loop, const struct decision_input *input, job_done *done,
               void *context);
/* Stops it without its callback, if it is running. */
void job_free(struct job *job);
