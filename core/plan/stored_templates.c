#include "core/plan/stored_templates.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/cluster/devices/slice_json.h"
#include "core/cluster/storage.h"

enum { STORED_TEMPLATES_VERSION = 1, DIGEST_DIGITS = 2 * sizeof(struct digest) };
/* The ConfigMap holds other things too. */
enum { MOST_BYTES = 128 << 10 };
/* Seconds. A template's time is rounded down, so that the text does not change with every decision. */
enum { TIME_STEP = 3600 };

static void put_amount(struct arena *arena, cJSON *list, const char *name, int64_t value, const char *suffix)
{
    if (value)
        json_set(arena, list, name, json_from_text(arena, arena_printf(arena, "%lld%s", (long long)value, suffix)));
}

static cJSON *resources_as_json(struct arena *arena, const struct resources *resources)
{
    cJSON *list = json_object(arena);

    put_amount(arena, list, "cpu", resources->cpu, "m");
    put_amount(arena, list, "memory", resources->memory, "");
    put_amount(arena, list, "pods", resources->pods, "");
    vec_each (amount, &resources->others)
        put_amount(arena, list, amount->name, amount->value, "");
    return list;
}

static cJSON *node_as_json(struct arena *arena, const struct node *node)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "metadata.name", node->object.name);
    json_put_time(arena, json, "metadata.creationTimestamp", node->created);
    json_put(arena, json, "metadata.labels", labels_to_json(arena, node->labels));
    vec_each (taint, &node->taints)
        json_append(json_ensure_array(arena, json, "spec.taints"), taint_to_json(arena, taint));
    json_put(arena, json, "status.capacity", resources_as_json(arena, &node->capacity));
    json_put(arena, json, "status.allocatable", resources_as_json(arena, &node->allocatable));

    cJSON *ready = json_add_object(arena, json, "status.conditions");
    json_put_text(arena, ready, "type", "Ready");
    json_put_text(arena, ready, "status", "True");

    cJSON *features = json_ensure_array(arena, json, "status.declaredFeatures");
    for (int bit = 0; node_feature_names[bit]; bit++)
        if (node->declared_features >> bit & 1)
            json_append(features, json_from_text(arena, node_feature_names[bit]));
    return json;
}

static cJSON *csi_node_as_json(struct arena *arena, const struct csi_node *csi)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "metadata.name", csi->object.name);
    vec_each (driver, &csi->drivers) {
        cJSON *entry = json_add_object(arena, json, "spec.drivers");

        json_put_text(arena, entry, "name", *driver);
        vec_each (limit, &csi->limits)
            if (limit->driver == *driver)
                json_put_number(arena, entry, "allocatable.count", limit->count);
    }
    return json;
}

/* What the pod takes of its node, as one container. */
static cJSON *pod_as_json(struct arena *arena, const struct pod *pod)
{
    const struct shape *shape = pod->shape;
    struct resources requests = shape->requests;
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "metadata.namespace", shape->namespace);
    json_put(arena, json, "metadata.labels", labels_to_json(arena, pod->labels));
    json_put_number(arena, json, "spec.priority", shape->priority);
    cJSON *container = json_add_object(arena, json, "spec.containers");
    requests.pods = 0;
    json_put_text(arena, container, "name", "all");
    json_put(arena, container, "resources.requests", resources_as_json(arena, &requests));
    vec_each (port, &shape->family->host_ports) {
        cJSON *entry = json_add_object(arena, container, "ports");

        json_put_text(arena, entry, "hostIP", port->address);
        json_put_number(arena, entry, "hostPort", port->port);
        json_put_text(arena, entry, "protocol", port->protocol);
    }
    return json;
}

/* Adds the parts of a template other than its Node, each if it fits in the bytes that are left. A DaemonSet's pod is
 * not stored, as the DaemonSet describes it. */
static void add_parts(struct arena *arena, cJSON *entry, const struct remembered_template *template, size_t *bytes_left)
{
    cJSON *pods = json_array(arena), *slices = json_array(arena);

    vec_each (pod, &template->daemons)
        if (!text_equal((*pod)->shape->owner.kind, "DaemonSet"))
            json_append(pods, pod_as_json(arena, *pod));
    vec_each (slice, &template->slices)
        if (!(*slice)->object.problem)
            json_append(slices, resource_slice_to_json(arena, *slice));
    const struct {
        const char *key;
        cJSON *json;
    } parts[] = {
        {"csiNode", template->csi && !template->csi->object.problem ? csi_node_as_json(arena, template->csi) : NULL},
        {"staticPods", pods},
        {"resourceSlices", slices}};

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!json_first(parts[i].json))
            continue;
        size_t bytes = strlen(",\"\":") + strlen(parts[i].key) + strlen(json_to_text(arena, parts[i].json));
        if (bytes <= *bytes_left) {
            json_set(arena, entry, parts[i].key, parts[i].json);
            *bytes_left -= bytes;
        }
    }
}

/* Groups that have lost their members come first, as nothing else tells what their nodes are like. */
static int compare_by_age(const void *left, const void *right)
{
    const struct group_history *one = *(struct group_history *const *)left,
                               *other = *(struct group_history *const *)right;

    return one->template.at != other->template.at ? COMPARE(one->template.at, other->template.at)
                                                  : strcmp(one->name, other->name);
}

