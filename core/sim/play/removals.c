#include "core/sim/play/removals.h"

#include <math.h>

#include "core/plan/wording.h"
#include "core/sim/world/cloud.h"
#include "core/sim/world/controllers.h"
#include "core/sim/world/pods.h"

static void drop(struct player *player, struct machine *machine, struct removal_record *record, bool failed,
                 const char *why)
{
    struct world *world = player->world;

    player_say(player, TOPIC_KEPT, NULL, "%s stays after all: %s", machine->name, why);
    removal_drop(&player->history, record, player->settings, failed, world->now);
    removal_forget(&player->history, machine->name);
    machine->leaving_since = machine->candidate_since = 0;
    machine_publish(world, machine);
    vec_each (pod, &machine->pods)
        if ((*pod)->detached)
            pod_set_detached(world, *pod, false);
    vec_each (controller, &machine->evicted_daemons)
        start_daemon(world, *controller, machine);
    machine->evicted_daemons.count = 0;
}

/* The daemon sends a band's evictions all at once. Here they go one by one, in the order that the pods came. */
static void order_by_arrival(struct node_drain *drain, const struct machine *machine)
{
    int sorted = 0;

    vec_each (pod, &machine->pods)
        for (int i = sorted; i < drain->pods.count; i++) {
            struct drain_pod target = drain->pods.items[i];

            if (strcmp(target.ref.key, (*pod)->key) == 0) {
                drain->pods.items[i] = drain->pods.items[sorted];
                drain->pods.items[sorted++] = target;
                break;
            }
        }
}

static void judge(struct player *player, const struct plan_node *node, struct machine *machine)
{
    struct arena *scratch = &player->scratch;
    struct removal_record *record = map_get(&player->history.removals, node->name);
    const char *why = removal_judge(record, node, player->world->cluster, player->settings);

    if (why) {
        drop(player, machine, record, false, why);
        return;
    }
    order_by_arrival(record->drain, machine);
    player->history_changed = true;
    player_say(player, TOPIC_SCALE_DOWN,
               node->evictions.count
                   ? arena_printf(scratch, "requested: %s", describe_utilization(scratch, node->utilization))
                   : NULL,
               "%s is removed%s%s", node->name, node->evictions.count ? ", after evicting " : "; it was empty",
               describe_evictions(scratch, node, MOST_NAMES));
}

/* FATE_RELEASE does not arise, because the world starts with no deletion taint and no removal is ever cut short. */
void apply_removals(struct player *player, const struct plan *plan)
{
    struct world *world = player->world;

    vec_each (node, &plan->nodes) {
        struct machine *machine = node->fate == FATE_KEEP ? NULL : map_get(&world->machine_by_name, node->name);

        if (node->fate == FATE_REMOVE) {
            removal_advance(removal_begin(&player->history, node, world->now), world->now);
            machine->leaving_since = world->now;
            machine_publish(world, machine);
        } else if (node->fate == FATE_CONFIRM || node->fate == FATE_SPARE) {
            judge(player, node, machine);
        }
    }
}

/* A refused eviction is tried again at every later event, since only an event can change a budget. */
static void evict(void *context, struct drain_pod *target, const struct pod *model)
{
    struct world *world = context;
    struct sim_pod *pod = map_get(&world->pod_by_key, model->object.key);
    const struct sim_budget *refusal = pod_evict(world, pod);

    if (refusal) {
        node_drain_note_refused(target, refusal->rule->object.key, world->now);
        return;
    }
    node_drain_note_accepted(target, world->now);
    if (!pod->pod_template->stays_on_node)
        return;
    world->evictions--; /* the results count only the pods that must move */
    if (pod->controller && pod->controller->pod_template)
        vec_add(&world->arena, &pod->machine->evicted_daemons, pod->controller);
}

static void detach(void *context, struct drain_pod *target, const struct pod *model)
{
    struct world *world = context;

    pod_set_detached(world, map_get(&world->pod_by_key, model->object.key), true);
    node_drain_note_detached(target);
}

/* Returns when the drain must be looked at again if nothing else happens; infinity for never. */
static double advance_drain(struct player *player, struct machine *machine, struct removal_record *record)
{
    struct world *world = player->world;
    struct node_drain *drain = record->drain;
    struct error err;

    for (const struct pod *pod = cluster_pods_on(world->cluster, machine->name); pod; pod = pod->next) {
        const char *objection = node_drain_objection(drain, pod, !machine->node->ready, world->now);

        if (objection) {
            drop(player, machine, record, false, objection);
            return INFINITY;
        }
    }
    enum drain_status status = node_drain_advance(drain, (struct drain_time){world->now, world->now},
                                                  &(struct drain_requests){evict, detach, world}, &err);
    if (status == DRAIN_GOING_ON)
        return node_drain_deadline(drain);
    if (status == DRAIN_FAILED) {
        drop(player, machine, record, true,
             !drain->stuck || drain->stuck->settled || !drain->stuck->refusal
                 ? err.message
                 : arena_printf(&player->scratch, "%s allowed no eviction within --max-pod-eviction-time",
                                drain->stuck->refusal));
        return INFINITY;
    }
    while (record->phase != REMOVAL_DELETED)
        removal_advance(record, world->now);
    machine_delete(world, machine);
    player->outcome->nodes_removed++;
    player_wake(player, 1); /* another removal may have been waiting for its turn */
    return INFINITY;
}

double advance_removals(struct player *player)
{
    struct world *world = player->world;
    double next = INFINITY;

    for (int i = player->history.removals.count ? world->machines.count - 1 : -1; i >= 0; i--) {
        struct machine *machine = world->machines.items[i];
        struct removal_record *record =
            machine->leaving_since != 0 ? map_get(&player->history.removals, machine->name) : NULL;
        double judge_at = machine->leaving_since + player->settings->node_delete_delay_after_taint;

        if (record && record->phase == REMOVAL_DRAINING) {
            next = fmin(next, advance_drain(player, machine, record));
        } else if (record && record->phase == REMOVAL_DELAYING && judge_at > world->now) {
            next = fmin(next, judge_at);
        } else if (record && record->phase == REMOVAL_DELAYING) {
            removal_advance(record, world->now);
            player_wake(player, 0);
        }
    }
    return next;
}
