/* Seeded random clusters. Plans are checked against the recipe that made the cluster, not with the filters. */
#include <string.h>

#include "core/fit/alone.h"
#include "core/fit/filters.h"
#include "core/fit/tally.h"
#include "spec/unit/decision_rig.h"

enum { SEEDS = 120, GROUPS = 3, APPS = 6, NODES = 10, PODS = 40, ZONES = 2, NONE = -1 };
enum rule { RULE_NONE, RULE_ALONE, RULE_ZONE, RULE_SPREAD, RULE_COUNT };

static struct recipe {
    int max_nodes, least_cores, most_cores;
    struct {
        int cores, zone, min, max, members, target;
    } groups[GROUPS];
    struct {
        int cores, zone, budget;
        enum rule rule;
    } apps[APPS];
    int group_of_node[NODES + GROUPS * PODS]; /* the later ones are new */
    struct {
        int app, node;
    } pods[PODS];
} recipe;

static uint64_t random_state;

static int draw(int bound)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int)((random_state >> 33) % (unsigned)bound);
}

/* Names end in their index: g1, n07, default/p12. */
static int index_of(const char *name)
{
    return (int)strtol(name + strcspn(name, "0123456789"), NULL, 10);
}

static bool suits_group(int app, int group)
{
    return recipe.apps[app].cores <= recipe.groups[group].cores &&
           (recipe.apps[app].rule != RULE_ZONE || recipe.apps[app].zone == recipe.groups[group].zone);
}

/* Whether the pod may sit on the node, beside the others that the recipe has there. */
static bool suits_node(int pod, int node)
{
    int app = recipe.pods[pod].app, cores = recipe.apps[app].cores;

    for (int other = 0; other < PODS; other++) {
        if (other == pod || recipe.pods[other].node != node)
            continue;
        if (recipe.pods[other].app == app && recipe.apps[app].rule == RULE_ALONE)
            return false;
        cores += recipe.apps[recipe.pods[other].app].cores;
    }
    return suits_group(app, recipe.group_of_node[node]) && cores <= recipe.groups[recipe.group_of_node[node]].cores;
}

static void draw_recipe(int seed)
{
    random_state = (uint64_t)seed;
    recipe = (struct recipe){.max_nodes = NODES + draw(8), .least_cores = draw(70)};
    recipe.most_cores = recipe.least_cores + draw(150);
    for (int node = 0; node < NODES; node++)
        recipe.groups[recipe.group_of_node[node] = draw(GROUPS)].members++;
    for (int group = 0; group < GROUPS; group++) {
        recipe.groups[group].cores = 4 << draw(3);
        recipe.groups[group].zone = draw(ZONES);
        recipe.groups[group].min = draw(4);
        recipe.groups[group].max = recipe.groups[group].min + draw(8);
        recipe.groups[group].target = recipe.groups[group].members + (draw(4) == 0);
    }
    for (int app = 0; app < APPS; app++) {
        recipe.apps[app].cores = 1 + draw(seed % 2 ? 2 : 6);
        recipe.apps[app].zone = draw(ZONES);
        recipe.apps[app].budget = draw(2) ? NONE : draw(3);
        recipe.apps[app].rule = (enum rule)draw(RULE_COUNT);
    }
    for (int pod = 0; pod < PODS; pod++)
        recipe.pods[pod] = (__typeof__(*recipe.pods)){draw(APPS), NONE};
    for (int pod = 0; pod < PODS; pod++)
        for (int tries = 0, node; tries < 3 && recipe.pods[pod].node == NONE; tries++)
            if (suits_node(pod, node = draw(NODES)))
                recipe.pods[pod].node = node;
}

static const char *write_rule(int app)
{
    const char *own = arena_printf(test_arena, "labelSelector: {matchLabels: {app: a%d}}", app);

    switch (recipe.apps[app].rule) {
    case RULE_ALONE:
        return arena_printf(test_arena,
                            "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                            "[{topologyKey: " LABEL_HOSTNAME ", %s}]}}",
                            own);
    case RULE_ZONE:
        return arena_printf(test_arena, "nodeSelector: {zone: z%d}", recipe.apps[app].zone);
    case RULE_SPREAD:
        return arena_printf(test_arena, "topologySpreadConstraints: [{topologyKey: zone, nodeTaintsPolicy: %s, %s}]",
                            app % 2 ? "Honor" : "Ignore", own);
    default:
        return "";
    }
}

