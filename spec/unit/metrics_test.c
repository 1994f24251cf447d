#include "core/base/metrics.h"
#include "spec/unit/harness.h"

static const char *exposition(void)
{
    struct buffer text = {0};
    metrics_print(&text);
    return buffer_finish(&text, test_arena);
}

TEST(series_are_sorted_escaped_and_cleared)
{
    static struct metric nodes = {
        .name = "nodes", .help = "Nodes.", .type = METRIC_GAUGE, .labels = {"group", "state"}};
    static struct metric bytes = {.name = "bytes_total", .help = "Bytes.", .type = METRIC_COUNTER};

    metric_set(&nodes, 9, "b", "ready");
    metric_set(&nodes, 0.1, "b", "ready");
    metric_set(&nodes, 2, "a\"\\\n\xFF", NULL);
    metric_add(&bytes, 1e15);
    metric_add(&bytes, 1);
    CHECK_TEXT(exposition(), "# HELP bytes_total Bytes.\n# TYPE bytes_total counter\nbytes_total 1000000000000001\n"
                             "# HELP nodes Nodes.\n# TYPE nodes gauge\n"
                             "nodes{group=\"a\\\"\\\\\\n?\",state=\"\"} 2\nnodes{group=\"b\",state=\"ready\"} 0.1\n");
    metric_clear(&nodes);
    metric_clear(&bytes);
    CHECK_TEXT(exposition(),
               "# HELP bytes_total Bytes.\n# TYPE bytes_total counter\n# HELP nodes Nodes.\n# TYPE nodes gauge\n");
}

TEST(a_histogram_is_cumulative)
{
    static const double bounds[] = {0.5, 2};
    static struct metric waits = {
        .name = "wait", .help = "W.", .type = METRIC_HISTOGRAM, .labels = {"f"}, .buckets = bounds, .bucket_count = 2};

    metric_observe(&waits, 0.5, "x");
    metric_observe(&waits, 1, "x");
    metric_observe(&waits, 7, "x");
    CHECK_CONTAINS(exposition(), "wait_bucket{f=\"x\",le=\"0.5\"} 1\nwait_bucket{f=\"x\",le=\"2\"} 2\n"
                                 "wait_bucket{f=\"x\",le=\"+Inf\"} 3\nwait_sum{f=\"x\"} 8.5\nwait_count{f=\"x\"} 3\n");
}

TEST(a_summary_takes_quantiles_from_its_latest_observations)
{
    static struct metric spans = {.name = "span", .help = "S.", .type = METRIC_SUMMARY};

    for (int i = 0; i < 1000; i++)
        metric_observe(&spans, i < 600 ? 100 : i % 4 == 0 ? 2 : 1);
    CHECK_CONTAINS(exposition(), "span{quantile=\"0.5\"} 1\nspan{quantile=\"0.9\"} 2\nspan{quantile=\"0.99\"} 2\n"
                                 "span_sum 60500\nspan_count 1000\n");
}
