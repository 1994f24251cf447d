#include "core/fit/first_fit.h"

#include <string.h>

#include "core/fit/pod_affinity.h"
#include "core/fit/tally.h"

void first_fit_start(struct first_fit *search, struct snapshot *snapshot, struct pod_class *pod_class,
                     const node_info_list *node_infos)
{
    *search = (struct first_fit){.snapshot = snapshot,
                                 .pod_class = pod_class,
                                 .node_infos = node_infos,
                                 .room_index = search->room_index,
                                 .hopeful = search->hopeful,
                                 .passed = search->passed};
    search->hopeful.count = 0;
}

/* Moves the search past the nodes that lack room, and past those that have a pod of `avoided`, which may be NULL. */
static void pass_hopeless_nodes(struct first_fit *search, const struct tally *avoided)
{
    const node_info_list *node_infos = search->node_infos;

    for (;; search->tried++) {
        if (search->room_index)
            search->tried = room_index_next(search->room_index, search->snapshot->arena, node_infos, search->tried,
                                            search->pod_class->must_fit);
        if (search->tried >= node_infos->count || !avoided ||
            !tally_pods(avoided, tally_domain(avoided, node_infos->items[search->tried])))
            return;
    }
}

/* Replicas that differ are classes of their own. If they keep apart, each would have to pass all the nodes that the
 * earlier ones took. So one that asks for no less than the last starts where that one found its first chance. */
static void pass_head_of_list(struct first_fit *search, const struct tally *avoided)
{
    const struct resources *requests = search->pod_class->must_fit;
    struct passed_nodes *passed = &search->passed;

    if (passed->avoided == avoided && passed->reopenings == search->room_index->reopenings &&
        requests->cpu >= passed->requests->cpu && requests->memory >= passed->requests->memory)
        search->tried = passed->count;
    pass_hopeless_nodes(search, avoided);
    *passed = (struct passed_nodes){avoided, requests, search->tried, search->room_index->reopenings};
}

struct node_info *first_fit_next(struct first_fit *search)
{
    node_info_list *hopeful = &search->hopeful;

    for (int i = 0; i < hopeful->count;) {
        enum fit_kind kind = fit_quickly(search->snapshot, search->pod_class, hopeful->items[i]);
        if (kind == FITS)
            return hopeful->items[i];
        if (misfit_is_lasting(kind))
            memmove(&hopeful->items[i], &hopeful->items[i + 1],
                    (size_t)(--hopeful->count - i) * sizeof(struct node_info *));
        else
            i++;
    }
    while (search->tried < search->node_infos->count) {
        const struct tally *avoided = fit_first_avoided(search->pod_class);

        if (!search->tried && search->room_index && avoided && avoided->topology->is_hostname)
            pass_head_of_list(search, avoided);
        else
            pass_hopeless_nodes(search, avoided);
        if (search->tried >= search->node_infos->count)
            break;

        struct node_info *node_info = search->node_infos->items[search->tried++];
        enum fit_kind kind = fit_quickly(search->snapshot, search->pod_class, node_info);

        if (!misfit_is_lasting(kind))
            vec_add(search->snapshot->arena, hopeful, node_info);
        if (kind == FITS)
            return node_info;
    }
    return NULL;
}

void first_fit_move_past(struct first_fit *search, const struct node_info *node_info)
{
    search->hopeful.count = 0;
    if (search->tried < search->node_infos->count && search->node_infos->items[search->tried] == node_info)
        search->tried++;
}

bool first_fit_reopened(const struct first_fit *search)
{
    vec_each (node_info, &search->hopeful)
        if (fit_quickly(search->snapshot, search->pod_class, *node_info) == FITS)
            return true;
    return false;
}
