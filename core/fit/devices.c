/* Dynamic resource allocation: whether a pod's claims can be served on a node, and what placing the pod takes.
 * Every allocated claim of the cluster holds its devices from the start. A pod that is placed becomes a consumer of its
 * claims, and allocates those that have no devices yet. A claim gives its devices back when its last consumer leaves.
 */
#include "core/fit/devices.h"

#include "core/config/scheduler_config.h"
#include "core/fit/device_costs.h"
#include "core/fit/device_needs.h"
#include "core/fit/filters.h"
#include "core/fit/placement.h"

struct devices_node {
    struct local_devices *copy; /* of an imagined node; may be NULL */
    struct local_devices *local;
    bool local_is_known;

    /* The last search here, which stands until a device that the node reaches is taken or given back. */
    const struct device_needs *searched_for;
    uint64_t searched_version;
    const char *search_failure;
    amounts search_costs; /* see device_costs.h */
};

/* The claims that a placed pod consumes. */
struct held_claims {
    const struct pod_info *pod_info;
    VEC(struct claim_info *) claims;
    amounts costs;
};

/* An entry of the filter's own undo log. One without a claim opens the changes of one pod's move. */
struct claim_change {
    struct claim_info *claim;
    struct claim_use use_before;
    bool *reservation_used; /* which was false before; or NULL */
};

static struct devices_node *node_state(struct snapshot *snapshot, struct node_info *node_info)
{
    if (!node_info->state.devices)
        node_info->state.devices = arena_new(snapshot->arena, struct devices_node);
    return node_info->state.devices;
}

static void add_node(struct node_info *node_info)
{
    struct devices_node *node = node_info->state.devices;

    if (node && node->copy)
        inventory_recycle(node->copy);
    if (node)
        *node = (struct devices_node){0};
}

void devices_give_slices(struct snapshot *snapshot, struct node_info *node_info, const struct slice_list *slices)
{
    if (slices && slices->count)
        node_state(snapshot, node_info)->copy = inventory_copy(&devices_state(snapshot)->inventory, slices);
}

/* May give NULL. */
static const struct local_devices *local_devices_on(struct snapshot *snapshot, struct node_info *node_info)
{
    struct devices_node *node = node_state(snapshot, node_info);

    if (node_info->imagined)
        return node->copy;
    if (!node->local_is_known)
        node->local = map_get(&snapshot->state.devices->inventory.local_by_node, node_info->node->object.name);
    node->local_is_known = true;
    return node->local;
}

static bool is_needed_on(const struct claim_need *need, const struct node *node)
{
    return !need->extended_resource || resources_get(&node->allocatable, need->extended_resource) == 0;
}

bool devices_supply(const struct pod_class *pod_class, const struct node *node, const char *resource)
{
    if (pod_class->key.device_needs)
        vec_each (need, &pod_class->key.device_needs->claims)
            if (need->extended_resource == resource)
                return is_needed_on(need, node);
    return false;
}

static bool is_reachable(const struct allocation *allocation, const struct node_info *node_info)
{
    const struct node *node = node_info->node;

    if (allocation->recorded_nodes)
        return node_selector_matches(allocation->recorded_nodes, node->object.name, node->labels);
    if (allocation->only_node)
        return allocation->only_node == node_info;
    vec_each (grant, &allocation->grants)
        if (!node_selector_matches(grant->device->nodes, node->object.name, node->labels))
            return false;
    return true;
}

/* The claims that a pod needs and that have no devices yet. */
struct unallocated {
    const struct wanted_claim *wanted[MOST_POD_CLAIMS];
    const struct claim_need *needs[MOST_POD_CLAIMS];
    int count;
};

static void add_unallocated(struct unallocated *claims, const struct claim_need *need)
{
    claims->wanted[claims->count] = &need->wanted;
    claims->needs[claims->count++] = need;
}

static unsigned features_for_devices(const struct snapshot *snapshot, const struct node_info *node_info)
{
    return snapshot->state.devices->inventory.any_needs_features
               ? placement_features_of(snapshot->cluster, node_info->node)
               : 0;
}

static const char *search_node(struct snapshot *snapshot, struct node_info *node_info, const struct unallocated *claims,
                               struct search_budget *budget)
{
    struct devices_snapshot *state = snapshot->state.devices;

    for (int i = 0; i < claims->count; i++)
        if (claims->wanted[i]->fault)
            return claims->wanted[i]->fault;
    inventory_reach(&state->inventory, local_devices_on(snapshot, node_info), node_info->node, &state->spans);
    state->searcher.node_features = features_for_devices(snapshot, node_info);
    return searcher_run(&state->searcher, &state->spans, claims->wanted, claims->count, budget);
}

static void add_costs(struct snapshot *snapshot, amounts *costs, const struct allocation *allocation,
                      const struct pod_class *pod_class, const struct claim_need *need)
{
    if (snapshot->state.devices->inventory.any_has_node_costs)
        vec_each (grant, &allocation->grants)
            device_costs_add(snapshot->arena, costs, *grant, pod_class->key.shape, need->entry);
}

