#include "core/decide/scale_up/rounds.h"

#include <string.h>

#include "core/decide/scale_up/binpack.h"
#include "core/decide/scale_up/by_workload.h"
#include "core/decide/scale_up/demands.h"
#include "core/decide/scale_up/gang_release.h"
#include "core/decide/scale_up/gangs.h"
#include "core/decide/scale_up/precedence.h"
#include "core/decide/scale_up/promising.h"
#include "core/decide/scale_up/similar.h"
#include "core/decide/scale_up/spare_nodes.h"
#include "core/decide/scale_up/split.h"
#include "core/decide/scale_up/ties.h"
#include "core/decide/survey/fleets.h"
#include "core/policy/expand_hook.h"

static bool has_pods_left(const struct pending_group *pending_group)
{
    return pending_group->placed < pending_group->pods.count;
}

/* Calls `take` for each of the pending groups that has pods left, with a new and otherwise empty node of the group.
 * That node is NULL if the group has no template. */
static void probe(struct rounds *rounds, const struct known_group *group, const pending_group_list *pending_groups,
                  void (*take)(struct rounds *, const struct known_group *, struct pending_group *,
                               const struct node_info *))
{
    int trial = snapshot_try(rounds->placement->snapshot);
    const struct node_info *node_info = group->facts.template ? add_template_node(rounds->placement, group) : NULL;

    vec_each (pending_group, pending_groups)
        if (has_pods_left(*pending_group))
            take(rounds, group, *pending_group, node_info);
    snapshot_undo(rounds->placement->snapshot, trial);
}

static void note_prospect(struct rounds *rounds, const struct known_group *group, struct pending_group *pending_group,
                          const struct node_info *node_info)
{
    pending_group->could_fit[group->index] =
        node_info && !misfit_is_lasting(fit_quickly(rounds->placement->snapshot, pending_group->pod_class, node_info));
}

/* Sets the batch's `could_fit` for the group, and returns a digest of those answers and of `earlier`. */
static struct digest probe_batch(struct rounds *rounds, const struct known_group *group,
                                 const pending_group_list *batch, struct digest earlier)
{
    SCOPED(buffer) fits = {0};

    probe(rounds, group, batch, note_prospect);
    buffer_add(&fits, &earlier, sizeof earlier);
    vec_each (pending_group, batch)
        buffer_add_char(&fits, (char)(*pending_group)->could_fit[group->index]);
    return digest_of(fits.bytes, fits.length);
}

/* Moves each `could_fit` to the decision's arena. Neighbours are often replicas, and share one. */
static void keep_prospects(const struct decision *decision, const pending_group_list *batch)
{
    size_t size = (size_t)decision->groups.count * sizeof(bool);
    bool *last = NULL;

    vec_each (pending_group, batch) {
        if (!last || memcmp(last, (*pending_group)->could_fit, size) != 0)
            last = arena_copy(decision->arena, (*pending_group)->could_fit, size);
        (*pending_group)->could_fit = last;
    }
}

/* Sets each pending group's `could_fit`, and each node group's `first_alike`. The pending groups go in batches that
 * stay in the processor's cache while every node group is tried. */
static void find_prospects(struct rounds *rounds)
{
    enum { BATCH = 256 }; /* pending groups */
    const struct decision *decision = rounds->decision;
    struct digest *digests = arena_array(decision->arena, struct digest, decision->groups.count);
    SCOPED(map) first_by_digest = {.key_size = sizeof(struct digest)};

    for (int from = 0; from < rounds->pending_groups.count; from += BATCH) {
        pending_group_list batch = {.items = &rounds->pending_groups.items[from],
                                    .count = MIN_OF(BATCH, rounds->pending_groups.count - from)};
        SCOPED(arena) scratch = {0};

        vec_each (pending_group, &batch)
            (*pending_group)->could_fit = arena_array(&scratch, bool, decision->groups.count);
        vec_each (group, &decision->groups)
            digests[(*group)->index] = probe_batch(rounds, *group, &batch, digests[(*group)->index]);
        keep_prospects(decision, &batch);
    }
    vec_each (group, &decision->groups) {
        const struct digest *digest = &digests[(*group)->index];
        const struct known_group *first = map_get(&first_by_digest, digest);

        if (!first)
            map_put(&first_by_digest, digest, (void *)*group);
        rounds->caches[(*group)->index].first_alike = (first ? first : *group)->index;
    }
}

/* Why can_serve keeps the pods from a group that may grow, or NULL. */
static const char *explain_service(struct rounds *rounds, const struct known_group *group,
                                   struct workload_demand *demand)
{
    struct orders *orders = rounds->orders;
    struct arena *arena = rounds->decision->arena;
    const struct service *service = demand_answer(orders, demand, group);
    int most_at_once = rounds->decision->settings->max_nodes_per_scaleup;

