#include "core/sim/world/usage.h"

#include <math.h>

#include "core/sim/world/controllers.h"

static int64_t to_thousandths(double amount)
{
    return llround(fmin(amount * 1000, 1e18));
}

static int64_t request_of(const struct container *container, const char *resource)
{
    const struct amount *request = amounts_find(&container->requests, resource);
    return request ? request->value : 0;
}

/* The shares come from the workload's template, so that they stay as they are when a pod is resized. */
static double share_of_load(const struct shape *template, const char *name, const char *resource)
{
    double own = 0, total = 0;

    vec_each (container, &template->containers) {
        total += (double)request_of(container, resource);
        own += container->name == name ? (double)request_of(container, resource) : 0;
    }
    return total > 0 ? own / total : 1.0 / MAX_OF(template->containers.count, 1);
}

static struct pod_usage *describe_usage(struct arena *arena, const struct world *world,
                                        const struct controller *controller, const struct pod_template *pod_template)
{
    const struct demand per_pod[] = {{"cpu", controller_load(controller, "cpu") / controller->ready},
                                     {"memory", controller_load(controller, "memory")}};
    struct pod_usage *usage = arena_new(arena, struct pod_usage);

    *usage = (struct pod_usage){.at = world->now, .window = USAGE_WINDOW};
    vec_each (container, &pod_template->shape->containers) {
        struct container_usage own = {.name = container->name};

        for (const struct demand *load = per_pod; load < per_pod + COUNT_OF(per_pod); load++) {
            if (isnan(load->amount))
                continue;
            int64_t wanted = to_thousandths(
                load->amount * share_of_load(controller->pod_template->shape, container->name, load->metric));
            const struct amount *limit = amounts_find(&container->limits, load->metric);
            vec_add(arena, &own.usage, (struct amount){load->metric, limit ? MIN_OF(wanted, limit->value) : wanted});
        }
        amounts_sort(&own.usage);
        vec_add(arena, &usage->containers, own);
    }
    return usage;
}

void usage_add_pods(const struct world *world, const struct controller *controller, struct readings *readings)
{
    const struct pod_template *last = NULL;
    struct pod_usage *usage = NULL;

    vec_each_value (const struct sim_pod, pod, &controller->pods) {
        if (pod->state != SIM_READY)
            continue;
        if (pod->pod_template != last)
            usage = describe_usage(&readings->arena, world, controller, last = pod->pod_template);
        map_put(&readings->pods, pod->key, usage);
    }
}

struct readings *usage_answer(const struct world *world, const struct controller *controller,
                              const struct hpa_metric *metric)
{
    double load = controller_load(controller, metric->name);

    if (isnan(load))
        return NULL;
    struct readings *readings = readings_new();
    readings->selected = true;
    if (metric->source == SOURCE_RESOURCE || metric->source == SOURCE_CONTAINER_RESOURCE) {
        usage_add_pods(world, controller, readings);
    } else if (metric->source == SOURCE_PODS) {
        vec_each (pod, &controller->pods)
            if ((*pod)->state == SIM_READY)
                readings_put_of_object(readings, (*pod)->name, to_thousandths(load / controller->ready));
    } else {
        vec_add(&readings->arena, &readings->series, (struct reading){.value = to_thousandths(load)});
    }
    return readings;
}
