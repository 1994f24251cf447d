/* The search is depth first with backtracking: over claims, their requests, each request's alternatives, and then
 * devices in the order of their spans. It finds the allocation that the scheduler would find first, but tries each set
 * of devices once where the scheduler tries every order of it, and it counts devices before it combines them.
 *
 * Two faults of older schedulers change where a pod fits, so they are followed: see go_on_as_first_alternative and
 * search_with_leaks. */
#include "core/fit/device_search.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cel/compile.h"
#include "core/cel/evaluate.h"
#include "core/cel/value.h"
#include "core/cluster/scheduler_gates.h"

static const char NO_DEVICES[] = "cannot allocate all claims";
static const char SELECTOR_FAILED[] = "CEL runtime error in a device selector";
static const char TOO_LONG[] = "gave up trying to allocate devices: there are too many combinations";
static const char TOO_COSTLY[] = "gave up trying to allocate devices: the selectors take too long";

enum {
    FREE_SELECTOR_COST = 300, /* in CEL's units, each of which counts as a step */
    FREE_STEPS = 1000,
    FREE_STEPS_PER_DEVICE = 8, /* for each request */
    MOST_STEPS_ON_A_NODE = 300000,
};

/* The minor versions of Kubernetes whose schedulers first did these things. */
enum { KEEPS_TO_ALTERNATIVE = 36, TRIES_EACH_SET_ONCE = 36, RETURNS_COUNTERS = 37 };

enum match { MATCH_UNTRIED, MATCH_NO, MATCH_YES, MATCH_ERROR };

struct device_selector {
    const struct cel_program *program;    /* NULL if it does not compile */
    const char *error;                    /* from compiling it, or from the first evaluation that failed */
    VEC(uint8_t) results;                 /* enum match, by device id */
    VEC(const struct cel_value *) values; /* as a derived attribute, by device id; NULL until it is evaluated */
};

struct device_search {
    struct device_searcher *searcher;
    const struct wanted_claim *const *claims;
    int claim_count;
    struct search_budget *budget;
    int64_t steps_left;
    const char *match_error;       /* of the last MATCH_ERROR */
    const char *failure;           /* ends the search */
    bool leaks, tries_every_order; /* for search_with_leaks */
};

/* A request that is being served. */
struct position {
    int claim, request;
    int first_pick; /* of the claim */
};

void searcher_open(struct device_searcher *searcher, struct snapshot *snapshot)
{
    searcher->snapshot = snapshot;
    snapshot_own_map(snapshot, &searcher->selector_by_text, 0);
    /* The control plane is at least as new as any kubelet. */
    map_each_value (const struct node, node, &snapshot->cluster->objects[KIND_NODE])
        searcher->scheduler_minor = MAX_OF(searcher->scheduler_minor, node->kubelet_minor);
}

static struct device_selector *selector_for(struct device_searcher *searcher, const char *text)
{
    struct arena *arena = searcher->snapshot->arena;
    struct device_selector *selector = map_get(&searcher->selector_by_text, text);
    struct error err;

    if (selector)
        return selector;
    selector = arena_new(arena, struct device_selector);
    selector->program = cel_compile(arena, text, &err);
    if (!selector->program)
        selector->error = arena_printf(arena, "CEL compile error in a device selector: %s", err.message);
    map_put(&searcher->selector_by_text, text, selector);
    return selector;
}

static void add_selectors(struct device_searcher *searcher, const string_list *texts, struct device_option *option,
                          struct wanted_claim *claim)
{
    vec_each (text, texts) {
        struct device_selector *selector = selector_for(searcher, *text);

        if (!selector->program)
            claim->fault = selector->error;
        vec_add(searcher->snapshot->arena, &option->selectors, selector);
    }
}