    if (!service->most.count)
        return bound_describe(arena, &service->most.source);
    /* The next decision starts with the whole of --max-nodes-per-scaleup, which may be enough. */
    bool may_fit_later = orders->nodes_left < MIN_OF(service->least.count, most_at_once);
    if (!service->least.count || may_fit_later || rounds->caches[group->index].declined_by)
        return NULL;
    struct objection shortfall = demand_describe_shortfall(arena, service);
    const struct bound *cap = &orders->groups[group->index].can_add[orders->purpose].bound;
    const char *text = bound_describe(arena, &shortfall);

    if (cap->source.policy && cap->count < service->least.count)
        return arena_printf(arena, "%s; %s allows %d more nodes", text, cap->source.policy, cap->count);
    if (service->nodes.count < service->least.count)
        return arena_printf(arena, "%s; %s allows %d more nodes", text, service->nodes.source.policy,
                            service->nodes.count);
    return text;
}

/* Why the pods' gang gets no node, or NULL. */
static const char *explain_gang(const struct rounds *rounds, const struct pending_group *pending_group)
{
    const struct gang *gang = gang_of(rounds, pending_group);

    if (!gang || !gang_missing(gang) || !rounds->orders->nodes_left)
        return NULL;
    return gang_describe_shortfall(rounds->decision->arena, gang);
}

/* Notes why the group did not take the pods. A failed filter is named before a limit, as lifting the limit would not
 * help such a pod. */
static void note_reason(struct rounds *rounds, const struct known_group *group, struct pending_group *pending_group,
                        const struct node_info *node_info)
{
    const struct decision *decision = rounds->decision;
    struct fit_result misfit = node_info ? fit_check(rounds->placement->snapshot, pending_group->pod_class, node_info)
                                         : (struct fit_result){.kind = FITS};
    if (misfit.kind == FITS)
        orders_ask(rounds->orders, group, rounds->orders->purpose);
    const char *reason = misfit.kind != FITS
                             ? misfit_describe(decision->arena, misfit, pending_group->pod_class, node_info)
                             : orders_obstacle(rounds->orders, group);

    if (node_info && misfit.kind == FITS && pending_group->may_buy && group->facts.size < group->facts.spec->max_size)
        decision->plan->limits_up |= orders_limits_reached(rounds->orders, group);
    if (!reason && pending_group->demand && pending_group->may_buy)
        reason = explain_service(rounds, group, pending_group->demand);
    if (!reason)
        reason = rounds->caches[group->index].declined_by;
    if (!reason)
        reason = explain_gang(rounds, pending_group);
    if (reason)
        add_group_reason(decision, &pending_group->reasons, group, reason);
    else
        pending_group->has_prospect = true;
}

/* Tells the plan why each pod that is left got no node. */
static void report_leftovers(struct rounds *rounds)
{
    const struct decision *decision = rounds->decision;

    vec_each (group, &decision->groups)
        if (!decision->plan->halt)
            probe(rounds, *group, &rounds->pending_groups, note_reason);
    vec_each (each, &rounds->pending_groups) {
        struct pending_group *pending_group = *each;

        if (decision->plan->halt && has_pods_left(pending_group))
            pending_group->reasons = reason_for_all(decision, decision->plan->halt);
        else if (pending_group->failed_by && has_pods_left(pending_group))
            pending_group->reasons =
                reason_for_all(decision, arena_printf(decision->arena, "paused, as new nodes of %s have not helped it",
                                                      pending_group->failed_by));
        if (pending_group->is_headroom && pending_group->has_prospect)
            decision->plan->next_due = decision->now;
        for (int i = pending_group->placed; i < pending_group->pods.count && !pending_group->is_headroom; i++) {
            if (!pending_group->may_buy && !pending_group->failed_by) {
                report_waiting(decision, pending_group->pods.items[i], "TooYoung", "it is within its scale-up delay");
            } else if (pending_group->has_prospect && !pending_group->failed_by) {
                report_waiting(decision, pending_group->pods.items[i], "NextScaleUp",
                               "this decision has reached --max-nodes-per-scaleup");
                decision->plan->next_due = decision->now;
            } else {
                report_unhelped(decision, pending_group->pods.items[i], pending_group->reasons);
            }
        }
    }
}

static const struct known_group *group_of(const struct decision *decision, const struct option_facts *option)
{
    return map_get(&decision->group_by_name, option->group->spec->object.name);
}