const char *stored_templates_write(struct arena *arena, const struct history *history, const struct cluster *cluster)
{
    VEC(const struct group_history *) groups = {0};
    cJSON *root = json_object(arena);
    size_t bytes_left = MOST_BYTES;

    map_each_value (const struct group_history, group, &history->groups) {
        const struct node_group *spec = cluster_get(cluster, KIND_NODE_GROUP, group->name);

        if (group->template.node && spec && spec->min_size == 0)
            vec_add(arena, &groups, group);
    }
    vec_sort(&groups, compare_by_age);
    json_put_number(arena, root, "version", STORED_TEMPLATES_VERSION);
    cJSON *entries = json_ensure_array(arena, root, "groups");
    vec_each (group, &groups) {
        const struct remembered_template *template = &(*group)->template;
        cJSON *entry = json_object(arena);

        json_put_text(arena, entry, "name", (*group)->name);
        json_put_time(arena, entry, "seen", floor(template->at / TIME_STEP) * TIME_STEP);
        json_put_text(arena, entry, "providerTemplate",
                      digest_format(arena, template->provider_template, DIGEST_DIGITS));
        json_put(arena, entry, "node", node_as_json(arena, template->node));
        size_t bytes = strlen(json_to_text(arena, entry));
        if (bytes > bytes_left)
            break;
        bytes_left -= bytes;
        json_append(entries, entry);
    }
    /* Slices can be large, so they get only the room that every group's Node has left. */
    cJSON *stored = json_first(entries);
    for (int i = 0; stored && i < groups.count; i++, stored = stored->next)
        add_parts(arena, stored, &groups.items[i]->template, &bytes_left);
    return json_first(entries) ? json_to_text(arena, root) : NULL;
}

static struct digest read_digest(struct reader *reader, const cJSON *entry, const char *path)
{
    static const char DIGITS[] = "0123456789abcdef";
    const char *text = read_borrowed(reader, entry, path);
    struct digest digest = {0};

    if (!text || strlen(text) != DIGEST_DIGITS || strspn(text, DIGITS) != DIGEST_DIGITS) {
        reader_fail(reader, entry, path, "must be %d hexadecimal digits", DIGEST_DIGITS);
        return digest;
    }
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        digest.bytes[i] =
            (unsigned char)(16 * (strchr(DIGITS, text[2 * i]) - DIGITS) + (strchr(DIGITS, text[2 * i + 1]) - DIGITS));
    return digest;
}

/* The template holds the object. */
static const void *restore_object(struct reader *reader, struct remembered_template *template, const cJSON *json,
                                  size_t size, object_decoder *decode)
{
    struct arena *scratch = reader->arena;
    const void *object = object_read(reader, json, size, false, decode);

    arena_defer(&template->arena, object_release, object);
    reader->arena = scratch;
    return object;
}

static void restore_parts(struct reader *reader, const cJSON *entry, struct remembered_template *template)
{
    const cJSON *csi = read_object(reader, entry, "csiNode");

    if (csi)
        template->csi = restore_object(reader, template, csi, sizeof(struct csi_node), csi_node_decode);
    json_each (json, read_objects(reader, entry, "staticPods")) {
        const struct shape *shape = shape_read(reader, json, read_name(reader, json, "metadata.namespace", "default"));

        remembered_template_add_daemon(template, shape, labels_read_held(reader, json, "metadata.labels"));
        shape_release(shape);
    }
    json_each (json, read_objects(reader, entry, "resourceSlices")) {
        const struct resource_slice *slice =
            restore_object(reader, template, json, sizeof *slice, resource_slice_decode);

        if (!slice->nodes.name)
            reader_fail(reader, json, "spec.nodeName", "is required");
        vec_add(&template->arena, &template->slices, slice);
    }
}

static bool restore_group(struct history *history, struct arena *arena, const cJSON *entry, struct error *err)
{
    struct reader reader = {.arena = arena, .root = entry};
    const char *name = read_required_name(&reader, entry, "name");
    struct remembered_template template = {.provider_template = read_digest(&reader, entry, "providerTemplate"),
                                           .at = read_timestamp(&reader, entry, "seen")};
    const cJSON *json = read_object(&reader, entry, "node");

    if (text_empty(json_text(json, "metadata.name")) || !json_first(json_at(json, "status.allocatable")))
        reader_fail(&reader, entry, "node", "needs a name and allocatable resources");
    if (!reader.failed) {
        template.node = template.member = restore_object(&reader, &template, json, sizeof(struct node), node_decode);
        restore_parts(&reader, entry, &template);
    }
    if (!reader.failed && !history_group(history, name)->template.node)
        history_group(history, name)->template = template;
    else
        arena_free(&template.arena);
    return !reader.failed || error_set(err, "group %s: %s", name, reader.error.message);
}

bool stored_templates_restore(struct history *history, const char *text, struct error *err)
{
    SCOPED(arena) arena = {0};
    const cJSON *root = json_parse_version(&arena, text, STORED_TEMPLATES_VERSION, err);
    bool sound = root != NULL;

    json_each (entry, json_at(root, "groups"))
        sound = restore_group(history, &arena, entry, err) && sound;
    return sound;
}
