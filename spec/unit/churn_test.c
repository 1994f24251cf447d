/* The shared tables hold only what the cluster has now. */
#include "core/base/intern.h"
#include "spec/unit/decision_rig.h"

/* Every string in a generation is new. */
static void put_generation(int number)
{
    const char *id = arena_printf(test_arena, "g%d", number), *node = arena_printf(test_arena, "a-%d", number);

    put_group("a", 4, 1, "", arena_printf(test_arena, "instances: [{providerID: m-%s}, {providerID: %s}]", node, id));
    put_node(node, .taint = arena_printf(test_arena, "{key: %s, effect: PreferNoSchedule}", id));
    put(KIND_CSI_NODE, "metadata: {name: %s}\nspec: {drivers: [{name: %s, allocatable: {count: 3}}]}", node, id);
    put(KIND_BUDGET, "metadata: {name: web}\nspec: {selector: {matchLabels: {app: %s}}}", id);
    put(KIND_DAEMON_SET, "metadata: {name: agent}\nspec: {template: {metadata: {labels: {app: %s}}, spec: {}}}", id);
    put(KIND_POD,
        "metadata: {name: agent, labels: {app: %s}, ownerReferences: [{kind: DaemonSet, name: agent, uid: %s, "
        "controller: true}]}\nspec: {nodeName: %s}",
        id, id, node);
    put(KIND_POD,
        "metadata: {name: web, namespace: default, annotations: {note: %s}}\n"
        "spec: {nodeSelector: {%s: wanted}, tolerations: [{key: %s}], volumes: [{persistentVolumeClaim: {claimName: "
        "%s}}], containers: [{name: %s, resources: {requests: {example.com/%s: 1}}}]}\n"
        "status: {nominatedNodeName: %s}",
        id, id, id, id, id, id, id);
    put_pod("odd", "", arena_printf(test_arena, "cpu: %s", id));
    cluster_remove(&rig.cluster, KIND_NODE, arena_printf(test_arena, "a-%d", number - 1));
    cluster_remove(&rig.cluster, KIND_CSI_NODE, arena_printf(test_arena, "a-%d", number - 1));
    decide_at(number);
}

TEST(churn_does_not_grow_the_tables_and_they_end_empty)
{
    rig_start("");
    put_generation(0);
    size_t strings = intern_count(), sets = labels_set_count(), shapes = shape_count();
    CHECK(strings && sets && shapes);

    for (int number = 1; number <= 20; number++)
        put_generation(number);
    CHECK_INT(intern_count(), strings);
    CHECK_INT(labels_set_count(), sets);
    CHECK_INT(shape_count(), shapes);
    CHECK_INT(rig.history.unregistered_since.count, 1);

    rig_free(NULL);
    CHECK_INT(intern_count(), 0);
    CHECK_INT(labels_set_count(), 0);
    CHECK_INT(shape_count(), 0);
}

TEST(replicas_share_a_shape_and_a_label_set)
{
    rig_start("");
    for (int i = 0; i < 50; i++)
        put_pod(arena_printf(test_arena, "web-%d", i), i % 2 ? "a-1" : "", "cpu: 1");
    CHECK_INT(shape_count(), 1);
    CHECK_INT(labels_set_count(), 1);
}

static const struct shape *put_replica(const char *name, const char *selector, const char *requests, const char *claim)
{
    put(KIND_POD,
        "metadata: {name: %s}\nspec: {nodeSelector: {%s}, containers: [{name: main, resources: {requests: {%s}}}], "
        "volumes: [{name: data, persistentVolumeClaim: {claimName: %s}}]}",
        name, selector, requests, claim);
    return ((const struct pod *)cluster_find(&rig.cluster, KIND_POD, "default", name))->shape;
}

TEST(shapes_that_differ_in_requests_and_volumes_share_the_rest_and_outlive_one_another)
{
    rig_start("");
    const struct shape *first = put_replica("web-0", "status: a", "cpu: 1, example.com/old: 1", "data-0");
    const struct shape *second = put_replica("web-1", "status: a", "cpu: 2, example.com/new: 3", "data-1");
    const struct shape *other = put_replica("web-2", "status: b", "cpu: 2", "data-2");

    CHECK(second->family->node_selector.requirements.items == first->family->node_selector.requirements.items);
    CHECK_TEXT(other->family->node_selector.requirements.items[0].values.items[0], "b");
    CHECK(put_replica("web-3", "status: a", "cpu: lots", "data-3")->problem);
    CHECK(!put_replica("web-3", "status: a", "cpu: 3", "data-3")->problem);

    cluster_remove(&rig.cluster, KIND_POD, "default/web-0");
    CHECK_TEXT(second->family->node_selector.requirements.items[0].values.items[0], "a");
    CHECK_INT(second->requests.cpu, 2000);
    CHECK_INT(second->requests.others.count, 1);
    CHECK_INT(resources_get(&second->requests, "example.com/new"), 3);
    REQUIRE(second->volumes.count == 1 && second->containers.count == 1);
    CHECK_TEXT(second->volumes.items[0].id, "data-1");
    CHECK_TEXT(second->containers.items[0].requests.items[0].name, "cpu");

    rig_free(NULL);
    CHECK_INT(intern_count(), 0);
    CHECK_INT(shape_count(), 0);
}

TEST(a_fresh_list_drops_what_it_does_not_mention)
{
    rig_start("");
    put_pod("kept", "a-1", "cpu: 1");
    put_pod("gone", "a-1", "cpu: 2");
    cluster_begin_listing(&rig.cluster, KIND_POD);
    put_pod("kept", "a-1", "cpu: 1");
    cluster_end_listing(&rig.cluster, KIND_POD);

    const struct pod *pod = cluster_pods_on(&rig.cluster, "a-1");
    REQUIRE(pod && !pod->next);
    CHECK_TEXT(pod->object.name, "kept");
    CHECK_INT(shape_count(), 1);
}
