#include "core/act/nodes/actor.h"

#include "core/act/nodes/cloud_calls.h"
#include "core/act/nodes/marks.h"
#include "core/act/nodes/removal.h"
#include "core/act/nodes/swap.h"

struct actor *actor_open(const struct actor_env *env)
{
    struct actor *actor = mem_zeroed(sizeof *actor);

    actor->env = *env;
    actor->loop = kube_loop(env->kube);
    actor_begin_scan(actor);
    return actor;
}

void actor_close(struct actor *actor)
{
    if (!actor)
        return;
    removals_free(actor);
    marks_free(actor);
    swaps_free(actor);
    cloud_calls_free(actor);
    free(actor);
}

void actor_carry_out(struct actor *actor, const struct plan *plan)
{
    cloud_calls_start(actor, plan);
    removals_follow(actor, plan);
    marks_follow(actor, plan);
    swaps_follow(actor, plan);
}

void actor_begin_scan(struct actor *actor)
{
    enum { TO_CLEAN_UP = 10 }; /* with soft taints turned off, old ones still come off */
    int most = actor->env.settings->max_bulk_soft_taint_count;

    actor->soft_taints_left = most ? most : TO_CLEAN_UP;
}

void actor_wind_down(struct actor *actor)
{
    removals_drop_all(actor, "the autoscaler is stopping");
}

bool actor_idle(const struct actor *actor)
{
    return !actor->removals.count;
}
