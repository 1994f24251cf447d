#include "core/cluster/files/loader.h"

#include <string.h>

#include "core/base/input.h"
#include "core/base/json_pack.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/files/folder.h"
#include "core/cluster/files/pod_index.h"
#include "core/cluster/hpa/hpa.h"
#include "core/cluster/names.h"
#include "core/cluster/node_group.h"
#include "core/cluster/offerings.h"
#include "core/cluster/readings.h"
#include "core/cluster/service.h"
#include "core/cluster/workload.h"

enum { MAX_PODS_FROM_MANIFESTS = 500000 };

struct held_object {
    /* Both are NULL once a later object of the same name has replaced it. */
    cJSON *json;
    const struct packed_json *pod; /* in place of `json`, as an input may have very many pods */
    enum kind kind;
    const char *source;
    int line;
    int path_number; /* the loader's `paths_read` when it was read */
};

/* Finds the newest timestamp in an object, outside of the maps whose keys are the user's own. */
static void note_times(struct loader *loader, const cJSON *value)
{
    json_each (child, value) {
        struct error ignored;
        double instant;

        if (child->child && !text_is_any(child->string, "managedFields", "annotations", "labels", "data", "value"))
            note_times(loader, child);
        else if (cJSON_IsString(child) &&
                 text_is_any(child->string, "creationTimestamp", "lastTransitionTime", "timestamp") &&
                 timestamp_parse(child->valuestring, &instant, &ignored))
            loader->newest_time = MAX_OF(loader->newest_time, instant);
    }
}

static bool report(const struct reader *fault, enum kind kind, const cJSON *json, int line, struct error *err)
{
    const char *name = json_text(json, "metadata.name");
    return error_set(err, "line %d: %s%s%s: %s", fault->line ? fault->line : line, kinds[kind].name, name ? " " : "",
                     name ? name : "", fault->error.message);
}

static bool has_too_many_terms(enum kind kind, const struct object *object)
{
    const struct shape *shape = kind == KIND_POD          ? ((const struct pod *)object)->shape
                                : kind == KIND_DAEMON_SET ? ((const struct workload *)object)->shape
                                                          : NULL;
    return shape && shape->family->has_too_many_terms;
}

static bool put(struct loader *loader, enum kind kind, const cJSON *json, int line, struct error *err)
{
    struct reader fault;
    const struct object *object = cluster_put(loader->cluster, kind, json, &fault);

    /* An object about capacity may not count under the flags. If it does, the plan reports its fault. */
    if (loader->in_snapshot_file || kind_is_about_capacity(kind))
        return true;
    /* A faulty autoscaler with a uid came from an API server. It fails alone, and its conditions say why. */
    if ((kind == KIND_HPA || kind == KIND_POD_AUTOSCALER) && fault.failed && json_at(json, "metadata.uid"))
        return true;
    /* The API server has no such limit, and one tenant's pod must not make a whole dump unreadable. */
    if (fault.failed && json_at(json, "metadata.uid") && has_too_many_terms(kind, object)) {
        log_warning("%s: line %d: %s is not simulated: %s", loader->source, line, object->key, object->problem);
        return true;
    }
    if (kind == KIND_CHECKPOINT && fault.failed)
        log_warning("%s: line %d: checkpoint %s is set aside: %s", loader->source, line, object->key, object->problem);
    if (kind == KIND_CHECKPOINT || (kind == KIND_VPA && json_at(json, "metadata.uid")))
        return true;
    if (kind == KIND_HPA && !fault.failed)
        vec_each (slip, &((const struct hpa *)object)->slips)
            log_warning("%s: line %d: %s: %s", loader->source, line, ((const struct hpa *)object)->id, *slip);
    return !fault.failed || report(&fault, kind, json, line, err);
}

static bool makes_pods(enum kind kind)
{
    return kind == KIND_POD || (kind >= KIND_DAEMON_SET && kind <= KIND_DEPLOYMENT);
}

/* Holds a manifest until the end of the input, since admission needs objects that may come later, and returns whether
 * it did. In either case the object replaces a held one of the same name. */
