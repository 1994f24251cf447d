/* A pod's requests against what a node has left. Asking for none of a resource fits even an overcommitted node. */
#include "core/fit/filters.h"

static int64_t free_amount(const struct slot *slot, const char *interned_name)
{
    for (int i = 0; i < slot->free_others.count; i++)
        if (slot->node->allocatable.others.items[i].name == interned_name)
            return slot->free_others.items[i];
    return 0;
}

struct misfit filter_resources(struct layout *layout, struct crowd *crowd, const struct slot *slot)
{
    static const struct resources nothing;
    const struct resources *requests = &crowd->key.shape->requests;
    const struct resources *held = crowd->key.shape->never_preempts ? &slot->preemptible : &nothing;

    (void)layout;
    if (slot->free_pods - held->pods < 1)
        return MISFIT(MISFIT_POD_COUNT);
    if (requests->cpu && requests->cpu > slot->free_cpu - held->cpu)
        return (struct misfit){MISFIT_RESOURCE, "cpu"};
    if (requests->memory && requests->memory > slot->free_memory - held->memory)
        return (struct misfit){MISFIT_RESOURCE, "memory"};
    vec_each (request, &requests->others)
        if (request->value >
            free_amount(slot, request->name) - (held->others.count ? resources_get(held, request->name) : 0))
            return (struct misfit){MISFIT_RESOURCE, request->name};
    return MISFIT(FITS);
}
