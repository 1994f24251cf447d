#include "core/fit/device_needs.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/scheduler_gates.h"
#include "core/config/scheduler_config.h"
#include "core/fit/devices.h"

#define IMPLICIT_RESOURCE_PREFIX "deviceclass.resource.kubernetes.io/"

void claim_set_use(struct claim_info *claim, struct claim_use use)
{
    const struct allocation *allocations[] = {claim->use.allocation, use.allocation};

    for (int i = 0; i < 2 && allocations[0] != allocations[1]; i++)
        if (allocations[i])
            vec_each (grant, &allocations[i]->grants) {
                grant_apply(*grant, i ? 1 : -1);
                ++*grant->device->pool->version;
            }
    claim->use = use;
}

static const struct allocation *recorded_allocation(struct snapshot *snapshot, const struct resource_claim *claim)
{
    struct allocation *allocation = arena_new(snapshot->arena, struct allocation);

    allocation->recorded_nodes = &claim->nodes;
    vec_each (result, &claim->results) {
        struct device_info *device = inventory_find(&snapshot->state.devices->inventory, result);

        if (device && !result->admin_access)
            vec_add(snapshot->arena, &allocation->grants,
                    (struct device_grant){
                        device, result->is_share && device->capacity_left ? GRANT_RECORDED_SHARE : GRANT_WHOLE,
                        &result->consumed});
    }
    return allocation;
}

static void add_claim(struct snapshot *snapshot, const struct resource_claim *claim)
{
    struct claim_info *info = arena_new(snapshot->arena, struct claim_info);

    info->claim = claim;
    info->reservation_used = arena_array(snapshot->arena, bool, claim->reserved_for.count);
    if (claim->allocated)
        claim_set_use(info, (struct claim_use){recorded_allocation(snapshot, claim), claim->reserved_for.count});
    map_put(&snapshot->state.devices->claim_by_key, claim->object.key, info);
}

/* Of two classes that serve one extended resource the newer wins, and then the first by name. */
static void add_class(struct devices_snapshot *state, const struct device_class *class)
{
    const struct device_class *rival = map_get(&state->class_by_resource, class->extended_resource);

    if (!rival || class->created > rival->created ||
        (class->created == rival->created && strcmp(class->object.name, rival->object.name) < 0))
        map_put(&state->class_by_resource, class->extended_resource, (void *)class);
}

struct devices_snapshot *devices_state(struct snapshot *snapshot)
{
    struct devices_snapshot *state = snapshot->state.devices;

    if (state)
        return state;
    state = snapshot->state.devices = arena_new(snapshot->arena, struct devices_snapshot);
    inventory_open(&state->inventory, snapshot);
    searcher_open(&state->searcher, snapshot);
    snapshot_own_map(snapshot, &state->claim_by_key, 0);
    snapshot_own_map(snapshot, &state->class_by_resource, 0);
    snapshot_own_map(snapshot, &state->needs_by_digest, sizeof(struct digest));
    snapshot_own_map(snapshot, &state->budget_by_namespace, 0);
    snapshot_own_map(snapshot, &state->held_by_pod_info, sizeof(const void *));
    map_each (entry, &snapshot->cluster->objects[KIND_RESOURCE_CLAIM])
        add_claim(snapshot, entry->value);
    map_each_value (const struct device_class, class, &snapshot->cluster->objects[KIND_DEVICE_CLASS])
        if (class->extended_resource)
            add_class(state, class);
    return state;
}

static struct claim_info *find_claim(const struct devices_snapshot *state, const struct pod *pod, const char *name)
{
    const struct object *claim =
        cluster_find(state->inventory.snapshot->cluster, KIND_RESOURCE_CLAIM, pod->shape->namespace, name);
    return claim ? map_get(&state->claim_by_key, claim->key) : NULL;
}

struct claim_info *claim_made_for(const struct devices_snapshot *state, const struct pod *pod, const char *entry)
{
    const struct pod_claim_status *status = pod_claims_find(pod->claims, entry);
    return status && status->claim ? find_claim(state, pod, status->claim) : NULL;
}

