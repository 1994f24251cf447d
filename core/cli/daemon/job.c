#include "core/cli/daemon/job.h"

#include "core/base/times.h"

static void stop_watching(struct job *job)
{
    if (!job->running)
        return;
    ev_io_stop(job->loop, &job->ended);
    timer_stop(&job->deadline);
    job->running = false;
}

static void watch_child(struct job *job, bool started)
{
    job->running = true;
    timer_start(&job->deadline, started ? decider_deadline(&job->decider) : 0);
    if (started) {
        ev_io_set(&job->ended, job->decider.child.ended, EV_READ);
        ev_io_start(job->loop, &job->ended);
    }
}

static void collect(void *context)
{
    struct job *job = context;
    struct error err = job->failure;

    stop_watching(job);
    job->decider.input.now = clock_wall(); /* for another child, which sees the cluster as it now is */
    enum decider_status status = *err.message ? DECIDER_FAILED : decider_collect(&job->decider, 0, &err);
    if (status == DECIDER_AGAIN)
        watch_child(job, true);
    else
        job->done(job->context, status == DECIDER_DONE ? decider_plan(&job->decider) : NULL, &err);
}

static void on_ended(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    collect(watcher->data);
}

void job_start(struct job *job, struct ev_loop *loop, const struct decision_input *input, job_done *done, void *context)
{
    struct decision_input own = *input;

    job_free(job);
    *job = (struct job){.loop = loop, .done = done, .context = context};
    ev_init(&job->ended, on_ended);
    job->ended.data = job;
    timer_prepare(&job->deadline, loop, collect, job);

    /* These may change before a second child is needed. */
    struct arena *arena = &job->decider.arena;
    own.hold = arena_strdup(arena, input->hold);
    own.policies.states = (policy_state_list){0};
    vec_each (state, &input->policies.states)
        vec_add(arena, &own.policies.states,
                (struct policy_state){arena_strdup(arena, state->policy), arena_strdup(arena, state->json)});
    watch_child(job, decider_start(&job->decider, &own, &job->failure));
}

void job_free(struct job *job)
{
    stop_watching(job);
    decider_free(&job->decider);
}
