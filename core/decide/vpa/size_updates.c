#include "core/decide/vpa/size_updates.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/cluster/pause.h"
#include "core/cluster/vpa/boost.h"
#include "core/cluster/workload.h"
#include "core/config/feature_gates.h"
#include "core/decide/vpa/size_admission.h"
#include "core/decide/vpa/size_ceiling.h"

/* Seconds: how long a kubelet may defer a resize, how long it may take over one, and how long evictions pause after one
 * that changed nothing. */
static const double LONGEST_DEFERRAL = 300, LONGEST_RESIZE = 3600, FUTILE_EVICTION_PAUSE = 3600;

/* For this many seconds, an evicted pod that still looks alive is blamed on a lagging watch. */
static const double LONGEST_WATCH_LAG = 60;

#define FUTILE_REASON "EvictionChangedNothing"
#define AWAITING_REASON "AwaitingReplacement"

/* The pods of one controller. */
struct siblings {
    int live, running, wanted, disturbed;
    int declared; /* how many its controller says that it should have; -1 if it does not say */
    int evicted;  /* in this round */
    const struct pod *newest;
};

/* What the candidates of one round share. */
struct round {
    const struct sizing_input *input;
    const char *objection; /* why no pod may be changed, or NULL */
    int evictions_left;
};

struct candidate {
    const struct sizer *sizer;
    const struct pod *pod;
    struct siblings *siblings;
    uint64_t targets_hash;
    bool targets_published, last_eviction_futile;
    const struct pod *lingering; /* the workload's pod that was just evicted, if it still looks alive */
    resize_list resizes;
    double difference;
    bool grows, shrinks, outside, ends_boost;
    struct plan_pod_change change;
};
typedef VEC(struct candidate) candidate_list;

static bool is_being_drained(const struct sizer *sizer, const struct pod *pod)
{
    const struct inventory_node *node = map_get(&sizer->sizing->inventory->node_by_name, pod->node);

    return node && node->draining;
}

static bool is_resizing(const struct pod *pod)
{
    return pod->trouble && pod->trouble->resize;
}

static bool resize_is_stuck(const struct pod *pod, double now)
{
    if (!is_resizing(pod))
        return false;
    return pod->trouble->resize == RESIZE_FAILED ||
           now - pod->trouble->resize_since >
               (pod->trouble->resize == RESIZE_DEFERRED ? LONGEST_DEFERRAL : LONGEST_RESIZE);
}

static uint64_t hash_requests(struct arena *arena, const struct pod *pod)
{
    const struct shape *shape = boost_unboosted_shape(arena, pod);
    uint64_t hash = 1;

    vec_each (container, &shape->containers) {
        struct size requests = size_of_amounts(&container->requests);
        hash = hash * 31 + hash_bytes(&requests, sizeof requests);
    }
    return hash;
}

static uint64_t identify(const struct pod *pod)
{
    return hash_bytes(pod->object.key, strlen(pod->object.key)) ^
           hash_bytes(pod->object.uid, strlen(pod->object.uid)) * 31;
}

static void measure(struct candidate *candidate, double threshold)
{
    sized_each (resource) {
        double have = 0, want = 0;

        vec_each (resize, &candidate->resizes) {
            int64_t old = resize->old_requests.of[resource], new = resize->requests.of[resource];
            if (!resize->sized[resource])
                continue;
            const struct recommendation *advice = resize->recommendation;
            int64_t upper = advice->upper.of[resource];
            /* A pod that a limit keeps from its target may stay outside the bounds at any size, so a small step does
             * not count. */
            double change = fabs((double)(new - old));
            bool worthwhile = new == advice->target.of[resource] || change >= threshold *(double)old;

            have += (double)MAX_OF(old, 0);
            want += (double)new;
            candidate->grows |= new > old;
            candidate->shrinks |= new < old;
            candidate->outside |= worthwhile && new != old &&
                                  (old <= 0 || old < advice->lower.of[resource] || (upper != UNSTATED && old > upper));
        }
        candidate->difference += fabs(have - want) / fmax(have, 1);
    }
}