/* Gets the answers of can_add and can_serve that the round's estimates go by. A group is asked only about pods that it
 * could take. */
static void ask_limits(struct rounds *rounds)
{
    enum { MOST_PAIRS_ASKED = 5000 }; /* of a pending group and a node group; with more, answers are guessed */
    struct orders *orders = rounds->orders;
    bool guesses = (int64_t)rounds->pending_groups.count * rounds->decision->groups.count > MOST_PAIRS_ASKED;
    bool *may_grow = arena_array(rounds->decision->arena, bool, rounds->decision->groups.count);

    vec_each (group, &rounds->decision->groups) {
        int index = (*group)->index;
        bool wanted = false;

        for (int i = 0; !wanted && i < rounds->wanting.count; i++)
            wanted = rounds->wanting.items[i]->could_fit[index];
        may_grow[index] = wanted && orders_ask(orders, *group, orders->purpose);
        if (wanted && similar_groups(rounds, *group)->count)
            may_grow[index] |= orders_ask(orders, *group, orders_partner_purpose(orders)) > 0;
    }
    vec_each (pending_group, &rounds->wanting)
        for (int i = 0; (*pending_group)->demand && i < rounds->decision->groups.count; i++) {
            if (!may_grow[i] || !(*pending_group)->could_fit[i])
                continue;
            if (guesses)
                demand_guess(orders, (*pending_group)->demand, rounds->decision->groups.items[i]);
            else
                demand_answer(orders, (*pending_group)->demand, rounds->decision->groups.items[i]);
        }
}

static const bool *choose_groups_to_offer(struct rounds *rounds)
{
    struct arena *arena = rounds->decision->arena;
    demand_list demands = {0};

    if (rounds->offers_all || !rounds->decision->plan->fleets.count)
        return NULL;
    vec_each (each, &rounds->wanting) {
        const struct pending_group *wanting = *each;

        vec_add(arena, &demands,
                (struct pod_demand){wanting->pods.items[0], wanting->pod_class, wanting->pods.count - wanting->placed,
                                    wanting});
    }
    return groups_to_offer(rounds->orders, arena, &demands);
}

static option_list gather_options(struct rounds *rounds)
{
    const struct decision *decision = rounds->decision;
    option_list options = {0};
    SCOPED(map) estimates = {.key_size = sizeof(struct digest)};
    double started = decision_stopwatch(decision);

    binpack_begin_round(rounds);
    if (rounds->orders->asks_can_add || rounds->orders->asks_can_serve)
        ask_limits(rounds);
    ties_find(rounds);
    const bool *offered = choose_groups_to_offer(rounds);
    rounds->left_offerings_out = offered && rounds->wanting.count;
    rounds->offers_all = false;
    vec_each (group, &decision->groups) {
        if ((offered && !offered[(*group)->index]) || !orders_allowed(rounds->orders, *group))
            continue;
        struct option_facts option = binpack_estimate(rounds, *group, &estimates);
        if (option.node_count)
            vec_push(&options, option);
    }
    /* A policy may keep an option, so each round's list lasts for the whole decision. */
    option_list kept = {arena_copy(decision->arena, options.items, (size_t)options.count * sizeof *options.items),
                        options.count, options.count};
    vec_free(&options);
    split_offer(rounds, &kept);
    decision->plan->estimate_seconds += decision_stopwatch(decision) - started;
    return kept;
}

static const char *describe_refusal(struct arena *arena, const struct shortlist *shortlist)
{
    if (shortlist->failure)
        return arena_printf(arena, "policy %s failed: %s", shortlist->policy, shortlist->failure);
    return shortlist->why ? arena_printf(arena, "declined by %s: %s", shortlist->policy, shortlist->why)
                          : arena_printf(arena, "declined by %s", shortlist->policy);
}

static void forget_refusals(struct rounds *rounds)
{
    vec_each (group, &rounds->decision->groups)
        rounds->caches[(*group)->index].declined_by = NULL;
}

/* What the policies say to buying the chosen option's nodes from a similar group. That a group is off the shortlist
 * may only mean that another was ranked higher, so such a group is offered again, alone. */
static struct shortlist ask_about_partner(const struct decision *decision, const option_list *options,
                                          const struct shortlist *shortlist, const struct known_group *partner,
                                          const struct hook_subject *subject)
{
    const struct option_facts *chosen = &options->items[shortlist->chosen];

    for (int i = 0; i < options->count; i++)
        if (options->items[i].group == &partner->facts && !options->items[i].share && !chosen->share &&
            shortlist->limits[i])
            return (struct shortlist){.limits = &shortlist->limits[i]};

    struct option_facts *alone = arena_copy(decision->arena, chosen, sizeof *chosen);
    alone->group = &partner->facts;
    /* A log line or an event about this question would read as if no other group could help. */
    decision->env->host->muted = true;
    struct shortlist answer = policies_narrow(decision->env->host, alone, 1, *subject, NULL);
    decision->env->host->muted = false;
    return answer;
}

