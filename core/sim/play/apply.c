#include "core/sim/play/apply.h"

#include <math.h>

#include "core/base/text.h"
#include "core/plan/order.h"
#include "core/plan/rotation_summary.h"
#include "core/plan/wording.h"
#include "core/sim/play/removals.h"
#include "core/sim/world/cloud.h"

/* How long the cloud takes to refuse an order for an offering. */
static const double REFUSAL_SECONDS = 1;

static void apply_cloud_calls(struct player *player, const struct plan *plan)
{
    struct world *world = player->world;
    struct arena *scratch = &player->scratch;

    vec_each (group, &plan->groups)
        pool_find(world, group->name)->price = group->price;
    vec_each (failure, &plan->failures)
        player_say(player, TOPIC_CLOUD, failure->message, "%s is backed off, and %d node%s will not come",
                   failure->group, failure->count, text_plural(failure->count));
    vec_each (repair, &plan->repairs)
        if (repair->kind == REPAIR_CANCEL)
            pool_cancel(world, pool_find(world, repair->group), repair->count);
    vec_each (order, &plan->scale_ups) {
        struct pool *pool = pool_find(world, order->group);
        int machines_before = pool->machines;

        if (order->deferred)
            continue;
        order_begin(&player->history, order, plan->now);
        if (!pool_order(world, pool, order->to - order->from)) {
            order_failed(&player->history, order->group, player->settings, "OutOfCapacity",
                         "the cloud has no capacity for this offering", false, plan->now);
            player_say(player, TOPIC_CLOUD, NULL, "%s has no capacity, and is backed off", order->group);
            player_wake(player, REFUSAL_SECONDS);
            continue;
        }
        order_accepted(&player->history, order->group);
        player->outcome->nodes_added += pool->machines - machines_before;
        if (pool->unfilled && !pool->fails_silently)
            player_wake(player, player->settings->scan_interval);
        player_say(player, TOPIC_SCALE_UP, describe_choice(scratch, plan, order), "%s grows from %d to %d node%s%s%s",
                   order->group, order->from, order->to, text_plural(order->to), order->pods.count ? " for " : "",
                   describe_pods(scratch, &order->pods, MOST_NAMES));
    }
}

static void write_soft_taint(void *context, const struct plan *plan, const struct plan_node *node, bool tainted)
{
    struct world *world = context;
    struct machine *machine = map_get(&world->machine_by_name, node->name);

    machine->candidate_since = tainted ? plan->now : 0;
    machine_publish(world, machine);
}

static void apply_soft_taints(struct player *player, const struct plan *plan)
{
    double interval = fmax(1, player->settings->scan_interval), start = player->scenario->start;

    if (plan->now >= player->next_scan) {
        player->next_scan = start + (floor((plan->now - start) / interval) + 1) * interval;
        player->soft_tainter = (struct soft_tainter){.cluster = player->world->cluster,
                                                     .settings = player->settings,
                                                     .history = &player->history,
                                                     .write = write_soft_taint,
                                                     .context = player->world};
        soft_taints_begin_scan(&player->soft_tainter);
    }
    player->history_changed |= !soft_taints_follow(&player->soft_tainter, plan);
}

/* Sets the swap annotation. New machines share their manifest with their group, so it goes into a copy. */
static void write_mark(struct world *world, struct machine *machine, const char *mark)
{
    cJSON *manifest = json_copy(&world->arena, machine->manifest);
    cJSON *annotations = json_ensure_object(&world->arena, manifest, "metadata.annotations");

    json_detach(annotations, json_member(annotations, ANNOTATION_REPLACEMENT));
    json_set(&world->arena, annotations, ANNOTATION_REPLACEMENT, json_from_text(&world->arena, mark));
    machine->manifest = manifest;
    machine_publish(world, machine);
}

/* The orders and removals of a swap are carried out like any others. */
static void apply_swaps(struct player *player, const struct plan *plan)
{
    const char *told = "";

    vec_each (mark, &plan->savings.marks) {
        write_mark(player->world, map_get(&player->world->machine_by_name, mark->node), mark->after);
        if (mark->kind == MARK_UNDO)
            player_say(player, TOPIC_REPLACE, mark->why, "%s is not replaced after all", mark->node);
        else if (mark->kind == MARK_STOP)
            player_say(player, TOPIC_REPLACE, mark->why, "the rotation stops, and %s stays", mark->node);
        else if (mark->kind == MARK_BEGIN && strcmp(told, mark->why) != 0)
            player_say(player, TOPIC_REPLACE, NULL, "replacing %s", told = mark->why);
    }
}

/* Adds to the journal the pods that no group can take, the nodes that have become unneeded, and why other nodes stay.
 * Each reason is given once for a node, and high utilization is left out. */
