/* Prometheus metrics. Define each as a static `struct metric` beside the code that updates it. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/map.h"

enum metric_type { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM, METRIC_SUMMARY };
enum { METRIC_MAX_LABELS = 4 };

struct metric {
    const char *name, *help;
    enum metric_type type;
    const char *labels[METRIC_MAX_LABELS];
    const double *buckets; /* a histogram's upper bounds, rising */
    int bucket_count;

    /* Private to metrics.c: */
    struct map series;
    bool registered;
};

/* Initializers. The arguments after the help text are the names of the labels. */
#define METRIC_OF(kind, metric_name, text, ...)                                          \
    {                                                                                    \
        .name = (metric_name), .help = (text), .type = (kind), .labels = { __VA_ARGS__ } \
    }
#define COUNTER_OF(...) METRIC_OF(METRIC_COUNTER, __VA_ARGS__)
#define GAUGE_OF(...) METRIC_OF(METRIC_GAUGE, __VA_ARGS__)

/* The arguments after the number are the label values, in the order of `labels`. Any text is safe. */
#define METRIC_VALUES(...) ((const char *const[METRIC_MAX_LABELS + 1]){NULL, __VA_ARGS__} + 1)
#define metric_add(metric, amount, ...) metric_add_to(metric, amount, METRIC_VALUES(__VA_ARGS__))
#define metric_set(metric, value, ...) metric_set_to(metric, value, METRIC_VALUES(__VA_ARGS__))
#define metric_observe(metric, value, ...) metric_observe_in(metric, value, METRIC_VALUES(__VA_ARGS__))

void metric_add_to(struct metric *metric, double amount, const char *const *label_values);
void metric_set_to(struct metric *metric, double value, const char *const *label_values);
void metric_observe_in(struct metric *metric, double value, const char *const *label_values);

/* Drops every series, for gauges whose label values come and go. The metric stays declared. */
void metric_clear(struct metric *metric);

/* Calls metric_clear on every gauge whose name starts with `prefix`. */
void metrics_clear_gauges(const char *prefix);

/* Every metric used so far, in the text exposition format. */
void metrics_print(struct buffer *out);