static double quick_oom_seconds(const struct settings *settings, const struct vpa *vpa)
{
    return vpa->evict_after_oom_seconds && feature_gate_is_on(settings, GATE_PER_VPA_CONFIG)
               ? vpa->evict_after_oom_seconds
               : settings->evict_after_oom_threshold;
}

/* The reason why the pod is due for a new size, or NULL. */
static const char *why_due(const struct decision_env *env, const struct candidate *candidate)
{
    const struct settings *settings = env->settings;
    const struct pod *pod = candidate->pod;

    if (candidate->sizer->vpa->mode == MODE_IN_PLACE_OR_RECREATE && resize_is_stuck(pod, env->now))
        return "ResizeFailed";
    if (candidate->outside)
        return "OutsideBounds";
    if (candidate->difference > 0 && pod->trouble && pod->trouble->killed_container &&
        pod->trouble->killed_after < quick_oom_seconds(settings, candidate->sizer->vpa) &&
        (candidate->grows || candidate->difference >= settings->pod_update_threshold))
        return "OOMKilled";
    if (candidate->difference > 0 && candidate->difference >= settings->pod_update_threshold && pod->started != 0 &&
        env->now - pod->started >= settings->pod_lifetime_threshold)
        return "Drifted";
    return NULL;
}

static bool meets(const struct container_resize *resize, const struct eviction_requirement *requirement)
{
    sized_each (resource) {
        int64_t change = resize->requests.of[resource] - resize->old_requests.of[resource];
        if (requirement->resources[resource] && (requirement->growth ? change > 0 : change < 0))
            return true;
    }
    return false;
}

static bool meets_eviction_requirements(const struct candidate *candidate)
{
    const struct vpa *vpa = candidate->sizer->vpa;

    vec_each (resize, &candidate->resizes) {
        bool all = true;

        if (!resize->recommendation)
            continue;
        vec_each (requirement, &vpa->eviction_requirements)
            all &= meets(resize, requirement);
        if (all || resize->old_requests.of[SIZED_CPU] == UNSTATED || resize->old_requests.of[SIZED_MEMORY] == UNSTATED)
            return true;
    }
    return !vpa->eviction_requirements.count;
}

/* Whether the status says that the last eviction changed nothing, which is all that a new leader knows. That holds
 * until the targets change, or a pod is created with those targets. */
static bool status_says_futile(struct decision_env *env, const struct sizer *sizer)
{
    const struct vpa *vpa = sizer->vpa;

    if (!text_equal(vpa->conditions[UPDATES_HELD].reason, FUTILE_REASON) ||
        !recommendations_agree(&sizer->plan_sizing->containers, &vpa->recommendations))
        return false;
    resize_list resizes = resize_work_out(env->arena, boost_unboosted_shape(env->arena, sizer->pods.items[0]), vpa,
                                          &vpa->recommendations, &sizer->rules->ranges);
    return vec_any(resize, &resizes, resize_changes(resize));
}

/* Whether the last eviction changed nothing: the newest pod was created after it, with the evicted pod's requests. */
static bool eviction_was_futile(struct decision_env *env, const struct sizer *sizer)
{
    const struct eviction_memory *last = sizer->past ? &sizer->past->eviction : NULL;
    const struct pod *newest = sizer->pods.items[0];

    if (!last || last->at == 0)
        return status_says_futile(env, sizer);
    if (newest->created <= last->newest_pod || hash_requests(env->arena, newest) != last->requests_hash)
        return false;
    return last->targets_hash == hash_targets(&sizer->plan_sizing->containers) ||
           fabs(env->now - last->at) < FUTILE_EVICTION_PAUSE;
}

/* Holds the candidate back. Returns false, so that a check can return its result. */
static bool hold(struct candidate *candidate, const char *reason, const char *detail)
{
    candidate->change.action = CHANGE_HELD;
    candidate->change.reason = reason;
    candidate->change.detail = detail;
    return false;
}

