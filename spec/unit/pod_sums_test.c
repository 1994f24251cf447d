/* Seeded random pods come, change and go. What the cluster keeps about them is compared with a recount, and a snapshot
 * that starts from the sums with one in which every pod is placed. */
#include "core/base/text.h"
#include "core/fit/alone.h"
#include "core/fit/fit.h"
#include "spec/unit/decision_rig.h"

enum { SEEDS = 40, NODES = 6, NAMESPACES = 3, PODS = 30, APPS = 3 };

static uint64_t random_state;

static int draw(int bound)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int)((random_state >> 33) % (unsigned)bound);
}

static const char *sometimes(int one_in, const char *text)
{
    return draw(one_in) ? "" : text;
}

static const char *draw_rule(void)
{
    const char *selector = arena_printf(test_arena, "labelSelector: {matchLabels: {app: a%d}}", draw(APPS));
    const char *scope = draw(4) ? "" : draw(2) ? "namespaceSelector: {}" : "namespaces: [n0]";

    switch (draw(10)) {
    case 0:
    case 1:
        return arena_printf(test_arena,
                            "affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: "
                            "[{topologyKey: kubernetes.io/hostname, %s, %s}]}}",
                            draw(3) ? "podAntiAffinity" : "podAffinity", selector, scope);
    case 2:
        return arena_printf(test_arena, "topologySpreadConstraints: [{topologyKey: zone, %s}]", selector);
    case 3:
    case 4:
        return arena_printf(test_arena, "volumes: [{name: v, persistentVolumeClaim: {claimName: c%d}}]", draw(2));
    case 5:
        return sometimes(2, "volumes: [{name: v, gcePersistentDisk: {pdName: d}}]");
    default:
        return "";
    }
}

static void put_random_pod(int number)
{
    const char *node = draw(3) ? arena_printf(test_arena, "m%d", draw(NODES)) : "";
    const char *others = draw(3) ? "" : arena_printf(test_arena, "example.com/r%d: %d", draw(3), draw(3));
    const char *metadata = draw(20) ? sometimes(10, "annotations: {kubernetes.io/config.mirror: x}")
                                    : "deletionTimestamp: '2030-01-01T00:00:00Z'";
    const char *owner = draw(5) ? "ReplicaSet" : "DaemonSet", *port = sometimes(8, "{hostPort: 80}");
    const char *phase = draw(10) ? "Running" : draw(2) ? "Succeeded" : "Pending", *rule = draw_rule();
    int app = draw(APPS), priority = draw(20) ? 0 : -100, cpu = draw(3), memory = draw(30) ? draw(2) : 2000;

    put(KIND_POD,
        "metadata: {name: p%d, namespace: n%d, labels: {app: a%d}, "
        "ownerReferences: [{kind: %s, name: o, controller: true}], %s}\n"
        "spec: {nodeName: '%s', priority: %d, "
        "containers: [{ports: [%s], resources: {requests: {cpu: %d, memory: %dGi, %s}}}], %s}\n"
        "status: {phase: %s}",
        number, number % NAMESPACES, app, owner, metadata, node, priority, port, cpu, memory, others, rule, phase);
}

static void change_a_pod(void)
{
    int number = draw(PODS);

    if (draw(4))
        put_random_pod(number);
    else
        cluster_remove(&rig.cluster, KIND_POD, arena_printf(test_arena, "n%d/p%d", number % NAMESPACES, number));
}

static const char *describe_resources(const struct resources *resources)
{
    const char *text = arena_printf(test_arena, "%lld %lld %lld", (long long)resources->cpu,
                                    (long long)resources->memory, (long long)resources->pods);

    vec_each (amount, &resources->others)
        text = arena_printf(test_arena, "%s %s=%lld", text, amount->name, (long long)amount->value);
    return text;
}

static void recount_node(const char *name)
{
    const struct node_pods *kept = cluster_node_pods(&rig.cluster, name);
    struct node_pods counted = {0};
    int unfinished = 0;

    map_each (entry, &rig.cluster.objects[KIND_POD]) {
        const struct pod *pod = entry->value;
        enum pod_sum sum = pod->mirror ? SUM_OF_MIRRORS : pod->daemonset ? SUM_OF_DAEMONSETS : SUM_OF_WORKLOADS;

        if (!text_equal(pod->node, name) || pod_finished(pod))
            continue;
        unfinished++;
        if (pod_is_summed(pod))
            resources_add(test_arena, &counted.sums[sum], &pod->shape->requests, 1);
        else
            counted.unsummed++;
    }
    node_pods_each (pod, kept)
        unfinished--;
    CHECK(unfinished == 0 && kept->unsummed == counted.unsummed);
    for (int i = 0; i < POD_SUM_COUNT; i++)
        CHECK(text_equal(describe_resources(&kept->sums[i]), describe_resources(&counted.sums[i])));
}

static void recount_namespace(const char *name)
{
    const struct namespace_pods *kept = map_get(&rig.cluster.pod_sums.by_namespace, name);
    int pods = 0, with_anti_affinity = 0;

    map_each (entry, &rig.cluster.objects[KIND_POD]) {
        const struct pod *pod = entry->value;

        if (!text_equal(pod->object.namespace, name) || !pod_is_summed(pod))
            continue;
        pods++;
        with_anti_affinity += pod->shape->family->anti_affinity.count > 0;
        CHECK(kept && pod->place_in_namespace < kept->pods.count && kept->pods.items[pod->place_in_namespace] == pod);
    }
    CHECK(kept ? pods && kept->pods.count == pods && kept->with_anti_affinity == with_anti_affinity : !pods);
}

