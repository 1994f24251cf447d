#include "core/cluster/workload.h"

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/shape_decode.h"

/* A fault in the template is left for its pods to report. */
static void summarize_template(struct reader *reader, const cJSON *json, struct workload *workload)
{
    const cJSON *template = json_at(json, "spec.template");
    struct template_summary *summary = &workload->template;

    if (!workload->replicas || !cJSON_IsObject(template))
        return;
    const struct shape *shape = shape_read(&(struct reader){.root = template}, template, workload->object.namespace);
    const char *node_name = json_text(template, "spec.nodeName");
    struct size overhead = size_of_amounts(&shape->family->overhead);

    summary->requests.of[SIZED_CPU] = shape->requests.cpu - MAX_OF(overhead.of[SIZED_CPU], 0);
    summary->requests.of[SIZED_MEMORY] = shape->requests.memory - MAX_OF(overhead.of[SIZED_MEMORY], 0);
    summary->node_name = text_empty(node_name) ? NULL : intern_in(reader->arena, node_name);
    summary->containers.capacity = shape->containers.count;
    summary->containers.items = arena_array(reader->arena, struct container_requests, shape->containers.count);
    vec_each (container, &shape->containers)
        summary->containers.items[summary->containers.count++] = (struct container_requests){
            intern_in(reader->arena, container->name), size_of_amounts(&container->requests)};
    vec_sort(&summary->containers, compare_leading_strings);
    shape_release(shape);
}

static void read_counts(struct reader *reader, const cJSON *json, const char *replicas_path, struct workload *workload)
{
    struct owner owner = owner_read(reader, json);

    workload->owner_kind = owner.kind;
    workload->owner_name = owner.name;
    workload->owner_uid = owner.uid;
    workload->never_applied = object_never_applied(json);
    workload->replicas = read_count(reader, json, replicas_path, 1);
    workload->status_replicas =
        read_count(reader, json, "status.replicas", workload->never_applied ? workload->replicas : 0);
    summarize_template(reader, json, workload);
}

/* A ReplicaSet shows its Deployment's strategy in two annotations, whose difference is the maxSurge in pods. */
static bool strategy_forbids_surge(const cJSON *json)
{
    const char *desired = json_entry(json, "metadata.annotations", ANNOTATION_DESIRED_REPLICAS);
    const cJSON *strategy = json_at(json, "spec.strategy");

    if (!strategy)
        return desired && text_equal(desired, json_entry(json, "metadata.annotations", ANNOTATION_MAX_REPLICAS));
    return text_equal(json_text(strategy, "type"), "Recreate") ||
           json_number(strategy, "rollingUpdate.maxSurge", 1) == 0 ||
           text_equal(json_text(strategy, "rollingUpdate.maxSurge"), "0%");
}

static void read_surge(struct reader *reader, const cJSON *json, struct workload *workload)
{
    const cJSON *value = json_member(json_at(json, "metadata.annotations"), ANNOTATION_SURGE);

    if (!value)
        value = json_member(json_at(json, "spec.template.metadata.annotations"), ANNOTATION_SURGE);
    if (!value || text_equal(cJSON_GetStringValue(value), "false"))
        return;
    workload->min_ready_seconds = read_count(reader, json, "spec.minReadySeconds", 0);
    if (!text_equal(cJSON_GetStringValue(value), "true"))
        workload->surge = SURGE_UNKNOWN_VALUE;
    else
        workload->surge = strategy_forbids_surge(json) ? SURGE_AGAINST_STRATEGY : SURGE_ON;
}

void workload_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct workload *workload = into;

    read_counts(reader, json, "spec.replicas", workload);
    workload->pods = selector_read(reader, json, "spec.selector");
    read_surge(reader, json, workload);
}

void replication_controller_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct workload *workload = into;
    bool has_selector = json_first(json_at(json, "spec.selector")) != NULL;

    read_counts(reader, json, "spec.replicas", workload);
    workload->pods = selector_read_map(reader, json, has_selector ? "spec.selector" : "spec.template.metadata.labels");
}

void job_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct workload *workload = into;

    read_counts(reader, json, "spec.parallelism", workload);
    int32_t completions = read_count(reader, json, "spec.completions", workload->replicas);
    workload->replicas = read_bool(reader, json, "spec.suspend", false) ? 0 : MIN_OF(workload->replicas, completions);
    int32_t succeeded = read_count(reader, json, "status.succeeded", 0);
    /* A Job without completions starts no more pods once one has succeeded. */
    int32_t left = succeeded && !json_at(json, "spec.completions") ? 0 : MAX_OF(0, completions - succeeded);
    workload->unneeded_replicas = MAX_OF(0, workload->replicas - left);
    workload->pods = selector_read(reader, json, "spec.selector");
}

static void release_shape(const void *shape)
{
    shape_release(shape);
}

void daemon_set_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct workload *workload = into;
    const cJSON *template = read_object(reader, json, "spec.template");

    workload_decode(reader, json, workload);
    workload->desired_scheduled = read_count(reader, json, "status.desiredNumberScheduled", 0);
    /* One that names a node, or is being deleted, runs on no new one. */
    if (!template || json_at(json, "metadata.deletionTimestamp") || !text_empty(json_text(template, "spec.nodeName")))
        return;
    const cJSON *generation = json_member(json_at(json, "metadata.annotations"), ANNOTATION_TEMPLATE_GENERATION);

    workload->template_generation = generation ? read_name(reader, generation, "", NULL) : NULL;
    workload->pod_labels = labels_read_held(reader, template, "metadata.labels");
    workload->shape = shape_read(reader, template, workload->object.namespace);
    arena_defer(reader->arena, release_shape, workload->shape);
}
