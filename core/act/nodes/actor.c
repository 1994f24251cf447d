#include "core/act/nodes/actor.h"

#include "core/act/nodes/cloud_calls.h"
#include "core/act/nodes/fleet_labels.h"
#include "core/act/nodes/marks.h"
#include "core/act/nodes/object_write.h"
#include "core/act/nodes/provisioning_writer.h"
#include "core/act/nodes/removal.h"
#include "core/act/nodes/surges.h"
#include "core/act/nodes/swap.h"
#include "core/act/nodes/swap_edits.h"
#include "core/base/times.h"

struct actor *actor_open(const struct actor_env *env)
{
    struct actor *actor = mem_zeroed(sizeof *actor);

    actor->env = *env;
    actor->loop = kube_loop(env->kube);
    actor->soft_tainter = (struct soft_tainter){.cluster = env->cluster,
                                                .settings = env->settings,
                                                .history = env->history,
                                                .busy = &actor->marks,
                                                .write = marks_write_soft_taint,
                                                .context = actor};
    actor_begin_scan(actor);
    return actor;
}

void actor_close(struct actor *actor)
{
    if (!actor)
        return;
    removals_free(actor);
    surges_free(actor);
    object_writes_free(&actor->marks);
    object_writes_free(&actor->swap_edits);
    object_writes_free(&actor->labellings);
    swaps_free(actor);
    object_writes_free(&actor->request_writes);
    cloud_calls_free(actor);
    free(actor);
}

void actor_carry_out(struct actor *actor, const struct plan *plan)
{
    cloud_calls_start(actor, plan);
    if (!plan->only_grows) {
        removals_follow(actor, plan);
        fleet_labels_follow(actor, plan);
        marks_follow(actor, plan);
        swap_edits_start(actor, plan);
        swaps_follow(actor, plan);
    }
    provisioning_writes_start(actor, plan);
}

void actor_begin_scan(struct actor *actor)
{
    soft_taints_begin_scan(&actor->soft_tainter);
}

void actor_wind_down(struct actor *actor)
{
    removals_drop_all(actor, "the autoscaler is stopping");
}

void actor_obey_pauses(struct actor *actor)
{
    removals_obey_pauses(actor);
}

const char *actor_find_pause(const struct actor *actor, enum pause_kind kind, const char *group)
{
    return pause_find(actor->env.cluster, actor->env.settings->namespace, kind, group, clock_wall());
}

bool actor_idle(const struct actor *actor)
{
    return !actor->removals.count && surges_idle(actor);
}
