#include "core/decide/vpa/sizer.h"

#include "core/cluster/vpa/boost.h"

resize_list sizer_resize(struct decision_env *env, const struct sizer *sizer, const struct pod *pod)
{
    return resize_work_out(env->arena, boost_unboosted_shape(env->arena, pod), sizer->vpa,
                           &sizer->plan_sizing->containers, &sizer->rules->ranges);
}

struct size *sizer_largest_requests(struct decision_env *env, const struct sizer *sizer, const resize_list *resizes)
{
    struct size *largest = arena_array(env->arena, struct size, resizes->count);
    SCOPED(map) by_name = {0};

    for (int i = 0; i < resizes->count; i++)
        map_put(&by_name, resizes->items[i].container->name, &largest[i]);
    vec_each (pod, &sizer->pods) {
        const struct shape *shape = boost_unboosted_shape(env->arena, *pod);

        vec_each (container, &shape->containers) {
            struct size *found = *(*pod)->node ? map_get(&by_name, container->name) : NULL;

            for (enum sized_resource resource = 0; found && resource < SIZED_COUNT; resource++)
                found->of[resource] = MAX_OF(found->of[resource], size_of_amounts(&container->requests).of[resource]);
        }
    }
    return largest;
}

void sizer_lower_targets(struct decision_env *env, const struct sizer *sizer, const resize_list *resizes,
                         enum sized_resource resource)
{
    vec_each (resize, resizes) {
        struct recommendation *recommendation =
            vec_find_named(&sizer->plan_sizing->containers, resize->container->name);
        int64_t request = resize->requests.of[resource];

        if (!recommendation || !resize->sized[resource] || request >= recommendation->target.of[resource])
            continue;
        recommendation->target.of[resource] = request;
        /* A pod that is nearly at a ceiling is not worth disturbing each time the ceiling moves a little. */
        recommendation->lower.of[resource] = MIN_OF(
            recommendation->lower.of[resource], (int64_t)((double)request / (1 + env->settings->pod_update_threshold)));
    }
    vec_each (recommendation, &sizer->plan_sizing->containers)
        recommendation->cut = true;
}

void sizer_set_condition(struct decision_env *env, const struct sizer *sizer, enum vpa_condition_type type,
                         const char *reason, const char *format, ...)
{
    if (sizer->plan_sizing->conditions[type].reason)
        return;
    sizer->plan_sizing->conditions[type] =
        (struct condition){.reason = reason, .message = ARENA_FORMAT_ARGUMENTS(env->out, format), .holds = true};
}
