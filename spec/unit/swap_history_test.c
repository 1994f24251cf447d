/* Swaps from one decision to the next. The tests stand in for the actor. */
#include "spec/unit/decision_rig.h"

static const double MINUTE = 60;

static void put_large(const char *name, const char *mark)
{
    put(KIND_NODE,
        "metadata: {name: %s, labels: {pool: l}, annotations: {%s}}\nstatus: {allocatable: {cpu: 16, memory: 16Gi}}",
        name, mark ? arena_printf(test_arena, ANNOTATION_REPLACEMENT ": '%s'", mark) : "");
}

static void put_small_group(int target, const char *status)
{
    put_group("s", 4, target, "pricePerHour: 1", status);
}

/* l-1 is half used, and two nodes of s would hold its pods for half the price. */
static void start(const char *flags)
{
    rig_start(flags);
    put_group("l", 16, 1, "pricePerHour: 4", "");
    put_small_group(0, "");
    put_large("l-1", NULL);
    for (int i = 0; i < 8; i++)
        put_pod(arena_printf(test_arena, "p%d", i), "l-1", "cpu: 1");
}

static int marks(void)
{
    return rig.plan->savings.marks.count;
}

static const struct plan_mark *write_marks(void)
{
    static const struct plan_mark none = {.kind = MARK_CLEAR};

    vec_each (mark, &rig.plan->savings.marks)
        put_large(mark->node, mark->after);
    return marks() ? rig.plan->savings.marks.items : &none;
}

/* Up to the order, at second 1. */
static void start_swap(const char *flags)
{
    start(arena_printf(test_arena, "--replace-nodes --replace-delay=0s %s", flags));
    decide_at(0);
    CHECK_INT(write_marks()->kind, MARK_BEGIN);
    CHECK_INT(added("s"), 0);
    decide_at(1);
    CHECK_INT(added("s"), 2);
    order_begin(&rig.history, plan_find_scale_up(rig.plan, "s"), START + 1);
    order_accepted(&rig.history, "s");
    put_small_group(2, "");
}

static void deliver(void)
{
    put_node("s-1", .created = 10);
    put_node("s-2", .created = 10);
}

static void restart(void)
{
    history_free(&rig.history);
    rig.history = (struct history){0};
}

TEST(a_swap_must_stay_worthwhile_for_the_whole_delay)
{
    start("--replace-nodes");
    decide_at(0);
    CHECK_TEXT(plan_node_of("l-1")->unreplaced.reason, "NotReplaceableLongEnough");
    put_pod("visitor", "l-1", "cpu: 7");
    decide_at(2 * MINUTE);
    cluster_remove(&rig.cluster, KIND_POD, "default/visitor");
    for (int minute = 3; minute < 8; minute++) {
        decide_at(minute * MINUTE);
        CHECK_INT(marks(), 0);
        CHECK(next_due() <= 8 * MINUTE);
    }
    decide_at(8 * MINUTE);
    CHECK_INT(marks(), 1);
}

TEST(a_mark_without_its_order_is_ordered_once_after_a_restart)
{
    start_swap("--v=0");
    restart();
    decide_at(2);
    CHECK_INT(added("s"), 0);
    CHECK_TEXT(fate("l-1"), "BeingReplaced");
    put_small_group(0, "");
    restart();
    decide_at(3);
    CHECK_INT(added("s"), 2);
}

TEST(the_new_nodes_are_kept_while_the_old_one_waits_for_a_budget)
{
    const char *budget = "metadata: {name: web}\nspec: {selector: {matchLabels: {app: web}}}\nstatus: ";

    start_swap("--scale-down-unneeded-time=0s");
    deliver();
    put(KIND_BUDGET, "%s{disruptionsAllowed: 0}", budget);
    decide_at(20);
    CHECK_CONTAINS(plan_node_of("l-1")->detail, "waits for a disruption budget");
    CHECK(!plan_node_of("s-1")->unneeded && !plan_node_of("s-2")->unneeded);
    put(KIND_BUDGET, "%s{disruptionsAllowed: 1}", budget);
    decide_at(30);
    CHECK_TEXT(fate("l-1"), "remove");

    put(KIND_BUDGET, "%s{disruptionsAllowed: 0}", budget);
    decide_at(30 * MINUTE);
    CHECK_CONTAINS(write_marks()->why, "could not be drained within 30m");
    CHECK(plan_node_of("s-1")->unneeded && plan_node_of("s-2")->unneeded);
}

