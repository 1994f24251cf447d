#include "providers/kwok/config.h"

#include <math.h>
#include <string.h>

#include "core/base/input.h"
#include "core/base/reader.h"
#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/cluster/swap_mark.h"
#include "providers/common/template.h"

#define SLICES_ANNOTATION "autoscaler.lua/resource-slices"

enum { DEFAULT_MAX_SIZE = 200 };

bool kwok_read_config(struct kwok_config *config, const char *text, struct error *err)
{
    static const char *const sources[] = {"configmap", "cluster", NULL};
    const cJSON *json = input_parse(&config->arena, text, err);
    struct reader reader = {.arena = &config->arena, .root = json};

    if (!json)
        return false;
    config->label_key = read_name(&reader, json, "nodegroups.fromNodeLabelKey", NULL);
    config->annotation_key = read_name(&reader, json, "nodegroups.fromNodeAnnotationKey", NULL);
    config->gpu_label = read_name(&reader, json, "nodes.gpuConfig.gpuLabelKey", NULL);
    config->skip_taint = read_bool(&reader, json, "nodes.skipTaint", false);
    config->start_not_ready = read_bool(&reader, json, "nodes.startNotReady", false);
    bool has_groups = !config->catalog || json_at(json, "readNodesFrom") || json_at(json, "nodegroups");
    if (has_groups)
        read_required_name(&reader, json, "readNodesFrom");
    if (has_groups && read_choice(&reader, json, "readNodesFrom", sources, 0) == 0)
        config->templates_config_map = read_required_name(&reader, json, "configmap.name");
    if (has_groups && !config->label_key == !config->annotation_key)
        reader_fail(&reader, json, "nodegroups", "needs exactly one of fromNodeLabelKey and fromNodeAnnotationKey");
    return !reader.failed || error_set(err, "%s", reader.error.message);
}

bool kwok_read_catalog(struct kwok_config *config, const char *text, struct error *err)
{
    cJSON *json = config->catalog = input_parse(&config->arena, text, err);
    struct reader reader = {.root = json};

    if (!json)
        return false;
    if (kind_find(json_text(json, "apiVersion"), json_text(json, "kind")) != KIND_INSTANCE_CATALOG ||
        !text_equal(json_text(json, "apiVersion"), OUR_API_VERSION))
        return error_set(err, "expected an InstanceCatalog of apiVersion " OUR_API_VERSION);
    object_release(
        object_read(&reader, json, kinds[KIND_INSTANCE_CATALOG].size, false, kinds[KIND_INSTANCE_CATALOG].decode));
    return !reader.failed || error_set(err, "%s", reader.error.message);
}

static const char *entry_of(const cJSON *node, const char *mapping, const char *key)
{
    return key ? json_entry(node, mapping, key) : NULL;
}

static const char *group_name_of(const struct kwok_config *config, const cJSON *node)
{
    const char *name = entry_of(node, "metadata.annotations", KWOK_GROUP_ANNOTATION("name"));

    if (!text_empty(name))
        return name;
    return config->label_key ? entry_of(node, "metadata.labels", config->label_key)
                             : entry_of(node, "metadata.annotations", config->annotation_key);
}

static bool read_figure(const cJSON *node, const char *key, bool whole, double *figure, struct error *err)
{
    const cJSON *value = json_member(json_at(node, "metadata.annotations"), key);

    if (!value)
        return true;
    if (cJSON_IsString(value) && text_to_number(value->valuestring, figure) && *figure >= 0 && *figure <= INT32_MAX &&
        (!whole || *figure == trunc(*figure)))
        return true;
    return error_set(err, "the annotation %s must be a %s in quotes", key, whole ? "count" : "number");
}

static bool read_slices(struct arena *arena, const cJSON *node, const cJSON **slices, struct error *err)
{
    const char *text = entry_of(node, "metadata.annotations", SLICES_ANNOTATION);

    if (!text)
        return true;
    *slices = input_parse(arena, text, err);
    if (!*slices)
        return error_prefix(err, "the annotation " SLICES_ANNOTATION);
    return cJSON_IsArray(*slices) || error_set(err, "the annotation " SLICES_ANNOTATION " must hold a list");
}

static void add_entry(struct arena *arena, cJSON *list, const char *const *pairs)
{
    cJSON *entry = json_append(list, json_object(arena));

    for (; *pairs; pairs += 2)
        json_put_text(arena, entry, pairs[0], pairs[1]);
}

