#include "core/plan/difference.h"

#include "core/base/text.h"

static int nodes_added(const struct plan *plan, const char *group)
{
    const struct plan_scale_up *scale_up = plan_find_scale_up(plan, group);
    return scale_up ? scale_up->to - scale_up->from : 0;
}

static const char *describe_growth(struct arena *arena, int added)
{
    return added ? arena_printf(arena, "adds %d node%s", added, text_plural(added)) : "adds nothing";
}

static const char *describe_fate(struct arena *arena, const struct plan_node *node)
{
    if (node->swap)
        return "replaces it";
    return node->unneeded ? "removes it" : arena_printf(arena, "keeps it: %s", node->detail);
}

static bool has_error(const struct plan *plan, const struct policy_error *wanted)
{
    return vec_any(error, &plan->policies.errors, text_equal(error->message, wanted->message));
}

static const char *describe_target(struct arena *arena, const struct recommendation *recommendation)
{
    return recommendation ? arena_printf(arena, "recommends %s", size_describe(arena, recommendation->target))
                          : "recommends nothing";
}

static void compare_containers(struct arena *arena, const struct plan_sizing *base, const struct plan_sizing *other,
                               const char *container, difference_list *differences)
{
    const struct recommendation *ours = recommendation_find(&base->containers, container),
                                *theirs = recommendation_find(&other->containers, container);

    if (!ours || !theirs || !size_equal(ours->target, theirs->target))
        vec_add(arena, differences,
                (struct difference){"resources", arena_printf(arena, "%s, container %s", base->autoscaler, container),
                                    describe_target(arena, ours), describe_target(arena, theirs)});
}

static void compare_sizings(struct arena *arena, const struct plan *base, const struct plan *other,
                            difference_list *differences)
{
    for (int i = 0; i < MIN_OF(base->sizings.count, other->sizings.count); i++) {
        const struct plan_sizing *ours = &base->sizings.items[i], *theirs = &other->sizings.items[i];

        if (!text_equal(ours->autoscaler, theirs->autoscaler))
            continue;
        vec_each (each, &ours->containers)
            compare_containers(arena, ours, theirs, each->container, differences);
        vec_each (each, &theirs->containers)
            if (!recommendation_find(&ours->containers, each->container))
                compare_containers(arena, ours, theirs, each->container, differences);
    }
}

difference_list plans_compare(struct arena *arena, const struct plan *base, const struct plan *other)
{
    difference_list differences = {0};

    vec_each (group, &base->groups) {
        int ours = nodes_added(base, group->name), theirs = nodes_added(other, group->name);
        if (ours != theirs)
            vec_add(arena, &differences,
                    (struct difference){"scaleUp", group->name, describe_growth(arena, ours),
                                        describe_growth(arena, theirs)});
    }
    vec_each (ours, &base->nodes) {
        const struct plan_node *theirs = plan_find_node(other, ours->name);
        if (theirs && (theirs->unneeded != ours->unneeded || !theirs->swap != !ours->swap))
            vec_add(
                arena, &differences,
                (struct difference){"scaleDown", ours->name, describe_fate(arena, ours), describe_fate(arena, theirs)});
    }
    for (int i = 0; i < MIN_OF(base->workloads.count, other->workloads.count); i++) {
        const struct plan_workload *ours = &base->workloads.items[i], *theirs = &other->workloads.items[i];
        if (text_equal(ours->autoscaler, theirs->autoscaler) && ours->to != theirs->to)
            vec_add(arena, &differences,
                    (struct difference){"replicas", ours->autoscaler, arena_printf(arena, "wants %d", ours->to),
                                        arena_printf(arena, "wants %d", theirs->to)});
    }
    compare_sizings(arena, base, other, &differences);
    vec_each (error, &other->policies.errors)
        if (!has_error(base, error))
            vec_add(arena, &differences,
                    (struct difference){"policyError", error->policy, "has no such error",
                                        arena_printf(arena, "fails: %s", error->message)});
    return differences;
}
