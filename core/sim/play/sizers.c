#include "core/sim/play/sizers.h"

#include <math.h>

#include "core/base/intern.h"
#include "core/cluster/vpa/vpa_index.h"
#include "core/plan/eviction_pace.h"
#include "core/sim/world/pods.h"
#include "core/sim/world/usage.h"

struct sizers {
    struct usage_history history;
    struct eviction_allowance allowance;
    double next_reading, next_update;
    bool pods_are_due; /* the last plan had pods that are due for a new size */
};

static void release_history(const void *history)
{
    usage_history_free((struct usage_history *)history);
}

struct sizers *sizers_open(struct player *player)
{
    struct world *world = player->world;
    struct sizers *sizers = arena_new(&player->arena, struct sizers);
    SCOPED(vpa_index) index = {0};

    vpa_index_build(&index, world->cluster);
    vec_each_value (struct controller, controller, &world->controllers) {
        struct vpa_target target = {controller->pod_template ? controller->pod_template->shape->namespace : NULL,
                                    intern_find(controller->kind_name), intern_find(controller->name)};
        const vpa_list *vpas = map_get(&index.by_target, &target);

        controller->vpa = vpas ? arena_strdup(&world->arena, vpas->items[0]->object.key) : NULL;
    }
    arena_defer(&player->arena, release_history, &sizers->history);
    sizers->next_reading = sizers->next_update = world->vpa_manifests.count ? world->now : INFINITY;
    return sizers;
}

static const struct plan *run_size_decision(struct player *player)
{
    const struct world *world = player->world;
    struct sizing_input sizing = {.history = &player->sizers->history};

    eviction_pace_limit(&player->sizers->allowance, world->cluster, player->settings, world->now, world->now, &sizing);
    budgets_publish(player->world);
    const struct plan *plan = player_decide(player, (struct decision_input){.kind = DECIDE_SIZES, .sizes = sizing});
    player->sizers->pods_are_due = false;
    for (int i = 0; plan && i < plan->sizings.count; i++)
        player->sizers->pods_are_due |= plan->sizings.items[i].pods.count > 0;
    return plan;
}

static void recommend(struct player *player)
{
    struct world *world = player->world;
    struct arena *scratch = &player->scratch;
    struct readings *readings = readings_new();

    vec_each (controller, &world->controllers)
        if ((*controller)->vpa)
            usage_add_pods(world, *controller, readings);
    usage_history_observe(&player->sizers->history, world->cluster, readings, player->settings, true, world->now);
    readings_release(readings);

    const struct plan *plan = run_size_decision(player);
    for (int i = 0; plan && i < plan->sizings.count; i++) {
        const struct plan_sizing *sizing = &plan->sizings.items[i];
        const struct vpa *vpa = cluster_get(world->cluster, KIND_VPA, sizing->autoscaler);

        if (plan_sizing_is_published(sizing, vpa))
            continue;
        cJSON *json = json_copy(scratch, map_get(&world->vpa_manifests, sizing->autoscaler));
        json_put(scratch, json, "status", plan_sizing_to_status(scratch, sizing, vpa, world->now));
        cluster_put(world->cluster, KIND_VPA, json, NULL);
        vec_each (container, &sizing->containers) {
            const char *subject = arena_printf(scratch, "%s of %s", container->container, sizing->autoscaler);
            const char *size = size_describe(scratch, container->target);

            if (player_has_news(player, subject, size))
                player_say(player, TOPIC_REQUESTS, NULL, "%s is recommended for %s", size, subject);
        }
    }
}

/* A real kubelet would leave a resize that does not fit waiting for some minutes before the pod is evicted. */
static void change_pod(struct player *player, const struct plan_sizing *sizing, const struct plan_pod_change *change)
{
    struct world *world = player->world;
    struct sim_pod *pod = map_get(&world->pod_by_key, change->pod);
    struct workload_past *past = map_get(&player->sizers->history.workloads, sizing->autoscaler);

    if (!pod || !pod->controller || pod->state == SIM_STOPPING)
        return;
    if (change->action == CHANGE_RESIZE && pod_resize(world, pod)) {
        player->outcome->resizes++;
        player_say(player, TOPIC_REQUESTS, change->detail, "%s is resized in place: %s", change->pod, change->reason);
    } else if (sizing->mode != MODE_IN_PLACE && !pod_evict(world, pod)) {
        player_say(player, TOPIC_REQUESTS, change->detail, "%s is evicted for a new size: %s", change->pod,
                   change->reason);
        eviction_remember(past, change, sizing->newest_pod, hash_targets(&sizing->containers), world->now);
    }
}

static void update(struct player *player)
{
    const struct plan *plan = player->sizers->pods_are_due ? run_size_decision(player) : NULL;

    if (!plan)
        return;
    eviction_pace_spend(&player->sizers->allowance, &plan->sizings);
    for (int i = 0; i < plan->sizings.count; i++)
        vec_each (change, &plan->sizings.items[i].pods)
            if (change->action != CHANGE_HELD)
                change_pod(player, &plan->sizings.items[i], change);
}

double sizers_advance(struct player *player)
{
    struct sizers *sizers = player->sizers;
    double now = player->world->now;

    if (sizers->next_reading <= now) {
        recommend(player);
        sizers->next_reading = now + player->settings->recommender_interval;
    }
    if (sizers->next_update <= now) {
        update(player);
        sizers->next_update = now + player->settings->updater_interval;
    }
    return fmin(sizers->next_reading, sizers->next_update);
}