static bool siblings_allow(const struct decision_env *env, struct candidate *candidate)
{
    const struct siblings *siblings = candidate->siblings;
    const struct vpa *vpa = candidate->sizer->vpa;
    int fewest = vpa->min_replicas ? vpa->min_replicas : env->settings->updater_min_replicas;
    int tolerance = (int)(siblings->wanted * env->settings->eviction_tolerance);
    int standing = siblings->running - siblings->disturbed;

    if (siblings->live < fewest)
        return hold(candidate, "TooFewReplicas",
                    arena_printf(env->arena, "its controller has %d pod%s, and minReplicas is %d", siblings->live,
                                 text_plural(siblings->live), fewest));
    if (candidate->pod->phase == POD_PENDING)
        return true;
    if (standing > siblings->wanted - tolerance || (!tolerance && standing >= siblings->wanted))
        return true;
    return hold(candidate, "EvictionTolerance", "too many of its controller's pods are down or being changed");
}

static bool may_disrupt(struct decision_env *env, struct candidate *candidate)
{
    const allowance_list *budgets = budget_index_enforced(env->facts.budgets, candidate->pod);
    struct eviction_ban ban = pod_eviction_ban(candidate->pod, env->now);

    if (ban.why)
        return hold(candidate, "NotSafeToEvict", arena_printf(env->arena, "it is %s", ban.why));
    if (env->cluster->unavailable[KIND_BUDGET])
        return hold(candidate, "NotUnderstood", "disruption budgets cannot be read");
    if (budgets->count > 1)
        return hold(candidate, "NotEnoughPdb", "it is under two disruption budgets, which the eviction API refuses");
    if (!budgets->count)
        return true;
    if (budgets->items[0]->left < 1)
        return hold(candidate, "NotEnoughPdb",
                    arena_printf(env->arena, "%s allows no further disruption", budgets->items[0]->budget->object.key));
    budgets->items[0]->left--;
    return true;
}

/* For a controller that does not say how many pods it wants: whether it has made none since the last eviction. A new
 * leader has only the status to go by. */
static bool last_evicted_is_missing(const struct candidate *candidate)
{
    const struct sizer *sizer = candidate->sizer;
    const struct condition *held = &sizer->vpa->conditions[UPDATES_HELD];
    double newest = sizer->pods.items[0]->created;

    if (!sizer->past || sizer->past->evicted.at == 0)
        return text_equal(held->reason, AWAITING_REASON) && newest < held->since;
    return newest <= sizer->past->evicted.newest_pod && candidate->siblings->live < sizer->past->evicted.siblings;
}

/* Why the candidate must wait for an earlier eviction's replacement to work, or NULL. A candidate that is itself
 * pending or unready waits for less, since evicting it loses nothing. */
static const char *why_not_replaced(const struct candidate *candidate)
{
    const struct siblings *siblings = candidate->siblings;
    const struct pod *pod = candidate->pod;

    if (siblings->declared < 0 ? last_evicted_is_missing(candidate) : siblings->live < siblings->declared)
        return "its controller is short of a pod";
    if (candidate->lingering && candidate->lingering != pod)
        return "the last pod that was evicted has not gone yet";
    if (pod->phase != POD_PENDING && siblings->running < siblings->live)
        return "a pod of its controller is not running yet";
    if (pod->phase != POD_PENDING && pod->readiness != READINESS_FALSE &&
        siblings->newest->readiness == READINESS_FALSE)
        return "the newest pod of its controller is not ready yet";
    return NULL;
}

/* Whether the API server would accept the resize, or the replacement of an evicted pod. */
static bool would_be_admitted(struct decision_env *env, struct candidate *candidate)
{
    bool evicted = candidate->change.action == CHANGE_EVICT;
    const char *resource = resize_out_of_range(&candidate->resizes, &candidate->sizer->rules->ranges);

    if (resource)
        return hold(candidate, "LimitRange",
                    arena_printf(env->arena, "a LimitRange would refuse the pod for its %s", resource));
    const char *refusal = quota_refusal(env, candidate->sizer, candidate->pod, &candidate->resizes, evicted);
    return !refusal || hold(candidate, "ResourceQuota", refusal);
}

