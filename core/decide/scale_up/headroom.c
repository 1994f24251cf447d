#include "core/decide/scale_up/headroom.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/decide/placement/successor.h"
#include "core/decide/scale_up/buffers.h"
#include "core/fit/device_needs.h"
#include "core/fit/devices.h"
#include "core/plan/wording.h"
#include "core/policy/headroom_hook.h"

/* The newest pod is the likeliest to have the present template. */
static const struct pod *find_model(struct placement *placement, const char *workload, int *count)
{
    const struct pod *newest = NULL;

    map_each_value (const struct pod, pod, &placement->decision->cluster->objects[KIND_POD]) {
        const char *owner = decision_workload_of(placement->decision, pod);

        if (!owner || !text_equal(strchr(owner, ' ') + 1, workload) || !pod_is_live(pod) || pod->object.problem)
            continue;
        ++*count;
        if (!newest || pod->created > newest->created ||
            (pod->created == newest->created && compare_object_keys(&pod, &newest) > 0))
            newest = pod;
    }
    return newest ? pod_successor(placement, newest) : NULL;
}

/* A copy of the model without its volumes, which say nothing about where another replica could run. */
static const struct pod *imagine_pod(struct arena *arena, const struct pod *model)
{
    struct shape *shape = arena_copy(arena, model->shape, sizeof *shape);
    const char *key = arena_printf(arena, "%s/+headroom", model->object.namespace);
    struct pod pod = {.object = {.key = key, .namespace = model->object.namespace, .name = "+headroom", .uid = ""},
                      .shape = shape,
                      .labels = model->labels,
                      .claims = model->claims,
                      .node = "",
                      .never_applied = true};

    shape->volumes.count = 0;
    shape->has_ephemeral_volume = false;
    return arena_copy(arena, &pod, sizeof pod);
}

static struct reserve *make_reserve(struct placement *placement, const struct headroom_wish *wish)
{
    const struct decision *decision = placement->decision;
    struct reserve *reserve = arena_new(decision->arena, struct reserve);
    int replicas = 0;
    const struct pod *model = wish->pod ? wish->pod : find_model(placement, wish->workload, &replicas);
    /* The 1e-9 keeps 0.1 * 30, which is a little over 3 in binary, from rounding up to 4. */
    double wanted = fmax(wish->count, fmin(ceil(wish->share * replicas - 1e-9), MOST_HEADROOM_PODS));

    reserve->report = (struct plan_headroom){.name = decision_text(decision, wish->name),
                                             .policy = decision_text(decision, wish->policy),
                                             .wanted = (int)wanted};
    if (!model)
        reserve->report.detail = arena_printf(decision->out, "%s has no pod to copy", wish->workload);
    else if (devices_cannot_judge(decision->arena, decision->cluster, model->shape))
        reserve->report.detail = "its pods have resource claims that cannot be read";
    else if (decision->plan->limits_up)
        reserve->report.detail = "given up, while a cluster limit holds real pods back";
    if (reserve->report.detail)
        return reserve;

    const struct pod *pod = imagine_pod(decision->arena, model);
    reserve->pending_group = (struct pending_group){
        .pod_class = snapshot_pod_class(placement->snapshot, pod), .may_buy = true, .is_headroom = true};
    while (reserve->pending_group.pods.count < reserve->report.wanted)
        vec_add(decision->arena, &reserve->pending_group.pods, pod);
    return reserve;
}

static struct reserve *make_buffer_reserve(struct placement *placement, const struct buffer_room *room)
{
    struct headroom_wish wish = {.name = room->name, .policy = "", .pod = room->pod, .count = room->count};
    struct reserve *reserve = make_reserve(placement, &wish);

    if (room->why_not_buy && !reserve->report.detail) {
        reserve->pending_group.may_buy = false;
        reserve->report.detail = room->why_not_buy;
    }
    return reserve;
}

static int compare_reserves(const void *left, const void *right)
{
    const struct reserve *first = *(struct reserve *const *)left, *second = *(struct reserve *const *)right;
    const struct resources *one = &first->pending_group.pod_class->key.shape->requests,
                           *other = &second->pending_group.pod_class->key.shape->requests;

    if (one->cpu != other->cpu)
        return COMPARE(other->cpu, one->cpu);
    return one->memory != other->memory ? COMPARE(other->memory, one->memory)
                                        : strcmp(first->report.name, second->report.name);
}

int compare_node_indexes(const void *left, const void *right)
{
    return COMPARE((*(struct node_info *const *)left)->index, (*(struct node_info *const *)right)->index);
}

int headroom_claim_room(struct placement *placement, struct pending_group *pending_group,
                        const node_info_list *node_infos, int count)
{
    int placed = 0;

    first_fit_start(&pending_group->in_room, placement->snapshot, pending_group->pod_class, node_infos);
    for (struct node_info *node_info; placed < count && (node_info = first_fit_next(&pending_group->in_room)); placed++)
        snapshot_place(placement->snapshot, node_info, pending_group->pods.items[0], pending_group->pod_class);
    return placed;
}