/* Why one more pod cannot use the allocated claim on this node, or NULL. */
static const char *why_not_shared(const struct snapshot *snapshot, const struct claim_need *need,
                                  const struct node_info *node_info)
{
    const struct claim_use *use = &need->existing->use;

    if (use->consumers >= MOST_CLAIM_CONSUMERS && !need->reserved)
        return "resourceclaim in use";
    if (scheduler_config.disabled[PLUGIN_DYNAMIC_RESOURCES])
        return NULL;
    vec_each (grant, &use->allocation->grants) {
        if (use->consumers && !need->reserved && device_is_mapped(grant->device->device))
            return "resourceclaim in use";
        if (grant->device->needed_features & ~features_for_devices(snapshot, node_info))
            return "resourceclaim not available on the node";
    }
    return is_reachable(use->allocation, node_info) ? NULL : "resourceclaim not available on the node";
}

/* Also sets the node's `search_costs`. */
static const char *why_not(struct snapshot *snapshot, const struct pod_class *pod_class, struct node_info *node_info)
{
    const struct devices_snapshot *state = snapshot->state.devices;
    struct device_needs *needs = pod_class->key.device_needs;
    amounts *costs = &node_info->state.devices->search_costs;
    const char *failure = NULL;
    struct unallocated claims;

    claims.count = costs->count = 0;
    vec_each (need, &needs->claims) {
        const struct allocation *allocation = need->existing ? need->existing->use.allocation : NULL;

        if (allocation && (failure = why_not_shared(snapshot, need, node_info)))
            return failure;
        if (allocation)
            add_costs(snapshot, costs, allocation, pod_class, need);
        else if (is_needed_on(need, node_info->node))
            add_unallocated(&claims, need);
    }
    if (!claims.count)
        return NULL;
    /* The plugin's filter is what allocates. Without it, reserving the node fails. */
    if (scheduler_config.disabled[PLUGIN_DYNAMIC_RESOURCES])
        return "no claim is allocated while DynamicResources is disabled under filter";
    failure = search_node(snapshot, node_info, &claims, &needs->budget);
    if (!failure && state->inventory.any_has_node_costs)
        vec_each (pick, &state->searcher.picks)
            device_costs_add(snapshot->arena, costs, pick->grant, pod_class->key.shape,
                             claims.needs[pick->claim]->entry);
    return failure;
}

static struct fit_result check(struct snapshot *snapshot, struct pod_class *pod_class, struct node_info *node_info)
{
    struct device_needs *needs = pod_class->key.device_needs;

    if (scheduler_config.disabled[PLUGIN_DYNAMIC_RESOURCES] && !scheduler_config.reserves_claims)
        return FIT;
    if (needs->fault)
        return MISFIT(needs->fault);
    const struct local_devices *local = local_devices_on(snapshot, node_info);
    struct devices_node *node = node_info->state.devices;
    uint64_t version = snapshot->state.devices->inventory.version + (local ? local->version : 0);

    if (needs->uses_existing_claims || node->searched_for != needs || node->searched_version != version) {
        node->searched_for = needs;
        node->searched_version = version;
        node->search_failure = why_not(snapshot, pod_class, node_info);
    }
    const char *failure = node->search_failure;
    if (!failure && node->search_costs.count)
        failure = device_costs_misfit(&node->search_costs, pod_class->key.shape, node_info);
    return failure ? MISFIT(failure) : FIT;
}

const char *devices_scheduler_error(struct snapshot *snapshot, struct pod_class *pod_class)
{
    struct device_needs *needs = pod_class->key.device_needs;

    if (!needs || needs->fault)
        return NULL;
    struct devices_snapshot *state = snapshot->state.devices;
    vec_each (need, &needs->claims)
        if (!needs->selectors_tried && !need->wanted.fault)
            needs->selectors_fail |=
                searcher_meets_error(&state->searcher, &state->inventory, &need->wanted, &needs->budget);
    needs->selectors_tried = true;
    for (int i = 0; needs->selectors_fail && i < snapshot->node_infos.count; i++) {
        struct fit_result result = fit_check(snapshot, pod_class, snapshot->node_infos.items[i]);

        if (result.kind != FITS && filters[result.filter] == &devices_filter && search_failure_is_error(result.reason))
            return result.reason;
    }
    return NULL;
}

static void log_change(struct snapshot *snapshot, struct claim_change change)
{
    if (snapshot->open_trials)
        vec_add(snapshot->arena, &snapshot->state.devices->changes, change);
}

static void change_use(struct snapshot *snapshot, struct claim_info *claim, struct claim_use use)
{
    log_change(snapshot, (struct claim_change){claim, claim->use, NULL});
    claim_set_use(claim, use);
}

static void undo_move(struct devices_snapshot *state)
{
    for (;;) {
        const struct claim_change *change = &state->changes.items[--state->changes.count];

        if (!change->claim)
            return;
        claim_set_use(change->claim, change->use_before);
        if (change->reservation_used)
            *change->reservation_used = false;
    }
}

/* A pod that is in the claim's reservedFor has been counted from the start, but that holds for its first arrival only.
 */
