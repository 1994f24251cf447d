#include "core/daemon/job.h"

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/source/expander_relay.h"

static void stop_watching(struct job *job)
{
    if (!job->running)
        return;
    ev_io_stop(job->loop, &job->ended);
    timer_stop(&job->deadline);
    timer_stop(&job->turn);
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

static policy_state_list copy_states(struct arena *arena, policy_state_list states)
{
    policy_state_list copy = {0};

    vec_each (state, &states)
        vec_add(arena, &copy,
                (struct policy_state){arena_strdup(arena, state->policy), arena_strdup(arena, state->json)});
    return copy;
}

/* A restarted child sees the cluster as it is now, so the time and the policies' states must be as recent. */
static void update_input(struct job *job)
{
    struct arena *arena = &job->decider.arena;

    job->decider.input.now = clock_wall();
    if (!job->group)
        return;
    job->group->prepare(job->group->context);
    job->decider.input.policies.states = copy_states(arena, history_policy_states(arena, job->group->history));
}

static const char *find_state(const policy_state_list *states, const char *policy)
{
    vec_each (state, states)
        if (text_equal(state->policy, policy))
            return state->json;
    return NULL;
}

/* Whether storing the plan's states could undo another plan's, or make the first job in the queue lose again. */
static bool must_wait(struct job *job, const struct plan *plan)
{
    const struct job_group *group = job->group;

    if (!group || !plan->policies.states.count)
        return false;
    if (group->queue.count && group->queue.items[0] != job)
        return true;
    policy_state_list present = history_policy_states(&job->decider.arena, group->history);
    return vec_any(changed, &plan->policies.states,
                   !text_equal(find_state(&present, changed->policy),
                               find_state(&job->decider.input.policies.states, changed->policy)));
}

static void join_queue(struct job *job)
{
    struct job_group *group = job->group;

    job->running = true;
    if (!group->queue.count || group->queue.items[0] != job)
        vec_push(&group->queue, job);
    if (group->queue.items[0] == job)
        timer_start(&job->turn, 0);
}

/* The next job starts from the loop, and so after this job's states have been stored. */
static void leave_queue(struct job *job)
{
    struct job_group *group = job->group;

    if (!group || !group->queue.count)
        return;
    bool was_first = group->queue.items[0] == job;
    vec_keep(waiting, &group->queue, *waiting != job);
    if (!group->queue.count)
        vec_free(&group->queue);
    else if (was_first)
        timer_start(&group->queue.items[0]->turn, 0);
}

static void on_turn(void *context)
{
    struct job *job = context;

    update_input(job);
    watch_child(job, decider_restart(&job->decider, &job->failure));
}

static void collect(void *context)
{
    struct job *job = context;
    struct error err = job->failure;

    stop_watching(job);
    if (!*err.message) {
        child_wait(&job->decider.child, 0);
        if (!job->decider.child.page->finished)
            update_input(job);
    }
    enum decider_status status = *err.message ? DECIDER_FAILED : decider_collect(&job->decider, 0, &err);
    const struct plan *plan = status == DECIDER_DONE ? decider_plan(&job->decider) : NULL;
    if (status == DECIDER_AGAIN) {
        watch_child(job, true);
    } else if (plan && must_wait(job, plan)) {
        join_queue(job);
    } else {
        leave_queue(job);
        job->done(job->context, plan, &err);
    }
}

static void on_ended(struct ev_loop *, ev_io *watcher, int)
{
    collect(watcher->data);
}

void job_start(struct job *job, struct ev_loop *loop, const struct decision_input *input, job_done *done, void *context)
{
    struct decision_input own = *input;

    job_free(job);
    *job = (struct job){.group = job->group, .loop = loop, .done = done, .context = context};
    ev_init(&job->ended, on_ended);
    job->ended.data = job;
    timer_prepare(&job->deadline, loop, collect, job);
    timer_prepare(&job->turn, loop, on_turn, job);

    /* Copy what may change before the child has to be restarted. */
    struct arena *arena = &job->decider.arena;
    own.nodes.hold = arena_strdup(arena, input->nodes.hold);
    own.policies.states = copy_states(arena, input->policies.states);
    job->relay = expander_relay_open(loop, &own);
    watch_child(job, decider_start(&job->decider, &own, &job->failure));
}

void job_hold(struct job *job)
{
    ev_io_stop(job->loop, &job->ended);
}

void job_release(struct job *job)
{
    if (!*job->failure.message)
        ev_io_start(job->loop, &job->ended);
}

void job_free(struct job *job)
{
    stop_watching(job);
    leave_queue(job);
    decider_free(&job->decider);
    expander_relay_close(job->relay);
    job->relay = NULL;
}