/* The name of a gate that is off and that the subrequest needs, or NULL. */
static const char *missing_gate(const struct device_request *request, const struct subrequest *subrequest)
{
    const bool needs[SCHEDULER_GATE_COUNT] = {[GATE_PRIORITIZED_LIST] = request->prioritized,
                                              [GATE_ADMIN_ACCESS] = subrequest->admin_access,
                                              [GATE_DERIVED_ATTRIBUTES] = subrequest->derived.count > 0,
                                              [GATE_CONSUMABLE_CAPACITY] = subrequest->capacity.count > 0};

    for (int gate = 0; gate < SCHEDULER_GATE_COUNT; gate++)
        if (needs[gate] && scheduler_gate_is_off[gate])
            return scheduler_gate_names[gate];
    return NULL;
}

struct wanted_claim searcher_prepare(struct device_searcher *searcher, const struct claim_spec *spec)
{
    struct arena *arena = searcher->snapshot->arena;
    struct wanted_claim claim = {.spec = spec};

    vec_each (request, &spec->requests) {
        device_option_list options = {0};

        vec_each (subrequest, &request->alternatives) {
            const struct device_class *class =
                cluster_get(searcher->snapshot->cluster, KIND_DEVICE_CLASS, subrequest->class_name);
            struct device_option option = {.subrequest = subrequest};
            const char *gate = missing_gate(request, subrequest);

            if (gate)
                claim.fault = arena_printf(arena, "request %s: the feature gate %s is off", subrequest->name, gate);
            else if (!class)
                claim.fault = arena_printf(arena, "request %s: device class %s does not exist", subrequest->name,
                                           subrequest->class_name);
            else if (class->object.problem)
                claim.fault = arena_printf(arena, "device class %s is not understood: %s", subrequest->class_name,
                                           class->object.problem);
            else
                add_selectors(searcher, &class->selectors, &option, &claim);
            add_selectors(searcher, &subrequest->selectors, &option, &claim);
            vec_each (derived, &subrequest->derived)
                if (!selector_for(searcher, derived->expression)->program)
                    claim.fault = selector_for(searcher, derived->expression)->error;
            vec_add(arena, &options, option);
        }
        vec_add(arena, &claim.requests, options);
    }
    return claim;
}

static int64_t budget_left(const struct search_budget *budget)
{
    return MAX_OF(0, MIN_OF(budget->pod_class, *budget->namespace));
}

static void budget_draw(struct search_budget *budget, int64_t steps)
{
    budget->pod_class -= MAX_OF(steps, 0);
    *budget->namespace -= MAX_OF(steps, 0);
}

/* MATCH_UNTRIED if the budget cut the evaluation short. With `derived`, any value is a match, and is stored there. */
static enum match evaluate(struct device_search *search, struct device_selector *selector, const struct device *device,
                           struct cel_value *derived)
{
    int64_t allowed = MIN_OF(FREE_SELECTOR_COST + budget_left(search->budget), CEL_MAX_COST), left = allowed;
    struct error err;
    struct arena *arena = search->searcher->snapshot->arena;
    bool matches = true;
    bool evaluated = derived ? cel_derive(arena, selector->program, &device->cel, &left, derived, &err)
                             : cel_evaluate_within(selector->program, &device->cel, &left, &matches, &err);

    budget_draw(search->budget, allowed - MAX_OF(left, 0) - FREE_SELECTOR_COST);
    if (evaluated)
        return matches ? MATCH_YES : MATCH_NO;
    if (left < 0 && allowed < CEL_MAX_COST)
        return MATCH_UNTRIED;
    if (!selector->error)
        selector->error = arena_printf(arena, "%s: %s", SELECTOR_FAILED, err.message);
    return MATCH_ERROR;
}

static enum match option_matches(struct device_search *search, const struct device_option *option,
                                 const struct device_info *info)
{
    vec_each (each, &option->selectors) {
        struct device_selector *selector = *each;

        while (selector->results.count <= info->id)
            vec_add(search->searcher->snapshot->arena, &selector->results, MATCH_UNTRIED);
        uint8_t *result = &selector->results.items[info->id];
        if (*result == MATCH_UNTRIED)
            *result = (uint8_t)evaluate(search, selector, info->device, NULL);
        if (*result == MATCH_NO)
            return MATCH_NO;
        if (*result != MATCH_YES) {
            search->match_error = *result == MATCH_ERROR ? selector->error : TOO_COSTLY;
            return MATCH_ERROR;
        }
    }
    return device_offers(info->device, &option->subrequest->capacity) ? MATCH_YES : MATCH_NO;
}

