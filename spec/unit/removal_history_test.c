/* Scale-down over time: timers, cool-downs, pace, and the second judgement. */
#include <math.h>

#include "core/cluster/scale_down_record.h"
#include "spec/unit/decision_rig.h"

#define NO_WAIT "--scale-down-unneeded-time=0s"
#define DELETION_TAINT "{key: " TAINT_TO_BE_DELETED ", value: '1772452800'}"

/* The group "a" with so many empty nodes, and a large node in no group for their pods. */
static void start_with_nodes(const char *flags, int count)
{
    rig_start(flags);
    put_group("a", 4, count, "", "");
    put_node("x-1", .cores = 64);
    for (int i = 1; i <= count; i++)
        put_node(arena_printf(test_arena, "a-%d", i));
}

static const char *fate_at(double at, const char *node)
{
    decide_at(at);
    return fate(node);
}

static int count_removals(void)
{
    int count = 0;

    vec_each (node, &rig.plan->nodes)
        count += node->fate == FATE_REMOVE;
    return count;
}

static struct removal_record *begin_removal(const char *node, enum removal_phase phase)
{
    struct removal_record *record = note_removal(node, phase, rig.plan->now - START);

    put_node(node, .taint = DELETION_TAINT);
    return record;
}

TEST(a_node_goes_once_it_has_been_unneeded_for_long_enough)
{
    start_with_nodes("", 1);
    CHECK_TEXT(fate_at(0, "a-1"), "NotUnneededLongEnough");
    CHECK_NEAR(next_due(), 600, 0);
    CHECK_TEXT(fate_at(599, "a-1"), "NotUnneededLongEnough");
    CHECK_TEXT(fate_at(600, "a-1"), "remove");
    CHECK_TEXT(plan_node_of("a-1")->provider_id, "m-a-1");
}

TEST(the_timer_starts_over_after_a_busy_moment)
{
    start_with_nodes("", 1);
    decide_at(0);
    put_pod("web-1", "a-1", "cpu: 3");
    CHECK_TEXT(fate_at(300, "a-1"), "NotUnderutilized");
    cluster_remove(&rig.cluster, KIND_POD, "default/web-1");
    decide_at(310);
    CHECK_TEXT(fate_at(909, "a-1"), "NotUnneededLongEnough");
    CHECK_TEXT(fate_at(910, "a-1"), "remove");
}

TEST(an_unready_node_has_its_own_wait)
{
    start_with_nodes("", 1);
    put_node("a-1", .unready = true);
    decide_at(0);
    CHECK_TEXT(fate_at(1199, "a-1"), "NotUnreadyLongEnough");
    CHECK_TEXT(fate_at(1200, "a-1"), "remove");
}

TEST(a_group_may_set_both_waits)
{
    start_with_nodes("", 2);
    put_group("a", 4, 2, "options: {scaleDownUnneededTime: 1m, scaleDownUnreadyTime: 2m}", "");
    put_node("a-2", .unready = true);
    decide_at(0);
    CHECK_TEXT(fate_at(60, "a-1"), "remove");
    CHECK_TEXT(fate("a-2"), "NotUnreadyLongEnough");
    CHECK_TEXT(fate_at(120, "a-2"), "remove");
}

TEST(after_a_restart_a_young_soft_taint_carries_the_timer_on)
{
    const char *soft = "{key: " TAINT_DELETION_CANDIDATE ", value: '1772452800', effect: PreferNoSchedule}";

    start_with_nodes("--node-deletion-candidate-ttl=1h", 1);
    put_node("a-1", .taint = soft);
    CHECK_TEXT(fate_at(600, "a-1"), "remove");

    start_with_nodes("--node-deletion-candidate-ttl=5m", 1);
    put_node("a-1", .taint = soft);
    CHECK_TEXT(fate_at(600, "a-1"), "NotUnneededLongEnough");
}

TEST(the_node_that_was_chosen_first_stays_chosen)
{
    start_with_nodes("", 2);
    put_group("a", 4, 2, "minSize: 1", "");
    put_pod("web-1", "a-1", "cpu: 1");
    put_pod("web-2", "a-2", "cpu: 1500m");
    decide_at(0);
    put_pod("web-2", "a-2", "cpu: 100m");
    CHECK_TEXT(fate_at(600, "a-1"), "remove");
    CHECK_TEXT(fate("a-2"), "NodeGroupMinSizeReached");
}

