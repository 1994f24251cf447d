#include "core/decide/scale_up/estimate_key.h"

#include "core/decide/scale_up/demands.h"
#include "core/decide/scale_up/ties.h"
#include "core/decide/survey/gpus.h"
#include "core/fit/pod_affinity.h"
#include "core/fit/tally.h"

static void add_number(struct buffer *facts, int64_t number)
{
    buffer_add(facts, &number, sizeof number);
}

/* Strings here are interned, so an address stands for the text. */
static void add_address(struct buffer *facts, const void *address)
{
    add_number(facts, (intptr_t)address);
}

static void add_resources(struct buffer *facts, const struct resources *resources)
{
    add_number(facts, resources->cpu);
    add_number(facts, resources->memory);
    add_number(facts, resources->pods);
    add_number(facts, resources->others.count);
    vec_each (amount, &resources->others) {
        add_address(facts, amount->name);
        add_number(facts, amount->value);
    }
}

static void add_domains(struct buffer *facts, const struct snapshot *snapshot, const struct node *node)
{
    vec_each (topology, &snapshot->topologies) {
        const char *domain = labels_find(node->labels, (*topology)->key);
        add_address(facts, domain && (*topology)->is_hostname ? (*topology)->key : domain);
    }
}

static struct digest digest_new_node(struct placement *placement, const struct known_group *group)
{
    const struct node *node = group->facts.template;
    SCOPED(buffer) facts = {0};

    add_resources(&facts, &node->allocatable);
    add_resources(&facts, &node->capacity);
    add_address(&facts, node_gpu_label(placement->decision->settings, node));
    add_number(&facts, group->daemons.count);
    vec_each (pod_class, &placement->groups[group->index].daemon_pod_classes)
        add_address(&facts, *pod_class);
    add_domains(&facts, placement->snapshot, node);
    return digest_of(facts.bytes, facts.length);
}

static void add_new_node(struct rounds *rounds, struct buffer *facts, const struct known_group *group)
{
    struct group_cache *cache = &rounds->caches[group->index];

    /* A label matters only once some pod's rule has made it a topology. */
    if (cache->estimate_key.topologies != 1 + rounds->placement->snapshot->topologies.count) {
        cache->estimate_key.topologies = 1 + rounds->placement->snapshot->topologies.count;
        cache->estimate_key.digest = digest_new_node(rounds->placement, group);
    }
    buffer_add(facts, &cache->estimate_key.digest, sizeof cache->estimate_key.digest);
}

struct pods_summary estimate_summarize_pods(const struct rounds *rounds, const struct known_group *chosen,
                                            const pending_group_list *pending_groups)
{
    struct pods_summary summary = {.is_complete = true, .known = true};
    SCOPED(buffer) facts = {0};

    add_number(&facts, pending_groups->count);
    vec_each (pending_group, pending_groups) {
        const struct workload_demand *demand = (*pending_group)->demand;
        const struct tie *tie = tie_of(rounds, *pending_group);

        summary.is_complete &= ((*pending_group)->pod_class->shortcuts & SHORTCUT_SHARE_ESTIMATE) != 0;
        fit_make_tallies(rounds->placement->snapshot, (*pending_group)->pod_class);
        summary.pods += (*pending_group)->pods.count - (*pending_group)->placed;
        if (tie)
            add_number(&facts, tie_may_start_in(tie, chosen));
        if (!demand)
            continue;
        const struct service *service = demand->answers[chosen->index];
        int left = demand->facts->pods.count;
        /* A bound above the number of pods changes nothing, and would only keep groups from sharing an estimate. */
        int bounds[] = {service->least.count, MIN_OF(service->most.count, left), MIN_OF(service->nodes.count, left)};
        buffer_add(&facts, bounds, sizeof bounds);
    }
    buffer_add(&facts, pending_groups->items, (size_t)pending_groups->count * sizeof(struct pending_group *));
    summary.digest = digest_of(facts.bytes, facts.length);
    return summary;
}

struct digest estimate_key_of_packing(struct rounds *rounds, const struct known_group *chosen, const group_list *groups,
                                      const struct pods_summary *pods)
{
    SCOPED(buffer) facts = {0};

    buffer_add(&facts, &pods->digest, sizeof pods->digest);
    add_number(&facts, rounds->placement->snapshot->topologies.count);
    add_number(&facts, groups->count);
    vec_each (each, groups) {
        const struct known_group *group = *each;

        add_new_node(rounds, &facts, group);
        add_number(&facts, (int64_t)group->facts.size - groups->items[0]->facts.size);
        int allowed = orders_allowed_for(
            rounds->orders, group, group == chosen ? rounds->orders->purpose : orders_partner_purpose(rounds->orders));
        add_number(&facts, MIN_OF(allowed, pods->pods));
    }
    return digest_of(facts.bytes, facts.length);
}

struct digest estimate_key_of_domains(const struct rounds *rounds, const group_list *groups,
                                      const struct pods_summary *pods)
{
    SCOPED(buffer) facts = {0};

    buffer_add(&facts, &pods->digest, sizeof pods->digest);
    add_number(&facts, groups->count);
    vec_each (group, groups)
        add_domains(&facts, rounds->placement->snapshot, (*group)->facts.template);
    return digest_of(facts.bytes, facts.length);
}
