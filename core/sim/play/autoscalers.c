#include "core/sim/play/autoscalers.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/files/snapshot_file.h"
#include "core/sim/world/controllers.h"
#include "core/sim/world/usage.h"

struct watched {
    const struct hpa *hpa;
    struct controller *controller; /* NULL if its target is not simulated */

    /* To save time, it is not decided again before `rests_until` while its workload stays at `revision`, as a decision
     * would only repeat `plan_workload`. */
    double rests_until;
    uint64_t revision;
    struct plan_workload plan_workload;
};

struct autoscalers {
    VEC(struct watched) all;
    double next_sync;
};

struct autoscalers *autoscalers_open(struct player *player)
{
    struct autoscalers *autoscalers = arena_new(&player->arena, struct autoscalers);
    hpa_list hpas = hpa_list_all(&player->scratch, player->world->cluster);

    vec_each (hpa, &hpas)
        vec_add(&player->arena, &autoscalers->all,
                (struct watched){.hpa = *hpa, .controller = controller_scaled_by(player->world, *hpa)});
    autoscalers->next_sync = hpas.count ? player->world->now : INFINITY;
    return autoscalers;
}

static struct observation *observe(struct player *player, const struct watched *watched)
{
    const struct cluster *cluster = player->world->cluster;
    const struct hpa *hpa = watched->hpa;
    struct observation *observation = arena_new(&player->scratch, struct observation);

    *observation = (struct observation){
        .hpa = hpa, .readings = arena_array(&player->scratch, const struct readings *, hpa->metrics.count)};
    observation->scale = watched->controller ? object_retain(scale_find(cluster, hpa)) : NULL;
    arena_defer(&player->scratch, object_release, observation->scale);
    if (!observation->scale) {
        observation->problem = "the scenario has no such Deployment, StatefulSet or ReplicaSet";
        return observation;
    }
    for (int i = 0; i < hpa->metrics.count; i++) {
        const struct readings *answer = usage_answer(player->world, watched->controller, &hpa->metrics.items[i]);

        arena_defer(&player->scratch, readings_release, answer);
        observation->readings[i] =
            answer ? answer : snapshot_file_readings(&player->scratch, cluster, hpa, &hpa->metrics.items[i]);
    }
    return observation;
}

static double earliest_to_come(double now, double earliest, double instant)
{
    return instant > now ? fmin(earliest, instant) : earliest;
}

/* The first instant at which time alone may change the decision: an earlier proposal leaves its window, an earlier
 * change leaves a rate limit's period, or a young pod starts to count. It is now if a policy may have looked at more
 * than the metrics. */
static double find_end_of_rest(const struct player *player, const struct watched *watched, const struct plan *plan,
                               const struct plan_workload *plan_workload)
{
    const struct hpa *hpa = watched->hpa;
    const struct hpa_past *past = replica_history_find(&player->replica_history, hpa);
    double now = player->world->now;

    if (!watched->controller)
        return INFINITY;
    if (!past || plan_workload->to != plan_workload->from || plan_workload->wants_samples ||
        plan_workload->has_ceiling || hpa->fallback_replicas || plan->policies.read_clock ||
        plan->policies.states.count)
        return now;
    double end = earliest_to_come(now, INFINITY, watched->controller->pods_changed + USAGE_WINDOW);
    vec_each (proposal, &past->proposals)
        if (proposal->count != plan_workload->proposal) {
            end = earliest_to_come(now, end, proposal->at + hpa_down_window(hpa, player->settings));
            end = earliest_to_come(now, end, proposal->at + hpa->up.window);
        }
    vec_each (change, &past->changes) {
        vec_each (limit, &hpa->up.limits)
            end = earliest_to_come(now, end, change->at + limit->period);
        vec_each (limit, &hpa->down.limits)
            end = earliest_to_come(now, end, change->at + limit->period);
    }
    return end;
}

static const char *describe_amount(struct arena *arena, const struct hpa_metric *spec, int64_t amount)
{
    if (spec->target_type == TARGET_UTILIZATION)
        return arena_printf(arena, "%d%%", (int)amount);
    return text_equal(spec->name, "memory") ? metric_format_amount(arena, spec, amount)
                                            : arena_printf(arena, "%.4g", (double)amount / 1000);
}