static bool may_evict(struct decision_env *env, const struct round *round, struct candidate *candidate)
{
    const struct sizing_input *input = round->input;
    const char *not_replaced = why_not_replaced(candidate);

    if (!candidate->change.rescues_resize && !meets_eviction_requirements(candidate))
        return hold(candidate, "EvictionRequirements", "the change does not meet evictionRequirements");
    if (not_replaced)
        return hold(candidate, AWAITING_REASON, not_replaced);
    if (input->no_evictions)
        return hold(candidate, "WebhookDown", input->no_evictions);
    if (candidate->siblings->evicted >= input->evictions_per_controller)
        return hold(candidate, "RateLimited", "another pod of its controller is evicted in this round");
    if (!would_be_admitted(env, candidate))
        return false;
    if (!some_node_could_hold(env, candidate->sizer, candidate->pod, &candidate->resizes))
        return hold(candidate, "NoNodeLargeEnough", "no node that it may run on could hold its replacement");
    if (round->evictions_left < 1)
        return hold(candidate, "RateLimited", "--eviction-rate-limit has been reached");
    return may_disrupt(env, candidate);
}

static bool may_change(struct decision_env *env, const struct round *round, struct candidate *candidate)
{
    const struct sizer *sizer = candidate->sizer;

    if (!sizer->plan_sizing->ours)
        return hold(candidate, "NotOurs", "the autoscaler is left to another recommender");
    /* This comes before the short-lived holds, so that the status keeps this reason. */
    if (candidate->change.action == CHANGE_EVICT && candidate->last_eviction_futile)
        return hold(candidate, FUTILE_REASON, "the last pod that was evicted came back the same size");
    const char *pause = pause_find(env->cluster, env->settings->namespace, PAUSE_SIZES, NULL, env->now);
    if (pause)
        return hold(candidate, "Paused", pause);
    if (round->objection)
        return hold(candidate, "OnlyRecommending", round->objection);
    /* The end of a boost depends on no recommendation, and disturbs no pod. */
    if (candidate->ends_boost)
        return true;
    if (env->cluster->unavailable[KIND_HPA])
        return hold(candidate, "OnlyRecommending",
                    "HorizontalPodAutoscalers cannot be read, and one may use the same resource");
    if (sizer->caution && (candidate->shrinks || !candidate->grows))
        return hold(candidate, "LowConfidence", sizer->caution);
    /* The webhook sizes new pods from the status, so the status must have these targets first. */
    if (!sizer->sizing->is_preview && !env->settings->dry_run && !candidate->targets_published)
        return hold(candidate, "NotYetPublished", "the status does not have this recommendation yet");
    if (is_being_drained(sizer, candidate->pod))
        return hold(candidate, "NodeIsGoing", "its node is being removed, which will replace it");
    if (env->settings->in_place_skip_disruption_budget && candidate->change.action == CHANGE_RESIZE &&
        !resize_restarts(&candidate->resizes))
        return true;
    return siblings_allow(env, candidate);
}

/* Whether the candidate may be changed now. If not, it is held. A change that disrupts the pod is taken from its
 * disruption budget. */
static bool may_go_ahead(struct decision_env *env, const struct round *round, struct candidate *candidate)
{
    if (candidate->change.action == CHANGE_HELD || !may_change(env, round, candidate))
        return false;
    if (candidate->change.action == CHANGE_EVICT)
        return may_evict(env, round, candidate);
    return would_be_admitted(env, candidate) && (!resize_restarts(&candidate->resizes) || may_disrupt(env, candidate));
}

/* The API server's recent refusal to resize this pod to these targets, or NULL. */
static const struct forbidden_resize *find_forbidden(const struct decision_env *env, const struct candidate *candidate)
{
    const struct workload_past *past = candidate->sizer->past;
    const struct forbidden_resize *found = past ? map_get(&past->forbidden_resizes, candidate->pod->object.uid) : NULL;

    return found && found->targets_hash == candidate->targets_hash &&
                   fabs(env->now - found->at) < FORBIDDEN_RESIZE_PAUSE
               ? found
               : NULL;
}