static bool option_fails_on(struct device_search *search, const struct device_option *option,
                            const struct device_inventory *inventory)
{
    map_each (entry, &inventory->device_by_name)
        if (option_matches(search, option, entry->value) == MATCH_ERROR && search->match_error != TOO_COSTLY)
            return true;
    return false;
}

bool searcher_meets_error(struct device_searcher *searcher, const struct device_inventory *inventory,
                          const struct wanted_claim *claim, struct search_budget *budget)
{
    struct device_search search = {.searcher = searcher, .budget = budget};

    vec_each (options, &claim->requests)
        vec_each (option, options)
            if (option_fails_on(&search, option, inventory))
                return true;
    return false;
}

bool search_failure_is_error(const char *failure)
{
    return text_starts_with(failure, SELECTOR_FAILED);
}

static bool tolerates(const struct subrequest *subrequest, const struct taint *taint)
{
    vec_each (toleration, &subrequest->tolerations)
        if ((!toleration->key || toleration->key == taint->key) &&
            (!toleration->value || toleration->value == taint->value) &&
            (toleration->effect == EFFECT_ANY || toleration->effect == taint->effect))
            return true;
    return false;
}

static struct device_grant grant_for(const struct subrequest *subrequest, struct device_info *info)
{
    if (subrequest->admin_access)
        return (struct device_grant){.device = info, .kind = GRANT_ADMIN};
    return (struct device_grant){info, info->capacity_left ? GRANT_REQUESTED_SHARE : GRANT_WHOLE,
                                 &subrequest->capacity};
}

/* Admin access may use a device that other claims have, but a claim never gets an unshared device twice. */
static bool is_unclaimed(const struct subrequest *subrequest, const struct device_info *info, int claim)
{
    if (subrequest->admin_access)
        return info->capacity_left || !(info->picked_by >> claim & 1);
    return !info->holders && (info->capacity_left || !info->picked_by);
}

static bool is_usable(const struct device_search *search, const struct subrequest *subrequest, struct device_info *info)
{
    vec_each (taint, &info->taints)
        if (!tolerates(subrequest, taint))
            return false;
    return !info->gated_off && !(info->needed_features & ~search->searcher->node_features) &&
           grant_has_room(grant_for(subrequest, info));
}

/* For counting only, so a selector's error counts as a match: it must not end a search that would never meet it. */
static bool might_serve(struct device_search *search, const struct device_option *option, struct device_info *info,
                        int claim)
{
    if (!is_unclaimed(option->subrequest, info, claim))
        return false;
    enum match match = option_matches(search, option, info);
    return match == MATCH_ERROR || (match == MATCH_YES && is_usable(search, option->subrequest, info));
}

static bool take_step(struct device_search *search)
{
    if (--search->steps_left < 0 && !search->failure)
        search->failure = TOO_LONG;
    return !search->failure;
}

static bool values_equal(const struct cel_value *left, const struct cel_value *right)
{
    if (left->type != right->type)
        return false;
    return left->type == CEL_BOOL || left->type == CEL_INT ? left->integer == right->integer
                                                           : strcmp(left->text, right->text) == 0;
}

/* The attribute as a constraint sees it. NULL if the device has none, or if deriving it fails, which ends the search.
 */
static const struct cel_value *attribute_of(struct device_search *search, const struct subrequest *subrequest,
                                            const struct device_info *info, struct qualified_name name)
{
    struct arena *arena = search->searcher->snapshot->arena;

    vec_each (derived, &subrequest->derived) {
        if (derived->name.name != name.name || derived->name.domain != name.domain)
            continue;
        struct device_selector *selector = selector_for(search->searcher, derived->expression);
        struct cel_value value;

        while (selector->values.count <= info->id)
            vec_add(arena, &selector->values, NULL);
        if (selector->values.items[info->id])
            return selector->values.items[info->id];
        enum match match = evaluate(search, selector, info->device, &value);
        if (match == MATCH_YES)
            return selector->values.items[info->id] = arena_copy(arena, &value, sizeof value);
        search->failure = match == MATCH_ERROR ? selector->error : TOO_COSTLY;
        return NULL;
    }
    return device_attribute(info->device, name);
}