static void consume(struct snapshot *snapshot, struct held_claims *held, struct claim_info *claim)
{
    int index = claim->use.allocation->recorded_nodes ? claim_find_reservation(claim, held->pod_info->pod) : -1;

    if (index >= 0 && !claim->reservation_used[index]) {
        claim->reservation_used[index] = true;
        log_change(snapshot, (struct claim_change){claim, claim->use, &claim->reservation_used[index]});
    } else {
        change_use(snapshot, claim, (struct claim_use){claim->use.allocation, claim->use.consumers + 1});
    }
    vec_add(snapshot->arena, &held->claims, claim);
}

/* A pod may be placed where it does not fit, and then takes no devices. If the check passed but the
 * budget has run out since, the search is repeated free of charge. */
static void allocate(struct snapshot *snapshot, struct held_claims *held, const struct unallocated *claims)
{
    const struct device_searcher *searcher = &snapshot->state.devices->searcher;
    struct node_info *node_info = held->pod_info->node_info;
    struct device_needs *needs = held->pod_info->pod_class->key.device_needs;
    const char *failure = search_node(snapshot, node_info, claims, &needs->budget);

    if (failure && node_state(snapshot, node_info)->searched_for == needs && !node_info->state.devices->search_failure)
        failure = search_node(snapshot, node_info, claims,
                              &(struct search_budget){POD_CLASS_SEARCH_STEPS, &(int64_t){POD_CLASS_SEARCH_STEPS}});
    for (int i = 0, next = 0; !failure && i < claims->count; i++) {
        struct allocation *allocation = arena_new(snapshot->arena, struct allocation);
        const struct claim_need *need = claims->needs[i];
        struct claim_info *claim = need->existing ? need->existing : arena_new(snapshot->arena, struct claim_info);

        for (; next < searcher->picks.count && searcher->picks.items[next].claim == i; next++) {
            struct device_grant grant = searcher->picks.items[next].grant;

            vec_add(snapshot->arena, &allocation->grants, grant);
            if (grant.device->local || grant.device->device->binds_to_node)
                allocation->only_node = node_info;
        }
        add_costs(snapshot, &held->costs, allocation, held->pod_info->pod_class, need);
        change_use(snapshot, claim, (struct claim_use){allocation, 1});
        vec_add(snapshot->arena, &held->claims, claim);
    }
}

/* On the node that it is bound to, a pod has the claims that were made for it. Anywhere else it gets new ones. */
static void arrive(struct snapshot *snapshot, struct held_claims *held)
{
    const struct pod_info *pod_info = held->pod_info;
    const struct node_info *node_info = pod_info->node_info;
    bool is_bound_here = !node_info->imagined && pod_info->pod->node == node_info->node->object.name;
    bool has_extended_claim = false;
    struct unallocated claims;

    claims.count = held->claims.count = held->costs.count = 0;
    vec_each (need, &pod_info->pod_class->key.device_needs->claims) {
        struct claim_info *claim = need->existing;

        if (!is_needed_on(need, node_info->node) || (need->extended_resource && has_extended_claim))
            continue;
        if (!claim && is_bound_here)
            claim = claim_made_for(snapshot->state.devices, pod_info->pod, need->entry ? need->entry : "");
        if (claim && claim->use.allocation) {
            consume(snapshot, held, claim);
            add_costs(snapshot, &held->costs, claim->use.allocation, pod_info->pod_class, need);
            has_extended_claim |= need->extended_resource != NULL; /* one claim serves them all */
        } else {
            add_unallocated(&claims, need);
        }
    }
    if (claims.count)
        allocate(snapshot, held, &claims);
}

static void leave(struct snapshot *snapshot, const struct held_claims *held)
{
    vec_each (claim, &held->claims) {
        struct claim_use use = (*claim)->use;

        change_use(snapshot, *claim, (struct claim_use){use.consumers > 1 ? use.allocation : NULL, use.consumers - 1});
    }
}

/* Moves are undone newest first, so undoing one needs only the end of the log. */
static void move_pod(struct snapshot *snapshot, struct pod_move move)
{
    struct devices_snapshot *state = snapshot->state.devices;

    if (!move.pod->pod_class->key.device_needs->claims.count)
        return;
    struct held_claims *held = map_get(&state->held_by_pod_info, &move.pod);
    if (!held) {
        held = arena_new(snapshot->arena, struct held_claims);
        held->pod_info = move.pod;
        map_put(&state->held_by_pod_info, &held->pod_info, held);
    }
    if (move.undoing) {
        undo_move(state);
    } else {
        log_change(snapshot, (struct claim_change){0});
        if (move.sign > 0)
            arrive(snapshot, held);
        else
            leave(snapshot, held);
    }
    device_costs_charge(&held->costs, move.pod->pod_class->key.shape, move.pod->node_info, move.sign);
}

static bool applies_to_class(const struct pod_class *pod_class)
{
    return pod_class->key.device_needs != NULL;
}

const struct filter devices_filter = {
    .applies_to_class = applies_to_class,
    .check = check,
    .cannot_judge = devices_cannot_judge,
    .move_pod = move_pod,
    .add_node = add_node,
};