static const char *write_machine(int group, const char *name)
{
    return arena_printf(test_arena,
                        "{metadata: {name: %s, labels: {pool: g%d, zone: z%d}}, "
                        "status: {allocatable: {cpu: %d, memory: 16Gi}}}",
                        name, group, recipe.groups[group].zone, recipe.groups[group].cores);
}

static int price_of(int group)
{
    return recipe.groups[group].cores * (group + 1);
}

static void build(int seed, bool replacing)
{
    const char *flags = replacing ? "--replace-nodes --scale-down-utilization-threshold=0.3" : "--replace-nodes=false";
    const char *owner = replacing ? "ReplicaSet" : "Job"; /* swaps leave nodes with only Jobs to empty by themselves */

    draw_recipe(seed);
    /* Most recipes are too near their limits to buy anything for a swap. */
    for (int group = 0; replacing && seed % 4 && group < GROUPS; group++) {
        recipe.groups[group].max += 4;
        recipe.max_nodes += 2;
        recipe.most_cores += 30;
    }
    rig_start(arena_printf(test_arena,
                           "--max-nodes-total=%d --cores-total=%d:%d --enforce-node-group-min-size=%d "
                           "--balance-similar-node-groups=%d --balancing-ignore-label=pool "
                           "--balancing-ignore-label=zone --scale-down-utilization-threshold=0.9 %s",
                           recipe.max_nodes, recipe.least_cores, recipe.most_cores, seed % 3 == 0, seed % 5 < 2,
                           flags));
    for (int group = 0; group < GROUPS; group++)
        put(KIND_NODE_GROUP,
            "metadata: {name: g%d}\n"
            "spec: {minSize: %d, maxSize: %d, targetSize: %d, pricePerHour: %d, nodeSelector: {pool: g%d}, template: "
            "%s}",
            group, recipe.groups[group].min, recipe.groups[group].max, recipe.groups[group].target, price_of(group),
            group, write_machine(group, "new"));
    for (int node = 0; node < NODES; node++)
        put(KIND_NODE, "%s", write_machine(recipe.group_of_node[node], arena_printf(test_arena, "n%d", node)));
    for (int app = 0; app < APPS; app++)
        if (recipe.apps[app].budget != NONE)
            put(KIND_BUDGET,
                "metadata: {name: a%d}\nspec: {selector: {matchLabels: {app: a%d}}}\nstatus: {disruptionsAllowed: %d}",
                app, app, recipe.apps[app].budget);
    for (int pod = 0; pod < PODS; pod++) {
        int app = recipe.pods[pod].app, node = recipe.pods[pod].node;
        put(KIND_POD,
            "metadata: {name: p%d, labels: {app: a%d}, ownerReferences: [{kind: %s, name: a%d, controller: true}]}\n"
            "spec: {nodeName: '%s', containers: [{resources: {requests: {cpu: %d}}}], %s}",
            pod, app, owner, app, node == NONE ? "" : arena_printf(test_arena, "n%d", node), recipe.apps[app].cores,
            write_rule(app));
    }
}

static bool keeps_limits(const struct plan *plan)
{
    int nodes = 0, cores = 0, cores_left = 0, removed[GROUPS] = {0}, all_removed = 0;
    bool ok = true;

    vec_each (node, &plan->nodes)
        if (node->fate == FATE_REMOVE) {
            removed[index_of(node->group)]++;
            all_removed++;
        }
    for (int group = 0; group < GROUPS; group++) {
        int more = added(plan->groups.items[group].name), size = recipe.groups[group].target + more;
        int left = recipe.groups[group].members - removed[group];

        ok &= CHECK(!more || size <= recipe.groups[group].max);
        ok &= CHECK(!removed[group] || left >= recipe.groups[group].min);
        nodes += size;
        cores += size * recipe.groups[group].cores;
        cores_left += left * recipe.groups[group].cores;
    }
    ok &= CHECK(!plan->scale_ups.count || (nodes <= recipe.max_nodes && cores <= recipe.most_cores));
    return CHECK(!all_removed || cores_left >= recipe.least_cores) && ok;
}

/* The nodes must be able to go in an order in which each finds a disruption left. So of those that draw on a budget,
 * all but the one with most of its pods must leave one. */
static bool keeps_budgets(const struct plan *plan)
{
    bool ok = true;

    for (int app = 0; app < APPS; app++) {
        int total = 0, most = 0;

        vec_each (node, &plan->nodes) {
            int here = 0;
            vec_each (eviction, &node->evictions)
                here += recipe.pods[index_of(eviction->pod.key)].app == app;
            total += here;
            most = MAX_OF(most, here);
        }
        ok &= CHECK(recipe.apps[app].budget == NONE || !total || total - most < recipe.apps[app].budget);
    }
    return ok;
}

