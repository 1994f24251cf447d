#include "core/plan/history.h"

#include <string.h>

#include "core/base/times.h"
#include "core/plan/order.h"

/* How long the Node of a deleted machine may linger. After that its taint counts as left behind, and is taken off. */
static const double DELETED_NODE_PATIENCE = 15 * 60;

struct group_history *history_group(struct history *history, const char *name)
{
    return map_ensure_keyed(&history->groups, struct group_history, name, name);
}

static void free_group(struct group_history *group)
{
    arena_free(&group->template.arena);
    free(group->error_code);
    free(group->error_message);
    free(group);
}

double history_timer(const struct map *timers, const char *name, double fallback)
{
    const double *timer = map_get(timers, name);
    return timer ? *timer : fallback;
}

void history_set_policy_state(struct history *history, const char *policy, const char *json)
{
    stpcpy(map_add_block(&history->policy_states, strlen(json) + 1, policy), json);
    history->state_revision++;
}

void history_absorb_policy_states(struct history *history, const struct policy_report *report)
{
    vec_each (state, &report->states)
        history_set_policy_state(history, state->policy, state->json);
}

policy_state_list history_policy_states(struct arena *arena, const struct history *history)
{
    policy_state_list states = {0};

    map_each (entry, &history->policy_states)
        vec_add(arena, &states, (struct policy_state){entry->key, entry->value});
    vec_sort(&states, compare_leading_strings);
    return states;
}

static void absorb_groups(struct history *history, const struct plan *plan, const struct cluster *cluster,
                          const struct settings *settings)
{
    vec_each (status, &plan->groups) {
        struct group_history *group = history_group(history, status->name);
        const struct node_group *spec = cluster_get(cluster, KIND_NODE_GROUP, status->name);

        group->order_in_doubt &= spec && spec->cloud_problem;
        if (!status->awaiting && !group->orders_in_flight) {
            group->awaiting_since = 0;
            group->failure_reported = false;
        } else if (group->awaiting_since == 0) {
            group->awaiting_since = plan->now;
        }
        remembered_template_update(&group->template, cluster, status, plan->now);
    }
    vec_each (failure, &plan->failures) {
        struct group_history *group = history_group(history, failure->group);
        group_back_off(group, settings, failure->code, failure->message, plan->now);
        group->failure_reported = true;
    }
}

void history_set_timer(struct history *history, struct map *timers, const char *name, double at)
{
    map_put(timers, arena_strdup(&history->arena, name), arena_copy(&history->arena, &at, sizeof at));
}

void history_clear_timers(struct history *history)
{
    map_free(&history->unneeded_since);
    map_free(&history->unregistered_since);
    map_free(&history->failed_since);
    map_free(&history->group_by_pod);
    arena_free(&history->arena);
}

static void absorb_timers(struct history *history, const struct plan *plan)
{
    struct arena *arena = &history->arena;

    history_clear_timers(history);
    if (!history->has_plan)
        history->term = plan->now;
    history->has_plan = true;
    history->swap_search = swap_search_copy(arena, &plan->savings.search);
    vec_each (node, &plan->nodes)
        if (node->unneeded)
            history_set_timer(history, &history->unneeded_since, node->name, node->unneeded_since);
    vec_each (sighting, &plan->unregistered)
        history_set_timer(history, &history->unregistered_since, sighting->provider_id, sighting->since);
    vec_each (sighting, &plan->failed_instances)
        history_set_timer(history, &history->failed_since, sighting->provider_id, sighting->since);
    vec_each (scale_up, &plan->scale_ups) {
        char *group = arena_strdup(arena, scale_up->group);
        vec_each (pod, &scale_up->pods)
            map_put(&history->group_by_pod, arena_strdup(arena, pod->key), group);
    }
    vec_each (waiting, &plan->waiting)
        if (waiting->upcoming_group)
            map_put(&history->group_by_pod, arena_strdup(arena, waiting->pod.key),
                    arena_strdup(arena, waiting->upcoming_group));
}

static void forget_what_is_gone(struct history *history, const struct cluster *cluster, double now)
{

    map_each_backwards (entry, &history->groups) {
        const struct group_history *group = entry->value;
        if (!cluster_get(cluster, KIND_NODE_GROUP, group->name) && !group->orders_in_flight &&
            !group->repairs_in_flight)
            free_group(map_remove(&history->groups, group->name));
    }
    map_each_backwards (entry, &history->removals) {
        const struct removal_record *record = entry->value;
        if (record->phase == REMOVAL_DELETED &&
            (!cluster_get(cluster, KIND_NODE, record->node) || now - record->deleted_at > DELETED_NODE_PATIENCE))
            removal_forget(history, record->node);
    }
    map_each_backwards (entry, &history->avoid_until)
        if (((const struct removal_backoff *)entry->value)->until + LONGEST_REMOVAL_BACKOFF <= now ||
            !cluster_get(cluster, KIND_NODE, entry->key))
            free(map_remove(&history->avoid_until, entry->key));
}

static void update_drains(struct history *history, const struct plan *plan)
{
    map_each_value (const struct removal_record, record, &history->removals) {
        const struct plan_node *node = record->drain ? plan_find_node(plan, record->node) : NULL;

        if (node)
            node_drain_follow(record->drain, node);
    }
}

void history_absorb(struct history *history, const struct plan *plan, const struct cluster *cluster,
                    const struct settings *settings)
{
    absorb_groups(history, plan, cluster, settings);
    absorb_timers(history, plan);
    history_absorb_policy_states(history, &plan->policies);
    update_drains(history, plan);
    purchases_absorb(&history->purchases, plan, cluster);
    forget_what_is_gone(history, cluster, plan->now);
}

static void shift_activity(struct activity *activity, double seconds)
{
    instant_shift(&activity->scaled_up, seconds);
    instant_shift(&activity->scaled_down, seconds);
    instant_shift(&activity->scale_down_failed, seconds);
}

void history_shift(struct history *history, double seconds)
{
    const struct map *timers[] = {&history->avoid_until, &history->unneeded_since, &history->unregistered_since,
                                  &history->failed_since};

    shift_activity(&history->activity, seconds);
    map_each_value (struct group_history, group, &history->groups) {
        shift_activity(&group->activity, seconds);
        instant_shift(&group->awaiting_since, seconds);
        instant_shift(&group->retry_at, seconds);
        instant_shift(&group->backoff_until, seconds);
        instant_shift(&group->last_failure, seconds);
        instant_shift(&group->template.at, seconds);
    }
    map_each_value (struct removal_record, record, &history->removals)
        instant_shift(&record->deleted_at, seconds);
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        map_each (entry, timers[i])
            instant_shift(entry->value, seconds);
    instant_shift(&history->swap_search.at, seconds);
    vec_each (timer, &history->swap_search.timers)
        instant_shift(&timer->since, seconds);
    purchases_shift(&history->purchases, seconds);
}

void history_free(struct history *history)
{
    history_clear_timers(history);
    map_each (entry, &history->groups)
        free_group(entry->value);
    map_free(&history->groups);
    map_each (entry, &history->removals)
        removal_record_free(entry->value);
    map_free(&history->removals);
    map_free_values(&history->avoid_until);
    purchases_free(&history->purchases);
    map_free_values(&history->policy_states);
}