static void choose_action(const struct decision_env *env, struct candidate *candidate)
{
    const struct sizer *sizer = candidate->sizer;
    const struct forbidden_resize *forbidden = find_forbidden(env, candidate);
    enum update_mode mode = sizer->vpa->mode;
    bool refused = (sizer->past && sizer->past->refused_targets_hash == candidate->targets_hash) ||
                   (forbidden && forbidden->node_at_fault);

    candidate->change.rescues_resize = text_equal(candidate->change.reason, "ResizeFailed");
    candidate->change.detail = candidate->change.rescues_resize ? "its node has not resized it"
                                                                : resize_describe(env->arena, &candidate->resizes);
    if (candidate->ends_boost && forbidden)
        hold(candidate, "ResizeRefused", forbidden->message);
    else if (candidate->ends_boost)
        candidate->change.action = CHANGE_RESIZE;
    else if (mode == MODE_IN_PLACE && refused)
        hold(candidate, "ResizeRefused", "the API server will not resize it, and the mode allows no eviction");
    else if (mode < MODE_IN_PLACE_OR_RECREATE || refused || candidate->change.rescues_resize)
        candidate->change.action = CHANGE_EVICT;
    else if (forbidden)
        hold(candidate, "ResizeRefused", forbidden->message);
    else
        candidate->change.action = CHANGE_RESIZE;
}

static int count_declared(const struct workload *controller, const char *kind)
{
    if (!controller)
        return -1;
    if (text_equal(kind, "DaemonSet"))
        return controller->desired_scheduled ? controller->desired_scheduled : -1;
    return controller->replicas;
}

/* Counts the pod among its controller's. Call it with the newest pod first. */
static struct siblings *count_sibling(struct decision_env *env, const struct sizer *sizer, struct map *families,
                                      const struct pod *pod)
{
    struct siblings *siblings = map_get(families, pod->shape->owner.name);
    const struct workload *controller;

    if (!siblings) {
        map_put(families, pod->shape->owner.name, siblings = arena_new(env->arena, struct siblings));
        siblings->newest = pod;
    }
    cluster_find_owner(env->cluster, pod->shape, &controller);
    siblings->declared = count_declared(controller, pod->shape->owner.kind);
    siblings->live++;
    siblings->running += pod->phase == POD_RUNNING;
    siblings->disturbed += pod->phase == POD_RUNNING &&
                           (is_being_drained(sizer, pod) || (is_resizing(pod) && !resize_is_stuck(pod, env->now)));
    siblings->wanted =
        controller && !text_is_any(pod->shape->owner.kind, "DaemonSet", "Job") ? controller->replicas : siblings->live;
    return siblings;
}

static const struct pod *find_lingering(const struct decision_env *env, const struct sizer *sizer)
{
    if (!sizer->past || fabs(env->now - sizer->past->evicted.at) >= LONGEST_WATCH_LAG)
        return NULL;
    vec_each (pod, &sizer->pods)
        if (identify(*pod) == sizer->past->evicted.pod_id)
            return *pod;
    return NULL;
}

static bool updates_pods(const struct sizer *sizer)
{
    return sizer->vpa->mode >= MODE_RECREATE && sizer->plan_sizing->containers.count;
}

static bool has_had_a_boost(const struct sizer *sizer)
{
    return vec_any(pod, &sizer->pods, labels_get((*pod)->annotations, ANNOTATION_BOOST));
}