enum round_outcome { ROUNDS_GO_ON, ROUNDS_END, ROUNDS_FAILED_FOR_SOME };

/* Buys the chosen option. With balancing, its nodes are shared with the similar groups that the policies accept. Any
 * of the nodes may go to any of those groups, so the lowest of their limits holds for the whole purchase. */
static enum round_outcome buy_chosen(struct rounds *rounds, const option_list *options,
                                     const struct shortlist *shortlist, const struct hook_subject *subject)
{
    const struct decision *decision = rounds->decision;
    struct orders *orders = rounds->orders;
    const struct option_facts *chosen = &options->items[shortlist->chosen];
    const struct known_group *group = group_of(decision, chosen);
    int limit = shortlist->limits[shortlist->chosen];
    bool lost_partner = false;

    vec_each (partner, similar_groups(rounds, group)) {
        if (rounds->caches[(*partner)->index].declined_by ||
            !orders_allowed_for(orders, *partner, orders_partner_purpose(orders)))
            continue;
        struct shortlist answer = ask_about_partner(decision, options, shortlist, *partner, subject);
        if (answer.limits[0]) {
            limit = MIN_OF(limit, answer.limits[0]);
        } else {
            rounds->caches[(*partner)->index].declined_by = describe_refusal(decision->arena, &answer);
            lost_partner = true;
        }
    }
    rounds->answers_changed = false;
    group_list grown = chosen->share ? split_commit(rounds, chosen, limit) : binpack_commit(rounds, group, limit);
    /* If only a declined partner could take the pods, the next round makes its offers without that partner. The same
     * goes for pods that can_serve has now refused. */
    if (!grown.count)
        return lost_partner || rounds->answers_changed ? ROUNDS_GO_ON : ROUNDS_END;
    vec_each (each, &grown)
        if (!orders->by_group[(*each)->index].policy) {
            orders->by_group[(*each)->index].policy = decision_text(decision, shortlist->policy);
            orders->by_group[(*each)->index].why = decision_text(decision, shortlist->why);
        }
    forget_refusals(rounds);
    return ROUNDS_GO_ON;
}

static enum round_outcome play_round(struct rounds *rounds, const struct hook_subject *subject)
{
    const struct decision *decision = rounds->decision;
    option_list options = gather_options(rounds);

    if (!options.count)
        return ROUNDS_END;
    decision->env->host->views++;
    struct shortlist shortlist = policies_narrow(decision->env->host, options.items, options.count, *subject, NULL);
    if (shortlist.chosen >= 0) {
        int64_t outranking = rounds->begun_gang
                                 ? INT64_MIN
                                 : find_outranking_priority(rounds, &options, &options.items[shortlist.chosen],
                                                            shortlist.limits[shortlist.chosen]);

        if (outranking == INT64_MIN)
            return buy_chosen(rounds, &options, &shortlist, subject);
        rounds->least_priority = outranking;
        return ROUNDS_GO_ON;
    }
    const char *refusal = describe_refusal(decision->arena, &shortlist);
    vec_each (option, &options)
        rounds->caches[group_of(decision, option)->index].declined_by = refusal;
    return shortlist.failure && !shortlist.fails_for_all ? ROUNDS_FAILED_FOR_SOME : ROUNDS_END;
}

/* The nodes of a gang that has begun may yet be taken back, so no other pod settles on them. A gang that lacks places
 * gets only the room that the other pods leave. */
static bool may_use_room(struct rounds *rounds, const struct pending_group *pending_group, bool others_are_done)
{
    const struct gang *gang = gang_of(rounds, pending_group);

    if (tie_saves(rounds, pending_group))
        return false;
    if (rounds->begun_gang && gang_missing(rounds->begun_gang))
        return gang == rounds->begun_gang;
    return !gang || (!gang->given_up && (others_are_done || !gang_missing(gang)));
}

static void use_room(struct rounds *rounds)
{
    for (bool others_are_done = !rounds->gang_by_pod_class.count;;) {
        int placed = 0;

        vec_each (pending_group, &rounds->pending_groups)
            if (may_use_room(rounds, *pending_group, others_are_done))
                placed += place_by_search(rounds->placement, &(*pending_group)->in_room, *pending_group);
        if (!placed && others_are_done)
            return;
        others_are_done |= !placed;
    }
}