static bool hold_if_manifest(struct loader *loader, enum kind kind, const cJSON *json, struct arena *scratch, int line)
{
    /* Even an applied DaemonSet has yet to make its pods for new nodes, and those will pass admission. */
    bool waits = !loader->in_snapshot_file && (kind == KIND_DAEMON_SET || kind == KIND_POD_TEMPLATE ||
                                               (makes_pods(kind) && object_never_applied(json)));

    if (!waits && !loader->manifests.count)
        return false;
    const char *id = arena_printf(scratch, "%d %s", kind, cluster_key_of(scratch, kind, json));
    struct held_object *earlier = map_remove(&loader->manifest_by_id, id);
    /* A later -f is meant to override an earlier one. Within one folder the clash is more likely a surprise. */
    if (earlier && earlier->path_number == loader->paths_read && !text_equal(earlier->source, loader->source))
        log_warning("%s: line %d: %s %s replaces the one in %s", loader->source, line, kinds[kind].name,
                    cluster_key_of(scratch, kind, json), earlier->source);
    if (earlier)
        *earlier = (struct held_object){0};
    if (waits) {
        struct held_object *held = arena_new(&loader->arena, struct held_object);
        *held = (struct held_object){
            .kind = kind, .source = loader->source, .line = line, .path_number = loader->paths_read};
        if (kind == KIND_POD)
            held->pod = json_pack(&loader->arena, json);
        else
            held->json = json_copy(&loader->arena, json);
        vec_add(&loader->arena, &loader->manifests, held);
        map_put(&loader->manifest_by_id, arena_strdup(&loader->arena, id), held);
    }
    return waits;
}

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

static void warn_if_misspelt(struct loader *loader, const char *api_version, const char *name, int line)
{
    enum kind meant = kind_meant(api_version, name);

    if (meant == KIND_COUNT && !is_ascii(name))
        log_warning("%s: line %d: skipping \"%.60s\": the name of a kind is plain ASCII", loader->source, line, name);
    if (meant == KIND_COUNT || loader->warned[meant])
        return;
    loader->warned[meant] = true;
    log_warning("%s: line %d: skipping an unknown kind; did you mean apiVersion: %s%s%s and kind: %s?", loader->source,
                line, kinds[meant].group, *kinds[meant].group ? "/" : "", kinds[meant].version, kinds[meant].name);
}

/* The API server ends a `generateName` with five random characters. A count keeps the plan repeatable. */
static void generate_name(struct loader *loader, cJSON *json, struct arena *scratch)
{
    const char *prefix = text_empty(json_text(json, "metadata.name")) ? json_text(json, "metadata.generateName") : NULL;

    if (!text_empty(prefix) && !cJSON_IsNumber(json_at(json, "metadata.name")))
        json_put_text(scratch, json, "metadata.name",
                      arena_printf(scratch, "%s%05d", prefix, ++loader->names_generated));
}

static bool take_object(struct loader *loader, cJSON *json, const cJSON *list, struct arena *scratch, int line,
                        struct error *err)
{
    const char *list_kind = json_text(list, "kind");

    if (!cJSON_IsObject(json))
        return error_set(err, "line %d: not a Kubernetes object: %s", line,
                         cJSON_IsArray(json) ? "put a bare list under the items of a List"
                                             : "expected a mapping with apiVersion and kind");
    if (!json_at(json, "kind") && text_ends_with(list_kind, "List") && !text_equal(list_kind, "List")) {
        json_put_text(scratch, json, "kind", arena_strndup(scratch, list_kind, strlen(list_kind) - strlen("List")));
        json_put_text(scratch, json, "apiVersion", json_text(list, "apiVersion"));
    }
    const char *name = json_text(json, "kind"), *api_version = json_text(json, "apiVersion");
    enum kind kind = kind_find(api_version, name);

    /* kubectl prints a list's kind after its items. */
    if (!name)
        return error_set(err, "line %d: not a Kubernetes object: it has no kind%s", line,
                         json_at(json, "items") ? "; was this list cut short?" : "");
    if (text_starts_with(api_version, "kustomize.config.k8s.io/"))
        return error_set(err, "line %d: a kustomization cannot be applied from here; pass its folder with -f", line);
    if (text_ends_with(name, "List") && !readings_take(name))
        json_each (item, json_at(json, "items")) /* only a list inside a list still has its items */
            if (!take_object(loader, item, json, scratch, line, err))
                return false;
    loader->event_lists += text_equal(name, "EventList");
    generate_name(loader, json, scratch);
    note_times(loader, json);
    if (admission_reads(name))
        admission_keep(&loader->admission, json);
    if (readings_take(name)) {
        if (!loader->cluster->readings)
            loader->cluster->readings = readings_new();
        readings_add(loader->cluster->readings, name, json);
    }
    if (loader->cluster->on_object && (readings_take(name) || text_equal(name, ANSWER_KIND)))
        loader->cluster->on_object(loader->cluster->on_object_context, KIND_COUNT, json);
    if (snapshot_file_takes(api_version, name)) {
        loader->in_snapshot_file |= text_equal(name, SNAPSHOT_KIND);
        loader->saw_snapshot_file |= loader->in_snapshot_file;
        return snapshot_file_read(&loader->arena, json, loader->cluster, &loader->snapshot, err) ||
               error_prefix(err, "line %d: %s", line, name);
    }
    if (kind == KIND_COUNT)
        warn_if_misspelt(loader, api_version, name, line);
    if (kind == KIND_COUNT || (kind == KIND_SERVICE && !services_are_read))
        return !loader->take_other || loader->take_other(loader->context, json, line, err);
    if (text_equal(kinds[kind].group, "autoscaler.lua") && !text_equal(api_version, OUR_API_VERSION))
        return error_set(err, "line %d: %s: apiVersion must be " OUR_API_VERSION, line, name);
    return hold_if_manifest(loader, kind, json, scratch, line) || put(loader, kind, json, line, err);
}