/* Whether the attribute is that value, or a list that has it. */
static bool holds_value(struct device_search *search, const struct cel_value *attribute, const struct cel_value *value)
{
    if (attribute->type != CEL_LIST)
        return values_equal(attribute, value);
    for (int i = 0; i < attribute->length && take_step(search); i++)
        if (values_equal(&attribute->items[i], value))
            return true;
    return false;
}

/* Whether the earlier picks under the claim's constraint `index` all have the value, or for distinctAttribute, none. */
static bool picks_allow(struct device_search *search, struct position at, int index, const struct cel_value *value)
{
    const struct device_constraint *constraint = &search->claims[at.claim]->spec->constraints.items[index];

    for (int i = at.first_pick; i < search->searcher->picks.count; i++) {
        const struct device_pick *pick = &search->searcher->picks.items[i];

        if (!(pick->subrequest->constraints >> index & 1))
            continue;
        const struct cel_value *other =
            attribute_of(search, pick->subrequest, pick->grant.device, constraint->attribute);
        if (holds_value(search, other, value) == constraint->distinct)
            return false;
        if (!constraint->distinct && other->type != CEL_LIST)
            break; /* the other picks have this one's only value */
    }
    return true;
}

/* An attribute is a set of values. Matching devices need one value in common, and distinct ones may have none. */
static bool meets_constraints(struct device_search *search, struct position at, const struct subrequest *subrequest,
                              const struct device_info *info)
{
    for (uint32_t bits = subrequest->constraints; bits; bits &= bits - 1) {
        int index = __builtin_ctz(bits), allowed = 0;
        const struct device_constraint *constraint = &search->claims[at.claim]->spec->constraints.items[index];
        const struct cel_value *value = attribute_of(search, subrequest, info, constraint->attribute);

        if (!value)
            return false;
        struct cel_value set = value->type == CEL_LIST ? *value : cel_list(value, 1);
        for (int i = 0; i < set.length && (i == 0 || take_step(search)); i++)
            allowed += picks_allow(search, at, index, &set.items[i]);
        if (search->failure || !allowed || (constraint->distinct && allowed < set.length))
            return false;
    }
    return true;
}

static bool serve_request(struct device_search *search, struct position at);
static bool serve_option(struct device_search *search, struct position at, const struct device_option *option,
                         int wanted, int from);

static int count_wanted(struct device_search *search, struct position at, const struct device_option *option);

static const struct device_option *first_alternative(const struct device_search *search, struct position at)
{
    return search->claims[at.claim]->requests.items[at.request].items;
}

/* Before 1.36, once a later alternative with All has its first device, the scheduler forgets which alternative it is
 * on. It goes on with the first alternative, as if that had one device already. */
static bool go_on_as_first_alternative(struct device_search *search, struct position at)
{
    const struct device_option *first = first_alternative(search, at);
    int wanted = first->subrequest->all ? count_wanted(search, at, first) : first->subrequest->count, from = 0;

    if (!wanted || wanted - 1 > MOST_DEVICES_IN_CLAIM - (search->searcher->picks.count - at.first_pick))
        return false;
    while (first->subrequest->all && from < search->searcher->devices.count &&
           option_matches(search, first, search->searcher->devices.items[from++]) == MATCH_NO)
        continue;
    return serve_option(search, at, first, wanted - 1, from);
}

