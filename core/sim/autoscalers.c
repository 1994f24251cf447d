/* The horizontal autoscalers' loop. Every one of them takes part, as something would serve it in a real cluster. */
#include <math.h>

#include "core/base/text.h"
#include "core/sim/controllers.h"
#include "core/sim/player.h"
#include "core/sim/usage.h"

struct watched {
    const struct hpa *hpa;
    struct controller *controller; /* NULL if its target is not simulated */

    /* While its workload stays at `revision`, another decision would only repeat this verdict. */
    bool at_rest;
    uint64_t revision;
    struct plan_workload verdict;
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
        observation->readings[i] = answer ? answer : cluster->readings;
    }
    return observation;
}

/* Whether time alone cannot change the verdict: no window or rate limit is holding it, no pod is too young to count,
 * and no policy has looked at more than the metrics. */
static bool has_come_to_rest(const struct player *player, const struct watched *watched, const struct plan *plan,
                             const struct plan_workload *verdict)
{
    const struct hpa *hpa = watched->hpa;
    int32_t wanted = MAX_OF(hpa->min_replicas, MIN_OF(verdict->proposal, hpa->max_replicas));

    if (!watched->controller)
        return true;
    return verdict->to == verdict->from && (verdict->proposal < 0 || wanted == verdict->from) &&
           !text_is_any(verdict->conditions[SCALING_LIMITED].reason, "ScaleUpLimit", "ScaleDownLimit") &&
           !verdict->wants_samples && !hpa->fallback_replicas && !plan->policies.states.count &&
           player->world->now >= watched->controller->pods_changed + USAGE_WINDOW;
}

static const char *describe_metrics(struct arena *arena, const struct hpa *hpa, const struct plan_workload *verdict)
{
    string_list parts = {0};

    vec_add(arena, &parts, verdict->cause);
    for (int i = 0; i < verdict->metrics.count; i++) {
        const struct hpa_metric *spec = &hpa->metrics.items[i];
        int64_t current = verdict->metrics.items[i].current;

        if (verdict->metrics.items[i].problem)
            continue;
        vec_add(arena, &parts,
                spec->target_type == TARGET_UTILIZATION
                    ? arena_printf(arena, "%s at %d%% of %d%%", spec->name, (int)current, (int)spec->target)
                    : arena_printf(arena, "%s at %s of %s", spec->name, metric_format_amount(arena, spec, current),
                                   metric_format_amount(arena, spec, spec->target)));
    }
    return text_join(arena, &parts, "; ");
}

static void carry_out(struct player *player, struct watched *watched, const struct observation *observation,
                      const struct plan_workload *verdict)
{
    const struct hpa *hpa = watched->hpa;
    const struct condition *condition = plan_workload_verdict(verdict);
    bool stuck = !verdict->conditions[ABLE_TO_SCALE].holds ||
                 (verdict->conditions[SCALING_ACTIVE].reason && !verdict->conditions[SCALING_ACTIVE].holds);

    replica_history_absorb(&player->replica_history, observation, verdict, player->settings, player->world->now);
    /* Pods that are starting have no readings, which is no news. */
    if ((!watched->controller || watched->controller->ready || !watched->controller->pods.count) &&
        player_has_news(player, hpa->id, stuck ? condition->reason : NULL) && stuck)
        player_say(player, TOPIC_REPLICAS, condition->message, "%s is not scaling: %s", hpa->id, condition->reason);
    if (verdict->to == verdict->from)
        return;
    replica_history_note_change(&player->replica_history, hpa, observation->scale, verdict->to, player->world->now);
    controller_scale(player->world, watched->controller, verdict->to);
    player->outcome->replica_changes++;
    player_say(player, TOPIC_REPLICAS, describe_metrics(&player->scratch, hpa, verdict),
               "%s goes from %d to %d replicas", watched->controller->key, verdict->from, verdict->to);
}

static void sync_all(struct player *player)
{
    struct arena *scratch = &player->scratch;
    observation_list observations = {0};
    VEC(struct watched *) restless = {0};

    vec_each (watched, &player->autoscalers->all) {
        if (watched->at_rest && (!watched->controller || watched->controller->revision == watched->revision)) {
            /* The proposal is made again, which keeps it in the stabilization window. */
            replica_history_absorb(&player->replica_history, &(struct observation){.hpa = watched->hpa},
                                   &watched->verdict, player->settings, player->world->now);
        } else {
            vec_add(scratch, &observations, observe(player, watched));
            vec_add(scratch, &restless, watched);
        }
    }
    if (!restless.count)
        return;
    player->outcome->replica_decisions++;
    const struct plan *plan =
        player_decide(player, (struct decision_input){.observations = &observations, .replicas_only = true});
    for (int i = 0; plan && i < restless.count; i++) {
        struct watched *watched = restless.items[i];
        const struct plan_workload *verdict = &plan->workloads.items[i];

        carry_out(player, watched, observations.items[i], verdict);
        watched->at_rest = !plan->policies.read_clock && has_come_to_rest(player, watched, plan, verdict);
        watched->revision = watched->controller ? watched->controller->revision : 0;
        watched->verdict = (struct plan_workload){
            .has_scale = verdict->has_scale, .from = verdict->from, .to = verdict->to, .proposal = verdict->proposal};
        watched->verdict.conditions[ABLE_TO_SCALE].holds = verdict->conditions[ABLE_TO_SCALE].holds;
    }
    for (int i = 0; plan && i < plan->policies.states.count; i++) {
        history_set_policy_state(&player->history, plan->policies.states.items[i].policy,
                                 plan->policies.states.items[i].json);
        player->history_changed = true;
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