static bool serves_each_pending_pod_once(const struct plan *plan)
{
    int mentions[PODS] = {0};
    bool ok = true;

    vec_each (order, &plan->scale_ups) {
        int group = index_of(order->group), nodes = order->to - order->from, cores = 0, alone[APPS] = {0};

        vec_each (pod, &order->pods) {
            int app = recipe.pods[index_of(pod->key)].app;
            mentions[index_of(pod->key)]++;
            cores += recipe.apps[app].cores;
            ok &= CHECK(suits_group(app, group) && (recipe.apps[app].rule != RULE_ALONE || ++alone[app] <= nodes));
        }
        ok &= CHECK(cores <= nodes * recipe.groups[group].cores);
        ok &= CHECK(nodes <= order->pods.count + MAX_OF(0, recipe.groups[group].min - order->from));
    }
    vec_each (entry, &plan->waiting)
        mentions[index_of(entry->pod.key)]++;
    vec_each (entry, &plan->unhelped)
        mentions[index_of(entry->pod.key)]++;
    for (int pod = 0; pod < PODS; pod++)
        ok &= CHECK_INT(mentions[pod], recipe.pods[pod].node == NONE);
    return ok;
}

/* The recipe's number for "n3", or for "new node 2 of g1". */
static int destination_of(const char *name)
{
    if (!text_starts_with(name, "new"))
        return index_of(name);
    int group = index_of(strrchr(name, ' ')), node = NODES + group * PODS + index_of(name) - 1;
    recipe.group_of_node[node] = group;
    return node;
}

/* Carries the plan out on the recipe. */
static bool leaves_every_pod_a_place(const struct plan *plan)
{
    bool ok = true;

    vec_each (entry, &plan->waiting)
        if (text_equal(entry->reason, "FitsExistingNode"))
            recipe.pods[index_of(entry->pod.key)].node = index_of(entry->detail);
    vec_each (node, &plan->nodes)
        vec_each (eviction, &node->evictions)
            recipe.pods[index_of(eviction->pod.key)].node = destination_of(eviction->destination);
    for (int pod = 0; pod < PODS; pod++) {
        int node = recipe.pods[pod].node;
        const struct plan_node *old = node != NONE && node < NODES ? &plan->nodes.items[node] : NULL;

        ok &= CHECK(node == NONE || suits_node(pod, node));
        ok &= CHECK(!old || (old->fate != FATE_REMOVE && !old->swap));
    }
    return ok;
}

TEST(no_plan_breaks_a_limit_a_budget_or_a_constraint)
{
    int growing = 0, evicting = 0, limited = 0;

    for (int seed = 1; seed <= SEEDS; seed++) {
        build(seed, false);
        const struct plan *plan = decide_with(NULL, 0);
        if (!keeps_limits(plan) || !keeps_budgets(plan) || !serves_each_pending_pod_once(plan) ||
            !leaves_every_pod_a_place(plan))
            printf("# with seed %d\n", seed);
        growing += plan->scale_ups.count > 0;
        limited += plan->limits_up || plan->limits_down;
        vec_each (node, &plan->nodes)
            evicting += node->evictions.count > 0;
    }
    /* Otherwise the checks above would have had little to look at. */
    CHECK(growing > SEEDS / 10 && evicting > SEEDS / 10 && limited > SEEDS / 10);
}

/* The new nodes come before any old one goes, so the maxima must hold with both. */
static bool swaps_keep_limits_and_save(const struct plan *plan)
{
    int more[GROUPS] = {0}, fewer[GROUPS] = {0}, nodes = 0, cores = 0, cores_left = 0, all_more = 0;
    bool ok = true;

    vec_each (swap, &plan->savings.swaps) {
        int before = 0, after = 0;

        vec_each (node, &(*swap)->remove)
            before += price_of(recipe.group_of_node[index_of(*node)]);
        vec_each (order, &(*swap)->add) {
            more[index_of(order->group)] += order->count;
            after += order->count * price_of(index_of(order->group));
        }
        ok &= CHECK(after <= 0.9 * before) && CHECK_NEAR((*swap)->saving, before - after, 1e-6);
    }
    vec_each (node, &plan->nodes)
        fewer[index_of(node->group)] += node->swap || node->fate == FATE_REMOVE;
    for (int group = 0; group < GROUPS; group++) {
        int size = recipe.groups[group].target + added(plan->groups.items[group].name) + more[group];
        int left = recipe.groups[group].members - fewer[group];

        ok &= CHECK(!more[group] || size <= recipe.groups[group].max);
        ok &= CHECK(!fewer[group] || left >= recipe.groups[group].min);
        all_more += more[group];
        nodes += size;
        cores += size * recipe.groups[group].cores;
        cores_left += (left + more[group]) * recipe.groups[group].cores;
    }
    ok &= CHECK(!all_more || (nodes <= recipe.max_nodes && cores <= recipe.most_cores));
    return CHECK(!plan->savings.swaps.count || cores_left >= recipe.least_cores) && ok;
}

