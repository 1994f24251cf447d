#include "core/cluster/hpa/hpa_metrics.h"

#include <string.h>

#include "core/cluster/hpa/hpa_decode.h"
#include "core/cluster/hpa/scale.h"
#include "core/cluster/selector_text.h"

enum { MAX_QUERY_BYTES = 8 * 1024, MAX_ARGS = 16, MAX_ARG_BYTES = 253, MAX_OWN_METRICS = 32 };
/* The API server accepts an HPA with thousands of metrics. Each costs a request, a walk of the target's pods and a call
 * of the policies at every sync, all of which other tenants' autoscalers wait for. */
enum { MAX_MEASURED_METRICS = 100 };

const char *const metric_source_names[] = {"Resource", "ContainerResource", "Pods", "Object",
                                           "External", "Prometheus",        NULL};
const char *const metric_source_fields[] = {"resource", "containerResource", "pods", "object",
                                            "external", "prometheus",        NULL};
const char *const target_type_names[] = {"Utilization", "AverageValue", "Value", NULL};

/* By enum target_type. */
static const char *const nested_fields[] = {"averageUtilization", "averageValue", "value"};
static const char *const flat_fields[] = {"targetAverageUtilization", "targetAverageValue", "targetValue"};
static const char *const flat_object_fields[] = {"targetAverageUtilization", "averageValue", "targetValue"};

static bool is_of_resource(const struct hpa_metric *metric)
{
    return metric->source <= SOURCE_CONTAINER_RESOURCE;
}

/* The API server accepts some metrics that cannot work. This makes such a metric fail, and leaves the others
 * working. */
static void disable(struct reader *reader, struct hpa_metric *metric, const cJSON *object, const char *path,
                    const char *message)
{
    struct reader aside = {.root = reader->root};

    reader_fail(&aside, object, path, "%s", message);
    if (!metric->problem)
        metric->problem = arena_strdup(reader->arena, aside.error.message);
}

/* As in Kubernetes' controller, the value that is present decides the target's type, whatever type is stated. Only an
 * Object metric goes by the stated type. */
static void read_target(struct reader *reader, struct hpa_metric *metric, const cJSON *holder,
                        const char *const *fields, int stated)
{
    if (metric->source == SOURCE_OBJECT && stated > TARGET_UTILIZATION)
        metric->target_type = (enum target_type)stated;
    else if (json_at(holder, fields[TARGET_AVERAGE_VALUE]) || metric->source == SOURCE_PODS)
        metric->target_type = TARGET_AVERAGE_VALUE;
    else
        metric->target_type = is_of_resource(metric) ? TARGET_UTILIZATION : TARGET_VALUE;

    const char *field = fields[metric->target_type];
    metric->target = metric->target_type == TARGET_UTILIZATION
                         ? read_int(reader, holder, field, 0)
                         : read_quantity(reader, holder, field, QUANTITY_THOUSANDTHS, 0);
    if (metric->target <= 0)
        disable(reader, metric, holder, field, json_at(holder, field) ? "must be above 0" : "is required");
}

static void read_args(struct reader *reader, struct hpa_metric *metric, const cJSON *args)
{
    if (cJSON_GetArraySize(args) > MAX_ARGS) {
        reader_fail(reader, args, "", "has more than %d entries", MAX_ARGS);
        return;
    }
    json_each (entry, args) {
        struct template_arg arg = {arena_strdup(reader->arena, entry->string), read_name(reader, entry, "", "")};

        if (strlen(arg.value) > MAX_ARG_BYTES)
            reader_fail(reader, entry, "", "is longer than %d bytes", MAX_ARG_BYTES);
        vec_add(reader->arena, &metric->args, arg);
    }
    vec_sort(&metric->args, compare_leading_strings);
}

static void read_prometheus(struct reader *reader, struct hpa_metric *metric, const cJSON *source)
{
    read_expect_keys(reader, source, "name", "query", "template", "args", "target");
    metric->name = read_required_name(reader, source, "name");
    metric->query = read_name(reader, source, "query", NULL);
    metric->template = read_name(reader, source, "template", NULL);
    read_args(reader, metric, read_object(reader, source, "args"));
    if (!metric->query && !metric->template)
        reader_fail(reader, source, "query", "is required, unless there is a template");
    if (metric->query && (metric->template || metric->args.count))
        reader_fail(reader, source, "query", "cannot be combined with a template or args");
    if (metric->query && strlen(metric->query) > MAX_QUERY_BYTES)
        reader_fail(reader, source, "query", "is longer than %d KiB", MAX_QUERY_BYTES >> 10);
}