TEST(a_swap_is_undone_when_other_pods_take_its_room)
{
    start_swap("--v=0");
    deliver();
    put_pod("newcomer", "s-1", "cpu: 2");
    decide_at(20);
    CHECK_INT(write_marks()->kind, MARK_UNDO);
    CHECK_TEXT(fate("l-1"), "NotUnderutilized");
    CHECK_INT(added("s"), 0);
}

TEST(the_second_verdict_spares_a_node_whose_pods_have_lost_their_places)
{
    start_swap("--v=0");
    deliver();
    decide_at(20);
    note_removal("l-1", REMOVAL_TO_JUDGE, 20);
    decide_at(25);
    CHECK_INT(plan_node_of("l-1")->fate, FATE_CONFIRM);
    put_node("s-2", .unready = true);
    decide_at(26);
    CHECK_INT(plan_node_of("l-1")->fate, FATE_SPARE);
}

TEST(nothing_is_marked_undone_or_drained_under_a_hold)
{
    start("--replace-nodes --replace-delay=0s");
    rig.hold = "the view is stale";
    decide_at(0);
    CHECK_INT(marks(), 0);

    start_swap("--v=0");
    rig.hold = "the view is stale";
    deliver();
    decide_at(20);
    CHECK_TEXT(fate("l-1"), "RemovalsOnHold");
    put_pod("newcomer", "s-1", "cpu: 2");
    decide_at(30);
    CHECK_INT(marks(), 0);

    put_small_group(0, "");
    cluster_remove(&rig.cluster, KIND_NODE, "s-1");
    cluster_remove(&rig.cluster, KIND_NODE, "s-2");
    decide_at(40);
    CHECK_INT(added("s"), 0);
}

TEST(a_group_that_had_no_capacity_is_tried_again_after_its_backoff)
{
    start_swap("--initial-node-group-backoff-duration=20m");
    put_small_group(2, "orderError: {code: OutOfCapacity, message: none left}");
    decide_at(10);
    CHECK_CONTAINS(write_marks()->why, "the nodes of s did not come");
    put_small_group(0, "");
    decide_at(19 * MINUTE);
    CHECK_CONTAINS(plan_node_of("l-1")->unreplaced.detail, "s: in backoff");
    decide_at(21 * MINUTE);
    CHECK_INT(write_marks()->kind, MARK_BEGIN);
}

TEST(spare_room_is_kept_while_the_cluster_grows_but_a_swap_is_no_growth)
{
    start("--replace-nodes --replace-delay=0s");
    note_order("l", 1, 0);
    decide_at(MINUTE);
    CHECK_TEXT(plan_node_of("l-1")->unreplaced.reason, "ClusterGrowing");
    put_group("s", 4, 0, "pricePerHour: 0.5", "");
    decide_at(2 * MINUTE);
    CHECK_INT(marks(), 1);

    start_swap("--v=0");
    CHECK(rig.history.activity.scaled_up == 0);
}

static void put_pods(const char *prefix, const char *node)
{
    for (int i = 0; i < 4; i++)
        put_pod(arena_printf(test_arena, "%s%d", prefix, i), node, "cpu: 1");
}

/* l-1 and l-2, at 4 each, are being swapped for m-1 at `price`. l-1 has gone, and its pods are on m-1. */
static void start_half_done(int price)
{
    rig_start("--replace-nodes");
    put_group("l", 16, 1, "pricePerHour: 4", "");
    put_group("m", 8, 1, arena_printf(test_arena, "pricePerHour: %d", price), "");
    struct swap_mark mark = {.since = START, .saving = 8 - price};
    mark.remove = text_split(test_arena, "l-1 l-2", ' ');
    mark.from = text_split(test_arena, "l l", ' ');
    vec_add(test_arena, &mark.add, (struct swap_order){"m", 1, 1});
    put_large("l-2", swap_mark_write(test_arena, &mark));
    put_node("m-1", .cores = 8, .created = 10);
    put_pods("moved", "m-1");
    put_pods("p", "l-2");
}