TEST(no_swap_breaks_a_limit_a_budget_or_a_constraint)
{
    int buying = 0, merging = 0;

    for (int seed = 1; seed <= SEEDS; seed++) {
        build(seed, true);
        const struct plan *plan = decide_with(NULL, 0);
        if (!keeps_limits(plan) || !swaps_keep_limits_and_save(plan) || !keeps_budgets(plan) ||
            !leaves_every_pod_a_place(plan))
            printf("# with seed %d\n", seed);
        vec_each (swap, &plan->savings.swaps) {
            buying += (*swap)->add.count > 0;
            merging += (*swap)->remove.count > 1;
        }
    }
    CHECK(buying > SEEDS / 10 && merging > SEEDS / 10);
}

/* Every count that a layout keeps, and every verdict that follows from them. */
static const char *describe(struct snapshot *snapshot)
{
    struct buffer text = {0};

    vec_each (node_info, &snapshot->node_infos) {
        buffer_printf(&text, "\n%lld %lld:", (long long)(*node_info)->free_cpu, (long long)(*node_info)->free_pods);
        vec_each (pod_class, &snapshot->pod_classes)
            buffer_printf(&text, " %d/%d/%d/%d", (*pod_class)->placed,
                          placement_filter.check(snapshot, *pod_class, *node_info).kind,
                          spread_filter.check(snapshot, *pod_class, *node_info).kind,
                          pod_affinity_filter.check(snapshot, *pod_class, *node_info).kind);
    }
    vec_each (tally, &snapshot->tallies) {
        const struct reach *reach = (*tally)->rule.reach;

        buffer_printf(&text, "\n%d %d %d:", (*tally)->total, reach ? reach->domains : 0,
                      reach ? tally_least(*tally) : 0);
        vec_each (node_info, &snapshot->node_infos)
            buffer_printf(&text, " %d", tally_pods(*tally, tally_domain(*tally, *node_info)));
    }
    return buffer_finish(&text, test_arena);
}

static void change_at_random(struct snapshot *snapshot, const object_list *pods)
{
    struct node_info *node_info = snapshot->node_infos.items[draw(snapshot->node_infos.count)];
    const struct pod *pod = pods->items[draw(pods->count)];
    int choice = draw(6);

    if (choice == 0)
        snapshot_add_node(snapshot, node_info->node, NULL, true);
    else if (choice == 1)
        snapshot_close_node(snapshot, node_info);
    else if (choice < 4 && node_info->pod_infos)
        snapshot_lift(snapshot, node_info->pod_infos);
    else
        snapshot_place(snapshot, node_info, pod, snapshot_pod_class(snapshot, pod));
}

TEST(undo_restores_every_count)
{
    for (int seed = 1; seed <= SEEDS / 3; seed++) {
        struct arena arena = {0};

        build(seed, false);
        struct snapshot *snapshot = snapshot_as_it_stands(&arena, &rig.cluster);
        object_list pods = cluster_list(&arena, &rig.cluster, KIND_POD);
        snapshot_list_namespace(snapshot, NULL);
        vec_each (pod, &pods)
            snapshot_pod_class(snapshot, *pod);
        const char *before = describe(snapshot);

        int outer = snapshot_try(snapshot);
        for (int round = 0; round < 6; round++) {
            const char *between = describe(snapshot);
            int inner = snapshot_try(snapshot);

            for (int step = 0; step < 8; step++)
                change_at_random(snapshot, &pods);
            if (round % 2) {
                snapshot_keep(snapshot);
                continue;
            }
            CHECK(!text_equal(describe(snapshot), between));
            snapshot_undo(snapshot, inner);
            CHECK_TEXT(describe(snapshot), between);
        }
        snapshot_undo(snapshot, outer);
        CHECK_TEXT(describe(snapshot), before);
        arena_free(&arena);
    }
}
