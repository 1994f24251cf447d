#include "core/fit/filters.h"

struct misfit fit_check(struct layout *layout, struct crowd *crowd, const struct slot *slot)
{
    static filter *const in_order[] = {filter_placement, filter_host_ports, filter_resources,
                                       filter_volumes,   filter_spread,     filter_pod_affinity};

    for (size_t i = 0; i < COUNT_OF(in_order); i++) {
        struct misfit misfit = in_order[i](layout, crowd, slot);
        if (misfit.kind != FITS)
            return misfit;
    }
    return MISFIT(FITS);
}

enum misfit_kind fit_quickly(struct layout *layout, struct crowd *crowd, const struct slot *slot)
{
    const struct resources *requests = &crowd->key.shape->requests;

    if ((requests->cpu > slot->free_cpu && requests->cpu) || (requests->memory > slot->free_memory && requests->memory))
        return MISFIT_RESOURCE;
    return fit_check(layout, crowd, slot).kind;
}

const char *misfit_describe(struct arena *arena, struct misfit misfit, const struct crowd *crowd,
                            const struct slot *slot)
{
    static const char *const texts[] = {
        [FITS] = "fits",
        [MISFIT_CORDONED] = "node(s) were unschedulable",
        [MISFIT_NODE_AFFINITY] = "node(s) didn't match Pod's node affinity/selector",
        [MISFIT_HOST_PORT] = "node(s) didn't have free ports for the requested pod ports",
        [MISFIT_POD_COUNT] = "Too many pods",
        [MISFIT_DISK_CONFLICT] = "node(s) had no available disk",
        [MISFIT_CLAIM_IN_USE] = "another pod uses its ReadWriteOncePod claim",
        [MISFIT_ATTACH_LIMIT] = "node(s) exceed max volume count",
        [MISFIT_VOLUME_AFFINITY] = "node(s) didn't match PersistentVolume's node affinity",
        [MISFIT_NO_VOLUME] = "node(s) didn't find available persistent volumes to bind",
        [MISFIT_STORAGE_CAPACITY] = "node(s) did not have enough free storage",
        [MISFIT_VOLUME_ZONE] = "node(s) had no available volume zone",
        [MISFIT_SPREAD_LABEL] = "node(s) didn't match pod topology spread constraints (missing required label)",
        [MISFIT_SPREAD] = "node(s) didn't match pod topology spread constraints",
        [MISFIT_AFFINITY] = "node(s) didn't match pod affinity rules",
        [MISFIT_ANTI_AFFINITY] = "node(s) didn't match pod anti-affinity rules",
        [MISFIT_HELD_ANTI_AFFINITY] = "node(s) didn't satisfy existing pods anti-affinity rules",
    };

    if (misfit.kind == MISFIT_POD)
        return misfit.detail;
    if (misfit.kind == MISFIT_RESOURCE)
        return arena_printf(arena, "Insufficient %s", misfit.detail);
    if (misfit.kind != MISFIT_TAINT)
        return texts[misfit.kind];
    const struct taint *taint = placement_untolerated(crowd->key.shape, slot->node);
    return arena_printf(arena, "node(s) had untolerated taint {%s: %s}", taint->key, taint->value);
}

static bool selects_namespaces(const struct shape *shape)
{
    vec_each (term, &shape->affinity)
        if (term->namespace_selector.requirements.count)
            return true;
    vec_each (term, &shape->anti_affinity)
        if (term->namespace_selector.requirements.count)
            return true;
    return false;
}

static const char *needs_kind(struct arena *arena, const struct cluster *cluster, enum kind kind)
{
    if (!cluster->unavailable[kind])
        return NULL;
    return arena_printf(arena, "its place depends on %s, which cannot be read", kinds[kind].resource);
}

const char *fit_not_understood(struct arena *arena, const struct cluster *cluster, const struct pod *pod)
{
    static const enum kind storage_kinds[] = {KIND_CLAIM, KIND_PERSISTENT_VOLUME, KIND_STORAGE_CLASS};
    const struct shape *shape = pod->shape;

    if (pod->object.problem)
        return pod->object.problem;
    if (shape->has_resource_claims)
        return "it has resource claims (dynamic resource allocation), which are not simulated";
    vec_each (volume, &shape->volumes) {
        bool claimed = volume->source == VOLUME_CLAIM || volume->source == VOLUME_EPHEMERAL;
        for (size_t i = 0; claimed && i < COUNT_OF(storage_kinds); i++)
            if (cluster->unavailable[storage_kinds[i]])
                return needs_kind(arena, cluster, storage_kinds[i]);
    }
    return selects_namespaces(shape) ? needs_kind(arena, cluster, KIND_NAMESPACE) : NULL;
}

bool fit_would_run_on(const struct shape *shape, const struct node *node)
{
    return placement_selects(shape, node) && !placement_untolerated(shape, node);
}