static void read_nested(struct reader *reader, struct hpa *hpa, struct hpa_metric *metric, const cJSON *source)
{
    const cJSON *target = read_object(reader, source, "target");
    int stated = read_choice(reader, target, "type", target_type_names, -1);

    if (is_of_resource(metric)) {
        hpa_expect_keys(reader, hpa, source, "name", "target", metric->container ? "container" : NULL);
    } else if (metric->source == SOURCE_PROMETHEUS) {
        read_prometheus(reader, metric, source);
    } else {
        hpa_expect_keys(reader, hpa, source, "metric", "target",
                        metric->source == SOURCE_OBJECT ? "describedObject" : NULL);
        hpa_expect_keys(reader, hpa, read_object(reader, source, "metric"), "name", "selector");
        metric->name = hpa_read_segment(reader, source, "metric.name");
        metric->series = selector_read(reader, source, "metric.selector");
    }
    if (metric->source == SOURCE_OBJECT)
        metric->described = hpa_read_reference(reader, hpa, source, "describedObject");
    if (!target) {
        disable(reader, metric, source, "target", "is required");
        return;
    }
    read_target(reader, metric, target, nested_fields, stated);
    if (stated != (int)metric->target_type && !metric->problem)
        hpa_slip(reader, hpa, target, "type",
                 arena_printf(reader->arena, "should be %s, to go with %s", target_type_names[metric->target_type],
                              nested_fields[metric->target_type]));
    else
        hpa_expect_keys(reader, hpa, target, "type", "value", "averageValue", "averageUtilization");
}

static void read_flat(struct reader *reader, struct hpa *hpa, struct hpa_metric *metric, const cJSON *source)
{
    if (!is_of_resource(metric)) {
        metric->name = hpa_read_segment(reader, source, "metricName");
        metric->series =
            selector_read(reader, source, metric->source == SOURCE_EXTERNAL ? "metricSelector" : "selector");
    }
    if (metric->source == SOURCE_OBJECT)
        metric->described = hpa_read_reference(reader, hpa, source, "target");
    read_target(reader, metric, source, metric->source == SOURCE_OBJECT ? flat_object_fields : flat_fields, -1);
}

static bool is_flat(const cJSON *source)
{
    return json_at(source, "metricName") || json_at(source, "targetAverageUtilization") ||
           json_at(source, "targetAverageValue");
}

static enum metric_source read_source(struct reader *reader, struct hpa *hpa, const cJSON *entry)
{
    int source = read_choice(reader, entry, "type", metric_source_names, -1);

    for (int i = 0; source < 0 && metric_source_fields[i]; i++)
        if (json_at(entry, metric_source_fields[i])) {
            source = i;
            hpa_slip(reader, hpa, entry, "type",
                     arena_printf(reader->arena, "is missing, and should be %s", metric_source_names[i]));
        }
    if (source < 0)
        reader_fail(reader, entry, "type", "is required");
    if (source == SOURCE_PROMETHEUS && hpa->kind == KIND_HPA)
        reader_fail(reader, entry, "type", "only a PodAutoscaler can have a Prometheus metric");
    return (enum metric_source)MAX_OF(source, 0);
}

/* One metric that always fails stands for all that are not measured, so the workload can grow but not shrink. */
static void add_excess(struct reader *reader, struct hpa *hpa, const cJSON *entry)
{
    struct hpa_metric excess = {.source = SOURCE_EXTERNAL, .target_type = TARGET_VALUE, .name = "(the rest)"};

    if (hpa->metrics.count > MAX_MEASURED_METRICS)
        return;
    disable(reader, &excess, entry, "",
            arena_printf(reader->arena, "only the first %d metrics are measured", MAX_MEASURED_METRICS));
    vec_add(reader->arena, &hpa->metrics, excess);
}

void hpa_read_metrics(struct reader *reader, struct hpa *hpa, const cJSON *list, bool flat)
{
    int listed = hpa->metrics.count + cJSON_GetArraySize(list), room = MIN_OF(listed, MAX_MEASURED_METRICS + 1);

    if (hpa->kind == KIND_POD_AUTOSCALER && room > MAX_OWN_METRICS)
        reader_fail(reader, list, "", "has more than %d metrics", MAX_OWN_METRICS);
    /* Most autoscalers have one metric, and a vector's first growth would make room for several. */
    if (!hpa->metrics.count) {
        hpa->metrics.items = arena_array(reader->arena, struct hpa_metric, room);
        hpa->metrics.capacity = room;
    }
    json_each (entry, list) {
        if (hpa->metrics.count >= MAX_MEASURED_METRICS) {
            add_excess(reader, hpa, entry);
            break;
        }
        struct hpa_metric metric = {.source = read_source(reader, hpa, entry), .name = ""};
        const char *field = metric_source_fields[metric.source];
        const cJSON *source = read_object(reader, entry, field);

        if (!source)
            reader_fail(reader, entry, field, "is required");
        hpa_expect_keys(reader, hpa, entry, "type", field);
        if (is_of_resource(&metric))
            metric.name = read_required_name(reader, source, "name");
        if (metric.source == SOURCE_CONTAINER_RESOURCE)
            metric.container = read_required_name(reader, source, "container");
        if (is_flat(source) != flat)
            hpa_slip(reader, hpa, source, "",
                     flat ? "is written as in autoscaling/v2, which the apiVersion should say"
                          : "is written as in autoscaling/v2beta1; since then a target has a type and a value");
        (is_flat(source) ? read_flat : read_nested)(reader, hpa, &metric, source);
        metric.series.matches_nothing = false; /* here an absent selector takes every series */
        if (!selector_is_plain(&metric.series))
            disable(reader, &metric, source, "", "its selector has a key or a value that no label can have");
        vec_add(reader->arena, &hpa->metrics, metric);
    }
}