/* Manifests have no uids. */
static bool uids_differ(const char *left, const char *right)
{
    return !text_empty(left) && !text_empty(right) && !text_equal(left, right);
}

int claim_find_reservation(const struct claim_info *claim, const struct pod *pod)
{
    for (int i = 0; i < claim->claim->reserved_for.count; i++) {
        const struct claim_consumer *consumer = &claim->claim->reserved_for.items[i];
        if (text_equal(consumer->pod, pod->object.name) && !uids_differ(consumer->uid, pod->object.uid))
            return i;
    }
    return -1;
}

/* Where one of a pod's claims comes from. Pods of one shape whose sources are alike share their needs. */
struct claim_source {
    const struct claim_spec *spec; /* NULL if there is a fault, or if the pod turned out to need no claim */
    struct claim_info *existing;
    bool reserved;
    const char *fault;
};

/* Whether the claim belongs to the pod's PodGroup, any number of whose pods share it. */
static bool is_of_pod_group(const struct resource_claim *claim, const struct pod *pod)
{
    return claim->pod_group && claim->pod_group == pod->shape->family->pod_group.name &&
           !scheduler_gate_is_off[GATE_WORKLOAD_CLAIMS];
}

static struct claim_source use_claim(struct arena *arena, struct claim_info *info, const struct pod *pod, bool waiting)
{
    const struct resource_claim *claim = info->claim;

    if (claim->object.problem)
        return (struct claim_source){.fault = arena_printf(arena, "resourceclaim \"%s\" is not understood: %s",
                                                           claim->object.name, claim->object.problem)};
    if (claim->deleting)
        return (struct claim_source){
            .fault = arena_printf(arena, "resourceclaim \"%s\" is being deleted", claim->object.name)};
    bool reserved = is_of_pod_group(claim, pod) || (waiting && claim_find_reservation(info, pod) >= 0);
    return (struct claim_source){&claim->spec, info, reserved, NULL};
}

/* Whether the cluster's templates are hidden from us, so that the absence of one says nothing. */
static bool templates_are_unknown(const struct cluster *cluster)
{
    return cluster->unavailable[KIND_CLAIM_TEMPLATE] ||
           (cluster->owners_omitted && !cluster->objects[KIND_CLAIM_TEMPLATE].count);
}

/* A pod that is waiting for a node is scheduled with the claim that it has. Any other pod stands for one that its
 * controller would make, which would get a new claim from the template. */
static struct claim_source use_template(struct snapshot *snapshot, const struct pod *pod, const struct pod_claim *entry,
                                        bool waiting)
{
    const struct cluster *cluster = snapshot->cluster;
    const struct pod_claim_status *status = pod_claims_find(pod->claims, entry->name);
    struct claim_info *own = claim_made_for(snapshot->state.devices, pod, entry->name);
    struct arena *arena = snapshot->arena;

    if (status && !status->claim)
        return (struct claim_source){0};
    if (own && is_of_pod_group(own->claim, pod))
        return use_claim(arena, own, pod, waiting);
    if (own && waiting) {
        struct claim_source source = use_claim(arena, own, pod, true);

        if (uids_differ(own->claim->owner_uid, pod->object.uid))
            return (struct claim_source){
                .fault = arena_printf(arena, "resourceclaim \"%s\" was not created for the pod", status->claim)};
        return source.fault || own->claim->allocated ? source : (struct claim_source){.spec = source.spec};
    }
    const struct claim_template *template =
        cluster_find(cluster, KIND_CLAIM_TEMPLATE, pod->shape->namespace, entry->template_name);
    if (template && !template->object.problem)
        return (struct claim_source){.spec = &template->spec};
    if (!template && own && !own->claim->object.problem && templates_are_unknown(cluster))
        return (struct claim_source){.spec = &own->claim->spec};

    const char *why = cluster->unavailable[KIND_CLAIM_TEMPLATE] ? "cannot be read" : "not found";
    return (struct claim_source){.fault = arena_printf(arena, "resourceclaimtemplate \"%s\" %s%s", entry->template_name,
                                                       template ? "is not understood: " : why,
                                                       template ? template->object.problem : "")};
}