static bool take_document(void *context, const struct document *document, struct error *err)
{
    struct loader *loader = context;
    cJSON *json = document->value;

    loader->documents++;
    if (document->repeated)
        log_warning("%s: line %d: the key \"%.100s\" has two values; the last one counts, as it does for kubectl",
                    loader->source, document->has_lines ? document->repeated->valueint : document->line,
                    document->repeated->string);
    if (!cJSON_IsObject(json))
        return take_object(loader, json, NULL, document->arena, document->line, err);
    if (document->list && !json_at(json, "kind") && !json_at(document->list, "kind")) {
        struct held_object item = {.json = json_copy(&loader->arena, json), .line = document->line};
        vec_add(&loader->arena, &loader->unlabelled, item);
        return true;
    }
    if (!document->list) {
        vec_each (item, &loader->unlabelled)
            if (text_ends_with(json_text(json, "kind"), "List") &&
                !take_object(loader, item->json, json, &loader->arena, item->line, err))
                return false;
        loader->unlabelled.count = 0;
        loader->in_snapshot_file = false;
    } else if (json_at(document->list, "kind") && !text_ends_with(json_text(document->list, "kind"), "List")) {
        return true; /* some other kind's own field called "items" */
    }
    return take_object(loader, json, document->list, document->arena, document->line, err);
}

static bool read_file(void *context, const char *name, FILE *file, struct error *err)
{
    struct loader *loader = context;
    int64_t before = loader->documents;

    loader->in_snapshot_file = false;
    loader->source = arena_strdup(&loader->arena, name);
    if (!input_read_stream(file, take_document, loader, err))
        return error_prefix(err, "%s", name);
    /* A dump of pods that failed would make every node look empty. */
    if (loader->documents == before)
        log_warning("%s is empty", name);
    return true;
}

bool loader_read_path(struct loader *loader, const char *path, struct error *err)
{
    loader->event_lists = 0;
    loader->paths_read++;
    bool ok = text_equal(path, "-") ? read_file(loader, "standard input", stdin, err)
                                    : folder_read(path, read_file, loader, err);

    /* `kubectl cluster-info dump` writes an EventList for each namespace, and by default takes only two namespaces.
     * Every cluster has at least four. */
    if (ok && loader->event_lists && loader->event_lists <= 2)
        log_warning("%s: this looks like a cluster-info dump of only %d namespace%s, so busy nodes may seem empty; "
                    "make it with --all-namespaces",
                    text_equal(path, "-") ? "standard input" : path, loader->event_lists,
                    text_plural(loader->event_lists));
    return ok;
}

bool loader_read_text(struct loader *loader, const char *source, const char *text, struct error *err)
{
    loader->paths_read++;
    loader->source = arena_strdup(&loader->arena, source);
    return input_read_text(text, strlen(text), take_document, loader, err) || error_prefix(err, "%s", source);
}

bool loader_read_served(struct loader *loader, cJSON *json, struct arena *scratch, int line, struct error *err)
{
    loader->in_snapshot_file = true;
    bool taken = take_object(loader, json, NULL, scratch, line, err);
    loader->in_snapshot_file = false;
    return taken;
}