bool headroom_could_serve(struct placement *placement, const struct known_node *node, const struct reserve *reserve)
{
    const struct node *template = node->group ? node->group->facts.template : NULL;

    if (!template || !node->facts.ready)
        return false;
    int trial = snapshot_try(placement->snapshot);
    bool fits = fit_quickly(placement->snapshot, reserve->pending_group.pod_class,
                            add_template_node(placement, node->group)) == FITS;
    snapshot_undo(placement->snapshot, trial);
    return fits;
}

static void give_room_back(struct placement *placement, const struct headroom *headroom)
{
    SCOPED(map) pod_classes = {.key_size = sizeof(struct pod_class *)};

    vec_each (reserve, &headroom->reserves)
        map_put(&pod_classes, &(*reserve)->pending_group.pod_class, *reserve);
    vec_each (node_info, &placement->room)
        for (struct pod_info *pod_info = (*node_info)->pod_infos, *next; pod_info; pod_info = next) {
            next = pod_info->next;
            if (map_get(&pod_classes, &pod_info->pod_class))
                snapshot_lift(placement->snapshot, pod_info);
        }
}

/* Until a node's drain starts, giving the node back is quicker and cheaper than buying another. */
static bool could_be_served_by_release(struct placement *placement, const struct reserve *reserve)
{
    vec_each (node, &placement->decision->nodes)
        if ((*node)->removal && (*node)->removal->phase <= REMOVAL_TO_JUDGE &&
            headroom_could_serve(placement, *node, reserve))
            return true;
    return false;
}

/* Places each reserve on the ready nodes, and buys for the rest of its pods as for pending pods. */
static void claim_and_buy(struct orders *orders, struct group_cache *caches, const struct headroom *headroom)
{
    struct placement *placement = orders->placement;
    pending_group_list pending_groups = {0};
    node_info_list ready = {0};

    vec_each (node_info, &placement->room)
        if (!(*node_info)->imagined)
            vec_add(orders->decision->arena, &ready, *node_info);
    vec_sort(&ready, compare_node_indexes);
    vec_each (each, &headroom->reserves) {
        struct pending_group *pending_group = &(*each)->pending_group;

        (*each)->report.ready = pending_group->placed =
            headroom_claim_room(placement, pending_group, &ready, pending_group->pods.count);
        if (!pending_group->may_buy)
            continue;
        (*each)->awaits_release =
            pending_group->placed < pending_group->pods.count && could_be_served_by_release(placement, *each);
        if ((*each)->awaits_release)
            continue;
        first_fit_start(&pending_group->in_room, placement->snapshot, pending_group->pod_class, &placement->room);
        pending_group->serial = pending_groups.count;
        vec_add(orders->decision->arena, &pending_groups, pending_group);
    }
    buy_for_pending_groups(orders, caches, pending_groups);
    vec_each (each, &headroom->reserves) {
        struct reserve *reserve = *each;

        reserve->report.upcoming = reserve->pending_group.placed - reserve->report.ready;
        if (!reserve->pending_group.may_buy)
            continue;
        if (reserve->awaits_release)
            reserve->report.detail = "a node that was about to be removed is being given back";
        else if (reserve->pending_group.placed < reserve->pending_group.pods.count)
            reserve->report.detail = reserve->pending_group.has_prospect
                                         ? "this decision has reached --max-nodes-per-scaleup"
                                         : describe_reasons(orders->decision->out, &reserve->pending_group.reasons);
    }
    give_room_back(placement, headroom);
}

const struct headroom *keep_headroom(struct orders *orders, struct group_cache *caches)
{
    const struct decision *decision = orders->decision;
    struct headroom headroom = {0};
    VEC(struct reserve *) all = {0};
    wish_list wishes = {0};

    headroom.failure = policies_headroom(decision->env->host, &wishes);
    vec_each (wish, &wishes) {
        build_snapshot(orders->placement);
        vec_add(decision->arena, &all, make_reserve(orders->placement, wish));
    }
    buffer_room_list rooms = plan_buffers(orders->placement);
    vec_each (room, &rooms) {
        build_snapshot(orders->placement);
        vec_add(decision->arena, &all, make_buffer_reserve(orders->placement, room));
    }
    vec_each (reserve, &all)
        if ((*reserve)->pending_group.pods.count)
            vec_add(decision->arena, &headroom.reserves, *reserve);
    vec_sort(&headroom.reserves, compare_reserves);
    if (headroom.reserves.count)
        claim_and_buy(orders, caches, &headroom);
    vec_each (reserve, &all)
        vec_add(decision->out, &decision->plan->savings.headroom, (*reserve)->report);
    vec_sort(&decision->plan->savings.headroom, compare_leading_strings);
    return headroom.reserves.count || headroom.failure.policy ? arena_copy(decision->arena, &headroom, sizeof headroom)
                                                              : NULL;
}
