/* How long a batch of pending pods stays open. The loop never runs, so its clock stands still, and a test makes a batch
 * older by moving its start. */
#include "core/daemon/batcher.h"
#include "spec/unit/decision_rig.h"

/* Whether a batch that is so many seconds old goes on waiting when its last pod comes. */
static bool waits_on(int pods, double seconds)
{
    rig_start("--scan-interval=10s");
    struct batcher batcher = {.loop = ev_loop_new(0), .cluster = &rig.cluster, .settings = &rig.options.settings};

    for (int i = 1; i <= pods; i++) {
        const char *name = arena_printf(test_arena, "p%d", i);

        put_pod(name, "", "cpu: 1");
        batcher.opened_at -= i == pods ? seconds : 0;
        batcher_note(&batcher, cluster_find(&rig.cluster, KIND_POD, "default", name));
    }
    bool waits = ev_timer_remaining(batcher.loop, &batcher.timer.watcher) > 0.1;
    batcher_stop(&batcher);
    ev_loop_destroy(batcher.loop);
    return waits;
}

TEST(a_lone_pod_does_not_wait_for_others)
{
    CHECK(!waits_on(1, 0));
    CHECK(waits_on(2, 0));
}

TEST(a_small_batch_stays_open_for_five_seconds_and_a_large_one_for_two)
{
    CHECK(waits_on(99, 4.5));
    CHECK(!waits_on(99, 5));
    CHECK(waits_on(100, 1.5));
    CHECK(!waits_on(100, 2));
}