/* Picks the device at `index` and searches on from there. It leaves the pick in the list only if that succeeds. */
static bool pick_and_go_on(struct device_search *search, struct position at, const struct device_option *option,
                           int wanted, int index)
{
    struct device_searcher *searcher = search->searcher;
    struct device_info *info = searcher->devices.items[index];
    struct device_grant grant = grant_for(option->subrequest, info);
    uint64_t picked_before = info->picked_by;

    vec_add(searcher->snapshot->arena, &searcher->picks, (struct device_pick){grant, at.claim, option->subrequest});
    info->picked_by |= UINT64_C(1) << at.claim;
    grant_apply(grant, 1);
    bool all = option->subrequest->all;
    bool found = all && option != first_alternative(search, at) && searcher->scheduler_minor < KEEPS_TO_ALTERNATIVE
                     ? go_on_as_first_alternative(search, at)
                     : serve_option(search, at, option, wanted - 1, search->tries_every_order && !all ? 0 : index + 1);
    grant_apply(grant, -1);
    info->picked_by = picked_before;
    searcher->picks.count -= !found;
    return found;
}

static void leak_counters(struct device_search *search, const struct subrequest *subrequest, struct device_info *info)
{
    if (info->device->consumes.count && !info->sharers && !subrequest->admin_access &&
        grant_has_room(grant_for(subrequest, info))) {
        device_charge_counters(info, 1);
        vec_add(search->searcher->snapshot->arena, &search->searcher->leaked, info);
    }
}

/* Picks `wanted` more devices, from the index `from` on. With All, `wanted` counts the matches that remain. */
static bool serve_option(struct device_search *search, struct position at, const struct device_option *option,
                         int wanted, int from)
{
    const struct subrequest *subrequest = option->subrequest;
    const struct device_searcher *searcher = search->searcher;

    if (!wanted)
        return serve_request(search, (struct position){at.claim, at.request + 1, at.first_pick});
    for (int i = from; i + (search->leaks ? 1 : wanted) <= searcher->devices.count && take_step(search); i++) {
        struct device_info *info = searcher->devices.items[i];
        bool unclaimed = is_unclaimed(subrequest, info, at.claim);
        enum match match = unclaimed || subrequest->all ? option_matches(search, option, info) : MATCH_NO;

        if (match == MATCH_ERROR)
            search->failure = search->match_error;
        if (match != MATCH_YES)
            continue;
        bool usable = unclaimed && is_usable(search, subrequest, info);
        if (usable && meets_constraints(search, at, subrequest, info)) {
            if (pick_and_go_on(search, at, option, wanted, i))
                return true;
        } else if (usable && subrequest->all && !search->failure) {
            search->failure = "a request for all devices would break a constraint of its claim";
        } else if (unclaimed && search->leaks) {
            leak_counters(search, subrequest, info);
        }
        if (subrequest->all)
            break;
    }
    return false;
}

/* How many devices the option needs, or 0 if the node plainly lacks them. */
static int count_wanted(struct device_search *search, struct position at, const struct device_option *option)
{
    const struct subrequest *subrequest = option->subrequest;
    int found = 0;

    if (search->leaks && !subrequest->all)
        return subrequest->count;
    vec_each (info, &search->searcher->devices) {
        if (!take_step(search))
            return 0;
        if (subrequest->all)
            found += option_matches(search, option, *info) != MATCH_NO;
        else if (might_serve(search, option, *info, at.claim) && ++found == subrequest->count)
            return found;
    }
    return subrequest->all ? found : 0;
}

static bool serve_request(struct device_search *search, struct position at)
{
    int picked = search->searcher->picks.count;

    while (at.claim < search->claim_count && at.request == search->claims[at.claim]->requests.count)
        at = (struct position){at.claim + 1, 0, picked};
    if (at.claim == search->claim_count)
        return true;
    vec_each (option, &search->claims[at.claim]->requests.items[at.request]) {
        int wanted = count_wanted(search, at, option);

        if (wanted && wanted <= MOST_DEVICES_IN_CLAIM - (picked - at.first_pick) &&
            serve_option(search, at, option, wanted, 0))
            return true;
    }
    return false;
}

static bool might_serve_any(struct device_search *search, struct device_info *info)
{
    for (int i = 0; i < search->claim_count; i++)
        vec_each (options, &search->claims[i]->requests)
            vec_each (option, options)
                if (!option->subrequest->admin_access && might_serve(search, option, info, i))
                    return true;
    return false;
}