static void fail_removal(const char *node, double at)
{
    CHECK_TEXT(fate(node), "remove");
    removal_drop(&rig.history, note_removal(node, REMOVAL_DRAINING, at), &rig.options.settings, true, START + at);
    removal_forget(&rig.history, node);
}

static const struct plan_mark *mark_for(const char *node)
{
    static const struct plan_mark none = {.kind = MARK_CLEAR, .why = "", .after = ""};

    vec_each (mark, &rig.plan->savings.marks)
        if (text_equal(mark->node, node))
            return mark;
    return &none;
}

TEST(a_later_drain_that_fails_is_tried_again_after_its_backoff)
{
    start_half_done(6);
    decide_at(MINUTE);
    fail_removal("l-2", 2 * MINUTE);
    decide_at(3 * MINUTE);
    CHECK_INT(marks(), 0);
    CHECK(plan_node_of("l-2")->swap && !plan_node_of("m-1")->unneeded);
    decide_at(7 * MINUTE);
    CHECK_TEXT(fate("l-2"), "remove");
}

TEST(a_half_done_swap_that_is_given_up_at_a_loss_is_swapped_back)
{
    start_half_done(6);
    decide_at(58 * MINUTE);
    fail_removal("l-2", 58 * MINUTE);
    decide_at(60 * MINUTE);
    CHECK_CONTAINS(mark_for("l-2")->why, "waited in vain for another try: its removal failed");
    CHECK_CONTAINS(mark_for("m-1")->why, "m-1 with 1 of l, which saves 2");

    put_large("l-2", mark_for("l-2")->after);
    put(KIND_NODE,
        "metadata: {name: m-1, labels: {pool: m}, annotations: {" ANNOTATION_REPLACEMENT ": '%s'}}\n"
        "status: {allocatable: {cpu: 8, memory: 16Gi}}",
        mark_for("m-1")->after);
    put_pod("large", "l-2", "cpu: 12");
    restart();
    decide_at(61 * MINUTE);
    CHECK_INT(added("l"), 1);
}

TEST(a_half_done_swap_that_saves_already_is_not_swapped_back)
{
    start_half_done(3);
    decide_at(58 * MINUTE);
    fail_removal("l-2", 58 * MINUTE);
    decide_at(60 * MINUTE);
    CHECK_INT(mark_for("l-2")->kind, MARK_UNDO);
    CHECK_INT(marks(), 1);
}

TEST(a_drain_that_fails_after_moving_pods_is_tried_again_and_then_swapped_back)
{
    start_swap("--v=0");
    deliver();
    decide_at(20);
    fail_removal("l-1", 30);
    for (int i = 0; i < 7; i++)
        put_pod(arena_printf(test_arena, "p%d", i), i < 4 ? "s-1" : "s-2", "cpu: 1");
    decide_at(40);
    CHECK_INT(marks(), 0);
    decide_at(59 * MINUTE);
    fail_removal("l-1", 59 * MINUTE);
    decide_at(60 * MINUTE);
    CHECK_INT(mark_for("l-1")->kind, MARK_UNDO);
    CHECK(mark_for("s-1")->kind == MARK_BEGIN && mark_for("s-2")->kind == MARK_BEGIN);
}

TEST(a_rotation_buys_no_node_for_a_mark_that_was_never_written)
{
    static const char NODE[] =
        "metadata: {name: l-%d, labels: {pool: l}, annotations: {" ANNOTATION_REPLACE ": 'true'%s}}\n"
        "status: {allocatable: {cpu: 16, memory: 16Gi}}";

    rig_start("--v=0");
    put(KIND_NODE_GROUP, "metadata: {name: l}\nspec: {maxSize: 40, targetSize: 20, nodeSelector: {pool: l}}");
    for (int i = 10; i < 30; i++) {
        put(KIND_NODE, NODE, i, "");
        put_pod(arena_printf(test_arena, "p%d", i), arena_printf(test_arena, "l-%d", i), "cpu: 15");
    }
    decide_at(0);
    CHECK_INT(marks(), 2);
    put(KIND_NODE, NODE, 11, arena_printf(test_arena, ", " ANNOTATION_REPLACEMENT ": '%s'", mark_for("l-11")->after));
    restart();
    decide_at(1);
    CHECK_INT(added("l"), 1);
}
