/* A pod's requests against what a node has left. A pod that asks for none of a resource fits even where that resource
 * is overcommitted. The snapshot itself keeps what is left, because much besides this filter reads it. */
#include "core/config/scheduler_config.h"
#include "core/fit/devices.h"
#include "core/fit/filters.h"

static const char TOO_MANY_PODS[] = "Too many pods";

static int64_t free_amount(const struct node_info *node_info, const char *interned_name)
{
    for (int i = 0; i < node_info->free_others.count; i++)
        if (node_info->node->allocatable.others.items[i].name == interned_name)
            return node_info->free_others.items[i];
    return 0;
}

/* The reason is TOO_MANY_PODS, or the name of the resource that is short. */
static struct fit_result check(struct snapshot *, struct pod_class *pod_class, struct node_info *node_info)
{
    static const struct resources nothing;
    const struct resources *requests = &pod_class->key.shape->requests;
    /* Few nodes have such pods, and reading the shape's flag is often a cache miss. */
    const struct resources *held =
        node_info->preemptible.pods && pod_class->key.shape->never_preempts ? &node_info->preemptible : &nothing;

    if (scheduler_config.disabled[PLUGIN_NODE_RESOURCES_FIT])
        return FIT;
    if (node_info->free_pods - held->pods < 1)
        return MISFIT(TOO_MANY_PODS);
    if (requests->cpu && requests->cpu > node_info->free_cpu - held->cpu)
        return MISFIT("cpu");
    if (requests->memory && requests->memory > node_info->free_memory - held->memory)
        return MISFIT("memory");
    vec_each (request, &requests->others)
        if (request->value >
                free_amount(node_info, request->name) - (held->others.count ? resources_get(held, request->name) : 0) &&
            !devices_supply(pod_class, node_info->node, request->name) && !scheduler_config_ignores(request->name))
            return MISFIT(request->name);
    return FIT;
}

static const char *describe(struct arena *arena, const char *reason, const struct shape *, const struct node *)
{
    return reason == TOO_MANY_PODS ? reason : arena_printf(arena, "Insufficient %s", reason);
}

static unsigned more_shortcuts(const struct shape *shape)
{
    return shape->requests.others.count || scheduler_config.disabled[PLUGIN_NODE_RESOURCES_FIT] ? 0
                                                                                                : SHORTCUT_FILL_NODE;
}

const struct filter resources_filter = {
    .check = check,
    .describe = describe,
    .shortcuts = SHORTCUT_SKIP_PLACING | SHORTCUT_SHARE_ESTIMATE,
    .more_shortcuts = more_shortcuts,
};
