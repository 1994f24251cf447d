/* Recommendations. The policies turn each container's history into a target and bounds. Those are then held to the
 * resourcePolicy, the LimitRanges, the largest node and the quotas, which no policy can override. */
#include "core/decide/vpa/sizes.h"

#include <limits.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/vpa/boost.h"
#include "core/cluster/vpa/vpa_index.h"
#include "core/decide/vpa/size_admission.h"
#include "core/decide/vpa/size_ceiling.h"
#include "core/decide/vpa/size_updates.h"
#include "core/policy/resource_hook.h"

typedef VEC(struct container_facts) container_list;

PRINTF_LIKE(3)
static void note_step(struct decision_env *env, const struct sizer *sizer, const char *format, ...)
{
    if (!sizer->sizing->is_preview && !sizer->sizing->input.wants_steps)
        return;
    vec_add(env->out, &sizer->plan_sizing->steps, ARENA_FORMAT_ARGUMENTS(env->out, format));
}

/* Adds the container, unless `seen` has its name already or the autoscaler controls none of its resources. */
static void add_container(struct arena *arena, container_list *containers, struct map *seen, const struct sizer *sizer,
                          struct container_facts container)
{
    const bool *controls = vpa_container_policy(sizer->vpa, container.name)->controls;

    container.vpa = sizer->vpa;
    container.pod_count = sizer->pods.count;
    if (!map_put(seen, container.name, containers) && (controls[SIZED_CPU] || controls[SIZED_MEMORY]))
        vec_add(arena, containers, container);
}

/* The containers of the workload's pods, each as the newest pod has it. A workload without pods gets the containers in
 * its history, so that its next pod is sized too. */
static container_list list_containers(struct arena *arena, const struct sizer *sizer)
{
    container_list containers = {0};
    SCOPED(map) seen = {0};

    vec_each (pod, &sizer->pods) {
        const struct shape *shape = boost_unboosted_shape(arena, *pod);

        vec_each (spec, &shape->containers)
            add_container(
                arena, &containers, &seen, sizer,
                (struct container_facts){.name = spec->name, .spec = spec, .annotations = (*pod)->annotations});
    }
    if (!sizer->pods.count && sizer->past)
        vec_each (past, &sizer->past->containers)
            add_container(arena, &containers, &seen, sizer, (struct container_facts){.name = (*past)->name});
    vec_each (container, &containers)
        container->container_count = containers.count;
    return containers;
}

/* The horizontal autoscalers that scale a workload by one resource. */
struct horizontal_rivals {
    const struct hpa *of_pod;
    struct map by_container;
};

static struct horizontal_rivals find_horizontal_rivals(const struct sizer *sizer, enum sized_resource resource)
{
    struct horizontal_rivals rivals = {0};

    vec_each (hpa, &sizer->hpas)
        vec_each (metric, &(*hpa)->metrics) {
            if (!text_equal(metric->name, sized_resource_names[resource]))
                continue;
            if (metric->source == SOURCE_RESOURCE && !rivals.of_pod)
                rivals.of_pod = *hpa;
            else if (metric->source == SOURCE_CONTAINER_RESOURCE && metric->container)
                map_put(&rivals.by_container, metric->container, (void *)*hpa);
        }
    return rivals;
}

static void hold_within(struct recommendation *recommendation, enum sized_resource resource, int64_t least,
                        int64_t most)
{
    struct size *sizes[] = {&recommendation->target, &recommendation->lower, &recommendation->upper};

    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        sizes[i]->of[resource] = amount_within(sizes[i]->of[resource], least, most);
}

static void copy_resource(struct recommendation *to, const struct recommendation *from, enum sized_resource resource)
{
    to->target.of[resource] = from ? from->target.of[resource] : UNSTATED;
    to->lower.of[resource] = from ? from->lower.of[resource] : UNSTATED;
    to->upper.of[resource] = from ? from->upper.of[resource] : UNSTATED;
    to->uncapped.of[resource] = from ? from->uncapped.of[resource] : UNSTATED;
}

/* Returns whether the target has changed. */
static bool apply_bounds(struct decision_env *env, const struct sizer *sizer, struct recommendation *recommendation,
                         enum sized_resource resource, const char *source, struct size least, struct size most)
{
    int64_t before = recommendation->target.of[resource];