/* What the requests add up to. */
struct request_totals {
    int64_t requests;
    int64_t devices; /* the fewest that would do, without those for admin access */
    bool any_wants_all;
};

static struct request_totals measure_demand(const struct device_search *search)
{
    struct request_totals demand = {0};

    for (int i = 0; i < search->claim_count; i++)
        vec_each (options, &search->claims[i]->requests) {
            int fewest = INT32_MAX;

            vec_each (option, options) {
                const struct subrequest *subrequest = option->subrequest;

                fewest = MIN_OF(fewest, subrequest->admin_access ? 0 : subrequest->all ? 1 : subrequest->count);
                demand.any_wants_all |= subrequest->all;
            }
            demand.devices += fewest;
            demand.requests++;
        }
    return demand;
}

/* Rules out a node on which each request could be served but not all of them, which backtracking is slow to see. */
static bool has_enough_in_all(struct device_search *search, struct request_totals demand)
{
    int64_t found = 0;

    for (int i = 0; found < demand.devices && i < search->searcher->devices.count; i++) {
        struct device_info *info = search->searcher->devices.items[i];

        if (!info->holders && might_serve_any(search, info))
            found += info->capacity_left ? demand.requests : 1;
    }
    return found >= demand.devices;
}

/* Before 1.37, the scheduler charges a device's counters before it looks at taints and constraints, and does not give
 * them back if it then refuses the device. So it can leave a pod pending that would fit, and that pod needs a node.
 * What leaks depends on every dead end that the scheduler enters, so this second search takes no shortcut. */
static bool search_with_leaks(struct device_search *search)
{
    struct device_searcher *searcher = search->searcher;
    bool any_counters = false, any_shareable = false, may_refuse = false;

    vec_each (info, &searcher->devices) {
        any_counters |= (*info)->device->consumes.count > 0;
        any_shareable |= (*info)->capacity_left != NULL;
        may_refuse |= (*info)->taints.count > 0;
    }
    for (int i = 0; i < search->claim_count; i++)
        may_refuse |= search->claims[i]->spec->constraints.count > 0;
    if (!any_counters || !may_refuse)
        return true;

    search->leaks = true;
    search->tries_every_order = searcher->scheduler_minor < TRIES_EACH_SET_ONCE && !any_shareable;
    searcher->picks.count = searcher->leaked.count = 0;
    bool found = serve_request(search, (struct position){0});
    vec_each (info, &searcher->leaked)
        device_charge_counters(*info, -1);
    return found;
}

const char *searcher_run(struct device_searcher *searcher, const device_span_list *spans,
                         const struct wanted_claim *const *claims, int claim_count, struct search_budget *budget)
{
    struct device_search search = {
        .searcher = searcher, .claims = claims, .claim_count = claim_count, .budget = budget};
    struct request_totals demand = measure_demand(&search);

    searcher->devices.count = searcher->picks.count = 0;
    vec_each (span, spans) {
        bool usable = !span->pool->incomplete && !span->pool->invalid;

        if (!usable && demand.any_wants_all)
            return "a claim asks for all devices, but a resource pool is being updated or is invalid";
        for (int i = 0; usable && i < span->count; i++)
            vec_add(searcher->snapshot->arena, &searcher->devices, &span->devices[i]);
    }
    if (!has_enough_in_all(&search, demand))
        return NO_DEVICES;

    int64_t free_steps = FREE_STEPS + FREE_STEPS_PER_DEVICE * demand.requests * searcher->devices.count;
    int64_t extra_steps = MIN_OF(budget_left(budget), MOST_STEPS_ON_A_NODE);
    search.steps_left = free_steps + extra_steps;
    bool found = serve_request(&search, (struct position){0}) &&
                 (searcher->scheduler_minor >= RETURNS_COUNTERS || search_with_leaks(&search));
    budget_draw(budget, extra_steps - MAX_OF(search.steps_left, 0));
    return found ? NULL : search.failure ? search.failure : NO_DEVICES;
}