/* When the rounds have nothing more to buy, lets in the pods or the offers that sat out. Returns whether any did. */
static bool widen_rounds(struct rounds *rounds)
{
    if (rounds->saved_partners.count) {
        rounds->saved_partners.count = 0;
    } else if (rounds->ties_held_back) {
        rounds->ignores_ties = true;
    } else if (rounds->begun_gang) {
        gangs_release(rounds, rounds->begun_gang);
        rounds->begun_gang = NULL;
    } else if (rounds->least_priority != INT64_MIN) {
        rounds->served_priority = rounds->least_priority;
        rounds->least_priority = INT64_MIN;
    } else if (!gangs_release(rounds, NULL)) {
        return false;
    }
    forget_refusals(rounds);
    return true;
}

static bool any_pods_left(const struct rounds *rounds)
{
    vec_each (pending_group, &rounds->pending_groups)
        if (has_pods_left(*pending_group))
            return true;
    return false;
}

/* Lets the pods that no other group took have the offerings that are likely to fail. Returns whether there are any. */
static bool turn_to_last_resorts(struct rounds *rounds)
{
    if (rounds->orders->uses_last_resorts || !any_pods_left(rounds))
        return false;
    vec_each (group, &rounds->decision->groups)
        if ((*group)->last_resort) {
            rounds->orders->uses_last_resorts = true;
            forget_refusals(rounds);
            return true;
        }
    return false;
}

static enum round_outcome play_rounds(struct rounds *rounds, const struct hook_subject *subject)
{
    enum round_outcome outcome = ROUNDS_GO_ON;

    rounds->orders->uses_last_resorts = false;
    forget_refusals(rounds);
    while (outcome == ROUNDS_GO_ON) {
        use_room(rounds);
        outcome = play_round(rounds, subject);
        if (outcome == ROUNDS_END && rounds->left_offerings_out) {
            rounds->offers_all = true;
            outcome = play_round(rounds, subject);
        }
        if (outcome == ROUNDS_END && (demands_refresh(rounds->orders, &rounds->pending_groups) || widen_rounds(rounds)))
            outcome = ROUNDS_GO_ON;
        /* A node that is taken back may let a capped group serve another pod. */
        if (outcome == ROUNDS_END && rounds->may_drop_nodes) {
            rounds->may_drop_nodes = false;
            outcome = drop_spare_nodes(rounds) ? ROUNDS_GO_ON : ROUNDS_END;
        }
        if (outcome == ROUNDS_END && turn_to_last_resorts(rounds))
            outcome = ROUNDS_GO_ON;
    }
    return outcome;
}

static struct rounds rounds_for(struct orders *orders, struct group_cache *caches, pending_group_list pending_groups)
{
    struct rounds rounds = {.decision = orders->decision,
                            .placement = orders->placement,
                            .orders = orders,
                            .caches = caches,
                            .pending_groups = pending_groups,
                            .least_priority = INT64_MIN,
                            .served_priority = INT64_MAX};

    gangs_find(&rounds);
    return rounds;
}

static void free_rounds(struct rounds *rounds)
{
    map_free(&rounds->tie_by_pending_group);
    map_free(&rounds->slices_by_hash);
    for (int i = 0; i < MOST_KEPT_PODS; i++)
        size_runs_free(&rounds->kept_pods[i].runs);
    gangs_free(rounds);
}

static void buy_by_workload(struct rounds *all)
{
    workload_pods_list workloads = split_by_workload(all->placement, &all->pending_groups);

    vec_each (workload, &workloads) {
        struct rounds own = rounds_for(all->orders, all->caches, (*workload)->pending_groups);

        if (all->orders->asks_can_serve)
            demand_open(all->decision, *workload);
        play_rounds(&own, &(*workload)->subject);
        if (any_pods_left(&own))
            report_leftovers(&own);
        free_rounds(&own);
    }
}

void buy_for_pending_groups(struct orders *orders, struct group_cache *caches, pending_group_list pending_groups)
{
    struct rounds all = rounds_for(orders, caches, pending_groups);
    enum round_outcome outcome = ROUNDS_END;

    if (!orders->decision->plan->halt && any_pods_left(&all)) {
        find_prospects(&all);
        all.may_drop_nodes = true;
        outcome = play_rounds(&all, &ALL_PENDING_PODS);
    } else {
        gangs_release(&all, NULL);
    }
    if (outcome == ROUNDS_FAILED_FOR_SOME)
        buy_by_workload(&all);
    else if (any_pods_left(&all))
        report_leftovers(&all);
    orders->uses_last_resorts = false;
    forget_refusals(&all);
    free_rounds(&all);
    orders->decision->env->host->views++;
}