    hold_within(recommendation, resource, least.of[resource], most.of[resource]);
    if (recommendation->target.of[resource] != before)
        note_step(env, sizer, "%s: %s holds %s at %s.", recommendation->container, source,
                  sized_resource_names[resource],
                  size_format(env->arena, resource, recommendation->target.of[resource]));
    return recommendation->target.of[resource] != before;
}

/* Raises the target to the last published one or, without that, to the container's present request. */
static void forbid_shrinking(struct decision_env *env, const struct sizer *sizer, const struct container *spec,
                             struct recommendation *recommendation, enum sized_resource resource)
{
    const struct recommendation *last = recommendation_find(&sizer->vpa->recommendations, recommendation->container);
    struct size least = last ? last->target : spec ? size_of_amounts(&spec->requests) : NO_SIZE;

    if (least.of[resource] <= recommendation->target.of[resource])
        return;
    recommendation->target.of[resource] = least.of[resource];
    recommendation->upper.of[resource] = MAX_OF(recommendation->upper.of[resource], least.of[resource]);
    note_step(env, sizer, "%s: %s is not lowered: %s.", recommendation->container, sized_resource_names[resource],
              sizer->caution);
}

static struct size most_by_flags(const struct settings *settings)
{
    return (struct size){{settings->most_container_millicores ? settings->most_container_millicores : UNSTATED,
                          settings->most_container_memory ? settings->most_container_memory : UNSTATED}};
}

static void settle_resource(struct decision_env *env, struct sizer *sizer, const struct container_facts *container,
                            struct resource_answer *answer, enum sized_resource resource,
                            const struct horizontal_rivals *rivals)
{
    const struct container_policy *policy = vpa_container_policy(sizer->vpa, container->name);
    const struct hpa *rival = rivals->of_pod ? rivals->of_pod : map_get(&rivals->by_container, container->name);
    struct recommendation *recommendation = &answer->recommendation;
    const char *name = sized_resource_names[resource];

    if (!policy->controls[resource] || rival) {
        copy_resource(recommendation, NULL, resource);
        if (policy->controls[resource])
            sizer_set_condition(env, sizer, RESOURCE_LEFT_ALONE, "HorizontalAutoscaler",
                                "%s is left alone, as %s scales the same workload by it", name, rival->id);
        return;
    }
    if (!answer->policy[resource])
        copy_resource(recommendation, recommendation_find(&sizer->vpa->recommendations, container->name), resource);
    if (recommendation->target.of[resource] == UNSTATED) {
        if (answer->policy[resource])
            sizer_set_condition(env, sizer, RESOURCE_LEFT_ALONE, "Policy", "%s leaves %s alone",
                                answer->policy[resource], name);
        return;
    }
    note_step(env, sizer, "%s: %s %s, from %s%s%s.", container->name, name,
              size_format(env->arena, resource, recommendation->target.of[resource]),
              answer->policy[resource] ? answer->policy[resource] : "the last status",
              answer->why[resource] ? ": " : "", answer->why[resource] ? answer->why[resource] : "");
    if (sizer->caution)
        forbid_shrinking(env, sizer, container->spec, recommendation, resource);
    if (policy->most.of[resource] == UNSTATED)
        apply_bounds(env, sizer, recommendation, resource, "--container-recommendation-max-allowed", NO_SIZE,
                     most_by_flags(env->settings));
    apply_bounds(env, sizer, recommendation, resource, "resourcePolicy", policy->least, policy->most);
    sizer->range_holds |= apply_bounds(env, sizer, recommendation, resource, "a LimitRange",
                                       sizer->rules->ranges.container.least, sizer->rules->ranges.container.most);
}

static void forbid_lowering(struct decision_env *env, struct sizer *sizer, const char *reason, const char *why)
{
    sizer_set_condition(env, sizer, LOW_CONFIDENCE, reason, "nothing is lowered: %s", why);
    if (!sizer->caution)
        sizer->caution = why;
}

static void release_histogram(const void *histogram)
{
    histogram_free((struct histogram *)histogram);
}