static cJSON *make_node(struct kwok_config *config, const cJSON *template, const char *group)
{
    static const char *const copied[] = {"metadata.labels", "metadata.annotations", "status", NULL};
    struct arena *arena = &config->arena;
    cJSON *node = json_object(arena), *taints = json_ensure_array(arena, node, "spec.taints");

    json_put_text(arena, node, "apiVersion", "v1");
    json_put_text(arena, node, "kind", "Node");
    for (const char *const *path = copied; *path; path++)
        json_put(arena, node, *path, json_copy(arena, json_at(template, *path)));
    cJSON *annotations = json_ensure_object(arena, node, "metadata.annotations");
    json_detach(annotations, json_member(annotations, ANNOTATION_CORDONED_BY_US));
    json_detach(annotations, json_member(annotations, ANNOTATION_REPLACE));
    json_detach(annotations, json_member(annotations, ANNOTATION_REPLACEMENT));
    json_detach(annotations, json_member(annotations, ANNOTATION_ROTATION_REQUEST));
    json_set(arena, annotations, KWOK_NODE_ANNOTATION, json_from_text(arena, "fake"));
    json_set(arena, annotations, KWOK_GROUP_ANNOTATION("name"), json_from_text(arena, group));

    json_each (taint, json_at(template, "spec.taints"))
        if (!text_is_any(json_text(taint, "key"), TAINT_TO_BE_DELETED, TAINT_DELETION_CANDIDATE, TAINT_UNSCHEDULABLE,
                         config->skip_taint ? NULL : "kwok-provider"))
            json_append(taints, json_copy(arena, taint));
    if (!config->skip_taint)
        add_entry(arena, taints,
                  (const char *const[]){"key", "kwok-provider", "value", "true", "effect", "NoSchedule", NULL});
    if (!json_first(json_at(node, "status.conditions")))
        add_entry(arena, json_ensure_array(arena, node, "status.conditions"),
                  (const char *const[]){"type", "Ready", "status", "True", NULL});
    /* The scheduler gives a node that states no pod count no pods. */
    for (const char *const *path = (const char *const[]){"status.capacity", "status.allocatable", NULL}; *path; path++)
        if (cJSON_IsObject(json_at(node, *path)) && !json_at(json_at(node, *path), "pods"))
            json_put_text(arena, json_at(node, *path), "pods", "110");
    return node;
}

cJSON *kwok_offering_node(struct arena *arena, const struct kwok_config *config, const struct offering *offering)
{
    cJSON *node = offering_node_manifest(arena, offering);

    json_put_text(arena, node, "apiVersion", "v1");
    json_put_text(arena, node, "kind", "Node");
    json_put_entry(arena, node, "metadata.annotations", KWOK_NODE_ANNOTATION, "fake");
    json_put_entry(arena, node, "metadata.annotations", KWOK_FLEET_DIGEST_ANNOTATION, offering->fleet->digest);
    add_entry(arena, json_ensure_array(arena, node, "status.conditions"),
              (const char *const[]){"type", "Ready", "status", config->start_not_ready ? "False" : "True", NULL});
    return node;
}

bool kwok_add_template(struct kwok_config *config, const cJSON *node, struct error *err)
{
    const char *name = group_name_of(config, node);
    double least = 0, most = DEFAULT_MAX_SIZE, price = NAN;
    const cJSON *slices = NULL;

    if (text_empty(name))
        return true;
    vec_each (group, &config->groups)
        if (text_equal(group->name, name))
            return true;
    if (!read_figure(node, KWOK_GROUP_ANNOTATION("min-count"), true, &least, err) ||
        !read_figure(node, KWOK_GROUP_ANNOTATION("max-count"), true, &most, err) ||
        !read_figure(node, PRICE_TAG, false, &price, err) || !read_slices(&config->arena, node, &slices, err))
        return error_prefix(err, "the template of group %s", name);
    if (least > most)
        return error_set(err, "the template of group %s: its min-count is above its max-count", name);
    struct kwok_group group = {arena_strdup(&config->arena, name), (int)least, (int)most, price,
                               make_node(config, node, name),      slices};
    vec_add(&config->arena, &config->groups, group);
    return true;
}

static bool take_template(void *context, const struct document *document, struct error *err)
{
    struct kwok_config *config = context;

    if (!document->list && json_at(document->value, "items"))
        return true;
    if (text_empty(group_name_of(config, document->value)))
        return error_set(err, "line %d: this template names no group: it lacks %s", document->line,
                         config->label_key ? config->label_key : config->annotation_key);
    return kwok_add_template(config, document->value, err) || error_prefix(err, "line %d", document->line);
}

bool kwok_read_templates(struct kwok_config *config, const char *text, struct error *err)
{
    return input_read_text(text, strlen(text), take_template, config, err) &&
           (config->groups.count || error_set(err, "there is no Node in it"));
}
