/* The cluster model keeps no JSON. So each object's redacted text is saved as the object is loaded, and is printed at
 * the end if the object still exists. */
#include <stdio.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/cluster/config_map.h"
#include "core/cluster/files/snapshot_file.h"
#include "core/cluster/names.h"
#include "core/cluster/selector_text.h"
#include "core/record/redact.h"
#include "core/source/single_decision.h"

struct snapshot_file_writer {
    struct arena arena, scratch;
    struct map texts[KIND_COUNT]; /* by key */
    string_list metrics;          /* the metrics objects in the input files */
    struct map printed;           /* items already printed, of the kinds that can come up twice */
};

static void note_object(void *context, enum kind kind, const cJSON *json)
{
    struct snapshot_file_writer *writer = context;
    const char *text = json_to_text(&writer->arena, redact_object(&writer->scratch, kind, json));

    if (kind == KIND_COUNT)
        vec_add(&writer->arena, &writer->metrics, text);
    else
        map_put(&writer->texts[kind], cluster_key_of(&writer->arena, kind, json), (void *)text);
    arena_reset(&writer->scratch);
}

static void print_item(struct snapshot_file_writer *writer, const cJSON *json)
{
    printf(",\n%s", json_to_text(&writer->scratch, json));
    arena_reset(&writer->scratch);
}

static void print_item_once(struct snapshot_file_writer *writer, const cJSON *json)
{
    char *text = json_to_text(&writer->arena, json);

    if (!map_put(&writer->printed, text, text))
        print_item(writer, json);
}

static bool is_ours(const struct object *config_map, const struct settings *settings)
{
    return text_equal(config_map->namespace, settings->namespace) &&
           text_is_any(config_map->name, settings->policy_configmap, settings->shadow_policy_configmap,
                       settings->price_configmap, settings->policy_state_configmap, PRIORITY_CONFIG_MAP);
}

static void print_objects(struct snapshot_file_writer *writer, const struct cluster *cluster,
                          const struct options *options, const struct policy_set *policies)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        object_list objects = cluster_list(&writer->arena, cluster, kind);

        vec_each_value (const struct object, object, &objects) {
            const char *text = map_get(&writer->texts[kind], object->key);

            if (!text || (kind == KIND_CONFIG_MAP && !is_ours(object, &options->settings)))
                continue;
            cJSON *json = json_try_parse(&writer->scratch, text);
            redact_annotations(json, policies, &options->kept_annotations);
            print_item(writer, json);
        }
    }
}

static cJSON *new_item(struct arena *arena, const char *api_version, const char *kind, const char *key)
{
    const char *slash = strchrnul(key, '/');
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "apiVersion", api_version);
    json_put_text(arena, json, "kind", kind);
    json_put_text(arena, json, "metadata.namespace", arena_strndup(arena, key, (size_t)(slash - key)));
    json_put_text(arena, json, "metadata.name", slash + (*slash != '\0'));
    return json;
}

static cJSON *usage_to_json(struct arena *arena, const char *pod, const struct pod_usage *usage)
{
    cJSON *json = new_item(arena, "metrics.k8s.io/v1beta1", "PodMetrics", pod);

    json_put_time(arena, json, "timestamp", usage->at);
    json_put_text(arena, json, "window", arena_printf(arena, "%.3fs", usage->window));
    vec_each (container, &usage->containers) {
        cJSON *entry = json_add_object(arena, json, "containers");

        json_put_text(arena, entry, "name", container->name);
        vec_each (amount, &container->usage)
            json_put_entry(arena, entry, "usage", amount->name, quantity_format_thousandths(arena, amount->value));
    }
    return json;
}

static void gather_usage(struct map *usage, const struct readings *readings)
{
    if (readings)
        map_each (entry, &readings->pods)
            map_put(usage, entry->key, entry->value);
}

static void print_usage(struct snapshot_file_writer *writer, const struct source *source)
{
    SCOPED(map) usage = {0};
    string_list pods = {0};

    /* Add what the autoscalers read, since a role may allow listing usage in some namespaces but not cluster-wide. */
    gather_usage(&usage, source->cluster.readings);
    vec_each (observation, &source->observations)
        for (int i = 0; i < (*observation)->hpa->metrics.count; i++)
            gather_usage(&usage, (*observation)->readings[i]);
    map_each (entry, &usage)
        vec_add(&writer->arena, &pods, entry->key);
    vec_sort(&pods, compare_leading_strings);
    vec_each (pod, &pods)
        print_item(writer, usage_to_json(&writer->scratch, *pod, map_get(&usage, *pod)));
}