static const char *describe_metrics(struct arena *arena, const struct hpa *hpa,
                                    const struct plan_workload *plan_workload)
{
    string_list parts = {0};

    vec_add(arena, &parts, plan_workload->cause);
    for (int i = 0; i < plan_workload->metrics.count; i++) {
        const struct hpa_metric *spec = &hpa->metrics.items[i];
        int64_t current = plan_workload->metrics.items[i].current;

        if (plan_workload->metrics.items[i].problem)
            continue;
        vec_add(arena, &parts,
                arena_printf(arena, "%s at %s for a target of %s", spec->name, describe_amount(arena, spec, current),
                             describe_amount(arena, spec, spec->target)));
    }
    return text_join(arena, &parts, "; ");
}

static void carry_out(struct player *player, struct watched *watched, const struct observation *observation,
                      const struct plan_workload *plan_workload)
{
    const struct hpa *hpa = watched->hpa;
    const struct controller *controller = watched->controller;
    const struct condition *condition = plan_workload_main_condition(plan_workload);
    bool stuck = !plan_workload->conditions[ABLE_TO_SCALE].holds ||
                 (plan_workload->conditions[SCALING_ACTIVE].reason && !plan_workload->conditions[SCALING_ACTIVE].holds);

    replica_history_absorb(&player->replica_history, observation, plan_workload, player->settings, player->world->now);
    /* Pods that are pending or have only just started have no readings, which is not worth narrating. */
    bool starting = controller && controller->pods.count && controller->load.count &&
                    (!controller->ready || player->world->now < controller->pods_changed + USAGE_WINDOW);
    if (!starting && player_has_news(player, hpa->id, stuck ? condition->reason : NULL) && stuck)
        player_say(player, TOPIC_REPLICAS, condition->message, "%s is not scaling: %s", hpa->id, condition->reason);
    if (!controller || plan_workload->to == plan_workload->from)
        return;
    replica_history_note_change(&player->replica_history, hpa, observation->scale, plan_workload->to,
                                player->world->now);
    controller_scale(player->world, watched->controller, plan_workload->to);
    player->outcome->replica_changes++;
    player_say(player, TOPIC_REPLICAS, describe_metrics(&player->scratch, hpa, plan_workload),
               "%s goes from %d to %d replicas", controller->key, plan_workload->from, plan_workload->to);
}

static void sync_all(struct player *player)
{
    struct arena *scratch = &player->scratch;
    observation_list observations = {0};
    VEC(struct watched *) restless = {0};

    vec_each (watched, &player->autoscalers->all) {
        if (player->world->now < watched->rests_until &&
            (!watched->controller || watched->controller->revision == watched->revision)) {
            /* The proposal is made again, which keeps it in the stabilization window. */
            replica_history_absorb(&player->replica_history, &(struct observation){.hpa = watched->hpa},
                                   &watched->plan_workload, player->settings, player->world->now);
        } else {
            vec_add(scratch, &observations, observe(player, watched));
            vec_add(scratch, &restless, watched);
        }
    }
    if (!restless.count)
        return;
    player->outcome->replica_decisions++;
    const struct plan *plan =
        player_decide(player, (struct decision_input){.kind = DECIDE_REPLICAS, .replicas.observations = &observations});
    for (int i = 0; plan && i < restless.count; i++) {
        struct watched *watched = restless.items[i];
        const struct plan_workload *plan_workload = &plan->workloads.items[i];

        carry_out(player, watched, observations.items[i], plan_workload);
        watched->rests_until = find_end_of_rest(player, watched, plan, plan_workload);
        watched->revision = watched->controller ? watched->controller->revision : 0;
        watched->plan_workload = (struct plan_workload){.has_scale = plan_workload->has_scale,
                                                        .from = plan_workload->from,
                                                        .to = plan_workload->to,
                                                        .proposal = plan_workload->proposal};
        watched->plan_workload.conditions[ABLE_TO_SCALE].holds = plan_workload->conditions[ABLE_TO_SCALE].holds;
        watched->plan_workload.conditions[SCALED_TO_ZERO].holds = plan_workload->conditions[SCALED_TO_ZERO].holds;
    }
}

double autoscalers_advance(struct player *player)
{
    struct autoscalers *autoscalers = player->autoscalers;

    if (autoscalers->next_sync <= player->world->now) {
        sync_all(player);
        autoscalers->next_sync = player->world->now + fmax(1, player->settings->hpa_sync_period);
    }
    return autoscalers->next_sync;
}
