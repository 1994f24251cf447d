/* A trial decision is there to find a hook that fails, but a quiet cluster gives the hooks nothing to do. So they are
 * also asked about one new node of each group, with one made-up pod on it. The answers are thrown away. */
#include <math.h>

#include "core/decide/decision.h"
#include "core/policy/saving_hooks.h"

static const struct pod *make_up_pod(struct arena *arena)
{
    cJSON *json = json_object(arena),
          *container = json_append(json_ensure_array(arena, json, "spec.containers"), json_object(arena));
    cJSON *owner = json_append(json_ensure_array(arena, json, "metadata.ownerReferences"), json_object(arena));

    json_put_text(arena, json, "metadata.name", "rehearsal");
    json_put_text(arena, json, "metadata.creationTimestamp", "2026-01-01T00:00:00Z");
    json_put_text(arena, owner, "kind", "ReplicaSet");
    json_put_text(arena, owner, "name", "rehearsal");
    json_put_bool(arena, owner, "controller", true);
    json_put_text(arena, container, "resources.requests.cpu", "100m");
    json_put_text(arena, container, "resources.requests.memory", "128Mi");
    return pod_read(&(struct reader){.root = json}, json);
}

/* As if a node like it were to be had at half the price. */
static void rehearse_swap(struct decision *decision, const struct node_facts *node)
{
    struct swap_facts swap = {.price_before = node->group->price, .price_after = node->group->price / 2};

    vec_add(decision->arena, &swap.remove, node);
    vec_add(decision->arena, &swap.add, (struct addition_facts){node->group, 1});
    policies_can_replace(decision->host, &swap);
}

void rehearse(struct decision *decision)
{
    struct arena *arena = decision->arena;
    const struct pod *pod = make_up_pod(arena);
    VEC(struct option_facts) options = {0};

    vec_each (group, &decision->groups) {
        const struct node *template = (*group)->facts.template;
        if (!template)
            continue;
        struct option_facts option = {.group = &(*group)->facts,
                                      .node_count = 1,
                                      .requested = pod->shape->requests,
                                      .capacity = template->capacity,
                                      .allocatable = template->allocatable};
        vec_add(arena, &option.pods, (struct pod_slice){arena_copy(arena, &pod, sizeof(const struct pod *)), 1});
        vec_add(arena, &options, option);
        if ((*group)->members.count)
            continue;

        struct node *fresh = arena_copy(arena, template, sizeof *fresh);
        struct node_facts node = {
            .node = fresh, .group = &(*group)->facts, .ready = true, .utilization.gpu = (*group)->facts.gpu ? 0 : NAN};
        fresh->created = decision->now;
        policies_can_remove(decision->host, arena_copy(arena, &node, sizeof node), "remove");
    }
    vec_each (node, &decision->nodes)
        if ((*node)->group && (*node)->group->facts.template && (*node)->group->facts.price > 0) {
            rehearse_swap(decision, &(*node)->facts);
            break;
        }
    if (options.count)
        policies_expand(decision->host, options.items, options.count);
}