static struct claim_source find_source(struct snapshot *snapshot, const struct pod *pod, const struct pod_claim *entry,
                                       bool waiting)
{
    if (!entry->claim_name)
        return use_template(snapshot, pod, entry, waiting);
    struct claim_info *claim = find_claim(snapshot->state.devices, pod, entry->claim_name);
    if (!claim)
        return (struct claim_source){
            .fault = arena_printf(snapshot->arena, "resourceclaim \"%s\" not found", entry->claim_name)};
    return use_claim(snapshot->arena, claim, pod, waiting);
}

static struct digest digest_sources(const struct shape *shape, const struct claim_source *sources)
{
    SCOPED(buffer) facts = {0};

    buffer_add(&facts, &shape->digest, sizeof shape->digest);
    for (const struct claim_source *source = sources; source < sources + shape->resource_claims.count; source++) {
        uintptr_t words[] = {(uintptr_t)source->existing, source->reserved, source->spec != NULL};

        buffer_add(&facts, words, sizeof words);
        if (source->spec)
            buffer_add(&facts, &source->spec->digest, sizeof source->spec->digest);
        buffer_add_text(&facts, source->fault ? source->fault : "");
        buffer_add_char(&facts, '\0');
    }
    return digest_of(facts.bytes, facts.length);
}

/* Two entries that name one claim need it once. */
static void add_need(struct snapshot *snapshot, struct device_needs *needs, const struct claim_spec *spec,
                     struct claim_need need)
{
    vec_each (earlier, &needs->claims)
        if (need.existing && earlier->existing == need.existing)
            return;
    if (needs->claims.count == MOST_POD_CLAIMS) {
        needs->fault = "the pod asks for too many kinds of device to simulate";
        return;
    }
    need.wanted = searcher_prepare(&snapshot->state.devices->searcher, spec);
    needs->uses_existing_claims |= need.existing != NULL;
    vec_add(snapshot->arena, &needs->claims, need);
}

static const struct device_class *class_serving(struct snapshot *snapshot, const char *resource)
{
    if (text_starts_with(resource, IMPLICIT_RESOURCE_PREFIX))
        return cluster_get(snapshot->cluster, KIND_DEVICE_CLASS, resource + strlen(IMPLICIT_RESOURCE_PREFIX));
    return map_get(&snapshot->state.devices->class_by_resource, resource);
}

/* The scheduler makes a claim for so many devices of the class. */
static void add_extended_resource(struct snapshot *snapshot, struct device_needs *needs, const struct amount *amount)
{
    const struct device_class *class = class_serving(snapshot, amount->name);
    struct device_request request = {0};

    if (!class || scheduler_gate_is_off[GATE_EXTENDED_RESOURCE])
        return;
    struct claim_spec *spec = arena_new(snapshot->arena, struct claim_spec);
    vec_add(snapshot->arena, &request.alternatives,
            (struct subrequest){.name = amount->name,
                                .class_name = class->object.name,
                                .count = (int32_t)MIN_OF(amount->value, INT32_MAX)});
    vec_add(snapshot->arena, &spec->requests, request);
    add_need(snapshot, needs, spec, (struct claim_need){.extended_resource = amount->name});
}

static struct search_budget budget_for(struct snapshot *snapshot, const char *namespace)
{
    struct map *budgets = &snapshot->state.devices->budget_by_namespace;
    int64_t *steps = map_get(budgets, namespace);

    if (!steps) {
        steps = arena_new(snapshot->arena, int64_t);
        *steps = NAMESPACE_SEARCH_STEPS;
        map_put(budgets, namespace, steps);
    }
    return (struct search_budget){POD_CLASS_SEARCH_STEPS, steps};
}

