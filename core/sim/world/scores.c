#include "core/sim/world/scores.h"

#include "core/base/text.h"
#include "core/fit/scores.h"

static struct preferences *read_preferences(struct arena *arena, const struct pod_template *pod_template)
{
    struct preferences *preferences = arena_new(arena, struct preferences);
    struct reader reader = {.arena = arena, .root = pod_template->json};

    json_each (spread, json_at(pod_template->json, "spec.topologySpreadConstraints"))
        if (text_equal(json_text(spread, "whenUnsatisfiable"), "ScheduleAnyway"))
            vec_add(arena, &preferences->spreads,
                    (struct soft_spread){read_name(&reader, spread, "topologyKey", ""),
                                         read_count(&reader, spread, "maxSkew", 1)});
    scores_add_default_spreads(arena, pod_template->shape, preferences);
    json_each (term, json_at(pod_template->json,
                             "spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution")) {
        cJSON *selector = json_object(arena);

        if (!json_at(term, "preference"))
            continue;
        json_append(json_ensure_array(arena, selector, "nodeSelectorTerms"),
                    json_copy(arena, json_at(term, "preference")));
        vec_add(arena, &preferences->terms,
                (struct preferred_term){node_selector_read(&reader, selector, ""),
                                        MIN_OF(read_count(&reader, term, "weight", 1), 100)});
    }
    return preferences;
}

struct node_info *choose_node(struct world *world, struct pod_template *pod_template, const node_info_list *all,
                              const node_info_list *feasible, const int *siblings)
{
    SCOPED(arena) arena = {0};
    struct node_info *best = NULL;
    int best_score = -1, ties = 0;

    if (!pod_template->preferences)
        pod_template->preferences = read_preferences(&world->arena, pod_template);
    const int *scores = scores_total(&arena, pod_template->shape, pod_template->preferences, all, feasible, siblings);
    for (int i = 0; i < feasible->count; i++) {
        if (scores[i] > best_score)
            ties = 0;
        if (scores[i] >= best_score && world_random(world, ++ties) == 0) {
            best_score = scores[i];
            best = feasible->items[i];
        }
    }
    return best;
}
