#include "core/fit/filters.h"
#include "core/fit/tally.h"

#define CLASS_STATE_OF(name) pod_class->state.name,

struct fit_result fit_check(struct snapshot *snapshot, struct pod_class *pod_class, const struct node_info *node_info)
{
    for (unsigned rows = pod_class->filter_rows; rows; rows &= rows - 1) {
        int row = __builtin_ctz(rows);
        /* A check changes nothing in the node but the filter's own caches. */
        struct fit_result result = filters[row]->check(snapshot, pod_class, (struct node_info *)node_info);

        if (result.kind != FITS)
            return (struct fit_result){result.kind, row, result.reason};
    }
    return FIT;
}

enum fit_kind fit_quickly(struct snapshot *snapshot, struct pod_class *pod_class, const struct node_info *node_info)
{
    const struct resources *requests = pod_class->must_fit;

    if ((requests->cpu > node_info->free_cpu && requests->cpu) ||
        (requests->memory > node_info->free_memory && requests->memory))
        return MISFIT_LASTING;
    return fit_check(snapshot, pod_class, node_info).kind;
}

bool fit_is_counted_privately(const struct pod_class *pod_class)
{
    vec_each (tally, &pod_class->counted_in)
        if ((*tally)->reader != pod_class || (*tally)->has_other_readers)
            return false;
    return true;
}

void fit_prefetch_rules(const struct pod_class *pod_class)
{
    enum { STATE_BYTES = 128 }; /* a filter's state, and the lists that were allocated just after it */
    const void *states[] = {EACH_FILTER(CLASS_STATE_OF)};

    prefetch_bytes(pod_class->key.shape, offsetof(struct shape, references));
    __builtin_prefetch(pod_class->counted_in.items);
    for (size_t row = 0; row < COUNT_OF(states); row++)
        if (states[row])
            prefetch_bytes(states[row], STATE_BYTES);
}

void fit_prefetch_tallies(const struct pod_class *pod_class)
{
    if (pod_class->key.shape->requests.others.count)
        __builtin_prefetch(pod_class->key.shape->requests.others.items);
    vec_each (tally, &pod_class->counted_in)
        PREFETCH(*tally);
}

const char *misfit_describe(struct arena *arena, struct fit_result misfit, const struct pod_class *pod_class,
                            const struct node_info *node_info)
{
    const struct filter *filter = filters[misfit.filter];
    return filter->describe ? filter->describe(arena, misfit.reason, pod_class->key.shape, node_info->node)
                            : misfit.reason;
}

const char *filter_needs_kind(struct arena *arena, const struct cluster *cluster, enum kind kind)
{
    if (!cluster->unavailable[kind])
        return NULL;
    return arena_printf(arena, "its place depends on %s, which cannot be read", kinds[kind].resource);
}

const char *fit_not_understood(struct arena *arena, const struct cluster *cluster, const struct pod *pod)
{
    const char *why = pod->object.problem;

    for (size_t row = 0; !why && row < COUNT_OF(filters); row++)
        if (filters[row]->cannot_judge)
            why = filters[row]->cannot_judge(arena, cluster, pod->shape);
    return why;
}