static cJSON *scale_to_json(struct arena *arena, const struct workload *scale)
{
    cJSON *json = new_item(arena, "autoscaling/v1", "Scale", scale->object.key);

    json_put_number(arena, json, "spec.replicas", scale->replicas);
    json_put_number(arena, json, "status.replicas", scale->status_replicas);
    if (scale_selects_pods(scale))
        json_put_text(arena, json, "status.selector", selector_to_query(arena, &scale->pods));
    return json;
}

static void print_observation(struct snapshot_file_writer *writer, const struct cluster *cluster,
                              const struct observation *seen)
{
    const struct hpa *hpa = seen->hpa;
    struct arena *arena = &writer->scratch;

    if (seen->problem)
        print_item_once(writer,
                        snapshot_file_answer_to_json(arena, hpa, NULL, &(struct readings){.problem = seen->problem}));
    else if (seen->scale && !scale_find(cluster, hpa))
        print_item_once(writer, scale_to_json(arena, seen->scale));
    for (int i = 0; i < hpa->metrics.count; i++) {
        const struct readings *answer = seen->readings[i];

        if (answer && (answer->problem || hpa->metrics.items[i].source > SOURCE_CONTAINER_RESOURCE))
            print_item_once(writer, snapshot_file_answer_to_json(arena, hpa, &hpa->metrics.items[i], answer));
    }
}

/* Prints one object a line, for grep and diff, inside one List, so that a truncated file does not parse. */
static void print_snapshot(struct snapshot_file_writer *writer, const struct source *source,
                           const struct options *options, const struct policy_set *policies)
{
    const struct cluster *cluster = &source->cluster;
    struct snapshot_file header = {source->hold, options->settings.gpu_labels, !cluster->owners_omitted};

    printf("{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[\n%s",
           json_to_text(&writer->arena, snapshot_file_to_json(&writer->arena, &header, cluster, source->now)));
    print_objects(writer, cluster, options, policies);
    vec_each (text, &writer->metrics)
        printf(",\n%s", *text);
    if (!options->files.count)
        print_usage(writer, source);
    vec_each (observation, &source->observations)
        print_observation(writer, cluster, *observation);
    puts("\n]}");
    if (!cluster->objects[KIND_NODE_GROUP].count)
        log_warning("the snapshot has no node groups; pass the daemon's --cloud-provider and --nodes to include them");
}

/* Gives the cluster a PolicyInput for each of the policies' inputs. Of other ConfigMaps a snapshot keeps nothing. */
static bool add_inputs(struct arena *arena, struct source *source, const struct policy_set *policies,
                       const struct settings *settings, struct error *err)
{
    if (source->live_cluster)
        return source_fetch_inputs(source, policies, settings, err);
    input_declaration_list inputs = find_declared_inputs(arena, policies, settings);
    vec_each (input, &inputs) {
        const struct config_map *config_map =
            input->query ? NULL : cluster_find(&source->cluster, KIND_CONFIG_MAP, input->namespace, input->config_map);

        if (config_map && !cluster_get(&source->cluster, KIND_POLICY_INPUT, input->source))
            cluster_put(&source->cluster, KIND_POLICY_INPUT,
                        policy_input_manifest(arena, input->source, labels_to_json(arena, config_map->data)), NULL);
    }
    return true;
}

enum exit_status command_snapshot(struct options *options)
{
    struct snapshot_file_writer writer = {0};
    SCOPED(source) source = {.wants_usage = true, .cluster = {.on_object = note_object, .on_object_context = &writer}};
    struct policy_set *policies = NULL;
    struct error err;
    enum exit_status status = source_open(&source, options);

    if (status == EXIT_DONE) {
        status = gather_policies(&source.cluster, &options->settings, options->settings.policies, &policies, &err);
        if (policies && add_inputs(&writer.arena, &source, policies, &options->settings, &err))
            print_snapshot(&writer, &source, options, policies);
        else
            status = fail_with(policies ? EXIT_FAILED : status, &err);
    }
    policy_set_free(policies);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        map_free(&writer.texts[kind]);
    map_free(&writer.printed);
    arena_free(&writer.scratch);
    arena_free(&writer.arena);
    return status;
}
