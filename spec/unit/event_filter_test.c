#include "core/kube/event_filter.h"
#include "spec/unit/harness.h"

/* The count in its series, or 0 if it is held back. */
static int offer(struct event_filter *filter, const char *kind, int number, const char *message, double now)
{
    struct event event = {
        .kind = kind, .name = arena_printf(test_arena, "object-%d", number), .reason = "R", .message = message};
    struct event_series series;
    return event_filter_admit(filter, &event, now, &series) ? series.count : 0;
}

TEST(a_repeat_passes_after_five_minutes_and_is_forgotten_after_an_hour)
{
    struct event_filter *filter = event_filter_open(false);

    CHECK_INT(offer(filter, "Node", 1, "m", 1000), 1);
    CHECK_INT(offer(filter, "Node", 1, "m", 1299), 0);
    CHECK_INT(offer(filter, "Node", 1, "m", 1300), 2);
    CHECK_INT(offer(filter, "Node", 1, "other", 1600), 1);
    CHECK_INT(offer(filter, "Node", 1, "other", 5300), 1);
    event_filter_close(filter);
}

TEST(ten_thousand_pods_at_every_scan_stay_within_the_allowance)
{
    struct event_filter *filter = event_filter_open(false);
    int admitted = 0;

    for (int now = 0; now <= 600; now += 30)
        for (int pod = 0; pod < 10000; pod++)
            admitted += offer(filter, "Pod", pod, "m", now) > 0;
    CHECK_INT(admitted, EVENT_POD_BURST + 600 * EVENT_PODS_PER_SECOND);
    event_filter_close(filter);
}

TEST(the_oldest_objects_are_forgotten_to_bound_memory)
{
    struct event_filter *filter = event_filter_open(false);

    for (int node = 0; node < 20000; node++)
        offer(filter, "Node", node, "m", 0);
    CHECK_INT(offer(filter, "Node", 19999, "m", 1), 0);
    CHECK_INT(offer(filter, "Node", 0, "m", 1), 1);
    event_filter_close(filter);
}