static void narrate_plan(struct player *player, const struct plan *plan)
{
    struct arena *scratch = &player->scratch;
    const struct group_reason *last_reasons = NULL;
    string_list unneeded = {0};

    vec_each (unhelped, &plan->unhelped) {
        const char *who = unhelped->pod.workload ? unhelped->pod.workload : unhelped->pod.key;

        if (last_reasons && unhelped->reasons.items == last_reasons)
            continue;
        last_reasons = unhelped->reasons.items;
        const char *why = describe_reasons(scratch, &unhelped->reasons);
        if (player_has_news(player, who, why))
            player_say(player, TOPIC_NO_HELP, why, "no group can take the pods of %s", who);
    }
    vec_each (node, &plan->nodes) {
        if (node->swap || !player_has_news(player, node->name, node->unneeded ? "unneeded" : node->reason) ||
            node->fate == FATE_SPARE ||
            text_is_any(node->reason, "NotUnderutilized", "CurrentlyBeingDeleted", "NotUnneededOtherReason",
                        "RotationUnderWay", "RotationStopped"))
            continue;
        if (node->unneeded)
            vec_add(scratch, &unneeded, node->name);
        else if (node->detail &&
                 player_has_news(player, arena_printf(scratch, "%s %s", node->name, node->reason), "kept"))
            player_say(player, TOPIC_KEPT, NULL, "%s stays: %s", node->name, node->detail);
    }
    if (unneeded.count)
        player_say(player, TOPIC_UNNEEDED, NULL, "%s: underused, and %s pods fit elsewhere",
                   describe_names(scratch, &unneeded, MOST_NAMES), unneeded.count == 1 ? "its" : "their");
}

/* Counts the rotations that this plan stops, and adds to the journal what holds up each of the others. */
static void narrate_rotations(struct player *player, const struct plan *plan)
{
    rotation_summary_list rotations = summarize_rotations(&player->scratch, plan);

    vec_each (group, &plan->groups)
        player->outcome->rotation_stops +=
            vec_any(mark, &plan->savings.marks,
                    mark->kind == MARK_STOP && string_list_has(&group->rotation_stop.nodes, mark->node));
    vec_each (rotation, &rotations)
        if (player_has_news(player, arena_printf(&player->scratch, "rotation of %s", rotation->group),
                            rotation->hold.reason) &&
            rotation->hold.reason)
            player_say(player, TOPIC_REPLACE, NULL, "%s: %s", rotation->group, rotation->description);
}

/* The model keeps no JSON, so the object is written out again from what was decoded. */
static cJSON *with_conditions(struct arena *arena, const struct provisioning_request *request,
                              const struct plan_request *planned)
{
    cJSON *json = json_object(arena), *sets = json_ensure_array(arena, json, "spec.podSets");

    json_put_text(arena, json, "metadata.namespace", planned->namespace);
    json_put_text(arena, json, "metadata.name", planned->name);
    if (request->created != 0)
        json_put_time(arena, json, "metadata.creationTimestamp", request->created);
    json_put_text(arena, json, "spec.provisioningClassName", request->class_name);
    json_put_text(arena, json, "spec.parameters.noRetry", request->no_retry ? "true" : "false");
    if (request->processor_instance)
        json_put_text(arena, json, "spec.parameters.processorInstance", request->processor_instance);
    vec_each (set, &request->pod_sets) {
        cJSON *entry = json_append(sets, json_object(arena));

        json_put_text(arena, entry, "podTemplateRef.name", set->template_name);
        json_put_number(arena, entry, "count", set->count);
    }
    json_put(arena, json, "status.conditions",
             json_copy(arena, json_member(plan_request_to_json(arena, planned), "conditions")));
    return json;
}

/* Sets the conditions of ProvisioningRequests, and deletes those that are long over. */
static void apply_request_conditions(struct player *player, const struct plan *plan)
{
    struct cluster *cluster = player->world->cluster;

    vec_each (planned, &plan->requests) {
        const struct provisioning_request *request = cluster_get(cluster, KIND_PROVISIONING_REQUEST, planned->key);

        if (planned->to_delete) {
            cluster_remove(cluster, KIND_PROVISIONING_REQUEST, planned->key);
        } else if (planned->changed) {
            player_say(player, TOPIC_SCALE_UP, planned->detail, "ProvisioningRequest %s is now %s", planned->key,
                       request_state_names[planned->state]);
            cluster_put(cluster, KIND_PROVISIONING_REQUEST, with_conditions(&player->scratch, request, planned), NULL);
        }
    }
}

void apply_plan(struct player *player, const struct plan *plan)
{
    narrate_plan(player, plan);
    narrate_rotations(player, plan);
    apply_cloud_calls(player, plan);
    apply_removals(player, plan);
    apply_soft_taints(player, plan);
    apply_swaps(player, plan);
    apply_request_conditions(player, plan);
}