TEST(each_cool_down_holds_removals_for_its_own_time)
{
    const struct {
        struct activity activity;
        double seconds;
        const char *flag;
    } cases[] = {
        {{.scaled_up = START}, 600, "after-add"},
        {{.scaled_down = START}, 45, "after-delete"},
        {{.scale_down_failed = START}, 180, "after-failure"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_with_nodes(NO_WAIT " --scale-down-delay-after-delete=45s", 1);
        rig.history.activity = cases[i].activity;
        CHECK_TEXT(fate_at(cases[i].seconds - 1, "a-1"), "ScaleDownCooldown");
        CHECK_CONTAINS(plan_node_of("a-1")->detail, cases[i].flag);
        CHECK(rig.plan->cooling_down && plan_node_of("a-1")->unneeded);
        CHECK_NEAR(next_due(), cases[i].seconds, 0);
        CHECK_TEXT(fate_at(cases[i].seconds, "a-1"), "remove");
    }
}

TEST(a_decision_that_buys_removes_nothing)
{
    start_with_nodes(NO_WAIT, 1);
    put_group("b", 128, 0, "", "");
    put_pod("wide-1", "", "cpu: 100");
    CHECK_TEXT(fate_at(0, "a-1"), "ScaleDownCooldown");
    CHECK_INT(added("b"), 1);
}

TEST(a_local_cool_down_holds_only_its_own_group)
{
    start_with_nodes(NO_WAIT " --scale-down-delay-type-local", 1);
    put_group("b", 4, 1, "", "");
    put_node("b-1");
    note_order("b", 1, 0);
    CHECK_TEXT(fate_at(599, "a-1"), "remove");
    CHECK_TEXT(fate("b-1"), "ScaleDownCooldown");
    CHECK_TEXT(fate_at(600, "b-1"), "remove");
}

TEST(removals_under_way_count_against_the_parallelism)
{
    start_with_nodes(NO_WAIT " --max-empty-bulk-delete=2", 4);
    decide_at(0);
    CHECK_INT(count_removals(), 2);
    CHECK_TEXT(fate("a-3"), "NodeGroupMaxDeletionCountReached");

    struct removal_record *record = begin_removal("a-1", REMOVAL_DRAINING);
    decide_at(1);
    CHECK_INT(count_removals(), 1);
    while (record->phase != REMOVAL_DELETED)
        removal_advance(record, START + 2);
    put_group("a", 4, 3, "", "");
    decide_at(2);
    CHECK_INT(count_removals(), 2);
}

TEST(one_node_drains_at_a_time_while_empty_ones_go)
{
    start_with_nodes(NO_WAIT, 3);
    put_pod("web-1", "a-1", "cpu: 1");
    put_pod("web-2", "a-2", "cpu: 1");
    CHECK_TEXT(fate_at(0, "a-1"), "remove");
    CHECK_TEXT(fate("a-2"), "NodeGroupMaxDeletionCountReached");
    begin_removal("a-1", REMOVAL_DRAINING);
    CHECK_TEXT(fate_at(1, "a-2"), "NodeGroupMaxDeletionCountReached");
    CHECK_TEXT(fate("a-3"), "remove");
}

TEST(pods_that_look_for_a_place_do_not_restart_an_unneeded_nodes_timer)
{
    start_with_nodes("", 1);
    decide_at(0);
    put_pod("web-1", "", "cpu: 1");
    CHECK_TEXT(fate_at(600, "a-1"), "remove");
}

TEST(a_removal_in_any_phase_counts_against_the_minimum)
{
    for (enum removal_phase phase = REMOVAL_TAINTING; phase <= REMOVAL_DELETED; phase++) {
        start_with_nodes(NO_WAIT, 2);
        put_group("a", 4, 2, "minSize: 1", "");
        decide_at(0);
        begin_removal("a-1", phase);
        CHECK_TEXT(fate_at(1, "a-2"), "NodeGroupMinSizeReached");
    }
}

TEST(a_drain_under_way_has_first_claim_on_budget_and_room)
{
    start_with_nodes(NO_WAIT " --max-drain-parallelism=5", 2);
    put_pod("web-1", "a-1", "cpu: 1");
    put_pod("web-2", "a-2", "cpu: 1");
    decide_at(0);
    begin_removal("a-1", REMOVAL_DRAINING);
    CHECK_TEXT(fate_at(1, "a-2"), "remove");
    put_node("x-1", .cores = 1);
    CHECK_TEXT(fate_at(2, "a-2"), "NoPlaceToMovePods");
    put_node("x-1", .cores = 64);
    put_node("a-2", .taint = "{key: " TAINT_DELETION_CANDIDATE ", effect: PreferNoSchedule}");
    put(KIND_BUDGET, "{metadata: {name: web}, spec: {selector: {}}, status: {disruptionsAllowed: 1}}");
    CHECK_TEXT(fate_at(3, "a-2"), "NotEnoughPdb");
}

/* Leaves a-1 tainted, and due to be judged again. */
static void taint_first(bool with_pod)
{
    start_with_nodes(NO_WAIT, 1);
    if (with_pod)
        put_pod("web-1", "a-1", "cpu: 1");
    CHECK_TEXT(fate_at(0, "a-1"), "remove");
    begin_removal("a-1", REMOVAL_TO_JUDGE);
}

static void check_spared(const char *reason)
{
    CHECK_TEXT(fate_at(5, "a-1"), reason);
    CHECK_INT(plan_node_of("a-1")->fate, FATE_SPARE);
}

TEST(the_second_judgement_confirms_and_names_the_pods_it_saw)
{
    taint_first(true);
    decide_at(5);
    CHECK_INT(plan_node_of("a-1")->fate, FATE_CONFIRM);
    REQUIRE(plan_node_of("a-1")->judged_uids.count == 1 && plan_node_of("a-1")->evictions.count == 1);
    CHECK_TEXT(plan_node_of("a-1")->judged_uids.items[0], "uid-web-1");
    CHECK_TEXT(plan_node_of("a-1")->evictions.items[0].destination, "x-1");
}

TEST(the_second_judgement_spares_a_node_when_things_have_changed)
{
    taint_first(true);
    put_pod("web-2", "a-1", "cpu: 2");
    check_spared("NotUnderutilized");

    taint_first(true);
    put_pod("wide-1", "", "cpu: 64");
    check_spared("NoPlaceToMovePods");

    taint_first(true);
    put_group("a", 4, 1, "minSize: 1", "");
    check_spared("NodeGroupMinSizeReached");

    taint_first(true);
    rig.hold = "the pod list is stale";
    check_spared("RemovalsOnHold");

    taint_first(false);
    put_pod("web-1", "a-1", "cpu: 100m");
    check_spared("NotUnneededOtherReason");
}

TEST(a_taint_that_no_removal_accounts_for_comes_off_in_every_state)
{
    start_with_nodes("--scale-down-enabled=false", 2);
    put_node("a-1", .taint = DELETION_TAINT);
    put_node("a-2", .taint = DELETION_TAINT, .unready = true);
    put_node("x-1", .taint = DELETION_TAINT);
    note_order("a", 2, 0);
    decide_at(1);
    CHECK_INT(plan_node_of("a-1")->fate, FATE_RELEASE);
    CHECK_INT(plan_node_of("a-2")->fate, FATE_RELEASE);
    CHECK_INT(plan_node_of("x-1")->fate, FATE_KEEP);
}

TEST(a_taint_stays_on_a_node_whose_machine_is_going)
{
    start_with_nodes("", 1);
    put_group("a", 4, 0, "", "instances: [{providerID: m-a-1, state: Deleting}]");
    put_node("a-1", .taint = DELETION_TAINT);
    CHECK_TEXT(fate_at(0, "a-1"), "CurrentlyBeingDeleted");
    CHECK_INT(plan_node_of("a-1")->fate, FATE_KEEP);
}

TEST(a_node_whose_removal_failed_is_left_alone_for_a_while)
{
    start_with_nodes(NO_WAIT, 1);
    removal_back_off(&rig.history, &rig.options.settings, "a-1", START);
    CHECK_TEXT(fate_at(299, "a-1"), "RecentlyUnremovable");
    CHECK_TEXT(fate_at(300, "a-1"), "remove");
}

TEST(a_hold_stops_removals_but_not_timers_or_growth)
{
    start_with_nodes("--scale-down-delay-after-add=0s", 1);
    put_group("b", 128, 0, "", "");
    put_pod("wide-1", "", "cpu: 100");
    rig.hold = "the pod list is stale";
    decide_at(0);
    CHECK_TEXT(fate_at(600, "a-1"), "RemovalsOnHold");
    CHECK_INT(added("b"), 1);
    rig.hold = NULL;
    CHECK_TEXT(fate_at(601, "a-1"), "remove");
}

TEST(an_unhealthy_cluster_stops_scaling_and_forgets_its_timers)
{
    start_with_nodes("--ok-total-unready-count=0", 1);
    decide_at(0);
    put_node("x-1", .unready = true);
    put_pod("wide-1", "", "cpu: 4");
    put_pod("wide-2", "", "cpu: 4");
    CHECK_TEXT(fate_at(600, "a-1"), "ClusterUnhealthy");
    CHECK_CONTAINS(rig.plan->halt, "x-1");
    CHECK_INT(added("a"), 0);
    put_node("x-1", .cores = 64);
    cluster_remove(&rig.cluster, KIND_POD, "default/wide-1");
    cluster_remove(&rig.cluster, KIND_POD, "default/wide-2");
    CHECK_TEXT(fate_at(610, "a-1"), "NotUnneededLongEnough");
}

TEST(what_cannot_be_read_keeps_only_the_nodes_that_depend_on_it)
{
    start_with_nodes(NO_WAIT, 2);
    put_pod("web-1", "a-1", "cpu: 1");
    cluster_set_unavailable(&rig.cluster, KIND_BUDGET, "forbidden");
    CHECK_TEXT(fate_at(0, "a-1"), "NotUnderstood");
    CHECK_TEXT(fate("a-2"), "remove");

    cluster_set_unavailable(&rig.cluster, KIND_BUDGET, NULL);
    put_pod("odd-1", "x-1", "cpu: lots");
    CHECK_TEXT(fate_at(1, "a-1"), "NoPlaceToMovePods");
    put_pod("odd-1", "a-2", "cpu: lots");
    CHECK_TEXT(fate_at(2, "a-2"), "NotUnderstood");
    CHECK_TEXT(fate("a-1"), "remove");
}

TEST(nothing_is_due_in_a_cluster_at_rest)
{
    start_with_nodes("", 1);
    put_pod("web-1", "a-1", "cpu: 3");
    CHECK(isinf(decide_at(0)->next_due));
}

TEST(each_failed_removal_doubles_the_wait_up_to_a_day)
{
    double at = 0;

    start_with_nodes(NO_WAIT, 1);
    for (int failures = 0; failures < 12; failures++) {
        removal_back_off(&rig.history, &rig.options.settings, "a-1", START + at);
        at += fmin(300 << failures, 86400);
        CHECK_TEXT(fate_at(at - 1, "a-1"), "RecentlyUnremovable");
        CHECK_TEXT(fate_at(at, "a-1"), "remove");
    }
}

TEST(the_timer_runs_while_an_on_completion_pod_does_but_no_drain_starts)
{
    start_with_nodes("", 1);
    put(KIND_POD, "metadata: {name: job, annotations: {" ANNOTATION_SAFE_TO_EVICT ": on-completion}, "
                  "ownerReferences: [{kind: Job, name: job, controller: true}]}\nspec: {nodeName: a-1}");
    decide_at(0);
    CHECK_TEXT(fate_at(700, "a-1"), "NotSafeToEvictAnnotation");
    cluster_remove(&rig.cluster, KIND_POD, "default/job");
    CHECK_TEXT(fate_at(701, "a-1"), "remove");
}

static void put_recorded_node(const char *name, const char *record)
{
    put(KIND_NODE,
        "metadata: {name: %s, labels: {pool: a}, annotations: {" ANNOTATION_SCALE_DOWN_RECORD ": %s}}\n"
        "status: {allocatable: {cpu: 4, memory: 16Gi}}",
        name, json_to_text(test_arena, json_from_text(test_arena, record)));
}

/* The sample has watched a-1 be unneeded for seven minutes, up to a minute before START. */
static void start_with_sample_record(const char *flags, int count)
{
    FILE *file = fopen("spec/formats/scale-down-v1.json", "r");
    char text[1024] = "";

    CHECK(file && fread(text, 1, sizeof text - 1, file) > 0);
    if (file)
        fclose(file);
    start_with_nodes(flags, count);
    put_recorded_node("a-1", text);
}

TEST(a_decision_that_only_grows_buys_but_removes_nothing_and_lets_the_timers_run)
{
    start_with_nodes("--scale-down-delay-after-add=0s", 1);
    put_group("b", 128, 0, "", "");
    CHECK_TEXT(fate_at(0, "a-1"), "NotUnneededLongEnough");
    put_pod("large", "", "cpu: 100");
    rig.only_grows = true;
    CHECK_INT(decide_at(300)->scale_ups.count, 1);
    decide_at(600);
    CHECK_INT(count_removals(), 0);
    rig.only_grows = false;
    CHECK_TEXT(fate_at(601, "a-1"), "remove");
}

TEST(a_new_leader_resumes_the_unneeded_time_and_the_count_of_failures)
{
    start_with_sample_record("", 1);
    decide_at(0);
    CHECK_TEXT(fate_at(179, "a-1"), "NotUnneededLongEnough");
    CHECK_TEXT(fate_at(180, "a-1"), "remove");
    removal_back_off(&rig.history, &rig.options.settings, "a-1", START + 180);
    CHECK_TEXT(fate_at(180 + 1199, "a-1"), "RecentlyUnremovable");
}

TEST(a_new_leader_resumes_the_delay_after_a_scale_up)
{
    start_with_sample_record("--scale-down-delay-after-add=30m", 1);
    decide_at(0);
    CHECK_TEXT(fate_at(599, "a-1"), "ScaleDownCooldown");
    CHECK_TEXT(fate_at(600, "a-1"), "remove");
}

TEST(one_record_vouches_only_for_those_of_its_own_term)
{
    const char *format = "{\"version\": %d, \"term\": \"2026-03-02T11:%d:00Z\", "
                         "\"unneededSince\": \"2026-03-02T11:50:00Z\", \"checkedAt\": \"2026-03-02T11:50:00Z\"}";
    const int version_and_term[][2] = {{1, 50}, {1, 30}, {2, 50}};

    start_with_sample_record("", 4);
    for (int i = 0; i < 3; i++)
        put_recorded_node(arena_printf(test_arena, "a-%d", i + 2),
                          arena_printf(test_arena, format, version_and_term[i][0], version_and_term[i][1]));
    decide_at(0);
    CHECK_NEAR(plan_node_of("a-2")->unneeded_since, START - 540, 0);
    CHECK_NEAR(plan_node_of("a-3")->unneeded_since, START, 0);
    CHECK_NEAR(plan_node_of("a-4")->unneeded_since, START, 0);
}

TEST(the_unneeded_time_starts_over_after_a_long_gap_or_a_new_pod)
{
    start_with_sample_record("", 1);
    decide_at(301);
    CHECK_NEAR(plan_node_of("a-1")->unneeded_since, START + 301, 0);

    start_with_sample_record("", 1);
    put(KIND_POD, "metadata: {name: web-1, creationTimestamp: '2026-03-02T11:59:30Z'}\n"
                  "spec: {nodeName: a-1}\nstatus: {phase: Succeeded}");
    decide_at(0);
    CHECK_NEAR(plan_node_of("a-1")->unneeded_since, START, 0);
}

TEST(headroom_takes_back_a_tainted_node_before_it_buys_one)
{
    const cJSON *json = input_parse(
        test_arena, "data: {headroom.params.yaml: 'reserves: [{name: spare, pods: 1, requests: {cpu: 3}}]'}",
        &(struct error){0});
    struct policy_sources sources = {
        .config_map = labels_read_held(&(struct reader){.arena = test_arena, .root = json}, json, "data")};
    struct error err;
    bool missing;

    rig_start(NO_WAIT);
    put_group("a", 4, 1, "", "");
    put_node("a-1");
    put_node("x-1", .cores = 1);
    decide_at(0);
    struct removal_record *removal = begin_removal("a-1", REMOVAL_TO_JUDGE);
    policy_set_free(rig.policies);
    sources.expanders = rig.options.settings.expanders;
    if (!(rig.policies = policy_set_gather(&sources, &missing, &err)))
        rig_give_up(&err);

    decide_at(5);
    CHECK_INT(plan_node_of("a-1")->fate, FATE_SPARE);
    CHECK_INT(added("a"), 0);
    removal->phase = REMOVAL_DRAINING;
    decide_at(6);
    CHECK_INT(added("a"), 1);
}

TEST(a_shrunk_pod_needs_room_for_its_template_until_the_webhook_has_passed_a_test)
{
    rig_start(NO_WAIT);
    put_group("a", 4, 1, "", "");
    put_node("a-1");
    put_node("x-1", .cores = 2);
    put(KIND_REPLICA_SET, "metadata: {name: web}\nstatus: {replicas: 1}\n"
                          "spec: {template: {spec: {containers: [{name: main, resources: {requests: {cpu: 3}}}]}}}");
    put(KIND_POD, "metadata: {name: web-1, ownerReferences: [{kind: ReplicaSet, name: web, controller: true}]}\n"
                  "spec: {nodeName: a-1, containers: [{name: main, resources: {requests: {cpu: 1}}}]}");
    put(KIND_VPA, "metadata: {name: web}\nspec: {targetRef: {apiVersion: apps/v1, kind: ReplicaSet, name: web}, "
                  "recommenders: [{name: autoscaler.lua}], updatePolicy: {updateMode: Initial}}\n"
                  "status: {recommendation: {containerRecommendations: [{containerName: main, target: {cpu: 1}}]}}");
    CHECK_TEXT(fate_at(0, "a-1"), "NoPlaceToMovePods");
    rig.webhook_works = true;
    CHECK_TEXT(fate_at(1, "a-1"), "remove");
}