static void find_candidates(struct decision_env *env, const struct sizer *sizer, candidate_list *candidates)
{
    const recommendation_list *targets = &sizer->plan_sizing->containers;
    const struct candidate common = {sizer, .targets_hash = hash_targets(targets),
                                     .targets_published = recommendations_agree(targets, &sizer->vpa->recommendations),
                                     .last_eviction_futile = eviction_was_futile(env, sizer),
                                     .lingering = find_lingering(env, sizer)};
    SCOPED(map) families = {0};

    vec_each (pod, &sizer->pods) {
        struct candidate candidate = common;

        candidate.pod = *pod;
        candidate.siblings = count_sibling(env, sizer, &families, *pod);
        if ((*pod)->object.problem || (*pod)->mirror)
            continue;
        candidate.resizes = boost_take_back(env->arena, *pod, env->now);
        candidate.ends_boost = candidate.resizes.count > 0;
        if (candidate.ends_boost) {
            candidate.change.reason = BOOST_ENDED;
        } else if (updates_pods(sizer)) {
            candidate.resizes = sizer_resize(env, sizer, *pod);
            boost_leave_alone(*pod, &candidate.resizes);
            measure(&candidate, env->settings->pod_update_threshold);
            candidate.change.reason = why_due(env, &candidate);
        }
        if (candidate.change.reason)
            vec_add(env->arena, candidates, candidate);
    }
}

static int compare_urgency(const void *left, const void *right)
{
    const struct candidate *first = left, *second = right;
    int order = COMPARE(second->grows, first->grows);

    if (!order)
        order = COMPARE(second->difference, first->difference);
    return order ? order : compare_object_keys(&first->pod, &second->pod);
}

static void reserve_budgets_for_drains(struct decision_env *env, const struct inventory *inventory)
{
    vec_each (node, &inventory->nodes)
        for (const struct pod *pod = node->draining ? cluster_pods_on(env->cluster, node->node->object.name) : NULL;
             pod; pod = pod->next)
            if (pod_is_live(pod) && !pod_belongs_to_node(pod))
                vec_each (allowance, budget_index_enforced(env->facts.budgets, pod))
                    (*allowance)->left--;
}

static void report(struct decision_env *env, const struct candidate *candidate)
{
    struct plan_pod_change change = candidate->change;

    change.pod = arena_strdup(env->out, candidate->pod->object.key);
    change.uid = arena_strdup(env->out, candidate->pod->object.uid);
    change.detail = arena_strdup(env->out, change.detail);
    change.pod_id = identify(candidate->pod);
    change.siblings = candidate->siblings->live;
    change.requests_hash = hash_requests(env->arena, candidate->pod);
    vec_add(env->out, &candidate->sizer->plan_sizing->pods, change);
    /* These three holds end by themselves, and would only make the status flicker. */
    if (change.action == CHANGE_HELD && !text_is_any(change.reason, "NotYetPublished", "RateLimited", "NodeIsGoing"))
        sizer_set_condition(env, candidate->sizer, UPDATES_HELD, change.reason, "%s", change.detail);
}

void plan_pod_changes(struct decision_env *env, const struct sizing *sizing, const sizer_list *sizers)
{
    const struct sizing_input *input = &sizing->input;
    const char *objection = input->no_updates ? input->no_updates : resize_objection(env->cluster, env->now);
    struct round round = {input, objection, input->evictions_left};
    candidate_list candidates = {0};

    vec_each_value (const struct sizer, sizer, sizers) {
        if (sizer->senior && sizer->vpa->mode != MODE_OFF)
            sizer_set_condition(env, sizer, UPDATES_HELD, "AnotherAutoscaler", "%s is older, and sizes the same pods",
                                sizer->senior->object.key);
        else if (!sizer->senior && sizer->pods.count && (updates_pods(sizer) || has_had_a_boost(sizer)))
            find_candidates(env, sizer, &candidates);
    }
    if (!sizing->inventory->drains_are_budgeted)
        reserve_budgets_for_drains(env, sizing->inventory);
    vec_sort(&candidates, compare_urgency);
    vec_each (candidate, &candidates) {
        choose_action(env, candidate);
        if (may_go_ahead(env, &round, candidate)) {
            bool evicted = candidate->change.action == CHANGE_EVICT;

            candidate->siblings->disturbed += candidate->pod->phase == POD_RUNNING;
            candidate->siblings->evicted += evicted;
            round.evictions_left -= evicted;
            quota_reserve(candidate->sizer, candidate->pod, &candidate->resizes, evicted);
        }
        report(env, candidate);
    }
    vec_each (sizer, sizers)
        vec_sort(&(*sizer)->plan_sizing->pods, compare_leading_strings);
}
