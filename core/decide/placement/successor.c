#include "core/decide/placement/successor.h"

#include "core/base/text.h"
#include "core/cluster/vpa/resize.h"
#include "core/cluster/vpa/vpa_index.h"
#include "core/cluster/workload.h"
#include "core/fit/new_pod_size.h"

/* All that a successor's size depends on. */
struct sibling_key {
    const struct shape *shape;
    const struct labels *labels;
    int32_t as_admitted, sized_by_webhook;
};

struct successors {
    struct map shape_by_sibling;
    struct map pod_by_key; /* only the copies */
    struct vpa_index vpas;
};

static void free_successors(const void *thing)
{
    struct successors *successors = (struct successors *)thing;

    map_free(&successors->shape_by_sibling);
    map_free(&successors->pod_by_key);
    vpa_index_free(&successors->vpas);
}

static struct successors *open_successors(struct placement *placement)
{
    if (!placement->successors) {
        placement->successors = arena_new(placement->decision->arena, struct successors);
        placement->successors->shape_by_sibling.key_size = sizeof(struct sibling_key);
        vpa_index_build(&placement->successors->vpas, placement->decision->cluster);
        arena_defer(placement->decision->arena, free_successors, placement->successors);
    }
    return placement->successors;
}

/* What our webhook would do to each of the pod's containers. Empty if it would not size the pod. */
static resize_list ask_webhook(struct placement *placement, const struct pod *pod)
{
    const struct decision *decision = placement->decision;
    const vpa_list *vpas = vpa_index_find(&placement->successors->vpas, decision->cluster, pod);
    const struct vpa *vpa = vpas ? vpas->items[0] : NULL;

    if (!vpa || !vpa_changes_new_pods(vpa, decision->settings) || !vpa_is_ours(vpa, decision->settings->own_vpas) ||
        resize_objection(decision->cluster, decision->now))
        return (resize_list){0};
    const struct shape *shape = boost_unboosted_shape(decision->arena, pod);
    return new_pod_size(decision->arena, decision->cluster, decision->settings, vpa, shape, false).resizes;
}

/* The controller's pod template, or an empty one if the pod itself shows what admission makes of that template. It
 * does if it has never been resized, its controller's template cannot change, and our webhook (whose answer may have
 * changed since) did not size it. */
static const struct template_summary *find_template(const struct decision *decision, const struct sibling_key *key)
{
    static const struct template_summary none;
    const struct workload *controller;

    if (cluster_find_owner(decision->cluster, key->shape, &controller) != OWNER_PRESENT) {
        /* Files often hold a Deployment without its ReplicaSets. */
        const char *kind, *name = pod_workload_name(decision->arena, key->shape, key->labels, &kind);

        if (text_equal(kind, "Deployment"))
            controller = cluster_find(decision->cluster, KIND_DEPLOYMENT, key->shape->namespace, name);
        return controller ? &controller->template : &none;
    }
    bool fixed = text_equal(controller->owner_kind, "Deployment") || text_equal(key->shape->owner.kind, "Job");
    return fixed && key->as_admitted && !key->sized_by_webhook ? &none : &controller->template;
}

static int64_t add_amounts(int64_t left, int64_t right)
{
    int64_t sum;
    return __builtin_add_overflow(left, MAX_OF(right, 0), &sum) ? INT64_MAX : sum;
}

/* Adds up, container by container, the larger of what the pod has and what it will be created with. Containers that
 * admission injects are not in the template, and keep their size. */
static int64_t work_out_request(const struct shape *shape, const struct template_summary *template,
                                const resize_list *resizes, bool trusts_webhook, enum sized_resource resource)
{
    int64_t whole = template->requests.of[resource], sum = 0;

    for (int i = 0; !shape->pod_level_requests.count && i < shape->containers.count; i++) {
        const struct container *container = &shape->containers.items[i];
        const struct container_requests *stated = vec_find_named(&template->containers, container->name);
        bool sized = resizes->count && resizes->items[i].sized[resource];
        int64_t request = size_of_amounts(&container->requests).of[resource];

        if (sized)
            request = MAX_OF(request, resizes->items[i].requests.of[resource]);
        if (sized && trusts_webhook)
            whole = 0;
        else if (stated)
            request = MAX_OF(request, stated->requests.of[resource]);
        sum = add_amounts(sum, request);
    }
    return add_amounts(MAX_OF(sum, whole), size_of_amounts(&shape->family->overhead).of[resource]);
}

static const struct shape *work_out_shape(struct placement *placement, const struct pod *pod,
                                          const struct sibling_key *key)
{
    const struct decision *decision = placement->decision;
    const struct shape *shape = pod->shape;
    const struct template_summary *template = find_template(decision, key);
    resize_list resizes = ask_webhook(placement, pod);
    /* The daemon tests its webhook. Without a daemon, only a pod that the webhook has sized shows that one runs. */
    bool trusts_webhook = decision->history ? decision->input->webhook_works : key->sized_by_webhook;
    int64_t cpu = work_out_request(shape, template, &resizes, trusts_webhook, SIZED_CPU);
    int64_t memory = work_out_request(shape, template, &resizes, trusts_webhook, SIZED_MEMORY);

    if (cpu <= shape->requests.cpu && memory <= shape->requests.memory && !shape->has_ephemeral_volume)
        return shape;
    struct shape *copy = arena_copy(decision->arena, shape, sizeof *shape);
    copy->requests.cpu = MAX_OF(cpu, shape->requests.cpu);
    copy->requests.memory = MAX_OF(memory, shape->requests.memory);
    copy->is_replacement = true;
    return copy;
}

const struct pod *pod_successor(struct placement *placement, const struct pod *pod)
{
    if (!pod->shape->owner.kind || pod->object.problem)
        return pod;
    struct successors *successors = open_successors(placement);
    struct pod *successor = map_get(&successors->pod_by_key, pod->object.key);
    if (successor)
        return successor;

    struct sibling_key key = {pod->shape, pod->labels, pod->as_admitted,
                              labels_get(pod->annotations, ANNOTATION_SIZED) != NULL};
    const struct shape *shape = map_get(&successors->shape_by_sibling, &key);
    if (!shape) {
        shape = work_out_shape(placement, pod, &key);
        map_put(&successors->shape_by_sibling, arena_copy(placement->decision->arena, &key, sizeof key), (void *)shape);
    }
    if (shape == pod->shape)
        return pod;
    successor = arena_copy(placement->decision->arena, pod, sizeof *pod);
    successor->shape = shape;
    map_put(&successors->pod_by_key, successor->object.key, successor);
    return successor;
}
