/* A decision in the background: the loop goes on while the child works.
 *
 * Decisions about nodes, replicas and sizes run side by side, each from a copy of the policies' ctx.state. A plan that
 * changes a policy's state is delivered only if no other plan has changed that state since the copy was made.
 * Otherwise the job joins a queue, and decides again when it is first. While the queue is not empty, every job whose
 * plan changes any state joins it too, so the first job cannot lose again. Plans that change no state never wait. */
#pragma once

#include "core/decide/decider.h"
#include "core/net/timer.h"

/* `plan` is NULL on failure, and otherwise lasts until job_free. */
typedef void job_done(void *context, const struct plan *plan, const struct error *err);

/* The jobs whose `done` stores ctx.state in one history, before it returns. */
struct job_group {
    const struct history *history;
    void (*prepare)(void *context); /* brings the cluster up to date, before a job's second or later child */
    void *context;
    VEC(struct job *) queue;
};

/* Zero it first. */
struct job {
    struct job_group *group; /* may be set before the first start */
    struct decider decider;
    struct ev_loop *loop;
    struct expander_relay *relay; /* or NULL */
    ev_io ended;
    struct timer deadline, turn;
    job_done *done;
    void *context;
    bool running;         /* also while it waits in the queue */
    struct error failure; /* why the child did not start; reported from the loop */
};

/* Frees the job's last plan. The cluster, history, settings and policy set must outlive the run. */
void job_start(struct job *job, struct ev_loop *loop, const struct decision_input *input, job_done *done,
               void *context);
/* Lets the child of a job that has just started work on, but holds back its plan until job_release. */
void job_hold(struct job *job);
void job_release(struct job *job);
/* Stops it without its callback, if it is running. */
void job_free(struct job *job);