static void read_history(struct decision_env *env, struct sizer *sizer, struct container_facts *container)
{
    const struct object *vpa = &sizer->vpa->object;
    const struct container_past *past = workload_past_find(sizer->past, container->name);
    const char *name = checkpoint_name(env->arena, sizer->vpa, container->name);
    const char *objection = checkpoint_objection(cluster_find(env->cluster, KIND_CHECKPOINT, vpa->namespace, name),
                                                 vpa->name, container->name);

    if (objection)
        sizer_set_condition(env, sizer, LOW_CONFIDENCE, "CheckpointDamaged",
                            "checkpoint %s is set aside, and no history is saved until it is deleted: %s", name,
                            objection);
    if (!past)
        return;
    container->usage[SIZED_CPU] = past->histograms[SIZED_CPU];
    container->usage[SIZED_MEMORY] = container_past_memory(past, env->settings);
    arena_defer(env->arena, release_histogram, &container->usage[SIZED_MEMORY]);
    container->first_sample = past->first_sample;
    container->last_sample = past->last_sample;
    container->samples = past->samples;
    container->last_kill = past->last_kill;
    note_step(env, sizer, "%s: %.0f sample%s over %s, %s%s.", container->name, past->samples,
              text_plural((int64_t)past->samples), duration_format(env->arena, past->last_sample - past->first_sample),
              past->restored_sample != 0 ? "from its checkpoint on" : "without a checkpoint",
              past->last_kill != 0 ? ", and an OOM kill" : "");
    if (past->began_behind && past->last_sample - past->first_sample < env->settings->memory_interval)
        forbid_lowering(env, sizer, "HistoryLost", "the history behind the last recommendation is missing");
}

static void note_outcome(struct decision_env *env, const struct sizer *sizer)
{
    struct plan_sizing *plan_sizing = sizer->plan_sizing;

    if (plan_sizing->containers.count) {
        sizer_set_condition(env, sizer, RECOMMENDATION_PROVIDED, "Recommended", "%s", "");
        return;
    }
    sizer_set_condition(env, sizer, RECOMMENDATION_PROVIDED, "NothingToRecommend",
                        "no container that is to be sized has a history yet");
    plan_sizing->conditions[RECOMMENDATION_PROVIDED].holds = false;
}

static void recommend(struct decision_env *env, const struct sizing_input *input, struct sizer *sizer)
{
    container_list containers = list_containers(env->arena, sizer);
    struct resource_answer *answers = arena_array(env->arena, struct resource_answer, containers.count);

    if (!sizer->pods.count)
        sizer_set_condition(env, sizer, NO_PODS_MATCHED, "NoPodsMatched", "%s has no pod", sizer->plan_sizing->target);
    for (int i = 0; i < containers.count; i++) {
        read_history(env, sizer, &containers.items[i]);
        answers[i] = policies_resources(env->host, &containers.items[i]);
        if (answers[i].failure)
            forbid_lowering(env, sizer, "PolicyError", answers[i].failure);
    }
    if (input->no_metrics)
        forbid_lowering(env, sizer, "NoMetrics", input->no_metrics);
    if (input->hold)
        forbid_lowering(env, sizer, "Held", input->hold);
    struct horizontal_rivals rivals[SIZED_COUNT];
    sized_each (resource)
        rivals[resource] = find_horizontal_rivals(sizer, resource);
    for (int i = 0; i < containers.count; i++) {
        sized_each (resource)
            settle_resource(env, sizer, &containers.items[i], &answers[i], resource, &rivals[resource]);
        answers[i].recommendation.container = arena_strdup(env->out, containers.items[i].name);
        if (!size_equal(answers[i].recommendation.target, NO_SIZE))
            vec_add(env->out, &sizer->plan_sizing->containers, answers[i].recommendation);
    }
    sized_each (resource)
        map_free(&rivals[resource].by_container);
    vec_sort(&sizer->plan_sizing->containers, compare_leading_strings);
}

static int compare_newest_first(const void *left, const void *right)
{
    int order = COMPARE((*(const struct pod *const *)right)->created, (*(const struct pod *const *)left)->created);
    return order ? order : compare_object_keys(left, right);
}

