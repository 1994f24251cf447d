#include "core/sim/play/runs.h"

#include <errno.h>
#include <poll.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

enum { PROGRESS_MILLISECONDS = 200 };

/* False when the caller is itself confined, as a spec is: its children cannot have the rights that a leak check needs.
 */
static bool checks_leaks;

static void *play_in_child(void *play, struct arena *out)
{
    struct outcome *outcome = play_scenario(play, out);

#ifdef __SANITIZE_ADDRESS__
    /* A child skips the leak check at exit, so it is made here. A play repeats one decision's leak many thousand times.
     */
    if (checks_leaks)
        __lsan_do_leak_check();
#endif
    return outcome;
}

static bool start(struct sim_run *run, struct error *err)
{
    child_free(&run->child);
    checks_leaks = !child_own_page;
    return child_start(&run->child, checks_leaks ? MAY_CHECK_LEAKS : 0, play_in_child, &run->play) ||
           error_set(err, "cannot start a process for the simulation: %s", strerror(errno));
}

static bool collect(struct sim_run *run, struct error *err)
{
    const struct child_page *page = run->child.page;
    struct play *play = &run->play;
    struct overrun overrun;

    child_wait(&run->child, 0);
    if (page->finished) {
        run->outcome = page->result;
        return !run->outcome->failure || error_set(err, "%s", run->outcome->failure);
    }
    if (!overrun_read(&run->arena, page, play->policies, play->settings->policy_timeout, &play->overruns, &overrun))
        return error_set(err, "the simulation ended early (%s)",
                         *page->last_words ? page->last_words : "its process was killed");
    /* The child's CPU time covers the whole play so far, not one decision. Charging it to the overrun would make the
     * hook fail for more nodes or workloads than in the daemon. */
    overrun.cpu_seconds = 0;
    vec_add(&run->arena, &play->overruns, overrun);
    vec_add(&run->arena, &play->overrun_decisions, page->decisions);
    return start(run, err);
}

bool sim_runs_play(struct sim_run *runs, int count, progress_listener *listener, struct error *err)
{
    for (int i = 0; i < count; i++)
        if (!start(&runs[i], err))
            return false;
    for (int waiting = 0; waiting < count; waiting += runs[waiting].outcome != NULL) {
        struct pollfd ended = {.fd = runs[waiting].child.ended, .events = POLLIN};
        double done = 0;

        for (int i = 0; i < count; i++)
            done += runs[i].child.page->progress / count;
        if (listener)
            listener(done);
        if (poll(&ended, 1, PROGRESS_MILLISECONDS) > 0 && !collect(&runs[waiting], err))
            return false;
    }
    return true;
}

void sim_run_free(struct sim_run *run)
{
    child_free(&run->child);
    arena_free(&run->arena);
}
