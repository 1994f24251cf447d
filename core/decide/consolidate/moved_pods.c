#include "core/decide/consolidate/moved_pods.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/workload.h"

static bool belongs_to(const struct pod *pod, const struct moved_workload *workload)
{
    return text_equal(pod->shape->owner.name, workload->name) && text_equal(pod->shape->owner.kind, workload->kind) &&
           text_equal(pod->object.namespace, workload->namespace);
}

static bool is_ready(const struct pod *pod)
{
    return pod_is_live(pod) && pod->readiness == READINESS_TRUE;
}

static void fill_index(const struct decision *decision, struct owner_index *owners)
{
    owners->filled = true;
    map_each_value (const struct pod, pod, &decision->cluster->objects[KIND_POD]) {
        if (!pod->shape->owner.kind || !pod_is_live(pod) || pod_belongs_to_node(pod))
            continue;
        pod_list *pods = map_get(&owners->pods, pod->shape->owner.name);
        if (!pods)
            map_put(&owners->pods, pod->shape->owner.name, pods = arena_new(decision->arena, pod_list));
        vec_add(decision->arena, pods, pod);
    }
}

static pod_list pods_of(const struct decision *decision, struct owner_index *owners,
                        const struct moved_workload *workload)
{
    pod_list pods = {0};

    if (!owners->filled)
        fill_index(decision, owners);
    const pod_list *namesakes = map_get(&owners->pods, workload->name);
    for (int i = 0; namesakes && i < namesakes->count; i++)
        if (belongs_to(namesakes->items[i], workload))
            vec_add(decision->arena, &pods, namesakes->items[i]);
    return pods;
}

moved_workload_list moved_pods_record(const struct decision *decision, struct owner_index *owners,
                                      const pod_list *evicted)
{
    moved_workload_list workloads = {0};

    vec_each (pod, evicted) {
        const struct owner *owner = &(*pod)->shape->owner;
        struct moved_workload workload = {owner->kind, (*pod)->object.namespace, owner->name, 0};
        bool known = false;

        vec_each (earlier, &workloads)
            known |= belongs_to(*pod, earlier);
        if (known || !owner->kind || !is_ready(*pod))
            continue;
        pod_list pods = pods_of(decision, owners, &workload);
        vec_each (sibling, &pods)
            workload.ready += is_ready(*sibling);
        vec_add(decision->arena, &workloads, workload);
    }
    return workloads;
}

/* How many pods the controller wants now. A Job's pods come and go, and a custom controller is not watched, so the
 * count of their live pods stands in. */
static int count_wanted(const struct decision *decision, const struct moved_workload *moved, const pod_list *pods)
{
    static const enum kind replicated[] = {KIND_REPLICA_SET, KIND_STATEFUL_SET, KIND_REPLICATION_CONTROLLER};

    for (size_t i = 0; i < COUNT_OF(replicated); i++) {
        const struct workload *workload =
            text_equal(moved->kind, kinds[replicated[i]].name)
                ? cluster_find(decision->cluster, replicated[i], moved->namespace, moved->name)
                : NULL;
        if (workload)
            return workload->replicas;
    }
    return pods->count;
}

/* A time in the future is from a clock that runs ahead of ours, such as a kubelet's, and tells nothing. */
static bool has_lasted_a_scan(const struct decision *decision, double since)
{
    return since > decision->now + 1 || decision_reached(decision, since + decision->settings->scan_interval);
}

static bool is_failing(const struct decision *decision, const struct pod *pod, const struct moved_workload *workload,
                       const struct known_group *group)
{
    const struct known_node *node = map_get(&decision->node_by_name, pod->node);

    if (!node || node->group != group || node->facts.due)
        return false;
    node_pods_each (neighbour, node->pods)
        if (is_ready(neighbour) && belongs_to(neighbour, workload))
            return false;
    return true;
}

struct moved_pods moved_pods_check(const struct decision *decision, struct owner_index *owners,
                                   const struct known_node *old, const struct known_group *source,
                                   const struct swap_mark *mark)
{
    struct moved_pods moved = {.failing_since = INFINITY};

    vec_each (workload, &mark->rotation.workloads) {
        pod_list pods = pods_of(decision, owners, workload);
        int ready = 0, needed = MIN_OF(workload->ready, count_wanted(decision, workload, &pods));
        bool stays = false;

        vec_each (each, &pods) {
            const struct pod *pod = *each;
            bool is_new = pod->created >= mark->since;
            double since = fmax(pod->created, pod->readiness_changed);

            /* A crashing container without a readiness probe is ready for a moment at each start. So a new pod must
             * have been ready for a scan, and be ready now. */
            if (pod->node == old->facts.node->object.name)
                stays = true;
            else if (is_ready(pod))
                ready += !is_new || has_lasted_a_scan(decision, since);
            else if (is_new && since < moved.failing_since && is_failing(decision, pod, workload, source))
                moved = (struct moved_pods){moved.lacking, pod, since};
        }
        if (!moved.lacking && (stays || ready < needed))
            moved.lacking = arena_printf(decision->arena, "%s %s/%s has %d of %d pods ready on other nodes",
                                         workload->kind, workload->namespace, workload->name, ready, needed);
    }
    return moved;
}

void owner_index_free(struct owner_index *owners)
{
    map_free(&owners->pods);
}
