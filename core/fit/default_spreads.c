#include "core/fit/default_spreads.h"

#include "core/cluster/service.h"
#include "core/cluster/workload.h"
#include "core/config/scheduler_config.h"
#include "core/fit/filters.h"

typedef VEC(const struct kube_service *) service_list;

struct spread_snapshot {
    struct map services_by_namespace; /* service_list, sorted by name */
};

/* NULL if the namespace has none. The first call indexes them all. */
static const service_list *services_in(struct snapshot *snapshot, const char *namespace)
{
    if (snapshot->state.spread)
        return map_get(&snapshot->state.spread->services_by_namespace, namespace);
    snapshot->state.spread = arena_new(snapshot->arena, struct spread_snapshot);
    struct map *index = &snapshot->state.spread->services_by_namespace;
    object_list all = cluster_list(snapshot->arena, snapshot->cluster, KIND_SERVICE);

    snapshot_own_map(snapshot, index, 0);
    vec_each (each, &all) {
        const struct kube_service *service = *each;
        service_list *services = map_ensure(snapshot->arena, index, service->object.namespace, service_list);
        vec_add(snapshot->arena, services, service);
    }
    return map_get(index, namespace);
}

/* The kind of the pod's controller if the scheduler takes its selector, else KIND_COUNT. A Deployment stands for its
 * ReplicaSet: it owns pods only where they are imagined from its manifest. */
static enum kind selecting_owner(const struct shape *shape)
{
    enum kind kind = kind_find(shape->owner.api_version, shape->owner.kind);
    bool selects = kind == KIND_REPLICA_SET || kind == KIND_REPLICATION_CONTROLLER || kind == KIND_STATEFUL_SET ||
                   kind == KIND_DEPLOYMENT;

    return selects ? kind : KIND_COUNT;
}

static void require_all(struct arena *arena, struct selector *selector, const struct selector *more)
{
    vec_each (requirement, &more->requirements)
        selector_add(arena, selector, *requirement);
}

spread_list default_spreads_of(struct snapshot *snapshot, const struct pod_class *pod_class)
{
    const struct shape *shape = pod_class->key.shape;
    const service_list *services = services_in(snapshot, shape->namespace);
    const struct workload *owner = NULL;
    struct selector pods = {0};
    spread_list spreads = {0};

    for (int i = 0; services && i < services->count; i++)
        if (selector_matches(&services->items[i]->pods, pod_class->key.labels))
            require_all(snapshot->arena, &pods, &services->items[i]->pods);
    if (selecting_owner(shape) != KIND_COUNT && cluster_find_owner(snapshot->cluster, shape, &owner) == OWNER_PRESENT)
        require_all(snapshot->arena, &pods, &owner->pods);
    if (!pods.requirements.count)
        return spreads;
    vec_each (spread, &scheduler_config.default_spreads) {
        vec_add(snapshot->arena, &spreads, *spread);
        vec_last(&spreads)->pods = pods;
    }
    return spreads;
}

const char *default_spreads_cannot_judge(struct arena *arena, const struct cluster *cluster, const struct shape *shape)
{
    if (!scheduler_config.default_spreads.count || shape->family->states_spreads)
        return NULL;
    enum kind owner = selecting_owner(shape);
    return filter_needs_kind(arena, cluster, owner != KIND_COUNT && cluster->unavailable[owner] ? owner : KIND_SERVICE);
}
