#include "core/base/metrics.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"

/* A summary's quantiles come from its latest observations, none older than the window. */
enum { SUMMARY_SAMPLES = 360, SUMMARY_WINDOW_SECONDS = 3600 };

struct metric_series {
    const char *labels; /* `a="x",b="y"`, stored after `cells` */
    double value;       /* for a histogram or a summary, the sum of the observations */
    uint64_t count;
    double cells[]; /* a histogram's counts by bucket; a summary's ring of (time, value) pairs */
};

static VEC(struct metric *) registry;

static void declare(struct metric *metric)
{
    if (!metric->registered)
        vec_push(&registry, metric);
    metric->registered = true;
}

static void add_label_value(struct buffer *out, const char *text)
{
    for (int length; *text; text += length ? length : 1) {
        length = text_utf8_length(text);
        if (*text == '\n')
            buffer_add_text(out, "\\n");
        else if (*text == '"' || *text == '\\')
            buffer_printf(out, "\\%c", *text);
        else if (length)
            buffer_add(out, text, (size_t)length);
        else
            buffer_add_char(out, '?');
    }
}

static struct metric_series *find_series(struct metric *metric, const char *const *values)
{
    SCOPED(buffer) labels = {0};

    declare(metric);
    for (int i = 0; i < METRIC_MAX_LABELS && metric->labels[i]; i++) {
        buffer_printf(&labels, "%s%s=\"", i ? "," : "", metric->labels[i]);
        add_label_value(&labels, values[i] ? values[i] : "");
        buffer_add_char(&labels, '"');
    }
    struct metric_series *series = map_get(&metric->series, buffer_text(&labels));
    if (!series) {
        size_t cells = metric->type == METRIC_SUMMARY ? 2 * (size_t)SUMMARY_SAMPLES : (size_t)metric->bucket_count;
        series = mem_zeroed(sizeof *series + cells * sizeof(double) + labels.length + 1);
        series->labels = memcpy(series->cells + cells, buffer_text(&labels), labels.length);
        map_put(&metric->series, series->labels, series);
    }
    return series;
}

void metric_add_to(struct metric *metric, double amount, const char *const *label_values)
{
    find_series(metric, label_values)->value += amount;
}

void metric_set_to(struct metric *metric, double value, const char *const *label_values)
{
    find_series(metric, label_values)->value = value;
}

void metric_observe_in(struct metric *metric, double value, const char *const *label_values)
{
    struct metric_series *series = find_series(metric, label_values);

    if (metric->type == METRIC_SUMMARY) {
        double *sample = &series->cells[2 * (series->count % SUMMARY_SAMPLES)];
        sample[0] = clock_steady();
        sample[1] = value;
    }
    for (int i = 0; i < metric->bucket_count; i++)
        series->cells[i] += value <= metric->buckets[i];
    series->value += value;
    series->count++;
}

void metric_clear(struct metric *metric)
{
    declare(metric);
    map_free_values(&metric->series);
}

void metrics_clear_gauges(const char *prefix)
{
    vec_each (metric, &registry)
        if ((*metric)->type == METRIC_GAUGE && text_starts_with((*metric)->name, prefix))
            metric_clear(*metric);
}

static void add_number(struct buffer *out, double value)
{
    if (isnan(value))
        buffer_add_text(out, "NaN");
    else if (isinf(value))
        buffer_add_text(out, value > 0 ? "+Inf" : "-Inf");
    else
        buffer_printf(out, value == trunc(value) ? "%.17g" : "%.15g", value);
}

/* `bound_label`, if not NULL, is one more label whose value is `bound`. */
static void print_sample(struct buffer *out, const struct metric *metric, const char *suffix,
                         const struct metric_series *series, const char *bound_label, double bound, double value)
{
    buffer_printf(out, "%s%s", metric->name, suffix);
    if (*series->labels || bound_label) {
        buffer_printf(out, "{%s", series->labels);
        if (bound_label) {
            buffer_printf(out, "%s%s=\"", *series->labels ? "," : "", bound_label);
            add_number(out, bound);
            buffer_add_char(out, '"');
        }
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ' ');
    add_number(out, value);
    buffer_add_char(out, '\n');
}

static void print_quantiles(struct buffer *out, const struct metric *metric, const struct metric_series *series)
{
    static const double quantiles[] = {0.5, 0.9, 0.99};
    double recent[SUMMARY_SAMPLES], oldest = clock_steady() - SUMMARY_WINDOW_SECONDS;
    size_t count = 0;

    for (size_t i = 0; i < series->count && i < SUMMARY_SAMPLES; i++)
        if (series->cells[2 * i] >= oldest)
            recent[count++] = series->cells[2 * i + 1];
    qsort(recent, count, sizeof *recent, compare_doubles);
    for (size_t i = 0; i < COUNT_OF(quantiles); i++)
        print_sample(out, metric, "", series, "quantile", quantiles[i],
                     count ? recent[(size_t)(quantiles[i] * (double)count)] : NAN);
}

static void print_series(struct buffer *out, const struct metric *metric, const struct metric_series *series)
{
    if (metric->type == METRIC_COUNTER || metric->type == METRIC_GAUGE) {
        print_sample(out, metric, "", series, NULL, 0, series->value);
        return;
    }
    if (metric->type == METRIC_SUMMARY) {
        print_quantiles(out, metric, series);
    } else {
        for (int i = 0; i < metric->bucket_count; i++)
            print_sample(out, metric, "_bucket", series, "le", metric->buckets[i], series->cells[i]);
        print_sample(out, metric, "_bucket", series, "le", INFINITY, (double)series->count);
    }
    print_sample(out, metric, "_sum", series, NULL, 0, series->value);
    print_sample(out, metric, "_count", series, NULL, 0, (double)series->count);
}

/* For arrays of pointers to structs that start with their name. */
static int compare_named(const void *left, const void *right)
{
    return compare_leading_strings(*(const void *const *)left, *(const void *const *)right);
}

void metrics_print(struct buffer *out)
{
    static const char *const type_names[] = {"counter", "gauge", "histogram", "summary"};

    vec_sort(&registry, compare_named);
    vec_each_value (const struct metric, metric, &registry) {
        VEC(const struct metric_series *) sorted = {0};

        buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                      type_names[metric->type]);
        map_each (entry, &metric->series)
            vec_push(&sorted, entry->value);
        vec_sort(&sorted, compare_named);
        vec_each (series, &sorted)
            print_series(out, metric, *series);
        vec_free(&sorted);
    }
}