static struct device_needs *make_needs(struct snapshot *snapshot, const struct shape *shape,
                                       const struct claim_source *sources)
{
    struct device_needs *needs = arena_new(snapshot->arena, struct device_needs);

    needs->budget = budget_for(snapshot, shape->namespace);
    for (int i = 0; i < shape->resource_claims.count; i++) {
        needs->fault = needs->fault ? needs->fault : sources[i].fault;
        if (sources[i].spec)
            add_need(snapshot, needs, sources[i].spec,
                     (struct claim_need){.existing = sources[i].existing,
                                         .reserved = sources[i].reserved,
                                         .entry = shape->resource_claims.items[i].name});
    }
    vec_each (amount, &shape->requests.others)
        add_extended_resource(snapshot, needs, amount);
    return needs;
}

static enum kind find_unreadable_kind(const struct cluster *cluster)
{
    static const enum kind needed[] = {KIND_RESOURCE_CLAIM, KIND_RESOURCE_SLICE, KIND_DEVICE_CLASS};

    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (cluster->unavailable[needed[i]])
            return needed[i];
    return KIND_COUNT;
}

int devices_wanted(const struct pod_class *pod_class)
{
    int count = 0;

    if (!pod_class->key.device_needs)
        return 0;
    vec_each (need, &pod_class->key.device_needs->claims)
        vec_each (options, &need->wanted.requests) {
            const struct subrequest *first = options->count ? options->items[0].subrequest : NULL;

            if (first && !first->admin_access && !need->existing)
                count += first->all ? MOST_DEVICES_IN_CLAIM : MIN_OF(first->count, MOST_DEVICES_IN_CLAIM);
        }
    return count;
}

bool devices_are_readable(const struct cluster *cluster)
{
    return find_unreadable_kind(cluster) == KIND_COUNT;
}

/* Snapshots of the first release kept only the names of a pod's entries. */
static const char *why_claims_are_unclear(const struct shape *shape)
{
    if (shape->resource_claims.count > MOST_POD_CLAIMS)
        return "it has more than 64 resource claims, which is too many to simulate";
    vec_each (entry, &shape->resource_claims)
        if (!entry->claim_name && !entry->template_name)
            return "it has resource claims that name neither a claim nor a template";
    return NULL;
}

const char *devices_cannot_judge(struct arena *arena, const struct cluster *cluster, const struct shape *shape)
{
    enum kind unreadable = shape->resource_claims.count ? find_unreadable_kind(cluster) : KIND_COUNT;

    if (scheduler_config.disabled[PLUGIN_DYNAMIC_RESOURCES] && !scheduler_config.reserves_claims)
        return NULL;
    if (unreadable != KIND_COUNT)
        return arena_printf(arena, "it has resource claims, and %s cannot be read", kinds[unreadable].resource);
    return why_claims_are_unclear(shape);
}

struct device_needs *devices_work_out_needs(struct snapshot *snapshot, const struct pod *pod)
{
    static struct device_needs unknown = {.fault = "the pod's resource claims are not understood"};
    const struct cluster *cluster = snapshot->cluster;
    const struct shape *shape = pod->shape;
    struct claim_source sources[MOST_POD_CLAIMS];

    if (find_unreadable_kind(cluster) != KIND_COUNT || why_claims_are_unclear(shape))
        return shape->resource_claims.count ? &unknown : NULL;

    struct devices_snapshot *state = devices_state(snapshot);
    bool waiting = !*pod->node && cluster_get(cluster, KIND_POD, pod->object.key) == pod;
    for (int i = 0; i < shape->resource_claims.count; i++)
        sources[i] = find_source(snapshot, pod, &shape->resource_claims.items[i], waiting);

    struct digest digest = digest_sources(shape, sources);
    struct device_needs *needs = map_get(&state->needs_by_digest, &digest);
    if (!needs) {
        needs = make_needs(snapshot, shape, sources);
        needs->digest = digest;
        map_put(&state->needs_by_digest, &needs->digest, needs);
    }
    return needs->claims.count || needs->fault ? needs : NULL;
}