/* Gives each sizer its pods, and the horizontal autoscalers with its target. `sizers` is by the autoscaler's key. */
static void hand_out_pods_and_rivals(struct decision_env *env, const struct map *sizers)
{
    const struct cluster *cluster = env->cluster;
    hpa_list hpas = hpa_list_all(env->arena, cluster);
    struct vpa_index index = {0};

    vpa_index_build(&index, cluster);
    map_each_value (const struct pod, pod, &cluster->objects[KIND_POD]) {
        const vpa_list *vpas = pod_counts_in_quotas(pod, env->now) ? vpa_index_find(&index, cluster, pod) : NULL;

        for (int i = 0; vpas && i < vpas->count; i++) {
            struct sizer *sizer = map_get(sizers, vpas->items[i]->object.key);
            if (!sizer)
                continue;
            vec_add(env->arena, pod_is_live(pod) ? &sizer->pods : &sizer->terminating, pod);
            sizer->senior = i ? vpas->items[0] : NULL;
        }
    }
    vec_each (hpa, &hpas) {
        struct vpa_target target = {(*hpa)->object.namespace, (*hpa)->target.kind, (*hpa)->target.name};
        const vpa_list *vpas = map_get(&index.by_target, &target);

        for (int i = 0; vpas && i < vpas->count; i++) {
            struct sizer *sizer = map_get(sizers, vpas->items[i]->object.key);
            if (sizer)
                vec_add(env->arena, &sizer->hpas, *hpa);
        }
    }
    vpa_index_free(&index);
}

static sizer_list gather_sizers(struct decision_env *env, struct sizing *sizing)
{
    object_list vpas = cluster_list(env->arena, env->cluster, KIND_VPA);
    plan_sizing_list *sizings = &env->plan->sizings;
    struct namespace_rules *no_rules = arena_new(env->arena, struct namespace_rules);
    struct map by_key = {0}, rules_by_namespace = {0};
    sizer_list sizers = {0};

    no_rules->ranges = size_rules_none();
    gather_namespace_rules(env, &rules_by_namespace);
    sizings->items = arena_array(env->out, struct plan_sizing, vpas.count);
    vec_each_value (const struct vpa, vpa, &vpas) {
        bool ours = vpa_is_ours(vpa, env->settings->own_vpas);

        if (!ours && !sizing->is_preview)
            continue;
        struct namespace_rules *rules = map_get(&rules_by_namespace, vpa->object.namespace);
        struct sizer sizer = {sizing, vpa, map_get(&sizing->input.history->workloads, vpa->object.key),
                              .rules = rules ? rules : no_rules, .plan_sizing = &sizings->items[sizings->count++]};
        *sizer.plan_sizing = (struct plan_sizing){arena_strdup(env->out, vpa->object.key),
                                                  arena_printf(env->out, "%s/%s", vpa->target.kind, vpa->target.name),
                                                  vpa->spec_hash, vpa->mode, .ours = ours};
        vec_add(env->arena, &sizers, arena_copy(env->arena, &sizer, sizeof sizer));
        map_put(&by_key, vpa->object.key, *vec_last(&sizers));
    }
    hand_out_pods_and_rivals(env, &by_key);
    map_free(&by_key);
    map_free(&rules_by_namespace);
    return sizers;
}

void decide_sizes(struct decision_env *env, const struct sizing_input *input, const struct inventory *inventory)
{
    const struct readings *readings = env->cluster->readings;
    struct usage_history own_history = {0};
    struct sizing sizing = {*input, .is_preview = !input->history, .inventory = inventory,
                            .work = work_limits_new(env->arena, env->cluster)};

    if (sizing.is_preview) {
        usage_history_observe(&own_history, env->cluster, readings, env->settings, true, env->now);
        sizing.input.history = &own_history;
        sizing.input.no_metrics = readings ? readings->problem : NULL;
        sizing.input.evictions_left = sizing.input.evictions_per_controller = INT_MAX;
    }
    sizer_list sizers = gather_sizers(env, &sizing);
    vec_each_value (struct sizer, sizer, &sizers) {
        vec_sort(&sizer->pods, compare_newest_first);
        if (sizer->vpa->object.problem)
            sizer_set_condition(env, sizer, CONFIG_UNSUPPORTED, "InvalidSpec", "%s", sizer->vpa->object.problem);
        else
            recommend(env, &sizing.input, sizer);
        sizer->plan_sizing->newest_pod = sizer->pods.count ? sizer->pods.items[0]->created : 0;
        fit_largest_node(env, sizer);
        fit_quotas(env, sizer);
        fit_limit_ranges(env, sizer);
        note_outcome(env, sizer);
    }
    plan_pod_changes(env, &sizing, &sizers);
    map_free(&sizing.rooms);
    usage_history_free(&own_history);
}