TEST(kept_sums_equal_a_recount)
{
    for (int seed = 1; seed <= SEEDS / 4; seed++) {
        random_state = (uint64_t)seed;
        rig_start("");
        for (int step = 0; step < 5 * PODS; step++) {
            change_a_pod();
            for (int node = 0; node < NODES; node++)
                recount_node(arena_printf(test_arena, "m%d", node));
            for (int namespace = 0; namespace < NAMESPACES; namespace ++)
                recount_namespace(arena_printf(test_arena, "n%d", namespace));
        }
        cluster_begin_listing(&rig.cluster, KIND_POD);
        cluster_end_listing(&rig.cluster, KIND_POD);
        CHECK(!rig.cluster.pod_sums.by_node.count && !rig.cluster.pod_sums.by_namespace.count);
    }
}

/* A node can attach one disk, and in each namespace the claim c0 is ReadWriteOncePod. */
static void put_nodes_and_claims(void)
{
    for (int node = 0; node < NODES; node++) {
        put(KIND_NODE,
            "metadata: {name: m%d, labels: {zone: z%d, kubernetes.io/hostname: m%d}}\n"
            "status: {allocatable: {cpu: 6, memory: 8Gi, pods: 7, example.com/r0: 2, example.com/r1: 3}}",
            node, node % 2, node);
        put(KIND_CSI_NODE, "metadata: {name: m%d}\nspec: {drivers: [{name: disk, allocatable: {count: 1}}]}", node);
    }
    for (int i = 0; i < 2 * NAMESPACES; i++) {
        put(KIND_PERSISTENT_VOLUME, "metadata: {name: v%d}\nspec: {csi: {driver: disk, volumeHandle: h%d}}", i, i);
        put(KIND_CLAIM,
            "metadata: {name: c%d, namespace: n%d, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}\n"
            "spec: {volumeName: v%d, accessModes: [%s]}\nstatus: {phase: Bound}",
            i % 2, i / 2, i, i % 2 ? "ReadWriteOnce" : "ReadWriteOncePod");
    }
}

static struct snapshot *place_every_pod(struct arena *arena, const struct snapshot *model)
{
    struct snapshot *snapshot = snapshot_new(arena, &rig.cluster);

    snapshot->judges_alone = true;
    vec_each (each, &model->node_infos) {
        struct node_info *node_info = snapshot_add_node(snapshot, (*each)->node, (*each)->csi, false);

        node_pods_each (pod, cluster_node_pods(&rig.cluster, node_info->node->object.name))
            snapshot_place(snapshot, node_info, pod, snapshot_pod_class(snapshot, pod));
    }
    return snapshot;
}

/* Judges each pod on each node, and places it on the first that fits. Every other placing is undone, after the next
 * pod has had the chance to list running pods. */
static const char *judge_and_place(struct snapshot *snapshot, const object_list *pods, int first)
{
    struct buffer text = {0};
    int trial = 0;

    for (int i = 0; i < 6; i++) {
        const struct pod *pod = pods->items[(first + i) % pods->count];
        struct pod_class *pod_class = snapshot_pod_class(snapshot, pod);
        struct node_info *chosen = NULL;

        vec_each (node_info, &snapshot->node_infos) {
            struct fit_result result = fit_check(snapshot, pod_class, *node_info);

            buffer_printf(&text, "%s\n", result.kind == FITS ? "fits" : result.reason);
            chosen = !chosen && result.kind == FITS ? *node_info : chosen;
        }
        if (i % 2)
            snapshot_undo(snapshot, trial);
        else
            trial = snapshot_try(snapshot);
        if (chosen)
            snapshot_place(snapshot, chosen, pod, pod_class);
    }
    snapshot_list_namespace(snapshot, NULL);
    vec_each (pod, pods) {
        const struct pod_class *pod_class = snapshot_pod_class(snapshot, *pod);
        int listed = 0;

        for (const struct pod_info *each = pod_class->pod_infos; each; each = each->next_in_pod_class)
            listed++;
        buffer_printf(&text, "%d %d\n", pod_class->placed, listed);
    }
    return buffer_finish(&text, test_arena);
}

TEST(filters_answer_the_same_whether_or_not_running_pods_are_listed)
{
    int unlisted = 0;

    for (int seed = 1; seed <= SEEDS; seed++) {
        struct arena arena = {0};

        random_state = (uint64_t)seed;
        rig_start("");
        put_nodes_and_claims();
        for (int pod = 0; pod < PODS; pod++)
            put_random_pod(pod);
        object_list pods = cluster_list(&arena, &rig.cluster, KIND_POD);
        for (int first = 0; first < PODS; first++) {
            struct snapshot *summed = snapshot_as_it_stands(&arena, &rig.cluster);
            const char *expected = judge_and_place(place_every_pod(&arena, summed), &pods, first);

            unlisted += summed->unlisted_nodes;
            if (!CHECK(text_equal(judge_and_place(summed, &pods, first), expected)))
                printf("# with seed %d, from pod %d\n", seed, first);
        }
        arena_free(&arena);
    }
    CHECK(unlisted > SEEDS * PODS * NODES / 3);
}