/* `arena` holds the object's tree. */
static bool admit(struct loader *loader, const struct held_object *held, struct arena *arena, struct error *err)
{
    const char *namespace = json_text(held->json, "metadata.namespace");
    cJSON *pod = held->kind == KIND_POD
                     ? held->json
                     : json_at(held->json, held->kind == KIND_POD_TEMPLATE ? "template" : "spec.template");
    struct reader fault = {.root = held->json};

    namespace = text_or(namespace, "default");
    /* Read as written first, so that a fault is named by its place in the manifest. */
    if (pod)
        shape_release(shape_read(&fault, pod, namespace));
    if (fault.failed && held->kind != KIND_POD_TEMPLATE)
        return report(&fault, held->kind, held->json, held->line, err);
    if (!fault.failed)
        admission_apply(arena, pod, namespace, &loader->admission);
    return put(loader, held->kind, held->json, held->line, err);
}

static bool admit_pod(struct loader *loader, struct held_object held, struct error *err)
{
    SCOPED(arena) scratch = {0};

    held.json = json_unpack(&scratch, held.pod);
    return admit(loader, &held, &scratch, err);
}

/* How many pods a manifest stands for. */
static int pods_to_make(struct loader *loader, struct pod_index *existing, const struct held_object *held)
{
    if (!held->json || held->kind == KIND_DAEMON_SET || held->kind == KIND_POD_TEMPLATE)
        return 0;
    const struct workload *workload =
        cluster_get(loader->cluster, held->kind, cluster_key_of(&loader->arena, held->kind, held->json));
    return pod_index_has_pods(existing, held->kind, workload) ? 0 : workload->replicas;
}

static bool make_pods(struct loader *loader, const struct held_object *held, int count, struct error *err)
{
    SCOPED(arena) scratch = {0};
    bool ok = true;

    for (int made = 0, index = 0; ok && made < count; index++) {
        const cJSON *pod = admission_make_pod(&scratch, loader->cluster, held->kind, held->json, index);
        if (!cluster_get(loader->cluster, KIND_POD, cluster_key_of(&scratch, KIND_POD, pod))) {
            ok = put(loader, KIND_POD, pod, held->line, err);
            made++;
        }
        arena_reset(&scratch);
    }
    return ok;
}

static bool check_membership(struct loader *loader, struct error *err)
{
    object_list groups = cluster_list(&loader->arena, loader->cluster, KIND_NODE_GROUP);
    object_list nodes = cluster_list(&loader->arena, loader->cluster, KIND_NODE);

    vec_each_value (const struct node, node, &nodes) {
        const struct node_group *first = NULL;

        vec_each_value (const struct node_group, group, &groups) {
            if (!selector_matches(&group->members, node->labels))
                continue;
            if (first)
                return error_set(err, "Node %s is in two node groups, %s and %s; narrow the spec.nodeSelector of one",
                                 node->object.name, first->object.name, group->object.name);
            first = group;
        }
    }
    return true;
}

bool loader_finish(struct loader *loader, struct error *err)
{
    int *counts = arena_array(&loader->arena, int, loader->manifests.count);
    int64_t total = 0;

    vec_each (held, &loader->manifests)
        if (((*held)->json && !admit(loader, *held, &loader->arena, err)) ||
            ((*held)->pod && !admit_pod(loader, **held, err)))
            return error_prefix(err, "%s", (*held)->source);
    /* Count first, so that the pods made for one workload are not mistaken for the existing pods of another. */
    struct pod_index existing = {.cluster = loader->cluster};
    for (int i = 0; i < loader->manifests.count; i++)
        counts[i] = pods_to_make(loader, &existing, loader->manifests.items[i]);
    pod_index_free(&existing);
    for (int i = 0; i < loader->manifests.count; i++) {
        const struct held_object *held = loader->manifests.items[i];
        total += counts[i];
        if (total > MAX_PODS_FROM_MANIFESTS)
            return error_set(err, "%s: line %d: the manifests stand for more than %d pods", held->source, held->line,
                             MAX_PODS_FROM_MANIFESTS);
    }
    for (int i = 0; i < loader->manifests.count; i++)
        if (!make_pods(loader, loader->manifests.items[i], counts[i], err))
            return error_prefix(err, "%s", loader->manifests.items[i]->source);
    loader->cluster->owners_omitted = !loader->snapshot.has_owners && !loader->cluster->objects[KIND_REPLICA_SET].count;
    /* A snapshot file has a group for each offering with machines, and labels alone must not add to those. */
    if (!loader->saw_snapshot_file)
        offerings_adopt_nodes(loader->cluster);
    if (!check_membership(loader, err))
        return false;
    offerings_update(loader->cluster);
    return true;
}

void loader_free(struct loader *loader)
{
    admission_free(&loader->admission);
    map_free(&loader->manifest_by_id);
    arena_free(&loader->arena);
}
