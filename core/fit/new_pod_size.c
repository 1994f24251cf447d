#include "core/fit/new_pod_size.h"

#include "core/base/text.h"
#include "core/cluster/vpa/quota_room.h"
#include "core/config/feature_gates.h"
#include "core/fit/fit.h"
#include "core/fit/placement.h"

static bool boosts(const struct vpa *vpa, const struct settings *settings)
{
    return vpa->has_boost && feature_gate_is_on(settings, GATE_STARTUP_BOOST);
}

bool vpa_changes_new_pods(const struct vpa *vpa, const struct settings *settings)
{
    return vpa->mode != MODE_OFF || boosts(vpa, settings);
}

static bool needs_webhook(const struct vpa *vpa, const struct settings *settings)
{
    return vpa_is_ours(vpa, settings->own_vpas) && vpa_changes_new_pods(vpa, settings);
}

bool webhook_is_needed(const struct cluster *cluster, const struct settings *settings)
{
    map_each (entry, &cluster->objects[KIND_VPA])
        if (needs_webhook(entry->value, settings))
            return true;
    return false;
}

string_list webhook_namespaces(struct arena *arena, const struct cluster *cluster, const struct settings *settings)
{
    string_list namespaces = {0};
    SCOPED(map) seen = {0};

    map_each (entry, &cluster->objects[KIND_VPA]) {
        const struct vpa *vpa = entry->value;

        if (needs_webhook(vpa, settings) && !map_put(&seen, vpa->object.namespace, entry->value))
            vec_add(arena, &namespaces, vpa->object.namespace);
    }
    vec_sort(&namespaces, compare_leading_strings);
    return namespaces;
}

/* Whether the node, with only its DaemonSets on it, has room for everything that the pod needs but CPU. `cpu` gets the
 * millicores that it has free. */
static bool has_room_but_for_cpu(const struct cluster *cluster, const struct node *node, const struct shape *shape,
                                 struct size needed, int64_t *cpu)
{
    int64_t memory = node->allocatable.memory;

    *cpu = node->allocatable.cpu;
    for (const struct pod *pod = cluster_pods_on(cluster, node->object.name); pod; pod = pod->next)
        if (pod_belongs_to_node(pod) &&
            (pod->shape->namespace != shape->namespace || pod->shape->owner.name != shape->owner.name)) {
            *cpu -= pod->shape->requests.cpu;
            memory -= pod->shape->requests.memory;
        }
    vec_each (other, &shape->requests.others)
        if (resources_get(&node->allocatable, other->name) < other->value)
            return false;
    return memory >= needed.of[SIZED_MEMORY];
}

/* The most CPU that an existing node could give the pod, or at least all that it needs; 0 if no node suits it. */
static int64_t most_cpu_on_a_node(const struct cluster *cluster, const resize_list *resizes)
{
    struct size needed = resize_charge(resizes).requests;
    int64_t most = 0, cpu;

    map_each_value (const struct node, node, &cluster->objects[KIND_NODE]) {
        if (node->allocatable.cpu > most && fit_would_run_on(resizes->shape, node) &&
            has_room_but_for_cpu(cluster, node, resizes->shape, needed, &cpu))
            most = MAX_OF(most, cpu);
        if (most >= needed.of[SIZED_CPU])
            break;
    }
    return most;
}

/* The request that the rule asks for, from a container's size without a boost. */
static int64_t wanted_request(const struct container_resize *resize, const struct boost_rule *rule,
                              const struct settings *settings)
{
    int64_t request = resize->requests.of[SIZED_CPU], limit = resize->limits.of[SIZED_CPU];
    int64_t wanted = (int64_t)MIN_OF((__int128)request * rule->factor + rule->millicores, LARGEST_AMOUNT);

    if (settings->most_boosted_millicores)
        wanted = MIN_OF(wanted, settings->most_boosted_millicores);
    /* A request equal to its limit could change the pod's class of service, which no resize may change back. */
    return resize->policy->requests_only && limit > 0 ? MIN_OF(wanted, limit - 1) : wanted;
}

/* A resize from the sizes in `sized` to the boosted ones. A container is left out if its boost could not be taken back
 * in place without a restart, or if it has no request to go back to. */
static resize_list aim_at_boosts(struct arena *arena, const struct settings *settings, const struct vpa *vpa,
                                 const resize_list *sized, const struct size_rules *rules)
{
    resize_list boosted = *sized;

    boosted.items = arena_copy(arena, sized->items, sizeof *sized->items * (size_t)sized->count);
    vec_each (resize, &boosted) {
        const struct boost_rule *rule = vpa_boost_rule(vpa, resize->container->name);
        int64_t request = resize->requests.of[SIZED_CPU], wanted = wanted_request(resize, rule, settings);

        resize->old_requests = resize->requests;
        resize->old_limits = resize->limits;
        resize->sized[SIZED_MEMORY] = false;
        resize->sized[SIZED_CPU] =
            request > 0 && wanted > request && !resize->container->sidecar && !resize->container->cpu_restarts;
        if (resize->sized[SIZED_CPU])
            resize_set_request(resize, rules, SIZED_CPU, wanted);
    }
    return boosted;
}

/* Adds to `sized` as much of the boost as the LimitRanges, a node and the quotas have room for. Returns its record. */
static const char *add_boost(struct arena *arena, const struct cluster *cluster, const struct settings *settings,
                             const struct vpa *vpa, const resize_list *sized, const struct size_rules *rules)
{
    resize_list boosted = aim_at_boosts(arena, settings, vpa, sized, rules);
    struct size *floors = arena_array(arena, struct size, sized->count);
    int64_t most = amount_within(LARGEST_TOTAL, UNSTATED, rules->pod.most.of[SIZED_CPU]);
    string_list entries = {0};

    for (int i = 0; i < sized->count; i++)
        floors[i] = sized->items[i].requests;
    resize_cut_to_charge(&boosted, rules, SIZED_CPU, floors,
                         (struct resource_total){MIN_OF(most, most_cpu_on_a_node(cluster, &boosted)), most});
    resize_fit_quotas(arena, &boosted, rules, cluster);
    for (int i = 0; i < sized->count; i++) {
        struct container_resize *resize = &sized->items[i];
        const char *name = resize->container->name;
        struct boost boost = {resize->requests.of[SIZED_CPU], resize->limits.of[SIZED_CPU],
                              boosted.items[i].requests.of[SIZED_CPU], vpa_boost_rule(vpa, name)->seconds};

        if (boost.boosted <= boost.request)
            continue;
        resize->sized[SIZED_CPU] = true;
        resize->requests = boosted.items[i].requests;
        resize->limits = boosted.items[i].limits;
        vec_add(arena, &entries, boost_format(arena, name, boost));
    }
    return entries.count ? text_join(arena, &entries, ",") : NULL;
}

struct new_pod_size new_pod_size(struct arena *arena, const struct cluster *cluster, const struct settings *settings,
                                 const struct vpa *vpa, const struct shape *shape, bool within_quotas)
{
    static const recommendation_list none;
    struct size_rules rules = size_rules_of(cluster, vpa->object.namespace);
    struct new_pod_size size = {
        .resizes = resize_work_out(arena, shape, vpa, vpa->mode == MODE_OFF ? &none : &vpa->recommendations, &rules)};

    if (within_quotas)
        resize_fit_quotas(arena, &size.resizes, &rules, cluster);
    if (boosts(vpa, settings) && size.resizes.count && !shape->pod_level_requests.count && !shape->problem &&
        !vpa->object.problem)
        size.boost = add_boost(arena, cluster, settings, vpa, &size.resizes, &rules);
    return size;
}
